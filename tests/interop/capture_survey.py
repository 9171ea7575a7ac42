"""Runs the unmodified test suites of public projects plainly, recording, and with no servers.

It fails unless 90% of the tests that reach for a server through the SDK's transports record and
then replay. The output of each run is kept under build/capture-survey. It needs Linux, with
`unshare` and `ip`, and Python 3.12.
"""

import argparse
import collections
import dataclasses
import json
import os
import shutil
import subprocess
import sys
import time
from typing import NamedTuple

from tests.interop.capture_projects import PROJECTS, install
from tests.support.processes import ROOT

BOUND = 0.9
DEADLINE = 900  # Seconds for one run. pytest-timeout does not watch the teardown of a failed test.
MORE_TRIES = 3
OUTPUT = ROOT / "build/capture-survey"
# Only loopback exists there, and no process of anybody else. Some tests kill the process whose id
# a server has told them, and in a replay that id is an old one.
ISOLATED = "unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"


@dataclasses.dataclass
class Result:
    """What one test did in one run."""

    outcome: str = "not run"
    reason: str = ""
    seconds: float = 0
    contacts: int = 0
    uses: set[str] = dataclasses.field(default_factory=set)

    def add(self, event):
        if event["kind"] == "contact":
            self.contacts += 1
        elif event["kind"] == "use":
            self.uses.add(event["name"])
        elif event["kind"] == "other host":
            self.outcome, self.reason = "failed", f"it reaches for {event['host']}"
        else:
            self.seconds += event["seconds"]
            if self.outcome in ("not run", "passed"):
                self.outcome, self.reason = event["outcome"], event["reason"]

    @property
    def uses_transport(self):
        return bool(self.uses - {"network"})

    @property
    def needs_server(self):
        return self.uses_transport and bool(self.uses & {"stdio", "websocket", "network"})

    def __str__(self):
        return f"{self.outcome}: {' '.join(self.reason.split())[:300]}".removesuffix(": ")


class SuiteRun(NamedTuple):
    results: dict[str, Result]
    seconds: float


def run_suite(project, name, *flags, left_out=(), is_unavailable=False):
    """A skipped test gets more tries, since some fixtures skip when their server starts slowly.

    A failed test gets none. The time is that of the first try.
    """
    log = OUTPUT / f"{project.name}-{name}.log"
    log.write_text("")
    results, seconds = run_pytest(project, [*flags, *project.tests], log, is_unavailable)
    for _ in range(MORE_TRIES):
        if skipped := [e for e in results if results[e].outcome == "skipped" and e not in left_out]:
            again = run_pytest(project, [*flags, *skipped], log, is_unavailable).results
            for test, result in again.items():
                result.contacts += results[test].contacts
                results[test] = result
    return SuiteRun(results, seconds)


def run_pytest(project, arguments, log, is_unavailable):
    notes = project.environment / "notes"
    shutil.rmtree(notes, ignore_errors=True)
    notes.mkdir()
    (notes / "test").touch()
    if is_unavailable:
        (notes / "unavailable").touch()
    # The fixed limit is for a busy machine. A test's own marker goes before it.
    command = ["python", "-m", "pytest", "-p", "survey_observer", "--timeout=60", *arguments]
    variables = {"PATH": f"{project.environment}/bin:{os.defpath}", "HOME": str(notes)}
    start = time.monotonic()
    with log.open("a") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        done = subprocess.run(
            command, cwd=project.source, env=variables, timeout=DEADLINE, **streams
        )
    seconds = time.monotonic() - start
    if done.returncode not in (0, 1):
        sys.exit(f"pytest ended with {done.returncode}. See {log}")
    results = collections.defaultdict(Result)
    events = (notes / "events.jsonl").read_text().replace(f"{project.source}/", "")
    for event in map(json.loads, events.splitlines()):
        results[event["test"]].add(event)
    shutil.rmtree(notes)
    return SuiteRun(results, seconds)


def problem_of(recorded, replayed):
    if recorded.outcome != "passed":
        return f"recording {recorded}"
    if replayed.outcome != "passed":
        return f"replay {replayed}"
    return "it contacted a server in the replay" if replayed.contacts else None


def survey(project):
    """Prints its figures, and returns how many of how many tests replay."""
    for folder in list((project.source / "tests").rglob("cassettes")):
        shutil.rmtree(folder)
    plain = run_suite(project, "plain")
    tests = {test: result for test, result in plain.results.items() if test}
    left_out = {test: result for test, result in tests.items() if result.outcome != "passed"}
    capture = "--mcp-capture", "--mcp-record-mode"
    recording = run_suite(project, "record", *capture, "all", left_out=left_out)
    replay = run_suite(project, "replay", *capture, "none", left_out=left_out, is_unavailable=True)

    kept = [test for test in tests if test not in left_out]
    counted = [test for test in kept if tests[test].needs_server]
    problems = {test: problem_of(recording.results[test], replay.results[test]) for test in kept}
    good = [test for test in counted if not problems[test]]
    others = [test for test in kept if test not in counted]

    def seconds(run):
        return f"{sum(run.results[test].seconds for test in good):.1f} s"

    figures = {
        "tests": len(tests),
        "left out, since they do not pass without capture": len(left_out),
        "need no server": len(others),
        "  of which use a transport, but in memory": sum(tests[e].uses_transport for e in others),
        "  of which fail under capture": sum(bool(problems[test]) for test in others),
        "use a transport to reach a server": len(counted),
        # It shows that a contact in the replay would have been seen.
        "  of which were seen to contact it": sum(tests[test].contacts > 0 for test in counted),
        "  of which record and then replay": share(len(good), len(counted)),
        "contacts with a server in the replay": sum(e.contacts for e in replay.results.values()),
        "time of the tests that replay": f"{seconds(plain)} plain, {seconds(replay)} replayed",
        "time of the whole run": f"{plain.seconds:.1f} s plain, {replay.seconds:.1f} s replayed",
    }
    print(f"{project.name} {project.version}, on mcp {project.sdk}")
    for label, value in figures.items():
        print(f"  {label:50} {value}")
    for test, result in left_out.items():
        print(f"  left out: {test}\n      {result}")
    for test in filter(problems.get, kept):
        print(f"  fails: {test}\n      {problems[test]}")
    print(flush=True)
    # A test that needs no server, and that capture breaks, counts against it too.
    return len(good), len(good) + sum(map(bool, problems.values()))


def share(part, whole):
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"


def main():
    known = {each.name: each for each in PROJECTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, all")
    names = parser.parse_args().names
    for name in names:
        if name not in known:
            parser.error(f"{name} is not one of {', '.join(known)}")
    projects = [known[name] for name in names or known]
    if os.environ.get("CAPTURE_SURVEY") != "isolated":
        for project in projects:
            install(project)
        # The shell stays as the first process, which has to reap the orphans.
        script = 'ip link set lo up && CAPTURE_SURVEY=isolated "$@"; exit $?'
        os.execvp("unshare", [*ISOLATED, "sh", "-c", script, "sh", *sys.orig_argv])
    OUTPUT.mkdir(parents=True, exist_ok=True)
    good, judged = map(sum, zip(*map(survey, projects), strict=True))
    print(f"In all, {share(good, judged)} record and then replay. The bound is {BOUND:.0%}.")
    sys.exit(not judged or good < BOUND * judged)


if __name__ == "__main__":
    main()
