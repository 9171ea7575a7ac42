"""What an import took, what it left out and what it had to make up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_replay.cassette.format import MADE_UP
from mcp_replay.cassette.servers import describe
from mcp_replay.importing.additions import Addition
from mcp_replay.importing.destinations import Destination
from mcp_replay.importing.reading import FileReading
from mcp_replay.utils.terminal import shorten

_MOST_LISTED = 20


@dataclass(frozen=True)
class ImportReport:
    """`clean` removes the secrets that were recognised after a name had been noted."""

    reading: FileReading
    takes: Sequence[tuple[Destination, Sequence[Addition]]]
    clean: Callable[[str], str]

    def as_json(self) -> dict[str, Any]:
        omissions = self.reading.omissions
        return {
            "format": self.reading.format.TITLE,
            "cassettes": [self._cassette(*each) for each in self.takes],
            "left_out": [
                {"why": why, "count": count, "first": omissions.places[why]}
                for why, count in omissions.counts.items()
            ],
        }

    def lines(self) -> list[str]:
        lines = [f"read {self.reading.file.path} ({self.reading.format.TITLE})"]
        for each in self.as_json()["cassettes"]:
            count = sum(each["requests"].values())
            to = f" to {each['server']}" if each["server"] else ""
            lines.append(f"{each['file']}: {count:,} request{'s' * (count != 1)}{to}")
            lines += _listed([f"{n:5,}  {label}" for label, n in each["requests"].items()])
            lines += _listed(
                [
                    f"  no answer, so it replays as a hang: {one['request']} ({one['place']})"
                    for one in each["unanswered"]
                ]
            )
            for note, whats in each["added"].items():
                origin, *remarks = note.split("; ")
                methods = ", ".join(one for one in whats if " " not in one)
                phrases = [one for one in whats if " " in one]
                lines += [f"  {origin}: {one}" for one in (methods, *phrases) if one]
                lines += [f"    {one}" for one in remarks]
        left_out = self.reading.omissions.lines()
        return lines + ["left out:"] * bool(left_out) + [f"  {each}" for each in left_out]

    def _cassette(self, destination: Destination, additions: Sequence[Addition]) -> dict[str, Any]:
        traffic, clean = destination.traffic, self.clean
        added: dict[str, list[str]] = {}
        for each in additions:
            added.setdefault(clean(each.note), []).append(each.request.method)
        for what, count in traffic.survey.made_up.items():
            added.setdefault(MADE_UP, []).append(what + f" ({count:,} times)" * (count > 1))
        address = describe(traffic.description) if traffic.description else ""
        return {
            "file": str(destination.cassette),
            "server": clean(traffic.name or address),
            "requests": {clean(label): n for label, n in traffic.survey.requests.items()},
            "unanswered": [
                {"request": shorten(clean(request.label), 200), "place": place}
                for request, place in traffic.unanswered
            ],
            "added": added,
        }


def _listed(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LISTED
    return lines[:_MOST_LISTED] + [f"  and {more:,} more"] * (more > 0)
