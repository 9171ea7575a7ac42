"""Writes a scenario as YAML."""

from collections.abc import Sequence
from typing import Any

import msgspec
import yaml

from mcp_replay.faults.fault import Fault
from mcp_replay.faults.scenario.format import Heading, InlineScenario, Scenario, When
from mcp_replay.faults.scenario.loading import load_scenario
from mcp_replay.faults.settings import settings_of


def dump_scenario(heading: Heading, rules: Sequence[tuple[Fault, When]]) -> str:
    content = _plain(heading) | {"faults": [rule_as_json(fault, when) for fault, when in rules]}
    return dump_yaml(content)


def scenario_of(heading: Heading, rules: Sequence[tuple[Fault, When]]) -> Scenario:
    """It is read back from its text, so that it is just what a server's process will load."""
    return load_scenario(InlineScenario("scenario.yaml", dump_scenario(heading, rules)))


def dump_yaml(content: object) -> str:
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def rule_as_json(fault: Fault, when: When) -> dict[str, Any]:
    return {"kind": fault.kind(), "when": _plain(when), **_plain(fault)}


class _Dumper(yaml.SafeDumper):
    """Quotes text that does not begin with a letter, since we read `1e3` as a number."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, None if text[:1].isalpha() else '"'
    ),
)


def _plain(model: msgspec.Struct) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for name, setting in settings_of(type(model)).items():
        content = getattr(model, setting.attribute)
        if content == setting.default or (content == {} and setting.type is not Any):
            continue
        if isinstance(content, msgspec.Struct):
            plain[name] = _plain(content)
        elif setting.scalar is not None and setting.scalar.show is not str:
            plain[name] = setting.scalar.show(content)
        else:
            plain[name] = list(content) if isinstance(content, tuple) else content
    return plain
