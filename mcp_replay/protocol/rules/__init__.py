"""The MUSTs that `client_rules` checks, by topic. docs/protocol-rules.md has their revisions."""

Breach = tuple[str, str]  # The name of a rule, and what is wrong with the message.

# The revisions that demand the version header, and that only what was negotiated is used.
STRICT_VERSIONS = ("2025-06-18", "2025-11-25")
