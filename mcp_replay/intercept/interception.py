"""The life cycle of `intercept`."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from typing import Self

from mcp_replay import system
from mcp_replay.errors import UsageError, as_shell_reports
from mcp_replay.intercept.addon import Redirector
from mcp_replay.intercept.trust import Trust
from mcp_replay.intercept.tunnel import Tunnel
from mcp_replay.transports.listeners.config import ListenerConfig
from mcp_replay.transports.live.server import Server
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import origin_of, proxy_for
from mcp_replay.utils.processes import start_client
from mcp_replay.utils.terminal import shell_line

_EXIT_SECONDS = 5


class Interception:
    """Runs the proxy, and the user's client if one is given, while a listener is up."""

    def __init__(self, server: Server, port: int, client: list[str], *, is_offline: bool) -> None:
        self.status = 0  # The client's exit status.
        self._server, self._port, self._command = server, port, client
        self._tunnel: Tunnel | None = None
        self._client: subprocess.Popen[bytes] | None = None
        self._redirector = Redirector(server, is_offline=is_offline)
        self._is_over = False
        if (probe := ListenerConfig(port).bind()) is not None:  # Fail early if it is in use.
            probe.close()
        outer = proxy_for(server.url)
        own_addresses = f"127.0.0.1:{port}", f"localhost:{port}"
        if outer and port and outer.rstrip("/").endswith(own_addresses):
            raise UsageError("HTTPS_PROXY names this proxy itself. Set it for the client only")
        self._trust = Trust()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True
        if self._client is not None:
            self._client.terminate()
            try:
                status = self._client.wait(_EXIT_SECONDS)
            except subprocess.TimeoutExpired:
                self._client.kill()
                status = self._client.wait()
            self.status = as_shell_reports(status)
        if self._tunnel is None:
            return
        self._tunnel.close()
        if not self.was_used:
            others = [f"it asked for {each}" for each in self._redirector.other_urls]
            log = logs.error if self._command else logs.warning
            log(f"no client sent anything to {self._server.url} through the proxy", others)

    @property
    def was_used(self) -> bool:
        return self._redirector.has_redirected

    def has_client_failed(self) -> bool:
        return self._client is not None and bool(self._client.returncode)

    def start(self, listener_urls: Sequence[str], stop_listener: Callable[[], None]) -> None:
        self._redirector.listener_port = origin_of(listener_urls[0])[2]
        self._tunnel = Tunnel(self._server.url, self._port, self._redirector, self._trust)
        variables = self._trust.variables(self._tunnel.url, origin_of(self._server.url)[0])
        if not self._command:
            exports = [f"export {name}={shell_line([text])}" for name, text in variables.items()]
            event = f"intercepting {self._server.address} on {self._tunnel.url}. For the client:"
            logs.info(event, exports, variables=variables)
            print(self._tunnel.url, flush=True)
            return
        self._client = client = start_client(self._command, env=os.environ | variables)
        # Ctrl-C reaches the client, which may still need its server.
        system.on_signal(signal.SIGINT, lambda: None)

        def wait() -> None:
            client.wait()
            if not self._is_over:
                stop_listener()

        threading.Thread(target=wait, daemon=True).start()
