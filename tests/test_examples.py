"""The bundled cassette is true to the example server, and the example client passes `chaos`."""

import subprocess
import sys

import pytest

from tests.support.chaos import chaos, faults
from tests.support.processes import ROOT, cli


def plan(*arguments):
    command = [sys.executable, ROOT / "examples/planner_client.py", "--timeout=120", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("era", [[], ["--handshake"]], ids=["stateless", "handshake"])
def test_the_demo_cassette_answers_as_the_server_does(era):
    live = plan(*era, sys.executable, ROOT / "examples/planner_server.py")
    assert "progress 3/3" in live
    assert plan(*era, *cli("serve", "demo", "--strict")) == live


@pytest.mark.slow
@pytest.mark.parametrize("way", ["{command}", "{url}"])
def test_the_client_does_not_wait_for_an_answer_that_its_sdk_has_dropped(way):
    client = [sys.executable, ROOT / "examples/planner_client.py", way]
    results = chaos(*faults("nesting_250", "wrong_id"), client=client, server=["demo"])
    assert [(each["pass"], each["findings"]) for each in results] == [(True, [])] * 2
