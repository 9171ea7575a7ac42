"""Sends calls whose answers a server may mix up."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from mcp_replay.faults.server.changes import free_texts, new_marker, with_suffix
from mcp_replay.faults.server.observations import Group, Observations
from mcp_replay.raw_client.call import Duty, RawCall, Unmet
from mcp_replay.raw_client.steps import Step, content_of

if TYPE_CHECKING:
    from mcp_replay.raw_client.client import RawClient


class Sending(NamedTuple):
    client: "RawClient"
    step: Step
    marker: str = ""  # A word that only this step has in its arguments.


def marked(client: "RawClient", step: Step) -> Sending:
    """A read gets a marker where it has a free text, so that its answer may show whose it is."""
    path = next(free_texts(step), None)
    if path is None or not (step.is_read or step.is_named):
        return Sending(client, step)
    marker = new_marker()
    return Sending(client, with_suffix(step, path, marker), marker)


async def send_together(
    sendings: Sequence[Sending],
    seen: Observations,
    *,
    duty: Duty = "answer",
    request_id: bytes | None = None,
    pause: float | None = 0,
) -> Group:
    """`pause` comes between them. If it is None, each waits for the answer to the one before."""
    group, senders = Group([], {}), {}
    seen.groups.append(group)
    for client, step, marker in sendings:
        call = client.begin(client.request(step, request_id), duty, step)
        group.calls.append(call)
        group.markers[call], senders[call] = marker, client
        seen.has_changed_data |= bool(marker) and not step.is_read
        if pause is None:
            await client.demand(call)
        elif pause:
            await asyncio.sleep(pause)
    await asyncio.gather(*(client.wait(call) for call, client in senders.items()))
    for call, client in senders.items():
        if call.is_shed:
            call.duty = "nothing"
        elif call.step is not None and _is_unusual(call, group):
            group.alone[call] = await client.demand((await client.perform(call.step, "answer"))[0])
    for call in group.calls:
        if not call.has_its_due:
            raise Unmet(call)
    return group


def _is_unusual(call: RawCall, group: Group) -> bool:
    if call.answer is None or call.step is None:
        return False
    if group.foreign_markers(call, call):
        return True
    if call.step.content is not None:
        return content_of(call.answer) != call.step.content
    return call.step.succeeds and not call.has_succeeded
