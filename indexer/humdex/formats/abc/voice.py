"""One ABC voice, written down symbol by symbol into measures and notes."""

import re
from functools import lru_cache

from humdex.formats.abc.fields import Settings
from humdex.formats.lyrics import verse_of
from humdex.formats.notation.score import STEP_SEMITONES, Measure, Note, Voice
from humdex.formats.notation.signs import CODA, SEGNO
from humdex.music.typed_notes.spelling import ABC_ACCIDENTALS

_MIDDLE_C = 60
_TUPLET_TIME = {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}  # (3 is three notes in the time of two; the rest go by the meter


@lru_cache(256)
def length_of(written: str) -> float:
    """In unit notes, from "3", "3/2", "/" or "//"."""
    above, slash, rest = written.partition("/")
    below = rest.lstrip("/")
    halvings = len(slash) + len(rest) - len(below) - bool(below)
    return int(above or 1) / (int(below or 1) or 1) / (1 << halvings)


class VoiceWriter:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.sections_seen = 0
        self.verses: dict[int, list[str]] = {}
        self._measures, self._notes = [Measure()], list[Note]()
        self._offset = 0.0
        self._accidentals: dict[str, float] = {}
        # Of the latest note, chord or rest: its first row of `_notes`, its length, and each pitch by its spelling.
        self._latest_row, self._latest_beats, self._latest_pitches = 0, 0.0, dict[str, float]()
        self._tied_pitches: dict[str, float] = {}
        self._next_scale = 1.0  # what a broken rhythm leaves for the next note
        self._tuplet_scale, self._tuplet_notes_left = 1.0, 0
        self._is_in_repeat = False

    @property
    def is_empty(self) -> bool:
        return len(self._measures) == 1 and not self._offset

    def finished(self, part: int) -> Voice:
        self._close_measure()
        settings, verses = self.settings, [verse_of(lines) for lines in self.verses.values()]
        return Voice(self._measures, self._notes, part, 0, settings.name, settings.program, settings.is_drums, verses)

    def sound(self, notes: list[tuple[str, str, str, str]], length: float) -> None:
        """A chord, a note, or with no notes a rest. A note is its accidental, letter, octave marks and tie."""
        beats = length * self.settings.unit * self._next_scale
        if self._tuplet_notes_left:
            beats *= self._tuplet_scale
            self._tuplet_notes_left -= 1
        self._latest_row, self._latest_beats, self._next_scale = len(self._notes), beats, 1.0
        pitches, tied = {}, {}
        for accidental, letter, octave_marks, tie in notes if beats else ():
            pitches[letter + octave_marks] = semitones = self._pitch(accidental, letter, octave_marks)
            self._notes.append(Note(len(self._measures) - 1, self._offset, beats, semitones, bool(tie)))
            if tie:
                tied[letter + octave_marks] = semitones
        self._latest_pitches, self._tied_pitches = pitches, tied
        self._offset += beats

    def rest_measures(self, count: int) -> None:
        self.sound([], count * self.settings.measure_beats / self.settings.unit)

    def tie(self) -> None:
        if self._tied_pitches is not self._latest_pitches:
            self._notes[self._latest_row :] = [note._replace(is_tied=True) for note in self._notes[self._latest_row :]]
            self._tied_pitches = self._latest_pitches

    def break_rhythm(self, arrows: str) -> None:
        if self._next_scale != 1 or not self._offset:
            return
        short = 0.5 ** len(arrows)
        scale, self._next_scale = (2 - short, short) if arrows[0] == ">" else (short, 2 - short)
        latest = self._notes[self._latest_row :]
        self._notes[self._latest_row :] = [note._replace(beats=note.beats * scale) for note in latest]
        self._offset += self._latest_beats * (scale - 1)

    def start_tuplet(self, written: str) -> None:
        """`p:q:r` puts p notes into the time of q, for the next r notes."""
        count, time, notes, *_ = (int(number or 0) for number in f"{written}::".split(":"))
        is_compound = self.settings.meter is not None and self.settings.meter[0] in (6, 9, 12)
        self._tuplet_scale = (time or _TUPLET_TIME.get(count, 3 if is_compound else 2)) / count
        self._tuplet_notes_left = notes or count

    def overlay(self) -> None:
        """Goes back to the start of the measure, for a second line of notes."""
        self._measures[-1].beats = max(self._measures[-1].beats, self._offset)
        self._offset = 0.0

    def bar(self, written: str) -> None:
        self._close_measure()
        self._accidentals = {}
        closing, line, opening = re.split(r"([^:]+)", written, maxsplit=1) if written.strip(":") else (":", "|", ":")
        is_double = len(line) > 1
        if len(self._measures) > 1:
            before = self._measures[-2]
            before.times = len(closing) + 1 if closing else before.times
            before.closes_ending |= is_double
        if closing or opening:
            self._is_in_repeat = bool(opening)
        # A repeat that no sign opens goes back to the latest double bar.
        self._measures[-1].opens_repeat |= bool(opening) or (is_double and not self._is_in_repeat)

    def start_ending(self, written: str) -> None:
        self._close_measure()
        spans = [span.split("-") for span in written.split(",")]
        passes = frozenset(number for span in spans for number in range(int(span[0]), int(span[-1]) + 1))
        self._measures[-1].ending, self._measures[-1].opens_repeat = passes, False

    def start_section(self, letter: str) -> None:
        self._close_measure()
        self._measures[-1].section = letter
        self._measures[-1].opens_repeat |= not self._is_in_repeat

    def set_tempo(self, bpm: float | None) -> None:
        if bpm:
            self._measures[-1].tempos[self._offset] = bpm

    def mark(self, sign: str) -> None:
        self._measures[-1].signs.add(sign)

    def _close_measure(self) -> None:
        self.overlay()
        measure = self._measures[-1]
        if measure.beats:
            self._measures.append(Measure())
        elif len(self._measures) > 1:
            # A jump or an end that stands after a bar line, with no note of its own, belongs to the measure before.
            self._measures[-2].signs |= measure.signs - {SEGNO, CODA}
            measure.signs &= {SEGNO, CODA}

    def _pitch(self, accidental: str, letter: str, octave_marks: str) -> float:
        settings, step = self.settings, letter.upper()
        if not accidental and letter + octave_marks in self._tied_pitches:  # a tie carries an accidental over the bar
            return self._tied_pitches[letter + octave_marks]
        octave = (letter != step) + octave_marks.count("'") - octave_marks.count(",")
        reach = step if settings.accidentals_reach == "pitch" else f"{step}{octave}"
        if accidental:
            # What is not in the table is a microtone, such as ^/ or _3/2.
            sign = ABC_ACCIDENTALS[accidental[0]]
            alteration: float = ABC_ACCIDENTALS.get(accidental) or sign * length_of(accidental[1:])
            if settings.accidentals_reach != "not":
                self._accidentals[reach] = alteration
        else:
            alteration = self._accidentals.get(reach, settings.key.get(step, 0))
        return _MIDDLE_C + 12 * octave + STEP_SEMITONES[step] + alteration + sum(settings.shifts.values())
