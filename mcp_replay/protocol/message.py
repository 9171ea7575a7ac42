"""A JSON-RPC message: the bytes as sent, and what routing needs to know about them."""

import re
from collections.abc import Sequence
from sys import intern
from typing import Any, Literal

import msgspec
from msgspec import Raw

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.names import CANCELLED, LISTEN, PROGRESS, SUBSCRIPTION_ID
from mcp_replay.utils.surrogates import with_escapes
from mcp_replay.utils.terminal import shorten

Kind = Literal["request", "notification", "response", "batch", "noise"]

_MAY_BE_TOOL_ERROR = re.compile(rb'"isError"\s*:\s*true').search  # Spares parsing most results.
_ABSENT = Raw()
_NO_META: dict[str, Any] = {}  # Shared, and never changed.


class _Envelope(msgspec.Struct, gc=False):
    id: Raw = _ABSENT
    method: str | None = None
    params: Raw = _ABSENT
    result: Raw = _ABSENT
    error: Raw = _ABSENT


class _MetaOnly(msgspec.Struct, gc=False):
    meta: Any = msgspec.field(default=None, name="_meta")


_ENVELOPE = msgspec.json.Decoder(_Envelope)
_BATCH = msgspec.json.Decoder(list[Raw])
_META = msgspec.json.Decoder(_MetaOnly)
_ANY = msgspec.json.Decoder(Raw)

# SDKs write the id first or last. Looking there spares a scan of the whole answer.
_ID = rb'"id"\s*:\s*(-?[0-9]+|"[^"\\]*")\s*'
_VERSION = rb'"jsonrpc"\s*:\s*"2\.0"\s*'
_LEADING_ID = re.compile(rb"\{\s*(?:" + _VERSION + rb",\s*)?" + _ID + rb",")
_TRAILING_ID = re.compile(rb",\s*" + _ID + rb"(?:,\s*" + _VERSION + rb")?\}\s*\Z")
# Most results begin so, and are relayed or replayed without being read any further.
_RESULT_START = re.compile(
    rb'\{"jsonrpc": ?"2\.0", ?"id": ?([0-9]+|"[!#-\[\]-~]*"), ?"result":'
).match


class Message:
    """Anything that a peer sent as one unit. What is not JSON-RPC has the kind `noise`."""

    __slots__ = ("_meta", "_params", "_parsed", "id", "id_key", "items", "kind", "method", "raw")
    kind: Kind

    def __init__(self, raw: bytes, in_batch: bool = False) -> None:
        self.raw = raw
        self.items: Sequence[Message] = ()
        self._meta: dict[str, Any] | None = None
        self._parsed: _Envelope | None = None  # Kept for answers only: requests may be many.
        if start := _RESULT_START(raw):
            self.id = self.id_key = start[1]  # It has no escape, so only one spelling.
            self.method, self.kind, self._params = "", "response", _ABSENT
            return
        envelope = _parse(raw)
        self.id = text = bytes(envelope.id)  # As JSON text; empty when there is none.
        # Equal for ids that are the same JSON value, however they are spelled.
        self.id_key = text if text.isdigit() or not text else _key_of_id(text)
        self.method, self._params = intern(envelope.method or ""), envelope.params
        if self.method:
            self.kind = "request" if text else "notification"
        elif text or envelope.error:
            self.kind, self._parsed = "response", envelope
        else:
            self.items = () if in_batch else _batch_items(raw)
            self.kind = "batch" if self.items else "noise"

    @property
    def _envelope(self) -> _Envelope:
        if self._parsed is None:
            self._parsed = _parse(self.raw)
        return self._parsed

    @property
    def parts(self) -> Sequence["Message"]:
        """The members of a batch, or else the message itself."""
        return self.items or (self,)

    @property
    def request_keys(self) -> list[bytes]:
        return [self.id_key] if self.kind == "request" else self._keys_of_items("request")

    @property
    def response_keys(self) -> list[bytes]:
        return [self.id_key] if self.kind == "response" else self._keys_of_items("response")

    def _keys_of_items(self, kind: Kind) -> list[bytes]:
        return [part.id_key for part in self.items if part.kind == kind]

    @property
    def is_json(self) -> bool:
        try:
            rawjson.decode(self.raw, _ANY)
            return self.raw.isascii() or bool(self.raw.decode())
        except rawjson.UNREADABLE:
            return False

    @property
    def is_error(self) -> bool:
        error = self._envelope.error if b'"error"' in self.raw else _ABSENT
        return bool(error) and bytes(error) != b"null"

    @property
    def has_failed(self) -> bool:
        """Whether this answer is an error, or the result of a tool that has failed."""
        if self.is_error:
            return True
        return bool(_MAY_BE_TOOL_ERROR(self.raw)) and self.result().get("isError") is True

    @property
    def asks_for_input(self) -> bool:
        is_named = b'"input_required"' in self.raw  # Spares parsing most results.
        return is_named and self.result().get("resultType") == "input_required"

    @property
    def meta(self) -> dict[str, Any]:
        """`params._meta`."""
        if self._meta is None:
            try:
                meta = _META.decode(self._params or b"{}").meta
                self._meta = meta if isinstance(meta, dict) else _NO_META
            except rawjson.UNREADABLE:
                self._meta = rawjson.as_object(self.param("_meta"))
        return self._meta

    @property
    def target(self) -> str:
        """The tool, prompt, resource or task that a request is about."""
        return target_of(self.params())

    @property
    def label(self) -> str:
        return f"{self.method} {self.target}".strip()

    @property
    def excerpt(self) -> str:
        return shorten(self.raw[:1000].decode(errors="replace").strip(), 200)

    @property
    def cancelled_key(self) -> bytes | None:
        """The `id_key` of the request that this message cancels."""
        return rawjson.canonical(self.param("requestId")) if self.method == CANCELLED else None

    def params(self) -> Any:
        return rawjson.value(self._params) if self._params else {}

    def param(self, name: str) -> Any:
        return rawjson.as_object(self.params()).get(name)

    def result(self) -> dict[str, Any]:
        return rawjson.as_object(rawjson.value(self._envelope.result))

    def error(self) -> dict[str, Any]:
        return rawjson.as_object(rawjson.value(self._envelope.error)) if self.is_error else {}

    def with_id(self, new_id: bytes) -> "Message":
        """Ids that are absent or null stay so: they belong to no request."""
        if self.id in (new_id, b"", b"null"):
            return self
        raw = self.raw
        found = _LEADING_ID.match(raw) or _TRAILING_ID.search(raw, max(0, len(raw) - 160))
        if found is not None:
            raw = b"".join((raw[: found.start(1)], new_id, raw[found.end(1) :]))
            if bytes(_parse(raw).id) == new_id:  # Of two ids, parsers take the last.
                return Message(raw)
        return self.with_value(("id",), new_id)

    def with_value(self, path: Sequence[str], new: bytes) -> "Message":
        return Message(rawjson.replace(self.raw, path, new))

    def readdressed(self, old_id: bytes, request: "Message") -> "Message":
        """Rewrite a server's message about the request `old_id` to refer to `request`."""
        message = self
        if self.kind == "response":
            if self.id == old_id or self.id_key == _key_of_id(old_id):
                message = self.with_id(request.id)
            if request.method == LISTEN:
                message = message.with_value(("result", "_meta", SUBSCRIPTION_ID), request.id)
        elif self.method == PROGRESS and "progressToken" in request.meta:
            token = rawjson.encode(request.meta["progressToken"])
            message = self.with_value(("params", "progressToken"), token)
        elif request.method == LISTEN:
            message = self.with_value(("params", "_meta", SUBSCRIPTION_ID), request.id)
            if self.method == CANCELLED:
                message = message.with_value(("params", "requestId"), request.id)
        return message


