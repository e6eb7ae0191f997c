"""Songs that are recordings."""

import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from humdex.demo.generated_hum import HUM_RATE_HZ, wav_bytes
from humdex.indexer.build import build_index
from tests.formats.midi_bytes import write_files
from tests.formats.recording_files import recording, sung
from tests.server.web.page.steps import best_match

INTRODUCTION_SECONDS = 10


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    samples = np.pad(sung("ode-to-joy"), (INTRODUCTION_SECONDS * HUM_RATE_HZ, 0))
    build_index(write_files(folder / "songs", {"joy & peace.flac": recording("flac", samples)}), folder / "index")
    return folder


def find(page, hum):
    page.locator("#file").set_input_files(hum("ode-to-joy", seconds=14.0))
    expect(best_match(page).locator(".place")).to_contain_text(re.compile(r"^0:(09|10) to 0:\d\d in the recording"))


def test_by_default_the_melody_that_was_heard_is_played(folder, serve, visit, hum):
    page = visit(serve(folder / "index").url)
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    find(page, hum)
    page.get_by_role("button", name="Play the passage").click()
    page.wait_for_function("() => seen.sounds.length === 1")
    assert not [address for address in addresses if "v1/recording" in address]


def test_a_served_recording_plays_from_the_match_and_a_missing_one_gives_its_notes(folder, serve, visit, hum):
    page = visit(f"{serve(folder / 'index', token='right').url}/#token=right")
    page.route("**/v1/info*", lambda route: route.fulfill(json={"servesRecordings": True}))
    page.route("**/v1/recording*", lambda route: route.fulfill(body=wav_bytes(np.full(HUM_RATE_HZ, 0.5, np.float32))))
    page.reload()
    page.evaluate("seen.soundsLoop = true")
    find(page, hum)
    with page.expect_request("**/v1/recording*") as sent:
        page.get_by_role("button", name="Play the recording").click()
    parameters = parse_qs(urlsplit(sent.value.url).query)
    assert parameters["path"] == ["joy & peace.flac"] and sent.value.headers["authorization"] == "Bearer right"
    assert float(parameters["start_seconds"][0]) == pytest.approx(INTRODUCTION_SECONDS, abs=1)
    page.wait_for_function("() => seen.sounds.length === 1")
    assert page.evaluate("seen.sounds[0].seconds") == pytest.approx(1, abs=0.01)

    missing = {"error": {"message": "gone", "details": [{"reason": "SONG_NOT_FOUND"}]}}
    page.route("**/v1/recording*", lambda route: route.fulfill(status=404, json=missing))
    page.locator("#songs button").click()
    page.wait_for_function("() => seen.sounds.length === 2")
    expect(page.locator("#now-playing")).to_contain_text("no recording")
