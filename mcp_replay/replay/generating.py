"""`--on-miss generate`: makes up a result from a tool's output schema or its recorded results."""

import contextlib
import random
import re
from math import inf
from typing import Any

from jsf import JSF
from rstr.xeger import Xeger

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import mapped
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.schemas import Schema, defaults_of, referenced
from mcp_replay.protocol.tools import ToolCatalogue, schema_errors, structured_result, text_result
from mcp_replay.replay.matching.effects import has_failed
from mcp_replay.replay.matching.index import Index

_ATTEMPTS = 20
_DEEPEST = 6  # Below this, only what is required is generated.
_MOST_PARTS = 5000
# Only these reach the library, for which other keywords mean fetching a URL or running code.
_KEPT = ("multipleOf", "minLength", "maxLength")
# The library's own values for these depend on the clock, or name real hosts.
_EXAMPLES = {
    "date": "2026-01-{:02}",
    "date-time": "2026-01-{:02}T09:30:00Z",
    "time": "{:02}:30:00Z",
    "duration": "PT{}H",
    "email": "person{}@example.com",
    "hostname": "host{}.example.com",
    "uri": "https://example.com/{}",
    "uuid": "00000000-0000-4000-8000-{:012}",
    "ipv4": "192.0.2.{}",
    "ipv6": "2001:db8::{}",
}
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}


class Generator:
    """The same call always gets the same result."""

    def __init__(self, index: Index, tools: ToolCatalogue) -> None:
        self._tools = tools
        good = [each for own in index.calls() for each in own if each.has_result]
        self._samples = {
            each.tool: each.answer
            for each in sorted(good, key=lambda each: each.number)
            if each.answer and b'"content"' in each.answer.raw and not has_failed(each)
        }

    def result_for(self, call: Message) -> dict[str, Any] | None:
        """None if the live server would refuse the call, or if no valid result can be found."""
        tool, arguments = call.target, as_object(call.param("arguments"))
        if not (self._tools.knows(tool) or tool in self._samples):
            return None
        if schema_errors(self._tools.input_schema(tool), arguments):
            return None
        arguments = defaults_of(self._tools.input_schema(tool)) | arguments
        sample = self._samples[tool].result() if tool in self._samples else {}
        schema = self._tools.output_schema(tool)
        if is_structured := bool(schema) or "structuredContent" in sample:
            shape = _shape_of(sample.get("structuredContent", {}))
            is_vague = not any(each in schema for each in ("properties", "$ref", "items", "anyOf"))
            model = shape if is_vague and "structuredContent" in sample else schema
        else:
            text = as_object(next(iter(as_list(sample.get("content"))), None)).get("text")
            model = _shape_of(rawjson.value(text.encode()) if isinstance(text, str) else "")
        if (content := valid_content(model, schema, tool, arguments)) is None:
            return None
        if is_structured:
            return structured_result(content)
        return text_result(
            content if isinstance(content, str) else rawjson.encode(content).decode()
        )


def valid_content(
    model: Schema, schema: Schema, tool: str, arguments: dict[str, Any] | None = None
) -> Any:
    """A value that is made after `model` and is valid for `schema`, or None."""
    for attempt in range(_ATTEMPTS):
        content = _generated(model, rawjson.canonical((tool, arguments, attempt)))
        for each in () if content is None else (_echoing(content, arguments or {}), content):
            if not schema_errors(schema, each):
                return each
    return None


def _generated(schema: Schema, seed: bytes) -> Any:
    random.seed(seed)  # The library has no generator of its own.
    simplifier = _Simplifier(schema)
    try:
        content = JSF(simplifier(schema, 0), allow_none_optionals=0.0).generate()
        content = rawjson.decode(rawjson.encode(content))  # Its lists are tuples.
    except Exception:  # It has no class of errors for a schema that it cannot satisfy.
        return None
    return mapped(content, lambda _, leaf: simplifier.constants.get(leaf, leaf))


def _echoing(content: Any, arguments: dict[str, Any]) -> Any:
    """A field that is named like an argument gets that argument's value."""
    if not isinstance(content, dict):
        return content
    return {
        name: arguments[name] if name in arguments and type(arguments[name]) is type(part) else part
        for name, part in content.items()
    }


