"""One `chaos` command from start to end: the clean run, the plan, its runs and the report."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from mcp_replay.chaos import trials
from mcp_replay.chaos.carrying_out import carry_out
from mcp_replay.chaos.checks.registry import fail_on_of
from mcp_replay.chaos.options import JudgingOptions, SelectionOptions
from mcp_replay.chaos.progress import ProgressLine
from mcp_replay.chaos.reports.report import ChaosReport
from mcp_replay.chaos.results import Result
from mcp_replay.chaos.runner import ChaosRunner, clean_run_error
from mcp_replay.chaos.sequences import Sequences
from mcp_replay.errors import UsageError
from mcp_replay.journal import Event
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.utils.options import as_arguments
from mcp_replay.utils.terminal import shell_line

_SEQUENCE_FOLDER = Path("chaos-failures")


class Campaign:
    """The constructor finds the mistakes that need no run."""

    def __init__(
        self,
        servers: RunConfig,
        client: list[str],
        selection: SelectionOptions,
        judging: JudgingOptions,
        server_arguments: Sequence[str],
    ) -> None:
        self._servers, self._client, self._selection = servers, client, selection
        self._targets, self._part = selection.targets(servers), selection.part()
        self.choices = trials.choose(selection.faults, "client", is_sweep=selection.is_sweep)
        self._criteria, self._deadline = judging.criteria(), judging.seconds()
        for choice in self.choices:
            fail_on_of(choice.scenario)
        redactor = servers.configs[0].redactor()
        self._shown_client = redactor.command(client)
        self._command = ["mcp-replay", "chaos", *server_arguments]
        self._command += map(redactor.text, as_arguments(judging))

    def run(
        self, write: Callable[[ChaosReport], None], output: Path | None, *, may_choose_sse: bool
    ) -> bool:
        """Returns whether the client passed. `write` gets the report, even if interrupted."""
        runner = ChaosRunner(self._servers, self._client, self._deadline, self._criteria)
        if runner.has_tried_sse and may_choose_sse:
            servers = RunConfig.single(self._servers.configs[0], "sse")
            runner = ChaosRunner(servers, self._client, self._deadline, self._criteria)
        if error := clean_run_error(runner.clean_run):
            write(self._report(runner, [], error))
            return False
        plan, sequences = self._plan(runner.clean_run.events)
        jobs = self._selection.parallel_runs

        def run(planned: Sequence[trials.Trial], progress: ProgressLine) -> list[Result]:
            results = runner.run_trials(planned, jobs, progress.note)
            if sequences is None:
                return results
            run_more = functools.partial(
                runner.run_trials, jobs=jobs, on_result=progress.note_shrinking
            )
            return sequences.shrink(results, run_more, output or _SEQUENCE_FOLDER)

        return carry_out(plan, self._part, run, functools.partial(self._report, runner), write)

    def _plan(self, events: Sequence[Event]) -> tuple[list[trials.Trial], Sequences | None]:
        """`events` are those of the clean run."""
        selection, requests = self._selection, len(trials.steps_of(events))
        if max(selection.step, default=0) > requests:
            raise UsageError(f"--step: the clean run made {requests} requests")
        if selection.random and selection.seed is not None:
            sequences = Sequences(
                self.choices, events, self._targets, selection.seed, self._criteria
            )
            return list(sequences.trials(selection.random)), sequences
        if selection.is_sweep:
            swept = trials.swept_trials(self.choices, events, self._targets, selection.step)
            return list(swept), None
        return list(trials.scenario_trials(self.choices, events, self._targets)), None

    def _report(
        self, runner: ChaosRunner, results: Sequence[Result], ended_early: Sequence[str] = ()
    ) -> ChaosReport:
        for result in (runner.clean_result, *results) if runner.clean_result.findings else results:
            selecting = _arguments_for(result, self._selection)
            result.command = shell_line([*self._command, *selecting, "--", *self._shown_client])
        return ChaosReport(
            program=shell_line(self._shown_client),
            subject=runner.transport,
            clean_result=runner.clean_result,
            results=results,
            ended_early=ended_early,
            seed=self._selection.seed,
        )


def _arguments_for(result: Result, selection: SelectionOptions) -> list[str]:
    """Those that select this run again."""
    trial = result.trial
    if result.scenario_file:
        return ["--faults", result.scenario_file]
    if not trial.scenario.rules:
        return ["--faults", "crlf"]  # Every command makes the clean run, and this adds the least.
    targets = [trial.server] if trial.server else selection.target
    words = [f"--target={name}" for name in targets]
    if trial.is_random:
        number = trial.name.rpartition("-")[2]
        words += [f"--faults={each}" for each in selection.faults]
        drawing = f"--random={number}", f"--seed={selection.seed}", f"--shard={number}/{number}"
        return [*words, *drawing]
    step = ["--step", str(trial.step.number)] if trial.step else []
    return ["--faults", trial.choice.source, *words, *step]
