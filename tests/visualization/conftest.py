import pytest

from tests.support import find_program, skip_or_fail
from tests.visualization.pages import DESKTOP

BROWSER_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)


@pytest.fixture(scope="module")
def browser():
    chromium = find_program("chromium")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        skip_or_fail("playwright is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)


@pytest.fixture
def open_view(browser, tmp_path):
    """Open a view from a file. Any error, dialog or further request fails the test."""
    context, errors = browser.new_context(), []

    def open_file(text, extension="html", viewport=DESKTOP):
        path = tmp_path / f"view{len(context.pages)}.{extension}"
        path.write_text(text, encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size(viewport)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: (errors.append(dialog), dialog.dismiss()))
        page.on(
            "request", lambda request: request.url == path.as_uri() or errors.append(request.url)
        )
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert not errors
