"""The bundled cassette is true to the example server."""

import subprocess
import sys

import pytest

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
