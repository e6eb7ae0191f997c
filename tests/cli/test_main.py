import unicodedata

import click
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from humdex.cli.main import SUBCOMMANDS, humdex
from humdex.cli.terminal_text import inert

HEAVY = {"faiss", "numba", "av", "symusic", "mido", "humdex.server", "humdex.indexer"}


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], HEAVY | {"numpy", "grpc", "rich"}),
        (["search", "--help"], HEAVY | {"numpy", "sounddevice"}),
        (["hum", "--help"], HEAVY),
    ],
)
def test_a_command_imports_only_what_it_needs(run_humdex, arguments, unwanted):
    result = run_humdex(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "Usage: humdex" in result.stdout and "click" in imported
    assert not imported & unwanted


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_every_option_has_a_variable(name):
    command = humdex.get_command(click.Context(humdex), name)
    for option in command.params:
        if isinstance(option, click.Option):
            assert "--" + option.envvar.removeprefix("HUMDEX_").lower().replace("_", "-") in option.opts


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_an_option_that_takes_one_value_is_refused_twice(name):
    for option in humdex.get_command(click.Context(humdex), name).params:
        if isinstance(option, click.Option) and not option.is_flag:
            spelling = max(option.opts, key=len)
            result = CliRunner().invoke(humdex, [name, spelling, "1", f"{spelling}=2", "--help"])
            refused = result.exit_code == 2 and f"{spelling} takes one value" in result.stderr
            assert refused != option.multiple


@given(st.text(st.characters(exclude_categories=[])))
def test_inert_text_is_one_line_with_no_control_codes(text):
    assert not {unicodedata.category(character) for character in inert(text)} & {"Cc", "Cs", "Zl", "Zp"}


def test_ordinary_text_is_left_alone():
    assert inert("Frère Jacques 茉莉花 [live] C:\\songs") == "Frère Jacques 茉莉花 [live] C:\\songs"


@pytest.mark.parametrize(("name", "omits_songs"), [("search", True), ("hum", True), ("songs", False)])
def test_only_a_ranking_is_said_to_omit_songs(name, omits_songs):
    words = CliRunner().invoke(humdex, [name, "--help"]).stdout.split()
    assert "--limit" in words and ("no chance" in " ".join(words)) == omits_songs
