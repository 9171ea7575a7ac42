"""The probes of `verify`: a good HTTP request, with one header changed."""

import asyncio
from contextlib import aclosing
from urllib.parse import urlsplit

from msgspec.structs import replace

from mcp_replay.client.link import SentCall
from mcp_replay.conform.outcomes import Failure, Skip, Warn
from mcp_replay.conform.server_under_test import ServerUnderTest
from mcp_replay.protocol import names
from mcp_replay.protocol.http import EVENT_STREAM, METHOD_HEADER
from mcp_replay.protocol.lines import DEFAULT_MAX_MESSAGE_SIZE
from mcp_replay.transports.live.source import connected
from mcp_replay.transports.live.upstream import FAILURES, Upstream

_FOREIGN = "mcp-replay.invalid"
_GET_SECONDS = 2
_CHECK_ORIGIN = "answer 403 to an Origin that is not on a list of allowed ones"


async def cross_origin(tested: ServerUnderTest) -> None:
    headers = {"origin": f"https://{_FOREIGN}"}
    status = await _refused(tested, headers, "a foreign Origin", _CHECK_ORIGIN)
    if status != 403:
        raise Warn(f"a foreign Origin got HTTP {status}, not 403", _CHECK_ORIGIN)


async def dns_rebind(tested: ServerUnderTest) -> None:
    url = urlsplit(tested.needs_http().url)
    if url.scheme == "https":
        raise Skip("a rebound name fails the check of the TLS certificate")
    host = f"{_FOREIGN}:{url.port}" if url.port else _FOREIGN
    fix = "answer 403 or 421 to a Host that is not the server's own"
    await _refused(tested, {"host": host}, "a foreign Host", fix)


async def content_type(tested: ServerUnderTest) -> None:
    fix = "answer 415 unless it is application/json: any web page may post text/plain"
    await _refused(tested, {"content-type": "text/plain"}, "Content-Type: text/plain", fix)


async def origin_header(tested: ServerUnderTest) -> None:
    server = tested.needs_http()
    status = await _status_of_get(tested)
    if status in (403, 421):
        fix = "check Origin only if it is there: only browsers send it"
        raise Failure(f"a GET with no Origin got HTTP {status}", fix)
    url = urlsplit(server.url)
    for origin in ("null", f"{url.scheme}://{url.hostname}.{_FOREIGN}".replace("::", "--")):
        await _refused(tested, {"origin": origin}, f"Origin: {origin}", _CHECK_ORIGIN)


async def method_headers(tested: ServerUnderTest) -> None:
    if not tested.is_stateless:
        call = await _opened_with(tested, {METHOD_HEADER: "initialize"})
        if (call.status or 0) >= 400 or call.answer().is_error:
            fix = "ignore the header, or check it against the body"
            raise Failure(f"a request with Mcp-Method got HTTP {call.status}", fix)
        return
    fix = f"answer 400 with error {names.HEADER_MISMATCH} if the header and the body differ"
    call = await _opened_with(tested, {METHOD_HEADER: "tools/list"})
    if call.status != 400:
        raise Failure(f"an Mcp-Method that differs from the body got HTTP {call.status}", fix)
    if not call.has_answer or call.answer().error().get("code") != names.HEADER_MISMATCH:
        raise Warn(f"the refusal lacks the error {names.HEADER_MISMATCH}", fix)


async def _refused(tested: ServerUnderTest, headers: dict[str, str], what: str, fix: str) -> int:
    status = (await _opened_with(tested, headers)).status
    if status is None or not 400 <= status < 500:
        raise Failure(f"{what} got HTTP {status}, and was not refused", fix)
    if status == 429:
        raise Skip("the server limits the rate (HTTP 429)")
    return status


async def _opened_with(tested: ServerUnderTest, headers: dict[str, str]) -> SentCall:
    server = tested.needs_http()
    server, redactor = replace(server, headers=server.headers | headers), tested.subject.redactor
    async with connected(server, redactor) as source, tested.unopened(source) as session:
        request = (
            session.probe() if tested.is_stateless else session.initialize_request(tested.version)
        )
        call = await session.link.wait(session.link.begin(request), tested.timeout)
    if call.status is None:
        call.answer()  # Raises the reason.
    return call


async def _status_of_get(tested: ServerUnderTest) -> int | None:
    """None if it gives none: some servers send no headers before their first event."""
    hide = tested.subject.redactor.placeholders.watch
    upstream = Upstream(tested.needs_http(), DEFAULT_MAX_MESSAGE_SIZE, hide)
    try:
        async with (
            aclosing(upstream),
            asyncio.timeout(min(tested.timeout, _GET_SECONDS)),
            await upstream.request("GET", upstream.url, {"accept": EVENT_STREAM}) as response,
        ):
            return response.status
    except FAILURES:
        return None
