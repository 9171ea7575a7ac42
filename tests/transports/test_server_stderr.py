"""A stdio server's stderr passes through `record` and `proxy` without its secrets."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.messages import call
from tests.support.processes import cli

SECRET = "correct-horse-battery"
# Before it answers, it writes the argument `text` to stderr, `times` times.
SERVER = """
import json, sys
for line in sys.stdin:
    given = json.loads(line)["params"]["arguments"]
    sys.stderr.buffer.write(given["text"].encode("latin-1") * given.get("times", 1))
    sys.stderr.flush()
    print('{"jsonrpc":"2.0","id":1,"result":{}}', flush=True)
"""


def start(*command):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    words = cli(*command, "--", sys.executable, "-S", "-c", SERVER)
    return subprocess.Popen(words, env=os.environ | {"SHOP_TOKEN": "from-env-77"}, **pipes)


def asking(text, **more):
    return json.dumps(call("log", {"text": text, **more})).encode() + b"\n"


@pytest.mark.parametrize("mode", ["record", "proxy"])
def test_only_the_secrets_change(mode, cassette):
    text = f"\x1b[31m\tas {SECRET}\x1b[0m\r\n\xff from-env-77\rno end: {SECRET}"
    with start(mode, *[cassette] * (mode == "record")) as process:
        _, stderr = process.communicate(asking(text, password=SECRET))
    expected = text.replace(SECRET, "<redacted:password>")
    assert expected.replace("from-env-77", "<redacted:SHOP_TOKEN>").encode("latin-1") in stderr


def test_a_prompt_is_shown_and_what_follows_it_is_still_cleaned():
    with start("proxy") as process:
        process.stdin.write(asking("Password: "))
        process.stdin.flush()
        assert os.read(process.stderr.fileno(), 100) == b"Password: "
        _, stderr = process.communicate(asking("Wint3r-Harb0ur\n"))
    assert stderr == b"<redacted:Password>\n"


@pytest.mark.slow
@pytest.mark.parametrize("end", ["\n", " "])
def test_a_flood_arrives_whole(end):
    with start("proxy") as process:
        _, stderr = process.communicate(asking(f"{'x' * 80} from-env-77{end}", times=50_000))
    assert stderr == f"{'x' * 80} <redacted:SHOP_TOKEN>{end}".encode() * 50_000
