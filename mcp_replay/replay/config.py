"""The options of a replay. Each is declared here once, for the command line and for Python."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated

from mcp_replay.errors import UsageError
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION
from mcp_replay.protocol.pointers import parse_pointer
from mcp_replay.redaction.variables import Variables
from mcp_replay.utils.flags import Flag
from mcp_replay.utils.spelling import find_word

if TYPE_CHECKING:
    from mcp_replay.utils.callbacks import Callback

MATCHES = "exact", "near"
_ON_MISS = "error", "tool-error", "generate", "live"

Ignore = Annotated[
    Sequence[str], Flag("Match without this field, as /arguments/now. Repeatable.", "POINTER")
]
ReadOnly = Annotated[
    Sequence[str], Flag("These tools only read, whatever their hints say. Repeatable.", "GLOB")
]
AllowInexact = Annotated[bool, Flag("Answer even if other writes were made than recorded.")]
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
    read_only: ReadOnly = ()

    def __post_init__(self) -> None:
        check_pointers("--ignore", self.ignore, "params", "/arguments/timestamp")
        _ = self.variables  # Validates them now.

    @functools.cached_property
    def variables(self) -> Variables:
        return Variables(self.vars)

    def for_replay(self) -> "ReplayConfig":
        return ReplayConfig(self.ignore, self.vars, self.read_only)


@dataclass(frozen=True)
class ReplayConfig(MatchConfig):
    """How requests are matched, and how their answers are played."""

    speed: Annotated[
        float | None, Flag("1 is the recorded pace, 10 is faster. Default: instant.", "FACTOR")
    ] = None
    adapt_era: Annotated[bool, Flag("Answer server/discover from a handshake cassette.")] = False
    strict: Annotated[bool, Flag("Fail if calls are reordered, repeated or left out.")] = False
    allow_inexact: AllowInexact = False
    match: Annotated[
        str | None, Flag("near: also answer a call whose free text is reworded.", "exact|near")
    ] = None
    loose: Annotated[
        Sequence[str],
        Flag("Take any value there, as search:/arguments/query. Repeatable.", "TOOL[:POINTER]"),
    ] = ()
    on_miss: Annotated[
        str | None, Flag("error (the default), tool-error, generate or live.", "WHAT")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.speed is not None and not self.speed > 0:
            raise UsageError("--speed must be above 0. Leave it out for instant replay")
        object.__setattr__(self, "match", _one_of("--match", self.match, MATCHES))
        object.__setattr__(self, "on_miss", _one_of("--on-miss", self.on_miss, _ON_MISS))
        if self.strict and self.on_miss in ("generate", "live"):
            raise UsageError(
                f"--strict allows no call but the recorded ones, so none for {self.on_miss}"
            )
        if self.strict and self.allow_inexact:
            raise UsageError("--strict allows no inexact answer: give one option or the other")
        _ = self.loose_rules

    @functools.cached_property
    def loose_rules(self) -> list[tuple[str, list[str]]]:
        """Each glob for tools, with a pointer from inside params."""
        rules = []
        for given in self.loose:
            tool, _, pointer = given.partition(":")
            if not tool or tool.startswith("/"):
                raise UsageError(f"--loose '{given}': name a tool, as in search:/arguments/query")
            parts = parse_pointer("/" + pointer.lstrip("/")) if pointer.strip("/") else []
            rules.append((tool, ["arguments", *parts[parts[:1] == ["arguments"] :]]))
        return rules

    def loose_pointers(self, tool: str) -> list[list[str]]:
        return [pointer for pattern, pointer in self.loose_rules if fnmatchcase(tool, pattern)]

    @property
    def matchers(self) -> "Mapping[str, str | Callback]":
        return {}

    def matcher_for(self, tool: str) -> "str | Callback | None":
        """A tool's own name comes before the globs."""
        fitting = (each for glob, each in self.matchers.items() if fnmatchcase(tool, glob))
        return self.matchers.get(tool) or next(fitting, self.match)


@dataclass(frozen=True)
class ReplayConfigWithMatchers(ReplayConfig):
    """With what only Python can give: a way of matching for each tool."""

    by_tool: "Mapping[str, str | Callback]" = field(default_factory=dict)

    @property
    def matchers(self) -> "Mapping[str, str | Callback]":
        return self.by_tool


def _one_of(flag: str, given: str | None, words: Sequence[str]) -> str | None:
    if given is not None and not find_word(given, words):
        raise UsageError(f"{flag} '{given}' is not known. Choose from: {', '.join(words)}")
    return given and find_word(given, words)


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
