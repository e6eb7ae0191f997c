"""Building an index from a folder, or bringing one up to date."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from humdex.formats.text_encoding import checked_encoding
from humdex.formats.titles import best_title
from humdex.indexer import index
from humdex.indexer.collection.song_list import Listing, read_song_list
from humdex.indexer.collection.sources import MIDI_EXTENSIONS, Collection, Skipped, Source, find_sources
from humdex.indexer.earlier_index import EarlierIndex, FileRecord
from humdex.indexer.errors import DamagedIndex, IndexerError
from humdex.indexer.inspection.description import Description
from humdex.indexer.reading import Job, read_all, reader_revision
from humdex.indexer.store.catalogue import Catalogue, Song
from humdex.indexer.store.generation import MANIFEST_NAME, Generation, sole_writer
from humdex.indexer.windows.soundcompass import CompassParameters
from humdex.music.melody import Melody, MelodyTable

# Called with the name of a stage, the steps done and the steps in all.
OnProgress = Callable[[str, int, int], object]


@dataclass(frozen=True)
class BuildSummary:
    """The index as it now is, and what this run did. `written` is false if it was up to date already."""

    index: Description
    written: bool
    files_read: int
    files_removed: int
    other_files: Counter[str]
    warnings: list[str]


def build_index(
    songs_dir: str | PathLike[str],
    index_dir: str | PathLike[str],
    *,
    encoding: str | None = None,
    compass_changes: Mapping[str, Any] | None = None,
    on_progress: OnProgress = lambda stage, done, total: None,
) -> BuildSummary:
    """Make the index in `index_dir` match the MIDI files under `songs_dir`. Raises `IndexerError`.

    `encoding` is that of text which is not UTF-8, or "auto". `compass_changes` sets fields of `CompassParameters`.
    What is not given stays as the index has it. Large collections are read in spawned processes, so a script
    that calls this needs the usual `if __name__ == "__main__"` guard.
    """
    songs_dir, index_dir = Path(songs_dir), Path(index_dir)
    collection = find_sources(songs_dir, leave_out=index_dir)
    if not collection.sources:
        raise _no_songs(songs_dir, collection.unreadable)
    with _explaining_write_errors(index_dir), sole_writer(index_dir):
        warnings = []
        try:
            earlier = EarlierIndex.open(index_dir)
        except DamagedIndex:
            earlier = EarlierIndex.settings_only(index_dir)
            warnings.append("The index was damaged, so it has been built afresh.")
        encoding = earlier.encoding if encoding is None else checked_encoding(encoding)
        try:
            parameters = replace(earlier.compass_parameters, **(compass_changes or {}))
        except ValueError as error:
            raise IndexerError(str(error)) from None
        listings: dict[str, Listing] = {}
        if collection.song_list:
            listings, unused = read_song_list(collection.song_list, collection.sources, encoding)
            warnings += unused

        records, melodies_read, files_read = _read(collection.sources, listings, earlier, encoding, on_progress)
        skipped = _skipped(collection, records)
        songs, keys = _songs(collection.sources, records, listings, encoding)
        if not songs:
            raise _no_songs(songs_dir, skipped)
        warnings += [
            f"{path}: {record.problem}." for path, record in records.items() if record.usable and record.problem
        ]

        catalogue = Catalogue.of(songs)
        ledger = {"reader": reader_revision(), "files": records, "songs": keys}
        skipped_json = [each._asdict() for each in skipped]
        generation = earlier.generation
        if not generation or not earlier.holds(catalogue, records, skipped_json, parameters, encoding):
            generation = Generation(index_dir)
            melodies = MelodyTable.of_songs([melodies_read.pop(key, ()) or earlier.melodies_of(key) for key in keys])
            index.store_songs(generation, catalogue, melodies, parameters)
            generation.write_json("sources.json.gz", ledger)
            generation.write_json("skipped.json.gz", skipped_json)
            generation.facts.update(encoding=encoding, files=sum(record.usable for record in records.values()))
            del melodies
            _cut_windows(generation, parameters, on_progress)
            generation.make_current()
        summary = BuildSummary(
            index=Description.of(generation),
            written=generation is not earlier.generation,
            files_read=files_read,
            files_removed=len(earlier.records.keys() - records.keys()),
            other_files=collection.other_files,
            warnings=warnings,
        )
        del earlier  # Windows cannot remove its files while they are mapped.
        return summary


def _read(
    sources: Sequence[Source],
    listings: Mapping[str, Listing],
    earlier: EarlierIndex,
    encoding: str | None,
    on_progress: OnProgress,
) -> tuple[dict[str, FileRecord], dict[str, Sequence[Melody]], int]:
    """A record for every file, the melodies of those that had to be read, and how many those were."""
    records, jobs = {}, []
    for source in sources:
        job = Job(source, listings.get(source.path, Listing()).part)
        if record := earlier.record_for(job, encoding):
            records[source.path] = record
        else:
            jobs.append(job)
    melodies = {}
    for done, (reading, job) in enumerate(zip(read_all(jobs, encoding), jobs, strict=True), 1):
        record = FileRecord(
            job.source.stamp, job.part, reading.digest, bool(reading.melodies), reading.title, reading.problem
        )
        records[job.source.path], melodies[record.key] = record, reading.melodies
        on_progress("Reading files", done, len(jobs))
    return records, melodies, len(jobs)


def _skipped(collection: Collection, records: Mapping[str, FileRecord]) -> list[Skipped]:
    unusable = [Skipped(path, record.problem) for path, record in records.items() if not record.usable]
    return sorted(collection.unreadable + unusable)


def _songs(
    sources: Sequence[Source], records: Mapping[str, FileRecord], listings: Mapping[str, Listing], encoding: str | None
) -> tuple[list[Song], list[str]]:
    """One song for each distinct file, and the key of its melodies."""
    copies: dict[str, list[Source]] = {}
    for source in sources:
        if (record := records[source.path]).usable:
            copies.setdefault(record.digest, []).append(source)
    songs, keys = [], []
    for same in copies.values():
        path, *other_paths = paths = [source.path for source in same]
        listed_path = next((each for each in paths if each in listings), path)
        listing, record = listings.get(listed_path, Listing()), records[listed_path]
        title = listing.title or best_title(record.title, same[0].raw_path, encoding)
        songs.append(Song(path, title, listing.artist, listing.link, listing.id, tuple(other_paths)))
        keys.append(record.key)
    return songs, keys


def _cut_windows(generation: Generation, parameters: CompassParameters, on_progress: OnProgress) -> None:
    """Windows are always cut afresh, so an index that has been updated is the same as one built at once."""
    # Mapped melodies have the types that the kernels meet when serving, and cost no memory of their own.
    melodies = index.stored_melodies(generation)
    for done, name in enumerate(index.WINDOW_REVISIONS):
        on_progress("Cutting windows", done, len(index.WINDOW_REVISIONS))
        index.store_windows(generation, name, index.build_windows(name, melodies, parameters))


def _no_songs(songs_dir: Path, skipped: Sequence[Skipped]) -> IndexerError:
    if (songs_dir / MANIFEST_NAME).exists():
        cause = f"{songs_dir} is an index. The folder of songs comes first: humdex index SONGS_DIR INDEX_DIR"
    elif skipped:
        causes = "; ".join(f"{path}: {cause}" for path, cause in skipped[:5])
        more = f"; and {len(skipped) - 5:,} more" if len(skipped) > 5 else ""
        cause = f"No file in {songs_dir} gave a melody ({causes}{more})"
    else:
        cause = f"{songs_dir} holds no {', '.join(MIDI_EXTENSIONS)} files"
    return IndexerError(f"{cause}. Nothing was changed.")


@contextmanager
def _explaining_write_errors(index_dir: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename and Path(error.filename) != index_dir else ""
        raise IndexerError(
            f"Could not index into {index_dir}: {error.strerror or error}{where}. Any earlier index there is unchanged."
        ) from error
