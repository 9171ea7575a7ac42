"""`show`: a cassette as a timeline."""

from collections.abc import Iterator, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from mcp_replay.cassette.folder import is_folder, server_of
from mcp_replay.cassette.reader import Cassette, RecordedEvent, RecordedSession, Take, read_cassette
from mcp_replay.cassette.timeline import (
    TimelineEntry,
    as_json,
    event_as_json,
    runs_in,
    start_of,
    timeline,
)
from mcp_replay.cassette.tree import cassettes_named, is_of_folder, is_one_folder
from mcp_replay.cli.options.common import Cassettes
from mcp_replay.cli.output import Format, print_json, print_lines
from mcp_replay.errors import UsageError
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import LIST_ITEMS
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_cassette
from mcp_replay.utils.options import Option
from mcp_replay.utils.terminal import shorten

_Row = tuple[float, str, TimelineEntry]  # With its time in a run of a folder, and its server.
_Document = dict[str, list[dict[str, Any]]]
_WIDTH = 120
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def show(
    given: Cassettes = (),
    method: Annotated[Sequence[str], Option("Only this method.", "GLOB")] = (),
    tool: Annotated[Sequence[str], Option("Only calls of this tool.", "GLOB")] = (),
    session: Annotated[Sequence[int], Option("Only this session of the file, from 1.", "N")] = (),
    server: Annotated[Sequence[str], Option("Only this server of a folder.", "NAME")] = (),
    output: Format = "text",
) -> None:
    """Print a cassette, or a folder of them, as one timeline.

    Several paths, or a tree such as pytest writes, give one timeline after another.

    Example: mcp-replay show demo --tool 'plan*'
    """
    if not given:
        raise UsageError("name the cassettes to show")
    cassette = given[0]
    if len(given) > 1 or is_folder(cassette):
        if session:
            raise UsageError("--session counts within one cassette: name a single file")
        return _show_several(given, server, method, tool, output)
    if server:
        raise UsageError("--server needs a folder of cassettes")
    loaded = read_cassette(find_cassette(cassette))
    for number in session:
        if not 1 <= number <= len(loaded.sessions):
            raise UsageError(f"--session {number}: {cassette} has {len(loaded.sessions)} in all")
    entries = timeline(loaded, method, tool, session)
    if not entries:
        logs.info(f"nothing in {cassette} matches" if loaded.events else f"{cassette} is empty")
    return (
        print_json(as_json(loaded, entries)) if output == "json" else print_lines(_lines(entries))
    )


def _show_several(
    given: Sequence[str],
    chosen: Sequence[str],
    methods: Sequence[str],
    tools: Sequence[str],
    output: str,
) -> None:
    names = cassettes_named(given)
    is_one = is_one_folder(given, names)
    # The cassettes of each timeline, by server. One that stands alone has the server "".
    timelines: dict[str, dict[str, Cassette]] = {}
    for name in names:
        cassette = read_cassette(find_cassette(name))
        if is_one or is_of_folder(cassette):
            timelines.setdefault(f"{Path(name).parent}/", {})[server_of(Path(name))] = cassette
        else:
            timelines[name] = {"": cassette}
    servers = sorted({server for each in timelines.values() for server in each if server})
    for name in set(chosen) - set(servers):
        known = ", ".join(servers) or "no folder with a cassette for each server"
        raise UsageError(f"{' '.join(given)}: no server named '{name}'. It has: {known}")
    document: _Document = {"takes": [], "events": []}
    lines: list[str] = []
    for place, cassettes in timelines.items():
        own = {name: each for name, each in cassettes.items() if name in chosen or not chosen}
        entries = {name: timeline(each, methods, tools, ()) for name, each in own.items()}
        if output == "json":
            for key, items in _json_of(own, entries).items():
                document[key] += items
        elif any(entries.values()):
            lines += [""] * bool(lines) + [f"== {place}"] * (not is_one)
            lines += _lines(entries[""]) if "" in own else _folder_lines(_runs(own, entries))
    if not (lines or document["events"]):
        logs.info(f"nothing in {' '.join(given)} matches")
    return print_json(document) if output == "json" else print_lines(lines)


def _json_of(cassettes: dict[str, Cassette], entries: dict[str, list[TimelineEntry]]) -> _Document:
    files = {name: {"cassette": str(each.path)} for name, each in cassettes.items()}
    if "" in cassettes:
        alone = as_json(cassettes[""], entries[""])
        return {key: [each | files[""] for each in items] for key, items in alone.items()}
    takes = [
        take | {"name": name} | files[name]
        for name, each in cassettes.items()
        for take in as_json(each, [])["takes"]
    ]
    events = [
        {"server": name, "run": number, **event_as_json(entry), "t": seconds} | files[name]
        for number, (_, rows) in enumerate(_runs(cassettes, entries), 1)
        for seconds, name, entry in rows
    ]
    return {"takes": takes, "events": events}


def _runs(
    cassettes: dict[str, Cassette], entries: dict[str, list[TimelineEntry]]
) -> list[tuple[dict[str, Take], list[_Row]]]:
    by_take: dict[Take, list[TimelineEntry]] = {}
    for own in entries.values():
        for entry in own:
            by_take.setdefault(entry.event.session.take, []).append(entry)
    return [(takes, _in_order(takes, by_take)) for takes in runs_in(cassettes)]


