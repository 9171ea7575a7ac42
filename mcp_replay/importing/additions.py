"""The opening and the lists that a client needs, and that the file lacks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from mcp_replay.cassette.format import MADE_UP
from mcp_replay.client.session import identity
from mcp_replay.importing.server_outline import Items, ServerOutline
from mcp_replay.importing.spool import Spool
from mcp_replay.importing.survey import Survey, tools_that_break
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION, server_info_in
from mcp_replay.protocol.message import Message, request_message, result_response
from mcp_replay.replay.eras.translation import in_era

_LIST_OF = {
    "tools/call": "tools/list",
    "prompts/get": "prompts/list",
    "resources/read": "resources/list",
}
_MOST_NAMED = 10


class Addition(NamedTuple):
    """An exchange that is not in the file. `note` says where it is from."""

    request: Message
    answer: Message
    note: str


def additions_for(survey: Survey, known: ServerOutline, name: str, spool: Spool) -> list[Addition]:
    """`name` is the server's, in case its opening must be made up."""
    if not survey.eras and survey.opening not in survey.answered:
        return []
    lists = list(_lists(survey, known, spool))
    # A replay answers a stateless client's probe by itself.
    is_needed = survey.era == "handshake" or bool(known.opening)
    return [_opening(survey, known, name), *lists] if survey.lacks_opening and is_needed else lists


def _opening(survey: Survey, known: ServerOutline, name: str) -> Addition:
    real = known.opening
    server = rawjson.as_object(server_info_in(real)) or {"name": name, "version": "0"}
    used = {method.partition("/")[0] for method in survey.asked}
    used = {"completions" if each == "completion" else each for each in used}
    features = used & {"tools", "resources", "prompts", "completions", "logging"}
    capabilities: dict[str, Any] = {each: {} for each in sorted(features)}
    result = {"capabilities": capabilities | rawjson.as_object(real.get("capabilities"))}
    result |= {key: real[key] for key in ("instructions",) if key in real}
    params: dict[str, Any] = {}
    if survey.era == "stateless":
        result = in_era(result, names.PROBE, "stateless", server)
        result |= {"supportedVersions": real.get("supportedVersions", [FIRST_STATELESS_VERSION])}
    else:
        version = real.get("protocolVersion", survey.version)
        params = {"protocolVersion": version, "capabilities": {}, "clientInfo": identity()}
        result = {"protocolVersion": version, **result, "serverInfo": server}
    return _addition(survey, survey.opening, params, result, known.notes.get("", MADE_UP))


def _lists(survey: Survey, known: ServerOutline, spool: Spool) -> Iterator[Addition]:
    """An SDK lists the tools by itself. A made-up opening also promises the other lists."""
    used = {_LIST_OF[method]: targets for method, targets in survey.used.items()}
    is_promised = survey.lacks_opening and known.notes.get("", MADE_UP) == MADE_UP
    for method, field in names.LIST_ITEMS.items():
        is_needed = method in used and (method == "tools/list" or is_promised)
        if method in survey.asked or not (is_needed or (known.is_live and method in known.lists)):
            continue
        items, note = known.lists.get(method, []), known.notes.get(method, MADE_UP)
        made_up = [_item(method, *each) for each in used.get(method, {}).items()]
        if note == MADE_UP:
            items = _merged(items, made_up)
        elif method == "tools/list":
            items, note = _fitted(items, made_up, note, spool)
        result = in_era({field: items}, method, survey.era, None)
        yield _addition(survey, method, {}, result, note)


def _item(method: str, name: str, arguments: dict[str, set[str]]) -> dict[str, Any]:
    """A framework passes on only the arguments that a tool declares."""
    if method == "resources/list":
        return {"uri": name, "name": name}
    if method == "prompts/list":
        return {"name": name, "arguments": [{"name": each} for each in arguments]}
    properties = {each: _schema_of(types) for each, types in arguments.items()}
    return {"name": name, "inputSchema": {"type": "object", "properties": properties}}


def _schema_of(types: set[str]) -> dict[str, Any]:
    if len(types) > 1 or "null" in types:
        return {}
    return {"type": min(types)} | ({"items": {}} if "array" in types else {})


def _merged(earlier: Items, made_up: Items) -> Items:
    """What an earlier import has made up must still fit its own calls."""
    by_name = {str(each.get("name")): each for each in earlier}
    for item in made_up:
        old = rawjson.as_object(by_name.get(item["name"], {}).get("inputSchema"))
        for name, schema in rawjson.as_object(old.get("properties")).items():
            properties = item["inputSchema"]["properties"]
            properties[name] = schema if properties.get(name, schema) == schema else {}
        by_name[item["name"]] = item
    return list(by_name.values())


def _fitted(tools: Items, made_up: Items, note: str, spool: Spool) -> tuple[Items, str]:
    """A real list, changed so that a client accepts each call and result of the file."""
    by_name = {str(each.get("name")): dict(each) for each in tools}
    called = [each["name"] for each in made_up]
    schemas = {name: by_name.get(name, {}).get("outputSchema") for name in called}
    breaking = tools_that_break({k: v for k, v in schemas.items() if isinstance(v, dict)}, spool)
    for name in breaking:
        del by_name[name]["outputSchema"]
    if breaking:
        note += f"; without the outputSchema of {_some(sorted(breaking))}, which the results break"
    if unlisted := [each for each in made_up if each["name"] not in by_name]:
        note += f"; {MADE_UP}: the definition of {_some([each['name'] for each in unlisted])}"
    return [*by_name.values(), *unlisted], note


def _some(tools: list[str]) -> str:
    return ", ".join(tools[:_MOST_NAMED]) + (" and more" if len(tools) > _MOST_NAMED else "")


def _addition(
    survey: Survey, method: str, params: dict[str, Any], result: dict[str, Any], note: str
) -> Addition:
    if survey.era == "stateless":
        meta = {names.PROTOCOL_VERSION: FIRST_STATELESS_VERSION, names.CLIENT_CAPABILITIES: {}}
        params = params | {"_meta": meta}
    request_id = rawjson.encode(f"import-{method}")
    request = request_message(request_id, method, params)
    return Addition(request, result_response(request_id, result), note)
