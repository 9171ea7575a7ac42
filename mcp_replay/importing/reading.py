"""Reads a file of any format once, into a spool of redacted lines for each server."""

from collections import Counter
from dataclasses import dataclass, field

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.redacting import redacted_server
from mcp_replay.errors import UsageError
from mcp_replay.importing.events import (
    DroppedHeaders,
    HttpCall,
    LeftOut,
    LeftOutKind,
    Seen,
    SeenServer,
    TrafficEvent,
)
from mcp_replay.importing.formats import log
from mcp_replay.importing.http_traffic import HttpTraffic
from mcp_replay.importing.methods import proves_mcp
from mcp_replay.importing.pairing import NOT_MCP, Pairing
from mcp_replay.importing.registry import format_of, unknown_format
from mcp_replay.importing.spool import Spool
from mcp_replay.importing.survey import Survey, survey_of
from mcp_replay.importing.traffic_file import TrafficFile
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor

_MOST_PLACES = 3


@dataclass
class Omissions:
    """What was left out: how often for each reason, and where first."""

    counts: Counter[str] = field(default_factory=Counter)
    places: dict[str, list[str]] = field(default_factory=dict)
    kinds: set[LeftOutKind] = field(default_factory=set)

    def add(self, left_out: LeftOut) -> None:
        self.counts[left_out.why] += 1
        self.kinds.add(left_out.kind)
        places = self.places.setdefault(left_out.why, [])
        if len(places) < _MOST_PLACES and left_out.place not in places:
            places.append(left_out.place)

    def lines(self) -> list[str]:
        lines = []
        for why, count in self.counts.items():
            places = self.places[why]
            more = f" and {count - len(places):,} more" if count > len(places) else ""
            lines.append(f"{why}: {', '.join(places)}{more}")
        return lines


@dataclass
class ServerTraffic:
    """What the file holds of one server. The name and the description have no secrets."""

    name: str
    description: ServerDescription | None
    place: str  # Where it first occurs.
    spool: Spool
    pairing: Pairing
    survey: Survey = field(default_factory=Survey)
    unanswered: list[tuple[Message, str]] = field(default_factory=list)


class FileReading:
    """After `run`, `servers` holds at least one that has MCP traffic."""

    def __init__(self, file: TrafficFile, redactor: Redactor) -> None:
        self.file, self.format = file, format_of(file)
        self.omissions = Omissions()
        self.servers: list[ServerTraffic] = []
        self.began: float | None = None
        self._redactor = redactor
        self._all: dict[SeenServer, ServerTraffic] = {}
        self._http = HttpTraffic()
        self._has_mcp = False  # Even if all of it is left out.

    def run(self) -> None:
        for event in self.format.read(self.file):
            self._add(event)
        for event in self._http.events():
            self._add(event)
        for each in self._all.values():
            each.unanswered = each.pairing.finish()
            each.survey = survey_of(each.spool)
            if each.survey.is_mcp:
                self.servers.append(each)
            elif each.survey.requests:
                self.omissions.add(LeftOut(NOT_MCP, each.place))
        for left_out in self.file.skipped:
            self.omissions.add(left_out)
        if not self.servers or self._has_no_payloads():
            raise self._nothing_to_import()

    def close(self) -> None:
        for each in self._all.values():
            each.spool.close()

    def _add(self, event: TrafficEvent) -> None:
        match event:
            case Seen():
                traffic = self._all.get(event.server) or self._begin(event.server, event.place)
                traffic.spool.began = self.began = event.t if self.began is None else self.began
                traffic.pairing.add(event)
                if event.message and not self._has_mcp:
                    self._has_mcp = proves_mcp(event.message)
            case HttpCall():
                for each in self._http.add(event):
                    self._add(each)
            case DroppedHeaders():
                self._redactor.learn_headers(event.headers)
            case LeftOut():
                self.omissions.add(event)

    def _begin(self, server: SeenServer, place: str) -> ServerTraffic:
        description = None
        if server.url or server.command:
            described = ServerDescription(server.transport, [*server.command], server.url or None)
            description = redacted_server(self._redactor, described)
        spool = Spool(self._redactor)
        pairing = Pairing(spool, self.omissions.add)
        self._all[server] = ServerTraffic(
            self._redactor.text(server.name), description, place, spool, pairing
        )
        return self._all[server]

    def _has_no_payloads(self) -> bool:
        """If so, a request without an answer is more likely one whose answer was not saved."""
        has_answer = any(each.survey.has_answer for each in self.servers)
        return "payload" in self.omissions.kinds and not has_answer

    def _nothing_to_import(self) -> UsageError:
        title, kinds = self.format.TITLE, self.omissions.kinds
        if "payload" in kinds:
            problem = "has MCP traffic, but no payloads, so there is nothing to replay"
        elif self._has_mcp:
            problem = "has MCP traffic, but no exchange that can be imported"
        elif self.format is log and kinds <= {"damage"}:
            return unknown_format(self.file)
        else:
            problem = "has no MCP traffic"
        error = UsageError(f"{self.file.path} ({title}) {problem}")
        error.details = [f"left out: {line}" for line in self.omissions.lines()]
        return error
