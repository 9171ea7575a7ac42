import itertools
import os
import pty
import subprocess

import pytest

from tests.support.auth import assert_no_secret
from tests.support.client import printed
from tests.support.http import scripted_server
from tests.support.messages import initialize
from tests.support.processes import cli, listen, run_cli, stdio
from tests.support.servers.guarded import Guarded


@pytest.fixture
def server(store):
    with scripted_server(Guarded()) as running:
        yield running


def call(server, *options):
    return run_cli("tool", "call", "who", "--url", server.url, *options)


@pytest.mark.slow
def test_login_stores_a_token_that_is_used_and_never_written_elsewhere(server, store, cassette):
    guarded, parent = server.script, server.url.removesuffix("mcp")
    login = run_cli("login", server.url, "-f", "json")
    assert printed(login).items() >= {"resource": parent, "scopes": ["read"]}.items()
    (authorization,), (token,) = guarded.to("/authorization"), guarded.to("/token")
    assert (
        authorization["resource"],
        token["resource"],
        authorization["code_challenge_method"],
    ) == (parent, parent, "S256")
    assert store.files()[0].stat().st_mode & 0o777 == 0o600

    done = call(server, "--record", cassette, "--no-default-redaction")
    assert done.stdout.decode() == f"you are {guarded.secrets[0]}\n"
    assert_no_secret(
        guarded.secrets, cassette.parent, login.stderr, login.stdout.decode(), done.stderr
    )

    assert run_cli("logout", server.url).stdout.startswith(b"revoked")
    assert call(server, "--record", cassette).returncode == 4
    assert (store.files(), guarded.to("/revocation")[0]["token"]) == ([], guarded.secrets[1])
    assert (
        run_cli("tool", "call", "who", "--cassette", cassette).stdout
        == b"you are <redacted:access_token>\n"
    )


def test_with_no_terminal_the_login_command_is_named(server, cassette):
    done = run_cli("snapshot", cassette, "--url", server.url)
    assert not cassette.exists()
    assert (done.returncode, f"mcp-replay login {server.url}" in done.stderr) == (4, True)
    with stdio("proxy", "--url", server.url) as client:
        assert client.ask(initialize())["error"]["data"] == {"status": 401}
        assert client.process.wait() == 4
    assert not server.script.asked


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("answer", {"state": "other"}, "another state"),
        ("answer", {"iss": "http://127.0.0.1", "error": "SHOWN"}, "the answer's iss"),
        ("answer", {"error": "access_denied"}, "refused: access_denied"),
        ("metadata", {"authorization_response_iss_parameter_supported": True}, "lacks the iss"),
        ("metadata", {"issuer": "http://127.0.0.1"}, "names another issuer"),
        ("metadata", {"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        ("metadata", {"registration_endpoint": None}, "--token-env"),
        ("resource", {"resource": "http://127.0.0.1/mcp"}, "another resource"),
    ],
)
def test_a_sign_in_that_cannot_be_trusted_asks_for_no_token(server, store, part, change, message):
    setattr(server.script, part, change)
    done = run_cli("login", server.url)
    assert (done.returncode, message in done.stderr, "SHOWN" in done.stderr) == (4, True, False), (
        done.stderr
    )
    assert (server.script.to("/token"), store.files()) == ([], [])


@pytest.mark.slow
def test_scopes_are_widened_mid_session_three_times_at_most(server):
    guarded = server.script
    guarded.needed = lambda http: "write" * (http.rpc == "tools/call")
    assert call(server, "--login").returncode == 0
    assert [each["scope"] for each in guarded.to("/authorization")] == ["read", "read write"]
    assert len(guarded.to("/registration")) == 2  # Each is for its own scopes.

    numbers = itertools.count()
    guarded.needed = lambda http: f"more{next(numbers)}"
    assert "--scope more0" in call(server).stderr
    assert call(server, "--login").returncode == 4
    assert len(guarded.to("/authorization")) == 2 + 3


@pytest.mark.slow
def test_another_issuer_gets_another_registration(server, store):
    guarded = server.script
    guarded.metadata = {"issuer": server.url.removesuffix("mcp")}  # Only a slash differs.
    assert run_cli("login", server.url).returncode == 0
    guarded.issuer_path, guarded.metadata = "/second", {}
    assert run_cli("login", server.url).returncode == 0
    assert [each["client_id"] for each in guarded.to("/token")] == ["client", "client/second"]
    assert len(store.files()) == 2


@pytest.mark.slow
def test_a_token_follows_no_redirect_to_another_origin(server, store):
    assert run_cli("login", server.url).returncode == 0
    with scripted_server(lambda http: http.reply(404)) as other:
        server.script = lambda http: http.reply(307, b"", {"location": other.url})
        assert call(server).returncode == 3
        store.expire()
        assert call(server).returncode == 3
        assert not other.seen
        run_cli("server", "--url", other.url)
    assert {each.headers.get("authorization") for each in other.seen} == {None}


@pytest.mark.slow
def test_a_listener_shares_a_token_with_other_machines_only_if_told(server, monkeypatch):
    assert run_cli("login", server.url).returncode == 0
    done = run_cli("proxy", "--port", 0, "--host", "0.0.0.0", "--url", server.url)
    assert (done.returncode, "--share-token" in done.stderr) == (2, True)
    with listen("proxy", "--url", server.url) as proxy:
        assert call(proxy).stdout.startswith(b"you are")
        assert call(proxy, "--header", "Authorization: Bearer theirs").returncode == 4


@pytest.mark.slow
def test_with_no_discovery_a_token_is_asked_for_or_taken_from_a_variable(store, monkeypatch):
    monkeypatch.setenv("KEY", key := "a-fixed-token-1")
    monkeypatch.setenv("WRONG", "another-token-1")
    with listen("serve", "demo", "--require-auth", "bearer", "--token-env", "KEY") as server:
        assert run_cli("server", "--url", server.url, "--token-env", "KEY").returncode == 0
        assert run_cli("login", server.url, "--token-env", "WRONG").returncode == 4
        assert store.files() == []
        ours, theirs = pty.openpty()
        with subprocess.Popen(
            cli("server", "--url", server.url), stdin=theirs, stderr=theirs
        ) as client:
            shown = b""
            while b"Bearer token: " not in shown:
                shown += os.read(ours, 1000)
            os.write(ours, f"{key}\n".encode())
        assert (client.returncode, key.encode() in os.read(ours, 1000)) == (0, False)
        os.close(ours)
        os.close(theirs)
        assert run_cli("server", "--url", server.url).returncode == 0
