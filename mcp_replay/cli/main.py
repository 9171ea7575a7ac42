"""The entry point, which turns failures into exit codes."""

import gc
import os
import sys

from mcp_replay.errors import EXIT_BAD_INPUT, EXIT_BROKEN_PIPE, EXIT_INTERRUPTED, McpReplayError
from mcp_replay.utils import logs

_OBJECTS_BEFORE_COLLECTING = 100_000  # Importing makes many, and none is garbage.


def main() -> None:
    try:
        gc.set_threshold(_OBJECTS_BEFORE_COLLECTING)
        from mcp_replay.cli.app import run_command

        run_command(sys.argv[1:])
    except McpReplayError as error:
        logs.error(str(error), error.details)
        sys.exit(error.exit_code)
    except MemoryError:
        logs.error("out of memory: a file or a message is too large for this machine")
        sys.exit(EXIT_BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except BrokenPipeError:
        sys.exit(EXIT_BROKEN_PIPE)
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except BrokenPipeError:  # Python would try again as it exits, and change the status.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
