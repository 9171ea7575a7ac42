"""A command loads only what it needs, since a client may start it for each test."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("options", [[], ["--ignore", "/arguments/now", "--match", "exact"]])
def test_serve_starts_without_the_large_libraries(options):
    command = [sys.executable, "-X", "importtime", "-m", "mcp_replay", "serve", "demo", *options]
    done = subprocess.run(command, input="", capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "msgspec" in loaded
    assert not loaded & {"pydantic", "aiohttp", "yaml", "jsonschema", "jinja2"}
    assert "mcp_replay.transports.live" not in loaded