def _shape_of(sample: Any) -> Schema:
    if isinstance(sample, dict):
        properties = {name: _shape_of(part) for name, part in sample.items()}
        return {"type": "object", "properties": properties, "required": list(sample)}
    if isinstance(sample, list):
        return {"type": "array", "items": _shape_of(sample[0])} if sample else {"const": []}
    return {"type": _TYPES[type(sample)]}


class _Simplifier:
    """Turns a schema into one without references or choices, which the library can read."""

    def __init__(self, root: Schema) -> None:
        self._root, self._parts_left = root, _MOST_PARTS
        self.constants: dict[str, Any] = {}  # By stand-in, since the library changes their types.

    def __call__(self, given: object, depth: int) -> Schema:
        schema = self._flattened(as_object(given), depth)
        if "const" in schema or "enum" in schema:
            name = f"\0{len(self.constants)}"
            self.constants[name] = random.choice(schema.get("enum") or [schema.get("const")])
            return {"enum": [name]}
        plain = {name: schema[name] for name in _KEPT if name in schema}
        guess = "object" if "properties" in schema else "array" if "items" in schema else "string"
        kinds = as_list(schema.get("type")) or [schema.get("type", guess)]
        plain["type"] = kind = next((each for each in kinds if each != "null"), "null")
        if kind == "object":
            required, listed = as_list(schema.get("required")), as_object(schema.get("properties"))
            names = [*dict.fromkeys([*listed, *required])] if depth < _DEEPEST else required
            plain["properties"] = {name: self(listed.get(name), depth + 1) for name in names}
            plain["required"] = names
        elif kind == "array" and (items := as_list(schema.get("prefixItems", schema.get("items")))):
            return {"type": "array", "items": [self(each, depth + 1) for each in items]}
        elif kind == "array":
            count = range(
                schema.get("minItems") or min(depth < _DEEPEST, schema.get("maxItems", 1))
            )
            return {"type": "array", "items": [self(schema.get("items"), depth + 1) for _ in count]}
        elif kind == "string" and schema.get("format") in _EXAMPLES:
            return {"enum": [_EXAMPLES[schema["format"]].format(random.randint(1, 23))]}
        elif kind == "string" and "pattern" in schema:  # The library would not use our seed.
            return self({"const": _matching(schema["pattern"])}, depth)
        elif kind == "string":
            plain = {"minLength": min(8, schema.get("maxLength", 8))} | plain
            plain.setdefault("maxLength", plain["minLength"] + 40)
        elif kind in ("integer", "number"):
            plain = _bounds(schema, kind) | plain
        return plain

    def _flattened(self, schema: Schema, depth: int) -> Schema:
        self._parts_left -= 1
        if self._parts_left < 0:
            raise RecursionError
        parts = [referenced(schema, self._root), *as_list(schema.get("allOf"))]
        if choices := list(map(as_object, as_list(schema.get("anyOf") or schema.get("oneOf")))):
            wanted = [e for e in choices if (e.get("type") == "null") == (depth >= _DEEPEST)]
            parts.append(random.choice(wanted or choices))
        merged: Schema = {}
        for part in [*(self._flattened(each, depth) for each in parts if each), schema]:
            properties = as_object(merged.get("properties")) | as_object(part.get("properties"))
            required = [*as_list(merged.get("required")), *as_list(part.get("required"))]
            merged |= part | ({"properties": properties} if properties else {})
            merged["required"] = required
        return merged


def _matching(pattern: str) -> str:
    """The generator knows no lookahead, and Python not every pattern, so plain texts stand by."""
    with contextlib.suppress(Exception):
        if re.search(
            pattern, text := Xeger(random.Random(random.random()), star_plus_limit=6).xeger(pattern)
        ):
            return text
    with contextlib.suppress(re.error):
        return next((each for each in ("12.5", "12") if re.search(pattern, each)), "abc")
    return "abc"


def _bounds(schema: Schema, kind: str) -> Schema:
    """Inclusive ones, and for small numbers where the schema leaves the choice."""
    step = 1 if kind == "integer" else 0.001
    least = max(schema.get("minimum", -inf), schema.get("exclusiveMinimum", -inf) + step)
    most = min(schema.get("maximum", inf), schema.get("exclusiveMaximum", inf) - step)
    start = max(least, min(1, most - 1))
    bounds = {"minimum": start, "maximum": min(most, start + 100 * schema.get("multipleOf", 1))}
    # The library draws only whole steps.
    return bounds | ({"multipleOf": 2**-10} if most - least < 1 else {})
