"""Which of a recording's channels holds the tune. It need be neither the first nor the loudest."""

import numpy as np

from humdex.audio.tracker import PitchTracker
from humdex.music.arrays import Floats
from humdex.music.pitch_track import PitchTrack

_SAME_CORRELATION = 0.99  # channels that are so alike, in either phase, hold the same sound
_BETTER_BY = 1.1  # what a channel needs to displace a louder one, so that a live track does not flit between equals


class TuneChannel:
    """Takes audio at the tracker's rate in pieces of shape (channels, samples), and follows the most tuneful channel.

    Only channels that differ are tracked, and only once there is a choice to make or a track is asked for.
    """

    def __init__(self) -> None:
        self._pieces: list[Floats] = []
        self._products = np.zeros((1, 1))  # of each two channels, summed over time
        self._trackers: dict[int, tuple[PitchTracker, int]] = {}  # by channel, with how many pieces it has had
        self._chosen: int | None = None

    def feed(self, channels: Floats) -> None:
        if not channels.size:
            return
        self._pieces.append(channels)
        self._chosen = None
        if len(channels) > 1:
            centred = channels - channels.mean(axis=1, keepdims=True)
            self._products = self._products + np.einsum("it,jt->ij", centred, centred)

    def catch_up(self) -> None:
        """Does the tracking that is due, for a caller that wants it done in short steps."""
        self._tracker(self._best())

    def track(self) -> PitchTrack:
        return self._tracker(self._best()).track()

    def samples(self) -> Floats:
        best = self._best()
        return np.concatenate([np.zeros(0, np.float32), *(piece[best] for piece in self._pieces)])

    def _best(self) -> int:
        if self._chosen is None:
            self._chosen, *rivals = self._distinct()
            for rival in rivals:
                if self._tracker(rival).tunefulness() > _BETTER_BY * self._tracker(self._chosen).tunefulness():
                    self._chosen = rival
        return self._chosen

    def _distinct(self) -> list[int]:
        """Loudest first, without those that are silent or repeat a louder one."""
        levels = np.sqrt(self._products.diagonal())
        alike = abs(self._products) >= _SAME_CORRELATION * np.outer(levels, levels)
        distinct: list[int] = []
        # Channels of about the same level keep their order, or a live recording would soon have tracked them all.
        for channel in np.argsort(-np.rint(4 * levels / (levels.max() or 1)), kind="stable").tolist():
            if levels[channel] and not alike[channel, distinct].any():
                distinct.append(channel)
        return distinct or [0]

    def _tracker(self, channel: int) -> PitchTracker:
        tracker, had = self._trackers.get(channel) or (PitchTracker(), 0)
        if missed := self._pieces[had:]:
            tracker.feed(np.concatenate([piece[channel] for piece in missed]))
        self._trackers[channel] = tracker, len(self._pieces)
        return tracker
