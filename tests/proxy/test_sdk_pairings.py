"""The official SDK on both sides, with every listener in front of every kind of server."""

import contextlib

import pytest

from tests.support.processes import SDK_SERVER, Listener
from tests.support.tour import reach, tour

TRANSPORTS = ("stdio", "http", "sse")


@contextlib.contextmanager
def live(flavour):
    """How a client reaches the server, and how mcp-replay does."""
    if flavour == "stdio":
        yield [*SDK_SERVER, flavour], ["--", *SDK_SERVER, flavour]
        return
    with Listener([*SDK_SERVER, flavour]) as server:
        yield server.url, ["--url", server.url]


@pytest.mark.parametrize("era", ["handshake", "stateless"])
@pytest.mark.parametrize("flavour", ["stdio", "http", "json", "sse"])
def test_the_client_sees_the_same_direct_recorded_and_replayed(flavour, era, tmp_path):
    streams = flavour != "json"
    with live(flavour) as (target, naming):
        direct = tour(target, era, streams=streams)
        for transport in TRANSPORTS:
            with reach(transport, "record", tmp_path / transport, *naming) as recorder:
                assert tour(recorder, era, streams=streams) == direct, f"recording on {transport}"

    assert direct["version"] == {"handshake": "2025-11-25", "stateless": "2026-07-28"}[era]
    assert direct["progress"] == ([1, 2, 3] if streams else [])
    assert direct["logs"] == (["step 1", "step 2", "step 3"] if streams else [])
    # A bridged stdio client leaves the same kind of cassette as one on HTTP+SSE.
    for recorded_on, transport in [(a, b) for a in TRANSPORTS[:2] for b in TRANSPORTS]:
        with reach(transport, "serve", tmp_path / recorded_on) as player:
            replayed = tour(player, era, streams=streams)
        assert replayed == direct, f"recorded on {recorded_on}, replayed on {transport}"
