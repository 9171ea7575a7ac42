"""Lets the page change the fault rules while the pipeline runs."""

from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, get_origin

from mcp_replay.errors import UsageError
from mcp_replay.faults.catalogue import kind_as_json
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.injector import FaultInjector
from mcp_replay.faults.registry import FAMILIES
from mcp_replay.faults.scenario.dumping import dump_scenario, rule_as_json
from mcp_replay.faults.scenario.format import Heading, Rule
from mcp_replay.faults.scenario.loading import read_rule
from mcp_replay.faults.scenario.triggers import is_for_server
from mcp_replay.faults.settings import settings_of
from mcp_replay.journal import Event, ListedTools
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.protocol.exchange import Transport
from mcp_replay.ui.changes import Changes
from mcp_replay.ui.request_history import RequestHistory
from mcp_replay.utils.spelling import suggestion

_MOST_SUGGESTED = 1000


class FaultSwitches:
    """The active rules as the page shows them, with methods to add and remove one."""

    def __init__(
        self,
        injector: FaultInjector,
        config: PipelineConfig,
        changes: Changes,
        history: RequestHistory,
    ) -> None:
        self._history, self._called = history, history.called_tools[config.name_for_rules]
        self._listed: set[str] = set()
        self._server = config.name  # Empty unless it is one of a folder.
        self._transport: Transport = "stdio" if config.listener.port is None else "http"
        self._counters, self._changes = injector.counters, changes
        injector.journal.follow(lambda _: changes.note())

    def on_traffic(self, event: Event) -> None:
        if isinstance(event, ListedTools):
            self._listed |= event.schemas.keys()

    def tools(self) -> list[str]:
        return sorted(self._listed or self._called)[:_MOST_SUGGESTED]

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
                "objection": objections.get(key)
                or rule.fault.misfit(self._transport, None)
                or self._unknown_tool(rule),
            }
            for rule, key in keys.items()
        ]

    def switch_on(self, text: str) -> None:
        rule = read_rule(text, "the workbench")
        if rule.fault.side == "server":
            raise UsageError(f"the fault {rule.fault.kind()} is aimed at a server")
        if rule.when.arguments:
            raise UsageError("the page takes no rule for arguments. Use --faults FILE")
        if problem := self._unknown_tool(rule):
            raise UsageError(problem)
        rule = replace(rule, when=rule.when.on(self._server))
        if not any(self._is_repeat(rule, each) for each in self._counters.rules):
            self._history.add(rule)
        self._changes.note()

    def switch_off(self, key: str) -> None:
        for rule in self._counters.rules:
            if self._counters.key_of(rule) == key:
                self._counters.remove(rule)
        self._changes.note()

    def scenario(self) -> str:
        """Given the same calls again, its faults hit the same ones."""
        if not (rules := self._history.saved_rules()):
            raise UsageError("no fault is switched on")
        return dump_scenario(Heading(seed=self._history.seed), rules)

    def needs_http(self) -> bool:
        return any("stdio" not in fault.transports for fault, _ in self._history.saved_rules())

    def _is_repeat(self, new: Rule, old: Rule) -> bool:
        fired = self._counters.firings[self._counters.key_of(old)]
        return new.digest() == old.digest() and not (old.when.times and fired)

    def _unknown_tool(self, rule: Rule) -> str | None:
        """Only a list tells. A tool that is missing from it may have been called all the same."""
        for pattern in rule.when.tool if self._listed else ():
            if pattern in self._listed:
                continue
            known = self._listed | self._called
            if not any(pattern == each or fnmatchcase(each, pattern) for each in known):
                server = f"the server '{self._server}'" if self._server else "the server"
                return f"{server} lists no tool '{pattern}'. {suggestion(pattern, sorted(known))}"
        return None


def _described(kind: type[Fault]) -> dict[str, Any]:
    described = kind_as_json(kind)
    for shown, setting in zip(described["settings"], settings_of(kind).values(), strict=True):
        choices = setting.scalar.schema.get("enum", ()) if setting.scalar else ()
        choices = ("true", "false") if setting.type is bool else choices
        shown["choices"] = ["null" if each is None else each for each in choices]
        shown["takesJson"] = setting.scalar is None and get_origin(setting.type) is not tuple
    takes_tool = "tools/call" in (kind.only_methods or kind.methods)
    return described | {"class": kind.usual_class, "takesTool": takes_tool}
