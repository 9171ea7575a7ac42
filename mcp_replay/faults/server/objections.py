"""Why a fault cannot fire at a step."""

from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import TRANSPORT_NAMES
from mcp_replay.protocol.exchange import Transport
from mcp_replay.raw_client.steps import Step

# A quicker call may have ended, or not have begun, when the fault comes.
SLOW_SECONDS = 0.05
NEEDS_SLOW_CALL = (
    "it needs a call that takes 50ms or longer. Record one, or add one with "
    "--tool NAME --tool-args KEY=VALUE"
)


class NotFired(Exception):
    """The fault could not do what it is for. The text says why."""


def objection_to_running(step: Step) -> str | None:
    return None if step.shortest >= SLOW_SECONDS and not step.is_opening else NEEDS_SLOW_CALL


def objection_to_repeating(step: Step) -> str | None:
    if step.is_repeatable:
        return None
    return "it needs a call that can be repeated: a read, or one that is named by --tool"


def objection_to_question(step: Step) -> str | None:
    return None if step.asks else "it needs a call in which the server asks the client a question"


def objection_to_relaying(call: FaultedCall, transports: tuple[Transport, ...]) -> str | None:
    """For what `proxy` cannot carry from one transport to another."""
    if call.transport == call.shared.live_transport and call.transport in transports:
        return None
    return f"it needs both the client and the server on {TRANSPORT_NAMES[transports[0]]}"


def objection_to_renumbering(call: FaultedCall) -> str | None:
    """With the id of a request that is under way, we could not tell their answers apart."""
    is_taken = call.session.relayed or call.session.has_spent_id
    return "an earlier request is still under way" if is_taken else None
