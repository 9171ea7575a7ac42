"""Finds the secrets that have no name beside them, by the form of the text around them."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from mcp_replay.redaction.secrets.names import Kind, kind_of
from mcp_replay.redaction.secrets.randomness import looks_random
from mcp_replay.redaction.secrets.values import is_secret
from mcp_replay.redaction.spans import Found

_ARGUMENT = r"""(?:'([^'\n]{1,256}+)'|"([^"\n]{1,256}+)"|((?!-)[^\s'"\\]{1,256}+))"""
_USER = r"://[^\s:/@\"'<>\[]{0,128}+:"  # A URL up to its password.
_REST = r"\b[^\n|;&]{0,200}? "  # Of one command.


class _Form(NamedTuple):
    clues: tuple[str, ...]  # Lower case. Looking for these is far quicker than the pattern.
    pattern: str  # The secret is the last of its groups that matched.
    name: str = "password"  # Any other is judged as a token.


# Every pattern runs in linear time, since servers choose the text.
_FORMS = (
    _Form(("eyj",), r"(?<![\w-])(eyJ[\w-]{6,}+\.[\w-]{6,}+\.[\w-]*+(?:\.[\w-]{16,}+)*+)", "jwt"),
    _Form(
        ("bearer ", "basic "),
        r"\b(?:[Bb]earer|Basic) ([\w.~+/-]{8,}+=*+)(?![\w=]|(?<==)\\?\")",
        "authorization",
    ),
    # The scanner reports a key's id only beside its secret half.
    _Form(("akia", "asia"), r"\b(A[KS]IA[0-9A-Z]{16})\b", "aws-key"),
    _Form(("@",), r"://[^\s:/@\"'<>]{0,128}+:(?![A-Z_]++@)([^\s/\"<>`]{1,256})@(?=[\w\[])"),
    # With a slash. In a web address, that may also begin a path: http://localhost:8000/@ada.
    _Form(
        ("@",),
        rf"\bhttps?{_USER}(?![0-9]{{1,5}}[/?#]|[${{%<*]|[A-Za-z_]*(?i:port)\b)"
        r"([^\s/\"<>`@]{0,128}+/[^\s\"<>`@]{0,128}+)(?<!/)@(?=[\w\[])",
    ),
    _Form(
        ("@",),
        r"\b(?:postgres|mysql|maria|mongo|redis|amqp|mssql|sqlserver|oracle|smtp|imap|s?ftp|ldap"
        rf"|nats|mqtt|socks|clickhouse|neo4j|bolt)[\w+]{{0,20}}+{_USER}"
        r"(?![A-Z_]++@)([^\s\"'<>`?,;]{1,256})@(?=[\w\[])",
    ),
    _Form(
        ("]@", ">@"),
        rf"{_USER}(?![\[<](?i:[a-z_-]{{0,40}}(?:pass|pw|secret|token|key)[a-z_-]{{0,40}})[\]>])"
        r"[\[<]([^\s\"<>`\]]{1,256}+)[\]>]@(?=[\w\[])",
    ),
    _Form(("@",), r"://([\w-]{20,256}+):?(?:x-oauth-basic)?@", "token"),
    _Form(("@tcp(", "@unix("), r"\w:([^\s:/\"']{1,128})@(?:tcp|unix)\("),
    _Form(("sqlplus", "oracle:"), r"(?:sqlplus |oracle:thin:)\w++/(\S{1,128})@"),
    _Form((":5432:", ":*:"), r"(?m)^\S[^\s:]{0,128}+:(?:5432|\*):[\w*-]++:[\w*-]++:(\S++)$"),
    _Form(("mysql", "mariadb"), rf"\b(?:mysql|mariadb)\w{{0,8}}{_REST}-p{_ARGUMENT}"),
    _Form(
        ("sshpass", " login", "mongo"),
        rf"(?:\bsshpass|\b(?:docker|podman|az|oc|cf|registry) login|\bmongo(?:sh|dump|restore)?)"
        rf"{_REST}-p ?{_ARGUMENT}",
    ),
    _Form(("redis-cli",), rf"\bredis-cli{_REST}-a {_ARGUMENT}"),
    _Form(("sqlcmd", "mosquitto_"), rf"\b(?:sqlcmd|mosquitto_\w++){_REST}-P ?{_ARGUMENT}"),
    _Form(("ldap",), rf"\bldap(?:search|add|modify|whoami){_REST}-w {_ARGUMENT}"),
    _Form(("htpasswd",), rf"\bhtpasswd -\w{{0,4}}b\w{{0,4}} \S++ \S++ {_ARGUMENT}"),
    _Form(
        (" -u ", " --user ", "-user "),
        r"""\s(?:-u|--user|--proxy-user) ["']?[A-Za-z][^\s:"']{0,128}+:([^\s"']{6,256}+)""",
    ),
    _Form(
        ("-stdin", "sudo -s", "chpasswd"),
        rf"\becho (?:-n )?{_ARGUMENT} ?\|[^\n|]{{0,200}}?(?:password-stdin|sudo -S|chpasswd)",
    ),
    # A page as browser tools describe it, and the code with which they fill it in.
    _Form(
        ('textbox "',),
        r'textbox "[^"\n]{0,40}?[Pp]assword[^"\n]{0,40}+"(?: \[[\w=]{1,20}+\])*+'
        r': "?([^\n"]{1,256}+)',
    ),
    _Form(
        (").fill(", ").type("),
        r"""[Pp]assword[^\n()]{0,40}+\)\.(?:fill|type)\((?:'([^'\n]{1,256}+)'|"([^"\n]{1,256}+)")""",
    ),
    _Form(
        ('"domain"',),
        r'"name": ?"[\w.-]{0,40}?(?i:sess|auth|sid|login)[\w.-]{0,40}+",\s{0,40}+'
        r'"value": ?"([^"\n]{1,4096}+)",\s{0,40}+"domain"',
        "cookie",
    ),
    _Form(("password is gen",), r"password is generated for \S{1,80}+ (\S{1,256}+)"),
    _Form(("identified ",), r"(?i)\bidentified (?:with \w++ )?by '([^'\n]{1,256}+)'"),
    _Form(("-securestring",), rf"ConvertTo-SecureString (?:-String )?{_ARGUMENT}"),
    _Form(
        ("auth", "login(", "credential", "getconnection("),
        r"""(?:\bauth ?= ?|(?:Basic|Digest|Ntlm)Auth|\.login|Credentials?|getConnection)"""
        r"\((?:[^()\n]{1,200}, ?)"
        r"""(?:"([^"\n]{1,256}+)"|'([^'\n]{1,256}+)')\)""",
    ),
)
_KUBERNETES_DATA = re.compile(r"(?m)^( *+)(?:data|stringData):\r?\n((?:\1 ++\S[^\n]*+\n?)++)")
_KUBERNETES_ENTRY = re.compile(r"(?m)^ ++([\w.-]++): [\"']?([\w+/]{8,}+=*+)[\"']?\r?$")
_HEADING = re.compile(r"(?m)^[\w \t\"|,-]{8,400}+\r?$")

