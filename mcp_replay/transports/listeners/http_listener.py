"""The HTTP server. It checks each request, and passes it to the endpoints of its server."""

import asyncio
import functools
import logging
import socket
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from aiohttp import web

from mcp_replay.errors import MessageTooLargeError
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.exchange import STOPPED, Ending
from mcp_replay.protocol.http import MOVED, Head, json_head
from mcp_replay.transports.listeners.config import ListenerConfig, Service
from mcp_replay.transports.listeners.host_check import HostCheck
from mcp_replay.transports.listeners.http_endpoints import HttpEndpoints
from mcp_replay.transports.listeners.http_port import Port
from mcp_replay.transports.listeners.http_response import refusal, whole_response
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import is_loopback, path_part

_METHODS = {
    "/mcp": ("POST", "GET", "DELETE"),
    "/sse": ("GET",),
    "/messages": ("POST",),
    "/reset": ("POST",),
    "/calls": ("GET",),
    "/misses": ("GET",),
}
_FOR_ALL_SERVERS = "/reset", "/calls", "/misses"

# aiohttp logs a traceback, with the bytes, for each request that is not HTTP.
_SILENT = logging.Logger("aiohttp", logging.CRITICAL)


class HttpListener:
    """Serves any number of clients on a port. A server with a name is under /NAME."""

    def __init__(
        self,
        services: Sequence[Service],
        config: ListenerConfig,
        bound: socket.socket,
        on_listening: Callable[[Sequence[str]], None] | None,
    ) -> None:
        self._config, self._on_listening = config, on_listening
        self._services = services
        self._port_number = bound.getsockname()[1]
        self._host_check = HostCheck(config.host, config.allowed_hosts, config.allowed_origins)
        server = web.Server(
            self._handle,
            handler_cancellation=True,
            access_log=None,
            logger=_SILENT,
            max_field_size=2**16,
            max_line_size=2**16,
        )
        self._port = Port(server, bound)
        own_port = self._port if len(services) == 1 else None
        self._servers = {
            each.name: HttpEndpoints(each, config.limit, own_port) for each in services
        }
        self._roots = [f"/{path_part(name)}" if name else "" for name in self._servers]
        self._routes = {path_part(name): each for name, each in self._servers.items()}
        self._find = functools.lru_cache(maxsize=64)(self._split_path)
        self._stopping = asyncio.Event()

    async def run(self) -> Ending:
        await self._port.open()
        self._announce()
        await self._stopping.wait()
        await asyncio.gather(*(each.stop() for each in self._servers.values()))
        await self._port.shut_down()
        failures = (each.open_sessions.failure for each in self._servers.values())
        return next(filter(None, failures), STOPPED)

    def stop(self) -> None:
        self._stopping.set()

    def _announce(self) -> None:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self._config.host, self._config.host)
        if ":" in host:
            host = f"[{host}]"
        bases = [f"http://{host}:{self._port_number}{root}" for root in self._roots]
        if self._on_listening is not None:
            self._on_listening([f"{base}/mcp" for base in bases])
            return
        for base in bases:
            logs.info(f"listening on {base}/mcp (HTTP+SSE: {base}/sse)", url=f"{base}/mcp")
        print(*(f"{base}/mcp" for base in bases), sep="\n", flush=True)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if objection := self._host_check.objection(request.headers):
            logs.warning(f"refused a request: {objection}")
            return web.Response(status=403, text=f"mcp-replay: {objection}\n")
        try:
            return await self._route(request)
        except MessageTooLargeError as error:
            logs.warning(f"refused a request: {error}")
            response = refusal(request, 413, str(error))
            response.force_close()
            return response
        except (web.RequestPayloadError, ConnectionError):
            return refusal(request, 400, "the request's body cannot be read")
        except Exception as error:  # One request must not end the others.
            logs.error(f"a request failed: {error!r}")
            response = refusal(request, 500, "the request failed: see the log")
            response.force_close()
            return response

    async def _route(self, request: web.BaseRequest) -> web.StreamResponse:
        server, root, path = self._find(request.rel_url.raw_path)
        gate = self._config.gate
        if request.method == "OPTIONS" and (gate or path in _METHODS):
            return whole_response(request, Head(204))
        own = await gate.serve(request) if gate else None
        if own is not None:
            return own
        if path not in _METHODS or (server is None and path not in _FOR_ALL_SERVERS):
            return refusal(request, 404, self._directions())
        if request.method not in _METHODS[path]:
            allowed = ", ".join(_METHODS[path])
            return refusal(request, 405, f"{path} takes {allowed}", {"allow": allowed})
        if path == "/reset":
            return self._reset(request, [server] if server else list(self._servers.values()))
        objection = gate.objection(request) if gate else None
        if objection is not None:
            return objection
        if server is None or path in _FOR_ALL_SERVERS:
            return self._report(request, path[1:], server.name if server else "")
        response = await server.serve(request, root, path)
        if gate and response.status == 401 and not response.prepared:
            gate.revoke(request)  # A fault says that the token has expired.
            response.headers["www-authenticate"] = gate.challenge(request)
        return response

    def _split_path(self, path: str) -> tuple[HttpEndpoints | None, str, str]:
        """The server that a path is for, the part of the path that says so, and the rest."""
        server, root = self._servers.get(""), ""
        first, slash, _ = path.rstrip("/")[1:].partition("/")
        if server is None and slash:
            server = self._routes.get(first) or self._servers.get(unquote(first))
            root = f"/{first}" if server else ""
        rest = unquote(path.rstrip("/")[len(root) :])
        return server, root, rest.replace(f"{MOVED}/mcp", "/mcp")

    def _directions(self) -> str:
        if "" in self._servers:
            return "the endpoint is /mcp, or /sse for HTTP+SSE clients"
        endpoints = ", ".join(f"{root}/mcp" for root in self._roots)
        return f"the endpoints are {endpoints}, and /NAME/sse for HTTP+SSE clients"

    def _report(self, request: web.BaseRequest, kind: str, server: str) -> web.Response:
        is_live = any(each.live_transport for each in self._services)
        if is_live and not is_loopback(request.remote or ""):  # Its users may not share their data.
            return refusal(request, 403, f"the {kind} of a live server are only for this machine")
        report = self._services[0].report
        assert report is not None
        return whole_response(request, json_head(200), rawjson.encode(report(kind, server)))

    def _reset(self, request: web.BaseRequest, servers: list[HttpEndpoints]) -> web.Response:
        resets = [each.reset for each in servers if each.reset]
        if not resets:
            return refusal(request, 404, "there is nothing to reset on a live server")
        for reset in resets:
            reset()
        if self._config.gate is not None:
            self._config.gate.reset()
        return whole_response(request, Head(204))
