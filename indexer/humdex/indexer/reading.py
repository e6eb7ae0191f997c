"""Reading many files on every core, so that no file can stop the rest."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import xxhash

from humdex import formats
from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import read_midi
from humdex.formats.parts.melody_choice import choose_melodies
from humdex.formats.titles import own_title
from humdex.indexer.collection.sources import Source, SourceReader, cause_of
from humdex.indexer.errors import IndexerError
from humdex.music.cores import CORES
from humdex.music.melody import Melody

FEWEST_NOTES = 4

# Fewer files than this are read sooner than a process starts.
_FILES_PER_PROCESS = 300
_MOST_PROCESSES = 61  # the limit on Windows
_BATCHES_PER_PROCESS = 40


class Job(NamedTuple):
    """A file to read, and the part that the user named as its melody, if any."""

    source: Source
    part: str


class Reading(NamedTuple):
    """What a file gave. With no melodies, `problem` is the cause. With no digest, another try may go better."""

    digest: str = ""
    title: str = ""
    problem: str = ""
    melodies: Sequence[Melody] = ()


@cache
def reader_revision() -> str:
    """Changes with any of the code that turns a file into a `Reading`, so that older readings are not reused."""
    code = b"".join(file.read_bytes() for file in sorted(Path(formats.__file__).parent.rglob("*.py")))
    return xxhash.xxh3_64_hexdigest(code)


def read_all(jobs: Sequence[Job], encoding: str | None) -> Iterator[Reading]:
    """One reading for each job, in order."""
    processes = min(CORES, len(jobs) // _FILES_PER_PROCESS, _MOST_PROCESSES)
    return read_in_processes(jobs, encoding, processes) if processes > 1 else _read_here(jobs, encoding)


def read_in_processes(jobs: Sequence[Job], encoding: str | None, processes: int) -> Iterator[Reading]:
    """If a process dies, the files that it may have held are read one at a time, and only the culprit is lost."""
    batch_size = max(1, len(jobs) // (processes * _BATCHES_PER_PROCESS))
    done = suspects_end = 0
    while done < len(jobs):
        singly = done < suspects_end
        size, end = (1, suspects_end) if singly else (batch_size, len(jobs))
        # Forking is unsafe once FAISS has started its threads.
        pool = ProcessPoolExecutor(1 if singly else processes, multiprocessing.get_context("spawn"), _start_worker)
        if singly and pool.submit(int).exception():
            raise IndexerError("The processes that read MIDI files cannot start. Any earlier index is unchanged.")
        try:
            batches = [jobs[start : start + size] for start in range(done, end, size)]
            with _ignoring_ctrl_c():
                results = pool.map(_read_batch, batches, [encoding] * len(batches))
            for readings in results:
                done += len(readings)
                yield from readings
        except BrokenProcessPool:
            if singly:
                done += 1
                yield Reading(problem="it crashed the reader")
            else:
                suspects_end = min(len(jobs), done + batch_size)
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Processes started meanwhile inherit this, and so print no traceback if Ctrl-C comes during their imports."""
    with ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():
            restoring.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _read_batch(jobs: Sequence[Job], encoding: str | None) -> list[Reading]:
    return list(_read_here(jobs, encoding))


def _read_here(jobs: Sequence[Job], encoding: str | None) -> Iterator[Reading]:
    with SourceReader() as reader:
        for job in jobs:
            try:
                yield _read(reader.read(job.source), job.part, encoding)
            except Exception as error:
                yield Reading(problem=cause_of(error))


def _read(data: bytes, part: str, encoding: str | None) -> Reading:
    digest = xxhash.xxh3_128_hexdigest(data)
    problem = ""
    try:
        midi = read_midi(data)
        try:
            melodies = choose_melodies(midi, part)
        except UnusableFile as error:
            problem, melodies = f"{error}, so its melody was chosen automatically", choose_melodies(midi)
    except UnusableFile as error:
        return Reading(digest, problem=str(error))
    melodies = [melody for melody in melodies if len(melody) >= FEWEST_NOTES]
    if not melodies:
        return Reading(digest, problem=f"its melody has fewer than {FEWEST_NOTES} notes")
    return Reading(digest, own_title(midi, encoding), problem, melodies)
