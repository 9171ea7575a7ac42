"""A secret is also found in the other forms that servers print."""

import pytest

from tests.support.messages import call, record_puppet


@pytest.mark.parametrize(
    ("text", "gone"), [("<b>R&amp;D-4&lt;ever</b>", "4&lt;ever"), ("cvvCode=7761", "=7761")]
)
def test_it_stays_out_of_the_cassette(cassette, text, gone):
    record_puppet(cassette, call("login", {"password": "R&D-4<ever"}), call("a", {"text": text}))
    assert gone not in cassette.read_text().partition('"text"')[2]
    assert "<redacted:" in cassette.read_text().partition('"text"')[2]
