"""Opens a client session in either era, and sends requests on it."""

import asyncio
import contextlib
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from mcp_replay.client.link import Link, NoAnswerError, SentCall, TimedOutError
from mcp_replay.client.opening import Opening, from_handshake, from_probe, rules_out_handshake
from mcp_replay.client.questions import DeclinedError, QuestionAnswerer
from mcp_replay.client.unwrapping import RefusedError, Result, result_of
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION, HANDSHAKE_VERSIONS
from mcp_replay.protocol.exchange import Ending, Source
from mcp_replay.protocol.message import (
    Message,
    error_response,
    notification,
    request_message,
    result_response,
)
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.utils import logs
from mcp_replay.utils.prompts import wait_for_first
from mcp_replay.utils.units import format_duration

_PROBE_SECONDS = 5  # Some servers of the handshake era never answer a probe.
_MOST_ATTEMPTS = 4


@dataclass(frozen=True, slots=True)
class ClientSettings:
    """The timeout, protocol version and callbacks of a `ClientSession`."""

    timeout: float
    answerer: QuestionAnswerer
    on_other: Callable[[Message], None]
    version: str | None = None  # None means that it is detected.
    may_probe: bool = True
    wants_logs: bool = False
    on_answer: Callable[[Message], None] = lambda _: None


class ClientSession:
    """An MCP session that detects the server's era, and reopens if the server ends it."""

    opening: Opening
    link: Link

    def __init__(self, source: Source, settings: ClientSettings) -> None:
        self.settings = settings
        self._source = source
        self._ids = itertools.count(1)
        self._is_stateless = False
        self._reopening = asyncio.Lock()
        self.link = self._connect()

    async def open(self) -> None:
        pinned = self.settings.version
        if pinned == FIRST_STATELESS_VERSION:
            self.opening = _probed(await self._send(self.probe()))
        elif pinned or not self.settings.may_probe:
            self.opening = await self._handshake()
        else:
            self.opening = await self._detect()
        self._is_stateless = self.opening.is_stateless

    async def close(self) -> Ending:
        return await self.link.close()

    async def reopen_if_ended(self) -> None:
        async with self._reopening:
            link = self.link
        if link.ending.done():
            await self._reopen(link)

    async def result(self, method: str, params: dict[str, Any] | None = None) -> Result:
        await self.reopen_if_ended()
        link, call = self.link, await self._send(self.request(method, params))
        if call.status == 404 and not self._is_stateless:  # Safe to retry: it did not run.
            await self._reopen(link)
            call = await self._send(self.request(method, params))
        return result_of(call.answer(), call.request.label)

    def request(self, method: str, params: dict[str, Any] | None = None) -> Message:
        number = next(self._ids)
        meta = self.request_meta() if self._is_stateless else {}
        if method in names.CALL_METHODS:
            meta["progressToken"] = number
        params = params or {}
        if meta:
            params = params | {"_meta": meta}
        return request_message(b"%d" % number, method, params)

    def probe(self) -> Message:
        return self.request(names.PROBE, {"_meta": self.request_meta()})

    def initialize_request(self, offered: str) -> Message:
        params = {
            "protocolVersion": offered,
            "capabilities": self.settings.answerer.capabilities,
            "clientInfo": identity(),
        }
        return request_message(b"%d" % next(self._ids), "initialize", params)

    def request_meta(self) -> dict[str, Any]:
        """The `_meta` of a stateless request."""
        extensions: dict[str, Any] = {"extensions": {names.TASKS_EXTENSION: {}}}
        return {
            names.PROTOCOL_VERSION: FIRST_STATELESS_VERSION,
            names.CLIENT_INFO: identity(),
            names.CLIENT_CAPABILITIES: self.settings.answerer.capabilities | extensions,
        } | ({names.LOG_LEVEL: "debug"} if self.settings.wants_logs else {})

    def _connect(self) -> Link:
        return Link(self._source, self._answer, self.settings.on_other, self.settings.on_answer)

    async def _reopen(self, old: Link) -> None:
        async with self._reopening:
            if self.link is not old and not self.link.ending.done():
                return  # Another request has reopened it already.
            await self.link.close()
            self.link = self._connect()
            try:
                if not self._is_stateless:
                    self.opening = await self._handshake()
            except BaseException:
                await self.link.close(0)  # A half-open session must not be used.
                raise

    async def _detect(self) -> Opening:
        probe = self.link.begin(self.probe())
        await wait_for_first([probe.done], min(self.settings.timeout, _PROBE_SECONDS))
        if probe.done.done():
            try:
                return _probed(await self._retried(probe))
            except RefusedError as refusal:
                if rules_out_handshake(refusal):
                    raise
            except (BadAnswerError, NoAnswerError):
                pass
        try:
            return await self._handshake_after_probe()
        except RefusedError:
            # A slow server may have accepted the probe after all, and so refuses a handshake.
            if probe.done.done():
                with contextlib.suppress(BadAnswerError, NoAnswerError):
                    return _probed(probe)
            raise

    async def _handshake_after_probe(self) -> Opening:
        try:
            return await self._handshake()
        except TimedOutError:
            raise
        except NoAnswerError:
            if not self.link.ending.done():
                raise
        self.link = self._connect()  # Some servers of the handshake era crash on a probe.
        return await self._handshake()

    async def _handshake(self) -> Opening:
        pinned = self.settings.version
        call = await self._send(self.initialize_request(pinned or HANDSHAKE_VERSIONS[-1]))
        try:
            opening = from_handshake(result_of(call.answer(), "initialize"), pinned)
        except (NoAnswerError, RefusedError) as error:
            if call.status in (404, 405):
                error.details = ["check the path of --url, and --transport"]
            raise
        await self.link.notify(notification(names.INITIALIZED, {}), self.settings.timeout)
        return opening

    async def _send(self, request: Message) -> SentCall:
        return await self._retried(self.link.begin(request))

    async def _retried(self, call: SentCall) -> SentCall:
        for attempt in itertools.count(1):
            await self.link.wait(call, self.settings.timeout)
            # Only these two mean that the request did not run.
            pause = call.head.retry_after if call.head and call.status in (429, 503) else None
            if pause is None or pause > self.settings.timeout or attempt == _MOST_ATTEMPTS:
                break
            logs.info(f"HTTP {call.status}: trying again in {format_duration(pause)}")
            await asyncio.sleep(pause)
            call = self.link.begin(call.request.with_id(b"%d" % next(self._ids)))
        return call

    async def _answer(self, question: Message) -> Message:
        try:
            params = as_object(question.params())
            result = await self.settings.answerer.answer(question.method, params)
            return result_response(question.id, result)
        except DeclinedError as declined:
            logs.warning(str(declined))
            return error_response(question.id, declined.code, declined.for_server)


def _probed(call: SentCall) -> Opening:
    return from_probe(result_of(call.answer(), names.PROBE))


@functools.cache
def identity() -> dict[str, str]:
    return {"name": "mcp-replay", "version": version("mcp-replay")}
