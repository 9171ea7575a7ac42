"""`faults list`, `show`, `check` and `schema`."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Annotated

from mcp_replay.cli.output import Format, print_json, print_lines
from mcp_replay.cli.signatures import Argument, Exit
from mcp_replay.errors import EXIT_BAD_INPUT, UsageError
from mcp_replay.faults.catalogue import as_comments, kind_as_json, kinds_in, summary
from mcp_replay.faults.scenario.loading import load_ready, load_scenario
from mcp_replay.faults.scenario.schema import scenario_schema
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import ready_scenarios
from mcp_replay.utils.terminal import table


def list_scenarios(output: Format = "text") -> None:
    """List the ready scenarios: those for chaos, and those for chaos-server."""
    summaries = [summary(load_ready(name)) for name in ready_scenarios()]
    if output == "json":
        print_json({"scenarios": summaries})
    else:
        columns = itemgetter("name", "aimed_at", "class", "applies_to", "description")
        rows = map(columns, sorted(summaries, key=itemgetter("aimed_at")))
        print_lines(table([("NAME", "AIMED AT", "CLASS", "APPLIES TO", "WHAT HAPPENS"), *rows]))


def show(
    name: Annotated[str, Argument("NAME", "A ready scenario, or a file.")], output: Format = "text"
) -> None:
    """Print a scenario as YAML to save and edit, with the settings of each kind in it."""
    scenario = load_scenario(name)
    text, kinds = scenario.text, kinds_in(scenario)
    if output == "json":
        print_json(summary(scenario) | {"yaml": text, "kinds": list(map(kind_as_json, kinds))})
    else:
        print_lines([*text.splitlines(), *(line for kind in kinds for line in as_comments(kind))])


def check(
    files: Annotated[Sequence[str], Argument("FILE", "A scenario file.")] = (),
    output: Format = "text",
) -> None:
    """Check scenarios for mistakes, and exit 2 if one has any."""
    from mcp_replay.chaos.checks.registry import fail_on_of

    if not files:
        raise UsageError("name the scenario files to check")
    results = []
    for file in files:
        try:
            scenario = load_scenario(file)
            fail_on_of(scenario)
            rules, mistake = len(scenario.rules), None
        except UsageError as error:
            rules, mistake = None, str(error)
        results.append({"file": file, "pass": mistake is None, "rules": rules, "error": mistake})
        if output == "text" and mistake is not None:
            logs.error(mistake)
        elif output == "text":
            print_lines([f"{file}: fine, {rules} {'rule' if rules == 1 else 'rules'}"])
    if output == "json":
        print_json({"results": results})
    if not all(each["pass"] for each in results):
        raise Exit(EXIT_BAD_INPUT)


def schema(output: Format = "json") -> None:
    """Print the JSON Schema of a scenario, for an editor. It is JSON in either format."""
    print_json(scenario_schema(), indent=2)


faults = {"list": list_scenarios, "show": show, "check": check, "schema": schema}
