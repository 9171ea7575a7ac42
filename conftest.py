import os

import pytest
from hypothesis import settings

pytest_plugins = ["pytester"]
pytest.register_assert_rewrite("tests.support")

# Images often set these. One would hide a missing flush; the other slows every process we start.
os.environ.pop("PYTHONUNBUFFERED", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# These choose the record mode.
os.environ.pop("CI", None)
os.environ.pop("MCP_REPLAY_RECORD_MODE", None)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture
def cassette(tmp_path):
    return tmp_path / "session.jsonl"


@pytest.fixture
def notes_log(tmp_path, monkeypatch):
    """Gives what the notes server has done since the last look."""
    path = tmp_path / "notes.log"
    path.touch()
    monkeypatch.setenv("NOTES_LOG", str(path))
    with path.open() as file:
        yield lambda: file.read().split()
