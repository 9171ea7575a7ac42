"""Puts mcp-replay in front of the servers of a host's configuration."""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from mcp_replay.cassette.folder import cassette_in, refuse_clashes
from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.cassette.servers import server_arguments, transport_of
from mcp_replay.errors import UsageError
from mcp_replay.faults.scenario.loading import load_scenario
from mcp_replay.host_config.entries import (
    Entry,
    UnsupportedEntryError,
    as_text,
    parse_entry,
)
from mcp_replay.host_config.file import Listed, read_config
from mcp_replay.host_config.redirecting import point_at_command
from mcp_replay.host_config.table import Host
from mcp_replay.host_config.variables import variable_for_input
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_scenario

_URL_VARIABLE = "MCP_REPLAY_SERVER_URL"


def wrapped(
    path: Path,
    mode: str,
    folder: Path,
    chosen: Sequence[str],
    *,
    faults: Sequence[str],
    matching: Sequence[str],
) -> str:
    """Variables such as ${env:KEY} stay as they are, for the host to fill in."""
    config = read_config(path)
    options = [word for each in faults for word in ("--faults", _scenario(each))]
    servers = [each for name in chosen for each in config.named(name)] or config.servers
    if mode != "proxy":
        refuse_clashes(
            (name, cassette_in(folder, name)) for name in map(config.cassette_name, servers)
        )
    command = [mode]
    if mode in ("once", "new_episodes"):
        command, options = ["serve"], ["--record-mode", mode]
    options += matching
    for listed in servers:
        name = listed.name
        try:
            entry = parse_entry(listed.fields, config.host)
            server_words, variables = _server_words(entry)
        except UsageError as error:
            if chosen or not isinstance(error, UnsupportedEntryError):
                raise UsageError(f"{path}: server '{name}': {error}") from None
            logs.warning(f"server '{name}' is left as it is: {error}")
            continue
        if _is_ours(entry):
            logs.warning(f"server '{name}' is left as it is: it already runs mcp-replay")
            continue
        cassette = cassette_in(folder, config.cassette_name(listed))
        if mode == "serve" and not cassette.exists():
            logs.warning(f"server '{name}' has no cassette yet: record {cassette} first")
        words = [*_our_command(), *command, *([] if mode == "proxy" else [str(cassette)]), *options]
        is_live = mode != "serve"
        if is_live and listed.fields.get("oauth"):
            logs.warning(f"server '{name}' loses its OAuth settings: sign in with mcp-replay login")
        point_at_command(listed, config.host, words + server_words * is_live, is_live=is_live)
        if is_live:
            _add_variables(listed, config.host, variables)
            _name_variables(listed, entry)
            _name_passwords(listed, config.host, config.inputs)
    return config.text()


def _add_variables(listed: Listed, host: Host, variables: dict[str, str]) -> None:
    if variables:
        listed.fields[host.env_key] = as_object(listed.fields.get(host.env_key)) | variables


def _name_passwords(listed: Listed, host: Host, inputs: list[Any]) -> None:
    """Pass password inputs in variables named *_PASSWORD too, so that they are redacted."""
    for described in map(as_object, inputs):
        name = str(described.get("id"))
        if described.get("password") and (use := f"${{input:{name}}}") in str(listed.fields):
            _add_variables(listed, host, {f"{variable_for_input(name)}_PASSWORD": use})


def _name_variables(listed: Listed, entry: Entry) -> None:
    """Codex gives a server only the variables that its entry names."""
    needed = [*entry.env_http_headers.values(), *filter(None, [entry.bearer_token_env_var])]
    if needed:
        listed.fields["env_vars"] = needed


def _scenario(name: str) -> str:
    for rule in load_scenario(name).rules:
        if all(misfits := [rule.fault.misfit("stdio", era) for era in get_args(Era)]):
            logs.warning(f"{rule.name} cannot fire, since wrapped servers use stdio: {misfits[0]}")
    path = Path(name).expanduser()
    return str(path.absolute()) if path.is_file() else find_scenario(name).stem


def _is_ours(entry: Entry) -> bool:
    return Path(entry.words[0]).stem == "mcp-replay" or entry.args[:2] == ["-m", "mcp_replay"]


def _our_command() -> list[str]:
    script = shutil.which("mcp-replay", path=sysconfig.get_path("scripts"))
    return [script] if script else [os.path.abspath(sys.executable), "-m", "mcp_replay"]


def _server_words(entry: Entry) -> tuple[list[str], dict[str, str]]:
    """The arguments, and variables for what may be secret, since `ps` shows arguments."""
    if not entry.url:
        return server_arguments(ServerDescription("stdio", entry.words), is_last=True), {}
    url, variables = entry.url, {}
    transport = entry.transport or transport_of(url)
    if re.search(r"[${?]", url) or Redactor().command([url]) != [url]:
        url, variables = f"env:{_URL_VARIABLE}", {_URL_VARIABLE: url}
    words = ["--url", url]
    if transport != "http" or transport_of(entry.url) != "http":
        words += "--transport", transport
    # A name such as AUTHORIZATION would make the variable name the placeholder, not the header.
    for number, (name, content) in enumerate(entry.headers.items(), 1):
        variables[f"MCP_REPLAY_HEADER_{number}"] = as_text(content)
        words += "--header-env", f"{name}: MCP_REPLAY_HEADER_{number}"
    for name, variable in entry.env_http_headers.items():
        words += "--header-env", f"{name}: {variable}"
    if entry.bearer_token_env_var:
        words += "--token-env", entry.bearer_token_env_var
    return words, variables
