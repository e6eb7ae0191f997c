"""The methods that keep windows in the index."""

from collections.abc import Callable
from typing import NamedTuple

from humdex.indexer.windows import compass_cells, soundcompass
from humdex.indexer.windows.align import codes
from humdex.indexer.windows.window_set import EarlierWindows, WindowSet
from humdex.music.melody import MelodyTable


class WindowBuilder(NamedTuple):
    """Stored windows of another revision are cut again. `build` is given None if there are no windows to copy."""

    revision: str
    build: Callable[[MelodyTable, soundcompass.CompassParameters, EarlierWindows | None], WindowSet]
    count: Callable[[WindowSet], int] = lambda windows: windows.vectors.ntotal


WINDOW_BUILDERS = {
    "align": WindowBuilder(codes.REVISION, lambda melodies, _, earlier: codes.build_windows(melodies, earlier)),
    "soundcompass": WindowBuilder(soundcompass.REVISION, soundcompass.build_windows, compass_cells.count_windows),
}
