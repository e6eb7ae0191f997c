import json
import socket
import subprocess

import numpy as np
import pytest

from humdex.cli.result_table import print_ranking
from humdex.v1.search_pb2 import Match, SearchResponse, Song


def best_path(output):
    return json.loads(output)["matches"][0]["song"]["path"]


def test_the_table_has_a_row_for_each_match(run_humdex, server, hum):
    result = run_humdex("search", hum("ode-to-joy"), "--server", server.address, "--limit", 3)
    heading, *rows = result.stdout.splitlines()
    assert heading.split() == ["#", "Song", "Confidence", "At", "File"]
    assert [row.split()[0] for row in rows] == ["1", "2", "3"]
    assert "Ode to Joy" in rows[0] and "0:00-" in rows[0]


def test_an_index_needs_no_server_and_beats_one_in_the_environment(run_humdex, demo_index):
    notes = "c4 c4 g4 g4 a4 a4 g4:2 f4 f4 e4 e4 d4 d4 c4:2 g4 g4 f4 f4"
    result = run_humdex("search", "--notes", notes, "--index", demo_index, "--json", env={"HUMDEX_SERVER": "unused"})
    assert best_path(result.stdout) == "twinkle-twinkle.mid"


def test_how_text_was_read_is_shown_beside_the_table_and_not_in_a_pipe(run_humdex, server):
    result = run_humdex("search", "--notes", "do do sol sol la la sol", "--server", server.address)
    assert "Read as solfège, in any octave and rhythm: C C G G A A G" in result.stderr
    assert "2 songs hold exactly what you typed. More notes" in result.stderr
    assert "Twinkle" in result.stdout.splitlines()[1]


def test_a_pitch_file_is_found_with_options_from_the_environment(run_humdex, server, tunes, tmp_path):
    melody = tunes["greensleeves"].melody
    notes = np.searchsorted(melody.onset_seconds - melody.onset_seconds[0], np.arange(300) / 31.25, "right") - 1
    np.savetxt(tmp_path / "hum.pv", melody.semitones[notes] - 5)
    result = run_humdex("search", tmp_path / "hum.pv", env={"HUMDEX_SERVER": server.address, "HUMDEX_JSON": "1"})
    assert best_path(result.stdout) == "greensleeves.mid"


def test_a_clip_can_be_piped_in(humdex_program, server, hum):
    command = [humdex_program, "search", "-", "--server", server.address, "--json"]
    assert best_path(subprocess.check_output(command, input=hum("ode-to-joy").read_bytes())) == "ode-to-joy.mid"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.wav --server {closed}", "missing.wav: No such file"),
        ("empty.wav --server {closed}", "empty.wav is empty"),
        ("--notes C4 --server {closed}", "`humdex serve INDEX_DIR`, or use --index"),
        ("--notes C4 --index nowhere", "humdex index"),
        ("--notes X9 --server {open}", "X9"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(run_humdex, server, tmp_path, arguments, message):
    (tmp_path / "empty.wav").touch()
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        arguments = arguments.format(closed=f"127.0.0.1:{unheard.getsockname()[1]}", open=server.address)
        result = run_humdex("search", *arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


def test_a_strangers_title_stays_text(capsys):
    song = Song(title="\x1b[2J[red]Red[/red] :smile:\nforged row", artist="\u202eevil", path="\x9b31m.mid")
    print_ranking(SearchResponse(matches=[Match(song=song)]))
    _, row = capsys.readouterr().out.splitlines()
    assert r"\x1b[2J[red]Red[/red] :smile:\nforged row (\u202eevil)" in row and r"\x9b31m.mid" in row
