"""Goes through a cassette, take by take, in the order in which its requests were sent."""

from mcp_replay.cassette.reader import Cassette, RecordedSession, Take
from mcp_replay.drift.comparison import DEPENDS_ON_STATE, Comparison
from mcp_replay.drift.id_mapping import IdMapping
from mcp_replay.drift.judging import DriftJudge
from mcp_replay.drift.rerun import Rerun, Rules
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Source
from mcp_replay.replay.matching.effects import STATEFUL_METHODS
from mcp_replay.replay.matching.superseded import not_superseded
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.recording_builder import build_recordings


async def check(
    cassette: Cassette, source: Source, rules: Rules, judge: DriftJudge
) -> list[Comparison]:
    replayable = build_recordings(cassette).recordings
    recordings = [each for each in replayable if _is_sent_again(each)]
    current = set(filter(_is_sent_again, not_superseded(replayable)))
    in_use = {each.session for each in current}
    takes: dict[Take, list[Recording]] = {}
    for each in recordings:
        if each.session in in_use:
            takes.setdefault(each.session.take, []).append(each)
    findings: list[Comparison] = []
    for take in takes.values():
        earlier = next((each.recording for each in findings if each.is_write), None)
        own = await _check_take(take, source, rules, judge)
        for found in own:
            if earlier and found.status == "drift" and found.recording.method in STATEFUL_METHODS:
                found.details.append(
                    f"the write in line {earlier.event.line} of an earlier take was sent first. "
                    "If the server keeps it, that may be the cause"
                )
                if found.recording.method in DEPENDS_ON_STATE:
                    found.replacement = "the answer may be from another state than its take's"
        findings += own
    # A request that a newer take supersedes is sent only for its side effects.
    return [each for each in findings if each.recording in current or each.status == "failed"]


async def _check_take(
    take: list[Recording], source: Source, rules: Rules, judge: DriftJudge
) -> list[Comparison]:
    sessions: dict[RecordedSession, list[Recording]] = {}
    for each in take:
        sessions.setdefault(each.session, []).append(each)
    id_mapping, findings = IdMapping(take), []
    skipped_writes: list[Recording] = []
    reruns: dict[RecordedSession, Rerun] = {}
    try:
        for each in take:
            own = sessions[each.session]
            if each is own[0]:
                reruns[each.session] = Rerun(own, source, rules, judge, id_mapping, skipped_writes)
            if finding := await reruns[each.session].send(each):
                finding.is_chosen = rules.chooses(each) or finding.status == "failed"
                findings.append(finding)
            if each is own[-1]:
                await reruns.pop(each.session).close()
    finally:
        for rerun in reruns.values():
            await rerun.close()
    return findings


def _is_sent_again(recording: Recording) -> bool:
    """A refused probe is not resent: if it succeeded now, it could rule out the handshake."""
    if recording.method == names.PROBE:
        return recording.has_result
    is_compared = recording.is_call and recording.method != "ping"
    return is_compared or recording.method == names.INITIALIZED
