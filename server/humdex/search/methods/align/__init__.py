"""The default method: a FAISS shortlist of places, then a note-by-note alignment to each.

In order: contour, segments, spans, shortlist, bands and aligner, passages and rescoring, versions, confidence.
"""

from humdex.search.methods.align.search import Align

__all__ = ["Align"]
