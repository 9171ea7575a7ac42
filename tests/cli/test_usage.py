import json
import os
import socket
import subprocess
import sys

import pytest

from tests.support.messages import call
from tests.support.notes import CALLER
from tests.support.processes import PUPPET, cli, run_cli, stdio


def assert_refused(done, status, message):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, b"", 1), done.stderr
    assert message in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("proxy", "name the server in one way"),
        ("record x.jsonl python server.py", "goes last, after --"),
        ("record x.jsonl http://localhost/mcp", "as --url URL"),
        ("tool list x.jsonl", "as --cassette FILE"),
        ("tool call x {} --cassette demo", "after --json-args"),
        ("chaos --cassette demo -- client", "write 'mcp-replay chaos CASSETTE'"),
        ("replay demo", "'mcp-replay serve CASSETTE'"),
        ("serve demo --transport http", "serve takes --port"),
        ("serve demo --faults timeout", "'hang' never answers"),
        ("serve demo other", "too many arguments"),
        ("show demo other", "other: no such cassette"),
        ("proxy --cmd a -- b", "in only one way"),
        ("proxy --arg a -- b", "--arg and --args need --cmd"),
        ("proxy --url localhost:8000", "the server's URL is not valid"),
        ("proxy --header a:b -- c", "--header needs an HTTP server"),
        ("proxy --transport http -- c", "--transport http describes the server"),
        ("proxy --config nowhere.json", "nowhere.json: cannot be read"),
        ("serve demo --host localhost", "need --port"),
        ("serve demo --speed 0", "--speed must be above 0"),
        ("serve demo --ignore arguments.now", "such as /arguments/timestamp"),
        ("serve demo --max-message-size 10", "write 10B or 10MiB"),
        ("serve demo --redact (", "not a regular expression"),
        ("serve demo --redact-env NOT_SET", "NOT_SET is not set"),
        ("show demo --session 9", "demo has 5 in all"),
        ("sevre demo", "Did you mean 'serve'?"),
        ("tool lsit", "Did you mean 'list'?"),
        ("--port 1 serve demo", "name a command before its options"),
        ("serve demo --prot 1", "serve has no option --prot. Did you mean '--port'?"),
        ("serve demo --stri", "serve has no option --stri"),
        ("serve demo --port", "--port: expected one argument"),
        ("serve demo --port x", "--port 'x' is not a whole number"),
        ("serve demo --port -1", "--port must be at least 0"),
        ("serve demo --port 65536", "--port must be at most 65535"),
        ("serve demo --strict=yes", "--strict takes no value"),
        ("serve demo --strict true", "--strict takes no value"),
        ("serve demo --zebra", "--zebra. See 'mcp-replay serve --help'"),
        ("run demo --cmd python server.py -- x", "each of its arguments as --arg"),
        ("run demo --server python -- x", "For a command, use --cmd"),
        ("serve demo --scope a", "--scope needs a live server"),
        ("serve demo --speed fast", "--speed 'fast' is not a number"),
        ("serve demo --on-miss guess", "Choose from: error, tool-error, generate, live"),
        ("serve demo --journal=", "--journal: the path is empty"),
        ("serve demo --var ROOT", "--var: write it as NAME=VALUE"),
        ("serve demo --var A=1 --var A=2", "--var: A is given two values"),
        ("wrap mcp.json", "are required: --mode"),
        ("faults check", "name the scenario files"),
        ("demo -- x", "demo takes only options"),
        ("prompt exec x --cassette demo", "there is no command 'exec'"),
        ("show docs", "holds no cassette"),
    ],
)
def test_bad_usage(line, message):
    assert_refused(run_cli(*line.split()), 2, message)


def test_a_command_that_is_not_found_leaves_no_cassette(cassette):
    assert_refused(run_cli("record", cassette, "--", "no-such"), 3, "'no-such' was not found")
    assert not cassette.exists()


