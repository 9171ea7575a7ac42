"""What the faults' rules have counted, so that a saved scenario hits the same requests."""

import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from mcp_replay.faults.counters import Counters
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.scenario.format import Rule, When
from mcp_replay.faults.scenario.triggers import is_for_server, matches_any_part
from mcp_replay.journal import Event, Journal, Matched, Withdrawn
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message, batch


class _Position(NamedTuple):
    """Of a rule: how many requests it has matched, and how many of them it was chosen for."""

    matched: int = 0
    chosen: int = 0


@dataclass
class _Life:
    """That of a rule, from the time when it was switched on."""

    rule: Rule
    earlier: int  # The requests before it that it would have matched.
    now: _Position = field(default_factory=_Position)
    breaks: list[_Position] = field(default_factory=list)  # Just after each request it spared.
    passed_over: dict[str, _Position] = field(default_factory=dict)  # When it was last chosen.


class RequestHistory:
    """All servers share it. It hears of each request where the rules do, and so counts alike."""

    def __init__(self, counters: Counters, journal: Journal) -> None:
        self.called_tools = defaultdict[str, set[str]](set)  # By server.
        self._counters = counters
        self._requests = Counter[tuple[str, str, bytes]]()  # By server, method and outline.
        self._lives = {counters.key_of(each): _Life(each, 0) for each in counters.rules}
        self._loaded = list(counters.rules)
        counters.on_request = self._note_request
        journal.follow(self._on_event)

    @property
    def seed(self) -> int:
        return int(self._loaded[0].seed.partition("/")[0]) if self._loaded else 0

    def add(self, rule: Rule) -> None:
        self._counters.add(rule)
        earlier = sum(
            count
            for (server, method, raw), count in self._requests.items()
            if is_for_server(rule, server)
            and matches_any_part(rule, method, Message(raw) if raw else None)
        )
        self._lives[self._counters.key_of(rule)] = _Life(rule, earlier)

    def saved_rules(self) -> list[tuple[Fault, When]]:
        """Given the same calls again, they hit the same ones."""
        return [(each.rule.fault, when) for each in self._lives.values() for when in self._of(each)]

    def _of(self, life: _Life) -> list[When]:
        when, is_on = life.rule.when, life.rule in self._counters.rules
        starts, whens = [_Position(), *life.breaks], []
        for start, end in zip(starts, [*life.breaks, life.now], strict=True):
            part = replace(when, after=life.earlier + max(when.after, start.matched))
            if is_on and start is starts[-1]:
                left = when.times and when.times - start.chosen
                whens += [replace(part, times=left)] * (left != 0)
            elif end.chosen > start.chosen:
                whens.append(replace(part, times=end.chosen - start.chosen))
        return whens

    def _note_request(self, server: str, method: str, message: Message | None) -> None:
        self._requests[server, method, _outline(message).raw if message else b""] += 1
        if message and method == "tools/call":
            self.called_tools[server].add(message.target)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Matched):
            lives = {key: self._lives[key] for key in event.rules if key in self._lives}
            for key, life in lives.items():
                life.now = _Position(life.now.matched + 1, life.now.chosen + (key == event.rule))
            if event.rule in lives:
                lives[event.rule].passed_over = {key: each.now for key, each in lives.items()}
        elif isinstance(event, Withdrawn) and event.rule in self._lives:
            self._note_withdrawal(self._lives[event.rule])

    def _note_withdrawal(self, life: _Life) -> None:
        """No rule has hit that request. In a replay without this rule, the next one would."""
        life.now = life.now._replace(chosen=life.now.chosen - 1)
        for key, position in life.passed_over.items():
            other = self._lives[key]
            if other is not life and other.rule not in self._loaded:
                bisect.insort(other.breaks, position)


def _outline(message: Message) -> Message:
    """Only what the page's rules can ask about, so that equal calls take no more memory."""
    if message.items:
        return batch(list(map(_outline, message.items)))
    named = {key: message.param(key) for key in ("name", "uri") if message.param(key)}
    fields = {"method": message.method, "params": named} if message.method else {"result": {}}
    return Message(rawjson.encode(fields | ({"id": 0} if message.id else {})))
