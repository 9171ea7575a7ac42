"""The npm package, packed and installed in an empty project."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.interop.peers import HERE
from tests.support.messages import lines_of, tools_in
from tests.support.notes import notes, takes_of
from tests.support.processes import ROOT

PACKAGES = (
    *("vitest@5.1.2", "jest@30.5.2", "typescript@7.1.2", "@types/node@26.6.12"),
    *("@modelcontextprotocol/sdk@1.32.3", "@modelcontextprotocol/client@2.6.0"),
)
GUIDE = (ROOT / "docs/typescript.md").read_text()
NAMES_TESTS = 'typeof require("node:test").getTestContext'
pytestmark = pytest.mark.timeout(900)


def run(project, *command, **variables):
    path = os.pathsep.join(
        (str(project / "node_modules/.bin"), str(Path(sys.executable).parent), os.environ["PATH"])
    )
    variables = os.environ | {"PATH": path, "SERVER": json.dumps(notes())} | variables
    return subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True)


def passes(project, *command):
    done = run(project, *command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def vitest(project, **variables):
    """The failures, by test."""
    options = "--testTimeout=120000", "--reporter=json", "--outputFile=report.json"
    done = run(project, "vitest", "run", "fixture", "guide0", *options, **variables)
    files = json.loads((project / "report.json").read_text())["testResults"]
    tests = [test for each in files for test in each["assertionResults"]]
    assert len(tests) == 14, done.stdout + done.stderr + str(files)
    return {each["title"]: each["failureMessages"] for each in tests if each["status"] != "passed"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = shutil.copytree(HERE / "js", tmp_path_factory.mktemp("npm") / "project")
    (project / "package.json").write_text('{"type": "module"}')
    clone = shutil.copytree(ROOT / "js", project.parent / "clone/js").parent
    pack, install = (shlex.split(each) for each in re.findall(r"(?m)^npm .*", GUIDE))
    passes(project, *(each.replace("path/to/mcp-replay", str(clone)) for each in pack))
    pinned = {each.rpartition("@")[0]: each for each in PACKAGES}
    passes(project, *(pinned.get(each, each) for each in install), "--ignore-scripts")

    # What follows happens on a machine that has only the project.
    shutil.rmtree(clone)
    shutil.rmtree(project / "node_modules")
    project = project.rename(project.with_name("checkout"))
    passes(project, "npm", "ci", "--ignore-scripts")
    passes(project, "npm", "install", "--ignore-scripts", *PACKAGES)
    return project


def test_the_package_has_the_licence(project):
    packed = project / "node_modules/mcp-replay/LICENSE"
    assert packed.read_text() == (ROOT / "LICENSE").read_text()


def test_an_old_node_is_told_so(project):
    age = 'Object.defineProperty(process.versions, "node", {value: "20.19.0"})'
    done = run(project, "node", "--input-type=commonjs", "-e", f'{age}; require("mcp-replay")')
    assert "Error: mcp-replay needs Node 22 or later, and this is Node 20.19.0" in done.stderr


def test_the_package_in_each_test_runner(project):
    shutil.copy(ROOT / "examples/planner_server.py", project / "server.py")
    for number, block in enumerate(re.findall(r"```ts\n(.*?)```", GUIDE, re.S)):
        (project / f"guide{number}.test.ts").write_text(block)

    options = (
        "--strict",
        "--module",
        "nodenext",
        "--target",
        "es2022",
        "--types",
        "node",
        "--allowJs",
        "--skipLibCheck",
    )
    passes(
        project, "tsc", *options, "--outDir", "built", *(each.name for each in project.glob("*.ts"))
    )
    passes(project, "node", "--test", "plain.test.cjs", "built/guide1.test.js")
    shutil.rmtree(project / "built")
    passes(
        project, "jest", "--testTimeout=120000", "--testMatch=**/plain.test.cjs", "--transform={}"
    )

    failures = vitest(project, SOURCE="live", CI="1")
    assert "no such cassette, and the record mode is none" in str(failures["url"])
    for variables in ({"SOURCE": "live"}, {"SOURCE": "recorded", "NOTES_CHANGES": "dying"}):
        failures = vitest(project, **variables)
        assert [each[:5] for each in failures] == ["FAILS"] * 5, failures
        assert "no recording of tools/call unknown" in str(failures["FAILS on a swallowed miss"])
    recorded = sorted(each.stem for each in project.glob("cassettes/fixture.test/**/*.jsonl"))
    assert recorded == ["a", "b", "sdk1-command", "sdk1-url", "sdk2-command", "sdk2-url"]


def moods(folder):
    """What the server said, for each take of each cassette."""
    return {
        each.stem: re.findall(r'"mood": ?"(\w+)"', each.read_text())
        for each in folder.rglob("*.jsonl")
    }


def again(project, *command):
    """Records with a server whose mood has changed."""
    return run(project, *command, SERVER=json.dumps(notes("sad")), MCP_REPLAY_RECORD_MODE="all")


def test_vitest_replaces_only_the_takes_of_tests_that_pass(project):
    command = "vitest", "run", "--testTimeout=120000", "keeping/"
    passes(project, *command)
    passes(project, *command)
    assert again(project, *command).returncode == 1
    found = moods(project / "keeping")
    twins = [name for name in found if name.lower().startswith(("get_url", "aux"))]
    assert [found.pop(name) for name in twins] == [["sad"]] * 3
    assert len({name.lower() for name in twins} - {"aux"}) == 3
    assert found == {
        "finished": ["glad"],
        "using-fails": ["glad"],
        "using-passes": ["sad"],
        "closed-fails": ["glad"],
        "retried": ["sad"],
        "shared": ["sad", "sad"],
    }
    takes = takes_of(lines_of(project / "keeping/shared.jsonl"))
    assert {each["settings"]["test"] for each in takes} == {
        "one.test.ts/shared",
        "two.test.ts/shared",
    }


@pytest.mark.parametrize("runner", ["node", "jest"])
def test_a_replay_that_is_disposed_of_waits_for_the_verdict(project, runner, monkeypatch):
    command = ("node", "--test", "disposing.cjs")
    if runner == "jest":
        command = "jest", "--testTimeout=120000", "--testMatch=**/disposing.cjs", "--transform={}"
    monkeypatch.setenv("CASSETTE", f"disposing/{runner}.jsonl")
    monkeypatch.setenv("MOOD", "glad")
    passes(project, *command)
    assert (again(project, *command).returncode, moods(project / "disposing")[runner]) == (
        1,
        ["glad"],
    )
    monkeypatch.setenv("MOOD", "sad")
    done = again(project, *command)
    if runner == "jest":
        assert (done.returncode, "Use withReplay" in done.stderr) == (1, True)
    else:
        assert (done.returncode, moods(project / "disposing")[runner]) == (0, ["sad"])


@pytest.mark.parametrize("runner", ["node", "jest", "vitest"])
def test_tests_that_share_a_cassette_replace_only_their_own_takes(project, runner, monkeypatch):
    shutil.copy(project / "sharing.cjs", project / "sharing.test.cjs")
    command, only = {
        "node": (["node", "--test"], "--test-name-pattern=second"),
        "jest": (["jest", "--testTimeout=120000", "--transform={}"], "-t=second"),
        "vitest": (["vitest", "run", "--testTimeout=120000", "--globals"], "-t=second"),
    }[runner]
    monkeypatch.setenv("CASSETTE", f"sharing/{runner}.jsonl")
    monkeypatch.setenv("MCP_REPLAY_RECORD_MODE", "all")
    for _ in "record", "replace":
        passes(project, *command, "sharing.test.cjs")
        assert moods(project / "sharing")[runner] == ["glad"] * 3
    if runner == "node" and "function" not in passes(project, "node", "-p", NAMES_TESTS):
        return
    assert again(project, *command, only, "sharing.test.cjs").returncode == 0
    assert moods(project / "sharing")[runner] == ["glad", "sad", "sad"]


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_a_test_does_not_replace_the_take_of_its_namesake(project, runner, monkeypatch):
    shutil.copy(project / "namesakes.cjs", project / "namesakes.test.cjs")
    command = {"jest": ["jest", "--transform={}"], "vitest": ["vitest", "run", "--globals"]}[runner]
    command += "--testTimeout=120000", "namesakes.test.cjs"
    monkeypatch.setenv("CASSETTE", str(cassette := project / f"namesakes/{runner}.jsonl"))
    monkeypatch.setenv("MCP_REPLAY_RECORD_MODE", "all")
    for _ in "record", "replace":
        passes(project, *command)
    done = run(project, *command, FAILING="status")
    assert "may be another test's" in done.stdout + done.stderr
    assert tools_in(cassette) == ["status", "count"]