def test_a_command_that_cannot_be_run(tmp_path):
    (script := tmp_path / "server").write_text("no interpreter named")
    script.chmod(0o755)
    assert_refused(run_cli("proxy", "--", script), 3, "Exec format error")


def test_a_url_that_refuses_leaves_no_cassette(cassette):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        done = run_cli("record", cassette, "--url", f"http://me:pw@{address}/mcp")
    assert_refused(done, 3, f"cannot reach http://{address}: Connection refused")
    assert not cassette.exists()


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run_cli("serve", "demo", "--port", taken.getsockname()[1])
    assert_refused(done, 2, "the port is in use")


@pytest.mark.parametrize("words", [["--arg", PUPPET[1], "--arg", "-x"], [f"--args={PUPPET[1]},-x"]])
def test_cmd_with_arguments(words):
    with stdio("proxy", "--cmd", sys.executable, *words) as client:
        assert client.ask(call("a", {}, ["inspect"]))["result"]["argv"] == ["-x"]


def test_serving_on_stdio_imports_nothing_heavy():
    done = run_cli("serve", "demo", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "msgspec" in imported
    assert not imported & {"aiohttp", "structlog", "jsonschema", "rich", "yaml", "mcp"}


def test_a_person_who_types_a_stdio_command_is_told_what_it_waits_for():
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"\x04")
    done = subprocess.run(cli("serve", "demo"), stdin=terminal, capture_output=True, text=True)
    for each in (keyboard, terminal):
        os.close(each)
    assert (done.returncode, done.stdout, "give --port" in done.stderr) == (0, "", True)
    assert run_cli("serve", "demo").stderr == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tool", "list", "-f", "json"], "name the server"),
        (["show", "absent.jsonl", "--format=json"], "absent.jsonl"),
        (["-f", "json", "tool", "list", "--bogus"], "--bogus"),
        (["diff", "-fjson"], "are required: A, B"),
    ],
)
def test_a_usage_error_is_json_too(arguments, message):
    done = run_cli(*arguments)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert message in json.loads(done.stdout)["error"]["message"]


@pytest.mark.parametrize("naming", [["--url", "ws://localhost:1"], ["--", "WSS://localhost:1"]])
def test_websockets_are_said_to_be_unsupported(naming):
    done = run_cli("tool", "list", *naming)
    assert (done.returncode, "WebSockets are not supported" in done.stderr) == (2, True)


def test_the_value_of_a_mistyped_option_is_not_shown():
    done = run_cli("login", "--client-secert=plum-tree-4")
    assert_refused(done, 2, "Did you mean '--client-secret'?")
    assert "plum-tree-4" not in done.stderr


def test_options_may_stand_between_arguments():
    words = "tool", "call", "--porcelain", "a", "x=1", "--cmd", sys.executable, "y=2"
    done = run_cli(*words, "--args", f"{PUPPET[1]},-h", "--timeout", "0s")
    assert_refused(done, 2, "--timeout must be above 0")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["show", "demo"], 0),
        (["export", "demo"], 0),
        (["scrub", "--check", "demo", "--redact", "planner"], 1),
        (["tool", "call", "absent", "--cassette", "demo", "-f", "json"], 1),
        (["show", "absent.jsonl", "-f", "json"], 2),
        (
            [
                "run",
                "demo",
                "--",
                "sh",
                "-c",
                '"$@" > /dev/null',
                "sh",
                *CALLER,
                "{command}",
                "absent",
            ],
            1,
        ),
    ],
)
def test_the_status_stays_if_nobody_reads_the_output(arguments, status):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed:
        assert subprocess.call(cli(*arguments), stdout=closed, stderr=closed) == status


def test_a_client_command_takes_the_option_that_its_miss_advises():
    words = "tool", "call", "add_task", "title=Other", "--cassette", "demo"
    advice = run_cli(*words).stderr.partition("replay with: ")[2].splitlines()[0]
    assert run_cli(*words, *advice.split()).returncode == 0
