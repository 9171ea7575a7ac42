"""Puts mcp-replay in front of the servers of a host's configuration."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from mcp_replay import logs
from mcp_replay.bundled import find_scenario
from mcp_replay.errors import UsageError
from mcp_replay.faults.loading import load_scenario
from mcp_replay.files import safe_name
from mcp_replay.protocol.eras import Era
from mcp_replay.transports.host_config import ServerEntry, as_text, parse_entry, read_config

_ADDRESS_KEYS = ("url", "serverUrl", "headers")
_LIVE_KEYS = ("env", "envFile", "cwd")


def wrapped(
    path: Path, mode: str, folder: Path, chosen: Sequence[str], faults: Sequence[str]
) -> dict[str, Any]:
    """Variables such as ${env:KEY} stay as they are, for the host to fill in."""
    config, servers = read_config(path)
    for name in set(chosen) - servers.keys():
        raise UsageError(f"{path}: no server named '{name}'. It has: {', '.join(servers)}")
    options = [word for each in faults for word in ("--faults", _scenario(each))]
    for name in chosen or list(servers):
        try:
            entry = parse_entry(servers[name])
        except UsageError as error:
            raise UsageError(f"{path}: server '{name}': {error}") from None
        if _is_ours(entry):
            logs.warning(f"server '{name}' is left as it is: it already runs mcp-replay")
            continue
        cassette = folder / f"{safe_name(name)}.jsonl"
        if mode == "serve" and not cassette.exists():
            logs.warning(f"server '{name}' has no cassette yet: record {cassette} first")
        words = [*_our_command(), mode, *([] if mode == "proxy" else [str(cassette)]), *options]
        words += [] if mode == "serve" else _naming(entry)
        dropped = _ADDRESS_KEYS + _LIVE_KEYS * (mode == "serve")
        kept = {key: part for key, part in servers[name].items() if key not in dropped}
        kept |= {"type": "stdio"} if "type" in kept else {}
        servers[name] = kept | {"command": words[0], "args": words[1:]}
    return config


def _scenario(name: str) -> str:
    for rule in load_scenario(name).rules:
        if all(misfits := [rule.fault.misfit("stdio", era) for era in get_args(Era)]):
            logs.warning(f"{rule.name} cannot fire, since wrapped servers use stdio: {misfits[0]}")
    path = Path(name).expanduser()
    return str(path.absolute()) if path.is_file() else find_scenario(name).stem


def _is_ours(entry: ServerEntry) -> bool:
    is_script = Path(entry.command or "").stem == "mcp-replay"
    return is_script or entry.args[:2] == ["-m", "mcp_replay"]


def _our_command() -> list[str]:
    script = shutil.which("mcp-replay", path=sysconfig.get_path("scripts"))
    return [script] if script else [os.path.abspath(sys.executable), "-m", "mcp_replay"]


def _naming(entry: ServerEntry) -> list[str]:
    if not entry.url:
        return ["--", entry.command or "", *map(as_text, entry.args)]
    words = ["--url", entry.url, *(("--transport", entry.transport) if entry.transport else ())]
    for name, content in entry.headers.items():
        words += "--header", f"{name}: {as_text(content)}"
    return words
