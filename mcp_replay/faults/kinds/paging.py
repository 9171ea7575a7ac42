"""MCP lists and rounds."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from mcp_replay.faults import forging
from mcp_replay.faults.bases import answer_calls_of
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.settings import Count
from mcp_replay.journal import Sent
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message, notification
from mcp_replay.protocol.names import CALL_METHODS, LIST_ITEMS, LISTEN, SUBSCRIPTION_ID

_NEW_TOOL = "mcp_replay_new_tool"
_TOOLS_CHANGED = "notifications/tools/list_changed"


class _ListFault(Fault):
    methods = only_methods = tuple(LIST_ITEMS)
    needs_result = True


class Paginate(_ListFault):
    """A list is cut into pages. A client that does not follow `nextCursor` sees only the first."""

    output_effect = "adds"
    usual_class = "harmless"
    needs = "a list longer than a page"

    page_size: Annotated[Count, "The items on each page."] = 1
    empty_cursor: Annotated[bool, "Make the cursor of the second page an empty string."] = False

    def objection(self, call: FaultedCall) -> str | None:
        is_taken = self.empty_cursor and call.request.param("cursor") is not None
        return "it needs the first page" if is_taken else None

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        items = answer.result().get(LIST_ITEMS[call.request.method])
        is_long = isinstance(items, list) and len(items) > self.page_size
        return None if is_long else "the list fits on one page"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        name, token = LIST_ITEMS[call.request.method], call.token("page")
        fields = forging.fields_of(answer)
        items = fields["result"][name]

        def page(start: int) -> Message:
            end = start + self.page_size
            changes: dict[str, Any] = {name: items[start:end]}
            if end < len(items):
                cursor = "" if self.empty_cursor and not start else f"{token}-{end}"
                changes["nextCursor"] = cursor
                key = cursor or call.request.method
                call.shared.follow_ups.add(key, lambda later: _repeat(later, page(end)))
            return forging.from_fields(fields | {"result": fields["result"] | changes})

        call.send_answer(page(0))


class PaginationLoop(_ListFault):
    """Each page is the same, and has the same `nextCursor`."""

    usual_fate = "damaged"

    new_cursors: Annotated[bool, "Give each a new cursor, so that only a limit ends it."] = False

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        token = call.token("loop")

        def page(number: int) -> Message:
            cursor = f"{token}-{number}" if self.new_cursors else token
            call.shared.follow_ups.add(cursor, lambda later: _repeat(later, page(number + 1)))
            return forging.with_result(answer, nextCursor=cursor)

        call.send_answer(page(1))


class ToolsChanged(Fault):
    """Before its answer, the server says that its tools have changed, and later lists differ. The
    answer to `initialize` declares `listChanged`. In the stateless era, subscriptions are told.
    """

    usual_class = "harmless"
    harmless_variant = "added"
    usual_fate = "delivered"
    output_effect = "changes"
    only_methods = ("tools/call",)
    needs = "a subscription to tool changes, in the stateless era"
    needs_stream = True

    variant: Annotated[
        Literal["added", "removed"],
        "The list gains a tool, or loses the one that was called, which is a failure.",
    ] = "added"

    def capabilities(self, opening: Message) -> dict[str, dict[str, Any]]:
        # A stateless client would then subscribe, which the server may not allow.
        return {"tools": {"listChanged": True}} if opening.method == "initialize" else {}

    def misfit_for(self, sent: Sequence[Sent]) -> str | None:
        can_hear = any(each.method in ("initialize", LISTEN) for each in sent)
        return None if can_hear else f"the client sends no {LISTEN}"

    def objection(self, call: FaultedCall) -> str | None:
        if call.era == "stateless":
            return None if call.session.tool_subscriptions else f"it needs {self.needs}"
        is_undeclared = call.lacks_capability("tools", "listChanged")
        return "the server has not declared listChanged" if is_undeclared else None

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        called = call.request.target

        def change(tools: list[Any], is_last_page: bool) -> None:
            if self.variant == "removed":
                tools[:] = [each for each in tools if rawjson.as_object(each).get("name") != called]
            elif is_last_page:
                tools.append({"name": _NEW_TOOL, "inputSchema": {"type": "object"}})

        call.shared.tool_list_changes[self.kind()] = change
        answer_calls_of(_NEW_TOOL, call)
        if call.era == "handshake":
            call.send(notification(_TOOLS_CHANGED, {}))
        for exchange, reply in list(call.session.tool_subscriptions.items()):
            tag = {SUBSCRIPTION_ID: rawjson.value(exchange.request_keys[0])}
            reply.send(notification(_TOOLS_CHANGED, {"_meta": tag}))
        call.send_answer(answer)


class InputLoop(Fault):
    """The server answers `input_required`, however often the client retries."""

    era = "stateless"
    only_methods = CALL_METHODS

    def short_circuit(self, call: FaultedCall) -> None:
        state = call.token("state")
        result = {"resultType": "input_required", "requestState": state}
        answer = forging.made_up_result(call, result)
        call.shared.follow_ups.add(state, lambda later: _repeat(later, answer))
        call.reply_with(answer)


def _repeat(call: FaultedCall, answer: Message) -> None:
    call.reply_with(answer.with_id(call.request.id))
