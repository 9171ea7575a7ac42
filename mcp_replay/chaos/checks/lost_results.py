"""Finds the results that came in one form only, and that the client has dropped."""

import re

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.reference import masked_lines
from mcp_replay.chaos.requests import Request
from mcp_replay.chaos.words import new_words, words_in
from mcp_replay.faults.kinds.jsonrpc import RpcError
from mcp_replay.faults.kinds.results import LooseOutputSchema, StructuredOnly, TextOnly

_KEY = re.compile(r'"\w+\\*"\s*:')
_ENVELOPE_WORDS = {
    *("result", "resulttype", "complete", "_meta", "iserror", "false"),
    *("content", "structuredcontent", "type", "text"),
}


def lost_results(case: Case) -> list[Request]:
    """Those of which it prints too little."""
    hits = [each for each in case.view.hits if isinstance(each.fault, StructuredOnly | TextOnly)]
    is_spoiled = case.view.has_harmful_fault(besides=(TextOnly, LooseOutputSchema))
    if case.run.status != 0 or not hits or is_spoiled:
        return []
    usual, printed = (words_in(*masked_lines(e.run, case.masks)) for e in (case.clean, case.view))
    lost = [each for each in hits if _is_lost(each, case.clean.counterpart(each), usual, printed)]
    if lost and isinstance(lost[0].fault, TextOnly) and _has_refused(case, lost[0]):
        return []
    return lost


def _is_lost(hit: Request, original: Request | None, usual: set[str], printed: set[str]) -> bool:
    def words_of(request: Request | None, *, with_keys: bool) -> set[str]:
        texts = [each.text for each in request.received if each.is_answer] if request else []
        if not with_keys:
            texts = [_KEY.sub("", each) for each in texts]
        return words_in(*texts) - words_in(hit.sent.text) - _ENVELOPE_WORDS

    def is_mostly_gone(words: set[str]) -> bool:
        """Not all, since a client that shortens a result may cut the other form elsewhere."""
        return len(words - printed) > len(words) / 2

    values = words_of(hit, with_keys=False)
    # A client that prints its tools prints the keys too, with the output schema.
    if is_mostly_gone(usual & words_of(hit, with_keys=True)) or is_mostly_gone(usual & values):
        return True
    # The text may be prose, which says the same in other words.
    prose = usual & (words_of(original, with_keys=False) - values)
    return is_mostly_gone(prose) and not printed & values and not printed - usual


def _has_refused(case: Case, hit: Request) -> bool:
    """Whether the client has taken the result for a failed call, as it may if that is invalid."""
    if new_words(case.run, case.clean.run) - words_in(*(each.text for each in hit.received)):
        return True
    # It has said nothing, but it may keep as quiet about any failed call.
    rule = next(each for each in case.trial.scenario.rules if each.fault == hit.fault)
    failed = case.reference.under_rule(RpcError(), rule.when)
    return failed.run.status == 0 and failed.run.output == case.run.output
