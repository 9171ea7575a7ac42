"""Record modes: whether to replay a cassette, make it, replace it, add to it or check it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast, get_args

from msgspec.structs import replace

from mcp_replay.errors import CassetteError, OptionError, UsageError
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_cassette, is_bundled
from mcp_replay.utils.files import has_content
from mcp_replay.utils.option_style import OptionStyle
from mcp_replay.utils.spelling import find_word

if TYPE_CHECKING:
    from mcp_replay.pipeline.config import PipelineConfig

RecordMode = Literal["none", "once", "new_episodes", "all", "check"]
# With `replay_unchecked`, the usual mode is `check`, and this run is one that it leaves out.
Action = Literal["replay", "make", "replace", "extend", "check", "replay_unchecked"]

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


def starts_live(mode: RecordMode, *, is_new: bool) -> bool:
    """Whether a run goes to the live server from its start. `is_new` if it has no cassette yet."""
    return mode in ("all", "check") or (is_new and mode != "none")


def may_need_server(mode: RecordMode, *, is_new: bool) -> bool:
    return mode == "new_episodes" or starts_live(mode, is_new=is_new)


def action_for(
    config: "PipelineConfig", asked: RecordMode | None, usual: RecordMode | None
) -> Action:
    """Decide what to do with a cassette. `usual`, the default, replays where it cannot record."""
    if config.source == "answers" and asked in ("new_episodes", "all", "check"):
        raise UsageError(f"the record mode {asked} needs a cassette and a live server")
    if (asked or usual) == "check":
        return _action_of_check(config, is_asked=asked is not None)
    if config.cassette is None:
        return "replay"
    action, name = _action_of_mode(config, asked, usual or "none"), config.cassette
    if config.replay.on_miss != "live" or config.server is None or is_bundled(name):
        is_unchecked = usual == "check" and action == "replay" and config.is_run
        return "replay_unchecked" if is_unchecked else action
    if action in ("make", "replace"):
        logs.warning(f"{name} is being recorded, so the live server gets every call, writes too")
    may_write = (asked or usual) != "none"  # Without any mode, `--on-miss live` adds its answers.
    return "extend" if action == "replay" and may_write else action


def why_unchecked(config: "PipelineConfig") -> str | None:
    """Why a run has nothing to compare, though nothing is wrong with it."""
    if config.cassette is None:
        return "there is no cassette"
    if config.faults:
        return "with faults on, the client's retries would count as drift"
    return "the cassette is bundled" if is_bundled(config.cassette) else None


def _action_of_check(config: "PipelineConfig", *, is_asked: bool) -> Action:
    """It falls back to a replay only where no mode could record, and `Run` then says so."""
    name, style = config.cassette, config.option_style
    if not config.is_run:
        raise UsageError(
            "the record mode check needs to know when the client is done, so serve cannot use it. "
            "Use the command run"
        )
    if name is None and config.name:  # One of a folder that is passed through.
        return "replay"
    if why := why_unchecked(config):
        if is_asked:
            raise UsageError(f"the record mode check cannot apply, since {why}")
        return "replay_unchecked"
    assert name is not None
    if not (has_content(path := Path(name).expanduser()) or path.is_dir()):
        raise CassetteError(
            f"{name}: no such cassette, so the record mode check has nothing to compare with. "
            f"To record it, use {style.setting('record_mode', 'once')}"
        )
    if config.server is None:
        # In pytest, that is the keyword, and not the flag.
        own = OptionStyle.PYTHON if style is OptionStyle.PYTEST else style
        raise UsageError(
            f"{name}: the record mode check needs a live server, and none is named. Name one, "
            f"or give {own.setting('record_mode', 'none')} to replay this cassette unchecked"
        )
    return "check"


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
    if mode == "none" and has_server and not is_there and config.is_run:
        raise CassetteError(
            f"{name}: no such cassette, and the record mode is none, which is the default where CI "
            "is set. Record it with MCP_REPLAY_RECORD_MODE=once, and commit it"
        )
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
