"""`chaos-server`: plays the client to a server under each fault, and reports the verdicts."""

import os
from typing import Annotated

from msgspec.structs import replace

from mcp_replay.cassette.redacting import redacted_server
from mcp_replay.cassette.variables import fill_variables
from mcp_replay.chaos.options import SelectionOptions
from mcp_replay.chaos.threads import exit_on_signals
from mcp_replay.chaos_server.campaign import ServerCampaign
from mcp_replay.chaos_server.options import ScriptOptions
from mcp_replay.chaos_server.preparing import Preparation
from mcp_replay.chaos_server.recorded import RecordedClient, recorded_client
from mcp_replay.chaos_server.runner import ServerRunner
from mcp_replay.chaos_server.target import ANY_PORT, PORT, Target
from mcp_replay.cli.options.calls import StubOptions
from mcp_replay.cli.options.chaos_reports import ReportOptions
from mcp_replay.cli.options.common import ProtocolVersion, SecrecyOptions, check_version
from mcp_replay.cli.options.server import ServerCommand, ServerOptions
from mcp_replay.cli.signatures import Argument, Exit, refusing
from mcp_replay.compare.secrecy import learn_secrets
from mcp_replay.drift.rerun import Secrets
from mcp_replay.errors import EXIT_CHECK_FAILED, UsageError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.options import USUAL_SIZE, MaxMessageSize
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.transports.listeners.config import parse_limit
from mcp_replay.utils import logs
from mcp_replay.utils.options import as_arguments


@refusing("random", "seed", because="each of its faults is tried by itself")
@refusing("target", because="it tests one server")
def chaos_server(
    script: ScriptOptions,
    selection: SelectionOptions,
    reports: ReportOptions,
    server: ServerOptions,
    stubs: StubOptions,
    secrecy: SecrecyOptions,
    words: ServerCommand,
    cassette: Annotated[
        str | None, Argument("CASSETTE", "The requests to send. Without it, give --tool.")
    ] = None,
    protocol_version: ProtocolVersion = None,
    max_message_size: MaxMessageSize = USUAL_SIZE,
) -> None:
    """Test whether a server survives clients that cancel, hang up, overlap or send bad requests.

    It plays the client's side of a cassette, with one fault in each run. A server's command goes
    after --, and is started anew for each run. With --url as well, that command starts an HTTP
    server, and {port} in both stands for a free port.

    Example: mcp-replay chaos-server session.jsonl -- python server.py
    """
    check_version(protocol_version)
    target = _target(server, words)
    target.check(allows_remote=script.allow_remote)
    config = PipelineConfig(
        cassette=cassette,
        server=target.server,
        replay=ReplayConfig(vars=script.vars),
        redaction=secrecy.redaction,
    )
    redactor = config.for_run().redactor()
    logs.set_redaction(redactor.text)
    recorded = _recorded(config, redactor)
    arguments = [*filter(None, [cassette]), *_naming(server, target, redactor)]
    for group in (script, stubs, secrecy.redaction):
        arguments += [_redacted(each, redactor) for each in as_arguments(group)]
    if max_message_size != USUAL_SIZE:
        arguments.append(f"--max-message-size={max_message_size}")
    started = target.launcher or target.server
    command = [] if started.config else redactor.command(started.command)
    campaign = ServerCampaign(target, selection, arguments, command)
    secrets = Secrets(os.environ | target.server.environment, redactor)
    runner = ServerRunner(target, redactor, secrets, parse_limit(max_message_size))
    preparation = Preparation(
        runner=runner,
        recorded=recorded,
        options=script,
        stubs=stubs.resolve(),
        version=protocol_version,
        redactor=redactor,
        secrets=secrets,
    )
    reports.prepare(campaign.choices)
    exit_on_signals()
    if not campaign.run(preparation, reports.write):
        raise Exit(EXIT_CHECK_FAILED)


def _target(options: ServerOptions, words: list[str]) -> Target:
    """It contacts nothing."""
    launcher = None
    if (words or options.cmd) and (options.url or options.config):
        launching = ServerOptions(cmd=options.cmd, arg=options.arg, args=options.args)
        launcher = launching.resolve(words)
        options, words = replace(options, cmd=None, arg=(), args=()), []
    has_free_port = PORT in (options.url or "")
    if options.url is not None:
        options = replace(options, url=options.url.replace(PORT, ANY_PORT))
    server = options.resolve_if_named(words, may_replay=True) or options.resolve(words)
    if launcher is not None and not server.url:
        raise UsageError("name the server in only one way: that entry of --config has a command")
    return Target(server, launcher, has_free_port)


def _recorded(config: PipelineConfig, redactor: Redactor) -> RecordedClient:
    if config.cassette is None:
        if config.replay.vars:
            raise UsageError("--var needs a cassette")
        return RecordedClient()
    cassette = config.load_cassette()
    learn_secrets(cassette, redactor)
    if unfilled := sorted(fill_variables(cassette, config.replay.variables)[1]):
        raise UsageError(f"{config.cassette} needs a value to send: give --var {unfilled[0]}=VALUE")
    return recorded_client(cassette)


def _naming(options: ServerOptions, target: Target, redactor: Redactor) -> list[str]:
    """The arguments that name the server again, except for its command."""
    server = target.server
    if not (server.url or server.config):
        return []
    words = options.arguments(redacted_server(redactor, server.description()))
    return [each.replace(ANY_PORT, PORT, 1) for each in words] if target.has_free_port else words


def _redacted(argument: str, redactor: Redactor) -> str:
    """In --tool-args=KEY=VALUE, the key may say that the value is a secret."""
    flag, equals, value = argument.partition("=")
    return flag + equals + redactor.command([value])[0] if value else argument
