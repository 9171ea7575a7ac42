"""Whether the workbench stays smooth. It needs Chromium."""

import shutil
import subprocess

from playwright.sync_api import sync_playwright

from benchmarks.clients import OURS, SERVER, StdioClient, running

_WATCH = """() => {
  window.gaps = [];
  let last = performance.now();
  const frame = (now) => {
    window.gaps.push(now - last);
    last = now;
    requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
}"""
_SCROLL = """async () => {
  const list = document.querySelector(".scroller");
  for (let frame = 0; frame < 300; frame++) {
    list.scrollTop -= 1000;
    await new Promise(requestAnimationFrame);
  }
}"""


def measure(_):
    """Prints a table, and yields whether each row holds."""
    print("| In the workbench | Median frame | Longest frame | Bound |\n|---|---|---|---|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for title, work in (
            ("Scrolling through 10,000 exchanges", _scroll),
            ("Showing a result of 10 MB", _show_large),
        ):
            gaps = sorted(work(browser.new_page()))
            print(
                f"| {title} | {gaps[len(gaps) // 2]:.0f} ms | {gaps[-1]:.0f} ms | 250 ms |",
                flush=True,
            )
            yield gaps[-1] < 250


def _scroll(page):
    with running(
        [*OURS, "proxy", "--ui", "--no-open", "--", *SERVER], stderr=subprocess.PIPE
    ) as proxy:
        StdioClient(proxy).open().calls(9998)
        page.goto(proxy.stderr.readline().decode().split()[-1])
        page.get_by_text("10,000 exchanges").wait_for()
        page.evaluate(_WATCH)
        page.evaluate(_SCROLL)
        return page.evaluate("window.gaps")


def _show_large(page):
    with running(
        [*OURS, "ui", "--no-open", "--protocol-version", "2025-11-25", "--", *SERVER]
    ) as workbench:
        page.goto(workbench.stdout.readline().decode().strip())
        page.get_by_label("size").fill(str(10**7))
        page.evaluate(_WATCH)
        page.get_by_role("button", name="Call", exact=True).click()
        page.get_by_role("button", name="Show more").click()
        return page.evaluate("window.gaps")
