"""What `pip install .` brings into an empty environment, without extras and without bytecode."""

import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[1]
MOST_PACKAGES, MOST_MEGABYTES = 50, 125


def measure(folder):
    """Prints a table, and yields whether each row holds."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
    pins = PROJECT / "requirements.lock"
    subprocess.run([*pip, "--target", folder, "--constraint", pins, PROJECT], check=True)
    packages = len(list(folder.glob("*.dist-info")))
    megabytes = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
    print("| A plain install | Found | Bound |\n|---|---|---|")
    print(f"| Packages, with mcp-replay | {packages} | {MOST_PACKAGES} |")
    yield packages <= MOST_PACKAGES
    print(f"| Size of the files | {megabytes:.0f} MB | {MOST_MEGABYTES} MB |")
    yield megabytes <= MOST_MEGABYTES
