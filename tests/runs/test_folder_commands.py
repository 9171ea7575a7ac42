"""The other commands that take a folder."""

import http.client
import json
import shutil

import pytest

from tests.support.folders import CALLS, agent, entry, files_in, record, write_config
from tests.support.http import HttpSession, Response, post
from tests.support.messages import call, initialize
from tests.support.notes import notes, open_session
from tests.support.processes import StdioClient, listen, run_cli, stdio
from tests.support.wires import write_scenario

pytestmark = pytest.mark.slow


def mood(session):
    return session.ask(call("status"))["result"]["structuredContent"]["mood"]


def test_serve_has_each_server_under_its_name(recorded):
    with listen("serve", recorded / "tapes") as served:
        origin, second = served.url.removesuffix("/a/mcp"), served.process.stdout.readline()
        assert second.decode().strip() == f"{origin}/b/mcp"
        assert [mood(HttpSession(f"{origin}/{name}/mcp")) for name in "ab"] == ["glad", "sad"]
        stream = Response("GET", f"{origin}/b/sse")
        assert post(origin + stream.event()["data"], initialize()).status == 202
        assert "result" in stream.receive()
        for path in ("/mcp", "/c/mcp", "/a"):
            lost = post(origin + path, initialize())
            assert (lost.status, b"/a/mcp, /b/mcp" in lost.read()) == (404, True)
        assert [post(origin + each, {}).status for each in ("/reset", "/a/reset")] == [204, 204]
        assert "error" in HttpSession(f"{origin}/b/mcp").ask(call("clock"))
        assert (served.stop(), "1 miss in" in served.stderr) == (1, True)


def test_a_fault_hits_only_its_server(recorded):
    crash = {"kind": "crash", "when": {"server": "b*"}, "downtime": "1m"}
    scenario = write_scenario(recorded, crash, {"kind": "redirect", "when": {"times": 1}})
    with listen("serve", recorded / "tapes", "--faults", scenario) as served:
        a, b = HttpSession(served.url), HttpSession(served.url.replace("/a/", "/b/"))
        assert a.post(call("status")).headers["location"] == "/a/moved/mcp"
        for attempt in (lambda: mood(b), lambda: HttpSession(b.url)):
            with pytest.raises((ConnectionError, http.client.HTTPException)):
                attempt()
        assert mood(a) == "glad"


def test_serve_on_stdio_takes_one_server(recorded):
    with stdio("serve", recorded / "tapes", "--server", "b") as client:
        assert open_session(client)("status") == {"mood": "sad"}
    done = run_cli("serve", recorded / "tapes")
    assert (done.returncode, "choose one with --server: a, b" in done.stderr) == (2, True)


def test_a_sign_in_is_for_each_servers_own_address(recorded, store):
    with listen("serve", recorded / "tapes", "--require-auth", "oauth") as served:
        assert post(served.url, initialize()).status == 401
        assert run_cli("login", served.url).returncode == 0
        assert b"glad" in run_cli("tool", "call", "status", "--url", served.url).stdout


def test_show_has_one_timeline_for_each_run(recorded):
    record(recorded, "--record-mode", "new_episodes", client=agent("b/clock", "a/clock"))
    shown = json.loads(run_cli("show", recorded / "tapes", "--tool", "*", "-f", "json").stdout)
    sent = [each for each in shown["events"] if each["from"] == "client"]
    assert [(each["run"], each["server"], each["tool"]) for each in sent] == [
        *((1, *each.split("/")[:2]) for each in CALLS),
        (2, "b", "clock"),
        (2, "a", "clock"),
    ]
    text = run_cli("show", recorded / "tapes", "--tool", "status").stdout.decode().splitlines()
    assert [line.split()[0] for line in text[2:]] == ["server", "a", "a", "b", "b"]


def test_check_pairs_each_cassette_with_its_entry(recorded):
    def check(*options):
        done = run_cli(
            "check", "tapes", "--config", "mcp.json", "-f", "json", *options, cwd=recorded
        )
        results = json.loads(done.stdout)["results"]
        drifted = [(each["server"], each["name"]) for each in results if each["status"] == "drift"]
        return done.returncode, drifted

    assert check() == (0, [])
    write_config(recorded, b=entry(notes()))
    assert (check(), check("--server", "a")) == ((1, [("b", "status")]), (0, []))
    check("--update")
    assert check() == (0, [])
    shutil.copy(recorded / "tapes/a.jsonl", recorded / "tapes/old.jsonl")
    done = run_cli("check", "tapes", "--config", "mcp.json", cwd=recorded)
    assert (done.returncode, "no usable server 'old'" in done.stderr) == (2, True)


def test_diff_names_the_server(recorded):
    old, new = recorded / "tapes", shutil.copytree(recorded / "tapes", recorded / "new")
    assert run_cli("diff", old, new).returncode == 0
    (new / "a.jsonl").rename(new / "c.jsonl")
    (new / "b.jsonl").write_text((new / "b.jsonl").read_text().replace("sad", "cross"))
    changes = json.loads(run_cli("diff", old, new, "-f", "json").stdout)["changes"]
    assert [(each["server"], each["kind"]) for each in changes] == [
        ("a", "breaking"),
        ("b", "changed"),
        ("c", "compatible"),
    ]
    assert run_cli("diff", old, new / "b.jsonl").returncode == 2


def test_scrub_takes_every_cassette(recorded):
    assert run_cli("scrub", recorded / "tapes", "--redact", "glad|sad").returncode == 0
    assert [
        b'"mood":"<redacted' in each.replace(b" ", b"") for each in files_in(recorded).values()
    ] == [True] * 2


@pytest.mark.parametrize("command", ["show", "scrub", "serve"])
def test_an_empty_folder_is_an_error(command, tmp_path):
    done = run_cli(command, tmp_path)
    assert (done.returncode, "holds no cassette" in done.stderr) == (2, True)


def test_a_repeated_server_needs_a_folder(recorded):
    options = "--config", "mcp.json", "--server", "a", "--server", "b"
    done = run_cli("run", "one.jsonl", *options, "--", "true", cwd=recorded)
    assert (done.returncode, "needs a folder" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("options", "has_clock"),
    [
        ("once", False),
        ("new_episodes", False),
        ("new_episodes --read-only add", True),
        ("new_episodes --allow-inexact", True),
    ],
)
def test_a_wrapped_host_records_what_is_new(tmp_path, options, has_clock):
    wrapped = json.loads(run_cli("wrap", write_config(tmp_path), "--mode", *options.split()).stdout)
    own = wrapped["mcpServers"]["a"]

    def use(*tools):
        with StdioClient([own["command"], *own["args"]]) as client:
            answers = list(map(open_session(client), tools))
            client.finish()
        return answers

    first = use("add")
    again, clock = use("add", "clock")
    assert ([again], "now" in clock) == (first, has_clock)
    assert not has_clock or use("clock") == [clock]
    with stdio("serve", tmp_path / "cassettes") as client:
        assert [open_session(client)("add")] == first


def test_scrub_removes_a_secret_that_another_cassette_names(tmp_path):
    write_config(tmp_path)
    secret = "Zq81hdkeP0wmxn37Ab"
    calls = f'a/add/{{"text": "{secret}"}}', f'b/login/{{"api_key": "{secret}"}}'
    record(tmp_path, "--no-default-redaction", client=agent(*calls))
    assert run_cli("scrub", tmp_path / "tapes").returncode == 0
    assert not any(secret.encode() in each for each in files_in(tmp_path).values())
