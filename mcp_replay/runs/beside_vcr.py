"""Keeps vcrpy, which may be recording a model's HTTP, away from the traffic to our listeners.

Its own `ignore_localhost` would also leave out a local model. And even for a request that it
ignores, it waits for the whole response, which stalls an event stream. So this has to use
its private parts, and warns if a release has changed them.
"""

import functools
import importlib
import inspect
import sys
import warnings
from typing import Any
from urllib.parse import urlsplit

_addresses: set[str] = set()


def pass_through(url: str) -> None:
    _addresses.add(urlsplit(url).netloc)
    vcr = sys.modules.get("vcr")
    if vcr is not None and not _patch(vcr):
        warnings.warn(
            "mcp-replay cannot keep this release of vcrpy away from its URLs. Inside a vcrpy "
            "cassette, MCP requests may stall, or be answered by vcrpy. Use vcrpy 10, or stdio",
            stacklevel=1,
        )


@functools.cache
def _patch(vcr: Any) -> bool:
    def own_filter(cassette: Any) -> Any:
        theirs = vars(cassette)["_before_record_request"]
        return lambda request: None if _is_ours(request.uri) else theirs(request)

    def set_filter(cassette: Any, theirs: Any) -> None:
        vars(cassette)["_before_record_request"] = theirs

    def handle(usual: Any, cassette: Any, send: Any, self: Any, request: Any, *more: Any) -> Any:
        if _is_ours(str(request.url)):
            return send(self, request)
        return usual(cassette, send, self, request, *more)

    try:
        # A property also reaches the cassettes that are in use already.
        vcr.cassette.Cassette._before_record_request = property(own_filter, set_filter)
        stubs = importlib.import_module("vcr.stubs.httpx_stubs")
        for name in ("_vcr_handle_request", "_vcr_handle_async_request"):
            usual = getattr(stubs, name)
            if list(inspect.signature(usual).parameters)[2:4] != ["self", "real_request"]:
                return False
            setattr(stubs, name, functools.partial(handle, usual))
        probe = vcr.request.Request("GET", f"http://{min(_addresses)}/", None, {})
        return vcr.cassette.Cassette("").filter_request(probe) is None
    except (ImportError, AttributeError, TypeError):
        return False


def _is_ours(url: str) -> bool:
    return urlsplit(url).netloc in _addresses
