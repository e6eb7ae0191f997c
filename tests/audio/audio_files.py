"""Audio files in every container, made with real encoders."""

import io

import av
import numpy as np

# name: (container, codec, sample rate)
FORMATS = {
    "wav-8-bit": ("wav", "pcm_u8", 8000),
    "wav-24-bit": ("wav", "pcm_s24le", 96000),
    "wav-double": ("wav", "pcm_f64le", 22050),
    "wav-mu-law": ("wav", "pcm_mulaw", 8000),
    "flac": ("flac", "flac", 44100),
    "mp3": ("mp3", "libmp3lame", 44100),
    "ogg": ("ogg", "vorbis", 44100),
    "opus": ("ogg", "libopus", 48000),
    "m4a": ("ipod", "aac", 44100),
    "webm": ("webm", "libopus", 48000),
    "aac": ("adts", "aac", 44100),
    "aiff": ("aiff", "pcm_s16be", 44100),
    "caf": ("caf", "pcm_s16le", 44100),
}


def tone(seconds, rate, hz=440.0, level=0.3):
    return (level * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def encode(channels, source_rate, container="wav", codec="pcm_s16le", rate=None, layout=None):
    """`channels` is a list of equally long signals."""
    layout = layout or f"{len(channels)}c"
    frame = av.AudioFrame.from_ndarray(np.stack(channels, axis=1).reshape(1, -1), format="flt", layout=layout)
    frame.sample_rate, frame.pts = source_rate, 0
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate or source_rate, layout=layout, options={"strict": "experimental"})
        output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return file.getvalue()
