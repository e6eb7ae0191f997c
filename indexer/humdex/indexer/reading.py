"""Reading many files of written music on every core, so that no file can stop the rest."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import NamedTuple

import xxhash

from humdex.formats.errors import UnusableFile
from humdex.formats.reader import Reader, SongInFile
from humdex.indexer.collection.sources import READ_ERRORS, Source, SourceReader, cause_of, made_distinct
from humdex.indexer.errors import IndexerError
from humdex.indexer.workers import Pool, may_start_processes
from humdex.music.cores import CORES, memory_limit_bytes

FEWEST_NOTES = 4

# Called with the name of a stage, the work done and the work in all.
OnProgress = Callable[[str, int, int], object]

_PROCESS_START_SECONDS = 0.6  # less work than this is done sooner than a process starts
_POOL_SHARE_OF_MEMORY = 0.5  # the rest is for the melodies that the pool sends back
_BATCHES_PER_PROCESS = 40  # more share the work out more evenly, and each costs a round trip


class Job(NamedTuple):
    """A file to read, and the part that the user named as its melody, if any."""

    source: Source
    part: str


class FileContents(NamedTuple):
    """What a file gave. One that gave nothing has a single song with no melodies, which holds the cause."""

    songs: Sequence[SongInFile]
    digest: str = ""  # empty if the bytes could not be had, so that another try may go better
    is_whole: bool = False
    fault: str = ""  # what went wrong in humdex itself; there are then no songs


def read_all(jobs: Sequence[Job], encoding: str | None) -> Iterator[FileContents]:
    """The contents of each job's file, in order."""
    processes = processes_for(jobs)
    return read_in_processes(jobs, encoding, processes) if processes > 1 else _read_here(jobs, encoding)


def processes_for(jobs: Sequence[Job]) -> int:
    if not jobs or not may_start_processes():
        return 1
    worth_starting = sum(job.source.reader.typical_cpu_seconds for job in jobs) / _PROCESS_START_SECONDS
    fitting = _POOL_SHARE_OF_MEMORY * memory_limit_bytes() / max(job.source.reader.process_memory_bytes for job in jobs)
    return max(1, int(min(CORES, len(jobs), worth_starting, fitting)))


def read_in_processes(jobs: Sequence[Job], encoding: str | None, processes: int) -> Iterator[FileContents]:
    size = max(1, len(jobs) // (processes * _BATCHES_PER_PROCESS))
    batches = [jobs[start : start + size] for start in range(0, len(jobs), size)]
    pool, futures = Pool(processes), []
    try:
        for batch in batches:
            futures.append(pool.submit(_read_batch, batch, encoding))
        while futures:
            yield from futures.pop(0).result()
    except BrokenExecutor as error:
        raise IndexerError(
            "A process that reads files crashed or was killed, perhaps for lack of memory. Nothing was changed."
        ) from error
    finally:
        pool.close(kill=bool(futures))


def _read_batch(jobs: Sequence[Job], encoding: str | None) -> list[FileContents]:
    return list(_read_here(jobs, encoding))


def _read_here(jobs: Sequence[Job], encoding: str | None) -> Iterator[FileContents]:
    with SourceReader() as files:
        for job in jobs:
            try:
                yield _read(files, job, encoding)
            except Exception as error:
                yield FileContents([], fault=repr(error))


def _read(files: SourceReader, job: Job, encoding: str | None) -> FileContents:
    reader = job.source.reader
    assert isinstance(reader, Reader)
    try:
        data = files.read(job.source)
    except READ_ERRORS as error:
        return FileContents([SongInFile((), problem=cause_of(error))])
    try:
        songs = [without_short_melodies(song) for song in reader.read(data, job.part, encoding)]
    except UnusableFile as error:
        songs = [SongInFile((), problem=str(error))]
    labels = made_distinct([song.label for song in songs]) if len(songs) > 1 else [""]
    songs = [song._replace(label=label) for song, label in zip(songs, labels, strict=True)]
    return FileContents(songs, xxhash.xxh3_128_hexdigest(data), bool(data) and reader.is_whole(data))


def without_short_melodies(song: SongInFile) -> SongInFile:
    melodies = [melody for melody in song.melodies if len(melody) >= FEWEST_NOTES]
    problem = f"its melody has fewer than {FEWEST_NOTES} notes" if song.melodies and not melodies else song.problem
    return song._replace(melodies=melodies, problem=problem)
