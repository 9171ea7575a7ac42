"""Puts a careful client through the catalogue again and again. No run may fail.

python -m tests.interop.false_alarms [ROUNDS]. The transports run at once, so the machine is busy.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support.chaos import chaos_report, flawed

WAYS = {"stdio": "{command}", "http": "{url}", "sse": "{url}"}
TRAITS = "none", "stateless"


def count_alarms(transport, rounds):
    runs = alarms = 0
    for number in range(rounds):
        client = flawed("none" if transport == "sse" else TRAITS[number % 2], WAYS[transport])
        # In half of the rounds, `chaos` must learn by itself that the client goes on.
        options = "--listen", transport, "--jobs", 8, *["--continues"] * (number // 2 % 2)
        report = chaos_report(*options, client=client)
        for each in (report["clean_run"], *report["results"]):
            runs += each["pass"] is not None
            if each["pass"] is False:
                alarms += 1
                print(f"{each['reason']}\n  {each['reproduce']}", flush=True)
    print(f"{transport}: {alarms} false alarms in {runs} runs ({rounds} rounds)", flush=True)
    return alarms


if __name__ == "__main__":
    rounds = int(sys.argv[1]) if sys.argv[1:] else 20
    with ThreadPoolExecutor() as pool:
        sys.exit(any([*pool.map(count_alarms, WAYS, [rounds] * len(WAYS))]))
