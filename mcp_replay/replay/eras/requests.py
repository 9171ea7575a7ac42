"""Answers the requests that exist only in the client's era, when the cassette lacks that era."""

from typing import Any

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import ERA_BOUND, Era
from mcp_replay.protocol.exchange import STOPPED, Client, Exchange, Reply, answer
from mcp_replay.protocol.message import Message, notification, result_response
from mcp_replay.replay.context import Context
from mcp_replay.replay.eras.openings import Openings

_LISTS = ("toolsListChanged", "promptsListChanged", "resourcesListChanged")


class EraRequests:
    """The answerer for `initialize`, log levels and subscriptions, which it also tracks."""

    def __init__(self, client: Client, openings: Openings) -> None:
        self._client = client
        self._openings = openings
        self._uris: set[str] = set()
        self._subscriptions: dict[Exchange, tuple[Message, Reply, dict[str, Any]]] = {}

    def __call__(self, exchange: Exchange, reply: Reply, context: Context) -> bool:
        request, era = exchange.message, context.era
        if request is None or request.kind != "request" or request.method not in ERA_BOUND:
            return False
        if not self._openings.is_borrowed(era):
            return False
        match era, request.method:
            case "stateless", names.LISTEN:
                self._listen(exchange, request, reply)
                return True
            case "handshake", "initialize":
                answer(reply, self._openings.answer(request))
                return True
            case "handshake", "resources/subscribe":
                self._uris.add(request.target)
            case "handshake", "resources/unsubscribe":
                self._uris.discard(request.target)
            case "handshake", "logging/setLevel":
                pass
            case _:
                return False
        answer(reply, result_response(request.id, {}))
        return True

    def publish(self, change: Message, era: Era) -> None:
        params = rawjson.as_object(change.params())
        params.pop("_meta", None)
        is_list, subject = change.method.endswith("/list_changed"), change.method.split("/")[1]
        if era == "handshake" and (is_list or change.target in self._uris):
            self._client.send(notification(change.method, params))
        for request, reply, wanted in list(self._subscriptions.values()):
            uris = wanted.get("resourceSubscriptions", ())
            is_wanted = wanted.get(f"{subject}ListChanged") if is_list else change.target in uris
            if is_wanted:
                reply.send(notification(change.method, params | _tag(request)))

    def abandon(self, exchange: Exchange) -> None:
        self._subscriptions.pop(exchange, None)

    def cancel(self, key: bytes | None = None) -> None:
        """Without a key, every subscription ends."""
        for exchange, (request, reply, _) in list(self._subscriptions.items()):
            if key in (None, request.id_key):
                del self._subscriptions[exchange]
                reply.finish(STOPPED)

    def _listen(self, exchange: Exchange, request: Message, reply: Reply) -> None:
        asked = rawjson.as_object(request.param("notifications"))
        granted: dict[str, Any] = {name: True for name in _LISTS if asked.get(name)}
        if isinstance(asked.get("resourceSubscriptions"), list):
            granted["resourceSubscriptions"] = asked["resourceSubscriptions"]
        self._subscriptions[exchange] = request, reply, granted
        reply.start(None)
        reply.send(notification(names.ACKNOWLEDGED, {"notifications": granted} | _tag(request)))


def _tag(request: Message) -> dict[str, Any]:
    return {"_meta": {names.SUBSCRIPTION_ID: rawjson.value(request.id)}}
