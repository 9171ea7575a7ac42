"""Gives the whole answers that its argument, a JSON object, has for each tool or method."""

import json
import sys

ANSWERS = json.loads(sys.argv[1])

for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        name = message["params"]["name"] if message["method"] == "tools/call" else message["method"]
        answer = ANSWERS.get(name, {"code": -32601, "message": "Method not found"})
        part = "error" if "code" in answer else "result"
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], part: answer}), flush=True)
