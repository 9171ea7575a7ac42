"""Makes up a call's result from the tool's output schema or its recorded results."""

from collections.abc import Callable
from random import Random
from typing import Any

from mcp_replay.errors import NotGeneratedError, UncheckableSchemaError
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.schemas import TYPE_NAMES, Schema, defaults_of
from mcp_replay.protocol.tools import ToolCatalogue, structured_result, text_result
from mcp_replay.protocol.validation import Validator, described
from mcp_replay.replay.generating.texts import format_checker
from mcp_replay.replay.generating.values import TooLargeError, ValueMaker
from mcp_replay.replay.matching.effects import has_failed
from mcp_replay.replay.matching.index import Index
from mcp_replay.utils.worker import OverLimitError, run_limited

# The depths to which optional parts are filled in, and how often each is tried.
_ATTEMPTS = {6: 6, 2: 4, 1: 10, 0: 20}
_SHAPING = {"properties", "$ref", "items", "anyOf", "oneOf", "allOf"}


class Generator:
    """The same call always gets the same result."""

    def __init__(self, index: Index, tools: ToolCatalogue) -> None:
        self._tools = tools
        self.written_tools: Callable[[], dict[str, Any]] = dict  # A test may add some at any time.
        good = [each for own in index.calls() for each in own if each.has_result]
        self._samples = {
            each.tool: each.answer
            for each in sorted(good, key=lambda each: each.number)
            if each.answer and b'"content"' in each.answer.raw and not has_failed(each)
        }

    def result_for(self, call: Message) -> dict[str, Any]:
        """Raises `NotGeneratedError` also for a call that the live server would refuse."""
        name = call.target
        self._tools.add(list(self.written_tools().values()))
        if not (self._tools.knows(name) or name in self._samples):
            raise NotGeneratedError("the tool is not known")
        sample = self._samples[name].result() if name in self._samples else {}
        schemas = self._tools.input_schema(name), self._tools.output_schema(name)
        return generated_result(name, as_object(call.param("arguments")), *schemas, sample)


def generated_result(
    tool: str, arguments: dict[str, Any], takes: Schema, gives: Schema, sample: dict[str, Any]
) -> dict[str, Any]:
    try:
        return run_limited(_result, tool, arguments, takes, gives, sample)
    except OverLimitError as error:
        raise NotGeneratedError(f"working with the tool's schemas {error}") from None


def _result(
    tool: str, arguments: dict[str, Any], takes: Schema, gives: Schema, sample: dict[str, Any]
) -> dict[str, Any]:
    try:
        for error in Validator(takes).errors(arguments):
            raise NotGeneratedError(f"the call breaks its inputSchema: {described(error)}")
        arguments = defaults_of(takes) | arguments
        content = _valid_content(_model(gives, sample), gives, tool, arguments)
    except UncheckableSchemaError as error:
        raise NotGeneratedError(f"a schema of the tool cannot be used: {error}") from None
    except RecursionError:
        raise NotGeneratedError("the result would be nested too deeply") from None
    if gives or "structuredContent" in sample:
        return structured_result(content)
    return text_result(rawjson.as_text(content))


def _model(schema: Schema, sample: dict[str, Any]) -> Schema:
    """What the value is made after: the schema, or a recorded result where that says more."""
    if "structuredContent" in sample and not schema.keys() & _SHAPING:
        shape = _shape_of(sample["structuredContent"])
        return schema | {"allOf": [shape]}
    if schema:
        return schema
    text = as_object(next(iter(as_list(sample.get("content"))), None)).get("text")
    return _shape_of(rawjson.value(text.encode()) if isinstance(text, str) else "")


def _shape_of(sample: Any) -> Schema:
    if isinstance(sample, dict):
        properties = {name: _shape_of(part) for name, part in sample.items()}
        return {"type": "object", "properties": properties, "required": list(sample)}
    if isinstance(sample, list):
        return {"type": "array", "items": _shape_of(sample[0])} if sample else {"const": []}
    return {"type": TYPE_NAMES[type(sample)]}


def _valid_content(model: Schema, schema: Schema, tool: str, arguments: dict[str, Any]) -> Any:
    validator = Validator(schema, format_checker())
    random = Random(rawjson.canonical((tool, arguments)))
    problem = ""
    for depth, attempts in _ATTEMPTS.items():
        for _ in range(attempts):
            try:
                content = ValueMaker(model, random, depth).value(model, 0)
            except NotGeneratedError as error:
                problem = str(error)
                if isinstance(error, TooLargeError):
                    break
                continue
            errors = validator.errors(content)
            if not errors:
                return _echoing(content, arguments, validator)
            problem = described(errors[0])
    raise NotGeneratedError(f"no value was found for its outputSchema: {problem}")


def _echoing(content: Any, arguments: dict[str, Any], validator: Validator) -> Any:
    """A field that is named like an argument gets that argument's value, if it stays valid."""
    for name, given in arguments.items():
        if name not in as_object(content):
            continue
        kinds = {type(given), type(content[name])}
        if len(kinds) == 1 or kinds == {int, float}:
            changed = content | {name: given}
            if not validator.errors(changed):
                content = changed
    return content
