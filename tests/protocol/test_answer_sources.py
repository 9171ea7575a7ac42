import re
from pathlib import Path
from typing import get_args

from mcp_replay.protocol.answer_sources import SOURCES, AnswerSource


def test_the_types_of_python_and_typescript_name_each_source_of_the_table():
    types = (Path(__file__).parents[2] / "js/index.d.cts").read_text()
    declared = re.search(r"\bsource:([^;]+);", types)[1]
    assert re.findall(r'"(\w+)"', declared) == list(get_args(AnswerSource)) == list(SOURCES)
