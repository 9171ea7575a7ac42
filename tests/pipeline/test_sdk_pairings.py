"""Each kind of server and each listener, in each era. `make interop` runs every pairing."""

import pytest

from tests.support.pairings import check_pairings


@pytest.mark.parametrize(
    ("flavour", "era", "recorded_on", "replayed_on"),
    [
        ("stdio", "handshake", "stdio", "http"),
        pytest.param("stdio", "stateless", "http", "sse", marks=pytest.mark.slow),
        pytest.param("http", "handshake", "http", "stdio", marks=pytest.mark.slow),
        ("json", "stateless", "stdio", "http"),
        pytest.param("sse", "handshake", "sse", "stdio", marks=pytest.mark.slow),
    ],
)
def test_the_client_sees_the_same_direct_recorded_and_replayed(
    flavour, era, recorded_on, replayed_on, tmp_path
):
    check_pairings(flavour, era, [(recorded_on, replayed_on)], tmp_path)
