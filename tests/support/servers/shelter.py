"""A server on the official SDK for the workbench. Arguments: stdio or a port, and more tools."""

import asyncio
import contextlib
import socket
import sys
from typing import Annotated, Literal

import uvicorn
from mcp import MCPError
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel, Field

server = MCPServer("shelter", instructions="Adopt one pet at a time.", log_level="CRITICAL")
patience_is_over = asyncio.Event()


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    breed: str


class Fish(BaseModel):
    name: str = ""


class Bird(BaseModel):
    name: str = ""
    song: str = ""


class Name(BaseModel):
    name: str


def ask_name() -> Elicit[Name]:
    return Elicit("What is its name?", Name)


@server.tool()
def adopt(pet: Annotated[Cat | Dog, Field(discriminator="kind")]) -> str:
    return repr(pet)


@server.tool()
def feed(pet: Fish | Bird) -> str:
    return repr(pet)


@server.tool()
def note(
    tags: list[str] | None = None,
    key: int | str | None = None,
    chip: Literal[9007199254740993] | None = None,
    weight: Annotated[float, Field(ge=0.0)] | None = None,
) -> str:
    return repr([each for each in (tags, key, chip, weight) if each is not None])


@server.tool()
def christen(given: Annotated[Name, Resolve(ask_name)]) -> str:
    return f"Hello, {given.name}"


@server.tool()
async def ask_briefly(context: Context) -> str:
    asking = asyncio.create_task(context.elicit("Quick, a name?", Name))
    await patience_is_over.wait()
    patience_is_over.clear()
    asking.add_done_callback(lambda done: done.cancelled() or done.exception())
    return "too late"


@server.tool()
async def lose_patience() -> str:
    patience_is_over.set()
    return "lost"


@server.tool()
async def wait(context: Context) -> str:
    await context.report_progress(1)
    await asyncio.Event().wait()


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "new", name="grown")
    await context.notify_tools_changed()
    with contextlib.suppress(MCPError):
        await context.session.send_tool_list_changed()
    return "grew"


@server.tool()
def refuse() -> str:
    raise MCPError(-32050, "not today", {"opens": "Monday"})


if __name__ == "__main__":
    for extra in sys.argv[2:]:
        server.add_tool(lambda: "extra", name=extra)
    if sys.argv[1] == "stdio":
        server.run()
    else:
        bound = socket.create_server(("127.0.0.1", int(sys.argv[1])))
        print(f"http://127.0.0.1:{bound.getsockname()[1]}/mcp", flush=True)
        config = uvicorn.Config(
            server.streamable_http_app(), log_level="critical", timeout_graceful_shutdown=0
        )
        uvicorn.Server(config).run([bound])
