"""The page, in Chromium, against a real server."""

import base64
import csv
import itertools
import json
import re
import shutil
import statistics

import numpy as np
import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from playwright.sync_api import expect

from humdex.demo.generated_hum import wav_bytes
from humdex.indexer.build import build_index
from humdex.music.units import note_name
from humdex.server.limits import Limits
from humdex.server.serving import private_server
from humdex.server.settings import Settings
from tests.search.karaoke import HIT, VERSIONS

TWINKLE = "C4 C4 G4 G4 A4 A4 G4:2 F4 F4 E4 E4 D4 D4 C4:2 G4 G4 F4 F4 E4 E4 D4:2"

SPY = """
window.seen = { tracks: [], clicks: [], sounds: [] };
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
  const media = await open(wanted);
  seen.tracks.push(media.getAudioTracks()[0]);
  return media;
};
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
  if (when) seen.clicks.push(when);
  else seen.sounds.push([this.buffer.duration, this.buffer.getChannelData(0).reduce((a, b) => Math.max(a, b))]);
  start.call(this, when);
};
"""


def best_match(page):
    return page.locator("#results[data-state=found] .match").first


def expect_problem(page, title):
    expect(page.get_by_role("alert").get_by_role("heading")).to_have_text(title)
    expect(page.locator("#stage")).to_have_attribute("data-state", "idle")


def press_hum(page):
    page.get_by_role("button", name="Hum", exact=True).click()


def type_notes(page, text):
    page.get_by_label("Or type the tune").fill(text)
    page.keyboard.press("Enter")


def sent_frames(page):
    frames = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: frames.append(frame)))
    return frames


def test_humming_by_keyboard_finds_the_song_and_stops_by_itself(site, visit):
    page = visit(site.url, script=SPY)
    frames = sent_frames(page)
    page.keyboard.press("Tab")
    page.keyboard.press("Space")

    expect(page.get_by_role("button", name="Stop")).to_be_focused()
    expect(page.locator("#live-pitch .hum")).to_have_attribute("d", re.compile("L"))
    settings = page.evaluate("seen.tracks[0].getSettings()")
    assert [settings[name] for name in ("echoCancellation", "noiseSuppression", "autoGainControl")] == [False] * 3
    expect(page.locator("#results[data-state=interim] .match").first).to_be_visible()

    expect(best_match(page)).to_have_attribute("data-path", "ode-to-joy.mid")
    expect(page.get_by_role("heading", name="Best matches")).to_be_focused()
    assert page.evaluate("seen.tracks[0].readyState") == "ended"
    rate_hz = json.loads(frames[0])["config"]["format"]["sampleRateHz"]
    assert sum(map(len, frames[1:])) / 2 / rate_hz < 13, "the hum ran out before the recording stopped"


def test_the_metronome_counts_in_on_the_audio_clock_and_sends_its_tempo(site, visit):
    page = visit(site.url, script=SPY)
    frames = sent_frames(page)
    page.get_by_role("switch", name="Metronome").check()
    page.evaluate("""[0, 500, 1000, 1500].forEach((timeStamp) => document.getElementById("tap").dispatchEvent(
        Object.defineProperty(new MouseEvent("click"), "timeStamp", { value: timeStamp })))""")
    expect(page.locator("#tempo-text")).to_have_text("120 bpm")
    page.get_by_role("slider").fill("200")

    press_hum(page)
    expect(page.locator("#status")).to_have_text("Come in after four clicks.")
    expect(page.locator("#live-pitch .hum")).to_have_attribute("d", re.compile("L"))
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#stage")).to_have_attribute("data-state", "idle")

    clicks = page.evaluate("seen.clicks")
    assert len(clicks) > 4
    assert [b - a for a, b in itertools.pairwise(clicks)] == pytest.approx([0.3] * (len(clicks) - 1))
    config = json.loads(frames[0])["config"]
    assert config["tempoBpm"] == 200
    assert 0.15 <= config["firstBeatSeconds"] < 0.5


