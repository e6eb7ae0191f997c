"""How work in a thread learns that nobody is waiting for it any more."""

from collections.abc import Callable

# Called between the steps of a long job. It raises CallerGone to end the job.
Checkpoint = Callable[[], None]


class CallerGone(Exception):
    """The caller cancelled, disconnected or ran out of time."""


def carry_on() -> None:
    """The checkpoint of a job that cannot be cancelled."""
