"""A convolutional network that says which pitch of a mix is the tune, frame by frame.

It sees each pitch through the spectrogram at its harmonics, so the same weights serve every key. Dilated convolutions
over time and pitch follow, between which every pitch learns what the others hold.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from humdex.audio.mix import spectrogram
from humdex.audio.mix.spectrogram import BINS, BINS_PER_SEMITONE, LEVEL, LONG_CONTRAST, SHORT_CONTRAST, Bytes
from humdex.music.arrays import Floats, Longs
from humdex.music.jit import f32, kernel
from humdex.music.network import Network, load_networks

NETWORK_PATH = Path(__file__).with_name("melody_network.npz")

FRAME_STRIDE = 2  # of the spectrogram's frames
FRAMES_PER_SECOND = spectrogram.FRAMES_PER_SECOND // FRAME_STRIDE
KEYS = 56
STEPS = KEYS * BINS_PER_SEMITONE
LOWEST_SEMITONES = 39 - 1 / BINS_PER_SEMITONE  # of the first step

_MULTIPLES = {
    LEVEL: (1 / 2, 1, 2, 3, 4, 5, 6, 8),
    SHORT_CONTRAST: (1 / 2, 1, 3 / 2, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12),
    LONG_CONTRAST: (1 / 3, 1 / 2, 1, 3 / 2, 2, 5 / 2, 3, 4, 5, 6),
}
_LAYER_OF = np.array([layer for layer, own in _MULTIPLES.items() for _ in own])
_FIRST_BIN_OF = np.rint(
    BINS_PER_SEMITONE
    * (LOWEST_SEMITONES - spectrogram.LOWEST_SEMITONES + 12 * np.log2(np.concatenate(list(_MULTIPLES.values()))))
).astype(np.int64)
HARMONICS = len(_LAYER_OF)

STEM_STEPS = 5  # that the first convolution sees around each key
DILATIONS = ((1, 1), (2, 2), (4, 12), (8, 3), (3, 5), (1, 1))  # in frames and keys
SHARING_AFTER = (1, 3)  # of those convolutions
SHARED_DOWNWARD = 4  # channels that a key learns from the keys above it, since the tune is often the top voice
CONTEXT_SPANS = ((0, 1), (-4, 0), (1, 5), (-16, -4), (5, 17), (-60, -16), (17, 61))  # from and until, in frames
# The outputs for each key, and those for each frame.
NOTE_STEPS, CONTOUR_STEPS, ONSET = slice(0, 3), slice(3, 6), 6
NO_NOTE, NO_CONTOUR, SUNG, SPOKEN = range(4)  # SUNG only helps in training


class Heard(NamedTuple):
    """Chances, with a row for each frame. The last column of `note` and `contour` is that of no tune."""

    note: Floats  # (frames, STEPS + 1): the pitch that the singer means
    contour: Floats  # (frames, STEPS + 1): the pitch that sounds, with its glides and vibrato
    onset: Floats  # (frames, KEYS): that a note starts, if the tune is on this key
    spoken: Floats


@kernel
def harmonic_stack(layers: Bytes, shift: int) -> Floats:
    """(frames, STEPS, HARMONICS), of about unit size. `shift` raises the sound by so many steps."""
    stack = np.zeros((len(layers), STEPS, HARMONICS), np.float32)
    for frame in range(len(layers)):
        for harmonic in range(HARMONICS):
            first, layer = _FIRST_BIN_OF[harmonic] - shift, layers[frame, _LAYER_OF[harmonic]]
            for step in range(max(-first, 0), min(BINS - first, STEPS)):
                stack[frame, np.uint64(step), harmonic] = f32(layer[np.uint64(first + step)]) * f32(1 / 40) - f32(3)
    return stack


@kernel
def _patches(rows: Floats, frames: Longs, frame_offsets: Longs, columns: Longs, column_offsets: Longs) -> Floats:
    """The rectified values of `rows` (frames, columns, channels) around each of these frames and columns."""
    channels = rows.shape[2]
    patches = np.empty((len(frames) * len(columns), len(frame_offsets) * len(column_offsets) * channels), np.float32)
    source, target, at = rows.ravel(), patches.ravel(), np.uint64(0)
    for frame in frames:
        for column in columns:
            for later in frame_offsets:
                for higher in column_offsets:
                    is_inside = 0 <= frame + later < rows.shape[0] and 0 <= column + higher < rows.shape[1]
                    origin = np.uint64(((frame + later) * rows.shape[1] + column + higher) * channels * is_inside)
                    for channel in range(np.uint64(channels)):
                        value = source[origin + channel] * f32(is_inside)
                        target[at + channel] = value if value > 0 else f32(0)
                    at += np.uint64(channels)
    return patches


def _convolved(
    network: Network, rows: Floats, frames: Longs, frame_dilation: int, keys: Longs, offsets: Longs
) -> Floats:
    frame_offsets = frame_dilation * np.arange(-1, 2)
    batches = np.array_split(frames, len(frames) // 8 + 1)  # whose patches fit the cache
    outputs = [network(_patches(rows, batch, frame_offsets, keys, offsets)) for batch in batches]
    return np.concatenate(outputs).reshape(len(frames), KEYS, -1)


def _context(rows: Floats) -> Floats:
    """For each frame, the most that any key holds in each channel, averaged over each of the CONTEXT_SPANS."""
    sums = np.pad(np.cumsum(rows.max(axis=1), axis=0), ((1, 0), (0, 0)))
    edges = (np.arange(len(rows))[:, None, None] + np.array(CONTEXT_SPANS)).clip(0, len(rows))
    means = (sums[edges[..., 1]] - sums[edges[..., 0]]) / np.diff(edges).clip(1).astype(np.float32)
    return np.asarray(means.reshape(len(rows), -1))


def _softmax(of_keys: Floats, of_no_tune: Floats) -> Floats:
    log_odds = np.column_stack([of_keys.reshape(len(of_keys), STEPS), of_no_tune])
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _logistic(log_odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


@functools.cache
def _networks() -> dict[str, Network]:
    return load_networks(NETWORK_PATH)


def hear(layers: Bytes) -> Heard:
    """`layers` is a spectrogram. The frames near its ends lack some context."""
    networks, keys = _networks(), np.arange(KEYS)
    rows = networks["harmonics"](harmonic_stack(layers, 0).reshape(-1, HARMONICS)).reshape(len(layers), STEPS, -1)
    around = np.arange(STEM_STEPS) - STEM_STEPS // 2
    rows = _convolved(networks["stem"], rows, np.arange(0, len(layers), FRAME_STRIDE), 1, 3 * keys + 1, around)
    rows += networks["height"](np.eye(KEYS, dtype=np.float32))
    for depth, (in_frames, in_keys) in enumerate(DILATIONS):
        rows += _convolved(
            networks[f"block{depth}"], rows, np.arange(len(rows)), in_frames, keys, in_keys * np.arange(-1, 2)
        )
        if depth in SHARING_AFTER:
            rows[:, :-1, -SHARED_DOWNWARD:] += np.maximum.accumulate(rows[:, :0:-1, :SHARED_DOWNWARD], axis=1)[:, ::-1]
            rows += networks[f"context{depth}"](_context(rows))[:, None]
    of_frames = networks["frame_head"](_context(rows))
    of_keys = networks["key_head"](rows.reshape(-1, rows.shape[2])).reshape(len(rows), KEYS, -1)
    return Heard(
        _softmax(of_keys[..., NOTE_STEPS], of_frames[:, NO_NOTE]),
        _softmax(of_keys[..., CONTOUR_STEPS], of_frames[:, NO_CONTOUR]),
        _logistic(of_keys[..., ONSET]),
        _logistic(of_frames[:, SPOKEN]),
    )
