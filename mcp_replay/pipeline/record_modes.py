"""Record modes: whether to replay a cassette, make it, replace it or add to it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast, get_args

from msgspec.structs import replace

from mcp_replay.errors import CassetteError, OptionError, UsageError
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_cassette, is_bundled
from mcp_replay.utils.spelling import find_word

if TYPE_CHECKING:
    from mcp_replay.pipeline.config import PipelineConfig

RecordMode = Literal["none", "once", "new_episodes", "all"]
Action = Literal["replay", "make", "replace", "extend"]

MODE_VARIABLE = "MCP_REPLAY_RECORD_MODE"
_ACTIONS: dict[RecordMode, Action] = {
    "none": "replay",
    "once": "replay",
    "new_episodes": "extend",
    "all": "replace",
}


def mode_of_environment() -> RecordMode | None:
    text, modes = os.environ.get(MODE_VARIABLE), get_args(RecordMode)
    if not text:
        return None
    if found := find_word(text, modes):
        return cast("RecordMode", found)
    raise UsageError(f"{MODE_VARIABLE} '{text}': the record modes are {', '.join(modes)}")


def mode_for_tests() -> RecordMode:
    is_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return mode_of_environment() or ("none" if is_ci else "once")


def action_for(
    config: "PipelineConfig", asked: RecordMode | None, usual: RecordMode | None
) -> Action:
    """Decide what to do with a cassette. `usual`, the default, replays where it cannot record."""
    if config.source == "answers" and asked in ("new_episodes", "all"):
        raise UsageError(f"the record mode {asked} needs a cassette and a live server")
    if config.cassette is None:
        return "replay"
    action, name = _action_of_mode(config, asked, usual or "none"), config.cassette
    if config.replay.on_miss != "live" or config.server is None or is_bundled(name):
        return action
    if action in ("make", "replace"):
        logs.warning(f"{name} is being recorded, so the live server gets every call, writes too")
    may_write = (asked or usual) != "none"  # Without any mode, `--on-miss live` adds its answers.
    return "extend" if action == "replay" and may_write else action


def _action_of_mode(
    config: "PipelineConfig", asked: RecordMode | None, usual: RecordMode
) -> Action:
    assert config.cassette is not None
    name, has_server, has_faults = config.cassette, config.server is not None, bool(config.faults)
    mode, path = asked or usual, Path(name).expanduser()
    try:
        found = find_cassette(name)
        is_there = found.stat().st_size > 0 or not found.is_file()
    except CassetteError:
        if config.name and (mode == "none" or not (asked or (has_server and not has_faults))):
            return "replay"  # Of no recording, which is fine if the client does not call it.
        if path.is_dir() or (not has_server and mode == "none"):
            raise
        found, is_there = path, False
    action: Action = _ACTIONS[mode] if is_there or mode == "none" else "make"
    if mode == "none" and has_server and not is_there:
        raise CassetteError(
            f"{name}: no such cassette, and the record mode is none, which is the default for "
            "the command serve, and everywhere if CI is set. To record it, set "
            "MCP_REPLAY_RECORD_MODE=once"
        )
    if action == "replay":
        return action
    if found != path:
        objection = "it is bundled, and never written to. Give another name"
    elif not has_server:
        objection = "no server is named to record it from"
    elif has_faults:
        objection = (
            "with faults on, the client's retries would end up in it. Record it without them first"
        )
    else:
        return action
    if asked is None and is_there:
        return "replay"
    problem = f"the record mode {mode} cannot apply, since" if is_there else "no such cassette, and"
    raise UsageError(f"{name}: {problem} {objection}")


def with_action(config: "PipelineConfig", action: Action) -> "PipelineConfig":
    """`config` names a cassette, which the result replays, records anew, or adds episodes to."""
    if action == "replay":
        return config
    if action == "extend" and config.replay.strict:
        raise OptionError("strict", " allows no new episodes: give one or the other")
    assert config.cassette is not None
    recording = replace(config.recording, path=Path(config.cassette), overwrite=action != "extend")
    replayed = config.cassette if action == "extend" else None
    return replace(config, cassette=replayed, recording=recording)
