"""`chaos`: runs a client under each fault, and reports the verdicts."""

import functools
import os
import re
import secrets
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mcp_replay import system
from mcp_replay.cassette.folder import is_folder
from mcp_replay.chaos import trials
from mcp_replay.chaos.checks.case import Criteria
from mcp_replay.chaos.checks.registry import CHECKS, fail_on_of
from mcp_replay.chaos.findings import findings_named
from mcp_replay.chaos.reports.report import ChaosReport
from mcp_replay.chaos.results import Result, note_untested
from mcp_replay.chaos.runner import ChaosRunner, clean_run_error
from mcp_replay.chaos.sequences import Sequences
from mcp_replay.cli.options.chaos_reports import ReportOptions
from mcp_replay.cli.options.common import Answers, SecrecyOptions, seconds_of
from mcp_replay.cli.options.groups import leave_out_of_help
from mcp_replay.cli.options.run import RunOptions, client_words
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.errors import EXIT_CHECK_FAILED, UsageError
from mcp_replay.faults.scenario.format import output_masks
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.utils.flags import Flag, as_arguments
from mcp_replay.utils.spelling import suggestion
from mcp_replay.utils.terminal import printable, shell_line

_SEQUENCE_FOLDER = Path("chaos-failures")
_NO_BUGS = ", ".join(each.name for each in CHECKS if not each.is_bug)


@dataclass
class SelectionOptions:
    faults: Annotated[
        Sequence[str],
        Flag("Scenarios, one run each. Repeatable. Default: all ready ones.", "NAME|FILE|DIR"),
    ] = ()
    target: Annotated[
        Sequence[str], Flag("Put faults only on this server of a folder. Repeatable.", "NAME")
    ] = ()
    sweep: Annotated[bool, Flag("Try each fault on each request of the clean run.")] = False
    step: Annotated[
        list[int] | None, Option(min=1, metavar="N", help="Sweep only this request. Repeatable.")
    ] = None
    random: Annotated[
        int | None,
        Option(
            min=1,
            max=100_000,
            metavar="N",
            help="Run N random sequences of faults, and shrink those that fail.",
        ),
    ] = None
    seed: Annotated[
        int | None,
        Option(min=0, metavar="S", help="Draw the same sequences again. Default: a new seed."),
    ] = None
    shard: Annotated[str | None, Flag("Run only part I of N, counting from 1.", "I/N")] = None
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Parallel runs. Default: 2 per core, up to 8.")
    ] = None

    def __post_init__(self) -> None:
        if self.seed is not None and self.random is None:
            raise UsageError("--seed needs --random N. A scenario has its own, under 'seed:'")
        if self.random and (self.sweep or self.step):
            raise UsageError("give --random or --sweep, not both")
        if self.random and self.seed is None:
            if self.shard:
                raise UsageError("--random with --shard needs --seed, so that all parts draw alike")
            self.seed = secrets.randbelow(100_000)

    def targets(self, servers: RunConfig) -> list[str]:
        names = [each.name for each in servers.configs if each.name not in servers.live]
        for name in set(self.target).difference(names):
            hint = suggestion(name, names) if servers.listed else "It needs a folder of cassettes"
            raise UsageError(f"--target: there is no server '{name}' to put faults on. {hint}")
        return [name for name in names if name in (self.target or names)]

    def part(self) -> slice:
        found = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", self.shard or "1/1")
        if found is None or not 1 <= int(found[1]) <= int(found[2]):
            raise UsageError("--shard: write it like 2/3, counting from 1")
        return slice(int(found[1]) - 1, None, int(found[2]))


