import asyncio
import json
import shlex
import subprocess
import time
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.support.auth import BROWSER, assert_no_secret
from tests.support.http import Response, post
from tests.support.messages import initialize
from tests.support.processes import cli, listen, run_cli


def guarded_demo(*options):
    return listen("serve", "demo", "--require-auth", "oauth", *options)


def issued(server):
    return [line.split()[-1] for line in server.stderr.splitlines() if "issued a token" in line]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdk_signs_in_and_refreshes_a_token_that_a_fault_has_revoked(mode, tmp_path):
    from mcp import Client
    from mcp.client.oauth import BrowserAuth

    browsers = []

    async def open_url(url):
        browsers.append(
            subprocess.Popen([word.replace("%s", url) for word in shlex.split(BROWSER)])
        )

    async def use(url):
        async with Client(url, mode=mode, auth=BrowserAuth("test", open_url=open_url)) as client:
            return (await client.call_tool("list_tasks")).structured_content

    with guarded_demo("--faults", "auth_expired") as server:
        assert asyncio.run(use(server.url)) == {"tasks": []}
    assert [each.wait() for each in browsers] == [0]
    assert issued(server) == ["authorization_code", "refresh_token"]


@pytest.mark.slow
def test_many_processes_and_requests_refresh_once(store, tmp_path):
    with guarded_demo() as server:
        assert run_cli("login", server.url).returncode == 0
        secrets = [store.grant()[name] for name in ("access_token", "refresh_token")]
        store.expire()
        command = cli("tool", "list", "--url", server.url, "--record", tmp_path / "s.jsonl")
        running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(6)]
        assert [each.wait() for each in running] == [0] * 6
        assert issued(server) == ["authorization_code", "refresh_token"]

        store.change(access_token="one-that-it-refuses")
        with listen("proxy", "--url", server.url) as proxy, ThreadPoolExecutor(12) as pool:
            statuses = pool.map(lambda _: post(proxy.url, initialize()).status, range(12))
            assert set(statuses) == {200}
        assert issued(server)[1:] == ["refresh_token"] * 2
    secrets += [store.grant()[name] for name in ("access_token", "refresh_token")]
    assert_no_secret(secrets, tmp_path, server.stderr, proxy.stderr)


@pytest.mark.slow
def test_client_credentials_and_the_life_of_a_token(store, monkeypatch):
    monkeypatch.setenv("MCP_REPLAY_CLIENT_SECRET", "s3cret: &+%")
    with guarded_demo("--client-id", "ci", "--token-lifetime", "2s") as server:
        options = "login", server.url, "--client-id", "ci", "--client-credentials"
        assert "invalid_client" in run_cli(*options, "--client-secret", "wrong").stderr
        assert run_cli(*options).returncode == 0
        bearer = {"authorization": f"Bearer {store.grant()['access_token']}"}
        while (response := Response("GET", server.url, headers=bearer)).status != 401:
            response.close()
        assert time.time() >= store.grant()["expires"]
        assert run_cli("server", "--url", f"{server.base}/mcp").returncode == 0
    assert issued(server) == ["client_credentials"] * 2


@pytest.mark.slow
def test_a_client_of_http_and_sse_signs_in_and_a_forgotten_token_is_replaced(store):
    with guarded_demo("--faults", "auth_expired") as server:
        options = "tool", "call", "list_tasks", "--url", f"{server.base}/sse"
        assert run_cli(*options, "--login").returncode == 0
        store.change(access_token="unknown", refresh_token="unknown")
        assert run_cli(*options).returncode == 4
        assert run_cli(*options, "--login").returncode == 0
    assert issued(server) == ["authorization_code", "refresh_token", "authorization_code"]


def test_the_authorization_server_holds_a_client_to_the_rules():
    back, verifier = "http://127.0.0.1:9/back", "v" * 43
    challenge = urlsafe_b64encode(sha256(verifier.encode()).digest()).decode().rstrip("=")
    with guarded_demo() as server:
        refused = post(server.url, initialize())
        assert (refused.status, "resource_metadata=" in refused.headers["www-authenticate"]) == (
            401,
            True,
        )
        wanted = {
            "redirect_uris": [back],
            "token_endpoint_auth_method": "none",
            "grant_types": ["authorization_code", "refresh_token"],
        }
        client = {
            "client_id": json.loads(post(f"{server.base}/register", wanted).read())["client_id"],
            "redirect_uri": back,
            "resource": server.url,
        }

        def authorize(**changes):
            fields = (
                client
                | {
                    "response_type": "code",
                    "code_challenge": challenge,
                    "code_challenge_method": "S256",
                }
                | changes
            )
            response = Response("GET", f"{server.base}/authorize?{urlencode(fields)}")
            return dict(parse_qsl(urlsplit(response.headers.get("location", "")).query))

        def token(**fields):
            return json.loads(
                post(f"{server.base}/token", urlencode(client | fields).encode()).read()
            )

        assert (
            authorize(redirect_uri="https://other.invalid/")
            == authorize(resource="https://other.invalid/")
            == {}
        )
        assert authorize(code_challenge_method="plain")["error"] == "invalid_request"
        code = {"grant_type": "authorization_code", "code": (answer := authorize())["code"]}
        assert answer["iss"] == server.base
        assert token(**code, code_verifier="w" * 43)["error"] == "invalid_grant"
        refresh = {
            "grant_type": "refresh_token",
            "refresh_token": token(**code, code_verifier=verifier)["refresh_token"],
        }
        assert token(**code, code_verifier=verifier)["error"] == "invalid_grant"
        assert "access_token" in token(**refresh)
        assert token(**refresh)["error"] == "invalid_grant"
