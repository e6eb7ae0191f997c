"""Audio to a pitch track, for humming, singing and whistling alike.

Harmonic summation proposes a few pitches for each frame, a network scores them, and Viterbi decoding joins them up.
"""

import functools
from pathlib import Path

import numpy as np

from humdex.audio.candidates import CANDIDATES
from humdex.audio.candidates import SAMPLE_RATE_HZ as SAMPLE_RATE_HZ
from humdex.audio.spectrum import FRAMES_PER_SECOND, Spectrum
from humdex.music.arrays import Floats
from humdex.music.jit import inlined, kernel
from humdex.music.network import Network
from humdex.music.pitch_track import PitchTrack

NETWORK_PATH = Path(__file__).with_name("pitch_network.npz")

_PIECE_SAMPLES = 20 * SAMPLE_RATE_HZ  # bounds the memory that a long file needs

# In units of log-odds. Higher costs give a smoother track that is slower to follow a leap or to start.
_COST_PER_SEMITONE = 0.7
_MOST_LEAP_COST = 7.0
_VOICING_CHANGE_COST = 2.5
_VOICING_BIAS = 2.0  # a missed quiet note costs a search more than an echo does; higher also hears noise
_NO_CANDIDATE_LOG_ODDS = -1e3


@functools.cache
def _network() -> Network:
    return Network.load(NETWORK_PATH)


@inlined
def path_step_cost(before: np.float32, after: np.float32) -> float:
    if before and after:
        return min(_COST_PER_SEMITONE * float(abs(after - before)), _MOST_LEAP_COST)
    return _VOICING_CHANGE_COST if before or after else 0.0


@kernel
def viterbi_path(pitches: Floats, log_odds: Floats) -> Floats:
    """One candidate or silence (0) for each frame, maximising the log-odds less the costs of leaping and of voicing.

    Both arguments are (frames, CANDIDATES), and the path is (frames,).
    """
    frames, silence = len(pitches), CANDIDATES
    came_from = np.zeros((frames, CANDIDATES + 1), np.int8)
    total = np.zeros((frames + 1, CANDIDATES + 1))
    for frame in range(frames):
        for state in range(CANDIDATES + 1):
            best, pitch = -np.inf, pitches[frame, state] if state != silence else np.float32(0)
            for earlier in range(CANDIDATES + 1):
                before = pitches[max(frame - 1, 0), earlier] if earlier != silence else np.float32(0)
                cost = path_step_cost(before, pitch) if frame else 0.0
                if total[frame, earlier] - cost > best:
                    best, came_from[frame, state] = total[frame, earlier] - cost, earlier
            if state != silence:
                best += log_odds[frame, state] if pitch else _NO_CANDIDATE_LOG_ODDS
            total[frame + 1, state] = best
    path = np.zeros(frames, np.float32)
    state = int(total[frames].argmax())
    for frame in range(frames - 1, -1, -1):
        if state != silence:
            path[frame] = pitches[frame, state]
        state = came_from[frame, state]
    return path


class PitchTracker:
    """Takes mono audio at SAMPLE_RATE_HZ in pieces of any size. How it is cut makes no difference to the track."""

    def __init__(self) -> None:
        self._spectrum = Spectrum()
        self._settled_frames = 0
        self._pitches = np.zeros((0, CANDIDATES), np.float32)
        self._log_odds = np.zeros((0, CANDIDATES), np.float32)
        self._loudness_db = np.zeros(0, np.float32)

    def feed(self, samples: Floats) -> None:
        for start in range(0, len(samples), _PIECE_SAMPLES):
            frames, newly_settled = self._spectrum.feed(samples[start : start + _PIECE_SAMPLES])
            log_odds = np.zeros_like(frames.pitches)
            log_odds[frames.pitches > 0] = _network()(frames.features)[:, 0] + _VOICING_BIAS
            kept = self._settled_frames
            self._pitches = np.concatenate([self._pitches[:kept], frames.pitches])
            self._log_odds = np.concatenate([self._log_odds[:kept], log_odds])
            self._loudness_db = np.concatenate([self._loudness_db[:kept], frames.loudness_db])
            self._settled_frames += newly_settled

    def track(self) -> PitchTrack:
        """The pitch of all the audio so far. Later audio may still revise the last few seconds."""
        return PitchTrack(viterbi_path(self._pitches, self._log_odds), FRAMES_PER_SECOND, self._loudness_db)
