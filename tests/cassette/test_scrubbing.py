import json

from tests.support.messages import call, record_puppet
from tests.support.processes import run_cli, stdio

SECRET = "correct-horse-battery"


def test_a_secret_is_found_and_removed_and_the_rest_is_untouched(cassette):
    record_puppet(cassette, call("first"), call("login", {"plain": SECRET}))
    cassette.write_text(cassette.read_text().replace("plain", "password"))
    before = cassette.read_text()
    guilty = [number for number, line in enumerate(before.split("\n"), 1) if SECRET in line]

    done = run_cli("scrub", cassette, "--check", "-f", "json")
    assert (done.returncode, cassette.read_text()) == (1, before)
    assert [each["line"] for each in json.loads(done.stdout)["secrets"]] == guilty
    assert SECRET not in done.stdout.decode() + done.stderr

    assert run_cli("scrub", cassette).returncode == 0
    for old, new in zip(before.splitlines(), cassette.read_text().splitlines(), strict=True):
        assert json.loads(new) == json.loads(old.replace(SECRET, "<redacted:password>"))
        assert new == old or SECRET in old
    assert run_cli("scrub", cassette, "--check").returncode == 0
    with stdio("serve", cassette, "--read-only=first") as client:
        assert "result" in client.ask(call("login", {"password": "another"}))


def test_what_record_writes_passes_the_check(cassette):
    record_puppet(cassette, call("login", {"password": SECRET, "note": f"Bearer {SECRET}"}))
    assert "<redacted:" in cassette.read_text()
    assert run_cli("scrub", cassette, "--check").returncode == 0
