"""The entry point, which turns failures into exit codes."""

import gc
import os
import sys

from mcp_replay.errors import EXIT_BAD_INPUT, EXIT_INTERRUPTED, EXIT_OK, McpReplayError
from mcp_replay.pipeline.record_modes import MODE_VARIABLE
from mcp_replay.utils import logs


def main() -> None:
    try:
        match sys.argv[1:]:
            case ["serve", name] if _is_plain_replay(name):
                _serve_without_parser(name)
            case arguments:
                from mcp_replay.cli.app import run_command

                run_command(arguments)
    except McpReplayError as error:
        logs.error(str(error), error.details)
        sys.exit(error.exit_code)
    except MemoryError:
        logs.error("out of memory: a file or a message is too large for this machine")
        sys.exit(EXIT_BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except BrokenPipeError:  # As under `| head`.
        os._exit(EXIT_OK)


def _is_plain_replay(name: str) -> bool:
    is_folder = name.endswith(("/", os.sep)) or os.path.isdir(os.path.expanduser(name))
    return not (name.startswith("-") or is_folder or os.environ.get(MODE_VARIABLE))


def _serve_without_parser(name: str) -> None:
    """Clients start `serve` once for each test, and the parser would double its start time."""
    gc.disable()  # Until the cassette is loaded.
    from mcp_replay.pipeline.config import PipelineConfig
    from mcp_replay.pipeline.group import PipelineGroup

    group = PipelineGroup(PipelineConfig(cassette=name))
    group.exit(group.serve())
