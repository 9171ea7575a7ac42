"""Failures that end a command with one message and an exit code."""

import contextlib
from collections.abc import Iterator, Sequence

EXIT_OK = 0
EXIT_CHECK_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_SERVER_UNAVAILABLE = 3
EXIT_SIGN_IN_NEEDED = 4
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141

SIGN_IN_NEEDED = "the server needs a sign-in (HTTP {})"


def as_shell_reports(status: int) -> int:
    return 128 - status if status < 0 else status


def flag_for(option: str) -> str:
    if option == "vars":  # The keyword takes all of them, and the flag only one.
        return "--var"
    return f"--{option.replace('_', '-')}"


class McpReplayError(Exception):
    """The base class of errors that are shown to the user without a traceback."""

    exit_code = EXIT_BAD_INPUT
    details: Sequence[str] = ()  # Printed below the message.
    place = ""  # Printed before it, such as "server 'a': ".

    def __str__(self) -> str:
        return self.place + super().__str__()


class UsageError(McpReplayError):
    """The command line, or a file that it names, cannot be used."""


class OptionError(UsageError):
    """An option is wrong. The message is its name, as the user would write it, and `problem`."""

    def __init__(self, option: str, problem: str, flag: str = "") -> None:
        super().__init__(option, problem, flag)
        self.option, self.problem = option, problem
        self.shown_name = flag or flag_for(option)

    def __str__(self) -> str:
        return self.place + self.shown_name + self.problem


class UnknownOptionError(UsageError, TypeError):
    """A keyword is no option."""


class CassetteError(McpReplayError):
    """A cassette cannot be read or written."""


class ServerUnavailableError(McpReplayError):
    """The live server cannot be started or reached."""

    exit_code = EXIT_SERVER_UNAVAILABLE


class RecordingRefusedError(McpReplayError):
    """A recording is incomplete, or worse than the one that it would replace."""

    exit_code = EXIT_SERVER_UNAVAILABLE


class RunFailedError(McpReplayError, AssertionError):
    """The client passed, but its run proves nothing, as after a miss."""

    exit_code = EXIT_CHECK_FAILED


class BadAnswerError(McpReplayError):
    """The server answered, but with nothing that can be used."""

    exit_code = EXIT_CHECK_FAILED


class SignInNeededError(McpReplayError):
    """The server needs a token, and none could be obtained."""

    exit_code = EXIT_SIGN_IN_NEEDED


class MessageTooLargeError(McpReplayError):
    """A peer sent a message that is larger than `--max-message-size`."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"a message is over the limit of {limit:,} bytes (--max-message-size)")


class UncheckableSchemaError(Exception):
    """A JSON schema cannot be used to validate a value. The text says why."""


class NotGeneratedError(Exception):
    """No result can be made up for a call. The text says why."""


class CallbackError(Exception):
    """A function of the user's has failed. The text says how and where."""


class ToolError(Exception):
    """Raised by the function of a written answer, to give the client a tool error."""


@contextlib.contextmanager
def explaining(
    problem: str, *causes: type[Exception], kind: type[Exception] = UsageError
) -> Iterator[None]:
    """Turn one of `causes` in the block into an error that says "PROBLEM: CAUSE"."""
    try:
        yield
    except causes as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise kind(f"{problem}: {cause}") from None
