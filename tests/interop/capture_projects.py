"""The public projects whose test suites judge capture, each installed when first needed.

They were chosen before any ran under capture. Their tests start real servers and come in their
source distributions, and each has another SDK release and another way to use it. Of the other
candidates, pydantic-ai ships no tests, and openai-agents and mcp-proxy mostly mock the transports.
"""

import shutil
import subprocess
import sys
import tarfile
from typing import NamedTuple

from tests.interop.peers import HERE
from tests.support.processes import ROOT

FOLDER = ROOT / ".interop/capture-survey"


class Project(NamedTuple):
    name: str
    version: str
    sdk: str
    needs: list[str]
    tests: list[str]

    @property
    def folder(self):
        return FOLDER / f"{self.name}-{self.version}-mcp-{self.sdk}"

    @property
    def source(self):
        return self.folder / "source"

    @property
    def environment(self):
        return self.folder / "environment"


PROJECTS = [
    # LangChain on asyncio, with web servers in forked processes. All of its tests.
    Project(
        "langchain-mcp-adapters",
        "0.3.2",
        sdk="1.30.0",
        needs=["langchain==1.7.1", "pytest-socket", "websockets", "dirty-equals"],
        tests=["tests"],
    ),
    # Three frameworks, with the client in a thread, on the releases in its uv.lock. All files but
    # that of CrewAI, which sends telemetry.
    Project(
        "mcpadapt",
        "0.1.20",
        sdk="1.19.0",
        needs=[
            *("pydantic==2.12.3", "smolagents==1.22.0", "langchain==1.0.2"),
            *("google-genai==1.46.0", "pytest-datadir"),
        ],
        tests=[
            "tests/test_core.py",
            *(f"tests/test_{e}_adapter.py" for e in ("google_genai", "langchain", "smolagents")),
        ],
    ),
    # The SDK's 2.x, with web servers in the test's own loop. The files directly in tests/client
    # that connect to a real server.
    Project(
        "fastmcp",
        "4.2.12",
        sdk="2.4.1",
        needs=["fastapi", "dirty-equals", "inline-snapshot", "opentelemetry-sdk", "pytest-env"],
        tests=[
            f"tests/client/test_{each}.py"
            for each in ("openapi", "sse", "stdio", "stdio_session_kwargs", "streamable_http")
        ],
    ),
]


def install(project):
    if not (project.folder / ".ready").exists():
        shutil.rmtree(project.folder, ignore_errors=True)
        _download(project)
        _make_environment(project)
        (project.folder / ".ready").touch()
    [packages] = project.environment.glob("lib/*/site-packages")
    for each in (HERE / "surveyed").glob("*.py"):
        shutil.copy(each, packages)


def _download(project):
    options = "--quiet", "--no-deps", "--no-binary", project.name, "--dest", project.folder
    _python("pip", "download", *options, f"{project.name}=={project.version}")
    [archive] = project.folder.glob("*.tar.gz")
    with tarfile.open(archive) as files:
        files.extractall(project.folder, filter="data")
    (project.folder / archive.name.removesuffix(".tar.gz")).rename(project.source)
    archive.unlink()


def _make_environment(project):
    _python("venv", "--without-pip", project.environment)
    options = "--quiet", "--no-config", "--python", project.environment / "bin/python"
    # With bytecode, so that the first run is not the slowest.
    options += "--compile-bytecode", "--editable", ROOT
    wanted = f"{project.name}=={project.version}", f"mcp=={project.sdk}", *project.needs
    _python("uv", "pip", "install", *options, *wanted, "pytest", "pytest-asyncio", "pytest-timeout")
    # A server that is started with `uv run` is to use this environment, and to download nothing.
    uv = project.environment / "bin/uv"
    settings = f"UV_OFFLINE=1 UV_NO_SYNC=1 UV_PROJECT_ENVIRONMENT='{project.environment}'"
    uv.write_text(f"#!/bin/sh\n{settings} exec '{ROOT}/.venv/bin/uv' \"$@\"\n")
    uv.chmod(0o755)


def _python(module, *arguments):
    subprocess.run([sys.executable, "-m", module, *arguments], check=True)
