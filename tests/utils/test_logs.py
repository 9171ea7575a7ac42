import json
from datetime import UTC, datetime

from mcp_replay.utils import logs


def test_a_json_log_is_one_printable_line_with_the_documented_fields(capsys, monkeypatch):
    monkeypatch.setattr(logs, "_format", "json")
    monkeypatch.setattr(logs, "_redact", lambda text: text.replace("plum", "***"))
    began = datetime.now(UTC)
    logs.warning("a plum\n\x1b[0m\u202e", ["another plum"], misses=1)
    line = capsys.readouterr().err.removesuffix("\n")
    fields = json.loads(line)
    assert line.isprintable()
    assert began <= datetime.fromisoformat(fields.pop("timestamp")) <= datetime.now(UTC)
    assert fields == {
        "event": "a ***\n\x1b[0m\u202e",
        "level": "warning",
        "details": ["another ***"],
        "misses": 1,
    }
