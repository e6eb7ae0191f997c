"""The whistling paper's experiments, on 21 songs as it had, and on the whole collection."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from bench.papers.material import Ranks, Trial, spread
from bench.papers.page import Page
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.music.arrays import Floats
from humdex.music.pitch_track import PitchTrack
from humdex.search.methods.whistle.edit_distance import EditDistance
from humdex.search.methods.whistle.heard_notes import HeardNotes, NoteFrequency, peak_pitch, split_into_notes
from humdex.search.methods.whistle.ngram import NGrams
from humdex.search.methods.whistle.note_search import EDIT_DISTANCE, NGRAM, NoteSearch, NoteSettings, notes_of
from humdex.search.methods.whistle.note_sequences import Binning, Normalisation
from humdex.search.query import Query

PAPERS_SONGS = 21
BINNED = NoteSettings(EditDistance("binned"))
MARGIN = NoteSettings(EditDistance("margin", shift=5), "log-average")
# The paper's best setting of each distance, and what it reports for it.
PAPERS_BEST = {
    "continuous": (EDIT_DISTANCE, "top-1 0.55, top-5 0.74"),
    "margin": (MARGIN, "mean rank 5.18"),
    "binned": (BINNED, "top-1 0.28"),
    "n-grams": (NGRAM, "top-1 0.23, mean rank about 8.5"),
}
MARGINS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.25, 0.5)
COSTS = ((1, 5), (1, 2), (1, 1), (2, 1), (5, 1))
NOTE_COUNTS = (2, 4, 6, 8, 10, 12, 15, 18, 21, 24, 28)

Ear = Callable[[Query, NoteFrequency], HeardNotes]


class Runner:
    """Ranks one trial's clips under any settings, and never does the same work twice."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.name = f"{trial.songs:,} songs"
        self._notes: dict[tuple[Ear, NoteFrequency], list[HeardNotes]] = {}
        self._ranks: dict[tuple[Ear, NoteSettings], Ranks] = {}

    def ranks(self, settings: NoteSettings, ear: Ear = notes_of) -> Ranks:
        hearing = ear, settings.note_frequency
        if hearing not in self._notes:
            self._notes[hearing] = [ear(clip.query, settings.note_frequency) for clip in self.trial.clips]
        if (ear, settings) not in self._ranks:
            search, all_tied = NoteSearch(self.trial.melodies, settings), np.zeros(len(self.trial.melodies), np.float32)
            self._ranks[ear, settings] = Ranks.of(
                self.trial,
                (search.distances(n.first(settings.most_notes)) if len(n) else all_tied for n in self._notes[hearing]),
            )
        return self._ranks[ear, settings]

    def cell(self, settings: NoteSettings, ear: Ear = notes_of) -> str:
        ranks = self.ranks(settings, ear)
        return f"{ranks.top(1):.2f} / {ranks.mean:,.{1 if ranks.mean < 100 else 0}f}"


def run(trial: Trial, most_clips: int, page: Page) -> None:
    """Uses the recordings in free tempo, as the paper did, or every clip if there are none."""
    recorded = [clip for clip in trial.clips if clip.query.samples is not None and clip.query.tempo_bpm is None]
    trial = replace(trial, clips=recorded or trial.clips)
    runners = _runners(trial, most_clips)
    _best_settings(runners, page)
    _grid(runners, page)
    _margins(runners, page)
    _other_settings(runners, page)
    _hearing(runners, page, has_audio=bool(recorded))
    long_clips = [clip for clip in trial.clips if len(notes_of(clip.query, "median")) >= NOTE_COUNTS[-1]]
    _lengths(_runners(replace(trial, clips=long_clips or trial.clips), most_clips), page)


def _runners(trial: Trial, most_clips: int) -> list[Runner]:
    whole = [Runner(replace(trial, clips=spread(trial.clips, most_clips)))] if trial.songs > PAPERS_SONGS else []
    return [Runner(trial.among_most_asked(PAPERS_SONGS)), *whole]


