"""The options of the commands that act as a client, and the session that they describe."""

import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from mcp_replay.cassette.reader import read_cassette
from mcp_replay.cli.options.calls import StubOptions
from mcp_replay.cli.options.common import Overwrite, ProtocolVersion, SecrecyOptions, check_version
from mcp_replay.cli.options.server import ServerCommand, ServerOptions
from mcp_replay.cli.output import Format, print_json, print_lines
from mcp_replay.client import terminal_questions
from mcp_replay.client.listing import list_all
from mcp_replay.client.questions import QuestionAnswerer
from mcp_replay.client.running import run_on
from mcp_replay.client.session import ClientSession, ClientSettings
from mcp_replay.client.unwrapping import RefusedError
from mcp_replay.client.watching import Watcher, ask_for_notifications
from mcp_replay.errors import BadAnswerError, UsageError
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.config import PipelineConfig, RecordConfig
from mcp_replay.pipeline.options import USUAL_SIZE, Answers, MaxMessageSize
from mcp_replay.protocol.exchange import Source
from mcp_replay.replay.config import MatchConfig, needs_adapted_probe
from mcp_replay.transports.listeners.config import ListenerConfig, parse_limit
from mcp_replay.utils import prompts
from mcp_replay.utils.bundled import find_cassette, is_bundled
from mcp_replay.utils.options import Option, refuse_given
from mcp_replay.utils.terminal import printable, table
from mcp_replay.utils.units import seconds_of

T = TypeVar("T")


class TargetOptions(Struct):
    """What our own client talks to: a cassette, or a live server that may be recorded."""

    live: ServerOptions
    matching: MatchConfig
    recording: RecordConfig
    secrecy: SecrecyOptions
    words: ServerCommand = field(default_factory=list)
    cassette: Annotated[str | None, Option("Use this cassette, not a live server.", "FILE")] = None
    record: Annotated[Path | None, Option("Add the session to this cassette.", "CASSETTE")] = None
    overwrite: Overwrite = False
    answers: Answers = ()
    max_message_size: MaxMessageSize = USUAL_SIZE

    def pipeline(self, version: str | None) -> Pipeline:
        live = self.live.resolve_if_named(self.words)
        self._check_combination(has_server=live is not None)
        config = PipelineConfig(
            listener=ListenerConfig(limit=parse_limit(self.max_message_size)),
            cassette=self.cassette,
            server=live,
            replay=self.matching.for_replay(),
            recording=replace(self.recording, path=self.record, overwrite=self.overwrite),
            redaction=self.secrecy.redaction,
            answers=self.answers,
            redacts_server_log=True,
        )
        if (name := self.cassette) is None:
            return Pipeline(config)
        loaded = read_cassette(find_cassette(name))
        methods = {each.message.method for each in loaded.events if each.message}
        replay = replace(config.replay, adapt_era=needs_adapted_probe(version, methods))
        remedy = None if is_bundled(name) else f"to add it, give a live server and --record {name}"
        if remedy and any(each.settings.redact for each in loaded.takes):
            remedy += ", with the --redact that it was recorded with"
        config = replace(
            config,
            replay=replay,
            remedy=remedy,
            logs_misses=False,
            offers_loose=False,
            only_warns=True,
        )
        return Pipeline(config, loaded)

    def _check_combination(self, *, has_server: bool) -> None:
        if has_server == (self.cassette is not None) and (has_server or not self.answers):
            ways = "only one way" if has_server else "one way"
            raise UsageError(
                f"name the server in {ways}: -- CMD ARGS..., --cmd CMD, "
                "--url URL, --config FILE --server NAME, or --cassette FILE"
            )
        if self.record is not None and not has_server:
            raise UsageError("--record needs a live server, not --cassette")
        if self.record is not None and self.answers:
            raise UsageError("--answers cannot go with --record, which keeps the server's own")
        if self.overwrite and self.record is None:
            raise UsageError("--overwrite needs --record CASSETTE")
        if self.record is None:
            refuse_given(self.recording, "--record, since it is saved with a recording")
            if has_server:
                refuse_given(self.matching, "--cassette or --record")


class ClientOptions(Struct):
    """The options that all client commands share. `run` opens the session."""

    target: TargetOptions
    stubs: StubOptions
    protocol_version: ProtocolVersion = None
    timeout: Annotated[str, Option("How long each operation may take.", "TIME")] = "30s"
    watch_notifications: Annotated[bool, Option("Ask for all notifications, and log them.")] = False
    porcelain: Annotated[bool, Option("Print only the result: no headings, no progress.")] = False
    output: Format = "text"

    @property
    def is_json(self) -> bool:
        return self.output == "json"

    def __post_init__(self) -> None:
        for place, word in enumerate(sys.argv[: [*sys.argv, "--"].index("--")]):
            if word.encode(errors="replace").decode() != word:
                raise UsageError(f"argument {place} is not UTF-8 text")
        check_version(self.protocol_version)

    def prepare(self) -> tuple[Pipeline, ClientSettings]:
        asker = terminal_questions if prompts.has_terminal() else None
        answerer = QuestionAnswerer(self.stubs.resolve(), asker)
        timeout, watches = seconds_of(self.timeout, "--timeout"), self.watch_notifications
        pipeline = self.target.pipeline(self.protocol_version)
        server = pipeline.config.server
        is_quiet = self.porcelain or self.is_json
        watcher = Watcher("all" if watches else "nothing" if is_quiet else "progress")
        may_probe = server is None or server.transport != "sse"
        return pipeline, ClientSettings(
            timeout, answerer, watcher, self.protocol_version, may_probe, watches
        )

    def run(self, work: Callable[[ClientSession], Awaitable[T]]) -> T:
        pipeline, settings = self.prepare()

        async def main(source: Source) -> T:
            session = ClientSession(source, settings)
            try:
                await session.open()
                if self.watch_notifications:
                    await ask_for_notifications(session)
                return await work(session)
            except RefusedError as refusal:
                if self.is_json:
                    print_json({"error": refusal.error})
                raise
            finally:
                await session.close()

        return run_on(pipeline, main)

    def print_list(
        self, method: str, heading: Sequence[str], row: Callable[[dict[str, Any]], Sequence[object]]
    ) -> None:
        """Print a list as a table. `--porcelain` prints only the first column, the name."""

        async def work(session: ClientSession) -> None:
            listing = await list_all(session, method)
            if self.is_json:
                print_json(listing.result)
            elif self.porcelain:
                print_lines(str(row(each)[0]) for each in listing.items)
            elif listing.items:
                rows = [
                    [printable(str(cell or "")) for cell in row(each)] for each in listing.items
                ]
                print_lines(table([heading, *rows]))
            else:
                print_lines([f"{method}: the list is empty"])
            if listing.problem:
                raise BadAnswerError(listing.problem)

        self.run(work)
