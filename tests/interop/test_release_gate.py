"""The gate for a server's release, on real releases of mcp-server-git."""

import subprocess

import pytest

from tests.interop.releases import installed
from tests.support.notes import check, statuses
from tests.support.processes import run_cli

CALLS = """
- {tool: git_status, arguments: {repo_path: REPO}}
- {tool: git_log, arguments: {repo_path: REPO}}
- {tool: git_show, arguments: {repo_path: REPO, revision: nowhere}, expect: error}
"""


@pytest.mark.timeout(900)
def test_the_gate_names_what_a_real_release_broke(tmp_path, cassette):
    repo, calls = tmp_path / "repo", tmp_path / "calls.yaml"
    person = "-c", "user.name=Ada", "-c", "user.email=ada@localhost"
    subprocess.run(["git", "init", "-q", repo], check=True)
    subprocess.run(["git", *person, "commit", "-qm", "Tea", "--allow-empty"], cwd=repo, check=True)
    calls.write_text(CALLS.replace("REPO", str(repo)))
    old, new = (
        [installed("mcp-server-git", *each) / "bin/mcp-server-git", "--repository", repo]
        for each in (("2025.7.1", "mcp==1.12.4", "pydantic<2.12"), ("2026.10.19",))
    )
    assert run_cli("snapshot", cassette, "--calls", calls, "--", *old).returncode == 0
    assert check(cassette, "--breaking", "--allow-writes", server=old) == (0, {})

    status, results = check(cassette, "--breaking", server=new)
    harmless = dict.fromkeys(["initialize", "git_log", "git_show"], "compatible")
    assert (status, statuses(results)) == (1, harmless | {"tools/list": "drift"})
    assert results["tools/list"][1].splitlines() == [
        "tool git_add: argument files: minItems was unset, and is 1 (breaking)",
        "tool git_init: removed (breaking)",
    ]
