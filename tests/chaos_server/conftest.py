import pytest

from tests.support.chaos_server import record_careful


@pytest.fixture(scope="session")
def tour(tmp_path_factory):
    """A cassette with a call of each of the careful server's tools."""
    return record_careful(tmp_path_factory.mktemp("careful") / "tour.jsonl")
