"""What a client starts in place of a stdio server, when a running process serves it.

It hands its stdin, stdout, stderr and environment to that process, and then ends as it is told to.
Its arguments are the server's number and a folder. It imports next to nothing, to start quickly.
"""

import _socket
import marshal
import os
import sys
import time

SOCKET_NAME = "launchers"
CATCH_SIGTERM, CATCHES_SIGTERM, GOT_SIGTERM = b"c", b"r", b"t"
SIZE_BYTES = 4
_UNAVAILABLE = 3


def hand_over(folder: str) -> _socket.socket:
    """The other end is `system.LauncherSocket`."""
    if sys.platform == "win32":
        import msvcrt

        with open(os.path.join(folder, SOCKET_NAME), "rb") as file:
            port, key = file.read().split()
        link = _socket.socket()
        link.connect(("127.0.0.1", int(port)))
        numbers = os.getpid(), *map(msvcrt.get_osfhandle, range(3))
        link.sendall(key + b"".join(each.to_bytes(8, signed=True) for each in numbers))
    else:
        link = _socket.socket(_socket.AF_UNIX)
        os.chdir(folder)  # A socket's path must be short.
        link.connect(SOCKET_NAME)
        descriptors = b"".join(each.to_bytes(4, sys.byteorder) for each in range(3))
        link.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    return link


def main() -> int:
    link = hand_over(sys.argv[2])
    greeting = marshal.dumps((int(sys.argv[1]), os.getpid(), time.time(), dict(os.environ)))
    link.sendall(len(greeting).to_bytes(SIZE_BYTES) + greeting)
    order = link.recv(1)
    while order == CATCH_SIGTERM:
        import signal

        signal.signal(signal.SIGTERM, lambda *_: link.send(GOT_SIGTERM))
        link.send(CATCHES_SIGTERM)
        order = link.recv(1)
    status = int(order + link.recv(16) or _UNAVAILABLE)
    if status < 0 and sys.platform != "win32":
        import signal

        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        print(f"mcp-replay: error: the run of this server is over: {error}", file=sys.stderr)
        sys.exit(_UNAVAILABLE)
