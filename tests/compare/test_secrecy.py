"""`check` and `diff` show no secret of a cassette that was made by hand."""

import json

import pytest

from tests.support.messages import call, initialize, request, result
from tests.support.processes import canned, run_cli

KEY, OTHER_KEY = "Zq8x7Kd2Lm9Pw4Rt6Yb3Vn5Hs1Jf0Gc", "Mn4b8Vc2Xz7Lk1Jh5Gf9Ds3Ap6Oi0Uy"


def write(path, *exchanges):
    lines = [{"mcp_replay": 1}]
    for asked, content in ((initialize(), {"protocolVersion": "2025-11-25"}), *exchanges):
        lines.append({"from": "client", "message": asked})
        lines.append({"from": "server", "message": result(content, asked["id"])})
    path.write_text("".join(f"{json.dumps(each)}\n" for each in lines))
    return path


def found(**content):
    return {"structuredContent": content}


LEAKY = [
    (call("find", {"note": f"{'x' * 75} {KEY}"}), found(text=f"{'y' * 85} {KEY}")),
    (call("find", {"api_key": KEY}), found(password="tr0ub4dor&3")),
    (request("resources/read", {"uri": f"https://example.com/?token={KEY}"}), {"contents": []}),
]


def assert_clean(text):
    assert "find" in text
    assert not [each for each in (KEY[:6], KEY[-6:], "tr0ub4") if each in text], text


@pytest.mark.parametrize("output", ["text", "json"])
def test_check(cassette, tmp_path, output):
    junit, markdown = tmp_path / "junit.xml", tmp_path / "report.md"
    options = "-f", output, "--report-junit", junit, "--report-markdown", markdown
    done = run_cli("check", write(cassette, *LEAKY), *options, "--", *canned(find={"text": "z"}))
    assert done.returncode == 1
    for text in (done.stdout.decode() + done.stderr, junit.read_text(), markdown.read_text()):
        assert_clean(text)


@pytest.mark.parametrize("output", ["text", "json"])
def test_diff(cassette, tmp_path, output):
    other = write(tmp_path / "other.jsonl", (LEAKY[0][0], found(text="z")))
    done = run_cli("diff", write(cassette, *LEAKY), other, "-f", output)
    assert done.returncode == 1
    assert_clean(done.stdout.decode() + done.stderr)


@pytest.mark.parametrize(("key", "status"), [(KEY, 0), (OTHER_KEY, 1)])
def test_a_secret_that_differs_is_still_a_difference(cassette, tmp_path, key, status):
    write(cassette, (call("find"), found(api_key=KEY)))
    other = write(tmp_path / "other.jsonl", (call("find"), found(api_key=key)))
    checked = run_cli("check", cassette, "--tool", "find", "--", *canned(find={"api_key": key}))
    for done in (run_cli("diff", cassette, other), checked):
        assert (done.returncode, b"is not shown" in done.stdout) == (status, status == 1)
        assert key.encode() not in done.stdout
