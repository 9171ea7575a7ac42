import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.client import ask, call, in_each_era, lawful, printed
from tests.support.notes import record_calls
from tests.support.processes import ROOT, listen, run_cli

NASTY = 'it\'s "$(touch pwned)" `touch pwned` $HOME \\ !! \n second & \x1b[2J é'


def run_exported(cassette, *options, **variables):
    script = cassette.with_name("script.sh")
    assert run_cli("export", cassette, "--as", "script", "-o", script).returncode == 0
    assert "\x1b" not in script.read_text()
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        [script, *options],
        capture_output=True,
        cwd=cassette.parent,
        env=environment | variables,
        text=True,
    )
    assert not cassette.with_name("pwned").exists()
    return done


def test_a_script_sends_the_same_arguments_with_secrets_from_the_environment(cassette):
    arguments = {NASTY: [NASTY], "login": {"password": "hunter2-hunter2"}}
    assert call("echo", arguments, "--record", cassette, flaws=[NASTY]).returncode == 0
    unset = run_exported(cassette)
    assert (unset.returncode, unset.stdout, "PASSWORD" in unset.stderr) == (1, "", True)
    assert "hunter2" not in cassette.with_name("script.sh").read_text()
    secret = NASTY.replace("\x1b", "")
    done = run_exported(cassette, "--porcelain", PASSWORD=secret)
    assert printed(done) == arguments | {"login": {"password": secret}}


@pytest.mark.slow
@in_each_era
def test_a_script_has_one_command_for_each_call(cassette, version):
    form, sample = {"method": "elicitation/create"}, {"method": "sampling/createMessage"}
    commands = [
        ("tool", "call", "ask", "--json-args", json.dumps(form), "--elicit-stub", '{"a": "$(b)"}'),
        ("tool", "call", "ask", "--json-args", json.dumps(sample), "--sampling-stub", NASTY),
        ("tool", "call", "ask", "method=roots/list", "--root", "a=/b c"),
        ("tool", "call", "fail"),
        ("tool", "call", "task"),
        ("resource", "read", f"file:///{NASTY}"),
        ("prompt", "get", "needy", f"n={NASTY}"),
    ]
    first = [ask(*each, "--record", cassette, version=version).stdout.decode() for each in commands]
    done = run_exported(cassette)
    assert (done.returncode, done.stdout) == (0, "".join(first))


@pytest.mark.slow
def test_a_script_for_an_http_server(cassette, tmp_path):
    large = {"text": "x" * 200_000, "path": "/old root/a"}
    with listen("proxy", "--", *lawful()) as server:
        naming = "--url", server.url, "--header", "Authorization: Bearer first-secret-1"
        options = "--json-args", "-", "--record", cassette, "--var", "ROOT=/old root"
        run_cli("tool", "call", "echo", *options, *naming, stdin=json.dumps(large).encode())
        done = run_exported(cassette, "--porcelain", AUTHORIZATION="second", ROOT="/new")
    assert printed(done) == large | {"path": "/new/a"}


def test_a_name_that_would_be_an_option_is_left_out(cassette):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "--record=x"}}
    cassette.write_text(
        f'{{"mcp_replay": 1}}\n{json.dumps({"from": "client", "message": request})}\n'
    )
    done = run_cli("export", cassette)
    assert (b"--record" in done.stdout, "left out tools/call" in done.stderr) == (False, True)


@pytest.mark.slow
def test_takes_can_have_different_secrets_and_other_servers_must(cassette):
    for flaws in ([], [], ["another"]):
        call("echo", {"password": "hunter2-hunter2"}, "--record", cassette, flaws=flaws)
    assert "TAKE_3_PASSWORD" in run_exported(cassette, PASSWORD="a").stderr
    done = run_exported(
        cassette, "--porcelain", PASSWORD="a", TAKE_2_PASSWORD="b", TAKE_3_PASSWORD="c"
    )
    assert [json.loads(line)["password"] for line in done.stdout.splitlines()] == ["a", "b", "c"]


@pytest.mark.slow
def test_calls_of_one_session_share_a_process_and_no_others_do(cassette, notes_log):
    for _ in range(2):
        record_calls(cassette, "add", "count")
    notes_log()
    done = run_exported(cassette, "-f", "json")
    results = [json.loads(line)["structuredContent"] for line in done.stdout.splitlines()]
    assert (done.returncode, results[1::2]) == (0, [{"count": 1}] * 2), done.stderr
    seen = notes_log()
    assert (seen.count("start"), seen.count("initialize")) == (2, 2)


@pytest.mark.slow
def test_the_script_of_the_demo_passes(tmp_path):
    (cassette := tmp_path / "demo.jsonl").write_bytes((ROOT / "cassettes/demo.jsonl").read_bytes())
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    done = run_exported(cassette)
    assert done.returncode == 0, done.stderr
