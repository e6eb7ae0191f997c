import numpy as np
from click.testing import CliRunner

from bench.papers.__main__ import main
from bench.papers.material import Clip, Ranks, Trial
from humdex.music.melody import MelodyTable
from humdex.music.typed_notes import parse_notes


def test_tied_songs_share_their_places():
    trial = Trial(MelodyTable.of_songs([[parse_notes("C D E")]] * 5), [Clip(None, frozenset({2}), "")])
    ranks = Ranks.of(trial, [np.array([0, 1, 1, 1, 2])])
    assert ([ranks.top(places) for places in (1, 2, 4)], ranks.mean) == ([0, 1 / 3, 1], 3)


def test_one_command_runs_every_experiment_and_keeps_the_pages_own_text(demo_songs, hum, tmp_path):
    queries, page = tmp_path / "hums.tsv", tmp_path / "results.md"
    queries.write_text(
        "query\tanswers\tbpm\n"
        f"{hum('twinkle-twinkle', tempo_bpm=110)}\ttwinkle-twinkle.mid\t110\n"
        f"{hum('ode-to-joy')}\tode-to-joy.mid\t\n"
    )
    page.write_text("Before.\n\n<!-- table windows -->\nstale\n<!-- end -->\n\nAfter.\n")
    result = CliRunner().invoke(main, [str(demo_songs), str(queries), "--page", str(page)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    text = page.read_text()
    assert "stale" not in text
    assert text.index("Before.") < text.index("| 16 beats, eighths | 1.00 |") < text.index("After.")
    assert "| continuous | 1.00 / 1.00 / 1.0 | 1.00 / 1.00 / 1.0 |" in text
    assert "| hums | 2 | `soundcompass` | 1 | 1 | 1 |" in text
    plots = {plot.stem for plot in (tmp_path / "results").iterdir()}
    assert plots == {
        "note-lengths",
        "windows",
        "index-times",
        "normalisations",
        "margin",
        "n",
        "notes",
        "methods-songs",
    }
