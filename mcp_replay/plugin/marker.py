"""Reads the marker `mcp_replay`, and finds the files that it names."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from mcp_replay.api.keywords import BY_TYPE, checked, require
from mcp_replay.errors import McpReplayError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.record_modes import RecordMode, mode_for_tests
from mcp_replay.plugin.cassette_paths import beside
from mcp_replay.utils.bundled import find_scenario
from mcp_replay.utils.option_style import OptionStyle

_OF_THE_MARKER = "cassette", "allow_misses", "capture"  # `serve` has none of these keywords.
_NAMING = "cassette", "server", "servers", "config"


def keywords_in(options: dict[str, Any]) -> dict[str, Any]:
    return {name: part for name, part in options.items() if name not in _OF_THE_MARKER}


def check(options: dict[str, Any]) -> None:
    """A mistyped option must fail even a test that never starts its server."""
    checked(keywords_in(options), OptionStyle.PYTEST)
    require("capture", options.get("capture", False), BY_TYPE[bool])


def names_server(options: dict[str, Any]) -> bool:
    return any(options.get(name) is not None for name in _NAMING)


def for_captured(options: dict[str, Any]) -> dict[str, Any]:
    """If the marker names a server, its faults and answers are for that one."""
    own = (*_NAMING, "live", "listen", "faults", "answers") if names_server(options) else ()
    return {name: part for name, part in keywords_in(options).items() if name not in own}


def usual_mode(item: pytest.Item) -> RecordMode:
    return item.config.getoption("mcp_record_mode") or mode_for_tests()


def with_located_files(item: pytest.Item, config: PipelineConfig) -> PipelineConfig:
    answers = [
        beside(item, each, os.path.exists(each)) if isinstance(each, str) else each
        for each in config.answers
    ]
    faults = [located(item, e, find_scenario) if isinstance(e, str) else e for e in config.faults]
    return replace(config, faults=faults, answers=answers)


def located(item: pytest.Item, name: str, find: Callable[[str], Path]) -> str:
    try:
        find(name)
    except McpReplayError:
        # A mistyped scenario keeps its bare name, for the message that suggests another.
        return beside(item, name, find is find_scenario and not Path(name).suffix)
    return beside(item, name, is_elsewhere=True)
