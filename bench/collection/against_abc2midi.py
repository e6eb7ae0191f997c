"""Compares the notes that humdex reads from ABC tunes with those that abc2midi plays.

    python -m bench.collection.against_abc2midi FOLDER [--list]

Both get one tune at a time. abc2midi is told to leave out grace notes, ornaments, fermatas and chord symbols, which are
not the tune. Pitches of the first voice are compared, repeats included.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import click
import numpy as np

from humdex.formats.abc.book import FIELD, tunes_of
from humdex.formats.abc.tune import score_of
from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import Part, read_midi
from humdex.formats.notation.performance import perform
from humdex.formats.text_encoding import decode_document

_RUN_NOTES = 6
_ORNAMENT = re.compile(r"!trill!|[~TRM](?=[(_^=.]*[A-Ga-g])")


def played_by_abc2midi(lines: list[str], folder: Path) -> Part:
    tune, played = folder / "tune.abc", folder / "tune.mid"
    plain = [line if FIELD.match(line) else _ORNAMENT.sub("", line) for line in lines[1:]]
    tune.write_text("\n".join(["X:1", *plain, ""]), "utf-8")
    played.write_bytes(b"")
    options = ["-NGRA", "-NGUI", "-NFER", "-silent"]
    subprocess.run(["abc2midi", tune, "-o", played, *options], capture_output=True, check=False)
    return read_midi(played.read_bytes()).parts[0]


def runs_of(pitches: list[float]) -> set[tuple[float, ...]]:
    return {tuple(pitches[start : start + _RUN_NOTES]) for start in range(len(pitches) - _RUN_NOTES + 1)}


def pitches_of(part: Part) -> list[float]:
    """abc2midi spreads the notes of a chord a little, so they are put in order of pitch."""
    chords = np.cumsum(np.diff(part.onset_beats, prepend=0) > 0.05)
    pitches: list[float] = part.semitones[np.lexsort((part.semitones, chords))].tolist()
    return pitches


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--list", "list_differences", is_flag=True, help="Name each tune that differs.")
def main(folder: Path, list_differences: bool) -> None:
    same, shares, unread = [], [], 0
    with tempfile.TemporaryDirectory() as scratch:
        for book in sorted(folder.rglob("*.abc")):
            for tune in tunes_of(decode_document(book.read_bytes(), None)):
                try:
                    ours = pitches_of(perform(score_of(tune.lines)).parts[0])
                    theirs = pitches_of(played_by_abc2midi(tune.lines, Path(scratch)))
                except UnusableFile:
                    unread += 1
                    continue
                same.append(ours == theirs)
                shares.append(len(runs_of(ours) & runs_of(theirs)) / max(len(runs_of(theirs)), 1))
                if list_differences and not same[-1]:
                    print(f"{shares[-1]:.2f} {len(ours)} {len(theirs)} {book.relative_to(folder)}#{tune.label}")
    print(f"{len(same):,} tunes compared; {unread} gave no notes in one reader or the other")
    print(f"The same pitches in the same order: {np.mean(same):.1%}")
    print(f"Share of abc2midi's runs of {_RUN_NOTES} notes that humdex has: {np.mean(shares):.2%}")


if __name__ == "__main__":
    main()
