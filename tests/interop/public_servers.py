"""Installs and starts the servers of public_servers.yaml, and records a cassette of one."""

import contextlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import psutil
import yaml

from tests.interop.peers import HERE
from tests.interop.releases import installed, is_from_npm, ordinary_server
from tests.support.processes import ROOT, run_cli

OUTPUT = ROOT / "build/public-servers"
PATHS = {"http": "/mcp", "sse": "/sse"}
PAGE = b"""<!doctype html><title>Menu</title><link rel="icon" href="data:,">
<h1>Teas</h1><p>Sencha is green, and Assam is black.</p><input aria-label="Order">"""
SLOW_PAGE_SECONDS = 1
START_SECONDS = 60


class Server(NamedTuple):
    """Its command, environment and calls may hold `{folder}`, `{port}` and `{site}`."""

    name: str
    package: str
    version: str
    command: str  # A program that was installed with it or {ordinary}, and its arguments.
    calls: list  # As in the calls file of `snapshot`.
    pins: tuple = ()  # Further requirements.
    transport: str = "stdio"
    environment: dict | None = None
    files: dict | None = None  # The text of each file that its folder starts with.
    setup: tuple = ()  # Commands that then run in the folder.

    @property
    def output(self):
        return OUTPUT / self.name

    @property
    def folder(self):
        """Its data and its working folder."""
        return self.output / "data"

    @property
    def cassette(self):
        return self.output / "session.jsonl"


class Launch(NamedTuple):
    command: list  # With its folder and environment, so that it can be run from anywhere.
    port: int
    url: str | None  # A stdio server has none.
    calls: list


class Site(BaseHTTPRequestHandler):
    """The only site that the servers which fetch pages are sent to."""

    def do_GET(self):
        if self.path == "/slow":
            time.sleep(SLOW_PAGE_SECONDS)
        with contextlib.suppress(ConnectionError):  # The call may have been cancelled.
            if self.path not in ("/menu", "/slow"):
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(PAGE)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving_site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{site.server_port}"
        finally:
            site.shutdown()


def load_servers():
    entries = yaml.safe_load((HERE / "public_servers.yaml").read_text())
    return {entry["name"]: Server(**entry) for entry in entries}


def install(server):
    """Returns the folder of its programs."""
    release = installed(server.package, server.version, *server.pins)
    return release / ("node_modules/.bin" if is_from_npm(server.package) else "bin")


def reset_data(server):
    """Several servers keep what was written to them from one start to the next."""
    shutil.rmtree(server.folder, ignore_errors=True)
    server.folder.mkdir(parents=True)
    for name, text in (server.files or {}).items():
        path = server.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    environment = os.environ | base_environment(server)
    for command in server.setup:
        subprocess.run(shlex.split(command), cwd=server.folder, env=environment, check=True)


def base_environment(server):
    """Without the user's settings and proxy. Python keeps its compiled code, to start fast."""
    home = server.output / "home"
    home.mkdir(parents=True, exist_ok=True)
    return {"HOME": str(home), "no_proxy": "127.0.0.1", "PYTHONDONTWRITEBYTECODE": ""}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fill(template, places):
    text = json.dumps(template)
    for name, value in places.items():
        text = text.replace(f"{{{name}}}", json.dumps(str(value))[1:-1])
    return json.loads(text)


def plan_launch(server, site, port=None):
    port = port or free_port()
    places = {"folder": server.folder, "port": port, "site": site}
    program, *arguments = fill(shlex.split(server.command), places)
    environment = base_environment(server) | fill(server.environment or {}, places)
    settings = [f"{name}={value}" for name, value in environment.items()]
    start = [install(server) / program]
    if program == "{ordinary}":
        start = ordinary_server(server.package, server.version, *server.pins)
    command = ["env", "-C", str(server.folder), *settings, *map(str, start)]
    url = None
    if server.transport != "stdio":
        url = f"http://127.0.0.1:{port}{PATHS[server.transport]}"
    return Launch([*command, *arguments], port, url, fill(server.calls, places))


@contextlib.contextmanager
def listening(launch, log):
    """Runs an HTTP server, and ends it with all its children."""
    with log.open("wb") as output:
        process = psutil.Popen(
            launch.command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        wait_until_listening(process, launch.port, log)
        yield
    finally:
        stop(process)


def wait_until_listening(process, port, log):
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(0.05)
    raise RuntimeError(f"the server did not listen:\n{log.read_text()}")


def stop(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        process.terminate()
        for survivor in psutil.wait_procs(family, timeout=5)[1]:
            with contextlib.suppress(psutil.NoSuchProcess):
                survivor.kill()


def record(server, launch):
    """Returns the finished `snapshot`, which fails if any call does."""
    calls = server.output / "calls.yaml"
    calls.write_text(yaml.safe_dump(launch.calls, sort_keys=False))
    snapshot = ["snapshot", server.cassette, "--overwrite", "--calls", calls]
    # In the stateless era, a tool on fastmcp cannot ask its question in this way.
    snapshot += ["--elicit-stub", '{"name": "Ada"}', "--protocol-version", "2025-11-25"]
    if launch.url is None:
        return run_cli(*snapshot, "--", *launch.command)
    with listening(launch, server.output / "server.log"):
        return run_cli(*snapshot, "--url", launch.url, "--transport", server.transport)
