"""What the page plays, and what it makes of a microphone's channels."""

import numpy as np
import pytest
from playwright.sync_api import expect

from humdex.audio.decoding import decode_file
from humdex.audio.limits import ClipLimits
from humdex.audio.tracker import SAMPLE_RATE_HZ
from tests.audio.audio_files import encode
from tests.server.web.page.steps import best_match, press_hum

CLICK = """async (rate) => {
  let seed = 1;
  Math.random = () => (seed = (seed * 16807) % 2147483647) / 2147483647;
  const script = document.querySelector("script[type=module]").src;
  return [...(await import(new URL("metronome.js", script))).clickSamples(rate)];
}"""


def test_a_click_is_heard_through_a_headset_and_has_little_where_people_hum(site, visit):
    page = visit(site.url)
    for rate_hz in (8_000, 16_000, 48_000):
        spectrum = np.fft.rfft(page.evaluate(CLICK, rate_hz), n=rate_hz)
        if rate_hz > 8_000:
            assert np.sum(abs(spectrum[:4_600]) ** 2) < 0.05 * np.sum(abs(spectrum) ** 2)
        spectrum[3_400:] = 0
        assert abs(np.fft.irfft(spectrum)).max() > 0.07


@pytest.mark.parametrize("buzzes", [False, True])
def test_a_stereo_microphone_in_opposite_phase_or_with_a_buzzing_side_is_heard(site, visit, microphone, buzzes):
    left = decode_file(microphone.read_bytes(), ClipLimits())
    buzz = (np.arange(len(left)) * 120 / SAMPLE_RATE_HZ % 1 - 0.5).astype(np.float32)
    microphone.write_bytes(encode([buzz, left / 10] if buzzes else [left, -left], SAMPLE_RATE_HZ, rate=48_000))
    page = visit(site.url)
    press_hum(page)
    expect(best_match(page)).to_have_attribute("data-path", "ode-to-joy.mid")


def test_a_song_can_be_stopped_when_its_row_has_gone_and_never_plays_into_the_microphone(site, visit):
    # Only Safari has an audio session. It must allow recording by the time that the microphone is asked for.
    page = visit(site.url, script="navigator.audioSession = { type: 'auto' }")
    page.evaluate("seen.soundsLoop = true")
    play_first_song = page.locator("#songs button").first.click
    play_first_song()
    page.wait_for_function("() => seen.sounding() === 1")
    assert page.evaluate("navigator.audioSession.type") == "playback"
    page.get_by_role("searchbox").fill("greensl")
    expect(page.locator("#songs li")).to_have_count(1)
    page.get_by_role("button", name="Stop playing").click()
    page.wait_for_function("() => seen.sounding() === 0")

    play_first_song()
    page.wait_for_function("() => seen.sounding() === 1")
    press_hum(page)
    page.wait_for_function("() => seen.tracks.length === 1 && seen.sounding() === 0")
    assert page.evaluate("seen.sessionWhenAsked") == "play-and-record"
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)

    play_first_song()
    page.wait_for_function("() => seen.sounding() === 1")
    assert page.evaluate("[seen.tracks[0].readyState, navigator.audioSession.type]") == ["ended", "playback"]
