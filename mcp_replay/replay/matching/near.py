"""`--match near`, `--loose` and match functions: the recorded call that is closest to a new one."""

import functools
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message, target_of
from mcp_replay.protocol.pointers import remove, select
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.schemas import branches, defaults_of, inner
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.replay.matching.effects import has_failed
from mcp_replay.replay.matching.free_text import is_free_text, may_be_free_text
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.matching.keys import Keys
from mcp_replay.replay.matching.rewording import Wording, is_acknowledgement
from mcp_replay.replay.matching.similarity import Texts
from mcp_replay.replay.matching.tool_names import words_of_name
from mcp_replay.replay.recording import Recording

_MOST_JUDGED = 30  # How many of the most similar calls are compared word by word.
_LONGEST_COMPARED = 2000
_SEARCHING = {"q", "query", "question", "search", "find", "lookup", "keywords", "terms", "ask"}


class _Call(NamedTuple):
    """A call, taken apart."""

    fixed: bytes  # All that must be equal.
    texts: list[Wording]
    is_search: bool
    likeness: str  # What the similarity of two calls is measured on.


class NearIndex:
    """The recorded calls of the tools for which the options allow a near match."""

    def __init__(self, index: Index, tools: ToolCatalogue, config: ReplayConfig) -> None:
        self._index, self._tools, self._config = index, tools, config
        self._by_tool: dict[str, list[list[Recording]]] = {}
        # The recorded calls that differ only in what may differ.
        self._groups: dict[tuple[Keys, bytes], list[tuple[_Call, list[Recording]]]] = {}
        for recordings in reversed(list(index.calls())):  # In a tie, the newest wins.
            self._by_tool.setdefault(recordings[0].tool, []).append(recordings)
        self._pointers = functools.cache(config.loose_pointers)
        self._matcher = functools.cache(config.matcher_for)
        self._may_be_free = functools.cache(self._judge_place)
        self._only_acknowledges = functools.cache(self._judge_answers)
        for tool, own in self._by_tool.items():
            if self._matcher(tool) == "near" or self._pointers(tool):
                for recordings in own:
                    keys, rewords = index.keys_of(recordings[-1]), self._matcher(tool) == "near"
                    call = self._taken_apart(keys.params(recordings[-1].request), rewords=rewords)
                    self._groups.setdefault((keys, call.fixed), []).append((call, recordings))
        self._keys = dict.fromkeys(keys for keys, _ in self._groups)
        self._texts = {
            key: Texts([call.likeness for call, _ in group]) for key, group in self._groups.items()
        }

    def unused_patterns(self) -> list[str]:
        """The globs of the options that fit no recorded tool."""
        patterns = [*(tool for tool, _ in self._config.loose_rules), *self._config.matchers]
        return [one for one in patterns if not any(fnmatchcase(e, one) for e in self._by_tool)]

    def find(self, request: Message) -> Iterator[list[Recording]]:
        """The recordings that may answer a tool call, the closest first."""
        matcher = self._matcher(request.target)
        if callable(matcher):
            yield from self._chosen_by(matcher, self._by_tool.get(request.target, []), request)
        for keys in self._keys:
            call = self._taken_apart(keys.params(request), rewords=matcher == "near")
            if (keys, call.fixed) not in self._groups:
                continue
            for place in self._texts[keys, call.fixed].closest(call.likeness, _MOST_JUDGED):
                recorded, recordings = self._groups[keys, call.fixed][place]
                if self._is_reworded(recorded, call, recordings[-1]):
                    yield recordings

    def is_rewording(self, recording: Recording, request: Message) -> bool:
        """Whether `--match near` would let this recording answer."""
        keys = self._index.keys_of(recording)
        recorded, call = (
            self._taken_apart(keys.params(each), rewords=True)
            for each in (recording.request, request)
        )
        return recorded.fixed == call.fixed and self._is_reworded(recorded, call, recording)

    def _chosen_by(
        self, function: Any, own: list[list[Recording]], request: Message
    ) -> Iterator[list[Recording]]:
        defaults = defaults_of(self._tools.input_schema(request.target))

        def parts(message: Message | None) -> tuple[dict[str, Any], dict[str, Any]]:
            params = as_object(message and message.params())
            rest = {name: part for name, part in params.items() if name != "_meta"}
            return defaults | as_object(rest.pop("arguments", None)), rest

        sent, rest = parts(request)
        recorded = [(each, *parts(each[-1].request)) for each in own]
        alike = [(each, arguments) for each, arguments, other in recorded if other == rest]
        scores = function([arguments for _, arguments in alike], sent)
        ranked = sorted(zip(scores, alike, strict=True), key=lambda pair: -pair[0])
        return (recordings for score, (recordings, _) in ranked if score > 0)

    def _taken_apart(self, params: Any, *, rewords: bool) -> _Call:
        tool, texts, loose = target_of(params), list[Wording](), list[object]()
        names = set(words_of_name(tool))
        for pointer in self._pointers(tool):
            loose += select(params, pointer)
            remove(params, pointer)

        def without_texts(content: Any, path: tuple[str | int, ...]) -> Any:
            if isinstance(content, dict):
                return {key: without_texts(content[key], (*path, key)) for key in sorted(content)}
            if isinstance(content, list):
                return [without_texts(each, (*path, 0)) for each in content]
            if isinstance(content, str) and self._may_be_free(tool, path) and is_free_text(content):
                texts.append(Wording(content))
                names.update(words_of_name(str(path)))
                return "\0"
            return content

        fixed = as_object(params)
        arguments = fixed.pop("arguments", {})
        arguments = without_texts(arguments, ()) if rewords else arguments
        likeness = [" ".join(each.words) for each in texts]
        likeness += [rawjson.canonical(each).decode(errors="replace").lower() for each in loose]
        return _Call(
            rawjson.canonical((fixed, arguments)),
            texts,
            not names.isdisjoint(_SEARCHING),
            " ".join(likeness)[:_LONGEST_COMPARED],
        )

    def _is_reworded(self, recorded: _Call, call: _Call, recording: Recording) -> bool:
        takes_notes = not (call.is_search or has_failed(recording))
        takes_notes = takes_notes and self._only_acknowledges(recording.tool)
        for ours, theirs in zip(recorded.texts, call.texts, strict=False):
            if takes_notes and ours.is_note and theirs.is_note:
                if ours.differs_only_in_facts(theirs):
                    return False
            elif not ours.is_reworded_as(theirs):
                return False
        return True

    def _judge_place(self, tool: str, path: tuple[str | int, ...]) -> bool:
        root = self._tools.input_schema(tool)
        schemas = branches([root], root)
        for place in path:
            schemas = inner(schemas, place, root)
        name = next((each for each in reversed(path) if isinstance(each, str)), "")
        return may_be_free_text(name, schemas)

    def _judge_answers(self, tool: str) -> bool:
        """If so, the answer cannot depend on the wording, as that of a tool that takes a note."""
        good = (each for own in self._by_tool[tool] for each in own if not has_failed(each))
        answers = (each.answer for each in good if each.answer)
        results: set[bytes] = set()
        is_read = self._tools.is_read_only(tool)
        for each in answers:
            results.add(rawjson.canonical(each.result().get("content")))
            if len(results) > 1 or not is_acknowledgement(each, is_read=is_read):
                return False
        return bool(results)
