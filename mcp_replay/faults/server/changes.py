"""Changes the arguments, fields and headers of a request. It does no I/O."""

import copy
import dataclasses
import random
import re
import string
from collections.abc import Iterator
from typing import Any

import msgspec

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import Path, leaves
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.schemas import Schema, branches, inner, listed_values
from mcp_replay.raw_client.steps import Step

_RESTRICTIONS = ("pattern", "format", "maxLength", "contentEncoding")
# With a word added to one of these, the server might reach out to somebody else.
_ADDRESS = re.compile(r".*(://|@).*|[\w-]+(\.[\w-]+)+(:\d+)?", re.DOTALL)
_ADDRESS_NAME = re.compile(r"(?i).*(host|hostname|server|domain|url|uri|address|recipient)s?|to")


def schemas_at(step: Step, path: Path) -> list[Schema]:
    """Those that may describe this part of the arguments."""
    root = as_object(step.tool.get("inputSchema"))
    found = branches([root], root)
    for place in path:
        found = inner(found, place, root)
    return found


def free_texts(step: Step) -> Iterator[Path]:
    """The strings among the arguments that the schema does not restrict, and are no address."""
    for path, leaf in leaves(step.arguments):
        if not isinstance(leaf, str) or _ADDRESS.fullmatch(leaf):
            continue
        is_address = any(_ADDRESS_NAME.fullmatch(str(place)) for place in path)
        if not is_address and not any(map(_is_restricted, schemas_at(step, path))):
            yield path


def _is_restricted(schema: Schema) -> bool:
    return listed_values(schema) is not None or any(each in schema for each in _RESTRICTIONS)


def new_marker() -> str:
    """A word that no earlier run has left in the server's data."""
    return "mcpreplay" + "".join(random.choices(string.ascii_lowercase, k=6))


def with_suffix(step: Step, path: Path, suffix: str) -> Step:
    """Nothing is known about the answer to the step that it returns."""
    arguments = copy.deepcopy(step.arguments)
    holder: Any = arguments
    for place in path[:-1]:
        holder = holder[place]
    holder[path[-1]] += suffix
    params = step.params | {"arguments": arguments}
    return dataclasses.replace(step, params=params, content=None, succeeds=False)


def with_arguments(exchange: Exchange, arguments: object) -> Exchange:
    return with_fields(exchange, params=params_of(exchange) | {"arguments": arguments})


def with_fields(exchange: Exchange, **fields: object) -> Exchange:
    """With these members of its message added or replaced."""
    return Exchange(Message(rawjson.encode(fields_of(exchange) | fields)), exchange.http)


def with_headers(exchange: Exchange, headers: dict[str, str | None]) -> Exchange:
    """A header with the value None is left out."""
    assert exchange.http is not None
    merged = exchange.http.headers | headers
    kept = {name: part for name, part in merged.items() if part is not None}
    return Exchange(exchange.message, msgspec.structs.replace(exchange.http, headers=kept))


def fields_of(exchange: Exchange) -> dict[str, Any]:
    return as_object(exchange.message and rawjson.value(exchange.message.raw))


def params_of(exchange: Exchange) -> dict[str, Any]:
    return as_object(fields_of(exchange).get("params"))
