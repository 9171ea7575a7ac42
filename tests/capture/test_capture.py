"""`--mcp-capture` on suites that know nothing of mcp-replay."""

import shutil
import sys

import pytest

from tests.support.chaos_server import careful
from tests.support.processes import Listener, listen

pytestmark = pytest.mark.slow
REPLAY = "--mcp-record-mode=none"


def test_each_transport_is_recorded_and_then_replayed_with_no_server(suite, recorded, monkeypatch):
    run = suite("""
from concurrent.futures import ThreadPoolExecutor
from mcp.server.mcpserver import MCPServer

def test_all():
    assert call(stdio(env={"CAREFUL_FLAWS": os.getenv("FLAWS", "")})) == "tea"
    assert call(os.environ["HTTP"]) == "tea"
    with ThreadPoolExecutor() as pool:
        assert pool.submit(call, sse_client(os.environ["SSE"])).result() == "tea"

def test_in_memory():
    server = MCPServer("x")
    server.tool(name="echo")(lambda text: text)
    assert call(server) == "tea"

    async def over_asgi():
        app = server.streamable_http_app()
        async with server.session_manager.run():
            http = httpx2.AsyncClient(transport=httpx2.ASGITransport(app))
            transport = streamable_http_client("http://127.0.0.1:9/mcp", http_client=http)
            return await calling(transport, "echo", {"text": "tea"})
    assert asyncio.run(over_asgi()) == "tea"

def test_nothing():
    pass
""")
    with Listener(careful("http")) as http, Listener(careful("sse")) as sse:
        monkeypatch.setenv("HTTP", http.url)
        monkeypatch.setenv("SSE", sse.url)
        run().assert_outcomes(passed=3)
    before = recorded()
    assert set(before) == {f"test_all/{e}.jsonl" for e in ("careful", "localhost", "localhost-2")}
    monkeypatch.setenv("FLAWS", "dies_on_call")
    monkeypatch.setenv("HTTP", "http://localhost:9/mcp")
    run(REPLAY, "-n", "2").assert_outcomes(passed=3)
    assert recorded() == before


def test_a_miss_and_a_missing_cassette_fail_though_the_error_is_caught(suite, monkeypatch):
    run = suite("""
def test_it():
    try:
        call(stdio(), text=os.environ["TEXT"])
    except Exception:
        pass
""")
    monkeypatch.setenv("TEXT", "tea")
    (result := run(REPLAY)).assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*careful.jsonl: no such cassette, and the record mode is none*"])
    run().assert_outcomes(passed=1)
    monkeypatch.setenv("TEXT", "coffee")
    (result := run()).assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*mcp-replay: miss: *"])


