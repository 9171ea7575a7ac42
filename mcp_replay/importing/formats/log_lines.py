"""Finds the JSON-RPC messages on one line of a log, however the logger has quoted them."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message

_MEMBERS = ("jsonrpc", "id", "method", "params", "result", "error")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
# An object or an array of them; or a string with quotes inside, as JSON or as Python prints it.
_START = re.compile(
    r'(?:\[\s*)?\{(?=\s*")'
    r'|"(?=(?:[^"\\]|\\[^"]){0,999}+\\")'
    r"""|(?<!\w)b?'(?=[^'{]{0,999}+\{\s*")"""
)
_CUT = re.compile(r'\[?\s*\{\s*"(?:(jsonrpc|method|result)|id|params|error)"\s*:')
_PYTHON_STRING = re.compile(r"b'(?:[^'\\]|\\[\\'nrtx])*+'|'(?:[^'\\]|\\[\\'nrtxU]|\\u(?![dD]))*+'")
# Of a character that a program has cut in two. The other surrogates stand for bytes here.
_HALF = re.compile("[\ud800-\udc7f\udd00-\udfff]")
_SHELL_COMMAND = re.compile(r"\b(?:curl|echo|printf) ")  # Its quotes escape nothing.
_LONGEST_COMMAND = 10_000
_MOST_ATTEMPTS = 100  # To find the next message on a line.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


def messages_in(text: str) -> Iterator[tuple[str, bool]]:
    """The text of each message, and whether it is whole."""
    text = _COLOUR.sub("", text)
    if '""jsonrpc""' in text:  # A field of CSV, as log services export it.
        text = text.replace('""', '"')
    position, attempts = 0, 0
    while attempts < _MOST_ATTEMPTS and (found := _START.search(text, position)):
        start, position, attempts = found.start(), found.start() + 1, attempts + 1
        if found[0].endswith("'"):
            literal = _PYTHON_STRING.match(text, start)
            if literal and (inner := _in_python_string(literal)):
                position, attempts = literal.end(), 0
                yield from inner
            continue
        try:
            content, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            if _is_cut_message(text, start):
                yield text[start:].rstrip(), False
                return
            continue
        if isinstance(content, str):
            if "jsonrpc" in content:
                position, attempts = end, 0
                yield from messages_in(_HALF.sub(lambda half: ascii(half[0])[1:-1], content))
        elif _is_message(content[0] if isinstance(content, list) else content):
            position, attempts = end, 0
            yield from ((each, True) for each in _as_sent(text[start:end], content))
        elif text.find("jsonrpc", start, end) < 0 or _is_turn_of_chat(content):
            position, attempts = end, attempts - 1


def _in_python_string(literal: re.Match[str]) -> list[tuple[str, bool]]:
    """Nothing if the quotes were only put around a message, and so are no string of Python's."""
    if _SHELL_COMMAND.search(literal.string, literal.start() - _LONGEST_COMMAND, literal.start()):
        return []
    try:
        content = ast.literal_eval(literal[0])
    except (SyntaxError, ValueError):
        return []
    if isinstance(content, bytes):
        return list(messages_in(content.decode(errors="surrogateescape")))
    inner = list(messages_in(content))
    return inner if all(is_whole for _, is_whole in inner) else []


def _is_cut_message(text: str, start: int) -> bool:
    """The TypeScript SDK writes "jsonrpc" last, so a cut message may lack it."""
    found = _CUT.match(text, start)
    return found is not None and (bool(found[1]) or text.find('"jsonrpc"', start) >= 0)


def _is_message(content: object) -> bool:
    """A logger's own summary of a call may name the version and the method too."""
    fields = rawjson.as_object(content)
    if "jsonrpc" not in fields:
        return False
    if fields.keys() <= set(_MEMBERS):
        return True
    if "method" in fields:
        return "params" in fields or str(fields["method"]) not in names.CALL_METHODS
    return "result" in fields or "error" in fields


def _is_turn_of_chat(content: object) -> bool:
    """A message that a prompt or a model's reply quotes is private text, and was never sent."""
    fields = rawjson.as_object(content)
    return "content" in fields and fields.get("role") in ("system", "user", "assistant")


def _as_sent(text: str, content: Any) -> list[str]:
    """Without the fields that a structured logger has merged in. A saved list is no batch."""
    raw = text.encode(errors="surrogateescape")
    if isinstance(content, list):
        if len({"method" in rawjson.as_object(each) for each in content}) == 1:
            return [text]
        parts = [each.raw.decode(errors="surrogateescape") for each in Message(raw).items]
        return [one for each in parts for one, _ in messages_in(each)] or [text]
    if content.keys() <= set(_MEMBERS):
        return [text]
    kept = [
        b'"%b":%b' % (name.encode(), raw[start:end])
        for name, (start, end) in rawjson.members(raw)
        if name in _MEMBERS
    ]
    return [(b"{%b}" % b",".join(kept)).decode(errors="surrogateescape")]
