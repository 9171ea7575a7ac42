"""One `chaos-server` command from start to end: the clean runs, the plan, its runs, the report."""

from collections.abc import Callable, Sequence

from mcp_replay.chaos import trials
from mcp_replay.chaos.carrying_out import carry_out
from mcp_replay.chaos.options import SelectionOptions
from mcp_replay.chaos.progress import ProgressLine
from mcp_replay.chaos.reports.report import ChaosReport
from mcp_replay.chaos.results import Result
from mcp_replay.chaos_server.clean_runs import CleanRun
from mcp_replay.chaos_server.confirming import TrialRunner
from mcp_replay.chaos_server.planning import plan_trials
from mcp_replay.chaos_server.preparing import Preparation
from mcp_replay.chaos_server.script import Script
from mcp_replay.chaos_server.target import PORT, Target
from mcp_replay.errors import UsageError
from mcp_replay.faults.scenario.format import Expectation
from mcp_replay.protocol.eras import Era
from mcp_replay.utils import logs
from mcp_replay.utils.terminal import shell_line


class ServerCampaign:
    """The constructor finds the mistakes that need no run."""

    def __init__(
        self,
        target: Target,
        selection: SelectionOptions,
        arguments: Sequence[str],
        shown_command: Sequence[str],
    ) -> None:
        """`arguments` and `shown_command` repeat this command, and have no secrets."""
        self._target, self._selection, self._part = target, selection, selection.part()
        self._arguments, self._shown_command = arguments, shown_command
        self.choices = trials.choose(selection.faults, "server", is_sweep=selection.is_sweep)
        for choice in self.choices:
            scenario = choice.scenario
            if scenario.heading.expect != Expectation():
                raise UsageError(f"{scenario.expect_place}: 'expect' is about a client. Remove it")
            for rule in scenario.rules:
                if rule.when.server:
                    raise UsageError(f"{rule.place}: there is only one server. Remove 'server'")
        if (selection.jobs or 1) > 1 and not target.allows_parallel_runs:
            raise UsageError(
                f"--jobs needs a server for each run: write {PORT} in --url and in its command"
            )

    def run(self, preparation: Preparation, write: Callable[[ChaosReport], None]) -> bool:
        """Returns whether the server passed. `write` gets the report, even if interrupted."""
        runner = preparation.runner
        eras = runner.in_thread(preparation.clean_runs)
        if error := eras[-1][1].error:
            report = self._report(eras[-1:], [])
            report.ended_early = error
            write(report)
            return False
        plan = plan_trials(
            self.choices,
            [(script, clean.result.run.events) for script, clean in eras if clean.result.run],
            is_sweep=self._selection.is_sweep,
            only_steps=self._selection.step,
        )
        jobs = self._selection.parallel_runs
        is_shared = any(clean.keeps_data for _, clean in eras) and self._selection.jobs is None
        if is_shared:
            logs.info("two clean runs got other answers, so runs may share data, and take turns")
        if is_shared or not self._target.allows_parallel_runs:
            jobs = 1

        def run(planned: Sequence[trials.Trial], progress: ProgressLine) -> list[Result]:
            return TrialRunner(runner, [script for script, _ in eras], progress.note).run(
                planned, jobs
            )

        return carry_out(plan, self._part, run, lambda results: self._report(eras, results), write)

    def _report(
        self, eras: Sequence[tuple[Script, CleanRun]], results: Sequence[Result]
    ) -> ChaosReport:
        clean, *others = (each.result for _, each in eras)
        versions: dict[Era | None, str] = {script.manners.era: script.version for script, _ in eras}
        for result in (clean, *others, *results):
            if result.findings or result.trial.scenario.rules:
                result.command = self._command_for(result.trial, versions[result.trial.era])
        server = self._target.server
        return ChaosReport(
            program=shell_line(self._shown_command) or server.address,
            subject=server.transport,
            clean_result=clean,
            results=results,
            other_clean_results=others,
            versions=list(versions.values()),
        )

    def _command_for(self, trial: trials.Trial, version: str) -> str:
        # Every command makes the clean run, and this scenario adds the least.
        words = ["--faults", trial.choice.source or "unknown_fields"]
        if trial.step is not None:
            words += ["--step", str(trial.step.number)]
        words += ["--protocol-version", version]
        command = ["--", *self._shown_command] if self._shown_command else []
        return shell_line(["mcp-replay", "chaos-server", *self._arguments, *words, *command])
