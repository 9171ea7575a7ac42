"""Follows what a server declares to its client, and changes that where a fault needs it."""

from collections.abc import Sequence

from mcp_replay.faults import forging
from mcp_replay.faults.call import SessionState, SharedState
from mcp_replay.faults.fault import Fault
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Exchange, Reply
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.rules.capabilities import declares
from mcp_replay.protocol.taps import ChangedReply, ReplyTap


def with_capabilities(reply: Reply, opening: Message, faults: Sequence[Fault]) -> Reply:
    """Adds what the faults need. An answer that has it already keeps its bytes."""

    def declare(answer: Message) -> Message:
        given = as_object(forging.fields_of(answer).get("result")).get("capabilities")
        if not isinstance(given, dict):
            return answer
        merged = dict(given)
        for fault in faults:
            for name, settings in fault.capabilities(opening).items():
                own = as_object(merged.get(name))
                lacking = {key: part for key, part in settings.items() if not declares(own, key)}
                merged[name] = own | lacking
        return answer if merged == given else forging.with_result(answer, capabilities=merged)

    return ChangedReply(reply, declare)


def with_changed_tools(reply: Reply, shared: SharedState) -> Reply:
    def change(listing: Message) -> Message:
        shared.tools.learn(listing)
        if not shared.tool_list_changes:
            return listing
        result = as_object(forging.fields_of(listing).get("result"))
        tools = result.get("tools")
        if not isinstance(tools, list):
            return listing
        for each in shared.tool_list_changes.values():
            each(tools, result.get("nextCursor") is None)
        return forging.with_result(listing, tools=tools)

    return ChangedReply(reply, change)


def noting_opening(reply: Reply, method: str, session: SessionState) -> Reply:
    def note(message: Message) -> None:
        if message.kind == "response" and method == "initialize":
            session.initialize_result = message.result()
        elif message.kind == "response":
            session.shared.discover_result = message.result() or None

    return ReplyTap(reply, on_message=note)


def noting_subscription(reply: Reply, exchange: Exchange, session: SessionState) -> Reply:
    def forget(_: object) -> None:
        session.tool_subscriptions.pop(exchange, None)

    def note(message: Message) -> None:
        if message.kind == "response" or message.method == names.CANCELLED:
            forget(message)
        elif message.method == names.ACKNOWLEDGED:
            granted = as_object(message.param("notifications"))
            if granted.get("toolsListChanged") and exchange.request_keys:
                session.tool_subscriptions[exchange] = reply

    return ReplyTap(reply, on_message=note, on_end=forget)
