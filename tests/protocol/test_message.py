import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_replay.protocol.message import Message
from tests.support.strategies import ids, json_values


@pytest.mark.parametrize(
    ("raw", "kind"),
    [
        (b'{"jsonrpc":"2.0","id":0,"method":"x"}', "request"),
        (b'{"jsonrpc":"2.0","method":"x"}', "notification"),
        (b'{"jsonrpc":"2.0","id":null,"error":{}}', "response"),
        (b'[{"jsonrpc":"2.0","method":"x"}]', "batch"),
        (b'{"jsonrpc":"2.0","id":1,"result":NaN}', "response"),
        (b'{"jsonrpc":"2.0","id":1,"result":"\\ud800 \xff"}', "response"),
        (b'{"jsonrpc":"2.0","result":' + b"[" * 50_000 + b"]" * 50_000 + b',"id":1}', "response"),
        (b'{"level":"info"}', "noise"),
        (b"[INFO] ready", "noise"),
        (b"[]", "noise"),
        (b"", "noise"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_kinds(raw, kind):
    assert Message(raw).kind == kind


@given(json_values, ids, ids, st.permutations(["jsonrpc", "id", "result"]), st.none() | st.just(1))
def test_a_new_id_changes_no_other_byte(content, old, new, order, indent):
    def answer(own_id):
        fields = {"jsonrpc": "2.0", "id": own_id, "result": {"x": content, "id": old}}
        return json.dumps({name: fields[name] for name in order}, indent=indent).encode()

    assert Message(answer(old)).with_id(json.dumps(new).encode()).raw == answer(new)


@pytest.mark.parametrize("rest", [b'"result":{}', b'"method":"x"'])
@pytest.mark.parametrize("last", [b"1", b"2"])
def test_a_repeated_id_is_replaced_where_parsers_read_it(rest, last):
    message = Message(b'{"jsonrpc":"2.0","id":1,%s,"id":%s}' % (rest, last))
    assert message.with_id(b"7").raw == b'{"jsonrpc":"2.0","id":7,%s,"id":7}' % rest


def test_ids_are_compared_as_values():
    def key(text):
        return Message(b'{"jsonrpc":"2.0","result":{},"id":%s}' % text).id_key

    assert key(b"1.0") == key(b"1") != key(b'"1"') == key(b'"\\u0031"')


def test_an_error_beside_a_null_result_is_an_error():
    answer = Message(b'{"jsonrpc":"2.0","id":1,"result":null,"error":{"code":1,"message":"no"}}')
    assert answer.is_error
    assert answer.error()["message"] == "no"
