"""A real browser, signed in to a real server. scripts/firefox runs the same tests in Firefox."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from support.browsing import START, sign_in
from support.serving import HttpServer


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if firefox := os.environ.get("GITMEM_FIREFOX"):
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
            return
        found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        # Without one on the PATH, this is the Chromium that scripts/test has Playwright fetch.
        yield playwright.chromium.launch(
            executable_path=found, args=["--disable-background-networking", "--disable-component-update"]
        )


@pytest.fixture
def site(world):
    world.write("MEMORY.md", START)
    return HttpServer(world)


@pytest.fixture
def page(browser, site):
    with browser.new_context(base_url=site.url) as context:
        page, requested, errors = context.new_page(), [], []
        page.set_default_timeout(15_000)
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto("/")
        sign_in(page, site.token("owner"))
        page.wait_for_selector("header")
        yield page
    assert ([url for url in requested if not url.startswith(site.url)], errors) == ([], [])
