"""A melody as a MIDI file."""

import io

import mido
import numpy as np

from humdex.music.melody import Melody

_TICKS_PER_BEAT = 960
_SLOWEST_BEAT_MICROSECONDS = 0xFFFFFF


def melody_to_midi(melody: Melody, *, title: str = "") -> bytes:
    """A type 0 file that keeps the melody's timing in both beats and seconds. Pitches are rounded to keys."""
    beats = np.append(melody.onset_beats, melody.onset_beats[-1] + melody.duration_beats[-1]).astype(float)
    seconds = np.append(melody.onset_seconds, melody.onset_seconds[-1] + melody.duration_seconds[-1]).astype(float)
    onset_ticks = np.rint(beats * _TICKS_PER_BEAT).astype(int).tolist()
    end_ticks = np.rint((melody.onset_beats + melody.duration_beats) * _TICKS_PER_BEAT).astype(int).tolist()

    timed = [(0, mido.MetaMessage("track_name", name=title))] if title else []
    tempo = 0
    for tick, span_beats, span_seconds in zip(
        [0, *onset_ticks], np.diff(beats, prepend=0), np.diff(seconds, prepend=0), strict=False
    ):
        # The tolerance keeps rounding in the stored times from becoming a tempo change at every note.
        if span_beats > 0 and abs(span_beats * tempo / 1e6 - span_seconds) > 1e-3:
            tempo = min(round(1e6 * span_seconds / span_beats), _SLOWEST_BEAT_MICROSECONDS)
            timed.append((tick, mido.MetaMessage("set_tempo", tempo=tempo)))
    keys = np.rint(melody.semitones).clip(0, 127).astype(int).tolist()
    for key, onset, end in zip(keys, onset_ticks, end_ticks, strict=False):
        timed.append((onset, mido.Message("note_on", note=key, velocity=90)))
        timed.append((end, mido.Message("note_off", note=key)))

    track, now = mido.MidiTrack(), 0
    for tick, message in sorted(timed, key=lambda pair: pair[0]):
        message.time, now = tick - now, tick
        track.append(message)
    written = io.BytesIO()
    mido.MidiFile(type=0, ticks_per_beat=_TICKS_PER_BEAT, charset="utf-8", tracks=[track]).save(file=written)
    return written.getvalue()
