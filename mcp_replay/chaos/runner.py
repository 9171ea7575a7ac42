"""Runs the client once without faults (the clean run), and then once for each trial."""

import threading
import time
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from mcp_replay.chaos.checks.case import Case, Criteria
from mcp_replay.chaos.checks.conduct import storms_in
from mcp_replay.chaos.checks.going_on import goes_on
from mcp_replay.chaos.client_run import ClientRun, run_client
from mcp_replay.chaos.judging import judge
from mcp_replay.chaos.reference import Reference
from mcp_replay.chaos.reports.evidence import last_lines
from mcp_replay.chaos.requests import RunView
from mcp_replay.chaos.results import Result
from mcp_replay.chaos.threads import run_in_threads
from mcp_replay.chaos.trials import Trial, clean_trial
from mcp_replay.faults.kinds.jsonrpc import RpcError
from mcp_replay.faults.scenario.format import InlineScenario, Scenario
from mcp_replay.faults.scenario.triggers import is_for_server, methods_of
from mcp_replay.journal import Missed, Sent, of_type
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.protocol.names import CALL_METHODS, LIST_ITEMS
from mcp_replay.runs.endpoints import Endpoints
from mcp_replay.runs.run_cassette import check_config

_CLEAN_DEADLINE = 120
_START_SECONDS = 120  # Until a client's first message.
_SLACK_SECONDS = 15
_RETRIES = 10  # How many more requests than the clean run's a delay may hit.
_MOST_PAGES = 1100  # A little more than the highest limit that libraries commonly set.
_PAGE_SECONDS = 3


class ChaosRunner:
    """Runs one client against its servers. The constructor makes the clean run."""

    def __init__(
        self, servers: RunConfig, client: Sequence[str], deadline: float | None, criteria: Criteria
    ) -> None:
        for each in servers.configs:
            check_config(each)
        self._servers = servers
        self._client, self._deadline, self._criteria = client, deadline, criteria
        self._is_abandoned = threading.Event()
        with Endpoints(servers) as server:
            self.clean_run = run_client(client, server, deadline=deadline or _CLEAN_DEADLINE)
        self._clean_server = server
        self._reference = Reference(self.clean_run, self._run_client)
        used = [e.transport for e in self.clean_run.of(Sent)] or list(servers.transports.values())
        self.transport = used[0] if len(set(used)) == 1 else "mixed"
        clean = self._reference.clean
        self.clean_result = judge(Case(clean_trial(min(used)), clean, self._reference, criteria))

    @property
    def has_tried_sse(self) -> bool:
        """Whether the client only asked the Streamable HTTP endpoint for an HTTP+SSE stream."""
        sent = {(each.transport, each.method) for each in self.clean_run.of(Sent)}
        return sent == {("http", "GET")}

    def run_trials(
        self, trials: Sequence[Trial], jobs: int, on_result: Callable[[Result], None]
    ) -> list[Result]:
        return run_in_threads(self._run, trials, jobs, self._is_abandoned, on_result)

    def _run(self, trial: Trial) -> Result:
        if trial.skip_reason is not None:
            return Result(trial, "skipped", trial.skip_reason)
        view = RunView(self._run_client(trial.scenario, 0), trial.scenario)
        return judge(Case(trial, view, self._reference, self._criteria))

    def _run_client(self, scenario: Scenario, postponement: float) -> ClientRun:
        faults = [InlineScenario("scenario.yaml", scenario.text)] if scenario.rules else []
        configs = [
            replace(each, faults=faults, fault_postponement=postponement)
            for each in self._servers.configs
        ]
        allowed = (self._deadline or self._usual_deadline(scenario)) + postponement
        measures = scenario.heading.expect.max_memory is not None
        with Endpoints(replace(self._servers, configs=configs)) as server:
            server.learn_from(self._clean_server)

            def should_stop() -> bool:
                events = server.events()
                # The default deadline counts from the first message: clients that start side by
                # side take far longer over it than the clean run did.
                sent = of_type(Sent, events)
                is_late = sent and time.time() > sent[0].t + allowed and not _is_still_paging(sent)
                # A request storm settles the verdict, and going on would only fill the journal.
                is_storm = any(storms_in(events, self.clean_run))
                return bool(is_late) or is_storm or self._is_abandoned.is_set()

            return run_client(
                self._client,
                server,
                deadline=allowed if self._deadline else allowed + _START_SECONDS,
                should_stop=should_stop,
                measures_memory=measures,
            )

    def _usual_deadline(self, scenario: Scenario) -> float:
        """Leaves time for the scenario's delays, and for a timeout under each rule that harms."""
        rules, sent = scenario.rules, self.clean_run.of(Sent)
        harmful = sum(rule.fault.is_harmful() for rule in rules)
        timeouts = min(_RETRIES, self._calls_that_may_time_out(scenario))
        seconds = self.clean_run.seconds + _SLACK_SECONDS * max(1, harmful, timeouts)
        for rule in rules:
            patterns = methods_of(rule)
            matching = sum(any(fnmatchcase(each.method, one) for one in patterns) for each in sent)
            firings = 1 if rule.when.nth else min(rule.when.times or matching, matching + _RETRIES)
            seconds += rule.fault.delay() * firings
        return max(seconds, scenario.heading.expect.within or 0)

    def _calls_that_may_time_out(self, scenario: Scenario) -> int:
        """Behind a spoiled connection that is each call, if the client goes on after a failure."""
        spoiled = [
            each
            for each in self._reference.clean.requests
            if each.sent.method in CALL_METHODS
            and any(
                is_for_server(rule, each.sent.server)
                and rule.fault.may_end_connection(each.sent.transport)
                for rule in scenario.rules
            )
        ]
        if len(spoiled) < 2 or self._criteria.continues or scenario.heading.expect.continues:
            return len(spoiled)
        first = spoiled[0]
        has_gone_on = goes_on(RpcError(), first, self._reference, {first.sent.server})
        return len(spoiled) if has_gone_on else 1


def _is_still_paging(sent: Sequence[Sent]) -> bool:
    """Whether a client reaches its limit on pages must not depend on how busy the machine is."""
    first_asked = {each.key: each.t for each in reversed(sent) if each.method in LIST_ITEMS}
    latest = max(first_asked.values(), default=0)
    return len(first_asked) <= _MOST_PAGES and time.time() < latest + _PAGE_SECONDS


def clean_run_error(run: ClientRun) -> list[str]:
    """A line that says why the clean run failed, then the evidence. Empty if it succeeded."""
    if (problem := _problem(run)) is None:
        return []
    first, *rest = f"the run with no fault must succeed, but {problem}".split("\n  ")
    outputs = {
        "the client's stdout": run.stdout,
        "the client's stderr": run.stderr,
        "the server's log": run.server_log,
    }
    shown = rest or [line for name, text in outputs.items() for line in last_lines(name, text)]
    return [first, *shown]


def _problem(run: ClientRun) -> str | None:
    if misses := run.of(Missed):
        return f"it met a miss: {misses[0].text}"
    if run.status is None:
        ending = f"was still running after {run.seconds:.1f} s (--deadline)"
    else:
        ending = f"exited with status {run.status}"
    if not any(each.is_request for each in run.of(Sent)):
        return (
            f"the client {ending}, and had sent the server no request. It finds the server through "
            "{command}, {url} or {config}; MCP_REPLAY_URL is set only with --listen http or sse"
        )
    return None if run.status == 0 else f"the client {ending}"
