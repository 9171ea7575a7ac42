"""Whether `chaos`, with no options, tells a release with a public bug from the one that fixes it.

The buggy release gets the plain command, with all the ready scenarios. It must fail the one that
fits the report, and the fixed release, which gets only that one, must pass it.
Prints the table in docs/resilience.md.
"""

import argparse
import datetime
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import yaml

from tests.interop.peers import HERE
from tests.interop.releases import SDKS, ordinary_program
from tests.support.chaos import chaos_report
from tests.support.processes import ROOT

OUTPUT = ROOT / "build/known-bugs"
PLACES = {"stdio": "{command}", "http": "{url}", "sse": "{url}"}
LONGEST_COMMAND = 1800


class Command(NamedTuple):
    """One `chaos` command. Reports about the same release share it."""

    package: str
    release: str
    as_of: datetime.date | None
    transport: str
    scenario: str | None  # None for all of them.

    def client(self):
        program = ordinary_program(self.package, *self.release.split(), as_of=self.as_of)
        return [*program, "handshake", PLACES[self.transport]]

    def report(self, *, resume=False):
        name = re.sub(r"[^\w.]+", "-", " ".join(str(each) for each in self if each)).strip("-")
        saved = OUTPUT / f"{name}.json"
        if resume and saved.exists():
            return json.loads(saved.read_text())
        options = ["--output", OUTPUT / name]
        if self.transport == "sse":  # No marker selects it.
            options += ["--listen", "sse"]
        if self.scenario:
            options += ["--faults", self.scenario]
        report = chaos_report(
            *options, client=self.client(), server=["demo"], timeout=LONGEST_COMMAND
        )
        OUTPUT.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(report))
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
    why_not: str = ""  # Why `chaos` cannot tell the two apart.

    def commands(self, *, is_quick):
        """For the buggy release and for the fixed one."""
        place = self.as_of, self.transport
        return (
            Command(self.package, self.buggy, *place, self.scenario if is_quick else None),
            Command(self.package, self.fixed, *place, self.scenario),
        )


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


def survey(bugs, options):
    """Prints the table, and returns the reports that are told apart."""
    pairs = {bug: bug.commands(is_quick=options.quick) for bug in bugs}
    commands = dict.fromkeys(command for pair in pairs.values() for command in pair)
    told_apart = []
    with ThreadPoolExecutor(options.jobs) as pool:
        # An installation would starve the clients that run beside it.
        list(pool.map(Command.client, commands))
        reports = {each: pool.submit(each.report, resume=options.resume) for each in commands}
        print("| Report | The server | Releases | Scenario | Buggy | Fixed |\n" + "|---" * 6 + "|")
        for bug, pair in pairs.items():
            try:
                buggy, fixed = (outcome(reports[each].result(), bug.scenario) for each in pair)
            except AssertionError as error:  # Such as a clean run that failed.
                print(f"{bug.report}: {error}", file=sys.stderr)
                buggy = fixed = "untested"
            print(row_of(bug, buggy, fixed), flush=True)
            if buggy not in ("passes", "untested") and fixed == "passes":
                told_apart.append(bug)
    return told_apart


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="choose reports by their names")
    parser.add_argument("--quick", action="store_true", help="run only each report's scenario")
    parser.add_argument("--resume", action="store_true", help=f"use the results in {OUTPUT}")
    parser.add_argument("--jobs", type=int, default=3, help="how many commands run at once")
    options = parser.parse_args()
    if not options.resume:  # Or a later --resume would mix two surveys.
        for saved in OUTPUT.glob("*.json"):
            saved.unlink()
    chosen = [bug for name, bug in BUGS.items() if any(word in name for word in options.words)]
    told_apart = survey(chosen, options)
    frameworks = sum(bug.package not in SDKS for bug in told_apart)
    print(f"\n{len(told_apart)} of {len(chosen)} are told apart, {frameworks} in agent frameworks.")
    others = [bug for bug in chosen if bug not in told_apart]
    for bug in others:
        print(f"Not {bug.report}: {bug.why_not or 'this is unexpected'}")
    sys.exit(not all(bug.why_not for bug in others))


if __name__ == "__main__":
    main()
