"""`show`, `scrub` and `check` on the tree that the pytest plugin writes."""

import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.notes import notes
from tests.support.processes import ROOT, run_cli
from tests.support.written import release, serving

OTHER = serving(release(status={"structuredContent": {"shop": "open"}}))
TESTS = f"""
import subprocess
import pytest
from tests.support.notes import CALLER

def use(server):
    subprocess.run([*CALLER, server.command, "status"], check=True)

@pytest.mark.mcp_replay(server={notes()!r})
@pytest.mark.parametrize("name", ["a", "b"])
def test_one(mcp_replay, name):
    use(mcp_replay)

@pytest.mark.mcp_replay(servers={{"notes": {notes()!r}, "shop": {OTHER!r}}})
def test_two(mcp_replay):
    use(mcp_replay["notes"])
    use(mcp_replay["shop"])
"""
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def recorded_suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    (folder / "test_it.py").write_text(TESTS)
    options = "--mcp-record-mode=once", "-o", f"pythonpath={ROOT}"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options], cwd=folder, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode()
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(recorded_suite, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(recorded_suite, tmp_path / "copy"))


def configured(**servers):
    entries = {name: {"command": each[0], "args": each[1:]} for name, each in servers.items()}
    with open("mcp.json", "w") as file:
        json.dump({"mcpServers": entries}, file)
    return "--config", "mcp.json"


def checked(*arguments):
    done = run_cli("check", "-f", "json", *arguments)
    results = json.loads(done.stdout).get("results", ())
    return done.returncode, len({each["cassette"] for each in results}), done.stderr


def test_show_has_a_timeline_for_each_test():
    lines = run_cli("show", "cassettes", "demo").stdout.decode().splitlines()
    assert sum(each.startswith("== ") for each in lines) == 4
    assert "== cassettes/test_it/test_two/" in lines
    shown = json.loads(run_cli("show", "cassettes", "--server", "shop", "-f", "json").stdout)
    assert {each["cassette"] for each in shown["events"]} == {
        "cassettes/test_it/test_two/shop.jsonl"
    }


def test_scrub_reaches_every_cassette():
    options = "cassettes", "--redact", "glad|open"
    found = json.loads(run_cli("scrub", *options, "--check", "-f", "json").stdout)["secrets"]
    assert len({each["file"] for each in found}) == 4
    assert run_cli("scrub", *options).returncode == 0
    assert run_cli("scrub", *options, "--check").returncode == 0


def test_check_sends_a_server_only_its_own_cassettes():
    status, count, log = checked("cassettes", "--", *notes())
    assert (status, count, "which are not checked: 1" in log) == (0, 3, True)
    status, _, log = checked("cassettes", "--", "true")
    assert (status, "none was recorded from this one" in log) == (2, True)


def test_check_pairs_a_tree_with_the_entries_of_a_file(monkeypatch):
    config = configured(notes=notes(), shop=OTHER)
    assert checked("cassettes", *config) == (0, 4, "")
    assert checked("cassettes", *config, "--server", "shop") == (0, 1, "")
    assert checked("cassettes", *configured(notes=notes()))[0] == 2
    monkeypatch.setenv("NOTES_CHANGES", "sad")
    config = configured(notes=notes(), shop=OTHER)
    assert checked("cassettes", *config, "--update")[0] == 0
    assert checked("cassettes", *config) == (0, 4, "")


def test_check_reports_shared_drift_once():
    shutil.rmtree("cassettes/test_it/test_two")
    done = run_cli("check", "cassettes", "--report-junit", "junit.xml", "--", *notes("sad"))
    printed = done.stdout.decode()
    assert (done.returncode, printed.count("drift "), "in 2 cassettes" in printed) == (1, 1, True)
    cases = [each.get("name") for each in ElementTree.parse("junit.xml").iter("testcase")]
    assert len(set(cases)) == len(cases)


def test_a_server_without_its_dashes_is_not_taken_for_a_cassette():
    done = run_cli("check", "cassettes", "python", "server.py")
    assert (done.returncode, "goes last, after --" in done.stderr) == (2, True)
