"""Refuses the takes that were recorded from another server, or that need a variable."""

from collections.abc import Collection

import msgspec

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.reader import Cassette, Take
from mcp_replay.cassette.servers import describe, similarity
from mcp_replay.cassette.variables import variables_in
from mcp_replay.errors import UsageError
from mcp_replay.redaction.variables import Variables
from mcp_replay.utils.option_style import OptionStyle


def usable_part(
    cassette: Cassette,
    server: ServerDescription | None,
    variables: Variables,
    *,
    test: str,
    needs_values: bool,
    style: OptionStyle,
) -> Cassette:
    """The cassette without those takes. It is an error if the client would have needed them."""
    own = [each for each in cassette.takes if test and each.settings.test == test]
    foreign = {
        each
        for each in cassette.takes
        if server and each.server and not each.settings.imported  # It may be from production.
        if similarity(each.server, server) is None
    }
    expected = own or cassette.takes
    if server is not None and expected and foreign.issuperset(expected):
        raise _other_server(cassette, expected[-1], server, style)
    lacking = {
        take: names.difference(variables.names) for take, names in variables_in(cassette).items()
    }
    unfilled = {take for take, names in lacking.items() if names and needs_values}
    for take in expected:
        if take in unfilled and take not in foreign:
            raise _no_value(cassette, min(lacking[take]), variables, style)
    return without_takes(cassette, foreign | unfilled)


def _other_server(
    cassette: Cassette, take: Take, server: ServerDescription, style: OptionStyle
) -> UsageError:
    assert take.server is not None
    mode, variable = style.setting("record_mode", "all"), style.name_of("vars")
    return UsageError(
        f"{cassette.path} was recorded from another server: {describe(take.server)}, not "
        f"{describe(server)}. To record again, use {mode}, or delete the cassette. If only a "
        f"value differs from run to run, also name it with {variable}"
    )


def _no_value(
    cassette: Cassette, name: str, variables: Variables, style: OptionStyle
) -> UsageError:
    option = style.setting("vars", {name: "VALUE"})
    problem = f"{cassette.path} was recorded with the variable {name}, which has no value"
    needed = {each for take in cassette.takes for each in take.settings.vars}
    if unknown := [each for each in variables.names if each not in needed]:
        problem += f", and not with {', '.join(unknown)}"
    return UsageError(f"{problem}. Give {option}")


def without_takes(cassette: Cassette, takes: Collection[Take]) -> Cassette:
    if not takes:
        return cassette
    return msgspec.structs.replace(
        cassette,
        takes=[each for each in cassette.takes if each not in takes],
        sessions=[each for each in cassette.sessions if each.take not in takes],
        events=[each for each in cassette.events if each.session.take not in takes],
    )
