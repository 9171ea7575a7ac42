"""Keeps vcrpy, which may be recording a model's HTTP, away from the traffic to our listeners.

Its own `ignore_localhost` would also leave out a local model. And even for a request that it
ignores, it waits for the whole response, which stalls an event stream.
"""

import contextlib
import functools
import importlib
import sys
from typing import Any
from urllib.parse import urlsplit

_addresses: set[str] = set()


def pass_through(url: str) -> None:
    _addresses.add(urlsplit(url).netloc)
    if "vcr" in sys.modules:
        _patch()


@functools.cache
def _patch() -> None:
    def own_filter(cassette: Any) -> Any:
        theirs = vars(cassette)["_before_record_request"]
        return lambda request: None if _is_ours(request.uri) else theirs(request)

    def set_filter(cassette: Any, theirs: Any) -> None:
        vars(cassette)["_before_record_request"] = theirs

    # A property also reaches the cassettes that are in use already.
    cassette_class = sys.modules["vcr.cassette"].Cassette
    cassette_class._before_record_request = property(own_filter, set_filter)
    with contextlib.suppress(ImportError, AttributeError):  # Its version may have other stubs.
        httpx_stubs: Any = importlib.import_module("vcr.stubs.httpx_stubs")
        usual = httpx_stubs._vcr_handle_async_request

        def handle(cassette: Any, send: Any, transport: Any, request: Any, *more: Any) -> Any:
            if _is_ours(str(request.url)):
                return send(transport, request)
            return usual(cassette, send, transport, request, *more)

        httpx_stubs._vcr_handle_async_request = handle


def _is_ours(url: str) -> bool:
    return urlsplit(url).netloc in _addresses
