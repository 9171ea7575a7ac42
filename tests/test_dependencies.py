"""The libraries that the source imports are those that pyproject.toml declares."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Where a module is not named for its distribution.
DISTRIBUTIONS = {
    "dotenv": "python-dotenv",
    "kingfisher_sdk": "kingfisher-secret-scanner",
    "yaml": "pyyaml",
    **dict.fromkeys(("pywintypes", "win32con", "win32console", "win32file", "win32job"), "pywin32"),
}
# Only pytest itself loads the plugin.
NOT_DECLARED = {*sys.stdlib_module_names, "mcp_replay", "pytest"}


def imported_modules():
    for path in (ROOT / "mcp_replay").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                yield node.module


def test_each_imported_library_is_declared_and_no_other():
    modules = {name.partition(".")[0] for name in imported_modules()} - NOT_DECLARED
    imported = {DISTRIBUTIONS.get(name, name.replace("_", "-")) for name in modules}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [each for extra in project["optional-dependencies"].values() for each in extra]
    assert imported == {re.match(r"[\w-]+", each)[0] for each in project["dependencies"] + extras}
