"""`python -m benchmarks [PART...]`. Exits 1 if a bound fails."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # The peers were compiled by pip.
PARTS = "tests", "speed", "scale", "harness", "page", "redaction_speed", "install"
holds = []
for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as folder:
        holds += import_module(f"benchmarks.{name}").measure(Path(folder))
    print()
print(f"{sum(holds)} of {len(holds)} bounds hold")
sys.exit(not all(holds))
