"""Releases of other people's SDKs, each installed in a folder of its own when first needed."""

import shutil
import subprocess
import sys

from filelock import FileLock

from tests.interop.peers import HERE
from tests.support.processes import ROOT

FOLDER = ROOT / ".interop/releases"
TYPESCRIPT = "@modelcontextprotocol/sdk"


def installed(package, version):
    folder = FOLDER / f"{package.rpartition('/')[2]}-{version}"
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".ready").exists():
            if package == TYPESCRIPT:
                npm = "npm", "install", "--silent", "--ignore-scripts", "--prefix", folder
                subprocess.run([*npm, f"{package}@{version}"], check=True)
            else:
                subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
                pip = sys.executable, "-m", "pip", "--python", folder / "bin/python", "install"
                subprocess.run(
                    [*pip, "--quiet", f"{package}=={version}", *_limits(package, version)],
                    check=True,
                )
            (folder / ".ready").touch()
    return folder


def _limits(package, version):
    """The releases of 2025 use a private part of pydantic that it has since lost."""
    numbers = tuple(map(int, version.split(".")))
    return ["pydantic<2.12"] * (numbers < {"mcp": (1, 22), "fastmcp": (3,)}[package])


def python_with(package, version):
    return installed(package, version) / "bin/python"


def client_on(package, version):
    """The command of a client that takes a plan."""
    if package == TYPESCRIPT:
        script = shutil.copy(HERE / "clients/client.js", installed(package, version) / "client.mjs")
        return ["node", script, "sdk"]
    script = "fastmcp_client.py" if package == "fastmcp" else "client.py"
    return [python_with(package, version), HERE / "clients" / script]
