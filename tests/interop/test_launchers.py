"""A client that a launcher starts is judged as itself, and nothing of it is left running."""

import json
import shlex

import pytest

from tests.support.chaos import chaos, faults, flawed
from tests.support.processes import wait_for_exit
from tests.support.wires import write_scenario

# What the client may do after a failure, and the verdict on that.
ENDINGS = {
    "exit 3": "failed-cleanly",
    "kill -SEGV $$": "crashed",
    "node -e 'throw new Error()'": "crashed",
    'trap "" TERM; sleep 600': "hung",
}


def npm_start(script, folder):
    (folder / "package.json").write_text(json.dumps({"scripts": {"start": f"sh {script}"}}))
    return ["npm", "start", "--", "{command}"]


def uv_run(script, _):
    return ["uv", "run", "--no-project", "--offline", "sh", script, "{command}"]


def sh_c(script, _):
    return ["sh", "-c", f"sh {script} {{command}}; exit $?"]


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("launcher", [npm_start, uv_run, sh_c])
def test_the_verdict(launcher, ending, tmp_path):
    client = shlex.join(map(str, flawed()[:-1]))
    (script := tmp_path / "client.sh").write_text(
        f'echo $$ >> pids; {client} "$1" || {{ {ending}; }}'
    )
    scenario = write_scenario(tmp_path, {"kind": "rpc_error"})
    options = *faults(scenario, "crlf"), "--fail-on", "bugs", "--deadline", "10s"
    results = chaos(*options, client=launcher(script, tmp_path), cwd=tmp_path)
    assert [each["verdict"] for each in results] == [ENDINGS[ending], "recovered"]
    assert results[1]["findings"] == []
    for pid in (tmp_path / "pids").read_text().split():
        wait_for_exit(int(pid))
