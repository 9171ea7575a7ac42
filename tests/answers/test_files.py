"""Written answers from YAML and Python files."""

import asyncio
import json

import psutil
import pytest
import yaml
from mcp import Client, StdioServerParameters

from tests.support.folders import agent, record, run, write_config
from tests.support.http import HttpSession, post
from tests.support.messages import STATELESS, call, request, tools_in
from tests.support.notes import CALLER, notes
from tests.support.processes import ROOT, cli, listen, run_cli, stdio, wait_for_exit
from tests.support.tools import said, serving, text, tool, write_cassette

FORMAT_1 = ROOT / "tests/fixtures/answers-1.yaml"


@pytest.fixture
def answers(tmp_path):
    def write(*entries, **more):
        (path := tmp_path / "answers.yaml").write_text(
            yaml.dump({"answers": list(entries), **more})
        )
        return path

    return write


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_an_sdk_client_gets_each_form_without_a_cassette(mode):
    command, *arguments = cli("serve", "--answers", FORMAT_1)

    async def use():
        async with Client(
            StdioServerParameters(command=command, args=arguments), mode=mode
        ) as client:
            listed = [each.name for each in (await client.list_tools()).tools]
            assert listed == ["get_weather", "pay", "broken"]
            weather = await client.call_tool("get_weather", {"city": "Oslo"})
            assert weather.content[0].text == "Rain, 4 °C"
            made = await client.call_tool("create_x", {"title": ["{{ 7 * 7 }}", None]})
            title = ["{{ 7 * 7 }}", None]
            note = 'n=["{{ 7 * 7 }}",null]'
            assert made.structured_content == {"id": 7, "title": title, "note": note}
            assert [(await client.call_tool("pay")).is_error for _ in "123"] == [False, True, False]
            read = await client.read_resource("file:///notes/a")
            assert read.contents[0].text == "Nothing in file:///notes/a yet."
            with pytest.raises(Exception, match="It broke"):
                await client.call_tool("broken")
            with pytest.raises(Exception, match="no written answer fits tools/call get_weather"):
                await client.call_tool("get_weather", {"city": "Rome"})

    asyncio.run(use())


def test_a_written_answer_comes_before_the_recording(cassette, answers):
    calls = ("put", {}, "put"), ("get", {}, "after")
    write_cassette(cassette, [tool("put", False), tool("get")], *calls)
    entries = (
        {"when": {"tool": "put"}, "tool_error": "No."},
        {"when": {"tool": "gett"}, "text": "x"},
    )
    path = answers(*entries, tools=[{"name": "extra"}])
    with serving(cassette, "--answers", path, "--strict") as client:
        listed = client.ask(request("tools/list"))["result"]["tools"]
        assert [each["name"] for each in listed] == ["put", "get", "extra"]
        assert [client.use("put"), client.use("get")] == ["No.", "after"]
        assert client.finish()[0] == 0
    assert (
        "no tool 'gett' is listed, and none is declared under 'tools'. Did you mean 'get'?"
        in client.stderr
    )
    assert "which a fault or a written answer may explain" in client.stderr
    assert "answers: 1 recorded, 0 near, 1 written, 0 generated, 0 live, 0 missed" in client.stderr


@pytest.mark.parametrize("command", ["proxy", "serve", "record"])
def test_a_live_server_never_gets_a_written_call(cassette, answers, notes_log, command):
    options = (
        *[cassette] * (command == "record"),
        "--answers",
        answers({"when": {"tool": "clear"}, "text": "Done"}),
    )
    with stdio(command, *options, "--", *notes()) as client:
        assert said(client.ask(call("clear"))) == "Done"
        assert list(map(said, client.ask([call("clear"), call("count", id=2)]))) == [
            "Done",
            '{"count": 0}',
        ]
        assert client.finish()[0] == 0
    assert notes_log() == ["start", "tools/list", "count"]
    assert command != "record" or tools_in(cassette) == ["count"]


def test_counters_are_reset_and_faults_hit_a_written_answer():
    with listen("serve", "--answers", FORMAT_1, "--faults", "rpc_error") as served:
        session = HttpSession(served.url)
        expected = [None, "Paid.", "The card was declined."]
        for _ in range(2):
            assert [said(session.ask(call("pay"))) for _ in expected] == expected
            assert post(f"{served.base}/reset", {}).status == 204


