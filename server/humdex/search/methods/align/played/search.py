"""From a mix's likely pitches to songs."""

from typing import NamedTuple

import numpy as np

from humdex.audio.mix.melody_network import FRAMES_PER_SECOND
from humdex.audio.mix.salience import Salience, fullest_stretch
from humdex.indexer.windows.align.codes import song_vectors, windows_of
from humdex.indexer.windows.align.cutting import cut_windows
from humdex.indexer.windows.align.phrasing import sung_line
from humdex.music.arrays import Doubles, Longs
from humdex.music.melody import MelodyTable
from humdex.search.methods.align.played.evidence import Evidence, Places
from humdex.search.methods.align.played.lines import lines_of
from humdex.search.methods.align.shortlist import Shortlist
from humdex.search.methods.align.tempo import log_odds_of_stretch
from humdex.search.methods.interface import Hit, best_confidence


class _Effort(NamedTuple):
    """More of any of these finds more songs, and takes longer."""

    lines: int
    scanned_codes: int  # for each window
    neighbours: int
    finalists: int


_QUICK, _THOROUGH = _Effort(40, 16_000, 12, 300), _Effort(160, 24_000, 32, 600)
_SETTLED = 0.8  # the confidence that spares the thorough search
_MOST_FRAMES = 13 * FRAMES_PER_SECOND  # few players keep one pace for longer
_SLOWEST_PACE, _FASTEST_PACE = 0.4, 2.5
_FIRST_REACH_FRAMES, _REACH_FRAMES = 2, 7
_PACES = np.array([0.96, 1, 1.04])
_TEMPO_WEIGHT = 20  # a fit counts each frame as new evidence, so the song's own tempo is scaled up to match
# A logistic model of whether a song is right, by its lead over the song at _RIVAL, which shows what chance gives.
# Fits are taken as shares of that of the mix's own likeliest line.
_RIVAL, _FEW_SONGS_RIVAL_SHARE = 8, 0.45
_VERSION_SHARE = 0.85  # of the best fit; a song with more is not counted, since it may be a version
_CONSTANT, _FOR_LEAD = -5.5, 23.0
_LEAST_OWN_FIT = 250.0  # a line with less is too short or too faint for a share of it to say much
_FIRST_MELODY_AS_IT_IS = Places(np.zeros(1, np.int64), np.zeros(1), np.ones(1))


def hits_of(salience: Salience, shortlist: Shortlist, limit: int, *, may_be_buried: bool) -> list[Hit]:
    """A tune that `may_be_buried` under loud voices is looked for again if need be, at several times the cost."""
    hits = _hits(salience, shortlist, limit, _QUICK)
    if may_be_buried and best_confidence(hits) < _SETTLED:
        return _hits(salience, shortlist, limit, _THOROUGH)
    return hits


def _hits(salience: Salience, shortlist: Shortlist, limit: int, effort: _Effort) -> list[Hit]:
    first = fullest_stretch(1 - salience.rest, _MOST_FRAMES)
    salience, melodies = Salience._make(column[first : first + _MOST_FRAMES] for column in salience), shortlist.melodies
    if not (lines := lines_of(salience, effort.lines)):
        return []
    drawn, evidence = MelodyTable.of_songs([[line] for line in lines]), Evidence.of(salience)
    seconds = len(salience.rest) / FRAMES_PER_SECOND
    places = _places(drawn, shortlist, seconds, effort)
    if not len(places.melody):
        return []
    rough_fits, _ = _fits(evidence, places, melodies, _FIRST_REACH_FRAMES)
    places = _at_nearby_paces(places.of(np.argsort(-rough_fits)[: max(effort.finalists, 3 * limit)]), seconds)
    fits, shifts = _fits(evidence, places, melodies, _REACH_FRAMES)
    order = np.argsort(-fits, kind="stable")
    best = order[melodies.first_of_each_song(places.melody[order])]
    own_fit = evidence.fits(_FIRST_MELODY_AS_IT_IS, drawn, _REACH_FRAMES)[0][0]

    hits = []
    for place, confidence in zip(best[:limit].tolist(), _confidences(fits[best], own_fit).tolist(), strict=False):
        melody, start, pace = (column[place].item() for column in places)
        notes = melodies[melody]
        span = np.clip(
            [start, start + pace * seconds],
            notes.onset_seconds[0],
            notes.onset_seconds[-1] + notes.duration_seconds[-1],
        )
        heard = first / FRAMES_PER_SECOND + (span - start) / pace
        nearby = notes.semitones[abs(notes.onset_seconds - span.mean()).argsort()[: len(lines[0])]]
        octaves = np.rint((np.median(lines[0].semitones) - np.median(nearby) - shifts[place]) / 12)
        times = heard.astype(np.float32), span.astype(np.float32)
        hits.append(
            Hit(
                melody,
                max(own_fit - fits[place], 0) / 10,
                confidence,
                float(shifts[place] + 12 * octaves),
                *times,
                tune=melody,
            )
        )
    return hits


