"""Names and numbers that the specification fixes, and the two error codes that are ours."""

PROTOCOL_VERSION = "io.modelcontextprotocol/protocolVersion"
CLIENT_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
LOG_LEVEL = "io.modelcontextprotocol/logLevel"
SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId"

PROBE = "server/discover"
LISTEN = "subscriptions/listen"
CANCELLED = "notifications/cancelled"
PROGRESS = "notifications/progress"
LOG = "notifications/message"

CLIENT_METHODS = (
    *("initialize", "ping", PROBE, LISTEN, "logging/setLevel", "completion/complete"),
    *(
        "tools/list",
        "tools/call",
        "prompts/list",
        "prompts/get",
        "resources/list",
        "resources/read",
    ),
    *("resources/templates/list", "resources/subscribe", "resources/unsubscribe"),
    *("tasks/get", "tasks/result", "tasks/list", "tasks/cancel", "tasks/update"),
    *("notifications/initialized", "notifications/roots/list_changed", CANCELLED, PROGRESS),
)

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

# Outside the range that JSON-RPC reserves, as the specification asks of new codes.
MISS = -31001
RELAY_FAILURE = -31002
