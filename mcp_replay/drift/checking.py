"""Goes through a cassette, take by take, in the order in which its requests were sent."""

from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

from mcp_replay.cassette.reader import Cassette, RecordedSession, Take
from mcp_replay.drift.cancelling import Pace
from mcp_replay.drift.comparison import DEPENDS_ON_STATE, Comparison
from mcp_replay.drift.id_mapping import IdMapping
from mcp_replay.drift.rerun import Rerun, Setup
from mcp_replay.protocol import names
from mcp_replay.replay.matching.effects import STATEFUL_METHODS
from mcp_replay.replay.matching.superseded import not_superseded
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.recording_builder import build_recordings


class _Step(NamedTuple):
    """What to do for a request, at a line of the cassette."""

    line: int
    action: Callable[[Rerun, Recording], Awaitable[Comparison | None]]
    recording: Recording


async def check(cassette: Cassette, setup: Setup) -> list[Comparison]:
    replayable = build_recordings(cassette).recordings
    current = set(filter(_is_sent_again, not_superseded(replayable)))
    in_use = {each.session for each in current}
    takes: dict[Take, list[Recording]] = {}
    for each in filter(_is_sent_again, replayable):
        if each.session in in_use:
            takes.setdefault(each.session.take, []).append(each)
    comparisons: list[Comparison] = []
    for take in takes.values():
        earlier = next((each.recording for each in comparisons if each.is_write), None)
        own = await _check_take(take, setup)
        for found in own:
            if earlier and found.status == "drift" and found.recording.method in STATEFUL_METHODS:
                found.notes.append(
                    f"the write in line {earlier.event.line} of an earlier take was sent first. "
                    "If the server keeps it, that may be the cause"
                )
                if found.recording.method in DEPENDS_ON_STATE:
                    found.replacement = "the answer may be from another state than its take's"
        comparisons += own
    # A request that a newer take supersedes is sent only for its side effects.
    return [each for each in comparisons if each.recording in current or each.status == "failed"]


async def _check_take(take: list[Recording], setup: Setup) -> list[Comparison]:
    sessions: dict[RecordedSession, list[Recording]] = {}
    for each in take:
        sessions.setdefault(each.session, []).append(each)
    steps = sorted((step for each in take for step in _steps_of(each)), key=lambda step: step.line)
    last_steps = {step.recording.session: step for step in steps}
    id_mapping, pace = IdMapping(take), Pace()
    found: dict[Recording, Comparison] = {}
    skipped_writes: list[Recording] = []
    reruns: dict[RecordedSession, Rerun] = {}
    try:
        for step in steps:
            each, session = step.recording, step.recording.session
            if session not in reruns:
                reruns[session] = Rerun(sessions[session], setup, id_mapping, skipped_writes, pace)
            if comparison := await step.action(reruns[session], each):
                comparison.is_chosen = setup.chooses(each) or comparison.status == "failed"
                found[each] = comparison
            if step is last_steps[session]:
                await reruns.pop(session).close()
    finally:
        for rerun in reruns.values():
            await rerun.close()
    return [found[each] for each in take if each in found]


def _steps_of(recording: Recording) -> Iterator[_Step]:
    """Other requests may come between a call, its cancellation and its answer."""
    yield _Step(recording.event.line, Rerun.send, recording)
    if recording.cancellation is not None:
        line = recording.cancellation.event.line
        yield _Step(line, Rerun.cancel, recording)
        yield _Step(max(line, recording.ended), Rerun.judge_cancelled, recording)


def _is_sent_again(recording: Recording) -> bool:
    """A refused probe is not resent: if it succeeded now, it could rule out the handshake."""
    if recording.method == names.PROBE:
        return recording.has_result
    is_compared = recording.is_call and recording.method != "ping"
    return is_compared or recording.method == names.INITIALIZED
