"""Turns the content of a written answer into the message that a client gets."""

from typing import Any

from mcp_replay.answers.format import Form
from mcp_replay.errors import UncheckableSchemaError
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.message import Message, error_response, result_response
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.schemas import Schema
from mcp_replay.protocol.tools import text_result
from mcp_replay.protocol.validation import Validator, described
from mcp_replay.replay.eras.translation import stateless_result


def message_of(form: Form, content: Any, request: Message, era: Era, schema: Schema) -> Message:
    """`schema` is the tool's output schema."""
    if form == "error":
        error = content if isinstance(content, dict) else {"message": content}
        code = error.get("code", names.INTERNAL_ERROR)
        return error_response(request.id, code, str(error["message"]), error.get("data"))
    result = content if form == "result" else _result_of(form, content, request, era, schema)
    if era == "stateless":
        result = stateless_result(result, request.method, None)
    return result_response(request.id, result)


def breach_of(schema: Schema, answer: Message, era: Era) -> str | None:
    """What is wrong with it, as the end of a sentence about the answer."""
    result = answer.result()
    if not schema or answer.has_failed or "content" not in result:
        return None
    if "structuredContent" not in result:
        is_listed = era == "stateless" or _may_be_object(schema)
        return "breaks the tool's outputSchema: it has no structured content" if is_listed else None
    try:
        for error in Validator(schema).errors(result["structuredContent"]):
            return f"breaks the tool's outputSchema: {described(error)}"
    except UncheckableSchemaError as error:
        return f"cannot be checked against the tool's outputSchema: {error}"
    return None


def _result_of(
    form: Form, content: Any, request: Message, era: Era, schema: Schema
) -> dict[str, Any]:
    text = rawjson.as_text(content)
    if request.method == "resources/read":
        kind = "text/plain" if isinstance(content, str) else "application/json"
        return {"contents": [{"uri": request.target, "mimeType": kind, "text": text}]}
    if request.method == "prompts/get":
        return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
    result = text_result(text, is_error=form == "tool_error")
    if form == "tool_error":
        return result
    if content is None:
        result["content"] = []
    # Python's SDKs declare a return value that is no object as the field `result`.
    is_wrapped = list(as_object(schema.get("properties"))) == ["result"]
    if is_wrapped and "result" not in as_object(content):
        content = {"result": content}
    # Before the stateless era, structured content must be an object.
    is_structured = form == "structured" or not _may_be_object(schema)
    if isinstance(content, dict) or (is_structured and era == "stateless"):
        result["structuredContent"] = content
    return result


def _may_be_object(schema: Schema) -> bool:
    return bool(schema.get("type", "object") == "object")
