"""What real clients send."""

from collections.abc import Iterator

from mcp_replay.faults.server.changes import params_of, schemas_at, with_arguments, with_fields
from mcp_replay.faults.server.fault import RequestChange
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.rawjson import as_list, as_object, as_text
from mcp_replay.raw_client.steps import Step

_UNKNOWN = {"mcpReplayUnknown": {"added": "by mcp-replay"}}


class _Quirk(RequestChange):
    usual_class = "quirk"
    differs_by_era = ()


class NullParams(_Quirk):
    """A request has `"params": null`, as from a client that writes every field."""

    methods = (*names.LIST_ITEMS, "ping")

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        yield with_fields(exchange, params=None)


class NullArgument(_Quirk):
    """The optional arguments that a call leaves out are null, as models write them. If it leaves
    none out, one that it gives is null instead. A call with no arguments has `"arguments": null`.
    """

    methods = ("tools/call",)
    only_methods = ("tools/call", "prompts/get")
    needs = "a call with an optional argument, or with none"

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        schemas = schemas_at(step, ())
        required = {name for each in schemas for name in as_list(each.get("required"))}
        known = [name for each in schemas for name in as_object(each.get("properties"))]
        optional = [name for name in known if name not in required]
        if not step.may_be_changed:
            return
        if absent := [name for name in optional if name not in step.arguments]:
            yield with_arguments(exchange, step.arguments | dict.fromkeys(absent))
        elif optional:
            yield with_arguments(exchange, step.arguments | {optional[0]: None})
        if not step.arguments:
            yield with_arguments(exchange, None)


class JsonTextArgument(_Quirk):
    """An object or a list among the arguments comes as JSON text, and then all the arguments do."""

    methods = only_methods = ("tools/call",)
    needs = "a tool that is not destructive"

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        if not step.may_be_changed:
            return
        for name, content in step.arguments.items():
            if isinstance(content, dict | list):
                yield with_arguments(exchange, step.arguments | {name: as_text(content)})
        yield with_arguments(exchange, as_text(step.arguments))


class UnknownFields(_Quirk):
    """A request has a field that the server does not know: in `_meta`, in its params, and among its
    arguments, as from a client of a later protocol version.
    """

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        params = params_of(exchange)
        meta = as_object(params.get("_meta")) | _UNKNOWN
        yield with_fields(exchange, params=params | {"_meta": meta} | _UNKNOWN)
        if step.method == "tools/call" and step.may_be_changed:
            yield with_arguments(exchange, step.arguments | _UNKNOWN)
