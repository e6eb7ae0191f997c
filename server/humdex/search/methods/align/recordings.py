"""What `align` does differently for songs that are recordings.

Their notes have a transcriber's mistakes. So their contours are searched too, and count for more than the notes.
"""

from dataclasses import dataclass

import numpy as np

from humdex.audio.mix.contour import CONTOUR_FRAME, ContourFrames
from humdex.audio.mix.melody_network import FRAMES_PER_SECOND
from humdex.indexer.store.texts import Texts
from humdex.music.arrays import Bools, Doubles, Longs
from humdex.music.melody import MelodyTable
from humdex.search.methods.align.confidence import COHORT
from humdex.search.methods.align.contour import Contour
from humdex.search.methods.align.segments import Segments
from humdex.search.methods.align.shortlist import Placements
from humdex.search.methods.align.sung_notes import SungNotes
from humdex.search.methods.align.warping import POINTS, best_ends, hum_steps

TERMS = ("notes_lead", "contour_fit", "constant", "hummed_seconds", "hummed_notes", "few_songs", "few_songs_fit")

_SCAN_STRIDE = 2
_MOST_SCANNED_FRAMES = 24 * 3600 * FRAMES_PER_SECOND  # beyond that, only the recordings that their notes suggest
_SCANNED_SONGS = 40  # that a scan offers
_WARPED_PLACES = 40  # of those that the notes suggest
_SLACK, _SLACK_FRAMES = 1.2, 36  # how far around a placement the hum may lie
_COST_FOR_FIT = 0.6  # what a unit of fit outweighs of the aligner's cost
_FEWEST_FOR_A_COHORT = 8
_BRIEF_SECONDS = 45
_LEAST_AGREEMENT = 0.5


