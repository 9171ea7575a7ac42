"""Puts mcp-replay in front of the servers of a host's configuration."""

import os
import re
import shutil
import sys
import sysconfig
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from mcp_replay.cassette.folder import cassette_in, refuse_clashes
from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.servers import server_arguments, transport_of
from mcp_replay.errors import UsageError
from mcp_replay.faults.scenario.loading import load_scenario
from mcp_replay.host_config import keys, notices
from mcp_replay.host_config.entries import (
    Entry,
    UnsupportedEntryError,
    flattened,
    has_address,
    launch_keys,
    parse_entry,
)
from mcp_replay.host_config.file import HostConfig, read_config
from mcp_replay.host_config.finding import Listed
from mcp_replay.host_config.redirecting import (
    access_keys,
    address_part,
    point_at_command,
    remove_keys,
)
from mcp_replay.host_config.table import GOOSE
from mcp_replay.host_config.variables import variable_for_input
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.rawjson import as_object, as_text
from mcp_replay.redaction.redactor import Redactor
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
    shared: Sequence[str],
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
    options += shared
    for listed in servers:
        cassette = cassette_in(folder, config.cassette_name(listed))
        words = [*_our_command(), *command, *([] if mode == "proxy" else [str(cassette)]), *options]
        try:
            if mode == "serve":
                _wrap_for_replay(config, listed, words, cassette)
            else:
                _wrap_live(listed, words, config.inputs)
        except UsageError as error:
            if chosen or not isinstance(error, UnsupportedEntryError):
                raise UsageError(f"{path}: server '{listed.name}': {error}") from None
            _leave(config, listed, str(error), is_replay=mode == "serve")
    if not chosen:
        notices.warn_of_strays(config.strays)
        if mode == "serve":
            _remove_other_credentials(config)
    return _without_secrets(config) if mode == "serve" else config.text()


def _wrap_for_replay(config: HostConfig, listed: Listed, words: list[str], cassette: Path) -> None:
    """A replay needs nothing of the entry, so it also stands in for one that we cannot reach."""
    try:
        entry = parse_entry(listed.fields, listed.host)
    except UnsupportedEntryError:
        if not has_address(listed.fields):
            raise
    else:
        if _is_ours(entry) and "serve" in entry.args and not _names_live_server(entry):
            logs.warning(f"server '{listed.name}' is left as it is: it already runs mcp-replay")
            return
    if not cassette.exists() and not config.is_disabled(listed):
        logs.warning(f"server '{listed.name}' has no cassette yet: record {cassette} first")
    notices.warn_of_unread(listed)
    _remove_unknown_text(listed)
    point_at_command(listed, words, is_live=False)


def _wrap_live(listed: Listed, words: list[str], inputs: list[Any]) -> None:
    entry = parse_entry(listed.fields, listed.host)
    if _is_ours(entry):
        logs.warning(f"server '{listed.name}' is left as it is: it already runs mcp-replay")
        return
    server_words, variables = _server_words(entry)
    if entry.url and listed.host is GOOSE and (entry.env or entry.env_keys):
        variables["MCP_REPLAY_EXPAND"] = " ".join([*entry.env, *entry.env_keys])
    notices.warn_of_unread(listed)
    notices.warn_of_sign_in(listed)
    if found := launch_keys(listed.fields):
        logs.warning(
            f"server '{listed.name}' keeps {notices.quoted(found)}, which the host now applies "
            "to mcp-replay. That must be able to run there, and to write its cassette"
        )
    point_at_command(listed, words + server_words, is_live=True)
    _add_variables(listed, variables)
    _name_variables(listed, entry)
    _name_passwords(listed, inputs)


def _leave(config: HostConfig, listed: Listed, why: str, *, is_replay: bool) -> None:
    if config.is_disabled(listed):  # Without this entry, the host might start the server.
        if is_replay:
            _remove_unknown_text(listed)
            remove_keys(listed, (*keys.ENVIRONMENT, *keys.HEADERS, *keys.SIGN_IN))
    elif is_replay:
        listed.remove()
        logs.warning(
            f"server '{listed.name}' is left out: {why}. If the host also knows it from "
            "elsewhere, it stays live"
        )
    else:
        logs.warning(f"server '{listed.name}' is left as it is, and stays live: {why}")


