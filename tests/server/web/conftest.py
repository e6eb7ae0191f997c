"""Real servers with the web page on, and a real Chromium."""

import contextlib

import pytest
from playwright.sync_api import expect, sync_playwright

from bench.web.browser import launch_chromium
from humdex.server.serving import private_server
from humdex.server.settings import Settings

# These names lead to this machine, but are not "localhost" to the browser, which is how a phone sees a laptop.
OTHER_NAMES = "--host-resolver-rules=MAP *.test 127.0.0.1"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(demo_index):
    with private_server(demo_index, Settings(port=0, http_port=0, http_names=("Laptop.test",))) as running:
        yield running


@pytest.fixture
def serve(demo_index):
    """`serve(token="x")` starts a server with those settings, for the rest of the test."""
    with contextlib.ExitStack() as servers:
        yield lambda index=demo_index, **settings: servers.enter_context(
            private_server(index, Settings(port=0, http_port=0, **settings))
        )


@pytest.fixture(scope="module")
def launch(require):
    """`launch(wav, *flags)` gives a browser whose microphone plays that file."""
    require("chromium")
    with sync_playwright() as playwright:
        yield lambda microphone, *flags: launch_chromium(playwright, microphone, [OTHER_NAMES, *flags])


@pytest.fixture(scope="module")
def browser(launch, hum):
    """Its microphone hums "Ode to Joy" for 14 seconds."""
    with launch(hum("ode-to-joy", seconds=14.0)) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """`visit(url)` opens a page that may use the microphone. A script error in it fails the test."""
    errors = []
    with contextlib.ExitStack() as contexts:

        def visit(url, browser=browser, script=None, **options):
            context = contexts.enter_context(browser.new_context(**{"permissions": ["microphone"], **options}))
            page = context.new_page()
            page.on("pageerror", errors.append)
            if script:
                page.add_init_script(script)
            page.goto(url)
            return page

        yield visit
    assert not errors
