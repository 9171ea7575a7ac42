"""The hook into vcrpy's private parts works, or says that it does not."""

import subprocess
import sys

import pytest

from tests.support.processes import listen

PROGRAM = """
import sys, httpx2, vcr, vcr.stubs.httpx_stubs as stubs
from mcp_replay.runs import beside_vcr
{change}
beside_vcr.pass_through(sys.argv[1])
"""
READS_A_STREAM = """
with vcr.use_cassette("theirs.yaml") as cassette, httpx2.stream("GET", sys.argv[1]) as events:
    assert next(events.iter_lines()) == "event: endpoint"
assert len(cassette) == 0
"""


def run(program, url, folder):
    command = [sys.executable, "-c", program, url]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_stream_that_stays_open_passes_the_installed_release(tmp_path):
    with listen("serve", "demo") as server:
        done = run(PROGRAM.format(change="") + READS_A_STREAM, f"{server.base}/sse", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "change",
    [
        "del stubs._vcr_handle_async_request",
        "stubs._vcr_handle_request = lambda cassette, send, request: None",
        "vcr.cassette.Cassette.filter_request = lambda cassette, request: request",
    ],
)
def test_a_release_that_has_changed_gets_a_warning(change, tmp_path):
    done = run(PROGRAM.format(change=change), "http://127.0.0.1:1/mcp", tmp_path)
    assert done.returncode == 0
    assert "mcp-replay cannot keep this release of vcrpy" in done.stderr
