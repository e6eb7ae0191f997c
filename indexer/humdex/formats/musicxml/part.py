"""One MusicXML part, written down measure by measure into a voice for each staff."""

from collections import defaultdict
from xml.etree.ElementTree import Element

from humdex.formats.lyrics import verse_of
from humdex.formats.musicxml.directions import read_barline, read_direction
from humdex.formats.musicxml.values import number
from humdex.formats.notation.score import STEP_SEMITONES, Measure, Note, Voice

_MOST_STAVES = 16
_FEWEST_DIVISIONS = 0.001


class PartWriter:
    """All parts write into the same `measures`, since a repeat or a tempo in one holds for all."""

    def __init__(self, measures: list[Measure]) -> None:
        self._measures = measures
        self._divisions = 1.0  # of a beat
        self._transpositions: dict[int | None, float] = {}  # by staff, or under None for all
        self._notes: dict[int, list[Note]] = defaultdict(list)  # by staff
        # By staff, then by voice and verse.
        self._syllables: dict[int, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))

    def finished(self, part: int, name: str, program: int) -> list[Voice]:
        voices = []
        for staff, notes in sorted(self._notes.items()):
            verses = [verse_of(syllables) for _, syllables in sorted(self._syllables[staff].items())]
            voices.append(Voice(self._measures, notes, part, staff, name, program, verses=verses))
        return voices

    def write(self, place: int, music: Element) -> None:
        while len(self._measures) < place + 2:
            self._measures.append(Measure())
        measure, offset, onset = self._measures[place], 0.0, 0.0
        for element in music:
            match element.tag:
                case "note":
                    beats = self._beats(element) if element.find("grace") is None else 0.0
                    if element.find("chord") is None:
                        onset, offset = offset, offset + beats
                    self._note(element, place, onset, beats)
                case "backup":
                    offset = max(0.0, offset - self._beats(element))
                case "forward":
                    offset += self._beats(element)
                case "attributes":
                    self._attributes(element)
                case "direction" | "sound":
                    read_direction(element, measure, offset)
                case "barline":
                    read_barline(element, measure, self._measures[place + 1])
            measure.beats = max(measure.beats, offset)

    def _beats(self, element: Element) -> float:
        return max(0.0, number(element.findtext("duration"))) / self._divisions

    def _attributes(self, attributes: Element) -> None:
        if (divisions := number(attributes.findtext("divisions"))) >= _FEWEST_DIVISIONS:
            self._divisions = divisions
        for transpose in attributes.findall("transpose"):
            semitones = number(transpose.findtext("chromatic")) + 12 * number(transpose.findtext("octave-change"))
            if transpose.get("number"):
                self._transpositions[_staff(transpose.get("number"))] = semitones
            else:
                self._transpositions = {None: semitones}

    def _note(self, note: Element, place: int, onset: float, beats: float) -> None:
        """Rests, unpitched notes, grace notes and cue notes give no note, though they may carry a syllable."""
        staff = _staff(note.findtext("staff"))
        for lyric in note.findall("lyric"):
            verse = (note.findtext("voice", ""), lyric.get("number", lyric.get("name", "1")).zfill(3))
            self._syllables[staff][verse].append(_syllable(lyric))
        pitch = note.find("pitch")
        if pitch is None or not beats or note.find("cue") is not None:
            return
        if (step := STEP_SEMITONES.get(pitch.findtext("step", "").strip().upper())) is not None:
            semitones = 12 * (number(pitch.findtext("octave"), 4) + 1) + step + number(pitch.findtext("alter"))
            semitones += self._transpositions.get(staff, self._transpositions.get(None, 0))
            ties = note.findall("tie") or [tied for each in note.findall("notations") for tied in each.findall("tied")]
            is_tied = any(tie.get("type") in ("start", "continue") for tie in ties)
            self._notes[staff].append(Note(place, onset, beats, semitones, is_tied))


def _staff(written: str | None) -> int:
    """Counted from 0."""
    return min(max(int(number(written, 1)), 1), _MOST_STAVES) - 1 if written else 0


def _syllable(lyric: Element) -> str:
    """Ends in a space if it ends a word. Two words that are elided on one note stay two words."""
    pieces, goes_on = [], False
    for element in lyric:
        if element.tag == "syllabic":
            goes_on = element.text in ("begin", "middle")
        elif element.tag in ("text", "elision"):
            pieces.append(element.text or "" if element.tag == "text" else " ")
    text = "".join(pieces).replace("\u203f", " ").replace("_", " ").strip()
    return text.removesuffix("-") if goes_on or text.endswith("-") or not text else text + " "
