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
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
PATCHELF = "patchelf>=0.17,<0.18"
QUOTED = re.compile(r"""\\.|'[^']*'|"(\\.|[^"\\])*\"""", re.S)


def install() -> int:
    """In an environment of its own, so that the client's packages stay as they are."""
    libraries = Path(sys.base_prefix, "lib")
    needs_library = sys.platform == "linux" and any(libraries.glob("libpython*.so*"))
    if not PROGRAMS.exists():
        venv.create(HOME, with_pip=True, symlinks=os.name != "nt" and not needs_library)
    packages = [str(Path(__file__).parents[1]), *[PATCHELF] * needs_library]
    status = subprocess.call([PYTHON, "-I", "-m", "pip", "install", "--quiet", *packages])
    if status == 0 and needs_library:
        # The folder goes into our copies of the interpreter. As LD_LIBRARY_PATH, it would change
        # the client's Python too, and be missing where the client starts {command}.
        copies = PROGRAMS.glob("python*")
        options = "--force-rpath", "--set-rpath", str(libraries)
        status = subprocess.call([PROGRAMS / "patchelf", *options, *copies])
    set_output("python", PYTHON)
    return status


def set_output(name: str, path: Path) -> None:
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        print(f"{name}={path}", file=outputs)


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
    command = os.environ["ACTION_COMMAND"].strip()
    cassettes = filter(None, map(str.strip, os.environ["ACTION_CASSETTE"].splitlines()))
    if command not in ("chaos", "chaos-server", "check", "diff"):
        sys.exit(
            "mcp-replay: error: the input 'command' must be chaos, chaos-server, check or diff"
        )
    if command == "diff" and words_of("run"):
        sys.exit("mcp-replay: error: diff starts nothing, so leave out the input 'run'")
    reports = Path(tempfile.mkdtemp(prefix="mcp-replay-reports-", dir=HOME.parent))
    set_output("reports", reports)
    summary, target = reports / "report.md", words_of("run")
    words = [command, *cassettes]
    if command != "diff":
        words.append(f"--report-junit={reports / 'junit.xml'}")
    if command in ("chaos", "chaos-server"):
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
