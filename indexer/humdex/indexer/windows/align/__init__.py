"""The windows that `align` shortlists: their timing, where they are cut, and their vectors."""
