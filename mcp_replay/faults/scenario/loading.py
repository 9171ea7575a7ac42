"""Reads a scenario, or says where and what the mistake in it is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_origin

import msgspec
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from mcp_replay.errors import UsageError
from mcp_replay.faults.registry import KINDS
from mcp_replay.faults.scenario.format import (
    FORMAT_VERSION,
    Heading,
    InlineScenario,
    Rule,
    Scenario,
    ScenarioSource,
    When,
)
from mcp_replay.faults.scenario.triggers import methods_of
from mcp_replay.faults.settings import Setting, settings_of
from mcp_replay.utils import yaml_nodes as nodes
from mcp_replay.utils.bundled import fault_hint, find_scenario, ready_scenarios
from mcp_replay.utils.spelling import find_word, suggestion
from mcp_replay.utils.terminal import shorten
from mcp_replay.utils.yaml_nodes import YamlError, line_of

Model = TypeVar("Model", bound=msgspec.Struct)
Entries = dict[str, tuple[Node, Node]]


def load_scenario(source: ScenarioSource) -> Scenario:
    if isinstance(source, InlineScenario):
        return _load(source.name, lambda: source.text)
    return _load(source, partial(nodes.source_text, find_scenario(source)))


def load_ready(name: str) -> Scenario:
    return _load(name, partial(nodes.source_text, ready_scenarios()[name]))


def read_rule(text: str, name: str) -> Rule:
    """One rule, as JSON or YAML."""
    try:
        rule = _rule(nodes.read_tree(text, "It needs a kind"), name, name)
    except YamlError as mistake:
        raise UsageError(shorten(str(mistake), 400)) from None
    return replace(rule, place=name)


def _load(name: str, read: Callable[[], str]) -> Scenario:
    with nodes.yaml_errors_in(name):
        text = read()
        root = nodes.read_tree(text, "'mcp-replay faults show crash' prints an example")
        return _scenario(root, name, text)


def _scenario(root: Node, name: str, text: str) -> Scenario:
    if isinstance(root, SequenceNode):
        raise YamlError(line_of(root), "put the list of rules under 'faults:'")
    given = nodes.entries(root, "a scenario")
    if version := _take(dict(given), "version"):
        _check_version(version)
    listed = _take(given, "faults")
    if misplaced := _take(given, "kind"):
        raise YamlError(line_of(misplaced), "a rule goes under 'faults:', as '- kind: ...'")
    heading = _build(Heading, root, given, also=["faults"])
    if not isinstance(listed, SequenceNode) or not listed.value:
        raise YamlError(line_of(listed or root), "'faults:' must list rules, as '- kind: crash'")
    rules = [_rule(each, name, f"{heading.seed}/{n}") for n, each in enumerate(listed.value)]
    return Scenario(Path(name).stem, heading, rules, text)


def _check_version(node: Node) -> None:
    """Runs first, since a newer file may hold keys that we would report as mistakes."""
    version = _value(settings_of(Heading)["version"], node)
    if version > FORMAT_VERSION:
        raise YamlError(
            line_of(node),
            f"the scenario has format version {version}, and this mcp-replay reads up to "
            f"version {FORMAT_VERSION}. Upgrade mcp-replay",
        )


def _rule(node: Node, file: str, seed: str) -> Rule:
    if isinstance(node, ScalarNode):
        raise YamlError(line_of(node), f"write a rule as '- kind: {node.value or 'crash'}'")
    given = nodes.entries(node, "a rule")
    named, condition = _take(given, "kind"), _take(given, "when")
    if not isinstance(named, ScalarNode):
        raise YamlError(line_of(node), "the rule needs a 'kind', such as crash")
    kind = find_word(named.value, KINDS)
    if kind is None:
        shown, hint = shorten(named.value, 80), _kind_hint(named.value)
        raise YamlError(line_of(named), f"unknown kind '{shown}'. {hint}")
    for name, (key, _) in given.items():
        if find_word(name, settings_of(When)):
            raise YamlError(line_of(key), f"'{name}' belongs under 'when:'")
    fault = _build(KINDS[kind], node, given, also=["kind", "when"], owner=kind)
    if isinstance(condition, MappingNode):
        for name, (key, _) in nodes.entries(condition, "when").items():
            if find_word(name, settings_of(type(fault))):
                raise YamlError(line_of(key), f"'{name}' belongs beside 'kind:', not in 'when:'")
    when = When() if condition is None else _section(When, condition, "when")
    rule = Rule(fault, when, f"{file}:{line_of(node)}", seed)
    suited = [fnmatchcase(one, each) for one in fault.only_methods for each in methods_of(rule)]
    if suited and not any(suited):
        raise YamlError(line_of(node), f"{kind} applies only to {', '.join(fault.only_methods)}")
    return rule


def _kind_hint(given: str) -> str:
    if ready := find_word(given, ready_scenarios()):
        return f"It is a ready scenario: 'mcp-replay faults show {ready}' prints its rules"
    return fault_hint(given, KINDS)


def _take(given: Entries, word: str) -> Node | None:
    name = find_word(word, given)
    return None if name is None else given.pop(name)[1]


def _section(model: type[Model], node: Node, name: str) -> Model:
    given = {} if nodes.is_blank(node) else nodes.entries(node, name)
    return _build(model, node, given, owner=name)


def _build(
    model: type[Model],
    node: Node,
    given: Entries,
    also: Sequence[str] = (),
    owner: str = "a scenario",
) -> Model:
    settings, values = settings_of(model), {}
    for name, (key, content) in given.items():
        known = find_word(name, [*settings, *also])
        if known is None:
            hint = "Put a space after ':'" if ":" in name else suggestion(name, [*settings, *also])
            raise YamlError(line_of(key), f"{owner} has no key '{shorten(name, 80)}'. {hint}")
        if known in also or settings[known].attribute in values:
            raise YamlError(line_of(key), f"'{known}' is given twice")
        values[settings[known].attribute] = _value(settings[known], content)
    try:
        return model(**values)
    except UsageError as error:
        raise YamlError(line_of(node), str(error)) from None


def _value(setting: Setting, node: Node) -> Any:
    try:
        if setting.scalar is not None:
            return setting.scalar.parse(nodes.text_of(node))
        if get_origin(setting.type) is tuple:
            items = node.value if isinstance(node, SequenceNode) else [node]
            if not items:
                raise UsageError("the list is empty")
            return tuple(nodes.text_of(item).strip() for item in items)
    except UsageError as error:
        raise YamlError(line_of(node), f"{setting.name}: {error}") from None
    if get_origin(setting.type) is dict:
        nodes.entries(node, setting.name)
    elif setting.type is not Any:
        return _section(setting.type, node, setting.name)
    return nodes.json_value(node)
