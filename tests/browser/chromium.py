"""A Chromium that talks to nobody. As a script, it times the opening of a report."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-breakpad",
    "--disable-sync",
    "--metrics-recording-only",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ["CHROMIUM"], args=FLAGS)


def opening_time(browser: Browser, report: Path) -> int:
    """Milliseconds from the start of navigation until the first tab is in the page, in a fresh profile."""
    with browser.new_page() as page:
        page.goto(report.resolve().as_uri())
        return int(page.locator("body[data-ready]").get_attribute("data-ready"))


if __name__ == "__main__":
    with chromium() as browser:
        print(sorted(opening_time(browser, Path(sys.argv[1])) for _ in range(5)))
