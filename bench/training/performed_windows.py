"""Many simulated hums on one clock, and where each of their songs' windows falls on it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bench.training.hums import Hum
from humdex.indexer.windows.align.cells import Line
from humdex.indexer.windows.align.cutting import Windows, cut_windows
from humdex.indexer.windows.align.phrasing import sung_line
from humdex.music.arrays import Doubles, Longs, read_only
from humdex.music.melody import MelodyTable
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, contour_of
from humdex.search.methods.align.segments import line_of, segments_of

_CLEAR_CUT_FRAMES = 4  # a note's onset goes to a clear cut, if a vague one is less than this much nearer


class PerformedWindows(NamedTuple):
    hums: Line
    first_frames: Longs  # of each hum, and then the total
    songs: Line
    windows: Windows
    spans: Doubles  # (2, windows): the start and end of each in `hums`, in ascending order of start


class Performer:
    def __init__(self, melodies: MelodyTable) -> None:
        self._songs = sung_line(melodies)
        self._windows = cut_windows(self._songs, melodies.first_note, with_repeats=True)

    def windows_in(self, hums: Iterable[Hum]) -> PerformedWindows:
        lines, first_frames, rows, spans, windows = [], [0], [], [], self._windows
        for track, written, note_frames in hums:
            if len(contour := contour_of(track)) < 2 * FRAMES_PER_SECOND:
                continue
            segments = segments_of(contour)
            line, cuts = line_of(contour, segments), segments.cut_frames[:-1]
            onsets = np.searchsorted(np.rint(contour.clip_seconds * FRAMES_PER_SECOND), note_frames)
            nearest = (abs(cuts - onsets[:, None]) - _CLEAR_CUT_FRAMES * line.onsets[cuts].max(axis=1)).argmin(axis=1)
            own = np.arange(*np.searchsorted(windows.first, [written.start, written.stop]))
            own = own[windows.last[own] < written.stop]
            frames = cuts[nearest[np.array([windows.first[own], windows.last[own]]) - written.start]]
            is_hummable = (frames[1] - frames[0] > 0.8 * FRAMES_PER_SECOND) & (
                frames[1] - frames[0] < 15 * FRAMES_PER_SECOND
            )
            rows.append(own[is_hummable])
            spans.append(first_frames[-1] + frames[:, is_hummable])
            lines.append(line[1:])
            first_frames.append(first_frames[-1] + len(contour))
        semitones, phrasing, marks = (np.concatenate(column) for column in zip(*lines, strict=True))
        joined = Line(np.arange(first_frames[-1] + 1) / FRAMES_PER_SECOND, read_only(semitones), phrasing, marks)
        return PerformedWindows(
            joined,
            np.array(first_frames),
            self._songs,
            windows.of(np.concatenate(rows)),
            np.hstack(spans) / FRAMES_PER_SECOND,
        )
