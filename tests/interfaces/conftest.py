import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser):
    """Opens an address in a new tab. It may load nothing from elsewhere, and throw nothing."""
    context, faults = browser.new_context(locale="en-GB", timezone_id="UTC"), []

    def open_(address):
        page, site = context.new_page(), address.partition("/#")[0]
        page.on("pageerror", faults.append)
        page.on("request", lambda r: site in r.url or faults.append(r.url))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.goto(address)
        return page

    yield open_
    context.close()
    assert faults == []


@pytest.fixture
def visit(hosted, tab):
    """Serves an agent, and opens its page as the owner."""

    def open_(agent, place="chat"):
        owner = hosted(agent)
        page = tab(f"{owner.url}/#token={owner.token}")
        page.site = owner.url
        page.locator("nav").wait_for()
        page.evaluate("place => { location.hash = place }", place)
        return page

    return open_
