"""Decides whether a live answer has drifted, and whether it can replace the recorded one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mcp_replay.compare.breaking import (
    OPENINGS,
    breaking_differences,
    items_by_key,
    lost_capabilities,
)
from mcp_replay.compare.details import describe
from mcp_replay.compare.differences import SECRET_DIFFERS, anonymous, shape_differences
from mcp_replay.compare.schemas import ToolChange, tool_changes
from mcp_replay.drift.comparison import DEPENDS_ON_STATE, Comparison
from mcp_replay.drift.id_mapping import IdMapping
from mcp_replay.drift.updating import as_recorded
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import LIST_ROOTS
from mcp_replay.protocol.pointers import ABSENT, Difference
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.redaction.variables import Variables
from mcp_replay.replay.answer_view import AnswerView, sort_form
from mcp_replay.replay.recording import Recording

# What counts as drift: any difference, one in keys or types, or one that may break a client.
Scope = Literal["values", "shape", "breaking"]


@dataclass(frozen=True, slots=True)
class DriftJudge:
    """Compares a live answer with the recorded one, and returns a `Comparison`."""

    view: AnswerView
    scope: Scope
    redactor: Redactor
    variables: Variables

    def __call__(
        self,
        recording: Recording,
        answer: Message,
        questions: Sequence[Message],
        id_mapping: IdMapping,
        skipped_write: Recording | None,
        *,
        is_named_write: bool,
    ) -> Comparison:
        assert recording.request is not None
        assert recording.answer is not None
        # Secrets go before the comparison, whose texts may cut one in two.
        cleaned = [self.redactor.message(each) for each in (recording.answer, answer)]
        recorded, live = (self._comparable(each, recording) for each in cleaned)
        request, scope = recording.request, self.scope
        asked = self._of_questions(recording, questions, id_mapping, scope)
        details = asked + _of_answers(recorded, live, id_mapping, request, scope)
        if not details and cleaned[0] is not recording.answer:
            whole = [self._comparable(each, recording) for each in (recording.answer, answer)]
            if _of_answers(whole[0], whole[1], id_mapping, request, scope):
                details = [SECRET_DIFFERS]
        if not details:
            harmless = []
            if scope == "breaking":
                harmless = self._of_questions(recording, questions, id_mapping, "values")
                harmless += _of_answers(recorded, live, id_mapping, request, "values")
            elif scope == "shape" and recording.method in OPENINGS:
                harmless = _described(shape_differences(recorded, live))
            return Comparison(recording, "compatible" if harmless else "same", harmless)
        fails_now = answer.has_failed and not recording.answer.has_failed
        if is_named_write and _only_gains_fields(recorded, live, id_mapping):
            skipped_write = None  # Every recorded value matches, so the skip is irrelevant.
        is_unsure = recording.method in DEPENDS_ON_STATE and not _differs_in_kind(recorded, live)
        if skipped_write is not None and is_unsure and not (asked or fails_now):
            line = skipped_write.event.line
            why = f"its answer differs, perhaps only because line {line} was skipped"
            return Comparison(recording, "skipped", [why, *details], may_have_drifted=True)
        notes = []
        if fails_now and skipped_write is not None:
            line = skipped_write.event.line
            notes.append(f"if it needs the skipped write in line {line}, give --allow-writes")
        replacement: Message | str
        needed_tools = []
        if asked:
            replacement = "the server's questions changed"
        elif skipped_write is not None and recording.method in DEPENDS_ON_STATE:
            # The live answer is from another state than the cassette's.
            replacement = f"the write in line {skipped_write.event.line} was skipped"
            needed_tools = [skipped_write.tool] if is_named_write and skipped_write.tool else []
        elif recording.status >= 300:
            replacement = f"the recorded answer has the HTTP status {recording.status}"
        else:
            hidden = self.redactor.with_variables(self.variables).message(answer)
            replacement = as_recorded(hidden, recording.answer, id_mapping)
        return Comparison(
            recording, "drift", details, replacement, needed_tools, notes, fails_now=fails_now
        )

    def _comparable(self, answer: Message, recording: Recording) -> Any:
        return anonymous(self.view.of(answer, recording.method))

    def _of_questions(
        self,
        recording: Recording,
        questions: Sequence[Message],
        id_mapping: IdMapping,
        scope: Scope,
    ) -> list[str]:
        """A server asks for the roots when it likes, so those questions do not count."""
        recorded, live = (
            {
                "questions": [
                    {"method": each.method, "params": _without_meta(each)}
                    for each in map(self.redactor.message, said)
                    if each.kind == "request" and each.method not in ("ping", LIST_ROOTS)
                ]
            }
            for said in (recording.said(), questions)
        )
        is_shape_only = scope != "values" and len(recorded["questions"]) == len(live["questions"])
        compare = shape_differences if is_shape_only else id_mapping.differences
        return _described(compare(recorded, live))


def _of_answers(
    recorded: Any, live: Any, id_mapping: IdMapping, request: Message, scope: Scope
) -> list[str]:
    details: list[str] = []
    lists = [each.get("tools") for each in (recorded, live)]
    if scope == "breaking" and "error" not in recorded | live:
        lists = [items_by_key(each, "tools") for each in (recorded, live)]
    if request.method == "tools/list" and all(isinstance(each, dict) for each in lists):
        for each in tool_changes(*lists):
            if _counts(each, scope):
                kind = "breaking" if each.is_breaking else "compatible"
                details += f"tool {each.tool}: {each.text} ({kind})", *each.line_diff
        recorded, live = (each | {"tools": None} for each in (recorded, live))
    if scope == "breaking":
        return details + _described(breaking_differences(recorded, live, request))
    if bool(recorded.get("error")) != bool(live.get("error")):
        return _described([(("error",), recorded.get("error", ABSENT), live.get("error", ABSENT))])
    if scope == "values":
        return details + _described(id_mapping.differences(recorded, live))
    found = list(shape_differences(recorded, live))
    if request.method in OPENINGS:  # A new capability often comes with the SDK.
        found = [each for each in found if each[0][0] != "capabilities"]
        found += lost_capabilities(recorded, live)
    return details + _described(found)


def _counts(change: ToolChange, scope: Scope) -> bool:
    return change.is_breaking or scope == "values" or (scope, change.text) == ("shape", "added")


def _described(differences: Iterable[Difference]) -> list[str]:
    return [line for each in differences for line in describe(each, "recorded", "live")]


def _without_meta(question: Message) -> Any:
    params = sort_form(question.params())
    return {k: v for k, v in params.items() if k != "_meta"} if isinstance(params, dict) else params


def _only_gains_fields(recorded: Any, live: Any, id_mapping: IdMapping) -> bool:
    found = id_mapping.differences(recorded, live)
    return all(ours is ABSENT and isinstance(path[-1], str) for path, ours, _ in found)


def _differs_in_kind(recorded: dict[str, Any], live: dict[str, Any]) -> bool:
    """Whether the shapes differ, which a different server state would hardly explain."""
    if any(each.get("error") or each.get("isError") for each in (recorded, live)):
        return False
    return any(None not in pair for _, *pair in shape_differences(recorded, live))
