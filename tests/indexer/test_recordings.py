"""Recordings through a build and its updates. The files are real, and so is the transcription unless it is staged."""

import io
import os
import shutil
import signal
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from humdex.audio.mix import transcription
from humdex.formats import registry
from humdex.formats.midi.reader import MIDI
from humdex.formats.recording.reader import RECORDING
from humdex.indexer import reading, workers
from humdex.indexer.build import build_index
from humdex.indexer.errors import DamagedIndex, IndexerError
from humdex.indexer.index import open_index
from humdex.indexer.recording_excerpts import excerpt
from humdex.indexer.store import generation
from humdex.indexer.store.catalogue import lyrics_lines
from humdex.indexer.store.generation import JOURNAL_NAME
from humdex.library import Library, SearchError
from tests.formats.midi_bytes import song, write_files
from tests.formats.recording_files import recording, sung


@pytest.fixture
def in_this_process(monkeypatch):
    """Which spares each build a process's start."""
    monkeypatch.setattr(workers, "may_start_processes", lambda: False)


@pytest.fixture
def songs(tmp_path):
    files = {
        "a.mid": song(1),
        "joy.mp3": recording("mp3", title="Ode to Joy", artist="Ludwig", lyrics="Daughter of Elysium"),
        "Henry Tudor/Ballads of Old/01 Greensleeves.flac": recording("flac", sung("greensleeves", 15)),
        "silence.wav": recording("wav", np.zeros(16_000 * 10)),
    }
    return write_files(tmp_path / "songs", files)


@pytest.fixture
def index(tmp_path):
    return tmp_path / "index"


def heard(index):
    """Each recording's contour and first melody, by its title."""
    opened = open_index(index)
    firsts = opened.melodies.song.searchsorted(range(len(opened.songs)))
    assert opened.is_recording.tolist() == [song.is_recording for song in opened.songs]
    return {
        song.title: (opened.contours[number], opened.melodies[firsts[number]].onset_seconds.tolist())
        for number, song in enumerate(opened.songs)
        if song.is_recording or opened.contours[number]
    }


def use_reader(monkeypatch, **changes):
    monkeypatch.setattr(registry, "READERS", [MIDI, replace(RECORDING, **changes)])


def test_recordings_are_songs_beside_written_ones(songs, index, hum):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Frere Jacques.m4a", recording("m4a", sung("frere-jacques")))
    write_files(songs, {"pack.zip": packed.getvalue(), "film.mp4": recording("m4a", has_video=True)})
    progress = []
    summary = build_index(songs, index, on_progress=lambda *step: progress.append(step))
    assert (summary.index.songs, summary.index.recordings, summary.recordings_transcribed) == (4, 3, 4)
    assert [each["path"] for each in summary.index.skipped] == ["film.mp4", "silence.wav"]
    done, [total, *_] = zip(*(step[1:] for step in progress if step[0] == "Transcribing 4 recordings"), strict=True)
    assert sorted(np.diff(done)) == [11, 13, 13, 16] and done[-1] == total  # by their lengths
    with (songs / "joy.mp3").open("rb") as file:
        own, _ = RECORDING.hear(file)
    assert own.contour and heard(index)["Ode to Joy"][0] == own.contour
    assert not (index / JOURNAL_NAME).exists()
    with Library(index) as library:
        assert [(each.title, each.artist, each.is_recording) for each in library.songs().songs] == [
            ("a", "", False),
            ("Frere Jacques", "", True),
            ("Greensleeves", "Henry Tudor", True),
            ("Ode to Joy", "Ludwig", True),
        ]
        assert [each.path for each in library.songs("elysium").songs] == ["joy.mp3"]
        match = library.search(hum("ode-to-joy", seed=5)).matches[0]
        assert match.song.path == "joy.mp3" and match.song.is_recording and match.tempo_bpm == 0
    assert not build_index(songs, index).written


def test_a_match_says_where_in_the_recording_it_is(tmp_path, index, hum, in_this_process):
    medley = np.concatenate([sung("greensleeves", 15), np.zeros(16_000 * 5), sung()])
    build_index(write_files(tmp_path / "songs", {"medley.opus": recording("opus", medley)}), index)
    with Library(index) as library:
        assert library.search(hum("ode-to-joy", seed=5)).matches[0].start_seconds == pytest.approx(20.3, abs=1)


