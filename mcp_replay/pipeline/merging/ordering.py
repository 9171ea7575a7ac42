"""Puts lines back in their old order, where the new order was only a matter of chance.

That goes for answers with nothing else between them, and for HTTP heads and listening streams.
Requests, and all that the server says by itself, stay where the new recording has them.
"""

import heapq
from collections import Counter, defaultdict

from mcp_replay.pipeline.merging.entries import TakeLine
from mcp_replay.pipeline.merging.pairing import Lines, Pairs
from mcp_replay.protocol.http import RESUME_HEADER


def in_old_order(new: Lines, pairs: Pairs) -> Lines:
    followers: defaultdict[TakeLine, Lines] = defaultdict(list)
    waiting, ranks, rank = Counter[TakeLine](), {}, -1
    for each, earlier in _predecessors(new).items():
        rank = pairs[each].place if each in pairs else rank
        ranks[each], waiting[each] = (rank, each.place), len(earlier)
        for other in earlier:
            followers[other].append(each)
    ready = sorted(ranks[each] for each in new if not waiting[each])
    ordered = []
    while ready:
        ordered.append(new[heapq.heappop(ready)[1]])
        for each in followers[ordered[-1]]:
            waiting[each] -= 1
            if not waiting[each]:
                heapq.heappush(ready, ranks[each])
    return ordered


def _predecessors(new: Lines) -> dict[TakeLine, Lines]:
    """The lines that each one must follow."""
    found: dict[TakeLine, Lines] = {}
    exchanges: dict[tuple[int, int | None], Lines] = {}
    openings: dict[int, TakeLine] = {}  # The answer to each session's `initialize`.
    last_fixed: Lines = []
    answers: Lines = []  # Since that line.
    for each in new:
        line = each.line
        own = exchanges.setdefault((line.session, line.exchange), [])
        found[each] = own[-1:]
        own.append(each)
        if line.session in openings and _is_loose(each, own[0]):
            found[each].append(openings[line.session])
        elif line.sender == "server" and line.exchange is not None and each.kind == "response":
            found[each] += last_fixed
            answers.append(each)
            if own[0].method == "initialize":
                openings[line.session] = each
        else:
            found[each] += last_fixed + answers
            last_fixed, answers = [each], []
    return found


def _is_loose(entry: TakeLine, opener: TakeLine) -> bool:
    line, http = entry.line, opener.line.http
    if line.exchange is None or entry.method:
        return False
    if http is not None and http.method == "GET":
        return RESUME_HEADER not in http.headers
    is_head = line.http is not None and line.http.status is not None
    return is_head and line.end is None and entry.message is None
