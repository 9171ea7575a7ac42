"""A pytest plugin that notes how each test ends, and which of the SDK's transports it opens.

The interpreter reports the calls, so nothing is patched, and the count owes nothing to capture.
"""

import contextlib
import importlib
import inspect
import sys
from pathlib import Path

from sitecustomize import NOTES, note

_TOOL = 4  # One of the ids that Python reserves for nobody.
_WATCHED = {
    "mcp.client.stdio:stdio_client": "stdio",
    "mcp.client.sse:sse_client": "sse",
    "mcp.client.streamable_http:streamable_http_client": "http",
    "mcp.client.streamable_http:streamablehttp_client": "http",
    "mcp.client.websocket:websocket_client": "websocket",
    # Without one of these, an HTTP transport has only called an application in memory.
    "httpx:AsyncHTTPTransport.handle_async_request": "network",
    "httpx2:AsyncHTTPTransport.handle_async_request": "network",
}


def pytest_configure():
    names = {}
    for place, name in _WATCHED.items():
        module, _, path = place.partition(":")
        with contextlib.suppress(ImportError, AttributeError):  # No release has them all.
            function = importlib.import_module(module)
            for part in path.split("."):
                function = getattr(function, part)
            names[inspect.unwrap(function).__code__] = name
    monitoring, start = sys.monitoring, sys.monitoring.events.PY_START
    monitoring.use_tool_id(_TOOL, "capture survey")
    monitoring.register_callback(_TOOL, start, lambda code, _: note("use", name=names[code]))
    for code in names:
        monitoring.set_local_events(_TOOL, code, start)


def pytest_runtest_logstart(nodeid):
    Path(NOTES, "test").write_text(nodeid)


def pytest_runtest_logreport(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    reason = crash.message if crash else report.longreprtext
    if isinstance(report.longrepr, tuple):
        reason = report.longrepr[2].removeprefix("Skipped: ")
    outcome = "xfailed" if report.skipped and hasattr(report, "wasxfail") else report.outcome
    note("phase", outcome=outcome, seconds=report.duration, reason=reason)
