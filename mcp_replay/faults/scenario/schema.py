"""The JSON Schema of a scenario."""

from typing import Any, get_origin

import msgspec

from mcp_replay.faults.registry import KINDS
from mcp_replay.faults.scenario.format import Heading, When
from mcp_replay.faults.settings import Setting, settings_of

_WORD = {"type": ["string", "number", "boolean"]}


def scenario_schema() -> dict[str, Any]:
    shared = {"kind": True, "when": True}
    rule = {
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(KINDS)}, "when": _object(When)},
        "allOf": [
            {
                "if": {"required": ["kind"], "properties": {"kind": {"const": name}}},
                "then": _object(kind, shared) | {"description": kind.manual()},
            }
            for name, kind in KINDS.items()
        ],
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "mcp-replay scenario",
        "required": ["faults"],
        **_object(Heading, {"faults": {"type": "array", "minItems": 1, "items": rule}}),
    }


def _object(model: type[msgspec.Struct], more: dict[str, Any] | None = None) -> dict[str, Any]:
    properties = {
        name: _type(setting) | {"description": setting.doc}
        for name, setting in settings_of(model).items()
    }
    properties |= more or {}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _type(setting: Setting) -> dict[str, Any]:
    if setting.scalar is not None:
        return setting.scalar.schema
    if get_origin(setting.type) is tuple:
        return {"anyOf": [_WORD, {"type": "array", "minItems": 1, "items": _WORD}]}
    if get_origin(setting.type) is dict:
        return {"type": "object"}
    return {} if setting.type is Any else _object(setting.type)
