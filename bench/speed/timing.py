"""The time of one call."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def timed(
    work: Callable[..., Result], *arguments: object, clock: Callable[[], float] = time.perf_counter
) -> tuple[Result, float]:
    """The result, and the milliseconds that it took."""
    began = clock()
    return work(*arguments), 1000 * (clock() - began)
