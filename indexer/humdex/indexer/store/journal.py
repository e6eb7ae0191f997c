"""The transcriptions that no generation holds yet, kept so that an interrupted run loses none."""

import os
import time
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from humdex.audio.mix.transcription import Transcription
from humdex.formats.archives import ARCHIVE_ERRORS
from humdex.indexer.store.generation import JOURNAL_NAME
from humdex.music.melody import Melody

_PATIENCE_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Journal:
    """A file for each recording, by the digest of its audio and the revision of its reader."""

    index_dir: Path

    def add(self, digest: str, revision: str, heard: Transcription) -> None:
        path = self._path(digest, revision)
        path.parent.mkdir(exist_ok=True)
        melodies = (np.array(list(vars(melody).values()), np.float32) for melody in heard.melodies)
        with path.open("wb") as file:
            np.savez(file, np.array(heard.problem), np.frombuffer(heard.contour, np.uint8), *melodies)
            file.flush()
            os.fsync(file.fileno())

    def find(self, digest: str, revision: str) -> Transcription | None:
        """A file that a crash left unfinished fails its zip's checks, and counts as missing."""
        try:
            with self._path(digest, revision).open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                problem, contour, *melodies = stored.values()
        except (OSError, *ARCHIVE_ERRORS):
            return None
        return Transcription([Melody(*columns) for columns in melodies], contour.tobytes(), str(problem))

    def clear(self, indexed: Container[str], *, others_may_return: bool) -> None:
        """`indexed` has the digests that the index now holds. The rest may be on a drive that is not mounted."""
        folder = self.index_dir / JOURNAL_NAME
        with suppress(OSError):  # there is no folder, or it is not empty yet
            for path in list(folder.glob("*.npz")):
                is_recent = time.time() - path.stat().st_mtime < _PATIENCE_SECONDS
                if path.name.partition("-")[0] in indexed or not (others_may_return and is_recent):
                    path.unlink()
            folder.rmdir()

    def _path(self, digest: str, revision: str) -> Path:
        return self.index_dir / JOURNAL_NAME / f"{digest}-{xxhash.xxh32_hexdigest(revision.encode())}.npz"
