"""What a message shows by itself: whether it is MCP, who sent it, and what it can answer."""

from mcp_replay.cassette.format import Sender
from mcp_replay.protocol import names
from mcp_replay.protocol.message import Message

_FROM_SERVER = (
    *(*names.QUESTION_CAPABILITIES, names.PROGRESS, names.LOG, names.ACKNOWLEDGED),
    *("notifications/elicitation/complete", "notifications/tasks", "notifications/tasks/status"),
    *("notifications/tools/list_changed", "notifications/prompts/list_changed"),
    *("notifications/resources/list_changed", "notifications/resources/updated"),
)
# A result for the method has one of these fields.
_RESULT_FIELDS = {
    **{method: (field,) for method, field in names.LIST_ITEMS.items()},
    "initialize": ("protocolVersion",),
    names.PROBE: ("supportedVersions",),
    "tools/call": ("content", "structuredContent", "task", "taskId", "inputRequests"),
    "resources/read": ("contents", "inputRequests"),
    "prompts/get": ("messages", "inputRequests"),
    "completion/complete": ("completion",),
    names.ELICIT: ("action",),
    names.SAMPLE: ("role",),
    names.LIST_ROOTS: ("roots",),
}


def sender_of(message: Message) -> Sender | None:
    """Who usually sends this request or notification. None if it is not one of MCP's."""
    if message.method in _FROM_SERVER:
        return "server"
    is_language_server = message.method == "initialize" and not message.param("protocolVersion")
    return "client" if message.method in names.CLIENT_METHODS and not is_language_server else None


def proves_mcp(message: Message) -> bool:
    """Other protocols on JSON-RPC have `ping`, and A2A has tasks too."""
    return any(
        sender_of(each) and each.method != "ping" and not each.method.startswith("tasks/")
        for each in message.parts
    )


def may_answer(request: Message, answer: Message) -> bool:
    """Whether the answer has the form of one for this request. An error fits any."""
    if answer.is_error:
        return True
    fields = answer.result().keys()
    if request.method == "ping":
        return fields <= {"_meta"}
    if request.method == "tools/call" and "role" in fields:  # A model's reply has content too.
        return False
    expected = _RESULT_FIELDS.get(request.method)
    return expected is None or not fields.isdisjoint(expected)
