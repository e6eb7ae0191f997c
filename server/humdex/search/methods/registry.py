"""The search methods by name."""

from collections.abc import Mapping

from humdex.indexer.index import Index
from humdex.search.methods.align import Align
from humdex.search.methods.interface import Method
from humdex.search.methods.soundcompass.search import SoundCompass
from humdex.search.methods.whistle.note_search import EDIT_DISTANCE, NGRAM, NoteSearch

METHOD_NAMES = ("align", "soundcompass", "edit-distance", "ngram")  # the default first


def methods_for(index: Index) -> Mapping[str, Method]:
    """Every method, ready to search `index`."""
    return {
        "align": Align(index.melodies, index.windows["align"], index.contours),
        "soundcompass": SoundCompass(index.melodies, index.windows["soundcompass"], index.compass_parameters),
        "edit-distance": NoteSearch(index.melodies, EDIT_DISTANCE),
        "ngram": NoteSearch(index.melodies, NGRAM),
    }
