"""Writes an answers file to start from: a cassette's tools, and one answer for each."""

import contextlib
import glob
import re
from collections.abc import Mapping
from typing import Any

from mcp_replay.answers.format import FORMAT_VERSION
from mcp_replay.answers.loading import IS_TEMPLATE, TOOL_KEYS
from mcp_replay.cassette.reader import Cassette
from mcp_replay.errors import NotGeneratedError
from mcp_replay.faults.scenario.dumping import dump_yaml
from mcp_replay.protocol.pointers import mapped
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.replay.matching.effects import has_failed
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.recording_builder import build_recordings

_LARGEST_ANSWER = 20_000  # So that the file stays easy to edit, and within its limit.
_HEADING = """\
# Each answer below takes every call of its tool, also a recorded one. Delete those that you do not
# need, or narrow them with `arguments` under `when`. Without a recorded result, it is made up.
"""


def starter_file(cassettes: Mapping[str, Cassette]) -> str:
    """`cassettes` are by server. A single one has no name."""
    tools: list[dict[str, Any]] = []
    answers: list[dict[str, Any]] = []
    for server, cassette in cassettes.items():
        recordings = build_recordings(cassette).recordings
        catalogue = Index(recordings).tools()
        own = {"server": glob.escape(server)} if server else {}
        results = recorded_results(recordings)
        for tool in catalogue.by_name.values():
            tools.append({key: tool[key] for key in TOOL_KEYS if tool.get(key) is not None} | own)
        for name in dict.fromkeys([*catalogue.by_name, *results]):
            content = content_like(results.get(name), name, catalogue)
            answers.append({"when": own | {"tool": glob.escape(name)}, **content})
    return _HEADING + dump_yaml({"version": FORMAT_VERSION, "tools": tools, "answers": answers})


def recorded_results(recordings: list[Recording]) -> dict[str, dict[str, Any]]:
    """Each tool's newest good result."""
    good = {
        each.target: each.answer
        for each in recordings
        if each.method == "tools/call" and each.answer and not has_failed(each)
        if len(each.answer.raw) <= _LARGEST_ANSWER and b'"content"' in each.answer.raw
    }
    return {tool: each.result() for tool, each in good.items() if "content" in each.result()}


def content_like(result: dict[str, Any] | None, tool: str, tools: ToolCatalogue) -> dict[str, Any]:
    """The shortest way to write a result. Without one, something that fits the tool."""
    schema = tools.output_schema(tool)
    if result is None and schema:
        from mcp_replay.replay.generating.results import generated_result

        with contextlib.suppress(NotGeneratedError):
            made = generated_result(tool, {}, {}, schema, {})
            return _literal({"structured": made["structuredContent"]})
        return {"structured": {}}
    if result is None:
        return {"text": "Write the answer here."}
    match result.get("structuredContent"):
        case {"result": str(text), **rest} if not rest and schema:
            return _literal({"text": text})
        case content if "structuredContent" in result:
            return _literal({"structured": content})
    match list(map(as_object, as_list(result["content"]))):
        case [{"type": "text", "text": str(text)}]:
            return _literal({"text": text})
    return _literal({"result": {"content": result["content"]}})


def _literal(content: dict[str, Any]) -> dict[str, Any]:
    def escaped(_: object, leaf: object) -> object:
        if not (isinstance(leaf, str) and IS_TEMPLATE(leaf)):
            return leaf
        return re.sub(r"\{(?=[{%#\r])|\r", lambda found: f"{{{{ {found[0]!r} }}}}", leaf)

    return as_object(mapped(content, escaped))
