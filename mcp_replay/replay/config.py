"""The options of a replay. Each is declared here once, for the command line and for Python."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from mcp_replay.cassette.variables import Variables
from mcp_replay.errors import UsageError
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION
from mcp_replay.utils.flags import Flag

Ignore = Annotated[
    Sequence[str], Flag("Match without this field, as /arguments/now. Repeatable.", "POINTER")
]
Vars = Annotated[
    Mapping[str, str],
    Flag(
        "Store VALUE as a placeholder, so that it may differ on replay. Repeatable.",
        "NAME=VALUE",
        name="var",
    ),
]


@dataclass(frozen=True)
class MatchConfig:
    """The options that apply to a recording as well as to its replay."""

    ignore: Ignore = ()
    vars: Vars = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_pointers("--ignore", self.ignore, "params", "/arguments/timestamp")
        _ = self.variables  # Validates them now.

    @functools.cached_property
    def variables(self) -> Variables:
        return Variables(self.vars)

    def for_replay(self) -> "ReplayConfig":
        return ReplayConfig(self.ignore, self.vars)


@dataclass(frozen=True)
class ReplayConfig(MatchConfig):
    """How requests are matched, and how their answers are played."""

    speed: Annotated[
        float | None, Flag("1 is the recorded pace, 10 is faster. Default: instant.", "FACTOR")
    ] = None
    adapt_era: Annotated[bool, Flag("Answer server/discover from a handshake cassette.")] = False
    strict: Annotated[bool, Flag("Fail if calls are reordered, repeated or left out.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.speed is not None and not self.speed > 0:
            raise UsageError("--speed must be above 0. Leave it out for instant replay")


@dataclass(frozen=True)
class Caller:
    """What started the pipeline, as far as that changes matching and advice."""

    is_hosted: bool = False  # If so, several processes may serve one client and share a journal.
    is_python: bool = False  # If so, calls are logged whole and advice names keyword arguments.
    is_in_folder: bool = False  # If so, the client may use its other servers, and not this one.
    test: str = ""  # The running test, whose takes are preferred in a shared cassette.
    remedy: str | None = None  # The advice in a miss report. By default, to run `record`.
    logs_misses: bool = True  # False for our own client, which reports misses itself.


def check_pointers(flag: str, pointers: Sequence[str], root: str, example: str) -> None:
    for pointer in pointers:
        if not pointer.startswith("/") or pointer.startswith(f"/{root}/"):
            raise UsageError(
                f"{flag} '{pointer}': write a JSON pointer from inside {root}, such as {example}"
            )


def needs_adapted_probe(pinned_version: str | None, recorded_methods: Collection[str]) -> bool:
    """Whether our own client will probe a cassette whose recorded client may never have probed."""
    return pinned_version == FIRST_STATELESS_VERSION or not (
        pinned_version or "initialize" in recorded_methods
    )
