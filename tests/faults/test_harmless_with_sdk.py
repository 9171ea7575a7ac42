"""Each harmless kind leaves the official SDK with the right result."""

import asyncio
import warnings

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client

from mcp_replay.faults.registry import KINDS
from tests.support.messages import STATELESS, call, initialize, record_puppet, request
from tests.support.processes import cli, listen
from tests.support.wires import TRANSPORTS, write_scenario

SETTINGS = {
    "delay": {"duration": "20ms", "progress": True},
    "drip": {"duration": "20ms"},
    "out_of_order": {"duration": "3s"},  # The next call must come within it, on a busy machine too.
    "notification_flood": {"count": 50},
    "paginate": {"when": {}},
    "cache_ttl": {"when": {"method": "server/discover"}},
    "stream_cut": {"variant": "resumable"},
}
HARMLESS = [name for name, kind in KINDS.items() if kind.usual_class == "harmless"] + ["stream_cut"]
# These change what is compared here. tests/chaos/test_lost_results.py tries them with the SDK.
HARMLESS = [e for e in HARMLESS if e not in ("structured_only", "odd_tool", "loose_output_schema")]


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harmless")
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in HARMLESS]
    complete = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    greeting = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    for opening, meta in (
        (initialize(), {}),
        (request("server/discover", {}, ["result", complete | greeting], **STATELESS), STATELESS),
    ):
        record_puppet(
            folder / "session.jsonl",
            opening,
            request("tools/list", {}, ["result", complete | {"tools": tools}], **meta),
            *(
                call(
                    name,
                    {},
                    ["result", complete | {"content": [{"type": "text", "text": f"é {name}"}]}],
                    **meta,
                )
                for name in HARMLESS
            ),
        )
    rules = [{"kind": name, "when": {"tool": name}} | SETTINGS.get(name, {}) for name in HARMLESS]
    return "serve", folder / "session.jsonl", "--faults", write_scenario(folder, *rules)


async def use_all(target, mode):
    async def ignore(*_):
        pass

    async with Client(target, mode=mode) as client:
        pages = [await client.list_tools()]
        while pages[-1].next_cursor:
            pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
        assert [tool.name for page in pages for tool in page.tools] == HARMLESS
        answers = await asyncio.gather(
            *(client.call_tool(name, progress_callback=ignore) for name in HARMLESS)
        )
        assert [each.content[0].text for each in answers] == [f"é {name}" for name in HARMLESS]


@pytest.mark.slow
@pytest.mark.parametrize(("era", "mode"), [("handshake", "legacy"), ("stateless", "auto")])
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_result_is_right(arguments, transport, era, mode, tmp_path):
    warnings.simplefilter("ignore")
    if transport == "stdio":
        command, *words = cli(*arguments)
        with (tmp_path / "log").open("w") as errors:
            parameters = StdioServerParameters(command=command, args=words)
            asyncio.run(use_all(stdio_client(parameters, errors), mode))
        log = (tmp_path / "log").read_text()
    else:
        with listen(*arguments) as player:
            asyncio.run(
                use_all(
                    player.url if transport == "http" else sse_client(f"{player.base}/sse"), mode
                )
            )
        log = player.stderr
    fired = {line.split()[2] for line in log.splitlines() if " fired on " in line}
    applying = {name for name in HARMLESS if KINDS[name]().misfit(transport, era) is None}
    # This client neither takes tasks nor subscribes.
    applying -= {"as_task", "tools_changed"} if era == "stateless" else set()
    assert fired == applying - (
        {"stream_cut"} if (transport, era) != ("http", "handshake") else set()
    )
