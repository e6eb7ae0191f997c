"""A score as it is written. A beat is a quarter note, and pitches are those that sound."""

from dataclasses import dataclass, field
from typing import NamedTuple

from humdex.music.typed_notes.spelling import LETTER_SEMITONES, LETTERS

STEP_SEMITONES = dict(zip(LETTERS, LETTER_SEMITONES, strict=True))


class Note(NamedTuple):
    measure: int
    offset_beats: float  # from the start of its measure
    beats: float
    semitones: float
    is_tied: bool  # to the next note of its pitch


@dataclass(slots=True)
class Measure:
    """The time between two bar lines, and the signs that steer a player through it."""

    beats: float = 0.0
    tempos: dict[float, float] = field(default_factory=dict)  # beats a minute, by offset
    section: str = ""  # the letter of the section that starts here
    opens_repeat: bool = False
    times: int = 0  # how often the passage is played, if a repeat sign closes this measure
    ending: frozenset[int] = frozenset()  # the passes that take the ending which starts here
    closes_ending: bool = False
    signs: set[str] = field(default_factory=set)  # of those in `signs.py`


@dataclass
class Voice:
    """An ABC voice, or a staff of a MusicXML part. Voices may share one list of measures."""

    measures: list[Measure]
    notes: list[Note] = field(default_factory=list)
    part: int = 1
    staff: int = 0
    name: str = ""
    program: int = 0  # of General MIDI, from 0
    is_drums: bool = False
    verses: list[str] = field(default_factory=list)  # each as running text


@dataclass
class Score:
    voices: list[Voice]
    title: str = ""
    composer: str = ""
    tempo_bpm: float | None = None  # until a measure sets one
    section_order: str = ""  # as in AABA
    words: list[str] = field(default_factory=list)  # lines that are printed after the music