def test_moving_copying_and_retagging_transcribe_nothing(songs, index, in_this_process):
    build_index(songs, index)
    before = heard(index)
    (songs / "Henry Tudor").rename(songs / "King Henry")
    (songs / "silence.wav").rename(songs / "quiet.wav")
    (songs / "joy.mp3").unlink()
    write_files(songs, {"0.mid": song(2), "An die Freude.mp3": recording("mp3", title="Freude", lyrics="Tochter")})
    summary = build_index(songs, index)
    assert (summary.recordings_transcribed, summary.songs_added, summary.songs_removed) == (0, 1, 0)
    assert heard(index) == {"Greensleeves": before["Greensleeves"], "Freude": before["Ode to Joy"]}

    write_files(songs, {"copy.mp3": recording("mp3"), "songs.csv": b"path,part\ncopy.mp3,\n"})
    assert build_index(songs, index, encoding="auto").recordings_transcribed == 0
    opened = open_index(index)
    assert opened.songs[1].paths == ("An die Freude.mp3", "copy.mp3")
    assert lyrics_lines(opened.lyrics[1]) == ["Tochter"]


def test_the_index_follows_its_folder(songs, index, in_this_process):
    build_index(songs, index)
    moved = songs.rename(songs.with_name("moved"))
    assert build_index(moved, index).recordings_transcribed == 0
    assert open_index(index).recordings_dir == moved.resolve()


def test_only_its_own_revision_transcribes_again(songs, index, monkeypatch, in_this_process):
    build_index(songs, index)
    before = heard(index)
    monkeypatch.setattr(registry, "READERS", [replace(MIDI, revision="next"), RECORDING])
    assert build_index(songs, index, encoding="big5").recordings_transcribed == 0
    assert heard(index) == before
    assert RECORDING.revision.endswith(transcription.REVISION)
    use_reader(monkeypatch, revision="next")
    monkeypatch.setattr(transcription, "REVISION", "next")
    assert heard(index) == {title: (b"", onsets) for title, (_, onsets) in before.items()}
    assert build_index(songs, index).recordings_transcribed == 3
    assert heard(index) == before


@pytest.mark.parametrize(("last_file_is_whole", "left"), [(True, 1), (False, 2)])
def test_an_interrupted_run_keeps_what_it_has_transcribed(songs, index, last_file_is_whole, left, in_this_process):
    def interrupt(stage, done, total):
        if len(list(index.glob(f"{JOURNAL_NAME}/*"))) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_index(songs, index, on_progress=interrupt)
    if not last_file_is_whole:
        kept = next(index.glob(f"{JOURNAL_NAME}/*"))
        kept.write_bytes(kept.read_bytes()[:-100])
    (songs / "joy.mp3").rename(songs / "moved.mp3")
    assert build_index(songs, index).recordings_transcribed == left
    build_index(songs, index.with_name("fresh"))
    assert heard(index) == heard(index.with_name("fresh")) and not (index / JOURNAL_NAME).exists()


def test_the_journal_waits_for_an_absent_drive_but_not_for_ever(songs, index, in_this_process):
    def interrupt(stage, done, total):
        if stage.startswith("Transcribing") and done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_index(songs, index, on_progress=interrupt)
    shutil.rmtree(songs / "Henry Tudor/Ballads of Old")
    build_index(songs, index)
    [waiting] = index.glob(f"{JOURNAL_NAME}/*")
    os.utime(waiting, (1, 1))
    build_index(songs, index)
    assert not (index / JOURNAL_NAME).exists()


def test_leaving_recordings_out_is_remembered(songs, index, in_this_process):
    build_index(songs, index, skip_recordings=True)
    summary = build_index(songs, index)
    assert (summary.index.songs, summary.other_files) == (1, {".mp3": 1, ".flac": 1, ".wav": 1})
    assert build_index(songs, index, skip_recordings=False).index.recordings == 2


