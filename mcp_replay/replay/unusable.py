"""Sets aside the recordings that say nothing about how the server answers."""

from mcp_replay.auth.challenge import challenge_of
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import STOPPED, Exchange
from mcp_replay.replay.context import UNINITIALIZED, rejection_of
from mcp_replay.replay.recording import Recording


def split_unusable(recordings: list[Recording]) -> tuple[list[Recording], list[Recording]]:
    """Split recordings into those that can be replayed and those that cannot."""
    answering_takes = {each.event.session.take for each in recordings if each.answer}
    signed_in = {each.session.take for each in recordings if each.has_result}
    usable: list[Recording] = []
    unusable: list[Recording] = []
    for each in recordings:
        if each.has_result and each.method and (each.head is None or each.head.is_ok):
            usable.append(each)
            continue
        take = each.session.take
        if take.settings.oauth and take in signed_in and each.head and challenge_of(each.head):
            continue  # It would send the client to an authorization server that is not there.
        if take.settings.imported and _is_plain_refusal(each, is_ever_served=take in signed_in):
            usable.append(each)
            continue
        is_usable = _classify(each)
        # A mistyped command or URL must not override the good takes before it.
        is_false_start = each.method in names.OPENINGS and each.session.take not in answering_takes
        is_for_credentials = each.status in (401, 403) and each.rejection is not None
        if is_false_start and answering_takes and not is_for_credentials:
            is_usable = False
        elif not answering_takes and each.method in names.OPENINGS and each.ending == STOPPED:
            is_usable = True  # All that is recorded is a client that gave up, and it may again.
        (usable if is_usable else unusable).append(each)
    return usable, unusable


def _is_plain_refusal(recording: Recording, *, is_ever_served: bool) -> bool:
    """In an imported take, an HTTP error is what happened, whatever headers the client now has.

    That is not so if the error names its cause in the protocol, or if another opening succeeded.
    """
    code = recording.answer.error().get("code") if recording.answer else None
    if code in (names.HEADER_MISMATCH, names.MISSING_CAPABILITY, names.UNSUPPORTED_VERSION):
        return False
    is_passing = recording.method in names.OPENINGS and is_ever_served
    return recording.is_call and recording.status >= 400 and not is_passing


def _classify(recording: Recording) -> bool:
    """Note why the request was rejected, if it was. False if it says nothing about the server."""
    event, request, ending = recording.event, recording.request, recording.ending
    exchange = Exchange(request, event.http.as_request() if event.http else None)
    if request is not None and request.kind == "response":
        return False
    if recording.status >= 400 and _is_about_session(recording, exchange):
        return False
    if recording.status >= 400 or (recording.answer and recording.answer.is_error):
        context, answer = recording.context, recording.answer
        recording.rejection = rejection_of(exchange, context, recording.status, answer)
    if recording.answer is not None or recording.status >= 300:
        return True
    if ending is not None and ending.how == "failed" and not (recording.head or ending.status):
        return False  # The server could not be reached.
    if request is None or not request.request_keys:
        return True
    if request.method == names.LISTEN and recording.steps:
        return True
    # Without an ending, the recorder was killed or a batch was answered member by member.
    if ending is None:
        return any(step.action == "die" for step in recording.steps)
    return ending != STOPPED or request.method not in names.OPENINGS


def _is_about_session(recording: Recording, exchange: Exchange) -> bool:
    if recording.context.era == "stateless":
        return False
    named_one = exchange.http is not None and exchange.http.session_id is not None
    if named_one and recording.context == UNINITIALIZED and recording.status in (400, 404):
        return True
    is_second_stream = recording.method == "GET" and recording.status == 409
    return is_second_stream or (recording.status == 404 and recording.needs_session_id)
