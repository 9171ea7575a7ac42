"""The mitmproxy addons that decide where each request goes."""

from base64 import b64encode
from urllib.parse import unquote, urlsplit

from mitmproxy import connection, http, tls
from mitmproxy.net.server_spec import ServerSpec
from mitmproxy.proxy import layer, layers
from mitmproxy.proxy.layers.http._upstream_proxy import HttpUpstreamProxy

from mcp_replay.protocol.http import MOVED
from mcp_replay.transports.live.server import Server
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import bare, origin_of, proxy_for

_OURS = "mcp-replay"
_MOST_NOTED = 5


class Redirector:
    """Sends the intercepted server's requests to our listener, and lets others through."""

    def __init__(self, server: Server, *, is_offline: bool) -> None:
        self.has_redirected = False
        self.other_urls: dict[str, None] = {}  # The first few, in case --url is mistyped.
        self._origin = origin_of(server.url)
        self.listener_port = 0  # Set once it listens.
        self._is_offline = is_offline
        path = urlsplit(server.url).path.rstrip("/")
        # The second route of each pair is a path that the listener sends clients to.
        if server.transport == "sse":
            self._routes = {path: "/sse", "/messages": "/messages"}
        else:
            self._routes = {path: "/mcp", f"{MOVED}/mcp": f"{MOVED}/mcp"}

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        path, mark, query = request.path.partition("?")
        is_same_host = (request.scheme, request.host.lower(), request.port) == self._origin
        route = self._routes.get(path.rstrip("/"))
        if is_same_host and route:
            request.scheme, request.host, request.port = "http", "127.0.0.1", self.listener_port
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


class OuterProxy:
    """Sends other traffic through the user's proxy. mitmproxy's upstream mode lacks NO_PROXY."""

    def __init__(self, server_url: str) -> None:
        self._intercepted = origin_of(server_url)[1:]
        self._logins: dict[tuple[str, int], str] = {}

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        """Runs after the redirection to our listener, which is on loopback."""
        request, via = flow.request, self._via(flow.request.url)
        if via != flow.server_conn.via:
            flow.server_conn = connection.Server(address=(request.host, request.port), via=via)

    def next_layer(self, choice: layer.NextLayer) -> None:
        context, server = choice.context, choice.context.server
        if server.address is None or server.address == self._intercepted or server.via:
            return
        host, port = server.address[:2]
        bracketed = f"[{host}]" if ":" in host else host
        server.via = self._via(f"https://{bracketed}:{port}")
        if server.via:
            stack = HttpUpstreamProxy.make(context, send_connect=True)
            stack /= layers.TCPLayer(context, ignore=True)
            choice.layer = stack[0]

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        if flow.server_conn.address in self._logins:
            flow.request.headers["proxy-authorization"] = self._logins[flow.server_conn.address]

    def _via(self, url: str) -> ServerSpec | None:
        if (proxy := proxy_for(url)) is None:
            return None
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        parts, address = urlsplit(proxy), origin_of(proxy)[1:]
        if parts.username is not None:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            self._logins[address] = f"Basic {b64encode(login.encode()).decode()}"
        return "https" if parts.scheme == "https" else "http", address
