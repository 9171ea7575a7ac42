"""Reads an answers file, or says where and what the mistake in it is."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from mcp_replay.answers.format import FORMAT_VERSION, FORMS, Answer, AnswerSet, Producer
from mcp_replay.errors import UsageError
from mcp_replay.faults.scenario.format import InlineScenario, ScenarioSource, When
from mcp_replay.faults.scenario.sections import (
    Entries,
    build_section,
    check_version,
    read_section,
    take_entry,
)
from mcp_replay.faults.scenario.triggers import methods_of
from mcp_replay.faults.settings import settings_of
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.utils import yaml_nodes as nodes
from mcp_replay.utils.spelling import find_word, suggestion
from mcp_replay.utils.terminal import shorten
from mcp_replay.utils.yaml_nodes import YamlError, line_of

if TYPE_CHECKING:
    from mcp_replay.answers.templates import Filler

IS_TEMPLATE = re.compile(r"\{[{%]").search

_ADVICE = "'mcp-replay answers demo' prints an example"
TOOL_KEYS = (
    *("name", "title", "description", "inputSchema", "outputSchema", "annotations"),
    *("icons", "execution", "_meta"),
)
_METHODS = {"text": CALL_METHODS, "structured": CALL_METHODS, "tool_error": ("tools/call",)}


def load_answers(sources: Iterable[ScenarioSource]) -> AnswerSet:
    loaded = AnswerSet()
    for source in sources:
        if isinstance(source, str) and source.endswith(".py"):
            from mcp_replay.answers.functions import answers_in

            loaded.answers += answers_in(source)
            continue
        name = source if isinstance(source, str) else source.name
        with nodes.yaml_errors_in(name):
            is_inline = isinstance(source, InlineScenario)
            text = source[1] if is_inline else nodes.source_text(Path(name).expanduser())
            _read_file(nodes.read_tree(text, _ADVICE), name, loaded)
    return loaded


def read_answer(text: str, place: str, function: Producer | None = None) -> Answer:
    """One entry, as JSON or YAML. With a function, it has only a `when`."""
    return _answer(nodes.read_tree(text, "It needs an answer"), place, function)


def _read_file(root: Node, name: str, loaded: AnswerSet) -> None:
    if isinstance(root, SequenceNode):
        raise YamlError(line_of(root), "put the list of answers under 'answers:'")
    given = nodes.entries(root, "an answers file")
    if version := take_entry(given, "version"):
        check_version(version, FORMAT_VERSION, "the file")
    tools, answers = _listed(given, "tools"), _listed(given, "answers")
    _refuse_others(given, "an answers file", ("answers", "tools", "version"))
    if not (tools or answers):
        raise YamlError(line_of(root), f"'answers:' must list some. {_ADVICE}")
    loaded.tools += map(_tool, tools)
    loaded.answers += [_answer(each, f"{name}:{line_of(each)}") for each in answers]


def _listed(given: Entries, key: str) -> list[Node]:
    node = take_entry(given, key)
    if node is not None and not (isinstance(node, SequenceNode) or nodes.is_blank(node)):
        raise YamlError(line_of(node), f"'{key}:' must be a list, with '- ' before each entry")
    return node.value if isinstance(node, SequenceNode) else []


def _refuse_others(given: Entries, owner: str, known: Iterable[str]) -> None:
    for name, (key, _) in given.items():
        hint = "Put a space after ':'" if ":" in name else suggestion(name, known)
        if owner == "an answer" and find_word(name, settings_of(When)):
            hint = "It belongs under 'when:'"
        raise YamlError(line_of(key), f"{owner} has no key '{shorten(name, 80)}'. {hint}")


def _tool(node: Node) -> tuple[When, dict[str, Any]]:
    given = nodes.entries(node, "a tool")
    server = {"server": given.pop("server")} if "server" in given else {}
    servers = build_section(When, node, server)
    parts = {key: part for key in TOOL_KEYS if (part := take_entry(given, key)) is not None}
    _refuse_others(given, "a tool", TOOL_KEYS)
    if not isinstance(parts.get("name"), ScalarNode):
        raise YamlError(line_of(node), "the tool needs a 'name'")
    for key in parts.keys() & {"inputSchema", "outputSchema", "annotations"}:
        nodes.entries(parts[key], key)
    tool = {key: nodes.json_value(part) for key, part in parts.items()}
    schema = {"type": "object", **tool.get("inputSchema", {})}
    return servers, tool | {"name": parts["name"].value, "inputSchema": schema}


def _answer(node: Node, place: str, function: Producer | None = None) -> Answer:
    given = nodes.entries(node, "an answer")
    condition = take_entry(given, "when")
    forms = {form: part for form in FORMS if (part := take_entry(given, form)) is not None}
    _refuse_others(given, "an answer", ("when", *FORMS))
    when = When()
    if condition is not None:
        for name, (key, _) in nodes.entries(condition, "when").items():
            if find_word(name, FORMS):
                raise YamlError(line_of(key), f"'{name}' belongs beside 'when:', not in it")
        when = read_section(When, condition, "when")
    if len(forms) + bool(function) != 1:
        raise YamlError(line_of(node), f"an answer has exactly one of {', '.join(FORMS)}")
    if function is not None:
        return Answer(when, place, function, is_function=True)
    [(form, content)] = forms.items()
    fill = _content(form, content)
    answer = Answer(when, place, lambda params: (form, fill(params)))
    if form in _METHODS and any(each not in _METHODS[form] for each in methods_of(answer)):
        methods = " or ".join(_METHODS[form])
        raise YamlError(line_of(node), f"'{form}' needs the method {methods}. Use 'result'")
    return answer


def _content(form: str, node: Node) -> "Filler":
    if form in ("text", "tool_error") or (form == "error" and isinstance(node, ScalarNode)):
        if not isinstance(node, ScalarNode):
            hint = "Put a template in quotes, and use 'structured' for JSON"
            raise YamlError(line_of(node), f"'{form}' must be text. {hint}")
        return _filler(node, is_text=True)
    if form == "error":
        fields = {name: part for name, (_, part) in nodes.entries(node, form).items()}
        code = nodes.json_value(fields["code"]) if "code" in fields else None
        if type(code) is not int or "message" not in fields:
            raise YamlError(line_of(node), "write it like {code: -32603, message: It failed}")
    elif form == "result":
        nodes.entries(node, form)
    return _filler(node)


def _filler(node: Node, *, is_text: bool = False) -> "Filler":
    if isinstance(node, MappingNode):
        if any(isinstance(key, MappingNode) for key, _ in node.value):
            raise YamlError(line_of(node), 'put a template in quotes, as "{{ arguments.id }}"')
        parts = {name: _filler(part) for name, (_, part) in nodes.entries(node, "it").items()}
        return lambda params: {name: fill(params) for name, fill in parts.items()}
    if isinstance(node, SequenceNode):
        items = list(map(_filler, node.value))
        return lambda params: [fill(params) for fill in items]
    if not IS_TEMPLATE(node.value):
        content = node.value if is_text else nodes.json_value(node)
        return lambda _: content
    from mcp_replay.answers.templates import compiled

    try:
        return compiled(node.value, keeps_type=not is_text)
    except UsageError as error:
        raise YamlError(line_of(node), str(error)) from None
