"""Fixtures shared by the tests: a browser that stays on this machine, and a watch on widgets."""

import gc
import logging
import os
import shutil
from urllib.parse import urlsplit

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# No other host can be reached. Intercepting requests would do that too, but it turns the cache off.
OFFLINE = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def pytest_collection_finish():
    """Spare the garbage collector from visiting the imported libraries again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


# Not for the whole session: Playwright holds the thread's event loop, which notebook runners need.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET + OFFLINE)
        yield chromium
        chromium.close()


@pytest.fixture
def tab(browser):
    """A fresh tab. A module whose pages leave nothing behind can override this to share one."""
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def page(tab):
    """The tab, watched: a request to another machine fails the test."""
    outside = []

    def note(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1"):
            outside.append(request.url)

    tab.set_viewport_size({"width": 1280, "height": 1000})
    tab.set_default_timeout(90_000)
    tab.context.on("request", note)
    yield tab
    tab.context.remove_listener("request", note)
    assert not outside, f"The page asked for {outside}"


@pytest.fixture(autouse=True)
def widget_errors():
    """Errors that widgets caught and showed. A test that expects one must `pop` it."""
    errors = []
    handler = logging.Handler(logging.ERROR)
    handler.emit = lambda record: errors.append(record.exc_info[1])
    logger = logging.getLogger("fairsynth_edu.widgets")
    logger.addHandler(handler)
    yield errors
    logger.removeHandler(handler)
    if errors:
        raise AssertionError("A widget's callback raised.") from errors[0]
