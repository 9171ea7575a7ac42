from tests.support.client import lawful, printed
from tests.support.processes import run_cli


def test_written_answers_stand_in_front_of_any_source_or_alone(tmp_path, cassette):
    (file := tmp_path / "answers.yaml").write_text("answers: [{when: {tool: own}, text: Mine}]")
    call = "tool", "call", "own", "--answers", file, "-f", "json"
    for source in ((), ("--cassette", "demo"), ("--", *lawful())):
        assert printed(run_cli(*call, *source))["content"] == [{"type": "text", "text": "Mine"}]
    done = run_cli(*call, "--record", cassette, "--", *lawful())
    assert (done.returncode, "cannot go with --record" in done.stderr) == (2, True)
