"""Gives freed memory back to the system. glibc would keep hundreds of megabytes of a replaced index for reuse."""

import ctypes
import mmap
import platform
import sys

import psutil

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_LARGE_BYTES = 4 << 20  # above a search's scratch arrays, which are quicker to reuse than to get afresh

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def return_large_blocks_when_freed() -> None:
    """For the whole process. Left alone, glibc raises both thresholds as blocks are freed, to 32 and 64 MB."""
    if _glibc:
        _glibc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        _glibc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BYTES)


def return_freed_memory() -> None:
    """The small blocks too, which lie between others that are in use."""
    if _glibc:
        _glibc.malloc_trim(0)


def release_compiler_code() -> None:
    """LLVM's 70 MB are needed only to load kernels. If they are needed again, they come back from the file."""
    if _glibc and sys.platform == "linux":
        for mapped in psutil.Process().memory_maps(grouped=False):
            if "libllvmlite" in mapped.path and "w" not in mapped.perms and not (mapped.anonymous or mapped.swap):
                start, end = (int(address, 16) for address in mapped.addr.split("-"))
                _glibc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
