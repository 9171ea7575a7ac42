import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_replay.errors import MessageTooLargeError
from mcp_replay.protocol.lines import LineSplitter
from mcp_replay.protocol.sse import SseFields, SseParser, encode_event
from tests.support.strategies import chunks

cuts = st.lists(st.integers(0, 500), max_size=30)
words = st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0"), max_size=8)
events = st.tuples(
    st.builds(SseFields, event=st.none() | words, id=st.none() | words),
    st.lists(words, min_size=1, max_size=3).map("\n".join).filter(bool).map(str.encode),
)


def parse(pieces, limit=2**20):
    parser = SseParser(limit)
    return [event for piece in pieces for event in parser.feed(piece)]


@given(st.lists(st.binary(max_size=20).map(lambda line: line.replace(b"\n", b"\r"))), cuts)
def test_lines_are_the_same_however_they_are_chunked(lines, cuts):
    splitter = LineSplitter(100)
    pieces = chunks(b"".join(line + b"\n" for line in lines) + b"rest", cuts)
    assert [line for piece in pieces for line in splitter.feed(piece)] == lines
    assert splitter.flush() == b"rest"


@given(st.lists(events, max_size=4), st.sampled_from([b"\n", b"\r\n", b"\r"]), cuts)
def test_events_are_the_same_however_they_are_chunked(sent, line_end, cuts):
    stream = b"".join(encode_event(*event) for event in sent).replace(b"\n", line_end)
    assert parse(chunks(b"\xef\xbb\xbf" + stream, cuts)) == sent


@given(st.lists(st.sampled_from([b"data", b"id", b":", b" ", b"\r", b"\n", b"1", b"\xff"])), cuts)
def test_a_malformed_stream_is_also_read_the_same(pieces, cuts):
    stream = b"".join(pieces)
    assert parse(chunks(stream, cuts)) == parse([stream])


def test_comments_priming_events_and_unknown_fields():
    assert parse([b": ping\nid: 7\nretry: 50\nretry: x\nother: 1\ndata:\n\ndata: cut"]) == [
        (SseFields(comment="ping"), b""),
        (SseFields(id="7", retry=50), b""),
    ]


def test_a_field_cannot_start_another():
    assert parse([encode_event(SseFields(id="1\ndata: forged"), b"x")])[0][1] == b"x"


def test_the_limit_is_exact_and_needs_no_end_of_line():
    assert list(LineSplitter(4).feed(b"1234\n")) == [b"1234"]
    assert parse([b"data: 1234\n\n"], limit=4) == [(SseFields(), b"1234")]
    with pytest.raises(MessageTooLargeError):
        list(LineSplitter(4).feed(b"12345"))
    for stream in (b"data: 12345\n\n", b"data: " + b"x" * 2000, b"data: x\n" * 2000):
        with pytest.raises(MessageTooLargeError):
            parse([stream], limit=4)
