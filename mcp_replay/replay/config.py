"""The options of a replay. Each is declared here once, for the command line and for Python."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from msgspec import Struct, field

from mcp_replay.errors import OptionError
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION
from mcp_replay.protocol.pointers import parse_pointer
from mcp_replay.redaction.variables import Variables
from mcp_replay.utils.options import Option, Section

Match = Literal["exact", "near"]
MatchFunction = Callable[..., Any]
Ignore = Annotated[
    Sequence[str],
    Option("Match without this field, as /arguments/now.", "POINTER", Section.MATCHING),
]
ReadOnly = Annotated[
    Sequence[str],
    Option("These tools only read, whatever their hints say.", "GLOB", Section.MATCHING),
]
AllowInexact = Annotated[
    bool, Option("Answer even if other writes were made than recorded.", section=Section.MATCHING)
]
Vars = Annotated[
    Mapping[str, str],
    Option(
        "Store VALUE as a placeholder, so that it may differ on replay.",
        "NAME=VALUE",
        Section.MATCHING,
    ),
]


class MatchConfig(Struct, frozen=True, dict=True):
    """The options that apply to a recording as well as to its replay."""

    SECTION = Section.MATCHING

    ignore: Ignore = ()
    vars: Vars = field(default_factory=dict)
    read_only: ReadOnly = ()

    def __post_init__(self) -> None:
        check_pointers("ignore", self.ignore, "params", "/arguments/timestamp")
        _ = self.variables  # Validates them now.

    @functools.cached_property
    def variables(self) -> Variables:
        return Variables(self.vars)

    def for_replay(self) -> "ReplayConfig":
        return ReplayConfig(self.ignore, self.vars, self.read_only)


class ReplayConfig(MatchConfig, frozen=True):
    """How requests are matched, and how their answers are played."""

    speed: Annotated[
        float | None, Option("1 is the recorded pace, 10 is faster. Default: instant.", "FACTOR")
    ] = None
    adapt_era: Annotated[bool, Option("Answer server/discover from a handshake cassette.")] = False
    strict: Annotated[bool, Option("Fail if calls are reordered, repeated or left out.")] = False
    allow_inexact: AllowInexact = False
    match: Annotated[
        Match | None, Option("near: also answer a call whose free text is reworded.")
    ] = None
    loose: Annotated[
        Sequence[str], Option("Take any value there, as search:/arguments/query.", "TOOL[:POINTER]")
    ] = ()
    on_miss: Annotated[
        Literal["error", "tool-error", "generate", "live"] | None,
        Option("What a request gets that has no recording. Default: error."),
    ] = None
    # A way of matching for each tool, which only Python can give.
    matchers: Mapping[str, str | MatchFunction] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.speed is not None and not self.speed > 0:
            raise OptionError("speed", " must be above 0. Leave it out for instant replay")
        if self.strict and self.on_miss in ("generate", "live"):
            raise OptionError(
                "strict", f" allows no call but the recorded ones, so none for {self.on_miss}"
            )
        if self.strict and self.allow_inexact:
            raise OptionError("strict", " allows no inexact answer: give one option or the other")
        _ = self.loose_rules

    @functools.cached_property
    def loose_rules(self) -> list[tuple[str, list[str]]]:
        """Each glob for tools, with a pointer from inside params."""
        rules = []
        for given in self.loose:
            tool, _, pointer = given.partition(":")
            if not tool or tool.startswith("/"):
                raise OptionError(
                    "loose", f" '{given}': name a tool, as in search:/arguments/query"
                )
            parts = parse_pointer("/" + pointer.lstrip("/")) if pointer.strip("/") else []
            if parts[:1] != ["arguments"]:
                parts = ["arguments", *parts]
            rules.append((tool, parts))
        return rules

    def loose_pointers(self, tool: str) -> list[list[str]]:
        return [pointer for pattern, pointer in self.loose_rules if fnmatchcase(tool, pattern)]

    def matcher_for(self, tool: str) -> str | MatchFunction | None:
        """A tool's own name comes before the globs."""
        fitting = (each for glob, each in self.matchers.items() if fnmatchcase(tool, glob))
        return self.matchers.get(tool) or next(fitting, self.match)


def check_pointers(option: str, pointers: Sequence[str], root: str, example: str) -> None:
    for pointer in pointers:
        if not pointer.startswith("/") or pointer.startswith(f"/{root}/"):
            raise OptionError(
                option, f" '{pointer}': write a JSON pointer from inside {root}, such as {example}"
            )


def needs_adapted_probe(pinned_version: str | None, recorded_methods: Collection[str]) -> bool:
    """Whether our own client will probe a cassette whose recorded client may never have probed."""
    if pinned_version:
        return pinned_version == FIRST_STATELESS_VERSION
    return "initialize" not in recorded_methods
