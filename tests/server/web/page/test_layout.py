"""The page stays readable with long titles, on a narrow screen and with large text."""

import csv
import shutil

from playwright.sync_api import expect

from humdex.indexer.build import build_index
from tests.server.web.page.steps import TWINKLE, best_match, type_notes

TITLE = "Twelve Variations on a French Nursery Song, for Piano and Small Orchestra, in the Revised Edition of 1785"
ARTIST = "The Combined Choirs and Brass Bands of the Northern Valleys, with Guests"

# Gives the words that are split over two lines, or lie outside the screen or a box that hides them.
UNREADABLE_WORDS = """() => {
  const unreadable = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (!text.parentElement.checkVisibility() || text.parentElement.closest(".unseen")) continue;
    for (const { 0: word, index } of text.data.matchAll(/\\p{L}+/gu)) {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      const whole = range.getBoundingClientRect();
      const onOneLine = [...range.getClientRects()].every(({ height }) => whole.height < 1.5 * height);
      let fits = onOneLine && whole.left >= 0 && whole.right <= innerWidth;
      for (let box = text.parentElement; box; box = box.parentElement) {
        const { right, bottom } = box.getBoundingClientRect();
        if (getComputedStyle(box).overflow === "hidden") fits &&= whole.right <= right + 1 && whole.top < bottom;
      }
      if (!fits) unreadable.push(word);
    }
  }
  return unreadable;
}"""


def test_every_word_can_be_read(demo_songs, tmp_path, serve, visit):
    songs = tmp_path / "songs"
    songs.mkdir()
    names = {"twinkle-twinkle": TITLE, "greensleeves": "Greensleeves", "ode-to-joy": f"Another {TITLE}"}
    with (songs / "songs.csv").open("w", newline="") as file:
        rows = [(f"{name}.mid", title, ARTIST, "https://example.org/", name) for name, title in names.items()]
        csv.writer(file).writerows([("path", "title", "artist", "link", "language"), *rows])
    for name in names:
        shutil.copy(demo_songs / f"{name}.mid", songs)
    build_index(songs, tmp_path / "index")

    page = visit(serve(tmp_path / "index").url)
    page.get_by_role("switch").check()
    type_notes(page, TWINKLE)
    expect(best_match(page).locator(".title")).to_have_text(TITLE)
    page.locator("#more-matches").click()
    type_notes(page, "C4 X9")
    expect(page.get_by_role("alert")).to_be_visible()
    for width, text_size in [(320, "100%"), (320, "200%"), (900, "200%"), (1280, "100%")]:
        page.set_viewport_size({"width": width, "height": 700})
        page.evaluate("(size) => (document.documentElement.style.fontSize = size)", text_size)
        assert page.evaluate(UNREADABLE_WORDS) == [], (width, text_size)
        assert page.evaluate("document.documentElement.scrollWidth") == width
