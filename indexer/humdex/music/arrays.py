"""One name for each type of array. A variable's own name gives its unit, and a docstring its shape."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Bools = NDArray[np.bool_]

Array = TypeVar("Array", bound=NDArray[Any])


def read_only(array: Array) -> Array:
    """A view of the same type as an index's arrays. A kernel that met both types would be compiled twice."""
    view = array.view()
    view.flags.writeable = False
    return view
