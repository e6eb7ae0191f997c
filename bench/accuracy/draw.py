"""Draw the picture of docs/how-it-works.md from a real search: python -m bench.accuracy.draw PNG_FILE"""

from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from humdex.audio.tracker import SAMPLE_RATE_HZ, PitchTracker
from humdex.demo.generated_hum import generate_hum
from humdex.demo.tunes import demo_tunes
from humdex.indexer.windows.align.codes import build_windows
from humdex.music.melody import MelodyTable
from humdex.search.methods.align import Align
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, contour_of
from humdex.search.methods.align.segments import line_of, segments_of
from humdex.search.methods.align.spans import SpanModel
from humdex.search.query import Query


@click.command(help=__doc__)
@click.argument("png_file", type=Path)
def main(png_file: Path) -> None:
    tunes = demo_tunes()
    melodies = MelodyTable.of_songs([[tune.melody] for tune in tunes.values()])
    tracker = PitchTracker()
    tracker.feed(generate_hum(tunes["greensleeves"].melody, seconds=8, sample_rate_hz=SAMPLE_RATE_HZ))
    contour = contour_of(tracker.track())
    hum, seconds = segments_of(contour), contour.clip_seconds
    hits = Align(melodies, build_windows(melodies)).rank(Query(tracker.track()), 2)

    figure = Figure((9, 7), layout="constrained")
    cuts, *matches = figure.subplots(3, sharex=True)
    for axes in (cuts, *matches):
        axes.plot(seconds, np.where(contour.voiced, contour.semitones, np.nan), color="0.2", linewidth=1.2)
        axes.set_ylabel("semitones")
        axes.spines[["top", "right"]].set_visible(False)
    for frame, change in zip(hum.cut_frames[:-1], hum.change, strict=True):
        cuts.axvline(seconds[frame], color="tab:blue", alpha=0.1 + 0.6 * float(change), linewidth=0.8)
    spans = np.rint(np.array(SpanModel.load().spans(line_of(contour, hum))[:2])[:, :6] * FRAMES_PER_SECOND).astype(int)
    cuts.hlines(contour.semitones.min() - 1 - 0.6 * np.arange(6), *seconds[spans], color="tab:orange", linewidth=2.5)
    cuts.set_title("The hum's pitch, its cuts (blue) and the first six spans for FAISS (orange)", loc="left")
    for axes, hit, place in zip(matches, hits, ("First", "Second"), strict=True):
        melody = melodies[hit.melody]
        written = (
            melody.semitones[np.searchsorted(melody.onset_seconds, hit.song_seconds[:-1])] + hit.key_shift_semitones
        )
        axes.hlines(
            written, hit.query_seconds[:-1], hit.query_seconds[1:] - 0.03, color="tab:green", linewidth=6, alpha=0.5
        )
        title = list(tunes.values())[hit.melody].title
        axes.set_title(f"{place}: the notes of {title}, aligned. Confidence {hit.confidence:.2f}", loc="left")
    matches[-1].set_xlabel("seconds")
    figure.savefig(png_file, dpi=100)


if __name__ == "__main__":
    main()
