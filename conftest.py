import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

# Images often set these. One would hide a missing flush; the other slows every process we start.
os.environ.pop("PYTHONUNBUFFERED", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture
def cassette(tmp_path):
    return tmp_path / "session.jsonl"
