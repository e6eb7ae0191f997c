import json
import os
import subprocess

import pytest
from click.testing import CliRunner

from humdex.cli.main import humdex
from tests.formats.midi_bytes import song, write_files


def run(*arguments):
    return CliRunner().invoke(humdex, [*map(str, arguments)], catch_exceptions=False)


def test_index_then_info(tmp_path):
    files = {"a.mid": song(1), "b.mid": song(1), "c.mid": song(2), "bad.mid": b"", "x.txt": b""}
    songs, index = write_files(tmp_path / "songs", files), tmp_path / "index"
    output = run("index", songs, index, "--window-beats", 8, "--base-tone", "mean").stdout
    for expected in ("Skipped bad.mid: the file is empty", "read 4 files", "2, and 1 identical file", "1 .txt", " MB"):
        assert expected in output
    assert "nothing has changed" in run("index", songs, index).stdout

    info = json.loads(run("info", index, "--json").stdout)
    assert (info["songs"], info["files"], info["format_version"]) == (2, 3, 3)
    assert info["soundcompass"] == {"window_beats": 8, "slide_beats": 4, "cell_beats": 0.5, "base_tone": "mean"}
    assert "Skipped bad.mid" in run("info", index, "--skipped").stdout


def test_a_large_removal_needs_the_option_in_a_script(tmp_path):
    run("index", write_files(tmp_path / "songs", {"a.mid": song(1)}), tmp_path / "index")
    mistake = ("index", write_files(tmp_path / "other", {"b.mid": song(2)}), tmp_path / "index")
    result = run(*mistake)
    assert result.exit_code == 1 and "(a.mid)" in result.stderr and "--allow-removals" in result.stderr
    assert "added 1 song, removed 1." in run(*mistake, "--allow-removals").stdout


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "exit_code", "songs"), [(b"\n", 1, 2), (b"y\n", 0, 1)])
def test_a_large_removal_is_a_question_in_a_terminal(tmp_path, humdex_program, answer, exit_code, songs):
    run("index", write_files(tmp_path / "songs", {"a.mid": song(1), "b.mid": song(2)}), tmp_path / "index")
    command = [humdex_program, "index", write_files(tmp_path / "other", {"c.mid": song(3)}), tmp_path / "index"]
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    assert subprocess.call(command, stdin=terminal, stdout=terminal, stderr=terminal, timeout=170) == exit_code
    assert b"would remove 2 of" in os.read(keyboard, 1 << 16)
    os.close(keyboard)
    os.close(terminal)
    assert json.loads(run("info", tmp_path / "index", "--json").stdout)["songs"] == songs


def test_no_index_gets_one_line_saying_what_to_do(tmp_path):
    result = run("info", tmp_path)
    assert result.exit_code == 1
    assert result.stderr == f"Error: No index in {tmp_path}. Build one with: humdex index SONGS_DIR {tmp_path}\n"
