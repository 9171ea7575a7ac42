"""Explains a miss: the nearest recorded request, what differs, and what would fix it."""

import difflib
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message, target_of
from mcp_replay.replay.context import Context
from mcp_replay.replay.index import Index, leaves, stands_for
from mcp_replay.replay.keys import Path, as_pointer
from mcp_replay.replay.recording import Recording
from mcp_replay.terminal import shorten

_MOST_COMPARED = 50
_MOST_SHOWN = 8
_ABSENT = object()

Difference = tuple[Path, Any, Any]  # Where, the recorded value, the live value.


@dataclass(frozen=True, slots=True)
class Miss:
    summary: str
    details: list[str]


class MissExplainer:
    def __init__(
        self, index: Index, unusable: Index, cassette_name: str, server: ServerDescription | None
    ) -> None:
        self._index = index
        self._unusable = unusable
        self._name = cassette_name
        command = shlex.join(("mcp-replay", "record", cassette_name, *_naming(server)))
        self._remedy = f"to add it, record again with the same options: {command}"

    def explain(self, request: Message, shown: Message) -> Miss:
        """`shown` is the request with its secrets removed."""
        summary = f"no recording of {shorten(shown.label, 200)} in {self._name}"
        params = self._index.keys.params(request)
        if unanswered := self._unusable.find(request.method, params):
            why = f"{self.locate(unanswered[-1])} is this request, but has no answer to replay"
            return Miss(summary, [why, self._remedy])
        nearest = self._nearest(request.method, params)
        if nearest is None or nearest.request is None:
            methods = ", ".join(self._index.methods()[:30]) or "no requests"
            details = [f"the cassette holds: {methods}"]
            if request.method == "tools/list":
                details.append("some SDKs list the tools by themselves, to check a call's result")
            elif request.method == "initialize" and names.PROBE in self._index.methods():
                details.append(
                    "it was recorded in the stateless era; this client needs a handshake"
                )
            return Miss(summary, [*details, self._remedy])
        differences = list(_differences(self._index.keys.params(nearest.request), params))
        if target_of(params) != nearest.request.target:  # Arguments of another tool say nothing.
            differences = [each for each in differences if each[0][:1] != ("arguments",)]
        safe = self._index.keys.params(shown)
        details = [f"nearest: {self.locate(nearest)}"]
        for path, recorded, _ in differences[:_MOST_SHOWN]:
            live = _show(_value_at(safe, path))
            details.append(f"{as_pointer(path) or '/'}: recorded {_show(recorded)}, got {live}")
        if len(differences) > _MOST_SHOWN:
            details.append(f"and {len(differences) - _MOST_SHOWN} more differences")
        if target_of(params) == nearest.request.target and 0 < len(differences) <= _MOST_SHOWN:
            flags = [f"--ignore {shlex.quote(as_pointer(path))}" for path, _, _ in differences]
            details.append(f"if that does not matter, serve with: {' '.join(flags)}")
        return Miss(summary, [*details, self._remedy])

    def explain_context(self, shown: Message, recorded: Recording, context: Context) -> Miss:
        """The request is in the cassette, but not for these circumstances."""
        if recorded.context.era != context.era:
            why = f"in the {recorded.context.era} era, and this client is in the {context.era} era"
        else:
            cause = recorded.rejection.cause if recorded.rejection else "circumstances"
            why = f"as rejected for its {cause}, in which this request differs"
        return Miss(
            f"no fitting recording of {shorten(shown.label, 200)} in {self._name}",
            [
                f"nearest: {self.locate(recorded)}",
                f"it was recorded {why}",
                self._remedy,
            ],
        )

    def locate(self, recording: Recording) -> str:
        label = recording.request.label if recording.request else recording.method
        return f"{shorten(label, 200)} ({self._name}:{recording.event.line})"

    def _nearest(self, method: str, params: Any) -> Recording | None:
        target = target_of(params)
        keys = self._index.keys_like(method, target) or self._of_nearest_target(method, target)
        candidates = [self._index.newest(key) for key in _narrowed(keys, params)]

        def distance(recording: Recording) -> tuple[int, float]:
            recorded = self._index.keys.params(recording.request) if recording.request else {}
            found = list(_differences(recorded, params))
            pairs = [(_show(ours), _show(theirs)) for _, ours, theirs in found[:_MOST_SHOWN]]
            return len(found), -sum(difflib.SequenceMatcher(None, *p).ratio() for p in pairs)

        return min(candidates, key=distance, default=None)

    def _of_nearest_target(self, method: str, target: str) -> list[bytes]:
        keys = self._index.keys_like(method)[-2000:]
        targets = {key.split(b"\0", 2)[1].decode()[:200]: key for key in keys}
        return [targets[name] for name in difflib.get_close_matches(target[:200], targets, 1, 0)]


def _naming(server: ServerDescription | None) -> list[str]:
    if server is not None and server.url:
        headers = [f"--header={name}: {content}" for name, content in server.headers.items()]
        return ["--url", server.url, *headers]
    return ["--", *((server and server.command) or ["SERVER"])]


def _narrowed(keys: list[bytes], params: Any) -> list[bytes]:
    """Keep the keys that share values with the request, until few enough are left to compare."""
    for _, (path, leaf) in zip(range(16), leaves(params), strict=False):
        if len(keys) <= _MOST_COMPARED:
            break
        named = path and isinstance(path[-1], str)
        text = rawjson.canonical({path[-1]: leaf})[1:-1] if named else rawjson.canonical(leaf)
        keys = [key for key in keys if text in key] or keys
    return keys[:_MOST_COMPARED]


def _differences(recorded: Any, live: Any) -> Iterator[Difference]:
    pending: list[Difference] = [((), recorded, live)]
    while pending:
        path, ours, theirs = pending.pop()
        if path == ("arguments",):  # Left out, they are as good as empty.
            ours, theirs = ({} if part is _ABSENT else part for part in (ours, theirs))
        if isinstance(ours, dict) and isinstance(theirs, dict):
            pending += [
                ((*path, name), ours.get(name, _ABSENT), theirs.get(name, _ABSENT))
                for name in sorted(ours.keys() | theirs.keys(), reverse=True)
            ]
        elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
            pending += [((*path, n), ours[n], theirs[n]) for n in reversed(range(len(ours)))]
        elif ours is _ABSENT or theirs is _ABSENT or not stands_for(ours, theirs):
            yield path, ours, theirs


def _value_at(content: Any, path: Path) -> Any:
    try:
        for part in path:
            content = content[part]
    except (LookupError, TypeError):
        return _ABSENT
    return content


def _show(content: Any) -> str:
    if content is _ABSENT:
        return "nothing"
    return shorten(rawjson.canonical(content)[:400].decode(errors="ignore"), 100)
