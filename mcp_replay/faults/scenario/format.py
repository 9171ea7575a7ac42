"""What a scenario file holds. docs/faults.md describes it for users."""

import glob
import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from mcp_replay.errors import UsageError, explaining
from mcp_replay.faults.fault import Fault, Side
from mcp_replay.faults.settings import Chance, Count, Duration, Pattern, Size, Words, whole
from mcp_replay.protocol.names import CLIENT_METHODS
from mcp_replay.utils.spelling import near_miss

FORMAT_VERSION = 1


class InlineScenario(NamedTuple):
    """A scenario that is given as text, not as a file."""

    name: str
    text: str


ScenarioSource = str | InlineScenario  # A string names a file, or a ready scenario.


class When(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A rule's `when:` section: which requests it matches, and on which of them it fires."""

    server: Annotated[Words, "The server's name, as a glob or a list of globs."] = ()
    method: Annotated[Words, "The method, as a glob or a list of globs."] = ()
    tool: Annotated[Words, "The tool's name, as a glob or a list of globs."] = ()
    uri: Annotated[Words, "The resource's URI, as a glob or a list of globs."] = ()
    arguments: Annotated[dict[str, Any], "A subset of the arguments."] = {}
    after: Annotated[int, whole(0), "Let this many matching requests pass first."] = 0
    nth: Annotated[Count | None, "Fire only on the Nth match past `after`, from 1."] = None
    every: Annotated[Count | None, "Fire on every Nth match past `after`."] = None
    probability: Annotated[Chance, "The chance of firing, drawn from the seed."] = 1
    times: Annotated[Count | None, "Fire at most this often."] = None

    def __post_init__(self) -> None:
        if self.nth and self.every:
            raise UsageError("give nth or every, not both")
        if self.tool and self.uri:
            raise UsageError("give tool or uri, not both: no request has the two")
        matches_calls = any(fnmatchcase("tools/call", each) for each in self.method)
        if self.tool and self.method and not matches_calls:
            raise UsageError("tool needs the method tools/call")
        for method in self.method:
            # Servers have methods of their own, so only a likely typo is refused.
            is_known = any(fnmatchcase(each, method) for each in CLIENT_METHODS)
            meant = None if is_known else near_miss(method, CLIENT_METHODS)
            if meant:
                raise UsageError(f"no client sends '{method}'. Did you mean '{meant}'?")

    def on(self, server: str) -> "When":
        """The same, but only for one server of a folder. An empty name changes nothing."""
        return msgspec.structs.replace(self, server=(glob.escape(server),)) if server else self


class Expectation(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A scenario's `expect:` section: what the client must do to pass under `chaos`."""

    outcome: Annotated[
        Literal["recovered", "failed-cleanly"] | None, "The verdict that passes."
    ] = None
    within: Annotated[Duration | None, "The longest that the client may run."] = None
    exit_code: Annotated[int | None, whole(0, 255), "The client's exit code."] = None
    stdout: Annotated[Pattern | None, "A regular expression to find in its stdout."] = None
    stderr: Annotated[Pattern | None, "A regular expression to find in its stderr."] = None
    max_attempts: Annotated[Count | None, "How often it may send a request that was hit."] = None
    max_memory: Annotated[Size | None, "The most memory that it may use."] = None
    fail_on: Annotated[Words, "Findings that fail the run although they are no bugs."] = ()
    continues: Annotated[bool, "The client goes on with its calls after a failed one."] = False
    ignore_output: Annotated[Words, "Regular expressions for text on stdout that may differ."] = ()

    def __post_init__(self) -> None:
        output_masks(self.ignore_output, "ignore_output")


def output_masks(patterns: Iterable[str], option: str) -> list[re.Pattern[str]]:
    with explaining(f"{option}: not a regular expression", re.error, RecursionError, OverflowError):
        return [re.compile(each, re.MULTILINE) for each in patterns]


class Heading(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The top-level settings of a scenario: everything but its rules."""

    version: Annotated[int, whole(1), "The format version."] = FORMAT_VERSION
    description: Annotated[str, "What happens, for people."] = ""
    seed: Annotated[int, whole(-(2**63), 2**63), "Decides probabilities and jitter."] = 0
    expect: Annotated[Expectation, "What `chaos` asks of the client."] = Expectation()


@dataclass(frozen=True, eq=False, slots=True)
class Rule:
    """One entry under `faults:`: a fault, and when it fires."""

    fault: Fault
    when: When
    place: str  # File and line.
    seed: str  # The scenario's seed, and the rule's position in the scenario.

    @property
    def name(self) -> str:
        return f"{self.fault.kind()} ({self.place})"

    @property
    def usual_methods(self) -> Sequence[str]:
        return self.fault.methods

    def digest(self) -> str:
        """Changes when the rule does, so that its counters start afresh."""
        content = msgspec.json.encode((self.fault.kind(), self.fault, self.when))
        return hashlib.sha256(content).hexdigest()[:12]


@dataclass(frozen=True, slots=True)
class Scenario:
    """A loaded scenario file."""

    name: str
    heading: Heading
    rules: list[Rule]
    text: str  # The file's content.
    expect_place: str = ""  # File and line, for the mistakes that only `chaos` can see.

    @property
    def sides(self) -> set[Side]:
        """Those that its faults are aimed at. Only `proxy` takes both."""
        return {rule.fault.side for rule in self.rules}
