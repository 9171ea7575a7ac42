"""The saved cassette and scenario together reproduce what the page showed, for each kind."""

import contextlib
import json
import random
from urllib.parse import urlsplit

import pytest

from mcp_replay.faults.registry import KINDS
from tests.support.client import lawful
from tests.support.http import Response
from tests.support.processes import Listener, cli

QUICK = {
    "delay": {"duration": "1ms"},
    "drip": {"duration": "10ms"},
    "oversized": {"size": "1KB"},
    "endless_line": {"size": "1KB"},
    "notification_flood": {"count": 3},
}
APPLYING = [
    name
    for name, kind in KINDS.items()
    if kind.side == "client" and "http" in kind.transports
    if "tools/call" in (kind.only_methods or kind.methods)
]


class Page:
    def __init__(self, url):
        parts = urlsplit(url)
        self._base, self._version = f"http://{parts.netloc}/api/", 0
        self._headers = {"authorization": f"Bearer {parts.query[6:]}"}
        self.wait(lambda state: state["connection"]["status"] == "connected")

    def ask(self, path, body=None):
        response = Response(
            "GET" if body is None else "POST", self._base + path, body, self._headers
        )
        content = response.read()
        assert response.status == 200, content
        return content

    def switch_off(self, place):
        key = json.loads(self.ask("changes/0"))["rules"][place]["key"]
        assert Response("DELETE", f"{self._base}faults/{key}", None, self._headers).status == 200

    def wait(self, is_reached):
        while not is_reached(state := json.loads(self.ask(f"changes/{self._version}"))):
            self._version = state["version"]

    def call(self, count, tool="echo"):
        """What the page shows as the result."""
        call = {"method": "tools/call", "target": tool, "arguments": json.dumps({"count": count})}
        number = json.loads(self.ask("runs", call))["id"]
        self.wait(
            lambda state: [
                e for e in state["runs"] if e["id"] == number and e["status"] != "running"
            ]
        )
        view = json.loads(self.ask(f"runs/{number}"))
        return (
            view["faults"],
            bool(view["failure"]),
            view["structured"],
            "no recording" in str(view),
        )


@contextlib.contextmanager
def page_of(*arguments):
    with Listener(cli("ui", "--no-open", "--timeout", "5s", *arguments)) as workbench:
        yield Page(workbench.url)


@pytest.mark.slow
@pytest.mark.parametrize("kind", APPLYING)
def test_the_saved_pair_reproduces_the_session(kind, cassette, tmp_path):
    version = "--protocol-version", "2026-07-28" if KINDS[kind].era == "stateless" else "2025-11-25"
    settings = QUICK.get(kind, {"set": {"/result/isError": True}} if kind == "edit" else {})
    with page_of(*version, "--", *lawful()) as page:
        shown = [page.call(1)]
        page.ask("faults", {"kind": kind, "when": {"tool": "echo", "times": 1}, **settings})
        shown.append(page.call(2))
        cassette.write_bytes(page.ask("cassette"))
        (scenario := tmp_path / "scenario.yaml").write_bytes(page.ask("scenario"))
    with page_of(*version, "--cassette", cassette, "--faults", scenario) as page:
        assert [page.call(1), page.call(2)] == shown
    assert not shown[1][-1]


@pytest.mark.slow
def test_a_saved_fault_spares_the_handshake_that_came_before_it():
    with page_of("--protocol-version", "2025-11-25", "--", *lawful()) as page:
        page.ask("faults", {"kind": "bad_version", "when": {"times": 1}})
        assert b"after: 1" in page.ask("scenario")


# The first make the client ask again. The last two are often chosen, and then cannot be applied.
MIXED = (
    *("redirect", "session_expired", "input_loop", "tool_error", "delay", "http_error"),
    *("output_schema_mismatch", "structured_only"),
)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_random_session_of_several_faults_replays_as_it_was_seen(seed, cassette, tmp_path):
    draw = random.Random(seed)
    version = "--protocol-version", ("2026-07-28", "2025-11-25")[seed % 2]
    tools = "echo", "count", "unknown"
    with page_of(*version, "--", *lawful()) as page:
        calls = list(tools)  # So that the cassette has each, whatever the faults answer later.
        shown = [page.call(1, each) for each in calls]
        for _ in range(40):
            step, rules = draw.random(), json.loads(page.ask("changes/0"))["rules"]
            if step < 0.25:
                when = draw.choice([{}, {"tool": draw.choice(tools)}])
                when |= draw.choice([{}, {"times": 1}, {"times": 2}])
                kind = draw.choice(MIXED)
                when |= {"times": 1} if kind == "input_loop" else {}  # Each takes seconds.
                page.ask("faults", {"kind": kind, "when": when, **QUICK.get(kind, {})})
            elif step < 0.45 and rules:
                page.switch_off(draw.randrange(len(rules)))
            else:
                calls.append(draw.choice(tools))
                shown.append(page.call(1, calls[-1]))
        cassette.write_bytes(page.ask("cassette"))
        (scenario := tmp_path / "scenario.yaml").write_bytes(page.ask("scenario"))
    with page_of(*version, "--cassette", cassette, "--faults", scenario) as page:
        assert [page.call(1, each) for each in calls] == shown, scenario.read_text()
    assert any(faults for faults, *_ in shown)


@pytest.mark.slow
def test_a_rule_spares_the_call_that_an_earlier_one_took_and_could_not_change(cassette, tmp_path):
    with page_of("--", *lawful()) as page:
        page.ask("faults", {"kind": "output_schema_mismatch"})
        page.ask("faults", {"kind": "tool_error"})
        shown = [page.call(1)]
        page.switch_off(0)
        shown.append(page.call(1))
        cassette.write_bytes(page.ask("cassette"))
        (scenario := tmp_path / "scenario.yaml").write_bytes(page.ask("scenario"))
    with page_of("--cassette", cassette, "--faults", scenario) as page:
        assert [page.call(1), page.call(1)] == shown
    assert [faults for faults, *_ in shown] == [[], ["tool_error"]]
