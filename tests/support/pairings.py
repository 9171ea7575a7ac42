"""The official SDK on both sides, with mcp-replay between."""

import contextlib

from tests.support.processes import SDK_SERVER, Listener
from tests.support.tour import reach, tour


@contextlib.contextmanager
def live(flavour):
    """How a client reaches the server, and how mcp-replay does."""
    if flavour == "stdio":
        yield [*SDK_SERVER, flavour], ["--", *SDK_SERVER, flavour]
        return
    with Listener([*SDK_SERVER, flavour]) as server:
        yield server.url, ["--url", server.url]


def check_pairings(flavour, era, pairs, tmp_path):
    """Each pair is the listener to record on, and the one to replay on."""
    streams = flavour != "json"
    with live(flavour) as (target, naming):
        direct = tour(target, era, streams=streams)
        for transport in dict(pairs):
            with reach(transport, "record", tmp_path / transport, *naming) as recorder:
                assert tour(recorder, era, streams=streams) == direct, f"recording on {transport}"

    assert direct["version"] == {"handshake": "2025-11-25", "stateless": "2026-07-28"}[era]
    assert direct["progress"] == ([1, 2, 3] if streams else [])
    assert direct["logs"] == (["step 1", "step 2", "step 3"] if streams else [])
    for recorded_on, transport in pairs:
        with reach(transport, "serve", tmp_path / recorded_on) as player:
            replayed = tour(player, era, streams=streams)
        assert replayed == direct, f"recorded on {recorded_on}, replayed on {transport}"
