"""`scrub`: takes secrets out of a cassette that already holds them."""

from collections import Counter
from pathlib import Path

import msgspec

from mcp_replay.cassette.editing import edit_lines, edited_lines
from mcp_replay.cassette.format import HttpFields, Line
from mcp_replay.cassette.reader import read_cassette
from mcp_replay.cassette.redacting import learn_settings, redacted_server
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.http import decode_mirrored
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.placeholders import PLACEHOLDER, name_of
from mcp_replay.redaction.redactor import Redactor


def scrub(path: Path, redactor: Redactor, *, writes: bool) -> dict[int, list[str]]:
    """The kinds of secret that were found, by line."""
    learn_settings(redactor, read_cassette(path))
    content, found = path.read_bytes(), {}
    reserve_placeholders(content, redactor)

    def clean(number: int, line: Line) -> None:
        before = msgspec.structs.replace(line)
        clean_line(line, redactor)
        if line != before:
            added = _placeholders(line) - _placeholders(before)
            found[number] = sorted(map(name_of, added)) or ["secret"]

    # The first pass learns the secrets, since a value may occur before the line that names it.
    edited_lines(content, clean)
    if found and writes:
        edit_lines(path, clean)
    elif found:
        edited_lines(content, clean)
    return dict(sorted(found.items()))


def scrubbed(content: bytes, redactor: Redactor) -> bytes:
    """A cassette as `scrub` would leave it."""

    def clean(_: int, line: Line) -> None:
        clean_line(line, redactor)

    reserve_placeholders(content, redactor)
    has_secrets = edited_lines(content, clean) != content  # This pass learns them.
    return edited_lines(content, clean) if has_secrets else content


def reserve_placeholders(content: bytes, redactor: Redactor) -> None:
    redactor.placeholders.reserve(PLACEHOLDER.findall(content.decode(errors="replace")))


def clean_line(line: Line, redactor: Redactor) -> None:
    headers = line.http.as_request().headers if line.http else {}
    redactor.learn_headers(headers)
    if message := line.held():
        cleaned = redactor.message(message)
        if cleaned is not message:
            line.hold(cleaned)
    cleaned_headers = redactor.headers(headers)
    if line.http is not None and cleaned_headers != headers:
        line.http = HttpFields(line.http.method, line.http.status, cleaned_headers)
    if line.server is not None:
        line.server = redacted_server(redactor, line.server)
    if line.end is not None and line.end.reason:
        line.end = msgspec.structs.replace(line.end, reason=redactor.text(line.end.reason))
    if line.note is not None:
        note = Message(rawjson.encode(line.note))
        cleaned = redactor.message(note)
        if cleaned is not note:
            line.note = rawjson.value(cleaned.raw)


def _placeholders(line: Line) -> Counter[str]:
    texts = [rawjson.encode(line).decode(), (line.base64 or b"").decode(errors="replace")]
    texts += map(decode_mirrored, line.http.headers.values() if line.http else ())
    return Counter(PLACEHOLDER.findall(" ".join(texts)))
