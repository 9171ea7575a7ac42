"""Describes and validates live servers."""

import os
import re
import shutil
import socket
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct, field
from msgspec.structs import replace

from mcp_replay.auth.settings import SignIn
from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.servers import transport_of
from mcp_replay.errors import ServerUnavailableError, UsageError
from mcp_replay.protocol.exchange import Transport
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import origin_of, proxy_for

CONNECT_SECONDS = 10
# What a client has started its launcher with. It is set for all the callbacks of that connection.
CLIENT_ENVIRONMENT: ContextVar[Mapping[str, str]] = ContextVar("client_environment")


def _redacted(text: str, _: str) -> str:
    return logs.redacted(text)


class Server(Struct, frozen=True):
    """How to start or reach a live server."""

    transport: Transport
    command: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)  # Added to ours.
    folder: Path | None = None
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    sign_in: SignIn | None = field(default_factory=SignIn)  # None adds no token of ours.
    # For each process, it gives the function that gets the lines of its stderr.
    new_log: Callable[[], Callable[[str], None]] | None = None
    # Without `new_log`, its stderr passes through this function to ours. See `relay_stderr`.
    clean_stderr: Callable[[str, str], str] = _redacted
    stderr_file: str | None = None  # A client's own. If set, its stderr goes straight there.
    secrets: dict[str, str] = field(default_factory=dict)  # Values to redact, by name.
    config: tuple[str, str] | None = None  # The file and the entry that it came from.
    unset: frozenset[str] = frozenset()  # Variables of ours that it does not inherit.
    # If so, the bridge leaves the HTTP response of a cancelled call open until the session ends.
    keeps_cancelled_streams: bool = False
    may_fall_back: bool = False  # If so, `transport` is a guess between http and sse.

    __repr__ = object.__repr__  # The fields hold secrets.

    @property
    def address(self) -> str:
        """The URL without the parts that may hold a secret."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    def description(self) -> ServerDescription:
        return ServerDescription(
            self.transport, self.command, self.url or None, self.headers, self.config
        )

    def validated(self) -> "Server":
        if self.command:
            _refuse_websocket(self.command[0])
        for name, content in self.headers.items():
            if not re.fullmatch(r"[!#-'*+.0-9^-z|~-]+", name) or not content.isprintable():
                raise UsageError("a header's name or value holds a character that HTTP forbids")
        if any("\0" in word for word in (*self.command, *self.environment.values())):
            raise UsageError("the server's command or environment holds a NUL character")
        return self

    def with_probed_transport(self) -> "Server":
        """Asks the live server, if the transport is a guess. It starts no sign-in."""
        if not self.may_fall_back:
            return self
        import pickle
        import subprocess

        sign_in = self.sign_in and replace(self.sign_in, is_allowed=False, person=None)
        asked = Server(self.transport, url=self.url, headers=self.headers, sign_in=sign_in)
        command = sys.executable, "-P", "-m", "mcp_replay.transports.live.fallback"
        done = subprocess.run(command, input=pickle.dumps(asked), capture_output=True, check=False)
        answers: dict[bytes, Transport] = {b"http": "http", b"sse": "sse"}
        transport = answers.get(done.stdout.strip(), self.transport)
        return replace(self, transport=transport, may_fall_back=False)

    def executable(self) -> str:
        name = self.command[0]
        if self.folder is not None and not self.folder.is_dir():
            raise ServerUnavailableError(f"cannot start the server: no folder {self.folder}")
        if self.folder is not None and os.path.dirname(name):
            name = str(self.folder / name)
        if found := shutil.which(name, path=self.environment.get("PATH")):
            return os.path.abspath(found)
        if os.path.isfile(name) and os.path.dirname(name):
            cause = "is not executable. Put its interpreter before it, or use chmod +x"
        elif os.path.isfile(name):
            cause = "is not an executable on PATH. Put its interpreter before it, or give its path"
        elif " " in name:
            cause = "was not found. Give the command and each argument as separate words"
        else:
            cause = "was not found"
        raise ServerUnavailableError(f"cannot start the server: the command '{name}' {cause}")

    def check(self) -> None:
        """Fail now, before a cassette is touched or a client is waiting."""
        if self.transport == "stdio":
            self.executable()
        elif proxy_for(self.url) is None:
            try:
                socket.create_connection(origin_of(self.url)[1:], CONNECT_SECONDS).close()
            except (OSError, UnicodeError) as error:
                cause = getattr(error, "strerror", None) or error
                raise ServerUnavailableError(f"cannot reach {self.address}: {cause}") from None


def http_server(url: str) -> Server:
    url = url.strip()
    _refuse_websocket(url)
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise UsageError("the server's URL is not valid: write it like http://localhost:8000/mcp")
    return Server(transport_of(url), url=url)


def _refuse_websocket(given: str) -> None:
    if given.lstrip().lower().startswith(("ws://", "wss://")):
        raise UsageError(
            "WebSockets are not supported. Give the server's command, or its Streamable HTTP or "
            "HTTP+SSE address, like http://localhost:8000/mcp"
        )


def headers_from_environment(variables: dict[str, str]) -> dict[str, str]:
    """As in Codex, a header whose variable is not set is left out."""
    headers = {name: os.environ.get(each, "").strip() for name, each in variables.items()}
    for name, content in headers.items():
        if not content:
            logs.warning(f"the header {name} is not sent: its variable is not set")
    return {name: content for name, content in headers.items() if content}
