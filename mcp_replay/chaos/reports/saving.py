"""Saves the scenario, journal and output of each failed run under `--output`."""

import contextlib
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from mcp_replay.chaos.reports.evidence import explanation, whole_timeline
from mcp_replay.chaos.results import Result
from mcp_replay.errors import UsageError
from mcp_replay.runs.server_process import JOURNAL_FILE, LOG_FILE
from mcp_replay.utils.files import check_writable, write_whole
from mcp_replay.utils.terminal import printable

_REPORT = "report.txt"


def check_folder(output: Path) -> None:
    if output.is_file():
        raise UsageError(f"--output: {output} is a file. Name a folder")
    check_writable(output / ".probe")


def save(results: Sequence[Result], output: Path) -> None:
    """Also removes the files of an earlier run for a scenario that no longer fails."""
    used: set[str] = set()
    for result in results:
        run, step = result.run, result.trial.step
        if run is None:
            continue
        suffix = f"-step-{step.number}" if step else ""
        if result.trial.era == "stateless":
            suffix = f"-stateless{suffix}"
        title = "-on-".join(filter(None, (result.trial.name, result.trial.server)))
        name = re.sub(r"[^\w-]", "_", title)[-100:] + suffix
        while name in used:
            name += "_"
        used.add(name)
        events = whole_timeline(run)
        contents = {
            "scenario.yaml": result.trial.scenario.text,
            JOURNAL_FILE: msgspec.json.Encoder().encode_lines(run.events).decode(),
            "timeline.txt": "".join(f"{printable(line)}\n" for line in events),
            "stderr.txt": run.stderr,
        }
        if result.trial.side == "client":
            contents |= {"stdout.txt": run.stdout, LOG_FILE: run.server_log}
        if result.status != "failed":
            _remove(output / name, contents)
            continue
        report = f"{result.trial.title}: {result.headline}", *explanation(result)
        contents[_REPORT] = "".join(f"{printable(line)}\n" for line in report)
        for file, content in contents.items():
            write_whole(output / name / file, content.encode())
        result.saved_in = str(output / name)


def _remove(folder: Path, files: Collection[str]) -> None:
    if all((folder / file).is_file() for file in files):  # Otherwise it is not ours.
        with contextlib.suppress(OSError):
            for file in files:
                (folder / file).unlink()
            (folder / _REPORT).unlink(missing_ok=True)
            folder.rmdir()
