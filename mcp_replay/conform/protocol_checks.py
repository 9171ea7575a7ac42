"""The checks that hold for every server."""

import asyncio
import contextlib
from typing import Any

from mcp_replay.attention import wait_for_first
from mcp_replay.client.answers import RefusedError, result_of
from mcp_replay.client.link import NoAnswerError, TimedOutError
from mcp_replay.conform.bench import EXIT_SECONDS, Bench
from mcp_replay.conform.outcomes import Doubt, Failure, Skip, Verdict
from mcp_replay.conform.shapes import message_flaw
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.http import EVENT_STREAM, JSON
from mcp_replay.protocol.message import notification, request_message
from mcp_replay.protocol.pointers import shown

_UNKNOWN_VERSION = "1900-01-01"
_IDS = (b"0", b'"mcp-replay"', b'"1000"', b"%d" % (2**53 - 1))


async def opening(bench: Bench) -> None:
    bench.check_shape(
        names.PROBE if bench.is_stateless else "initialize", bench.session.opening.result
    )


async def version_negotiation(bench: Bench) -> None:
    if bench.is_stateless:
        meta = bench.session.introduction() | {names.PROTOCOL_VERSION: _UNKNOWN_VERSION}
        refusal = await _refused_introduction(
            bench, meta, f"the version {_UNKNOWN_VERSION}", names.UNSUPPORTED_VERSION
        )
        if bench.version not in rawjson.as_list(refusal.data.get("supported")):
            raise Failure(
                f"the refusal's data.supported lacks {bench.version}", "list the versions there"
            )
        return
    fix = "answer with a version that the server has"
    async with bench.unopened() as session:
        answer = await session.link.request(session.greeting(_UNKNOWN_VERSION), bench.timeout)
    if answer.is_error:
        raise Doubt(f"an unknown version got the error {shown(answer.error())}", fix)
    version = result_of(answer, "initialize").get("protocolVersion")
    if version == _UNKNOWN_VERSION or not isinstance(version, str):
        raise Failure(f"offered {_UNKNOWN_VERSION}, the server chose {shown(version)}", fix)


async def missing_meta(bench: Bench) -> None:
    bench.needs_era(stateless=True)
    meta = bench.session.introduction()
    del meta[names.CLIENT_CAPABILITIES]
    await _refused_introduction(
        bench, meta, "a request without clientCapabilities", names.INVALID_PARAMS
    )


async def _refused_introduction(
    bench: Bench, meta: dict[str, Any], what: str, code: int
) -> RefusedError:
    fix = f"refuse it with error {code}"
    call = await bench.send(
        request_message(bench.harmless_request().id, names.PROBE, {"_meta": meta})
    )
    if not (answer := call.answer()).is_error:
        if bench.subject.server is None:
            raise Skip(f"the cassette holds no refusal of {what}")
        raise Failure(f"the server accepted {what}", fix)
    refusal = RefusedError(what, answer.error())
    if refusal.code != code:
        raise Failure(str(refusal), fix)
    return refusal


async def ping(bench: Bench) -> None:
    bench.needs_era(stateless=False)
    await bench.valid_result("ping")


async def unknown_method(bench: Bench) -> None:
    refusal = await bench.refusal("mcp-replay/no-such-method", {})
    _expect(refusal, "an unknown method", names.METHOD_NOT_FOUND, Failure)


async def unknown_resource(bench: Bench) -> None:
    bench.needs("resources")
    refusal = await bench.refusal("resources/read", {"uri": "mcp-replay://no-such-resource"})
    if bench.is_stateless:
        _expect(refusal, "an unknown resource", names.INVALID_PARAMS, Failure)
    elif refusal is None or refusal.code != names.INVALID_PARAMS:  # The code that replaced it.
        _expect(refusal, "an unknown resource", names.RESOURCE_NOT_FOUND, Doubt)


async def unknown_prompt(bench: Bench) -> None:
    bench.needs("prompts")
    refusal = await bench.refusal("prompts/get", {"name": "mcp-replay-no-such-prompt"})
    _expect(refusal, "an unknown prompt", names.INVALID_PARAMS, Doubt)


