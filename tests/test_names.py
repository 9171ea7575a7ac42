"""A class name means one thing, so a search for it finds one definition."""

import ast
from collections import defaultdict

from tests.support.processes import ROOT

# Each system defines the same names, and a fault kind's class is named as in a scenario.
EXEMPT = ROOT / "mcp_replay/system/windows.py", *(ROOT / "mcp_replay/faults/kinds").glob("*.py")


def test_no_two_public_classes_share_a_name():
    homes = defaultdict(list)
    for path in set((ROOT / "mcp_replay").rglob("*.py")).difference(EXEMPT):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(str(path.relative_to(ROOT)))
    assert len(homes) > 100
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