def _sizes(runners: Sequence[Runner]) -> str:
    return "; ".join(f"{len(runner.trial.clips)} clips against {runner.name}" for runner in runners) + "."


def _best_settings(runners: Sequence[Runner], page: Page) -> None:
    def figures(ranks: Ranks) -> str:
        return f"{ranks.top(1):.2f} / {ranks.top(5):.2f} / {ranks.mean:,.1f}"

    page.table(
        "distances",
        f"Top-1 / top-5 / mean rank. {_sizes(runners)}",
        ["Distance, at the paper's best settings", *(runner.name for runner in runners), "*The paper, 21 songs*"],
        (
            [name, *(figures(runner.ranks(settings)) for runner in runners), f"*{reported}*"]
            for name, (settings, reported) in PAPERS_BEST.items()
        ),
    )


def _grid(runners: Sequence[Runner], page: Page) -> None:
    def row(weight: float, normalisation: Normalisation) -> list[NoteSettings]:
        return [NoteSettings(best.distance, normalisation, weight) for best, _ in PAPERS_BEST.values()]

    features, normalisations = {"frequency": 0.0, "duration": 1.0}, get_args(Normalisation)
    for runner, name in zip(runners, ("small", "whole"), strict=False):
        page.table(
            f"normalisations-{name}",
            f"Top-1 / mean rank against {runner.name}.",
            ["Sequence", *PAPERS_BEST],
            (
                [f"{feature}, {normalisation}", *map(runner.cell, row(weight, normalisation))]
                for feature, weight in features.items()
                for normalisation in normalisations
            ),
        )
    with page.plot("normalisations", "Top-1 on frequency by normalisation and distance", len(runners)) as panels:
        for axes, runner in zip(panels, runners, strict=True):
            for place, normalisation in enumerate(normalisations):
                top1 = [runner.ranks(settings).top(1) for settings in row(0.0, normalisation)]
                axes.bar(np.arange(len(top1)) + 0.2 * (place - 1.5), top1, 0.2, label=normalisation)
            axes.set_xticks(range(len(PAPERS_BEST)), list(PAPERS_BEST))
            axes.set(title=f"Frequency, {runner.name}", ylabel="top-1", ylim=(0, 1.15))


def _sweep(
    runners: Sequence[Runner],
    page: Page,
    name: str,
    caption: str,
    steps: Sequence[str],
    lines: Mapping[str, Sequence[NoteSettings]],
) -> None:
    """A table and a plot in which each line has one setting for each of `steps`."""
    page.table(
        name,
        caption,
        [name.capitalize(), *(f"{line}, {runner.name}" for runner in runners for line in lines)],
        (
            [step, *(runner.cell(settings[place]) for runner in runners for settings in lines.values())]
            for place, step in enumerate(steps)
        ),
    )
    with page.plot(name, f"Top-1 by {name}", len(runners)) as panels:
        for axes, runner in zip(panels, runners, strict=True):
            for line, settings in lines.items():
                axes.plot(steps, [runner.ranks(setting).top(1) for setting in settings], "o-", label=line)
            axes.set(title=runner.name, xlabel=name, ylabel="top-1", ylim=(0, 1.02))


def _margins(runners: Sequence[Runner], page: Page) -> None:
    normalisations: tuple[Normalisation, ...] = ("log-average", "relative")
    lines: dict[str, list[NoteSettings]] = {
        name: [NoteSettings(EditDistance("margin", shift=5, margin=margin), name) for margin in MARGINS]
        for name in normalisations
    }
    steps = [f"{100 * margin:g}%" for margin in MARGINS]
    _sweep(runners, page, "margin", "Top-1 / mean rank on frequency, with shift 5 and replacement 1.", steps, lines)


