"""Whether `chaos`, with no options, tells a release with a public bug from the one that fixes it.

The buggy release gets the plain command, with all the ready scenarios. It must fail the one that
fits the report, and the fixed release must pass that one. A release that is only ever the fixed
one gets no other scenario, to save time. Prints the table in docs/resilience.md.
"""

import argparse
import datetime
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import yaml

from tests.interop.bug_reports import chosen_bugs, exit_after_explaining
from tests.interop.peers import HERE
from tests.interop.releases import SDKS, ordinary_program
from tests.support.chaos import chaos_report, faults
from tests.support.processes import ROOT, planner_on_http, run_cli

OUTPUT = ROOT / "build/known-bugs"
PLACES = {"stdio": "{command}", "http": "{url}", "sse": "sse+{url}"}
# Most of the time goes into starting clients, so both languages keep their compiled code.
CACHES = {"PYTHONDONTWRITEBYTECODE": "", "NODE_COMPILE_CACHE": str(OUTPUT / "node-cache")}


class Client(NamedTuple):
    """The ordinary program on one release and one transport. Several reports may share it."""

    package: str
    release: str
    as_of: datetime.date | None
    transport: str
    records: bool

    def install(self):
        """Returns its command."""
        program = ordinary_program(self.package, *self.release.split(), as_of=self.as_of)
        return [*program, "handshake", PLACES[self.transport]]

    def report(self, scenarios):
        """Of `chaos` with these scenarios, or with all if there are none."""
        client, cassette = self.install(), "demo"
        name = re.sub(r"[^\w.]+", "-", f"{self.package} {self.release} {self.transport}").strip("-")
        OUTPUT.mkdir(parents=True, exist_ok=True)
        if self.records:
            cassette = OUTPUT / f"{name}.jsonl"
            with planner_on_http() as url:
                done = run_cli("run", cassette, "--record-mode=all", "--url", url, "--", *client)
            assert done.returncode == 0, done.stderr
        report = chaos_report(
            *faults(*scenarios), client=client, server=[cassette], env=os.environ | CACHES
        )
        (OUTPUT / f"{name}.json").write_text(json.dumps(report, indent=2))
        return report


class Bug(NamedTuple):
    report: str
    server: str  # What the server does.
    package: str
    buggy: str  # A version, and any further requirements.
    fixed: str
    transport: str
    scenario: str  # The ready one that fits the report.
    as_of: datetime.date | None = None  # Nothing newer is installed.
    records: bool = False  # Whether it needs a cassette of its own, and not `demo`.
    why_not: str = ""  # Why `chaos` cannot tell the two apart.

    def clients(self):
        rest = self.as_of, self.transport, self.records
        return [Client(self.package, each, *rest) for each in (self.buggy, self.fixed)]


BUGS = {
    each["report"]: Bug(**each) for each in yaml.safe_load((HERE / "known_bugs.yaml").read_text())
}


def outcome(report, scenario):
    """`passes`, `untested`, or the findings for which the scenario fails."""
    [result] = [each for each in report["results"] if each["scenario"] == scenario]
    if result["verdict"] in ("not-triggered", "skipped", "missed"):
        return "untested"
    names = dict.fromkeys(each["name"] for each in result["findings"] if not each["warning"])
    return "passes" if result["pass"] else ", ".join(f"`{name}`" for name in names)


def row_of(bug, buggy, fixed):
    old, new = next(
        pair for pair in zip(bug.buggy.split(), bug.fixed.split(), strict=True) if len({*pair}) > 1
    )
    releases = f"`{bug.package.rpartition('protocol/')[2]}` {old} → {new}"
    cells = bug.report, bug.server, releases, f"`{bug.scenario}`, {bug.transport}", buggy, fixed
    return f"| {' | '.join(cells)} |"


def plan(bugs, *, is_quick):
    """The scenarios of each client's one command. The plain command names none."""
    plain = set() if is_quick else {bug.clients()[0] for bug in bugs}
    scenarios = {client: set() for bug in bugs for client in bug.clients()}
    for bug in bugs:
        for client in set(bug.clients()) - plain:
            scenarios[client].add(bug.scenario)
    return scenarios


def survey(bugs, options):
    """Prints the table, and returns the reports that are told apart."""
    commands, told_apart = plan(bugs, is_quick=options.quick), []
    with ThreadPoolExecutor(options.jobs) as pool:
        # An installation would starve the clients that run beside it.
        list(pool.map(Client.install, commands))
        reports = {client: pool.submit(client.report, own) for client, own in commands.items()}
        print("| Report | The server | Releases | Scenario | Buggy | Fixed |\n" + "|---" * 6 + "|")
        for bug in bugs:
            try:
                buggy, fixed = (outcome(reports[e].result(), bug.scenario) for e in bug.clients())
            except AssertionError as error:  # Such as a clean run that failed.
                print(f"{bug.report}: {error}", file=sys.stderr)
                buggy = fixed = "untested"
            print(row_of(bug, buggy, fixed), flush=True)
            if buggy not in ("passes", "untested") and fixed == "passes":
                told_apart.append(bug)
    return told_apart


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="choose reports by a part of their names")
    parser.add_argument("--quick", action="store_true", help="run only each report's scenario")
    parser.add_argument("--jobs", type=int, default=3, help="how many commands run at once")
    options = parser.parse_args()
    chosen = chosen_bugs(parser, options.words, BUGS)
    told_apart = survey(chosen, options)
    frameworks = sum(bug.package not in SDKS for bug in told_apart)
    print(f"\n{len(told_apart)} of {len(chosen)} are told apart, {frameworks} in agent frameworks.")
    exit_after_explaining(chosen, told_apart)


if __name__ == "__main__":
    main()
