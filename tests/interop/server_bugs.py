"""Whether `chaos-server` tells a release with a public bug from the one that fixes it.

Both releases get the same command, with the ready scenario that fits the report. Prints the table
in docs/server-survey.md.
"""

import argparse
import json
import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import yaml

from tests.interop.bug_reports import chosen_bugs, exit_after_explaining
from tests.interop.peers import HERE
from tests.interop.public_servers import PATHS, serving_site
from tests.interop.releases import TYPESCRIPT, installed, ordinary_server
from tests.support.processes import ROOT, run_cli

OUTPUT = ROOT / "build/server-bugs"
BEHIND_GATEWAYS = TYPESCRIPT, "1.32.3"
# Most of the time goes into starting servers, so both languages keep their compiled code.
CACHES = {"PYTHONDONTWRITEBYTECODE": "", "NODE_COMPILE_CACHE": str(OUTPUT / "node-cache")}


class Bug(NamedTuple):
    report: str
    client: str  # What the client does.
    effect: str
    package: str
    buggy: str  # A version, and any further requirements.
    fixed: str
    transport: str
    # The arguments of the ordinary server. Those of a packaged server begin with -m or with
    # node_modules/, and may hold {python} and {ordinary}, a server for a gateway to wrap.
    server: str
    scenario: str  # The ready one that fits the report.
    calls: str = "--tool slow --tool-args seconds=0.5"  # It may hold {site} and {root}.
    fixed_package: str | None = None
    as_of: str | None = None  # Nothing newer is installed.
    why_not: str = ""  # Why `chaos-server` cannot tell the two apart.

    def releases(self):
        return (self.package, self.buggy), (self.fixed_package or self.package, self.fixed)

    def command(self, package, release):
        """It installs what it needs."""
        folder = installed(package, *release.split(), as_of=self.as_of)
        python = folder / "bin/python"
        if self.server.startswith("-m "):
            start, ordinary = [python], HERE / "servers/ordinary.py"
        elif self.server.startswith("node_modules/"):
            node = ["node", "--import", HERE / "servers/loopback_port.js"]
            port = [] if self.transport == "stdio" else ["PORT={port}"]
            start = ["env", "-C", folder, *port, *node]
            ordinary = ordinary_server(*BEHIND_GATEWAYS)[1]
        else:
            start, ordinary = ordinary_server(package, *release.split(), as_of=self.as_of), None
        words = self.server.format(python=python, ordinary=ordinary, port="{port}")
        return [*start, *shlex.split(words)]

    def outcome(self, package, release, site):
        options = shlex.split(self.calls.format(site=site, root=ROOT))
        if self.transport != "stdio":
            options += ["--url", "http://127.0.0.1:{port}" + PATHS[self.transport]]
        options += ["--faults", self.scenario, "-f", "json"]
        command = self.command(package, release)
        done = run_cli("chaos-server", *options, "--", *command, env=os.environ | CACHES)
        OUTPUT.mkdir(parents=True, exist_ok=True)
        name = re.sub(r"[^\w.]+", "-", f"{self.report} {release}")
        (OUTPUT / f"{name}.json").write_bytes(done.stdout)
        (OUTPUT / f"{name}.log").write_text(done.stderr)
        return outcome_of(json.loads(done.stdout or "{}").get("results", []))


BUGS = {
    each["report"]: Bug(**each) for each in yaml.safe_load((HERE / "server_bugs.yaml").read_text())
}


def outcome_of(results):
    """`passes`, `untested`, or the findings for which the scenario fails, in any era."""
    names = dict.fromkeys(finding["name"] for each in results for finding in each["findings"])
    if names:
        return ", ".join(f"`{name}`" for name in names)
    return "passes" if any(each["verdict"] == "survived" for each in results) else "untested"


def is_told_apart(buggy, fixed):
    return buggy not in ("passes", "untested") and fixed == "passes"


def row_of(bug, buggy, fixed):
    package = bug.package.rpartition("/")[2].removeprefix("npm:")
    releases = f"`{package}` {bug.buggy.split()[0]} → {bug.fixed.split()[0]}"
    cells = bug.report, bug.client, releases, f"`{bug.scenario}`, {bug.transport}", buggy, fixed
    return f"| {' | '.join(cells)} |"


def survey(bugs, jobs):
    """Prints the table, and returns the bugs that are told apart."""
    told_apart = []
    with ThreadPoolExecutor(jobs) as pool, serving_site() as site:
        # An installation would starve the servers that run beside it.
        list(pool.map(lambda bug: [bug.command(*each) for each in bug.releases()], bugs))
        runs = [[pool.submit(bug.outcome, *each, site) for each in bug.releases()] for bug in bugs]
        print("| Report | The client | Releases | Scenario | Buggy | Fixed |\n" + "|---" * 6 + "|")
        for bug, pair in zip(bugs, runs, strict=True):
            outcomes = [each.result() for each in pair]
            print(row_of(bug, *outcomes), flush=True)
            if is_told_apart(*outcomes):
                told_apart.append(bug)
    return told_apart


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="choose reports by a part of their names")
    parser.add_argument("--jobs", type=int, default=4, help="how many commands run at once")
    options = parser.parse_args()
    chosen = chosen_bugs(parser, options.words, BUGS)
    told_apart = survey(chosen, options.jobs)
    print(f"\n{len(told_apart)} of {len(chosen)} are told apart.")
    exit_after_explaining(chosen, told_apart)


if __name__ == "__main__":
    main()
