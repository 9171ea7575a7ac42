"""What a user does on the page."""

import json
import re
import subprocess
import sys

SHELTER = [sys.executable, "-m", "tests.support.servers.shelter"]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def choose(page, name):
    tab(page, "Explore")
    page.locator(".entry").filter(has=page.get_by_text(name, exact=True)).click()


def call_with(page, name, arguments):
    choose(page, name)
    press(page, "JSON")
    page.get_by_label("Raw JSON").fill(json.dumps(arguments))
    press(page, "Call")


def result(page):
    return page.locator(".result").first


def rows(page):
    return page.get_by_role("listbox").get_by_role("option")


def switch_on(page, kind, **settings):
    tab(page, "Faults")
    page.get_by_label("kind").select_option(kind)
    for name, value in settings.items():
        page.get_by_label(name, exact=True).fill(value)
    press(page, "Switch on")
    page.get_by_role("button", name=f"Switch off {kind}").wait_for()


def saved(page, name, path):
    with page.expect_download() as download:
        press(page, name)
    download.value.save_as(path)
    return path


def copied(page):
    page.evaluate("document.getElementById('toast').replaceChildren()")
    page.get_by_role("button", name="Copy as command").first.click()
    page.get_by_text("Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def pasted(command, **options):
    """As at a prompt, where the shell goes on after a line that fails."""
    shell = "bash", "--norc", "-i"
    return subprocess.run(shell, input=command, capture_output=True, text=True, **options)


def address_of(process):
    return re.search(r"the traffic is at (\S+)", process.stderr)[1]


def menu(page, name):
    return page.locator(".field-head").filter(has_text=name).first.get_by_label("Send as")
