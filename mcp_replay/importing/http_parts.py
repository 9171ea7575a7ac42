"""What the formats that hold HTTP share: headers, compressed bodies and failures."""

import importlib
import re
import sys
import zlib
from collections.abc import Iterable, Mapping

from mcp_replay.protocol.http import headers_from

LARGEST_BODY = 256 * 2**20
NOT_HTTP = "traffic that is not HTTP"
# A JSON file behind a code fence or a comment must be refused, and not be searched as a log.
PASTED = r"(?:(?:```|//|#).*\n)*"

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# In the words of Chrome, Firefox, Safari and mitmproxy.
_CLIENT_LEFT = r"(?i)(?:ERR|BINDING)_ABORTED|cancell?ed|client disconnected|reset by client"


def saved_headers(lines: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Without HTTP/2's pseudo-headers. Browsers join a repeated header with line breaks."""
    return headers_from(
        (name, line)
        for name, content in lines
        if not name.startswith(":")
        for line in re.split("[\r\n]+", content)
    )


def stated_length(headers: Mapping[str, str]) -> int | None:
    length = headers.get("content-length", "").strip()
    return int(length) if re.fullmatch("[0-9]{1,18}", length) else None


def has_no_body(status: int, headers: Mapping[str, str]) -> bool:
    """Whether the head alone shows that a response was empty."""
    length = stated_length(headers)
    return status in (204, 304) or length == 0 or (status == 202 and length is None)


def client_left(error: str) -> bool:
    """Whether a request failed because its client stopped waiting, as in a call that hangs."""
    return re.search(_CLIENT_LEFT, error) is not None


def decompressed(body: bytes, headers: Mapping[str, str]) -> bytes | None:
    """None if it is cut short, damaged or too large. `ImportError` if its codec is missing."""
    for coding in reversed(headers.get("content-encoding", "").lower().replace(",", " ").split()):
        # Some recorders save the decoded body, and keep the header.
        if coding == "identity" or _is_text(body):
            continue
        if (plain := _undo(coding, body)) is None:
            return None
        body = plain
    return body


def _is_text(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True


def _undo(coding: str, body: bytes) -> bytes | None:
    if coding == "br":
        return _undo_brotli(body)
    if coding == "zstd":
        codec = importlib.import_module(_ZSTD)
        new_reader, failure = codec.ZstdDecompressor, codec.ZstdError
    elif coding in ("gzip", "x-gzip", "deflate"):
        # Some servers send deflate without its header.
        has_header = coding != "deflate" or body[0] & 0x0F == zlib.DEFLATED
        bits = zlib.MAX_WBITS + 32 if has_header else -zlib.MAX_WBITS
        new_reader, failure = lambda: zlib.decompressobj(bits), zlib.error
    else:
        return None
    plain = bytearray()
    while body:  # A stream may be compressed in several parts.
        reader = new_reader()
        try:
            plain += reader.decompress(body, LARGEST_BODY + 1 - len(plain))
        except failure:
            return None
        if not reader.eof or len(plain) > LARGEST_BODY:
            return None
        body = reader.unused_data
    return bytes(plain)


def _undo_brotli(body: bytes) -> bytes | None:
    brotli = importlib.import_module("brotli")
    reader, plain = brotli.Decompressor(), bytearray()
    try:
        # In small steps, since a few bytes can stand for megabytes.
        for start in range(0, len(body), 16):
            plain += reader.process(body[start : start + 16])
            if len(plain) > LARGEST_BODY:
                return None
    except brotli.error:
        return None
    return bytes(plain) if reader.is_finished() else None
