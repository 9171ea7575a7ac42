import json
from urllib.parse import urlsplit

import psutil

from tests.support.http import Response, post
from tests.support.messages import initialize
from tests.support.processes import Listener, cli


def test_only_the_page_reaches_the_api_and_the_pipeline():
    with Listener(cli("demo", "--no-open")) as workbench:
        parts = urlsplit(workbench.url)
        base, own = f"http://{parts.netloc}", {"authorization": f"Bearer {parts.query[6:]}"}

        def status(path, headers):
            return Response("GET", base + path, headers=headers).status

        assert status("/api/setup", own) == 200
        assert (
            status("/api/setup", {})
            == status("/api/cassette", {"authorization": "Bearer x"})
            == 401
        )
        for foreign in (
            {"host": "other.invalid"},
            {"origin": "http://127.0.0.1:1"},
            {"origin": "null"},
        ):
            assert status("/api/setup", own | foreign) == status("/", foreign) == 403
        assert status("/../site.py", own) == 404
        assert (
            "default-src 'none'"
            in Response("GET", workbench.url).headers["content-security-policy"]
        )
        assert Response("POST", f"{base}/api/runs", b"[", own).status == 400

        version = 0
        while not (
            state := json.loads(
                Response("GET", f"{base}/api/changes/{version}", headers=own).read()
            )
        )["rows"]:
            version = state["version"]
        sockets = psutil.Process(workbench.process.pid).net_connections()
        listening = {each.laddr for each in sockets if each.status == "LISTEN"}
        assert {each.ip for each in listening} == {"127.0.0.1"}
        (private,) = {each.port for each in listening} - {parts.port}
        assert post(f"http://127.0.0.1:{private}/mcp", initialize()).status == 403
        assert workbench.stop() == 0
