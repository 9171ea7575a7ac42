"""`record`, `serve` and `proxy`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace

from mcp_replay.cli.options.common import (
    FaultOptions,
    ListenOptions,
    OptionalCassette,
    Overwrite,
    SecrecyOptions,
    require_source,
)
from mcp_replay.cli.options.folder import FolderOptions
from mcp_replay.cli.options.server import ServerCommand, ServerOptions
from mcp_replay.cli.options.sign_in import GateOptions, SignInOptions
from mcp_replay.cli.options.ui import WatchOptions
from mcp_replay.cli.signatures import Argument, refusing
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.config import PipelineConfig, RecordConfig
from mcp_replay.pipeline.options import Answers, Faults, Mode
from mcp_replay.pipeline.record_modes import action_for, mode_of_environment, with_action
from mcp_replay.replay.config import MatchConfig, ReplayConfig
from mcp_replay.utils import logs
from mcp_replay.utils.options import Option, refuse_given


@refusing(
    "faults",
    because="the client's retries would end up in the cassette. "
    "Record first and use them with serve, or use proxy",
)
def record(
    cassette: Annotated[Path, Argument("CASSETTE", "The file to record into.")],
    server: ServerOptions,
    listen: ListenOptions,
    secrecy: SecrecyOptions,
    matching: MatchConfig,
    recording: RecordConfig,
    watch: WatchOptions,
    words: ServerCommand,
    overwrite: Overwrite = False,
    answers: Answers = (),
    faults: Faults = (),
) -> None:
    """Relay between a client and a live server, and record what they say.

    Example: mcp-replay record session.jsonl -- python server.py
    """
    live = listen.guarded(server.resolve(words), signs_in=server.signs_in)
    config = PipelineConfig(
        listener=listen.resolve(),
        server=live,
        replay=matching.for_replay(),
        recording=replace(recording, path=cassette, overwrite=overwrite),
        redaction=secrecy.redaction,
        answers=answers,
    )
    watch.serve([config], server)


def serve(
    listen: ListenOptions,
    secrecy: SecrecyOptions,
    faults: FaultOptions,
    replay: ReplayConfig,
    recording: RecordConfig,
    server: ServerOptions,
    folder: FolderOptions,
    gating: GateOptions,
    watch: WatchOptions,
    words: ServerCommand,
    cassette: OptionalCassette = None,
    record_mode: Mode = None,
) -> None:
    """Answer clients from a cassette. No live server is reached unless an option asks for it.

    With a folder, each server is at /NAME/mcp and /NAME/sse on one port.

    Example: mcp-replay serve session.jsonl --port 8000
    """
    if gate := gating.resolve(server.sign_in, listen.port):
        server.sign_in = SignInOptions()
    guard = partial(listen.guarded, signs_in=server.signs_in)
    if gate and (server.is_named or words):
        raise UsageError("--require-auth is for a cassette, and takes no live server")
    require_source(cassette, faults.answers)
    has_server = server.is_named or bool(words)
    if cassette is None and has_server:
        refuse_given(replay, "a cassette")
    common = PipelineConfig(
        listener=replace(listen.resolve(), gate=gate),
        cassette=cassette,
        replay=replay,
        recording=recording,
        redaction=secrecy.redaction,
    )
    asked, usual = record_mode, mode_of_environment()
    if several := folder.resolve(cassette, server, words, guard):
        configs = several.configs(faults.apply(common), asked or usual or "none")
        if configs[1:] and listen.port is None:
            raise UsageError(
                f"stdio carries one server, and there are {len(configs)}. Give --port, or choose "
                f"one with --server: {', '.join(each.name for each in configs)}"
            )
    else:
        live = server.resolve_if_named(words, may_replay=True)
        configs = [replace(faults.apply(common), server=live and guard(live))]
    actions = [action_for(each, asked, usual) for each in configs]
    if has_server and cassette and not (asked or usual or several or replay.on_miss == "live"):
        logs.warning("the live server is not used: give --record-mode to record from it")
    if not has_server:
        refuse_given(recording, "a live server, since it is saved with a recording")
    for config, action in zip(configs, actions, strict=True):
        if action in ("make", "replace"):
            logs.info(f"recording {config.cassette}")
    watch.serve([c.with_known_transport() for c in map(with_action, configs, actions)], server)


def proxy(
    server: ServerOptions,
    listen: ListenOptions,
    secrecy: SecrecyOptions,
    faults: FaultOptions,
    watch: WatchOptions,
    words: ServerCommand,
    share_session: Annotated[bool, Option("Give all clients of --port one stdio server.")] = False,
) -> None:
    """Relay between a client and a live server, on any two transports, without recording.

    Example: mcp-replay proxy --port 8000 -- python server.py
    """
    live = listen.guarded(server.resolve(words), signs_in=server.signs_in)
    if share_session and (live.transport != "stdio" or listen.port is None):
        raise UsageError("--share-session needs --port, and a server that is a command")
    config = PipelineConfig(
        listener=listen.resolve(),
        server=live,
        redaction=secrecy.redaction,
        share_session=share_session,
    )
    watch.serve([faults.apply(config)], server)
