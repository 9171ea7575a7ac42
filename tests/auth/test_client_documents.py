"""The test issuer's client ID metadata documents. Each URL that it may fetch is on loopback."""

import asyncio
import json
import os
import shlex
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
import trustme

from mcp_replay.auth.client_documents import ClientDocuments, DocumentError, may_fetch_from
from tests.support.auth import BROWSER
from tests.support.http import Response, post
from tests.support.processes import listen, run_cli

BACK = "http://127.0.0.1/callback"
GRANTS = ["authorization_code", "refresh_token", "client_credentials"]


def document(url, **changes):
    fields = {"client_id": url, "client_name": "test", "redirect_uris": [BACK]}
    fields |= {"grant_types": GRANTS} | changes
    return json.dumps({name: part for name, part in fields.items() if part is not None}).encode()


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        status, body = self.server.pages.get(self.path, (404, b""))
        self.send_response(status)
        self.send_header("location", "/elsewhere")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The client's own web site. `environment` makes a process trust it."""
    authority, trusted = trustme.CA(), tmp_path_factory.mktemp("site") / "ca.pem"
    authority.cert_pem.write_to_path(trusted)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.base, server.pages, server.seen = f"https://127.0.0.1:{server.server_port}", {}, []
        server.environment = os.environ | {"SSL_CERT_FILE": str(trusted)}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def issuer(site):
    with listen("serve", "demo", "--require-auth", "oauth", env=site.environment) as server:
        yield server


def authorize(issuer, client_id, back=BACK):
    """The code, or else the description of the error."""
    fields = {"client_id": client_id, "redirect_uri": back, "response_type": "code"}
    fields |= {"code_challenge": "c" * 43, "code_challenge_method": "S256"}
    response = Response("GET", f"{issuer.base}/authorize?{urlencode(fields)}")
    body = response.read()
    if "location" in response.headers:
        return {"code": parse_qs(urlsplit(response.headers["location"]).query)["code"]}
    return json.loads(body)["error_description"]


@pytest.mark.slow
@pytest.mark.parametrize("is_file", [False, True])
def test_the_sdk_signs_in_and_refreshes_under_its_url(site, is_file, tmp_path):
    from mcp import Client
    from mcp.client.oauth import BrowserAuth, ServerSettings

    path, browsers = f"/sdk-{is_file}.json", []
    url = site.base + path
    with socket.create_server(("127.0.0.1", 0)) as free:
        back = f"http://127.0.0.1:{free.getsockname()[1]}/callback"

    site.pages[path] = 200, document(url)
    (tmp_path / "client.json").write_bytes(document(url))

    async def open_url(link):
        browsers.append(subprocess.Popen([w.replace("%s", link) for w in shlex.split(BROWSER)]))

    async def use(target):
        settings = {
            target: ServerSettings(
                redirect_uri=back,
                allow_fixed_redirect_uri=True,
                client_registration="metadata_document",
            )
        }
        auth = BrowserAuth(
            "test", client_metadata_url=url, server_settings=settings, open_url=open_url
        )
        async with Client(target, auth=auth) as client:
            return (await client.call_tool("list_tasks")).structured_content

    options = ["--require-auth", "oauth", "--faults", "auth_expired"]
    options += ["--client-document", tmp_path / "client.json"] if is_file else []
    with listen("serve", "demo", *options, env=site.environment) as server:
        assert asyncio.run(use(server.url)) == {"tasks": []}
    assert [each.wait() for each in browsers] == [0]
    assert "issued a token for the grant refresh_token" in server.stderr
    assert site.seen.count(path) == (0 if is_file else 1)