@dataclass
class JudgingOptions:
    fail_on: Annotated[
        Sequence[str],
        Flag(f"Also fail on this finding, which is no bug: {_NO_BUGS}. Repeatable.", "NAME"),
    ] = ()
    continues: Annotated[
        bool, Flag("The client must go on with its calls after any failed one.")
    ] = False
    ignore_output: Annotated[
        Sequence[str], Flag("Text on the client's stdout that may differ. Repeatable.", "REGEX")
    ] = ()
    deadline: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="Treat the client as hung if a run takes longer. "
            "Default: the clean run's time, the scenario's delays and 15s.",
        ),
    ] = None
    clean_exit: Annotated[
        list[int] | None,
        Option(
            min=1, max=255, metavar="N", help="Only this exit code is a clean failure. Repeatable."
        ),
    ] = None
    no_repeats: Annotated[bool, Flag("Fail a repeated write in the stateless era too.")] = False

    def seconds(self) -> float | None:
        return None if self.deadline is None else seconds_of(self.deadline, "--deadline")

    def criteria(self) -> Criteria:
        fail_on = findings_named(CHECKS, self.fail_on, "--fail-on")
        if self.no_repeats:
            fail_on.add("repeat")
        continues = self.continues or "gave-up" in fail_on
        masks = output_masks(self.ignore_output, "--ignore-output")
        return Criteria(self.clean_exit or (), fail_on, continues, masks)

    def words(self) -> list[str]:
        words = [f"--deadline={self.deadline}"] if self.deadline else []
        words += [f"--clean-exit={code}" for code in self.clean_exit or ()]
        return words + as_arguments(self)


def chaos(
    context: typer.Context,
    selection: SelectionOptions,
    judging: JudgingOptions,
    reports: ReportOptions,
    run_options: RunOptions,
    replay: ReplayConfig,
    server: ServerOptions,
    secrecy: SecrecyOptions,
    cassette: Annotated[
        str | None,
        Argument(metavar="[CASSETTE]", help="A file or a folder. Leave it out for live servers."),
    ] = None,
    answers: Answers = (),
) -> None:
    """Run a client under faults, and judge how it copes. The client's command goes after --.

    It finds its server through {command}, {url} or {config} in its arguments, or through
    MCP_REPLAY_COMMAND, MCP_REPLAY_URL and MCP_REPLAY_CONFIG. With a folder of cassettes, each
    fault is put on each server in turn.

    Example: mcp-replay chaos session.jsonl -- python client.py {command}
    """
    client, is_sweep = client_words(context), selection.sweep or bool(selection.step)
    may_have_both = cassette and (is_folder(cassette) or replay.on_miss == "live")
    has_too_many = cassette and server.is_named and not may_have_both
    if has_too_many or not (cassette or server.is_named or answers):
        raise UsageError("give either a cassette, or a live server with --cmd, --url or --config")
    if replay.strict:
        raise UsageError("chaos takes no --strict: a client that retries would always fail")
    config = PipelineConfig(
        refusals_are_misses=False,
        cassette=cassette,
        replay=replay,
        redaction=secrecy.redaction,
        answers=answers,
    )
    servers = run_options.servers(client, config, server, "none")
    redactor, targets = servers.configs[0].redactor(), selection.targets(servers)
    choices, part = trials.choose(selection.faults, is_sweep=is_sweep), selection.part()
    clashes = ", ".join(each.source for each in choices if each.has_name_clash)
    if reports.baseline and clashes:
        raise UsageError(f"a baseline knows scenarios by name, so rename one of {clashes}")
    criteria, deadline = judging.criteria(), judging.seconds()
    for choice in choices:
        fail_on_of(choice.scenario)  # To find a mistake before the first run.
    reports.prepare()
    for number in system.STOP_SIGNALS:  # So that no client outlives us.
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    shown_client = redactor.command(client)
    common = [
        "mcp-replay",
        "chaos",
        *run_options.arguments(cassette, servers.configs[0], server),
        *map(redactor.text, judging.words()),
    ]
    runner = ChaosRunner(servers, client, deadline, criteria)
    if runner.has_tried_sse and not (run_options.listen or servers.listed):
        runner = ChaosRunner(
            RunConfig.single(servers.configs[0], "sse"), client, deadline, criteria
        )

    def write_report(
        results: Sequence[Result], ended_early: Sequence[str] = (), *, is_empty_shard: bool = False
    ) -> ChaosReport:
        for result in (runner.clean, *results) if runner.clean.findings else results:
            result.command = shell_line(
                [*common, *_arguments_for(result, selection), "--", *shown_client]
            )
        report = ChaosReport(
            client=shell_line(shown_client),
            subject=runner.transport,
            clean_result=runner.clean,
            results=results,
            ended_early=ended_early,
            seed=selection.seed,
            is_empty_shard=is_empty_shard,
        )
        reports.write(report)
        return report

    assert runner.clean.run is not None
    if error := clean_run_error(runner.clean.run):
        write_report([], error)
        raise typer.Exit(EXIT_CHECK_FAILED)
    events, sequences = runner.clean.run.events, None
    steps = list(trials.steps_of(events).values())
    if max(selection.step or [0]) > len(steps):
        raise UsageError(f"--step: the clean run made {len(steps)} requests")
    if selection.random and selection.seed is not None:
        sequences = Sequences(choices, events, targets, selection.seed, criteria)
        plan = list(sequences.trials(selection.random))
    elif is_sweep:
        plan = list(trials.swept_trials(choices, events, targets, selection.step))
    else:
        plan = list(trials.scenario_trials(choices, events, targets))
    planned = plan[part]
    progress, jobs = _Progress(len(planned)), selection.jobs or min(8, 2 * (os.cpu_count() or 1))
    try:
        with progress:
            results = runner.run_trials(planned, jobs, progress.note)
            if sequences is not None:
                run_more = functools.partial(
                    runner.run_trials, jobs=jobs, on_result=progress.note_shrinking
                )
                results = sequences.shrink(results, run_more, reports.output or _SEQUENCE_FOLDER)
    except (KeyboardInterrupt, SystemExit):
        done = progress.done
        write_report(done, [f"interrupted after {len(done)} of {len(planned)} runs"])
        raise
    note_untested(results, plan)
    if not write_report(results, is_empty_shard=trials.is_empty_shard(planned, plan)).passes:
        raise typer.Exit(EXIT_CHECK_FAILED)


