"""Recordings as a format of the registry."""

from typing import IO

from humdex.audio.mix.transcription import REVISION, Transcription, transcribe
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.formats.reader import RecordingReader, Survey
from humdex.formats.recording.audio_file import MAX_FILE_BYTES, open_recording
from humdex.formats.recording.downmix import mixed_down
from humdex.formats.recording.tags import song_in_tags

_OWN_REVISION = 1  # raise it when the sound that reaches `transcribe` changes


def _survey(file: IO[bytes], encoding: str | None) -> Survey:
    with open_recording(file) as audio:
        song = song_in_tags(audio.tags, encoding)
        return Survey(song, audio.digest(), audio.seconds)


def _hear(file: IO[bytes]) -> tuple[Transcription, str]:
    with open_recording(file) as audio:
        return transcribe(mixed_down(audio.sound(SAMPLE_RATE_HZ))), audio.digest()


RECORDING = RecordingReader(
    name="recording",
    extensions=(
        *(".mp3", ".flac", ".m4a", ".ogg", ".opus", ".wav", ".aac", ".aif", ".aiff", ".oga", ".wma"),
        *(".m4p", ".mka", ".mp4", ".webm"),  # some are protected or hold a video, and their owner is told so
    ),
    survey=_survey,
    hear=_hear,
    max_file_bytes=MAX_FILE_BYTES,
    typical_cpu_seconds=1.5,
    process_memory_bytes=400 << 20,
    revision=f"{_OWN_REVISION}.{REVISION}",
    states_titles=True,
)
