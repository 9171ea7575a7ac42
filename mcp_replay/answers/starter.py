"""Writes an answers file to start from: a cassette's tools, and one answer for each."""

import glob
import re
from collections.abc import Mapping
from typing import Any

from mcp_replay.answers.format import FORMAT_VERSION
from mcp_replay.answers.loading import IS_TEMPLATE, TOOL_KEYS
from mcp_replay.cassette.reader import Cassette
from mcp_replay.faults.scenario.dumping import dump_yaml
from mcp_replay.protocol.pointers import mapped
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.matching.writes import has_failed
from mcp_replay.replay.recording_builder import build_recordings

_LARGEST_ANSWER = 20_000  # So that the file stays easy to edit, and within its limit.


def starter_file(cassettes: Mapping[str, Cassette]) -> str:
    """`cassettes` are by server. A single one has no name."""
    tools: list[dict[str, Any]] = []
    answers: list[dict[str, Any]] = []
    for server, cassette in cassettes.items():
        recordings = build_recordings(cassette).recordings
        catalogue, own = (
            Index(recordings).tools(),
            {"server": glob.escape(server)} if server else {},
        )
        results = {
            each.tool: each.answer.result()
            for each in recordings
            if each.tool and each.answer and not has_failed(each)
            if len(each.answer.raw) <= _LARGEST_ANSWER and "content" in each.answer.result()
        }
        for tool in catalogue.by_name.values():
            tools.append({key: tool[key] for key in TOOL_KEYS if tool.get(key) is not None} | own)
        for name in dict.fromkeys([*catalogue.by_name, *results]):
            content = content_like(results.get(name), name, catalogue)
            answers.append({"when": own | {"tool": glob.escape(name)}, **content})
    return dump_yaml({"version": FORMAT_VERSION, "tools": tools, "answers": answers})


def content_like(result: dict[str, Any] | None, tool: str, tools: ToolCatalogue) -> dict[str, Any]:
    """The shortest way to write a result. Without one, something that fits the tool."""
    if result is None and (schema := tools.output_schema(tool)):
        from mcp_replay.replay.generating import valid_content

        return _literal({"structured": valid_content(schema, schema, tool) or {}})
    if result is None:
        return {"text": "Write the answer here."}
    if isinstance(result.get("structuredContent"), dict):
        return _literal({"structured": result["structuredContent"]})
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
