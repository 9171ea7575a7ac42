"""Sends what is not intercepted through the user's own proxy, where the environment names one."""

from base64 import b64encode
from urllib.parse import unquote, urlsplit

from mitmproxy import connection, http
from mitmproxy.net.server_spec import ServerSpec
from mitmproxy.proxy import layer, layers
from mitmproxy.proxy.layers.http._upstream_proxy import HttpUpstreamProxy

from mcp_replay.utils.addresses import origin_of, proxy_for


class OuterProxy:
    """mitmproxy's own upstream mode has one proxy for all hosts, and so no NO_PROXY."""

    def __init__(self, server_url: str) -> None:
        self._intercepted = origin_of(server_url)[1:]
        self._logins: dict[tuple[str, int], str] = {}

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        """Runs after the redirection to our listener, which is on loopback."""
        request = flow.request
        if (via := self._via(request.url)) != flow.server_conn.via:
            flow.server_conn = connection.Server(address=(request.host, request.port), via=via)

    def next_layer(self, choice: layer.NextLayer) -> None:
        context, server = choice.context, choice.context.server
        if server.address is None or server.address == self._intercepted or server.via:
            return
        host, port = server.address[:2]
        server.via = self._via(f"https://{f'[{host}]' if ':' in host else host}:{port}")
        if server.via:
            stack = HttpUpstreamProxy.make(context, True)
            stack /= layers.TCPLayer(context, ignore=True)
            choice.layer = stack[0]

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        if (address := flow.server_conn.address) in self._logins:
            flow.request.headers["proxy-authorization"] = self._logins[address]

    def _via(self, url: str) -> ServerSpec | None:
        if (proxy := proxy_for(url)) is None:
            return None
        parts = urlsplit(proxy := proxy if "://" in proxy else f"http://{proxy}")
        address = origin_of(proxy)[1:]
        if parts.username is not None:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            self._logins[address] = f"Basic {b64encode(login.encode()).decode()}"
        return "https" if parts.scheme == "https" else "http", address
