"""The base of the faults that add one tool to the server's list."""

from typing import Any

from mcp_replay.faults import answers
from mcp_replay.faults.call import Call
from mcp_replay.faults.fault import Fault
from mcp_replay.protocol.message import Message


class AddedTool(Fault):
    methods = only_methods = ("tools/list",)
    needs_result = True

    def tool(self) -> dict[str, Any]:
        raise NotImplementedError

    async def objection_to_answer(self, call: Call, answer: Message) -> str | None:
        return None if isinstance(answer.result().get("tools"), list) else "it needs a tool list"

    async def alter(self, call: Call, answer: Message) -> None:
        tools = answers.fields_of(answer)["result"]["tools"]
        tools.insert(len(tools) // 2, self.tool())
        call.send_answer(answers.with_result(answer, tools=tools))
