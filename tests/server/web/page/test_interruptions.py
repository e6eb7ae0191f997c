"""Anything can be cancelled, the user's place is kept, and what the server's absence spoils is done again."""

import re

import pytest
from playwright.sync_api import expect

from humdex.server.serving import private_server
from humdex.server.settings import Settings
from tests.server.web.page.steps import (
    TWINKLE,
    best_match,
    expect_problem,
    hold_searches,
    press_hum,
    release_searches,
    type_notes,
)

SMALL_PHONE = {"width": 320, "height": 480}
BLOCK_STORAGE = """Object.defineProperty(window, "sessionStorage", {
  get() { throw new DOMException("Access is denied", "SecurityError"); } });"""
# The server has no socket at this address, so the browser's real handshake fails.
REFUSE_SOCKETS = "window.WebSocket = class extends WebSocket { constructor(url) { super(`${url}/none`); } };"
API = re.compile("/v1/")


def expect_twinkle(page):
    expect(best_match(page)).to_have_attribute("data-path", "twinkle-twinkle.mid")


def titles(page):
    return page.locator("#songs .title")


def test_an_unanswered_prompt_and_a_frozen_server_can_be_left_and_the_last_answer_stays(site, visit):
    page = visit(site.url)
    type_notes(page, TWINKLE)
    expect_twinkle(page)
    page.evaluate("void (seen.prompt = Promise.withResolvers())")
    press_hum(page)
    page.wait_for_function("() => seen.wasAsked")
    page.get_by_role("button", name="Stop").click()
    page.evaluate("seen.prompt.resolve()")
    page.wait_for_function("() => seen.tracks[0]?.readyState === 'ended'")
    expect(page.locator("#stage")).to_have_attribute("data-state", "idle")

    page.route(API, lambda _: None)
    for leave in (page.get_by_role("button", name="Cancel").click, lambda: page.keyboard.press("Escape")):
        with page.expect_request(API):
            type_notes(page, "C D E F G")
        assert page.locator("button:disabled, input:disabled").count() == 0
        with page.expect_event("requestfailed"):
            leave()
        expect(page.locator("#stage")).to_have_attribute("data-state", "idle")
    expect(page.locator("#results")).to_contain_text(re.compile("Earlier search.*Twinkle", re.DOTALL))
    expect(page.get_by_role("alert")).to_be_hidden()


def test_typed_notes_end_a_recording(site, visit):
    page = visit(site.url)
    press_hum(page)
    page.wait_for_function("() => seen.tracks.length === 1")
    type_notes(page, TWINKLE)
    expect_twinkle(page)
    assert page.evaluate("seen.tracks[0].readyState") == "ended"


@pytest.mark.parametrize(("field", "notes"), [("#filter", TWINKLE), ("#notes", TWINKLE), ("#notes", "C4 X9 G4")])
def test_an_answer_or_an_error_leaves_a_field_where_it_is(site, visit, field, notes):
    page = visit(site.url, viewport=SMALL_PHONE)
    hold_searches(page)
    type_notes(page, notes)
    page.locator(field).evaluate("(field) => (field.focus(), field.scrollIntoView({ block: 'start' }))")
    page.wait_for_selector("#songs li")
    page.locator(field).click()
    top = page.locator(field).bounding_box()["y"]
    release_searches(page)
    if notes == TWINKLE:
        expect_twinkle(page)
    else:
        expect(page.get_by_role("alert")).to_contain_text("X9")
        expect(page.get_by_role("alert")).to_be_in_viewport()
    assert page.locator(field).bounding_box()["y"] == pytest.approx(top, abs=2)
    page.keyboard.type("la")
    expect(page.locator(field)).to_have_value(re.compile("la"))


