import contextlib
import json
import os
import sys
import threading

from session import FLAWS, Session, error, is_request, parse, start_child

_writing = threading.Lock()


def send(message):
    with _writing, contextlib.suppress(BrokenPipeError), open(1, "wb", closefd=False) as stdout:
        stdout.write(json.dumps(message).encode() + b"\n")


def serve():
    session = Session()
    if "leaves_child" in FLAWS:
        with open(os.getenv("CAREFUL_PIDS", os.devnull), "a") as told:
            print(start_child().pid, file=told)
    if "prints_banner" in FLAWS:
        print("Careful server 1.0", flush=True)
    for line in sys.stdin.buffer:
        message = parse(line)
        if message is None:
            send(error(None, -32700))
        elif is_request(message):
            call = session.admit(message, send)
            threading.Thread(target=session.answer, args=[call], daemon=True).start()
        else:
            session.notice(message)
    if session.calls and "raises_at_eof" in FLAWS:
        raise RuntimeError("a call is still running")
    if session.calls and "lingers" in FLAWS:
        threading.Event().wait()
    os._exit(0)
