"""The options of commands that serve for the life of the user's client."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.cli.options.common import SecrecyOptions
from mcp_replay.cli.options.replay import ReplayOptions
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.errors import UsageError
from mcp_replay.protocol.exchange import Transport
from mcp_replay.replay.settings import check_speed

if TYPE_CHECKING:
    from mcp_replay.hosting.order import Order


def client_words(context: typer.Context) -> list[str]:
    if context.args and context.obj["words"]:
        raise UsageError(
            f"unexpected argument '{context.args[0]}'. Repeat an option to give it more values"
        )
    if not context.obj["words"]:
        raise UsageError(
            "give the client's command last, after --, as: -- python client.py {command}"
        )
    program = context.obj["words"][0]
    if " " in program and not os.path.exists(program):
        raise UsageError(
            "cannot start the client: give its command and each argument as separate words"
        )
    return list(context.obj["words"])


@dataclass
class HostingOptions:
    listen: Annotated[
        Transport | None,
        Option(help="The client's transport. Default: http with {url}, else stdio."),
    ] = None

    def order(
        self,
        cassette: str | None,
        client: list[str],
        replay: ReplayOptions,
        server: ServerOptions,
        secrecy: SecrecyOptions,
        ignore_result: list[str] | None = None,
    ) -> "Order":
        from mcp_replay.hosting.hosted_server import transport_for
        from mcp_replay.hosting.order import Order

        live = server.resolve_if_named()
        secrecy.apply(live)
        check_speed(replay.speed)
        if cassette is None and replay.words():
            raise UsageError("--ignore, --var, --speed and --adapt-era need a cassette")
        return Order(
            transport=transport_for(client, self.listen),
            cassette=cassette,
            server=live,
            settings=replay.settings(secrecy, ignore_result),
            variables=replay.variables,
            adapt_era=replay.adapt_era,
            speed=replay.speed,
            redact=tuple(secrecy.redact or ()),
            redacts_by_default=not secrecy.no_default_redaction,
        )

    def words(
        self, order: "Order", server: ServerOptions, secrecy: SecrecyOptions, redactor: Redactor
    ) -> list[str]:
        """These options again, with no secret in them."""
        words = [order.cassette] if order.cassette else []
        if server.config is not None:
            words += [
                "--config",
                str(server.config),
                *(("--server", server.server) if server.server else ()),
            ]
        if order.server is not None:
            shown = redactor.server(order.server.description())
            if server.config is None:
                words += ["--url", shown.url] if shown.url else ["--cmd", shown.command[0]]
                words += [f"--arg={word}" for word in shown.command[1:]]
            words += [
                f"--header={name}: {part}" for name, part in shown.headers.items() if server.header
            ]
        flags: dict[str, Iterable[object]] = {
            "transport": [server.transport],
            "token-env": [server.sign_in.token_env],
            "listen": [self.listen],
            "redact-env": order.settings.redact_env,
            "keep": order.settings.keep,
            "redact": map(redactor.text, order.redact),
        }
        words += [f"--{name}={each}" for name, given in flags.items() for each in given if each]
        return words + ["--no-default-redaction"] * secrecy.no_default_redaction
