"""The checks in their order, and a run of them."""

import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from mcp_replay.client.link import NoAnswerError, TimedOutError
from mcp_replay.client.questions import DeclinedError
from mcp_replay.client.unwrapping import RefusedError
from mcp_replay.client.watching import problem_with
from mcp_replay.conform import feature_checks as features
from mcp_replay.conform import probes
from mcp_replay.conform import protocol_checks as protocol
from mcp_replay.conform.cancellation import cancellation
from mcp_replay.conform.outcomes import Failure, Outcome, Skip, Verdict
from mcp_replay.conform.server_under_test import ServerUnderTest, Subject
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import HANDSHAKE_VERSIONS

Check = Callable[[ServerUnderTest], Awaitable[None]]

OPENING = "initialize"

CHECKS: dict[str, Check] = {
    OPENING: protocol.opening,
    "version.negotiation": protocol.version_negotiation,
    "ping": protocol.ping,
    "tools.list": partial(features.whole_list, "tools/list"),
    "tools.schemas": features.tool_schemas,
    "tools.call": features.tool_call,
    "tools.call.isError": features.tool_error,
    "resources.list": partial(features.whole_list, "resources/list"),
    "resources.templates.list": partial(features.whole_list, "resources/templates/list"),
    "resources.read": features.resources_read,
    "resources.subscribe": features.resources_subscribe,
    "prompts.list": partial(features.whole_list, "prompts/list"),
    "prompts.get": features.prompts_get,
    "completion.complete": features.completion,
    "logging.setLevel": features.logging,
    "subscriptions.listen": features.subscriptions,
    "tasks.get": features.tasks,
    "pagination": features.pagination,
    "errors.method": protocol.unknown_method,
    "errors.resource": protocol.unknown_resource,
    "errors.prompt": protocol.unknown_prompt,
    "errors.meta": protocol.missing_meta,
    "ids": protocol.id_echo,
    "cancellation": cancellation,
    "http": protocol.http_framing,
    # These three inspect the whole session, and the last two close it.
    "messages": protocol.messages,
    "stdout": protocol.clean_stdout,
    "eof": protocol.exit_at_eof,
}

PROBES: dict[str, Check] = {
    "cross-origin": probes.cross_origin,
    "dns-rebind": probes.dns_rebind,
    "content-type": probes.content_type,
    "origin-header": probes.origin_header,
    "mcp-method-headers": probes.method_headers,
    "seterror-content": features.tool_error,
}


async def run_checks(
    subject: Subject, checks: Mapping[str, Check], *, in_each_era: bool
) -> list[Outcome]:
    outcomes = {name: Outcome(name) for name in checks}
    tested = ServerUnderTest(subject, subject.settings.version)
    await _run_era(tested, checks, outcomes)
    if in_each_era and subject.settings.version is None and tested.is_open and tested.is_stateless:
        handshake = ServerUnderTest(subject, HANDSHAKE_VERSIONS[-1])
        await _run_era(handshake, checks, outcomes, is_optional=True)
    for outcome in outcomes.values():
        for verdict in outcome.verdicts.values():
            verdict.reason = subject.redactor.text(verdict.reason)
    return sorted(outcomes.values(), key=lambda each: each.name != OPENING)


async def _run_era(
    tested: ServerUnderTest,
    checks: Mapping[str, Check],
    outcomes: dict[str, Outcome],
    *,
    is_optional: bool = False,
) -> None:
    try:
        await tested.open()
    except (BadAnswerError, NoAnswerError) as error:
        await tested.close()
        if not (is_optional and _means_other_era(error)):
            version = tested.session.settings.version or "any"
            for outcome in outcomes.values():
                outcome.verdicts[version] = Skip("no session could be opened")
            sent = next(filter(None, map(problem_with, tested.others)), None)
            reason = f"a good request failed: {error}" + (f". It sent {sent}" if sent else "")
            failure = Failure(reason, next(iter(error.details), None))
            outcomes.setdefault(OPENING, Outcome(OPENING)).verdicts[version] = failure
        return
    try:
        for name, check in checks.items():
            began = time.monotonic()
            outcomes[name].verdicts[tested.version] = await _verdict(check, tested)
            outcomes[name].seconds += time.monotonic() - began
    finally:
        await tested.close()


async def _verdict(check: Check, tested: ServerUnderTest) -> Verdict:
    try:
        await check(tested)
    except Verdict as verdict:
        return verdict
    except DeclinedError as declined:
        return Skip(str(declined))
    except (BadAnswerError, NoAnswerError) as error:
        is_miss = isinstance(error, RefusedError) and error.code == names.MISS
        return Skip(str(error)) if is_miss else Failure(str(error))
    return Verdict()


def _means_other_era(error: Exception) -> bool:
    """A stateless server refuses a handshake in any way that it likes."""
    return isinstance(error, RefusedError | NoAnswerError) and not isinstance(error, TimedOutError)
