"""Merges a new recording's takes with those that they replace."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import msgspec
from msgspec.structs import replace

from mcp_replay.cassette.format import Line, ServerDescription
from mcp_replay.cassette.servers import similarity
from mcp_replay.pipeline.merging.entries import (
    Meaning,
    StoredTake,
    TakeLine,
    quiet_stream_ends,
    takes_in,
)
from mcp_replay.pipeline.merging.labels import relabelled
from mcp_replay.pipeline.merging.ordering import in_old_order
from mcp_replay.pipeline.merging.pairing import Pairs, pair_lines, pair_takes
from mcp_replay.pipeline.merging.passed_on import IgnoredChanges, to_be_written, words_sent
from mcp_replay.pipeline.merging.timing import Reading, times_for
from mcp_replay.protocol import rawjson
from mcp_replay.redaction.placeholders import PLACEHOLDER

RawLines = list[tuple[bytes, Line]]

_ATTEMPTS = 4


@dataclass(frozen=True)
class Merged:
    lines: list[bytes]  # Without their ends.
    is_relied_on: bool  # Another server was sent a value that only the new recording has.


def merge(
    old: RawLines,
    new: RawLines,
    holds_secret: Callable[[Line], bool],
    sent_elsewhere: Sequence[bytes] = (),
) -> Merged:
    """`sent_elsewhere` is what the client sent to the other servers of its run."""
    fresh = takes_in(new)
    earlier = [each for each in takes_in(old) if each.id]  # One written by hand may have no id.
    meaning = Meaning(fresh[-1].settings)
    for entry in chain.from_iterable(each.entries for each in (*earlier, *fresh)):
        entry.gist = meaning.gist(entry)
    partners = pair_takes(earlier, fresh)
    lines, is_relied_on = [], False
    for take in fresh:
        if take in partners:
            merger = _Merger(partners[take], take, holds_secret, sent_elsewhere)
            lines += _first_line(partners[take], take, holds_secret) + merger.lines()
            is_relied_on |= merger.is_relied_on
        else:
            lines += [raw for raw, line in new if line.take == take.id]
    return Merged(lines, is_relied_on)


def _first_line(
    old: StoredTake, new: StoredTake, holds_secret: Callable[[Line], bool]
) -> list[bytes]:
    if new.first is None:
        return []
    line = replace(new.first[1], take=old.id)
    if old.first is not None:
        raw, before = old.first
        is_same = before.settings == line.settings and is_same_server(before.server, line.server)
        if is_same and not holds_secret(before):
            return [raw]
        line.recorded = before.recorded  # The times of the kept lines count from it.
    return [msgspec.json.encode(line)]


def is_same_server(old: ServerDescription | None, new: ServerDescription | None) -> bool:
    """A loopback port or a temporary folder is new in each run."""
    if old is None or new is None or old == new:
        return old == new
    ours, theirs = (
        (each.headers, each.config and each.config[1], PLACEHOLDER.findall(repr(each)))
        for each in (old, new)
    )
    return ours == theirs and similarity(old, new) is not None


class _Merger:
    """The event lines of one take."""

    def __init__(
        self,
        old: StoredTake,
        new: StoredTake,
        holds_secret: Callable[[Line], bool],
        sent_elsewhere: Sequence[bytes],
    ) -> None:
        self._new, self._meaning = new, Meaning(new.settings)
        self._pairs: Pairs = pair_lines(old.entries, new.entries)
        # A line with a secret gives only its place and its time.
        clean = {each: own for each, own in self._pairs.items() if not holds_secret(own.line)}
        self._lines = relabelled(old.id, new.entries, clean, sent_elsewhere)
        old_ends = quiet_stream_ends(old.entries)
        for each in quiet_stream_ends(new.entries):
            if (own := clean.get(each)) and own in old_ends:
                self._lines[each].end, each.gist = own.line.end, own.gist
        self._kept: set[TakeLine] = set()
        changes = self._compare(clean)
        words = words_sent(map(rawjson.value, sent_elsewhere)) if changes else set()
        relied_on = {
            each
            for each, own in changes.items()
            if each.line.sender == "server" and not own.words.isdisjoint(words)
        }
        self.is_relied_on = bool(relied_on)
        self._kept -= relied_on
        self._kept -= to_be_written(self._lines, self._kept, changes, self._meaning)

    def _compare(self, pairs: Pairs) -> dict[TakeLine, IgnoredChanges]:
        """Note the lines that mean the same. Returns the ignored values that differ in those."""
        changes = {}
        repeats = Counter(each.gist for each in self._new.entries if each.kind == "request")
        for each, old in pairs.items():
            line = self._lines[each]
            if each.gist != old.gist:
                continue
            if replace(line, t=old.line.t) != old.line:
                if self._meaning.of(line) != self._meaning.of(old.line):
                    continue
                if old.message is not None and (message := line.held()) is not None:
                    own = IgnoredChanges(old.message, message)
                    # Among requests that are otherwise equal, a replay goes by ignored values.
                    if own.has_placeholder or (own.pairs and repeats[each.gist] > 1):
                        continue
                    changes[each] = own
            self._kept.add(each)
        return changes

    def lines(self) -> list[bytes]:
        """The nearest to the old lines that the player reads as it reads the new recording."""
        entries = self._new.entries
        expected = Reading(entries, [each.line for each in entries])
        old_times = {each: old.line.t for each, old in self._pairs.items()}
        reordered = in_old_order(entries, self._pairs)
        for ordered in (reordered, entries) if reordered != entries else (entries,):
            paced: set[TakeLine] = set()
            for _ in range(_ATTEMPTS):
                times = times_for(ordered, old_times, paced)
                lines = [replace(self._lines[each], t=times[each]) for each in ordered]
                differing = expected.read_otherwise(Reading(ordered, lines))
                if not differing:
                    return list(map(self._bytes_of, ordered, lines))
                if differing <= paced:
                    break
                paced |= differing
        take = self._lines[entries[0]].take
        return [msgspec.json.encode(replace(each.line, take=take)) for each in entries]

    def _bytes_of(self, entry: TakeLine, line: Line) -> bytes:
        if entry in self._kept and self._pairs[entry].line.t == line.t:
            return self._pairs[entry].raw
        if entry in self._kept:  # Other kept lines may rely on its ignored values.
            line = replace(self._pairs[entry].line, t=line.t)
        return msgspec.json.encode(line)
