"""Our own client, as the conformance suite starts one: the URL is its argument."""

import json
import os
import subprocess
import sys

import psutil

from tests.support.processes import cli

suite = next(
    each for each in psutil.Process().parents() if each.name().startswith(("node", "MainThread"))
)
assert {each.laddr.ip for each in suite.net_connections()} == {"127.0.0.1"}

context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
options = ["--url", sys.argv[1], "--login", "--record", os.environ["CASSETTE"]]
options += ["--protocol-version", os.environ["MCP_CONFORMANCE_PROTOCOL_VERSION"]]
options += ["--client-metadata-url", "https://conformance-test.local/client-metadata.json"]
if "client_id" in context:
    options += ["--client-id", context["client_id"], "--client-secret", context["client_secret"]]
if "client-credentials" in os.environ["MCP_CONFORMANCE_SCENARIO"]:
    options.append("--client-credentials")
sys.exit(subprocess.run(cli("tool", "call", "test-tool", *options)).returncode)
