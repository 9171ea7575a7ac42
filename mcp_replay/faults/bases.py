"""What kinds of fault in several families have in common."""

from typing import Any

from mcp_replay.faults import forging
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import Fault
from mcp_replay.protocol import names
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.tools import text_result


class NotifyingFault(Fault):
    """Sends `forging.allowed_notification`, where the server may."""

    output_effect = "adds"
    usual_class = "harmless"
    needs = "a progress token, or a server that declares logging (and, if stateless, a logLevel)"
    needs_stream = True

    def objection(self, call: FaultedCall) -> str | None:
        allowed = forging.allowed_notification(call)
        if allowed is None:
            return f"it needs {self.needs}"
        if allowed.method != names.LOG:
            return None
        if call.request.method == names.LISTEN:
            return "a subscription may not carry logs"
        if call.request.method == names.PROBE:
            return "the server has yet to declare logging"
        return "the server has not declared logging" if call.lacks_capability("logging") else None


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
