"""Fixtures shared by the tests: a browser that stays on this machine, and a watch on widgets."""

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


def is_outside(url):
    return urlsplit(url).hostname not in (None, "127.0.0.1", "localhost", "::1")


# Not for the whole session: Playwright holds the thread's event loop, which notebook runners need.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A fresh page. A request to another machine is stopped, and fails the test."""
    outside = []

    def stop(route):
        outside.append(route.request.url)
        route.abort()

    context = browser.new_context(viewport={"width": 1280, "height": 1000})
    context.set_default_timeout(90_000)
    context.route(is_outside, stop)
    yield context.new_page()
    context.close()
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
