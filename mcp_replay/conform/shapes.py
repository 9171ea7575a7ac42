"""Whether a message has the shape that its protocol version gives it."""

import re
from collections.abc import Iterator
from typing import Any, get_args

import msgspec
from mcp_types import methods
from pydantic import BaseModel, TypeAdapter, ValidationError

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.eras import HANDSHAKE_VERSIONS
from mcp_replay.protocol.message import Message
from mcp_replay.utils.terminal import shorten

_BASE64 = re.compile(r"[A-Za-z0-9+/\r\n]*+=?=?\s*")
_OTHER_KIND = ("type", "literal_error"), ("mode", "literal_error"), ("mode", "missing")


def result_problem(method: str, version: str, result: dict[str, Any]) -> str | None:
    if version not in HANDSHAKE_VERSIONS and "resultType" not in result:
        return "resultType: Field required"
    model = methods.SERVER_RESULTS.get((method, version))
    # Leave out the InputRequired model, which almost any object would satisfy.
    final = next((each for each in get_args(model) if "InputRequired" not in each.__name__), model)
    return _problem(final, msgspec.json.encode(result))


def message_problem(message: Message, version: str) -> str | None:
    """What is wrong with the message, if anything. `result_problem` checks inside results."""
    fields = rawjson.as_object(rawjson.value(message.raw))
    if not message.is_json:
        return f"not valid JSON: {message.excerpt}"
    if fields.get("jsonrpc") != "2.0":
        return f'no "jsonrpc": "2.0": {message.excerpt}'
    if message.kind in ("response", "noise"):
        error = message.error()
        if ("result" in fields) == ("error" in fields):
            return f"a response needs one of result and error: {message.excerpt}"
        is_whole = type(error.get("code")) is int and type(error.get("message")) is str
        if "error" in fields and not is_whole:
            return f"an error needs an integer code and a message: {message.excerpt}"
        return None
    method = shorten(message.method, 100)
    if message.kind == "request" and version not in HANDSHAKE_VERSIONS:
        return f"{method}: a stateless server sends no requests"
    models = methods.SERVER_REQUESTS if message.kind == "request" else methods.SERVER_NOTIFICATIONS
    problem = _problem(models.get((message.method, version)), message.raw)
    return problem and f"{method}: {problem}"


def _problem(model: Any, raw: bytes) -> str | None:
    """A method that has no model may belong to an extension."""
    if model is None:
        return None
    try:
        valid = TypeAdapter(model).validate_json(raw, strict=True, by_name=False)
    except ValidationError as invalid:
        errors = invalid.errors()
        # Each kind of content block or question is tried, and only the right kind matters.
        other_kinds = [
            each["loc"][:-1] for each in errors if (*each["loc"][-1:], each["type"]) in _OTHER_KIND
        ]
        relevant = (
            e for e in errors if not any(e["loc"][: len(other)] == other for other in other_kinds)
        )
        first = next(relevant, errors[0])
        place = "/".join(str(each) for each in first["loc"] if not str(each)[:1].isupper())
        return shorten(f"{place}: {first['msg']}", 300)
    return next(_overlooked(valid, ""), None)


def _overlooked(part: object, place: str) -> Iterator[str]:
    """Problems that the models accept: null for an optional field, and invalid base64."""
    if isinstance(part, list):
        for number, item in enumerate(part):
            yield from _overlooked(item, f"{place}{number}/")
    elif isinstance(part, BaseModel):
        for name, field in type(part).model_fields.items():
            content, here = getattr(part, name), place + (field.alias or name)
            annotations = field.annotation, *get_args(field.annotation)
            takes_null = field.is_required() or Any in annotations
            is_binary = name in ("blob", "data") and field.annotation is str
            if content is None and name in part.model_fields_set and not takes_null:
                yield f"{here}: it is null, and must be left out"
            elif is_binary and not _BASE64.fullmatch(content):
                yield f"{here}: it is not base64"
            yield from _overlooked(content, f"{here}/")
