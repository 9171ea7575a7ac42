"""`chaos` reports what the client printed without the secrets that its traffic has shown."""

import json

import pytest

from tests.support.messages import STATELESS, call, record_puppet
from tests.support.processes import run_cli

SECRET = "correct-horse-battery"
# Each request has a connection of its own. After an error it crashes, and so never signs in.
CLIENT = """
echo "signed in as $WHO"; echo "signed in as $WHO" >&2
for each in "$REQUEST_1" "$REQUEST_2"; do
    case "$(echo "$each" | "$0")" in *'"error"'*) kill -9 $$;; esac
done
"""


def requests(password):
    use = call("use", {"q": f"as {password}"}, **STATELESS)
    return use, call("login", {"password": password}, **STATELESS)


@pytest.mark.parametrize("options", [[], pytest.param(["-f", "json"], marks=pytest.mark.slow)])
def test_no_report_holds_a_password_that_the_client_sent(cassette, tmp_path, monkeypatch, options):
    record_puppet(cassette, *requests("recorded-with-this-one"))
    for number, each in enumerate(requests(SECRET), 1):
        monkeypatch.setenv(f"REQUEST_{number}", json.dumps(each))
    monkeypatch.setenv("WHO", SECRET)
    options = *options, "--faults", "rpc_error", "--output", tmp_path / "saved"
    done = run_cli("chaos", cassette, *options, "--", "sh", "-c", CLIENT, "{command}")
    saved = "".join(each.read_text() for each in tmp_path.rglob("*") if each.is_file())
    assert done.returncode == 1, done.stderr
    assert "signed in as <redacted:password>" in saved
    assert SECRET not in saved + done.stdout.decode() + done.stderr
