"""The official conformance suite cannot tell the recorder or the player from the server."""

import json
import re
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.processes import ROOT, Listener, listen

SUITE = ROOT / "tests/interop/node_modules/.bin/conformance"
SERVER = [sys.executable, "-m", "tests.interop.servers.conformance_server"]


def judge(url, revision, folder):
    """The status of each check, by scenario, id and occurrence."""
    command = [SUITE, "server", "--url", url, "--requirements", revision, "-o", folder]
    subprocess.run(command, capture_output=True, check=False)
    statuses = {}
    for report in folder.glob("*/checks.json"):
        scenario = re.sub(r"-\d{4}-\d\d-\d\dT.*", "", report.parent.name)
        seen = Counter()
        for check in json.loads(report.read_text()):
            seen[check["id"]] += 1
            statuses[scenario, check["id"], seen[check["id"]]] = check["status"]
    return statuses


@pytest.mark.parametrize(("revision", "least_passed"), [("2025-11-25", 75), ("2026-07-28", 150)])
def test_every_check_has_the_same_status(revision, least_passed, tmp_path):
    cassette = tmp_path / "suite.jsonl"
    with Listener(SERVER) as server:
        direct = judge(server.url, revision, tmp_path / "direct")
    with Listener(SERVER) as server, listen("record", cassette, "--url", server.url) as recorder:
        recorded = judge(recorder.url, revision, tmp_path / "recorded")
        assert recorder.stop() == 0
    with listen("serve", cassette) as player:
        replayed = judge(player.url, revision, tmp_path / "replayed")

    print(revision, Counter(direct.values()))
    assert Counter(direct.values())["SUCCESS"] >= least_passed
    assert recorded == direct
    assert replayed == direct
    assert player.process.returncode == 0, "the suite met a miss"
