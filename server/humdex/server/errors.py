"""Why a server cannot start, and what went wrong in one."""

from traceback import walk_tb

from humdex.errors import HumdexError


class ServeError(HumdexError):
    """A setting that cannot work. The message says what to change."""


class WorkerFault(Exception):
    """An unexpected error in another process. Its text is the traceback there."""

    def __init__(self, traceback: str, origin: object) -> None:
        super().__init__(traceback, origin)
        self.origin = origin

    def __str__(self) -> str:
        return str(self.args[0])


def origin_of(error: BaseException) -> object:
    """What a fault is known by: its type and its place in the code, since its text can differ each time."""
    if isinstance(error, WorkerFault):
        return error.origin
    places = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
    return type(error).__qualname__, *places[-1:]
