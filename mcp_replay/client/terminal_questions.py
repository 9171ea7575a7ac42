"""Puts a server's questions to the person at the terminal."""

from typing import Any

from mcp_replay.client.arguments import typed
from mcp_replay.client.unwrapping import Result
from mcp_replay.errors import UsageError
from mcp_replay.protocol.pointers import shown
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.schemas import defaults_of
from mcp_replay.protocol.validation import known_errors
from mcp_replay.utils.prompts import ask, say


async def elicit(params: dict[str, Any]) -> Result:
    is_link = params.get("mode") == "url"
    say(f"The server asks: {params.get('message')}")
    if is_link:
        say(f"  It wants you to open {params.get('url')}")
    try:
        if (await ask("Go on? [Y/n] ")).strip().lower().startswith("n"):
            return {"action": "decline"}
        if is_link:
            return {"action": "accept"}
        content = await _form(as_object(params.get("requestedSchema")))
        return {"action": "accept", "content": content}
    except EOFError:
        return {"action": "cancel"}


async def sample(params: dict[str, Any]) -> str:
    say("The server asks for a model's reply to:")
    for message in map(as_object, as_list(params.get("messages"))):
        content = message.get("content")
        say(f"  {message.get('role')}: {as_object(content).get('text') or shown(content)}")
    try:
        return await ask("Reply (nothing declines): ")
    except EOFError:
        return ""


async def _form(schema: dict[str, Any]) -> dict[str, Any]:
    fields = as_object(schema.get("properties"))
    content = defaults_of({"properties": fields})  # A required field keeps its default too.
    for name, field in fields.items():
        is_needed = name in as_list(schema.get("required")) and name not in content
        while True:
            text = await ask(_label(name, as_object(field)))
            if not (text or is_needed):
                break
            try:
                value = typed(name, [text], schema)
            except UsageError as error:
                say(f"  {error}")
                continue
            if text and not known_errors(as_object(field), value):
                content[name] = value
                break
            say(f"  {name} must fit {shown(field)}")
    return content


def _label(name: str, field: dict[str, Any]) -> str:
    choices = as_list(field.get("enum")) or [
        as_object(each).get("const") for each in as_list(field.get("oneOf"))
    ]
    notes = [field.get("description"), " | ".join(map(str, choices)) or field.get("type")]
    default = f" [{shown(field['default'])}]" if "default" in field else ""
    return f"  {name} ({'; '.join(str(each) for each in notes if each)}){default}: "
