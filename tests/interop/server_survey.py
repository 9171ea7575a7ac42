"""Puts the current SDKs and popular servers through `chaos-server`, with all the ready scenarios.

Prints the failed runs of each, and keeps its report under build/public-servers.
"""

import argparse
import json
import sys

from tests.interop import public_servers
from tests.interop.public_servers import load_servers, plan_launch, reset_data
from tests.support.processes import run_cli


def report_of(server, site):
    reset_data(server)
    recording = public_servers.record(server, plan_launch(server, site))
    assert recording.returncode == 0, f"{recording.stdout.decode()}{recording.stderr}"
    reset_data(server)
    launch = plan_launch(server, site, port="{port}")
    options = ["--allow-writes", "-f", "json"]
    if launch.url is not None:
        options += ["--url", launch.url, "--transport", server.transport]
    done = run_cli("chaos-server", server.cassette, *options, "--", *launch.command)
    (server.output / "report.json").write_bytes(done.stdout)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def lines_of(server, report):
    results = [report["clean_run"], *report["results"]]
    tested = [each for each in results if each["pass"] is not None]
    yield f"{server.name} {server.version}: {len(tested)} runs {report.get('error', '')}".strip()
    for each in results:
        for finding in each["findings"]:
            yield f"  {each['scenario']}, {each['era']}: {finding['name']}: {finding['summary']}"


def main():
    servers = load_servers()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, all")
    names, is_whole = parser.parse_args().names, True
    for name in names:
        if name not in servers:
            parser.error(f"{name} is not one of {', '.join(servers)}")
    with public_servers.serving_site() as site:
        for name in names or servers:
            try:
                report = report_of(servers[name], site)
            except AssertionError as error:
                report = {"error": error}
                print(f"{name}: {error}", file=sys.stderr, flush=True)
            else:
                print(*lines_of(servers[name], report), sep="\n", flush=True)
            is_whole &= "error" not in report
    sys.exit(not is_whole)


if __name__ == "__main__":
    main()
