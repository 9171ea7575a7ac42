"""Saves what a failed run left, under `--output`."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from mcp_replay.files import write_whole
from mcp_replay.harness.order import JOURNAL_FILE, LOG_FILE
from mcp_replay.harness.reports.summary import timeline
from mcp_replay.harness.verdicts import Result
from mcp_replay.terminal import printable


def save(failures: Sequence[Result], output: Path) -> None:
    used: set[str] = set()
    for result in failures:
        if (run := result.run) is None:
            continue
        step = result.trial.step
        name = re.sub(r"[^\w-]", "_", result.trial.name)[-100:] + (
            f"-step-{step.number}" if step else ""
        )
        while name in used:
            name += "_"
        used.add(name)
        events = timeline(run.entries, run.entries[0].t) if run.entries else ()
        contents = {
            "scenario.yaml": result.trial.text,
            JOURNAL_FILE: msgspec.json.Encoder().encode_lines(run.entries).decode(),
            "timeline.txt": "".join(f"{printable(line)}\n" for line in events),
            "stdout.txt": run.stdout,
            "stderr.txt": run.stderr,
            LOG_FILE: run.server_log,
        }
        for file, content in contents.items():
            write_whole(output / name / file, content.encode())
        result.saved_in = str(output / name)
