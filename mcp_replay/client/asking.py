"""Puts a server's questions to the person at the terminal."""

import asyncio
import os
import sys
import threading
from typing import Any

from mcp_replay.client.answers import Result
from mcp_replay.client.arguments import typed
from mcp_replay.errors import UsageError
from mcp_replay.protocol.pointers import shown
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.tools import schema_breach
from mcp_replay.terminal import printable


async def elicit(params: dict[str, Any]) -> Result:
    is_link = params.get("mode") == "url"
    _say(f"The server asks: {params.get('message')}")
    if is_link:
        _say(f"  It wants you to open {params.get('url')}")
    try:
        if (await _input("Go on? [Y/n] ")).strip().lower().startswith("n"):
            return {"action": "decline"}
        if is_link:
            return {"action": "accept"}
        return {
            "action": "accept",
            "content": await _form(as_object(params.get("requestedSchema"))),
        }
    except EOFError:
        return {"action": "cancel"}


async def sample(params: dict[str, Any]) -> str:
    _say("The server asks for a model's reply to:")
    for message in map(as_object, as_list(params.get("messages"))):
        content = message.get("content")
        _say(f"  {message.get('role')}: {as_object(content).get('text') or shown(content)}")
    try:
        return await _input("Reply (nothing declines): ")
    except EOFError:
        return ""


def defaults_of(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: each["default"] for name, each in fields.items() if "default" in as_object(each)}


async def _form(schema: dict[str, Any]) -> dict[str, Any]:
    fields = as_object(schema.get("properties"))
    content = defaults_of(fields)
    for name, field in fields.items():
        is_needed = name in as_list(schema.get("required")) and name not in content
        while (text := await _input(_label(name, as_object(field)))) or is_needed:
            try:
                value = typed(name, [text], schema)
            except UsageError as error:
                _say(f"  {error}")
                continue
            if text and not schema_breach(as_object(field), value):
                content[name] = value
                break
            _say(f"  {name} must fit {shown(field)}")
    return content


def _label(name: str, field: dict[str, Any]) -> str:
    choices = as_list(field.get("enum")) or [
        as_object(each).get("const") for each in as_list(field.get("oneOf"))
    ]
    notes = [field.get("description"), " | ".join(map(str, choices)) or field.get("type")]
    default = f" [{shown(field['default'])}]" if "default" in field else ""
    return f"  {name} ({'; '.join(str(each) for each in notes if each)}){default}: "


def _say(line: str, end: str = "\n") -> None:
    print(printable(line), end=end, file=sys.stderr, flush=True)


async def _input(prompt: str) -> str:
    """In a thread that nothing waits for, so that Ctrl-C ends the command at once."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        loop.call_soon_threadsafe(lines.put_nowait, os.read(0, 2**16))

    _say(prompt, end="")
    threading.Thread(target=read, daemon=True).start()
    if not (line := await lines.get()):
        _say("")
        raise EOFError
    return line.decode(errors="replace").rstrip("\r\n")