@pytest.mark.parametrize("outage", [False, True])
def test_show_more_never_mixes_two_lists(site, visit, outage):
    page = visit(site.url)
    expect(titles(page)).to_have_count(24)
    filtered = re.compile(r"filter=o&offset=0")
    page.route(filtered, lambda route: route.abort() if outage else None)
    with page.expect_request(filtered):
        page.get_by_role("searchbox").fill("o")
    if outage:
        expect_problem(page, "The server is not answering")
    # In one step, so that the list cannot mend itself first: later requests miss the route, and the button is pressed.
    page.evaluate("""() => {
        const fetchThroughRoute = fetch;
        window.fetch = (address, options) => fetchThroughRoute(address.replace("&offset", "&&offset"), options);
        document.getElementById("more-songs").click();
    }""")
    expect(page.locator("#song-count")).to_contain_text("found")
    shown = titles(page).all_inner_texts()
    songs = page.request.get(f"{site.url}/v1/songs?filter=o&limit={len(shown)}").json()["songs"]
    assert shown == [song["title"] for song in songs]
    expect(page.get_by_role("alert")).to_be_hidden()


def test_try_again_and_unlock_repeat_what_failed_and_keep_the_loaded_rows(serve, visit):
    page = visit(f"{serve(token='right').url}/#token=right", viewport=SMALL_PHONE)
    page.get_by_role("button", name="Show more").click()
    expect(titles(page)).to_have_count(48)
    expect(page.locator("#songs button").nth(24)).to_be_focused()
    expect(titles(page).nth(24)).to_be_in_viewport()

    # With its timers stopped, the page cannot find the server again by itself.
    page.evaluate("() => { window.realTimeout = setTimeout; window.setTimeout = () => 0; }")
    page.route(API, lambda route: route.abort())
    type_notes(page, TWINKLE)
    expect_problem(page, "The server is not answering")
    page.unroute(API)
    page.get_by_role("button", name="Try again").click()
    expect_twinkle(page)
    expect(page.get_by_role("alert")).to_be_hidden()

    page.evaluate("() => { window.setTimeout = realTimeout; location.hash = 'token=stale'; }")
    page.wait_for_function("() => !location.hash")
    type_notes(page, "*RUURDDDDRUURDR")
    expect_problem(page, "This server needs its token")
    page.get_by_label("Token").fill("right")
    page.get_by_role("button", name="Unlock").click()
    expect(best_match(page)).to_have_attribute("data-path", "ode-to-joy.mid")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(titles(page)).to_have_count(48)
    page.reload()
    expect(titles(page)).to_have_count(24)


def test_a_hum_that_the_server_missed_is_searched_when_it_comes_back(demo_index, visit):
    with private_server(demo_index, Settings(port=0, http_port=0, grace_seconds=0)) as server:
        page = visit(server.url)
        press_hum(page)
        expect(page.locator("#live-pitch .hum")).to_have_attribute("d", re.compile("L"))
    expect_problem(page, "The server is not answering")
    with private_server(demo_index, Settings(port=0, http_port=int(server.url.rpartition(":")[2]))):
        expect(best_match(page)).to_have_attribute("data-path", "ode-to-joy.mid")
        expect(page.get_by_role("alert")).to_be_hidden()
    assert page.evaluate("seen.tracks.map((track) => track.readyState)") == ["ended"]


def test_a_server_that_comes_back_does_not_open_the_microphone(site, visit):
    page = visit(site.url, script=REFUSE_SOCKETS)
    expect(titles(page)).to_have_count(24)
    page.route(API, lambda route: route.abort())
    press_hum(page)
    expect_problem(page, "The server is not answering")
    page.unroute(API)
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#stage")).to_have_attribute("data-state", "idle")
    assert page.evaluate("seen.tracks.map((track) => track.readyState)") == ["ended"]


def test_a_guests_phone_hums_with_no_socket_and_no_storage(serve, visit):
    url = serve(guests=True, guest_host="127.0.0.1", guest_port=0).guest_url
    phone = {"viewport": {"width": 390, "height": 750}, "is_mobile": True, "has_touch": True}
    page = visit(url, script=BLOCK_STORAGE + REFUSE_SOCKETS, ignore_https_errors=True, **phone)
    page.get_by_role("button", name="Hum", exact=True).tap()
    expect(page.locator("#progress")).to_contain_text("s left")
    expect(best_match(page)).to_have_attribute("data-path", "ode-to-joy.mid")
    expect(best_match(page).locator(".title")).to_be_in_viewport()
    assert page.url == url.partition("#")[0]
