"""The rules for using only what the handshake has negotiated."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.rules import STRICT_VERSIONS, Breach
from mcp_replay.protocol.tools import ToolCatalogue

TASKS_VERSION = "2025-11-25"
# The server's capability that each method needs.
_NEEDED = {
    **dict.fromkeys(("tools/list", "tools/call"), "tools"),
    **dict.fromkeys(("prompts/list", "prompts/get"), "prompts"),
    **dict.fromkeys(("resources/list", "resources/templates/list", "resources/read"), "resources"),
    **dict.fromkeys(("resources/subscribe", "resources/unsubscribe"), "resources.subscribe"),
    **dict.fromkeys(("tasks/get", "tasks/result"), "tasks"),
    "tasks/list": "tasks.list",
    "tasks/cancel": "tasks.cancel",
    "logging/setLevel": "logging",
    "completion/complete": "completions",
}


@dataclass
class Agreement:
    """The outcome of `initialize`. `version` is empty while it is not known."""

    version: str = ""
    client: dict[str, Any] = field(default_factory=dict)
    server: dict[str, Any] = field(default_factory=dict)


def declares(capabilities: object, *path: str) -> bool:
    for name in path:
        capabilities = as_object(capabilities).get(name)
    return capabilities is not None and capabilities is not False


def check_use(message: Message, agreement: Agreement) -> Iterator[Breach]:
    if agreement.version not in STRICT_VERSIONS:
        return
    needed = _NEEDED.get(message.method)
    if needed and not declares(agreement.server, *needed.split(".")):
        yield "capabilities", f"was sent, though the server did not declare {needed}"
    is_change = message.method == "notifications/roots/list_changed"
    if is_change and not declares(agreement.client, "roots", "listChanged"):
        yield "capabilities", "was sent, though the client did not declare roots.listChanged"


def check_task_support(
    params: dict[str, Any], agreement: Agreement, tools: ToolCatalogue
) -> Iterator[Breach]:
    """`params` are those of a tool call."""
    if agreement.version != TASKS_VERSION:
        return
    is_task, tool = params.get("task") is not None, tools.by_name.get(str(params.get("name")))
    if not declares(agreement.server, "tasks", "requests", "tools", "call"):
        if is_task:
            yield "tasks", "asks for a task, though the server did not declare tasks for tools"
    elif tool is not None:
        support = as_object(tool.get("execution")).get("taskSupport")
        if is_task and support in (None, "forbidden"):
            yield "tasks", "asks for a task, though the tool does not support that"
        elif not is_task and support == "required":
            yield "tasks", "asks for no task, though the tool requires one"
