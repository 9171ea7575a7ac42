"""How the user writes an option, so that errors and advice can name it in the same way."""

import contextlib
import shlex
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum

import msgspec

from mcp_replay.errors import OptionError, flag_for


class OptionStyle(Enum):
    FLAG = "flag"
    PYTHON = "python"
    PYTEST = "pytest"  # Keywords too, but the record mode has a flag of pytest's.
    JAVASCRIPT = "javascript"

    def name_of(self, option: str) -> str:
        """`--redact-env`, `redact_env` or `redactEnv`."""
        if self is OptionStyle.FLAG:
            return flag_for(option)
        if self is OptionStyle.JAVASCRIPT:
            first, *rest = option.split("_")
            return first + "".join(each.capitalize() for each in rest)
        return option

    def setting(self, option: str, value: bool | str | Sequence[str] | Mapping[str, str]) -> str:
        """`--match near`, `match='near'` or `match: "near"`."""
        name = self.name_of(option)
        if self is OptionStyle.JAVASCRIPT:
            return f"{name}: {msgspec.json.encode(value).decode()}"
        if self is OptionStyle.PYTEST and option == "record_mode":
            return f"--mcp-record-mode={value}"
        if self is not OptionStyle.FLAG:
            return f"{name}={value!r}"
        if isinstance(value, bool):
            return name
        if isinstance(value, Mapping):
            value = [f"{key}={part}" for key, part in value.items()]
        values = [value] if isinstance(value, str) else value
        return shlex.join(word for each in values for word in (name, each))

    @contextlib.contextmanager
    def in_errors(self) -> Iterator[None]:
        try:
            yield
        except OptionError as error:
            error.shown_name = self.name_of(error.option)
            raise
