"""A client that survives everything: scripted_agent.py COMMAND STEP...

A step is a request as JSON, `restart` for a new server, `kill` to kill it, `limit=BYTES` for the
size of the files that the recorder may write, or a signal's name, to send it to the parent.
"""

import contextlib
import os
import signal
import subprocess
import sys

import psutil

server = None


def close():
    global server
    if server is not None:
        with contextlib.suppress(OSError):
            server.stdin.close()
        server.wait()
    server = None


for step in sys.argv[2:]:
    if step.startswith("limit="):
        limit = int(step.partition("=")[2])
        for process in psutil.Process().parent().children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.pid != os.getpid():
                    process.rlimit(psutil.RLIMIT_FSIZE, (limit, limit))
    elif step.startswith("SIG"):
        number = signal.Signals[step]
        signal.pthread_sigmask(signal.SIG_BLOCK, [number])
        os.kill(os.getppid(), number)
        if number != signal.SIGINT:  # `run` passes the others on.
            signal.sigwait([number])
    elif step in ("restart", "kill"):
        if step == "kill":
            server.kill()
        close()
    else:
        server = server or subprocess.Popen(
            [sys.argv[1]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        with contextlib.suppress(OSError):
            server.stdin.write(step.encode() + b"\n")
            server.stdin.flush()
            server.stdout.readline()
close()
