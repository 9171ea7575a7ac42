"""Walks a JSON-RPC message, and pairs each value with the field name that applies to it."""

import base64
import re
from collections.abc import Callable
from typing import Any

from mcp_replay.redaction.secrets.cards import is_id
from mcp_replay.redaction.secrets.names import is_descriptive, kind_of
from mcp_replay.redaction.secrets.values import is_secret_cookie

ID = "id"  # The name for digits that a field calls an id.

_PROTOCOL_FIELDS = frozenset(
    (
        *("progressToken", "cursor", "nextCursor", "requestState", "taskId", "requestId"),
        *("protocolVersion", "capabilities", "supportedVersions"),
    )
)
_ENVELOPE_FIELDS = ("jsonrpc", "id", "method")
_PROTOCOL_PREFIX = "io.modelcontextprotocol/"
_SCHEMAS = ("inputSchema", "outputSchema", "requestedSchema")
# Their keys are labels that the server chose, such as "password" for a question about one.
_LABELLED = ("inputRequests", "inputResponses")
# These hold tool or user data, where protocol field names have no special meaning.
_OWN_DATA = ("arguments", "structuredContent", "content", "data", "input")
# As in {"name": "DB_PASSWORD", "value": ...}, or a form's field that a browser tool fills in.
_NAMING = frozenset(
    ("name", "key", "parameterkey", "variable", "header", "field", "selector", "element")
)
_NAMED = frozenset(("value", "parametervalue", "text"))
_ROWS = ("rows", "data", "values")
_IS_BASE64 = re.compile(r"[A-Za-z0-9+/=\r\n]*+").fullmatch


class FieldWalker:
    """Makes a copy in which `clean(value, name)` replaces each string and number that may go.

    The name is empty for a value that is under no secret's name. `clean_blob` gets the text of
    each blob that is text.
    """

    def __init__(self, clean: Callable[[Any, str], Any], clean_blob: Callable[[str], str]) -> None:
        self._clean, self._clean_blob = clean, clean_blob

    def message(self, content: Any) -> Any:
        if isinstance(content, list):
            return [self.message(item) for item in content]
        if not isinstance(content, dict) or "jsonrpc" not in content:
            return self._value(content, "", is_own=True)
        cleaned = dict(content)
        for key, part in content.items():
            if key not in _ENVELOPE_FIELDS:
                cleaned[key] = self._value({key: part}, "", is_own=False).popitem()[1]
        return cleaned

    def _value(self, content: Any, name: str, is_own: bool) -> Any:
        if isinstance(content, dict):
            return self._object(content, name, is_own)
        if not isinstance(content, list):
            return self._clean(content, name) if type(content) in (str, int) else content
        return [
            self._value(item, _name_before(before, len(content)) or name, is_own)
            for before, item in zip((None, *content), content, strict=False)
        ]

    def _object(self, content: dict[str, Any], outer: str, is_own: bool) -> dict[str, Any]:
        cleaned: dict[str, Any] = {}
        entry = _name_of_entry(content, outer)
        if "type" in content and entry == outer and not _NAMED & content.keys():
            outer = ""  # Such as a schema, which describes a secret and is none.
        for key, part in content.items():
            is_binary = key == "blob" or (key == "data" and "mimeType" in content)
            columns = _secret_columns(content, part) if key in _ROWS else []
            if is_binary and isinstance(part, str) and _IS_BASE64(part):
                cleaned[key] = self._blob(part) if key == "blob" else part
            elif not is_own and (key in _PROTOCOL_FIELDS or key.startswith(_PROTOCOL_PREFIX)):
                cleaned[key] = part
            elif not is_own and key in _SCHEMAS:
                cleaned[key] = self._schema(part, "")
            elif columns:
                cleaned[key] = [
                    [self._value(*pair, is_own=True) for pair in zip(row, columns, strict=True)]
                    for row in part
                ]
            elif not is_own and key in _LABELLED and isinstance(part, dict):
                cleaned[key] = {
                    label: self._value(each, "", is_own=False) for label, each in part.items()
                }
            else:
                name = entry if key.lower() in _NAMED else _name_of_field(key, outer)
                if not name and is_id(key, part):
                    name = ID
                cleaned[self._clean(key, "")] = self._value(part, name, is_own or key in _OWN_DATA)
        return cleaned

    def _blob(self, encoded: str) -> str:
        """Servers send any file as a blob, such as a `.env`."""
        try:
            text = base64.b64decode(encoded).decode()
        except ValueError:
            return encoded
        cleaned = text if "\0" in text else self._clean_blob(text)
        return encoded if cleaned == text else base64.b64encode(cleaned.encode()).decode()

    def _schema(self, schema: Any, name: str) -> Any:
        """Only a default or a description is cleaned: the rest says what a client may send."""
        if isinstance(schema, list):
            return [self._schema(each, name) for each in schema]
        if not isinstance(schema, dict):
            return schema
        cleaned = {}
        for key, part in schema.items():
            if key in ("default", "description") and isinstance(part, str):
                cleaned[key] = self._clean(part, name if key == "default" else "")
            else:
                cleaned[key] = self._schema(part, key if kind_of(key) else "")
        return cleaned


def _name_of_field(key: str, outer: str) -> str:
    if kind_of(key):
        return key
    is_inherited = outer and kind_of(outer) != "key" and not is_descriptive(key)
    return outer if is_inherited else ""


def _secret_columns(table: dict[str, Any], rows: Any) -> list[str]:
    """The name of each column of a query's result, if any is a secret's."""
    columns = table.get("columns") or table.get("fields")
    if not isinstance(columns, list) or not isinstance(rows, list):
        return []
    given = (each.get("name") if isinstance(each, dict) else each for each in columns)
    names = [name if isinstance(name, str) and kind_of(name) else "" for name in given]
    is_table = any(names) and all(isinstance(row, list) and len(row) == len(names) for row in rows)
    return names if is_table else []


def _name_of_entry(content: dict[str, Any], outer: str) -> str:
    is_pair = type(content.get("name")) is type(content.get("value")) is str
    if is_pair and "domain" in content and is_secret_cookie(content["name"], content["value"]):
        return "cookie"
    if content.get("Type") == "SecureString" or content.get("sensitive") is True:
        return "secret"
    for key, part in content.items():
        if isinstance(part, str) and key.lower() in _NAMING:
            name = re.sub(r"(?i)(?: (?:input|field|text ?box|box))*\W*\Z", "", part[:200])
            if kind_of(name):
                return name
    return outer


def _name_before(before: Any, length: int) -> str:
    """As in ["--password", ...] and ["Authorization", ...]."""
    if not isinstance(before, str) or not (before.startswith("-") or length == 2):
        return ""
    is_name = re.fullmatch(r"--[\w-]{1,64}|[A-Z][\w-]{1,64}", before)
    return before.lstrip("-") if is_name and kind_of(before) else ""