def test_the_server_gets_its_settings_and_the_cassette_no_secret(suite, recorded, pytester):
    pytester.makepyfile(
        probe="""
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    seen = json.dumps([os.getcwd(), os.getenv("API_KEY"), os.getenv("PYTEST_CURRENT_TEST")])
    result = {"protocolVersion": "2025-11-25", "capabilities": {}, "tools": []}
    result["serverInfo"] = {"name": "", "version": ""}
    result["content"] = [{"type": "text", "text": seen}]
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
    )
    run = suite("""
import json, mcp_replay

def test_it(tmp_path):
    command = [sys.executable, os.path.join(os.path.dirname(__file__), "probe.py")]
    key = "hunter-two-hunter-two" if mcp_replay.is_recording else "dummy-dummy-dummy"
    server = stdio(command=command, cwd=tmp_path, env={"API_KEY": key})
    folder, seen, inherited = json.loads(call(server))
    assert (folder, inherited) == (str(tmp_path), None)
    assert seen == key or not mcp_replay.is_recording
""")
    run().assert_outcomes(passed=1)
    [text] = recorded().values()
    assert not any(each in text for each in ("hunter-two", str(pytester.path)))
    (pytester.path / "probe.py").unlink()
    moved = shutil.copytree(pytester.path, pytester.path.with_name("another checkout"))
    run(REPLAY, moved / "test_app.py", f"--basetemp={moved}/temp").assert_outcomes(passed=1)


def test_the_clients_headers_reach_the_server_and_a_refusal_is_replayed(
    suite, recorded, monkeypatch
):
    run = suite("""
def with_token(token):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"})
    return streamable_http_client(os.environ["URL"], http_client=http)

def test_it():
    with pytest.raises(Exception):
        call(with_token("wrong-wrong-wrong"), "list_tasks", x=1)
    assert "tasks" in asyncio.run(calling(with_token(os.environ["KEY"]), "list_tasks", {}))
""")
    monkeypatch.setenv("KEY", "hunter-two-hunter-two")
    with listen("serve", "demo", "--require-auth", "bearer", "--token-env", "KEY") as server:
        monkeypatch.setenv("URL", server.url)
        run().assert_outcomes(passed=1)
    assert len(recorded()) == 2
    assert "hunter-two" not in str(recorded())
    monkeypatch.setenv("KEY", "dummy")
    run(REPLAY).assert_outcomes(passed=1)


def test_the_client_signs_in_by_itself_and_a_replay_needs_no_sign_in(suite, recorded, monkeypatch):
    run = suite("""
import mcp_replay, urllib.parse
from mcp.client.auth import AuthorizationCodeResult, OAuthClientProvider
from mcp.shared.auth import OAuthClientMetadata

class Storage:
    tokens = client = None
    async def get_tokens(self): return self.tokens
    async def set_tokens(self, tokens): self.tokens = tokens
    async def get_client_info(self): return self.client
    async def set_client_info(self, client): self.client = client

def test_it():
    found, storage, url = {}, Storage(), os.environ["URL"]
    async def visit(link):
        back = httpx2.get(link).headers["location"]
        found.update(urllib.parse.parse_qsl(back.partition("?")[2]))
    async def come_back():
        return AuthorizationCodeResult(**found)
    about = OAuthClientMetadata(redirect_uris=["http://127.0.0.1:9/back"])
    auth = OAuthClientProvider(url, about, storage, visit, come_back)
    transport = streamable_http_client(url, http_client=httpx2.AsyncClient(auth=auth))
    assert "tasks" in asyncio.run(calling(transport, "list_tasks", {}))
    assert (storage.tokens is not None) == mcp_replay.is_recording
    if storage.tokens:
        open("token", "w").write(storage.tokens.access_token)
""")
    with listen("serve", "demo", "--require-auth", "oauth") as server:
        monkeypatch.setenv("URL", server.url)
        run().assert_outcomes(passed=1)
    with open("token") as token:
        assert token.read() not in str(recorded())
    run(REPLAY).assert_outcomes(passed=1)


def test_a_connection_that_failed_fails_again(suite, recorded, monkeypatch):
    run = suite("""
def test_no_program():
    with pytest.raises(FileNotFoundError):
        call(stdio(command=["no-such-program"]))

def test_no_server():
    with pytest.RaisesGroup(httpx2.ConnectError, flatten_subgroups=True, allow_unwrapped=True):
        call(os.environ["DOWN"])

def test_it_exits():
    with pytest.raises(Exception):
        call(stdio(command=[sys.executable, "-c", "import os; exit(3)"]))

def test_not_found():
    with pytest.raises(httpx2.HTTPStatusError, match="404"):
        call(sse_client(os.environ["UP"].replace("/sse", "/other")))
""")
    with Listener(careful("sse")) as up:
        monkeypatch.setenv("DOWN", "http://127.0.0.1:9/mcp")
        monkeypatch.setenv("UP", up.url)
        run().assert_outcomes(passed=4)
        run("--mcp-record-mode=check").assert_outcomes(passed=4)
    before = recorded()
    assert {"test_no_server/localhost.unreachable.jsonl", "test_it_exits/server.jsonl"} < set(
        before
    )
    with Listener(careful("http")) as now_up:
        monkeypatch.setenv("DOWN", now_up.url)
        run(REPLAY).assert_outcomes(passed=4)
    assert recorded() == before


def test_an_outage_replaces_no_recording(suite, recorded, monkeypatch):
    run = suite("""
def test_it():
    try:
        call(os.environ["URL"])
    except Exception:
        pass
""")
    with Listener(careful("http")) as server:
        monkeypatch.setenv("URL", server.url)
        run().assert_outcomes(passed=1)
    before = recorded()
    (result := run("--mcp-record-mode=all")).assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*could not be recorded: cannot reach the server*"])
    assert recorded() == before


def test_servers_that_are_alike_keep_their_cassettes_in_any_order(suite, monkeypatch):
    run = suite("""
def test_it():
    for word in os.environ["ORDER"].split():
        assert call(stdio(word), text=word) == word
""")
    for order, outcome in (("a b", "passed"), ("b a", "passed"), ("a c", "failed")):
        monkeypatch.setenv("ORDER", order)
        (result := run()).assert_outcomes(**{outcome: 1})
    result.stdout.fnmatch_lines(["*was recorded from another server*"])


def test_a_wider_fixture_is_recorded_by_itself_or_refused(suite, recorded):
    run = suite("""
@pytest.fixture(scope="module")
def menu():
    return call(stdio())

@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"

@pytest.fixture(scope="module")
async def shared():
    async with Client(stdio()) as client:
        yield client

@pytest.mark.parametrize("number", [1, 2])
def test_brief(menu, number):
    assert menu == "tea"

@pytest.mark.anyio
@pytest.mark.parametrize("number", [1, 2])
async def test_shared(shared, number):
    pass

@pytest.mark.mcp_replay(capture=False)
def test_live():
    assert call(stdio()) == "tea"
""")
    (result := run()).assert_outcomes(passed=3, errors=2)
    result.stdout.fnmatch_lines(["*the module fixture shared keeps a connection open*"])
    assert set(recorded()) == {"fixture-menu/careful.jsonl"}
    run(REPLAY, "-k", "brief and 2").assert_outcomes(passed=1)


def test_a_connection_outside_any_test_fails_the_run(suite):
    result = suite("""
try:
    call(stdio())
except Exception:
    pass

def test_it():
    pass
""")()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*a connection was opened outside any test*"])


def test_the_marker_and_the_fixture_work_with_capture(suite, recorded, monkeypatch):
    run = suite("""
@pytest.mark.mcp_replay(capture=True, faults=os.getenv("FAULTS"), allow_misses=True)
def test_marked(mcp_replay):
    assert mcp_replay.is_recording == ("FAULTS" not in os.environ)
    assert call(stdio("a"), "area", box={}) == "[]"
    mcp_replay.answer("double", text="written")
    assert call(stdio("b"), "double", number=2) == "written"
    call(stdio("b"))
    assert [each.server for each in mcp_replay.calls] == ["careful", "careful-2", "careful-2"]
    mcp_replay["careful-2"].assert_called("echo", {"text": "tea"})
    mcp_replay["careful"].assert_not_called("echo")

@pytest.mark.mcp_replay(capture=True, server=CAREFUL)
def test_with_the_fixture(mcp_replay):
    assert call(stdio(command=[mcp_replay.command])) == call(mcp_replay.url) == "tea"

def test_unmarked():
    assert call(stdio()) == "tea"
""")
    run(capture=()).assert_outcomes(passed=3)
    assert set(recorded()) == {
        *("test_marked/careful.jsonl", "test_marked/careful-2.jsonl", "test_with_the_fixture.jsonl")
    }
    for tool, outcome in (("echo", "passed"), ("greet", "failed")):
        with open("mine.yaml", "w") as scenario:
            scenario.write(f"faults: [{{kind: crlf, when: {{tool: {tool}}}}}]")
        monkeypatch.setenv("FAULTS", "mine.yaml")
        run("-k", "test_marked", capture=()).assert_outcomes(**{outcome: 1})


def test_the_with_block_captures_and_raises_after_a_miss(suite, pytester):
    run = suite("""
import mcp_replay

def test_it():
    for is_recording in (True, False):
        with mcp_replay.serve("tapes", capture=True) as replay:
            assert replay.is_recording == is_recording
            flaws = "" if is_recording else "dies_on_call"
            assert call(stdio(env={"CAREFUL_FLAWS": flaws})) == "tea"
        replay.assert_called("echo", times=1)

    async def miss():
        async with mcp_replay.serve("tapes", capture=True):
            with pytest.raises(Exception):
                await calling(stdio(), "echo", {"text": "coffee"})
    with pytest.raises(mcp_replay.McpReplayError, match="miss"):
        asyncio.run(miss())
    assert call(stdio(), text="live") == "live"
""")
    run(capture=()).assert_outcomes(passed=1)
    assert [each.name for each in (pytester.path / "tapes").iterdir()] == ["careful.jsonl"]


def test_a_release_that_cannot_be_hooked_is_refused(pytester):
    pytester.makeconftest(
        "import mcp.client.stdio\nmcp.client.stdio.stdio_client = lambda server: 1"
    )
    pytester.makeini("[pytest]\nmcp_capture = true")
    pytester.makepyfile("def test_it(): pass")
    result = pytester.run(sys.executable, "-m", "pytest")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*capture cannot hook mcp 2*It works with mcp 1.10 to 2.x"])


def test_only_a_captured_run_finds_a_servers_cassette_unused(suite, recorded, monkeypatch):
    run = suite("""
@pytest.fixture(scope="module")
def menu():
    return call(stdio())

def test_it(menu):
    for word in os.environ["SERVERS"].split():
        call(stdio(word))
""")
    monkeypatch.setenv("SERVERS", "a b")
    run().assert_outcomes(passed=1)
    monkeypatch.setenv("SERVERS", "a")
    run("--mcp-unused-cassettes=delete", capture=()).assert_outcomes(passed=1)
    assert len(recorded()) == 3
    run("--mcp-unused-cassettes=delete").assert_outcomes(passed=1)
    assert set(recorded()) == {"fixture-menu/careful.jsonl", "test_it/careful.jsonl"}


def test_the_mode_check_finds_drift_and_a_server_that_is_no_longer_used(
    suite, recorded, monkeypatch, tmp_path
):
    run = suite("""
def test_notes():
    call(stdio(env={"CAREFUL_NOTES": os.environ["NOTES"]}), "list_notes")

def test_captured():
    if "IDLE" not in os.environ:
        call(stdio())

@pytest.mark.mcp_replay(server=CAREFUL)
def test_named(mcp_replay):
    if "IDLE" not in os.environ:
        call(mcp_replay.url)
""")
    (notes := tmp_path / "notes").write_text("tea")
    monkeypatch.setenv("NOTES", str(notes))
    run().assert_outcomes(passed=3)
    before = recorded()
    run("--mcp-record-mode=check").assert_outcomes(passed=3)
    notes.write_text("coffee")
    monkeypatch.setenv("IDLE", "1")
    (result := run("--mcp-record-mode=check")).assert_outcomes(passed=2, failed=1, errors=2)
    for text in ("drift: ", "no connection was opened to its server", "sent the server nothing"):
        assert text in result.stdout.str()
    assert recorded() == before

    monkeypatch.delenv("IDLE")
    run("--mcp-record-mode=all").assert_outcomes(passed=3)
    old, new = (set("".join(each.values()).splitlines()) for each in (before, recorded()))
    assert ["coffee" in each for each in new - old] == [True]


def test_an_expected_failure_is_recorded_and_hides_no_miss(suite, recorded, monkeypatch):
    run = suite("""
@pytest.mark.xfail
def test_it():
    assert call(stdio(), text=os.getenv("TEXT", "tea")) == "cake"
""")
    (result := run(REPLAY)).assert_outcomes(failed=1)
    assert "asyncio" not in result.stdout.str()
    run().assert_outcomes(xfailed=1)
    assert set(recorded()) == {"test_it/careful.jsonl"}
    run(REPLAY).assert_outcomes(xfailed=1)
    unchecked = run("--mcp-record-mode=check", capture=())
    assert (unchecked.ret, "no cassette was checked" in unchecked.stdout.str()) == (1, True)
    monkeypatch.setenv("TEXT", "coffee")
    run(REPLAY).assert_outcomes(failed=1)
    assert run("--mcp-record-mode=check").ret == 1


def test_a_test_that_skips_itself_is_recorded_and_owes_no_fault(suite, monkeypatch):
    run = suite("""
@pytest.mark.mcp_replay(faults=os.getenv("FAULTS"))
def test_it():
    pytest.skip(call(stdio()))
""")
    run().assert_outcomes(skipped=1)
    monkeypatch.setenv("FAULTS", "rate_limit")  # It needs HTTP.
    run(REPLAY).assert_outcomes(skipped=1)


def test_each_instance_and_the_teardown_of_a_wider_fixture_have_a_folder(suite, recorded):
    run = suite("""
@pytest.fixture(scope="module", params=["tea", "coffee"])
def drink(request):
    return request.param

@pytest.fixture(scope="module")
def served(drink):
    yield call(stdio(), text=drink)
    call(stdio(), text="bye")

@pytest.fixture(scope="module")
def given(request):
    return call(stdio(), text=request.param)

def test_served(served, drink):
    assert served == drink

@pytest.mark.parametrize("given", ["a"], indirect=True)
def test_a(given):
    assert given == "a"

@pytest.mark.parametrize("given", ["b"], indirect=True)
def test_b(given):
    assert given == "b"
""")
    run().assert_outcomes(passed=4)
    assert [name.partition("-")[0] for name in recorded()] == ["fixture"] * 6
    run(REPLAY, "-k", "coffee or test_b").assert_outcomes(passed=2)


def test_servers_that_differ_only_in_a_variable_keep_their_answers(suite, monkeypatch, tmp_path):
    run = suite("""
def test_it():
    for word in os.environ["ORDER"].split():
        notes = os.path.join(os.environ["FOLDER"], word)
        assert call(stdio(env={"CAREFUL_NOTES": notes}), "list_notes") == word
""")
    monkeypatch.setenv("FOLDER", str(tmp_path))
    for word in "ab":
        (tmp_path / word).write_text(word)
    for order in ("a b", "b a", "b"):
        monkeypatch.setenv("ORDER", order)
        run().assert_outcomes(passed=1)


def test_a_secret_of_one_connection_is_in_no_other_cassette(suite, recorded, monkeypatch):
    run = suite("""
def test_it():
    call(stdio("a"), text="early Zq81kfLw02SECRETa")
    call(stdio("b", env={"API_KEY": "Zq81kfLw02SECRETa"}))
    http = httpx2.AsyncClient(auth=("ada", "Zq81SECRETb"), cookies={"sid": "Zq81kfLw02SECRETc"})
    transport = streamable_http_client(os.environ["URL"], http_client=http)
    call(transport, text="a Zq81SECRETb b Zq81kfLw02SECRETc c Zq81kfLw02SECRETa")
""")
    with Listener(careful("http")) as server:
        monkeypatch.setenv("URL", server.url)
        run().assert_outcomes(passed=1)
    assert (len(recorded()), "SECRET" in str(recorded())) == (3, False)


def test_a_file_that_the_client_gives_as_stderr_is_written_in_a_replay_too(suite, recorded):
    run = suite("""
def test_it(tmp_path):
    script = 'echo "ready with $API_KEY" >&2; exec "$@"'
    words, env = ["-c", script, "sh", *CAREFUL], {"API_KEY": "hunter-two-hunter-two"}
    with open(tmp_path / "log", "w") as log:
        call(stdio_client(StdioServerParameters(command="sh", args=words, env=env), errlog=log))
    assert (tmp_path / "log").read_text().count("ready with ") == 1
""")
    for mode in ("once", "none", "check"):
        run(f"--mcp-record-mode={mode}").assert_outcomes(passed=1)
    assert (len(recorded()), "hunter-two" in str(recorded())) == (2, False)
