"""MCP results."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec

from mcp_replay.errors import UsageError
from mcp_replay.faults import forging
from mcp_replay.faults.bases import AddedTool
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import AnswerFate, ClientFaultClass, Fault, FaultClass
from mcp_replay.faults.settings import Words
from mcp_replay.protocol import names, pointers, rawjson
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.tools import text_result
from mcp_replay.protocol.validation import known_errors

_FIRST_WITH_LINKS = "2025-06-18"
_DEFAULT_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_ONE_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


class ToolError(Fault):
    """The call gets a result with `isError` set."""

    only_methods = ("tools/call",)
    is_reason_to_stop = True

    message: Annotated[str, "Its text."] = "The tool failed"

    def short_circuit(self, call: FaultedCall) -> None:
        call.reply_with(forging.made_up_tool_result(call, text_result(self.message, is_error=True)))


class BadResult(Fault):
    """The result lacks its required fields."""

    usual_class = "violation"
    needs_result = True

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        return None if answer.result().keys() - {"resultType", "_meta"} else "the result is empty"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        call.send_answer(forging.made_up_result(call, {}))


class BadVersion(Fault):
    """The opening names a protocol version that no client supports, or none (a violation)."""

    usual_fate = "damaged"
    methods = only_methods = names.OPENINGS
    needs_result = True

    variant: Literal["unsupported", "missing"] = "unsupported"
    version: Annotated[str, "The unsupported version."] = "1999-01-01"

    def class_in(self, era: Era | None) -> FaultClass:
        return "violation" if self.variant == "missing" else "failure"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        version = None if self.variant == "missing" else self.version
        if call.request.method == "initialize":
            call.send_answer(forging.with_result(answer, protocolVersion=version))
        else:
            versions = [version] if version else None
            call.send_answer(forging.with_result(answer, supportedVersions=versions))


class BadToolSchema(AddedTool):
    """The list gains a tool whose `inputSchema` is invalid."""

    usual_fate = "damaged"
    usual_class = "violation"

    def tool(self) -> dict[str, Any]:
        schema = {"type": "record", "properties": {"value": {"type": "text"}}, "required": "value"}
        return {"name": "mcp_replay_bad_schema", "inputSchema": schema}


class OddTool(AddedTool):
    """The list gains a tool that is valid, but that many converters of schemas do not expect."""

    usual_class = "harmless"
    output_effect = "changes"

    variant: Annotated[
        Literal["bare", "union", "recursive"],
        "It has no description and no `properties`, or an argument with a list of types, "
        "or one that refers to itself.",
    ] = "bare"

    def tool(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": "object"}
        tool = {"name": "mcp_replay_odd_tool", "inputSchema": schema}
        if self.variant == "bare":
            return tool
        if self.variant == "union":
            schema["properties"] = {"value": {"type": ["string", "number"]}}
        else:
            schema["properties"] = {"value": {"$ref": "#/$defs/Node"}}
            children = {"type": "array", "items": {"$ref": "#/$defs/Node"}}
            schema["$defs"] = {"Node": {"type": "object", "properties": {"children": children}}}
        return tool | {"description": "Does nothing."}


class LooseOutputSchema(Fault):
    """Each `outputSchema` requires no property, and names its dialect, JSON Schema 2020-12."""

    usual_class = "harmless"
    usual_fate = "delivered"
    output_effect = "changes"
    methods = only_methods = ("tools/list",)
    needs = "a tool with an output schema"
    needs_result = True

    closed: Annotated[
        bool, "Also forbid other properties. That is a violation, since a result may have some."
    ] = False

    def class_in(self, era: Era | None) -> FaultClass:
        return "violation" if self.closed else "harmless"

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        return None if _output_schemas(answer.result()) else "no tool has an output schema"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        fields = forging.fields_of(answer)
        for schema in _output_schemas(fields["result"]):
            schema.pop("required", None)
            schema.setdefault("$schema", _DEFAULT_DIALECT)
            if self.closed and "properties" in schema:
                schema.setdefault("additionalProperties", False)
        call.send_answer(forging.from_fields(fields))


def _output_schemas(listing: dict[str, Any]) -> list[dict[str, Any]]:
    tools = map(rawjson.as_object, rawjson.as_list(listing.get("tools")))
    return [tool["outputSchema"] for tool in tools if isinstance(tool.get("outputSchema"), dict)]


class OutputSchemaMismatch(Fault):
    """`structuredContent` breaks the tool's `outputSchema`."""

    usual_fate = "damaged"
    usual_class = "violation"
    only_methods = ("tools/call",)
    needs = "a tool with an output schema, which a live server must have listed already"
    needs_result = is_reason_to_stop = True

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        return None if self._invalid_content(call, answer) is not None else f"it needs {self.needs}"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        content = self._invalid_content(call, answer)
        call.send_answer(forging.with_result(answer, structuredContent=content))

    def _invalid_content(self, call: FaultedCall, answer: Message) -> Any:
        schema, result = call.shared.tools.output_schema(call.request.target), answer.result()
        if not schema or answer.has_failed or "structuredContent" not in result:
            return None
        changes = _changed(result["structuredContent"])
        return next((each for each in changes if known_errors(schema, each)), None)


