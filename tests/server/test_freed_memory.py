import platform
import subprocess
import sys

import pytest

# Each large block lies below one that stays in use, so that the heap cannot simply shrink.
FREEING = """
import resource, sys
from humdex.server import freed_memory
def resident_bytes():
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
block_bytes = int(sys.argv[1])
bytearray(30_000_000)
freed_memory.return_large_blocks_when_freed()
blocks, kept = zip(*((b"x" * block_bytes, b"x" * (block_bytes // 50)) for _ in range(100_000_000 // block_bytes)))
before = resident_bytes()
del blocks
if sys.argv[2] == "True":
    freed_memory.return_freed_memory()
print(before - resident_bytes())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told")
@pytest.mark.parametrize(("block_bytes", "asked"), [(20_000_000, False), (1_000_000, True)])
def test_freed_memory_goes_back_to_the_system(block_bytes, asked):
    assert int(subprocess.check_output([sys.executable, "-c", FREEING, str(block_bytes), str(asked)])) > 90_000_000
