"""What differs among hosts. docs/hosts.md has the same table for users."""

from typing import Literal, NamedTuple

from mcp_replay.protocol.exchange import Transport

# The first group that matches is the name. `default` is for a variable that is not set.
_BRACES = r"\$\{([^{}]+?)(?::-(?P<default>[^{}]*))?\}"


class Host(NamedTuple):
    """Where one host keeps its servers, and how its file and variables are recognised."""

    name: str
    places: tuple[str, ...]  # Dotted key paths to its servers. `*` is a project.
    variables: str | None = _BRACES
    # Markers: any one distinguishes this host from later ones with the same key path.
    in_path: tuple[str, ...] = ()
    own_keys: tuple[str, ...] = ()
    own_types: tuple[str, ...] = ()
    url_transport: Transport | None = None  # For a `url` with no type. None infers it.
    command_shape: Literal["word", "list"] = "word"
    stdio_type: str = "stdio"
    env_key: str = "env"
    url_type: str | None = None  # Its `type` for a `url`. None is the transport, and "" is no type.

    @property
    def has_markers(self) -> bool:
        return bool(self.in_path or self.own_keys or self.own_types)


DEFAULT_HOST = Host("Claude or Cursor", ("mcpServers", "projects.*.mcpServers"))
_OPENCODE = Host(
    "opencode",
    ("mcp",),
    r"\{((?:env|file):[^{}]+)\}",
    command_shape="list",
    stdio_type="local",
    env_key="environment",
    url_type="remote",
)
HOSTS = (
    Host("Codex", ("mcp_servers",), None, url_type=""),
    Host("Zed", ("context_servers",), None, url_type=""),
    Host(
        "Gemini CLI",
        ("mcpServers",),
        _BRACES + r"|\$([A-Za-z_]\w*)",
        in_path=(".gemini", "gemini-extension.json"),
        own_keys=("httpUrl", "includeTools", "excludeTools", "trust"),
        url_transport="sse",
        url_type="",
    ),
    DEFAULT_HOST,
    _OPENCODE._replace(places=("mcp.servers",), own_types=("local", "remote")),
    _OPENCODE,
    Host(
        "VS Code",
        (
            *("servers", "mcp.servers", "mcp.mcpServers", "settings.mcp.servers"),
            "customizations.vscode.mcp.servers",
        ),
    ),
    Host("a Claude Code plugin", ("",), own_keys=("command", "url")),
)
# A configuration file in one of these belongs to the folder above.
HOST_FOLDERS = (".vscode", ".cursor", ".gemini", ".zed", ".codex", ".opencode", ".claude-plugin")
