"""The written answers of a run, and which of them is due."""

import glob
from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from mcp_replay.answers.format import Answer, AnswerSet
from mcp_replay.faults.counters import TriggerCounts
from mcp_replay.faults.scenario.format import ScenarioSource
from mcp_replay.faults.scenario.triggers import is_for_server, matches
from mcp_replay.journal import AnswerAdded, Event, Journal
from mcp_replay.protocol.argument_names import unknown_argument
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.utils.callbacks import Callback
from mcp_replay.utils.spelling import mistyped_for, suggestion


class UnknownTool(NamedTuple):
    """A tool's name in an answer that fits none of the `known` ones."""

    answer: Answer
    pattern: str
    known: list[str]

    @property
    def is_mistyped(self) -> bool:
        return mistyped_for(self.pattern, self.known) is not None

    @property
    def text(self) -> str:
        problem = f"{self.answer.place}: no tool '{self.pattern}' is listed"
        hint = suggestion(self.pattern, self.known)
        return f"{problem}, and none is declared under 'tools'. {hint}"


class WrittenAnswers:
    """Those of the files, and before them those that a test adds, the newest first."""

    def __init__(self, sources: Sequence[ScenarioSource], journal: Journal) -> None:
        loaded = AnswerSet()
        if sources:
            from mcp_replay.answers.loading import load_answers

            loaded = load_answers(sources)
        self.answers, self._tools = loaded.answers, loaded.tools
        self._counts = TriggerCounts[Answer](journal)
        for each in self.answers:
            self._counts.register(each, "answer")
        journal.follow(self._on_event)

    def add(self, answer: Answer) -> None:
        self._counts.register(answer, "answer")
        self.answers = [answer, *self.answers]

    def remove(self, answer: Answer) -> None:
        self.answers = [each for each in self.answers if each is not answer]

    def choose(self, server: str, request: Message) -> Answer | None:
        matching = [each for each in self._for(server) if matches(each, request.method, request)]
        chosen = self._counts.choose(matching) if matching else None
        return chosen[0] if chosen else None

    def could_answer(self, server: str, requests: Sequence[Message]) -> bool:
        return any(matches(each, one.method, one) for each in self._for(server) for one in requests)

    def tools_of(self, server: str, *, adds_named: bool) -> dict[str, dict[str, Any]]:
        """The written tools, by name. `adds_named` adds each other tool that an answer names."""
        tools = {
            tool["name"]: tool
            for when, tool in self._tools
            if not when.server or any(fnmatchcase(server, each) for each in when.server)
        }
        if not adds_named:
            return tools
        for each in self._for(server):
            for name in each.when.tool:
                if not glob.has_magic(name):
                    bare = {"name": name, "inputSchema": {"type": "object"}}
                    tools.setdefault(name, each.tool or bare)
        return tools

    def names_tools(self, server: str) -> bool:
        return any(each.when.tool for each in self._for(server))

    def unknown_tools(self, server: str | None, listed: Collection[str]) -> list[UnknownTool]:
        """The tools that answers name, and that are not listed. No `server` stands for all."""
        known = [*listed, *(tool["name"] for _, tool in self._tools)]
        return [
            UnknownTool(each, pattern, known)
            for each in self.answers
            if server is None or is_for_server(each, server)
            for pattern in each.when.tool
            if pattern not in known and not any(fnmatchcase(name, pattern) for name in known)
        ]

    def unknown_argument(self, server: str, tools: ToolCatalogue) -> str | None:
        """An argument that an answer asks for, and that none of its tools has."""
        for each in self._for(server):
            patterns, arguments = each.when.tool, each.when.arguments
            if not arguments:
                continue
            own = [name for name in tools.by_name if any(fnmatchcase(name, e) for e in patterns)]
            if not own:
                continue
            schemas = list(map(tools.input_schema, own))
            if text := unknown_argument(" or ".join(patterns), arguments, schemas, []):
                return f"{each.place}: {text}"
        return None

    def _for(self, server: str) -> list[Answer]:
        return [each for each in self.answers if is_for_server(each, server)]

    def _on_event(self, event: Event) -> None:
        if isinstance(event, AnswerAdded):
            from mcp_replay.answers.loading import read_answer

            function: Any = event.callback and Callback(*event.callback)
            self.add(replace(read_answer(event.rule, event.place, function), tool=event.tool))
