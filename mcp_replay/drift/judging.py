"""Decides whether a live answer has drifted, and whether it can replace the recorded one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mcp_replay.compare.differences import SECRET_DIFFERS, anonymous, describe, shape_differences
from mcp_replay.compare.schemas import tool_changes
from mcp_replay.drift.comparison import DEPENDS_ON_STATE, Comparison
from mcp_replay.drift.id_mapping import IdMapping
from mcp_replay.drift.updating import as_recorded
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import LIST_ROOTS
from mcp_replay.protocol.pointers import ABSENT
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.redaction.variables import Variables
from mcp_replay.replay.answer_view import AnswerView, sort_form
from mcp_replay.replay.recording import Recording

_MOST_DETAILS = 12


@dataclass(frozen=True, slots=True)
class DriftJudge:
    """Compares a live answer with the recorded one, and returns a `Comparison`."""

    view: AnswerView
    is_shape_only: bool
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
        assert recording.answer is not None
        # Secrets go before the comparison, whose texts may cut one in two.
        cleaned = [self.redactor.message(each) for each in (recording.answer, answer)]
        recorded, live = (self._comparable(each, recording) for each in cleaned)
        asked = self._of_questions(recording, questions, id_mapping)
        details = asked + self._of_answers(recorded, live, id_mapping, recording.method)
        if not details and cleaned[0] is not recording.answer:
            whole = [self._comparable(each, recording) for each in (recording.answer, answer)]
            if self._of_answers(whole[0], whole[1], id_mapping, recording.method):
                details = [SECRET_DIFFERS]
        if not details:
            return Comparison(recording, "same")
        fails_now = answer.has_failed and not recording.answer.has_failed
        if is_named_write and _only_gains_fields(recorded, live, id_mapping):
            skipped_write = None  # Every recorded value matches, so the skip is irrelevant.
        is_unsure = recording.method in DEPENDS_ON_STATE and not _differs_in_kind(recorded, live)
        if skipped_write is not None and is_unsure and not (asked or fails_now):
            line = skipped_write.event.line
            why = f"its answer differs, perhaps only because line {line} was skipped"
            return Comparison(recording, "skipped", [why, details[0]], may_have_drifted=True)
        if len(details) > _MOST_DETAILS:
            details[_MOST_DETAILS:] = [f"and {len(details) - _MOST_DETAILS} more differences"]
        if fails_now and skipped_write is not None:
            line = skipped_write.event.line
            details.append(f"if it needs the skipped write in line {line}, give --allow-writes")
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
            recording, "drift", details, replacement, needed_tools, fails_now=fails_now
        )

    def _comparable(self, answer: Message, recording: Recording) -> Any:
        return anonymous(self.view.of(answer, recording.method))

    def _of_answers(
        self, recorded: Any, live: Any, id_mapping: IdMapping, method: str
    ) -> list[str]:
        details: list[str] = []
        lists = [each.get("tools") for each in (recorded, live)]
        if method == "tools/list" and all(isinstance(each, dict) for each in lists):
            details += [
                f"tool {each.tool}: {each.text} "
                f"({'breaking' if each.is_breaking else 'compatible'})"
                for each in tool_changes(*lists)
                if each.is_breaking or not self.is_shape_only or each.text == "added"
            ]
            recorded, live = (each | {"tools": None} for each in (recorded, live))
        if bool(recorded.get("error")) != bool(live.get("error")):
            recorded, live = ({"error": each.get("error", ABSENT)} for each in (recorded, live))
        compare = shape_differences if self.is_shape_only else id_mapping.differences
        return details + [describe(each, "recorded", "live") for each in compare(recorded, live)]

    def _of_questions(
        self, recording: Recording, questions: Sequence[Message], id_mapping: IdMapping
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
        is_shape_only = self.is_shape_only and len(recorded["questions"]) == len(live["questions"])
        compare = shape_differences if is_shape_only else id_mapping.differences
        return [describe(each, "recorded", "live") for each in compare(recorded, live)]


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
