"""The options of `chaos` that choose its runs and judge them."""

import os
import re
import secrets
from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct

from mcp_replay.chaos.checks.case import Criteria
from mcp_replay.chaos.checks.registry import CHECKS, findings_named
from mcp_replay.errors import UsageError
from mcp_replay.faults.scenario.format import output_masks
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.utils.options import Option
from mcp_replay.utils.spelling import suggestion
from mcp_replay.utils.units import seconds_of

_NO_BUGS = ", ".join(each.name for each in CHECKS if not each.is_bug)


class SelectionOptions(Struct):
    """Which runs to make."""

    faults: Annotated[
        Sequence[str], Option("Scenarios, one run each. Default: all ready ones.", "NAME|FILE|DIR")
    ] = ()
    target: Annotated[
        Sequence[str], Option("Put faults only on this server of a folder.", "NAME")
    ] = ()
    sweep: Annotated[bool, Option("Try each fault on each request of the clean run.")] = False
    step: Annotated[Sequence[int], Option("Sweep only this request.", "N", least=1)] = ()
    random: Annotated[
        int | None,
        Option(
            "Run N random sequences of faults, and shrink those that fail.",
            "N",
            least=1,
            most=100_000,
        ),
    ] = None
    seed: Annotated[
        int | None, Option("Draw the same sequences again. Default: a new seed.", "S", least=0)
    ] = None
    shard: Annotated[str | None, Option("Run only part I of N, counting from 1.", "I/N")] = None
    jobs: Annotated[
        int | None, Option("Parallel runs. Default: 2 per core, up to 8.", "N", least=1)
    ] = None

    def __post_init__(self) -> None:
        if self.seed is not None and self.random is None:
            raise UsageError("--seed needs --random N. A scenario has its own, under 'seed:'")
        if self.random and self.is_sweep:
            raise UsageError("give --random or --sweep, not both")
        if self.random and self.seed is None:
            if self.shard:
                raise UsageError("--random with --shard needs --seed, so that all parts draw alike")
            self.seed = secrets.randbelow(100_000)

    @property
    def is_sweep(self) -> bool:
        return self.sweep or bool(self.step)

    @property
    def parallel_runs(self) -> int:
        return self.jobs or min(8, 2 * (os.cpu_count() or 1))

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


class JudgingOptions(Struct):
    """What counts as a failure."""

    fail_on: Annotated[
        Sequence[str], Option(f"Also fail on this finding, which is no bug: {_NO_BUGS}.", "NAME")
    ] = ()
    continues: Annotated[
        bool, Option("The client must go on with its calls after any failed one.")
    ] = False
    ignore_output: Annotated[
        Sequence[str], Option("Text on the client's stdout that may differ.", "REGEX")
    ] = ()
    deadline: Annotated[
        str | None,
        Option(
            "Treat the client as hung if a run takes longer. By default, it follows the clean run.",
            "TIME",
        ),
    ] = None
    clean_exit: Annotated[
        Sequence[int], Option("Only this exit code is a clean failure.", "N", least=1, most=255)
    ] = ()
    no_repeats: Annotated[bool, Option("Fail a repeated write in the stateless era too.")] = False

    def seconds(self) -> float | None:
        return None if self.deadline is None else seconds_of(self.deadline, "--deadline")

    def criteria(self) -> Criteria:
        fail_on = findings_named(self.fail_on, "--fail-on")
        if self.no_repeats:
            fail_on.add("repeat")
        continues = self.continues or "gave-up" in fail_on
        masks = output_masks(self.ignore_output, "--ignore-output")
        return Criteria(self.clean_exit, fail_on, continues, masks)
