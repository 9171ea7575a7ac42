"""vcrpy's cassettes, as YAML or JSON. Each HTTP library that it patches has its own shape.

cassetter, which takes its place in some projects, writes nearly the same YAML.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any, ClassVar, NoReturn

import yaml

from mcp_replay.errors import UsageError, explaining
from mcp_replay.importing.events import HttpCall, LeftOut, TrafficEvent
from mcp_replay.importing.http_parts import (
    PASTED,
    decompressed,
    has_no_body,
    saved_headers,
    stated_length,
)
from mcp_replay.importing.traffic_file import LARGEST_JSON, TrafficFile
from mcp_replay.protocol import rawjson
from mcp_replay.utils.units import format_size
from mcp_replay.utils.yaml_nodes import YamlError, yaml_errors_in

TITLE = "vcrpy cassette"

LARGEST_YAML = 32 * 2**20
MOST_VALUES = 500_000  # Each takes about 500 bytes while the file is loaded.

_YAML_START = r"""(?m)^["']?interactions["']?:(?:\s|#.*+)*+(?:-\s+["']?re(?:quest|sponse)\b|\[)"""
_JSON_START = PASTED + (
    r'\s*\{\s*(?:"version"\s*:[^,]*,\s*)?'
    r'"interactions"\s*:\s*\[\s*(?:\]|\{\s*"re(?:quest|sponse)")'
)
_BEFORE_VERSION_1 = r"- request: !!python/object:vcr\."
_CASSETTER_TYPES = ("json", "text", "binary", "none")
_TAG = "tag:yaml.org,2002:"


class _PythonObject:
    """Stands for what a Python tag describes, which is never built."""


class _PythonObjectError(Exception):
    """An interaction cannot be read without a Python object."""


class _VcrLoader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """The safe loader, in which a Python tag costs only the interaction that holds it."""

    # Only what JSON has is converted: cassetter puts no quotes on text such as 12:30.
    yaml_implicit_resolvers: ClassVar[dict[str | None, list[tuple[str, re.Pattern[str]]]]] = {}


class _CassetterLoader(_VcrLoader):
    """To cassetter 1e21 is a number, and to vcrpy it is text."""


def _set_up_loaders() -> None:
    literals = {
        "null": "null|~|",
        "bool": "true|false",
        "int": "-?(?:0|[1-9][0-9]*)",
        "float": r"-?[0-9]+\.[0-9]+(?:e[-+][0-9]+)?|-?\.inf|\.nan",
        "merge": "<<",
    }
    for name, pattern in literals.items():
        _VcrLoader.add_implicit_resolver(_TAG + name, re.compile(f"(?:{pattern})$"), None)
    exponent = re.compile(r"-?[0-9]+(?:\.[0-9]+)?e[-+]?[0-9]+$")
    _CassetterLoader.add_implicit_resolver(f"{_TAG}float", exponent, None)
    _VcrLoader.add_multi_constructor(f"{_TAG}python/", lambda *_: _PythonObject())
    _VcrLoader.add_constructor(f"{_TAG}python/tuple", _VcrLoader.construct_yaml_seq)
    for name in ("python/str", "python/unicode", "timestamp", "merge"):
        _VcrLoader.add_constructor(_TAG + name, _VcrLoader.construct_yaml_str)


_set_up_loaders()


def recognises(file: TrafficFile) -> bool:
    start = file.start
    return bool(
        re.search(_YAML_START, start)
        or re.match(_JSON_START, start)
        or re.match(_BEFORE_VERSION_1, start)
    )


def read(file: TrafficFile) -> Iterator[TrafficEvent]:
    if re.match(_BEFORE_VERSION_1, file.start):
        raise UsageError(
            f"{file.path}: this cassette is from before vcrpy 1.0, and is made of Python objects, "
            "which are never loaded"
        )
    interactions = rawjson.as_object(_load(file)).get("interactions")
    if not isinstance(interactions, list):
        raise UsageError(f"{file.path}: its 'interactions' is not a list")
    for number, interaction in enumerate(interactions, 1):
        place = f"interaction {number}"
        try:
            yield from _events(_mapping(interaction), place)
        except _PythonObjectError:
            yield LeftOut("it holds a Python object, which is never loaded", place, "damage")
        except (KeyError, TypeError, ValueError):
            yield LeftOut("the interaction is damaged", place, "damage")


def _load(file: TrafficFile) -> object:
    if re.match(_JSON_START, file.start):
        with explaining(f"{file.path}: not whole JSON", *rawjson.UNREADABLE):
            return rawjson.decode(file.whole(LARGEST_JSON))
    text = file.whole(LARGEST_YAML)
    # The parser's own messages quote the file.
    with yaml_errors_in(str(file.path)):
        try:
            _check_size(text)
            is_cassetter = re.search(rb"\n +status: [0-9]{3}\n +headers:", text)
            return yaml.load(text, _CassetterLoader if is_cassetter else _VcrLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise YamlError(line, "not valid YAML, or cut short") from None
        except yaml.reader.ReaderError as error:
            line = text.count(b"\n", 0, error.position) + 1
            raise YamlError(line, "not UTF-8 text, or it holds a control character") from None
        except (ValueError, LookupError, OverflowError):
            raise UsageError(f"{file.path}: not valid YAML: a value does not fit its tag") from None


def _check_size(text: bytes) -> None:
    """Measure it with aliases expanded, before it is built: libyaml crashes on deep nesting."""
    values = characters = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    unclosed: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(text, _VcrLoader):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = 1, len(event.value)
            values, characters = values + 1, characters + len(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values, characters))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = unclosed.pop()
            anchored[anchor] = values - values_before, characters - characters_before
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise YamlError(line, "an alias holds itself, or has no anchor")
            more_values, more_characters = anchored[event.anchor]
            values, characters = values + more_values, characters + more_characters
        if len(unclosed) > rawjson.DEEPEST:
            raise YamlError(line, f"it is nested over {rawjson.DEEPEST} deep")
        if values > MOST_VALUES or characters > LARGEST_YAML:
            raise YamlError(
                line,
                f"the file may have {MOST_VALUES:,} values and {format_size(LARGEST_YAML)}, "
                "with its aliases expanded",
            )


def _events(interaction: dict[str, Any], place: str) -> list[TrafficEvent]:
    request, response = _mapping(interaction["request"]), _mapping(interaction["response"])
    # Before vcrpy 6, httpx's responses had `status_code` and `content`.
    status = response.get("status_code") or response["status"]
    call = HttpCall(
        place=place,
        method=_text(request["method"]).upper(),
        url=_text(request["uri"]),
        request_headers=_headers(request),
        status=int(_text(status["code"] if isinstance(status, dict) else status)),
        response_headers=_headers(response),
        response_body=None,
    )
    sent = _request_body(request)
    # Some versions of vcrpy save nothing of what aiohttp sends as JSON.
    is_lost = sent is None and call.method == "POST"
    if sent or is_lost or stated_length(call.request_headers):
        call.request_body = None
    if sent:
        with contextlib.suppress(ImportError):
            call.request_body = decompressed(sent, call.request_headers)
    received = _response_body(response)
    if not received:
        # A filter may have emptied the body, and left the header.
        is_empty = received is not None and not stated_length(call.response_headers)
        if is_empty or has_no_body(call.status, call.response_headers):
            call.response_body = b""
        return [call]
    try:
        call.response_body = decompressed(received, call.response_headers)
    except ImportError as error:
        if b'"jsonrpc"' in (call.request_body or b""):
            package = "brotli" if error.name == "brotli" else "backports.zstd"
            why = f"the answer is compressed, and reading it needs: pip install {package}"
            return [call, LeftOut(why, place, "payload")]
    return [call]


def _request_body(request: dict[str, Any]) -> bytes | None:
    # pydantic-ai's serializer saves JSON as YAML, in `parsed_body`.
    if "parsed_body" in request:
        return _as_json(request["parsed_body"])
    body = request.get("body")
    if isinstance(body, dict) and body.get("type") in _CASSETTER_TYPES:
        return _cassetter_body(body)
    # What aiohttp is to send may not be text yet.
    return _as_json(body) if isinstance(body, dict | list) else _as_bytes(body)


def _response_body(response: dict[str, Any]) -> bytes | None:
    if "parsed_body" in response:
        return _as_json(response["parsed_body"])
    if "content" in response:
        return _as_bytes(response["content"])
    body = _mapping(response.get("body") or {})
    if body.get("type") in _CASSETTER_TYPES:
        return _cassetter_body(body)
    return _as_bytes(body.get("string"))


def _cassetter_body(body: dict[str, Any]) -> bytes | None:
    match body["type"]:
        case "json":
            return _as_json(body["content"])
        case "text":
            return _as_bytes(body["content"])
        case "binary":
            return bytes.fromhex(_text(body["content"]))
    return b""


def _headers(message: dict[str, Any]) -> dict[str, str]:
    return saved_headers(
        (_text(name), _text(line))
        for name, content in _mapping(message.get("headers") or {}).items()
        for line in (content if isinstance(content, list) else [content])
        if line is not None
    )


def _as_json(content: object) -> bytes:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"), default=_refuse).encode()


def _as_bytes(body: object) -> bytes | None:
    return body if body is None or isinstance(body, bytes) else _text(body).encode()


def _text(content: object) -> str:
    if isinstance(content, bytes):
        return content.decode(errors="replace")
    return str(content) if isinstance(content, str | int | float) else _refuse(content)


def _mapping(content: object) -> dict[str, Any]:
    return content if isinstance(content, dict) else _refuse(content)


def _refuse(content: object) -> NoReturn:
    raise _PythonObjectError if isinstance(content, _PythonObject) else TypeError
