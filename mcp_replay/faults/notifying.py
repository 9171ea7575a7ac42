"""What the faults that send progress or logs have in common."""

from mcp_replay.faults import forging
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import Fault
from mcp_replay.protocol import names


class NotifyingFault(Fault):
    """Sends `forging.allowed_notification`, where the server may."""

    output_effect = "adds"
    usual_class = "harmless"
    needs = "a progress token, or a server that declares logging (and, if stateless, a logLevel)"
    needs_stream = True

    def objection(self, call: FaultedCall) -> str | None:
        allowed = forging.allowed_notification(call)
        if allowed is None:
            return f"it needs {self.needs}"
        if allowed.method == names.LOG and call.request.method == names.LISTEN:
            return "a subscription may not carry logs"
        if allowed.method == names.LOG and call.request.method == names.PROBE:
            return "the server has yet to declare logging"
        if allowed.method == names.LOG and call.lacks_capability("logging"):
            return "the server has not declared logging"
        return None
