"""Further copies of a secret that is known: where they go, and where they stay."""

import json
import random

import pytest

from mcp_replay.protocol.message import Message
from mcp_replay.redaction.placeholders import Placeholders, share_secrets
from mcp_replay.redaction.redactor import Redactor, redactor_for
from tests.support.messages import call, result

RANDOM = "Zq8x7Kd2Lm9PvT4w"


def cleaned(redactor, message):
    return json.loads(redactor.message(Message(json.dumps(message).encode())).raw)


def after_login(password):
    redactor = Redactor()
    cleaned(redactor, call("login", {"password": password}))
    return redactor


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        ("123456", "order 9912345678, 1234567, 3.123456, 123456.78 and commit a123456f"),
        ("admin123", "sysadmin1234"),
        ("administrator", "the administrators"),
    ],
)
def test_it_is_not_cut_out_of_a_longer_number_or_word(secret, text):
    redactor = redactor_for((), (), {"DB_PASSWORD": secret}, defaults=True)
    assert redactor.text(text) == text
    assert redactor.text(f"it is {secret}.") == "it is <redacted:DB_PASSWORD>."


@pytest.mark.parametrize(
    ("secret", "template"),
    [
        (RANDOM, "abc{}123"),
        ("Wint3r-Harb0ur", "x{}y"),
        ("hunter22", "tool -p{} x"),
        ("hunter22", "q=as%20{}&a"),
        ("hunter22", r"first\n{}\nlast"),
        ("hunter22", "密码是{}吗"),
        ("123456", "7,{},8"),
        ("swordfish", "Welcome, {} is fine"),
        ("tea", "wrong password '{}' for ada"),
        ("changeme", "Your password is {}."),
        ('é"ü\\-1234', "as {} now"),
    ],
)
def test_a_copy_goes(secret, template):
    answer = cleaned(after_login(secret), result(template.format(secret)))
    assert answer == result(template.format("<redacted:password>"))


def test_a_copy_goes_in_other_spellings():
    answer = cleaned(
        after_login("p@ss wörd/1"), result(["p%40ss+w%C3%B6rd%2F1", r"p@ss w\u00f6rd/1"])
    )
    assert all(each.startswith("<redacted:password") for each in answer["result"])
    assert cleaned(after_login(918273), result({"was": 918273, "n": 9182730})) == result(
        {"was": "<redacted:password>", "n": 9182730}
    )


@pytest.mark.parametrize("password", ["tea", "password", "postgres", "incorrect", "arguments"])
def test_an_ordinary_word_stays_where_it_is_no_password(password):
    message = call("say", {"text": f"The {password} was here. Reset the password now."})
    assert cleaned(after_login(password), message) == message


def test_a_word_that_a_server_puts_under_the_name_is_not_searched_for():
    cleaned(redactor := Redactor(), result({"password": "unchanged"}))
    assert redactor.text("it is unchanged") == "it is unchanged"


@pytest.mark.slow
def test_no_number_of_later_secrets_pushes_one_out():
    redactor, rng = after_login("correct-horse-battery"), random.Random(1)
    later = [f"{rng.getrandbits(128):x}" for _ in range(12_000)]
    for number, each in enumerate(later):
        redactor.text(each, "api_key")
        if number % 500 == 0:
            assert redactor.text(f"x {later[number // 2]}").startswith("x <redacted:")
    assert redactor.text("as correct-horse-battery") == "as <redacted:password>"
    assert redactor.text(f"{later[0]} {later[-1]}") == "<redacted:api_key> <redacted:api_key-12000>"


def test_servers_share_the_numbers_but_each_keeps_its_own_variable():
    first, second = (redactor_for((), (), {"API_KEY": RANDOM + n}, defaults=True) for n in "12")
    share_secrets([first.placeholders, second.placeholders])
    assert first.text("one-1234", "password") == second.text("one-1234") == "<redacted:password>"
    assert second.text("two-1234", "password") == first.text("two-1234") == "<redacted:password-2>"
    both = f"{RANDOM}1 {RANDOM}2"
    assert first.text(both) == "<redacted:API_KEY> <redacted:API_KEY-2>"
    assert second.text(both) == "<redacted:API_KEY-3> <redacted:API_KEY>"


def test_a_name_that_ends_in_a_number_is_no_counter():
    placeholders = Placeholders()
    placeholders.reserve(["<redacted:key-2>", "<redacted:pin-2026>"])
    given = [placeholders.of(*each) for each in (("a", "key"), ("b", "key"), ("c", "key-3"))]
    assert given == ["<redacted:key>", "<redacted:key-3>", "<redacted:key-3-2>"]
    assert placeholders.of("d", "pin") == "<redacted:pin>"


def test_secrets_of_many_lengths_with_one_beginning_are_all_found():
    redactor, secrets = Redactor(), [f"sk-proj-{RANDOM[:size]}!" for size in range(4, 16)]
    for each in secrets:
        redactor.text(each, "password")
    for padding in ("", " " * 1000):  # A short text is searched before the automaton is built.
        for each in secrets:
            assert redactor.text(f"as {each}{padding}").startswith("as <redacted:password")
    assert redactor.excerpt(f"as {secrets[-1][:-2]}...") == "as <redacted:part>..."
