"""A piece of a stream, as a program has it, to the API's 16-bit audio."""

from typing import TYPE_CHECKING, Any, TypeAlias

from humdex.client.errors import ClientError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Chunk: TypeAlias = "bytes | bytearray | memoryview | NDArray[Any]"

_FULL_SCALE = 2**15


def chunk_bytes(chunk: Chunk, channels: int) -> bytes:
    if isinstance(chunk, bytes | bytearray | memoryview):
        return bytes(chunk)
    if not hasattr(chunk, "__array__"):
        raise TypeError(f"A chunk is bytes or a NumPy array, not {type(chunk).__name__}.")
    import numpy as np  # Only those who have an array should wait for it.

    samples = np.asarray(chunk)
    if samples.ndim == 0 or samples.shape[1:] not in ((), (channels,)):
        raise ClientError(f"With channels={channels}, a chunk's shape is (moments, {channels}), not {samples.shape}.")
    if samples.dtype.kind == "f":
        if not np.isfinite(samples).all():
            raise ClientError("A chunk holds NaN or infinity.")
        samples = np.clip(np.rint(samples.astype(np.float32) * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1)
    elif (samples.dtype.kind, samples.itemsize) != ("i", 2):
        raise ClientError(f"A chunk holds int16, or floats from -1 to 1, not {samples.dtype}.")
    return samples.astype("<i2").tobytes()
