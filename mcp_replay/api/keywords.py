"""The keywords of `mcp_replay.serve`, the pytest marker and the npm package, and their checks."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mcp_replay.errors import OptionError, UnknownOptionError, UsageError
from mcp_replay.pipeline.config import RecordConfig, RedactionConfig
from mcp_replay.pipeline.options import Listen, Live, Mode
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.utils.option_style import OptionStyle
from mcp_replay.utils.options import Declaration, options_of
from mcp_replay.utils.spelling import suggestion


class Accepted(NamedTuple):
    types: tuple[type, ...]
    wording: str


DECLARED = {
    "record_mode": Declaration("record_mode", Mode),
    "listen": Declaration("listen", Listen),
    "live": Declaration("live", Live),
    **options_of(ReplayConfig),
    **options_of(RecordConfig),
    **options_of(RedactionConfig),
}
_MAY_BE_EMPTY = {name for name, each in DECLARED.items() if each.option.may_be_empty}
_PATHS = str, os.PathLike
_WORDS = *_PATHS, list, tuple, set
# These take more than a flag can, and `configuring` reads them.
RICHER = {
    "server": Accepted((Sequence, os.PathLike, Mapping), "a command, a URL or an mcpServers entry"),
    "servers": Accepted((Mapping,), "a dict from names to commands, URLs or mcpServers entries"),
    "config": Accepted(_PATHS, "the path of an MCP host's configuration file"),
    "faults": Accepted((*_WORDS, Mapping), "a scenario's name, file or dict, or a list of those"),
    "answers": Accepted((*_WORDS, Mapping), "an answers file or dict, or a list of those"),
    "match": Accepted(
        (str, Mapping), "'exact', 'near', or a dict from tools to those or to functions"
    ),
    "max_message_size": Accepted((str, int), "a size such as '10MB', or a number of bytes"),
}
BY_TYPE = {
    bool: Accepted((bool,), "True or False"),
    int: Accepted((int,), "a whole number"),
    float: Accepted((int, float), "a number"),
    str: Accepted((str,), "a string"),
    Path: Accepted(_PATHS, "a path"),
}
_IN_A_CONTAINER = Accepted((*_PATHS, int), "a string or a list of strings")


def checked(keywords: Mapping[str, Any], style: OptionStyle) -> dict[str, Any]:
    """The keywords that are not None, each declared one as its declared type."""
    known = DECLARED.keys() | RICHER.keys()
    for name in keywords.keys() - known:
        shown = style.name_of(name)
        raise UnknownOptionError(
            f"no option '{shown}'. {suggestion(shown, map(style.name_of, known))}"
        )
    values = {}
    for name, given in keywords.items():
        if given is None or (given == "" and name in _MAY_BE_EMPTY):
            continue
        if name in RICHER:
            require(name, given, RICHER[name])
        is_declared = name in DECLARED and (name not in RICHER or isinstance(given, str))
        values[name] = _as_declared(DECLARED[name], given) if is_declared else given
    return values


def _as_declared(declared: Declaration, given: Any) -> Any:
    if declared.container is Mapping:
        require(declared.name, given, Accepted((Mapping,), "a dict"))
        as_text = declared.type is str  # Such as a date, for `vars`.
        return {key: _one(declared, str(part) if as_text else part) for key, part in given.items()}
    if declared.container is Sequence:
        parts = given if isinstance(given, list | tuple | set) else [given]
        return [_one(declared, each) for each in parts]
    return _one(declared, given)


def _one(declared: Declaration, given: Any) -> Any:
    is_word = declared.container and declared.type is str
    require(declared.name, given, _IN_A_CONTAINER if is_word else BY_TYPE[declared.type])
    return declared.checked(given if declared.choices else declared.type(given))


def require(name: str, given: object, accepted: Accepted) -> None:
    is_stray_bool = isinstance(given, bool) and bool not in accepted.types  # A bool is an int too.
    if is_stray_bool or not isinstance(given, accepted.types):
        raise OptionError(name, f": give {accepted.wording}, not {type(given).__name__}")


def words_in(given: Any) -> list[str]:
    """A list of strings, from a list or from a single value."""
    every = [given] if isinstance(given, str | os.PathLike) else list(given)
    for each in every:
        if not isinstance(each, str | os.PathLike | int):
            raise UsageError(
                f"a list among the options holds a {type(each).__name__}: give strings"
            )
    return list(map(str, every))