_INSERT = re.compile(r"(?i)insert into [^\s(]{1,80}+ ?\(([^()]{1,1000}+)\)\s{0,40}+values")
_ROW = re.compile(r"[\s,]{0,80}+\(((?:'[^']{0,4096}+'|\w++\(\)|[^'()])++)\)")
_CELL = re.compile(r"(?:'[^']*+'|[^',])++")

CLUES = {"kind: secret", "insert into", *(clue for form in _FORMS for clue in form.clues)}

_compiled = functools.cache(functools.partial(re.compile, flags=re.ASCII))


def find_by_form(text: str, clues: set[str]) -> Iterator[Found]:
    """`clues` are those that the text holds."""
    for form in _FORMS:
        if not clues.isdisjoint(form.clues):
            kind: Kind = "password" if form.name == "password" else "token"
            for found in _compiled(form.pattern).finditer(text):
                if is_secret(found[found.lastindex or 0], kind, "text"):
                    yield *found.span(found.lastindex or 0), form.name
    if "kind: secret" in clues:
        yield from _find_in_kubernetes_secret(text)
    if "insert into" in clues:
        yield from _find_in_inserts(text)


def _find_in_inserts(text: str) -> Iterator[Found]:
    done = 0
    while insert := _INSERT.search(text, done):
        done, names = insert.end(), [each.strip(' `"[]\r\n') for each in insert[1].split(",")]
        while row := _ROW.match(text, done, done + 2**14):
            done = row.end()
            for name, cell in zip(names, _CELL.finditer(text, *row.span(1)), strict=False):
                value = cell[0].strip()[1:-1] if cell[0].strip().startswith("'") else ""
                kind = kind_of(name)
                if value and kind and is_secret(value, kind, "text"):
                    start = cell.start() + cell[0].index("'") + 1
                    yield start, start + len(value), name


def _find_in_kubernetes_secret(text: str) -> Iterator[Found]:
    for block in _KUBERNETES_DATA.finditer(text):
        for entry in _KUBERNETES_ENTRY.finditer(text, *block.span(2)):
            if looks_random(entry[2], 8) and not re.search(r"(?i)user|crt|host", entry[1]):
                yield *entry.span(2), entry[1]


def find_in_columns(text: str) -> Iterator[Found]:
    """The cells under a secret's name, in CSV or in a table as a database prints it."""
    done, text = 0, text + "\n"
    for heading in _HEADING.finditer(text):
        separator = next((each for each in "|\t," if each in heading[0].strip(", \t")), None)
        if separator is None or heading.start() < done:
            continue
        names = [each.strip(' "\r') for each in heading[0].split(separator)]
        kinds = list(map(kind_of, names))
        is_list_in_code = (separator == "," and ", " in heading[0]) or sum(map(bool, names)) < 2
        if not any(kinds) or is_list_in_code:
            continue
        done = heading.end() + 1
        while done < len(text) - 1:
            row = text[done : text.find("\n", done)]
            cells = row.split(separator)
            if len(cells) != len(names) and not re.fullmatch(r"[-+|: \r]++", row):
                break
            if len(cells) == len(names):
                yield from _find_in_row(cells, done, names, kinds)
            done += len(row) + 1


def _find_in_row(
    cells: list[str], start: int, names: list[str], kinds: list[Kind | None]
) -> Iterator[Found]:
    for cell, name, kind in zip(cells, names, kinds, strict=True):
        value = cell.strip(' "\r')
        if kind and " " not in value and not value.isalpha() and is_secret(value, kind, "text"):
            first = start + cell.index(value)
            yield first, first + len(value), name
        start += len(cell) + 1
