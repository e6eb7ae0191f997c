"""The one way in which a function becomes a compiled kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from humdex.music.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., object])
Real = Any  # a 32-bit float
f32 = np.float32  # a constant of any other type would take a loop out of single precision

# Reordering sums lets loops vectorise. The flags that assume no NaN or infinity stay off.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, cache the result on disk, and release the GIL while it runs."""
    compiled: Any = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A part of a kernel that is compiled into its callers, for inner loops that cannot afford a call."""
    return cast(Function, numba.njit(forceinline=True, fastmath=_FAST_MATH, error_model="numpy")(function))


@inlined
def between(value: Real, least: float, most: float) -> Real:
    """`value` held to a range, with no branch."""
    value = value if value > f32(least) else f32(least)
    return value if value < f32(most) else f32(most)
