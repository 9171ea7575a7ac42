"""Decides why a run fails, and keeps or sets aside its recordings. All front ends ask here.

The runs of one test are concluded together, so that all their recordings are kept or none.
"""

import signal
from collections.abc import Sequence

from mcp_replay.cassette.keeping import Decision
from mcp_replay.errors import (
    EXIT_SERVER_UNAVAILABLE,
    McpReplayError,
    RecordingRefusedError,
    RunFailedError,
)
from mcp_replay.journal import Sent, of_type
from mcp_replay.pipeline.replacing import Surroundings
from mcp_replay.runs.run import Run
from mcp_replay.runs.run_cassette import RunCassette
from mcp_replay.utils import logs

_NO_CLIENT = "the client sent the server nothing. Give it {command}, {url} or {config}"
_LOST_EVENTS = "the run's events could not all be written. Is the temporary folder's disk full?"


def failures_of(run: Run, *, is_client_done: bool) -> list[str]:
    """What fails the run. A client that has failed, or may go on, is judged only by its misses."""
    misses = [] if run.allows_misses else run.misses()
    failures = [f"miss: {each}" for each in dict.fromkeys(misses)]
    if not is_client_done:
        return failures
    if run.has_lost_events:  # One of them may be a miss.
        return [*failures, _LOST_EVENTS]
    if run.needs_client and not of_type(Sent, run.events()):
        failures.append(_NO_CLIENT)
    if run.config.faults:
        failures += [f"fault: {each}" for each in run.fault_counters().overdue()]
    return failures + run.drift_so_far()


def _failed_checks(run: Run, *, has_client_passed: bool) -> list[str]:
    """Of the mode `check`. Drift is reported for a client that failed too, as the likely cause."""
    verdicts = [each.verdict for each in run.cassettes if each.verdict]
    if not has_client_passed:
        return [text for each in verdicts for text in each.certain_failures]
    if verdicts and (interruption := _interruption_of(run)):
        return [f"the check is not complete: {interruption}"]
    return [text for each in verdicts for text in each.failures]


class Conclusion:
    """The constructor stops the runs and judges them. Only `settle` changes a cassette."""

    def __init__(self, runs: Sequence[Run], client_failure: str | None) -> None:
        for run in runs:
            run.stop()
        self.failures = [
            each for run in runs for each in failures_of(run, is_client_done=client_failure is None)
        ]
        for run in runs:
            self.failures += _failed_checks(run, has_client_passed=client_failure is None)
        self._run_failure = client_failure
        if self.failures and not client_failure:
            self._run_failure = "the run failed"
        self._decisions = {
            cassette: cassette.decision(self._run_failure or _interruption_of(run))
            for run in runs
            for cassette in run.cassettes
        }
        self._run_of = {cassette: run for run in runs for cassette in run.cassettes}
        self._sent: dict[RunCassette, list[bytes]] = {}  # Read before any recording is moved.
        self._is_refused = any(each.outcome == "refuse" for each in self._decisions.values())

    @property
    def would_replace(self) -> bool:
        """Whether all is well, and `settle` would put a recording in an older one's place."""
        kept = [each for each, decision in self._decisions.items() if decision.outcome == "keep"]
        return not self._is_refused and any(each.pending and each.pending.replaces for each in kept)

    def settle(self) -> McpReplayError | None:
        """Returns the error that fails the run, apart from the client's own failure."""
        refusals = []
        if len(self._decisions) > 1 and self.would_replace:
            self._sent = {each: each.sent() for each in self._decisions}
        for cassette, decision in self._decisions.items():
            try:
                refusals += self._apply(cassette, decision)
            except McpReplayError as error:
                refusals.append(str(error))
        if self._run_failure:
            for each in refusals:
                logs.warning(each)
            return self._error() if self.failures else None
        return RecordingRefusedError("\n".join(refusals)) if refusals else None

    def _error(self) -> RunFailedError:
        error = RunFailedError("\n".join(self.failures))
        if any(each.verdict and each.verdict.is_server_down for each in self._decisions):
            error.exit_code = EXIT_SERVER_UNAVAILABLE
        return error

    def _apply(self, cassette: RunCassette, decision: Decision) -> list[str]:
        if decision.outcome == "drop":
            cassette.drop()
        elif self._is_refused:
            why = decision.why or "another recording of the run was refused"
            return [cassette.set_aside(why, has_run_failed=self._run_failure is not None)]
        else:
            # A second recording of one cassette must not find the old takes, so that it adds.
            same = [each for each in self._decisions if each.pending and each.name == cassette.name]
            sent = [e for other, own in self._sent.items() if other is not cassette for e in own]
            surroundings = Surroundings(self._run_of[cassette].endpoints.redactor, sent)
            cassette.keep(surroundings, even_if_same=len(same) > 1)
        return []


def _interruption_of(run: Run) -> str | None:
    if not run.interruption.number:
        return None
    return f"the run was interrupted by {signal.Signals(run.interruption.number).name}"
