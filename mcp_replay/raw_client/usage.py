"""What a server's processes hold together."""

from typing import NamedTuple


class Usage(NamedTuple):
    memory: int  # Resident, in bytes.
    files: int
    threads: int
    processes: int
