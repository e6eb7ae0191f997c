"""A recording's channels as one."""

from collections.abc import Iterable, Iterator

import numpy as np

from humdex.music.arrays import Floats

_SILENT_POWER = 1e-4  # as a share of the loudest channel's
_OPPOSED_CORRELATION = -0.3  # a wide stereo image stays above this


def mixed_down(pieces: Iterable[Floats]) -> Iterator[Floats]:
    """The mean of the channels that sound, which favours a voice in the centre. Each piece is (channels, samples).

    A channel that was wired in opposite phase is turned over, or it would cancel that voice.
    """
    products = np.zeros((0, 0))  # of each two channels, summed over time
    for channels in pieces:
        if len(channels) == 1:
            yield channels[0]
            continue
        centred = channels - channels.mean(axis=1, keepdims=True)
        latest = np.einsum("it,jt->ij", centred, centred)
        products = products + latest if products.shape == latest.shape else latest.astype(float)
        powers = products.diagonal()
        sounding = powers >= _SILENT_POWER * powers.max()
        first = sounding.argmax()
        is_opposed = products[first] < _OPPOSED_CORRELATION * np.sqrt(powers[first] * powers)
        weights = np.where(is_opposed, -1, 1) / np.count_nonzero(sounding)
        yield np.einsum("i,it->t", weights.astype(np.float32), channels)