def test_a_library_gives_excerpts_of_its_own_recordings_only(songs, index, in_this_process):
    build_index(songs, index)
    write_files(songs, {"later.wav": recording("wav")})
    with Library(index) as library:
        assert library.excerpt("joy.mp3", 2, 3) == excerpt(songs, "joy.mp3", 2, 3)
        for path in ("later.wav", "silence.wav", "a.mid"):
            with pytest.raises(SearchError) as refusal:
                library.excerpt(path, 2, 3)
            assert refusal.value.reason == "SONG_NOT_FOUND"


def test_a_crash_costs_one_file_until_the_next_run(songs, index, monkeypatch, capfd):
    hear = RECORDING.hear
    monkeypatch.setattr(reading, "CORES", 2)
    use_reader(
        monkeypatch, hear=lambda file: os.kill(os.getpid(), signal.SIGSEGV) if "flac" in file.name else hear(file)
    )
    [crashed, _] = build_index(songs, index).index.skipped
    assert "flac" in crashed["path"] and "crashed" in crashed["cause"]
    assert list(heard(index)) == ["Ode to Joy"] and capfd.readouterr().err == ""
    use_reader(monkeypatch)
    monkeypatch.setattr(workers, "may_start_processes", lambda: False)
    assert build_index(songs, index).recordings_transcribed == 1


def test_a_fault_in_transcription_is_not_blamed_on_the_file(songs, index, monkeypatch, in_this_process):
    use_reader(monkeypatch, hear=lambda file: int("x"))
    with pytest.raises(IndexerError, match=r"fault in humdex.*joy\.mp3: ValueError"):
        build_index(songs, index)


def test_a_file_that_is_swapped_during_the_run_lends_its_tune_to_no_other(songs, index, in_this_process):
    def swap(stage, done, total):
        if stage.startswith("Transcribing") and not done:
            write_files(songs, {"joy.mp3": recording("mp3", sung("frere-jacques"))})

    skipped = build_index(songs, index, on_progress=swap).index.skipped
    assert {"path": "joy.mp3", "cause": "it changed while it was being read"} in skipped
    assert build_index(songs, index).recordings_transcribed == 1


def test_a_recording_out_of_reach_or_half_copied_is_kept(songs, index, in_this_process):
    build_index(songs, index)
    before = heard(index)
    write_files(songs, {"joy.mp3": recording("mp3")[:9000]})
    shutil.rmtree(songs / "Henry Tudor/Ballads of Old")
    assert len(build_index(songs, index).warnings) == 2
    assert heard(index) == before


@pytest.mark.parametrize(("damaged", "transcribed"), [("contours.text.bin", 3), ("lyrics.text.npy", 0)])
def test_indexing_again_repairs_damage(songs, index, damaged, transcribed, in_this_process):
    build_index(songs, index)
    before = heard(index)
    next(index.glob(f"*.{damaged}")).write_bytes(b"")
    assert build_index(songs, index).recordings_transcribed == transcribed
    assert heard(index) == before and lyrics_lines(open_index(index).lyrics[2]) == ["Daughter of Elysium"]


def test_mapped_contours_are_checked_and_outlive_their_file(songs, index, monkeypatch, in_this_process):
    build_index(songs, index)
    monkeypatch.setattr(generation, "_LEAST_MAPPED_BYTES", 1)
    opened, file = open_index(index), next(index.glob("*.contours.text.bin"))
    stored = file.read_bytes()
    file.write_bytes(b"?")
    assert opened.contours.text.tobytes() == stored and not opened.contours.text.flags.owndata
    with pytest.raises(DamagedIndex, match="contours"):
        open_index(index)


def test_audio_beside_written_songs_renames_none(tmp_path, index, in_this_process):
    songs = write_files(tmp_path / "songs", {"01 Opening.mid": song(1), "Wedding Day/Entrance.mid": song(2)})
    build_index(songs, index)
    before = list(open_index(index).songs)
    write_files(songs, dict.fromkeys(["take.wav", "Old Takes Kept/take.wav", "Rehearsal/take.wav"], recording("wav")))
    build_index(songs, index)
    assert [each for each in open_index(index).songs if not each.is_recording] == before
