"""What a new generation can take over from the one before it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from humdex.indexer import index
from humdex.indexer.errors import DamagedIndex
from humdex.indexer.reading import Job, reader_revision
from humdex.indexer.store.catalogue import Catalogue
from humdex.indexer.store.generation import MANIFEST_NAME, Generation
from humdex.indexer.windows.soundcompass import CompassParameters
from humdex.music.melody import Melody, MelodyTable


class FileRecord(NamedTuple):
    """What is remembered of a file, so that it need not be read again while its stamp stays the same."""

    stamp: str
    part: str
    digest: str
    usable: bool
    title: str
    problem: str

    @property
    def key(self) -> str:
        """Files with the same key have the same melodies."""
        return self.digest + self.part


@dataclass
class EarlierIndex:
    """The settings of an index, and its readings if this release would read the files the same way."""

    encoding: str | None = None
    compass_parameters: CompassParameters = field(default_factory=CompassParameters)
    generation: Generation | None = None
    records: dict[str, FileRecord] = field(default_factory=dict)
    _melody_numbers: dict[str, range] = field(default_factory=dict)
    _melodies: MelodyTable | None = None

    @classmethod
    def settings_only(cls, folder: Path) -> "EarlierIndex":
        if (folder / MANIFEST_NAME).exists():
            with suppress(DamagedIndex):
                generation = Generation.current(folder)
                return cls(generation.facts["encoding"], index.stored_parameters(generation))
        return cls()

    @classmethod
    def open(cls, folder: Path) -> "EarlierIndex":
        """Raises `DamagedIndex` rather than pass on anything from files that fail their checksums."""
        earlier = cls.settings_only(folder)
        if not (folder / MANIFEST_NAME).exists():
            return earlier
        generation = Generation.current(folder)
        generation.check()
        ledger = generation.read_json("sources.json.gz")
        if ledger["reader"] == reader_revision():
            earlier.generation = generation
            earlier.records = {path: FileRecord(*fields) for path, fields in ledger["files"].items()}
            earlier._melodies = index.stored_melodies(generation)
            first = np.searchsorted(earlier._melodies.song, np.arange(len(ledger["songs"]) + 1)).tolist()
            earlier._melody_numbers = {key: range(*first[song : song + 2]) for song, key in enumerate(ledger["songs"])}
        return earlier

    def record_for(self, job: Job, encoding: str | None) -> FileRecord | None:
        """The file's record, if reading it again would give the same."""
        record = self.records.get(job.source.path)
        if not record or (record.stamp, record.part, self.encoding) != (job.source.stamp, job.part, encoding):
            return None
        return record if (record.key in self._melody_numbers if record.usable else record.digest) else None

    def melodies_of(self, key: str) -> Sequence[Melody]:
        assert self._melodies is not None
        return [self._melodies[number] for number in self._melody_numbers[key]]

    def holds(
        self,
        songs: Catalogue,
        records: Mapping[str, FileRecord],
        skipped: object,
        parameters: CompassParameters,
        encoding: str | None,
    ) -> bool:
        """Whether a new generation made of these would be the same as this one."""
        return (
            self.generation is not None
            and (records, parameters, encoding) == (self.records, self.compass_parameters, self.encoding)
            and all(index.windows_are_current(self.generation, name) for name in index.WINDOW_REVISIONS)
            and np.array_equal(songs.text, index.stored_songs(self.generation).text)
            and skipped == self.generation.read_json("skipped.json.gz")
        )
