"""Plans the runs: one for each scenario, or with a sweep one for each fault at each request."""

import glob
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from mcp_replay.errors import UsageError
from mcp_replay.faults.fault import Fault, Side
from mcp_replay.faults.registry import KINDS
from mcp_replay.faults.scenario.dumping import scenario_of
from mcp_replay.faults.scenario.format import Expectation, Heading, Scenario, When
from mcp_replay.faults.scenario.loading import load_ready, load_scenario
from mcp_replay.faults.scenario.triggers import is_for_server, methods_of
from mcp_replay.journal import Event, Sent, of_type
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.names import CALL_METHODS, PROBE
from mcp_replay.utils.bundled import ready_scenarios
from mcp_replay.utils.spelling import find_word

COMMANDS: dict[Side, str] = {"client": "chaos", "server": "chaos-server"}
SERVER_DOWN = "server_down"
NO_FAULTS = Scenario("the clean run", Heading(), rules=[], text="")


@dataclass(frozen=True, eq=False, slots=True)
class CleanRequest:
    """A request of the clean run, which `--step` and the reports call a step."""

    sent: Sent
    # Its position, from 1: among all requests, those with its title, and those with its method.
    number: int
    occurrence: int
    in_method: int

    @property
    def name(self) -> str:
        """A name that, unlike the number, stays the same when the client adds a request."""
        return f"{self.sent.label} #{self.occurrence}" if self.occurrence > 1 else self.sent.label

    @property
    def title(self) -> str:
        return f"{self.name} on {self.sent.server}" if self.sent.server else self.name

    def fits(self, fault: Fault, targets: Sequence[str]) -> bool:
        sent = self.sent
        is_suited = sent.server in targets and fault.suits(sent.method)
        return is_suited and fault.misfit(sent.transport, sent.era) is None

    def trigger(self, retry: int = 0) -> When:
        """It names the tool, since concurrent requests come in any order."""
        sent = self.sent
        if sent.method == "tools/call":
            tool = glob.escape(sent.label.removeprefix("tools/call "))
            return When(tool=(tool,), nth=self.occurrence + retry).on(sent.server)
        return When(method=(glob.escape(sent.method),), nth=self.in_method + retry).on(sent.server)


@dataclass(frozen=True, slots=True)
class ChosenScenario:
    """A scenario that was selected for this command."""

    name: str
    source: str  # The value of --faults that selects it.
    scenario: Scenario
    is_named: bool = False  # The user asked for it, and did not just get the default set.
    has_name_clash: bool = False  # If another has the same name, `name` holds the path.
    is_ready: bool = False


@dataclass(frozen=True, slots=True)
class Trial:
    """One planned run of the client or the server."""

    name: str
    choice: ChosenScenario
    scenario: Scenario  # What it runs under: the choice's own, or one that is made from it.
    transport: Transport
    server: str = ""  # The one server of a folder that its faults are for.
    step: CleanRequest | None = None  # The one request that a sweep puts the fault on.
    skip_reason: str | None = None
    is_random: bool = False
    side: Side = "client"  # The one under test.
    era: Era | None = None  # Set for a server, which is tested in each era that it speaks.

    @property
    def must_fire(self) -> bool:
        """A named scenario that runs at several steps or servers need only fire at one."""
        return self.choice.is_named and not (self.step or (self.server and self.choice.is_ready))

    @property
    def expect(self) -> Expectation:
        return self.scenario.heading.expect

    @property
    def full_name(self) -> str:
        if self.era == "stateless":
            return f"{self.name} (stateless)"
        return f"{self.name} on {self.server}" if self.server else self.name

    @property
    def title(self) -> str:
        return f"{self.full_name} at {self.step.name}" if self.step else self.full_name


def clean_trial(transport: Transport) -> Trial:
    choice = ChosenScenario(NO_FAULTS.name, "", NO_FAULTS)
    return Trial(choice.name, choice, NO_FAULTS, transport)


def skipped_trial(choice: ChosenScenario, transport: Transport, reason: str) -> Trial:
    return Trial(choice.name, choice, choice.scenario, transport, skip_reason=reason)


def is_empty_shard(shard: Sequence[Trial], plan: Sequence[Trial]) -> bool:
    """Whether it has nothing to run only because of the way in which the plan was split."""
    if not shard:
        return bool(plan)
    is_all_skipped = all(each.skip_reason for each in shard)
    return is_all_skipped and not all(each.skip_reason for each in plan)


def choose(sources: Sequence[str], side: Side, *, is_sweep: bool) -> list[ChosenScenario]:
    if not sources:
        ready = {
            name: load_ready(name) for name in ready_scenarios() if name in KINDS or not is_sweep
        }
        return [
            ChosenScenario(name, name, scenario, is_ready=True)
            for name, scenario in ready.items()
            if scenario.sides == {side}
        ]
    names_by_file = {
        file: Path(file).stem if Path(file).exists() else find_word(file, ready_scenarios()) or file
        for source in sources
        for file in _files(source)
    }
    counts = Counter(names_by_file.values())
    return [
        ChosenScenario(
            name=file if counts[name] > 1 else name,
            source=file,
            scenario=_aimed_at(side, file),
            is_named=True,
            has_name_clash=counts[name] > 1,
            is_ready=not Path(file).expanduser().is_file(),
        )
        for file, name in names_by_file.items()
    ]


