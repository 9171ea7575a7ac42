"""For the faults that add a tool to the server's list."""

from typing import Any

from mcp_replay.faults import answers
from mcp_replay.faults.call import Call
from mcp_replay.faults.fault import Fault
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.tools import text_result


class AddedTool(Fault):
    methods = only_methods = ("tools/list",)
    needs_result = True

    def tool(self) -> dict[str, Any]:
        raise NotImplementedError

    async def objection_to_answer(self, call: Call, answer: Message) -> str | None:
        return None if isinstance(answer.result().get("tools"), list) else "it needs a tool list"

    async def alter(self, call: Call, answer: Message) -> None:
        tools = answers.fields_of(answer)["result"]["tools"]
        tools.insert(len(tools) // 2, tool := self.tool())
        answer_calls_of(tool["name"], call)
        call.send_answer(answers.with_result(answer, tools=tools))


def answer_calls_of(tool: str, call: Call) -> None:
    """A client may call each tool that it is offered, and the server does not know this one."""

    def answer(later: Call) -> None:
        later.reply_with(answers.made_up_tool_result(later, text_result(answers.NOTE)))

    call.shared.follow_ups.add(f"tools/call {tool}", answer)
