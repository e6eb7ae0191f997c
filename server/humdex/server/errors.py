"""Why a server cannot start."""

from humdex.errors import HumdexError


class ServeError(HumdexError):
    """A setting that cannot work. The message says what to change."""
