"""Takes out the optional arguments that only spell out their schema's default."""

from collections.abc import Iterable
from typing import Any

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.schemas import Schema, branches, inner
from mcp_replay.replay.recording import Recording


class Defaults:
    """The defaults of a cassette's tools. Where its listings differ on one, it does not count."""

    def __init__(self, recordings: Iterable[Recording]) -> None:
        schemas: dict[str, dict[bytes, Schema]] = {}
        listings = [each.answer for each in recordings if each.method == "tools/list"]
        for listing in {each.raw: each for each in listings if each}.values():
            for tool in map(as_object, as_list(listing.result().get("tools"))):
                schema = as_object(tool.get("inputSchema"))
                schemas.setdefault(str(tool.get("name")), {})[rawjson.canonical(schema)] = schema
        self.by_tool = {
            name: _Place([(each, branches([each], each)) for each in own.values()])
            for name, own in schemas.items()
            if all(b'"default"' in text for text in own)
        }

    def remove(self, params: dict[str, Any]) -> None:
        name = params.get("name")
        if isinstance(name, str) and name in self.by_tool:
            self.by_tool[name].remove(params.get("arguments"))


class _Place:
    """A place in a tool's arguments, with its branches in each version of the tool's schema."""

    def __init__(
        self, versions: list[tuple[Schema, list[Schema]]], is_optional: bool = False
    ) -> None:
        self._versions = versions
        self._inner: dict[str | int, _Place] = {}
        self._is_described = all(own for _, own in versions)
        defaults: set[bytes] = set()
        for _, own in versions:
            given = {rawjson.canonical(each["default"]) for each in own if "default" in each}
            defaults |= given or {b""}
        self._default = defaults.pop() if is_optional and len(defaults) == 1 else b""

    def remove(self, content: object) -> None:
        if isinstance(content, list) and self._is_described:
            for item in content:
                self._at(0).remove(item)
        elif isinstance(content, dict) and self._is_described:
            for name, part in list(content.items()):
                place = self._at(name)
                if place._default and rawjson.canonical(part) == place._default:
                    del content[name]
                else:
                    place.remove(part)

    def _at(self, place: str | int) -> "_Place":
        if place not in self._inner:
            schemas = [each for _, own in self._versions for each in own]
            # In a union of objects, one member's default says nothing about another's property.
            holders = [
                [each for each in own if place in as_object(each.get("properties"))]
                for _, own in self._versions
            ]
            is_optional = all(len(each) == 1 for each in holders) and not any(
                place in as_list(each.get("required")) for each in schemas
            )
            versions = [(root, inner(own, place, root)) for root, own in self._versions]
            self._inner[place] = _Place(versions, is_optional)
        return self._inner[place]
