"""Variables and inputs in a host's configuration, such as ${env:KEY} and ${input:token}."""

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcp_replay.errors import UsageError
from mcp_replay.host_config.entries import Scalar
from mcp_replay.host_config.file import HostConfig
from mcp_replay.host_config.finding import Listed
from mcp_replay.host_config.table import CONTINUE
from mcp_replay.protocol.rawjson import as_list, as_object, as_text
from mcp_replay.utils import prompts
from mcp_replay.utils.files import read_text
from mcp_replay.utils.terminal import printable

_WORKSPACE = ("workspaceFolder", "workspaceRoot", "extensionPath", "CLAUDE_PLUGIN_ROOT")
_CURRENT = ("cwd", "workspacePath", "CLAUDE_PROJECT_DIR")


class HostVariables:
    """Expands the variables in an entry as its host would, prompting for inputs."""

    def __init__(self, config: HostConfig, listed: Listed, *, is_needed: bool) -> None:
        """A server that is not needed causes no prompt and no warning."""
        workspace = Path(listed.project) if listed.project else config.workspace
        self.host, self.workspace, self.is_needed = listed.host, workspace, is_needed
        self._folder = config.path.absolute().parent
        self.secrets: dict[str, str] = {}  # The inputs that are marked as passwords.
        self._inputs = {str(each.get("id")): each for each in map(as_object, config.inputs)}
        self._answers: dict[str, str] = {}
        self._known = {
            **dict.fromkeys(_WORKSPACE, str(workspace)),
            **dict.fromkeys(_CURRENT, os.getcwd()),
            **dict.fromkeys(("/", "pathSeparator"), os.sep),
            **{f"workspaceFolder:{name}": str(path) for name, path in config.folders.items()},
            "workspaceFolderBasename": workspace.name,
            "userHome": os.path.expanduser("~"),
        }

    def fill(self, content: Scalar) -> str:
        text, pattern = as_text(content), self.host.variables
        return re.sub(pattern, self._value, text) if pattern else text

    def fill_workspace(self, text: str) -> str:
        """Only the variables that depend on where the file is."""

        def value(found: re.Match[str]) -> str:
            name = next(filter(None, found.groups()))
            is_own = name in self._known and name.startswith(_WORKSPACE)
            return self._value(found) if is_own else found[0]

        return re.sub(self.host.variables, value, text) if self.host.variables else text

    def _value(self, found: re.Match[str]) -> str:
        name = next(filter(None, found.groups()))
        if name.startswith("file:"):
            return read_text(self._folder / os.path.expanduser(name.removeprefix("file:"))).strip()
        if self.host is CONTINUE and name.startswith("secrets."):
            return self._secret(name.removeprefix("secrets."))
        if asked := re.fullmatch(r"(?:input:|inputs\.|user_config\.)(.+)", name):
            if asked[1] not in self._answers:
                self._answers[asked[1]] = self._input(asked[1])
            return self._answers[asked[1]]
        if name in self._known and not (name.isupper() and name in os.environ):
            return self._known[name]
        content = os.environ.get(name.removeprefix("env:"), found.groupdict().get("default"))
        if content is None and "{" not in found[0]:
            return found[0]  # An unset $NAME without braces may be literal text.
        return variable(name, found[0]) if content is None else content

    def _secret(self, name: str) -> str:
        folders = Path.cwd(), Path(".continue"), self._folder, Path("~/.continue").expanduser()
        files = (read_env(each / ".env") for each in folders if (each / ".env").is_file())
        secret = next((each[name] for each in files if name in each), None) or variable(name, name)
        self.secrets[name] = secret
        return secret

    def _input(self, name: str) -> str:
        described = self._inputs.get(name, {})
        own = variable_for_input(name)
        answer = os.environ.get(own)
        if answer is None and self.is_needed and prompts.has_terminal():
            answer = _ask(name, described) or None
        if answer is None and described.get("default") is not None:
            return str(described["default"])
        if answer is None:
            raise UsageError(f"it needs the input '{name}'. Set {own}, or run this in a terminal")
        if answer and described.get("password"):
            self.secrets[own] = answer
        return answer


def fill_own(text: str, values: Mapping[str, str]) -> str:
    """Goose fills in only the variables that an entry names, and leaves any other as it is."""
    pattern = r"\$\{\s*(\w+)\s*\}|\$(\w+)"
    return re.sub(pattern, lambda found: values.get(found[1] or found[2], found[0]), text)


def read_env(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    found = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
    return {name: content for name, content in found.items() if content is not None}


def variable_for_input(name: str) -> str:
    return "MCP_REPLAY_INPUT_" + re.sub(r"\W", "_", name, flags=re.ASCII).upper()


def variable(name: str, spelling: str) -> str:
    if name not in os.environ:
        raise UsageError(f"{spelling} is not set in the environment")
    return os.environ[name]


def _ask(name: str, described: dict[str, Any]) -> str:
    from getpass import getpass

    options = (as_object(each).get("value", each) for each in as_list(described.get("options")))
    choices = ", ".join(map(str, options))
    label = described.get("description") or name
    prompt = printable(f"{label} ({choices}): " if choices else f"{label}: ")
    try:
        if described.get("password"):
            return getpass(prompt)
        prompts.say(prompt, end="")
        return input()
    except EOFError:
        return ""
