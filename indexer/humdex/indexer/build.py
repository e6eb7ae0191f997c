"""Building an index from a folder, or bringing one up to date."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import xxhash

from humdex.formats.registry import extensions
from humdex.formats.text_encoding import checked_encoding
from humdex.indexer import index
from humdex.indexer.collection.sources import Skipped, find_sources
from humdex.indexer.earlier_index import EarlierIndex
from humdex.indexer.errors import IndexerError, LargeRemoval
from humdex.indexer.inspection.description import Description
from humdex.indexer.ledger import Ledger
from humdex.indexer.lookup.tables import LookupTables
from humdex.indexer.reading import OnProgress
from humdex.indexer.removals import large_removal, lost_details, some_of, songs_missing
from humdex.indexer.store.catalogue import Catalogue
from humdex.indexer.store.generation import MANIFEST_NAME, Generation, sole_writer
from humdex.indexer.store.journal import Journal
from humdex.indexer.transcribing import Transcriber
from humdex.indexer.update import Update
from humdex.indexer.windows.registry import WINDOW_BUILDERS
from humdex.indexer.windows.soundcompass import CompassParameters


@dataclass(frozen=True)
class BuildSummary:
    """The index as it now is, and what this run did. `written` is false if it was up to date already."""

    index: Description
    written: bool
    files_read: int
    recordings_transcribed: int
    files_removed: int
    songs_added: int  # one that was moved or edited is neither added nor removed
    songs_removed: int
    other_files: Counter[str]
    warnings: list[str]


def build_index(
    songs_dir: str | PathLike[str],
    index_dir: str | PathLike[str],
    *,
    encoding: str | None = None,
    skip_recordings: bool | None = None,
    compass_changes: Mapping[str, Any] | None = None,
    allow_removals: bool | Callable[[str], bool] = False,
    on_progress: OnProgress = lambda stage, done, total: None,
) -> BuildSummary:
    """Make the index in `index_dir` match the songs under `songs_dir`. Raises `IndexerError`.

    `encoding` is that of text which is not UTF-8, or "auto". `compass_changes` sets fields of `CompassParameters`.
    `skip_recordings` leaves audio files out. What is not given stays as the index has it.
    Songs that cannot be read just now are kept, with a warning.
    An update that would remove many songs raises `LargeRemoval`, unless `allow_removals` is true, or is a function
    that returns true when told what would go.
    """
    songs_dir, index_dir = Path(songs_dir), Path(index_dir)
    settings = EarlierIndex.settings_only(index_dir)
    encoding = settings.encoding if encoding is None else checked_encoding(encoding)
    skip_recordings = settings.skips_recordings if skip_recordings is None else skip_recordings
    collection = find_sources(songs_dir, leave_out=index_dir, encoding=encoding)
    if skip_recordings:
        collection.leave_out_recordings()
    if not collection.sources:
        raise _no_songs(songs_dir, collection.unreadable, skip_recordings)
    with _explaining_write_errors(index_dir), sole_writer(index_dir):
        earlier = EarlierIndex.open(index_dir)
        try:
            parameters = replace(earlier.compass_parameters, **(compass_changes or {}))
        except ValueError as error:
            raise IndexerError(str(error)) from None
        place, journal = songs_dir.resolve(), Journal(index_dir)
        ledger = Ledger(folder=xxhash.xxh3_64_hexdigest(os.fsencode(place)))
        update = Update(earlier, encoding, ledger, Transcriber(earlier, journal))
        update.gather(collection, on_progress)
        if update.faults and not update.songs:
            raise _own_fault(update.faults, "Nothing was changed.")
        if not update.songs:
            raise _no_songs(songs_dir, update.skipped, skip_recordings)
        gone = songs_missing(earlier.songs, earlier.ledger, update.ledger)
        removal = large_removal(gone, len(earlier.songs))
        removal = removal or lost_details(earlier.ledger, update.ledger, update.song_lists)
        if removal and not (allow_removals(removal) if callable(allow_removals) else allow_removals):
            raise LargeRemoval(
                f"{removal} Nothing was changed. If {songs_dir} is as you mean it to be, "
                "add --allow-removals (in Python, allow_removals=True)."
            )

        skipped = [each._asdict() for each in update.skipped]
        generation = earlier.generation
        is_same = earlier.holds(update.songs, update.ledger, skipped, parameters, encoding)
        is_same &= skip_recordings == earlier.skips_recordings and not earlier.has_recordings_elsewhere(place)
        if not generation or not is_same:
            generation = Generation(index_dir)
            _store_music(generation, update, parameters, on_progress)
            index.store_recordings(generation, update.songs, update.contours(), place)
            generation.write_json("sources.json.gz", update.ledger.to_json())
            generation.write_json("skipped.json.gz", skipped)
            generation.facts.update(encoding=encoding, files=sum(len(song.paths) for song in update.songs))
            generation.facts.update(skips_recordings=skip_recordings)
            generation.make_current()
        digests = {file.digest for file in ledger.files.values()}
        journal.clear(digests, others_may_return=bool(collection.hollow or collection.unreadable))
        if update.faults:
            raise _own_fault(update.faults, "Their earlier songs are kept, and the other files are indexed.")
        repair = ["The index was damaged, so it has been built afresh."] if earlier.is_damaged else []
        return BuildSummary(
            index=Description.of(generation),
            written=generation is not earlier.generation,
            files_read=update.files_read,
            recordings_transcribed=update.transcriber.transcribed,
            files_removed=len(earlier.ledger.files.keys() - update.ledger.files.keys()),
            songs_added=len(songs_missing(update.songs, update.ledger, earlier.ledger)),
            songs_removed=len(gone),
            other_files=collection.other_files,
            warnings=repair + update.warnings,
        )


def _store_music(
    generation: Generation, update: Update, parameters: CompassParameters, on_progress: OnProgress
) -> None:
    melodies, earlier_numbers = update.take_melodies()
    lyrics = update.lyrics()
    index.store_songs(generation, Catalogue.of(update.songs), lyrics, melodies, parameters)
    LookupTables.of(update.songs, lyrics, update.earlier.lyrics_index()).write(generation)
    # Read-only arrays are the type that the kernels meet when serving, so each kernel is compiled only once.
    for array in (*vars(melodies.notes).values(), melodies.first_note, melodies.song):
        array.flags.writeable = False
    for done, (name, builder) in enumerate(WINDOW_BUILDERS.items()):
        on_progress("Cutting windows", done, len(WINDOW_BUILDERS))
        earlier = update.earlier.windows_to_copy(name, earlier_numbers, parameters)
        index.store_windows(generation, name, builder.build(melodies, parameters, earlier))


def _own_fault(faults: Sequence[str], outcome: str) -> IndexerError:
    return IndexerError(
        f"A fault in humdex, not in the songs, kept files from being read ({some_of(faults)}). {outcome}"
    )


def _no_songs(songs_dir: Path, skipped: Sequence[Skipped], skips_recordings: bool) -> IndexerError:
    if (songs_dir / MANIFEST_NAME).exists():
        cause = f"{songs_dir} is an index. The folder of songs comes first: humdex index SONGS_DIR INDEX_DIR"
    elif skipped:
        causes = some_of([f"{path}: {cause}" for path, cause in skipped])
        cause = f"No file in {songs_dir} gave a melody ({causes})"
    elif skips_recordings:
        cause = f"{songs_dir} holds no written songs, and recordings are left out without --read-recordings"
    else:
        cause = f"{songs_dir} holds no {', '.join(extensions())} files"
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
