"""Tunes typed as text: letters, solfège, scale numbers, an ABC fragment or an up-down contour.

`words` and `abc` give each way in which the text can be spelled out as notes, and `keys` adds the sharps and flats
that the writer may have left out. Each result is a `Reading`, in which what was not typed stays unknown.
"""

import re
import unicodedata
from dataclasses import replace

from humdex.music.melody import Melody
from humdex.music.typed_notes import abc, words
from humdex.music.typed_notes.contour import read_contour
from humdex.music.typed_notes.keys import in_every_key
from humdex.music.typed_notes.reading import Reading
from humdex.music.typed_notes.spelling import NotesError, Spelling

__all__ = ["DEFAULT_TEMPO_BPM", "NotesError", "Reading", "parse_notes", "read_tune"]

DEFAULT_TEMPO_BPM = 120.0
_CASE_MEANS_NOTHING_COST = 1.5  # whoever mixes capitals and small letters probably means octaves by it

_RESPELLINGS = [
    (re.compile(r"[\ufeff\u200b-\u200f\u2060\ufe0e\ufe0f\x00\x1a]"), ""),
    (re.compile(r"[\u2018\u2019\u2032`]"), "'"),
    (re.compile(r"[“”]"), '"'),
    (re.compile(r"\u2044"), "/"),
]


def read_tune(text: str) -> list[Reading]:
    """Every way to read the text. The first takes each note as it stands, and a digit after a name as its octave."""
    return _read_contour_or_notes(text, other_keys=True)


def parse_notes(text: str, tempo_bpm: float = DEFAULT_TEMPO_BPM) -> Melody:
    """The first reading, played: a note with no length takes a beat, and one with no octave the easiest to sing."""
    return _read_contour_or_notes(text, other_keys=False)[0].played(tempo_bpm)


def _read_contour_or_notes(text: str, *, other_keys: bool) -> list[Reading]:
    # Without the space, "1½" would become "11/2". An acute accent would become a space.
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text).replace("\u00b4", "'"))
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    if contour := read_contour(text):
        return [contour]
    spellings = _spellings(text)
    if not other_keys:
        return [Reading.of(spellings[0])]
    return [reading for spelling in spellings for reading in in_every_key(spelling)]


def _spellings(text: str) -> list[Spelling]:
    try:
        spellings = words.read_words(text)
    except NotesError as not_words:
        try:
            return [abc.read_abc(text)]
        except NotesError:
            if abc.has_abc_signs(text):
                raise
            raise not_words from None
    if not abc.case_shows_octaves(text):
        return spellings
    try:
        as_abc = abc.read_abc(text)
    except NotesError:
        return spellings
    return [*(replace(spelling, cost=_CASE_MEANS_NOTHING_COST) for spelling in spellings), as_abc]
