"""What differs among hosts. docs/hosts.md has the same table for users."""

from typing import Literal, NamedTuple

# The first group that matches is the name. `default` is for a variable that is not set.
_BRACES = r"\$\{([^{}]+?)(?::-(?P<default>[^{}]*))?\}"


class Host(NamedTuple):
    """Where one host keeps its servers, how its file is recognised, and how it writes an entry."""

    name: str
    places: tuple[str, ...]  # Dotted key paths to its servers. `*` is a project.
    variables: str | None = _BRACES
    # Markers: any one distinguishes this host from later ones with the same key path.
    in_path: tuple[str, ...] = ()
    own_keys: tuple[str, ...] = ()
    own_types: tuple[str, ...] = ()
    is_list: bool = False  # Its servers are a list, each with a `name`.
    # Which URLs get HTTP+SSE if the server refuses Streamable HTTP.
    falls_back: Literal["never", "untyped", "always"] = "untyped"
    command_shape: Literal["word", "list"] = "word"
    command_key: str = "command"
    url_key: str = "url"
    env_key: str = "env"
    stdio_type: str = "stdio"
    http_type: str | None = "http"  # None if its entries have no `type`.
    sse_type: str = "sse"


DEFAULT_HOST = Host("Claude or Cursor", ("mcpServers", "projects.*.mcpServers"))
GEMINI = Host(
    "Gemini CLI",
    ("mcpServers",),
    _BRACES + r"|\$([A-Za-z_]\w*)",
    in_path=(".gemini", "gemini-extension.json"),
    own_keys=("httpUrl", "includeTools", "excludeTools", "trust"),
)
CLINE = Host(
    "Cline", ("mcpServers",), in_path=("cline_mcp_settings.json",), http_type="streamableHttp"
)
CONTINUE = Host(
    "Continue",
    ("mcpServers",),
    r"\$\{\{\s*([^}\s]+)\s*\}\}",
    is_list=True,
    http_type="streamable-http",
)
GOOSE = Host(
    "Goose",
    ("extensions",),
    None,
    own_keys=("cmd", "uri"),
    own_types=("builtin", "platform"),
    falls_back="never",
    command_key="cmd",
    url_key="uri",
    env_key="envs",
    http_type="streamable_http",
)
OPENCODE = Host(
    "opencode",
    ("mcp",),
    r"\{((?:env|file):[^{}]+)\}",
    falls_back="always",
    command_shape="list",
    env_key="environment",
    stdio_type="local",
    http_type="remote",
    sse_type="remote",
)
VS_CODE = Host(
    "VS Code or Copilot",
    (
        *("servers", "mcp.servers", "mcp.mcpServers", "settings.mcp.servers"),
        "customizations.vscode.mcp.servers",
    ),
    falls_back="always",
)
PLUGIN = Host("a Claude Code plugin", ("",), own_keys=("command", "url"))
HOSTS = (
    Host("Codex", ("mcp_servers",), None, falls_back="never", http_type=None),
    Host("Zed", ("context_servers",), None, falls_back="never", http_type=None),
    CONTINUE,
    GEMINI,
    CLINE,
    Host("Roo Code", ("mcpServers",), in_path=(".roo",), http_type="streamable-http"),
    DEFAULT_HOST,
    OPENCODE._replace(places=("mcp.servers",), own_types=("local", "remote")),
    Host("another host", ("mcp",), own_types=("stdio", "http", "sse")),
    OPENCODE,
    VS_CODE,
    GOOSE,
    PLUGIN,
)
# A configuration file in one of these belongs to the folder above.
HOST_FOLDERS = (
    *(".vscode", ".devcontainer", ".cursor", ".gemini", ".zed", ".codex", ".opencode"),
    *(".claude-plugin", ".continue", ".roo"),
)
