"""The rules are loaded, and the environment is searched, only when they are first needed."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_replay.redaction.placeholders import share_secrets
from mcp_replay.redaction.redactor import Redactor, redactor_for
from tests.support.messages import STATELESS, call, request

SECRET, HIDDEN = "Wint3r-Harb0ur", "<redacted:DB_PASSWORD>"
A_RULE = "import 'mcp_replay.redaction.secrets."


def fresh():
    return redactor_for((), (), {"DB_PASSWORD": SECRET}, defaults=True)


def test_a_replay_loads_the_rules_for_its_first_miss_and_hides_the_environments_secret():
    def served(message):
        # `-v` also shows what `import_module` loads, which `-X importtime` does not.
        command = [sys.executable, "-v", "-m", "mcp_replay", "serve", "demo"]
        environment = os.environ | {"DB_PASSWORD": SECRET}
        line = json.dumps(message) + "\n"
        return subprocess.run(command, input=line, env=environment, capture_output=True, text=True)

    hit = served(request("tools/list", {"_meta": STATELESS}))
    assert json.loads(hit.stdout)["result"]["tools"]
    assert A_RULE not in hit.stderr
    miss = served(call(SECRET))
    assert A_RULE in miss.stderr
    assert HIDDEN in miss.stderr
    assert SECRET not in miss.stderr + miss.stdout


@pytest.mark.parametrize(
    "first_use",
    [
        lambda redactor: redactor.text(SECRET),
        lambda redactor: redactor.continuation(SECRET, "as "),
        lambda redactor: redactor.for_echoes().text(SECRET),
        lambda redactor: redactor.server_headers({"x-note": SECRET})["x-note"],
        lambda redactor: redactor.placeholders.of(SECRET, "other"),
        lambda redactor: redactor.placeholders.known(SECRET),
        lambda redactor: f"<redacted:{redactor.placeholders.pinned_in(SECRET)[0]}>",
        lambda redactor: redactor.text(redactor.placeholders.pinned_as("DB_PASSWORD")),
    ],
)
def test_whatever_is_used_first_knows_the_environment(first_use):
    assert first_use(fresh()) == HIDDEN


def test_the_environment_counts_as_it_was_at_the_start():
    environment = {"DB_PASSWORD": SECRET}
    redactor = redactor_for((), (), environment, defaults=True)
    environment.clear()
    assert redactor.text(SECRET) == HIDDEN


def test_another_server_of_the_run_knows_it_too():
    other = Redactor()
    share_secrets([other.placeholders, fresh().placeholders])
    assert other.text(SECRET) == "<redacted:DB_PASSWORD-2>"


def test_a_thread_waits_while_another_searches_the_environment():
    redactor, is_searching, may_end = Redactor(), threading.Event(), threading.Event()

    def find():
        is_searching.set()
        may_end.wait()
        yield SECRET, "DB_PASSWORD"

    def second_use():
        may_end.set()
        return redactor.text(SECRET)

    redactor.placeholders.pin_later(find)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(redactor.text, SECRET)
        is_searching.wait()
        assert (second_use(), first.result()) == (HIDDEN, HIDDEN)
