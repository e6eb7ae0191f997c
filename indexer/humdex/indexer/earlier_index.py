"""What a new generation can take over from the one before it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from humdex.formats.reader import RecordingReader, SongInFile
from humdex.indexer import index
from humdex.indexer.errors import DamagedIndex
from humdex.indexer.ledger import FileRecord, Ledger
from humdex.indexer.lookup.lyrics_index import LyricsIndex
from humdex.indexer.lookup.tables import LookupTables
from humdex.indexer.reading import FileContents, Job
from humdex.indexer.store.catalogue import Song
from humdex.indexer.store.generation import MANIFEST_NAME, Generation
from humdex.indexer.store.texts import Texts
from humdex.indexer.windows.registry import WINDOW_BUILDERS
from humdex.indexer.windows.soundcompass import CompassParameters
from humdex.indexer.windows.window_set import EarlierWindows
from humdex.music.arrays import Ints
from humdex.music.melody import Melody, MelodyTable


@dataclass
class EarlierIndex:
    """As much of an index as passes its checksums. `generation` is set only if all of it does."""

    encoding: str | None = None
    compass_parameters: CompassParameters = field(default_factory=CompassParameters)
    skips_recordings: bool = False
    generation: Generation | None = None
    is_damaged: bool = False
    ledger: Ledger = field(default_factory=Ledger)
    songs: list[Song] = field(default_factory=list)
    song_by_key: dict[str, int] = field(default_factory=dict)
    song_by_path: dict[str, int] = field(default_factory=dict)
    melodies: MelodyTable | None = None
    lyrics: Texts | None = None
    contours: Texts | None = None

    @classmethod
    def settings_only(cls, folder: Path) -> "EarlierIndex":
        if (folder / MANIFEST_NAME).exists():
            with suppress(DamagedIndex):
                generation = Generation.current(folder)
                skips_recordings = generation.facts.get("skips_recordings", False)
                return cls(generation.facts["encoding"], index.stored_parameters(generation), skips_recordings)
        return cls()

    @classmethod
    def open(cls, folder: Path) -> "EarlierIndex":
        earlier = cls.settings_only(folder)
        if (folder / MANIFEST_NAME).exists():
            try:
                earlier._take_over(Generation.current(folder))
            except DamagedIndex:
                earlier.is_damaged = True
        return earlier

    def _take_over(self, generation: Generation) -> None:
        self.songs, self.melodies = list(index.stored_songs(generation)), index.stored_melodies(generation)
        self.ledger = Ledger.from_json(generation.read_json("sources.json.gz"), self.songs, self.encoding)
        self.song_by_key = {key: number for number, key in enumerate(self.ledger.keys)}
        self.song_by_path = {path: number for number, song in enumerate(self.songs) for path in song.paths}
        with suppress(DamagedIndex):  # the check below reports it, once the contours have been saved
            self.lyrics = index.stored_lyrics(generation)
        self.contours = index.stored_contours(generation)
        generation.check()
        self.generation = generation

    def record_for(self, job: Job, encoding: str | None) -> FileRecord | None:
        """The file's record, if reading it again would give the same."""
        file = self.ledger.files.get(job.source.path)
        now = (job.source.stamp, job.part, job.source.reader.revision, encoding)
        if not file or not file.digest or (file.stamp, file.part, file.revision, self.encoding) != now:
            return None
        if self.lyrics is None or (self.contours is None and isinstance(job.source.reader, RecordingReader)):
            return None  # they were damaged
        return file if all(file.key(song) in self.song_by_key for song in file.songs if song.usable) else None

    def recording_with(self, digest: str, revision: str) -> FileContents | None:
        """What was heard in this audio, whichever file held it."""
        if self.contours is None or not (file := self._file_by_contents.get((digest, revision))):
            return None
        [song] = file.songs
        return FileContents([SongInFile(self.melodies_of(file.key(song)), problem=song.problem)], digest, file.is_whole)

    @cached_property
    def _file_by_contents(self) -> dict[tuple[str, str], FileRecord]:
        return {(file.digest, file.revision): file for file in self.ledger.files.values()}

    def melodies_of(self, key: str) -> list[Melody]:
        if self.melodies is None or key not in self.song_by_key:
            return []
        song = self.song_by_key[key]
        first, end = self.melodies.song.searchsorted(np.array([song, song + 1], np.int32))
        return [self.melodies[number] for number in range(first, end)]

    def has_song(self, key: str, melodies: Sequence[Melody]) -> bool:
        """Whether a file that was read again, perhaps under a new name, gave the melodies that are stored."""
        stored = self.melodies_of(key)
        return 0 < len(stored) == len(melodies) and all(map(Melody.is_same_as, stored, melodies))

    def windows_to_copy(self, name: str, numbers: Ints, parameters: CompassParameters) -> EarlierWindows | None:
        """`numbers` has each new melody's number in this index, or -1."""
        is_cut_alike = name != "soundcompass" or parameters == self.compass_parameters
        if self.generation is None or not is_cut_alike or numbers.max() < 0:
            return None
        windows = index.stored_windows(self.generation, name)
        first_note = self.generation.read_array("melodies.first_note.npy")
        return EarlierWindows(windows, first_note, numbers) if windows else None

    def has_recordings_elsewhere(self, songs_dir: Path) -> bool:
        return self.generation is not None and index.stored_recordings_dir(self.generation) not in (None, songs_dir)

    def lyrics_index(self) -> LyricsIndex | None:
        is_current = self.generation and LookupTables.are_current(self.generation)
        return LyricsIndex.read(self.generation) if self.generation and is_current else None

    def holds(
        self, songs: list[Song], ledger: Ledger, skipped: object, parameters: CompassParameters, encoding: str | None
    ) -> bool:
        """Whether a new generation made of these would be the same as this one."""
        return (
            self.generation is not None
            and (songs, ledger, parameters, encoding)
            == (self.songs, self.ledger, self.compass_parameters, self.encoding)
            and all(index.windows_are_current(self.generation, name) for name in WINDOW_BUILDERS)
            and LookupTables.are_current(self.generation)
            and skipped == self.generation.read_json("skipped.json.gz")
        )
