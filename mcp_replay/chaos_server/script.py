"""The requests of each run in one era, and what its clean runs have shown."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcp_replay.chaos_server.calls import ChosenCalls
from mcp_replay.client.session import identity
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import ERA_BOUND, HANDSHAKE_VERSIONS, Era
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.raw_client.call import RawCall
from mcp_replay.raw_client.client import Manners, Replier
from mcp_replay.raw_client.steps import Step, content_of
from mcp_replay.replay.recording import Recording


@dataclass(frozen=True, slots=True)
class Performed:
    """A step that was sent as usual."""

    position: int
    rounds: Sequence[RawCall]
    was_asked: bool
    is_elsewhere: bool  # In another session than the one that plays the script.


@dataclass(slots=True)
class Script:
    version: str
    manners: Manners
    steps: list[Step]  # The opening, a list, and then the calls.
    recordings: dict[int, Recording]  # By the position of their step.
    takes_several: bool = False  # The server serves another client at the same time.
    # Those of the clean runs, which each scenario would only repeat.
    usual_findings: set[str] = field(default_factory=set)

    def learn(self, earlier: Sequence[Performed], rehearsed: Sequence[Performed]) -> None:
        """Answers are compared only within the rehearsal, since data may outlive a run."""
        for step in self.steps:
            every = [each for each in (*earlier, *rehearsed) if each.position == step.position]
            own = [each for each in every if not each.is_elsewhere]
            elsewhere = [each for each in every if each.is_elsewhere]
            step.succeeds, step.succeeds_elsewhere = _all_succeed(own), _all_succeed(elsewhere)
            step.asks = bool(own) and all(each.was_asked for each in own)
            times = [each.rounds[0].seconds for each in own]
            step.shortest, step.longest = min(times, default=0), max(times, default=0)
            answers = [each.rounds[0].answer for each in own if each in rehearsed]
            contents = {content_of(each) for each in answers if each}
            is_stable = len(contents) == 1 and len(answers) > 1 and step.succeeds
            step.content = contents.pop() if is_stable else None


def _all_succeed(performed: Sequence[Performed]) -> bool:
    return bool(performed) and all(each.rounds[-1].has_succeeded for each in performed)


def script_for(
    version: str,
    listing: str,
    calls: ChosenCalls,
    *,
    transport: Transport,
    capabilities: dict[str, Any],
    tools: ToolCatalogue,
    new_replier: Callable[[], Replier],
    timeout: float,
) -> Script:
    is_stateless = version not in HANDSHAKE_VERSIONS
    if is_stateless:
        opening = Step(names.PROBE)
        meta = {
            names.PROTOCOL_VERSION: version,
            names.CLIENT_INFO: identity(),
            names.CLIENT_CAPABILITIES: capabilities,
        }
    else:
        params = {"protocolVersion": version, "capabilities": capabilities}
        opening, meta = Step("initialize", params | {"clientInfo": identity()}), {}
    steps, recordings = [opening, Step(listing, position=1)], {}
    for step, recording in calls.steps:
        if is_stateless and step.method in ERA_BOUND:
            continue
        if recording is not None:
            recordings[len(steps)] = recording
        steps.append(dataclasses.replace(step, position=len(steps)))
    era: Era = "stateless" if is_stateless else "handshake"
    manners = Manners(transport, era, opening, meta, tools, new_replier, timeout)
    return Script(version, manners, steps, recordings)
