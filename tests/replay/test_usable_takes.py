"""A cassette of another server, or one that needs a variable, is refused before a client starts."""

import pytest

import mcp_replay
from tests.support.messages import call, record_puppet
from tests.support.notes import notes, open_session, record_calls
from tests.support.processes import run_cli, stdio


@pytest.mark.parametrize(("given", "word"), [([], "no value. Give"), (["--var=ROT=/b"], "ROT")])
@pytest.mark.parametrize("command", ["serve", "run", "chaos"])
def test_a_variable_needs_a_value(cassette, tmp_path, command, given, word):
    record_puppet(cassette, call("read", {"path": "/a/x"}), options=["--var", "ROOT=/a"])
    client = [] if command == "serve" else ["--", "touch", tmp_path / "started"]
    done = run_cli(command, cassette, *given, *client)
    assert (done.returncode, (tmp_path / "started").exists()) == (2, False)
    assert word in done.stderr
    assert "--var ROOT=VALUE" in done.stderr


def test_a_variable_that_only_the_command_holds_is_not_needed(cassette):
    record_calls(cassette, "status", changes=["/a"], options=["--var", "ROOT=/a"])
    with stdio("serve", cassette) as client:
        assert open_session(client)("status") == {"mood": "glad"}


def test_another_server_is_an_error(cassette):
    record_calls(cassette, "status")
    done = run_cli("serve", cassette, "--record-mode", "once", "--", *notes("sad"))
    assert (done.returncode, "use --record-mode all" in done.stderr) == (2, True)
    with (
        pytest.raises(mcp_replay.McpReplayError, match=r"another server.*record_mode='all'"),
        mcp_replay.serve(cassette, server=notes("sad")),
    ):
        pass


def test_only_the_takes_of_the_named_server_answer(cassette):
    record_calls(cassette, "status")
    record_calls(cassette, "status", "count", changes=["sad"])
    with stdio("serve", cassette, "--record-mode", "once", "--", *notes()) as client:
        use = open_session(client)
        assert (use("status"), "no recording" in use("count")["message"]) == (
            {"mood": "glad"},
            True,
        )
