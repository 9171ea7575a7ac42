"""Ends a run as a client would, and sees what has become of the server."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import psutil

from mcp_replay.chaos_server.target import Instance
from mcp_replay.protocol.exchange import Ending
from mcp_replay.raw_client.client import RawClient
from mcp_replay.raw_client.clients import RawClients
from mcp_replay.raw_client.process import WatchedProcess

_POLL_SECONDS = 0.02
_DYING_SECONDS = 2


@dataclass(slots=True)
class Fate:
    has_died: bool = False  # It exited or stopped listening, though a client still needed it.
    status: int | None = None  # If it has exited by itself.
    is_end_judged: bool = True
    waited: float = 0  # For a stdio server to exit.
    is_server_left: bool = False
    children_left: list[str] = field(default_factory=list)
    log: str = ""  # With any secrets.


async def end_run(
    instance: Instance, clients: RawClients, client: RawClient, *, judges_end: bool
) -> Fate:
    """Without `judges_end`, it does not wait for a stdio server to exit."""
    if clients.manners.transport == "stdio":
        assert instance.started is not None
        fate = await _end_on_stdio(instance.started, client, judges_end=judges_end)
    else:
        fate = await _end_on_http(instance, clients)
    if fate.status is not None:
        clients.traffic.note(Ending("exit", fate.status).describe())
    elif fate.has_died and instance.server.url:
        clients.traffic.note("the server no longer listens")
    fate.log = instance.log()
    if instance.started is None:  # It lives on, and should not keep our sessions.
        await asyncio.gather(*(each.leave() for each in clients.all))
    return fate


async def _end_on_stdio(started: WatchedProcess, client: RawClient, *, judges_end: bool) -> Fate:
    is_gone = client.ending is not None or started.status is not None
    fate = Fate(has_died=is_gone and not client.has_left, is_end_judged=judges_end)
    started.note_children()
    if not (client.has_left or is_gone):
        client.traffic.note(f"{client.name} closes the server's stdin")
    await client.leave()
    if not (judges_end or fate.has_died):
        return fate
    began, patience = time.monotonic(), client.patience()
    await _until(lambda: started.status is not None, patience)
    fate.status = started.status
    if fate.status is not None:
        await _until(lambda: not started.running(), patience, 5 * _POLL_SECONDS)
    fate.waited, fate.is_server_left = time.monotonic() - began, fate.status is None
    fate.children_left = [_named(each) for each in started.running() if each != started.process]
    return fate


async def _end_on_http(instance: Instance, clients: RawClients) -> Fate:
    started, fate = instance.started, Fate()
    if not all(each.has_its_due for each in clients.traffic.calls if each.is_settled):
        await _until(lambda: not instance.is_listening(), _DYING_SECONDS, 5 * _POLL_SECONDS)
    fate.has_died = not instance.is_listening()
    if fate.has_died and started is not None:
        await _until(lambda: started.status is not None, clients.manners.timeout)
        fate.status = started.status
    return fate


async def _until(is_so: Callable[[], bool], seconds: float, pause: float = _POLL_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not is_so() and time.monotonic() < deadline:
        await asyncio.sleep(pause)


def _named(process: psutil.Process) -> str:
    with contextlib.suppress(psutil.Error):
        return f"{process.name()} (pid {process.pid})"
    return f"pid {process.pid}"