def test_a_chosen_file_is_found_drawn_over_its_notes_and_played(site, visit, hum):
    page = visit(site.url, script=SPY)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a file").click()
    chooser.value.set_files(hum("greensleeves", start_seconds=6.0))
    match = best_match(page)
    expect(match).to_have_attribute("data-path", "greensleeves.mid")
    expect(match.locator(".place")).to_contain_text(re.compile(r"^0:0[5-7] to 0:\d\d"))

    notes = match.locator(".roll .note").evaluate_all(
        "bars => bars.map((bar) => ['x', 'width', 'y', 'height'].map((name) => +bar.getAttribute(name)))"
    )
    points = re.findall(r"[ML](\S+) ([-\d.]+)", match.locator(".roll .hum").get_attribute("d"))
    misses_semitones = [
        abs(float(y) - top - height / 2) / height
        for (x, y), (left, width, top, height) in itertools.product(points, notes)
        if left <= float(x) <= left + width
    ]
    assert len(misses_semitones) > 100
    assert statistics.median(misses_semitones) < 0.6

    for name in ("Play the passage", "Play your hum"):
        match.get_by_role("button", name=name).click()
        expect(match.locator(".playhead")).to_have_attribute("d", re.compile("V"))
        expect(page.get_by_role("button", pressed=True)).to_have_attribute("aria-label", re.compile(name))
    assert [seconds > 5 and peak > 0.05 for seconds, peak in page.evaluate("seen.sounds")] == [True, True]


def test_a_dropped_midi_file_is_found(site, visit, demo_songs):
    page = visit(site.url)
    files = page.evaluate_handle(
        """(bytes) => {
            const files = new DataTransfer();
            files.items.add(new File([new Uint8Array(bytes)], "tune.MID"));
            return files;
        }""",
        list((demo_songs / "amazing-grace.mid").read_bytes()),
    )
    page.dispatch_event("main", "drop", {"dataTransfer": files})
    expect(best_match(page)).to_have_attribute("data-path", "amazing-grace.mid")


def test_files_that_cannot_be_searched_are_explained(site, visit, tmp_path):
    page = visit(site.url)
    for size, words in [(0, "empty file"), (Limits().clip_bytes + 1, "This file is over"), (100, "cannot be decoded")]:
        with (tmp_path / "clip.wav").open("wb") as file:
            file.truncate(size)
        page.locator("#file").set_input_files(file.name)
        expect(page.get_by_role("alert")).to_contain_text(words)


def test_typed_notes_are_found_and_drawn_and_mistakes_are_named(site, visit):
    page = visit(site.url)
    type_notes(page, "C4 X9 G4")
    expect(page.get_by_role("alert")).to_contain_text("X9")
    type_notes(page, TWINKLE)
    expect(best_match(page)).to_have_attribute("data-path", "twinkle-twinkle.mid")
    expect(best_match(page).locator(".roll .hum")).to_have_attribute("d", re.compile("L"))
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_page_says_how_text_was_read_and_a_contour_has_nothing_to_play(site, visit):
    page = visit(site.url)
    type_notes(page, "1 1 5 5 6 6 5")
    expect(page.locator("#results-reading")).to_contain_text("scale numbers, in any octave and rhythm: C C G G A A G")
    expect(page.locator("#results-reading")).to_contain_text("2 songs hold exactly")
    expect(best_match(page).get_by_role("button", name="Play your notes")).to_be_visible()
    type_notes(page, "*RUURDDDDRUURDR")
    expect(best_match(page)).to_have_attribute("data-path", "ode-to-joy.mid")
    expect(best_match(page).locator(".play-hum")).to_be_hidden()


def test_no_likely_match_shows_the_servers_advice(site, visit):
    page = visit(site.url)
    type_notes(page, "C4 F#4 B3 F4 A#4 E4 C#4 G#4 D4 A4 D#4 B4 C4 G#4 D4 A#3")
    expect(page.locator("#results[data-state=unlikely] #results-summary")).to_contain_text("No likely match")


