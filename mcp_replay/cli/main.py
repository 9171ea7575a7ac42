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
            case ["serve", name] if not (name.startswith("-") or os.environ.get(MODE_VARIABLE)):
                _serve_plainly(name)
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


def _serve_plainly(name: str) -> None:
    """Clients start this once for each test, and the option parser would double the wait."""
    gc.disable()  # Until the cassette is loaded.
    from mcp_replay.cassette.redaction.redactor import redactor_for
    from mcp_replay.pipeline.exiting import exit_after_replay
    from mcp_replay.pipeline.front import Front
    from mcp_replay.pipeline.serving import serve
    from mcp_replay.replay.player import ReplaySettings
    from mcp_replay.transports.listeners.config import ListenerConfig

    redactor = redactor_for((), (), os.environ, defaults=True)
    logs.configure("text", redactor.text)
    ending, misses = serve(name, ReplaySettings(), ListenerConfig(), redactor, Front())
    exit_after_replay(ending, misses, name, on_stdio=True)
