import base64
import os
import socket
import sys
from urllib.parse import urlsplit

import pytest

from tests.support.processes import Listener, cli

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.version_info < (3, 12), reason="mitmproxy needs Python 3.12"),
]


def head_from(connection):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += connection.recv(1) or pytest.fail(f"it ended after {head}")
    return head


@pytest.mark.parametrize(
    ("request_line", "tunnel"),
    [
        (b"CONNECT other.invalid:443 HTTP/1.1", b"other.invalid:443"),
        (b"GET http://other.invalid/a HTTP/1.1", b"other.invalid:80"),
        (b"GET http://mcp.invalid/token HTTP/1.1", b"mcp.invalid:80"),
    ],
)
def test_other_traffic_goes_through_the_users_proxy(store, request_line, tunnel):
    with socket.create_server(("127.0.0.1", 0)) as outer:
        outer.settimeout(60)
        address = f"http://ada:p%40ss@127.0.0.1:{outer.getsockname()[1]}"
        environment = os.environ | {"https_proxy": address, "http_proxy": address, "no_proxy": ""}
        command = cli("intercept", "proxy", "--url", "http://mcp.invalid/mcp")
        with Listener(command, env=environment) as proxy:
            client = socket.create_connection(("127.0.0.1", urlsplit(proxy.url).port), 60)
            client.sendall(request_line + b"\r\nhost: any.invalid\r\n\r\n")
            if request_line.startswith(b"CONNECT"):
                assert b" 200 " in head_from(client)
                client.sendall(b"hello\r\n\r\n")
            with client, outer.accept()[0] as onward:
                asked = head_from(onward)
                assert asked.startswith(b"CONNECT " + tunnel)
                assert base64.b64encode(b"ada:p@ss") in asked
                onward.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                assert head_from(onward).startswith((b"hello", b"GET /"))
                onward.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
                assert b" 204 " in head_from(client)
