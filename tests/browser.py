"""What the tests in a headless browser share.

`SEQ2SEQ_BROWSER` is `chromium` (the default), `firefox` or `firefox-dark`. Playwright cannot
change the theme of a running Firefox, or see its requests for local files.
"""

import os
import shutil
from contextlib import contextmanager

import pytest

PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
    "firefox-dark": ("firefox-esr", "firefox"),
}
NAME = os.environ.get("SEQ2SEQ_BROWSER", "chromium")
IS_CHROMIUM = NAME == "chromium"
PROGRAM = next(filter(None, map(shutil.which, PROGRAMS[NAME])), None)
needs_browser = pytest.mark.skipif(PROGRAM is None, reason=f"{NAME} is not on PATH")
FIREFOX_SETTINGS = {
    "ui.systemUsesDarkTheme": int(NAME == "firefox-dark"),
    "security.fileuri.strict_origin_policy": True,  # as for a user. Playwright switches it off
    "browser.sessionhistory.max_total_viewers": 0,  # Back loads the page again, as in Chromium
}
LAPTOP, PHONE = (1280, 720), (360, 640)


@contextmanager
def new_tab(*, offline):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        if IS_CHROMIUM:
            browser = playwright.chromium.launch(executable_path=PROGRAM)
        else:
            browser = playwright.firefox.launch(
                executable_path=PROGRAM,
                channel="moz-firefox",  # an ordinary Firefox, driven through WebDriver BiDi
                firefox_user_prefs=FIREFOX_SETTINGS,
            )
        yield browser.new_context(offline=offline).new_page()


def offline_tab():
    return new_tab(offline=True)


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
