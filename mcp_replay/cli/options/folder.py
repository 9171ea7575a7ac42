"""The options for a folder of cassettes, and for the servers that go with it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from mcp_replay.cassette.folder import is_folder
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.cli.options.sign_in import SignInOptions
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.options import Live
from mcp_replay.utils.prompts import has_terminal

if TYPE_CHECKING:
    from mcp_replay.pipeline.run_config import FolderConfig
    from mcp_replay.transports.live.server import Server


class FolderOptions(Struct):
    """What a folder needs besides `--config` and `--server`."""

    live: Live = ()

    def resolve(
        self,
        cassette: str | None,
        server: ServerOptions,
        words: Sequence[str] = (),
        guard: "Callable[[Server], Server]" = lambda server: server,
    ) -> "FolderConfig | None":
        """None for a single cassette or server. Without a cassette, all servers are live."""
        is_several = is_folder(cassette) if cassette else server.config and len(server.server) != 1
        if not is_several:
            if self.live:
                raise UsageError("--live needs a folder of cassettes, such as tapes/")
            return None
        from mcp_replay.host_config.host_servers import HostServers
        from mcp_replay.pipeline.run_config import FolderConfig

        listed = HostServers.read(server.config) if server.config else None
        if listed and not cassette and len(listed.names) == 1:
            return None
        common = SignInOptions(no_browser=server.sign_in.no_browser)
        allowed = ServerOptions(config=server.config, server=server.server, sign_in=common)
        if words or replace(server, login=False) != allowed:
            raise UsageError(
                "several servers come from --config FILE, with their headers. To name one in "
                "another way, or to give it options for signing in, use a single cassette"
            )
        sign_in = common.resolve(is_allowed=server.login or has_terminal())

        def prepare(live: "Server") -> "Server":
            return guard(replace(live, sign_in=sign_in) if live.url else live)

        return FolderConfig(cassette, listed, server.server, self.live, prepare)
