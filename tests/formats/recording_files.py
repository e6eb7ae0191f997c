"""Recordings of generated hums, made with real encoders."""

import functools
import io

import av
import numpy as np

from humdex.demo.generated_hum import HUM_RATE_HZ, generate_hum
from humdex.demo.tunes import demo_tunes

# extension: (container, codec)
ENCODERS = {
    "mp3": ("mp3", "libmp3lame"),
    "flac": ("flac", "flac"),
    "m4a": ("ipod", "aac"),
    "ogg": ("ogg", "vorbis"),
    "opus": ("opus", "libopus"),
    "wav": ("wav", "pcm_s16le"),
    "aac": ("adts", "aac"),
    "aiff": ("aiff", "pcm_s16be"),
    "wma": ("asf", "wmav2"),
    "webm": ("webm", "libopus"),
}


@functools.cache
def sung(tune="ode-to-joy", seconds=12):
    return generate_hum(demo_tunes()[tune].melody, seconds=seconds)


def recording(extension, samples=None, *, has_video=False, options=None, rate_hz=HUM_RATE_HZ, bit_rate=48_000, **tags):
    """`samples` is mono or (2, samples)."""
    samples = sung() if samples is None else samples
    channels = np.broadcast_to(samples, (2, samples.shape[-1]))
    frame = av.AudioFrame.from_ndarray(channels.T.reshape(1, -1).astype(np.float32), format="flt", layout="stereo")
    frame.sample_rate, frame.pts = rate_hz, 0
    file, (container, codec) = io.BytesIO(), ENCODERS[extension]
    with av.open(file, "w", format=container, container_options=options or {}) as output:
        output.metadata.update(tags)
        stream = output.add_stream(codec, rate_hz, layout="stereo", options={"strict": "experimental"})
        if codec in ("wmav2", "libmp3lame"):
            stream.codec_context.bit_rate = bit_rate
        if has_video:
            video = output.add_stream("mpeg4", 1, width=16, height=16)
            output.mux([*video.encode(av.VideoFrame(16, 16, "yuv420p")), *video.encode(None)])
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
