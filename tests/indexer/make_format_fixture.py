"""Write the stored index of the current format: python -m tests.indexer.make_format_fixture

Once a format is released, its fixture is what users have, and must never be written again.
"""

import shutil
import tempfile
from pathlib import Path

from humdex.indexer.build import build_index
from humdex.indexer.store.generation import FORMAT_VERSION
from tests.formats.midi_bytes import line, midi, name, write_files
from tests.formats.recording_files import recording
from tests.search.karaoke import sung

FIXTURES = Path(__file__).with_name("stored_formats")
TUNES = {
    "ode.mid": [64, 64, 65, 67, 67, 65, 64, 62, 60, 60, 62, 64, 64, 62, 62, None] * 2,
    "folk/frère.mid": [60, 62, 64, 60] * 2 + [64, 65, 67, None] * 2 + [67, 69, 67, 65, 64, 60] * 2,
    "twinkle.kar": [60, 60, 67, 67, 69, 69, 67, None, 65, 65, 64, 64, 62, 62, 60, None] * 2,
}


def write_collection(folder):
    files = {path: midi(name(b"Melody") + line(keys)) for path, keys in TUNES.items()}
    files["twinkle.kar"] = sung(TUNES["twinkle.kar"], "Twinkle twinkle little star")
    listing = b"path,title,artist,link,id\node.mid,Ode to Joy,Beethoven,https://example.org/ode,9\n"
    return write_files(folder, {**files, "same.mid": files["ode.mid"], "empty.mid": b"", "songs.csv": listing})


if __name__ == "__main__":
    fixture = FIXTURES / str(FORMAT_VERSION)
    shutil.rmtree(fixture, ignore_errors=True)
    with tempfile.TemporaryDirectory() as songs:
        write_files(Path(songs), {"z.mp3": recording("mp3", title="A hum")})
        build_index(write_collection(Path(songs)), fixture, encoding="big5", compass_changes={"window_beats": 12})
    (fixture / "humdex-index.lock").unlink(missing_ok=True)
