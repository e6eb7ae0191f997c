import json

import numpy as np
import pytest

from humdex.formats.midi.file import read_midi
from humdex.formats.parts.melody_choice import melodies_of
from tests.cli.test_index_command import run
from tests.formats.midi_bytes import SCALE, line, midi, name
from tests.formats.recording_files import recording

BASS = [36, 43] * 4


@pytest.fixture
def file(tmp_path):
    tracks = (name(b"[red]\x1b[2J") + line(SCALE), line(BASS, channel=1), line(BASS, channel=9))
    (tmp_path / "scale.mid").write_bytes(midi(name("音階 $x^$".encode()), *tracks))
    return tmp_path / "scale.mid"


def test_it_lists_the_parts_and_the_choice(file):
    title, _, tune, bass, drums, notes = run("melody", file).stdout.splitlines()
    assert title == "音階 $x^$"
    assert tune.startswith(r"1:0   [red]\x1b[2J") and "yes" in tune
    assert bass.split()[-1] == "no" and "drums" in drums
    assert notes == "Melody: C4 D4 E4 F4 G4 A4 B4 C5"


def test_json_has_the_notes_of_a_named_part(file):
    parts = json.loads(run("melody", file, "--part", "2:1", "--json").stdout)["parts"]
    assert [part["melody"] and part["melody"]["semitones"] for part in parts] == [BASS, None, None]


def test_it_writes_and_draws_the_melody(file, tmp_path):
    assert run("melody", file, "--write-midi", tmp_path / "out.mid", "--plot", tmp_path / "out.png").exit_code == 0
    assert melodies_of((tmp_path / "out.mid").read_bytes())[0].semitones.tolist() == SCALE
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_it_replaces_no_file_unasked(file):
    before = file.read_bytes()
    assert "--overwrite" in run("melody", file, "--write-midi", file).stderr
    assert file.read_bytes() == before


def test_a_bad_file_gets_its_cause(file):
    file.write_bytes(b"<html>")
    assert run("melody", file).stderr == f"Error: {file}: not a MIDI file: it has no MThd header.\n"


def test_it_writes_and_draws_what_is_heard_in_a_recording(tmp_path):
    (file := tmp_path / "a.flac").write_bytes(recording("flac", title="Joy", artist="Ludwig"))
    result = run("melody", file, "--json", "--write-midi", tmp_path / "out.mid", "--plot", tmp_path / "out.png")
    report = json.loads(result.stdout)
    heard = report["parts"][0]["melody"]
    assert (report["title"], report["artist"]) == ("Joy", "Ludwig") and len(heard["semitones"]) >= 10
    [written] = read_midi((tmp_path / "out.mid").read_bytes()).parts
    assert written.semitones.tolist() == np.rint(heard["semitones"]).tolist()
    assert written.onset_seconds == pytest.approx(heard["onset_seconds"], abs=0.01)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert len(report["parts"]) == 1
    assert "a recording has no parts to choose from" in run("melody", file, "--part", "1").stderr
    file.write_bytes(file.read_bytes()[:20_000])
    assert f"{file}: cut short" in run("melody", file).stderr
