"""Writes docs/fault-kinds.md from the kinds' own docstrings and settings."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from mcp_replay.faults.catalogue import default_of, facts_of
from mcp_replay.faults.registry import FAMILIES
from mcp_replay.faults.settings import Setting, settings_of

PAGE = Path(__file__).parents[1] / "docs/fault-kinds.md"
_INTRODUCTION = """\
# Fault kinds

<!-- Generated from mcp_replay/faults/kinds by `make generate`. -->

Each kind has a ready [scenario](faults.md) of the same name. Its class says whose bug it finds:

| Class | The server | A correct client |
|---|---|---|
| harmless | Does something legal | Finishes its work |
| failure | Fails in a legal or ordinary way | Recovers or reports it, in time |
| violation | Breaks the protocol | Recovers or reports it, in time |

A kind applies on every transport and in both eras, unless it names some after its class. The
transport is the client's: `http` is Streamable HTTP, and `sse` is HTTP+SSE. "In the server's place"
keeps the request from the server. In brackets is a setting's default, then its other choices."""


def page() -> str:
    return "\n\n".join(_paragraphs()) + "\n"


def _paragraphs() -> Iterator[str]:
    yield _INTRODUCTION
    for family, kinds in FAMILIES["client"].items():
        yield f"## {family}"
        for kind in kinds:
            yield f"### `{kind.kind()}`"
            yield textwrap.fill(kind.manual(), 100)
            yield textwrap.fill(facts_of(kind), 100)
            if settings := settings_of(kind).values():
                yield "\n".join(map(_list_item, settings))


def _list_item(setting: Setting) -> str:
    choices = get_args(setting.type) if get_origin(setting.type) is Literal else ()
    values = ", ".join(dict.fromkeys([default_of(setting), *choices]))
    name = f"`{setting.name}` ({values})" if values else f"`{setting.name}`"
    return f"- {name}: {setting.doc}" if setting.doc else f"- {name}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
