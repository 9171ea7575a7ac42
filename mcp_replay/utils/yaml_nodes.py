"""YAML as a tree of nodes, which know their line and hold their text as it was typed."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from mcp_replay.errors import UsageError, explaining
from mcp_replay.utils.surrogates import with_stand_ins
from mcp_replay.utils.terminal import shorten

_LARGEST_FILE = 2**20
_DEEPEST = 100
_TOO_LARGE = "the file may be 1 MiB, with its aliases expanded"
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?")
_MERGE = "tag:yaml.org,2002:merge"


class YamlError(UsageError):
    """An error in a YAML file, with its line number."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(shorten(cause, 400))
        self.line = line


@contextlib.contextmanager
def yaml_errors_in(name: str) -> Iterator[None]:
    """Turn errors from reading a file into a `UsageError` that names the file."""
    try:
        with explaining(f"{name}: cannot be read", OSError):
            yield
    except YamlError as mistake:
        raise UsageError(f"{name}:{mistake.line}: {mistake}") from None


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def source_text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise YamlError(1, _TOO_LARGE)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise YamlError(line, "not UTF-8 text. Save it as UTF-8") from None


def read_tree(text: str, advice_if_empty: str) -> Node:
    try:
        root: Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise YamlError(line, "it holds a control character") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_mistake(error) from None
    except RecursionError:
        raise YamlError(1, f"it is nested over {_DEEPEST} deep") from None
    except (ValueError, OverflowError) as error:
        raise YamlError(1, f"not valid YAML: {error}") from None
    if root is None:
        raise YamlError(1, f"the file is empty. {advice_if_empty}")
    _measure(root, {}, 0)
    return root


def _syntax_mistake(error: yaml.MarkedYAMLError) -> YamlError:
    problem = " ".join(filter(None, (error.context, error.problem)))
    if "'\\t'" in problem:
        problem = "indent with spaces, not tabs"
    elif "alias" in problem:
        problem += '. Put a glob that begins with * in quotes, as "*"'
    elif "mapping values" in problem:
        problem += ". Check the indentation, and put text that holds ': ' in quotes"
    mark = error.problem_mark or error.context_mark
    return YamlError(mark.line + 1 if mark else 1, f"not valid YAML: {problem}")


def _measure(node: Node, known: dict[int, tuple[int, int]], depth: int) -> tuple[int, int]:
    """Its size and height with aliases expanded, in time linear in the file."""
    if id(node) not in known and depth <= _DEEPEST:
        if isinstance(node, ScalarNode):
            if re.search("[\ud800-\udfff]", node.value):
                # JSON writes one character as two escapes, which PyYAML leaves apart.
                node.value = msgspec.json.decode(with_stand_ins(json.dumps(node.value).encode()))
            known[id(node)] = len(node.value) + 1, 1
        else:
            is_mapping = isinstance(node, MappingNode)
            children = [part for pair in node.value for part in pair] if is_mapping else node.value
            measures = [_measure(child, known, depth + 1) for child in children]
            height = max((each[1] for each in measures), default=0)
            known[id(node)] = sum(each[0] for each in measures) + 1, height + 1
    size, height = known.get(id(node), (0, 1))
    if depth + height > _DEEPEST:
        raise YamlError(line_of(node), f"it is nested over {_DEEPEST} deep, or holds itself")
    if size > _LARGEST_FILE:
        raise YamlError(line_of(node), _TOO_LARGE)
    return size, height


def is_blank(node: Node) -> bool:
    return isinstance(node, ScalarNode) and node.style is None and node.value in ("", "~")


def text_of(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        raise UsageError("it must be a single value")
    if is_blank(node):
        raise UsageError("it has no value")
    return str(node.value)


def entries(node: Node, what: str) -> dict[str, tuple[Node, Node]]:
    """The key and value nodes of a mapping, by name."""
    if not isinstance(node, MappingNode):
        raise YamlError(line_of(node), f"{what} must hold keys and values, as 'key: value'")
    own: dict[str, tuple[Node, Node]] = {}
    merged: dict[str, tuple[Node, Node]] = {}
    for key, content in node.value:
        if key.tag == _MERGE:
            for source in content.value if isinstance(content, SequenceNode) else [content]:
                merged = entries(source, "<<") | merged
        elif not isinstance(key, ScalarNode):
            raise YamlError(line_of(key), "a key must be a word")
        elif key.value in own:
            raise YamlError(line_of(key), f"'{key.value}' is given twice")
        else:
            own[key.value] = key, content
    return merged | own


def json_value(node: Node) -> Any:
    """The node as JSON. Only JSON literals are converted: `no`, `010` and dates stay text."""
    if isinstance(node, MappingNode):
        return {name: json_value(pair[1]) for name, pair in entries(node, "it").items()}
    if isinstance(node, SequenceNode):
        return [json_value(item) for item in node.value]
    assert isinstance(node, ScalarNode)
    if node.style is not None:
        return node.value
    if _JSON_NUMBER.fullmatch(node.value):
        return msgspec.json.decode(node.value)
    words = {"true": True, "false": False, "null": None, "~": None, "": None}
    return words.get(node.value.lower(), node.value)
