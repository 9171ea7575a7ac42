"""Builds the key that a request is matched on, from its method and parameters."""

from collections.abc import Sequence
from typing import Any

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message, target_of
from mcp_replay.protocol.pointers import parse_pointer, remove
from mcp_replay.replay.matching.defaults import Defaults

# Who the client says it is. These choose among equal requests, but do not tell them apart.
_CLIENT_IDENTITY = ("clientInfo", "capabilities", "protocolVersion")
# SDKs differ on whether to send these when they hold nothing.
_OPTIONAL = ("arguments", "cursor")


class Keys:
    """Reduces a request to the parameters that it is matched on, without the ignored ones."""

    def __init__(
        self, ignored_pointers: Sequence[str] = (), defaults: Defaults | None = None
    ) -> None:
        self._defaults = defaults
        self._ignored = [parse_pointer(pointer) for pointer in ignored_pointers]

    def params(self, request: Message | None) -> Any:
        if request is None:
            return {}
        if request.kind == "batch":
            return [[item.method, self.params(item)] for item in request.items]
        if request.kind == "noise":
            return request.raw.strip().decode(errors="backslashreplace")
        params = request.params()
        if not isinstance(params, dict):
            return {} if params is None else params
        params.pop("_meta", None)
        if request.method == "initialize":
            for name in _CLIENT_IDENTITY:
                params.pop(name, None)
        if self._defaults is not None and request.method == "tools/call":
            self._defaults.remove(params)
        for pointer in self._ignored:
            remove(params, pointer)
        for name in _OPTIONAL:
            if name in params and params[name] in (None, {}):
                del params[name]
        return params


WHOLE = Keys()  # It ignores nothing.


def with_arguments(params: Any) -> Any:
    """Add empty `arguments` if there are none, so that a diff names each missing argument."""
    return {"arguments": {}} | params if isinstance(params, dict) else params


def key_of(method: str, params: object) -> bytes:
    return rawjson.canonical((method, target_of(params), params))


def key_prefix(method: str, target: str | None = None) -> bytes:
    """What the keys of all requests for a method, or for one of its targets, begin with."""
    return rawjson.canonical((method,) if target is None else (method, target))[:-1] + b","
