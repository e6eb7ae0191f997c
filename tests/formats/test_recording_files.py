import io
import tracemalloc
import uuid
import wave

import numpy as np
import pytest

from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.formats.errors import UnusableFile
from humdex.formats.recording import audio_file
from humdex.formats.recording.audio_file import open_recording
from humdex.formats.recording.downmix import mixed_down
from humdex.formats.recording.reader import RECORDING
from humdex.formats.recording.tags import song_in_tags
from tests.audio.audio_files import tone
from tests.formats.recording_files import ENCODERS, recording, sung


@pytest.fixture
def on_disk(tmp_path):
    def on_disk(data):
        (tmp_path / "file").write_bytes(data)
        return (tmp_path / "file").open("rb")

    return on_disk


@pytest.fixture
def survey(on_disk):
    def survey(data):
        with on_disk(data) as file:
            return RECORDING.survey(file, None)

    return survey


@pytest.fixture
def sound(on_disk):
    def sound(data):
        with on_disk(data) as file, open_recording(file) as audio:
            return np.concatenate(list(mixed_down(audio.sound(SAMPLE_RATE_HZ))))

    return sound


@pytest.mark.parametrize("extension", ENCODERS)
def test_every_format_gives_its_sound_and_a_digest_that_tags_do_not_change(extension, survey, sound):
    plain, tagged = survey(data := recording(extension)), survey(recording(extension, title="Ода", artist="Björk"))
    assert plain.digest == tagged.digest != survey(recording(extension, 0.5 * sung())).digest
    if extension not in ("aac", "aiff"):  # whose muxers write no such tags
        assert (tagged.song.title, tagged.song.artist) == ("Ода", "Björk")
    assert plain.seconds == pytest.approx(12, abs=0.3)
    samples = sound(data)
    assert len(samples) / SAMPLE_RATE_HZ == pytest.approx(12, abs=0.3)
    assert samples.std() == pytest.approx(sung().std(), rel=0.1)


@pytest.mark.parametrize("extension", ["mp3", "flac"])
def test_an_old_tag_at_the_end_leaves_the_digest(extension, survey):
    data = recording(extension)
    assert survey(data + b"TAGOde".ljust(128, b"\0")).digest == survey(data).digest


@pytest.mark.parametrize("extension", ["mp3", "flac", "m4a", "ogg"])
def test_lyrics_lose_their_timing(extension, survey):
    lyrics = "[ar:Schiller]\r\n[00:01.50]Freude, schöner <00:02.00>Götterfunken\r\n[00:05.00]Tochter aus Elysium"
    assert survey(recording(extension, lyrics=lyrics)).song.lyrics == (
        "Freude, schöner Götterfunken",
        "Tochter aus Elysium",
    )


@pytest.mark.parametrize(
    ("tags", "name"),
    [
        ({"title": "Track 07", "artist": "Unknown Artist"}, ("", "")),
        ({"title": "1999", "album_artist": "Prince"}, ("1999", "Prince")),
        ({"title": "One\x1b[2J\n", "album_artist": "Various Artists"}, ("One [2J", "")),
        ({"title": "Катюша".encode("cp1251").decode("latin-1"), "artist": "Björk"}, ("Катюша", "Björk")),
        ({"title": "Frère Jacques".encode().decode("latin-1")}, ("Frère Jacques", "")),
        ({"title": "Fr\udce8re Jacques"}, ("Frère Jacques", "")),
        ({"title": "Coração", "artist": "Jääkiekko"}, ("Coração", "Jääkiekko")),
        ({"title": "Það er svo margt", "artist": "Hljómsveitin Þú"}, ("Það er svo margt", "Hljómsveitin Þú")),
        ({"title": "Lição", "artist": "Hyvää yötä"}, ("Lição", "Hyvää yötä")),
    ],
)
def test_tags_as_people_have_them(tags, name):
    song = song_in_tags(tags, None)
    assert (song.title, song.artist) == name


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (1, 0), (0, 1), (0, 1, 0, -1)])
def test_no_wiring_of_the_channels_weakens_the_voice(gains):
    voice = np.concatenate([np.zeros(12_000, np.float32), tone(2, 12_000)])
    pieces = np.split(np.outer(gains, voice).astype(np.float32), 3, axis=1)
    np.testing.assert_allclose(np.concatenate(list(mixed_down(pieces))), voice, atol=1e-6)


