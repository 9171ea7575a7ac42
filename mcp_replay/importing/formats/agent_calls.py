"""What agents' transcripts share: they tell of calls, and hold no message as it was sent."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from mcp_replay.cassette.format import Sender
from mcp_replay.importing.events import (
    NO_ANSWER_SAVED,
    PART_SAVED,
    LeftOut,
    LeftOutKind,
    Seen,
    SeenServer,
    TrafficEvent,
)
from mcp_replay.importing.traffic_file import TrafficFile
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message, request_message

PREFIX = "mcp__"
OTHER_TOOL = "a call of a tool that is not MCP"
OWN_LIST = "a list of resources that the agent has put together"
FROM_TEXT = "a result's form (from its text)"
FROM_STRUCTURED = "a result's text (from its structured content)"
_MOST_HELD = 4 * 2**20  # In bytes.
_COST_OF_CALL = 1000


class AgentAnswer(NamedTuple):
    member: str  # "result" or "error".
    value: dict[str, Any]
    made_up: str = ""


class AgentLoss(NamedTuple):
    why: str
    kind: LeftOutKind = "other"


Outcome = AgentAnswer | AgentLoss | None  # None: the call was sent, and no answer came.

NOT_SENT = AgentLoss("the call was refused or interrupted, and may not have reached the server")
AGENT_ERROR = AgentLoss("the call failed with an error that may be the agent's, not the server's")
NOT_SAVED = AgentLoss(NO_ANSWER_SAVED, "payload")
SHORTENED = AgentLoss(PART_SAVED, "payload")
MISSHAPEN = AgentLoss("the record of a call has an unknown shape", "damage")
_MAYBE_DAMAGED = AgentLoss("the answer may be in a line that cannot be read", "damage")


@dataclass(slots=True)
class AgentCall:
    place: str
    t: float | None
    name: str = ""  # As the model knows it: the server's and the tool's, joined.
    server: str = ""  # If it is empty, it and the tool's name come from `name`.
    method: str = "tools/call"
    params: bytes = b"{}"
    order: int = 0
    skipped_before: int = 0
    is_over: bool = False
    loss: AgentLoss | None = None
    answer: tuple[int, Seen] | None = None  # With its order.


class AgentCalls:
    """Holds the latest calls back: later records give their true names, or take them out."""

    def __init__(self, file: TrafficFile, mangle: Callable[[str], str]) -> None:
        self._file, self._mangle = file, mangle
        self._held: list[AgentCall] = []
        self._by_id: dict[str, AgentCall] = {}
        self._size = 0
        self._clock = itertools.count(1)
        self._servers: dict[str, str] = {}  # True names, by mangled ones.
        self._tools: dict[str, tuple[str, str]] = {}  # By joined names.

    def get(self, call_id: object) -> AgentCall | None:
        return self._by_id.get(call_id) if isinstance(call_id, str) else None

    def learn(self, server: object, tool: object = None, joined: str = "") -> None:
        if not (server and isinstance(server, str)):
            return
        mangled = self._mangle(server)
        server = self._servers.setdefault(mangled, server)
        if tool and isinstance(tool, str):
            self._tools[joined or f"{mangled}__{self._mangle(tool)}"] = server, tool

    def begin(self, call_id: str, call: AgentCall) -> Iterator[TrafficEvent]:
        if self._size > _MOST_HELD:
            yield from self._release()
        call.order, call.skipped_before = next(self._clock), len(self._file.skipped)
        self._held.append(call)
        self._by_id[call_id] = call
        self._size += _COST_OF_CALL + len(call.params)

    def end(self, call: AgentCall, outcome: Outcome, place: str, t: float | None) -> None:
        call.is_over = True
        if isinstance(outcome, AgentLoss):
            call.loss = call.loss or outcome
        elif outcome is not None:
            envelope = {"jsonrpc": "2.0", "id": call.order, outcome.member: outcome.value}
            message = Message(rawjson.encode(envelope))
            t = None if t is None else max(t, call.t or t)
            seen = Seen(place=place, message=message, t=t, made_up=outcome.made_up)
            call.answer = next(self._clock), seen
            self._size += len(message.raw)

    def damaged(self, place: str) -> None:
        """For a record that might have been the answer to any open call."""
        self._file.skipped.append(LeftOut(MISSHAPEN.why, place, MISSHAPEN.kind))

    def doubt(self, call: AgentCall) -> None:
        """Takes out a call whose answer was not found, if a line since then cannot be read."""
        if len(self._file.skipped) > call.skipped_before:
            call.loss = call.loss or _MAYBE_DAMAGED

    def open_calls(self) -> dict[str, AgentCall]:
        return {key: call for key, call in self._by_id.items() if not call.is_over}

    def finish(self) -> Iterator[TrafficEvent]:
        for call in self._held:
            if not call.is_over:
                self.doubt(call)
            call.is_over = True
        return self._release()

    def _release(self) -> Iterator[TrafficEvent]:
        """Yields the calls that are over, with requests and answers in their order."""
        over = [call for call in self._held if call.is_over]
        self._held = [call for call in self._held if not call.is_over]
        self._by_id, self._size = self.open_calls(), 0
        events: list[tuple[int, Seen]] = []
        for call in over:
            if call.loss:
                yield LeftOut(call.loss.why, call.place, call.loss.kind)
            else:
                events += self._messages(call)
        is_timed = all(seen.t is not None for _, seen in events)
        events.sort(key=lambda event: (event[1].t if is_timed else 0, event[0]))
        yield from (seen for _, seen in events)

    def _messages(self, call: AgentCall) -> Iterator[tuple[int, Seen]]:
        server, params = call.server, rawjson.decode(call.params, rawjson.EXACT)
        if not server:
            server, tool = self._split(call.name)
            params = {"name": tool, **params}
        request = request_message(b"%d" % call.order, call.method, params)
        sent: dict[Sender, tuple[int, Seen] | None] = {
            "client": (call.order, Seen(place=call.place, message=request, t=call.t)),
            "server": call.answer,
        }
        for sender, event in sent.items():
            if event is not None:
                seen = event[1]
                seen.server, seen.sender = SeenServer(name=server), sender
                seen.exchange = str(call.order)
                yield event

    def _split(self, joined: str) -> tuple[str, str]:
        """Either name may hold the separator. A server that the file names settles that."""
        if joined in self._tools:
            return self._tools[joined]
        known = (each for each in self._servers if joined.startswith(f"{each}__"))
        mangled = max(known, key=len, default=joined.partition("__")[0])
        # Kept, so that a name which is learnt later does not make two servers of one.
        return self._servers.setdefault(mangled, mangled), joined[len(mangled) + 2 :]


def is_joined(name: str) -> bool:
    server, _, tool = name.partition("__")
    return bool(server and tool)


def text_block(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def json_in(text: object) -> Any:
    """The value of a JSON text, with its numbers as they are written. Otherwise None."""
    try:
        raw = text.encode(errors="surrogatepass") if isinstance(text, str) else b"null"
        return rawjson.decode(raw, rawjson.EXACT)
    except rawjson.UNREADABLE:
        return None


def are_blocks(content: object) -> bool:
    return isinstance(content, list) and all(
        isinstance(block, dict)
        and isinstance(block.get("type"), str)
        and (block["type"] != "text" or isinstance(block.get("text"), str))
        for block in content
    )
