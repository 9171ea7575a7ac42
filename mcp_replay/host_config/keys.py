"""The keys of a server's entry, by what they do. The user is told of any that is not here."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from mcp_replay.protocol.pointers import leaves
from mcp_replay.redaction.redactor import Redactor

TYPE = "type", "transport", "transportType"
COMMAND = "command", "cmd"
URL = "url", "serverUrl", "httpUrl", "uri"
REQUEST_OPTIONS = "requestInit", "requestOptions"  # Of these, only `headers` is read.
HEADERS = "headers", "http_headers", "env_http_headers", "bearer_token_env_var", *REQUEST_OPTIONS
ENVIRONMENT = "env", "envs", "environment", "envFile", "env_vars", "env_keys", "cwd"
# Not read. With these, the host signs in to the server by itself.
SIGN_IN = (
    *("oauth", "oauth_resource", "scopes", "auth", "oauthClient", "oauthScopes", "client_id"),
    *("client_secret_key", "authProviderType", "targetAudience", "targetServiceAccount"),
)
# Not read. These say where and how the host starts a command.
LAUNCH = "sandboxEnabled", "sandbox", "dev", "remote", "environment_id", "experimental_environment"
# Without these the server cannot be reached, so the entry cannot be used.
UNSUPPORTED = "headersHelper", "http_headers_helper", "socket", "tcp"
# What the host does with a server once it has reached it. They stay on a rewritten entry.
_FOR_THE_HOST = (
    *("name", "serverName", "display_name", "description", "icon", "faviconUrl", "version"),
    *("gallery", "source", "bundled", "remoteConfigured", "disabled", "enabled", "required"),
    *("timeout", "connectionTimeout", "startup_timeout_sec", "startup_timeout_ms", "alwaysLoad"),
    *("tool_timeout_sec", "startup_readiness", "supports_parallel_tool_calls", "trust", "tools"),
    *("autoApprove", "alwaysAllow", "default_tools_approval_mode", "includeTools", "excludeTools"),
    *("disabledTools", "enabled_tools", "disabled_tools", "available_tools", "omit_tools_from"),
    *("tool_input_schema_max_bytes", "watchPaths", "metadata"),
)
_KNOWN = frozenset(
    (*TYPE, *COMMAND, "args", *URL, *HEADERS, *ENVIRONMENT, *SIGN_IN, *LAUNCH, *UNSUPPORTED)
).union(_FOR_THE_HOST)
_ACCESS_WORDS = re.compile(
    r"(?i)token|key|secret|auth|passw|cred|cookie|header|cert|proxy|ur[li]\Z|endpoint|\Aenv"
)


def unknown(fields: Mapping[str, Any]) -> list[str]:
    return [key for key in fields if key not in _KNOWN]


def texts_in(content: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each string at any depth, with the key that it is under."""
    for path, leaf in leaves(content):
        if isinstance(leaf, str) and leaf:
            yield next((key for key in reversed(path) if isinstance(key, str)), name), leaf


def may_give_access(key: str, content: Any) -> bool:
    """Whether an unknown key seems to hold an address or a credential."""
    return any(
        _ACCESS_WORDS.search(key)
        or _ACCESS_WORDS.search(name)
        or "://" in text
        or Redactor().text(text, name) != text
        for name, text in texts_in(content, key)
    )
