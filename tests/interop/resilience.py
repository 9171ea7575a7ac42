"""Puts the current clients through the catalogue, and prints what docs/resilience.md reports.

Words on the command line choose clients by their names.
"""

import sys

from tests.interop.releases import TYPESCRIPT, TYPESCRIPT_2, ordinary_program
from tests.support.chaos import chaos_report
from tests.support.processes import ROOT

CLIENTS = [
    ("mcp", "1.30.0", "handshake"),
    ("mcp", "2.4.1", "handshake"),
    ("mcp", "2.4.1", "stateless"),
    ("fastmcp", "4.2.11", "stateless"),
    (TYPESCRIPT, "1.32.3", "handshake"),
    (TYPESCRIPT_2, "2.6.0", "handshake"),
    (TYPESCRIPT_2, "2.6.0", "stateless"),
]
WAYS = {"stdio": "{command}", "http": "{url}"}


def failures(package, version, era, transport):
    """The number of runs that were judged, and the scenarios that fail, by their cause."""
    output = ROOT / f"build/resilience/{package.rpartition('/')[2]}-{version}-{era}-{transport}"
    options = "--continues", "--clean-exit", 3, "--output", output
    client = [*ordinary_program(package, version), era, WAYS[transport]]
    report = chaos_report(
        *options, "--report-html", output / "report.html", client=client, server=["demo"]
    )
    by_cause = {}
    for each in (report["clean_run"], *report["results"]):
        if each["pass"] is False:
            for cause in [one["name"] for one in each["findings"] if not one["warning"]]:
                by_cause.setdefault(cause, []).append(f"`{each['scenario']}`")
    return sum(each["pass"] is not None for each in report["results"]), by_cause


if __name__ == "__main__":
    print("| Client | Era | Transport | Runs | Failures |\n|---|---|---|---|---|")
    for package, version, era in CLIENTS:
        for transport in WAYS:
            if any(word in f"{package} {version}" for word in sys.argv[1:] or [""]):
                runs, by_cause = failures(package, version, era, transport)
                cells = [f"**{cause}**: {', '.join(names)}" for cause, names in by_cause.items()]
                setup = f"`{package}` {version} | {era} | {transport} | {runs}"
                print(f"| {setup} | {'. '.join(cells) or 'None'} |", flush=True)
