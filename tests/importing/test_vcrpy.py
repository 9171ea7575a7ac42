import gzip
import json
import sys

import pytest
import yaml

from mcp_replay.errors import UsageError
from mcp_replay.importing.events import HttpCall, LeftOut
from mcp_replay.importing.formats import vcrpy
from mcp_replay.importing.traffic_file import TrafficFile
from tests.support.importing import TRAFFIC, URL, imported, replayed, texts

TEXT = "café ☕ 😀 “q”"
REQUEST = '{"jsonrpc":"2.0","id":1,"method":"ping"}'
ANSWER = (
    '{"jsonrpc":"2.0","id":1,"result":'
    f'{{"z":[1.0,1e+21,{2**63},"1e21","no","2025-06-18",null],"a":"{TEXT}"}}}}'
)
OK = {"status": {"code": 200, "message": "OK"}}
GZIP = {"headers": {"Content-Encoding": ["gzip"]}}
PACKED = gzip.compress(ANSWER.encode(), mtime=0)


def interaction(response, **request):
    asked = {"method": "POST", "uri": URL, "body": REQUEST} | request
    return {"request": asked, "response": response}


def read_text(folder, text):
    path = folder / "cassette.yaml"
    path.write_text(text, encoding="utf-8")
    file = TrafficFile(path)
    assert vcrpy.recognises(file)
    return list(vcrpy.read(file))


def read(folder, *interactions):
    cassette = {"interactions": list(interactions), "version": 1}
    return read_text(folder, yaml.dump(cassette, sort_keys=False))


@pytest.mark.parametrize("dump", [yaml.dump, json.dumps])
def test_an_interaction_becomes_a_call(tmp_path, dump):
    response = OK | {"headers": {"Vary": ["a", "b"], "Age": "1"}, "body": {"string": ANSWER}}
    saved = interaction(response, headers={"Accept": ["*/*"]})
    assert read_text(tmp_path, dump({"version": 1, "interactions": [saved]})) == [
        HttpCall(
            place="interaction 1",
            method="POST",
            url=URL,
            request_headers={"accept": "*/*"},
            request_body=REQUEST.encode(),
            status=200,
            response_headers={"vary": "a, b", "age": "1"},
            response_body=ANSWER.encode(),
        )
    ]


@pytest.mark.parametrize(
    "response",
    [
        OK | {"body": {"string": ANSWER.encode()}},
        OK | GZIP | {"body": {"string": PACKED}},
        OK | GZIP | {"body": {"string": ANSWER}},  # aiohttp has decoded it.
        OK | {"parsed_body": json.loads(ANSWER)},
        GZIP | {"status_code": 200, "content": ANSWER},
        {"status": 200, "body": {"type": "json", "content": json.loads(ANSWER)}},
        {"status": 200, "body": {"type": "text", "content": ANSWER}},
        {"status": 200, "body": {"type": "binary", "content": ANSWER.encode().hex()}},
    ],
)
def test_each_shape_of_response_is_exact(tmp_path, response):
    (call,) = read(tmp_path, interaction(response))
    assert (call.status, call.response_body) == (200, ANSWER.encode())


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"body": REQUEST.encode()}, REQUEST.encode()),
        ({"body": json.loads(REQUEST)}, REQUEST.encode()),
        ({"parsed_body": json.loads(REQUEST)}, REQUEST.encode()),
        ({"body": {"type": "json", "content": json.loads(REQUEST)}}, REQUEST.encode()),
        ({"body": None, "method": "GET"}, b""),
        ({"body": None}, None),
        ({"body": "", "headers": {"content-length": ["9"]}}, None),
    ],
)
def test_each_shape_of_request(tmp_path, fields, expected):
    assert read(tmp_path, interaction(OK, **fields))[0].request_body == expected


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (OK | {"body": {"string": ""}}, b""),
        (OK | {"body": {"string": ""}, "headers": {"content-length": ["9"]}}, None),
        (OK | {"body": {}}, None),
        ({"status": {"code": 202}, "body": {}}, b""),
        (OK | GZIP | {"body": {"string": PACKED[:-3]}}, None),
    ],
)
def test_an_empty_body_differs_from_a_lost_one(tmp_path, response, expected):
    assert read(tmp_path, interaction(response))[0].response_body == expected


