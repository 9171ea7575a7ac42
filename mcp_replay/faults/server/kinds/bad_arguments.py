"""Broken arguments."""

from collections.abc import Iterator
from typing import Any

from mcp_replay.faults.server.changes import schemas_at, with_arguments
from mcp_replay.faults.server.fault import RequestChange
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.rawjson import as_list
from mcp_replay.protocol.schemas import Schema, listed_values
from mcp_replay.raw_client.steps import Step

_LONGEST = 10_000  # A larger bound is not tried, since a server might do that much work.


class _BadArgument(RequestChange):
    usual_class = "broken"
    methods = only_methods = ("tools/call",)
    picks = "one_of_each"
    differs_by_era = ()

    def changed(self, step: Step, name: str) -> Iterator[dict[str, Any]]:
        """The arguments, with this one spoiled."""
        raise NotImplementedError

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        for name in step.arguments if step.may_be_changed else ():
            yield from (with_arguments(exchange, each) for each in self.changed(step, name))


class MissingArgument(_BadArgument):
    """A call lacks one of its required arguments, each in turn."""

    needs = "a call with a required argument"

    def changed(self, step: Step, name: str) -> Iterator[dict[str, Any]]:
        if any(name in as_list(each.get("required")) for each in schemas_at(step, ())):
            yield {key: part for key, part in step.arguments.items() if key != name}


class WrongArgumentType(_BadArgument):
    """An argument has another type, each in turn: a text is an object, and the rest are texts."""

    needs = "a call with an argument"

    def changed(self, step: Step, name: str) -> Iterator[dict[str, Any]]:
        is_text = isinstance(step.arguments[name], str)
        yield step.arguments | {name: {} if is_text else "mcp-replay"}


class ArgumentOutOfBounds(_BadArgument):
    """An argument is just outside a bound of its schema, each in turn. A number with no lower bound
    is -1.
    """

    needs = "a call with a number, or with an argument that its schema restricts"

    def changed(self, step: Step, name: str) -> Iterator[dict[str, Any]]:
        merged: Schema = {}
        for each in schemas_at(step, (name,)):
            merged = each | merged
        for content in _out_of_bounds(step.arguments[name], merged):
            yield step.arguments | {name: content}


def _out_of_bounds(content: object, schema: Schema) -> Iterator[object]:
    def bound(*keywords: str) -> Any:
        return next((schema[e] for e in keywords if type(schema.get(e)) in (int, float)), None)

    if isinstance(content, str) and (listed_values(schema) or "pattern" in schema):
        yield "mcp-replay: none of these"
    if type(content) in (int, float):
        least, most = bound("minimum", "exclusiveMinimum"), bound("maximum", "exclusiveMaximum")
        yield -1 if least is None else least - 1
        if most is not None and most <= _LONGEST:
            yield most + 1
    elif isinstance(content, str | list):
        least, most = bound("minLength", "minItems"), bound("maxLength", "maxItems")
        if least:
            yield content[:0]
        if most is not None and most <= _LONGEST and content:
            yield (content * (int(most) + 1))[: int(most) + 1]
