"""Keeps recordings as WAV files."""

import tempfile
import wave
from itertools import count
from pathlib import Path


def save_wav(samples: bytes, sample_rate_hz: int, channels: int, path: Path | None) -> Path:
    """Writes interleaved 16-bit samples to `path`, or to a new private temporary file, and gives the file's path."""
    with path.open("wb") if path else tempfile.NamedTemporaryFile(prefix="hum-", suffix=".wav", delete=False) as file:
        with wave.open(file, "wb") as wav:
            wav.setparams((channels, 2, sample_rate_hz, 0, "NONE", ""))
            wav.writeframes(samples)
        return Path(file.name)


def unused_path(path: Path) -> Path:
    """The first of hum.wav, hum-2.wav, hum-3.wav and so on that does not exist."""
    names = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(name for name in names if not name.exists())
