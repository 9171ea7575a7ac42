"""The pipeline of `serve`."""

import gc
from typing import TYPE_CHECKING

from mcp_replay.cassette.reader import read_cassette
from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.pipeline.front import Front
from mcp_replay.pipeline.runner import ListenerRunner
from mcp_replay.protocol.exchange import Ending
from mcp_replay.replay.player import Player, ReplaySettings
from mcp_replay.system import run_loop
from mcp_replay.transports.listeners.config import ListenerConfig
from mcp_replay.utils.bundled import find_cassette

if TYPE_CHECKING:
    from mcp_replay.pipeline.take_plan import TakePlan

# Many clients at once would keep the collector busy. Ended sessions must still be freed soon.
_COLLECTOR_THRESHOLDS = 7000, 2, 2


def serve(
    name: str,
    settings: ReplaySettings,
    listening: ListenerConfig,
    redactor: Redactor,
    front: Front,
    episodes: "TakePlan | None" = None,
) -> tuple[Ending, int]:
    """How it ended, and the number of misses. With `episodes`, misses are recorded instead."""
    # What is loaded lives as long as we do, so looking for garbage in it is wasted.
    gc.disable()
    cassette = read_cassette(find_cassette(name))
    player = Player(cassette, name, settings, redactor)
    gc.freeze()
    gc.set_threshold(*_COLLECTOR_THRESHOLDS)
    gc.enable()
    run = ListenerRunner(listening, listening.bind())

    async def main() -> Ending:
        if episodes is None:
            return await front.serve(run, player, rewind=player.rewind, known_tools=player.tools)
        from dataclasses import replace

        from mcp_replay.pipeline.new_episodes import new_episodes
        from mcp_replay.pipeline.saved_settings import inherited

        plan = replace(episodes, settings=inherited(episodes.settings, cassette, redactor))
        async with new_episodes(player, plan, listening.limit, run.fail) as source:
            return await front.serve(run, source, rewind=player.rewind, known_tools=player.tools)

    ending = run_loop(main())
    player.conclude()
    return ending, player.misses
