"""Every listener in front of every kind of server, replayed on every listener."""

import itertools

import pytest

from tests.support.pairings import check_pairings
from tests.support.wires import TRANSPORTS


@pytest.mark.parametrize("era", ["handshake", "stateless"])
@pytest.mark.parametrize("flavour", ["stdio", "http", "json", "sse"])
def test_the_client_sees_the_same_direct_recorded_and_replayed(flavour, era, tmp_path):
    check_pairings(flavour, era, list(itertools.product(TRANSPORTS, repeat=2)), tmp_path)
