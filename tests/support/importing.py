"""Writes files of traffic, imports them, and asks the cassettes with the official SDK."""

import asyncio
import json
from datetime import UTC, datetime

from mcp import Client, MCPError

from tests.support.messages import lines_of
from tests.support.processes import ROOT, listen, run_cli

TRAFFIC = ROOT / "tests/fixtures/traffic"
URL = "http://127.0.0.1:9/mcp"


def imported(tmp_path, file, *options, into="session.jsonl"):
    """The report. A name that ends in a slash is a folder."""
    done = run_cli("import", f"{tmp_path}/{into}", "--from", file, "-f", "json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def left_out(report):
    return {each["why"]: each["count"] for each in report["left_out"]}


def replayed(cassette, calls, *options, mode="auto"):
    """For each (tool, arguments): the result as it was sent, or {"error": the JSON-RPC error}."""

    async def ask(url):
        async with Client(url, mode=mode) as client:
            return [await _outcome(client, *each) for each in calls]

    with listen("serve", cassette, *options) as replay:
        return asyncio.run(asyncio.wait_for(ask(replay.url), 60))


async def _outcome(client, tool, arguments):
    try:
        answer = await client.call_tool(tool, arguments)
    except MCPError as error:
        return {"error": error.error.model_dump(exclude_none=True)}
    return answer.model_dump(mode="json", by_alias=True, exclude_unset=True)


def texts(results):
    return [each["content"][0]["text"] for each in results]


def write_log(folder, *lines, name="traffic.log"):
    """A line is a message, or else its text."""
    path = folder / name
    lines = [each if isinstance(each, str) else json.dumps(each) for each in lines]
    path.write_text("".join(f"{each}\n" for each in lines), encoding="utf-8")
    return path


def messages_in(cassette):
    return [each["message"] for each in lines_of(cassette) if "message" in each]


def stream(*messages):
    return "".join(f"event: message\ndata: {json.dumps(each)}\n\n" for each in messages)


def entry(request, response=None, *, status=200, url=URL, sent=(), got=(), t=0, seconds=0):
    """One of a HAR file. Without a request it is a GET, and a response of text is a stream."""
    kind = "text/event-stream" if isinstance(response, str) else "application/json"
    got = {"content-type": kind} | dict(got)
    text = response if isinstance(response, str) else json.dumps(response) if response else ""
    sent = {"content-type": "application/json"} | dict(sent)
    asked = {"method": "POST" if request else "GET", "url": url, "headers": _headers(sent)}
    if request:
        asked["postData"] = {"mimeType": "application/json", "text": json.dumps(request)}
    content = {"size": len(text.encode()), "mimeType": got["content-type"], "text": text}
    return {
        "startedDateTime": datetime.fromtimestamp(1_800_000_000 + t, UTC).isoformat(),
        "time": seconds * 1000,
        "request": asked,
        "response": {"status": status, "headers": _headers(got), "content": content},
        "timings": {"send": 0, "wait": 0, "receive": seconds * 1000},
    }


def _headers(headers):
    return [{"name": name, "value": value} for name, value in headers.items()]


def write_har(folder, *entries):
    path = folder / "traffic.har"
    creator = {"name": "tests", "version": "1"}
    path.write_text(json.dumps({"log": {"version": "1.2", "creator": creator, "entries": entries}}))
    return path
