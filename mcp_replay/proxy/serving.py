"""The pipeline of `serve`."""

import gc

from mcp_replay.bundled import find_cassette
from mcp_replay.cassette.reader import read_cassette
from mcp_replay.cassette.redaction import Redactor
from mcp_replay.protocol.exchange import Ending
from mcp_replay.proxy.front import Front
from mcp_replay.proxy.running import Run, run_loop
from mcp_replay.replay.player import Player, ReplaySettings
from mcp_replay.transports.listening import Listening


def serve(
    name: str,
    settings: ReplaySettings,
    listening: Listening,
    redactor: Redactor,
    front: Front,
) -> tuple[Ending, int]:
    """How it ended, and the number of misses."""
    # What is loaded lives as long as we do, so looking for garbage in it is wasted.
    gc.disable()
    player = Player(read_cassette(find_cassette(name)), name, settings, redactor)
    gc.freeze()
    gc.enable()
    run = Run(listening, listening.bind())
    ending = run_loop(front.serve(run, player, rewind=player.rewind, known_tools=player.tools))
    player.conclude()
    return ending, player.misses
