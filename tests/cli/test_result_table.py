import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from humdex.cli.result_table import match_table, print_ranking
from humdex.v1.search_pb2 import Match, SearchResponse, Song


def match(path="a.mid", title="Title", artist="", **fields):
    return Match(song=Song(path=path, title=title, artist=artist), confidence_words="almost certain", **fields)


def rows_at(width, *matches):
    console = Console(width=width, force_terminal=False)
    with console.capture() as captured:
        console.print(match_table(matches, width))
    return [row.rstrip() for row in captured.get().splitlines()[1:]]


@pytest.mark.parametrize(
    ("confidences", "advice", "rows"),
    [
        ([0.99] + [0.001] * 9, "", 1),
        ([0.6, 0.01, 0.1, 0.01], "", 3),
        ([0.01] * 10, "No likely match.", 5),
        ([0.1] * 8 + [0.01] * 2, "No likely match.", 8),
    ],
)
def test_a_ranking_ends_at_the_last_match_that_is_worth_reading(capsys, confidences, advice, rows):
    response = SearchResponse(matches=[match(confidence=confidence) for confidence in confidences], advice=advice)
    assert len(print_ranking(response).matches) == capsys.readouterr().out.count("Title") == rows
    print_ranking(response, as_json=True)
    assert len(json.loads(capsys.readouterr().out)["matches"]) == len(confidences)


@pytest.mark.parametrize(("env", "rows"), [({}, 1), ({"HUMDEX_LIMIT": "10"}, 10)])
def test_a_sure_answer_stands_alone_unless_a_limit_is_given(run_humdex, server, hum, env, rows):
    result = run_humdex("search", hum("ode-to-joy"), "--server", server.address, env=env)
    assert len(result.stdout.splitlines()[1:]) == rows


@pytest.mark.parametrize(
    ("path", "versions", "shown"),
    [
        ("pop/Yesterday.2.mid", 0, "pop/Yesterday.2.mid"),
        ("collections/sixties/The Beatles/Yesterday.2.mid", 0, "…Beatles/Yesterday.2.mid"),
        ("collections/sixties/The Beatles/Yesterday.2.mid", 2, "…tles/Yesterday.2.mid +2"),
        ("books/a book of very many tunes with a long name.abc#12", 0, "a book of very m…long name.abc#12"),
    ],
)
def test_80_columns_keep_the_title_and_the_files_name(path, versions, shown):
    [row] = rows_at(80, match(path, "Yesterday", "Beatles", versions=[match()] * versions))
    assert "1  Yesterday" in row and row.endswith(f"0:00-0:00  {shown}")


words = st.text("ab 茉", min_size=1, max_size=60)


@given(st.lists(st.tuples(words, words, words), min_size=1, max_size=3), st.integers(60, 140))
def test_a_row_is_one_line_with_its_confidence_and_the_end_of_its_path(songs, width):
    rows = rows_at(width, *(match(f"{folder}/{name}.mid", title) for folder, name, title in songs))
    assert len(rows) == len(songs)
    assert all(cell_len(row) <= width and "almost certain" in row and row.endswith(".mid") for row in rows)
