import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

_NO_GRAPHICS_CARD_OR_NETWORK = [
    "--disable-3d-apis",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")  # while it lives, its event loop keeps other tests from theirs
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=_NO_GRAPHICS_CARD_OR_NETWORK
        )


@pytest.fixture
def page(browser, server):
    """A new tab, in which no script may fail and no request may go to another host."""
    faults = []
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: server.url in sent.url or faults.append(sent.url))
        yield page
    assert not faults
