"""The spans of a hum that are likeliest to have been cut as a song's windows were."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from humdex.indexer.windows.align.cells import Line
from humdex.music.arrays import Doubles, Floats, Longs, read_only
from humdex.music.network import Network, load_networks
from humdex.search.methods.align.contour import FRAMES_PER_SECOND

SPAN_MODEL_PATH = Path(__file__).with_name("span_model.npz")
LENGTH_TRAITS = 3

_FAINTEST_SOUND, _FAINTEST_CHANGE = 0.3, 0.04  # a cut with less of both is no note's onset
_FEWEST_NOTES, _MOST_NOTES = 3, 28
_REPEATED_NOTE = 0.55  # what a clear onset on the same pitch adds to a span's count of notes
_BEFORE_FRAMES, _AFTER_FRAMES = 70, 60  # what the model sees around a cut
_MARGIN_FRAMES = 100
_LENGTH_FAVOUR = 0.15  # a longer span is a little less likely to be cut right, but says more if it is


class Spans(NamedTuple):
    """The most promising first."""

    start_seconds: Doubles
    end_seconds: Doubles
    chance: Floats


class Candidates(NamedTuple):
    """Every span from cut `first` to cut `last` that holds about as many notes as a window does."""

    cut_seconds: Doubles
    surroundings: Floats  # (cuts, channels * CELLS)
    first: Longs
    last: Longs
    lengths: Floats  # (spans, LENGTH_TRAITS): in notes, in changes of pitch and in seconds, as logarithms about 0


def candidates_of(line: Line) -> Candidates:
    sound, change = line.onsets.T
    cuts = np.flatnonzero((sound > _FAINTEST_SOUND) | (change > _FAINTEST_CHANGE))
    notes, changes = np.cumsum(change + (1 - change) * _REPEATED_NOTE * sound)[cuts], np.cumsum(change)[cuts]
    between = notes - notes[:, None]
    first, last = np.nonzero((between > _FEWEST_NOTES) & (between < _MOST_NOTES))
    if not len(first):  # so few notes make one span, to the end
        cuts, first, last = np.array([0, len(sound) - 1]), np.array([0]), np.array([1])
        notes = changes = np.array([0, _FEWEST_NOTES])
    seconds = cuts / FRAMES_PER_SECOND
    counts = np.array([notes / 10, changes / 10, seconds / 4])
    lengths = 2 * np.log(0.1 + counts[:, last] - counts[:, first], dtype=np.float32).T
    around = seconds - _BEFORE_FRAMES / FRAMES_PER_SECOND, seconds + _AFTER_FRAMES / FRAMES_PER_SECOND
    return Candidates(seconds, _with_margins(line).cells(*around).reshape(len(cuts), -1), first, last, lengths)


def _with_margins(line: Line) -> Line:
    """A hum starts out of silence. It may be cut off anywhere, so its last note is held."""
    frames = np.arange(-_MARGIN_FRAMES, len(line.semitones) + _MARGIN_FRAMES + 1)
    inside = frames[:-1].clip(0, len(line.semitones) - 1)
    is_margin = inside != frames[:-1]
    gaps = np.where(is_margin, frames[:-1] < 0, line.phrasing[inside])
    onsets = line.onsets[inside] * ~is_margin[:, None]
    return Line(frames / FRAMES_PER_SECOND, read_only(line.semitones[inside]), gaps, onsets)


@dataclass(frozen=True)
class SpanModel:
    """`cut` describes each cut as a start and as an end. With `length`, they add up to the hidden layer of a span."""

    cut: Network
    length: Network
    log_odds: Network

    @classmethod
    def load(cls) -> "SpanModel":
        return cls(**load_networks(SPAN_MODEL_PATH))

    def spans(self, line: Line) -> Spans:
        each = candidates_of(line)
        as_start, as_end = np.hsplit(self.cut(each.surroundings), 2)
        hidden = np.maximum(as_start[each.first] + as_end[each.last] + self.length(each.lengths), 0)
        log_chance = -np.logaddexp(0, -self.log_odds(hidden)[:, 0])
        order = np.argsort(-log_chance - _LENGTH_FAVOUR * each.lengths[:, 0])
        return Spans(each.cut_seconds[each.first[order]], each.cut_seconds[each.last[order]], np.exp(log_chance[order]))
