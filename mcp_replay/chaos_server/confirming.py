"""Runs the trials, and makes sure that a failure is the fault's doing."""

from collections.abc import Callable, Sequence
from functools import partial

from mcp_replay.chaos.carrying_out import EndedEarly
from mcp_replay.chaos.results import Result
from mcp_replay.chaos.threads import run_in_threads
from mcp_replay.chaos.trials import Trial
from mcp_replay.chaos_server.clean_runs import clean_trial_of
from mcp_replay.chaos_server.runner import ServerRunner
from mcp_replay.chaos_server.script import Script
from mcp_replay.chaos_server.target import StartError
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.server.lost_writes import WRITES_NOT_SEEN
from mcp_replay.journal import Fired
from mcp_replay.protocol.eras import Era
from mcp_replay.utils import logs

_FAILS = "crashed", "stuck"


class TrialRunner:
    """Runs that are made side by side may disturb each other through the server's files, and so
    may an earlier run. So a failure that could come of that is checked against a new clean run,
    and the run is made again by itself.
    """

    def __init__(
        self,
        runner: ServerRunner,
        scripts: Sequence[Script],
        on_result: Callable[[Result], None],
    ) -> None:
        self._runner, self._on_result = runner, on_result
        self._scripts: dict[Era | None, Script] = {each.manners.era: each for each in scripts}

    def run(self, trials: Sequence[Trial], jobs: int) -> list[Result]:
        results: dict[int, Result] = {}

        def note(made: tuple[Trial, Result | None]) -> None:
            if made[1] is not None:
                results[id(made[0])] = made[1]
                self._on_result(made[1])

        if jobs > 1:
            longest_first = sorted(trials, key=_measures, reverse=True)
            run_in_threads(
                self._beside_others, longest_first, jobs, self._runner.is_abandoned, note
            )
        for trial in trials:
            if id(trial) not in results:
                result = self._runner.in_thread(partial(self._alone, trial))
                note((trial, result))
                if self._runner.target.is_running_already and result.findings:
                    self._runner.in_thread(partial(self._end_if_broken, trial))
        return [results[id(each)] for each in trials]

    def _beside_others(self, trial: Trial) -> tuple[Trial, Result | None]:
        try:
            result = self._once(trial)
        except StartError:
            return trial, None
        return trial, None if _is_doubtful(result) else result

    def _alone(self, trial: Trial) -> Result:
        try:
            result = self._once(trial)
            if self._runner.target.is_running_already:
                return result
            script = self._scripts[trial.era]
            while _is_doubtful(result) and result.verdict in _FAILS and self._has_changed(script):
                result = self._once(trial)
        except StartError as error:
            raise EndedEarly(f"{error},") from None
        return result

    def _once(self, trial: Trial) -> Result:
        if trial.skip_reason is not None:
            return Result(trial, "skipped", trial.skip_reason)
        return self._runner.judge(self._runner.run(trial, self._scripts[trial.era]))

    def _has_changed(self, script: Script) -> bool:
        """Whether the writes of earlier runs make a call fail. If so, it need only be answered."""
        control = self._runner.run(clean_trial_of(script), script)
        for call in control.unmet()[:1]:
            has_writes = not all(each.is_read for each in script.steps)
            if not (has_writes and call.answer and call.step and call.step.position > 1):
                raise EndedEarly("the server no longer passes the run with no fault,")
            step = script.steps[call.step.position]
            step.succeeds = step.succeeds_elsewhere = False
            logs.warning(f"{step.label} now fails with no fault too, as after earlier runs' writes")
            return True
        return False

    def _end_if_broken(self, trial: Trial) -> None:
        script = self._scripts[trial.era]
        control = self._runner.run(clean_trial_of(script), script)
        if control.fate.has_died or control.unmet():
            state = "no longer listens" if control.fate.has_died else "no longer serves"
            raise EndedEarly(
                f"the server {state} after {trial.title}. Give its command after --, and it is "
                "started anew for each run. This ended the command"
            )


def _measures(trial: Trial) -> bool:
    faults = (rule.fault for rule in trial.scenario.rules)
    return any(isinstance(each, ServerFault) and each.measures for each in faults)


def _is_doubtful(result: Result) -> bool:
    """A call got an error, a write was lost or not seen, or the run failed before any fault."""
    if result.run is None:
        return False
    if result.verdict == "lost-write" or result.remark == WRITES_NOT_SEEN:
        return True
    is_before_fault = result.verdict in _FAILS and not result.run.of(Fired)
    return is_before_fault or (result.verdict == "stuck" and result.findings[0].cause == "error")
