"""Lets the page change the fault rules while the pipeline runs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_origin

import msgspec

from mcp_replay.errors import UsageError
from mcp_replay.faults.catalogue import kind_as_json
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.injector import FaultInjector
from mcp_replay.faults.registry import FAMILIES
from mcp_replay.faults.scenario.dumping import dump_scenario, rule_as_json
from mcp_replay.faults.scenario.format import Heading, Rule, When
from mcp_replay.faults.scenario.loading import read_rule
from mcp_replay.faults.scenario.triggers import is_for_server, matches
from mcp_replay.faults.settings import settings_of
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.message import Message
from mcp_replay.ui.changes import Changes


class FaultSwitches:
    """The active rules as the page shows them, with methods to add and remove one."""

    def __init__(
        self,
        injector: FaultInjector,
        config: PipelineConfig,
        changes: Changes,
        calls: Callable[[], list[Message]],
        earlier_calls: dict[Rule, int],
    ) -> None:
        """`earlier_calls` is shared by the servers. It gets each rule that has ever been on."""
        self._calls, self._earlier_calls = calls, earlier_calls
        earlier_calls |= dict.fromkeys(injector.counters.rules, 0)
        self._server = config.name  # Empty unless it is one of a folder.
        self._transport: Transport = "stdio" if config.listener.port is None else "http"
        self._counters, self._changes = injector.counters, changes
        injector.journal.follow(lambda _: changes.note())

    def kinds(self) -> list[dict[str, Any]]:
        return [
            _described(kind) | {"family": family}
            for family, kinds in FAMILIES["client"].items()
            for kind in kinds
        ]

    def rules(self) -> list[dict[str, Any]]:
        objections = self._counters.objections
        keys = {
            rule: self._counters.key_of(rule)
            for rule in self._counters.rules
            if not self._server or is_for_server(rule, self._server)
        }
        return [
            {
                "key": key,
                "rule": rule_as_json(rule.fault, rule.when),
                "fired": self._counters.firings[key],
                "objection": objections.get(key) or rule.fault.misfit(self._transport, None),
            }
            for rule, key in keys.items()
        ]

    def switch_on(self, text: str) -> None:
        rule = read_rule(text, "the workbench")
        if rule.fault.side == "server":
            raise UsageError(f"the fault {rule.fault.kind()} is aimed at a server")
        rule = replace(rule, when=rule.when.on(self._server))
        self._counters.add(rule)
        self._earlier_calls[rule] = sum(matches(rule, each.method, each) for each in self._calls())
        self._changes.note()

    def switch_off(self, key: str) -> None:
        for rule in self._counters.rules:
            if self._counters.key_of(rule) == key:
                self._counters.remove(rule)
        self._changes.note()

    def scenario(self) -> str:
        """Given the same calls again, its faults hit the same ones."""
        if not (rules := self.saved_rules()):
            raise UsageError("no fault is switched on")
        seed = next(iter(self._earlier_calls)).seed.partition("/")[0]
        return dump_scenario(Heading(seed=int(seed) if seed[-1].isdigit() else 0), rules)

    def saved_rules(self) -> list[tuple[Fault, When]]:
        rules = []
        for rule, earlier in self._earlier_calls.items():
            when = msgspec.structs.replace(rule.when, after=rule.when.after + earlier)
            if rule in self._counters.rules:
                rules.append((rule.fault, when))
            elif fired := self._counters.firings[self._counters.key_of(rule)]:
                rules.append((rule.fault, msgspec.structs.replace(when, times=fired)))
        return rules


def _described(kind: type[Fault]) -> dict[str, Any]:
    described = kind_as_json(kind)
    for shown, setting in zip(described["settings"], settings_of(kind).values(), strict=True):
        choices = setting.scalar.schema.get("enum", ()) if setting.scalar else ()
        choices = ("true", "false") if setting.type is bool else choices
        shown["choices"] = ["null" if each is None else each for each in choices]
        shown["takesJson"] = setting.scalar is None and get_origin(setting.type) is not tuple
    takes_tool = "tools/call" in (kind.only_methods or kind.methods)
    return described | {"class": kind.usual_class, "takesTool": takes_tool}