def _remove_unknown_text(listed: Listed) -> None:
    """Any text may be a token."""
    fields = flattened(listed.fields)
    removed = [key for key in keys.unknown(fields) if any(keys.texts_in(fields[key]))]
    remove_keys(listed, removed)
    if listed.host.name == "Zed" and "settings" in removed:
        listed.fields["settings"] = {}  # It requires the key.
    if removed:
        logs.warning(f"server '{listed.name}' loses {notices.quoted(removed)}")


def _remove_other_credentials(config: HostConfig) -> None:
    for stray in config.strays:
        names = (*keys.ENVIRONMENT, *keys.HEADERS, *keys.SIGN_IN, *access_keys(stray))
        if found := [key for key in names if flattened(stray.fields).get(key)]:
            remove_keys(stray, found)
            logs.warning(f'"{".".join(stray.place)}" loses {notices.quoted(found)}')
    for described in map(as_object, config.inputs):
        if described.get("password"):
            described.pop("default", None)


def _without_secrets(config: HostConfig) -> str:
    """The rest of the file may need its secrets, such as a model's key, so those get a warning."""
    lines, redactor, numbers = config.text().split("\n"), Redactor(), []
    for words in _lists_in(config.content):  # A flag and its value may be in two lines.
        redactor.command(words)
    for number, line in enumerate(lines):
        clean = redactor.text(line)
        if clean == line:
            continue
        if _means_the_same(config, "\n".join([*lines[:number], clean, *lines[number + 1 :]])):
            lines[number] = clean  # It was in a comment.
        else:
            numbers.append(str(number + 1))
    if numbers:
        logs.warning(f"the output may still hold a secret, in line {', '.join(numbers)}")
    return "\n".join(lines)


def _lists_in(content: Any) -> Iterator[list[str]]:
    waiting = [content]
    for each in waiting:
        if isinstance(each, list):
            yield [part for part in each if isinstance(part, str)]
        waiting += each if isinstance(each, list) else as_object(each).values()


def _means_the_same(config: HostConfig, text: str) -> bool:
    """Only TOML keeps its comments."""
    try:
        return config.path.suffix == ".toml" and tomllib.loads(text) == tomllib.loads(config.text())
    except tomllib.TOMLDecodeError:
        return False


def _add_variables(listed: Listed, variables: dict[str, str]) -> None:
    if variables:
        fields = address_part(listed)
        key = "env" if "env" in fields and listed.host is GOOSE else listed.host.env_key
        fields[key] = as_object(fields.get(key)) | variables


def _name_passwords(listed: Listed, inputs: list[Any]) -> None:
    """Pass password inputs in variables named *_PASSWORD too, so that they are redacted."""
    ids = (str(each.get("id")) for each in map(as_object, inputs) if each.get("password"))
    uses = {name: f"${{input:{name}}}" for name in ids}
    text = str(listed.fields)
    uses |= {found[1]: found[0] for found in re.finditer(r"\$\{\{ *secrets\.(\S+?) *\}\}", text)}
    for name, use in uses.items():
        if use in text:
            _add_variables(listed, {f"{variable_for_input(name)}_PASSWORD": use})


def _name_variables(listed: Listed, entry: Entry) -> None:
    """Codex gives a server only the variables that its entry names."""
    needed = [*entry.env_http_headers.values(), *filter(None, [entry.bearer_token_env_var])]
    if needed:
        listed.fields["env_vars"] = needed


def _scenario(name: str) -> str:
    for rule in load_scenario(name).rules:
        misfits = [rule.fault.misfit("stdio", era) for era in get_args(Era)]
        if all(misfits):
            logs.warning(f"{rule.name} cannot fire, since wrapped servers use stdio: {misfits[0]}")
    path = Path(name).expanduser()
    return str(path.absolute()) if path.is_file() else find_scenario(name).stem


def _is_ours(entry: Entry) -> bool:
    return Path(entry.words[0]).stem == "mcp-replay" or entry.args[:2] == ["-m", "mcp_replay"]


def _names_live_server(entry: Entry) -> bool:
    flags = {word.partition("=")[0] for word in entry.words}
    return bool(entry.env) or not flags.isdisjoint(["--", "--cmd", "--url", "--config"])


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
    if entry.may_fall_back:
        words += "--transport", "auto"
    elif transport != "http" or transport_of(entry.url) != "http":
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
