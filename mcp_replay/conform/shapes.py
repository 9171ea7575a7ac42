"""Whether a message has the shape that its protocol version gives it."""

from typing import Any

import msgspec
from mcp_types import methods
from pydantic import TypeAdapter, ValidationError

from mcp_replay.client.answers import excerpt
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.eras import HANDSHAKE_VERSIONS
from mcp_replay.protocol.message import Message
from mcp_replay.terminal import shorten


def result_flaw(method: str, version: str, result: dict[str, Any]) -> str | None:
    if version not in HANDSHAKE_VERSIONS and "resultType" not in result:
        return "resultType: Field required"
    return _flaw(methods.SERVER_RESULTS.get((method, version)), msgspec.json.encode(result))


def message_flaw(message: Message, version: str) -> str | None:
    """Of anything but the inside of a result."""
    fields = rawjson.as_object(rawjson.value(message.raw))
    if not message.is_json:
        return f"not valid JSON: {excerpt(message)}"
    if fields.get("jsonrpc") != "2.0":
        return f'no "jsonrpc": "2.0": {excerpt(message)}'
    if message.kind in ("response", "noise"):
        error = message.error()
        if ("result" in fields) == ("error" in fields):
            return f"a response needs one of result and error: {excerpt(message)}"
        if "error" in fields and (type(error.get("code")), type(error.get("message"))) != (
            int,
            str,
        ):
            return f"an error needs an integer code and a message: {excerpt(message)}"
        return None
    method = shorten(message.method, 100)
    if message.kind == "request" and version not in HANDSHAKE_VERSIONS:
        return f"{method}: a stateless server sends no requests"
    models = methods.SERVER_REQUESTS if message.kind == "request" else methods.SERVER_NOTIFICATIONS
    flaw = _flaw(models.get((message.method, version)), message.raw)
    return flaw and f"{method}: {flaw}"


def _flaw(model: Any, raw: bytes) -> str | None:
    """A method that has no model may belong to an extension."""
    if model is None:
        return None
    try:
        TypeAdapter(model).validate_json(raw, strict=True, by_name=False)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        return shorten(f"{'/'.join(map(str, first['loc']))}: {first['msg']}", 300)
    return None
