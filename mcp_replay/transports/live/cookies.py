"""The cookies of a session whose client cannot keep them."""

import aiohttp
from yarl import URL

from mcp_replay.auth.settings import Hide
from mcp_replay.cassette.secrets.values import is_secret_cookie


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
