"""The checks that hold for every server."""

import asyncio
import contextlib
from typing import Any

from mcp_replay.client.link import NoAnswerError, TimedOutError
from mcp_replay.client.unwrapping import RefusedError, result_of
from mcp_replay.conform.outcomes import Failure, Skip, Verdict, Warn
from mcp_replay.conform.server_under_test import EXIT_SECONDS, ServerUnderTest
from mcp_replay.conform.shapes import message_problem
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.http import EVENT_STREAM, JSON
from mcp_replay.protocol.message import notification, request_message
from mcp_replay.protocol.pointers import shown
from mcp_replay.utils.prompts import wait_for_first

_UNKNOWN_VERSION = "1900-01-01"
_IDS = (b"0", b'"mcp-replay"', b'"1000"', b"%d" % (2**53 - 1))


async def opening(tested: ServerUnderTest) -> None:
    method = names.PROBE if tested.is_stateless else "initialize"
    tested.check_shape(method, tested.session.opening.result)


async def version_negotiation(tested: ServerUnderTest) -> None:
    if tested.is_stateless:
        meta = tested.session.request_meta() | {names.PROTOCOL_VERSION: _UNKNOWN_VERSION}
        what = f"the version {_UNKNOWN_VERSION}"
        refusal = await _refused_introduction(tested, meta, what, names.UNSUPPORTED_VERSION)
        if tested.version not in rawjson.as_list(refusal.data.get("supported")):
            reason = f"the refusal's data.supported lacks {tested.version}"
            raise Failure(reason, "list the versions there")
        return
    fix = "answer with a version that the server has"
    async with tested.unopened() as session:
        request = session.initialize_request(_UNKNOWN_VERSION)
        answer = await session.link.request(request, tested.timeout)
    if answer.is_error:
        raise Warn(f"an unknown version got the error {shown(answer.error())}", fix)
    version = result_of(answer, "initialize").get("protocolVersion")
    if version == _UNKNOWN_VERSION or not isinstance(version, str):
        raise Failure(f"offered {_UNKNOWN_VERSION}, the server chose {shown(version)}", fix)


async def missing_meta(tested: ServerUnderTest) -> None:
    tested.needs_era(stateless=True)
    meta = tested.session.request_meta()
    del meta[names.CLIENT_CAPABILITIES]
    what = "a request without clientCapabilities"
    await _refused_introduction(tested, meta, what, names.INVALID_PARAMS)


async def _refused_introduction(
    tested: ServerUnderTest, meta: dict[str, Any], what: str, code: int
) -> RefusedError:
    fix = f"refuse it with error {code}"
    request = request_message(tested.harmless_request().id, names.PROBE, {"_meta": meta})
    answer = (await tested.send(request)).answer()
    if not answer.is_error:
        if tested.subject.server is None:
            raise Skip(f"the cassette holds no refusal of {what}")
        raise Failure(f"the server accepted {what}", fix)
    refusal = RefusedError(what, answer.error())
    if refusal.code != code:
        raise Failure(str(refusal), fix)
    return refusal


async def ping(tested: ServerUnderTest) -> None:
    tested.needs_era(stateless=False)
    await tested.check_result("ping")


async def unknown_method(tested: ServerUnderTest) -> None:
    refusal = await tested.refusal("mcp-replay/no-such-method", {})
    _expect(refusal, "an unknown method", names.METHOD_NOT_FOUND, Failure)


async def unknown_resource(tested: ServerUnderTest) -> None:
    tested.needs("resources")
    refusal = await tested.refusal("resources/read", {"uri": "mcp-replay://no-such-resource"})
    if tested.is_stateless:
        _expect(refusal, "an unknown resource", names.INVALID_PARAMS, Failure)
    elif refusal is None or refusal.code != names.INVALID_PARAMS:  # The code that replaced it.
        _expect(refusal, "an unknown resource", names.RESOURCE_NOT_FOUND, Warn)


