"""Why a file gives no song."""

from humdex.errors import HumdexError


class UnusableFile(HumdexError):
    """A file that gives no melody. The message names the cause."""


class DamagedFile(UnusableFile):
    """One that is not as it was written, as when a copy stops halfway."""
