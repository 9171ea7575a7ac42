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
SDKS = "mcp", "fastmcp", TYPESCRIPT, TYPESCRIPT_2  # Any other package is an agent framework's.


def is_from_npm(package):
    """Its name has a scope, as in `@scope/name`, or is written `npm:name`."""
    return package.startswith(("@", "npm:"))


def installed(package, version, *pins, as_of=None):
    """`pins` are further requirements. A package is from PyPI unless `is_from_npm` says otherwise.

    With the date `as_of`, nothing newer is installed, since few old releases bound their needs.
    """
    name = "-".join((package.rpartition("/")[2], version, *pins))
    if package.startswith("@") and package not in SDKS:
        name = f"{package[1:].partition('/')[0]}-{name}"
    if as_of:
        name += f"-{as_of}"
    folder = FOLDER / re.sub(r"[^\w.-]", "_", name)
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".ready").exists():
            install = _from_npm if is_from_npm(package) else _from_pypi
            install(folder, package, version, pins, as_of)
            (folder / ".ready").touch()
    return folder


def _from_npm(folder, package, version, pins, as_of):
    options = ["--silent", "--ignore-scripts", "--prefix", folder]
    if as_of:
        options.append(f"--before={as_of}")
    wanted = f"{package.removeprefix('npm:')}@{version}", *pins
    subprocess.run(["npm", "install", *options, *wanted], check=True)


def _from_pypi(folder, package, version, pins, as_of):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    options = ["--quiet", "--no-config", "--python", folder / "bin/python"]
    if as_of:
        options.append(f"--exclude-newer={as_of}")
    wanted = f"{package}=={version}", *_limits(package, version), *pins
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", *options, *wanted], check=True)


def _limits(package, version):
    """The releases of 2025 use a private part of pydantic that it has since lost."""
    numbers = tuple(map(int, re.findall(r"\d+", version)))
    is_old = numbers < {"mcp": (1, 22), "fastmcp": (3,)}.get(package, ())
    return ["pydantic<2.12"] if is_old else []


def python_with(package, version):
    return installed(package, version) / "bin/python"


def client_on(package, version):
    """The command of a client that takes a plan."""
    if package == TYPESCRIPT:
        script = shutil.copy(HERE / "clients/client.js", installed(package, version) / "client.mjs")
        return ["node", script, "sdk"]
    script = "fastmcp_client.py" if package == "fastmcp" else "client.py"
    return [python_with(package, version), HERE / "clients" / script]


def ordinary_program(package, version, *pins, as_of=None):
    """Its command, which takes an era and then a URL or a server's command."""
    folder = installed(package, version, *pins, as_of=as_of)
    if is_from_npm(package):
        return ["node", shutil.copy(HERE / "clients/ordinary.js", folder / "ordinary.mjs"), package]
    script = "ordinary.py" if package in SDKS else "ordinary_framework.py"
    return [folder / "bin/python", HERE / "clients" / script, package]


def ordinary_server(package, version, *pins, as_of=None):
    """The command of the ordinary server on that release, without its arguments."""
    folder = installed(package, version, *pins, as_of=as_of)
    if is_from_npm(package):
        return ["node", shutil.copy(HERE / "servers/ordinary.js", folder / "server.mjs")]
    return [folder / "bin/python", HERE / "servers/ordinary.py"]
