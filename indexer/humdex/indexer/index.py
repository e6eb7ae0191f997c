"""An index as the server uses it, and how it is laid out in files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

import numpy as np

from humdex.audio.mix import transcription
from humdex.indexer.lookup.tables import LookupTables
from humdex.indexer.store.catalogue import Catalogue, Song
from humdex.indexer.store.generation import Generation
from humdex.indexer.store.texts import Texts
from humdex.indexer.windows.registry import WINDOW_BUILDERS
from humdex.indexer.windows.soundcompass import CompassParameters
from humdex.indexer.windows.window_set import WindowSet
from humdex.music.arrays import Bools
from humdex.music.melody import Melody, MelodyTable


@dataclass(frozen=True)
class Index:
    """One generation of an index. Its arrays are read-only, and nothing that happens to the files affects them."""

    generation: str
    songs: Catalogue
    melodies: MelodyTable
    windows: Mapping[str, WindowSet]
    compass_parameters: CompassParameters
    lyrics: Texts  # each song's `packed_lyrics`
    lookup: LookupTables
    is_recording: Bools  # for each song
    contours: Texts  # each recording's `Transcription.contour`; empty if another revision transcribed it
    recordings_dir: Path | None  # where the collection was when it was indexed, if it has recordings
    encoding: str | None  # the user's word on the collection's text


def current_generation(folder: str | PathLike[str]) -> str:
    """The name of the generation that `open_index` would open. It reads one small file. Raises `UnusableIndex`."""
    return Generation.current(Path(folder)).name


def open_index(folder: str | PathLike[str]) -> Index:
    """Check and load the index in `folder`. Raises `UnusableIndex`.

    Windows and lookup tables that another release made differently are made again, in memory.
    """
    return Generation.use_current(Path(folder), _open)


def _open(generation: Generation) -> Index:
    melodies, parameters = stored_melodies(generation), stored_parameters(generation)
    windows = {
        name: stored_windows(generation, name) or builder.build(melodies, parameters, None)
        for name, builder in WINDOW_BUILDERS.items()
    }
    songs, lyrics = stored_songs(generation), stored_lyrics(generation)
    is_current = LookupTables.are_current(generation)
    lookup = LookupTables.read(generation) if is_current else LookupTables.of(list(songs), lyrics)
    recordings = _stored_is_recording(generation), stored_contours(generation), stored_recordings_dir(generation)
    encoding = generation.facts["encoding"]
    return Index(generation.name, songs, melodies, windows, parameters, lyrics, lookup, *recordings, encoding)


def stored_songs(generation: Generation) -> Catalogue:
    return Catalogue(Texts.read(generation, "songs"))


def stored_lyrics(generation: Generation) -> Texts:
    if generation.format_version == 1:
        return Texts.empty(generation.facts["songs"])
    return Texts.read(generation, "lyrics")


def _stored_is_recording(generation: Generation) -> Bools:
    if "recordings" not in generation.facts:
        return np.frombuffer(bytes(generation.facts["songs"]), np.bool_)
    return generation.read_array("songs.is_recording.npy")


def stored_contours(generation: Generation) -> Texts:
    if generation.facts.get("recordings", {}).get("revision") != transcription.REVISION:
        return Texts.empty(generation.facts["songs"])
    return Texts.read_bulky(generation, "contours")


def stored_recordings_dir(generation: Generation) -> Path | None:
    return Path(generation.facts["recordings"]["folder"]) if "recordings" in generation.facts else None


def stored_melodies(generation: Generation) -> MelodyTable:
    notes = Melody(*(generation.read_array(f"notes.{column.name}.npy") for column in fields(Melody)))
    return MelodyTable(notes, *(generation.read_array(f"melodies.{name}.npy") for name in ("first_note", "song")))


def stored_parameters(generation: Generation) -> CompassParameters:
    return CompassParameters(**generation.facts["soundcompass"])


def windows_are_current(generation: Generation, name: str) -> bool:
    """Whether the stored windows are as this release cuts them."""
    return bool(generation.facts["windows"].get(name, {}).get("revision") == WINDOW_BUILDERS[name].revision)


def stored_windows(generation: Generation, name: str) -> WindowSet | None:
    if not windows_are_current(generation, name):
        return None
    facts = generation.facts["windows"][name]
    arrays = {array: generation.read_array(f"{name}.{array}.npy") for array in facts["arrays"]}
    return WindowSet(generation.read_vectors(f"{name}.vectors.faiss"), arrays)


def store_songs(
    generation: Generation, songs: Catalogue, lyrics: Texts, melodies: MelodyTable, parameters: CompassParameters
) -> None:
    songs.lines.write(generation, "songs")
    lyrics.write(generation, "lyrics")
    generation.write_array("melodies.first_note.npy", melodies.first_note)
    generation.write_array("melodies.song.npy", melodies.song)
    for column in fields(Melody):
        generation.write_array(f"notes.{column.name}.npy", getattr(melodies.notes, column.name))
    generation.facts.update(
        built=datetime.now(UTC).isoformat(timespec="seconds"),
        songs=len(songs),
        melodies=len(melodies),
        notes=len(melodies.notes),
        soundcompass=asdict(parameters),
        windows={},
    )


def store_recordings(generation: Generation, songs: Sequence[Song], contours: Iterable[bytes], folder: Path) -> None:
    """An index of written songs alone gets nothing."""
    is_recording = np.array([song.is_recording for song in songs], np.bool_)
    if count := int(is_recording.sum()):
        generation.write_array("songs.is_recording.npy", is_recording)
        Texts.write_bulky(generation, "contours", contours)
        generation.facts["recordings"] = {"count": count, "revision": transcription.REVISION, "folder": str(folder)}


def store_windows(generation: Generation, name: str, windows: WindowSet) -> None:
    generation.write_vectors(f"{name}.vectors.faiss", windows.vectors)
    for array, values in windows.arrays.items():
        generation.write_array(f"{name}.{array}.npy", values)
    generation.facts["windows"][name] = {
        "revision": WINDOW_BUILDERS[name].revision,
        "count": WINDOW_BUILDERS[name].count(windows),
        "arrays": list(windows.arrays),
    }
