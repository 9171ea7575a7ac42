"""Releases of other people's SDKs, each installed in a folder of its own when first needed."""

import re
import shutil
import subprocess
import sys

from filelock import FileLock

from tests.interop.peers import HERE
from tests.support.processes import ROOT

FOLDER = ROOT / ".interop/releases"
TYPESCRIPT = "@modelcontextprotocol/sdk"
TYPESCRIPT_2 = "@modelcontextprotocol/client"
AI_SDK = "@ai-sdk/mcp"


def installed(package, version, *pins):
    """`pins` are further requirements. A package with @ in its name is from npm."""
    name = "-".join((package.rpartition("/")[2], version, *pins))
    folder = FOLDER / re.sub(r"[^\w.-]", "_", f"ai-{name}" if package == AI_SDK else name)
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".ready").exists():
            if package.startswith("@"):
                npm = "npm", "install", "--silent", "--ignore-scripts", "--prefix", folder
                subprocess.run([*npm, f"{package}@{version}", *pins], check=True)
            else:
                subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
                pip = sys.executable, "-m", "pip", "--python", folder / "bin/python", "install"
                wanted = f"{package}=={version}", *_limits(package, version), *pins
                subprocess.run([*pip, "--quiet", "--no-compile", *wanted], check=True)
            (folder / ".ready").touch()
    return folder


def _limits(package, version):
    """The releases of 2025 use a private part of pydantic that it has since lost."""
    numbers = tuple(map(int, version.split(".")))
    return ["pydantic<2.12"] * (numbers < {"mcp": (1, 22), "fastmcp": (3,)}.get(package, ()))


def python_with(package, version):
    return installed(package, version) / "bin/python"


def client_on(package, version):
    """The command of a client that takes a plan."""
    if package == TYPESCRIPT:
        script = shutil.copy(HERE / "clients/client.js", installed(package, version) / "client.mjs")
        return ["node", script, "sdk"]
    script = "fastmcp_client.py" if package == "fastmcp" else "client.py"
    return [python_with(package, version), HERE / "clients" / script]


def ordinary_program(package, version, *pins):
    """Its command, which takes an era and then a URL or a server's command."""
    folder = installed(package, version, *pins)
    if package.startswith("@"):
        return ["node", shutil.copy(HERE / "clients/ordinary.js", folder / "ordinary.mjs"), package]
    return [folder / "bin/python", HERE / "clients/ordinary.py", package]
