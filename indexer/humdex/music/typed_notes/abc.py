"""A fragment of ABC, such as "K:G GABc d2 B>A": one voice, read from left to right with no repeats."""

import re

from humdex.music.typed_notes.spelling import (
    ABC_ACCIDENTALS,
    ABC_MODE,
    LETTERS,
    MIDDLE_OCTAVE,
    NotesError,
    Spelling,
    WrittenNote,
    abc_key_signature,
    checked_beats,
    checked_octave,
    quoted,
)

_UNIT_BEATS = 0.5  # only the ratios of lengths are searched, so L: makes no difference
_TUPLET_TIMES = {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}  # (3 puts three notes in the time of two

_PITCH = r"(?P<sign>\^\^?|__?|=)?(?P<name>[A-Ga-g])(?P<marks>[,']*)"
_LENGTH = r"(?P<times>(?:1[0-6]|24|32|\d)?)(?P<slashes>/{0,6})(?P<divisor>(?<=/)\d{1,3})?"
_TOKEN = re.compile(
    rf"""\[?K:\ *(?P<keynote>[A-G])(?P<key_sign>[#b]?)(?:\ *(?P<mode>{ABC_MODE}))?\]?
    | \[[A-Za-z]:[^\]\n]{{0,80}}\] | [LMQX]:\ *[\w/=|]+ | ^[H-JN-Zw]:.* | %.*
    | (?:{_PITCH} | (?P<rest>[zx]) | \[(?P<chord>[\^_=A-Ga-g,'\d/]{{2,40}})\]) {_LENGTH}
    | (?P<bar>:*\[?\|[|\]:]*\d? | :: | \[\d)
    | \((?P<tuplet>[2-9]) | (?P<broken>>{{1,3}}|<{{1,3}}) | (?P<tie>-)
    | "[^"\n]{{0,80}}" | ![^!\s]{{1,30}}! | \{{[^}}\n]{{0,40}}\}} | (?P<ornament>[HLMOPSTuv]) | [\s()~.\\]""",
    re.VERBOSE | re.MULTILINE,
)


def has_abc_signs(text: str) -> bool:
    return bool(re.search(r"\b[KLMX]:|[\^_=][A-Ga-g]", text))


def case_shows_octaves(text: str) -> bool:
    """Whether letters come in both cases, apart from a first capital and a b that may be a flat."""
    return bool(re.search("[A-G]", text.strip()[1:]) and re.search("[ac-g]", text))


def read_abc(text: str) -> Spelling:
    text = text.strip()
    if re.fullmatch(r'"[^"]*"', text):
        text = text[1:-1]
    # A header ends with K:, even when a one-line box has swallowed its line breaks.
    if re.match(r"[A-Z]:|%", text) and (key := re.search(r"(?<!\[)K:", text)):
        text = text[key.start() :]
    voice, place, is_surely_abc = _Voice(), 0, has_abc_signs(text)
    while place < len(text):
        token = _TOKEN.match(text, place)
        if not token or (token["ornament"] and not is_surely_abc):  # in other text, such a letter is a mistake
            raise NotesError(f"the ABC cannot be read at {quoted(text[place:])}")
        voice.read(token)
        place = token.end()
    octaves_are_shown = len({note.octave for note in voice.notes if note.letter is not None}) > 1 or voice.signature
    notes = [
        note._replace(octave=note.octave if octaves_are_shown else None, beats=note.beats if voice.timed else None)
        for note in voice.notes
    ]
    return Spelling("ABC", notes)


def _octave(pitch: re.Match[str]) -> int:
    return MIDDLE_OCTAVE + pitch["name"].islower() + pitch["marks"].count("'") - pitch["marks"].count(",")


def _letter(pitch: re.Match[str]) -> int:
    return LETTERS.index(pitch["name"].upper())


class _Voice:
    """The notes so far, and the signs that are still in force."""

    def __init__(self) -> None:
        self.notes: list[WrittenNote] = []
        self.signature: tuple[int, ...] | None = None
        self.timed = False  # whether any length was written
        self._accidentals_in_bar: dict[int, int] = {}
        self._scales_of_next_notes: list[float] = []
        self._tied = False

    def read(self, token: re.Match[str]) -> None:
        if token["keynote"]:
            self.signature = abc_key_signature(*token.group("keynote", "key_sign", "mode"))
        elif token["bar"]:
            self._accidentals_in_bar.clear()
        elif token["tie"]:
            self._tied = True
        elif token["tuplet"]:
            count = int(token["tuplet"])
            self._scales_of_next_notes = [_TUPLET_TIMES.get(count, 2) / count] * count
        elif token["broken"] and self.notes:
            short = 0.5 ** len(token["broken"])
            before, after = (2 - short, short) if ">" in token["broken"] else (short, 2 - short)
            beats = checked_beats((self.notes[-1].beats or 0) * before, 1, quoted(token[0]))
            self.notes[-1] = self.notes[-1]._replace(beats=beats)
            self._scales_of_next_notes = [after]
        elif token["name"] or token["rest"] or token["chord"]:
            self._add(token)

    def _add(self, token: re.Match[str]) -> None:
        where = quoted(token[0])
        scale = self._scales_of_next_notes.pop() if self._scales_of_next_notes else 1
        divisor = int(token["divisor"]) if token["divisor"] else 2 ** len(token["slashes"])
        beats = checked_beats(_UNIT_BEATS * scale * int(token["times"] or 1), divisor, where)
        self.timed |= beats != _UNIT_BEATS
        pitches = [token] if token["name"] else list(re.finditer(_PITCH, token["chord"] or ""))
        note = WrittenNote(None, beats=beats)
        if pitches:
            top = max(pitches, key=lambda pitch: (_octave(pitch), _letter(pitch)))
            letter = _letter(top)
            if top["sign"]:
                self._accidentals_in_bar[letter] = ABC_ACCIDENTALS[top["sign"]]
            accidental = self._accidentals_in_bar.get(letter, self.signature[letter] if self.signature else None)
            note = WrittenNote(letter, accidental, checked_octave(_octave(top), where), beats)
        held = self.notes[-1] if self._tied and self.notes else None
        if held and (held.letter, held.octave) == (note.letter, note.octave):
            self.notes[-1], self.timed = held._replace(beats=(held.beats or 0) + beats), True
        else:
            self.notes.append(note)
        self._tied = False
