"""Puts a careful server through all the ready scenarios again and again. No run may fail.

python -m tests.interop.server_false_alarms [ROUNDS]. The transports run at once, each with eight
jobs, so the machine is busy.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.chaos_server import record_careful, server_report, started


def count_alarms(cassette, transport, rounds):
    runs = untested = alarms = 0
    for _ in range(rounds):
        report = server_report(cassette, "--allow-writes", "--jobs", 8, *started(transport))
        assert "error" not in report, report["stderr"]
        for each in (report["clean_run"], *report["results"]):
            runs += each["pass"] is not None
            if each["verdict"] == "not-triggered":
                untested += 1
                print(f"{transport}: {each['scenario']} did not fire: {each['reason']}", flush=True)
            if each["pass"] is False:
                alarms += 1
                timeline = each["findings"][0]["timeline"]
                print(each["reason"], *timeline, each["reproduce"], sep="\n  ", flush=True)
    print(f"{transport}: {alarms} false alarms in {runs} runs; {untested} more did not fire")
    return alarms


def main():
    rounds = int(sys.argv[1]) if sys.argv[1:] else 7
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        cassette = record_careful(Path(folder, "careful.jsonl"))
        counts = [pool.submit(count_alarms, cassette, e, rounds) for e in ("stdio", "http", "sse")]
        sys.exit(sum(each.result() for each in counts) > 0)


if __name__ == "__main__":
    main()
