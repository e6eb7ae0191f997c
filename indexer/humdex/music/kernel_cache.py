"""Keeps compiled kernels on disk. Whatever is wrong with the disk or a file, the only cost is a compilation.

numba's own cache fails without a writable folder, runs damaged machine code, and notices changes only in a kernel's own
file. Here a file is a checksum and then numba's serialised kernel. The checksum also covers the kernel's fingerprint,
so one comparison rejects both a damaged file and a stale one.
"""

import hashlib
import pickle
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numba.cpython.hashing
from numba.core import config, serialize, sigutils
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime.nrt import rtsys
from numba.misc.appdirs import AppDirs

from humdex.music.kernel_fingerprint import fingerprint

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):
    """Stands in for the cache of one numba dispatcher, which calls it once for each signature."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Loading needs only numba's run time. Refreshing the context would import the whole compiler, as a miss does.
        rtsys.initialize(target_context)
        for path in self._paths(sig):
            with suppress(Exception):
                stored = path.read_bytes()
                checksum, compiled = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == self._checksum(sig, compiled):
                    _trace("loaded from", path)
                    return CompileResult._rebuild(target_context, *pickle.loads(compiled))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        for path in self._paths(sig):
            with suppress(Exception):
                compiled = serialize.dumps(cres._reduce())
                _write_whole(path, self._checksum(sig, compiled) + compiled)
                _trace("saved to", path)
                return

    def _checksum(self, signature: Any, compiled: bytes) -> bytes:
        argument_types, _ = sigutils.normalize_signature(signature)
        return hashlib.sha256(fingerprint(self._kernel, argument_types) + compiled).digest()

    def _paths(self, signature: Any) -> list[Path]:
        """Builds that are in use side by side have different names. An edited kernel replaces its older self."""
        function = self._kernel.py_func
        argument_types, _ = sigutils.normalize_signature(signature)
        processor = self._kernel.targetctx.codegen().magic_tuple()
        build = repr((argument_types, processor, sys.implementation.cache_tag, numba.__version__))
        name = f"{function.__module__}.{function.__name__}.{hashlib.sha256(build.encode()).hexdigest()[:12]}.kernel"
        return [folder / name for folder in _folders(Path(function.__code__.co_filename))]


def _folders(source: Path) -> list[Path]:
    if chosen := vars(config)["CACHE_DIR"]:  # NUMBA_CACHE_DIR
        return [Path(chosen)]
    users_own = Path(AppDirs("humdex", appauthor=False).user_cache_dir)
    # For a user with no home, "~" stays as it is, and would be a folder in the working directory.
    return [folder for folder in (source.parent / "__pycache__", users_own / "kernels") if folder.is_absolute()]


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex[:8]}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _trace(event: str, path: Path) -> None:
    if vars(config)["DEBUG_CACHE"]:  # NUMBA_DEBUG_CACHE
        print(f"[cache] {event} {path}")
