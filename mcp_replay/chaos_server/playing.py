"""Plays a script once: its steps with their faults, and then the probes."""

import contextlib
import dataclasses

from mcp_replay.chaos_server import aiming
from mcp_replay.chaos_server.calls import WHOLE
from mcp_replay.chaos_server.script import Performed, Script
from mcp_replay.drift.comparison import DEPENDS_ON_STATE, CannotSend
from mcp_replay.drift.id_mapping import IdMapping
from mcp_replay.drift.rerun import Secrets
from mcp_replay.faults.counters import Counters
from mcp_replay.faults.scenario.format import Rule, Scenario
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.server.objections import NotFired
from mcp_replay.faults.server.observations import Observations
from mcp_replay.faults.server.turn import Turn
from mcp_replay.journal import Fired, Journal, Sent, Withdrawn
from mcp_replay.raw_client.call import Duty, RawCall, Unmet
from mcp_replay.raw_client.client import RawClient
from mcp_replay.raw_client.clients import RawClients
from mcp_replay.raw_client.steps import Step


class Play:
    """With `is_rehearsal`, it sends each step twice, and in each session."""

    def __init__(
        self,
        script: Script,
        scenario: Scenario,
        clients: RawClients,
        secrets: Secrets,
        *,
        is_rehearsal: bool = False,
    ) -> None:
        self.clients, self.client = clients, clients.new()
        self.other: RawClient | None = None
        self.seen = Observations()
        self.performed: list[Performed] = []
        self.fired: list[ServerFault] = []
        self._script, self._secrets, self._is_rehearsal = script, secrets, is_rehearsal
        self._traffic = clients.traffic
        self._ids = IdMapping(list(script.recordings.values()))
        journal = Journal()
        journal.follow(self._traffic.add)
        self._journal, self._counters = journal, Counters([scenario], journal)
        self._latest_hit: Step | None = None
        self._may_fire = True

    async def run(self) -> None:
        """It ends at the first good request that does not get its due."""
        with contextlib.suppress(Unmet):
            if self._script.takes_several:
                self.other = await self.clients.opened()
            for step in self._script.steps:
                if not await self._play(step):
                    return
            await self._probe()

    def with_live_ids(self, step: Step) -> Step:
        params = (
            self._ids.forward(step.params) if step.position in self._script.recordings else None
        )
        if params is None:
            return step
        with contextlib.suppress(CannotSend):  # The server refuses it, as in the clean run.
            params = self._secrets.fill(params)
        return dataclasses.replace(step, params=params)

    async def complete(self, step: Step) -> None:
        await self._perform(self.client, step)
        recording, answer = self._script.recordings.get(step.position), None
        if recording is not None and recording.answer is not None:
            answer = self.performed[-1].rounds[-1].answer
            recorded = WHOLE.of(recording.answer, step.method)
            self._ids.learn(recording, recorded, WHOLE.of(answer, step.method) if answer else {})

    async def _play(self, step: Step) -> bool:
        """Returns whether the client is still there."""
        # The reports know a step by this event, whatever a fault sends for it.
        manners, name = self.clients.manners, f"step {step.position + 1}"
        marker = Sent(name, manners.era, step.method, step.label, transport=manners.transport)
        marker.is_request = True
        self._traffic.add(marker)
        if not step.is_read and self._ids.missing_source(step.params):
            return True  # With a recorded id, a write might hit something else.
        rule = self._due_rule(step)
        if rule is not None and not await self._fire(rule, step, name):
            return not self.client.has_left
        if self.client.has_left:
            return False
        for _ in range(2 if self._is_rehearsal and not step.is_opening else 1):
            await self.complete(self.with_live_ids(step))
        return True

    def _due_rule(self, step: Step) -> Rule | None:
        matching = [each for each in self._counters.rules if aiming.matches_step(each, step)]
        if not (matching and self._may_fire):
            return None
        chosen = self._counters.choose(
            matching, lambda rule: aiming.objection(rule, step, self._script) is None
        )
        return chosen[0] if chosen else None

    async def _fire(self, rule: Rule, step: Step, exchange: str) -> bool:
        """Returns whether the step is still to be sent as usual."""
        fault, key = rule.fault, self._counters.key_of(rule)
        assert isinstance(fault, ServerFault)
        firing = Fired(key, fault.kind(), fault.usual_class, exchange)
        self._traffic.add(firing)
        self.fired.append(fault)
        self._latest_hit = step
        self.clients.note_children()  # The fault may kill the server, and leave them parentless.
        turn, earlier = Turn(self, self._script.steps, step.position), len(self._traffic.calls)
        try:
            await fault.play(turn)
        except NotFired as reason:
            self._traffic.remove(firing)
            self.fired.pop()
            self._journal.write(Withdrawn(key, str(reason)))
        except Unmet as unmet:
            if unmet.call.duty != "react":
                raise
            # A bad request got no answer. It remains to be seen whether good ones do.
            self._may_fire = False
        sendings = [each for each in self._traffic.calls[earlier:] if _may_have_written(each)]
        # The rehearsal has shown only what comes of sending a write twice.
        self.seen.has_changed_data |= len(sendings) > 1
        if turn.repeats_step and not self.client.has_left and fault.usual_class != "legal":
            await turn.reconnect_if_refused()
        return turn.repeats_step

    async def _probe(self) -> None:
        """Good requests in this session, in another client's, and in a new one."""
        steps = self._script.steps
        await self._perform(self.client, steps[1])
        if self.other is None:
            return
        hit = self._latest_hit
        if self._is_rehearsal:
            probes = [each for each in steps[2:] if each.is_read or each.is_named]
        else:
            fitting = [each for each in steps[2:] if each.succeeds_elsewhere]
            probes = [hit] if hit in fitting else sorted(fitting, key=lambda e: e.shortest)[:1]
        for client in (self.other, None):
            client = client or await self.clients.opened()
            for step in (steps[1], *probes):
                await self._perform(client, self.with_live_ids(step))

    async def _perform(self, client: RawClient, step: Step) -> None:
        is_elsewhere = client is not self.client
        is_sure = step.succeeds_elsewhere if is_elsewhere else step.succeeds
        if self.seen.has_changed_data and step.method in DEPENDS_ON_STATE:
            is_sure = False
        duty: Duty = "succeed" if is_sure else "answer"
        client.is_asked.clear()
        rounds = await client.open() if step.is_opening else await client.perform(step, duty)
        if rounds:
            was_asked = client.is_asked.is_set()
            self.performed.append(Performed(step.position, rounds, was_asked, is_elsewhere))
            await client.demand(rounds[-1])


def _may_have_written(call: RawCall) -> bool:
    is_refused = call.status >= 400 or (call.answer is not None and call.answer.has_failed)
    return call.step is not None and not call.step.is_read and not is_refused
