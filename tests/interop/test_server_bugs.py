"""Samples of `make server-bugs` and of `make server-survey`."""

import pytest

from tests.interop import public_servers
from tests.interop.server_bugs import BUGS
from tests.support.chaos_server import server_report

pytestmark = pytest.mark.timeout(600)  # They install releases.


@pytest.mark.parametrize(
    ("report", "finding"), [("python-sdk 1152", "`crashed`"), ("servers 1884", "`crosstalk`")]
)
def test_only_the_buggy_release_fails(report, finding):
    bug = BUGS[report]
    assert [bug.outcome(*each, site="") for each in bug.releases()] == [finding, "passes"]


@pytest.mark.parametrize(
    ("name", "scenario", "verdict"),
    [
        ("memory", "parallel_writes", "lost-write"),
        ("python-2-http", "same_id_at_once", "crosstalk"),
    ],
)
def test_a_public_server_shows_its_bug(name, scenario, verdict):
    server = public_servers.load_servers()[name]
    public_servers.reset_data(server)
    assert public_servers.record(server, public_servers.plan_launch(server, "")).returncode == 0
    launch = public_servers.plan_launch(server, "")
    options = "--allow-writes", "--faults", scenario, "--protocol-version", "2025-11-25"
    naming = ["--url", launch.url] if launch.url else []
    report = server_report(server.cassette, *options, *naming, "--", *launch.command)
    assert [each["verdict"] for each in report["results"]] == [verdict]
