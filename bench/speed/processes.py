"""Runs the real `humdex` command, and watches its time and memory."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

HUMDEX = Path(sys.executable).with_name("humdex")
_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("HUMDEX_")}


def run(*arguments: object) -> None:
    process = subprocess.run([HUMDEX, *map(str, arguments)], env=_ENVIRONMENT, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(f"humdex {arguments[0]} failed: {process.stderr}")


@dataclass(frozen=True)
class Cost:
    """Of a command and its workers together."""

    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def cost_of(*arguments: object) -> Cost:
    """Memory is read 20 times a second."""
    before, peak_bytes = os.times(), 0
    process = psutil.Popen([HUMDEX, *map(str, arguments)], env=_ENVIRONMENT, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, str(arguments))
    after = os.times()
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(after.elapsed - before.elapsed, cpu_seconds, peak_bytes / 1e6)


def has_ended(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@dataclass(frozen=True)
class Server:
    address: str
    url: str
    ready_seconds: float
    process: psutil.Process

    @property
    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self) -> float:
        """Of all its processes, with those that have ended."""
        return sum(sum(member.cpu_times()[:4]) for member in self.family)

    def resident_megabytes(self) -> float:
        """A page that several of its processes share counts once."""
        resident_bytes = 0
        for member in self.family:
            with suppress(psutil.NoSuchProcess):
                resident_bytes += member.memory_full_info().pss if psutil.LINUX else member.memory_info().rss
        return resident_bytes / 1e6


@contextmanager
def serving(index: Path, *, http: bool = False, log: Path | None = None) -> Iterator[Server]:
    """`log` gets the line for each request, which is otherwise turned off."""
    level = "info" if log else "warning"
    command = [str(HUMDEX), "serve", str(index), "--port=0", f"--log-level={level}", *["--http-port=0"] * http]
    began = time.perf_counter()
    with (
        log.open("w") if log else nullcontext() as stderr,
        subprocess.Popen(command, env=_ENVIRONMENT, stdout=subprocess.PIPE, stderr=stderr, text=True) as process,
    ):
        try:
            announced = {}
            for line in process.stdout or ():
                label, _, announced[label] = line.strip().partition(": ")
                if label == ("Page" if http else "gRPC"):
                    break
            else:
                raise RuntimeError("humdex serve ended before it was ready")
            ready_seconds = time.perf_counter() - began
            yield Server(announced["gRPC"], announced.get("Page", ""), ready_seconds, psutil.Process(process.pid))
        finally:
            process.terminate()
