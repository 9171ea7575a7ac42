"""Reads a YAML mapping into a struct of settings, or says where and what the mistake is."""

from collections.abc import Sequence
from typing import Any, TypeVar, get_origin

import msgspec
from yaml import Node, SequenceNode

from mcp_replay.errors import UsageError
from mcp_replay.faults.scenario.format import Heading
from mcp_replay.faults.settings import Setting, settings_of
from mcp_replay.utils import yaml_nodes as nodes
from mcp_replay.utils.spelling import find_word, suggestion
from mcp_replay.utils.terminal import shorten
from mcp_replay.utils.yaml_nodes import YamlError, line_of

Model = TypeVar("Model", bound=msgspec.Struct)
Entries = dict[str, tuple[Node, Node]]


def check_version(node: Node, newest: int, what: str) -> None:
    """Call it first, since a newer file may hold keys that would be reported as mistakes."""
    version = read_setting(settings_of(Heading)["version"], node)
    if version > newest:
        raise YamlError(
            line_of(node),
            f"{what} has format version {version}, and this mcp-replay reads up to "
            f"version {newest}. Upgrade mcp-replay",
        )


def take_entry(given: Entries, word: str) -> Node | None:
    name = find_word(word, given)
    return None if name is None else given.pop(name)[1]


def read_section(model: type[Model], node: Node, name: str) -> Model:
    given = {} if nodes.is_blank(node) else nodes.entries(node, name)
    return build_section(model, node, given, owner=name)


def build_section(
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
        values[settings[known].attribute] = read_setting(settings[known], content)
    try:
        return model(**values)
    except UsageError as error:
        raise YamlError(line_of(node), str(error)) from None


def read_setting(setting: Setting, node: Node) -> Any:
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
        return read_section(setting.type, node, setting.name)
    return nodes.json_value(node)
