"""Opens an index, and loads or compiles the code that searches it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from numba.core import event

from humdex.api.searcher import Searcher
from humdex.indexer.index import open_index
from humdex.search.limits import QueryLimits

COMPILING_NOTICE = "Compiling the search code for this machine. This happens once, and takes up to 20 seconds."


class CompileNotice(event.Listener):
    """Gives COMPILING_NOTICE once, if anything is compiled while it is `listening`."""

    def __init__(self, on_notice: Callable[[str], None]) -> None:
        self._on_notice: Callable[[str], None] | None = on_notice

    def listening(self) -> AbstractContextManager[object]:
        return event.install_listener("numba:compile", self)

    def on_start(self, _: object) -> None:
        if self._on_notice:
            self._on_notice(COMPILING_NOTICE)
            self._on_notice = None

    def on_end(self, _: object) -> None:
        pass


def open_searcher(
    index_dir: Path, limits: QueryLimits, on_notice: Callable[[str], None] = lambda _: None, *, warm_up: bool = True
) -> Searcher:
    """With `warm_up`, a searcher that has already answered a query with every method."""
    with CompileNotice(on_notice).listening():
        searcher = Searcher(open_index(index_dir), limits)
        if warm_up:
            searcher.warm_up()
    return searcher
