"""Turns a table of plain functions into the routes of the page's API."""

import inspect
from collections.abc import Callable
from typing import TypeVar

import msgspec
from aiohttp import web

from mcp_replay.errors import explaining
from mcp_replay.protocol import rawjson

T = TypeVar("T")


class PageRequest(msgspec.Struct):
    key: str  # The part of its path that varies.
    body: bytes

    @property
    def number(self) -> int:
        return int(self.key)

    def json(self, model: type[T]) -> T:
        with explaining("the request cannot be read", *rawjson.UNREADABLE):
            return msgspec.json.decode(self.body, type=model)


# `N` is a number. A handler, which may be async, returns text, bytes, or a value to send as JSON.
Routes = dict[str, Callable[[PageRequest], object]]


def route(root: str, line: str, handler: Callable[[PageRequest], object]) -> web.RouteDef:
    async def respond(request: web.Request) -> web.Response:
        content = handler(PageRequest(request.match_info.get("key", ""), await request.read()))
        if inspect.isawaitable(content):
            content = await content
        if isinstance(content, str):
            return web.Response(text=content)
        if isinstance(content, bytes):
            return web.Response(body=content)
        return web.Response(body=msgspec.json.encode(content), content_type="application/json")

    method, path = line.split()
    return web.route(method, root + path.replace("/N", r"/{key:\d{1,15}}"), respond)
