import http.client
import json
import ssl
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.auth import assert_no_secret
from tests.support.messages import call, initialize
from tests.support.processes import ROOT, Listener, cli, run_cli

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.version_info < (3, 12), reason="mitmproxy needs Python 3.12"),
]

CLIENT = sys.executable, ROOT / "tests/support/clients/unchanged.py"
NOWHERE = "https://mcp.invalid/v1/mcp"


def test_an_unchanged_client_records_with_its_own_oauth_and_replays_with_none(
    secure, store, cassette
):
    with secure("oauth") as server, secure() as other:
        live = run_cli(
            "intercept",
            "record",
            cassette,
            "--url",
            server.url,
            "--",
            *CLIENT,
            server.url,
            other.base,
        )
    assert live.stdout == b"progress 1.0\nreleased\nissued by the real issuer\n", live.stderr
    assert '"status":401' in cassette.read_text()
    replayed = run_cli(
        "intercept", "serve", cassette, "--url", server.url, "--", *CLIENT, server.url
    )
    assert (replayed.returncode, replayed.stdout) == (0, b"progress 1.0\nreleased\n"), (
        replayed.stderr
    )
    token = (server.folder / "tokens").read_text()
    for folder in (cassette.parent, store.folder.parent):
        assert_no_secret([token], folder, live.stderr, replayed.stderr)


def test_serving_needs_no_dns_and_faults_reach_the_client(store, tmp_path):
    rules = [{"kind": kind, "when": {"tool": kind}} for kind in ("rate_limit", "crash")]
    (scenario := tmp_path / "faults.yaml").write_text(json.dumps({"faults": rules}))
    command = cli("intercept", "serve", "demo", "--url", NOWHERE, "--faults", scenario)
    with Listener(command) as proxy:
        sockets = psutil.Process(proxy.process.pid).net_connections()
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        bundle = proxy.stderr.partition("export SSL_CERT_FILE=")[2].split()[0]

        def post(message, path="/v1/mcp", **headers):
            trust = ssl.create_default_context(cafile=bundle)
            connection = http.client.HTTPSConnection(urlsplit(proxy.url).netloc, context=trust)
            connection.set_tunnel("mcp.invalid", 443)
            connection.request(
                "POST", path, json.dumps(message), headers | {"content-type": "application/json"}
            )
            return connection.getresponse()

        session = {"mcp-session-id": post(initialize()).headers["mcp-session-id"]}
        assert json.load(post(call("list_tasks", {}), **session))["result"][
            "structuredContent"
        ] == {"tasks": []}
        assert post({}, "/other").status == 404
        assert post(call("rate_limit", {}), **session).status == 429
        with pytest.raises(ConnectionError):
            post(call("crash", {}), **session)
        assert proxy.stop() == 0


def test_the_exit_code_is_the_clients_or_that_of_a_miss(store):
    def status_of(*client):
        return run_cli("intercept", "serve", "demo", "--url", NOWHERE, "--", *client).returncode

    assert status_of("sh", "-c", "exit 7") == 7
    assert status_of("no-such-client") == 2
    own = cli("tool", "call", "add_task", "title=Other", "--url", NOWHERE)
    assert status_of("sh", "-c", '"$@" || true', "sh", *own) == 1


def test_without_the_extra_it_says_how_to_install_it():
    start = (
        "import sys; sys.modules['mitmproxy'] = None; from mcp_replay.cli.main import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", start, "intercept", "serve", "demo", "--url", NOWHERE],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "[intercept]" in done.stderr) == (2, True)


def test_a_failed_client_replaces_nothing_and_a_mistyped_url_is_noticed(secure, store, cassette):
    cassette.write_text(before := '{"mcp_replay": 1}\n')
    with secure() as server:
        client = "sh", "-c", '"$@"; exit 7', "sh", *CLIENT, server.url
        failed = run_cli(
            "intercept", "record", cassette, "--overwrite", "--url", server.url, "--", *client
        )
        mistyped = run_cli("intercept", "proxy", "--url", f"{server.base}/mpc", "--", *client)
    assert (failed.returncode, b"released" in failed.stdout, cassette.read_text()) == (
        7,
        True,
        before,
    )
    assert f"it asked for {server.url}" in mistyped.stderr


def test_a_client_that_never_comes_fails(store):
    done = run_cli("intercept", "serve", "demo", "--url", NOWHERE, "--", "true")
    assert (done.returncode, "no client sent anything" in done.stderr) == (1, True)
