"""Songs that are recordings."""

import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from humdex.demo.generated_hum import HUM_RATE_HZ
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


def test_a_served_recording_plays_from_the_match_and_a_missing_one_gives_its_notes(folder, serve, visit, hum, tmp_path):
    songs = shutil.copytree(folder / "songs", tmp_path / "songs")
    page = visit(f"{serve(folder / 'index', token='right', recordings=songs).url}/#token=right")
    page.evaluate("seen.soundsLoop = true")
    find(page, hum)
    with page.expect_response("**/v1/recording*") as answer:
        page.get_by_role("button", name="Play the recording").click()
    assert answer.value.ok
    page.wait_for_function("() => seen.sounds.length === 1")
    assert 0.2 < page.evaluate("seen.sounds[0].silentSeconds") < 1.5

    (songs / "joy & peace.flac").unlink()
    page.locator("#songs button").click()
    page.wait_for_function("() => seen.sounds.length === 2")
    expect(page.locator("#now-playing")).to_contain_text("no recording")
