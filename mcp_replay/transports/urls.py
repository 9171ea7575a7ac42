"""URLs that keep the quoting that they came with, since a server may have signed it."""

from urllib.parse import quote, urljoin, urlsplit

from yarl import URL

_LEGAL = "%/?:@!$&'()*+,;=[]|^`{}\\"


def exact_url(text: str) -> URL:
    parts = urlsplit(text)
    start = URL(f"{parts.scheme}://{parts.netloc}")
    rest = f"{parts.path}?{parts.query}" if parts.query else parts.path
    return URL(f"{start}{quote(rest, _LEGAL, errors='surrogateescape')}", encoded=True)


def with_query(url: URL, query: str) -> URL:
    """A client of `intercept` repeats the query that the URL already has."""
    own = url.raw_query_string.split("&") if url.raw_query_string else []
    pairs = own + [pair for pair in query.split("&") if pair not in own]
    return exact_url(f"{str(url).partition('?')[0]}?{'&'.join(pairs)}")


def resolved(base: URL, reference: str) -> URL | None:
    """None if it leads to another origin, where our headers must not go."""
    try:
        url = exact_url(urljoin(str(base), reference))
        is_same = (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)
    except ValueError:
        return None
    return url.with_user(base.user).with_password(base.password) if is_same else None
