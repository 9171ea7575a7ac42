"""Each kind of server and each listener, in each era. `make interop` runs every pairing."""

import pytest

from tests.support.pairings import check_pairings


@pytest.mark.parametrize(
    ("flavour", "era", "recorded_on", "replayed_on"),
    [
        ("stdio", "handshake", "stdio", "http"),
        ("stdio", "stateless", "http", "sse"),
        ("http", "handshake", "http", "stdio"),
        ("json", "stateless", "stdio", "http"),
        ("sse", "handshake", "sse", "stdio"),
    ],
)
def test_the_client_sees_the_same_direct_recorded_and_replayed(
    flavour, era, recorded_on, replayed_on, tmp_path
):
    check_pairings(flavour, era, [(recorded_on, replayed_on)], tmp_path)