def target_of(params: object) -> str:
    if not isinstance(params, dict):
        return ""
    target = params.get("name") or params.get("uri") or params.get("taskId")
    return target if isinstance(target, str) else ""


def _key_of_id(text: bytes) -> bytes:
    return rawjson.canonical(rawjson.value(text))


def _parse(raw: bytes) -> _Envelope:
    try:
        return _ENVELOPE.decode(raw)
    except rawjson.UNREADABLE:
        return _salvage_envelope(raw)


def _salvage_envelope(raw: bytes) -> _Envelope:
    found = {name: raw[start:end] for name, (start, end) in rawjson.members(raw)}
    method = rawjson.value(found.get("method", b"null"))
    if "jsonrpc" not in found:
        return _Envelope()
    return _Envelope(
        Raw(found.get("id", b"")),
        method if isinstance(method, str) else None,
        *(Raw(found.get(name, b"")) for name in ("params", "result", "error")),
    )


def _batch_items(raw: bytes) -> list[Message]:
    try:
        members = map(bytes, rawjson.decode(raw, _BATCH))
        items = [Message(with_escapes(member), in_batch=True) for member in members]
    except rawjson.UNREADABLE:
        return []
    return items if any(item.kind != "noise" for item in items) else []


def batch(items: Sequence[Message]) -> Message:
    return Message(b"[" + b",".join(item.raw for item in items) + b"]")


def notification(method: str, params: dict[str, Any]) -> Message:
    return Message(rawjson.encode({"jsonrpc": "2.0", "method": method, "params": params}))


def request_message(request_id: bytes, method: str, params: dict[str, Any]) -> Message:
    envelope = {"jsonrpc": "2.0", "id": Raw(request_id), "method": method, "params": params}
    return Message(rawjson.encode(envelope))


def result_response(request_id: bytes, result: dict[str, Any]) -> Message:
    return Message(rawjson.encode({"jsonrpc": "2.0", "id": Raw(request_id), "result": result}))


def error_response(request_id: bytes, code: int, text: str, data: object = None) -> Message:
    error = {"code": code, "message": text} | ({} if data is None else {"data": data})
    envelope = {"jsonrpc": "2.0", "id": Raw(request_id or b"null"), "error": error}
    return Message(rawjson.encode(envelope))
