"""Applies one rule to one exchange, from the check that it fits to the end of the reply."""

from asyncio import CancelledError, shield

from mcp_replay.faults import forging
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.counters import Counters
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.scenario.format import Rule
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.server.relayed import RelayedCall
from mcp_replay.protocol.exchange import Session
from mcp_replay.protocol.message import Message
from mcp_replay.utils.terminal import shorten


def applies(rule: Rule, call: FaultedCall, counters: Counters) -> bool:
    reason = _objection_to_request(rule.fault, call)
    if reason is not None:
        counters.note_objection(rule, reason)
    return reason is None


def _objection_to_request(fault: Fault, call: FaultedCall) -> str | None:
    if reason := fault.misfit(call.transport, call.era):
        return reason
    if call.request.kind == "batch":
        return "faults leave batches alone"
    if call.request.kind != "request" and (fault.needs_request or fault.reaches_server):
        return f"{call.exchange.method or 'that'} is not a request, so there is no answer to change"
    if not fault.suits(call.exchange.method):
        return f"it needs {' or '.join(fault.only_methods)}"
    if fault.needs_stream and not call.takes_streams:
        return "the client accepts no event stream"
    return fault.objection(call)


async def alter(rule: Rule, call: FaultedCall, counters: Counters) -> None:
    fault = rule.fault
    try:
        answer = await shield(call.answer)  # Hold the answer back even if this task is cancelled.
        reason = await _objection_to_answer(fault, call, answer) if answer else None
    except CancelledError:
        counters.note_objection(rule, "the call ended before its answer", was_chosen=True)
        raise
    if answer is not None and reason is None:
        if call.shared.on_server_answer is not None:
            call.shared.on_server_answer(call.exchange, answer)
        note(rule, call, counters)
        if fault.needs_stream:
            call.open(as_stream=True)
        await fault.alter(call, answer)
    else:
        counters.note_objection(rule, reason or "the server sent no answer", was_chosen=True)
        if answer is not None:
            call.send_answer(answer)
    call.finish(call.source_ending)


def relay(rule: Rule, call: FaultedCall, server: Session, counters: Counters) -> None:
    """For a fault that is aimed at the server."""

    def abandon() -> None:
        call.leave()
        server.abandon(relayed.sent)
        relayed.end()

    def on_end(why_unfired: str | None) -> None:
        del call.session.relayed[call.exchange]
        if why_unfired is not None:
            counters.note_objection(rule, why_unfired, was_chosen=True)

    assert isinstance(rule.fault, ServerFault)
    relayed = RelayedCall(call, server, lambda: note(rule, call, counters), on_end)
    call.session.relayed[call.exchange] = abandon
    rule.fault.relay(relayed)


async def _objection_to_answer(fault: Fault, call: FaultedCall, answer: Message) -> str | None:
    if fault.needs_result and not isinstance(forging.fields_of(answer).get("result"), dict):
        return "the answer is not a result"
    if fault.needs_complete and not forging.is_complete(answer):
        return "the result is not complete"
    if fault.needs_stream and call.head is not None and not call.head.is_ok:
        return "the answer is an HTTP error"
    return await fault.objection_to_answer(call, answer)


def note(rule: Rule, call: FaultedCall, counters: Counters) -> None:
    label = call.request.label or call.exchange.method
    if call.request.id:
        label += f" (id {call.request.id.decode(errors='replace')})"
    if rule.when.server:
        label += f" of {call.shared.server}"
    fault_class = rule.fault.class_in(call.era)
    counters.note_firing(rule, fault_class, shorten(label, 200), call.exchange.name)