def test_an_answer_that_breaks_the_output_schema_gets_a_warning(cassette, answers):
    schemas = {
        "wrapped": {"properties": {"result": {"type": "string"}}},
        "bare": {"properties": {"n": {}}},
        "wrong": {"properties": {"n": {"type": "integer"}}},
    }
    write_cassette(cassette, [tool(name, output=each) for name, each in schemas.items()])
    path = answers({"when": {"tool": "wrong"}, "structured": {"n": "x"}}, {"text": "hi"})
    with serving(cassette, "--answers", path) as client:
        results = [client.ask(call(name))["result"] for name in schemas]
    assert results[0]["structuredContent"] == {"result": "hi"}
    warnings = [
        line.partition("outputSchema: ")[2]
        for line in client.stderr.splitlines()
        if "warning" in line
    ]
    assert warnings == ["it has no structured content", "$.n: 'x' is not of type 'integer'"]


@pytest.mark.parametrize(
    "template",
    ["{{ arguments.gone }}", "{{ tool.__class__.__mro__ }}", "{{ 1 / 0 }}", r"{{ '\ud800' }}"],
)
def test_a_template_that_fails_is_a_miss(answers, template):
    entries = (
        {"when": {"tool": "a"}, "structured": {"x": template}},
        {"text": "{{ arguments.items }}"},
    )
    with serving("--answers", answers(*entries)) as client:
        assert "its template failed" in client.ask(call("a"))["error"]["message"]
        assert client.use("b", items=[True]) == "[true]"
        assert client.finish()[0] == 1


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("txet: hi", "no key 'txet'. Did you mean 'text'?"),
        ("{tool: a, text: hi}", "It belongs under 'when:'"),
        ("{when: {tol: a}, text: hi}", "Did you mean 'tool'?"),
        ("{when: {tool: a, text: hi}}", "belongs beside 'when:'"),
        ("when: {tool: a}", "exactly one of text, structured"),
        ("{text: a, error: b}", "exactly one of"),
        ("text: {{ arguments.a }}", "Put a template in quotes"),
        ("structured: {a: {{ arguments.a }}}", "put a template in quotes"),
        ("text: '{{ argument.a }}'", "Did you mean 'arguments'?"),
        ("text: '{{ a'", "not a valid template"),
        ("error: {message: x}", "write it like {code"),
        ("{when: {uri: a}, tool_error: x}", "needs the method tools/call"),
    ],
)
def test_a_mistake_gets_its_line_and_a_suggestion(tmp_path, entry, message):
    (path := tmp_path / "a.yaml").write_text(f"answers:\n  - text: fine\n  - {entry}\n")
    done = run_cli("serve", "--answers", path)
    assert (done.returncode, "a.yaml:3: " in done.stderr, message in done.stderr) == (2, True, True)


FUNCTIONS = """
import functools, threading
from os.path import join
from mcp_replay import ToolError

_released = threading.Event()
print("noise")

@functools.cache
def add(a: int, b: int = 1):
    "Adds."
    print("more noise")
    return {"sum": a + b}

async def pay():
    raise ToolError("Declined")

def wait():
    return _released.wait()

def release():
    _released.set()
"""


def test_the_functions_of_a_file_answer_their_tools(tmp_path):
    (path := tmp_path / "tools.py").write_text(FUNCTIONS)
    with serving("--answers", path) as client:
        listed = {
            each["name"]: each for each in client.ask(request("tools/list"))["result"]["tools"]
        }
        assert listed.keys() == {"add", "pay", "wait", "release"}
        assert (listed["add"]["description"], listed["add"]["inputSchema"]["required"]) == (
            "Adds.",
            ["a"],
        )
        assert [client.use("add", a=2, other=0), client.use("pay")] == ['{"sum":3}', "Declined"]
        assert "TypeError" in client.ask(call("add"))["error"]["message"]
        client.send(call("wait", id=5), call("release", id=6))
        status, lines = client.finish()
    assert (status, sorted(json.loads(each)["id"] for each in lines)) == (1, [5, 6])


