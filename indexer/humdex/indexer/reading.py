"""Reading many files on every core, so that no file can stop the rest."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import loky
import xxhash

from humdex.formats.errors import UnusableFile
from humdex.formats.reader import SongInFile
from humdex.indexer.collection.sources import READ_ERRORS, Source, SourceReader, cause_of, made_distinct
from humdex.indexer.errors import IndexerError
from humdex.music.cores import CORES, memory_limit_bytes

FEWEST_NOTES = 4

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
    if not jobs or multiprocessing.current_process().daemon:  # which may start no processes
        return 1
    worth_starting = sum(job.source.reader.typical_cpu_seconds for job in jobs) / _PROCESS_START_SECONDS
    fitting = _POOL_SHARE_OF_MEMORY * memory_limit_bytes() / max(job.source.reader.process_memory_bytes for job in jobs)
    return max(1, int(min(CORES, len(jobs), worth_starting, fitting)))


def read_in_processes(jobs: Sequence[Job], encoding: str | None, processes: int) -> Iterator[FileContents]:
    size = max(1, len(jobs) // (processes * _BATCHES_PER_PROCESS))
    batches = [jobs[start : start + size] for start in range(0, len(jobs), size)]
    futures = []
    workers_end, parents_end = multiprocessing.Pipe(duplex=False)
    # loky neither forks, which is unsafe once FAISS has threads, nor runs the caller's script again, as spawning does.
    pool = loky.ProcessPoolExecutor(processes, initializer=_start_worker, initargs=(workers_end,))
    with workers_end, parents_end:
        try:
            with _ignoring_ctrl_c():
                futures = [pool.submit(_read_batch, batch, encoding) for batch in batches]
            while futures:
                yield from futures.pop(0).result()
        except BrokenExecutor as error:
            raise IndexerError(
                "A process that reads files crashed or was killed, perhaps for lack of memory. Nothing was changed."
            ) from error
        finally:
            pool.shutdown(kill_workers=bool(futures))


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Processes started meanwhile inherit this, and so print no traceback if Ctrl-C comes during their imports."""
    with ExitStack() as restoring:
        # A handler that is not Python's usual one belongs to the host, and might not be restored faithfully.
        is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if is_usual and threading.current_thread() is threading.main_thread():
            restoring.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def _start_worker(from_parent: Connection) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            from_parent.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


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
    try:
        data = files.read(job.source)
    except READ_ERRORS as error:
        return FileContents([SongInFile((), problem=cause_of(error))])
    try:
        songs = [_without_short_melodies(song) for song in reader.read(data, job.part, encoding)]
    except UnusableFile as error:
        songs = [SongInFile((), problem=str(error))]
    labels = made_distinct([song.label for song in songs]) if len(songs) > 1 else [""]
    songs = [song._replace(label=label) for song, label in zip(songs, labels, strict=True)]
    return FileContents(songs, xxhash.xxh3_128_hexdigest(data), bool(data) and reader.is_whole(data))


def _without_short_melodies(song: SongInFile) -> SongInFile:
    melodies = [melody for melody in song.melodies if len(melody) >= FEWEST_NOTES]
    problem = f"its melody has fewer than {FEWEST_NOTES} notes" if song.melodies and not melodies else song.problem
    return song._replace(melodies=melodies, problem=problem)
