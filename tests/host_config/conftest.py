import json

import pytest


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Writes a file. `k` is the value of the files `key` and `.env`, and of two variables."""

    def save(name, content):
        (path := tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    save("key", "k\n")
    save(".env", "# Mine.\r\nexport A='k'\r\n")
    for name in ("GIVEN", "MCP_REPLAY_INPUT_API_KEY"):
        monkeypatch.setenv(name, "k")
    return save
