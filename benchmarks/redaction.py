"""`python -m benchmarks.redaction FOLDER...`: what redaction removes, and what it damages.

Each secret and each file goes through the redactor as the result of a tool. Exits 1 if a bound
does not hold.
"""

import json
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.secret_forms import forms
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor

SEEDS = range(10)
LARGEST_FILE = 2**20


def as_result(content: object) -> Message:
    text = content if isinstance(content, str) else json.dumps(content, indent=2)
    result = {"content": [{"type": "text", "text": text}]}
    if not isinstance(content, str):
        result["structuredContent"] = content if isinstance(content, dict) else {"result": content}
    return Message(json.dumps({"jsonrpc": "2.0", "id": 1, "result": result}).encode())


def strings_in(content: object) -> Iterator[str]:
    if isinstance(content, dict | list):
        for part in content.values() if isinstance(content, dict) else content:
            yield from strings_in(part)
    else:
        yield str(content)


def survives(secret: str, text: str) -> bool:
    """Half of a secret is enough."""
    half = max(8, len(secret) // 2)
    return secret[:half] in text or secret[-half:] in text


def measure_secrets() -> bool:
    total, left = 0, []
    for seed in SEEDS:
        for form in forms(seed):
            cleaned = Redactor().message(as_result(form.content))
            text = "\n".join(strings_in(cleaned.result()))
            # The lines of one key are one secret.
            is_one = "PRIVATE KEY" in str(form.content) or "Private-Lines" in str(form.content)
            for parts in [form.secrets] if is_one else [[each] for each in form.secrets]:
                total += 1
                left += [form.name] * any(survives(each, text) for each in parts)
    share = 1 - len(left) / total
    print(f"{total:,} secrets in {len(forms(0))} forms: {share:.1%} removed (at least 95%)")
    for name in dict.fromkeys(left):
        print(f"  left {left.count(name)} times: {name}")
    return share >= 0.95


def text_files(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and 0 < path.stat().st_size <= LARGEST_FILE:
            try:
                yield path, path.read_bytes().decode()
            except UnicodeDecodeError:
                continue


def measure_files(folders: list[Path]) -> bool:
    count, size, seconds, changed = 0, 0, 0.0, []
    for folder in folders:
        for path, text in text_files(folder):
            message, began = as_result(text), time.process_time()
            cleaned = Redactor().message(message)
            seconds += time.process_time() - began
            count, size = count + 1, size + len(message.raw)
            if cleaned is not message:
                text = cleaned.result()["content"][0]["text"]
                where = re.search(r"(?s).{0,40}<redacted:.{0,30}", text)
                changed.append(f"{path.relative_to(folder)}: {where and where[0]!r}")
    share = len(changed) / count
    print(
        f"{count:,} files, {size / 1e6:.0f} MB: {len(changed)} changed, {share:.2%} (at most 0.5%)"
    )
    print(f"  {size / 1e6 / seconds:.1f} MB a second")
    for each in changed:
        print(f"  {each}")
    return share <= 0.005


if __name__ == "__main__":
    holds = measure_secrets(), measure_files([*map(Path, sys.argv[1:])])
    sys.exit(not all(holds))
