"""Explains a miss: the nearest recorded request, what differs, and what would fix it."""

import shlex
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from mcp_replay.cassette.format import ServerDescription, TakeSettings
from mcp_replay.cassette.reader import Cassette, Take
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message, target_of
from mcp_replay.protocol.pointers import (
    ABSENT,
    Difference,
    Path,
    as_pointer,
    differences,
    leaves,
    shown,
)
from mcp_replay.replay.context import Context
from mcp_replay.replay.eras.translation import obstacle
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.matching.keys import with_arguments
from mcp_replay.replay.matching.placeholder_index import stands_for
from mcp_replay.replay.recording import Recording
from mcp_replay.utils.bundled import is_bundled
from mcp_replay.utils.terminal import shorten

_MOST_COMPARED = 50
_MOST_TARGETS = 2000
_MOST_SHOWN = 8


class Miss(msgspec.Struct, frozen=True):
    summary: str
    details: list[str]


class MissExplainer:
    def __init__(
        self, index: Index, unusable: Index, cassette_name: str, remedy: str, is_for_python: bool
    ) -> None:
        self._is_for_python = is_for_python
        self._index = index
        self._unusable = unusable
        self._name = cassette_name
        self._remedy = remedy

    def explain(self, request: Message, cleaned: Message) -> Miss:
        """`cleaned` is the request with its secrets removed."""
        summary = f"no recording of {shorten(cleaned.label, 200)} in {self._name}"
        if unanswered := self._unusable.newest(request.method, request):
            why = f"{self.locate(unanswered)} is this request, but has no answer to replay"
            return Miss(summary, [why, self._remedy])
        nearest = self._nearest(request)
        if nearest is None or nearest.request is None:
            methods = ", ".join(self._index.methods()[:30]) or "no requests"
            details = [f"the cassette holds: {methods}"]
            if request.method == "tools/list":
                details.append("some SDKs list the tools by themselves, to check a call's result")
            return Miss(summary, [*details, self._remedy])
        keys = self._index.keys_of(nearest)
        params = keys.params(request)
        found = list(_differences(keys.params(nearest.request), params))
        if target_of(params) != nearest.request.target:  # Arguments of another tool say nothing.
            found = [each for each in found if each[0][:1] != ("arguments",)]
        safe = keys.params(cleaned)
        details = [f"nearest: {self.locate(nearest)}"]
        for path, recorded, _ in found[:_MOST_SHOWN]:
            live = shown(_value_at(safe, path))
            details.append(f"{as_pointer(path) or '/'}: recorded {shown(recorded)}, got {live}")
        if len(found) > _MOST_SHOWN:
            details.append(f"and {len(found) - _MOST_SHOWN} more differences")
        if target_of(params) == nearest.request.target and 0 < len(found) <= _MOST_SHOWN:
            pointers = [as_pointer(path) for path, _, _ in found]
            flags = " ".join(f"--ignore {shlex.quote(each)}" for each in pointers)
            option = f"ignore={pointers}" if self._is_for_python else flags
            details.append(f"if that does not matter, replay with: {option}")
        return Miss(summary, [*details, self._remedy])

    def explain_context(self, cleaned: Message, recorded: Recording, context: Context) -> Miss:
        """The request is in the cassette, but not for these circumstances."""
        if recorded.context.era != context.era:
            why = (
                f"in the {recorded.context.era} era, and cannot be adapted to this client's "
                f"{context.era} era: {obstacle(recorded)}"
            )
        else:
            cause = recorded.rejection.cause if recorded.rejection else "circumstances"
            why = f"as rejected for its {cause}, in which this request differs"
        return Miss(
            f"no fitting recording of {shorten(cleaned.label, 200)} in {self._name}",
            [
                f"nearest: {self.locate(recorded)}",
                f"it was recorded {why}",
                self._remedy,
            ],
        )

    def locate(self, recording: Recording) -> str:
        label = recording.request.label if recording.request else recording.method
        return f"{shorten(label, 200)} ({self._name}:{recording.event.line})"

    def _nearest(self, request: Message) -> Recording | None:
        from difflib import SequenceMatcher

        method, target = request.method, request.target
        clues = _clues_to(self._index.keys.params(request))
        alike = self._index.newest_like(method, target, clues, _MOST_COMPARED)

        def distance(recording: Recording) -> tuple[int, float]:
            keys = self._index.keys_of(recording)
            found = list(_differences(keys.params(recording.request), keys.params(request)))
            pairs = [(shown(ours), shown(theirs)) for _, ours, theirs in found[:_MOST_SHOWN]]
            return len(found), -sum(SequenceMatcher(None, *p).ratio() for p in pairs)

        return min(alike or self._of_nearest_target(method, target), key=distance, default=None)

    def _of_nearest_target(self, method: str, target: str) -> list[Recording]:
        from difflib import get_close_matches

        newest = self._index.newest_by_target(method, _MOST_TARGETS)
        targets = {name[:200]: each for name, each in newest.items()}
        return [targets[name] for name in get_close_matches(target[:200], targets, 1, 0)]


def recording_advice(cassette: Cassette, name: str, *, is_for_python: bool) -> str:
    if is_bundled(name):
        return f"{name} is bundled, and never written to. Record a cassette of your own"
    if is_for_python:
        return "to record it, give server=..., and record_mode='all' or 'new_episodes'"
    take = cassette.takes[-1] if cassette.takes else Take(0)
    words = "mcp-replay", "record", name, *_options(take.settings), *_naming(take.server)
    command, own = shlex.join(words), "your own pattern for PATTERN"
    options = f"the same options, and {own}" if take.settings.redact else "the same options"
    return f"to add it, record again with {options}: {command}"


def _options(settings: TakeSettings) -> list[str]:
    """A pattern is not saved, since it may spell its secret."""
    given = {
        "--var": [f"{each}=<var:{each}>" for each in settings.vars],
        "--ignore": settings.ignore,
        "--ignore-result": settings.ignore_result,
        "--redact": ["PATTERN"] * settings.redact,
        "--redact-env": settings.redact_env,
        "--keep": settings.keep,
    }
    return [word for flag, values in given.items() for each in values for word in (flag, each)]


def _naming(server: ServerDescription | None) -> list[str]:
    if server is not None and server.config:
        return ["--config", server.config[0], "--server", server.config[1]]
    if server is not None and server.url:
        headers = [f"--header={name}: {content}" for name, content in server.headers.items()]
        return ["--url", server.url, *["--transport=sse"] * (server.transport == "sse"), *headers]
    return ["--", *((server and server.command) or ["SERVER"])]


def _clues_to(params: Any) -> list[bytes]:
    """Its first values, as they stand in the key of a request that shares them."""
    return [
        rawjson.canonical({path[-1]: leaf})[1:-1]
        if path and isinstance(path[-1], str)
        else rawjson.canonical(leaf)
        for path, leaf in islice(leaves(params), 16)
        if len(str(leaf)) < 1000
    ]


def _differences(recorded: Any, live: Any) -> Iterator[Difference]:
    return differences(with_arguments(recorded), with_arguments(live), stands_for)


def _value_at(content: Any, path: Path) -> Any:
    try:
        for part in path:
            content = content[part]
    except (LookupError, TypeError):
        return ABSENT
    return content
