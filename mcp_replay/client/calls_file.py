"""Reads the calls that `snapshot --calls` names."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from mcp_replay.errors import UsageError
from mcp_replay.utils import yaml_nodes as nodes
from mcp_replay.utils.spelling import find_word, suggestion
from mcp_replay.utils.yaml_nodes import YamlError, line_of

FORMAT_VERSION = 1

_METHODS = {"tool": "tools/call", "resource": "resources/read", "prompt": "prompts/get"}
_ALSO_SPELLED = {"args": "arguments", "name": "tool", "uri": "resource"}
_ADVICE = "List the calls, as '- {tool: search, arguments: {query: cats}}'"


@dataclass(frozen=True, slots=True)
class PlannedCall:
    """A tool call, resource read or prompt request that `snapshot` is to make."""

    method: str
    target: str
    values: dict[str, Any]
    # The scalars as written, so that 1.10 stays "1.10" if the schema asks for a string.
    texts: dict[str, str]
    expects_error: bool = False


def read_calls(path: Path) -> list[PlannedCall]:
    with nodes.yaml_errors_in(str(path)):
        root = nodes.read_tree(nodes.source_text(path), _ADVICE)
        if isinstance(root, MappingNode):
            root = _listed_in(root)
        if not isinstance(root, SequenceNode):
            raise YamlError(line_of(root), f"this is no list. {_ADVICE}")
        return [_call(each) for each in root.value]


def _listed_in(root: MappingNode) -> Node:
    given = nodes.entries(root, "the file")
    version = next((pair[1] for key, pair in given.items() if find_word(key, ["version"])), None)
    readable = FORMAT_VERSION, str(FORMAT_VERSION)
    if version is not None and nodes.json_value(version) not in readable:
        text = f"this mcp-replay reads format version {FORMAT_VERSION} only. Upgrade mcp-replay"
        raise YamlError(line_of(version), text)
    if given.keys() & _METHODS.keys():
        return root
    return _fields(root, "the file", ["version", "calls"]).get("calls", root)


def _call(node: Node) -> PlannedCall:
    fields = _fields(node, "a call", [*_METHODS, "arguments", "expect"])
    kinds = [kind for kind in _METHODS if kind in fields]
    if len(kinds) != 1:
        raise YamlError(line_of(node), "a call has one of 'tool', 'resource' and 'prompt'")
    try:
        target = nodes.text_of(fields[kinds[0]])
    except UsageError as error:
        raise YamlError(line_of(fields[kinds[0]]), f"{kinds[0]}: {error}") from None
    arguments, given = fields.get("arguments"), {}
    if arguments is not None and not nodes.is_blank(arguments):
        given = nodes.entries(arguments, "arguments")
    if given and kinds == ["resource"]:
        raise YamlError(line_of(node), "a resource has no arguments: fill them into its URI")
    values = {name: nodes.json_value(pair[1]) for name, pair in given.items()}
    texts = {
        name: part.value
        for name, (_, part) in given.items()
        if isinstance(part, ScalarNode) and values[name] is not None
    }
    return PlannedCall(_METHODS[kinds[0]], target, values, texts, _is_error(fields.get("expect")))


def _is_error(expected: Node | None) -> bool:
    if expected is None:
        return False
    word = find_word(str(nodes.json_value(expected)), ["error", "result"])
    if word is None:
        raise YamlError(line_of(expected), "expect: write 'error', or 'result' as by default")
    return word == "error"


def _fields(node: Node, what: str, known: list[str]) -> dict[str, Node]:
    fields = {}
    for given, (key, content) in nodes.entries(node, what).items():
        word = find_word(given, [*known, *_ALSO_SPELLED]) or ""
        name = _ALSO_SPELLED.get(word, word)
        if name not in known:
            raise YamlError(line_of(key), f"{what} has no '{given}'. {suggestion(given, known)}")
        if name in fields:
            raise YamlError(line_of(key), f"'{name}' is given twice")
        fields[name] = content
    return fields
