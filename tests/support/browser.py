"""Headless Chromium, driven by Playwright. `./dev browser` installs it."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 90_000
DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 375, "height": 740}
# Chromium reaches loopback, and nothing else.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    names = [os.environ.get("CUPEL_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "there is no Chromium: run ./dev browser"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


class Visit:
    """One tab. It keeps what the page complains of, and every address that it asks for."""

    def __init__(self, browser, url, **options):
        self.context = browser.new_context(**{"viewport": DESKTOP} | options)
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.complaints = []
        self.requests = []
        self.page.on("console", self._hear)
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(url)
        self.settle()

    def go(self, place):
        """Opens the page at #/place, and returns its text once all of it has loaded."""
        self.page.evaluate("place => { location.hash = `#/${place}` }", place)
        return self.settle()

    def settle(self):
        """Waits until a few frames have passed with nothing loading, and returns the text."""
        self.page.wait_for_function(
            """() => {
              const quiet = document.querySelector("#app:has(h1):not(:has([aria-busy=true]))");
              window.quietFrames = quiet ? (window.quietFrames ?? 0) + 1 : 0;
              return window.quietFrames > 5 && delete window.quietFrames;
            }"""
        )
        return self.page.locator("body").inner_text()

    def _hear(self, message):
        if message.type in ("error", "warning"):
            self.complaints.append(message.text)
