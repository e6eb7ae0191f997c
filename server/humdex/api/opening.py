"""Opens an index, and loads or compiles the code that searches it."""

from collections.abc import Callable
from pathlib import Path

from numba.core import event

from humdex.api.searcher import Searcher
from humdex.indexer.index import open_index
from humdex.search.limits import QueryLimits

COMPILING_NOTICE = "Compiling the search code for this machine. This happens once, and takes up to 20 seconds."


class _CompileNotice(event.Listener):
    def __init__(self, on_notice: Callable[[str], None]) -> None:
        self._on_notice: Callable[[str], None] | None = on_notice

    def on_start(self, _: object) -> None:
        if self._on_notice:
            self._on_notice(COMPILING_NOTICE)
            self._on_notice = None

    def on_end(self, _: object) -> None:
        pass


def open_searcher(index_dir: Path, limits: QueryLimits, on_notice: Callable[[str], None] = lambda _: None) -> Searcher:
    """A searcher that has already answered a query with every method."""
    with event.install_listener("numba:compile", _CompileNotice(on_notice)):
        searcher = Searcher(open_index(index_dir), limits)
        searcher.warm_up()
    return searcher
