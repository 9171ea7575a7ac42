"""What a server's imported lines hold, and so what they lack."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from mcp_replay.cassette.format import MADE_UP
from mcp_replay.importing.methods import proves_mcp
from mcp_replay.importing.spool import Spool
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import HANDSHAKE_VERSIONS, Era, era_of, server_info_in
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.http import VERSION_HEADER
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.validation import known_errors
from mcp_replay.utils.terminal import shorten

_JSON_TYPES = {str: "string", bool: "boolean", list: "array", dict: "object", type(None): "null"}
_MOST_NAMES = 1000  # Of resources, or of one tool's arguments.


@dataclass
class Survey:
    """It grows with the number of tools, and not with the number of calls."""

    requests: Counter[str] = field(default_factory=Counter)  # By label.
    made_up: Counter[str] = field(default_factory=Counter)  # The parts of single messages.
    is_mcp: bool = False
    has_answer: bool = False
    own_name: str = ""  # What the server calls itself.
    first_session: int = 0
    version: str = HANDSHAKE_VERSIONS[-1]
    eras: set[Era] = field(default_factory=set)  # Of the requests that are no opening.
    asked: set[str] = field(default_factory=set)  # Methods. Of a list, only its first page counts.
    answered: set[str] = field(default_factory=set)  # Those that had a result.
    # For each tool, prompt and resource that is used: its arguments, with their JSON types.
    used: dict[str, dict[str, dict[str, set[str]]]] = field(default_factory=dict)

    @property
    def era(self) -> Era:
        return "stateless" if self.eras == {"stateless"} else "handshake"

    @property
    def opening(self) -> str:
        return names.PROBE if self.era == "stateless" else "initialize"

    @property
    def lacks_opening(self) -> bool:
        """If an opening failed and nothing else got through, that failure is what happened."""
        has_failed = self.opening in self.asked and self.answered <= set(names.OPENINGS)
        return bool(self.eras) and self.opening not in self.answered and not has_failed

    def note_request(self, request: Message, exchange: Exchange) -> None:
        method = request.method
        self.is_mcp |= proves_mcp(request)
        self.requests[shorten(request.label, 100) if method != "resources/read" else method] += 1
        if method not in names.LIST_ITEMS or request.param("cursor") is None:
            self.asked.add(method)
        if method not in names.OPENINGS:
            self.eras.add(era_of(exchange))
        if exchange.http and exchange.http.headers.get(VERSION_HEADER) in HANDSHAKE_VERSIONS:
            self.version = exchange.http.headers[VERSION_HEADER]
        if method in names.CALL_METHODS and request.target:
            self._note_use(request)

    def _note_use(self, request: Message) -> None:
        targets = self.used.setdefault(request.method, {})
        if len(targets) < _MOST_NAMES or request.method == "tools/call":
            arguments = targets.setdefault(request.target, {})
            for name, part in rawjson.as_object(request.param("arguments")).items():
                if len(arguments) < _MOST_NAMES:
                    arguments.setdefault(name, set()).add(_JSON_TYPES.get(type(part), "number"))


def survey_of(spool: Spool) -> Survey:
    survey = Survey()
    notes = (each.note for each in spool.lines() if each.note)
    for note in notes:
        survey.made_up.update(note.removeprefix(f"{MADE_UP}: ").split("; "))
    for request, answer, line in spool.exchanges():
        if answer is None:
            survey.first_session = survey.first_session or line.session
            http = line.http.as_request() if line.http else None
            survey.note_request(request, Exchange(request, http))
            continue
        survey.has_answer = True
        if not answer.is_error:
            survey.answered.add(request.method)
        if request.method in names.OPENINGS:
            info = rawjson.as_object(server_info_in(answer.result()))
            survey.own_name = survey.own_name or str(info.get("name") or "")
    return survey


def tools_that_break(schemas: dict[str, dict[str, Any]], spool: Spool) -> set[str]:
    """The tools with a result that a client would refuse under these output schemas."""
    breaking = set[str]()
    for request, answer, _ in spool.exchanges() if schemas else ():
        tool = request.target if answer and request.method == "tools/call" else ""
        if answer and tool in schemas and tool not in breaking and not answer.has_failed:
            result = answer.result()
            content = result.get("structuredContent")
            if "content" in result and (content is None or known_errors(schemas[tool], content)):
                breaking.add(tool)
    return breaking
