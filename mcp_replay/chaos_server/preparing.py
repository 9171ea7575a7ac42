"""All that comes before the first fault: the script, and its clean run in each era."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psutil
from msgspec.structs import replace

from mcp_replay.chaos.reports.evidence import last_lines
from mcp_replay.chaos_server.calls import ChosenCalls, choose_calls
from mcp_replay.chaos_server.clean_runs import CleanRun, make_clean_run
from mcp_replay.chaos_server.introduction import Introduction, introduce
from mcp_replay.chaos_server.options import ScriptOptions
from mcp_replay.chaos_server.recorded import MOST_OF_ONE, RecordedClient
from mcp_replay.chaos_server.replies import QuestionReplier
from mcp_replay.chaos_server.runner import ServerRunner
from mcp_replay.chaos_server.script import Script, script_for
from mcp_replay.chaos_server.target import StartError
from mcp_replay.client.questions import QuestionAnswerer, Stubs
from mcp_replay.drift.rerun import Secrets
from mcp_replay.errors import BadAnswerError, RunFailedError, ServerUnavailableError
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION, HANDSHAKE_VERSIONS
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.raw_client.descendants import Descendants
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.transports.live.source import connected
from mcp_replay.utils import logs
from mcp_replay.utils.terminal import shorten
from mcp_replay.utils.units import seconds_of


@dataclass(frozen=True, slots=True)
class Preparation:
    runner: ServerRunner
    recorded: RecordedClient
    options: ScriptOptions
    stubs: Stubs
    version: str | None  # Of `--protocol-version`.
    redactor: Redactor
    secrets: Secrets

    def clean_runs(self) -> list[tuple[Script, CleanRun]]:
        """One for each era that is tested. It stops at one that fails."""
        try:
            return self._clean_runs()
        except StartError as error:
            error.details = list(last_lines("its stderr", self.runner.redact(error.log)))
            raise

    @property
    def _capabilities(self) -> dict[str, Any]:
        """Those of the recorded client, since a server's tools may depend on them."""
        own = QuestionAnswerer(self.stubs, None).capabilities
        recorded = self.recorded.capabilities
        if recorded is None:
            return own
        stubbed = {"elicitation": self.stubs.forms, "sampling": self.stubs.replies}
        return {name: part for name, part in own.items() if stubbed.get(name, True)} | recorded

    def _clean_runs(self) -> list[tuple[Script, CleanRun]]:
        timeout = seconds_of(self.options.timeout, "--timeout")
        met = self._introduce(timeout)
        tools = ToolCatalogue([*self.recorded.read_only, *self.options.read_only])
        tools.add(met.tools)
        calls = choose_calls(self.recorded, tools, self.options, self.secrets)
        self._check_calls(calls, met)
        target = self.runner.target
        script_in = functools.partial(
            script_for,
            listing=met.listing,
            calls=calls,
            transport=target.server.transport,
            capabilities=self._capabilities,
            tools=tools,
            new_replier=lambda: QuestionReplier(self.stubs, self.recorded.replies, self.secrets),
            timeout=timeout,
        )
        version = self.version or met.version
        if self.version is None and met.version in HANDSHAKE_VERSIONS:
            version = min(version, self.recorded.handshake_version or version)
        script = script_in(version)
        runs = [(script, make_clean_run(self.runner, script, None))]
        has_other_era = version in HANDSHAKE_VERSIONS and target.server.transport != "sse"
        if runs[0][1].error or self.version or not has_other_era:
            return runs
        other = script_in(FIRST_STATELESS_VERSION)
        usual = other.manners.start_seconds
        other.manners.start_seconds = 3 * script.steps[0].longest  # An old server may not answer.
        clean = make_clean_run(self.runner, other, script)
        other.manners.start_seconds = usual
        is_lost = target.is_running_already and clean.result.verdict == "crashed"
        return [*runs, (other, clean)] if clean.has_opened or is_lost else runs

    def _introduce(self, timeout: float) -> Introduction:
        runner, lines = self.runner, list[str]()
        target = runner.target
        with contextlib.ExitStack() as stack:
            stack.callback((descendants := Descendants()).end)
            environment = target.server.environment | descendants.environment
            server = replace(target.server, new_log=lambda: lines.append, environment=environment)
            log: Callable[[], str] = functools.partial("\n".join, lines)
            if server.transport != "stdio":
                instance = stack.enter_context(target.instance(runner.is_abandoned))
                server, log = instance.server.with_probed_transport(), instance.log
                target.server = replace(server, url=target.server.url)
            server.check()

            def note_children() -> None:
                if server.transport == "stdio":  # Otherwise one may be the browser of a sign-in.
                    descendants.note(psutil.Process().children(recursive=True))

            async def meet() -> Introduction:
                async with connected(server, self.redactor) as source:
                    return await introduce(
                        source, self.stubs, self._capabilities, self.version, timeout, note_children
                    )

            try:
                return runner.in_loop(meet)
            except (ServerUnavailableError, BadAnswerError) as error:
                failure = ServerUnavailableError(f"the server cannot be tested: {error}")
                stderr = last_lines("its stderr", runner.redact(log()))
                failure.details = [*error.details, *stderr]
                raise failure from None

    def _check_calls(self, calls: ChosenCalls, met: Introduction) -> None:
        notes = [
            f"{shorten(', '.join(labels), 300)}: {reason}"
            for reason, labels in calls.left_out.items()
        ]
        wanted = ("tools/call",) if met.listing == "tools/list" else CALL_METHODS
        if not any(step.method in wanted for step, _ in calls.steps):
            error = RunFailedError("no tool could be called, so nothing was tested")
            advice = "give a cassette with calls, or --tool NAME --tool-args KEY=VALUE"
            error.details = notes or [advice]
            raise error
        for note in notes:
            logs.info(f"left out {note}")
        if self.recorded.dropped:
            logs.info(
                f"left out {self.recorded.dropped:,} recorded calls: of each tool, the script has "
                f"the first {MOST_OF_ONE} and the slowest"
            )
