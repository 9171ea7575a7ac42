"""The server under test: how it is reached, and how it is started for a run."""

import contextlib
import http.client
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

import psutil
from msgspec.structs import replace

from mcp_replay.errors import ServerUnavailableError, UsageError
from mcp_replay.raw_client.process import WatchedProcess, watched_process
from mcp_replay.transports.live.server import Server
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import is_loopback, origin_of

PORT = "{port}"
ANY_PORT = "65535"  # Stands for it in a URL, which must be valid.
_START_SECONDS, _PATIENT_SECONDS = 120, 15
_RELEASE_SECONDS = 5  # For the port of the previous run.
_POLL_SECONDS = 0.02
_ports_lock, _ports_in_use = threading.Lock(), set[int]()


class Abandoned(Exception):
    """The command was interrupted."""


class StartError(ServerUnavailableError):
    """`log` is the server's stderr, with any secrets."""

    def __init__(self, problem: str, log: str) -> None:
        super().__init__(problem)
        self.log = log


@dataclass(frozen=True, slots=True)
class Instance:
    """The server of one run."""

    server: Server
    started: WatchedProcess | None  # None if it was running already.
    process: psutil.Process | None  # None if we cannot see it.

    def log(self) -> str:
        return self.started.log() if self.started else ""

    def is_listening(self) -> bool:
        return _accepts(self.server.url)


@dataclass(slots=True)
class Target:
    server: Server
    launcher: Server | None = None  # The command that starts an HTTP server.
    has_free_port: bool = False  # Each run gets a port of its own.

    @property
    def is_running_already(self) -> bool:
        return self.server.transport != "stdio" and self.launcher is None

    @property
    def allows_parallel_runs(self) -> bool:
        return self.server.transport == "stdio" or self.has_free_port

    def check(self, *, allows_remote: bool) -> None:
        """It contacts nothing."""
        if self.server.url and not (allows_remote or is_loopback(origin_of(self.server.url)[1])):
            raise UsageError(
                f"{self.server.address} is not on loopback, and chaos-server may crash a server. "
                "If it is yours to crash, give --allow-remote"
            )
        takes_port = self.launcher and any(PORT in word for word in self.launcher.command)
        if self.has_free_port != bool(takes_port):
            raise UsageError(
                f"write {PORT} both in --url and in the server's command. For a variable, begin "
                f"the command with: env PORT={PORT}"
            )

    @contextlib.contextmanager
    def instance(self, is_abandoned: threading.Event) -> Iterator[Instance]:
        if self.server.transport == "stdio":
            with watched_process(self.server, on_stdio=True) as started:
                yield Instance(self.server, started, started.process)
            return
        if self.launcher is None:
            yield Instance(self.server, None, _listening_process(self.server.url))
            return
        server, launcher = self.server, self.launcher
        with contextlib.ExitStack() as stack:
            if self.has_free_port:
                port = str(stack.enter_context(_free_port()))
                server = replace(server, url=server.url.replace(ANY_PORT, port, 1))
                command = [word.replace(PORT, port) for word in launcher.command]
                launcher = replace(launcher, command=command)
            _await_release(server)
            started = stack.enter_context(watched_process(launcher, on_stdio=False))
            _await_listening(server, started, is_abandoned)
            yield Instance(server, started, started.process)


@contextlib.contextmanager
def _free_port() -> Iterator[int]:
    with _ports_lock:
        port = 0
        while not port or port in _ports_in_use:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port = probe.getsockname()[1]
        _ports_in_use.add(port)
    try:
        yield port
    finally:
        _ports_in_use.discard(port)


def _accepts(url: str) -> bool:
    try:
        socket.create_connection(origin_of(url)[1:], _RELEASE_SECONDS).close()
    except TimeoutError:  # Its queue is full.
        return True
    except OSError:
        return False
    return True


def _await_release(server: Server) -> None:
    """Otherwise we would test whatever else has that port."""
    deadline = time.monotonic() + _RELEASE_SECONDS
    while _accepts(server.url):
        if time.monotonic() > deadline:
            raise UsageError(
                f"something listens at {server.address} already. Stop it, or leave out the "
                "command to test that one"
            )
        time.sleep(_POLL_SECONDS)


def _await_listening(server: Server, started: WatchedProcess, stop: threading.Event) -> None:
    began, has_said = time.monotonic(), False
    deadline = began + _START_SECONDS
    while not _speaks_http(server.url):
        if not has_said and (has_said := time.monotonic() - began > _PATIENT_SECONDS):
            logs.info(f"still waiting for the server to listen at {server.address}")
        if stop.wait(_POLL_SECONDS):
            raise Abandoned
        # A launcher may exit, and leave the server running.
        if started.status is not None and (started.status != 0 or not started.running()):
            problem = f"exited with status {started.status}, and never listened at"
        elif time.monotonic() > deadline:
            problem = f"was started {_START_SECONDS} s ago, and does not listen at"
        else:
            continue
        raise StartError(f"the server {problem} {server.address}", started.log())


def _speaks_http(url: str) -> bool:
    """A container's port accepts connections before the server in it does."""
    scheme, host, port = origin_of(url)
    kind = http.client.HTTPSConnection if scheme == "https" else http.client.HTTPConnection
    try:
        with contextlib.closing(kind(host, port, timeout=_RELEASE_SECONDS)) as connection:
            connection.request("GET", "/mcp-replay-waits-for-the-start")
            connection.getresponse()
    except (ssl.SSLCertVerificationError, TimeoutError):
        return True  # The first real request says what is wrong.
    except (OSError, http.client.HTTPException):
        return False
    return True


def _listening_process(url: str) -> psutil.Process | None:
    _, host, port = origin_of(url)
    with contextlib.suppress(psutil.Error):
        for each in psutil.net_connections("tcp") if is_loopback(host) else ():
            if each.status == psutil.CONN_LISTEN and each.laddr and each.laddr.port == port:
                return psutil.Process(each.pid) if each.pid else None
    return None
