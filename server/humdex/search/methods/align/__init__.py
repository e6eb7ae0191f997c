"""The default method: a FAISS shortlist of places, then a note-by-note alignment to each."""

from humdex.search.methods.align.search import Align

__all__ = ["Align"]
