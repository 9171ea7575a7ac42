"""Names and numbers that the specification fixes, and the two error codes that are ours."""

PROTOCOL_VERSION = "io.modelcontextprotocol/protocolVersion"
CLIENT_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
SERVER_INFO = "io.modelcontextprotocol/serverInfo"
LOG_LEVEL = "io.modelcontextprotocol/logLevel"
LOG_LEVELS = "debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"
SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId"
RELATED_TASK = "io.modelcontextprotocol/related-task"
TASKS_EXTENSION = "io.modelcontextprotocol/tasks"

PROBE = "server/discover"
OPENINGS = ("initialize", PROBE)
LISTEN = "subscriptions/listen"
CANCELLED = "notifications/cancelled"
PROGRESS = "notifications/progress"
LOG = "notifications/message"
INITIALIZED = "notifications/initialized"
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
ELICIT, SAMPLE, LIST_ROOTS = "elicitation/create", "sampling/createMessage", "roots/list"
QUESTION_CAPABILITIES = {ELICIT: "elicitation", SAMPLE: "sampling", LIST_ROOTS: "roots"}
CHANGE_ENDINGS = ("/list_changed", "/resources/updated")
# What a user's program asks for. An SDK sends the rest as it sees fit.
CALL_METHODS = ("tools/call", "resources/read", "prompts/get")
# Each list, and the field of its result that holds the items.
LIST_ITEMS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}

CLIENT_METHODS = (
    *("initialize", "ping", PROBE, LISTEN, "logging/setLevel", "completion/complete"),
    *("tools/list", "tools/call", "prompts/list", "prompts/get", "resources/list"),
    *("resources/read", "resources/templates/list", "resources/subscribe", "resources/unsubscribe"),
    *("tasks/get", "tasks/result", "tasks/list", "tasks/cancel", "tasks/update"),
    *(INITIALIZED, "notifications/roots/list_changed", CANCELLED, PROGRESS),
)

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002  # In the handshake era. The other has INVALID_PARAMS.
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

# Outside the range that JSON-RPC reserves, as the specification asks of new codes.
MISS = -31001
RELAY_FAILURE = -31002