def test_the_printed_file_gives_the_recorded_answers(cassette, tmp_path):
    structured = text("x") | {
        "structuredContent": {"a": "{{ b }}", "n": "12", "t": "true", "e": ""}
    }
    image = {"content": [{"type": "image", "data": "AA==", "mimeType": "image/png"}]}
    results = {
        "a[1]": text("{% x %} {{{y}}} {# z\r\n\x1b\u2028 no: 1\n"),
        "b": structured,
        "c": image,
    }
    tools = [*map(tool, results), tool("d", output={"required": ["n"], "type": "object"})]
    write_cassette(cassette, tools, *((name, {}, each) for name, each in results.items()))
    (path := tmp_path / "a.yaml").write_bytes(run_cli("answers", cassette).stdout)
    with serving("--answers", path) as client:
        assert client.ask(request("tools/list"))["result"]["tools"] == tools
        given = {name: client.ask(call(name))["result"] for name in (*results, "d")}
    assert given["a[1]"]["content"] == results["a[1]"]["content"]
    assert given["b"]["structuredContent"] == structured["structuredContent"]
    assert (given["c"], "warning" in client.stderr) == (image, False)


def test_an_answer_may_be_for_one_server_of_a_folder(tmp_path, answers):
    write_config(tmp_path)
    live = record(tmp_path, client=agent("a/status", "b/status"))
    printed = run_cli("answers", tmp_path / "tapes").stdout
    (tmp_path / "all.yaml").write_bytes(printed.replace(b"mood: sad", b"mood: calm"))
    done = run(tmp_path, "--answers", "all.yaml", client=agent("a/status", "b/status"))
    assert (done.returncode, done.stdout) == (0, live.replace(b"sad", b"calm"))
    assert done.stderr.endswith("0 recorded, 0 near, 2 written, 0 generated, 0 live, 0 missed\n")


def test_chaos_needs_no_cassette(answers):
    options = "--answers", answers({"structured": {"n": 1}}), "--faults", "crlf", "-f", "json"
    done = run_cli("chaos", *options, "--", *CALLER, "{command}", "count")
    [result] = json.loads(done.stdout)["results"]
    assert (result["verdict"], "--answers=" in result["reproduce"]) == ("recovered", True)


def test_any_json_value_is_structured_content_in_the_stateless_era(answers):
    values = {"list": ["alice", "bob"], "number": 0, "word": "x", "no": False, "nothing": None}
    entries = [{"when": {"tool": name}, "structured": each} for name, each in values.items()]
    listed = {"name": "list", "outputSchema": {"type": "array"}}
    with serving("--answers", answers(*entries, tools=[listed])) as client:
        for name, content in values.items():
            assert client.ask(call(name, **STATELESS))["result"]["structuredContent"] == content
            assert "structuredContent" not in client.ask(call(name))["result"]
        for meta in (STATELESS, {}):
            tools = client.ask(request("tools/list", **meta))["result"]["tools"]
            assert ("outputSchema" in tools[0]) is bool(meta)
    assert "warning" not in client.stderr


@pytest.mark.slow
def test_a_template_past_a_limit_is_a_miss_that_says_which(answers):
    loop = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    reasons = {
        "{{ 9 ** 99999 }}": "too many digits",
        "n: {{ 9 ** 99999 }}": "too many digits",
        "{{ 9 ** (9 ** 9) }}": "more than 3 s",
        loop: "more than 3 s",
        "{{ 'x' * 500000000 }}": "256 MB",
        "{{ 'x' | center(2000000000) }}": "256 MB",
        "{{ 'x'.ljust(10 ** 15) }}": "256 MB",
        "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}": "recursion",
    }
    entries = [{"when": {"tool": f"t{n}"}, "structured": e} for n, e in enumerate(reasons)]
    with serving("--answers", answers(*entries, {"text": "{{ 6 * 7 }}"})) as client:
        for number, reason in enumerate(reasons.values()):
            assert reason in client.ask(call(f"t{number}"))["error"]["message"]
            assert client.use("other") == "42"
        [worker] = psutil.Process(client.process.pid).children()
        assert client.finish()[0] == 1
    assert "Traceback" not in client.stderr
    wait_for_exit(worker.pid)


def test_a_filter_that_gives_an_iterator_gives_a_list(answers):
    structured = {"all": "{{ {'names': arguments.names | map('upper')} }}"}
    with serving("--answers", answers({"structured": structured})) as client:
        assert client.use("a", names=["x", "y"]) == '{"all":{"names":["X","Y"]}}'
