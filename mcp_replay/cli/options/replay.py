"""The options that say how a cassette is matched and played."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mcp_replay.cassette.format import TakeSettings
from mcp_replay.cassette.variables import Variables

if TYPE_CHECKING:
    from mcp_replay.cli.options.common import SecrecyOptions

Ignore = Annotated[
    list[str] | None,
    Option(metavar="POINTER", help="Match without this field, as /arguments/now. Repeatable."),
]
IgnoreResult = Annotated[
    list[str] | None,
    Option(
        metavar="POINTER",
        help="Compare answers without this field, as /structuredContent/now. Repeatable.",
    ),
]
Var = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=VALUE",
        help="Store VALUE as a placeholder, so that it may differ on replay. Repeatable.",
    ),
]
Mode = Annotated[
    str | None,
    Option(metavar="MODE", help="none, once, new_episodes or all. Also MCP_REPLAY_RECORD_MODE."),
]


@dataclass
class MatchOptions:
    ignore: Ignore = None
    var: Var = None

    @functools.cached_property
    def variables(self) -> Variables:
        return Variables.parse(self.var or ())

    def settings(self, secrecy: "SecrecyOptions", ignore_result: list[str] | None) -> TakeSettings:
        from mcp_replay.replay.settings import take_settings

        return take_settings(
            self.ignore or (),
            ignore_result or (),
            self.variables,
            secrecy.redact_env or (),
            secrecy.redact or (),
            secrecy.keep or (),
        )


@dataclass
class ReplayOptions(MatchOptions):
    speed: Annotated[
        float | None,
        Option(metavar="FACTOR", help="1 is the recorded pace, 10 is faster. Default: instant."),
    ] = None
    adapt_era: Annotated[
        bool,
        Option("--adapt-era", help="Answer server/discover from a handshake-era cassette."),
    ] = False

    def words(self) -> list[str]:
        given = {"ignore": self.ignore, "var": self.var, "speed": [self.speed]}
        words = [f"--{name}={each}" for name, part in given.items() for each in part or () if each]
        return words + ["--adapt-era"] * self.adapt_era
