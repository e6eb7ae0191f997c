"""What the page plays, and what it makes of a microphone's channels."""

import numpy as np
import pytest
from playwright.sync_api import expect

from humdex.audio.decoding import decode_file
from humdex.audio.limits import ClipLimits
from humdex.audio.tracker import SAMPLE_RATE_HZ
from tests.audio.audio_files import encode

CLICK = """async (rate) => {
  let seed = 1;
  Math.random = () => (seed = (seed * 16807) % 2147483647) / 2147483647;
  const script = document.querySelector("script[type=module]").src;
  return [...(await import(new URL("metronome.js", script))).clickSamples(rate)];
}"""


@pytest.mark.parametrize("rate_hz", [8_000, 16_000, 48_000])
def test_a_click_is_heard_through_a_headset_and_has_little_where_people_hum(site, visit, rate_hz):
    spectrum = np.fft.rfft(visit(site.url).evaluate(CLICK, rate_hz), n=rate_hz)
    if rate_hz > 8_000:
        assert np.sum(abs(spectrum[:4_600]) ** 2) < 0.05 * np.sum(abs(spectrum) ** 2)
    spectrum[3_400:] = 0
    assert abs(np.fft.irfft(spectrum)).max() > 0.07


@pytest.mark.parametrize("buzzes", [False, True])
def test_a_stereo_microphone_in_opposite_phase_or_with_a_buzzing_side_is_heard(
    site, visit, launch, hum, tmp_path, buzzes
):
    left, clip = decode_file(hum("ode-to-joy", seconds=14.0).read_bytes(), ClipLimits()), tmp_path / "stereo.wav"
    buzz = (np.arange(len(left)) * 120 / SAMPLE_RATE_HZ % 1 - 0.5).astype(np.float32)
    clip.write_bytes(encode([buzz, left / 10] if buzzes else [left, -left], SAMPLE_RATE_HZ, rate=48_000))
    with launch(clip) as browser:
        page = browser.new_context(permissions=["microphone"]).new_page()
        page.goto(site.url)
        page.get_by_role("button", name="Hum", exact=True).click()
        expect(page.locator("#results[data-state=found] .match").first).to_have_attribute("data-path", "ode-to-joy.mid")
