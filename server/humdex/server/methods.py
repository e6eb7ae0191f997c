"""Only because the released docs/papers.md imports these two modules from here."""

import sys

from humdex.search.methods.whistle import edit_distance, note_search

sys.modules.update({f"{__name__}.edit_distance": edit_distance, f"{__name__}.note_search": note_search})
