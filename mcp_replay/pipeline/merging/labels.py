"""Gives the new lines the old take's labels: the values that only say what belongs together.

Each renaming is one to one, and reaches every place of its label, so no relation changes.
"""

import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from mcp_replay.cassette.format import Line
from mcp_replay.compare.differences import OPAQUE_FIELDS, map_opaque
from mcp_replay.pipeline.merging.entries import TakeLine
from mcp_replay.pipeline.merging.pairing import Lines, Pairs, sessions_of
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.http import RESUME_HEADER, SESSION_HEADER
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.placeholders import MARK
from mcp_replay.replay.matching.concurrency import Overtaking

T = TypeVar("T", bound=Hashable)
_Place = tuple[str, ...]

_FAR = 1000  # A jump by this much does not count as skipping the ids between. See `Overtaking`.
_MOST_OPAQUE_VALUES = 200  # Each is searched for in the whole take.
_OPAQUE_NAMES = [name.encode() for name in OPAQUE_FIELDS]


class _Renaming(Generic[T]):
    """One kind of label. Call `propose` for the paired lines, and then `complete`."""

    def __init__(self) -> None:
        self.chosen: dict[T, T] = {}
        self._taken: set[T] = set()

    def propose(self, new: T | None, old: T | None) -> None:
        if new is None or old is None or new in self.chosen or old in self._taken:
            return
        self.chosen[new] = old
        self._taken.add(old)

    def complete(self, used: Iterable[T], spare: Iterator[T], *, tries_own: bool = True) -> None:
        """A label that continues no old one stays as it is if that is free."""
        labels = list(dict.fromkeys(used))
        for each in labels if tries_own else ():
            self.propose(each, each)
        for each in labels:
            while each not in self.chosen:
                self.propose(each, next(spare))


def relabelled(
    take: str, new: Lines, pairs: Pairs, sent_elsewhere: Sequence[bytes]
) -> dict[TakeLine, Line]:
    """`sent_elsewhere` is what the client sent to the other servers of its run."""
    # Where lines that say the same disagree with others about a label, they get their way.
    pairs = dict(sorted(pairs.items(), key=lambda pair: pair[0].gist != pair[1].gist))
    lines = {each: replace(each.line, take=take) for each in new}
    _rename_field("session", new, pairs, lines)
    _rename_transport_ids(new, pairs, lines)
    for session in sessions_of(new):
        own = {each: pairs[each] for each in session if each in pairs}
        _rename_field("exchange", session, own, lines)
        if all(each.kind != "batch" and each.line.text is None for each in session):
            _rename_ids(session, own, lines)
    _rename_opaque_values(new, pairs, lines, sent_elsewhere)
    return lines


def _rename_field(name: str, new: Lines, pairs: Pairs, lines: dict[TakeLine, Line]) -> None:
    renaming = _Renaming[int]()
    for ours, theirs in pairs.items():
        renaming.propose(getattr(ours.line, name), getattr(theirs.line, name))
    used = {each: number for each in new if (number := getattr(each.line, name)) is not None}
    renaming.complete(used.values(), itertools.count(1))
    for each, number in used.items():
        setattr(lines[each], name, renaming.chosen[number])


def _rename_transport_ids(new: Lines, pairs: Pairs, lines: dict[TakeLine, Line]) -> None:
    """The ids of events, and those of HTTP sessions if they are not redacted."""

    def header(line: Line, name: str) -> str | None:
        return line.http.headers.get(name) if line.http else None

    def event_id(line: Line) -> str | None:
        return line.sse.id if line.sse else None

    sessions, events = _Renaming[str](), _Renaming[str]()
    for ours, theirs in pairs.items():
        if session := header(theirs.line, SESSION_HEADER):
            sessions.propose(header(ours.line, SESSION_HEADER) or None, session)
        events.propose(event_id(ours.line) or None, event_id(theirs.line) or None)
    spare = map(str, itertools.count(1))
    sessions.complete(filter(None, (header(e.line, SESSION_HEADER) for e in new)), spare)
    mentioned = (own for e in new for own in (event_id(e.line), header(e.line, RESUME_HEADER)))
    events.complete(filter(None, mentioned), spare)
    for line in lines.values():
        _rename_header(line, SESSION_HEADER, sessions.chosen)
        _rename_header(line, RESUME_HEADER, events.chosen)
        if line.sse is not None and line.sse.id:
            line.sse = replace(line.sse, id=events.chosen[line.sse.id])


def _rename_header(line: Line, name: str, chosen: dict[str, str]) -> None:
    if line.http is not None and (own := line.http.headers.get(name, "")) in chosen:
        line.http = replace(line.http, headers=line.http.headers | {name: chosen[own]})


