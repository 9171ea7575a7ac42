"""What a client starts in place of a stdio server, when a running process serves it.

It hands its stdin, stdout and stderr to that process, and then ends as it is told to. Its arguments
are the server's number and a folder. It imports next to nothing, since it must start quickly.
"""

import _socket
import os
import sys
import time

SOCKET_NAME = "launchers"  # Opened from within its folder, since a socket's path must be short.
CATCH_SIGTERM, GOT_SIGTERM = b"c", b"t"
_UNAVAILABLE = 3

assert sys.platform != "win32"


def main() -> int:
    link = _socket.socket(_socket.AF_UNIX)
    descriptors = b"".join(each.to_bytes(4, sys.byteorder) for each in range(3))
    os.chdir(sys.argv[2])
    link.connect(SOCKET_NAME)
    link.sendmsg(
        [f"{sys.argv[1]} {os.getpid()} {time.time()}".encode()],
        [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)],
    )
    while (order := link.recv(1)) == CATCH_SIGTERM:
        import signal

        signal.signal(signal.SIGTERM, lambda *_: link.send(GOT_SIGTERM))
    status = int(order + link.recv(8) or _UNAVAILABLE)
    if status < 0:
        import signal

        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    return abs(status)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        print(f"mcp-replay: error: the run of this server is over: {error}", file=sys.stderr)
        sys.exit(_UNAVAILABLE)
