"""A piano roll of a file, with its melodies picked out."""

import warnings
from pathlib import Path

from humdex.indexer.errors import IndexerError
from humdex.indexer.inspection.melody_report import MelodyReport
from humdex.music.units import note_name


def draw_melody(report: MelodyReport, picture: Path) -> None:
    """The format follows the extension of `picture`."""
    try:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MultipleLocator
    except ImportError:
        raise IndexerError("Drawing needs matplotlib. Install it with: pip install matplotlib") from None

    figure = Figure(figsize=(14, 5), layout="constrained")
    axes = figure.subplots()
    for number, each in enumerate(report.parts):
        if not each.part.is_drums:
            axes.hlines(each.part.semitones, each.part.onset_seconds, each.part.end_seconds, color="0.85", linewidth=2)
        if melody := each.melody:
            ends = melody.onset_seconds + melody.duration_seconds
            label = f"{each.part.label} {each.reason}"
            axes.hlines(
                melody.semitones, melody.onset_seconds, ends, f"C{number}", label=label, lw=3, zorder=2000 - number
            )
    axes.set_title(report.title, parse_math=False)
    axes.set_xlabel("seconds")
    axes.yaxis.set_major_locator(MultipleLocator(12))
    axes.yaxis.set_major_formatter(lambda semitones, _: note_name(semitones))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # one warning for each character that the font lacks
        try:
            figure.savefig(picture)
        except ValueError:
            raise IndexerError(f"Cannot draw {picture}: end its name in .png, .svg or .pdf.") from None
