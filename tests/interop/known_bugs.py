"""Whether `chaos` tells a release with a public bug from the one that fixes it.

Prints the table in docs/resilience.md. Words on the command line choose reports by their names.
"""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import yaml

from tests.interop.peers import HERE
from tests.interop.releases import ordinary_program
from tests.support.chaos import chaos_report
from tests.support.processes import ROOT

OUTPUT = ROOT / "build/known-bugs"


class Bug(NamedTuple):
    report: str
    server: str  # What the server does.
    package: str
    buggy: str  # A version, and any further requirements.
    fixed: str
    transport: str
    scenario: str | dict  # The name of a ready one, or the content of a file.
    options: str = "--continues"
    why_not: str = ""  # Why `chaos` cannot tell the two apart.


BUGS = {
    each["report"]: Bug(**each) for each in yaml.safe_load((HERE / "known_bugs.yaml").read_text())
}


def failure(bug, side):
    """Why the command fails on the buggy or the fixed release. Empty if it passes."""
    name, scenario = re.sub(r"\W", "-", bug.report), bug.scenario
    OUTPUT.mkdir(parents=True, exist_ok=True)
    if isinstance(scenario, dict):
        (scenario := OUTPUT / f"{name}.yaml").write_text(json.dumps(bug.scenario))
    program = ordinary_program(bug.package, *getattr(bug, side).split())
    report = chaos_report(
        *("--listen", bug.transport, "--faults", scenario, *bug.options.split()),
        *("--output", OUTPUT / f"{name}-{side}"),
        client=[*program, "handshake", "{command}" if bug.transport == "stdio" else "{url}"],
        server=["demo"],
    )
    [result] = report["results"]
    assert result["verdict"] not in ("not-triggered", "skipped", "missed"), result
    if report["pass"]:
        return ""
    if result["verdict"] not in ("recovered", "failed-cleanly"):
        return f"`{result['verdict']}`"
    findings = report["clean_run"]["findings"] + result["findings"]
    names = [f"`{each['name']}`" for each in findings if not each["warning"]]
    return ", ".join(names)


def compare(bug):
    """Whether only the buggy release fails, and the row of the table."""
    buggy, fixed = failure(bug, "buggy"), failure(bug, "fixed")
    old, new = next(
        pair for pair in zip(bug.buggy.split(), bug.fixed.split(), strict=True) if len({*pair}) > 1
    )
    cells = (
        bug.report,
        bug.server,
        f"`{bug.package.rpartition('protocol/')[2]}` {old} → {new}",
        (f"`{bug.scenario}`" if isinstance(bug.scenario, str) else "its own")
        + f", {bug.transport}",
        buggy or "passes",
        fixed or "passes",
    )
    return bool(buggy and not fixed), f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    chosen = [BUGS[name] for name in BUGS if any(word in name for word in sys.argv[1:] or [""])]
    print("| Report | The server | Releases | Scenario | Buggy | Fixed |\n" + "|---" * 6 + "|")
    others = []
    with ThreadPoolExecutor(2) as pool:
        for bug, (is_told_apart, row) in zip(chosen, pool.map(compare, chosen), strict=True):
            print(row, flush=True)
            others += [] if is_told_apart else [bug]
    print(f"\n{len(chosen) - len(others)} of {len(chosen)} are told apart.")
    for bug in others:
        print(f"Not {bug.report}: {bug.why_not or 'this is unexpected'}")
    sys.exit(not all(bug.why_not for bug in others))
