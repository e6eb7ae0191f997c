"""Melodies typed as text, such as "C4 C4 G4 G4 A4 A4 G4:2".

A note is a letter or a solfège syllable, then optionally a sharp or flat, an octave (C4 is middle C), and a colon
with a length in beats (2, 0.5 or 1/3; 1 if left out). R is a rest. Spaces, commas, dashes and bar lines separate notes.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from humdex.errors import HumdexError
from humdex.music.melody import Melody

DEFAULT_TEMPO_BPM = 120.0
_SHORTEST_BEATS, _LONGEST_BEATS = 1 / 64, 64
_MOST_BEATS = 2**14  # past this, 32-bit times could no longer keep the shortest notes apart
_MIDDLE_C = 60
_C_TO_B_BONUS_SEMITONES = 7  # people who leave octaves out mostly think of the one that starts at middle C

_STEPS = {"c": 0, "d": 2, "e": 4, "f": 5, "g": 7, "a": 9, "b": 11}
_STEPS |= {"do": 0, "re": 2, "ré": 2, "mi": 4, "fa": 5, "sol": 7, "so": 7, "la": 9, "si": 11, "ti": 11}
_ACCIDENTALS = {"": 0, "♮": 0, "#": 1, "♯": 1, "##": 2, "♯♯": 2, "b": -1, "♭": -1, "bb": -2, "♭♭": -2}

_LENGTH = r"(?::(?P<length>\d+(?:\.\d+)?|\.\d+)(?:/(?P<divisor>\d+))?)?"
_SIGN_AND_OCTAVE = rf"(?P<sign>{'|'.join(sorted(_ACCIDENTALS, key=len, reverse=True))})(?P<octave>[0-8])?"
_ONE_NOTE = re.compile(rf"(?:rest|r|(?P<name>{'|'.join(_STEPS)}){_SIGN_AND_OCTAVE}){_LENGTH}")
_NOTE_IN_A_RUN = re.compile(rf"(?:[Rr]|(?P<name>[A-Ga-g]){_SIGN_AND_OCTAVE}){_LENGTH}")
_WORD = re.compile(r"[^\s,;|\-\u2010-\u2015\"“”()\[\]>→、]+")
_RESPELLINGS = [
    (re.compile(r"[\ufeff\u200b-\u200f\u2060\ufe0e\ufe0f\x00\x1a]"), ""),
    (re.compile(r"[ -]?sharp(?: (?=\d))?", re.IGNORECASE), "#"),
    (re.compile(r"[ -]?flat(?: (?=\d))?", re.IGNORECASE), "♭"),
    (re.compile(r" ?: ?"), ":"),
    (re.compile(r"(?<=\d),(?=\d)"), "."),  # no note starts with a digit, so this is a decimal comma
    (re.compile(r"\u2044"), "/"),
    (re.compile(r"(?<!\w)['\u2018]([^'\u2019\u2018]+)['\u2019]"), r"\1"),  # a lone ' may mean an octave, so stays
    (re.compile(r"/(?!\d)|\.(?!\d)"), " "),
]


class NotesError(HumdexError):
    """Text that is not a melody. The message quotes the word at fault."""


@dataclass(frozen=True)
class _Note:
    step: int | None  # semitones above C, or None for a rest
    octave: int | None
    beats: float


def parse_notes(text: str, tempo_bpm: float = DEFAULT_TEMPO_BPM) -> Melody:
    """Read typed notes. Octaves that were left out are chosen so that the tune is easiest to sing."""
    # Without the space, "1½" would become "11/2".
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text))
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    notes = [note for place, word in enumerate(_WORD.findall(text), 1) for note in _read_word(word, place)]
    pitched = [(note.step, note.octave) for note in notes if note.step is not None]
    if not pitched:
        raise NotesError("there are no notes in the text: type them like C4 C4 G4 G4 A4 A4 G4:2")
    beats = np.array([note.beats for note in notes])
    if beats.sum() > _MOST_BEATS:
        raise NotesError(f"the notes last more than {_MOST_BEATS} beats in all: a phrase or two is enough")
    sounds = np.array([note.step is not None for note in notes])
    onset_beats, duration_beats = (np.cumsum(beats) - beats)[sounds], beats[sounds]
    beat_seconds = 60 / tempo_bpm
    columns = _place_in_octaves(pitched), onset_beats * beat_seconds, duration_beats * beat_seconds
    return Melody(*(np.asarray(column, np.float32) for column in (*columns, onset_beats, duration_beats)))


def _read_word(word: str, place: int) -> Iterator[_Note]:
    """One note, or several typed without spaces, as in "CCGGAAG"."""
    where = f"{word if len(word) <= 24 else word[:24] + '...'!r} (word {place})"
    if one := _ONE_NOTE.fullmatch(word.lower()):
        matches = [one]
    else:
        matches = list(_NOTE_IN_A_RUN.finditer(word))
        if sum(len(match[0]) for match in matches) < len(word):
            raise NotesError(
                f"{where} is not a note: write a letter from A to G or R for a rest, then optionally # or b, "
                "an octave from 0 to 8 and a length in beats, as in F#4:0.5"
            )
        if re.search("[a-g]b", word):
            raise NotesError(f"in {where}, b could be a note or a flat: put spaces between the notes")
    for match in matches:
        divisor = float(match["divisor"] or 1)
        beats = float(match["length"] or 1) / divisor if divisor else 0
        if not _SHORTEST_BEATS <= beats <= _LONGEST_BEATS:
            raise NotesError(f"the length in {where} must be from 1/64 to {_LONGEST_BEATS} beats")
        step = _STEPS[match["name"].lower()] + _ACCIDENTALS[match["sign"]] if match["name"] else None
        yield _Note(step, int(match["octave"]) if match["octave"] else None, beats)


def _place_in_octaves(notes: Sequence[tuple[int, int | None]]) -> list[int]:
    """The MIDI pitch of each (step, octave).

    Taking the nearest octave suits scales, but sends "C C G G A A G" downwards. So placings that stay within one
    octave compete with it, and the one with the least movement and range wins.
    """
    given = [None if octave is None else 12 * (octave + 1) + step for step, octave in notes]
    anchor = next((pitch for pitch in given if pitch is not None), _MIDDLE_C + notes[0][0])

    def placing(lowest: int | None) -> list[int]:
        pitches = [anchor]
        for (step, _), pitch in zip(notes, given, strict=True):
            floor = min(max(pitches[-1] - 5 if lowest is None else lowest, 12), 108)
            pitches.append(floor + (step - floor) % 12 if pitch is None else pitch)
        return pitches[1:]

    def effort(pitches: list[int]) -> int:
        movement = sum(abs(b - a) for a, b in pairwise(pitches))
        from_c_to_b = min(pitches) // 12 == max(pitches) // 12
        return movement + max(pitches) - min(pitches) - _C_TO_B_BONUS_SEMITONES * from_c_to_b

    return min(map(placing, [*range(anchor, anchor - 12, -1), None]), key=effort)
