"""The live server that an entry describes."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from mcp_replay.errors import UsageError, explaining
from mcp_replay.host_config import notices
from mcp_replay.host_config.entries import Entry, Scalar, parse_entry, plain
from mcp_replay.host_config.file import HostConfig, read_config
from mcp_replay.host_config.finding import Listed
from mcp_replay.host_config.table import DEFAULT_HOST, GOOSE, VS_CODE
from mcp_replay.host_config.variables import HostVariables, fill_own, read_env, variable
from mcp_replay.transports.live.server import Server, headers_from_environment, http_server


def read_server(path: Path, name: str | None) -> Server:
    config = read_config(path)
    listed = config.choose(name)
    server = server_in(config, listed, str(path))
    notices.warn_of_unread(listed)
    return server


def server_in(
    config: HostConfig, listed: Listed, given_path: str, *, is_needed: bool = True
) -> Server:
    variables = HostVariables(config, listed, is_needed=is_needed)
    with explaining(f"{config.origin}: server '{listed.name}'", UsageError):
        server = _server(parse_entry(listed.fields, listed.host), variables)
    if is_needed:
        notices.warn_of_sign_in(listed)
        notices.warn_of_launch(listed)
    folder = server.folder
    if _starts_in_workspace(config, listed):
        folder = config.workspace / (folder or "")
    elif folder is None and listed.project and Path(listed.project).is_dir():
        folder = Path(listed.project)
    origin = given_path, listed.name
    return replace(server, folder=folder, secrets=variables.secrets, config=origin)


def server_of_entry(fields: object, name: str) -> Server:
    entry = parse_entry(fields, DEFAULT_HOST)
    listed = Listed(name, plain(fields), None, (), DEFAULT_HOST, project=os.getcwd())
    for warn in (notices.warn_of_unread, notices.warn_of_sign_in, notices.warn_of_launch):
        warn(listed)
    config = HostConfig(
        Path("mcp.json"), name, original="", content={}, servers=[listed], strays=[]
    )
    server = _server(entry, HostVariables(config, listed, is_needed=True))
    return replace(server, may_fall_back=False)  # There is no host that would.


def resolvable_parts(config: HostConfig, listed: Listed) -> list[Server]:
    """Servers that between them hold each setting of an entry whose variables are all set."""
    variables = HostVariables(config, listed, is_needed=False)

    def fill(text: Scalar | None) -> str:
        with contextlib.suppress(UsageError):
            return variables.fill(text or "")
        return ""

    try:
        entry = parse_entry(listed.fields, listed.host)
    except UsageError:
        return []
    environment = {name: fill(part) for name, part in entry.env.items()}
    headers = {name.lower(): fill(part).strip() for name, part in entry.headers.items()}
    if entry.url:
        return [Server("http", [], environment, url=fill(entry.url), headers=headers, sign_in=None)]
    return [Server("stdio", list(map(fill, entry.words)), environment)]


def pin_to_workspace(config: HostConfig, listed: Listed) -> None:
    """Make an entry mean the same in a copy of its file that is in another folder."""
    variables, fields = HostVariables(config, listed, is_needed=False), listed.fields

    def pin(part: Any) -> None:
        for key in list(part) if isinstance(part, Mapping) else range(len(part)):
            if isinstance(part[key], str):
                part[key] = variables.fill_workspace(part[key])
            elif isinstance(part[key], Mapping | list):
                pin(part[key])

    pin(fields)
    paths = ["envFile"] if "envFile" in fields else []
    if _starts_in_workspace(config, listed) and "command" in fields:
        paths.append("cwd")
    for key in paths:
        path = fields.get(key, "")
        if isinstance(path, str) and not path.startswith(("$", "~")):
            fields[key] = str(variables.workspace / path)


def _starts_in_workspace(config: HostConfig, listed: Listed) -> bool:
    """The servers of the user's own file start in whatever workspace is open."""
    path = config.path.absolute()
    if listed.host is not VS_CODE:
        return path.parent.parts[-2:] == (".continue", "mcpServers")
    return len(config.known_by) > 1 or path.name.endswith((".code-workspace", "devcontainer.json"))


def _server(entry: Entry, variables: HostVariables) -> Server:
    if entry.url:
        return _http_server(entry, variables)
    environment, words = _environment(entry, variables), list(map(variables.fill, entry.words))
    if variables.host is VS_CODE:
        words = [os.path.expanduser(each) if _is_in_home(each) else each for each in words]
        for name, part in entry.env.items():  # On Windows, it is often spelled Path.
            if name.upper() == "PATH" and part is not None and os.environ.get(name):
                environment["PATH"] = os.environ[name] + os.pathsep + environment.pop(name)
    folder = Path(os.path.expanduser(variables.fill(entry.cwd))) if entry.cwd else None
    unset = frozenset(name for name, part in entry.env.items() if part is None)
    return Server("stdio", words, environment, folder, unset=unset)


def _http_server(entry: Entry, variables: HostVariables) -> Server:
    own = _environment(entry, variables) if variables.host is GOOSE else {}
    server = http_server(fill_own(variables.fill(entry.url or ""), own))
    headers = {name: fill_own(variables.fill(part), own) for name, part in entry.headers.items()}
    if variables.is_needed:
        headers |= headers_from_environment(entry.env_http_headers)
    if name := entry.bearer_token_env_var:
        headers["authorization"] = f"Bearer {variable(name, name)}"
    return replace(
        server,
        transport=entry.transport or server.transport,
        environment=own,  # It may hold secrets.
        headers={name.lower(): content.strip() for name, content in headers.items()},
        may_fall_back=entry.may_fall_back,
    )


def _environment(entry: Entry, variables: HostVariables) -> dict[str, str]:
    stored = (name for name in entry.env_keys if name not in entry.env)
    environment = {name: variable(name, f'{name}, which "env_keys" names,') for name in stored}
    if entry.env_file:
        path = os.path.expanduser(variables.fill(entry.env_file))
        environment |= read_env(variables.workspace / path)
    given = {name: part for name, part in entry.env.items() if part is not None}
    return environment | {name: variables.fill(part) for name, part in given.items()}


def _is_in_home(word: str) -> bool:
    return word == "~" or word.startswith(("~/", "~\\"))
