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
from mcp_replay.chaos.outcomes import UNSTABLE
from mcp_replay.chaos.reports.summary import Report
from mcp_replay.chaos.runner import ChaosRunner, clean_run_error
from mcp_replay.chaos.sequences import Sequences
from mcp_replay.chaos.verdicts import Criteria, Result
from mcp_replay.cli.options.chaos_reports import ReportOptions
from mcp_replay.cli.options.common import Answers, SecrecyOptions, seconds_of
from mcp_replay.cli.options.groups import leave_out_of_help
from mcp_replay.cli.options.hosting import HostingOptions, client_words
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.errors import EXIT_CHECK_FAILED, UsageError
from mcp_replay.faults.scenario.format import FINDINGS, findings_named, output_masks
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.server_set import ServerSet
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import NO_CASSETTE
from mcp_replay.utils.flags import Flag, as_arguments
from mcp_replay.utils.spelling import suggestion
from mcp_replay.utils.terminal import printable, shell_line

_SEQUENCE_FOLDER = Path("chaos-failures")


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

    def targets(self, servers: ServerSet) -> list[str]:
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
        Flag(
            f"Fail on this finding: {', '.join(FINDINGS)}, or bugs for the first four. Repeatable.",
            "NAME",
        ),
    ] = ()
    continues: Annotated[bool, Flag("The client goes on with its calls after one has failed.")] = (
        False
    )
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
        fail_on = findings_named([*self.fail_on, *["repeat"] * self.no_repeats], "--fail-on")
        masks = output_masks(self.ignore_output, "--ignore-output")
        return Criteria(self.clean_exit or (), fail_on, self.continues, masks)

    def words(self) -> list[str]:
        words = [f"--deadline={self.deadline}"] if self.deadline else []
        words += [f"--clean-exit={code}" for code in self.clean_exit or ()]
        return words + as_arguments(self)


def chaos(
    context: typer.Context,
    selection: SelectionOptions,
    judging: JudgingOptions,
    reports: ReportOptions,
    hosting: HostingOptions,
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

    Example: mcp-replay chaos session.jsonl --fail-on bugs -- python client.py {command}
    """
    client, is_sweep = client_words(context), selection.sweep or bool(selection.step)
    source = NO_CASSETTE if answers and not (cassette or server.is_named) else cassette
    may_have_both = cassette and (is_folder(cassette) or replay.on_miss == "live")
    if (source is None) != server.is_named and not may_have_both:
        raise UsageError("give either a cassette, or a live server with --cmd, --url or --config")
    if replay.strict:
        raise UsageError("chaos takes no --strict: a client that retries would always fail")
    config = PipelineConfig(
        cassette=source, replay=replay, redaction=secrecy.redaction, answers=answers
    )
    servers = hosting.servers(client, config, server, "none")
    redactor, targets = servers.configs[0].redactor(), selection.targets(servers)
    choices, part = trials.choose(selection.faults, is_sweep=is_sweep), selection.part()
    clashes = ", ".join(each.source for each in choices if each.has_name_clash)
    if reports.baseline and clashes:
        raise UsageError(f"a baseline knows scenarios by name, so rename one of {clashes}")
    criteria, deadline = judging.criteria(), judging.seconds()
    if "gave-up" in judging.fail_on and not judging.continues:
        logs.warning("--fail-on gave-up needs --continues, or 'continues: true' in a scenario")
    reports.prepare()
    for number in system.STOP_SIGNALS:  # So that no client outlives us.
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    shown_client = redactor.command(client)
    common = [
        "mcp-replay",
        "chaos",
        *hosting.arguments(cassette, servers.configs[0], server),
        *map(redactor.text, judging.words()),
    ]
    runner = ChaosRunner(servers, client, deadline, criteria)

    def write_report(results: Sequence[Result], error: Sequence[str] = ()) -> Report:
        for result in (runner.clean, *results) if runner.clean.findings else results:
            result.command = shell_line(
                [*common, *_arguments_for(result, selection), "--", *shown_client]
            )
        report = Report(
            shell_line(shown_client), runner.transport, runner.clean, results, error, selection.seed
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
        sequences = Sequences(choices, steps, targets, selection.seed, criteria)
        planned = list(sequences.trials(selection.random))[part]
    elif is_sweep:
        planned = list(trials.swept_trials(choices, events, targets, selection.step))[part]
    else:
        planned = list(trials.scenario_trials(choices, events, targets))[part]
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
    if not selection.shard:
        _fail_if_never_triggered(results)
    report = write_report(results)
    if unstable := [f for each in results for f in each.findings if f.summary == UNSTABLE]:
        logs.warning(UNSTABLE, unstable[0].details)
    if not any(each.passes is not None for each in results):
        logs.warning("no fault fired, so nothing was tested")
    if report.failures:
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
    if selection.random:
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


def _fail_if_never_triggered(results: list[Result]) -> None:
    """Fail a scenario that the user named if it fired at no step and on no server."""
    by_name: dict[str, list[Result]] = {}
    for result in results:
        if result.verdict != "skipped":
            by_name.setdefault(result.trial.name, []).append(result)
    for own in by_name.values():
        if own[0].trial.choice.is_named and all(each.verdict == "not-triggered" for each in own):
            own[0].passes = False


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
        self._failed += result.passes is False
        latest = printable(f"{result.trial.name}: {result.verdict}")[:50]
        self._show(f"{len(self.done)}/{self._total}, {self._failed} failed. {latest}")

    def note_shrinking(self, result: Result) -> None:
        self._show(f"shrinking {result.trial.name}")

    def _show(self, text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
