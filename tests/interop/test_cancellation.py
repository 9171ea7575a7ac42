"""`mcp` 1.12.2 dies when a running call is cancelled, and 1.12.3 does not."""

import json

import pytest

from tests.interop.releases import python_with
from tests.support.oven import cancellation_outcome, oven, record_cancelled_bake
from tests.support.processes import run_cli

pytestmark = pytest.mark.parametrize("transport", ["stdio", "http", "sse"])


def release(transport, version):
    return oven(transport, python=python_with("mcp", version))


def test_conform_fails_only_the_release_that_dies(transport):
    with release(transport, "1.12.2") as naming:
        error = cancellation_outcome(*naming)["error"]
    assert error.startswith("after the cancellation of a running tools/call bake, ")
    with release(transport, "1.12.3") as naming:
        assert cancellation_outcome(*naming)["pass"] is True


def test_check_fails_only_the_release_that_dies(transport, cassette):
    with release(transport, "1.12.3") as naming:
        record_cancelled_bake(cassette, transport, "handshake", naming)
    for version, expected in (("1.12.3", (0, "same")), ("1.12.2", (3, "failed"))):
        with release(transport, version) as naming:
            options = "--allow-writes", "--timeout", "10s", "-f", "json"
            done = run_cli("check", cassette, *options, *naming)
        found = {each["name"]: each["status"] for each in json.loads(done.stdout)["results"]}
        assert (done.returncode, found["bake"]) == expected