def test_the_collection_can_be_browsed_and_filtered(site, visit, tunes):
    page = visit(site.url)
    expect(page.locator("#song-count")).to_have_text(f"{len(tunes)} songs")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#songs li")).to_have_count(48)
    page.get_by_role("searchbox").fill("GREENSL")
    expect(page.locator("#songs .title")).to_have_text([tunes["greensleeves"].title])
    page.get_by_role("searchbox").fill("no such tune")
    expect(page.locator("#song-count")).to_have_text("No songs found")


def test_lyrics_versions_and_filters(serve, visit, karaoke_index):
    url = serve(karaoke_index).url
    page = visit(url)
    page.get_by_role("searchbox").fill("kettles on the")
    expect(page.locator("#songs .lyrics")).to_have_text(["The kettle's on the stove"])
    type_notes(page, " ".join(map(note_name, HIT[:16])))
    best_match(page).get_by_text(f"{VERSIONS - 1} more versions").click()
    expect(best_match(page).locator(".versions li")).to_have_count(VERSIONS - 1)
    page.get_by_label("language").select_option("zh")
    expect(page.locator("#song-count")).to_have_text("No songs found")
    type_notes(page, "C D E F G")
    expect(page.locator(".match h3")).to_have_text(["茉莉花"])

    page = visit(f"{url}?where=tenant=acme&folders=pop")
    expect(page.locator("#songs .title")).to_have_text(["Heaven"])
    expect(page.locator("#selection bdi")).to_have_text(["language", "release_year"])
    frames = sent_frames(page)
    press_hum(page)
    expect(page.locator("#stage")).to_have_attribute("data-state", "listening")
    expect(page.locator(".match h3")).to_have_text(["Heaven"])
    assert json.loads(frames[0])["config"]["onePerTune"]


def test_a_refused_microphone_is_explained(site, visit):
    page = visit(site.url, permissions=[])
    press_hum(page)
    expect_problem(page, "The microphone is blocked")


def test_a_missing_microphone_is_explained(site, launch, visit):
    page = visit(site.url, launch(None))
    press_hum(page)
    expect_problem(page, "No microphone found")


def test_a_silent_microphone_is_named_and_nothing_is_heard(site, launch, visit, tmp_path):
    (tmp_path / "silence.wav").write_bytes(wav_bytes(np.zeros(16_000, np.float32)))
    page = visit(site.url, launch(tmp_path / "silence.wav"))
    press_hum(page)
    expect(page.locator("#status")).to_contain_text("muted")
    page.get_by_role("button", name="Stop").click()
    expect_problem(page, "Nothing heard")


def test_a_server_that_goes_away_is_reported_and_found_again(demo_index, visit):
    with private_server(demo_index, Settings(port=0, http_port=0, grace_seconds=0)) as server:
        page = visit(server.url, script=SPY)
        press_hum(page)
        expect(page.locator("#live-pitch .hum")).to_have_attribute("d", re.compile("L"))
    expect_problem(page, "The server is stopping")
    assert page.evaluate("seen.tracks[0].readyState") == "ended"

    with private_server(demo_index, Settings(port=0, http_port=int(server.url.rpartition(":")[2]))):
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_role("alert")).to_be_hidden()
        type_notes(page, TWINKLE)
        expect(best_match(page)).to_have_attribute("data-path", "twinkle-twinkle.mid")


def test_an_insecure_page_says_so_and_its_example_works_on_any_collection(demo_songs, tmp_path, serve, visit):
    (tmp_path / "songs").mkdir()
    for number, name in enumerate(("auld-lang-syne", "greensleeves", "oh-susanna")):
        shutil.copy(demo_songs / f"{name}.mid", tmp_path / "songs" / f"a&b #{number}.mid")
    build_index(tmp_path / "songs", tmp_path / "index")
    server = serve(tmp_path / "index", http_names=("laptop.test",))

    page = visit(server.url.replace("127.0.0.1", "laptop.test"), script="Math.random = () => 0.6")
    expect_problem(page, "The microphone needs a secure page")
    page.get_by_role("button", name="Try an example").click()
    expect(best_match(page)).to_have_attribute("data-path", "a&b #1.mid")
    expect(page.locator("#results-summary")).to_contain_text(best_match(page).locator(".title").inner_text())
    press_hum(page)
    expect_problem(page, "The microphone needs a secure page")


