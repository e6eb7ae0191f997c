"""The errors that every package shares. Imports nothing of humdex."""


class HumdexError(Exception):
    """Something that the user can put right. The message names the cause, and is fit to show to a person."""
