"""What most visits consist of, in Chromium and in Firefox."""

import numpy as np

from humdex.demo.generated_hum import HUM_RATE_HZ, generate_hum, wav_bytes
from tests.server.web.page.steps import FOUND, TWINKLE, drop, hold_searches, release_searches

# It presses in the very frame in which the page changes, so that the machine's speed does not matter.
PRESS_STOP_TOO_LATE = """new MutationObserver(() => {
  const { state } = document.getElementById("stage").dataset;
  const hasLeft = ["listening", "finishing"].includes(seen.lastState) && state !== seen.lastState;
  if (hasLeft) document.getElementById("record").click();
  seen.lastState = state;
}).observe(document.getElementById("stage"), { attributeFilter: ["data-state"] })"""
NOTE_INTERIM_RANKINGS = """new MutationObserver(() => {
  seen.interim ||= document.querySelector("#results[data-state=interim] .match") !== null;
}).observe(document.getElementById("results"), { childList: true, subtree: true })"""


def wait_for_answer(page, path):
    page.wait_for_selector(f'{FOUND}[data-path="{path}"] .roll .note:not(.outside)')


def test_a_hum_is_found_as_it_goes_and_the_answer_outlives_a_late_stop(serve, visit_in_each, humming):
    page = visit_in_each(serve(token="s3cr+t/>>?=").url + "/#token=s3cr+t/>>?=")
    page.evaluate(PRESS_STOP_TOO_LATE)
    page.evaluate(NOTE_INTERIM_RANKINGS)
    page.type("#record", " ")
    page.wait_for_function("() => seen.tracks.length === 1")
    processing = "['echoCancellation', 'noiseSuppression', 'autoGainControl']"
    assert page.evaluate(f"{processing}.map((name) => seen.tracks[0].getSettings()[name])") == [False] * 3
    with humming:
        wait_for_answer(page, "ode-to-joy.mid")
    assert page.evaluate("seen.interim")
    page.wait_for_function("() => document.getElementById('record').innerText.trim() === 'Hum'")
    assert page.evaluate("seen.tracks.map((track) => track.readyState)") == ["ended"]

    page.click(".play-hum")
    page.wait_for_function("() => seen.sounds.length === 1")
    assert page.evaluate("seen.sounds[0].silentSeconds") >= 0


def test_a_file_plays_from_where_it_matched_and_so_does_its_song(site, visit_in_each, tunes, tmp_path):
    samples = np.pad(generate_hum(tunes["greensleeves"].melody), (6 * HUM_RATE_HZ, 0))
    (tmp_path / "late.wav").write_bytes(wav_bytes(samples))
    page = visit_in_each(site.url)
    page.set_input_files("#file", tmp_path / "late.wav")
    wait_for_answer(page, "greensleeves.mid")
    for count, button in enumerate((".play-hum", ".play-passage"), start=1):
        page.click(button)
        page.wait_for_function(f"() => seen.sounds.length === {count} && seen.sounding() <= 1")
    page.wait_for_function("() => document.querySelector('.playhead').getAttribute('d')?.includes('V')")
    for sound in page.evaluate("seen.sounds"):
        assert sound["seconds"] > 5 and 0 <= sound["silentSeconds"] < 0.6


def test_the_newest_search_wins_and_typing_goes_on_through_an_answer(site, visit_in_each, demo_songs):
    page = visit_in_each(site.url)
    hold_searches(page)
    page.type("#notes", f"{TWINKLE}\n")
    drop(page, demo_songs / "amazing-grace.mid")
    release_searches(page)
    wait_for_answer(page, "amazing-grace.mid")

    hold_searches(page)
    drop(page, demo_songs / "greensleeves.mid")
    page.type("#notes", "\n")
    release_searches(page)
    wait_for_answer(page, "twinkle-twinkle.mid")
    assert page.evaluate("document.activeElement.id") == "notes"


def test_a_token_from_the_address_or_the_form_opens_the_collection(serve, visit_in_each, tunes):
    url = serve(token="right").url
    page = visit_in_each(f"{url}/#token=wrong")
    page.type("#token", "wröng 鍵\n")
    page.wait_for_function("() => document.querySelector('#notice p').textContent.includes('not accepted')")
    page.type("#token", "right\n")
    page.click("#more-songs")
    page.wait_for_function("() => document.querySelectorAll('#songs li').length === 48")
    assert page.evaluate("document.getElementById('song-count').textContent") == f"{len(tunes)} songs"
    assert page.url == f"{url}/"
    page.type("#filter", "GREENSL")
    page.wait_for_selector('#songs li:only-child[title="greensleeves.mid"]')
