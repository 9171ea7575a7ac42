"""Hooks the transports of the official Python SDK, in any release from 1.10 on.

Each is a function under `asynccontextmanager`. We replace the function that the decorator holds,
so the hook also works for a module that has imported the transport by name.
"""

import contextlib
import errno
import functools
import importlib
import inspect
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import ModuleType
from typing import Any

from mcp_replay.capture import python_http, python_spawns
from mcp_replay.capture.capture import Capture
from mcp_replay.capture.captured_server import Unreachable
from mcp_replay.capture.current import current
from mcp_replay.errors import UsageError
from mcp_replay.protocol.exchange import Transport
from mcp_replay.transports.live.server import Server

Opener = Callable[..., AbstractAsyncContextManager[Any]]
Hook = Callable[[Capture, Opener, inspect.BoundArguments], AbstractAsyncContextManager[Any]]
_NEWEST_KNOWN = 2


@functools.cache
def install() -> None:
    """The hooks stay, and do nothing while there is no capture."""
    try:
        release = version("mcp")
    except PackageNotFoundError:
        raise UsageError("capture needs the official SDK, and mcp is not installed") from None
    try:
        if int(release.partition(".")[0]) > _NEWEST_KNOWN:
            raise TypeError("it may have transports that we do not know")
        _hook_transports()
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise UsageError(
            f"capture cannot hook mcp {release}: {error}. It works with mcp 1.10 to 2.x"
        ) from None


def _hook_transports() -> None:
    stdio, sse, http = (
        importlib.import_module(f"mcp.client.{each}")
        for each in ("stdio", "sse", "streamable_http")
    )
    _hook(stdio.stdio_client, "server", functools.partial(_on_stdio, stdio))
    _hook(sse.sse_client, "url", functools.partial(_on_http, "sse"))
    # Where a release has both, the one with the older name calls the other.
    opener = getattr(http, "streamable_http_client", None) or http.streamablehttp_client
    _hook(opener, "url", functools.partial(_on_http, "http"))
    python_http.install(getattr(sse, "httpx2", None) or sse.httpx)
    with contextlib.suppress(ImportError):
        websocket = importlib.import_module("mcp.client.websocket")
        _hook(websocket.websocket_client, "url", _on_websocket)


def _hook(opener: Any, parameter: str, hook: Hook) -> None:
    """Other decorators, such as that of a tracer, may be around the one that we need."""
    while not (inspect.isasyncgenfunction(opener.__wrapped__) or _is_context_manager(opener)):
        opener = opener.__wrapped__
    usual, signature = opener.__wrapped__, inspect.signature(opener)
    [cell] = (each for each in opener.__closure__ or () if each.cell_contents is usual)
    if parameter not in signature.parameters:
        raise TypeError(f"{usual.__name__} has no parameter '{parameter}'")
    open_usual = contextlib.asynccontextmanager(usual)

    @functools.wraps(usual)
    async def captured(*arguments: Any, **keywords: Any) -> AsyncIterator[Any]:
        capture = current()
        assert capture is not None
        try:
            opening = hook(capture, open_usual, signature.bind(*arguments, **keywords))
        except Exception:
            await python_spawns.wait()
            raise
        capture.open_connections += 1
        try:
            async with opening as streams:
                yield streams
        finally:
            capture.open_connections -= 1

    @functools.wraps(usual)
    def either(*arguments: Any, **keywords: Any) -> Any:
        return (usual if current() is None else captured)(*arguments, **keywords)

    cell.cell_contents = either


def _is_context_manager(function: Any) -> bool:
    return bool(function.__code__.co_qualname.startswith("asynccontextmanager."))


def _on_stdio(
    sdk: ModuleType, capture: Capture, open_usual: Opener, given: inspect.BoundArguments
) -> AbstractAsyncContextManager[Any]:
    own = given.arguments["server"]
    environment = sdk.get_default_environment() | (own.env or {})
    server = Server(
        "stdio",
        [own.command, *own.args],
        environment,
        Path(own.cwd or "").absolute(),
        unset=frozenset(os.environ.keys() - environment.keys()),
        stderr_file=_file_of(given.arguments.get("errlog")),
    )
    try:
        launcher = capture.connect(server, {})
    except Unreachable as reason:
        number = errno.EACCES if "is not executable" in str(reason) else errno.ENOENT
        raise OSError(number, os.strerror(number), own.command) from None
    if launcher is not None:
        changes: dict[str, object] = {"command": launcher, "args": [], "cwd": None, "env": None}
        given.arguments["server"] = own.model_copy(update=changes)
    return python_spawns.noted(open_usual(*given.args, **given.kwargs))


def _file_of(errlog: object) -> str | None:
    name = getattr(errlog, "name", None)
    return os.path.abspath(name) if isinstance(name, str | Path) and os.path.isfile(name) else None


def _on_http(
    transport: Transport, capture: Capture, open_usual: Opener, given: inspect.BoundArguments
) -> AbstractAsyncContextManager[Any]:
    client = given.arguments.get("http_client")
    headers = getattr(client, "headers", None) or given.arguments.get("headers") or {}
    has_auth = (getattr(client, "auth", None) or given.arguments.get("auth")) is not None
    url = str(given.arguments["url"])
    if "://" not in url and client is not None:
        url = str(client.build_request("GET", url).url)  # It is relative to its `base_url`.
    server = Server(transport, url=url)
    connection = python_http.CapturedConnection(
        capture, server, dict(headers), client, signs_in=has_auth
    )
    return connection.around(open_usual(*given.args, **given.kwargs))


def _on_websocket(capture: Capture, *_: object) -> AbstractAsyncContextManager[Any]:
    raise capture.refuse(
        "a WebSocket connection cannot be captured. To let it reach its live server, mark the test "
        "with @pytest.mark.mcp_replay(capture=False)"
    )
