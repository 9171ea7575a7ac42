"""The GitHub Action. Its own steps run here as a script, since it cannot run on GitHub."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.support.chaos_server import ECHO, careful
from tests.support.notes import CALLER, notes, record_calls
from tests.support.processes import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
INSTALL, RUN = (step for step in ACTION["runs"]["steps"] if "run" in step)


def outputs_in(folder):
    return dict(each.split("=", 1) for each in (folder / "outputs").read_text().splitlines())


def run_step(step, temp, cwd, python=None, **inputs):
    values = {
        f"inputs.{name}": inputs.get(name, each["default"])
        for name, each in ACTION["inputs"].items()
    }
    values["steps.python.outputs.python-path"] = python
    if step is RUN:
        values[f"steps.{INSTALL['id']}.outputs.python"] = outputs_in(cwd)["python"]
    variables = {
        name: values[re.fullmatch(r"\$\{\{ (\S+) \}\}", each)[1]]
        for name, each in step["env"].items()
    }
    files = {"GITHUB_OUTPUT": cwd / "outputs", "GITHUB_STEP_SUMMARY": cwd / "summary"}
    variables |= files | {"RUNNER_TEMP": temp, "GITHUB_ACTION_PATH": ROOT}
    assert "${{" not in step["run"]
    command = ["bash", "-e", "-o", "pipefail", "-c", step["run"]]
    return subprocess.run(
        command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )


def test_actionlint_accepts_the_action_and_the_workflows(tmp_path):
    program = shutil.which("actionlint") or ROOT / ".interop/actionlint/bin/actionlint"
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".git").mkdir()
    for page in ("chaos", "drift", "test-a-server"):
        guide = re.search(r"```yaml\n(on: .*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S)[1]
        workflow = re.sub(r"OWNER/mcp-replay@\w+", "./", guide)
        (tmp_path / f".github/workflows/{page}.yml").write_text(workflow)
    done = subprocess.run([program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.timeout(900)
def test_the_steps_install_run_and_report(tmp_path, cassette):
    temp = tmp_path / "runner temp"
    assert (done := run_step(INSTALL, temp, tmp_path, sys.executable)).returncode == 0, done.stderr
    record_calls(cassette, "status")

    client = shlex.join([*CALLER, "{command}", "status"])
    options = "--faults crlf\n--ignore-output '$(touch made) `touch made`; touch made'"
    done = run_step(RUN, temp, tmp_path, cassette=cassette.name, options=options, run=client)
    assert done.returncode == 0, done.stdout
    reports = Path(outputs_in(tmp_path)["reports"])
    assert {"junit.xml", "report.html", "report.md"} <= {each.name for each in reports.iterdir()}
    assert not (tmp_path / "made").exists()

    cassette.write_text(cassette.read_text().replace("glad", json.dumps("```<img src=x>")[1:-1]))
    inputs = {"command": "check", "cassette": cassette.name, "run": shlex.join(notes())}
    assert run_step(RUN, temp, tmp_path, **inputs).returncode == 1
    assert run_step(RUN, temp, tmp_path, cassette="gone.jsonl", run="true").returncode == 2
    for script in ("true\nfalse", "true && false"):
        assert "one command" in run_step(RUN, temp, tmp_path, cassette="demo", run=script).stderr
    server = shlex.join(careful("stdio", "dies_on_bad_json"))
    options = shlex.join([*ECHO, "--faults", "invalid_request_json"])
    done = run_step(RUN, temp, tmp_path, command="chaos-server", options=options, run=server)
    assert done.returncode == 1, done.stdout
    reports = Path(outputs_in(tmp_path)["reports"])
    assert {"failures", "junit.xml", "report.html"} <= {each.name for each in reports.iterdir()}
    headings = re.findall(r"(?m)^## mcp-replay (.*)", summary := (tmp_path / "summary").read_text())
    assert headings == ["chaos: passed", "check: failed", "chaos: failed", "chaos-server: failed"]
    assert re.search(r"(?s)\n````text\n.*<img src=x>.*\n````\n", summary)

    record_calls(tmp_path / "an old one.jsonl", "status")
    paths = f"an old one.jsonl\n{cassette.name}\n"
    assert run_step(RUN, temp, tmp_path, command="diff", cassette=paths).returncode == 1
    assert "## mcp-replay diff: differences" in (tmp_path / "summary").read_text()


@pytest.fixture
def moved_python(tmp_path):
    """As setup-python's in a container: it looks for its library where it was built."""
    libraries = Path(sys.base_prefix, "lib")
    library = libraries / f"libpython{sysconfig.get_python_version()}.so"
    if not (library.exists() and shutil.which("cc")):
        pytest.skip("it needs a C compiler, and a Python with a shared library")
    (python := tmp_path / "tool cache/bin/python").parent.mkdir(parents=True)
    (python.parents[1] / "lib").symlink_to(libraries)
    source = (
        "int Py_BytesMain(int, char **); int main(int n, char **w) {return Py_BytesMain(n, w);}"
    )
    command = "cc", "-o", python, "-xc", "-", "-xnone", library, f"-Wl,-rpath,{tmp_path}/built/lib"
    subprocess.run(command, input=source, text=True, check=True)
    if subprocess.run([python, "-V"], capture_output=True).returncode == 0:
        pytest.skip("the system has this Python's library too")
    return python


@pytest.mark.timeout(900)
def test_a_moved_python_works_and_the_client_keeps_its_variables(tmp_path, cassette, moved_python):
    temp = tmp_path / "runner temp"
    for _ in "the first use in a job", "the second":
        assert (done := run_step(INSTALL, temp, tmp_path, moved_python)).returncode == 0, (
            done.stderr
        )
    record_calls(cassette, "status")

    script = 'echo "$LD_LIBRARY_PATH $PATH" > seen; exec env -i "$@"'
    client = shlex.join(["sh", "-c", script, "sh", *CALLER, "{command}", "status"])
    done = run_step(
        RUN, temp, tmp_path, cassette=cassette.name, options="--faults crlf", run=client
    )
    assert done.returncode == 0, done.stdout + done.stderr
    own = f"{os.environ.get('LD_LIBRARY_PATH', '')} {os.environ['PATH']}\n"
    assert (tmp_path / "seen").read_text() == own
