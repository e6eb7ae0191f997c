"""An array of samples, as any of Python's audio libraries gives it, to the API's raw audio."""

import numpy as np

from humdex.client.errors import ClientError
from humdex.v1 import search_pb2 as pb

_USUAL_BITS = (16, 24, 32, 64)


def pcm_of(array: object, sample_rate_hz: int | None) -> pb.Pcm:
    """The shape is (moments,), (moments, channels) or (channels, moments): the longer axis is time."""
    if sample_rate_hz is None:
        raise ClientError("An array of samples needs its rate, such as sample_rate_hz=44100.")
    samples = np.asarray(array)
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "iuf":
        raise ClientError(
            f"Samples are integers or floats in one or two dimensions, not {samples.dtype} of shape {samples.shape}."
        )
    if samples.ndim == 2 and samples.shape[0] < samples.shape[1]:
        samples = samples.T
    layout = pb.PcmFormat(sample_rate_hz=round(sample_rate_hz), channels=samples.shape[1] if samples.ndim == 2 else 1)
    if samples.dtype == np.int16:
        return pb.Pcm(format=layout, data=samples.astype("<i2").tobytes())
    floats, half_range = samples.astype("<f4"), 2.0 ** (8 * samples.itemsize - 1)
    if samples.dtype.kind == "u":  # silence is the middle of the range
        floats -= half_range
    if samples.dtype.kind != "f":
        # A wide integer often holds a narrower sample, as when a list of 16-bit values becomes an array.
        peak = np.abs(floats).max(initial=0)
        floats /= min(half_range, next(2.0 ** (bits - 1) for bits in _USUAL_BITS if peak <= 2.0 ** (bits - 1)))
    layout.sample_format = pb.SAMPLE_FORMAT_FLOAT32
    return pb.Pcm(format=layout, data=floats.tobytes())
