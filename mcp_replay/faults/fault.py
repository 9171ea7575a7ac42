"""The base class of all kinds of fault. docs/architecture.md says how to add a kind."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import msgspec

from mcp_replay.faults.call import FaultedCall
from mcp_replay.journal import Sent
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.message import Message

Side = Literal["client", "server"]
# Three for each side, from the mildest.
ClientFaultClass = Literal["harmless", "failure", "violation"]
FaultClass = Literal[ClientFaultClass, "legal", "quirk", "broken"]
# Whether the server's answer still reaches the client. Only a lenient client reads a damaged one.
AnswerFate = Literal["delivered", "damaged", "lost"]

TRANSPORT_NAMES: dict[Transport, str] = {
    "stdio": "stdio",
    "http": "Streamable HTTP",
    "sse": "HTTP+SSE",
}


class Fault(msgspec.Struct):
    """A kind is a subclass: its fields are its settings, and its docstring is its manual.

    It defines `alter` to change the server's answer, or `short_circuit` to act without the server.
    """

    side: ClassVar[Side] = "client"  # The one that it is aimed at.
    usual_class: ClassVar[FaultClass] = "failure"
    harmless_variant: ClassVar[str] = ""  # If set, any other `variant` is a failure.
    methods: ClassVar[tuple[str, ...]] = ("tools/call",)  # The default, if `when` names no method.
    only_methods: ClassVar[tuple[str, ...]] = ()  # Set if it cannot apply to other methods.
    transports: ClassVar[tuple[Transport, ...]] = ("stdio", "http", "sse")
    era: ClassVar[Era | None] = None
    needs: ClassVar[str] = ""  # For the docs: what else the fault needs in order to fire.
    needs_request: ClassVar[bool] = True  # False if it also fits a notification, GET or DELETE.
    needs_result: ClassVar[bool] = False
    needs_complete: ClassVar[bool] = False  # Its result must be no task, and ask for no input.
    needs_stream: ClassVar[bool] = False  # Over HTTP, a JSON answer is turned into a stream.
    loses_answer: ClassVar[bool] = False  # Hides event ids, so that the client cannot resume.
    awaits_cancellation: ClassVar[bool] = False
    spoils_stream: ClassVar[bool] = False  # On stdio and HTTP+SSE, no later answer may get through.
    # The rest says what `chaos` may expect of a client afterwards.
    usual_fate: ClassVar[AnswerFate | None] = None  # By default, only a harmless fault delivers.
    # What a harmless fault may do to the output of a correct client that prints all that it gets.
    output_effect: ClassVar[Literal["none", "adds", "adds_block", "changes"]] = "none"
    is_reason_to_stop: ClassVar[bool] = False  # A client that goes on after failures may stop here.
    ends_session: ClassVar[bool] = False  # The client has to open a new one.
    refuses_exit: ClassVar[bool] = False  # The client has to kill the server.
    proof_of_reading: ClassVar[str] = ""  # A client that prints this has read the damaged answer.

    @classmethod
    def kind(cls) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def manual(cls) -> str:
        return " ".join((cls.__doc__ or "").split())

    @property
    def reaches_server(self) -> bool:
        return type(self).short_circuit is Fault.short_circuit

    def class_in(self, era: Era | None) -> FaultClass:
        if not self.harmless_variant:
            return self.usual_class
        return "harmless" if getattr(self, "variant", "") == self.harmless_variant else "failure"

    def is_harmful(self, era: Era | None = None) -> bool:
        return self.class_in(era) != "harmless"

    def answer_fate(self) -> AnswerFate:
        return self.usual_fate or ("lost" if self.is_harmful() else "delivered")

    def may_end_connection(self, transport: Transport) -> bool:
        """Whether a correct client may be unable to make further calls afterwards."""
        return self.spoils_stream and transport != "http"

    def delay(self) -> float:
        """The seconds for which each firing holds a correct client up."""
        return 0

    def capabilities(self, opening: Message) -> dict[str, dict[str, Any]]:
        """What the answer to this opening must also declare, for the fault to be legal."""
        return {}

    def objection(self, call: FaultedCall) -> str | None:
        """Why the fault cannot apply to this request, or None if it can."""
        return None

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        return None

    def short_circuit(self, call: FaultedCall) -> None:
        raise NotImplementedError

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        raise NotImplementedError

    def suits(self, method: str) -> bool:
        return method in self.only_methods or not self.only_methods

    def misfit(self, transport: Transport, era: Era | None) -> str | None:
        """Why it can never apply on this transport or in this era."""
        # Under `proxy`, these are the client's, whichever side the fault is aimed at.
        who = "the client" if self.side == "client" else "the session"
        if transport not in self.transports:
            wanted = " or ".join(TRANSPORT_NAMES[each] for each in self.transports)
            return f"it needs {wanted}, and {who} is on {TRANSPORT_NAMES[transport]}"
        if era is not None and self.era not in (None, era):
            return f"it needs the {self.era} era, and {who} is in the {era} era"
        return None

    def misfit_for(self, sent: Sequence[Sent]) -> str | None:
        """Why it can never apply to a client that sends these messages."""
        return None
