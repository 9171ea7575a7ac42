"""The steps of action.yml. Its inputs come through the environment, and never reach a shell."""

import os
import re
import secrets
import shlex
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

HOME = Path(os.environ["RUNNER_TEMP"], "mcp-replay")
PROGRAMS = HOME / ("Scripts" if os.name == "nt" else "bin")
QUOTED = re.compile(r"""\\.|'[^']*'|"(\\.|[^"\\])*\"""", re.S)


def install() -> int:
    """In an environment of its own, so that the client's packages stay as they are."""
    if not PROGRAMS.exists():
        venv.create(HOME, with_pip=True)
    project = Path(__file__).parents[1]
    return subprocess.call([PROGRAMS / "python", "-m", "pip", "install", "--quiet", project])


def words_of(name: str) -> list[str]:
    text = os.environ[f"ACTION_{name.upper()}"].replace("\\\n", " ").strip()
    try:
        if name == "run" and re.search(r"[\n&|;<>$`]", QUOTED.sub("", text)):
            raise ValueError("it is one command, and no shell reads it. Put the rest in a script")
        if name == "options" and "--report-markdown" in QUOTED.sub("", text):
            raise ValueError("the Action sets --report-markdown. See its output 'reports'")
        return shlex.split(text)
    except ValueError as error:
        sys.exit(f"mcp-replay: error: the input '{name}' cannot be read: {error}")


def run() -> int:
    command, cassette = os.environ["ACTION_COMMAND"].strip(), os.environ["ACTION_CASSETTE"].strip()
    if command not in ("chaos", "check"):
        sys.exit("mcp-replay: error: the input 'command' must be chaos or check")
    reports = Path(tempfile.mkdtemp(prefix="mcp-replay-reports-", dir=HOME.parent))
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        print(f"reports={reports}", file=outputs)
    summary, target = reports / "report.md", words_of("run")
    words = [command, *[cassette] * bool(cassette), f"--report-junit={reports / 'junit.xml'}"]
    if command == "chaos":
        words += [f"--report-html={reports / 'report.html'}", f"--output={reports / 'failures'}"]
    words += [*words_of("options"), f"--report-markdown={summary}", *["--"] * bool(target), *target]
    # Text from a server must not be taken for a workflow command.
    print(f"::stop-commands::{(token := secrets.token_hex())}", flush=True)
    status = subprocess.call([PROGRAMS / "mcp-replay", *words], stderr=subprocess.STDOUT)
    print(f"::{token}::", flush=True)
    ended = f"## mcp-replay {command}: failed\n\nIt exited with status {status}. See the log.\n"
    with open(os.environ["GITHUB_STEP_SUMMARY"], "ab") as page:
        page.write(summary.read_bytes() if summary.exists() else ended.encode())
    return status


sys.exit({"install": install, "run": run}[sys.argv[1]]())