@dataclass(frozen=True)
class Recordings:
    melodies: MelodyTable
    songs: SungNotes
    contours: Texts  # for each song; empty for one that is written

    def are(self, melody: Longs) -> Bools:
        song = self.melodies.song[melody]
        return np.asarray(self.contours.starts[song + 1] > self.contours.starts[song])

    def are_brief(self, melody: Longs) -> Bools:
        """Such a recording is more likely someone's hum of a song than the song."""
        onsets, first_note = self.melodies.notes.onset_seconds, self.melodies.first_note
        return self.are(melody) & (onsets[first_note[melody + 1] - 1] - onsets[first_note[melody]] < _BRIEF_SECONDS)

    def _contour(self, melody: int) -> ContourFrames:
        song = self.melodies.song[melody]
        return self.contours.text[self.contours.starts[song] : self.contours.starts[song + 1]].view(CONTOUR_FRAME)

    def scan(self, contour: Contour, suggested: Longs, allowed: Bools | None) -> Placements:
        """The best place in each of the recordings whose contours fit best. `allowed` has a value for each melody."""
        melodies = np.arange(len(self.melodies))
        melodies = melodies[self.are(melodies) & (True if allowed is None else allowed)]
        frames = np.diff(self.contours.starts)[self.melodies.song] // CONTOUR_FRAME.itemsize
        if frames[melodies].sum() > _MOST_SCANNED_FRAMES:
            melodies = suggested[self.melodies.first_of_each_song(suggested)]
            melodies = melodies[self.are(melodies)]
            melodies = melodies[np.cumsum(frames[melodies]) <= _MOST_SCANNED_FRAMES]
        hum = hum_steps(contour)[::_SCAN_STRIDE].copy()
        ends = [best_ends(hum, self._contour(melody), _SCAN_STRIDE) for melody in melodies.tolist()]
        best = np.argsort([-int(scores.max()) for scores in ends], kind="stable")[:_SCANNED_SONGS]
        notes = [self._notes_before(hum, melodies[each], _SCAN_STRIDE * int(ends[each].argmax()) + 1) for each in best]
        melody, (first, last) = melodies[best], np.array(notes, np.int64).reshape(-1, 2).T.copy()
        start, end = self.melodies.first_note[np.array([melody, melody + 1])].astype(np.int64)
        hum_seconds = np.full(len(melody), _SCAN_STRIDE * len(hum) / FRAMES_PER_SECOND)
        stretch = (hum_seconds / self.songs.seconds(first, last)).clip(0.4, 2.5)
        return Placements(melody, start, end, first, np.zeros(len(melody)), hum_seconds, stretch)

    def _notes_before(self, hum: Longs, melody: int, end_frame: int) -> tuple[int, int]:
        """The first note of the path that ends there, and the one after its last."""
        recorded = self._contour(melody)[max(end_frame - 2 * _SCAN_STRIDE * len(hum), 0) : end_frame]
        start = len(recorded) - 1 - _SCAN_STRIDE * best_ends(hum[::-1].copy(), recorded, -_SCAN_STRIDE).argmax()
        onset_frames = self.melodies[melody].onset_seconds * FRAMES_PER_SECOND
        first = self.melodies.first_note[melody] + abs(onset_frames - recorded["frame"][start]).argmin()
        return first, max(
            self.melodies.first_note[melody] + onset_frames.searchsorted(recorded["frame"][-1]), first + 1
        )

    def finalists(
        self, contour: Contour, places: Placements, costs: Doubles, scanned: int, count: int
    ) -> tuple[Longs, Doubles]:
        """The best place of each of the best recordings, and how well its contour fits, in log-odds.

        `costs` are the aligner's. The last `scanned` places are tried whatever theirs.
        """
        recorded = np.flatnonzero(self.are(places.melody) & np.isfinite(costs))
        recorded = recorded[np.argsort(costs[recorded], kind="stable")]
        is_tried = (np.arange(len(recorded)) < _WARPED_PLACES) | (recorded >= len(costs) - scanned)
        is_tried[self.melodies.first_of_each_song(places.melody[recorded])[:count]] = True
        tried, hum = recorded[is_tried], hum_steps(contour)
        fits = np.array([self._fit(hum, places, place) for place in tried])
        order = np.argsort(costs[tried] - _COST_FOR_FIT * fits, kind="stable")
        best = order[self.melodies.first_of_each_song(places.melody[tried[order]])][:count]
        return tried[best], fits[best]

    def cohort(self, places: Placements, aligned: Longs) -> Longs:
        """Places in recordings that are surely wrong, if there are enough. They fit more hums than written notes do."""
        recorded = aligned[self.are(places.melody[aligned])]
        return recorded[(COHORT * len(recorded)).astype(int)] if len(recorded) >= _FEWEST_FOR_A_COHORT else recorded[:0]

    def _fit(self, hum: Longs, places: Placements, place: int) -> float:
        recorded, onset_seconds = self._contour(places.melody[place]), self.melodies.notes.onset_seconds
        anchor = recorded["frame"].searchsorted(np.uint16(onset_seconds[places.note[place]] * FRAMES_PER_SECOND))
        before, pace = places.start_seconds[place] * FRAMES_PER_SECOND, min(_SLACK / places.stretch[place], 2)
        first, end = anchor - before * pace - _SLACK_FRAMES, anchor + max(len(hum) - before, 0) * pace + _SLACK_FRAMES
        return float(best_ends(hum, recorded[max(int(first), 0) : int(end)], 1).max()) / POINTS


def terms_of(hum: Segments, leads: Doubles, fits: Doubles, songs: int) -> Doubles:
    """(passages, TERMS), whose weighted sum takes the place of a recording's lead by its notes alone.

    Among few `songs`, the best leads whatever was hummed. So there it counts for more how well it fits.
    """
    seconds, few_songs = hum.sounded_seconds[-1], songs**-0.5
    shared = np.tile([1, seconds, hum.change.sum(), few_songs], (len(leads), 1))
    return np.column_stack([leads, fits, shared, few_songs * fits / seconds])


def joined_to(written: int, tunes: Longs, leads: Doubles, agreement: Doubles, are_recorded: Bools) -> Longs:
    """`tunes`, with the recordings that agree with a written passage on the hum counted as its versions.

    A transcription shares too few figures with a score to show that, and a hum that was indexed has no others.
    """
    members = np.isin(tunes, tunes[np.append(np.flatnonzero(are_recorded & (agreement >= _LEAST_AGREEMENT)), written)])
    return np.where(members, np.where(members, leads, -np.inf).argmax(), tunes)