leave_out_of_help(chaos, "strict")


def _arguments_for(result: Result, selection: SelectionOptions) -> list[str]:
    """Those that select this run again."""
    trial = result.trial
    if result.scenario_file:
        return ["--faults", result.scenario_file]
    if not trial.text:
        return ["--faults", "crlf"]  # Every command makes the clean run, and this adds the least.
    targets = [trial.server] if trial.server else selection.target
    words = [f"--target={name}" for name in targets]
    if trial.is_random:
        number = trial.name.rpartition("-")[2]
        words += [f"--faults={each}" for each in selection.faults]
        return [
            *words,
            f"--random={number}",
            f"--seed={selection.seed}",
            f"--shard={number}/{number}",
        ]
    step = ["--step", str(trial.step.number)] if trial.step else []
    return ["--faults", trial.choice.source, *words, *step]


class _Progress:
    """A progress line on stderr, shown only on a terminal."""

    def __init__(self, total: int) -> None:
        self._total = total
        self.done: list[Result] = []
        self._failed = 0

    def __enter__(self) -> "_Progress":
        self._show(f"0/{self._total}")
        return self

    def __exit__(self, *_: object) -> None:
        self._show("")

    def note(self, result: Result) -> None:
        self.done.append(result)
        self._failed += result.status == "failed"
        latest = printable(f"{result.trial.name}: {result.verdict}")[:50]
        self._show(f"{len(self.done)}/{self._total}, {self._failed} failed. {latest}")

    def note_shrinking(self, result: Result) -> None:
        self._show(f"shrinking {result.trial.name}")

    def _show(self, text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
