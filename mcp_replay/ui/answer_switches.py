"""Lets the page write an answer for a miss, and switch it on and off."""

import glob
import itertools
from dataclasses import replace
from typing import Any

from mcp_replay.answers.choosing import WrittenAnswers
from mcp_replay.answers.format import FORMAT_VERSION, Answer
from mcp_replay.answers.loading import load_answers
from mcp_replay.answers.starter import content_like, recorded_results
from mcp_replay.cassette.reader import Cassette
from mcp_replay.errors import UsageError
from mcp_replay.faults.scenario.dumping import dump_yaml
from mcp_replay.faults.scenario.format import InlineScenario
from mcp_replay.faults.scenario.triggers import matches
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.redaction.placeholders import MARK
from mcp_replay.replay.recording_builder import build_recordings
from mcp_replay.ui.changes import Changes
from mcp_replay.utils import yaml_nodes
from mcp_replay.utils.spelling import find_word


class AnswerSwitches:
    """The answers that were written on the page. All servers share them."""

    def __init__(self, written: WrittenAnswers, changes: Changes) -> None:
        self._written, self._changes = written, changes
        self._entries: dict[int, tuple[Answer, Any]] = {}
        self._ids = itertools.count(1)

    def listed(self) -> list[dict[str, Any]]:
        entries = self._entries.items()
        return [{"id": number, "text": dump_yaml(entry)} for number, (_, entry) in entries]

    def switch_on(self, text: str) -> None:
        """`text` is an answers file."""
        loaded = load_answers([InlineScenario("line", text)])
        if loaded.tools:
            raise UsageError("the page takes only 'answers:'. For 'tools:', use --answers FILE")
        content = yaml_nodes.json_value(yaml_nodes.read_tree(text, ""))
        entries = content[find_word("answers", content)]
        for answer, entry in reversed(list(zip(loaded.answers, entries, strict=True))):
            for number in [n for n, (old, _) in self._entries.items() if old.when == answer.when]:
                self.switch_off(number)
            placed = replace(answer, place="the workbench")
            self._written.add(placed)
            self._entries[next(self._ids)] = placed, entry
        self._changes.note()

    def switch_off(self, number: int) -> None:
        if entry := self._entries.pop(number, None):
            self._written.remove(entry[0])
        self._changes.note()

    def content(self, request: Message | None = None) -> dict[str, Any] | None:
        """That of an answers file, with those that fit a request. The newest comes first."""
        entries = [
            entry
            for answer, entry in reversed(self._entries.values())
            if request is None or matches(answer, request.method, request)
        ]
        return {"version": FORMAT_VERSION, "answers": entries} if entries else None

    def file(self) -> str:
        if (content := self.content()) is None:
            raise UsageError("no answer is switched on")
        return dump_yaml(content)


def draft_for(call: Message, pipeline: Pipeline, cassette: Cassette | None) -> str:
    """An answers file for one call. Its content is like that of the tool's recorded results."""
    server, player = pipeline.config.name, pipeline.player
    when: dict[str, Any] = {"server": glob.escape(server)} if server else {}
    content: dict[str, Any] = {"text": "Write the answer here."}
    heading = ""
    if call.method == "tools/call":
        results = recorded_results(build_recordings(cassette).recordings) if cassette else {}
        when["tool"] = glob.escape(call.target)
        tools = player.tools() if player else ToolCatalogue()
        content = content_like(results.get(call.target), call.target, tools)
        if call.target in results:
            heading = "# Edit the content. It is from another call.\n"
    else:
        when |= {"uri": glob.escape(call.target)} if call.param("uri") else {"method": call.method}
    arguments = rawjson.as_object(call.param("arguments")).items()
    # A secret has been replaced by its placeholder, which the next call would not match.
    if kept := {name: part for name, part in arguments if MARK not in repr(part)}:
        when["arguments"] = kept
    return heading + dump_yaml({"answers": [{"when": when, **content}]})
