"""The live server that an entry describes."""

import contextlib
import io
from dataclasses import replace
from pathlib import Path

from mcp_replay.errors import UsageError
from mcp_replay.host_config.entries import Entry, Scalar, parse_entry
from mcp_replay.host_config.file import Config, Listed, read_config
from mcp_replay.host_config.table import DEFAULT_HOST
from mcp_replay.host_config.variables import HostVariables, variable
from mcp_replay.transports.live.server import Server, headers_from_environment, http_server
from mcp_replay.utils.files import read_text


def read_server(path: Path, name: str | None) -> Server:
    config = read_config(path)
    return server_in(config, config.choose(name), str(path))


def server_in(config: Config, listed: Listed, given_path: str, *, is_needed: bool = True) -> Server:
    project = Path(listed.project) if listed.project else None
    workspace = project or config.workspace
    variables = HostVariables(config.host, workspace, config.inputs, is_needed=is_needed)
    try:
        server = _server(parse_entry(listed.fields, config.host), variables)
    except UsageError as error:
        raise UsageError(f"{config.path}: server '{listed.name}': {error}") from None
    folder = server.folder or (project if project and project.is_dir() else None)
    origin = given_path, listed.name
    return replace(server, folder=folder, secrets=variables.secrets, config=origin)


def server_of_entry(fields: object) -> Server:
    return _server(parse_entry(fields, DEFAULT_HOST), HostVariables(DEFAULT_HOST, Path.cwd()))


def resolvable_parts(config: Config, listed: Listed) -> list[Server]:
    """Servers that between them hold each setting of an entry whose variables are all set."""
    variables = HostVariables(config.host, config.workspace, config.inputs, is_needed=False)

    def fill(text: Scalar | None) -> str:
        with contextlib.suppress(UsageError):
            return variables.fill(text or "")
        return ""

    try:
        entry = parse_entry(listed.fields, config.host)
    except UsageError:
        return []
    environment = {name: fill(part) for name, part in entry.env.items()}
    headers = {name.lower(): fill(part).strip() for name, part in entry.headers.items()}
    if entry.url:
        return [Server("http", url=fill(entry.url), headers=headers, sign_in=None)]
    return [Server("stdio", list(map(fill, entry.words)), environment)]


def _server(entry: Entry, variables: HostVariables) -> Server:
    fill = variables.fill
    if entry.url:
        server = http_server(fill(entry.url))
        headers = {name: fill(content) for name, content in entry.headers.items()}
        if variables.is_needed:
            headers |= headers_from_environment(entry.env_http_headers)
        if name := entry.bearer_token_env_var:
            headers["authorization"] = f"Bearer {variable(name, name)}"
        headers = {name.lower(): content.strip() for name, content in headers.items()}
        return replace(server, transport=entry.transport or server.transport, headers=headers)
    environment = {}
    if entry.env_file:
        environment = _read_env(variables.workspace / Path(fill(entry.env_file)).expanduser())
    environment |= {name: fill(part) for name, part in entry.env.items() if part is not None}
    folder = Path(fill(entry.cwd)).expanduser() if entry.cwd else None
    return Server("stdio", list(map(fill, entry.words)), environment, folder)


def _read_env(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    found = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
    return {name: content for name, content in found.items() if content is not None}
