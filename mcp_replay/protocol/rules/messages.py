"""The rules that a message can break by its form alone."""

import re
from collections.abc import Iterator
from typing import Any

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rules import STRICT_VERSIONS, Breach
from mcp_replay.protocol.stateless_requests import is_client_info

_REQUIRED_PARAMS: dict[str, dict[str, type]] = {
    "tools/call": {"name": str},
    "prompts/get": {"name": str},
    "resources/read": {"uri": str},
    "resources/subscribe": {"uri": str},
    "resources/unsubscribe": {"uri": str},
    "logging/setLevel": {"level": str},
    "completion/complete": {"ref": dict, "argument": dict},
    names.LISTEN: {"notifications": dict},
    "tasks/get": {"taskId": str},
    "tasks/result": {"taskId": str},
    "tasks/cancel": {"taskId": str},
    "tasks/update": {"taskId": str, "inputResponses": dict},
}
_LABEL = r"[a-zA-Z](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
_META_KEY = re.compile(
    rf"(?:{_LABEL}(?:\.{_LABEL})*/)?(?:[a-zA-Z0-9](?:[\w.-]*[a-zA-Z0-9])?)?", re.A
)
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(?:-.*)?")


def check_batch(batch: Message, version: str, *, is_stateless: bool) -> Iterator[Breach]:
    """Revision 2025-03-26 has batches, and 2024-11-05 says nothing about them."""
    if is_stateless or version in STRICT_VERSIONS:
        yield "batch", "is a batch, which revisions after 2025-03-26 do not have"
    elif any(each.method == "initialize" for each in batch.items):
        yield "batch", "is a batch that holds initialize"
    elif version == "2025-03-26" and 0 < len(batch.response_keys) < len(batch.items):
        yield "batch", "is a batch that mixes answers with other messages"


def check_params(request: Message, params: dict[str, Any]) -> Iterator[Breach]:
    for name, kind in _REQUIRED_PARAMS.get(request.method, {}).items():
        if not isinstance(params.get(name), kind):
            yield "params", f"has no {name} of the right type in its params"


def check_initialize(params: dict[str, Any]) -> Iterator[Breach]:
    needed = {"protocolVersion": str, "capabilities": dict, "clientInfo": dict}
    missing = [name for name, kind in needed.items() if not isinstance(params.get(name), kind)]
    if missing:
        yield "initialize", f"lacks {' and '.join(missing)}"
    elif not is_client_info(params["clientInfo"]):
        yield "initialize", "has a clientInfo without a name and a version"


def check_meta_keys(meta: dict[str, Any], *, is_stateless: bool) -> Iterator[Breach]:
    for key in meta:
        if not _META_KEY.fullmatch(key):
            yield "meta-keys", f"has the malformed key {key[:100]!r} in its _meta"
    if not is_stateless:
        return
    if "traceparent" in meta and not _TRACEPARENT.fullmatch(str(meta["traceparent"])):
        yield "meta-keys", "has a traceparent that is not in the W3C format"
    for key in extensions_of(meta):
        if "/" not in key or not _META_KEY.fullmatch(key):
            yield "meta-keys", f"declares the extension {key[:100]!r}, which is not PREFIX/NAME"


def extensions_of(meta: dict[str, Any]) -> list[str]:
    """Those that a stateless request declares."""
    capabilities = rawjson.as_object(meta.get(names.CLIENT_CAPABILITIES))
    return list(rawjson.as_object(capabilities.get("extensions")))
