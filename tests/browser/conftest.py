import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import Listener, cli

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def chromium():
    assert shutil.which("chromium"), "these tests need Debian's chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(chromium):
    """An error of a script, or a breach of the content security policy, fails the test."""
    problems = []
    with chromium.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: problems.append(error))
        opened.on("console", lambda said: "Security Policy" in said.text and problems.append(said))
        yield opened
    assert not problems


@pytest.fixture
def workbench(page):
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            process = stack.enter_context(Listener(cli(arguments[0], "--no-open", *arguments[1:])))
            page.goto(process.url)
            return process

        yield start
