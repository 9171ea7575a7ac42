"""The report of `diff`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_replay.compare.details import abridged
from mcp_replay.compare.diffing import Change
from mcp_replay.protocol import rawjson
from mcp_replay.utils.junit import JUnitCase
from mcp_replay.utils.reports import Report


@dataclass
class DiffReport(Report):
    # By cassette. Two single cassettes have the name "".
    changes: Mapping[str, Sequence[Change]]
    are_servers: bool  # Whether the names are those of a folder's servers.
    only_breaking: bool
    command = "diff"
    subject = ""

    @property
    def passes(self) -> bool:
        return not any(self.changes.values())

    def verdict(self) -> str:
        found = "breaking changes" if self.only_breaking else "differences"
        return f"no {found}" if self.passes else found

    def errors(self) -> Sequence[Sequence[str]]:
        return []

    def tally(self) -> str:
        counts = Counter(change.kind for change, _ in self._shared())
        text = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
        if "" in self.changes:
            return text or self.verdict()
        total = f"{len(self.changes)} cassette{'s' * (len(self.changes) != 1)}"
        if self.passes:
            return f"{self.verdict()} in {total}"
        return f"{text}, in {sum(map(bool, self.changes.values()))} of {total}"

    def lines(self) -> Iterator[str]:
        for change, names in self._shared():
            subject = change.subject
            if len(names) > 1:
                subject += f" (in {len(names)} cassettes, such as {names[0]})"
            elif names[0]:
                subject = f"{names[0]}: {subject}"
            yield f"{change.kind:10} {subject}"
            yield from (f"{'':12} {line}" for line in abridged(change.details))
        if self.passes or "" not in self.changes:
            yield self.tally()

    def as_json(self) -> dict[str, Any]:
        changes = []
        for change, names in self._shared():
            fields: dict[str, Any] = {"kind": change.kind, "subject": change.subject}
            fields["details"] = change.details
            if change.arguments is not None:
                fields["arguments"] = change.arguments
            if self.are_servers:  # A program that asks about one server must find each change.
                changes += [fields | {"server": name} for name in names]
            else:
                changes.append(fields | ({"cassettes": names} if names[0] else {}))
        return {"pass": self.passes, "changes": changes}

    def junit_cases(self) -> Sequence[JUnitCase]:
        return []

    def _shared(self) -> list[tuple[Change, list[str]]]:
        """Each change once, with the cassettes that have it."""
        shared: dict[bytes, tuple[Change, list[str]]] = {}
        for name, own in self.changes.items():
            turns: Counter[bytes] = Counter()
            for each in own:
                # A reviewer needs the name of each cassette that comes or goes.
                place = name if each.subject.startswith("the whole ") else ""
                key = rawjson.canonical(
                    [each.kind, each.subject, each.details, each.arguments, place]
                )
                turns[key] += 1
                shared.setdefault(key + b"%d" % turns[key], (each, []))[1].append(name)
        return list(shared.values())
