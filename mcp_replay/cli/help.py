"""The layout of `--help`: commands and options in sections by task, and an example last."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

from mcp_replay.cli.plain_values import PlainHelp

COMMAND_SECTIONS = {
    "Record and replay": {
        "record": "Record what a client and a live server say to each other.",
        "serve": "Answer clients from a cassette, with no server.",
        "run": "Serve a cassette while one command runs.",
        "snapshot": "Record a server without a client of your own.",
        "host": "Serve cassettes for the npm package, which starts it.",
        "wrap": "Put mcp-replay into a host's configuration.",
        "intercept": "Record or replay for a client whose URL cannot be changed.",
    },
    "Find a client's bugs": {
        "chaos": "Run a client under each fault, and judge it.",
        "faults": "List the ready scenarios, and check your own.",
        "proxy": "Relay to a live server, with faults if you like.",
    },
    "Look after cassettes": {
        "show": "Print a cassette as a timeline.",
        "check": "Compare a cassette with its live server.",
        "diff": "Compare two cassettes.",
        "scrub": "Remove secrets from cassettes.",
        "answers": "Print an answers file to start from.",
        "export": "Write a cassette as a bash script, or as JSON.",
    },
    "Explore and test a server": {
        "demo": "Open the workbench on the bundled cassette.",
        "ui": "Open the workbench on a server or a cassette.",
        "tool": "List, describe and call tools.",
        "resource": "List and read resources.",
        "prompt": "List and get prompts.",
        "server": "Print a server's identity and capabilities.",
        "conform": "Check that a server follows the protocol.",
        "verify": "Probe an HTTP server's defences.",
    },
    "Sign in": {
        "login": "Sign in to a server, and store the token.",
        "logout": "Remove a server's stored tokens.",
    },
}

# These are shared among commands. Any other option is a command's own, and comes first.
_OPTION_SECTIONS = {
    "Naming a live server": "--cmd --arg --args --url --header --header-env --config --server "
    "--live --transport",
    "Matching requests": "--match --loose --on-miss --ignore --ignore-result --var --strict "
    "--read-only --allow-inexact --adapt-era --speed",
    "Answering the server's questions": "--elicit-stub --elicit-stub-file --sampling-stub "
    "--sampling-stub-file --sampling-tool-use --root",
    "Keeping secrets out": "--redact --redact-env --keep --no-default-redaction",
    "Serving other machines and web pages": "--host --allow-host --allow-origin --share-token",
    "Signing in": "--login --token-env --no-browser --scope --client-id --client-secret "
    "--client-credentials --client-metadata-url --redirect-port",
    "Other options": "--max-message-size --log-format --help",
}
_SECTION_OF = {flag: name for name, flags in _OPTION_SECTIONS.items() for flag in flags.split()}
EXAMPLE = "Example: "


class SectionedCommand(PlainHelp, TyperCommand):
    """A command whose options are listed by task."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {
            name: [] for name in ("Arguments", "Options", *_OPTION_SECTIONS)
        }
        for each in self.get_params(ctx):
            if row := each.get_help_record(ctx):
                own = "Arguments" if each.param_type_name == "argument" else "Options"
                name = next(filter(None, map(_SECTION_OF.get, each.opts)), own)
                sections[name].append(row)
        _write_sections(formatter, sections)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        """Prints the example without wrapping it, so that it can be pasted."""
        if self.epilog:
            formatter.write(f"\nExample:\n  {self.epilog}\n")


class SectionedGroup(PlainHelp, TyperGroup):
    """The top level, whose commands are listed by task."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(len(name) for commands in COMMAND_SECTIONS.values() for name in commands)
        sections = {
            title: [(name.ljust(width), summary) for name, summary in commands.items()]
            for title, commands in COMMAND_SECTIONS.items()
        }
        _write_sections(formatter, sections)
        formatter.write("\n'mcp-replay COMMAND --help' lists a command's options.\n")


def _write_sections(formatter: Any, sections: dict[str, list[tuple[str, str]]]) -> None:
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)
