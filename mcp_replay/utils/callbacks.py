"""Lets a server's process call a function of the process that hosts it, with JSON values.

It uses `_socket`, since a test may have patched `socket` to forbid or to record connections.
"""

import _socket
import contextlib
import functools
import os
import threading
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from mcp_replay.errors import CallbackError

_LOOPBACK, _TOKEN_LENGTH = "127.0.0.1", 32
_functions: dict[bytes, Callable[..., object]] = {}


class Callback(NamedTuple):
    """Stands for a function, in any process, until it is released. A call blocks."""

    port: int
    token: str

    def __call__(self, *arguments: object) -> Any:
        try:
            with contextlib.closing(_socket.socket()) as link:
                link.connect((_LOOPBACK, self.port))
                link.sendall(self.token.encode() + msgspec.json.encode(arguments))
                link.shutdown(_socket.SHUT_WR)
                failure, result = msgspec.json.decode(_read_all(link))
        except (OSError, msgspec.DecodeError):
            raise CallbackError("the test that gave the function is over") from None
        if failure:
            raise CallbackError(failure)
        return result

    def release(self) -> None:
        _functions.pop(self.token.encode(), None)


def callback_for(function: Callable[..., object]) -> Callback:
    token = os.urandom(_TOKEN_LENGTH // 2).hex()
    _functions[token.encode()] = function
    return Callback(_port(os.getpid()), token)


def describe_failure(error: BaseException) -> str:
    if isinstance(error, CallbackError):  # A function in another language has described it.
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = place.filename.startswith(os.path.dirname(os.path.dirname(__file__)) + os.sep)
    text = f"{type(error).__name__}: {error}"
    return text if is_ours else f"{text} ({place.filename}:{place.lineno})"


@functools.cache
def _port(pid: int) -> int:
    listening: Any = _socket.socket()
    listening.settimeout(None)
    listening.bind((_LOOPBACK, 0))
    listening.listen(128)

    def accept() -> None:
        while True:
            threading.Thread(target=_answer, args=listening._accept()[:1], daemon=True).start()

    threading.Thread(target=accept, daemon=True, name="mcp-replay callbacks").start()
    return int(listening.getsockname()[1])


def _answer(descriptor: int) -> None:
    with (
        contextlib.closing(_socket.socket(fileno=descriptor)) as link,
        contextlib.suppress(OSError),
    ):
        request = _read_all(link)
        if (function := _functions.get(request[:_TOKEN_LENGTH])) is None:
            return
        try:
            result = function(*msgspec.json.decode(request[_TOKEN_LENGTH:]))
            outcome = msgspec.json.encode((None, result))
        except BaseException as error:  # pytest.fail raises no Exception.
            outcome = msgspec.json.encode((describe_failure(error), None))
        link.sendall(outcome)


def _read_all(link: _socket.socket) -> bytes:
    link.settimeout(None)
    return b"".join(iter(lambda: link.recv(2**16), b""))
