"""One way to read a typed tune."""

from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from humdex.music.arrays import Doubles, Longs
from humdex.music.melody import Melody
from humdex.music.typed_notes.spelling import LETTER_SEMITONES, LETTERS, MIDDLE_OCTAVE, NotesError, Spelling

ANY_OCTAVE = -1
_C_TO_B_BONUS_SEMITONES = 7  # people who leave octaves out mostly think of the one that starts at middle C
_MOST_NOTES_SHOWN = 32


@dataclass(frozen=True)
class Reading:
    """Each array has one value per note, apart from `directions`."""

    notation: str
    letters: Longs  # places in LETTERS
    accidentals: Longs
    octaves: Longs  # or ANY_OCTAVE
    onset_beats: Doubles
    duration_beats: Doubles
    has_lengths: bool = False  # if not, each note was given one beat
    cost: float = 0.0  # minus the logarithm of how likely it is that the writer meant this
    literal: bool = True  # false if it supposes that sharps or flats were left out
    directions: Longs | None = None  # a contour has only these: 1, -1 or 0 for each step up, down or level

    @classmethod
    def of(cls, spelling: Spelling) -> "Reading":
        beats = np.array([note.beats or 1.0 for note in spelling.notes])
        sounds = np.array([note.letter is not None for note in spelling.notes])
        notes = [note for note in spelling.notes if note.letter is not None]
        return cls(
            spelling.notation,
            letters=np.array([note.letter for note in notes], np.int64),
            accidentals=np.array([note.accidental or 0 for note in notes], np.int64),
            octaves=np.array([ANY_OCTAVE if note.octave is None else note.octave for note in notes], np.int64),
            onset_beats=(np.cumsum(beats) - beats)[sounds],
            duration_beats=beats[sounds],
            has_lengths=any(note.beats for note in spelling.notes),
            cost=spelling.cost,
        )

    @classmethod
    def of_contour(cls, directions: Longs) -> "Reading":
        zeros = np.zeros(len(directions) + 1, np.int64)
        onsets = np.arange(len(zeros), dtype=np.float64)
        return cls("a contour", zeros, zeros, zeros + ANY_OCTAVE, onsets, np.ones(len(zeros)), directions=directions)

    def __len__(self) -> int:
        return len(self.letters)

    def first(self, count: int) -> "Reading":
        columns = ("letters", "accidentals", "octaves", "onset_beats", "duration_beats")
        directions = None if self.directions is None else self.directions[: count - 1]
        return replace(self, directions=directions, **{name: getattr(self, name)[:count] for name in columns})

    @property
    def semitones(self) -> Longs:
        """MIDI pitch. For a note in ANY_OCTAVE, only the pitch class means anything."""
        return np.asarray(np.take(LETTER_SEMITONES, self.letters) + self.accidentals + 12 * (self.octaves + 1))

    @property
    def edge_beats(self) -> Doubles:
        """When each note starts, and then when the last one ends."""
        return np.append(self.onset_beats, self.onset_beats[-1] + self.duration_beats[-1])

    def played(self, tempo_bpm: float) -> Melody:
        if self.directions is not None:
            raise NotesError("a contour has no pitches: only the default method can search for it")
        beat_seconds = 60 / tempo_bpm
        seconds = self.onset_beats * beat_seconds, self.duration_beats * beat_seconds
        columns = self._easiest_to_sing(), *seconds, self.onset_beats, self.duration_beats
        return Melody(*(np.asarray(column, np.float32) for column in columns))

    def _easiest_to_sing(self) -> list[int]:
        """The MIDI pitch of each note, with octaves chosen for those that have none.

        Taking the nearest octave suits scales, but sends "C C G G A A G" downwards. So placings that stay within one
        octave compete with it, and the one with the least movement and range wins.
        """
        notes = list(zip(self.semitones.tolist(), (self.octaves != ANY_OCTAVE).tolist(), strict=True))
        anchor = next((pitch for pitch, given in notes if given), 12 * (MIDDLE_OCTAVE + 1) + notes[0][0])

        def placing(lowest: int | None) -> list[int]:
            pitches = [anchor]
            for pitch, given in notes:
                floor = min(max(pitches[-1] - 5 if lowest is None else lowest, 12), 108)
                pitches.append(pitch if given else floor + (pitch - floor) % 12)
            return pitches[1:]

        def effort(pitches: list[int]) -> int:
            movement = sum(abs(b - a) for a, b in pairwise(pitches))
            from_c_to_b = min(pitches) // 12 == max(pitches) // 12
            return movement + max(pitches) - min(pitches) - _C_TO_B_BONUS_SEMITONES * from_c_to_b

        return min(map(placing, [*range(anchor, anchor - 12, -1), None]), key=effort)

    def __str__(self) -> str:
        """As in "scale numbers, in any octave and rhythm: C C G G A A G"."""
        shown = range(min(len(self), _MOST_NOTES_SHOWN))
        more = f" ... ({len(self)} notes)" if len(self) > len(shown) else ""
        if self.directions is not None:
            steps = "".join("RUD"[direction] for direction in self.directions[: len(shown) - 1])
            return f"{self.notation} of steps up, down and repeated: *{steps}{more}"
        unknown = ["octave"] * bool((self.octaves == ANY_OCTAVE).all()) + ["rhythm"] * (not self.has_lengths)
        freedom = f", in any {' and '.join(unknown)}" if unknown else ""
        return f"{self.notation}{freedom}: {' '.join(map(self._name, shown))}{more}"

    def _name(self, note: int) -> str:
        accidental, octave = int(self.accidentals[note]), self.octaves[note]
        name = LETTERS[self.letters[note]] + "#" * accidental + "b" * -accidental
        name += "" if octave == ANY_OCTAVE else str(octave)
        name += _length(self.duration_beats[note])
        rest_beats = self.edge_beats[note + 1] - self.onset_beats[note] - self.duration_beats[note]
        return f"{name} R{_length(rest_beats)}" if rest_beats > 1e-6 else name


def _length(beats: float) -> str:
    fraction = Fraction(beats).limit_denominator(192)
    return "" if fraction == 1 else f":{fraction}" if fraction.denominator % 3 == 0 else f":{beats:g}"
