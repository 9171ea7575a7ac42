"""Jinja templates in written answers. What the client sent is only ever data in them."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import jinja2
import jinja2.meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from mcp_replay.errors import CallbackError, UsageError
from mcp_replay.protocol import rawjson
from mcp_replay.utils.spelling import suggestion
from mcp_replay.utils.terminal import shorten
from mcp_replay.utils.worker import OverLimitError, run_limited

Filler = Callable[[dict[str, Any]], Any]

_NAMES = "arguments", "tool", "uri"
_ONE_EXPRESSION = re.compile(r"\{\{(?![-+])((?:(?!\}\}).)*)(?<!-)\}\}", re.DOTALL)


class _Environment(ImmutableSandboxedEnvironment):
    # Otherwise Jinja works out `9 ** 99999999` while it compiles.
    intercepted_binops = frozenset(("*", "**", "%"))

    def getattr(self, obj: Any, attribute: str) -> Any:
        """An argument that is named `items` or `values` comes before the dict's method."""
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def compiled(text: str, *, keeps_type: bool) -> Filler:
    """With `keeps_type`, a text that is one expression gives that expression's value."""
    _check(text)

    def fill(params: dict[str, Any]) -> Any:
        arguments = rawjson.as_object(params.get("arguments"))
        values = {"arguments": arguments, "tool": params.get("name"), "uri": params.get("uri")}
        try:
            return run_limited(_filled, text, keeps_type, values)
        except OverLimitError as error:
            raise CallbackError(f"its template {error}") from None

    return fill


def _check(text: str) -> None:
    environment = _Environment()
    # Jinja runs a filter on constants while it compiles, and here it would have no limits.
    environment.filters = dict.fromkeys(environment.filters, _not_now)
    try:
        for name in jinja2.meta.find_undeclared_variables(environment.parse(text)) - {*_NAMES}:
            raise UsageError(f"a template has no '{name}'. {suggestion(name, _NAMES)}")
        environment.from_string(text)
    except jinja2.TemplateSyntaxError as error:
        raise UsageError(
            f"not a valid template: {error.message}. For a literal {{{{, write {{{{ '{{{{' }}}}"
        ) from None
    except (RecursionError, SyntaxError, ValueError):  # Python's limits on what Jinja makes of it.
        raise UsageError("the template is nested too deeply, or has too long a number") from None


def _not_now(*_: object, **__: object) -> NoReturn:
    raise NotImplementedError


def _filled(text: str, keeps_type: bool, values: dict[str, Any]) -> Any:
    try:
        content = _renderer(text, keeps_type)(**values)
        if isinstance(content, str | jinja2.Undefined):
            return str(content).encode().decode()  # It fails on half of a surrogate pair.
        return rawjson.decode(_as_text(content).encode())
    except MemoryError:
        raise
    except Exception as error:  # An expression can raise anything.
        problem = "a number has too many digits" if "int_max_str" in str(error) else str(error)
        raise CallbackError(f"its template failed: {shorten(problem, 300)}") from None


@functools.cache
def _renderer(text: str, keeps_type: bool) -> Callable[..., Any]:
    environment = _Environment(
        undefined=jinja2.StrictUndefined, keep_trailing_newline=True, finalize=_as_text
    )
    whole = _ONE_EXPRESSION.fullmatch(text)
    if keeps_type and whole:
        return environment.compile_expression(whole[1], undefined_to_none=False)
    return environment.from_string(text).render


def _as_text(content: object) -> str:
    if isinstance(content, str | jinja2.Undefined):
        return str(content)
    return rawjson.encode(_listed(content)).decode()


def _listed(content: object) -> object:
    """Filters such as `map` give an iterator, and `items()` a view, where JSON needs a list."""
    if isinstance(content, dict):
        return {name: _listed(part) for name, part in content.items()}
    if isinstance(content, Iterable) and not isinstance(content, str | jinja2.Undefined):
        return list(map(_listed, content))
    return content
