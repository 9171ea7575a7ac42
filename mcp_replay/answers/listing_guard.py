"""Keeps calls from a live server until it is known to have each tool that an answer names.

A mistyped name would otherwise let through the very call that the answer was to stop.
"""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.exchange import DISCARD, Ending, Exchange, Session
from mcp_replay.protocol.http import is_mirrored
from mcp_replay.protocol.message import Message, request_message
from mcp_replay.protocol.taps import ReplyTap
from mcp_replay.protocol.tools import ToolCatalogue

_MOST_PAGES = 100
_OWN_META = names.PROTOCOL_VERSION, names.CLIENT_CAPABILITIES, names.CLIENT_INFO


def list_tools(
    session: Session,
    call: Exchange,
    tools: ToolCatalogue,
    then: Callable[[bool], None],
    cursor: object = None,
    page: int = 1,
) -> None:
    """Ask as the client of `call` would. `then` is told whether the list came."""
    answers: list[Message] = []

    def on_end(_: Ending) -> None:
        answer = next((each for each in answers if each.kind == "response"), None)
        if answer is None or answer.is_error:
            return then(False)
        tools.learn(answer)
        following = answer.result().get("nextCursor")
        if following is None or page == _MOST_PAGES:
            return then(True)
        return list_tools(session, call, tools, then, cursor=following, page=page + 1)

    reply = ReplyTap(DISCARD, on_message=answers.append, on_end=on_end)
    session.send(_request(call, cursor, page), reply)


def _request(call: Exchange, cursor: object, page: int) -> Exchange:
    assert call.message is not None
    params: dict[str, Any] = {} if cursor is None else {"cursor": cursor}
    if meta := {name: part for name, part in call.message.meta.items() if name in _OWN_META}:
        params["_meta"] = meta
    http = call.http
    if http is not None:
        headers = {name: part for name, part in http.headers.items() if not is_mirrored(name)}
        if "mcp-method" in http.headers:
            headers["mcp-method"] = "tools/list"
        http = replace(http, headers=headers)
    request_id = rawjson.encode(f"mcp-replay-tools-{page}")
    exchange = Exchange(request_message(request_id, "tools/list", params), http)
    exchange.is_ours = True
    return exchange
