"""What JSON-RPC and MCP require of the fields around a message's params or result."""

import msgspec

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])


def envelope_problem(message: Message) -> str | None:
    if message.kind == "noise":
        return "is not a JSON-RPC message" if message.raw.strip() else None
    if not message.is_json:
        return "is not JSON in UTF-8"
    if problem := version_problem(message):
        return problem
    fields = rawjson.decode(message.raw, _FIELDS)
    if message.kind == "response":
        return _response_problem(message, fields)
    if "params" in fields and not _is_object(fields["params"]):
        return "has params that are not an object"
    is_notification = message.method.startswith("notifications/")
    if message.kind == "notification":
        is_request = not is_notification and message.method in names.CLIENT_METHODS
        return "is a request, but has no id" if is_request else None
    return "is a notification, but has an id" if is_notification else id_problem(message)


def version_problem(message: Message) -> str | None:
    try:
        version = rawjson.value(_FIELDS.decode(message.raw).get("jsonrpc", b"null"))
    except rawjson.UNREADABLE:
        version = rawjson.as_object(rawjson.value(message.raw)).get("jsonrpc")
    return None if version == "2.0" else 'lacks "jsonrpc": "2.0"'


def id_problem(request: Message) -> str | None:
    is_valid = request.id_key.lstrip(b"-").isdigit() or request.id_key.startswith(b'"')
    return None if is_valid else "has an id that is neither a string nor an integer"


def _response_problem(response: Message, fields: dict[str, msgspec.Raw]) -> str | None:
    if "result" in fields and "error" in fields:
        return "has both a result and an error"
    if response.is_error:
        error = response.error()
        is_whole = type(error.get("code")) is int and isinstance(error.get("message"), str)
        return None if is_whole else "has an error without an integer code and a message"
    if "result" not in fields or not _is_object(fields["result"]):
        return "has neither a result object nor an error"
    return None


def _is_object(raw: msgspec.Raw) -> bool:
    return bytes(memoryview(raw)[:1]) == b"{"
