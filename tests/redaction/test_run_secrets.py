"""What one connection, server or transport of a run has learned, all of them know."""

import json
from pathlib import Path

import psutil
import pytest

import mcp_replay
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.runs.endpoints import Endpoints
from tests.support.folders import entry
from tests.support.http import Response, post, post_stateless, scripted_server
from tests.support.messages import STATELESS, call, record_puppet, result
from tests.support.processes import PUPPET, StdioClient, listen, run_cli, stdio, wait_for_exit

SECRET, OTHER = "correct-horse-battery", "another-long-phrase"
USE = call("use", {"q": f"as {SECRET}"}, **STATELESS)


def login(password=SECRET):
    return call("login", {"password": password}, **STATELESS)


RECORDED = login(OTHER), call("use", {"q": "other"}, **STATELESS)


def connection(command, *requests, **options):
    with StdioClient([command], **options) as client:
        answers = [client.ask(each) for each in requests]
        client.finish()
    return answers


def arguments_in(cassette):
    lines = map(json.loads, cassette.read_text().splitlines())
    return [
        e["message"]["params"]["arguments"]
        for e in lines
        if e.get("from") == "client" and "message" in e
    ]


def files_under(folder):
    return b"".join(each.read_bytes() for each in folder.rglob("*") if each.is_file())


def test_connections_on_both_transports_share_secrets_and_numbers(cassette):
    with mcp_replay.serve(cassette, server=PUPPET, record_mode="once") as served:
        connection(served.command, USE)
        assert SECRET in str(served.calls)
        connection(served.command, login(OTHER))
        post(served.url, login()).read()
        assert SECRET not in str(served.calls)
        connection(served.command, USE, login(OTHER))
    used, first = {"q": "as <redacted:password-2>"}, {"password": "<redacted:password>"}
    expected = [used, first, {"password": "<redacted:password-2>"}, used, first]
    assert [each.arguments for each in served.calls] == arguments_in(cassette) == expected
    assert SECRET not in cassette.read_text() + str(served.calls)


def test_the_servers_of_a_folder_share_secrets_and_numbers(tmp_path):
    servers = {"a": entry(PUPPET), "b": entry(PUPPET)}
    with mcp_replay.serve(f"{tmp_path}/", servers=servers, record_mode="once") as served:
        connection(served["a"].command, USE, login(OTHER))
        connection(served["b"].command, login())
    assert arguments_in(tmp_path / "a.jsonl")[0] == {"q": "as <redacted:password-2>"}
    assert arguments_in(tmp_path / "b.jsonl") == [{"password": "<redacted:password-2>"}]


@pytest.mark.parametrize("is_inner_first", [True, False])
def test_two_cassettes_of_one_test_share_secrets(tmp_path, is_inner_first):
    def serve(name):
        return mcp_replay.serve(tmp_path / name, server=PUPPET, record_mode="once")

    with serve("outer.jsonl") as outer, serve("inner.jsonl") as inner:
        first, second = (inner, outer) if is_inner_first else (outer, inner)
        connection(first.command, login())
        connection(second.command, USE)
    assert SECRET.encode() not in files_under(tmp_path)
    assert second.calls[0].arguments == {"q": "as <redacted:password>"}


def test_the_server_gets_the_environment_of_each_connection(cassette):
    inspect = call("inspect", {}, ["inspect"], **STATELESS)
    with mcp_replay.serve(cassette, server=PUPPET, record_mode="once") as served:
        for value in ("first", "second"):
            given = {"PUPPET": value, "SHOP_TOKEN": SECRET}
            answer, _ = connection(served.command, inspect, USE, env=given)
            assert answer["result"]["env"] == value
    assert arguments_in(cassette)[1] == {"q": "as <redacted:SHOP_TOKEN>"}


