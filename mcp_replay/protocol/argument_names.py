"""Finds a mistyped name among the arguments that a rule or an assertion asks for."""

from typing import Any

from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.schemas import Schema, branches, inner
from mcp_replay.utils.spelling import mistyped_for, suggestion


def unknown_argument(
    tool: str, wanted: dict[str, Any], schemas: list[Schema], given: list[Any]
) -> str | None:
    """A name that is in none of the schemas, and in none of the calls `given`, matches no call."""
    pending = [(wanted, [(branches([each], each), each) for each in schemas], given)]
    while pending:
        content, places, sent = pending.pop()
        parts = [each for own, _ in places for each in own]
        declared = [name for each in parts for name in as_object(each.get("properties"))]
        known = [*declared, *(name for each in sent for name in as_object(each))]
        is_open = not declared or any(each.get("additionalProperties") for each in parts)
        for name, part in content.items():
            if name not in known and (not is_open or mistyped_for(name, known)):
                return f"{tool} has no argument '{name}'. {suggestion(name, dict.fromkeys(known))}"
            if isinstance(part, dict):
                deeper = [(inner(own, name, root), root) for own, root in places]
                pending.append((part, deeper, [as_object(each).get(name) for each in sent]))
    return None
