import contextlib
import json
import re

import pytest

import mcp_replay
from tests.support.http import Response, post
from tests.support.messages import STATELESS, call, lines_of, record_puppet, request, tools_in
from tests.support.processes import PUPPET, listen, stdio

SECRET = "correct-horse-battery"


def use_then_login(secret=SECRET, **meta):
    return call("use", {"q": f"as {secret}"}, **meta), call("login", {"password": secret}, **meta)


def text_of(cassette):
    return json.dumps(lines_of(cassette), ensure_ascii=False)


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--overwrite"]])
@pytest.mark.parametrize("secret", [SECRET, "合言葉" * 4])
def test_a_secret_leaves_the_lines_from_before_it_was_known(cassette, options, secret):
    record_puppet(cassette, *use_then_login(secret), options=options)
    assert secret not in text_of(cassette)
    assert list(cassette.parent.iterdir()) == [cassette]
    with stdio("serve", cassette) as client:
        answer = client.ask(use_then_login(secret)[0])
    assert answer["result"]["params"]["arguments"] == {"q": "as <redacted:password>"}


def test_recording_the_same_again_leaves_the_bytes(cassette):
    record_puppet(cassette, *use_then_login())
    before = cassette.read_bytes()
    record_puppet(cassette, *use_then_login(), options=["--overwrite"])
    assert cassette.read_bytes() == before


def test_it_leaves_a_partial_file_too(cassette):
    record_puppet(cassette, call("old"))
    with stdio("record", cassette, "--overwrite", "--", *PUPPET) as client:
        for each in use_then_login():
            client.ask(each)
        client.send(call("fatal", {}, ["exit", 5]))
        client.finish()
    partial = cassette.with_name("session.jsonl.partial")
    assert tools_in(partial) == ["use", "login", "fatal"]
    assert SECRET not in text_of(partial)


def test_it_leaves_what_a_test_records(cassette):
    with mcp_replay.serve(cassette, server=PUPPET, record_mode="once") as served:
        for each in use_then_login(**STATELESS):
            post(served.url, each).read()
    assert tools_in(cassette) == ["use", "login"]
    assert SECRET not in text_of(cassette)


def test_recorders_that_share_the_file_lose_no_line(cassette):
    with contextlib.ExitStack() as stack:
        *leaving, staying = (
            stack.enter_context(stdio("record", cassette, "--", *PUPPET)) for _ in range(4)
        )
        staying.ask(call("before"))
        for number, client in enumerate(leaving):
            for each in use_then_login(f"{SECRET}-{number}"):
                client.ask(each)
        for client in leaving:
            client.process.stdin.close()
        assert [client.process.wait(20) for client in leaving] == [0, 0, 0]
        staying.ask(call("after"))
    assert tools_in(cassette) == ["before", *["use", "login"] * 3, "after"]
    assert SECRET not in text_of(cassette)


def test_it_leaves_the_take_of_one_of_two_recorders_that_overwrite(cassette):
    command = "record", cassette, "--overwrite", "--", *PUPPET
    with stdio(*command) as first, stdio(*command) as second:
        second.ask(call("before"))
        for each in use_then_login():
            first.ask(each)
        first.finish()
        second.ask(call("after"))
        second.finish()
    assert tools_in(cassette) == ["use", "login", "before", "after"]
    assert SECRET not in text_of(cassette) + first.stderr


def test_it_leaves_a_cassette_that_the_workbench_saves():
    with listen("proxy", "--ui", "--no-open", "--", *PUPPET) as proxy:
        for each in use_then_login(**STATELESS):
            post(proxy.url, each).read()
        base, token = re.search(r"(http://\S+)/\?token=(\S+)", proxy.stderr).groups()
        own = {"authorization": f"Bearer {token}"}
        saved = Response("GET", f"{base}/api/cassette", headers=own).read().decode()
    assert "as <redacted:password>" in saved
    assert SECRET not in saved


def test_it_leaves_the_timeline_of_the_workbench():
    with listen("proxy", "--ui", "--no-open", "--", *PUPPET) as proxy:
        read = request("resources/read", {"uri": f"note://{SECRET}"}, **STATELESS)
        for each in (read, *use_then_login(**STATELESS)):
            post(proxy.url, each).read()
        base, token = re.search(r"(http://\S+)/\?token=(\S+)", proxy.stderr).groups()
        own = {"authorization": f"Bearer {token}"}
        for path in ("changes/0", "traffic/1", "traffic/2", "traffic/2/command"):
            shown = Response("GET", f"{base}/api/{path}", headers=own).read().decode()
            assert ("password" in shown.lower(), SECRET in shown) == (True, False), shown
