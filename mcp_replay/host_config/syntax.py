"""Reads and writes JSON, TOML and YAML. The end of a file's name says which it is."""

import contextlib
import re
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

from mcp_replay.errors import UsageError, explaining
from mcp_replay.protocol import rawjson
from mcp_replay.utils.surrogates import with_stand_ins
from mcp_replay.utils.terminal import printable_json

_YAML = ".yaml", ".yml"
# Numbers to YAML and not to JSON, such as `temperature: .5`. They must not come out as text.
_LOOSE_NUMBER = re.compile(r"[-+]?(\.[0-9]{1,20}|[0-9]{1,20}\.)|\+[0-9]{1,20}(\.[0-9]{1,20})?")


def load(path: Path, text: str) -> Any:
    if path.suffix.lower() == ".toml":
        return _load_toml(path, text)
    return _load_yaml(path, text) if path.suffix.lower() in _YAML else _load_json(path, text)


def dump(path: Path, content: Any, original: str) -> str:
    if path.suffix.lower() == ".toml":
        return _dump_toml(content, original)
    if path.suffix.lower() in _YAML:
        return _dump_yaml(content)
    return printable_json(rawjson.indented(rawjson.encode(content), 2).decode()) + "\n"


def _load_toml(path: Path, text: str) -> Any:
    import tomlkit

    with explaining(f"{path}: not valid TOML", tomlkit.exceptions.TOMLKitError, RecursionError):
        return tomlkit.parse(text).unwrap()


def _dump_toml(content: dict[str, Any], original: str) -> str:
    """With the original's comments and layout, if tomlkit can edit it.

    It fails on some tables that are scattered over the file, or that have dotted keys.
    """
    import tomlkit

    with contextlib.suppress(tomlkit.exceptions.TOMLKitError, LookupError):
        document = tomlkit.parse(original)
        _update(document, content)
        text = document.as_string()
        if tomlkit.parse(text).unwrap() == content:
            return text
    return tomlkit.dumps(content)


def _update(table: MutableMapping[str, Any], wanted: dict[str, Any]) -> None:
    for key in [each for each in table if each not in wanted]:
        del table[key]
    for key, part in wanted.items():
        if isinstance(part, dict) and isinstance(table.get(key), MutableMapping):
            _update(table[key], part)
        elif table.get(key) != part:
            table[key] = part


def _load_json(path: Path, text: str) -> Any:
    """Several hosts allow comments and trailing commas."""
    import pyjson5

    text = with_stand_ins(text.encode()).decode()
    try:
        return pyjson5.decode(text, maxdepth=rawjson.DEEPEST)
    except pyjson5.Json5DecoderException as error:
        # Its own message may quote the file, which holds secrets.
        near = re.search(r"near ([0-9]+)", str(error.message))
        line = text.count("\n", 0, int(near[1]) - 1 if near else 0) + 1
        raise UsageError(f"{path}: not valid JSON: line {line}") from None


def _load_yaml(path: Path, text: str) -> Any:
    from mcp_replay.utils.yaml_nodes import json_value, read_tree, yaml_errors_in

    with yaml_errors_in(str(path)):
        root = read_tree(text, "It names no servers")
        waiting: list[Any] = [root]
        for node in waiting:
            if node.id == "mapping":
                waiting += (part for _, part in node.value)
            elif node.id == "sequence":
                waiting += node.value
            elif node.style is None and _LOOSE_NUMBER.fullmatch(node.value):
                node.value = str(float(node.value) if "." in node.value else int(node.value))
        return json_value(root)


def _dump_yaml(content: Any) -> str:
    """The hosts read YAML 1.2, to which `1e3` and `08` are numbers unless they are quoted."""
    import yaml

    class Dumper(yaml.SafeDumper):
        pass

    number = re.compile(r"[-+]?\.?[0-9][0-9a-fA-Fox._+-]*\Z")
    Dumper.add_implicit_resolver("tag:yaml.org,2002:float", number, None)
    return yaml.dump(content, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=2**20)
