import json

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
    assert (info["songs"], info["files"], info["format_version"]) == (2, 3, 1)
    assert info["soundcompass"] == {"window_beats": 8, "slide_beats": 4, "cell_beats": 0.5, "base_tone": "mean"}
    assert "Skipped bad.mid" in run("info", index, "--skipped").stdout


def test_no_index_gets_one_line_saying_what_to_do(tmp_path):
    result = run("info", tmp_path)
    assert result.exit_code == 1
    assert result.stderr == f"Error: No index in {tmp_path}. Build one with: humdex index SONGS_DIR {tmp_path}\n"


def test_a_collection_large_enough_for_several_processes(tmp_path, run_humdex):
    songs = write_files(tmp_path / "songs", {"bad.mid": b"", **{f"{n}.mid": song(n) for n in range(620)}})
    result = run_humdex("index", songs, tmp_path / "index")
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(run("info", tmp_path / "index", "--json").stdout)["songs"] == 620
