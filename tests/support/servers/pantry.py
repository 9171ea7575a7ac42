"""A bare stdio server whose every answer follows from the calls so far. Tests use it as a model.

With the argument `unannotated`, its tools have no hints.
"""

import json
import sys

READ, WRITE = {"readOnlyHint": True}, {"readOnlyHint": False}
HINTS = {"look": READ, "has": READ, "ask": READ, "put": WRITE, "take": WRITE}
HINTS["label"] = WRITE | {"idempotentHint": True}


class Pantry:
    def __init__(self):
        self.items, self.name = [], None

    def call(self, tool, arguments):
        item = arguments.get("item")
        match tool:
            case "look":
                value = [self.name, *self.items] if self.name else list(self.items)
            case "has":
                value = item in self.items
            case "ask":  # Backwards, so that redaction leaves it.
                value = " ".join(str(each)[::-1] for each in arguments.values())
            case "put":
                self.items.append(item)
                value = len(self.items)
            case "take" if item in self.items:
                self.items.remove(item)
                value = len(self.items)
            case "label":
                value, self.name = self.name, item
            case _:
                return {"content": [], "isError": True}
        return {"content": [], "structuredContent": {"value": value}, "isError": False}


def listing(*, annotated):
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in HINTS]
    hinted = [tool | {"annotations": HINTS[tool["name"]]} for tool in tools]
    return {"tools": hinted if annotated else tools}


if __name__ == "__main__":
    pantry = Pantry()
    for line in sys.stdin:
        request = json.loads(line)
        if request["method"] == "tools/list":
            result = listing(annotated="unannotated" not in sys.argv)
        else:
            result = pantry.call(request["params"]["name"], request["params"]["arguments"])
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
