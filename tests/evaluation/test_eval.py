import csv
import json
import math
import shutil

import pytest
from click.testing import CliRunner

from humdex.cli.main import humdex
from humdex.evaluation.measures import Accuracy, rank_of
from humdex.evaluation.outcome_table import write_outcomes
from humdex.evaluation.queries import LabelledQuery, read_queries
from humdex.evaluation.run import Outcome, match_answers
from humdex.indexer.errors import IndexerError
from humdex.indexer.store.catalogue import Song
from humdex.v1.search_pb2 import Match


def test_the_measures_of_known_ranks():
    assert rank_of(["a", "b", "c"], {"c", "b"}) == 2
    assert rank_of(["a"], {"b"}) == math.inf
    assert Accuracy.of([1, 5, 10, 20, math.inf]) == Accuracy(5, 0.2, 0.4, 0.6, pytest.approx(0.27), 9, 1)
    assert Accuracy.of([math.inf]).mean_rank is None


@pytest.fixture
def table(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips" / "é.wav").touch()
    return tmp_path / "queries.tsv"


@pytest.mark.parametrize(
    "saved",
    [
        "query\tanswers\tbpm\nclips/é.wav\ta.mid|b.mid\t92.5\n".encode(),
        'Query\tAnswers\tBPM\r\n"clips/é.wav"\t"a.mid | b.mid"\t92.50\r\n\t\t\r\n'.encode("utf-16"),
        "sep=;\r\nquery;answers;bpm\r\nclips\\é.wav;a.mid|b.mid;92,5\r\n".encode("utf-8-sig"),
        "My hums\n\nanswer,notes,tempo,clip\na.mid|b.mid|,loud,92.5 bpm,clips/e\u0301.wav".encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(table, saved):
    table.write_bytes(saved)
    (query,) = read_queries(table)
    assert query.clip.samefile(table.parent / "clips/é.wav")
    assert (query.answers, query.tempo_bpm) == ({"a.mid", "b.mid"}, 92.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("query\tanswers\n", "lists no queries"),
        ("clips/é.wav\ta.mid\n", "names its columns"),
        ("query\tanswers\n\ngone.wav\ta.mid\n", "line 3: there is no clip"),
        ("query\tanswers\n\ta.mid\n", "line 2: the query is missing"),
        ("query\tanswers\tbpm\nclips/é.wav\ta.mid\tfast\n", "line 2: bpm must be"),
        ("query\tanswers\tbpm\nclips/é.wav\ta.mid\t1,200\n", "line 2: bpm must be"),
    ],
)
def test_a_bad_table_names_the_cause(table, text, cause):
    table.write_text(text, "utf-8")
    with pytest.raises(IndexerError, match=cause):
        read_queries(table)


def labelled(*answers, name=""):
    return LabelledQuery(name, None, frozenset(answers), None, "")


def test_an_answer_may_be_a_copy_or_spelled_as_another_system_would():
    songs = [Song("folk/Air.mid", "", other_paths=("copy.mid",)), Song("x.mid", ""), Song("X.mid", "")]
    written = ["copy.mid", "FOLK\\air.mid", "X.mid", "x.MID", "gone.mid"]
    queries, unknown = match_answers([labelled(answer) for answer in written], songs)
    assert [query.answers for query in queries[:3]] == [{"folk/Air.mid"}, {"folk/Air.mid"}, {"X.mid"}]
    assert unknown == ["gone.mid", "x.MID"]


@pytest.mark.parametrize("text", ["=1+1", " @SUM(A1)", "-1+1", "+1", "\t=1", "a;=1+1;", 'a,"=1', "a\n=1"])
@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_no_cell_is_a_formula_under_any_separator(tmp_path, name, text):
    outcome = Outcome(labelled(text, name=text), 1, Match(song={"path": text, "title": text}), 1, text)
    write_outcomes(tmp_path / name, [outcome])
    for separator in ",;\t":
        with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
            cells = [cell.strip() for row in csv.reader(file, delimiter=separator) for cell in row]
        assert len(cells) > 1
        assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == []


def test_eval_counts_hits_misses_refusals_and_absent_songs(tmp_path, demo_index, hum):
    shutil.copy(hum("ode-to-joy"), tmp_path / "ode.wav")
    (tmp_path / "silence.pv").write_text("0\n" * 200)
    table, rows = tmp_path / "queries.tsv", tmp_path / "rows.csv"
    table.write_text("query\tanswers\node.wav\tode-to-joy.mid\node.wav\tgone.mid\nsilence.pv\tbingo.mid\node.wav\t\n")
    result = CliRunner().invoke(humdex, ["eval", str(demo_index), str(table), "--json", "--per-query", str(rows)])
    summary = json.loads(result.stdout)
    assert (summary["queries"], summary["refused"], summary["accuracy"]["queries"]) == (4, 1, 3)
    assert (summary["accuracy"]["top1"], summary["accuracy"]["not_found"]) == (pytest.approx(1 / 3), 2)
    assert (summary["confident"], summary["confident_and_wrong"]) == (3, 2)
    assert "'gone.mid'" in result.stderr
    written = list(csv.DictReader(rows.read_text("utf-8-sig").splitlines()))
    assert [row["rank"] for row in written] == ["1", "", "", ""]
    assert written[0]["first_title"] == "Ode to Joy"
    assert "no pitch" in written[2]["refusal"]

    before = table.read_bytes()
    result = CliRunner().invoke(humdex, ["eval", str(demo_index), str(table), "--per-query", str(table)])
    assert (result.exit_code, table.read_bytes()) == (2, before)
    assert CliRunner().invoke(humdex, ["eval", str(demo_index), str(table), "--per-query", str(rows)]).exit_code == 0
