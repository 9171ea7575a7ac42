"""`run`: serves a cassette for as long as one command runs."""

import signal
import sys
from pathlib import Path
from typing import Annotated

from mcp_replay import system
from mcp_replay.cli.options.common import OptionalCassette, SecrecyOptions, require_source
from mcp_replay.cli.options.run import ClientCommand, RunOptions, check_client
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.errors import UsageError, as_shell_reports
from mcp_replay.pipeline.config import PipelineConfig, RecordConfig
from mcp_replay.pipeline.options import Answers, Faults, Mode
from mcp_replay.pipeline.record_modes import action_for, mode_for_tests
from mcp_replay.protocol import rawjson
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.replay.reports import tally
from mcp_replay.runs.conclusion import Conclusion, failures_of
from mcp_replay.runs.run import Run
from mcp_replay.utils import logs
from mcp_replay.utils.files import check_writable, write_whole
from mcp_replay.utils.options import Option
from mcp_replay.utils.processes import start_client


def run(
    run_options: RunOptions,
    replay: ReplayConfig,
    recording: RecordConfig,
    server: ServerOptions,
    secrecy: SecrecyOptions,
    client: ClientCommand,
    cassette: OptionalCassette = None,
    record_mode: Mode = None,
    faults: Faults = (),
    answers: Answers = (),
    save_calls: Annotated[
        Path | None, Option("Write the calls that the client made here, as JSON.", "FILE")
    ] = None,
) -> None:
    """Serve a cassette while a client runs. The client's command goes after --.

    It finds its server through {command}, {url} or {config} in its arguments, or through
    MCP_REPLAY_COMMAND, MCP_REPLAY_URL and MCP_REPLAY_CONFIG. If you name a live server with
    --cmd, --url or --config, a missing cassette is recorded from it, unless CI is set.

    With a folder such as tapes/, it serves each server of --config, or each cassette in the
    folder. The client finds them through {config}, {command:NAME} or {url:NAME}.

    Example: mcp-replay run session.jsonl --cmd ./server -- python client.py {command}
    """
    check_client(client)
    asked, usual = record_mode, mode_for_tests()
    if save_calls is not None:
        if save_calls.suffix == ".jsonl" or save_calls.resolve() == Path(cassette or "").resolve():
            raise UsageError(
                f"--save-calls {save_calls} would replace a cassette. Name a .json file"
            )
        check_writable(save_calls)
    require_source(cassette, answers)
    common = PipelineConfig(
        cassette=cassette,
        replay=replay,
        recording=recording,
        redaction=secrecy.redaction,
        faults=faults,
        answers=answers,
        logs_whole_calls=save_calls is not None,
    )
    servers = run_options.servers(client, common, server, asked or usual)
    served = Run(servers, lambda each: action_for(each, asked, usual))
    served.needs_client = not servers.live  # We do not see what it sends to those.
    try:
        status = _run_client(client, served)
    except BaseException:
        Conclusion([served], "the client could not be run").settle()
        raise
    was_recording = served.is_recording
    failure = f"the client exited with status {status}" if status else None
    conclusion = Conclusion([served], failure)
    error = conclusion.settle()
    if save_calls is not None:
        write_whole(save_calls.expanduser(), rawjson.encode(served.calls()) + b"\n")
    misses = failures_of(served, is_client_done=False)  # The servers have logged these.
    for each in conclusion.failures or str(error or "").splitlines():
        if each not in misses:
            summary, *details = each.split("\n")
            logs.error(summary, [line.removeprefix("  ") for line in details])
    logs.info(tally(served.sources(), len(served.misses())))
    if status or error is None:
        sys.exit(status)
    number = served.interruption.number
    sys.exit(as_shell_reports(-number) if number and was_recording else error.exit_code)


def _run_client(client: list[str], served: Run) -> int:
    process = start_client(served.endpoints.fill(client), env=served.endpoints.environment())

    def on_signal(number: int, _: object) -> None:
        served.interruption.number = number
        if number != signal.SIGINT:  # The client shares our terminal, so Ctrl-C reaches it too.
            system.ask_to_stop(lambda: process.send_signal(number))

    for number in (signal.SIGINT, *system.STOP_SIGNALS):
        if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:  # As by nohup.
            signal.signal(number, on_signal)
    return as_shell_reports(process.wait())
