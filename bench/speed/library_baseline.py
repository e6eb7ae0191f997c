"""What a Python user would write with librosa: pYIN, then subsequence DTW against every song."""

import librosa
import numpy as np

from humdex.music.arrays import Floats
from humdex.music.melody import MelodyTable
from humdex.music.pitch_track import PitchTrack

_FRAMES_PER_SECOND = 8
_RATE_HZ, _HOP_SAMPLES = 8000, 250
_STEPS = np.array([[1, 1], [1, 2], [2, 1]])  # from half to twice the song's tempo
_STEP_WEIGHTS = np.array([1, 1, 2])  # every frame of the hum is paid for
_LARGEST_ERROR_SEMITONES = 3


class LibrarySearch:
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
