"""Real browsers. A script error in a page fails its test."""

import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.web.page.browsers import PATIENCE_SECONDS, SPY, launch_chromium, launch_firefox
from tests.virtual_microphone import PROGRAMS, virtual_microphone

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="package")
def playwright(require):
    require("chromium")
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="package")
def microphone_path(tmp_path_factory):
    return tmp_path_factory.mktemp("microphone") / "heard.wav"


@pytest.fixture
def microphone(microphone_path, hum):
    """The WAV file that the microphone hears. Unless a test writes another, it is 14 seconds of "Ode to Joy"."""
    return shutil.copy(hum("ode-to-joy", seconds=14.0), microphone_path)


@pytest.fixture(scope="package")
def chromium(playwright, microphone_path):
    with launch_chromium(playwright, microphone_path) as browser:
        yield browser


@pytest.fixture
def visit(chromium, microphone):
    """`visit(url)` opens a page in Chromium that may use the microphone."""
    errors = []
    with contextlib.ExitStack() as contexts:

        def visit(url, browser=chromium, script="", **options):
            context = browser.new_context(**{"permissions": ["microphone"], **options})
            if browser is chromium:
                contexts.enter_context(context)
            context.set_default_timeout(1000 * PATIENCE_SECONDS)
            page = context.new_page()
            page.on("pageerror", errors.append)
            page.add_init_script(SPY + script)
            page.goto(url)
            return page

        yield visit
    assert not errors


@pytest.fixture(scope="module")
def sound_server(require):
    require(*PROGRAMS)
    with virtual_microphone() as running:
        yield running


@pytest.fixture(scope="module")
def firefox(require, sound_server):
    require("geckodriver", "firefox")
    with launch_firefox(sound_server.variables()) as page:
        yield page


@pytest.fixture(params=["chromium", "firefox"])
def browser_name(request):
    return request.param


@pytest.fixture
def visit_in_each(request, browser_name):
    """Like `visit`, once for each browser. The page has only the calls of `FirefoxPage`."""
    if browser_name == "chromium":
        yield request.getfixturevalue("visit")
        return
    page = request.getfixturevalue("firefox")
    yield lambda url: page.goto(url) or page
    errors = page.evaluate("seen.errors")
    page.goto("about:blank")
    assert not errors


@pytest.fixture
def humming(request, browser_name, microphone):
    """A block in which the microphone of `visit_in_each` hears a hum. Chromium plays its file by itself."""
    if browser_name == "chromium":
        return contextlib.nullcontext()
    return request.getfixturevalue("sound_server").hearing(microphone)
