"""The connection and helpers that conformance checks share."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from typing import Any

from mcp_replay.client.arguments import Arguments
from mcp_replay.client.calling import call_tool, tools_of
from mcp_replay.client.link import Link, SentCall
from mcp_replay.client.listing import Listing, list_all
from mcp_replay.client.session import ClientSession, ClientSettings
from mcp_replay.client.unwrapping import RefusedError, Result
from mcp_replay.conform.outcomes import Failure, OtherEra, Skip
from mcp_replay.conform.shapes import result_problem
from mcp_replay.errors import McpReplayError
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Ending, Source
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.transports.live.server import Server
from mcp_replay.utils.terminal import shorten

EXIT_SECONDS = 4

_MOST_KEPT = 10_000


@dataclass(frozen=True, slots=True)
class Subject:
    """The server or cassette to check, and the options of the run."""

    source: Source
    server: Server | None  # None for a cassette.
    redactor: Redactor
    settings: ClientSettings
    tool: str | None
    arguments: Arguments


class ServerUnderTest:
    """A session with the subject in one era, which keeps the messages it receives."""

    def __init__(self, subject: Subject, version: str | None) -> None:
        self.subject, self.timeout = subject, subject.settings.timeout
        self.answers: list[Message] = []
        self.others: list[Message] = []  # Messages that answer no open request.
        self.is_open = False
        self.got_stray_answer = asyncio.Event()
        self._settings = replace(
            subject.settings,
            version=version,
            on_other=self._on_other,
            on_answer=self.answers.append,
        )
        self.session = ClientSession(subject.source, self._settings)
        self.tools = ToolCatalogue()
        # Tasks, since those keep an error as they keep a result.
        self._listings: dict[str, asyncio.Task[Listing]] = {}
        self._tool_result: asyncio.Task[Result] | None = None

    @property
    def version(self) -> str:
        return self.session.opening.version

    @property
    def is_stateless(self) -> bool:
        return self.session.opening.is_stateless

    @property
    def is_on_stdio(self) -> bool:
        return self.subject.server is not None and self.subject.server.transport == "stdio"

    async def open(self) -> None:
        await self.session.open()
        self.is_open = True
        self.answers[:] = self.answers[-1:]  # Drop the answer to a refused probe.
        self.others[:] = [each for each in self.others if each.kind != "response"]

    async def close(self) -> Ending:
        return await self.session.link.close(EXIT_SECONDS if self.is_open else 0.5)

    def needs(self, *capability: str) -> None:
        if not self.session.opening.declares(*capability):
            raise Skip(f"the server does not declare {'.'.join(capability)}")

    def needs_era(self, *, stateless: bool) -> None:
        if self.is_stateless != stateless:
            raise OtherEra(f"only the {'stateless' if stateless else 'handshake'} era has this")

    def needs_stdio(self) -> None:
        if not self.is_on_stdio:
            raise Skip("it is for a live server on stdio")

    def needs_http(self) -> Server:
        if self.subject.server is None or self.subject.server.transport != "http":
            raise Skip("it is for a live server on Streamable HTTP")
        return self.subject.server

    def check_shape(self, method: str, result: Result, target: str = "") -> None:
        if problem := result_problem(method, self.version, result):
            label = shorten(f"{method} {target}".strip(), 200)
            raise Failure(f"{label}: {problem}", f"follow the schema of {self.version}")

    async def check_result(self, method: str, params: dict[str, Any] | None = None) -> None:
        self.check_shape(method, await self.session.result(method, params))

    async def refusal(self, method: str, params: dict[str, Any]) -> RefusedError | None:
        try:
            await self.session.result(method, params)
        except RefusedError as refusal:
            if refusal.code == names.MISS:
                raise
            return refusal
        return None

    async def listing(self, method: str) -> Listing:
        self.needs(method.partition("/")[0])
        if method not in self._listings:
            self._listings[method] = asyncio.create_task(list_all(self.session, method))
        return await self._listings[method]

    async def items(self, method: str) -> list[dict[str, Any]]:
        """The list's items. Skips the calling check if the list cannot be fetched."""
        try:
            return (await self.listing(method)).items
        except McpReplayError:
            raise Skip(f"{method} gave no list") from None

    async def tool_result(self) -> Result:
        """One call serves all the checks that look at the result."""
        name = self.subject.tool
        if name is None:
            raise Skip("--tool NAME names a tool to call")
        if self._tool_result is None:
            arguments = await self.tool_arguments()
            calling = call_tool(self.session, self.tools, name, arguments)
            self._tool_result = asyncio.create_task(calling)
        return await self._tool_result

    async def tool_arguments(self) -> dict[str, Any]:
        name = str(self.subject.tool)
        if not self.tools.knows(name):
            self.tools = await tools_of(self.session)
        if not self.tools.knows(name):
            raise Failure(f"the server lists no tool '{name}'", "check the name given to --tool")
        return self.subject.arguments.typed_by(self.tools.input_schema(name))

    def harmless_request(self) -> Message:
        return self.session.request(names.PROBE if self.is_stateless else "ping")

    async def link(self) -> Link:
        await self.session.reopen_if_ended()
        return self.session.link

    async def send(self, request: Message) -> SentCall:
        link = await self.link()
        return await link.wait(link.begin(request), self.timeout)

    @contextlib.asynccontextmanager
    async def unopened(self, source: Source | None = None) -> AsyncIterator[ClientSession]:
        settings = replace(self.subject.settings, on_other=lambda _: None)
        session = ClientSession(source or self.subject.source, settings)
        try:
            yield session
        finally:
            await session.close()

    def _on_other(self, message: Message) -> None:
        if len(self.others) < _MOST_KEPT:
            self.others.append(message)
        if message.kind == "response":
            self.got_stray_answer.set()
        if self._settings.wants_logs:
            self.subject.settings.on_other(message)
