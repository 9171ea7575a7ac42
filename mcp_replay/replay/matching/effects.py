"""Which recorded calls may have changed the server's state."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from mcp_replay.cassette.reader import RecordedSession
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.replay.answer_view import AnswerView
from mcp_replay.replay.matching import tool_names
from mcp_replay.replay.matching.replies import was_declined
from mcp_replay.replay.recording import Recording

# These lists seldom depend on the server's state, and SDKs request them at any time.
CATALOGUE_METHODS = frozenset(names.LIST_ITEMS) - {"resources/list"}
STATEFUL_METHODS = frozenset((*names.CALL_METHODS, *names.LIST_ITEMS))
# Any write may change the answers to these.
DATA_METHODS = STATEFUL_METHODS - CATALOGUE_METHODS

_WRITE_HINTS = "readOnlyHint", "destructiveHint", "idempotentHint"
# A tool such as `query` or `fetch` does what its arguments say.
_WRITING_ORDER = rb"""(?x)
               \b(?: (?:insert|replace|merge|upsert)\s+(?:\w+\s+){0,2}into
                   | delete\s+(?:\w+\s+)?from
                   | update\s[^;=]{1,200}?\sset\s[^;=]{1,200}=
                   | (?:create|drop|alter)\s+(?:\w+\s+){0,3}(?:table|index|view|schema|database)
                   | truncate\s+\w | (?:create|merge)\s*\( | detach\s+delete )
       | "\s*mutation\b[^"]*\{ | "method":\s*"(?:post|put|patch|delete)" """
# Each of those has one of these words, which are far quicker to look for.
_WRITING_WORD = re.compile(rb"into|delete|update|create|drop|alter|trunc|merge|mutation|method")
# These differ between two answers without a write: clocks, durations and the ids of requests.
_VOLATILE = rb"""(?ix)
         (?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.]* | \b1\d{9}(?:\d{3}){0,3}\b[\d.]*
       | [\d.]+\ ?ms\b
       | (?:(?:request|trace|correlation)[-_\ ]?id|elapsed\w*|took|(?:response|query)_?time\w*)
         \W{1,5}[\w.-]+ """


class Effects:
    """Tells writes from reads: by the tools' hints, or else by their names and the cassette."""

    def __init__(self, recordings: Sequence[Recording], tools: Callable[[], ToolCatalogue]) -> None:
        self._recordings, self._list_tools = recordings, tools
        self._is_named_as_read = functools.cache(self._judge_name)

    @functools.cached_property
    def tools(self) -> ToolCatalogue:
        return self._list_tools()

    def is_write(self, call: Recording) -> bool:
        if not call.tool or call not in self._guesses:
            return False
        return self._guesses[call] is None or self._guesses[call] in self._refuted

    def may_write(self, tool: str, request: bytes) -> bool:
        """For a call that the cassette may lack."""
        if self.tools.is_read_only(tool):
            return False
        return not self._is_named_as_read(tool) or self.is_refuted(tool) or _orders_write(request)

    def is_guessed_read(self, call: Recording) -> bool:
        return self._guesses.get(call) == call.tool and not self.is_write(call)

    def is_refuted(self, tool: str) -> bool:
        """Whether its name says that it reads, and the cassette that it writes."""
        return self._is_named_as_read(tool) and tool in self._refuted

    def is_known_write(self, tool: str) -> bool:
        """Whether it has hints, and its name agrees. Some SDKs mark every tool as a write."""
        has_hints = not self.tools.hints(tool).keys().isdisjoint(_WRITE_HINTS)
        return has_hints and not tool_names.says_read(tool, self._prefixes)

    def outcome(self, recording: Recording) -> bytes:
        """Equal for answers that mean the same."""
        if recording.answer is None:
            return b"%d" % recording.number
        view = AnswerView(recording.session.take.settings.ignore_result)
        return rawjson.canonical(view.of(recording.answer, recording.method) | {"_meta": None})

    def _guess_for(self, call: Recording) -> str | None:
        """A name for the guess that such a call changes nothing, if there is ground for one."""
        if self._is_named_as_read(call.tool):
            return None if _orders_write(call.key) else call.tool
        return f"{call.tool}, declined" if was_declined(call) else None

    def _judge_name(self, tool: str) -> bool:
        hints = self.tools.hints(tool)
        is_marked = hints.get("readOnlyHint") is False or hints.get("destructiveHint") is True
        return not is_marked and tool_names.says_read(tool, self._prefixes)

    @functools.cached_property
    def _prefixes(self) -> set[str]:
        return tool_names.prefixes_of({*self.tools.by_name, *(e.tool for e in self._recordings)})

    @functools.cached_property
    def _guesses(self) -> dict[Recording, str | None]:
        is_read_only = functools.cache(self.tools.is_read_only)
        return {
            each: self._guess_for(each)
            for each in self._recordings
            if each.tool and not is_read_only(each.tool) and not _did_nothing(each)
        }

    @functools.cached_property
    def _refuted(self) -> set[str]:
        """If an answer changes though no write was made, each guess since then is to blame."""
        refuted: set[str] = set()
        last_guessed: dict[str, int] = {}
        last_seen: dict[RecordedSession, dict[bytes, Recording]] = defaultdict(dict)
        quiet_since = 0  # The line at which the latest write was over.
        for each in self._recordings:
            if each.method not in STATEFUL_METHODS:
                continue
            guess = self._guesses.get(each)
            if each in self._guesses and (guess is None or announced_changes(each)):
                refuted.add(guess or "")
                quiet_since = max(quiet_since, each.ended)
                continue
            seen = last_seen[each.event.session]
            earlier = seen.get(each.identity)
            if earlier and earlier.event.line > quiet_since and self._differ(earlier, each):
                refuted.update(
                    name for name, line in last_guessed.items() if line >= earlier.event.line
                )
            seen[each.identity] = each
            if guess is not None:
                last_guessed[guess] = each.event.line
        return refuted

    def _differ(self, first: Recording, second: Recording) -> bool:
        """An error of the protocol may be a passing one, and says nothing."""
        if not (first.has_result and second.has_result):
            return False
        ours, theirs = self.outcome(first), self.outcome(second)
        return ours != theirs and re.sub(_VOLATILE, b"", ours) != re.sub(_VOLATILE, b"", theirs)


def _orders_write(request: bytes) -> bool:
    text = request.lower()
    if not _WRITING_WORD.search(text):
        return False
    return re.search(_WRITING_ORDER, re.sub(rb"\\[nrt]", b" ", text)) is not None


def announced_changes(call: Recording) -> list[str]:
    """The change notifications that the server sent before it answered."""
    if call.answered_at is None or len(call.steps) < 2:
        return []
    messages = (each.message for each in call.steps if each.t <= call.answered_at.t)
    return [each.method for each in messages if each and each.method.endswith(names.CHANGE_ENDINGS)]


def has_failed(recording: Recording) -> bool:
    if (answer := recording.answer) is None:
        return max(recording.status, (recording.ending and recording.ending.status) or 0) >= 400
    return answer.has_failed


def _did_nothing(call: Recording) -> bool:
    return has_failed(call) or (call.answer is not None and call.answer.asks_for_input)