def _changed(content: Any) -> Iterator[Any]:
    """Altered copies of the content, with the smallest changes first."""
    for name, part in rawjson.as_object(content).items():
        yield content | {name: 0 if isinstance(part, str) else "unexpected"}
    yield from ({"unexpected": True}, "unexpected", 0)


class _OneForm(Fault):
    only_methods = ("tools/call",)
    needs = "a result with structured content, and with nothing but text beside it"
    needs_result = True

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        result = answer.result()
        is_text = {rawjson.as_object(each).get("type") == "text" for each in _blocks(answer)}
        has_both_forms = is_text == {True} and result.get("structuredContent") is not None
        return None if has_both_forms and not answer.has_failed else f"it needs {self.needs}"


class StructuredOnly(_OneForm):
    """The result is only in `structuredContent`, and `content` is empty."""

    usual_class = "harmless"
    output_effect = "changes"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        call.send_answer(forging.with_result(answer, content=[]))


class TextOnly(_OneForm):
    """The result has no `structuredContent`, only a text block with the same JSON. A client may
    read that, or fail the call since the tool has an output schema.
    """

    usual_class = "violation"
    usual_fate = "damaged"
    is_reason_to_stop = True

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        text = rawjson.encode(forging.fields_of(answer)["result"]["structuredContent"]).decode()
        content = [{"type": "text", "text": text}]
        call.send_answer(forging.with_result(answer, content=content, structuredContent=None))


def _blocks(answer: Message) -> list[Any]:
    return rawjson.as_list(answer.result().get("content"))


class ExtraContent(Fault):
    """The result gains a last block that is not text. A client can read the linked resource."""

    usual_class = "harmless"
    output_effect = "adds_block"
    only_methods = ("tools/call",)
    needs = "a result with content, and for a link revision 2025-06-18 or later"
    needs_result = True

    variant: Literal["resource_link", "resource", "image"] = "resource_link"

    def objection(self, call: FaultedCall) -> str | None:
        is_too_old = call.era == "handshake" and call.version < _FIRST_WITH_LINKS
        if self.variant == "resource_link" and is_too_old:
            return f"a link needs revision {_FIRST_WITH_LINKS} or later"
        return None

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        return None if _blocks(answer) else "the result has no content"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        uri = f"note://{forging.NOTE}"
        resource = {"uri": uri, "mimeType": "text/plain", "text": forging.NOTE}

        def read(later: FaultedCall) -> None:
            caching = {"ttlMs": 0, "cacheScope": "private"} if later.era == "stateless" else {}
            later.reply_with(forging.made_up_result(later, {"contents": [resource], **caching}))

        call.shared.follow_ups.add(f"resources/read {uri}", read)
        fields: dict[str, dict[str, Any]] = {
            "resource_link": {"uri": uri, "name": forging.NOTE},
            "resource": {"resource": resource},
            "image": {"mimeType": "image/png", "data": _ONE_PIXEL},
        }
        content = forging.fields_of(answer)["result"]["content"]
        block = {"type": self.variant, **fields[self.variant]}
        call.send_answer(forging.with_result(answer, content=[*content, block]))


class ExtraFields(Fault):
    """The result gains a field that no revision defines. In the handshake era, it also gains the
    names that revision 2026-07-28 uses for caching, with values that are invalid there.
    """

    usual_class = "harmless"
    output_effect = "adds"
    methods = ("tools/list", "tools/call")
    needs_result = True

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        fields: dict[str, Any] = {forging.NOTE: True}
        if call.era == "handshake":
            fields |= {"ttlMs": -1, "cacheScope": "session"}
        call.send_answer(forging.with_result(answer, **fields))


class Edit(Fault):
    """Values in the answer are set or removed. Pointers start at the top of the message, as in
    `/result/content/0/text`, and a final `-` appends to an array.
    """

    output_effect = "adds"
    needs = "an answer in which the pointers resolve"

    values: Annotated[dict[str, Any], "The values, by JSON pointer."] = msgspec.field(
        default_factory=dict, name="set"
    )
    remove: Annotated[Words, "JSON pointers."] = ()
    stated_class: ClientFaultClass = msgspec.field(default="failure", name="class")

    def __post_init__(self) -> None:
        if not self.values and not self.remove:
            raise UsageError("edit needs set or remove")
        for pointer in (*self.values, *self.remove):
            pointers.check(pointer)

    def class_in(self, era: Era | None) -> FaultClass:
        return self.stated_class

    def answer_fate(self) -> AnswerFate:
        return "delivered" if self.stated_class == "harmless" else "damaged"

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        return pointers.edit(forging.fields_of(answer), self.values, self.remove)

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        fields = forging.fields_of(answer)
        pointers.edit(fields, self.values, self.remove)
        call.send_bytes(answer, rawjson.encode(fields))
