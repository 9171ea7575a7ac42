"""Starts `python -m MODULE` as a fork of a process that has done the imports already.

Most tests start mcp-replay several times, and importing takes far longer than their work. A fork
is still a real process, with its own pipes, signals and exit status. Commands that a test hands to
a client, and all of tests/system, start a new interpreter as users do.
"""

import atexit
import contextlib
import multiprocessing
import os
import pkgutil
import runpy
import signal
import subprocess
import sys
from multiprocessing.connection import Connection

import mcp_replay


def _read_at_start(environment):
    prefixes = "PYTHON", "LC_", "LANG", "SSL_"
    return {name: part for name, part in environment.items() if name.startswith(prefixes)}


if CAN_FORK := sys.platform == "linux":
    _FORKS = multiprocessing.get_context("forkserver")
    _OURS = [each.name for each in pkgutil.walk_packages(mcp_replay.__path__, "mcp_replay.")]
    _NEEDLESS = "mcp_replay.__main__", "mcp_replay.intercept", "mcp_replay.system.windows"
    _FORKS.set_forkserver_preload(
        [
            *(name for name in _OURS if not name.startswith(_NEEDLESS)),
            *("pydantic.plugin._loader", "jsonschema", "uvloop", __name__),
        ]
    )
_USUAL = _read_at_start(os.environ)


def start(command, *, stderr, cwd=None, env=None, **options):
    """As `Popen`, with pipes for stdin and stdout unless `options` say otherwise."""
    is_module = command[:2] == [sys.executable, "-m"]
    is_usual = _read_at_start(os.environ) == _read_at_start(env or os.environ) == _USUAL
    is_wanted = "tests/system/" not in os.environ.get("PYTEST_CURRENT_TEST", "")
    if CAN_FORK and is_module and is_usual and is_wanted and not options:
        return _Fork(command, stderr, cwd or os.getcwd(), dict(env or os.environ))
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE} | options
    return subprocess.Popen(command, stderr=stderr, cwd=cwd, env=env, **options)


class _Fork:
    """The parts of `Popen` that the tests use."""

    def __init__(self, command, stderr, cwd, env):
        (their_stdin, stdin), (stdout, their_stdout) = os.pipe(), os.pipe()
        ends = [Connection(each) for each in (their_stdin, their_stdout, os.dup(stderr.fileno()))]
        words = list(map(os.fspath, command[2:]))
        self._process = _FORKS.Process(target=_run, args=(words, ends, cwd, env), daemon=True)
        self._process.start()
        for each in ends:
            each.close()
        self.args, self.pid = command, self._process.pid
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")

    @property
    def returncode(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(words, ends, cwd, env):
    for number, end in enumerate(ends):
        os.dup2(end.fileno(), number)
        end.close()
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    sys.argv = words
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    try:
        runpy.run_module(words[0], run_name="__main__", alter_sys=True)
    finally:
        atexit._run_exitfuncs()  # multiprocessing leaves without them.
