"""Writes the pages of fault kinds from the kinds' own docstrings and settings."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from mcp_replay.faults.catalogue import default_of, facts_of
from mcp_replay.faults.fault import Side
from mcp_replay.faults.registry import FAMILIES
from mcp_replay.faults.settings import Setting, settings_of

_DOCS = Path(__file__).parents[1] / "docs"
PAGES: dict[Side, Path] = {
    "client": _DOCS / "fault-kinds.md",
    "server": _DOCS / "server-fault-kinds.md",
}
_FOR_CLIENTS = """\
# Fault kinds

<!-- Generated from mcp_replay/faults/kinds by `make generate`. -->

These kinds are aimed at a client; [others](server-fault-kinds.md) are aimed at a server. Each has a
ready [scenario](faults.md) of the same name. Its class says whose bug it finds:

| Class | The server | A correct client |
|---|---|---|
| harmless | Does something legal | Finishes its work |
| failure | Fails in a legal or ordinary way | Recovers or reports it, in time |
| violation | Breaks the protocol | Recovers or reports it, in time |

A kind applies on every transport and in both eras, unless it names some after its class. The
transport is the client's: `http` is Streamable HTTP, and `sse` is HTTP+SSE. "In the server's place"
keeps the request from the server. In brackets is a setting's default, then its other choices."""

_FOR_SERVERS = """\
# Fault kinds for servers

<!-- Generated from mcp_replay/faults/server/kinds by `make generate`. -->

[`chaos-server`](chaos-server.md) does these things to a server. Each kind has a ready
[scenario](faults.md) of the same name, and a class:

| Class | The client | A correct server |
|---|---|---|
| legal | Does what the protocol allows | Goes on serving |
| quirk | Sends what some real clients send | Answers, if only with an error, and goes on serving |
| broken | Sends a bad request | Refuses it or ends that HTTP session, and goes on serving |

A kind applies on every transport and in both eras, unless it names some after its class: `http` is
Streamable HTTP, and `sse` is HTTP+SSE. In brackets is a setting's default, then its other
choices."""


def page(side: Side) -> str:
    return "\n\n".join(_paragraphs(side)) + "\n"


def _paragraphs(side: Side) -> Iterator[str]:
    yield _FOR_CLIENTS if side == "client" else _FOR_SERVERS
    for family, kinds in FAMILIES[side].items():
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
    for side, path in PAGES.items():
        path.write_text(page(side), encoding="utf-8", newline="\n")
