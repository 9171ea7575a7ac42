"""The checks of whether the server lives, serves, and ends when it should."""

import re
from collections.abc import Iterator

from mcp_replay.chaos.checks.endings import crash_of
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos_server.checks.case import ServerCase
from mcp_replay.raw_client.call import RawCall

_SIGPIPE = 13  # The usual end of a program whose stdout is closed. Windows has no name for it.
# What HTTP servers log for an exception that the application has not caught.
UNCAUGHT = re.compile(r"Exception in ASGI application|Error in ASGI Framework|http: panic serving")


def crashed(case: ServerCase) -> Iterator[Finding]:
    fate = case.fate
    cause = crash_of(fate.status, fate.log, ()) if fate.status is not None else None
    if fate.has_died and not _has_closed_in_good_order(case):
        ending = "stopped listening" if case.script.manners.transport != "stdio" else "hung up"
        if fate.status is not None:
            ending = f"died: {cause}" if cause else f"exited with status {fate.status}"
        expected = "ends at most the request or the HTTP session that is at fault"
        yield Finding(f"it {ending}", case.story(), expected)
    elif cause and fate.is_end_judged and fate.status not in (-_SIGPIPE, 128 + _SIGPIPE):
        expected = "exits in good order when its client goes away, whatever it is doing"
        yield Finding(f"it ended with {cause}", case.story(), expected)
    elif has_uncaught_departure(case) and "uncaught" not in case.script.usual_findings:
        expected = "takes a lost connection as an ordinary event"
        yield Finding("it met the departure with an uncaught exception", case.story(), expected)


def has_uncaught_departure(case: ServerCase) -> bool:
    return any(each.is_departure for each in case.fired) and bool(UNCAUGHT.search(case.fate.log))


def _has_closed_in_good_order(case: ServerCase) -> bool:
    fate, may_end = case.fate, any(each.may_end_server for each in case.fired)
    if not may_end or case.script.manners.transport != "stdio" or fate.status is None:
        return False
    return crash_of(fate.status, fate.log, ()) is None


def stuck(case: ServerCase) -> Iterator[Finding]:
    for call in case.unmet():
        if call.duty != "react" and not call.is_throttled:
            where = "" if call.client == "client 1" else f" of {call.client}"
            yield Finding(
                f"{call.label}{where} {outcome_of(call)}",
                case.story(call),
                "answers a good request as it did in the clean run, whatever came before it",
                cause="silence" if call.answer is None or call.is_overdue else "error",
            )
            return
    for group in case.seen.groups:
        for call, alone in group.alone.items():
            is_good = call.duty == "answer" and call.step is not None and call.step.succeeds
            if is_good and alone.has_succeeded and not call.has_succeeded:
                yield Finding(
                    f"{call.label} failed beside other calls, and succeeds by itself",
                    case.story(call, alone),
                    "answers a call in the same way when others come at the same time",
                    cause="error",
                )
                return


def outcome_of(call: RawCall) -> str:
    if call.is_overdue:
        return f"got no answer in {call.seconds:.0f} s (see --timeout)"
    if call.status >= 300:
        return f"got HTTP {call.status}"
    return "got no answer" if call.answer is None else "got an error"


def orphan(case: ServerCase) -> Iterator[Finding]:
    fate = case.fate
    after = f"{fate.waited:.0f} s after its stdin had closed (--timeout)"
    if fate.is_server_left:
        expected = "exits at the end of its stdin, since no signal comes if the client has died"
        yield Finding(f"it was still running {after}", case.story(), expected)
    elif fate.children_left:
        yield Finding(
            f"it had exited, and left children running {after}",
            case.story(),
            "ends the processes that it has started before it exits",
            details=[f"still running: {', '.join(fate.children_left[:10])}"],
        )
