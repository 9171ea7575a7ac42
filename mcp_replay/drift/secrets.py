"""Fills the redacted values of a request from the environment."""

import re
from collections.abc import Mapping
from typing import Any

from mcp_replay.cassette.placeholders import MARK, PLACEHOLDER, name_of, variable_for, variable_in
from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.drift.findings import Skip
from mcp_replay.protocol.pointers import mapped
from mcp_replay.utils import logs


class Secrets:
    def __init__(self, environment: Mapping[str, str], redactor: Redactor) -> None:
        self._environment = environment
        self._redactor = redactor
        self._used: set[str] = set()

    def fill(self, content: Any) -> Any:
        def fill(_: object, leaf: Any) -> Any:
            is_marked = isinstance(leaf, str) and MARK in leaf
            return PLACEHOLDER.sub(self._value, leaf) if is_marked else leaf

        return mapped(content, fill)

    def _value(self, placeholder: re.Match[str]) -> str:
        if (name := variable_in(self._environment, placeholder[0])) is None:
            raise Skip(f"it holds {placeholder[0]}: set {variable_for(placeholder[0])} to send it")
        secret = self._environment[name]
        if name not in self._used:
            self._used.add(name)
            self._redactor.placeholders.pin(secret, name_of(placeholder[0]))
            logs.info(f"sending the variable {name} for {placeholder[0]}")
        return secret
