"""Embeds mitmproxy."""

import asyncio
import concurrent.futures
import logging
import re
import threading

from mitmproxy import master, options
from mitmproxy.addons import core, next_layer, proxyserver, tlsconfig

from mcp_replay.errors import UsageError
from mcp_replay.intercept.addon import OuterProxy, Redirector
from mcp_replay.intercept.trust import Trust
from mcp_replay.transports.listeners.config import LOOPBACK
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import origin_of


class Tunnel:
    """Runs mitmproxy in its own thread and event loop, since it changes how its loop runs tasks."""

    def __init__(self, url: str, port: int, redirector: Redirector, trust: Trust) -> None:
        """Returns once it listens."""
        self._started: concurrent.futures.Future[int] = concurrent.futures.Future()
        self._outer = OuterProxy(url)
        _, host, server_port = origin_of(url)
        settings = {
            "listen_host": LOOPBACK,
            "listen_port": port,
            "confdir": str(trust.folder),
            "allow_hosts": [f"^{re.escape(host)}:{server_port}$"],
            # Otherwise it connects to the real server at once, to copy its certificate.
            "connection_strategy": "lazy",
            "upstream_cert": False,
            "http2": False,
            "ssl_verify_upstream_trusted_ca": trust.system_bundle,
        }
        logger = logging.getLogger("mitmproxy")
        logger.propagate, logger.handlers = False, [_ErrorLog(logging.ERROR)]
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._run(settings, redirector)), daemon=True
        )
        self._thread.start()
        self.url = f"http://{LOOPBACK}:{self._started.result()}"

    def close(self) -> None:
        self._master.shutdown()
        self._thread.join(2)

    async def _run(self, settings: dict[str, object], redirector: Redirector) -> None:
        try:
            self._master, server = master.Master(options.Options()), proxyserver.Proxyserver()
            self._master.addons.add(
                *(core.Core(), server, redirector, self._outer),
                *(next_layer.NextLayer(), tlsconfig.TlsConfig()),
            )
            self._master.options.update(**settings)
            if not await server.setup_servers():
                raise UsageError(f"cannot listen on {LOOPBACK}:{settings['listen_port']}")
            await self._master.running()
            self._started.set_result(server.listen_addrs()[0][1])
        except Exception as error:
            return self._started.set_exception(error)
        await self._master.should_exit.wait()
        await server.servers.update([])  # Its port stays open otherwise.
        return await self._master.done()


class _ErrorLog(logging.Handler):
    """mitmproxy swallows an addon's exception, and only logs it."""

    def emit(self, record: logging.LogRecord) -> None:
        logs.error(f"mitmproxy: {record.getMessage().splitlines()[0]}")
