"""Measure the choice of the melody part, or fit its weights.

    python -m bench.collection.melody_choice measure LABELLED_DIR
    python -m bench.collection.melody_choice fit COLLECTION_DIR LABELLED_DIR

LABELLED_DIR holds MIDI files and parts.tsv: a header, then each file and its melody as track:channel.
Fitting takes the even rows of parts.tsv, and those files of the collection whose own track names or lyrics
point at a part. The odd rows are left for measuring.
"""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import MidiFile, read_midi
from humdex.formats.midi.reader import MIDI
from humdex.formats.parts import hints as part_hints
from humdex.formats.parts.candidates import Candidate, candidates_of
from humdex.formats.parts.figures import SHORT, figures
from humdex.formats.parts.melody_choice import choose
from humdex.formats.parts.top_voice import top_voice
from humdex.formats.parts.traits import Traits, traits_of
from humdex.indexer.collection.sources import SourceReader, find_sources
from humdex.music.arrays import Bools, Doubles
from humdex.music.melody import Melody

# A file's traits (parts, traits), and which of its parts are right.
Example = tuple[Doubles, Bools]

_INDEXED_SHARE = 0.8  # of the label's figures, since a passage that recurs is indexed once
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def doubles(line: Melody, label: Melody) -> bool:
    """Whether most notes of each sound together with a note of the other, in any octave."""
    together = np.abs(line.onset_seconds[:, None] - label.onset_seconds) < 0.08
    together &= np.rint(line.semitones[:, None] - label.semitones) % 12 == 0
    return bool(min(together.any(axis=0).mean(), together.any(axis=1).mean()) > 0.6)


def labelled(folder: Path) -> Iterator[tuple[MidiFile, Melody]]:
    for row in (folder / "parts.tsv").read_text().splitlines()[1:]:
        name, label = row.split("\t")
        midi = read_midi((folder / name).read_bytes())
        yield midi, top_voice(next(part for part in midi.parts if part.label == label))


def self_labelled(folder: Path, leave_out: Path) -> Iterator[tuple[MidiFile, Melody]]:
    with SourceReader() as reader:
        for source in find_sources(folder, leave_out=leave_out).sources:
            if source.reader is not MIDI:
                continue
            try:
                midi = read_midi(reader.read(source))
                pointed_at = [each for each in candidates_of(midi) if _is_pointed_at(each, midi)]
            except UnusableFile:
                continue
            if pointed_at:
                yield midi, max(pointed_at, key=lambda each: (each.hint_log_odds, len(each.line))).line


def _is_pointed_at(candidate: Candidate, midi: MidiFile) -> bool:
    name = midi.track_names.get(candidate.part.track, b"").strip().lower()
    alone_in_track = sum(part.track == candidate.part.track for part in midi.parts) == 1
    return alone_in_track and (candidate.hint_log_odds >= part_hints.NAMED_TUNE or name == b"soprano")


def example(midi: MidiFile, label: Melody) -> Example:
    candidates = candidates_of(midi)
    traits = traits_of([each.part for each in candidates], [each.line for each in candidates])
    return np.array(traits, float), np.array([doubles(each.line, label) for each in candidates])


def fitted(examples: list[Example], penalty: float = 0.5) -> Doubles:
    """The weights that make a right part likeliest under a softmax over each file's parts."""
    weights = np.zeros(len(Traits._fields))
    for _ in range(60):
        gradient, curvature = -penalty * weights, penalty * np.eye(len(weights))
        for traits, right in examples:
            odds = np.exp(traits @ weights)
            chances = odds / odds.sum()
            spread = traits - chances @ traits
            gradient += odds[right] @ spread[right] / odds[right].sum()
            curvature += spread.T * chances @ spread
        weights += 0.5 * np.linalg.solve(curvature, gradient)
    return weights


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("collection", type=_FOLDER)
@click.argument("labelled_dir", type=_FOLDER)
def fit(collection: Path, labelled_dir: Path) -> None:
    pairs = [*list(labelled(labelled_dir))[::2], *self_labelled(collection, labelled_dir)]
    examples = [example(midi, label) for midi, label in pairs if len(candidates_of(midi)) > 1]
    examples = [(traits, right) for traits, right in examples if right.any()]
    print(f"# {len(examples)} files\nWEIGHTS = Traits(")
    for name, weight in zip(Traits._fields, fitted(examples), strict=True):
        print(f"    {name}={weight:.2f},")
    print(")")


@main.command()
@click.argument("labelled_dir", type=_FOLDER)
def measure(labelled_dir: Path) -> None:
    results = []
    for midi, label in labelled(labelled_dir):
        chosen = [each.melody for each in choose(midi) if each.melody]
        indexed = np.concatenate([figures(melody.semitones, SHORT) for melody in chosen])
        is_indexed = np.isin(figures(label.semitones, SHORT), indexed).mean() > _INDEXED_SHARE
        results.append((doubles(chosen[0], label), is_indexed, len(chosen), sum(map(len, chosen))))
    for name, rows in (("all", results), ("even rows (fitted)", results[::2]), ("odd rows (held out)", results[1::2])):
        first, indexed, melodies, notes = np.mean(rows, axis=0)
        print(
            f"{name}: {len(rows)} files, first choice {first:.3f}, indexed {indexed:.3f}, "
            f"melodies {melodies:.2f}, notes {notes:.0f}"
        )


if __name__ == "__main__":
    main()
