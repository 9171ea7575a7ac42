"""Says why an answer is not the recording of this very request, in this state."""

import glob

from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import as_pointer, differences, is_equal
from mcp_replay.redaction.placeholders import hides
from mcp_replay.replay.matching.effects import DATA_METHODS, Effects
from mcp_replay.replay.matching.history import Excuses, History
from mcp_replay.replay.matching.keys import Keys, with_arguments
from mcp_replay.replay.matching.mismatches import Mismatch
from mcp_replay.replay.matching.state import Pick
from mcp_replay.replay.misses import Miss, MissExplainer
from mcp_replay.replay.recording import Recording
from mcp_replay.utils.terminal import shorten

_REASONS = {
    "repeated": "the call is made more often than it was recorded",
    "missing": "it follows {write}, which was not made",
    "elsewhere": "it follows {write} of another session, which was not made",
    "later": "it predates {write}, which has been replayed",
    "extra": "it lacks the effect of {write}",
    "belated": "{write} was made in another order than it was recorded",
    "live": "it lacks the effect of {write}, which the live server got",
    "missed": "it lacks the effect of {write}, which had one of its arguments and got a miss",
}
_MOST_REASONS = 3


def request_caveats(
    chosen: Recording, live: Message | None, keys: Keys, *, is_near: bool
) -> list[str]:
    """Where a loose match differs."""
    ignored: list[str] = []
    hidden: list[str] = []
    ours, theirs = (with_arguments(keys.params(each)) for each in (chosen.request, live))
    for path, recorded, sent in differences(ours, theirs, is_equal):
        (hidden if hides(recorded, sent) else ignored).append(as_pointer(path) or "/")
    caveats = []
    if is_near:
        caveats.append(f"it is a near match, recorded with another {_listed(ignored or hidden)}")
    elif ignored:
        caveats.append(f"it was recorded with another {_listed(ignored)}, which is ignored")
    if hidden:
        caveats.append(f"a placeholder stands for {_listed(hidden)}, so that value is not checked")
    return caveats


class StateExplainer:
    """Puts the differences between two states into words, for a miss or for a warning."""

    def __init__(self, explainer: MissExplainer, effects: Effects, excuses: Excuses) -> None:
        self._explainer, self._effects, self._excuses = explainer, effects, excuses

    def caveat(self, pick: Pick, history: History) -> str | None:
        """Why an answer that is given may not be what the live server would say."""
        if pick.mismatches:
            return self._reason(pick.mismatches[0])
        if pick.excused is not None:
            reason = self._reason(pick.excused)
            return f"{reason}, which a fault or a written answer may explain"
        if pick.recording.method not in DATA_METHODS or pick.recording.rejection:
            return None
        if history.unsure_write is not None:
            return f"it follows {self._write(history.unsure_write)}, which was not replayed exactly"
        if self._excuses.unrecorded:
            tool = next(iter(self._excuses.unrecorded))
            return f"it lacks the effect of tools/call {tool}, which was not recorded"
        return None

    def miss(self, pick: Pick) -> Miss:
        reasons = list(dict.fromkeys(self._reason(each) for each in pick.mismatches))
        advice = self._explainer.leniency_advice
        if not any(each.unrecorded for each in pick.mismatches):
            advice = self._advice([each.write.tool for each in pick.mismatches])
        return self._explainer.unfit(pick.recording, [*reasons[:_MOST_REASONS], advice])

    def never_made(self, answered: Recording, unmade: list[Mismatch]) -> Miss:
        writes = [each.write for each in unmade]
        reason = f"it was recorded together with {self._write(writes[0])}, which was never made"
        return self._explainer.unfit(
            answered, [reason, self._advice([each.tool for each in writes])]
        )

    def unsent(self, write: Recording) -> str:
        return f"the live server has not had {self._write(write)}, which was replayed"

    def unsent_guess(self, history: History) -> str:
        """The warning if a replayed call is a read only by its name, and so may have written."""
        tools = sorted(
            {each.tool for each in history.played if self._effects.is_guessed_read(each)}
        )
        if not tools:
            return ""
        doubt = "which was replayed, and is a read only by its name"
        return f"the live server has not had tools/call {tools[0]}, {doubt}; {self._advice(tools)}"

    def kept_from_live(self, write: Recording) -> list[str]:
        return [f"it was not sent on: {self.unsent(write)}", self._advice([write.tool])]

    def _reason(self, mismatch: Mismatch) -> str:
        write = mismatch.unrecorded or self._write(mismatch.write)
        return _REASONS[mismatch.kind].format(write=write)

    def _advice(self, tools: list[str]) -> str:
        """The narrower of the two options that would help."""
        tools = list(dict.fromkeys(tools))
        if any(map(self._effects.is_known_write, tools)):
            return self._explainer.leniency_advice
        option = self._explainer.style.setting("read_only", list(map(glob.escape, tools)))
        verb = "reads" if len(tools) == 1 else "read"
        return f"if {_listed(tools)} only {verb}, replay with: {option}"

    def _write(self, write: Recording) -> str:
        sort = "write" if self._effects.is_known_write(write.tool) else "possible write"
        text = f"the {sort} {self._explainer.locate(write)}"
        if self._effects.is_refuted(write.tool):
            return f"{text}, across which an answer changes"
        return text


def _listed(words: list[str]) -> str:
    return shorten(", ".join(words), 200)
