"""Writes the types of the keywords, for Python and TypeScript, from their declarations."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mcp_replay.api.keywords import DECLARED, RICHER
from mcp_replay.utils.option_style import OptionStyle
from mcp_replay.utils.options import Declaration

ROOT = Path(__file__).parents[1]


class Types(NamedTuple):
    python: str
    typescript: str


_PLAIN = {
    bool: Types("bool", "boolean"),
    int: Types("int", "number"),
    float: Types("float", "number"),
    str: Types("str", "string"),
    Path: Types("Word", "string"),
}
_FILES_OR_DICTS = Types(
    "Word | Mapping[str, Any] | Sequence[Word | Mapping[str, Any]]",
    "OneOrMany<string | Record<string, unknown>>",
)
_RICHER = {
    "server": Types("ServerSpec", "LiveServer"),
    "servers": Types("Mapping[str, ServerSpec]", "Record<string, LiveServer>"),
    "config": _PLAIN[Path],
    "faults": _FILES_OR_DICTS,
    "answers": _FILES_OR_DICTS,
    "match": Types(
        "Match | Mapping[str, Match | Callable[[Any, Any], object]]",
        "Match | Record<string, Match | Matcher>",
    ),
    "max_message_size": Types("str | int", "string | number"),
}

_PYTHON = '''\
"""The keywords, for type checkers. `make generate` writes this file from their declarations."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from mcp_replay.replay.config import Match

Word = str | os.PathLike[str]
ServerSpec = str | Sequence[Word] | Mapping[str, Any]


class Options(TypedDict, total=False):
'''
_TYPESCRIPT = f"""\
// `make generate` writes this file from the declarations of the options.

export type OneOrMany<T> = T | readonly T[];
// biome-ignore lint/suspicious/noExplicitAny: A tool's schema is not known to the compiler.
export type Arguments = Record<string, any>;
type Match = {" | ".join(map(json.dumps, DECLARED["match"].choices))};
type Matcher = (recorded: Arguments, sent: Arguments) => boolean | number;

/** A command as a list of words or as a line, a URL, or an `mcpServers` entry. */
export type LiveServer = string | readonly string[] | Record<string, unknown>;

/** The options of the Python API, in camel case. */
export interface Options {{
  /** A miss does not fail the test. Read `misses` instead. */
  allowMisses?: boolean;
  /** The folder gets a cassette for each server that the official SDKs connect to. */
  capture?: boolean;
"""


def types_of(declared: Declaration) -> Types:
    python, typescript = _PLAIN[declared.type]
    if declared.choices:
        words = list(map(json.dumps, declared.choices))
        python, typescript = f"Literal[{', '.join(words)}]", " | ".join(words)
    if declared.container is Sequence:
        return Types(f"{python} | Sequence[{python}]", f"OneOrMany<{typescript}>")
    if declared.container is Mapping:
        python = "Word" if python == "str" else python
        return Types(f"Mapping[str, {python}]", f"Record<string, {typescript}>")
    return Types(python, typescript)


def generated() -> dict[Path, str]:
    types = {name: types_of(each) for name, each in DECLARED.items()}
    types |= {name: _RICHER[name] for name in RICHER}
    python, typescript = _PYTHON, _TYPESCRIPT
    for name, each in types.items():
        python += f"    {name}: {each.python} | None\n"
        typescript += f"  {OptionStyle.JAVASCRIPT.name_of(name)}?: {each.typescript};\n"
    return {
        ROOT / "mcp_replay/api/keyword_types.py": python,
        ROOT / "js/options.d.cts": typescript + "}\n",
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8", newline="\n")
