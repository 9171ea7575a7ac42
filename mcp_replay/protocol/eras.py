"""Which of the protocol's two eras a request belongs to."""

from typing import Any, Literal

from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.http import VERSION_HEADER
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import LISTEN, PROBE, PROTOCOL_VERSION, SERVER_INFO
from mcp_replay.protocol.rawjson import as_object

Era = Literal["handshake", "stateless"]

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
FIRST_STATELESS_VERSION = "2026-07-28"
VERSIONS = (*HANDSHAKE_VERSIONS, FIRST_STATELESS_VERSION)

# The requests that only one era has, and the fields that only stateless results have.
ERA_BOUND = (
    *("initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"),
    *(PROBE, LISTEN),
)
ERA_FIELDS = ("resultType", "ttlMs", "cacheScope")


def era_of(exchange: Exchange) -> Era:
    message, http = exchange.message, exchange.http
    if message is not None and (message.method == PROBE or PROTOCOL_VERSION in message.meta):
        return "stateless"
    # A request that forgot its `_meta` still names its era in the header.
    if http and not http.session_id:
        version = http.headers.get(VERSION_HEADER, "")
        if version >= FIRST_STATELESS_VERSION and exchange.method != "initialize":
            return "stateless"
    return "handshake"


def cancelled_by(notice: Exchange) -> bytes | None:
    """The id that it cancels. Stateless HTTP clients share their ids, and cancel by closing."""
    key = notice.message.cancelled_key if notice.message else None
    return None if key and notice.http and era_of(notice) == "stateless" else key


def server_info_in(result: dict[str, Any]) -> object:
    """The handshake has a field for it, and a stateless result has it in `_meta`."""
    return result.get("serverInfo") or as_object(result.get("_meta")).get(SERVER_INFO)


def is_stateless_batch(message: Message) -> bool:
    return any(PROTOCOL_VERSION in each.meta for each in message.items)
