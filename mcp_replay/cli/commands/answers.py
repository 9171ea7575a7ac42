"""`answers`: prints an answers file to start from."""

from pathlib import Path

from mcp_replay.answers.starter import starter_file
from mcp_replay.cassette.folder import cassettes_in, is_folder
from mcp_replay.cassette.reader import read_cassette
from mcp_replay.cli.options.common import CassetteOrFolder
from mcp_replay.cli.output import print_text
from mcp_replay.utils.bundled import find_cassette


def answers(cassette: CassetteOrFolder) -> None:
    """Print a file for --answers: the recorded tools, and an answer to edit for each.

    Example: mcp-replay answers session.jsonl > answers.yaml
    """
    paths = cassettes_in(Path(cassette)) if is_folder(cassette) else {"": find_cassette(cassette)}
    cassettes = {name: read_cassette(path.expanduser()) for name, path in paths.items()}
    print_text(starter_file(cassettes).removesuffix("\n"))
