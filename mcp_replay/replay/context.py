"""A request's version, capabilities and headers, and whether a recorded rejection applies."""

from typing import NamedTuple

import msgspec

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import Era, era_of
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.http import VERSION_HEADER, HttpRequest, decode_mirrored, is_mirrored
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.placeholders import MARK, fits


class Context(NamedTuple):
    """A client's era, and its version and capabilities as canonical JSON (None if not given)."""

    era: Era
    version: bytes | None = None
    capabilities: bytes | None = None


UNINITIALIZED = Context("handshake")


def context_of(exchange: Exchange, session: Context) -> Context:
    """`session` is the context that `initialize` has set up, if any."""
    era, message = era_of(exchange), exchange.message
    if era == "stateless":
        meta = message.meta if message else {}
        version = meta.get(names.PROTOCOL_VERSION)
        capabilities = meta.get(names.CLIENT_CAPABILITIES)
    elif message is not None and message.method == "initialize":
        version, capabilities = message.param("protocolVersion"), message.param("capabilities")
    else:
        return session
    return Context(era, _as_json(version), _as_json(capabilities))


def _as_json(declared: object) -> bytes | None:
    return None if declared is None else rawjson.canonical(declared)


class HttpContext(msgspec.Struct, frozen=True):
    """The HTTP headers for which a server may reject a request."""

    protocol_headers: tuple[tuple[str, str], ...]
    has_session: bool
    has_credentials: bool
    accept: str
    content_type: str


def http_context_of(http: HttpRequest | None) -> HttpContext | None:
    if http is None:
        return None
    headers = http.headers
    protocol = [
        item for item in headers.items() if item[0] == VERSION_HEADER or is_mirrored(item[0])
    ]
    return HttpContext(
        tuple(sorted(protocol)),
        http.session_id is not None,
        "authorization" in headers or "x-api-key" in headers,
        headers.get("accept", ""),
        headers.get("content-type", ""),
    )


class Rejection(msgspec.Struct, frozen=True):
    """A refusal whose cause lies outside the method and parameters."""

    cause: str
    context: Context
    http: HttpContext | None
    required: tuple[str, ...] = ()

    def applies(self, context: Context, http: HttpContext | None) -> bool | None:
        """None if the cause is in HTTP headers and one of the two requests had none."""
        ours = self.context
        if self.cause == "protocol version":
            return context.version == ours.version and (
                ours.version is not None or self._same_headers(http) is not False
            )
        if self.cause == "_meta fields":
            return _declared(context) == _declared(ours)
        if self.cause == "capabilities":
            declared = rawjson.as_object(rawjson.value(context.capabilities or b"{}"))
            is_missing = any(name not in declared for name in self.required)
            return is_missing or context.capabilities == ours.capabilities
        if self.http is None or http is None:
            return None
        if self.cause == "credentials":
            return http.has_credentials == self.http.has_credentials
        if self.cause == "Accept header":
            return http.accept == self.http.accept
        if self.cause == "Content-Type header":
            return http.content_type == self.http.content_type
        same_body = ours.era == "handshake" or context.version == ours.version
        return same_body and http.has_session == self.http.has_session and self._same_headers(http)

    def _same_headers(self, http: HttpContext | None) -> bool | None:
        if self.http is None or http is None:
            return None
        recorded, live = dict(self.http.protocol_headers), dict(http.protocol_headers)
        return recorded.keys() == live.keys() and all(
            _same_value(recorded[name], live[name]) for name in recorded
        )


HEADERS = "Mcp-* headers"
_CAUSE_BY_STATUS = {
    400: HEADERS,
    401: "credentials",
    403: "credentials",
    406: "Accept header",
    415: "Content-Type header",
}


def rejection_of(
    request: Exchange, context: Context, status: int, answer: Message | None
) -> Rejection | None:
    error = answer.error() if answer else {}
    if not error and status < 400:
        return None
    code, http = error.get("code"), http_context_of(request.http)
    if code == names.MISSING_CAPABILITY:
        required = rawjson.as_object(error.get("data")).get("requiredCapabilities")
        return Rejection("capabilities", context, http, tuple(rawjson.as_object(required)))
    if code == names.HEADER_MISMATCH:
        return Rejection(HEADERS, context, http)
    refused_opening = request.method == "initialize" and code == names.INVALID_PARAMS
    if code == names.UNSUPPORTED_VERSION or refused_opening:
        return Rejection("protocol version", context, http)
    if context.era == "stateless" and code == names.INVALID_PARAMS and not all(_declared(context)):
        return Rejection("_meta fields", context, http)
    is_mislabelled = request.http and http and http.content_type and request.http.is_mislabelled
    if status == 400 and is_mislabelled:
        status = 415  # Python's SDK says 400.
    if http is not None and status in _CAUSE_BY_STATUS:
        return Rejection(_CAUSE_BY_STATUS[status], context, http)
    return None


def _declared(context: Context) -> tuple[bool, bool]:
    return context.version is not None, context.capabilities is not None


def _same_value(recorded: str, live: str) -> bool:
    plain = decode_mirrored(recorded)
    return fits(plain, decode_mirrored(live)) if MARK in plain else recorded == live
