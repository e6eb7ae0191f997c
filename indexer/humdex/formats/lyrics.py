"""Lyrics as lines to search and show."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator

from humdex.formats.credits import is_credit

MAX_LYRICS_CHARACTERS = 20_000
_LONGEST_LINE = 80
_SHORTEST_CLAUSE = 16  # a shorter one shares its line with the next

# Scripts that put no space between words: kana, Han and Thai.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"
_SPACE_IN_UNSPACED = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_VERSE_NUMBER = re.compile(r"^\d{1,2}[.)]\s*")
_CLAUSE = re.compile(rf".{{{_SHORTEST_CLAUSE},}}?(?:[.,;:!?][\"'\u201d\u2019)]? |[\u3001\u3002\uff0c])|.+")
_LETTER = re.compile(r"[^\W\d_]")
_CHORD = r"[A-H][#b]?(?:maj|min|dim|aug|sus|add|[mM+#b()\d-]){0,8}(?:/[A-H][#b]?)?"
_CHORD_WORD = re.compile(rf"[\[(%]?(?:{_CHORD}|/[A-H][#b]?|maj\d*|min\d*|dim\d*|aug|sus\d*|m?\d+|N\.?C\.?)[\])]?|\|")


def readable_lines(passages: Iterable[str]) -> tuple[str, ...]:
    """A passage is a line, or a whole verse, which is broken at its punctuation. Credits and chords are left out."""
    lines, room = [], MAX_LYRICS_CHARACTERS
    for passage in passages:
        text = " ".join(_CONTROL.sub(" ", unicodedata.normalize("NFC", passage[:room])).split())
        for line in _broken(_VERSE_NUMBER.sub("", text)):
            if _LETTER.search(line) and not is_credit(line) and not is_chords(line):
                lines.append(line)
                room -= len(line)
        if room <= 0:
            break
    return tuple(lines)


def is_chords(text: str) -> bool:
    words = text.split()
    return bool(words) and all(map(_CHORD_WORD.fullmatch, words))


def verse_of(syllables: Iterable[str]) -> str:
    """Syllables as running text. One that ends a word ends in a space."""
    return _SPACE_IN_UNSPACED.sub("", " ".join("".join(syllables).split()))


def _broken(text: str) -> Iterator[str]:
    if len(text) <= _LONGEST_LINE:
        yield text
        return
    for clause in _CLAUSE.findall(text):
        yield from textwrap.wrap(clause, _LONGEST_LINE) if len(clause) > _LONGEST_LINE else [clause.strip()]
