import io
import wave
import zipfile

import numpy as np
import pytest

from humdex.errors.refusal import Reason, Refusal
from humdex.indexer.recording_excerpts import excerpt
from tests.audio.audio_files import tone
from tests.formats.midi_bytes import song, write_files
from tests.formats.recording_files import ENCODERS, recording

BEEP_AT_9_SECONDS = np.concatenate([np.zeros(9 * 16_000), tone(1, 16_000), np.zeros(2 * 16_000)])


def samples_of(data):
    with wave.open(io.BytesIO(data)) as reader:
        assert (reader.getframerate(), reader.getsampwidth()) == (48_000, 2)
        return np.frombuffer(reader.readframes(reader.getnframes()), "<i2").reshape(-1, reader.getnchannels()) / 2**15


@pytest.mark.parametrize("extension", ENCODERS)
@pytest.mark.parametrize(("start_seconds", "seconds"), [(0, 10), (7.5, 3)])
def test_it_starts_where_it_is_asked_to(tmp_path, extension, start_seconds, seconds):
    write_files(tmp_path, {f"a/beep.{extension}": recording(extension, BEEP_AT_9_SECONDS)})
    samples = samples_of(excerpt(tmp_path, f"a/beep.{extension}", start_seconds, seconds))
    assert len(samples) == seconds * 48_000
    assert start_seconds + np.argmax(samples[:, 0] > 0.1) / 48_000 == pytest.approx(9, abs=0.15)


def test_stereo_stays_so_in_an_archive_and_ends_with_the_recording(tmp_path):
    with zipfile.ZipFile(tmp_path / "pack.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("beep.flac", recording("flac", np.outer([0, 1], BEEP_AT_9_SECONDS)))
    samples = samples_of(excerpt(tmp_path, "pack.zip/beep.flac", 9, 30))
    assert samples.max(axis=0) == pytest.approx([0, 0.3], abs=0.03)
    assert len(samples) / 48_000 == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize(
    ("path", "start_seconds", "seconds", "reason", "words"),
    [
        ("../private.wav", 0, 5, Reason.SONG_NOT_FOUND, "leads out"),
        ("{outside}/private.wav", 0, 5, Reason.SONG_NOT_FOUND, "leads out"),
        ("link.wav", 0, 5, Reason.SONG_NOT_FOUND, "link that leads out"),
        ("a.mid", 0, 5, Reason.SONG_NOT_FOUND, "not a recording"),
        ("moved.wav", 0, 5, Reason.SONG_NOT_FOUND, "no such file"),
        ("empty.wav", 0, 5, Reason.SONG_NOT_FOUND, "empty"),
        ("a.wav", 100, 5, Reason.BAD_FIELD, "ends before"),
        ("a.wav", float("nan"), 5, Reason.BAD_FIELD, "start_seconds"),
        ("a.wav", 0, 61, Reason.BAD_FIELD, "seconds must be"),
    ],
)
def test_refusals(tmp_path, path, start_seconds, seconds, reason, words):
    songs = write_files(tmp_path / "songs", {"a.wav": recording("wav"), "a.mid": song(1), "empty.wav": b""})
    (songs / "link.wav").symlink_to(write_files(tmp_path, {"private.wav": recording("wav")}) / "private.wav")
    with pytest.raises(Refusal, match=words) as refusal:
        excerpt(songs, path.format(outside=tmp_path), start_seconds, seconds)
    assert refusal.value.reason is reason
