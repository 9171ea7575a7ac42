"""`capture` in the npm package, packed and installed in an empty project."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from tests.interop.peers import HERE
from tests.interop.test_npm_package import PACKAGES, passes, run
from tests.support.processes import ROOT

pytestmark = pytest.mark.timeout(300)
CONFIG = """export default { test: {
  include: ["capture/*.mjs"],
  testTimeout: 120000,
  setupFiles: process.env.HAS_SETUP ? ["mcp-replay/capture/vitest"] : [],
} };"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    project = tmp_path_factory.mktemp("capture")
    (project / "package.json").write_text('{"type": "module"}')
    (project / "vitest.config.js").write_text(CONFIG)
    packed = passes(project, "npm", "pack", ROOT / "js").strip()
    needed = (each for each in PACKAGES if each.startswith(("vitest", "@modelcontextprotocol")))
    passes(
        project, "npm", "install", "--ignore-scripts", "--prefer-offline", f"./{packed}", *needed
    )

    # One copy of the SDK where none is looked for, and a framework that has a later release.
    sdk = project / "node_modules/@modelcontextprotocol/sdk"
    shutil.copytree(sdk / "dist/esm", project / "vendored")
    framework = project / "node_modules/framework"
    later = framework / "node_modules/@modelcontextprotocol/sdk"
    shutil.copytree(sdk / "dist/esm", later / "dist/esm")
    described = json.loads((sdk / "package.json").read_text()) | {"version": "3.0.0"}
    (later / "package.json").write_text(json.dumps(described))
    (framework / "package.json").write_text('{"type": "module", "main": "index.js"}')
    (framework / "index.js").write_text(
        'export * from "@modelcontextprotocol/sdk/client/stdio.js";'
    )
    return project


@pytest.fixture
def project(installed, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("NOT_GIVEN", "to the server")
    shutil.rmtree(installed / "capture", ignore_errors=True)
    shutil.copytree(HERE / "js/capture", installed / "capture")
    return installed


def outcome(project, runner, file, *, has_setup=True, **variables):
    """The failures by test, and all that was printed."""
    if runner == "vitest":
        command = "vitest", "run", "--reporter=default", "--reporter=junit", "--outputFile=out.xml"
    else:
        command = "node", "--test", "--test-reporter=junit", "--test-reporter-destination=out.xml"
        command += "--test-reporter=tap", "--test-reporter-destination=stdout"
        command += ("--import", "mcp-replay/capture/node") * has_setup
    (project / "capture/live.log").write_text("")
    done = run(project, *command, f"capture/{file}.mjs", HAS_SETUP="1" * has_setup, **variables)
    tests = list(ElementTree.parse(project / "out.xml").iter("testcase"))
    failures = {
        each.get("name"): " ".join(each.itertext()) for each in tests if each.findall("failure")
    }
    assert tests, done.stdout + done.stderr
    assert bool(done.returncode) == bool(failures), done.stdout + done.stderr
    return failures, done.stdout + done.stderr


def cassettes(folder):
    found = folder.rglob("*.jsonl")
    return {each.relative_to(folder).as_posix()[:-6]: each.read_text() for each in found}


def was_live(project):
    return bool((project / "capture/live.log").read_text())


@pytest.mark.parametrize("runner", ["vitest", "node"])
def test_one_line_captures_an_unchanged_suite(project, runner):
    assert outcome(project, runner, "unchanged")[0] == {}
    assert was_live(project)
    recorded = cassettes(project / "capture/cassettes/unchanged")
    each_sdk = (
        *("stdio/live", "http/localhost", "http/localhost-2", "sign-in/localhost"),
        *(f"unreachable/{e}.unreachable" for e in ("no-such-server", "localhost", "localhost-2")),
    )
    assert {name for name in recorded if not name.startswith("own")} == {
        f"sdk{major}-{name}" for major in (1, 2) for name in each_sdk
    }
    assert not re.search("hunter2|s3cret", str(recorded))

    assert outcome(project, runner, "unchanged", CI="1")[0] == {}
    assert not was_live(project)
    assert cassettes(project / "capture/cassettes/unchanged") == recorded


@pytest.mark.parametrize("runner", ["vitest", "node"])
def test_a_connection_that_cannot_be_captured_fails_its_test(project, runner):
    failures, printed = outcome(project, runner, "refused")
    failures.pop("capture/refused.mjs", None)
    expected = {
        "a WebSocket": "a WebSocket connection cannot be captured",
        "another HTTP library": "the transport's own `fetch`",
        "an unknown copy over stdio": "cannot hook this copy of the SDK: it is bundled",
        "an unknown copy over mcp": "cannot hook this copy of the SDK: it is bundled",
        "a later release": "it is @modelcontextprotocol/sdk 3.0.0",
        "a shared connection": "opened before this test",
    }
    assert failures.keys() == expected.keys(), printed
    assert all(text in failures[name] for name, text in expected.items()), failures
    assert "a connection was opened outside any test" in printed
    # The other HTTP library has its socket before we hear of the request.
    assert (project / "capture/live.log").read_text() in ("", "connection\n")


def test_a_sandbox_is_refused(project):
    done = run(project, "vitest", "run", "--pool=vmThreads", "unchanged", HAS_SETUP="1")
    assert "capture needs the pool forks or threads, not vmThreads" in done.stdout + done.stderr
    assert done.returncode == 1


def test_blocks_capture_without_a_setup_line(project):
    for source in "live", "recorded":
        assert outcome(project, "node", "blocks", has_setup=False, SOURCE=source)[0] == {}
        assert was_live(project) == (source == "live")
    recorded = cassettes(project / "blocks")
    assert recorded.keys() == {"serve/localhost", "sse/localhost", "mcp/localhost"}

    again = {"SOURCE": "live", "MOOD": "sad", "MCP_REPLAY_RECORD_MODE": "all"}
    assert len(outcome(project, "node", "blocks", has_setup=False, **again)[0]) == 2
    assert cassettes(project / "blocks") == recorded


def test_the_fixture_captures_with_its_options(project):
    assert outcome(project, "vitest", "asked", SOURCE="live")[0] == {}
    recorded = cassettes(project / "capture/cassettes/asked")
    assert (len(recorded), "glad" in recorded["options/localhost"]) == (4, False)

    failures, _ = outcome(project, "vitest", "asked", has_setup=False)
    assert "no recording of tools/call other" in failures.pop("a swallowed miss")
    assert ["side by side" in each for each in failures.values()] == [True, True]
    assert not was_live(project)


def test_node_replaces_only_the_cassettes_of_tests_that_pass(project):
    assert outcome(project, "node", "verdicts")[0] == {}
    outcome(project, "node", "verdicts", MOOD="sad", MCP_REPLAY_RECORD_MODE="all")
    recorded = cassettes(project / "capture/cassettes/verdicts")
    assert len(recorded) == 6
    assert [name for name, text in recorded.items() if "sad" in text] == ["passes/localhost"]

    checking = {"MCP_REPLAY_RECORD_MODE": "check", "IS_IDLE": "1"}
    failures, _ = outcome(project, "node", "verdicts", **checking)
    assert list(failures) == ["passes"]
    assert "no connection was opened to its server" in failures["passes"]
