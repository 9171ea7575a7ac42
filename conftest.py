import atexit
import os
import shutil
import signal
import tempfile

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["pytester", "tests.support.auth", "tests.support.tls"]

# Images often set these. One would hide a missing flush; the other slows every process we start.
os.environ.pop("PYTHONUNBUFFERED", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# These choose the record mode.
os.environ.pop("CI", None)
os.environ.pop("MCP_REPLAY_RECORD_MODE", None)
# A shell's background job ignores SIGINT, and so would each process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No test sees the user's tokens, or opens their browser.
os.environ["XDG_CONFIG_HOME"] = tempfile.mkdtemp(prefix="mcp-replay-config-")
os.environ["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = os.environ["XDG_CONFIG_HOME"]
os.environ["BROWSER"] = "false"
atexit.register(shutil.rmtree, os.environ["XDG_CONFIG_HOME"], ignore_errors=True)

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
