"""The server's questions."""

from typing import TYPE_CHECKING

from mcp_replay.faults.server.changes import with_fields
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.server.objections import objection_to_question
from mcp_replay.protocol import names
from mcp_replay.protocol.message import Message, error_response, result_response
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.raw_client.steps import Step

if TYPE_CHECKING:
    from mcp_replay.faults.server.relayed import RelayedCall
    from mcp_replay.faults.server.turn import Turn

_USER_REJECTED = -1


class _OnQuestion(ServerFault):
    needs = "a call in which the server asks a question"

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        return objection_to_question(step)


class DeclineQuestion(_OnQuestion):
    """The user declines the server's question, and the next time dismisses it. In the handshake
    era, the client answers a third time with an error. A request for a model's reply always gets
    that error.
    """

    differs_by_era = ("stdio", "http")

    async def play(self, turn: "Turn") -> None:
        client, usual = turn.client, turn.client.reply_to
        # A stateless client has no way to send an error.
        errors = [""] if client.manners.era == "handshake" else []
        for action in ("decline", "cancel", *errors):

            async def refuse(question: Message, action: str = action) -> Message | None:
                return refusal_of(question, action) or await usual(question)

            client.reply_to = refuse
            await client.demand((await client.perform(turn.step, "answer"))[-1])
        client.reply_to = usual

    def relay(self, call: "RelayedCall") -> None:
        def decline() -> None:
            refusal = refusal_of(call.question, "decline")
            assert refusal is not None
            call.add(refusal)

        replies = as_object(call.step.params.get("inputResponses"))
        declined = {
            key: {"action": "decline"} for key, e in replies.items() if "action" in as_object(e)
        }
        if declined:  # In the stateless era, the client has been asked already.
            params = call.step.params | {"inputResponses": replies | declined}
            call.forward(with_fields(call.exchange, params=params))
        else:
            call.forward_and_act("question", decline)


def refusal_of(question: Message, action: str) -> Message | None:
    """With no `action`, it is an error. None for a question that no person answers."""
    if question.method == names.ELICIT and action:
        return result_response(question.id, {"action": action})
    if question.method in (names.ELICIT, names.SAMPLE):
        return error_response(question.id, _USER_REJECTED, "User rejected the request")
    return None


class IgnoreQuestion(_OnQuestion):
    """The client never answers the server's question, and goes on with its other requests."""

    era = "handshake"

    async def play(self, turn: "Turn") -> None:
        await turn.asking()
        turn.note("never answers")
        turn.repeats_step = False
        turn.seen.has_changed_data |= not turn.step.is_read
        await turn.still_answers()

    def relay(self, call: "RelayedCall") -> None:
        call.forward_and_act("question", lambda: call.give_up("ignored the question of"))