def test_a_live_server_is_searched_and_its_settings_are_in_no_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAIN", "of-the-environment")
    with scripted_server(lambda http: http.reply(200, result({}))) as remote:
        servers = {
            "a": entry(PUPPET, env={"A": "of-a-recorded-server"}),
            "b": entry(PUPPET, env={"PUPPET": "of-a-live-server"}),
            "c": {"url": remote.url, "headers": {"X-Team": "of-a-header"}},
        }
        options = {"servers": servers, "live": ["b", "c"], "record_mode": "once"}
        with mcp_replay.serve(f"{tmp_path}/", **options) as served:
            entries = json.loads(served.config.read_text())["mcpServers"]
            issue = call("issue", {}, ["result", {"password": SECRET}])
            _, seen = connection(entries["b"]["command"], issue, call("env", {}, ["inspect"]))
            post(entries["c"]["url"], call("ask", **STATELESS)).read()
            connection(entries["a"]["command"], USE)
            written = files_under(Path(entries["a"]["command"]).parent)
    assert seen["result"]["env"] == "of-a-live-server"
    assert remote.seen[0].headers["x-team"] == "of-a-header"
    assert b"tools/call use" in written
    assert not [each for each in (b"of-a-", b"of-the-", SECRET.encode()) if each in written]
    assert [each.name for each in served.calls] == ["use"]
    assert arguments_in(tmp_path / "a.jsonl") == [{"q": "as <redacted:password>"}]


def test_the_host_cleans_output_and_events_of_a_replay(cassette):
    record_puppet(cassette, *RECORDED)
    config = PipelineConfig(cassette=str(cassette)).for_run()
    # An event keeps only the beginning of a message, which here ends inside the secret.
    padding = 400 - json.dumps(USE).index(SECRET) - 12
    cut = call("use", {"q": "." * padding + f"as {SECRET}"}, **STATELESS)
    with Endpoints(RunConfig.single(config, "stdio")) as endpoints:
        connection(endpoints.endpoint("command"), USE, cut, login())
        endpoints.stop()
        events, log = endpoints.events(), endpoints.log()
    assert "as <redacted:password>" in log
    assert "as <redacted:part>..." in str(events)
    assert SECRET[:10] not in str(events) + log
    assert endpoints.clean(f"{SECRET}, {SECRET[2:14]}") == "<redacted:password>, <redacted:part>"
    with Endpoints(RunConfig.single(config, "stdio")) as later:
        later.learn_from(endpoints)
        assert later.clean(SECRET) == "<redacted:password>"


def test_a_killed_server_process_leaves_what_it_had_reported(cassette):
    record_puppet(cassette, *RECORDED)
    config = PipelineConfig(cassette=str(cassette)).for_run()
    with Endpoints(RunConfig.single(config, "stdio")) as endpoints:
        connection(endpoints.endpoint("command"), login())
        psutil.Process(endpoints.events()[0].pid).kill()
        assert endpoints.clean(SECRET) == "<redacted:password>"


def test_a_killed_run_leaves_no_folder(cassette):
    record_puppet(cassette, *RECORDED)
    with stdio("run", cassette, "--", "sh", "-c", 'echo "$0"; read line', "{command}") as run:
        folder = Path(run.line().decode()).parent
        server = json.loads((folder / "journal.jsonl").read_text().splitlines()[1])["pid"]
        run.process.kill()
        wait_for_exit(server)
    assert not folder.exists()


def test_saved_calls_hold_no_late_secret(cassette, tmp_path):
    script = 'for each in "$1" "$2"; do echo "$each" | "$0"; done'
    client = "sh", "-c", script, "{command}", json.dumps(USE), json.dumps(login())
    options = "--cmd", PUPPET[0], "--arg", PUPPET[1], "--record-mode", "once"
    done = run_cli(
        "run", cassette, *options, "--save-calls", tmp_path / "calls.json", "--", *client
    )
    assert done.returncode == 0, done.stderr
    assert SECRET.encode() not in files_under(tmp_path)
    assert "as <redacted:password>" in (tmp_path / "calls.json").read_text()


def test_a_miss_report_holds_no_password_of_a_request_that_matched(cassette):
    record_puppet(cassette, *RECORDED)
    with stdio("serve", cassette) as client:
        assert "result" in client.ask(login())
        assert SECRET not in str(client.ask(USE))
    assert "as <redacted:password>" in client.stderr


def test_calls_and_misses_over_http_hold_no_late_secret(cassette):
    record_puppet(cassette, *RECORDED)
    with listen("serve", cassette) as served:
        for each in (USE, login()):
            post_stateless(served.url, each).read()
        for path in ("misses", "calls"):
            listed = Response("GET", f"{served.base}/{path}").read().decode()
            assert ("as <redacted:password>" in listed, SECRET in listed) == (True, False)
