"""Which whole songs should share a row of the results? Folds the matches that are versions of one tune.

A method judges only the passage that was hummed, which a medley holds too. Here whole songs are compared, by their
figures: runs of changes of pitch, which survive another key, tempo or rhythm.
"""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from humdex.formats.normalised_text import normalised
from humdex.music.arrays import Bools, Floats, Longs
from humdex.music.melody import MelodyTable
from humdex.music.pitch_runs import pitch_runs
from humdex.search.results import Match

_SLOTS = 65_521  # a prime, into which figures are hashed
_MOST_NOTES = 3000  # of a song; its likeliest tune comes first

# Shares of one song's figures that another has. Namesakes need only enough to show that they are not different tunes.
_SHARE_FOR_NAMESAKES = 0.05
_SHARE_FOR_OTHERS = 0.3  # each way
_FEWEST_FIGURES = 10  # unrelated songs share a trill, a scale or a bass riff
_LEAST_BALANCE = 0.65  # of the smaller share to the larger; a medley of two has all of a tune, which has half of it
_LEAST_CONFIDENCE_OF_A_RIVAL = 0.05
_MOST_PROMINENCE_OF_A_QUOTE = 0.6  # of the passage in a song, to that in the song which makes most of it

_REMARK = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_MEDLEY = re.compile(r"medley|megamix|pot-?pourri|mash-?up|メドレー|串烧|串燒|메들리|попурри", re.IGNORECASE)


def fold_versions(matches: Sequence[Match], melodies: MelodyTable) -> list[Match]:
    """One match for each tune: its best, with the rest as its `versions`."""
    if len(matches) < 2:
        return list(matches)
    tunes: list[list[int]] = []
    alike, free = _are_versions(matches, melodies), np.ones(len(matches), np.bool_)
    for best in range(len(matches)):
        if free[best]:
            members, free[best] = [best], False
            for member in members:  # which grows, since a version of a version counts
                members += np.flatnonzero(alike[member] & free).tolist()
                free[members] = False
            tunes.append(sorted(members))
    tunes = _with_unlikely_namesakes(tunes, matches)
    rows = [matches[best]._replace(versions=tuple(matches[other] for other in rest)) for best, *rest in tunes]
    return [row for _, tied in groupby(rows, lambda row: row.hit.tune) for row in _quotes_last(list(tied), melodies)]


def _with_unlikely_namesakes(tunes: list[list[int]], matches: Sequence[Match]) -> list[list[int]]:
    """A song with a better row's title and artist joins it, whatever its notes, unless it is a rival for the hum.

    The melodies taken from an arrangement may miss the tune. But one composer may also write two minuets.
    """
    rows: list[list[int]] = []
    by_name: dict[tuple[str, str], list[int]] = {}
    for members in tunes:
        best = matches[members[0]]
        name = (normalised(best.song.title) or best.song.title, normalised(best.song.artist))
        if best.song.artist and name in by_name and best.hit.confidence < _LEAST_CONFIDENCE_OF_A_RIVAL:
            by_name[name][:] = sorted(by_name[name] + members)
        else:
            rows.append(members)
            by_name.setdefault(name, members)
    return rows


def _figures(semitones: Floats) -> Longs:
    return pitch_runs(np.rint(semitones[:_MOST_NOTES]).astype(np.int64)).code % _SLOTS


def _shared_figures(matches: Sequence[Match], melodies: MelodyTable) -> Longs:
    """[a, b]: how many distinct figures of a's likeliest tune any melody of b has. [a, a] is all of them."""
    semitones, first_note = melodies.notes.semitones, melodies.first_note
    firsts = np.array([match.hit.melody - match.melody_of_song for match in matches])
    ends = melodies.song.searchsorted(melodies.song[firsts], "right")
    holds = np.zeros((_SLOTS, len(matches)), np.bool_)
    for place, (first, end) in enumerate(zip(firsts, ends, strict=True)):
        holds[_figures(semitones[first_note[first] : first_note[end]]), place] = True
    own = [_figures(semitones[first_note[first] : first_note[first + 1]]) for first in firsts]
    return np.array([holds[np.unique(figures)].sum(axis=0) for figures in own])


def _are_versions(matches: Sequence[Match], melodies: MelodyTable) -> Bools:
    shared = _shared_figures(matches, melodies)
    shares = shared / np.maximum(shared.diagonal(), 1)[:, None]
    smaller, larger = np.minimum(shares, shares.T), np.maximum(shares, shares.T)
    titles = [match.song.title for match in matches]
    are_namesakes = _are_equal([normalised(_REMARK.sub("", title)) or title for title in titles])
    share_a_confidence = _are_equal([match.hit.tune for match in matches])
    as_namesakes = are_namesakes & (share_a_confidence | (larger >= _SHARE_FOR_NAMESAKES))
    by_their_notes = (smaller >= _SHARE_FOR_OTHERS) & (smaller >= _LEAST_BALANCE * larger)
    by_their_notes &= np.minimum(shared, shared.T) >= _FEWEST_FIGURES
    return np.asarray((as_namesakes | by_their_notes) & _are_equal([bool(_MEDLEY.search(title)) for title in titles]))


def _are_equal(values: Sequence[object]) -> Bools:
    return np.asarray(np.equal.outer(array := np.array(values), array))


def _quotes_last(tied: list[Match], melodies: MelodyTable) -> list[Match]:
    """Of songs that share a confidence, those in which the passage is one among many go below the tune itself."""
    if len(tied) < 2:
        return tied
    prominence = [max(_prominence(match, melodies) for match in (row, *row.versions)) for row in tied]
    is_quote = [
        bool(_MEDLEY.search(row.song.title)) or own < _MOST_PROMINENCE_OF_A_QUOTE * max(prominence)
        for row, own in zip(tied, prominence, strict=True)
    ]
    return [tied[place] for place in np.argsort(is_quote, kind="stable")]


def _prominence(match: Match, melodies: MelodyTable) -> float:
    """The share of the melody's figures that are those of the passage."""
    melody, seconds = melodies[match.hit.melody], match.hit.song_seconds
    first, end = melody.onset_seconds.searchsorted([seconds[0], seconds[-1]])
    figures = _figures(melody.semitones)
    return float(np.isin(figures, _figures(melody.semitones[first : end + 1])).sum() / max(len(figures), 1))