def test_a_missing_codec_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "brotli", None)
    response = OK | {"headers": {"content-encoding": ["br"]}, "body": {"string": b"\xff"}}
    call, note = read(tmp_path, interaction(response))
    assert call.response_body is None
    assert note.why.endswith("pip install brotli")


def test_cassetters_plain_scalars_are_not_read_as_yaml_1_1(tmp_path):
    (call,) = read_text(
        tmp_path,
        f"""version: 1
interactions:
- request: {{method: GET, uri: "{URL}", body: {{type: none}}}}
  response:
    status: 200
    headers: {{}}
    body: {{type: json, content: [12:30, 2025-06-18, no, =, <<, 1e-7, 10]}}
""",
    )
    assert json.loads(call.response_body) == ["12:30", "2025-06-18", "no", "=", "<<", 1e-7, 10]


def test_a_python_object_is_never_built(tmp_path):
    made = tmp_path / "made"
    first, second = read_text(
        tmp_path,
        f"""interactions:
- request:
    body: !!python/object/apply:os.mkdir [{json.dumps(str(made))}]
    method: POST
    uri: {URL}
  response: &response
    status: {{code: 200}}
    body: {{string: !!python/unicode text}}
- request: {{method: GET, uri: "{URL}"}}
  response: *response
""",
    )
    why = "it holds a Python object, which is never loaded"
    assert first == LeftOut(why, "interaction 1", "damage")
    assert second.response_body == b"text"
    assert not made.exists()


@pytest.mark.parametrize(
    "damaged", [None, {}, interaction(None), interaction({"status": "x"}), interaction(OK, uri=[])]
)
def test_a_damaged_interaction_costs_only_itself(tmp_path, damaged):
    first, second = read(tmp_path, interaction(OK), damaged)
    assert first.status == 200
    assert second == LeftOut("the interaction is damaged", "interaction 2", "damage")


ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f"interactions: []\n{ALIASES}", "500,000 values and 32.*aliases expanded"),
        ("interactions: []\nloop: &a [*a]", ":2: an alias holds itself"),
        ("interactions: " + "[" * 300, ":1: it is nested over 200 deep"),
        ("interactions:\n- request:\n    " + "- " * 100_000, ":3: it is nested over 200 deep"),
        ('interactions:\n- request: "private', ":2: not valid YAML, or cut short$"),
        ("interactions:\n- request: !private x", ":2: not valid YAML, or cut short$"),
        ("interactions:\n- request: !!int private", "a value does not fit its tag$"),
        ("interactions:\n- request: \x01", ":2: not UTF-8 text, or it holds a control"),
        ("- request: !!python/object:vcr.request.Request {}", "before vcrpy 1.0"),
        ('{"version": 1, "interactions": [{"request": ', "not whole JSON"),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_loaded_is_refused(tmp_path, text, problem):
    with pytest.raises(UsageError, match=rf"cassette\.yaml.*{problem}"):
        read_text(tmp_path, text)


def test_a_large_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(vcrpy, "LARGEST_YAML", 100)
    with pytest.raises(UsageError, match="may have at most"):
        read(tmp_path, interaction(OK))


def test_a_cassette_of_vcrpy_5():
    calls = list(vcrpy.read(TrafficFile(TRAFFIC / "vcrpy_5.yaml")))
    assert [each.status for each in calls] == [200, 202, 200]
    assert json.loads(calls[2].response_body)["result"]["content"][0]["text"] == TEXT


@pytest.mark.slow
def test_a_cassette_replays(tmp_path):
    imported(tmp_path, TRAFFIC / "vcrpy.yaml")
    calls = [("add", {"a": 1, "b": 2}), ("echo", {"text": TEXT})]
    assert texts(replayed(tmp_path / "session.jsonl", calls)) == ["3", TEXT]