async def unknown_prompt(tested: ServerUnderTest) -> None:
    tested.needs("prompts")
    refusal = await tested.refusal("prompts/get", {"name": "mcp-replay-no-such-prompt"})
    _expect(refusal, "an unknown prompt", names.INVALID_PARAMS, Warn)


def _expect(
    refusal: RefusedError | None, what: str, code: int, if_other: type[Failure | Warn]
) -> None:
    fix = f"answer it with error {code}"
    if refusal is None:
        raise Failure(f"{what} got a result", fix)
    if refusal.code != code:
        raise if_other(f"{what} got error {shown(refusal.code)}", fix)


async def id_echo(tested: ServerUnderTest) -> None:
    for given in _IDS:
        link, request = await tested.link(), tested.harmless_request().with_id(given)
        tested.got_stray_answer.clear()
        call, stray = link.begin(request), asyncio.ensure_future(tested.got_stray_answer.wait())
        await wait_for_first([call.done, stray], tested.timeout)
        stray.cancel()
        if tested.got_stray_answer.is_set() and not call.has_answer:
            answer = next(each for each in reversed(tested.others) if each.kind == "response")
        elif call.done.done():
            answer = call.answer()
        else:
            link.cancel(request)
            raise TimedOutError(f"a request with the id {given.decode()}", tested.timeout)
        if answer.id_key != request.id_key:
            link.cancel(request)
            reason = f"the id {given.decode()} came back as {shown(rawjson.value(answer.id))}"
            raise Failure(reason, "copy the request's id, of the same JSON type")


async def http_framing(tested: ServerUnderTest) -> None:
    tested.needs_http()
    head = (await tested.send(tested.harmless_request())).head
    if head is not None and not head.is_stream:
        given = head.headers.get("content-type", "")
        if not given.lower().startswith(JSON):
            fix = f"send {JSON} or {EVENT_STREAM}"
            raise Failure(f"an answer has the Content-Type {shown(given)}", fix)
    if not tested.is_stateless:  # The other era has no notification on HTTP.
        unknown = rawjson.value(tested.harmless_request().id)
        call = await tested.send(notification(names.CANCELLED, {"requestId": unknown}))
        if call.status != 202:
            raise Failure(f"a notification got HTTP {call.status}", "answer 202, with no body")


async def messages(tested: ServerUnderTest) -> None:
    await _exercise(tested)
    for message in [*tested.answers, *tested.others]:
        is_log_line = message.kind == "noise" and tested.is_on_stdio
        problem = None if is_log_line else message_problem(message, tested.version)
        if problem:
            raise Failure(problem, f"follow the schema of {tested.version}")
    for message in tested.others:
        if message.kind == "response":
            fix = "answer each request once, with its id"
            raise Failure(f"an answer to no open request: {message.excerpt}", fix)


async def clean_stdout(tested: ServerUnderTest) -> None:
    tested.needs_stdio()
    await _exercise(tested)
    await tested.close()
    for message in tested.others:
        if message.kind == "noise":
            reason = f"stdout holds a line that is not JSON-RPC: '{message.excerpt}'"
            raise Failure(reason, "write logs to stderr")


async def exit_at_eof(tested: ServerUnderTest) -> None:
    tested.needs_stdio()
    if (await tested.close()).how != "exit":
        reason = f"the server still ran {EXIT_SECONDS} s after its stdin was closed"
        raise Failure(reason, "exit at the end of stdin")


async def _exercise(tested: ServerUnderTest) -> None:
    """Generate some traffic, so that a whole-session check has input even when run alone."""
    for method in names.LIST_ITEMS:
        with contextlib.suppress(Skip):
            await tested.items(method)
    with contextlib.suppress(Verdict, BadAnswerError, NoAnswerError):
        await tested.tool_result()
    with contextlib.suppress(NoAnswerError):  # Its answer flushes all earlier output.
        await tested.send(tested.harmless_request())
