"""Tells the user what in a file stays live, and which of its settings have no effect."""

from collections.abc import Iterable

from mcp_replay.host_config.entries import launch_keys, sign_in_keys, unread_keys
from mcp_replay.host_config.finding import Listed
from mcp_replay.utils import logs


def quoted(keys: Iterable[str]) -> str:
    return ", ".join(f'"{key}"' for key in keys)


def warn_of_unread(listed: Listed) -> None:
    if unread := unread_keys(listed.fields, listed.host):
        logs.warning(
            f"server '{listed.name}': mcp-replay does not read {quoted(unread)}, so it may reach "
            "the server in another way than the host does"
        )


def warn_of_sign_in(listed: Listed) -> None:
    if found := sign_in_keys(listed.fields):
        logs.warning(
            f"server '{listed.name}': mcp-replay does not read the OAuth settings {quoted(found)}. "
            "Sign in with mcp-replay login"
        )


def warn_of_launch(listed: Listed) -> None:
    if found := launch_keys(listed.fields):
        logs.warning(
            f"server '{listed.name}': mcp-replay does not apply {quoted(found)}. Unless it is "
            "replayed, the server runs on this machine, with no sandbox"
        )


def warn_of_strays(strays: Iterable[Listed]) -> None:
    if places := [".".join(each.place) for each in strays if each.fields.get("enabled", True)]:
        logs.warning(
            f"mcp-replay does not stand in for {quoted(places)}. If the host starts a server "
            "from there, it stays live"
        )
