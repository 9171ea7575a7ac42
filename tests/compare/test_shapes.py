import json

import pytest

from mcp_replay.compare.differences import shape_differences
from mcp_replay.protocol.message import Message
from mcp_replay.replay.answer_view import AnswerView
from tests.support.messages import result


def answer(*texts):
    content = {"content": [{"type": "text", "text": each} for each in texts]}
    return AnswerView().of(Message(json.dumps(result(content)).encode()), "tools/call")


@pytest.mark.parametrize(
    ("recorded", "live", "differs"),
    [
        (["milk", "eggs"], ["[]"], False),
        (["[]"], ['{"title": "milk"}'], False),
        (['{"title": "milk"}'], ["milk"], True),
        (['{"text": []}'], ['{"text": "milk"}'], True),
    ],
)
def test_the_sdks_empty_list_fits_the_blocks_of_a_full_one(recorded, live, differs):
    assert any(shape_differences(answer(*recorded), answer(*live))) is differs
