"""Audio to a pitch track, for humming, singing and whistling alike.

Harmonic summation proposes a few pitches for each frame. One network scores each by its own spectrum, a second scores
the likely ones again by how they fit the voice that is heard around them, and Viterbi decoding joins them up.
"""

import functools
from pathlib import Path

import numpy as np

from humdex.audio.accompaniment import backing_of
from humdex.audio.candidates import CANDIDATES, PITCH, TRAITS
from humdex.audio.candidates import SAMPLE_RATE_HZ as SAMPLE_RATE_HZ
from humdex.audio.foreground import REACH_FRAMES, describe_in_context
from humdex.audio.spectrum import FRAMES_PER_SECOND, Spectrum
from humdex.music.arrays import Bools, Floats
from humdex.music.jit import inlined, kernel
from humdex.music.network import Network
from humdex.music.pitch_track import PitchTrack

FRAME_NETWORK_PATH = Path(__file__).with_name("pitch_network.npz")
CONTEXT_NETWORK_PATH = Path(__file__).with_name("context_network.npz")

_PIECE_SAMPLES = 20 * SAMPLE_RATE_HZ  # bounds the memory that a long file needs

# In units of log-odds. Higher costs give a smoother track that is slower to follow a leap or to start.
_COST_PER_SEMITONE = 0.7
_MOST_LEAP_COST = 7.0
_VOICING_CHANGE_COST = 2.5
_VOICING_BIAS = 2.0  # a missed quiet note costs a search more than an echo does; higher also hears noise and music
_NO_CANDIDATE_LOG_ODDS = -1e3

_SURE_LOG_ODDS = 6.0
_HELD_STEP_SEMITONES, _SAME_NOTE_SEMITONES = 0.3, 0.7
_DRONE_WORTH = 0.05  # of a frame at the median pitch, where all of a buzz or a beep lies, and little of a tune


@functools.cache
def _networks() -> tuple[Network, Network]:
    return Network.load(FRAME_NETWORK_PATH), Network.load(CONTEXT_NETWORK_PATH)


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


def scored(network: Network, features: Floats, present: Bools) -> Floats:
    """The log-odds of each frame's candidates, of which those that are `present` have a row of features each."""
    log_odds = np.full(present.shape, _NO_CANDIDATE_LOG_ODDS, np.float32)
    log_odds[present] = network(features)[:, 0]
    return log_odds


class PitchTracker:
    """Takes mono audio at SAMPLE_RATE_HZ in pieces of any size. How it is cut makes no difference to the track."""

    def __init__(self) -> None:
        self._spectrum = Spectrum()
        self._settled_frames = 0  # those whose candidates can no longer change
        self._traits = np.zeros((0, CANDIDATES, TRAITS), np.float32)
        self._frame_log_odds = np.zeros((0, CANDIDATES), np.float32)
        self._loudness_db = np.zeros(0, np.float32)
        self._pitches = np.zeros((0, CANDIDATES), np.float32)  # of the likely candidates alone
        self._log_odds = np.zeros((0, CANDIDATES), np.float32)

    def feed(self, samples: Floats) -> None:
        for start in range(0, len(samples), _PIECE_SAMPLES):
            frames, newly_settled = self._spectrum.feed(samples[start : start + _PIECE_SAMPLES])
            kept = self._settled_frames
            log_odds = scored(_networks()[0], frames.features, frames.traits[..., PITCH] > 0)
            self._traits = np.concatenate([self._traits[:kept], frames.traits])
            self._frame_log_odds = np.concatenate([self._frame_log_odds[:kept], log_odds])
            self._loudness_db = np.concatenate([self._loudness_db[:kept], frames.loudness_db])
            self._score_in_context(max(kept - REACH_FRAMES, 0))
            self._settled_frames += newly_settled

    def _score_in_context(self, first: int) -> None:
        past = max(first - REACH_FRAMES, 0)
        pitches, features = describe_in_context(
            self._traits[past:], self._frame_log_odds[past:], self._loudness_db[past:], first - past
        )
        log_odds = scored(_networks()[1], features, pitches > 0) + _VOICING_BIAS
        self._pitches = np.concatenate([self._pitches[:first], pitches])
        self._log_odds = np.concatenate([self._log_odds[:first], log_odds])

    def track(self) -> PitchTrack:
        """The pitch of all the audio so far. Later audio may still revise the last few seconds."""
        path = viterbi_path(self._pitches, self._log_odds)
        backing = backing_of(self._traits, self._frame_log_odds, self._loudness_db)
        return PitchTrack(path, FRAMES_PER_SECOND, self._loudness_db, backing)

    def tunefulness(self) -> float:
        """How much of a tune has been heard: the log-odds of the frames that hold a note, summed."""
        path = self.track().semitones
        held = np.flatnonzero((path > 0) & (abs(np.diff(path, prepend=0)) < _HELD_STEP_SEMITONES))
        if not len(held):
            return 0.0
        sureness = np.clip(self._log_odds[held].max(axis=1), 0, _SURE_LOG_ODDS)
        return float(
            sureness @ np.where(abs(path[held] - np.median(path[held])) < _SAME_NOTE_SEMITONES, _DRONE_WORTH, 1)
        )
