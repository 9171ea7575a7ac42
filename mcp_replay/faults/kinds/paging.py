"""MCP pages and rounds."""

from typing import Annotated, Any

from mcp_replay.faults import answers
from mcp_replay.faults.call import Call
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.settings import Count
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import CALL_METHODS, LIST_ITEMS


class _ListFault(Fault):
    methods = only_methods = tuple(LIST_ITEMS)
    needs_result = True


class Paginate(_ListFault):
    """A list is cut into pages. A client that does not follow `nextCursor` sees only the first."""

    usual_class = "harmless"
    needs = "a list longer than a page"

    page_size: Annotated[Count, "The number of items on each page."] = 1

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
                changes["nextCursor"] = cursor = f"{token}-{end}"
                call.shared.follow_ups.add(cursor, lambda later: _repeat(later, page(end)))
            return answers.from_fields(fields | {"result": fields["result"] | changes})

        call.send_answer(page(0))


class PaginationLoop(_ListFault):
    """Each page is the same, and has the same `nextCursor`."""

    async def alter(self, call: Call, answer: Message) -> None:
        cursor = call.token("loop")
        page = answers.with_result(answer, nextCursor=cursor)
        call.shared.follow_ups.add(cursor, lambda later: _repeat(later, page))
        call.send_answer(page)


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
