import gzip
import zlib
from importlib.util import find_spec

import pytest

from mcp_replay.errors import UsageError
from mcp_replay.importing import http_parts
from mcp_replay.importing.events import HttpCall, LeftOut
from mcp_replay.importing.formats import mitmproxy_flows
from mcp_replay.importing.traffic_file import TrafficFile
from tests.support.importing import TRAFFIC, URL, imported, replayed, texts

OLD_FLOWS = TRAFFIC / "mitmproxy_10.flows"
TEXT = "café ☕ 😀 “q”"
BODY = f'{{"jsonrpc":"2.0","id":1,"result":{{"text":"{TEXT}"}}}}'.encode()

needs_mitmproxy = pytest.mark.skipif(not find_spec("mitmproxy"), reason="needs the extra")


def saved(body=BODY, *, status=200, headers=(), error=None, **state):
    from mitmproxy import connection, flow, http
    from mitmproxy.io import tnetstring

    client = connection.Client(peername=("127.0.0.1", 1), sockname=("127.0.0.1", 2))
    made = http.HTTPFlow(client, connection.Server(address=None))
    made.request = http.Request.make("POST", URL, b"{}")
    made.request.timestamp_start = 1.0
    if status:
        made.response = http.Response(b"HTTP/1.1", status, b"", tuple(headers), body, None, 2, 3)
    made.error = error and flow.Error(error)
    return tnetstring.dumps(made.get_state() | state)


def read(folder, *flows):
    path = folder / "flows"
    path.write_bytes(b"".join(flows))
    file = TrafficFile(path)
    assert mitmproxy_flows.recognises(file)
    return list(mitmproxy_flows.read(file))


@needs_mitmproxy
def test_a_flow_becomes_a_call(tmp_path):
    assert read(tmp_path, saved(headers=[(b"Vary", b"a"), (b"vary", b"b")])) == [
        HttpCall(
            place="flow 1",
            method="POST",
            url=URL,
            request_headers={"content-length": "2"},
            request_body=b"{}",
            status=200,
            response_headers={"vary": "a, b"},
            response_body=BODY,
            began=1,
            answered=2,
            ended=3,
        )
    ]


@needs_mitmproxy
@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd"])
def test_a_compressed_body_counts_only_if_it_is_whole(tmp_path, monkeypatch, coding):
    from mitmproxy.net import encoding

    monkeypatch.setattr(http_parts, "LARGEST_BODY", 10 * len(BODY))
    packed, too_large = (encoding.encode(each, coding) for each in (BODY, BODY * 11))
    headers = [(b"Content-Encoding", coding.encode())]
    flows = (saved(each, headers=headers) for each in (packed, packed[:-3], too_large))
    assert [each.response_body for each in read(tmp_path, *flows)] == [BODY, None, None]


@pytest.mark.parametrize(
    ("coding", "packed", "expected"),
    [
        ("gzip", gzip.compress(BODY[:9], mtime=0) + gzip.compress(BODY[9:], mtime=0), BODY),
        ("deflate", zlib.compress(BODY, wbits=-15), BODY),
        ("deflate, GZIP", gzip.compress(zlib.compress(BODY), mtime=0), BODY),
        ("unheard-of", b"\xff", None),
    ],
    ids=["in parts", "no header", "twice", "unknown"],
)
def test_rarer_encodings(coding, packed, expected):
    assert http_parts.decompressed(packed, {"content-encoding": coding}) == expected


@needs_mitmproxy
def test_streamed_unanswered_and_failed_flows(tmp_path):
    calls = read(
        tmp_path,
        saved(None),
        saved(None, status=202),
        saved(status=0),
        saved(status=0, error="Client disconnected."),
        saved(status=0, error="Connect call failed"),
    )
    outcomes = [(each.status, each.response_body) for each in calls]
    assert outcomes == [(200, None), (202, b""), (0, b""), (0, b""), (0, None)]


@needs_mitmproxy
def test_a_flow_that_cannot_be_used_costs_only_itself(tmp_path):
    from mitmproxy.io import tnetstring
    from mitmproxy.test import tflow

    tcp = tnetstring.dumps(tflow.ttcpflow().get_state())
    events = read(tmp_path, tcp, saved(version=999), saved(request=3), saved(), saved()[:-1])
    assert events.pop(3).response_body == BODY
    unknown = "the flow is in a format that the installed mitmproxy does not know"
    assert events == [
        LeftOut("traffic that is not HTTP", "flow 1"),
        LeftOut(unknown, "flow 2", "damage"),
        LeftOut("the flow is damaged", "flow 3", "damage"),
        LeftOut("the last flow is cut short", "flow 5", "damage"),
    ]


@needs_mitmproxy
@pytest.mark.parametrize(
    ("rest", "why"),
    [
        (b"12", "the last flow is cut short"),
        (b"999999999999:", "the last flow is cut short"),
        (b"\0\0", "the rest of the file is damaged"),
    ],
)
def test_the_end_of_a_damaged_file(tmp_path, rest, why):
    assert read(tmp_path, saved(), rest)[1:] == [LeftOut(why, "flow 2", "damage")]


def test_without_mitmproxy_the_message_names_the_extra(monkeypatch):
    monkeypatch.setattr(mitmproxy_flows, "find_spec", lambda _: None)
    with pytest.raises(UsageError, match=r"pip install '\.\[intercept\]'"):
        list(mitmproxy_flows.read(TrafficFile(OLD_FLOWS)))


@needs_mitmproxy
@pytest.mark.slow
def test_the_flows_of_an_older_mitmproxy_replay(tmp_path):
    imported(tmp_path, OLD_FLOWS)
    calls = [("add", {"a": 1, "b": 2}), ("echo", {"text": TEXT})]
    assert texts(replayed(tmp_path / "session.jsonl", calls)) == ["3", TEXT]
