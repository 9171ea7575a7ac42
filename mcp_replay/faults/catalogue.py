"""Describes kinds and scenarios for people."""

import textwrap
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from mcp_replay.faults.fault import Fault, FaultClass
from mcp_replay.faults.scenario.format import Scenario
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.settings import Setting, settings_of

_SEVERITY: tuple[FaultClass, ...] = get_args(FaultClass)


def kinds_in(scenario: Scenario) -> list[type[Fault]]:
    return list(dict.fromkeys(type(rule.fault) for rule in scenario.rules))


def summary(scenario: Scenario) -> dict[str, Any]:
    kinds = kinds_in(scenario)
    return {
        "name": scenario.name,
        "aimed_at": " and ".join(sorted(scenario.sides)),
        "class": max((rule.fault.class_in(None) for rule in scenario.rules), key=_SEVERITY.index),
        "applies_to": max(map(_scope, kinds), key=lambda scope: (scope == "all", len(scope))),
        "description": scenario.heading.description,
        "needs": [kind.needs for kind in kinds if kind.needs],
    }


def kind_as_json(kind: type[Fault]) -> dict[str, Any]:
    settings = [
        {"name": each.name, "default": default_of(each) or None, "description": _meaning(each)}
        for each in settings_of(kind).values()
    ]
    scope = {
        "aimed_at": kind.side,
        "transports": kind.transports,
        "era": kind.era,
        "methods": kind.methods,
    }
    return {"kind": kind.kind(), "description": kind.manual(), **scope, "settings": settings}


def as_comments(kind: type[Fault]) -> Iterator[str]:
    yield ""
    for paragraph in (f"{kind.kind()}: {kind.manual()}", facts_of(kind)):
        yield from (f"# {line}" for line in textwrap.wrap(paragraph, 96))
    for each in settings_of(kind).values():
        yield f"#   {f'{each.name}: {default_of(each)}':<24} {_meaning(each)}"


def _scope(kind: type[Fault]) -> str:
    transports = [] if kind.transports == Fault.transports else list(kind.transports)
    return ", ".join(transports + ([f"{kind.era} era"] if kind.era else [])) or "all"


def facts_of(kind: type[Fault]) -> str:
    facts = [kind.usual_class.capitalize()]
    if _scope(kind) != "all":
        facts.append(_scope(kind))
    if issubclass(kind, ServerFault):
        facts.append("also in `proxy`" if kind.works_in_proxy() else "only in `chaos-server`")
    elif kind.alter is Fault.alter:
        facts.append("in the server's place")
    if not kind.needs_request:
        facts.append("also on notifications")
    if kind.only_methods:
        facts.append(f"only on {', '.join(f'`{each}`' for each in kind.only_methods)}")
    if kind.needs:
        facts.append(f"needs {kind.needs}")
    return f"{'; '.join(facts)}."


def default_of(setting: Setting) -> str:
    if setting.scalar is None or setting.default is None:
        return ""
    return setting.scalar.show(setting.default)


def _meaning(setting: Setting) -> str:
    if get_origin(setting.type) is not Literal:
        return setting.doc
    return f"{', '.join(f'`{word}`' for word in get_args(setting.type))}. {setting.doc}".strip()
