"""Processes that read files for an indexer, and end with it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import loky

Task = TypeVar("Task")
Result = TypeVar("Result")

_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# There is a process for each core already. The parent reports a crash, so loky need not print a stack for it.
_ENVIRONMENT = dict.fromkeys(_THREAD_COUNTS, "1") | {"PYTHONFAULTHANDLER": ""}


def may_start_processes() -> bool:
    return not multiprocessing.current_process().daemon


class Pool:
    """Its processes start with the first task."""

    def __init__(self, processes: int) -> None:
        self._workers_end, self._parents_end = multiprocessing.Pipe(duplex=False)
        # loky neither forks, which is unsafe once FAISS has threads, nor runs the caller's script again.
        self._executor = loky.ProcessPoolExecutor(
            processes, initializer=_start_worker, initargs=(self._workers_end,), env=_ENVIRONMENT
        )
        self._has_started = False

    def submit(self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        starting: AbstractContextManager[None] = nullcontext() if self._has_started else _ignoring_ctrl_c()
        self._has_started = True
        with starting:
            future: Future[Result] = self._executor.submit(function, *arguments)
        return future

    def close(self, *, kill: bool) -> None:
        with self._workers_end, self._parents_end:
            self._executor.shutdown(kill_workers=kill)


class LoneWorkers:
    """Processes that each hold one task at a time, so that a crash costs that task and no other."""

    def __init__(self, processes: int) -> None:
        self._processes = processes
        self._idle: list[Pool] = []
        self._busy: dict[Future[Any], tuple[Pool, Any]] = {}

    def run(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[tuple[Task, Result | None]]:
        """Each task as it finishes, with its result, or with None if its process died."""
        if not may_start_processes():
            yield from ((task, function(task)) for task in tasks)
            return
        waiting = list(tasks)[::-1]
        while waiting or self._busy:
            while waiting and len(self._busy) < self._processes:
                self._start(function, waiting.pop())
            future = wait(self._busy, return_when=FIRST_COMPLETED).done.pop()
            pool, task = self._busy.pop(future)
            self._idle.append(pool)
            try:
                result = future.result()
            except BrokenExecutor:
                self._idle.pop().close(kill=True)
                result = None
            if waiting:  # before the caller takes its time over the result
                self._start(function, waiting.pop())
            yield task, result

    def _start(self, function: Callable[[Task], object], task: Task) -> None:
        pool = self._idle.pop() if self._idle else Pool(1)
        try:
            self._busy[pool.submit(function, task)] = pool, task
        except BrokenExecutor:  # it died while it was idle
            pool.close(kill=True)
            self._start(function, task)

    def close(self) -> None:
        for pool, _ in self._busy.values():
            pool.close(kill=True)
        for pool in self._idle:
            pool.close(kill=False)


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
