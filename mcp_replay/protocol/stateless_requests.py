"""What every server requires of a request in the stateless era, in its `_meta` and its headers."""

import re
from collections.abc import Iterator

import msgspec

from mcp_replay.protocol import names
from mcp_replay.protocol.http import (
    METHOD_HEADER,
    NAME_HEADER,
    PARAM_HEADER_PREFIX,
    VERSION_HEADER,
    HttpRequest,
    Repeated,
    decode_mirrored,
    is_token,
)
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.tools import ToolCatalogue

_NAMED_METHODS = (*names.CALL_METHODS, "tasks/get", "tasks/update", "tasks/cancel")
_REQUIRED_META = {names.PROTOCOL_VERSION: str, names.CLIENT_CAPABILITIES: dict}
_CAPABILITIES = *names.QUESTION_CAPABILITIES.values(), "extensions", "experimental"


class Defect(msgspec.Struct, frozen=True):
    """A reason for which a server must refuse a request."""

    code: int
    subject: str  # A field of `_meta`, or a header.
    problem: str

    @property
    def text(self) -> str:
        if self.code == names.HEADER_MISMATCH:
            return f"its header {self.subject} {self.problem}"
        return f"{self.subject} in its _meta {self.problem}"


def defects_of(request: Message, http: HttpRequest | None, tools: ToolCatalogue) -> list[Defect]:
    """In the order in which a server looks for them. The version itself is not judged."""
    found, meta = [], request.meta
    for name, kind in _REQUIRED_META.items():
        if not isinstance(meta.get(name), kind):
            problem = "has the wrong type" if name in meta else "is missing"
            found.append(Defect(names.INVALID_PARAMS, name, problem))
    info, level = meta.get(names.CLIENT_INFO), meta.get(names.LOG_LEVEL)
    if info is not None and not is_client_info(as_object(info)):
        found.append(Defect(names.INVALID_PARAMS, names.CLIENT_INFO, "is not valid"))
    if level is not None and level not in names.LOG_LEVELS:
        found.append(Defect(names.INVALID_PARAMS, names.LOG_LEVEL, "is not valid"))
    for name, declared in as_object(meta.get(names.CLIENT_CAPABILITIES)).items():
        if name in _CAPABILITIES and declared is not None and not isinstance(declared, dict):
            found.append(Defect(names.INVALID_PARAMS, f"the capability {name}", "is no object"))
    if http is not None:
        for name, content in mirrored(request, tools):
            if mismatch := _header_problem(name, http.headers.get(name), content):
                found.append(Defect(names.HEADER_MISMATCH, name, mismatch))
    return found


def is_client_info(info: dict[str, object]) -> bool:
    return isinstance(info.get("name"), str) and isinstance(info.get("version"), str)


def mirrored(request: Message, tools: ToolCatalogue) -> Iterator[tuple[str, object]]:
    """Each header that repeats a part of the body, with that part. None means no such header."""
    if isinstance(request.meta.get(names.PROTOCOL_VERSION), str):
        yield VERSION_HEADER, request.meta[names.PROTOCOL_VERSION]
    yield METHOD_HEADER, request.method
    target = request.target if request.method in _NAMED_METHODS else ""
    if target:
        yield NAME_HEADER, target
    marked = tools.marked_arguments(target) if request.method == "tools/call" else {}
    for path, name in marked.items():
        content = request.param("arguments")
        for key in path:
            content = content.get(key) if isinstance(content, dict) else None
        if is_token(name) and not isinstance(content, dict | list | float):
            yield PARAM_HEADER_PREFIX + name.lower(), content


def header_text(content: object) -> str:
    return str(content).lower() if isinstance(content, bool) else str(content)


def _header_problem(name: str, given: str | None, content: object) -> str | None:
    if content is None:
        return None if given is None else "stands for an argument that the body lacks"
    if given is None:
        # JavaScript cannot hold such a number, so its clients leave the header out.
        return None if isinstance(content, int) and abs(content) >= 2**53 else "is missing"
    if isinstance(given, Repeated):
        return "is sent more than once"
    if not (given.isascii() and given.replace("\t", " ").isprintable()):
        return "has characters that need Base64"
    text = given if name in (VERSION_HEADER, METHOD_HEADER) else decode_mirrored(given)
    if type(content) is int:
        text = re.sub(r"\.0+\Z", "", text)
    return None if text == header_text(content) else "does not match the body"
