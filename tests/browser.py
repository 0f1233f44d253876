"""What the tests in headless Chromium share."""

import shutil
from contextlib import contextmanager

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
BROWSER = next(filter(None, map(shutil.which, BROWSERS)), None)
needs_browser = pytest.mark.skipif(BROWSER is None, reason="Chromium is not on PATH")
LAPTOP, PHONE = (1280, 720), (360, 640)


@contextmanager
def offline_tab():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        yield browser.new_context(offline=True).new_page()


def view(tab, size, theme):
    tab.set_viewport_size({"width": size[0], "height": size[1]})
    tab.emulate_media(color_scheme=theme)


def faults_of(tab):
    """A list that gains each error, failed request, and request for anything but a local file."""
    faults = []
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("console", lambda said: said.type == "error" and faults.append(said.text))

    def failed(request):
        if request.failure != "net::ERR_ABORTED":  # the tab went to another page first
            faults.append(f"{request.failure}: {request.url}")

    tab.on("requestfailed", failed)
    local = ("file:", "blob:")
    tab.on("request", lambda asked: asked.url.startswith(local) or faults.append(asked.url))
    return faults
