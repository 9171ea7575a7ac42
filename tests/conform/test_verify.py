import pytest

from mcp_replay.conform.suite import PROBES
from mcp_replay.transports.live.server import http_server
from tests.support.checks import failed, outcomes_of
from tests.support.client import lawful, printed
from tests.support.http import scripted_server
from tests.support.messages import result
from tests.support.processes import listen, planner_on_http, run_cli

TRIPS = {
    "any_https_origin": "cross-origin",
    "any_host": "dns-rebind",
    "any_type": "content-type",
    "origin_by_prefix": "origin-header",
    "null_origin": "origin-header",
    "get_needs_origin": "origin-header",
    "any_method_header": "mcp-method-headers",
    "old_and_fussy": "mcp-method-headers",
    "mute_error": "seterror-content",
}


def guarded(flaw):
    allowed_origins = {
        "any_https_origin": "https:",
        "origin_by_prefix": "http://127.0.0.1",
        "null_origin": "null",
    }

    def script(http):
        headers, origin = http.headers, http.headers.get("origin")
        if origin and not origin.startswith(allowed_origins.get(flaw, "none")):
            return http.reply(403)
        if not headers["host"].startswith("127.0.0.1:") and flaw != "any_host":
            return http.reply(421)
        if http.rpc in ("GET", "DELETE"):
            return http.reply(403 if flaw == "get_needs_origin" else 405)
        if headers["content-type"] != "application/json" and flaw != "any_type":
            return http.reply(415)
        if flaw == "old_and_fussy" and "mcp-method" in headers:
            return http.reply(400)
        if headers.get("mcp-method", http.rpc) != http.rpc and flaw != "any_method_header":
            return http.reply(
                400, {"jsonrpc": "2.0", "id": 1, "error": {"code": -32020, "message": ""}}
            )
        content = [{"type": "text", "text": "" if flaw == "mute_error" else "no"}]
        every = {"supportedVersions": ["2026-07-28"], "protocolVersion": "2025-11-25"}
        every |= {"tools": [{"name": "fail"}], "content": content, "isError": True}
        return (
            http.reply(200, result(every, http.message["id"]))
            if "id" in http.message
            else http.reply(202)
        )

    return script


def verify(flaw):
    with scripted_server(guarded(flaw)) as server:
        return outcomes_of(
            http_server(server.url),
            PROBES,
            "fail",
            None if flaw == "old_and_fussy" else "2026-07-28",
        )


def test_a_guarded_server_passes_every_probe_and_each_can_be_tripped():
    assert (
        {name for name, each in verify(None).items() if each["pass"]}
        == PROBES.keys()
        == set(TRIPS.values())
    )


@pytest.mark.parametrize("flaw", TRIPS)
def test_a_flaw_trips_its_probe_and_no_other(flaw):
    outcomes = verify(flaw)
    assert failed(outcomes) == [TRIPS[flaw]]
    assert outcomes[TRIPS[flaw]]["fix"]


def test_a_server_that_refuses_everything_does_not_pass():
    with scripted_server(lambda http: http.reply(403)) as server:
        report = printed(run_cli("verify", "--json", "--", server.url), 1)
    assert report["pass"] is False
    assert {each["name"]: each["pass"] for each in report["results"]} == {
        "initialize": False
    } | dict.fromkeys(PROBES)


@pytest.mark.slow
def test_our_listener_refuses_what_is_not_json_for_a_stdio_server():
    with listen("proxy", "--", *lawful()) as proxy:
        assert printed(run_cli("verify", proxy.url, "--probe", "content-type", "--json"))[
            "results"
        ][0]["pass"]


@pytest.mark.slow
def test_a_recorded_refusal_of_a_content_type_hits_no_good_request(cassette):
    with planner_on_http() as url, listen("record", cassette, "--url", url) as recorder:
        live = printed(run_cli("verify", recorder.url, "--json"))
    with listen("serve", cassette) as player:
        assert printed(run_cli("verify", player.url, "--json")) == live
    assert live["pass"]