def _lengths(runners: Sequence[Runner], page: Page) -> None:
    lines = {
        name: [replace(PAPERS_BEST[name][0], most_notes=count) for count in NOTE_COUNTS]
        for name in ("continuous", "n-grams")
    }
    caption = f"Top-1 / mean rank from the first notes of the clips that have {NOTE_COUNTS[-1]}. {_sizes(runners)}"
    _sweep(runners, page, "notes", caption, list(map(str, NOTE_COUNTS)), lines)


def _other_settings(runners: Sequence[Runner], page: Page) -> None:
    sizes = range(2, 10)
    lines = {f"{bins} bins": [NoteSettings(NGrams(n, bins)) for n in sizes] for bins in get_args(Binning)}
    _sweep(runners, page, "n", "Top-1 / mean rank of n-grams on relative frequency.", list(map(str, sizes)), lines)

    page.table(
        "costs",
        "Top-1 / mean rank of each form of edit distance, with its other settings at the paper's best.",
        ["Shift : replacement", *(f"{form}, {r.name}" for r in runners for form in ("continuous", "margin", "binned"))],
        (
            [
                f"{shift} : {replacement}",
                *(
                    runner.cell(replace(best, distance=EditDistance(best.distance.form, shift, replacement)))
                    for runner in runners
                    for best in (EDIT_DISTANCE, MARGIN, BINNED)
                    if isinstance(best.distance, EditDistance)
                ),
            ]
            for shift, replacement in COSTS
        ),
    )
    page.table(
        "duration",
        "Top-1 / mean rank of the continuous edit distance on relative frequency and relative duration, summed.",
        ["Weight of duration", *(runner.name for runner in runners)],
        (
            [f"{weight:g}", *(runner.cell(replace(EDIT_DISTANCE, duration_weight=weight)) for runner in runners)]
            for weight in (0, 0.25, 0.5, 0.75, 1)
        ),
    )


def _hearing(runners: Sequence[Runner], page: Page, has_audio: bool) -> None:
    ears: dict[str, Ear] = {"humdex's pitch tracker": _by_tracker}
    if has_audio:
        ears |= {"FFT peak of the recording": _by_peak, "FFT peak of a simulated whistle": _by_peak_of_whistle}
    frequencies = get_args(NoteFrequency)
    page.table(
        "hearing",
        "Top-1 / mean rank of the continuous edit distance, by where pitch comes from and which a note takes.",
        ["Pitch", *(f"{frequency}, {runner.name}" for runner in runners for frequency in frequencies)],
        (
            [name, *(r.cell(replace(EDIT_DISTANCE, note_frequency=f), ear) for r in runners for f in frequencies)]
            for name, ear in ears.items()
        ),
    )


def _by_tracker(query: Query, frequency: NoteFrequency) -> HeardNotes:
    return split_into_notes(query.track, frequency)


def _by_peak(query: Query, frequency: NoteFrequency) -> HeardNotes:
    assert query.samples is not None
    return split_into_notes(peak_pitch(query.samples, SAMPLE_RATE_HZ), frequency)


def _by_peak_of_whistle(query: Query, frequency: NoteFrequency) -> HeardNotes:
    return split_into_notes(peak_pitch(_whistle(query.track), SAMPLE_RATE_HZ), frequency)


def _whistle(track: PitchTrack) -> Floats:
    """The singer's own pitch curve, played as a sine around 1,300 Hz over faint noise."""
    voiced = np.flatnonzero(track.semitones)
    frames = np.arange(0, len(track.semitones), track.frames_per_second / SAMPLE_RATE_HZ)
    semitones = np.interp(frames, voiced, track.semitones[voiced] - np.median(track.semitones[voiced]))
    level = np.interp(frames, np.arange(len(track.semitones)), track.semitones > 0) > 0.5
    sine = np.sin(2 * np.pi * np.cumsum(1300 * 2 ** (semitones / 12)) / SAMPLE_RATE_HZ)
    return np.asarray(level * sine + np.random.default_rng(0).normal(0, 0.01, len(sine)), np.float32)
