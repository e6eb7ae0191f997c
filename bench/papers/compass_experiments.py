"""SoundCompass's experiments: note lengths, window and cell sizes, and the worth of an index."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import median

import faiss
import numpy as np

from bench.papers.material import Clip, Ranks, Trial, spread
from bench.papers.page import Page
from humdex.errors.refusal import Refusal
from humdex.indexer.windows.compass_cells import all_vectors
from humdex.indexer.windows.soundcompass import CompassParameters, build_windows
from humdex.music.melody import MelodyTable
from humdex.search.methods.soundcompass.clip import middle_window

PAPER = CompassParameters()
NOTE_BEATS = {
    "32nd": 1 / 8,
    "16th triplet": 1 / 6,
    "16th": 1 / 4,
    "8th triplet": 1 / 3,
    "8th": 1 / 2,
    "dotted 8th": 3 / 4,
    "quarter": 1,
    "dotted quarter": 3 / 2,
    "half": 2,
    "dotted half": 3,
    "whole": 4,
}
VARIANTS = {
    "16 beats, eighths": PAPER,
    "12 beats": replace(PAPER, window_beats=12),
    "8 beats": replace(PAPER, window_beats=8),
    "quarter cells": replace(PAPER, cell_beats=1.0),
    "sixteenth cells": replace(PAPER, cell_beats=0.25),
    "mean as base tone": replace(PAPER, base_tone="mean"),
}
DEEPEST_RANK = 25
PROBED_LISTS = 8


def note_lengths(melodies: MelodyTable, page: Page) -> None:
    """A note lasts until the next begins, since how early a player lets go is not in the score."""
    beats = np.delete(np.diff(melodies.notes.onset_beats), melodies.first_note[1:-1] - 1)
    logs = np.log(list(NOTE_BEATS.values()))
    nearest = np.searchsorted((logs[1:] + logs[:-1]) / 2, np.log(np.maximum(beats, 1e-6)))
    shares = np.bincount(nearest, minlength=len(logs)) / len(beats)
    page.table(
        "note-lengths",
        f"Shares of {len(beats):,} notes, each timed to the next onset and taken to the nearest length.",
        list(NOTE_BEATS),
        [[f"{share:.1%}" for share in shares]],
    )
    with page.plot("note-lengths", "A histogram of note lengths") as (axes,):
        axes.bar(list(NOTE_BEATS), 100 * shares)
        axes.set_xticks(range(len(shares)), list(NOTE_BEATS), rotation=35, ha="right")
        axes.set(ylabel="% of notes")


def usable_clips(trial: Trial) -> list[Clip]:
    """The clips that have a tempo and hold the paper's 16 beats."""
    usable = []
    for clip in trial.clips:
        with suppress(Refusal):
            middle_window(clip.query, PAPER)
            usable.append(clip)
    return usable


def window_sizes(trial: Trial, page: Page) -> None:
    ranks = {name: _ranks(trial, parameters) for name, parameters in VARIANTS.items()}
    page.table(
        "windows",
        f"{len(trial.clips)} clips with a tempo and 16 beats, against {trial.songs:,} songs."
        " Each row changes one thing in the first.",
        ["Windows", "top-1", "top-2", "top-5", "top-10"],
        [
            *([name, *(f"{of.top(places):.2f}" for places in (1, 2, 5, 10))] for name, of in ranks.items()),
            ["*The paper: 16 beats, eighths, its 186 recognisable hums of 258*", "", "*0.66*", "*0.70*", ""],
        ],
    )
    places = range(1, DEEPEST_RANK + 1)
    with page.plot("windows", "Accuracy by rank for each window length and cell length", panels=2) as panels:
        for axes, title, ending in zip(panels, ("Window", "Cell"), ("beats", "cells"), strict=True):
            for name in (name for name in VARIANTS if VARIANTS[name] == PAPER or name.endswith(ending)):
                axes.plot(places, [ranks[name].top(place) for place in places], label=name)
            axes.set(title=f"{title} length", xlabel="rank", ylabel="share found by this rank", ylim=(0, 1))


def _ranks(trial: Trial, parameters: CompassParameters) -> Ranks:
    windows = build_windows(trial.melodies, parameters)
    vectors = all_vectors(windows)
    by_melody = np.full((len(trial.clips), len(trial.melodies)), np.inf, np.float32)
    for clip, row in zip(trial.clips, by_melody, strict=True):
        distances = faiss.pairwise_distances(middle_window(clip.query, parameters).vector, vectors, faiss.METRIC_L1)
        np.minimum.at(row, windows.arrays["melody"], distances[0])
    return Ranks.of(trial, by_melody)


def index_times(trial: Trial, page: Page) -> None:
    shuffled = np.random.default_rng(0).permutation(trial.songs).tolist()
    sizes = sorted({max(trial.songs >> halvings, 1) for halvings in range(5)})
    measured = np.array([_time_searches(trial.among(shuffled[:size])) for size in sizes])
    ways = ["No index: cut the melodies, then scan", "Scan the stored vectors", "Partitioned index"]
    page.table(
        "index-times",
        "Median milliseconds of CPU to find the ten nearest windows.",
        ["Songs", "Windows", *ways, "Partitioned index finds the nearest"],
        (
            [f"{size:,}", f"{windows:,.0f}", *(f"{ms:.3g}" for ms in times), f"{found:.0%}"]
            for size, (windows, found, *times) in zip(sizes, measured, strict=True)
        ),
    )
    with page.plot("index-times", "Search time as the collection grows") as (axes,):
        axes.loglog(sizes, measured[:, 2:], "o-", label=ways)
        axes.set(xlabel="songs", ylabel="milliseconds")


def _flat_index(trial: Trial) -> faiss.Index:
    flat = faiss.IndexFlat(PAPER.cells, faiss.METRIC_L1)
    flat.add(all_vectors(build_windows(trial.melodies, PAPER)))
    return flat


def _time_searches(trial: Trial) -> tuple[float, ...]:
    """The count of windows, how often the partitioned index finds the nearest, and the three times."""
    flat = _flat_index(trial)
    queries = [middle_window(clip.query, PAPER).vector for clip in spread(trial.clips, 100)]
    vectors = flat.reconstruct_n()
    lists = max(int(np.sqrt(len(vectors))), 1)
    partitioned = faiss.IndexIVFFlat(faiss.IndexFlatL2(PAPER.cells), PAPER.cells, lists, faiss.METRIC_L1)
    partitioned.cp.min_points_per_centroid, partitioned.nprobe = 1, PROBED_LISTS
    partitioned.train(vectors)
    partitioned.add(vectors)
    found = np.mean([partitioned.search(query, 1)[0] == flat.search(query, 1)[0] for query in queries])
    return (
        len(vectors),
        float(found),
        _median_ms([lambda: _flat_index(trial).search(queries[0], 10)] * 3),
        *(_median_ms([partial(index.search, query, 10) for query in queries]) for index in (flat, partitioned)),
    )


def _median_ms(calls: list[Callable[[], object]]) -> float:
    seconds = []
    for call in calls:
        began = time.thread_time()
        call()
        seconds.append(time.thread_time() - began)
    return 1000 * median(seconds)