def test_titles_and_links_stay_text(demo_songs, tmp_path, serve, visit):
    title = "<img src=x onerror=alert(1)><script>alert(2)</script>&amp; \"'" + "w" * 90
    artist = "</bdi><b id=injected>bold</b>"
    songs = tmp_path / "songs"
    songs.mkdir()
    links = {"twinkle-twinkle": "javascript:alert(3)", "ode-to-joy": "https://example.org/a?b=c"}
    with (songs / "songs.csv").open("w", newline="") as file:
        rows = [(f"{name}.mid", title, artist * (1 + n), link) for n, (name, link) in enumerate(links.items())]
        csv.writer(file).writerows([("path", "title", "artist", "link"), *rows])
    for name in links:
        shutil.copy(demo_songs / f"{name}.mid", songs)
    build_index(songs, tmp_path / "index")

    page = visit(serve(tmp_path / "index").url, viewport={"width": 320, "height": 640})
    type_notes(page, TWINKLE)
    expect(best_match(page).locator(".title")).to_have_text(title)
    expect(best_match(page).locator(".artist")).to_have_text(artist)
    expect(page.locator("#status")).to_contain_text(title)
    expect(page.locator("#songs .title")).to_have_text([title, title])
    assert page.locator("main :is(img, script, #injected)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    expect(best_match(page).locator(".link")).to_have_text("javascript:alert(3)")
    expect(best_match(page).get_by_role("link")).to_have_count(0)

    page.locator("#file").set_input_files(songs / "ode-to-joy.mid")
    expect(best_match(page).get_by_role("link", name="example.org")).to_have_attribute("href", links["ode-to-joy"])


def test_a_phone_hums_over_https_with_the_token_from_its_address(launch, serve, visit, hum, tmp_path):
    certificate = trustme.CA().issue_cert("laptop.test")
    certificate.private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "laptop.pem")
    public_key = x509.load_pem_x509_certificate(certificate.cert_chain_pems[0].bytes()).public_key()
    digest = hashes.Hash(hashes.SHA256())
    digest.update(public_key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo))
    trust = f"--ignore-certificate-errors-spki-list={base64.b64encode(digest.finalize()).decode()}"
    url = serve(token="s3cr+t/>>?=", tls_cert=pem, tls_key=pem).url.replace("127.0.0.1", "laptop.test")

    phone = {"viewport": {"width": 390, "height": 750}, "is_mobile": True, "has_touch": True}
    page = visit(f"{url}/#token=s3cr+t/>>?=", launch(hum("jingle-bells"), trust), **phone)
    page.get_by_role("button", name="Hum", exact=True).tap()
    expect(best_match(page)).to_have_attribute("data-path", "jingle-bells.mid")
    expect(best_match(page).locator(".title")).to_be_in_viewport()
    assert page.url == f"{url}/"


def test_the_page_asks_for_a_token_that_it_lacks(serve, visit):
    page = visit(serve(token="right").url)
    expect_problem(page, "This server needs its token")
    page.get_by_label("Token").fill("wröng 鍵")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not accepted")
    page.get_by_label("Token").fill("right")
    page.keyboard.press("Enter")
    expect(page.locator("#songs li").first).to_be_visible()
    page.reload()
    expect(page.locator("#songs li").first).to_be_visible()


def test_a_page_from_another_origin_cannot_open_the_stream(site, serve, visit):
    opens = """(url) => new Promise((resolve) => {
        const socket = new WebSocket(url.replace("http", "ws") + "/v1/stream");
        socket.onopen = () => resolve(true);
        socket.onerror = () => resolve(false);
    })"""
    # Without its own content policy, the other page is only held back by the server that it calls.
    assert not visit(serve().url, bypass_csp=True).evaluate(opens, site.url)
    assert visit(site.url, bypass_csp=True).evaluate(opens, site.url)