def _rename_ids(session: Lines, pairs: Pairs, lines: dict[TakeLine, Line]) -> None:
    """The ids of requests and questions, and progress tokens."""
    found = {each: _ids_in(each, session) for each in session}
    old_session = list(pairs.values())
    old_found = {each: _ids_in(each, old_session) for each in old_session}

    def renaming_of(kind: str, *, tries_own: bool) -> dict[bytes, bytes]:
        renaming = _Renaming[bytes]()
        for ours, theirs in pairs.items():
            for key, label in found[ours].items():
                if key[0] == kind:
                    renaming.propose(label, old_found[theirs].get(key))
        used = [label for own in found.values() for key, label in own.items() if key[0] == kind]
        known = (*used, *renaming.chosen.values())
        highest = max((int(e) for e in known if e.isdigit() and len(e) < 15), default=0)
        spare = (b"%d" % each for each in itertools.count((highest // _FAR + 2) * _FAR))
        renaming.complete(used, spare, tries_own=tries_own)
        return renaming.chosen

    # The order of numeric ids tells a replay which calls the client started together.
    sent = [e.message.id_key for e in session if e.message and _is_client_request(e)]
    overtaken = _overtaken(sent)
    choices = (renaming_of("request", tries_own=each) for each in (True, False))
    faithful = (each for each in choices if _overtaken([each.get(e, e) for e in sent]) == overtaken)
    chosen = {
        "request": next(faithful, {}),
        "question": renaming_of("question", tries_own=True),
        "token": renaming_of("token", tries_own=True),
    }
    for each, own in found.items():
        message = each.message
        for (kind, place), label in own.items():
            if message is not None and (other := chosen[kind].get(label, label)) != label:
                is_id = place == ("id",)
                message = message.with_id(other) if is_id else message.with_value(place, other)
        if message is not None and message is not each.message:
            lines[each].hold(message)


def _is_client_request(entry: TakeLine) -> bool:
    return entry.kind == "request" and entry.line.sender == "client"


def _overtaken(ids: list[bytes]) -> list[list[int]]:
    arrivals = Overtaking[int]()
    return [arrivals.note(each, place) for place, each in enumerate(ids)]


def _ids_in(entry: TakeLine, session: Lines) -> dict[tuple[str, _Place], bytes]:
    """Each id as JSON, by its kind and its place in the message."""
    message, is_client = entry.message, entry.line.sender == "client"
    if message is None or message.kind in ("batch", "noise"):
        return {}
    own, others = ("request", "question") if is_client else ("question", "request")
    found: dict[tuple[str, _Place], bytes] = {}
    if message.id_key not in (b"", b"null"):
        found[own if message.kind == "request" else others, ("id",)] = message.id_key
    places: list[tuple[str, _Place]] = []
    if b"progressToken" in message.raw:
        is_progress = message.method == names.PROGRESS
        path = ("progressToken",) if is_progress else ("_meta", "progressToken")
        places.append(("token", ("params", *path)))
    if b"subscriptionId" in message.raw:
        part = "result" if message.kind == "response" else "params"
        places.append(("request", (part, "_meta", names.SUBSCRIPTION_ID)))
    if message.method == names.CANCELLED:
        # A server ends a subscription by cancelling the client's request.
        listens = (e.message.id_key for e in session if e.message and e.method == names.LISTEN)
        is_request = is_client or message.cancelled_key in listens
        places.append(("request" if is_request else "question", ("params", "requestId")))
    for kind, place in places:
        content = rawjson.value(message.raw)
        for name in place:
            content = rawjson.as_object(content).get(name)
        if content is not None:
            found[kind, place] = rawjson.canonical(content)
    return found


def _rename_opaque_values(
    new: Lines, pairs: Pairs, lines: dict[TakeLine, Line], sent_elsewhere: Sequence[bytes]
) -> None:
    """Cursors and the like, if the server made them up and they occur only in their fields."""
    found = {each: own for each in new if (own := _opaque_values(each))}
    renaming = _Renaming[str]()
    origins: dict[str, str | None] = {}
    for each, own in found.items():
        old = _opaque_values(pairs[each]) if each in pairs else []
        for ours, theirs in zip(own, old, strict=False):
            renaming.propose(ours, theirs)
        origins |= {value: each.line.sender for value in own if value not in origins}
    changed = [(ours, theirs) for ours, theirs in renaming.chosen.items() if ours != theirs]
    if not changed:
        return
    counts = Counter(value for own in found.values() for value in own)
    said = b"\n".join([*(each.message.raw for each in new if each.message), *sent_elsewhere])
    chosen = {
        ours: theirs
        for ours, theirs in changed[:_MOST_OPAQUE_VALUES]
        if origins[ours] == "server" and MARK not in ours + theirs
        if said.count(_spelled(ours)) == said.count(rawjson.encode(ours)) == counts[ours]
        if _spelled(theirs) not in said
    }
    for each, own in found.items():
        line = lines[each]
        raw = before = bytes(line.message)
        for value in chosen.keys() & own:
            raw = raw.replace(rawjson.encode(value), rawjson.encode(chosen[value]))
        if raw != before:
            line.hold(Message(raw))
            _rename_header(line, "mcp-name", chosen)


def _opaque_values(entry: TakeLine) -> list[str]:
    raw = bytes(entry.line.message)
    found: list[Any] = []
    if any(name in raw for name in _OPAQUE_NAMES):
        map_opaque(rawjson.value(raw), found.append)
    return [each for each in found if isinstance(each, str) and each]


def _spelled(text: str) -> bytes:
    return rawjson.encode(text)[1:-1]
