"""One headless Chromium for all the tests of pages."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="package")
def browser():
    """It ends with this folder's tests, as Playwright holds the thread's event loop."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # WebGL in software, so that no graphics card is needed.
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def open_page(browser):
    """Opens a file offline. The test fails if the page has an error, or asks for anything else."""
    context = browser.new_context(viewport={"width": 1000, "height": 600}, offline=True)
    context.set_default_timeout(120_000)
    faults = []

    def open_file(path, before=""):
        """`before` is JavaScript to run ahead of the page's own."""
        page, address = context.new_page(), Path(path).resolve().as_uri()

        def requested(request):
            if request.url != address and not request.url.startswith("data:"):
                faults.append(request.url)

        page.on("request", requested)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.add_init_script(before)
        page.goto(address)
        return page

    yield open_file
    context.close()
    assert not faults
