"""A question to put to any index for each feature, generated from its own songs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.typed.typist import letters
from humdex.demo.generated_hum import HUM_RATE_HZ, generate_hum, wav_bytes
from humdex.indexer.index import Index
from humdex.indexer.store.catalogue import Song
from humdex.music.arrays import Floats
from humdex.music.melody import Melody
from humdex.music.units import note_name

HUM = "A hum of 8 s"
_PASSAGE_NOTES, _PASSAGE_SECONDS = 16, (4, 10)
_OTHER_VOICE_LEVEL = 0.7


@dataclass(frozen=True)
class Question:
    """One of `clip`, `notes` and `words` is given."""

    clip: Path | None = None
    notes: str = ""
    words: str = ""
    where: tuple[str, ...] = ()
    one_per_tune: bool = False


def questions(index: Index, count: int, folder: Path) -> dict[str, list[Question]]:
    """Up to `count` for each feature, about different songs. Their files are written into `folder`."""
    folder.mkdir()
    by_feature: dict[str, list[Question]] = {}
    for number, (song, passage) in zip(range(count), _passages(index), strict=False):
        for feature, question in _about(song, passage, number, folder):
            by_feature.setdefault(feature, []).append(question)
    return by_feature


def _passages(index: Index) -> Iterator[tuple[Song, Melody]]:
    """Random songs, each from a place in its likeliest melody where the notes come at a pace that can be hummed."""
    random, (shortest, longest) = np.random.default_rng(0), _PASSAGE_SECONDS
    for song in random.permutation(len(index.songs)).tolist():
        melody = index.melodies[int(np.searchsorted(index.melodies.song, song))]
        seconds = melody.onset_seconds[_PASSAGE_NOTES:] - melody.onset_seconds[:-_PASSAGE_NOTES]
        if len(starts := np.flatnonzero((shortest < seconds) & (seconds < longest))):
            yield index.songs[song], melody[int(random.choice(starts)) :]


def _about(song: Song, passage: Melody, seed: int, folder: Path) -> Iterator[tuple[str, Question]]:
    def file(name: str, contents: bytes) -> Question:
        (path := folder / f"{seed}-{name}").write_bytes(contents)
        return Question(path)

    def hummed(seconds: int, melody: Melody = passage) -> Floats:
        """A melody that is too short is repeated."""
        hum = generate_hum(melody, seed=seed, seconds=seconds, start_seconds=float(melody.onset_seconds[0]))
        return np.resize(hum, seconds * HUM_RATE_HZ)

    hum = file("hum.wav", wav_bytes(hummed(8)))
    yield HUM, hum
    yield "A hum of 60 s", file("long.wav", wav_bytes(hummed(60)))
    yield "A hum, with versions folded", replace(hum, one_per_tune=True)
    if song.artist:
        yield "A hum, among one artist's songs", replace(hum, where=(f"artist={song.artist}",))
    # The tune is sung as a round, against its own inversion.
    others = hummed(8, passage[4:]) + hummed(8, replace(passage, semitones=-passage.semitones))
    voices = np.asarray((hummed(8) + _OTHER_VOICE_LEVEL * others) / 3, np.float32)
    yield "Three voices, 8 s", file("voices.wav", wav_bytes(voices))
    yield "A score of 16 notes", file("score.abc", _abc(passage[:_PASSAGE_NOTES]).encode())
    yield "12 typed notes", Question(notes=letters(passage[:12], np.random.default_rng(seed)))
    yield "Words of a title", Question(words=song.title)


def _abc(melody: Melody) -> str:
    sixteenths = np.rint(8 * np.append(np.diff(melody.onset_seconds), 0.5)).clip(1).astype(int)
    notes = []
    for name, length in zip(map(note_name, melody.semitones), sixteenths, strict=True):
        octaves = int(name.lstrip("ABCDEFG#")) - 4
        notes.append(("^" if "#" in name else "=") + name[0] + "'" * octaves + "," * -octaves + str(length))
    return f"X:1\nL:1/16\nQ:1/4=120\nK:C\n{' '.join(notes)}|]\n"