def _in_order(takes: dict[str, Take], by_take: dict[Take, list[TimelineEntry]]) -> list[_Row]:
    began = min(map(start_of, takes.values()))
    rows = [
        (round(start_of(take) - began + entry.event.t, 4), name, entry)
        for name, take in takes.items()
        for entry in by_take.get(take, ())
    ]
    return sorted(rows, key=lambda row: row[0])


def _folder_lines(runs: list[tuple[dict[str, Take], list[_Row]]]) -> Iterator[str]:
    width = max((len(name) for takes, _ in runs for name in (*takes, "server")), default=0)
    for number, (takes, rows) in enumerate(each for each in runs if each[1]):
        if number:
            yield ""
        yield from (f"{name}: {_take_title(take)}" for name, take in takes.items())
        yield f"{'server':{width}} {'line':>6} {'seconds':>8}"
        for seconds, name, entry in rows:
            yield f"{name:{width}} {_line(entry, seconds)}"


def _line(entry: TimelineEntry, seconds: float) -> str:
    arrow = "->" if entry.event.sender == "client" else "<-"
    note = f"({shorten(entry.event.note, _WIDTH // 3)}) " if entry.event.note else ""
    place = f"{entry.event.line:>6} {seconds:>8.3f}"
    return shorten(f"{place} {arrow} {note}{_summary(entry)}", _WIDTH)


def _lines(entries: list[TimelineEntry]) -> Iterator[str]:
    session: RecordedSession | None = None
    for entry in entries:
        event = entry.event
        if event.session is not session:
            if session is not None:
                yield ""
            if session is None or event.session.take is not session.take:
                yield _take_title(event.session.take)
            session = event.session
            yield f"session {session.number}"
            yield f"{'line':>6} {'seconds':>8}"
        yield _line(entry, event.t)


def _take_title(take: Take) -> str:
    title = f"take {take.number}" + ", imported" * take.settings.imported
    title += f", recorded {take.recorded}" if take.recorded else ""
    if (server := take.server) is not None:
        title += f", from {server.url or ' '.join(server.command)} ({server.transport})"
    return title


def _summary(entry: TimelineEntry) -> str:
    event, parts = entry.event, []
    if event.http and event.http.status and (event.http.status != 200 or event.message is None):
        parts.append(f"HTTP {event.http.status} {_PHRASES.get(event.http.status, '')}".strip())
    elif event.http and event.message is None:
        parts.append(event.http.method or "POST")
    if event.message is not None:
        parts.append(_describe(event.message, entry))
    elif event.sse is not None:
        parts.append(f"empty event {rawjson.encode(event.sse).decode()}")
    if event.end is not None:
        parts.append(_describe_end(event))
    return ", ".join(parts)


def _describe(message: Message, entry: TimelineEntry) -> str:
    if message.kind == "batch":
        return "batch of " + ", ".join(item.label or item.kind for item in message.items)
    if message.kind == "noise":
        return f"not JSON-RPC: {_text(message.raw)}"
    if message.kind != "response":
        params = message.params()
        if message.method in ("tools/call", "prompts/get"):
            params = message.param("arguments")
        elif isinstance(params, dict):
            hidden = ("_meta", "uri") if message.target == params.get("uri") else ("_meta",)
            params = {name: part for name, part in params.items() if name not in hidden}
        return f"{message.label} {_json(params)}" if params else message.label
    about = f" to {entry.request.label}" if entry.request and entry.request.method else ""
    took = "" if entry.seconds is None else f" in {entry.seconds * 1000:.0f} ms"
    if message.is_error:
        if error := message.error():
            said = f"{error.get('code')} {error.get('message')}"
        else:
            said = message.raw[:_WIDTH].decode(errors="replace")
        return f"error{about}{took}: {said[:_WIDTH]}"
    result = message.result()
    outcome = "answer"
    if result.get("isError"):
        outcome = "error answer"
    elif result.get("resultType") == "input_required":
        outcome, result = "question back", result.get("inputRequests") or result
    return f"{outcome}{about}{took}: {_json(_gist(result))}"


def _gist(result: object) -> object:
    fields = rawjson.as_object(result)
    for name in ("structuredContent", "content", "contents", "messages"):
        if name in fields:
            return fields[name]
    for name in LIST_ITEMS.values():
        if isinstance(fields.get(name), list):
            return [rawjson.as_object(item).get("name") for item in fields[name]]
    return {name: part for name, part in fields.items() if name not in ("_meta", "resultType")}


def _describe_end(event: RecordedEvent) -> str:
    assert event.end is not None
    if event.sender == "client":
        return f"closes the stream of line {event.request.line}" if event.request else "leaves"
    about = f"line {event.request.line} ends" if event.request else "end"
    return f"{about}: {event.end.describe()}"


def _json(content: object) -> str:
    return _text(rawjson.encode(content))


def _text(raw: bytes) -> str:
    return raw[: 4 * _WIDTH].decode(errors="backslashreplace")
