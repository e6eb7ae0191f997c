"""humdex against what a Python user would write with librosa: pYIN, then subsequence DTW against every song."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import librosa
import numpy as np
from threadpoolctl import threadpool_limits

from bench.speed.timing import timed
from bench.tables import Row
from humdex.client import SearchError
from humdex.evaluation.measures import rank_of
from humdex.evaluation.queries import LabelledQuery
from humdex.indexer.index import open_index
from humdex.library import Library
from humdex.music.arrays import Floats
from humdex.music.melody import MelodyTable
from humdex.music.pitch_track import PitchTrack

_FRAMES_PER_SECOND = 8
_RATE_HZ, _HOP_SAMPLES = 8000, 250
_STEPS = np.array([[1, 1], [1, 2], [2, 1]])  # from half to twice the song's tempo
_STEP_WEIGHTS = np.array([1, 1, 2])  # every frame of the hum is paid for
_LARGEST_ERROR_SEMITONES = 3


def rows(index_dir: Path, queries: Sequence[LabelledQuery]) -> Iterator[Row]:
    """Both run in this process on one thread, and take each query in turn, so that they meet the same machine."""
    index = open_index(index_dir)
    peer = LibrosaSearch(index.melodies)
    with Library(index_dir) as library, threadpool_limits(1):

        def by_humdex(clip: Path) -> list[str]:
            try:
                return [match.song.path for match in library.search(clip, limit=10).matches]
            except SearchError:
                return []

        def by_librosa(clip: Path) -> list[str]:
            return [index.songs[song].path for song in peer.rank(str(clip))[:10]]

        systems = {"humdex": by_humdex, "librosa": by_librosa}
        for search in systems.values():  # each compiles or loads code at its first use
            search(queries[0].clip)
        answers = [[timed(search, q.clip, clock=time.process_time) for search in systems.values()] for q in queries]
    own_ms = median(own[1] for own, _ in answers)
    for name, results in zip(systems, zip(*answers, strict=True), strict=True):
        ranks = [rank_of(paths, query.answers) for (paths, _), query in zip(results, queries, strict=True)]
        p50_ms = median(milliseconds for _, milliseconds in results)
        yield {
            "Search": name,
            f"First, of {len(queries)}": ranks.count(1),
            "In the top 10": sum(rank <= 10 for rank in ranks),
            "p50 ms of CPU": p50_ms,
            "Times humdex's": p50_ms / own_ms,
        }


class LibrosaSearch:
    """It is given humdex's melodies for free, so only the search is compared."""

    def __init__(self, melodies: MelodyTable) -> None:
        self._song = melodies.song
        tracks = (PitchTrack.of_melody(melodies[number], _FRAMES_PER_SECOND) for number in range(len(melodies)))
        self._contours = [track.semitones[track.semitones > 0] for track in tracks]

    def rank(self, clip: str) -> list[int]:
        """Song numbers, best first."""
        samples, _ = librosa.load(clip, sr=_RATE_HZ)
        hz, voiced, _ = librosa.pyin(
            samples, fmin=65, fmax=1000, sr=_RATE_HZ, frame_length=512, hop_length=_HOP_SAMPLES
        )
        hum = librosa.hz_to_midi(hz[voiced])[:: _RATE_HZ // _HOP_SAMPLES // _FRAMES_PER_SECOND]
        if len(hum) < 2:
            return []
        distances = [_distance(hum - hum.mean(), contour) for contour in self._contours]
        return list(dict.fromkeys(self._song[np.argsort(distances)].tolist()))


def _distance(hum: Floats, contour: Floats) -> float:
    if len(contour) < 2:
        return np.inf
    contour = np.resize(contour, max(len(contour), len(hum)))  # librosa would swap the two if the song were shorter
    # The key is taken out as it is from the hum: by the mean pitch over the hum's length.
    means = np.convolve(contour, np.full(len(hum), 1 / len(hum)), "valid")
    starts = np.arange(len(contour)) - np.arange(len(hum))[:, None]
    errors = np.abs(hum[:, None] - contour + means.take(starts, mode="clip")).clip(max=_LARGEST_ERROR_SEMITONES)
    totals = librosa.sequence.dtw(
        C=errors, subseq=True, step_sizes_sigma=_STEPS, weights_mul=_STEP_WEIGHTS, backtrack=False
    )
    return float(totals[-1].min())
