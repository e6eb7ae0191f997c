"""MusicXML as a format of the registry."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from humdex.formats.errors import UnusableFile
from humdex.formats.musicxml.document import MAX_FILE_BYTES, is_score, is_whole, root_of
from humdex.formats.musicxml.part import PartWriter
from humdex.formats.musicxml.values import number
from humdex.formats.notation.performance import MAX_VOICES
from humdex.formats.notation.score import Measure, Score
from humdex.formats.notation.song import song_of
from humdex.formats.reader import Reader, SongInFile, WrittenSong
from humdex.formats.titles import stated_title

MAX_MEASURES = 50_000

# A movement that is called only this needs the name of its work.
_NUMBER_OR_TEMPO = re.compile(
    r"(?:(?:no|nr|movement|mvt)\W*)?(?:\d+|[IVX]+\b)?\W*"
    r"(?:(?:allegr|andant|adagi|larg[oh]|lento|presto|vivace|moderato|menuet|minuet|scherzo|finale).*)?",
    re.IGNORECASE,
)


def score_of(root: Element) -> Score:
    measures: list[Measure] = []
    writers: dict[str, PartWriter] = {}
    for part_id, place, music in _measures(root):
        if place >= MAX_MEASURES or len(writers) > MAX_VOICES:
            raise UnusableFile(f"more than {MAX_MEASURES:,} measures or {MAX_VOICES} parts")
        if part_id not in writers:
            writers[part_id] = PartWriter(measures)
        writers[part_id].write(place, music)
    listed = {part.get("id"): part for part in root.findall("part-list/score-part")}
    voices = []
    for part, (part_id, writer) in enumerate(writers.items(), start=1):
        details = listed.get(part_id, Element("score-part"))
        program = min(max(int(number(details.findtext("midi-instrument/midi-program"), 1)), 1), 128) - 1
        voices += writer.finished(part, " ".join(details.findtext("part-name", "").split()), program)
    composer = root.findtext("identification/creator[@type='composer']") or _credit(root, "composer")
    return Score(voices, _title(root), composer)


def _measures(root: Element) -> Iterator[tuple[str, int, Element]]:
    """Each part's music for each measure, with the part's id and the measure's place."""
    if root.tag == "score-timewise":
        for place, measure in enumerate(root.findall("measure")):
            yield from ((part.get("id", str(row)), place, part) for row, part in enumerate(measure.findall("part")))
    else:
        for row, part in enumerate(root.findall("part")):
            yield from ((part.get("id", str(row)), *each) for each in enumerate(part.findall("measure")))


def _title(root: Element) -> str:
    work, movement = (stated_title(root.findtext(path, "")) for path in ("work/work-title", "movement-title"))
    if work and movement not in ("", work) and _NUMBER_OR_TEMPO.fullmatch(movement):
        return f"{work}: {movement}"
    return movement or work or _credit(root, "title")


def _credit(root: Element, kind: str) -> str:
    """What is printed on the page as the title or the composer."""
    printed = (credit for credit in root.findall("credit") if credit.findtext("credit-type") == kind)
    return next((" ".join(words.text or "" for words in credit.findall("credit-words")) for credit in printed), "")


def _open_song(data: bytes, label: str, encoding: str | None) -> WrittenSong:
    return song_of(score_of(root_of(data, encoding)))


def _read(data: bytes, part: str, encoding: str | None) -> list[SongInFile]:
    return [_open_song(data, "", encoding).with_melodies(part)]


MUSICXML = Reader(
    name="MusicXML",
    extensions=(".musicxml", ".mxl", ".xml"),
    recognises=is_score,
    is_whole=is_whole,
    read=_read,
    open_song=_open_song,
    max_file_bytes=MAX_FILE_BYTES,
    typical_cpu_seconds=0.02,
    process_memory_bytes=600 << 20,
    revision="25098327b07ae669",
    shared_extensions=(".xml",),
    states_titles=True,
)
