"""How well a mix bears out a passage that is played at a steady pace, in any key and octave."""

from typing import NamedTuple

import numpy as np

from humdex.audio.mix.melody_network import FRAMES_PER_SECOND
from humdex.audio.mix.notes import tuning_of
from humdex.audio.mix.salience import Salience
from humdex.music.arrays import Doubles, Floats, Ints, Longs, read_only
from humdex.music.jit import f32, kernel
from humdex.music.melody import MelodyTable

_KEYS, _LANES = 12, 16  # a loop over all the lanes is one instruction
_REST_WEIGHT, _FLATTENING = 0.6, 0.85  # both give a quiet or an inner voice more of a chance
_LEAST_PITCH_CHANCE, _LEAST_ONSET_CHANCE = 0.08, 0.03
_ONSET_WEIGHT = 2.0  # in frames
_DRIFT_COST = f32(3)  # for a frame early or late, since the note before
_REPEAT_COST = f32(2.5)  # for a note on the pitch before it, which any held chord bears out
_RINGING_SECONDS, _LONGEST_SECONDS = 0.25, 1.2  # a note counts for so long after its end, and in all


class Places(NamedTuple):
    """Each says that the mix starts `start_seconds` into a melody, and takes a second for `pace` of the melody's."""

    melody: Longs
    start_seconds: Doubles
    pace: Doubles

    def of(self, rows: Longs) -> "Places":
        return Places._make(column[rows] for column in self)


class Evidence(NamedTuple):
    """Log-odds against a random pitch class, as (frames + 1, _KEYS + _LANES). The classes go round repeatedly."""

    sounding: Floats  # summed over all earlier frames
    starting: Floats

    @classmethod
    def of(cls, salience: Salience) -> "Evidence":
        classes = np.rint(salience.semitones - tuning_of(salience.semitones, salience.chance)) % _KEYS
        is_class = classes[..., None] == np.arange(_KEYS + _LANES) % _KEYS
        share = salience.chance / (salience.chance.sum(axis=1) + _REST_WEIGHT * salience.rest)[:, None]
        sounding = _LEAST_PITCH_CHANCE + np.einsum("fc,fck->fk", share, is_class) ** _FLATTENING
        # A class that sounds throughout, as the key's own notes do, is less of a surprise.
        sounding = np.log(2 * sounding / (sounding.mean(axis=0) + sounding[:, :_KEYS].mean()))
        onsets = np.pad(np.einsum("fc,fck->fk", share**_FLATTENING * salience.onset, is_class), ((1, 1), (0, 0)))
        starting = _LEAST_ONSET_CHANCE + np.maximum(onsets[1:-1], 0.6 * np.maximum(onsets[:-2], onsets[2:]))
        starting = _ONSET_WEIGHT * np.log(starting / starting[:, :_KEYS].mean())
        return cls(
            np.pad(sounding.cumsum(axis=0), ((1, 0), (0, 0))).astype(np.float32),
            np.pad(starting[1:], ((1, 1), (0, 0))).astype(np.float32),
        )

    def fits(self, places: Places, melodies: MelodyTable, reach_frames: int) -> tuple[Doubles, Longs]:
        """Each place's log-odds, if its notes may be `reach_frames` early or late, and its key shift."""
        notes = melodies.notes
        semitones, onsets, durations = map(read_only, (notes.semitones, notes.onset_seconds, notes.duration_seconds))
        return _fits(self, places, read_only(melodies.first_note), semitones, onsets, durations, reach_frames)


@kernel
def _fits(
    evidence: Evidence,
    places: Places,
    first_note: Ints,
    semitones: Floats,
    onsets: Floats,
    durations: Floats,
    reach: int,
) -> tuple[Doubles, Longs]:
    """A Viterbi search over how late each note is, with a lane for each transposition."""
    frames, states = len(evidence.sounding) - 1, 2 * reach + 1
    fits, shifts = np.empty(len(places.melody)), np.empty(len(places.melody), np.int64)
    last, row = np.empty((states, _LANES), np.float32), np.empty((states, _LANES), np.float32)
    for p in range(len(fits)):
        first, end = first_note[places.melody[p]], first_note[places.melody[p] + 1]
        origin, rate = places.start_seconds[p], FRAMES_PER_SECOND / places.pace[p]
        last[:] = 0
        for note in range(first + max(np.searchsorted(onsets[first:end], origin) - 1, 0), end):
            start = round((onsets[note] - origin) * rate)
            if start >= frames:
                break
            spacing = onsets[note + 1] - onsets[note] if note + 1 < end else durations[note]
            seconds = min(spacing, durations[note] + _RINGING_SECONDS, _LONGEST_SECONDS * places.pace[p])
            stop, pitch = round((onsets[note] + seconds - origin) * rate), round(semitones[note]) % _KEYS
            cost = _REPEAT_COST * f32(note > first and round(semitones[note - 1]) == round(semitones[note]))
            for state in range(states):
                begins, ends = min(max(start + state - reach, 0), frames), min(max(stop + state - reach, 0), frames)
                before, after = evidence.sounding[begins, pitch:], evidence.sounding[ends, pitch:]
                onset, same, best = evidence.starting[begins, pitch:], last[state], row[state]
                earlier, later = last[max(state - 1, 0)], last[min(state + 1, states - 1)]
                for lane in range(_LANES):
                    came = max(same[lane], max(earlier[lane], later[lane]) - _DRIFT_COST)
                    best[lane] = came + after[lane] - before[lane] + onset[lane] - cost
            last, row = row, last
        place = last.argmax()
        fits[p], shifts[p] = last.flat[place], (place % _LANES + _KEYS // 2) % _KEYS - _KEYS // 2
    return fits, shifts
