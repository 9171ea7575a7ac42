"""Runs the client once without faults (the clean run), and then once for each trial."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace

from mcp_replay.chaos.checks import ClientChecks
from mcp_replay.chaos.client_run import ClientRun, run_client
from mcp_replay.chaos.reports.summary import last_lines
from mcp_replay.chaos.trials import Trial
from mcp_replay.chaos.verdicts import Judge, Result
from mcp_replay.faults.scenario.format import InlineScenario
from mcp_replay.hosting.hosted_server import HostedServer, check_config
from mcp_replay.journal import Missed, Sent
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.protocol.exchange import Transport

_CLEAN_DEADLINE = 120
_SLACK_SECONDS = 15
_KEPT_OUTPUT = 2**16


@dataclass(frozen=True, slots=True)
class ChaosRunner:
    """A client, a server and the judging options, ready to run trials in parallel."""

    config: PipelineConfig
    transport: Transport
    client: Sequence[str]
    deadline: float | None
    clean_exits: Sequence[int]
    forbids_repeats: bool

    def run_clean(self) -> ClientRun:
        check_config(self.config)
        with HostedServer(self.config, self.transport) as server:
            run = run_client(self.client, server, self.deadline or _CLEAN_DEADLINE, lambda: False)
        return self._redacted(run)

    def run_trials(
        self,
        trials: Sequence[Trial],
        clean: ClientRun,
        jobs: int,
        on_result: Callable[[Result], None],
    ) -> list[Result]:
        is_abandoned = threading.Event()
        with ThreadPoolExecutor(jobs) as pool:
            futures = [pool.submit(self._run, trial, clean, is_abandoned) for trial in trials]
            try:
                for future in as_completed(futures):
                    on_result(future.result())
            finally:
                is_abandoned.set()
                pool.shutdown(cancel_futures=True)
        return [future.result() for future in futures]

    def _run(self, trial: Trial, clean: ClientRun, is_abandoned: threading.Event) -> Result:
        if trial.skip_reason is not None:
            return Result(trial, "skipped", None, trial.skip_reason)
        expect = trial.expect
        deadline = self.deadline or max(clean.seconds + _SLACK_SECONDS, expect.within or 0)
        config = replace(self.config, faults=[InlineScenario("scenario.yaml", trial.text)])
        with HostedServer(config, self.transport) as server:

            def should_stop() -> bool:
                # A request storm settles the verdict, and going on would only fill the journal.
                return is_abandoned.is_set() or any(
                    ClientChecks(server.events(), clean.events).storms()
                )

            measures = expect.max_memory is not None
            run = run_client(self.client, server, deadline, should_stop, measures_memory=measures)
        result = Judge(clean.events, self.clean_exits, self.forbids_repeats)(trial, run)
        result.run = self._redacted(run)
        return result

    def _redacted(self, run: ClientRun) -> ClientRun:
        redactor = self.config.redactor()
        # Truncate after redacting, since half of a secret would not be recognised.
        stdout, stderr, log = (
            redactor.text(text[-2 * _KEPT_OUTPUT :])[-_KEPT_OUTPUT:]
            for text in (run.stdout, run.stderr, run.server_log)
        )
        return replace(run, stdout=stdout, stderr=stderr, server_log=log)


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
