import msgspec
import pytest

from mcp_replay.errors import UsageError
from mcp_replay.faults.scenario.loading import load_scenario
from tests.support.processes import ROOT


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text):
        (tmp_path / "s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_scenario("s.yaml")

    return load


def test_format_1():
    scenario = load_scenario(str(ROOT / "tests/fixtures/scenario-1.yaml"))
    assert [(rule.fault.kind(), msgspec.to_builtins(rule.when)) for rule in scenario.rules] == [
        ("delay", {"tool": ("search*",), "after": 1, "nth": 2}),
        ("lost_response", {"method": ("tools/call",), "arguments": {"repo": "demo"}, "times": 1}),
        ("oversized", {"uri": ("file:///*",), "every": 2, "probability": 0.5}),
    ]
    assert (scenario.rules[0].fault.duration, scenario.rules[2].fault.size) == (3, 65536)
    expected = ("recovered", 10, 0, "done", "retry", 2, 500 * 10**6, (), False, ())
    assert (scenario.heading.seed, msgspec.structs.astuple(scenario.heading.expect)) == (
        7,
        expected,
    )


def test_a_file_as_people_save_it(load):
    text = """\ufeff# mine
---
Faults:
- kind: Rate-Limit   # why
  Retry-After: 5 s
  when: &shared
    tool: [no, 1.0, 010]
    probability: 25%
    arguments: {a: no, b: 1.0, c: "1", d: 2026-01-01, e: True, f: "\\ud83d\\ude00"}
- kind: wrong_id
  variant: null
  when: {<<: *shared, probability: 1}
"""
    first, second = load(text.replace("\n", "\r\n")).rules
    assert (first.fault.kind(), first.fault.retry_after, first.place) == (
        "rate_limit",
        5,
        "s.yaml:4",
    )
    assert (first.when.tool, first.when.probability) == (("no", "1.0", "010"), 0.25)
    assert list(first.when.arguments.values()) == ["no", 1.0, "1", "2026-01-01", True, "\U0001f600"]
    assert (second.fault.variant, second.when.tool, second.when.probability) == (
        "null",
        first.when.tool,
        1,
    )


RULE = "faults:\n  - kind: delay\n    "
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("faults:\n  - kind: crsh", "2: unknown kind 'crsh'. Did you mean 'crash'?"),
        (RULE + "duraton: 1s", "3: delay has no key 'duraton'. Did you mean 'duration'?"),
        (RULE + "when: {tol: a}", "3: when has no key 'tol'. Did you mean 'tool'?"),
        (RULE + "nth: 2", "3: 'nth' belongs under 'when:'"),
        (RULE + "when: {duration: 1s}", "3: 'duration' belongs beside 'kind:'"),
        (RULE + "when: {nth:2}", "3: when has no key 'nth:2'. Put a space after ':'"),
        ("faults: [{kind: timeout}]", "1: unknown kind 'timeout'. 'hang' never answers"),
        ("faults: [{kind: slow_start}]", "1: unknown kind 'slow_start'. It is a ready scenario"),
        ("faults: [{kind: paginate, when: {tool: a}}]", "1: paginate applies only to tools/list"),
        ("description: a: b", "1: not valid YAML: mapping values are not allowed here. Check"),
        (RULE + "duration: 5", "3: duration: '5' has no unit: write 5s or 5ms"),
        (RULE + "duration: -5s", "3: duration: '-5s' is not a duration"),
        (RULE + "duration:", "3: duration: it has no value"),
        (RULE + "duration: 1s\n    duration: 2s", "4: 'duration' is given twice"),
        (RULE + "when: {nth: 0}", "3: nth: '0' is not a whole number from 1"),
        (RULE + "when: {nth: 1, every: 2}", "3: give nth or every, not both"),
        (RULE + "when: {probability: 50}", "3: probability: '50' is not a probability"),
        (RULE + "when: {tool: *}", "3: not valid YAML: while scanning an alias"),
        (RULE + "when: search", "3: when must hold keys and values"),
        (
            RULE + "when: {method: tool/call}",
            "3: no client sends 'tool/call'. Did you mean 'tools/call'?",
        ),
        (RULE + "when: {method: tools/list, tool: a}", "3: tool needs the method tools/call"),
        (
            "faults:\n  - kind: invalid_json\n    variant: cutt",
            "3: variant: 'cutt' is not known. Did you mean 'cut'?",
        ),
        (
            "faults:\n  - kind: edit\n    set: {/content: 1}",
            "2: '/content': write a pointer into the message",
        ),
        ("faults:\n  - crash", "2: write a rule as '- kind: crash'"),
        ("faults:\n  - kin: crash", "2: the rule needs a 'kind'"),
        ("fault:\n  - kind: crash", "1: a scenario has no key 'fault'. Did you mean 'faults'?"),
        ("faults:\n\t- kind: crash", "2: not valid YAML: indent with spaces, not tabs"),
        ("faults: []", "1: 'faults:' must list rules"),
        ("- kind: crash", "1: put the list of rules under 'faults:'"),
        ("version: 2\nnew: 1", "1: the scenario has format version 2"),
        ("# nothing", "1: the file is empty"),
        (b"\n# caf\xe9", "2: not UTF-8 text"),
        (RULE + "when: !!python/object/apply:os.getcwd []", "3: when must hold keys and values"),
        ("a: &a [*a]", "1: it is nested over 100 deep, or holds itself"),
        ("[" * 5000, "1: it is nested over 100 deep"),
        (BOMB, "7: the file may be 1 MiB, with its aliases expanded"),
        ("#" * (2**20 + 1), "1: the file may be 1 MiB"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_mistakes(load, text, message):
    with pytest.raises(UsageError) as caught:
        load(text)
    assert str(caught.value).startswith(f"s.yaml:{message}")


def test_a_bare_name_is_a_ready_scenario_unless_a_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "crash").write_text("faults: [{kind: hang}]")
    (tmp_path / "bom").mkdir()
    kinds = [load_scenario(name).rules[0].fault.kind() for name in ("crash", "bom", "Rate-Limit")]
    assert kinds == ["hang", "bom", "rate_limit"]
    with pytest.raises(UsageError, match="Did you mean 'delay'"):
        load_scenario("dealy")
