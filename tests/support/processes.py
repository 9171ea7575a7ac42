"""Starts mcp-replay and servers as real processes."""

import contextlib
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from mcp_replay.cli import main
from tests.support.forking import start

ROOT = Path(__file__).parents[2]
CLI = [sys.executable, "-m", "mcp_replay"]
PUPPET = [sys.executable, str(ROOT / "tests/support/servers/puppet.py")]
PLANNER = [sys.executable, str(ROOT / "examples/planner_server.py")]
SDK_SERVER = [sys.executable, "-m", "tests.support.servers.sdk_server"]


def canned(**results):
    return [
        sys.executable,
        "-S",
        str(ROOT / "tests/support/servers/canned.py"),
        json.dumps(results),
    ]


def cli(*arguments):
    return [*CLI, *map(str, arguments)]


def run_cli(*arguments, stdin=b"", **options):
    with tempfile.TemporaryFile() as stderr, ThreadPoolExecutor(1) as feeding:
        process = start(cli(*arguments), stderr=stderr, **options)
        try:
            feeding.submit(_feed, process.stdin, stdin)
            with process.stdout:
                stdout, status = process.stdout.read(), process.wait()
        finally:
            process.kill()
        stderr.seek(0)
        done = subprocess.CompletedProcess(process.args, status, stdout, stderr.read().decode())
    assert "Traceback" not in done.stderr, done.stderr
    return done


def _feed(pipe, content):
    with contextlib.suppress(BrokenPipeError), pipe:
        pipe.write(content)


class Process:
    """Ends with its `with` block. `stderr` can be read at any time."""

    def __init__(self, command, **options):
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.process = start(command, stderr=self._stderr, **{"cwd": ROOT} | options)
        self._last_stderr = None

    @property
    def stderr(self):
        if self._last_stderr is not None:
            return self._last_stderr
        self._stderr.seek(0)
        return self._stderr.read().decode(errors="replace")

    def stop(self):
        self.process.terminate()
        return self.process.wait(20)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.process.kill()
            self._last_stderr = self.stderr
            for stream in (self.process.stdin, self.process.stdout, self._stderr):
                with contextlib.suppress(OSError, AttributeError):
                    stream.close()
            sys.stderr.write(self.stderr)
        if self.process.args[: len(CLI)] == CLI:
            assert f'File "{main.__file__}"' not in self.stderr, "mcp-replay crashed"


class Listener(Process):
    """A process that prints its URL once it listens."""

    def __init__(self, command, **options):
        super().__init__(command, **options)
        self.url = self.process.stdout.readline().decode().strip()
        assert self.url.startswith("http"), self.stderr
        self.base = self.url.rpartition("/")[0]


def listen(command, *arguments, **options):
    return Listener(cli(command, "--port", 0, *arguments), **options)


def planner_on_http(port=0):
    return serving_on_http(*PLANNER, "--port", str(port))


@contextlib.contextmanager
def serving_on_http(*command):
    """The example servers do not say when they listen, so their sockets are watched."""
    with Process(list(map(str, command))) as server:
        process = psutil.Process(server.process.pid)
        while not (ports := [each.laddr.port for each in process.net_connections()]):
            with contextlib.suppress(subprocess.TimeoutExpired):
                assert server.process.wait(0.05) is None, server.stderr
        yield f"http://127.0.0.1:{ports[0]}/mcp"


class StdioClient(Process):
    """A bare client: it sends and sees exactly the lines."""

    def send(self, *messages):
        self.process.stdin.write(b"".join(as_bytes(each) + b"\n" for each in messages))
        self.process.stdin.flush()

    def line(self):
        line = self.process.stdout.readline()
        assert line, f"the stream ended: {self.stderr}"
        return line.removesuffix(b"\n")

    def receive(self):
        return json.loads(self.line())

    def answer(self):
        """The next message that is not a notification or a question."""
        return next(each for each in iter(self.receive, None) if "method" not in each)

    def ask(self, message):
        self.send(message)
        return self.receive()

    def finish(self):
        """Close stdin, and return the exit status and the lines that were still to come."""
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        lines = self.process.stdout.read().split(b"\n")[:-1]
        return self.process.wait(), lines


def stdio(*arguments, **options):
    return StdioClient(cli(*arguments), **options)


def as_bytes(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def wait_for_exit(pid):
    """For a process that is not our child, and that nobody may be left to reap."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.status() != psutil.STATUS_ZOMBIE:
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.05)
