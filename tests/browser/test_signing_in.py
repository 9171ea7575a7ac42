"""Sign-ins that the page leads through, and the tokens that come of them."""

import base64
import sys

from playwright.sync_api import expect

from tests.browser.steps import call_with, choose, press, result
from tests.support.client import in_each_era
from tests.support.http import scripted_server
from tests.support.messages import result as answer
from tests.support.processes import ROOT, Listener, listen
from tests.support.servers.guarded import Guarded


class Gated(Guarded):
    """Its tool `write` needs another scope, and `is_open` lets a sign-in through."""

    def __init__(self):
        super().__init__()
        self.is_open, self.calls = True, []
        self.needed = lambda http: "write" * (self._tool(http) == "write")

    def __call__(self, http):
        if http.path.startswith("/authorization") and not self.is_open:
            return http.reply(200, b"Wait here", {"content-type": "text/plain"})
        return super().__call__(http)

    def _tool(self, http):
        return http.command == "POST" and http.message.get("params", {}).get("name")

    def _serve(self, http):
        token, needed = http.headers.get("authorization", "")[7:], self.needed(http)
        if token not in self.tokens or (needed and needed not in self.tokens[token]):
            return super()._serve(http)
        if http.command != "POST" or "id" not in http.message:
            return http.reply(202 if http.command == "POST" else 405)
        self.calls += filter(None, [self._tool(http)])
        blob = base64.b64encode(f"in a blob: {token}".encode()).decode()
        every = {
            "supportedVersions": ["2026-07-28"],
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "instructions": f"for {token}",
            "tools": [{"name": each, "inputSchema": {}} for each in ("read", "write")],
            "content": [
                {"type": "text", "text": f"you are {token}"},
                {"type": "resource", "resource": {"mimeType": "text/plain", "blob": blob}},
            ],
        }
        return http.reply(200, answer(every, http.message["id"]))


def test_an_sdks_authorization_server_signs_the_page_in(page, workbench, store):
    with Listener([sys.executable, ROOT / "tests/interop/servers/oauth_server.py"]) as server:
        process = workbench("ui", "--url", server.url)
        press(page, "Call")
        expect(result(page)).to_contain_text("hello")
        assert process.stop() == 0
    assert store.grant()["scopes"] == ["read"]


def test_a_later_sign_in_comes_back_to_the_call_and_its_token_stays_hidden(page, workbench, store):
    with scripted_server(Gated()) as server:
        workbench("ui", "--url", server.url)
        choose(page, "write")
        press(page, "Call")
        expect(result(page)).to_contain_text("you are <redacted:access_token")
        expect(result(page)).to_contain_text("in a blob: <redacted:access_token")
        expect(page.locator("h2.name")).to_have_text("write")
        press(page, "Raw JSON")
        expect(result(page)).to_contain_text('"text": "you are <redacted:')
        assert not [each for each in server.script.secrets if each in page.content()]


@in_each_era
def test_a_call_that_is_cancelled_during_a_sign_in_is_never_sent(page, workbench, store, version):
    with scripted_server(Gated()) as server:
        workbench("ui", "--protocol-version", version, "--url", server.url)
        choose(page, "write")
        server.script.is_open = False
        press(page, "Call")
        page.get_by_text("Wait here").wait_for()
        page.go_back()
        for next_step in ("Call", None):
            press(page, "Cancel")
            expect(result(page)).to_contain_text("cancelled")
            if next_step:
                press(page, next_step)
        server.script.is_open = True
        page.get_by_role("link", name="Continue to").click()
        call_with(page, "read", {})
        expect(result(page)).to_contain_text("you are")
        call_with(page, "write", {"is": "wanted"})
        expect(result(page)).to_contain_text("you are")
    assert server.script.calls == ["read", "write"]


def test_only_a_token_that_works_is_stored(page, workbench, store, monkeypatch):
    monkeypatch.setenv("KEY", "a-fixed-token-1")
    with listen("serve", "demo", "--require-auth", "bearer", "--token-env", "KEY") as server:
        workbench("ui", "--url", server.url)
        page.get_by_label("Bearer token").fill("a-wrong-token-1")
        press(page, "Sign in")
        expect(page.get_by_text("refuses the token")).to_be_visible()
        assert store.files() == []
        press(page, "Try again")
        page.get_by_label("Bearer token").fill("a-fixed-token-1")
        press(page, "Sign in")
        expect(page.locator("#subject")).to_contain_text("planner")
    assert store.grant()["access_token"] == "a-fixed-token-1"