@pytest.mark.parametrize("extension", ["mp3", "flac", "m4a", "ogg", "opus", "wav", "aiff", "webm", "wma"])
def test_half_a_file_is_cut_short(extension, survey):
    data = recording(extension)
    with pytest.raises(UnusableFile, match="cut short"):
        survey(data[: len(data) // 2])


def test_an_mp3_whose_length_is_only_guessed_is_neither_cut_short_nor_too_long(survey, monkeypatch):
    def frames(seconds, bits_a_second):
        return recording("mp3", sung()[: 16_000 * seconds], bit_rate=bits_a_second, options=BARE_MP3)

    monkeypatch.setattr(audio_file, "MAX_MINUTES", 1)
    assert survey(frames(10, 8_000) + frames(10, 160_000)).seconds == pytest.approx(20, abs=0.5)


BARE_MP3 = {"write_xing": "0", "id3v2_version": "0"}


def test_a_wav_that_its_recorder_never_finished_is_read_whole(survey):
    data = recording("wav")
    size = data.index(b"data") + 4
    for stated in (b"\xff\xff\xff\xff", b"\0\0\0\0", b"\0\x10\0\0"):
        assert survey(data[:4] + stated + data[8:size] + stated + data[size + 4 :]).seconds == pytest.approx(12)


def protected_wma():
    return recording("wma").replace(
        uuid.UUID("86D15240-311D-11D0-A3A4-00A0C90348F6").bytes_le,
        uuid.UUID("2211B3FB-BD23-11D2-B4B7-00A0C955FC6E").bytes_le,
    )


ENCRYPTION = {"encryption_scheme": "cenc-aes-ctr", "encryption_key": "01" * 16, "encryption_kid": "02" * 16}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: b"<html>Not found</html>" * 100, "not audio"),
        (lambda: recording("m4a", options=ENCRYPTION), "protected"),
        (lambda: recording("m4a").replace(b"mp4a", b"drms"), "protected"),
        (protected_wma, "protected"),
        (lambda: recording("m4a", has_video=True), "a video"),
    ],
)
def test_what_cannot_be_used_says_why(make, cause, survey):
    with pytest.raises(UnusableFile, match=cause):
        survey(make())


def test_audio_that_is_mostly_garbage_is_damaged(sound):
    data = recording("m4a")
    start, end = data.index(b"mdat") + 2000, data.index(b"moov") - 4
    with pytest.raises(UnusableFile, match="damaged"):
        sound(data[:start] + np.random.default_rng(0).bytes(end - start) + data[end:])


@pytest.mark.parametrize("extension", ["mp3", "flac", "opus"])
def test_the_limit_on_length(extension, survey, sound, monkeypatch):
    monkeypatch.setattr(audio_file, "MAX_MINUTES", 0.1)
    for read in (survey, sound):
        with pytest.raises(UnusableFile, match=r"longer than 0\.1 minutes"):
            read(recording(extension))


@pytest.mark.parametrize("extension", ENCODERS)
def test_spoilt_bytes_give_sound_or_a_cause(extension, on_disk):
    data, rng = recording(extension, sung()[:24_000]), np.random.default_rng(1)
    for _ in range(25):
        spoilt = np.frombuffer(data, np.uint8).copy()
        places = rng.integers(rng.choice([64, 400, len(data)]), size=rng.choice([1, 5, 50]))
        spoilt[places * rng.choice([1, -1])] = rng.integers(256, size=len(places))
        try:
            with on_disk(spoilt.tobytes()) as file, open_recording(file) as audio:
                assert song_in_tags(audio.tags, None).title == ""
                assert all(np.isfinite(piece).all() for piece in mixed_down(audio.sound(SAMPLE_RATE_HZ)))
        except UnusableFile as error:
            assert str(error)


def test_memory_does_not_grow_with_the_length(on_disk):
    with wave.open(written := io.BytesIO(), "wb") as writer:
        writer.setparams((2, 2, 16_000, 0, "NONE", ""))
        writer.writeframes(bytes(4 * 16_000 * 600))
    with on_disk(written.getvalue()) as file:
        tracemalloc.start()
        with open_recording(file) as audio:
            samples = sum(map(len, mixed_down(audio.sound(SAMPLE_RATE_HZ))))
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert samples == 600 * SAMPLE_RATE_HZ and peak_bytes < 6e6  # the file has 38 MB
