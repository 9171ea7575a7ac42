"""A process that has done the imports once, and forks a server process for each test or run.

A fork shares nothing with the next, and no patch in the test's own process reaches it.
"""

import _socket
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

from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.runs.server_process import serve, start_code

assert sys.platform != "win32"

# A replay of any cassette needs these. Each fork imports whatever else it uses.
_PRELOADED = (
    *("uvloop", "encodings.idna", "encodings.utf_8_sig", "mcp_replay.replay.player"),
    *("mcp_replay.pipeline.traffic_logger", "mcp_replay.pipeline.call_log"),
    *("mcp_replay.answers.stage", "mcp_replay.answers.loading"),
    *("mcp_replay.faults.injector", "mcp_replay.transports.listeners.launcher_listener"),
)
_READ_ON_IMPORT = re.compile(r"PYTHON|LC_|LANG$|SSL_")
_LONGEST_REQUEST = 2**13

_lock = threading.Lock()
_servers: dict[tuple[object, ...], tuple[_socket.socket, "subprocess.Popen[bytes]"]] = {}


def fork(folder: Path, ways: str) -> int:
    """Start `server_process` for a folder. Returns a descriptor that is its stdin and stdout."""
    # `_socket`, since a test may have patched `socket`.
    ours, theirs = _socket.socketpair()
    rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, theirs.fileno().to_bytes(4, sys.byteorder)
    try:
        with _lock:
            _control().sendmsg(
                [os.fsencode(f"{ways}\0{folder}").ljust(_LONGEST_REQUEST, b"\0")], [rights]
            )
    finally:
        theirs.close()
    ours.setblocking(True)
    return ours.detach()


def _control() -> _socket.socket:
    variables = [each for each in os.environ.items() if _READ_ON_IMPORT.match(each[0])]
    key = os.getpid(), *sorted(variables)
    if key not in _servers or _servers[key][1].poll() is not None:
        _stop_servers()
        ours, theirs = _socket.socketpair()
        command = [
            sys.executable,
            "-c",
            start_code("from mcp_replay.runs.fork_server import main; main()"),
        ]
        process = subprocess.Popen(
            command,
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        theirs.close()
        ours.setblocking(True)
        _servers[key] = ours, process
    return _servers[key][0]


@atexit.register
def _stop_servers() -> None:
    while _servers:
        (owner, *_), (control, process) = _servers.popitem()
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
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, _LONGEST_REQUEST, 1)
        if not descriptors:
            os._exit(0)
        if rest := _LONGEST_REQUEST - len(request):
            request += control.recv(rest, socket.MSG_WAITALL)
        ways, folder = os.fsdecode(request.rstrip(b"\0")).split("\0")
        if "port" in ways:
            importlib.import_module("mcp_replay.transports.listeners.http_listener")
        gc.freeze()  # Or else the collector would copy every page in each fork.
        if os.fork() == 0:
            control.close()
            _serve(descriptors[0], ways, Path(folder))
        os.close(descriptors[0])


def _warm_up() -> None:
    """Fills the caches that every pipeline would fill."""
    redactor = PipelineConfig().redactor()
    for text in ("plain words", "the password for https://me@example.com/?key=1 is here"):
        redactor.text(text)


def _serve(link: int, ways: str, folder: Path) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.setsid()
        for descriptor in (0, 1):
            os.dup2(link, descriptor)
        os.close(link)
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
        finally:
            os._exit(0)
