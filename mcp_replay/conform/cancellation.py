"""The check that a server survives cancellations."""

import contextlib

from mcp_replay.client.link import Link, NoAnswerError, SentCall, TimedOutError
from mcp_replay.conform.outcomes import Failure, Skip
from mcp_replay.conform.server_under_test import ServerUnderTest
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol import names
from mcp_replay.utils.prompts import wait_for_first

_START_SECONDS = 0.1  # For the tool to begin its work.
_SETTLE_SECONDS = 0.5  # A server may answer one more request while it goes down.
_SLOW_CALL = "Give --tool and --tool-args a call that takes a second or more"


async def cancellation(tested: ServerUnderTest) -> None:
    try:
        await _cancel_idle_requests(tested)
        await _cancel_running_call(tested)
    except Failure:
        await _renew_session(tested)
        raise
    if tested.is_on_stdio:  # The work may go on, and `eof` must not be blamed for that.
        await _renew_session(tested)


async def _cancel_idle_requests(tested: ServerUnderTest) -> None:
    link = await tested.link()
    tested.got_stray_answer.clear()
    link.cancel(tested.harmless_request())  # One that the server has never seen.
    link.cancel((await tested.send(tested.harmless_request())).request)  # One that has ended.
    await _expect_life(tested, link, "a cancellation")
    if tested.got_stray_answer.is_set():
        raise Failure("the server answered a cancellation", "never answer a notification")


async def _cancel_running_call(tested: ServerUnderTest) -> None:
    if tested.subject.tool is None:
        raise Skip(f"no running call was cancelled. {_SLOW_CALL}")
    params = {"name": tested.subject.tool, "arguments": await tested.tool_arguments()}
    link = await tested.link()
    call = link.begin(tested.session.request("tools/call", params))
    await _wait_until_running(tested, link, call)
    link.cancel(call.request)
    what = f"the cancellation of a running {call.request.label}"
    await _expect_life(tested, link, what)
    # A good result this soon may have been on its way before the cancellation arrived.
    has_crossed = call.has_answer and not call.answer().has_failed
    await wait_for_first([link.ending], _SETTLE_SECONDS)
    await _expect_life(tested, link, what)
    if tested.got_stray_answer.is_set():
        reason = f"after {what}, the server sent an answer to no open request"
        raise Failure(reason, "answer the call at most once, and never a notification")
    if has_crossed:
        raise Skip(f"the call ended just as it was cancelled. {_SLOW_CALL}")


async def _wait_until_running(tested: ServerUnderTest, link: Link, call: SentCall) -> None:
    """The call is running if it is still open when a later request has been answered."""
    await wait_for_first([call.done], _START_SECONDS)
    if not call.done.done():
        try:
            await link.request(tested.harmless_request(), tested.timeout)
        except TimedOutError:
            await _renew_session(tested)
            raise Skip("the server answers nothing while the tool runs") from None
    if not call.done.done():
        return
    answer = call.answer()
    if answer.error().get("code") == names.MISS:
        raise Skip(f"the cassette holds no such {call.request.label}")
    how = "failed" if answer.has_failed else "ended"
    raise Skip(f"the call {how} before it could be cancelled. {_SLOW_CALL}, and does not block")


async def _expect_life(tested: ServerUnderTest, link: Link, what: str) -> None:
    try:
        await link.check_alive(tested.harmless_request(), tested.timeout)
    except NoAnswerError as error:
        fix = "end that request only, and ignore an unknown id"
        raise Failure(f"after {what}, {error}", fix) from None


async def _renew_session(tested: ServerUnderTest) -> None:
    """Later checks get a session that this one has not harmed."""
    await tested.session.link.close(_SETTLE_SECONDS)
    with contextlib.suppress(BadAnswerError, NoAnswerError):
        await tested.send(tested.harmless_request())
