"""What is added to a cassette is recorded with the settings of what is there."""

from mcp_replay.cassette.format import TakeSettings
from mcp_replay.cassette.reader import Cassette
from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.errors import UsageError


def inherited(given: TakeSettings, cassette: Cassette, redactor: Redactor) -> TakeSettings:
    """The redactor learns the variables that the takes kept out."""
    saved = cassette.takes[-1].settings if cassette.takes else TakeSettings()
    if saved.redact and not given.redact:
        raise UsageError(
            f"{cassette.path} was recorded with --redact. A pattern may spell its secret, so it "
            "was not saved: give it again"
        )
    redactor.learn_settings(cassette)
    return TakeSettings(
        list(dict.fromkeys(saved.ignore + given.ignore)),
        list(dict.fromkeys(saved.ignore_result + given.ignore_result)),
        given.vars,
        list(dict.fromkeys(saved.redact_env + given.redact_env)),
        given.redact,
        list(dict.fromkeys(saved.keep + given.keep)),
        test=given.test,
    )
