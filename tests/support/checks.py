"""Runs checks in this process, on a real server, which spares a start for each."""

import asyncio

from mcp_replay.client.arguments import Arguments
from mcp_replay.client.questions import QuestionAnswerer, Stubs
from mcp_replay.client.session import ClientSettings
from mcp_replay.conform.server_under_test import Subject
from mcp_replay.conform.suite import run_checks
from mcp_replay.redaction.redactor import redactor_for
from mcp_replay.transports.live.source import connected


def outcomes_of(server, checks, tool=None, version=None):
    redactor = redactor_for((), (), {}, defaults=True)

    async def main():
        answerer = QuestionAnswerer(Stubs(), None)
        settings = ClientSettings(10, answerer, lambda _: None, version)
        async with connected(server, redactor) as source:
            subject = Subject(source, server, redactor, settings, tool, Arguments())
            return await run_checks(subject, checks, in_each_era=True)

    return {each.name: each.as_json() for each in asyncio.run(main())}


def failed(outcomes):
    return [name for name, each in outcomes.items() if each["pass"] is False]
