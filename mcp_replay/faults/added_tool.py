"""For the faults that add a tool to the server's list."""

from typing import Any

from mcp_replay.faults import forging
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import Fault
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.tools import text_result


class AddedTool(Fault):
    methods = only_methods = ("tools/list",)
    needs_result = True

    def tool(self) -> dict[str, Any]:
        raise NotImplementedError

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        return None if isinstance(answer.result().get("tools"), list) else "it needs a tool list"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        tools, tool = forging.fields_of(answer)["result"]["tools"], self.tool()
        tools.insert(len(tools) // 2, tool)
        answer_calls_of(tool["name"], call)
        call.send_answer(forging.with_result(answer, tools=tools))


def answer_calls_of(tool: str, call: FaultedCall) -> None:
    """A client may call each tool that it is offered, and the server does not know this one."""

    def answer(later: FaultedCall) -> None:
        later.reply_with(forging.made_up_tool_result(later, text_result(forging.NOTE)))

    call.shared.follow_ups.add(f"tools/call {tool}", answer)
