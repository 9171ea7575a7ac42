"""All that the SDK's client can do replays from an import as it went with the live server."""

import json

import pytest

from tests.support.importing import entry, imported, stream, write_har, write_log
from tests.support.messages import lines_of
from tests.support.processes import SDK_SERVER
from tests.support.tour import reach, tour


def as_log(lines, folder):
    return write_log(folder, *(f"[io] {json.dumps(each['message'])}" for each in lines))


def as_streamable_har(lines, folder):
    """What belongs to no request comes on a GET."""
    replies = {}
    for each in lines:
        if each["from"] == "server":
            replies.setdefault(each.get("exchange"), []).append(each)
    unprompted = stream(*(each["message"] for each in replies.get(None, ())))
    session = {"mcp-session-id": "1"} if "initialize" in str(lines[0]) else {}
    entries = [entry(None, unprompted, sent=session, seconds=99)]
    for sent in (each for each in lines if each["from"] == "client"):
        own = replies.get(sent["exchange"], [])
        seconds = max((each["t"] - sent["t"] for each in own), default=0)
        body = stream(*(each["message"] for each in own))
        more = {"status": 200 if own else 202, "t": sent["t"], "seconds": seconds, "got": session}
        headers = {} if sent is lines[0] else session
        entries.append(entry(sent["message"], body, sent=headers, **more))
    return write_har(folder, *entries)


def as_sse_har(lines, folder):
    said = stream(*(each["message"] for each in lines if each["from"] == "server"))
    entries = [entry(None, f"event: endpoint\ndata: /post?session_id=1\n\n{said}", seconds=99)]
    url = "http://127.0.0.1:9/post?session_id=1"
    sent = (each for each in lines if each["from"] == "client")
    entries += [entry(each["message"], status=202, url=url, t=each["t"]) for each in sent]
    return write_har(folder, *entries)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("era", "forms"),
    [
        ("handshake", {as_log: "stdio", as_streamable_har: "http", as_sse_har: "sse"}),
        ("stateless", {as_log: "http", as_streamable_har: "stdio"}),
    ],
)
def test_the_tour(era, forms, tmp_path):
    with reach("stdio", "record", tmp_path / "live.jsonl", "--", *SDK_SERVER, "stdio") as target:
        live = tour(target, era)
    lines = [each for each in lines_of(tmp_path / "live.jsonl") if "message" in each]
    for form, transport in forms.items():
        name = f"{form.__name__}.jsonl"
        [report] = imported(tmp_path, form(lines, tmp_path), into=name)["cassettes"]
        assert "initialize" not in str(report["added"])
        with reach(transport, "serve", tmp_path / name) as target:
            assert tour(target, era) == live, name
