"""Carries out a shard of a plan, and reports it, for `chaos` and `chaos-server`."""

from collections.abc import Callable, Sequence

from mcp_replay.chaos.progress import ProgressLine
from mcp_replay.chaos.reports.report import ChaosReport
from mcp_replay.chaos.results import Result, note_untested
from mcp_replay.chaos.trials import Trial, is_empty_shard


class EndedEarly(Exception):
    """No further run can be made. The text says why."""


def carry_out(
    plan: Sequence[Trial],
    shard: slice,
    run: Callable[[Sequence[Trial], ProgressLine], list[Result]],
    report_of: Callable[[Sequence[Result]], ChaosReport],
    write: Callable[[ChaosReport], None],
) -> bool:
    """Returns whether it passed. `write` gets the report, even if the runs are interrupted."""
    planned = plan[shard]
    progress = ProgressLine(len(planned))
    try:
        with progress:
            results = run(planned, progress)
    except (KeyboardInterrupt, SystemExit, EndedEarly) as ending:
        why = ending if isinstance(ending, EndedEarly) else "interrupted"
        report = report_of(progress.done)
        report.ended_early = [f"{why} after {len(progress.done)} of {len(planned)} runs"]
        write(report)
        if isinstance(ending, EndedEarly):
            return False
        raise
    note_untested(results, plan)
    report = report_of(results)
    report.is_empty_shard = is_empty_shard(planned, plan)
    write(report)
    return report.passes
