"""Python functions as written answers."""

import ast
import asyncio
import contextlib
import inspect
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from mcp_replay.answers.format import Answer, Form, Producer
from mcp_replay.errors import CallbackError, ToolError, UsageError
from mcp_replay.faults.scenario.format import When
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.utils.callbacks import describe_failure


def answers_in(name: str) -> list[Answer]:
    """Each public function that the file defines answers the tool of its name."""
    path = Path(name).expanduser()
    if not path.is_file():
        raise UsageError(f"{name}: no such file")
    sys.path.append(str(path.absolute().parent))  # As a script can, it may import its neighbours.
    try:
        with contextlib.redirect_stdout(sys.stderr):
            members = runpy.run_path(str(path), run_name="mcp_replay_answers")
    except SyntaxError as error:
        raise UsageError(f"{name}:{error.lineno}: not valid Python: {error.msg}") from None
    except (Exception, SystemExit) as error:
        raise UsageError(f"{name}: cannot be loaded: {describe_failure(error)}") from None
    # By their definitions, since a decorator may have turned one into any kind of object.
    defined = ast.parse(path.read_bytes()).body
    answers = [
        Answer(
            When(tool=(each.name,)),
            f"{name}:{each.lineno}",
            _reporting_failures(producer_of(members[each.name])),
            is_function=True,
            tool=tool_of(each.name, inspect.unwrap(members[each.name])),
        )
        for each in defined
        if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)
        if not each.name.startswith("_") and callable(members.get(each.name))
    ]
    if not answers:
        raise UsageError(f"{name}: defines no function. Name each after the tool that it answers")
    return answers


def producer_of(function: Callable[..., object]) -> Producer:
    """The function gets those of the call's arguments that it names, as keywords."""
    parameters = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())

    def produce(params: dict[str, Any]) -> tuple[Form, Any]:
        sent = as_object(params.get("arguments"))
        offered = {name: part for name, part in sent.items() if takes_all or name in parameters}
        if list(parameters) == ["arguments"] and not (takes_all or offered):
            offered = {"arguments": sent}
        try:
            content = function(**offered)
            content = asyncio.run(content) if inspect.iscoroutine(content) else content
        except ToolError as error:
            return "tool_error", str(error)
        content = msgspec.to_builtins(content, str_keys=True, enc_hook=_dumped)
        return "text" if content is None or isinstance(content, str) else "structured", content

    return produce


def tool_of(name: str, function: Any) -> dict[str, Any]:
    """The definition of a tool, for a server that has no recorded one."""
    import pydantic

    try:
        schema = pydantic.TypeAdapter(function).json_schema()
    except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation):
        schema = {}
    schema = schema if schema.get("type") == "object" else {"type": "object"}
    tool: dict[str, Any] = {"name": name, "inputSchema": schema}
    if inspect.isfunction(function) and inspect.getdoc(function):
        tool["description"] = inspect.getdoc(function)
    return tool


def _reporting_failures(produce: Producer) -> Producer:
    def reporting(params: dict[str, Any]) -> tuple[Form, Any]:
        sys.stdout = sys.stderr  # What it prints must not reach a client on stdio.
        try:
            return produce(params)
        except (Exception, SystemExit) as error:
            raise CallbackError(describe_failure(error)) from None

    return reporting


def _dumped(content: Any) -> Any:
    if not hasattr(content, "model_dump"):
        raise TypeError(f"it returned a {type(content).__name__}, which is not JSON")
    return content.model_dump(mode="json", by_alias=True)
