"""Jinja templates in written answers. What the client sent is only ever data in them."""

import functools
import re
from collections.abc import Callable
from typing import Any

import jinja2
import jinja2.meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from mcp_replay.errors import CallbackError, UsageError
from mcp_replay.protocol import rawjson
from mcp_replay.utils.spelling import suggestion

Filler = Callable[[dict[str, Any]], Any]

_NAMES = "arguments", "tool", "uri"
_ONE_EXPRESSION = re.compile(r"\{\{(?![-+])((?:(?!\}\}).)*)(?<!-)\}\}", re.DOTALL)


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """An argument that is named `items` or `values` comes before the dict's method."""
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


@functools.cache
def _environment() -> _Environment:
    return _Environment(
        undefined=jinja2.StrictUndefined, keep_trailing_newline=True, finalize=_as_text
    )


def compiled(text: str, *, keeps_type: bool) -> Filler:
    """With `keeps_type`, a text that is one expression gives that expression's value."""
    environment = _environment()
    try:
        for name in jinja2.meta.find_undeclared_variables(environment.parse(text)) - {*_NAMES}:
            raise UsageError(f"a template has no '{name}'. {suggestion(name, _NAMES)}")
        render: Callable[..., Any] = environment.from_string(text).render
        if keeps_type and (whole := _ONE_EXPRESSION.fullmatch(text)):
            render = environment.compile_expression(whole[1], undefined_to_none=False)
    except jinja2.TemplateSyntaxError as error:
        raise UsageError(
            f"not a valid template: {error.message}. For a literal {{{{, write {{{{ '{{{{' }}}}"
        ) from None

    def fill(params: dict[str, Any]) -> Any:
        arguments = rawjson.as_object(params.get("arguments"))
        try:
            content = render(arguments=arguments, tool=params.get("name"), uri=params.get("uri"))
            _as_text(content)  # Fails on what is undefined, or is no JSON.
        except Exception as error:  # An expression can raise anything.
            raise CallbackError(f"its template failed: {error}") from None
        return str(content) if isinstance(content, str) else content

    return fill


def _as_text(content: object) -> str:
    return str(
        content if isinstance(content, str | jinja2.Undefined) else rawjson.encode(content).decode()
    )