@pytest.mark.slow
def test_our_own_client_signs_in_under_its_url(site, issuer, store):
    url = f"{site.base}/own.json"
    site.pages["/own.json"] = 200, document(url)
    assert run_cli("login", issuer.url, "--client-metadata-url", url).returncode == 0
    assert url in json.dumps(store.grant())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "changes", "problem"),
    [
        (200, {"client_id": "https://127.0.0.1/other.json"}, "not exactly its URL"),
        (200, {"client_name": None}, "client_name"),
        (200, {"redirect_uris": BACK}, "redirect_uris"),
        (200, {"redirect_uris": ["http://127.0.0.1/other"]}, "is not http://127.0.0.1/other"),
        (200, {"client_secret": "s"}, "may not use a client secret"),
        (200, {"token_endpoint_auth_method": "client_secret_post"}, "may not use a client secret"),
        (200, {"token_endpoint_auth_method": "private_key_jwt"}, "only the token_endpoint"),
        (200, {"client_name": "x" * 100_000}, "larger than 5120 bytes"),
        (302, {}, "HTTP 302"),
        (404, {}, "HTTP 404"),
    ],
)
def test_a_wrong_document_is_refused_until_it_is_mended(site, issuer, status, changes, problem):
    url = f"{site.base}/client.json"
    site.pages["/client.json"] = status, document(url, **changes)
    assert problem in authorize(issuer, url)
    assert "/elsewhere" not in site.seen
    site.pages["/client.json"] = 200, document(url)
    assert authorize(issuer, url)["code"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "form",
    [
        "http://%s/a",
        "https://%s",
        "https://%s/",
        "https://u@%s/a",
        "https://%s/a#b",
        "https://%s/../a",
    ],
)
def test_a_wrong_url_is_not_fetched(site, issuer, form):
    before = len(site.seen)
    assert authorize(issuer, form % urlsplit(site.base).netloc).startswith("the client_id ")
    assert len(site.seen) == before


@pytest.mark.slow
def test_a_public_document_gives_no_token_without_a_sign_in(site, issuer):
    url = f"{site.base}/public.json"
    site.pages["/public.json"] = 200, document(url)
    fields = urlencode({"grant_type": "client_credentials", "client_id": url})
    answer = json.loads(post(f"{issuer.base}/token", fields.encode()).read())
    assert answer["error"] == "invalid_client"


@pytest.mark.parametrize(
    ("is_local_caller", "problem"), [(False, "address is not public"), (True, "is not trusted")]
)
def test_loopback_needs_a_local_caller_and_a_trusted_certificate(site, is_local_caller, problem):
    fetch = ClientDocuments([]).client_at(f"{site.base}/no.json", is_local_caller=is_local_caller)
    with pytest.raises(DocumentError, match=problem):
        asyncio.run(fetch)
    assert "/no.json" not in site.seen


def test_which_addresses_are_private():
    """It only classifies text, and opens no socket."""
    private = "10.0.0.1", "192.168.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "fe80::1", "fd00::1"
    wrapped = "::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"
    assert not [each for each in private + wrapped if may_fetch_from(each, is_local_caller=True)]
    assert not may_fetch_from("::ffff:127.0.0.1", is_local_caller=False)
    assert may_fetch_from("1.2.3.4", is_local_caller=False)


def test_a_wrong_file_is_a_usage_error(tmp_path):
    (tmp_path / "client.json").write_text("{")
    options = "--port", 0, "--require-auth", "oauth", "--client-document", tmp_path / "client.json"
    done = run_cli("serve", "demo", *options)
    assert (done.returncode, "client.json: the document is invalid" in done.stderr) == (2, True)


@pytest.mark.slow
def test_a_redirect_without_tls_is_logged(site, issuer):
    url, back = f"{site.base}/plain.json", "http://client.invalid/callback"
    site.pages["/plain.json"] = 200, document(url, redirect_uris=[back])
    assert authorize(issuer, url, back)["code"]  # The redirect is not followed.
    assert "neither https nor on localhost" in issuer.stderr


@pytest.mark.slow
def test_a_refused_redirect_is_named_with_those_that_are_allowed(site, issuer):
    site.pages["/client.json"] = 200, document(url := f"{site.base}/client.json")
    said = authorize(issuer, url, "http://localhost:1/other")
    assert said == f"the redirect_uri http://localhost:1/other is not {BACK}"
