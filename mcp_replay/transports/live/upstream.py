"""HTTP requests to a live server, and the URLs and cookies that go with them."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack
from urllib.parse import quote, urljoin, urlsplit

import aiohttp
from yarl import URL

from mcp_replay.auth.challenge import challenge_of
from mcp_replay.auth.credentials import Credentials
from mcp_replay.auth.settings import Hide
from mcp_replay.errors import McpReplayError, MessageTooLargeError
from mcp_replay.protocol.distorted import Distorted, Framing
from mcp_replay.protocol.exchange import CUT, STOPPED, Ending
from mcp_replay.protocol.http import Head, header_lines
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields, SseParser
from mcp_replay.redaction.secrets.values import is_secret_cookie
from mcp_replay.transports.http_body import headers_of
from mcp_replay.transports.live.server import CONNECT_SECONDS, Server
from mcp_replay.transports.live.token_wait import CancelledUnsentError, TokenWait
from mcp_replay.utils.addresses import proxy_for

FAILURES = (aiohttp.ClientError, asyncio.TimeoutError, OSError, McpReplayError)

# These describe one hop, or a body that we have decoded.
_NOT_RELAYED = frozenset(
    (
        *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"),
        *("proxy-authorization", "proxy-authenticate", "proxy-connection", "alt-svc"),
        *("host", "origin", "content-length", "content-encoding", "accept-encoding"),
    )
)
# The server must see it if a client omits them.
_NEVER_ADDED = frozenset(("accept", "content-type"))
_URL_SAFE = "%/?:@!$&'()*+,;=[]|^`{}\\"
_MOST_REDIRECTS = 5
_MOST_TOKENS = 5  # For one request: a refresh, a sign-in, and three with wider scopes.
# Shorter than the five seconds after which Node and uvicorn close an idle connection.
_KEEP_ALIVE_SECONDS = 2


class Cookies:
    def __init__(self, hide: Hide) -> None:
        self._hide = hide
        # `unsafe` lets a server that is named by its IP address set them too.
        self._jar = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        self._spellings: dict[str, tuple[str, str]] = {}  # The jar takes a value's quotes off.

    def added_to(self, headers: dict[str, str], url: URL) -> dict[str, str]:
        """A cookie that the server has set replaces one of that name from the user."""
        ours = self._jar.filter_cookies(url)
        if not ours:
            return headers
        given = [pair.strip() for pair in headers.get("cookie", "").split(";")]
        pairs = [pair for pair in given if pair and pair.partition("=")[0] not in ours]
        for name, cookie in ours.items():
            value, spelling = self._spellings.get(name, ("", ""))
            pairs.append(f"{name}={spelling if value == cookie.value else cookie.coded_value}")
        return headers | {"cookie": "; ".join(pairs)}

    def learn(self, response: aiohttp.ClientResponse) -> None:
        self._jar.update_cookies(response.cookies, response.url)
        for cookie in response.cookies.values():
            self._spellings[cookie.key] = cookie.value, cookie.coded_value
            if is_secret_cookie(cookie.key, cookie.value):
                self._hide(cookie.value, "cookie")


class Upstream:
    """A connection pool for one server that adds tokens and follows same-origin redirects."""

    def __init__(
        self,
        server: Server,
        limit: int,
        hide: Hide,
        connector: aiohttp.TCPConnector | None = None,
    ) -> None:
        self.url = exact_url(server.url)
        self.limit = limit
        self._server = server
        self._hide = hide
        self._own_headers = {"accept-encoding": "identity"} | server.headers
        self._proxy = proxy_for(server.url)
        sign_in = server.sign_in
        self._credentials = Credentials(server.url, sign_in, hide) if sign_in else None
        self._pool = aiohttp.ClientSession(
            connector=connector
            or aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS),
            max_field_size=2**16,
            max_line_size=2**16,
        )

    async def aclose(self) -> None:
        await self._pool.close()
        if self._credentials is not None:
            await self._credentials.close()

    def new_cookies(self) -> Cookies:
        return Cookies(self._hide)

    async def request(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        body: Message | None = None,
        cookies: Cookies | None = None,
        wait: TokenWait | None = None,
    ) -> aiohttp.ClientResponse:
        """The caller releases the response, with `async with`."""
        wait = wait or TokenWait()
        sent = _relayed(headers) | self._own_headers
        # Credentials from the client or the user take precedence over ours.
        credentials = None if "authorization" in sent or url.user else self._credentials
        token = await wait.first(credentials.token()) if credentials else None
        for attempt in range(_MOST_TOKENS + 1):
            if token:
                sent["authorization"] = f"Bearer {token}"
            response = await self._request_following_redirects(method, url, sent, body, cookies)
            if credentials is None:
                break
            challenge = None if response.ok else challenge_of(head_of(response))
            if challenge is None:
                credentials.accepted(token, has_worked=response.ok)
            if challenge is None or attempt == _MOST_TOKENS:
                break
            with ExitStack() as unless_kept:
                unless_kept.callback(response.release)
                another = credentials.replacement_for(token, challenge, may_refresh=not attempt)
                token = await wait.again(another)
                if not token:
                    unless_kept.pop_all()
                    break
        return response

    async def _request_following_redirects(
        self,
        method: str,
        url: URL,
        headers: dict[str, str],
        body: Message | None,
        cookies: Cookies | None,
    ) -> aiohttp.ClientResponse:
        if "authorization" in headers:
            url = url.with_user(None)
        if isinstance(body, Distorted):
            headers = headers | {"content-length": str(len(body.raw))}
        for _ in range(_MOST_REDIRECTS):
            sent = cookies.added_to(headers, url) if cookies else headers
            response = await self._pool.request(
                method,
                url,
                headers=header_lines(sent),
                data=_pieces_of(body) if isinstance(body, Distorted) else body and body.raw,
                skip_auto_headers=_NEVER_ADDED - headers.keys() or None,
                allow_redirects=False,
                proxy=self._proxy,
            )
            if cookies is not None:
                cookies.learn(response)
            if response.status // 100 != 3 or "location" not in response.headers:
                return response
            response.release()
            url = self._redirected(url, response)
        raise McpReplayError("the server redirects in a loop")

    async def events(
        self, response: aiohttp.ClientResponse
    ) -> AsyncIterator[tuple[SseFields, bytes]]:
        parser = SseParser(self.limit)
        async for chunk in response.content.iter_any():
            for event in parser.feed(chunk):
                yield event

    def ending_of(self, error: Exception) -> Ending:
        if isinstance(error, CancelledUnsentError):
            return STOPPED
        if isinstance(error, MessageTooLargeError):
            return Ending("failed", reason=f"from the server, {error}")
        if isinstance(error, McpReplayError):
            return Ending("failed", reason=str(error))
        if not isinstance(error, FAILURES):
            return Ending("failed", reason=f"the request cannot be relayed: {error!r}")
        if isinstance(error, aiohttp.ClientSSLError):
            cause = str(error.os_error)
        elif isinstance(error, aiohttp.ClientConnectorError):
            number = error.errno or 0
            cause = os.strerror(number) if number > 0 else str(error.strerror)
        elif isinstance(error, asyncio.TimeoutError):
            cause = "timed out"
        elif isinstance(error, aiohttp.ClientResponseError):
            cause = "it does not answer in HTTP"
        else:
            return CUT
        return Ending("failed", reason=f"cannot reach {self._server.address}: {cause}")

    def _redirected(self, url: URL, response: aiohttp.ClientResponse) -> URL:
        location = response.headers["location"]
        keeps_method = response.status in (307, 308) or response.method == "GET"
        target = resolved(url, location) if keeps_method else None
        if target:
            return target
        # If it were relayed, the client would follow it and bypass us.
        raise McpReplayError(
            f"the server redirects to {location.partition('?')[0]} (HTTP {response.status}): "
            "give that address as --url"
        )


async def _pieces_of(body: Distorted) -> AsyncIterator[bytes]:
    """If they end before the body is whole, the connection is cut."""
    written = 0
    for piece in body.render(Framing()):
        if isinstance(piece, bytes):
            written += len(piece)
            yield piece
        else:
            await asyncio.sleep(piece)
    if written < len(body.raw):
        raise ConnectionAbortedError


def head_of(response: aiohttp.ClientResponse) -> Head:
    headers = _relayed(headers_of(response.headers))
    kept = {name: part for name, part in headers.items() if not name.startswith("access-control-")}
    return Head(response.status, kept)


def _relayed(headers: Mapping[str, str]) -> dict[str, str]:
    dropped = _NOT_RELAYED
    if "connection" in headers:  # It names further headers that are for this hop alone.
        dropped = dropped.union(headers["connection"].lower().replace(",", " ").split())
    return {name: content for name, content in headers.items() if name not in dropped}


def exact_url(text: str) -> URL:
    """A URL that keeps its original quoting, since a server may have signed it."""
    parts = urlsplit(text)
    start = URL(f"{parts.scheme}://{parts.netloc}")
    rest = f"{parts.path}?{parts.query}" if parts.query else parts.path
    return URL(f"{start}{quote(rest, _URL_SAFE, errors='surrogateescape')}", encoded=True)


def with_query(url: URL, query: str) -> URL:
    """A client of `intercept` repeats the query that the URL already has."""
    own = url.raw_query_string.split("&") if url.raw_query_string else []
    pairs = own + [pair for pair in query.split("&") if pair not in own]
    return exact_url(f"{str(url).partition('?')[0]}?{'&'.join(pairs)}")


def resolved(base: URL, reference: str) -> URL | None:
    """Resolve a reference. None if it has another origin, where our headers must not go."""
    try:
        url = exact_url(urljoin(str(base), reference))
        is_same = (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)
    except ValueError:
        return None
    return url.with_user(base.user).with_password(base.password) if is_same else None
