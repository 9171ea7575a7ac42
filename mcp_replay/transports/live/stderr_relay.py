"""Passes a server's stderr on to ours. Only its secrets are changed."""

import codecs
import contextlib
import os
import queue
import re
import threading
import time
from collections.abc import Callable

_CHUNK = 2**16
_LONGEST_HELD = 2**20
_LONGEST_CONTEXT = 400
_PROMPT_SECONDS = 0.1
_WORD_SECONDS = 1  # Longer, since a word that is cut in two could be a secret.
_LOOKS_FINISHED = re.compile(r"[\s:?>\])]\Z").search


def relay_stderr(descriptor: int, clean: Callable[[str, str], str]) -> None:
    """Returns at the end of the stream. `clean` gets a text, and what came before it."""
    chunks: queue.Queue[bytes] = queue.Queue(4)  # When it is full, the server has to wait.
    threading.Thread(target=_read, args=(descriptor, chunks), daemon=True).start()
    decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
    before, held, held_since, is_over = "", "", 0.0, False
    while not is_over:
        patience = _PROMPT_SECONDS if _LOOKS_FINISHED(held[-1:]) else _WORD_SECONDS
        try:
            chunk = chunks.get(timeout=patience if held else None)
        except queue.Empty:
            end = len(held)
        else:
            if not held:
                held_since = time.monotonic()
            is_over = not chunk
            held += decode(chunk, is_over)
            is_overdue = time.monotonic() - held_since > _WORD_SECONDS
            end = len(held) if is_over else _end_to_pass_on(held, is_overdue=is_overdue)
        if end:
            text, held, held_since = held[:end], held[end:], time.monotonic()
            _write(clean(text, before).encode(errors="surrogateescape"))
            before = (before + text)[-_LONGEST_CONTEXT:]


def _end_to_pass_on(held: str, *, is_overdue: bool) -> int:
    """After the last whole line, or else the last whole word of a line that goes on and on."""
    last_break = max(held.rfind("\n"), held.rfind("\r"))
    if last_break >= 0:
        return last_break + 1
    if len(held) > _LONGEST_HELD:
        return held.rfind(" ") + 1 or len(held)
    if not is_overdue:
        return 0
    return len(held) if held.endswith("..") else held.rfind(" ") + 1


def _read(descriptor: int, chunks: "queue.Queue[bytes]") -> None:
    with contextlib.suppress(OSError):
        while chunk := os.read(descriptor, _CHUNK):
            chunks.put(chunk)
    chunks.put(b"")


def _write(data: bytes) -> None:
    """Not through `sys.stderr`, whose lock a blocked write would hold when we exit."""
    while data:
        try:
            data = data[os.write(2, data) :]
        except BlockingIOError:  # It is the same pipe as our stdout.
            time.sleep(0.01)
        except OSError:
            return
