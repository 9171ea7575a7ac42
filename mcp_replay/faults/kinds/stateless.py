"""Revision 2026-07-28."""

from collections.abc import Sequence
from typing import Annotated, Any

from mcp_replay.faults import forging
from mcp_replay.faults.bases import AddedTool
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import Fault, FaultClass
from mcp_replay.faults.settings import Duration, Words
from mcp_replay.journal import Sent
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import HANDSHAKE_VERSIONS, Era
from mcp_replay.protocol.http import PARAM_HEADER_PREFIX, is_token
from mcp_replay.protocol.message import Message, error_response
from mcp_replay.protocol.rawjson import as_object

_NEW_HEADER = "Mcp-Replay"
_NEXT_TO_NOTHING = 0.001  # Seconds.
_MIRRORABLE = ("string", "integer", "boolean")


class CacheTtl(Fault):
    """A result that may be cached gets another `ttlMs`. The default overflows a 32-bit timer."""

    usual_class = "harmless"
    output_effect = "changes"  # A correct client may show what it has cached.
    era = "stateless"
    methods = only_methods = (names.PROBE, *names.LIST_ITEMS, "resources/read")
    needs_result = needs_complete = True

    ttl: Annotated[Duration, "How long the result stays fresh."] = 30 * 24 * 3600

    def misfit_for(self, sent: Sequence[Sent]) -> str | None:
        """A correct client would be left with a result that a tool call has outdated."""
        if self.ttl <= _NEXT_TO_NOTHING:
            return None
        cached: set[str] = set()
        outdated: set[str] = set()
        for each in sent:
            if each.key in outdated:
                return f"the client repeats {each.label} after a call that may change it"
            if each.method == "tools/call":
                outdated |= cached
            elif each.method in self.methods and each.method != names.PROBE:
                cached.add(each.key)
        return None

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        call.send_answer(forging.with_result(answer, ttlMs=round(self.ttl * 1000)))


class UnsupportedVersion(Fault):
    """The request gets the error -32022, which lists the revisions that the server supports.
    Unless one of them has a handshake, `initialize` is refused from then on too.
    """

    era = "stateless"
    methods = ("*",)
    is_reason_to_stop = True

    supported: Annotated[Words, "Those revisions. The default is 2099-01-01."] = ("2099-01-01",)

    @property
    def has_handshake(self) -> bool:
        return any(each in HANDSHAKE_VERSIONS for each in self.supported)

    def short_circuit(self, call: FaultedCall) -> None:
        if not self.has_handshake:
            call.shared.follow_ups.add("initialize", self.short_circuit)
        request = call.request
        asked = request.meta.get(names.PROTOCOL_VERSION) or request.param("protocolVersion")
        data = {"supported": self.supported, "requested": asked}
        text = "Unsupported protocol version"
        call.reply_with(error_response(request.id, names.UNSUPPORTED_VERSION, text, data))


class HeaderMismatch(Fault):
    """An argument of the tool gains an `x-mcp-header`, which later lists show. A call without that
    header gets the error -32020, so the client has to list the tools again.
    """

    era = "stateless"
    transports = ("http",)
    only_methods = ("tools/call",)
    needs = "a call with a text, integer or boolean argument, of a tool whose schema is known"
    is_reason_to_stop = True

    def misfit_for(self, sent: Sequence[Sent]) -> str | None:
        can_mirror = any(each.method == "tools/call" and each.has_arguments for each in sent)
        return None if can_mirror else "the client calls no tool with an argument"

    def objection(self, call: FaultedCall) -> str | None:
        if PARAM_HEADER_PREFIX + _NEW_HEADER.lower() in call.headers:
            return "the call has the header"
        return None if self._argument(call) else f"it needs {self.needs}"

    def short_circuit(self, call: FaultedCall) -> None:
        tool, argument = call.request.target, self._argument(call)

        def annotate(tools: list[Any], is_last_page: bool) -> None:
            for each in map(as_object, tools):
                properties = as_object(as_object(each.get("inputSchema")).get("properties"))
                if each.get("name") == tool and argument in properties:
                    as_object(properties[argument])["x-mcp-header"] = _NEW_HEADER

        call.shared.tool_list_changes[f"header of {tool}"] = annotate
        text = f"Header mismatch: Mcp-Param-{_NEW_HEADER} is missing"
        call.reply_with(error_response(call.request.id, names.HEADER_MISMATCH, text))

    def _argument(self, call: FaultedCall) -> str:
        """The same for each call of a tool, and empty if this call has no value for it."""
        schema = call.shared.tools.input_schema(call.request.target)
        for name, part in as_object(schema.get("properties")).items():
            if as_object(part).get("type") in _MIRRORABLE and "x-mcp-header" not in part:
                given = as_object(call.request.param("arguments")).get(name)
                return name if isinstance(given, str | int) else ""
        return ""


class BadHeaderName(AddedTool):
    """The list gains a tool with an invalid `x-mcp-header`, which a client must leave out."""

    usual_class = "violation"
    usual_fate = "delivered"
    output_effect = "changes"
    era = "stateless"
    transports = ("http",)

    name: Annotated[str, "Its `x-mcp-header`. A valid one is harmless."] = "Not A Token"

    def class_in(self, era: Era | None) -> FaultClass:
        return "harmless" if is_token(self.name) else "violation"

    def tool(self) -> dict[str, Any]:
        region = {"type": "string", "x-mcp-header": self.name}
        schema = {"type": "object", "properties": {"region": region}}
        return {"name": "mcp_replay_header_tool", "inputSchema": schema}


class UnknownResultType(Fault):
    """The result has a `resultType` that no client knows, so a client must treat it as invalid."""

    usual_class = "violation"
    usual_fate = "damaged"
    era = "stateless"
    needs_result = True

    name: Annotated[str, "That type."] = "mcp_replay_partial"

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        is_good = forging.is_complete(answer) and not answer.has_failed
        return None if is_good else "the result is not a complete success"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        call.send_answer(forging.with_result(answer, resultType=self.name))
