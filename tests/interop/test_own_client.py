"""Our own client, under every fault and on the reference servers."""

import json

import pytest

from tests.interop.peers import reference_server
from tests.support.chaos import chaos, failures
from tests.support.client import in_each_era, printed
from tests.support.processes import cli, run_cli

EVERYTHING = "--", *reference_server("everything", "stdio")


@in_each_era
@pytest.mark.parametrize(
    "naming", [("--cmd", "{command}"), ("--url", "{url}")], ids=["stdio", "http"]
)
def test_it_passes_the_whole_catalogue(naming, version):
    plan = "plan_project", "goal=a website", "--elicit-stub", '{"weeks": 2}', "--follow-plan"
    pin = ["--protocol-version", version] * (version < "2026")
    client = cli("tool", "call", *plan, "--allow-writes", "--timeout", "6s", *pin, *naming)
    results = chaos(
        "--jobs",
        4,
        "--no-repeats",
        "--clean-exit",
        1,
        "--clean-exit",
        3,
        "--clean-exit",
        4,
        client=client,
        server=["demo"],
    )
    assert not failures(results)
    assert sum(each["pass"] is True for each in results) > 35


def test_it_polls_a_task_of_server_everything():
    done = run_cli(
        "tool", "call", "simulate-research-query", "topic=bees", "-f", "json", *EVERYTHING
    )
    assert "Research Report: bees" in json.dumps(printed(done))


@pytest.mark.parametrize("name", ["everything", "memory"])
def test_the_reference_servers_conform(name):
    results = printed(run_cli("conform", "-f", "json", "--", *reference_server(name)))["results"]
    assert sum(each["pass"] is True for each in results) > 10
