"""Tells a client where its servers are: as a command, a URL or a configuration file."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from mcp_replay import system
from mcp_replay.host_config.entries import plain
from mcp_replay.host_config.file import HostConfig
from mcp_replay.host_config.host_servers import Address
from mcp_replay.journal import Event
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.protocol.exchange import Transport
from mcp_replay.runs import beside_vcr
from mcp_replay.runs.markers import marker_pattern, named_variables, variable_for
from mcp_replay.runs.run_server import RELAYED, RunServer
from mcp_replay.transports import listeners
from mcp_replay.utils.files import safe_name, write_whole


class Endpoints(RunServer):
    """A run's server with the ways to it. The first use of one starts the process."""

    def __init__(
        self, run_config: RunConfig, on_event: Callable[[Event], bool] = lambda _: True
    ) -> None:
        super().__init__(run_config, on_event)
        self.names = list(run_config.transports)
        self._endpoints: dict[tuple[str, str], str] = {}

    def endpoint(self, kind: str, server: str = "") -> str:
        """The value of `{command}`, `{url}` or `{config}`, which is set up on first use."""
        server = server or self.names[0]
        make = {"command": self._launcher, "url": self._url, "config": self._config}[kind]
        with self._lock:
            if (kind, server) not in self._endpoints:
                self._endpoints[kind, server] = make(server)
        return self._endpoints[kind, server]

    def entries(self) -> dict[str, dict[str, Any]]:
        """The servers of `{config}`, by name."""
        if self._run_config.listed is not None:
            return {each.name: plain(each.fields) for each in self._redirected().servers}
        transport, place = self._address("")
        if transport == "stdio":
            return {"mcp-replay": {"command": place, "args": []}}
        return {"mcp-replay": {"type": transport, "url": place}}

    def fill(self, words: Sequence[str]) -> list[str]:
        markers = marker_pattern(self.names)
        return [markers.sub(lambda found: self.endpoint(*found.groups("")), each) for each in words]

    def without_endpoints(self, text: str) -> str:
        """With placeholders for the URL and the folder, which differ from run to run."""
        if self._process and self._process.urls:
            text = text.replace(urlsplit(self._process.urls[0]).netloc, "{address}")
        return text.replace(str(self.folder), "{folder}")

    def environment(self) -> dict[str, str]:
        ours = {name: self.endpoint(*rest) for name, *rest in named_variables(self.names)}
        ours[variable_for("config")] = self.endpoint("config")
        if len(self.names) == 1:
            kind = _kind_for(self._transport(self.names[0]))
            ours[variable_for(kind)] = self.endpoint(kind)
        stale = variable_for("command"), variable_for("url")
        return {name: part for name, part in os.environ.items() if name not in stale} | ours

    def _address(self, server: str) -> Address:
        transport = self._transport(server)
        return Address(transport, self.endpoint(_kind_for(transport), server))

    def _transport(self, server: str) -> Transport:
        name = server if server in self.names else server.removesuffix(RELAYED)
        return self._run_config.transports[name]

    def _launcher(self, server: str) -> str:
        path = self.folder / (f"server-{safe_name(server)}" if server else "server")
        arguments = str(self._served.index(server)), str(self.folder)
        self._listening(has_port=bool(server))
        code = f"exec(open({str(Path(listeners.__file__).with_name('launcher.py'))!r}).read())"
        return str(system.write_launcher(path, code, arguments, "-I", "-S"))

    def _config(self, _: str) -> str:
        if self._run_config.listed is None:
            path = self.folder / "mcp.json"
            text = msgspec.json.encode({"mcpServers": self.entries()})
        else:  # A host's format may show only in the names of the file and of its folder.
            config = self._redirected()
            path, text = self.folder.joinpath("config", *config.known_by), config.text().encode()
        write_whole(path, text)
        return str(path)

    def _redirected(self) -> HostConfig:
        assert self._run_config.listed is not None
        relayed = {name for name in self._run_config.live if name + RELAYED in self._served}
        unchanged = [name for name in self._run_config.live if name not in relayed]
        addresses = {
            name: self._address(name + RELAYED if name in relayed else name)
            for name in self.names
            if name not in unchanged
        }
        return self._run_config.listed.redirected(addresses, unchanged)

    def _url(self, server: str) -> str:
        url = self._listening(has_port=True).urls[self._served.index(server)]
        beside_vcr.pass_through(url)
        is_sse = self._transport(server) == "sse"
        return url.removesuffix("/mcp") + "/sse" if is_sse else url


def _kind_for(transport: Transport) -> str:
    return "command" if transport == "stdio" else "url"
