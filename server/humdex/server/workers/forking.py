"""What runs in the template process and in its workers."""

import gc
import os
import select
import signal
import socket
import sys
import traceback
from contextlib import suppress
from functools import partial
from typing import NoReturn

import psutil

# What jobs need is imported here once, and not by each worker while a caller waits.
import humdex.api.stream_session
import humdex.server.encoding  # noqa: F401
from humdex.api.opening import open_searcher
from humdex.api.searcher import Searcher
from humdex.errors import HumdexError
from humdex.errors.cancellation import CallerGone, Checkpoint
from humdex.errors.refusal import Refusal
from humdex.indexer.index import current_generation
from humdex.server.errors import ServeError, WorkerFault, origin_of
from humdex.server.freed_memory import release_compiler_code, return_freed_memory, return_large_blocks_when_freed
from humdex.server.json_log import log_to_stderr
from humdex.server.workers.channel import ProcessGone, receive, send
from humdex.server.workers.jobs import Answer, Job
from humdex.server.workers.template import Load
from humdex.server.workers.worker import Greeting
from humdex.v1 import search_pb2 as pb


def run_template() -> None:
    """Until the front closes its socket."""
    log_to_stderr("warning")
    return_large_blocks_when_freed()
    signal.signal(signal.SIGCHLD, _reap_workers)
    forker = _Forker(socket.socket(fileno=sys.stdin.fileno()))
    while descriptors := socket.recv_fds(forker.control, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as front, suppress(ProcessGone):
            try:
                forker.answer(front, receive(front))
            except HumdexError as error:
                send(front, ServeError(str(error)))
            except Exception as error:
                send(front, _fault_of(error))


class _Forker:
    def __init__(self, control: socket.socket) -> None:
        self.control = control
        self._searcher: Searcher | None = None

    def answer(self, front: socket.socket, load: Load | None) -> None:
        if load and not (self._searcher and self._searcher.index.generation == current_generation(load.index_dir)):
            self._searcher = open_searcher(load.index_dir, load.limits, partial(send, front))
            return_freed_memory()
        if self._searcher is None:
            raise ServeError("no index is loaded")
        if load and load.served_generation == self._searcher.index.generation:
            send(front, None)
            return
        shared_bytes = psutil.Process().memory_info().rss
        if os.fork() == 0:
            os.dup2(
                os.open(os.devnull, os.O_RDONLY), self.control.fileno()
            )  # or requests would pile up once the template is gone
            _work(front, self._searcher, shared_bytes)
        if load:
            release_compiler_code()  # only now, so as not to hold up the start


def _work(front: socket.socket, searcher: Searcher, shared_bytes: int) -> NoReturn:
    """Until the front closes the socket. Anything that it sends during a job means that the caller has gone."""
    arrivals = select.poll()
    arrivals.register(front, select.POLLIN)

    def checkpoint() -> None:
        if arrivals.poll(0):
            raise CallerGone

    def do(job: Job | None) -> None:
        if job:
            send(front, _outcome(job, searcher, checkpoint))

    try:
        gc.freeze()  # A collection would write to every object that is shared with the template, and so copy it.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        send(front, Greeting(os.getpid(), searcher.get_info(pb.GetInfoRequest()), shared_bytes))
        while True:
            do(receive(front))
    finally:
        os._exit(0)


def _outcome(job: Job, searcher: Searcher, checkpoint: Checkpoint) -> Answer | Exception:
    try:
        return job(searcher, checkpoint)
    except (Refusal, CallerGone) as error:
        return error
    except Exception as error:
        return _fault_of(error)


def _fault_of(error: Exception) -> WorkerFault:
    return WorkerFault("".join(traceback.format_exception(error)), origin_of(error))


def _reap_workers(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
