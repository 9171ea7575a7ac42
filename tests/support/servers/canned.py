"""Answers each tool with the structured result that its argument, a JSON object, has for it.

`null` makes a tool fail. A tool whose name begins with `put` is a write.
"""

import json
import sys

RESULTS = json.loads(sys.argv[1])
TOOLS = [
    {"name": name, "inputSchema": {}, "annotations": {"readOnlyHint": not name.startswith("put")}}
    for name in RESULTS
]

for line in sys.stdin:
    message = json.loads(line)
    result = {"protocolVersion": "2025-11-25", "tools": TOOLS}
    if message["method"] == "tools/call":
        content = RESULTS[message["params"]["name"]]
        result = {"structuredContent": content, "isError": content is None}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
