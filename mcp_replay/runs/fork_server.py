"""A process that has done the imports once, and forks a server process for each test or run.

A fork shares nothing with the next, and no patch in the test's own process reaches it. Most of a
fork's time goes into copying the pages that it touches, so the next one is made ready beforehand.
"""

import _socket
import asyncio
import atexit
import contextlib
import gc
import importlib
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import NoReturn

from mcp_replay import system
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.runs.server_process import serve, start_code
from mcp_replay.utils.bundled import bundled_cassettes

assert sys.platform != "win32"

# A replay of any cassette needs these. Each fork imports whatever else it uses.
_PRELOADED = (
    *("uvloop", "difflib", "encodings.idna", "encodings.utf_8_sig"),
    *("mcp_replay.pipeline.traffic_logger", "mcp_replay.pipeline.call_log"),
    *("mcp_replay.answers.stage", "mcp_replay.answers.loading"),
    *("mcp_replay.faults.injector", "mcp_replay.transports.listeners.launcher_listener"),
)
_READ_ON_IMPORT = re.compile(r"PYTHON|LC_|LANG$|SSL_")
_LONGEST_REQUEST = 2**13

_lock = threading.Lock()
_fork_servers: dict[tuple[object, ...], tuple[_socket.socket, "subprocess.Popen[bytes]"]] = {}


def fork(folder: Path, ways: str) -> int:
    """Start `server_process` for a folder. Returns a descriptor that is its stdin and stdout."""
    # `_socket`, since a test may have patched `socket`.
    ours, theirs = _socket.socketpair()
    rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, theirs.fileno().to_bytes(4, sys.byteorder)
    request = os.fsencode(f"{ways}\0{folder}").ljust(_LONGEST_REQUEST, b"\0")
    try:
        with _lock:
            _control(ways).sendmsg([request], [rights])
    finally:
        theirs.close()
    ours.setblocking(True)
    return ours.detach()


def _control(ways: str) -> _socket.socket:
    variables = [each for each in os.environ.items() if _READ_ON_IMPORT.match(each[0])]
    key = os.getpid(), *sorted(variables)
    if key not in _fork_servers or _fork_servers[key][1].poll() is not None:
        _stop_fork_servers()
        ours, theirs = _socket.socketpair()
        code = start_code("from mcp_replay.runs.fork_server import main; main()")
        process = subprocess.Popen(
            [sys.executable, "-c", code, ways],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        theirs.close()
        ours.setblocking(True)
        _fork_servers[key] = ours, process
    return _fork_servers[key][0]


@atexit.register
def _stop_fork_servers() -> None:
    while _fork_servers:
        (owner, *_), (control, process) = _fork_servers.popitem()
        if owner == os.getpid():  # Or else this process is a fork of the owner.
            with contextlib.suppress(OSError):
                control.shutdown(_socket.SHUT_WR)  # That ends it.
            process.wait()
        control.close()


def main() -> None:
    gc.disable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    control = socket.socket(fileno=os.dup(0))
    control.setblocking(True)
    for name in _PRELOADED:
        importlib.import_module(name)
    _warm_up()
    ways = sys.argv[1]
    while ways:
        if ways == "port":
            importlib.import_module("mcp_replay.transports.listeners.http_listener")
        gc.freeze()  # Or else the collector would copy every page in each fork.
        reading, writing = os.pipe()
        if os.fork() == 0:
            os.close(reading)
            _take_request(control, writing)
        os.close(writing)
        ways = os.read(reading, _LONGEST_REQUEST).decode()  # Empty if no request is to come.
        os.close(reading)
    os._exit(0)


def _warm_up() -> None:
    """Fills the caches that every pipeline would fill, and in a fork copies their pages."""
    redactor = Pipeline(PipelineConfig(cassette=str(bundled_cassettes()["demo"]))).redactor
    for text in ("plain words", "the password for https://me@example.com/?key=1 is here"):
        redactor.text(text)


def _take_request(control: socket.socket, to_fork_server: int) -> NoReturn:
    _warm_up()
    system.run_loop(asyncio.sleep(0))  # Only here, since a loop does not survive a fork.
    request, descriptors, _, _ = socket.recv_fds(control, _LONGEST_REQUEST, 1)
    if not descriptors:
        os._exit(0)
    if rest := _LONGEST_REQUEST - len(request):
        request += control.recv(rest, socket.MSG_WAITALL)
    control.close()
    ways, folder = os.fsdecode(request.rstrip(b"\0")).split("\0")
    os.write(to_fork_server, ways.encode())
    os.close(to_fork_server)
    _serve(socket.socket(fileno=descriptors[0]), ways, Path(folder))


def _serve(link: socket.socket, ways: str, folder: Path) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.setsid()
        for descriptor in (0, 1):
            os.dup2(link.fileno(), descriptor)
        link.set_inheritable(False)
        gc.enable()
        serve(ways, folder, time.time())
    except SystemExit:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            atexit._run_exitfuncs()  # They end the live servers.
            sys.stderr.flush()
            link.shutdown(socket.SHUT_RDWR)  # The parent need not wait until our memory is freed.
        finally:
            os._exit(0)
