"""The example of docs/papers.md, as it is and as it was released."""

import re
import shutil
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs/papers.md").read_text(encoding="utf-8")
RELEASED = """
from pathlib import Path

from humdex.indexer.index import open_index
from humdex.server.limits import Limits
from humdex.server.methods.edit_distance import EditDistance
from humdex.server.methods.note_search import NoteSearch, NoteSettings
from humdex.server.request_query import query_of
from humdex.v1.search_pb2 import SearchRequest

index = open_index("my-index")
search = NoteSearch(index.melodies, NoteSettings(EditDistance("margin", shift=5), "log-average"))
query = query_of(SearchRequest(audio_file=Path("whistle.wav").read_bytes()), Limits())
for hit in search.rank(query, limit=5):
    print(index.songs[index.melodies.song[hit.melody]].title, hit.distance)
"""


@pytest.mark.parametrize(
    "example", [RELEASED, *re.findall("```python\n(.*?)```", MANUAL, re.DOTALL)], ids=["released", "today"]
)
def test_the_example_finds_the_song(example, demo_index, hum, tmp_path, monkeypatch, capsys):
    shutil.copytree(demo_index, tmp_path / "my-index")
    shutil.copy(hum("ode-to-joy"), tmp_path / "whistle.wav")
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 5
    assert any(line.startswith("Ode to Joy") for line in lines)
