"""Listener settings."""

import errno
import os
import socket
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from mcp_replay.errors import OptionError, UsageError
from mcp_replay.protocol.exchange import ListenerControl, Source, Transport
from mcp_replay.protocol.lines import DEFAULT_MAX_MESSAGE_SIZE
from mcp_replay.utils.units import parse_size

if TYPE_CHECKING:
    from mcp_replay.transports.listeners.auth_gates import BearerGate

LOOPBACK = "127.0.0.1"

# Called with each server's URL, which is then not printed, and a thread-safe stop function.
OnListening = Callable[[Sequence[str], Callable[[], None]], None]


class Service(msgspec.Struct, frozen=True):
    """One server, as a listener offers it."""

    name: str  # Empty if it is not one of a folder.
    source_for: Callable[[ListenerControl], Source]
    live_transport: Transport | None  # Set if a live server gets every request.
    reset: Callable[[], None] | None
    # Takes the id, the start time and the environment of a launcher.
    note_launch: Callable[[int, float, Mapping[str, str]], None]
    report: Callable[[str, str], object] | None = None  # Gives the calls or misses of a server.


class ListenerConfig(msgspec.Struct, frozen=True):
    """Where a listener accepts clients, and which requests it lets in."""

    port: int | None = None  # None is stdio.
    host: str = LOOPBACK
    allowed_hosts: Sequence[str] = ()
    allowed_origins: Sequence[str] = ()
    limit: int = DEFAULT_MAX_MESSAGE_SIZE
    gate: "BearerGate | None" = None
    launcher_folder: str | None = None  # If set, it also serves the launchers that connect there.

    def bind(self) -> socket.socket | None:
        if self.port is None:
            return None
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            address = socket.getaddrinfo(self.host, self.port, family)[0][4]
            return socket.create_server(address, family=family)
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else "no such host"
            if number == errno.EADDRINUSE:
                cause = "the port is in use. Choose another, or --port 0 for a free one"
            raise UsageError(f"cannot listen on {self.host}:{self.port}: {cause}") from None


def parse_limit(size: str | None) -> int:
    try:
        return DEFAULT_MAX_MESSAGE_SIZE if size is None else parse_size(size)
    except UsageError as error:
        raise OptionError("max_message_size", f": {error}") from None
