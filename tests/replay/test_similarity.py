from hypothesis import given
from hypothesis import strategies as st

from mcp_replay.replay.matching.similarity import Texts

TEXTS = st.text("ab é\xff\u0161天\U00010061", max_size=40)


def share(first, second):
    """The longest common subsequence by the textbook's table, as a part of both lengths."""
    row = [0] * (len(second) + 1)
    for ours in first:
        above, row = row, [0]
        for place, theirs in enumerate(second):
            row.append(above[place] + 1 if ours == theirs else max(above[place + 1], row[-1]))
    return row[-1] / len(first + second) if first or second else 1


@given(texts=st.lists(TEXTS, min_size=1, max_size=8), text=TEXTS)
def test_texts_are_ranked_by_their_longest_common_subsequence(texts, text):
    expected = sorted(range(len(texts)), key=lambda place: -share(texts[place], text))
    assert Texts(texts).closest(text, 5) == expected[:5]
