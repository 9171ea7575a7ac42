"""Reads a scenario, or says where and what the mistake in it is."""

from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from yaml import MappingNode, Node, ScalarNode, SequenceNode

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
from mcp_replay.faults.scenario.sections import (
    build_section,
    check_version,
    read_section,
    take_entry,
)
from mcp_replay.faults.scenario.triggers import methods_of
from mcp_replay.faults.settings import settings_of
from mcp_replay.utils import yaml_nodes as nodes
from mcp_replay.utils.bundled import fault_hint, find_scenario, ready_scenarios
from mcp_replay.utils.spelling import find_word
from mcp_replay.utils.terminal import shorten
from mcp_replay.utils.yaml_nodes import YamlError, line_of


def load_scenario(source: ScenarioSource) -> Scenario:
    if isinstance(source, InlineScenario):
        with nodes.yaml_errors_in(source.name):
            return _scenario(source.name, source.text)
    with nodes.yaml_errors_in(source):
        return _scenario(source, nodes.source_text(find_scenario(source)))


def load_ready(name: str) -> Scenario:
    with nodes.yaml_errors_in(name):
        return _scenario(name, nodes.source_text(ready_scenarios()[name]))


def read_rule(text: str, name: str) -> Rule:
    """One rule, as JSON or YAML."""
    rule = _rule(nodes.read_tree(text, "It needs a kind"), name, name)
    return replace(rule, place=name)


def _scenario(name: str, text: str) -> Scenario:
    root = nodes.read_tree(text, "'mcp-replay faults show crash' prints an example")
    if isinstance(root, SequenceNode):
        raise YamlError(line_of(root), "put the list of rules under 'faults:'")
    given = nodes.entries(root, "a scenario")
    if version := take_entry(dict(given), "version"):
        check_version(version, FORMAT_VERSION, "the scenario")
    listed = take_entry(given, "faults")
    if misplaced := take_entry(given, "kind"):
        raise YamlError(line_of(misplaced), "a rule goes under 'faults:', as '- kind: ...'")
    heading = build_section(Heading, root, given, also=["faults"])
    if not isinstance(listed, SequenceNode) or not listed.value:
        raise YamlError(line_of(listed or root), "'faults:' must list rules, as '- kind: crash'")
    rules = [_rule(each, name, f"{heading.seed}/{n}") for n, each in enumerate(listed.value)]
    expect_place = f"{name}:{line_of(take_entry(given, 'expect') or root)}"
    return Scenario(Path(name).stem, heading, rules, text, expect_place)


def _rule(node: Node, file: str, seed: str) -> Rule:
    if isinstance(node, ScalarNode):
        raise YamlError(line_of(node), f"write a rule as '- kind: {node.value or 'crash'}'")
    given = nodes.entries(node, "a rule")
    named, condition = take_entry(given, "kind"), take_entry(given, "when")
    if not isinstance(named, ScalarNode):
        raise YamlError(line_of(node), "the rule needs a 'kind', such as crash")
    kind = find_word(named.value, KINDS)
    if kind is None:
        hint = fault_hint(named.value, KINDS)
        if ready := find_word(named.value, ready_scenarios()):
            hint = f"It is a ready scenario: 'mcp-replay faults show {ready}' prints its rules"
        raise YamlError(line_of(named), f"unknown kind '{shorten(named.value, 80)}'. {hint}")
    for name, (key, _) in given.items():
        if find_word(name, settings_of(When)):
            raise YamlError(line_of(key), f"'{name}' belongs under 'when:'")
    fault = build_section(KINDS[kind], node, given, also=["kind", "when"], owner=kind)
    if isinstance(condition, MappingNode):
        for name, (key, _) in nodes.entries(condition, "when").items():
            if find_word(name, settings_of(type(fault))):
                raise YamlError(line_of(key), f"'{name}' belongs beside 'kind:', not in 'when:'")
    when = When() if condition is None else read_section(When, condition, "when")
    rule = Rule(fault, when, f"{file}:{line_of(node)}", seed)
    suited = [fnmatchcase(one, each) for one in fault.only_methods for each in methods_of(rule)]
    if suited and not any(suited):
        raise YamlError(line_of(node), f"{kind} applies only to {', '.join(fault.only_methods)}")
    return rule
