"""Runs in each Python process of a surveyed project, and notes each contact with a server.

A client gives its server few environment variables, so the survey's orders are files in `NOTES`.
It uses nothing of mcp-replay. Our launcher, which stands in for a server, never runs it (`-S`).
It sees servers on stdio and on uvicorn. The survey prints for how many tests that is enough.
"""

import importlib.util
import json
import os
import stat
import sys

NOTES = os.path.join(sys.prefix, "notes")
_LOOPBACK = None, "", "localhost", "127.0.0.1", "::1"


def note(kind, **details):
    with open(os.path.join(NOTES, "test")) as file:
        test = file.read()
    with open(os.path.join(NOTES, "events.jsonl"), "a") as file:
        file.write(json.dumps({"test": test, "kind": kind, **details}) + "\n")


def is_contact_refused():
    note("contact")
    return os.path.exists(os.path.join(NOTES, "unavailable"))


def guard_web_servers(uvicorn_config):
    """They start and accept connections, as fixtures expect, but may answer no request."""
    usual_load = uvicorn_config.Config.load

    def load(config):
        usual_load(config)
        app = config.loaded_app

        async def guarded(scope, receive, send):
            if scope["type"] != "lifespan" and is_contact_refused():
                raise ConnectionError("the survey has made this server unavailable")
            await app(scope, receive, send)

        config.loaded_app = guarded

    uvicorn_config.Config.load = load


class UvicornFinder:
    """Waits for the import, which would slow each process that does not need it."""

    def find_spec(self, name, path, target=None):
        if name != "uvicorn.config":
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        usual_exec = spec.loader.exec_module

        def exec_module(module):
            usual_exec(module)
            guard_web_servers(module)

        spec.loader.exec_module = exec_module
        return spec


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0].decode() if isinstance(arguments[0], bytes) else arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in _LOOPBACK:
        note("other host", host=host)
        raise OSError(f"the survey allows no host but loopback: {host}")


def is_stdio_server():
    """pytest gets no stdin, so only a client gives a pipe. Not all servers use the SDK."""
    if sys.argv[0] == "-c" and "mcp_replay." in sys.orig_argv[-len(sys.argv)]:
        return False  # One of our own helpers.
    mode = os.fstat(0).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


if os.path.exists(os.path.join(NOTES, "test")):
    os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"  # Its banner would ask PyPI.
    sys.addaudithook(refuse_other_hosts)
    sys.meta_path.insert(0, UvicornFinder())
    if is_stdio_server() and is_contact_refused():
        os._exit(1)
