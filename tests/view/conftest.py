import contextlib

import pytest

from tests.support.browser import Visit, chromium, chromium_path


@pytest.fixture(scope="module")
def browser():
    if chromium_path() is None:
        pytest.skip("the browser tests need Chromium: put it on PATH, or set TORSOR_CHROMIUM")
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    """Whatever a test does, its pages must stay on this machine, raise nothing, and take no name for markup."""
    visits = []
    with contextlib.ExitStack() as contexts:

        def open_page(url, width=800, height=480, **options):
            size = {"width": width, "height": height}
            context = contexts.enter_context(browser.new_context(viewport=size, reduced_motion="reduce", **options))
            visits.append(visit := Visit(context.new_page()))
            visit.page.goto(url)
            return visit

        yield open_page
        for visit in visits:
            assert (visit.foreign_requests(), visit.errors) == ([], [])
            assert visit.page.locator("#tag").count() == 0
