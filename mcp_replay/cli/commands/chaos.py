"""`chaos`: runs a client under each fault, and reports the verdicts."""

from typing import Annotated

from mcp_replay.cassette.folder import is_folder
from mcp_replay.chaos.campaign import Campaign
from mcp_replay.chaos.options import JudgingOptions, SelectionOptions
from mcp_replay.chaos.threads import exit_on_signals
from mcp_replay.cli.options.chaos_reports import ReportOptions
from mcp_replay.cli.options.common import SecrecyOptions
from mcp_replay.cli.options.run import ClientCommand, RunOptions, check_client
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.cli.signatures import Argument, Exit, refusing
from mcp_replay.errors import EXIT_CHECK_FAILED, UsageError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.options import Answers
from mcp_replay.replay.config import ReplayConfig


@refusing("strict", because="a client that retries would always fail")
def chaos(
    selection: SelectionOptions,
    judging: JudgingOptions,
    reports: ReportOptions,
    run_options: RunOptions,
    replay: ReplayConfig,
    server: ServerOptions,
    secrecy: SecrecyOptions,
    client: ClientCommand,
    cassette: Annotated[
        str | None, Argument("CASSETTE", "A file or a folder. Leave it out for live servers.")
    ] = None,
    answers: Answers = (),
) -> None:
    """Run a client under faults, and judge how it copes. The client's command goes after --.

    It finds its server through {command}, {url} or {config} in its arguments, or through
    MCP_REPLAY_COMMAND, MCP_REPLAY_URL and MCP_REPLAY_CONFIG. With a folder of cassettes, each
    fault is put on each server in turn.

    Example: mcp-replay chaos session.jsonl -- python client.py {command}
    """
    check_client(client)
    may_have_both = cassette and (is_folder(cassette) or replay.on_miss == "live")
    has_too_many = cassette and server.is_named and not may_have_both
    if has_too_many or not (cassette or server.is_named or answers):
        raise UsageError("give either a cassette, or a live server with --cmd, --url or --config")
    config = PipelineConfig(
        refusals_are_misses=False,
        cassette=cassette,
        replay=replay,
        redaction=secrecy.redaction,
        answers=answers,
    )
    servers = run_options.servers(client, config, server, "none")
    naming = run_options.arguments(cassette, servers.configs[0], server)
    campaign = Campaign(servers, client, selection, judging, naming)
    reports.prepare(campaign.choices)
    exit_on_signals()
    may_choose_sse = not (run_options.listen or servers.listed)
    if not campaign.run(reports.write, reports.output, may_choose_sse=may_choose_sse):
        raise Exit(EXIT_CHECK_FAILED)
