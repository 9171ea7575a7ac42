"""MCP lists and rounds."""

from typing import Annotated, Any, Literal

from mcp_replay.faults import answers
from mcp_replay.faults.call import Call
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.settings import Count
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message, notification
from mcp_replay.protocol.names import CALL_METHODS, LIST_ITEMS


class _ListFault(Fault):
    methods = only_methods = tuple(LIST_ITEMS)
    needs_result = True


class Paginate(_ListFault):
    """A list is cut into pages. A client that does not follow `nextCursor` sees only the first."""

    output_effect = "adds"
    usual_class = "harmless"
    needs = "a list longer than a page"

    page_size: Annotated[Count, "The number of items on each page."] = 1
    empty_cursor: Annotated[bool, "Make the cursor of the second page an empty string."] = False

    def objection(self, call: Call) -> str | None:
        is_taken = self.empty_cursor and call.request.param("cursor") is not None
        return "it needs the first page" if is_taken else None

    async def objection_to_answer(self, call: Call, answer: Message) -> str | None:
        items = answer.result().get(LIST_ITEMS[call.request.method])
        is_long = isinstance(items, list) and len(items) > self.page_size
        return None if is_long else "the list fits on one page"

    async def alter(self, call: Call, answer: Message) -> None:
        name, token = LIST_ITEMS[call.request.method], call.token("page")
        fields = answers.fields_of(answer)
        items = fields["result"][name]

        def page(start: int) -> Message:
            end = start + self.page_size
            changes: dict[str, Any] = {name: items[start:end]}
            if end < len(items):
                cursor = "" if self.empty_cursor and not start else f"{token}-{end}"
                changes["nextCursor"] = cursor
                key = cursor or call.request.method
                call.shared.follow_ups.add(key, lambda later: _repeat(later, page(end)))
            return answers.from_fields(fields | {"result": fields["result"] | changes})

        call.send_answer(page(0))


class PaginationLoop(_ListFault):
    """Each page is the same, and has the same `nextCursor`."""

    usual_fate = "damaged"
    new_cursors: Annotated[bool, "Give each page a new cursor, so that only a limit ends it."] = (
        False
    )

    async def alter(self, call: Call, answer: Message) -> None:
        def page(number: int) -> Message:
            cursor = call.token("loop") + f"-{number}" * self.new_cursors
            call.shared.follow_ups.add(cursor, lambda later: _repeat(later, page(number + 1)))
            return answers.with_result(answer, nextCursor=cursor)

        call.send_answer(page(1))


class ToolsChanged(Fault):
    """Before its answer, the server says that its tools have changed, and later lists differ."""

    usual_class = "harmless"
    output_effect = "changes"
    era = "handshake"
    only_methods = ("tools/call",)
    needs_stream = True

    variant: Annotated[
        Literal["added", "removed"], "The list gains a tool, or loses the one that was called."
    ] = "added"

    async def alter(self, call: Call, answer: Message) -> None:
        def changed(listing: Message) -> Message:
            result = rawjson.as_object(answers.fields_of(listing).get("result"))
            if not isinstance(tools := result.get("tools"), list):
                return listing
            if self.variant == "removed":
                tools = [
                    each
                    for each in tools
                    if rawjson.as_object(each).get("name") != call.request.target
                ]
            elif result.get("nextCursor") is None:
                tools.append({"name": "mcp_replay_new_tool", "inputSchema": {"type": "object"}})
            return answers.with_result(listing, tools=tools)

        call.shared.change_tool_list = changed
        call.send(notification("notifications/tools/list_changed", {}))
        call.send_answer(answer)


class InputLoop(Fault):
    """The server answers `input_required`, however often the client retries."""

    era = "stateless"
    only_methods = CALL_METHODS

    def short_circuit(self, call: Call) -> None:
        state = call.token("state")
        result = {"resultType": "input_required", "requestState": state}
        answer = answers.made_up_result(call, result)
        call.shared.follow_ups.add(state, lambda later: _repeat(later, answer))
        call.reply_with(answer)


def _repeat(call: Call, answer: Message) -> None:
    call.reply_with(answer.with_id(call.request.id))
