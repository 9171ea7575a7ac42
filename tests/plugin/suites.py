"""What the test modules that these tests write have in common."""

from tests.support.notes import notes
from tests.support.processes import ROOT

PREAMBLE = f"""
import os, sys, pytest
sys.path.append({str(ROOT / "tests/support/clients")!r})
from caller import call_tools
NOTES = {notes()!r} + os.getenv("CHANGES", "").split()
pytestmark = pytest.mark.mcp_replay(server=NOTES)
"""


def cassettes(pytester):
    folder = pytester.path / "cassettes"
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.jsonl")}
