"""The journal holds what the server said, and what the client really got."""

import pytest

from mcp_replay.journal import Received, ServerAnswered, of_type
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.runs.endpoints import Endpoints
from mcp_replay.transports.live.server import Server
from tests.support.messages import call
from tests.support.processes import StdioClient, canned, run_cli


def logged(fault, text):
    """What the client read, what the journal says that it got, and what the server said."""
    server = Server("stdio", canned(find={"text": text}))
    config = PipelineConfig(server=server, faults=[fault]).for_run()
    with Endpoints(RunConfig.single(config, "stdio")) as endpoints:
        with StdioClient([endpoints.endpoint("command")]) as client:
            client.send(call("find"))
            line = client.line().decode(errors="replace")
            client.finish()
        [got], [said] = (of_type(kind, endpoints.events()) for kind in (Received, ServerAnswered))
    return line, got.text, said.text


@pytest.mark.parametrize("fault", ["invalid_json", "invalid_utf8", "bom", "wrong_id"])
def test_the_bytes_after_a_fault_are_logged_beside_the_answer(fault):
    line, got, said = logged(fault, "plain words")
    assert got.removesuffix("\n") == line != said
    assert '"plain words"' in said


def test_a_secret_that_a_fault_cut_in_two_is_not_logged():
    secret = "Zq8" + "x7Kd2Lm9" * 20
    line, got, said = logged("invalid_json", f"password={secret}")
    assert secret[:12] in line
    assert secret[:12] not in got + said


def test_the_journal_of_another_version_is_refused_and_left_as_it_is(tmp_path):
    old = b'{"mcp_replay_journal":1}\n{"event":"objected","rule":"1-a","text":"no"}\n'
    (journal := tmp_path / "journal.jsonl").write_bytes(old)
    done = run_cli("serve", "demo", "--faults", "rpc_error", "--journal", journal)
    assert (done.returncode, journal.read_bytes()) == (2, old)
    assert "another version of mcp-replay wrote this journal. Delete it" in done.stderr