def _expect(
    refusal: RefusedError | None, what: str, code: int, if_other: type[Failure | Doubt]
) -> None:
    fix = f"answer it with error {code}"
    if refusal is None:
        raise Failure(f"{what} got a result", fix)
    if refusal.code != code:
        raise if_other(f"{what} got error {shown(refusal.code)}", fix)


async def id_echo(bench: Bench) -> None:
    for given in _IDS:
        link, request = await bench.link(), bench.harmless_request().with_id(given)
        bench.strayed.clear()
        call, stray = link.begin(request), asyncio.ensure_future(bench.strayed.wait())
        await wait_for_first([call.done, stray], bench.timeout)
        stray.cancel()
        if bench.strayed.is_set() and not call.has_answer:
            answer = next(each for each in reversed(bench.others) if each.kind == "response")
        elif call.done.done():
            answer = call.answer()
        else:
            link.cancel(request)
            raise TimedOutError(f"a request with the id {given.decode()}", bench.timeout)
        if answer.id_key != request.id_key:
            link.cancel(request)
            raise Failure(
                f"the id {given.decode()} came back as {shown(rawjson.value(answer.id))}",
                "copy the request's id, of the same JSON type",
            )


async def cancellation(bench: Bench) -> None:
    link = await bench.link()
    bench.strayed.clear()
    link.cancel(bench.harmless_request())  # One that the server has never seen.
    running = link.begin(bench.harmless_request())
    link.cancel(running.request)
    try:
        (await link.wait(link.begin(bench.harmless_request()), bench.timeout)).answer()
    except NoAnswerError as error:
        raise Failure(
            f"after a cancellation, {error}", "end that request only, and ignore an unknown id"
        ) from None
    if bench.strayed.is_set():
        raise Failure("the server answered a cancellation", "never answer a notification")


async def http_framing(bench: Bench) -> None:
    bench.needs_http()
    head = (await bench.send(bench.harmless_request())).head
    if (
        head is not None
        and not head.is_stream
        and not (given := head.headers.get("content-type", "")).lower().startswith(JSON)
    ):
        raise Failure(
            f"an answer has the Content-Type {shown(given)}", f"send {JSON} or {EVENT_STREAM}"
        )
    if not bench.is_stateless:  # The other era has no notification on HTTP.
        unknown = rawjson.value(bench.harmless_request().id)
        call = await bench.send(notification(names.CANCELLED, {"requestId": unknown}))
        if call.status != 202:
            raise Failure(f"a notification got HTTP {call.status}", "answer 202, with no body")


async def messages(bench: Bench) -> None:
    await _use(bench)
    for message in [*bench.answers, *bench.others]:
        is_log_line = message.kind == "noise" and bench.is_on_stdio
        if not is_log_line and (flaw := message_flaw(message, bench.version)):
            raise Failure(flaw, f"follow the schema of {bench.version}")
    for message in bench.others:
        if message.kind == "response":
            raise Failure(
                f"an answer to no open request: {message.excerpt}",
                "answer each request once, with its id",
            )


async def clean_stdout(bench: Bench) -> None:
    bench.needs_stdio()
    await _use(bench)
    await bench.close()
    for message in bench.others:
        if message.kind == "noise":
            raise Failure(
                f"stdout holds a line that is not JSON-RPC: '{message.excerpt}'",
                "write logs to stderr",
            )


async def exit_at_eof(bench: Bench) -> None:
    bench.needs_stdio()
    if (await bench.close()).how != "exit":
        raise Failure(
            f"the server still ran {EXIT_SECONDS} s after its stdin was closed",
            "exit at the end of stdin",
        )


async def _use(bench: Bench) -> None:
    """So that a check of the whole session has something to see when it runs alone."""
    for method in names.LIST_ITEMS:
        with contextlib.suppress(Skip):
            await bench.items(method)
    with contextlib.suppress(Verdict, BadAnswerError, NoAnswerError):
        await bench.tool_result()
    with contextlib.suppress(NoAnswerError):  # What came before its answer has then been read.
        await bench.send(bench.harmless_request())
