"""A passage of a recording in the collection, to listen to."""

import io
import os
import wave
from pathlib import Path

import numpy as np

from humdex.errors.refusal import Reason, Refusal, check_range, quoted
from humdex.formats.errors import UnusableFile
from humdex.formats.recording.audio_file import MAX_MINUTES, open_recording
from humdex.formats.recording.downmix import mixed_down
from humdex.formats.registry import names_a_recording
from humdex.indexer.collection.sources import READ_ERRORS, cause_of, open_named_file, path_bytes
from humdex.music.arrays import Floats

MAX_EXCERPT_SECONDS = 60
_RATE_HZ = 48_000
_FADE_SECONDS = 0.01  # against a click at each end


def excerpt(
    songs_dir: str | os.PathLike[str],
    song_path: str,
    start_seconds: float,
    seconds: float,
    *,
    encoding: str | None = None,
    links_may_lead_out: bool = False,
) -> bytes:
    """A 16-bit WAV file in mono or stereo, which is shorter than `seconds` if the recording ends. Raises `Refusal`.

    It reads only recordings inside `songs_dir`. Whether the index has this one is for the caller to check.
    """
    check_range("start_seconds", start_seconds, 0, 60 * MAX_MINUTES)
    check_range("seconds", seconds, 2 * _FADE_SECONDS, MAX_EXCERPT_SECONDS)
    if not names_a_recording(song_path):
        raise Refusal(Reason.SONG_NOT_FOUND, f"{quoted(song_path)} is not a recording")
    pieces, wanted = [], round(seconds * _RATE_HZ)
    try:
        file = _file_at(Path(songs_dir), song_path, links_may_lead_out)
        with open_named_file(file, encoding) as opened, open_recording(opened) as audio:
            for piece in audio.sound_from(start_seconds, _RATE_HZ):
                is_stereo = len(piece) == 2
                pieces.append(piece if is_stereo else np.stack([*mixed_down([piece])] * 2))
                if sum(each.shape[1] for each in pieces) >= wanted:
                    break
    except READ_ERRORS as error:
        message = f"the recording {quoted(song_path)} cannot be read: {cause_of(error)}"
        raise Refusal(Reason.SONG_NOT_FOUND, message) from error
    if not pieces:
        raise Refusal(Reason.BAD_FIELD, f"the recording ends before {start_seconds:g} seconds")
    return _wav_of(np.concatenate(pieces, axis=1)[:, :wanted])


def _file_at(songs_dir: Path, song_path: str, links_may_lead_out: bool) -> Path:
    inner = Path(os.fsdecode(path_bytes(song_path)))
    if inner.anchor or ".." in inner.parts or "\0" in song_path:
        raise UnusableFile("its path leads out of the folder of songs")
    real = Path(os.path.realpath(songs_dir / inner))
    if not (links_may_lead_out or real.is_relative_to(os.path.realpath(songs_dir))):
        raise UnusableFile("it is a link that leads out of the folder of songs")
    return real


def _wav_of(channels: Floats) -> bytes:
    if np.array_equal(*channels):
        channels = channels[:1]
    places = np.arange(channels.shape[1], dtype=np.float32)
    fades = np.minimum(np.minimum(places, places[::-1]) / (_FADE_SECONDS * _RATE_HZ), 1)
    samples = (np.clip(channels * fades, -1, 1) * (2**15 - 1)).astype(np.int16)
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((len(channels), 2, _RATE_HZ, len(places), "NONE", ""))
        writer.writeframes(samples.T.tobytes())
    return file.getvalue()
