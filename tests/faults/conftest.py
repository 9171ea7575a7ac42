"""`wire` is a session with a puppet, behind a proxy that has the test module's RULES.

A rule fires on the tool that has its name, so that one proxy serves a whole module.
"""

import contextlib

import pytest

from tests.support.messages import initialize
from tests.support.processes import PUPPET, listen, stdio
from tests.support.wires import TRANSPORTS, HttpWire, SseWire, StdioWire, write_scenario


@pytest.fixture(scope="module")
def scenario(request, tmp_path_factory):
    rules = [
        {"kind": name, "when": {"tool": name}} | rule for name, rule in request.module.RULES.items()
    ]
    return write_scenario(tmp_path_factory.mktemp("faults"), *rules)


@pytest.fixture(scope="module")
def proxy(scenario):
    with listen("proxy", "--faults", scenario, "--", *PUPPET) as listener:
        yield listener


@pytest.fixture(scope="module")
def stdio_proxy(scenario):
    with stdio("proxy", "--faults", scenario, "--", *PUPPET) as client:
        client.ask(initialize())
        yield client


@pytest.fixture(params=TRANSPORTS)
def wire(request):
    if request.param == "stdio":
        yield StdioWire(request.getfixturevalue("stdio_proxy"))
        return
    kind = HttpWire if request.param == "http" else SseWire
    with contextlib.closing(kind(request.getfixturevalue("proxy"))) as opened:
        yield opened
