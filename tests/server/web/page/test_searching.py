"""The ways to search and browse, and what the page says when they fail, in Chromium."""

import csv
import itertools
import json
import re
import shutil
import statistics

import numpy as np
import pytest
from playwright.sync_api import expect

from humdex.demo.generated_hum import wav_bytes
from humdex.indexer.build import build_index
from humdex.music.units import note_name
from humdex.server.limits import Limits
from tests.search.karaoke import HIT, VERSIONS
from tests.server.web.page.browsers import launch_chromium
from tests.server.web.page.steps import TWINKLE, best_match, expect_problem, press_hum, type_notes


def sent_frames(page):
    frames = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: frames.append(frame)))
    return frames


def test_the_metronome_counts_in_on_the_audio_clock_and_sends_its_tempo(site, visit):
    page = visit(site.url)
    frames = sent_frames(page)
    page.get_by_role("switch", name="Metronome").check()
    page.evaluate("""[0, 500, 1000, 1500].forEach((timeStamp) => document.getElementById("tap").dispatchEvent(
        Object.defineProperty(new MouseEvent("click"), "timeStamp", { value: timeStamp })))""")
    expect(page.locator("#tempo-text")).to_have_text("120 bpm")
    page.get_by_role("slider").fill("200")

    press_hum(page)
    expect(page.locator("#live-pitch .hum")).to_have_attribute("d", re.compile("L"))
    page.locator("#record").click()
    expect(page.locator("#stage")).to_have_attribute("data-state", "idle")

    clicks = page.evaluate("seen.clicks")
    assert len(clicks) > 4
    assert [b - a for a, b in itertools.pairwise(clicks)] == pytest.approx([0.3] * (len(clicks) - 1))
    config = json.loads(frames[0])["config"]
    assert config["tempoBpm"] == 200
    assert 0.15 <= config["firstBeatSeconds"] < 0.5


def test_a_chosen_file_is_found_and_drawn_over_its_notes(site, visit, hum):
    page = visit(site.url)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a file").click()
    assert chooser.value.element.get_attribute("accept") is None, "iOS would grey out files that can be searched"
    chooser.value.set_files(hum("greensleeves", start_seconds=6.0))
    match = best_match(page)
    expect(match).to_have_attribute("data-path", "greensleeves.mid")
    expect(match.locator(".place")).to_contain_text(re.compile(r"^0:0[5-7] to 0:\d\d"))

    expect(match.locator(".roll .hum")).to_have_attribute("d", re.compile("L"))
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


def test_files_that_cannot_be_searched_are_explained(site, visit, tmp_path):
    page = visit(site.url)
    for size, words in [(0, "empty file"), (Limits().clip_bytes + 1, "This file is over"), (100, "cannot be decoded")]:
        with (tmp_path / "clip.wav").open("wb") as file:
            file.truncate(size)
        page.locator("#file").set_input_files(file.name)
        expect(page.get_by_role("alert")).to_contain_text(words)


def test_the_page_says_how_text_was_read_and_a_contour_has_nothing_to_play(site, visit):
    page = visit(site.url)
    type_notes(page, "1 1 5 5 6 6 5")
    expect(page.locator("#results-reading")).to_contain_text("scale numbers, in any octave and rhythm: C C G G A A G")
    expect(page.locator("#results-reading")).to_contain_text("2 songs hold exactly")
    expect(best_match(page).get_by_role("button", name="Play your notes")).to_be_visible()
    type_notes(page, "*RUURDDDDRUURDR")
    expect(best_match(page)).to_have_attribute("data-path", "ode-to-joy.mid")
    expect(best_match(page).locator(".play-hum")).to_be_hidden()


def test_a_sure_answer_stands_alone_and_no_likely_match_shows_the_nearest_songs(site, visit):
    page = visit(site.url)
    type_notes(page, "*RUURDDDDRUURDRUURDDDDRUUDDR")
    expect(page.locator(".match h3")).to_have_text(["Ode to Joy"])
    page.get_by_role("button", name="Show 4 unlikely songs").click()
    expect(page.locator(".match")).to_have_count(5)
    type_notes(page, "C4 F#4 B3 F4 A#4 E4 C#4 G#4 D4 A4 D#4 B4 C4 G#4 D4 A#3")
    expect(page.locator("#results[data-state=unlikely] #results-summary")).to_contain_text("No likely match")
    expect(page.locator(".match")).to_have_count(5)
    expect(page.locator("#more-matches")).to_be_hidden()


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
    expect(page.locator(".match h3")).to_have_text(["Heaven"])
    assert json.loads(frames[0])["config"]["onePerTune"]


def test_a_refused_microphone_is_explained(site, visit):
    page = visit(site.url, permissions=[])
    press_hum(page)
    expect_problem(page, "The microphone is blocked")


def test_a_missing_microphone_is_explained(site, playwright, visit):
    with launch_chromium(playwright, None) as browser:
        page = visit(site.url, browser=browser)
        press_hum(page)
        expect_problem(page, "No microphone found")


def test_a_silent_microphone_is_named_and_nothing_is_heard(site, visit, microphone):
    microphone.write_bytes(wav_bytes(np.zeros(16_000, np.float32)))
    page = visit(site.url)
    press_hum(page)
    expect(page.locator("#status")).to_contain_text("muted")
    page.get_by_role("button", name="Stop").click()
    expect_problem(page, "Nothing heard")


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


def test_a_page_from_another_origin_cannot_open_the_stream(site, serve, visit):
    opens = """(url) => new Promise((resolve) => {
        const socket = new WebSocket(url.replace("http", "ws") + "/v1/stream");
        socket.onopen = () => resolve(true);
        socket.onerror = () => resolve(false);
    })"""
    # Without its own content policy, the other page is only held back by the server that it calls.
    assert not visit(serve().url, bypass_csp=True).evaluate(opens, site.url)
    assert visit(site.url, bypass_csp=True).evaluate(opens, site.url)
