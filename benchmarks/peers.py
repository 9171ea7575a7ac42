"""The other recorders, each in an environment of its own."""

import os
import subprocess
import sys
from pathlib import Path

_HOME = Path(__file__).parents[1] / ".interop/peers"
_REQUIREMENTS = {
    "mcp-rec": ["mcp-rec==0.1.1"],
    "mcp-cassette": ["mcp-cassette[http]==0.4.0"],
    "mcp-recorder": ["mcp-recorder==0.5.0", "starlette<1"],
}
# It would listen on every interface.
_RECORDER_ON_LOOPBACK = """
import uvicorn
from mcp_recorder.cli import main
run = uvicorn.run
uvicorn.run = lambda app, **options: run(app, **options | {"host": "127.0.0.1"})
main()
"""

os.environ["MCP_REC_NO_NOTICE"] = "1"


def command(name):
    programs = _HOME / name / "bin"
    if not (programs / name).exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        subprocess.run([programs / "pip", "install", "--quiet", *_REQUIREMENTS[name]], check=True)
    if name == "mcp-recorder":
        return [programs / "python", "-c", _RECORDER_ON_LOOPBACK]
    return [programs / name]