def _aimed_at(side: Side, file: str) -> Scenario:
    scenario = load_scenario(file)
    for rule in scenario.rules:
        if rule.fault.side != side:
            other = rule.fault.side
            raise UsageError(
                f"{file}: the fault {rule.fault.kind()} is aimed at a {other}, and "
                f"{COMMANDS[side]} tests a {side}. Give it to {COMMANDS[other]}"
            )
    return scenario


def _files(source: str) -> list[str]:
    folder = Path(source).expanduser()
    if not folder.is_dir():
        return [source]
    suffixes = ".yaml", ".yml"
    files = sorted(str(each) for each in folder.iterdir() if each.suffix.lower() in suffixes)
    if not files and not find_word(source, ready_scenarios()):
        raise UsageError(f"{source}: the folder holds no .yaml or .yml file")
    return files or [source]


def steps_of(events: Sequence[Event]) -> dict[str, CleanRequest]:
    """The requests in a journal, by the name of their exchange."""
    titles: Counter[str] = Counter()
    methods: Counter[tuple[str, str]] = Counter()
    requests: dict[str, CleanRequest] = {}
    for sent in of_type(Sent, events):
        if sent.is_request:
            titles[sent.title] += 1
            methods[sent.server, sent.method] += 1
            place = len(requests) + 1, titles[sent.title], methods[sent.server, sent.method]
            requests[sent.exchange] = CleanRequest(sent, *place)
    return requests


def scenario_trials(
    choices: Sequence[ChosenScenario], clean: Sequence[Event], targets: Sequence[str]
) -> Iterator[Trial]:
    """A ready scenario runs on each server in `targets`. Any other runs as it is written."""
    sent = of_type(Sent, clean)
    for choice in choices:
        rules = choice.scenario.rules
        servers = [name for name in targets if any(is_for_server(each, name) for each in rules)]
        if choice.is_ready:
            yield from (_trial(choice, name, sent) for name in targets)
        else:
            yield _trial(choice, servers[0] if len(servers) == 1 else "", sent)


def _trial(choice: ChosenScenario, server: str, clean: Sequence[Sent]) -> Trial:
    scenario, own = choice.scenario, [each for each in clean if server in ("", each.server)]
    requests = [each for each in own if each.is_request]
    kinds = {(each.transport, each.era) for each in requests if each.method != PROBE}
    kinds = kinds or {(each.transport, each.era) for each in requests}
    reasons = [rule.fault.misfit(*kind) for rule in scenario.rules for kind in sorted(kinds)]
    skip_reason = reasons[0] if reasons and all(reasons) else None
    if choice.is_ready:
        needed = methods_of(scenario.rules[0])
        others = [each for each in clean if each.server != server and each.method in CALL_METHODS]
        if not requests:
            skip_reason = "the client does not use that server"
        elif choice.name == SERVER_DOWN and not others:
            skip_reason = "the client calls no other server"
        elif not any(fnmatchcase(each.method, one) for each in own for one in needed):
            skip_reason = skip_reason or f"the client sends no {' or '.join(needed)}"
        else:
            skip_reason = skip_reason or scenario.rules[0].fault.misfit_for(own)
    if server and not all(rule.when.server for rule in scenario.rules):
        rules = [rule for rule in scenario.rules if is_for_server(rule, server)]
        scenario = scenario_of(scenario.heading, [(r.fault, r.when.on(server)) for r in rules])
    transport = (requests or clean)[0].transport
    return Trial(choice.name, choice, scenario, transport, server, skip_reason=skip_reason)


def swept_trials(
    choices: Sequence[ChosenScenario],
    clean: Sequence[Event],
    targets: Sequence[str],
    only: Sequence[int],
) -> Iterator[Trial]:
    requests = list(steps_of(clean).values())
    for choice in choices:
        rules, fitting = choice.scenario.rules, []
        for number, rule in enumerate(rules, 1):
            name = f"{choice.name}/{number}" if len(rules) > 1 else choice.name
            if not rule.fault.misfit_for(of_type(Sent, clean)):
                fitting += [(name, rule, e) for e in requests if e.fits(rule.fault, targets)]
        chosen = [
            swept_trial(name, choice, rule.fault, request)
            for name, rule, request in fitting
            if not only or request.number in only
        ]
        is_whole = len({name for name, _, _ in fitting}) == len(rules)
        if not fitting or not (is_whole or only):
            # A kind that no request suits, such as one for the GET stream, still gets its run.
            yield from scenario_trials([choice], clean, targets)
        elif not chosen and choice.is_named:
            yield skipped_trial(choice, requests[0].sent.transport, "it fits no --step")
        yield from chosen


def swept_trial(name: str, choice: ChosenScenario, fault: Fault, request: CleanRequest) -> Trial:
    description = f"{fault.kind()} at request {request.number} of the clean run, {request.title}."
    heading = msgspec.structs.replace(choice.scenario.heading, description=description)
    scenario = scenario_of(heading, [(fault, request.trigger())])
    return Trial(name, choice, scenario, request.sent.transport, request.sent.server, step=request)
