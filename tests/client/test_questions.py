import json
import os
import pty
import subprocess

import pytest

from tests.support.client import call, in_each_era, lawful, printed
from tests.support.processes import cli

FIELDS = {"age": {"type": "integer", "minimum": 1}, "unit": {"type": "string", "default": "years"}}
SCHEMA = {"type": "object", "properties": FIELDS, "required": ["age"]}
FORM = {"method": "elicitation/create", "params": {"message": "Age?", "requestedSchema": SCHEMA}}
SAMPLE = {"method": "sampling/createMessage", "params": {"messages": []}}
AFTER_USE = SAMPLE | {"params": {"messages": [{"content": [{"type": "tool_result"}]}]}}


def heard(question, *stubs, **settings):
    return printed(call("ask", question, "--porcelain", *stubs, **settings))


@in_each_era
def test_a_form_is_filled_from_its_stub_or_declined(version):
    answer = heard(FORM, "--elicit-stub", '{"age": 3}', version=version)
    assert answer == {"action": "accept", "content": {"age": 3, "unit": "years"}}
    assert heard(FORM, version=version) == {"action": "decline"}


@pytest.mark.slow
@in_each_era
def test_each_kind_of_stub(version, tmp_path):
    def answer(question, *stubs):
        return heard(question, *stubs, version=version)

    for stub in ('{"_action": "cancel"}', '{"action": "cancel"}'):
        assert answer(FORM, "--elicit-stub", stub) == {"action": "cancel"}
    assert answer(SAMPLE, "--sampling-stub", "ok")["content"] == {"type": "text", "text": "ok"}
    (file := tmp_path / "reply.json").write_text('\ufeff{"text": "ok", "model": "m"}\r\n')
    reply = answer(SAMPLE, "--sampling-stub-file", file)
    assert (reply["model"], reply["content"]["text"], reply["role"]) == ("m", "ok", "assistant")
    use = "--sampling-tool-use", 'search:{"q": "a:b"}'
    (block,) = answer(SAMPLE, *use)["content"]
    assert (block["type"], block["name"], block["input"]) == ("tool_use", "search", {"q": "a:b"})
    assert answer(AFTER_USE, *use)["stopReason"] == "endTurn"
    roots = answer({"method": "roots/list"}, "--root", f"src={tmp_path}/a b")["roots"]
    assert roots == [{"uri": f"file://{tmp_path}/a%20b", "name": "src"}]


@pytest.mark.slow
def test_sampling_with_no_stub_is_declined():
    assert heard(SAMPLE, version="2025-11-25")["code"] == -1
    done = call("ask", SAMPLE)
    assert (done.returncode, "--sampling-stub" in done.stderr) == (1, True)


def test_on_a_terminal_the_user_is_asked():
    ours, theirs = pty.openpty()
    command = cli(
        "tool", "call", "ask", "--json-args", json.dumps(FORM), "--porcelain", "--", *lawful()
    )
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as client:
        os.write(ours, b"y\nold\n0\n\n7\n\n")
        answer = json.loads(client.stdout.read())
    shown = os.read(ours, 10_000).decode()
    os.close(ours)
    os.close(theirs)
    assert answer == {"action": "accept", "content": {"age": 7, "unit": "years"}}
    assert "The server asks: Age?" in shown
    assert shown.count("age (integer)") == 4
