"""Notes as they were written, in any notation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from humdex.errors import HumdexError

LETTERS = "CDEFGAB"
LETTER_SEMITONES = (0, 2, 4, 5, 7, 9, 11)
MIDDLE_OCTAVE = 4
_SHORTEST_BEATS, _LONGEST_BEATS = 1 / 64, 64
_MOST_BEATS = 2**14  # past this, 32-bit times could no longer keep the shortest notes apart
_ORDER_OF_SHARPS = "FCGDAEB"

# ABC's signs and modes. A mode has so many more sharps than the major key on the same keynote.
ABC_ACCIDENTALS = {"^^": 2, "^": 1, "=": 0, "_": -1, "__": -2}
_SHARPS_OF_MODES = {"lyd": 1, "maj": 0, "ion": 0, "mix": -1, "dor": -2, "min": -3, "aeo": -3, "phr": -4, "loc": -5}
ABC_MODE = rf"(?i:(?:{'|'.join(_SHARPS_OF_MODES)})[a-z]*|m(?![a-z]))"


class NotesError(HumdexError):
    """Text that is not a melody. The message quotes the word at fault."""


class WrittenNote(NamedTuple):
    """None stands for what was not written. A rest has no letter."""

    letter: int | None  # a place in LETTERS; do and 1 are C
    accidental: int | None = None
    octave: int | None = None
    beats: float | None = None


@dataclass(frozen=True)
class Spelling:
    notation: str  # completes "Read as ..."
    notes: Sequence[WrittenNote]
    cost: float = 0.0  # minus the logarithm of how likely it is that the writer meant this
    names_degrees: bool = False  # whether C stands for the keynote, of a major or a minor key

    def __post_init__(self) -> None:
        if all(note.letter is None for note in self.notes):
            raise NotesError("there are no notes in the text: type them like C C G G A A G")
        if sum(note.beats or 1 for note in self.notes) > _MOST_BEATS:
            raise NotesError(f"the notes last more than {_MOST_BEATS} beats in all: a phrase or two is enough")


def key_signature(sharps: int) -> tuple[int, ...]:
    """The accidental of each of LETTERS. Flats count as negative sharps."""
    return tuple((sharps - _ORDER_OF_SHARPS.index(letter) + 6) // 7 for letter in LETTERS)


def abc_key_signature(keynote: str, sign: str, mode: str | None) -> tuple[int, ...]:
    """That of a key such as F#, with a mode that fits `ABC_MODE`."""
    mode = (mode or "maj").lower()
    sharps = _ORDER_OF_SHARPS.index(keynote.upper()) - 1 + _SHARPS_OF_MODES["min" if mode == "m" else mode[:3]]
    return key_signature(sharps + 7 * (sign in ("#", "♯")) - 7 * (sign in ("b", "♭")))


def checked_beats(numerator: float, divisor: float, where: str) -> float:
    beats = numerator / divisor if divisor else 0
    if not _SHORTEST_BEATS <= beats <= _LONGEST_BEATS:
        raise NotesError(f"the length in {where} must be from 1/64 to {_LONGEST_BEATS} beats")
    return beats


def checked_octave(octave: int, where: str) -> int:
    if not 0 <= octave <= 8:
        raise NotesError(f"{where} has too many octave marks")
    return octave


def quoted(word: str) -> str:
    return repr(word if len(word) <= 24 else word[:24] + "...")
