"""A digest of everything that numba compiles into a kernel, wherever it is defined.

Comments, line numbers and whatever else the kernel's file holds are left out, so changing them compiles nothing.
"""

import enum
import hashlib
import pickle
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType

import numba
import numpy as np
from numba.core import config, types
from numba.core.dispatcher import Dispatcher

_KNOWN_BY_VERSION = {"numba", "numpy", *sys.stdlib_module_names} - {"__main__"}


def fingerprint(kernel: Dispatcher, argument_types: tuple[types.Type, ...]) -> bytes:
    compiler = sys.version, numba.__version__, np.__version__, vars(config)["BOUNDSCHECK"]
    return hashlib.sha256(repr(_describe((compiler, argument_types, kernel), (), ())).encode()).digest()


def _describe(value: object, names: tuple[str, ...], parents: tuple[object, ...]) -> object:
    """Nested lists whose repr is the same in every process. `names` are those that the code at hand looks up."""
    if any(value is parent for parent in parents):
        return "recursion"

    def each(*values: object, names: tuple[str, ...] = names) -> list[object]:
        return [_describe(inner, names, (*parents, value)) for inner in values]

    match value:
        case Dispatcher():
            return each(value.py_func, value.targetoptions)
        case ModuleType() if _is_known_by_version(value.__name__):
            return value.__name__
        case ModuleType():
            return each(_looked_up(names, vars(value)))
        case FunctionType() if not _is_known_by_version(value.__module__):
            names = tuple(_names_in(value.__code__))
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            return each(value.__code__, value.__defaults__, enclosed, _looked_up(names, value.__globals__), names=names)
        case CodeType():
            return each(value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, value.co_varnames)
        case types.Type():  # A named tuple's type is printed without its fields.
            return each(str(value), getattr(value, "instance_class", None), getattr(value, "types", None))
        case enum.EnumType():
            return each(value.__qualname__, dict[str, object](value.__members__))
        case type():
            fields = getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
            return each(value.__module__, value.__qualname__, fields)
        case tuple() | list():
            return each(type(value), *value) if hasattr(value, "_fields") else each(*value)
        case dict():
            return each(*value.items())
        case set() | frozenset():
            return sorted(each(*value), key=repr)
        case _:
            return pickle.dumps(value)


def _is_known_by_version(module_name: str) -> bool:
    return module_name.partition(".")[0] in _KNOWN_BY_VERSION


def _looked_up(names: tuple[str, ...], namespace: dict[str, object]) -> dict[str, object]:
    return {name: namespace[name] for name in names if name in namespace}


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
