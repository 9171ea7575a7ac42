"""What mitmproxy does with each request."""

from urllib.parse import urlsplit

from mitmproxy import http, tls

from mcp_replay.protocol.http import MOVED
from mcp_replay.transports.live.server import Server
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import bare, origin_of

_OURS = "mcp-replay"
_MOST_NOTED = 5


class Redirector:
    def __init__(self, server: Server, listener_port: int, *, is_offline: bool) -> None:
        self.has_redirected = False
        self.other_urls: dict[str, None] = {}  # The first few, in case --url is mistyped.
        self._origin = origin_of(server.url)
        self._listener_port = listener_port
        self._is_offline = is_offline
        path = urlsplit(server.url).path.rstrip("/")
        # The second of each is a path that the listener itself tells clients of.
        if server.transport == "sse":
            self._routes = {path: "/sse", "/messages": "/messages"}
        else:
            self._routes = {path: "/mcp", f"{MOVED}/mcp": f"{MOVED}/mcp"}

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        path, mark, query = request.path.partition("?")
        is_same_host = (request.scheme, request.host.lower(), request.port) == self._origin
        if is_same_host and (route := self._routes.get(path.rstrip("/"))):
            request.scheme, request.host, request.port = "http", "127.0.0.1", self._listener_port
            request.path, request.stream = route + mark + query, True
            flow.metadata[_OURS] = self.has_redirected = True
            return
        self._note(bare(request.url))
        if is_same_host and self._is_offline:
            text = "mcp-replay: the cassette holds only the path of --url\n"
            flow.response = http.Response.make(404, text)
        else:
            request.stream = True

    def http_connect(self, flow: http.HTTPFlow) -> None:
        if ("https", flow.request.host.lower(), flow.request.port) != self._origin:
            self._note(f"https://{flow.request.host}:{flow.request.port}")

    def _note(self, url: str) -> None:
        if len(self.other_urls) < _MOST_NOTED:
            self.other_urls[url] = None

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        if flow.response is not None:
            flow.response.stream = True

    def error(self, flow: http.HTTPFlow) -> None:
        """A connection that a fault drops must drop for the client too, and not become a 502."""
        if flow.metadata.get(_OURS) and flow.error is not None:
            flow.error.msg = flow.error.KILLED_MESSAGE

    def tls_failed_client(self, data: tls.TlsData) -> None:
        logs.warning("a client broke off its TLS handshake. It may not trust the CA file")

    def tls_failed_server(self, data: tls.TlsData) -> None:
        logs.warning(f"TLS to the server failed: {data.conn.error}")
