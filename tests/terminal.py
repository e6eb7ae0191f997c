"""Runs a command in a pseudo-terminal of its own, on Linux."""

import os
import select
import subprocess
import time
from contextlib import suppress

COLUMNS, ROWS = 100, 40


class Terminal:
    """pexpect would do, but it forks, which a process with running gRPC threads does not reliably survive."""

    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        self.descriptor, theirs = os.openpty()
        settings = {"TERM": "xterm", "COLUMNS": str(COLUMNS), "LINES": str(ROWS), "PYTHONUTF8": "1"}
        environment = {**os.environ, **settings, **variables}
        command = ["setsid", "--ctty", *command]
        self.process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
        os.close(theirs)

    def press(self, keys: str) -> None:
        """Types the keys."""
        os.write(self.descriptor, keys.encode())

    def read(self, seconds: float) -> bytes:
        """The next output. It is empty if the command has ended, or writes nothing for that long."""
        with suppress(OSError):
            if select.select([self.descriptor], [], [], max(seconds, 0))[0]:
                return os.read(self.descriptor, 65_536)
        return b""

    def shows(self, text: str, seconds: float = 30) -> bool:
        """Reads until the text is written, and says whether it was in that time."""
        output, deadline = b"", time.monotonic() + seconds
        while text.encode() not in output and (more := self.read(deadline - time.monotonic())):
            output += more
        return text.encode() in output

    def close(self) -> None:
        """Ends the command, if it is still running."""
        self.process.kill()
        self.process.wait()
        os.close(self.descriptor)