def warm_up(salience: Salience, one_song: MelodyTable) -> None:
    """Loads the kernels, for far less than a search costs."""
    cut_windows(sung_line(one_song), one_song.first_note)
    Evidence.of(salience).fits(_FIRST_MELODY_AS_IT_IS, one_song, _REACH_FRAMES)


def _places(drawn: MelodyTable, shortlist: Shortlist, seconds: float, effort: _Effort) -> Places:
    """Where the lines' windows have neighbours. They are played as written, so they are encoded as songs are."""
    line, melodies = sung_line(drawn), shortlist.melodies
    if not len((windows := cut_windows(line, drawn.first_note)).melody):
        return Places(windows.melody, np.zeros(0), np.zeros(0))
    _, ids, found = shortlist.nearest(song_vectors(windows, line), effort.scanned_codes, effort.neighbours)
    own, (melody, first, last) = windows.of(np.nonzero(found)[0]), windows_of(ids[found], melodies.first_note)
    heard, written = drawn.notes.onset_seconds, melodies.notes.onset_seconds
    pace = ((written[last] - written[first]) / (heard[own.last] - heard[own.first])).astype(np.float64)
    places = Places(melody, written[first] - heard[own.first] * pace, pace)
    places = places.of(np.flatnonzero((pace > _SLOWEST_PACE) & (pace < _FASTEST_PACE)))
    # Places count as one if they agree on the middle to a quarter of a second, and on the pace to 3%.
    middle = np.rint(4 * (places.start_seconds + places.pace * seconds / 2))
    return places.of(
        np.unique((places.melody * 2**17 + middle) * 64 + np.rint(30 * np.log(places.pace)), return_index=True)[1]
    )


def _at_nearby_paces(places: Places, seconds: float) -> Places:
    """Each place at each of the _PACES, with the middle of the mix where it was."""
    paces = np.outer(places.pace, _PACES)
    starts = (places.start_seconds + places.pace * seconds / 2)[:, None] - paces * seconds / 2
    return Places(places.melody.repeat(len(_PACES)), starts.ravel(), paces.ravel())


def _fits(evidence: Evidence, places: Places, melodies: MelodyTable, reach_frames: int) -> tuple[Doubles, Longs]:
    fits, shifts = evidence.fits(places, melodies, reach_frames)
    return fits + _TEMPO_WEIGHT * log_odds_of_stretch(1 / places.pace), shifts


def _confidences(fits: Doubles, own_fit: float) -> Doubles:
    """`fits` has one for each song, the best first."""
    shares = fits / max(own_fit, _LEAST_OWN_FIT)
    others = shares[shares < _VERSION_SHARE * shares[0]]
    rival = others[_RIVAL] if len(others) > _RIVAL else _FEW_SONGS_RIVAL_SHARE
    odds = np.exp(_CONSTANT + _FOR_LEAD * (shares - rival))
    return np.asarray(odds / (1 + odds[0]))
