"""The lines of one ABC tune as a score."""

import re

from humdex.formats.abc.book import FIELD, is_music
from humdex.formats.abc.fields import Settings, section_order
from humdex.formats.abc.text import plain_text, sung_text
from humdex.formats.abc.voice import VoiceWriter, length_of
from humdex.formats.credits import person_in
from humdex.formats.errors import UnusableFile
from humdex.formats.notation.performance import MAX_VOICES
from humdex.formats.notation.score import Score
from humdex.formats.notation.signs import CODA, SEGNO, sign_in

MAX_TUNE_CHARACTERS = 1_000_000
_LONGEST_SETTING = 500

_LENGTH = r"\d{0,3}(?:/{1,6}\d{0,3})?"
_PITCH = rf"(\^\^|__|=|[_^]{_LENGTH})?([A-Ga-g])([,']{{0,8}})"
_CHORD_NOTE = re.compile(rf"{_PITCH}({_LENGTH})(-?)")
_PASSES = r"\d\d?(?:[,-]\d\d?){0,16}"
# Whatever matches nothing here has no bearing on the tune: slurs, spaces, one-letter ornaments, slips of the hand.
_SYMBOL = re.compile(
    rf"(?P<note>{_PITCH}({_LENGTH}))"
    r"|\[(?P<field>[A-Za-z]:[^\[\]]*)\]"
    rf"|(?P<bar>(?::{{0,4}}(?:\[\||\|)[|\]]{{0,3}}:{{0,4}}|:\]|::)(?:{_PASSES})?)"
    rf"|\[(?P<ending>{_PASSES})"
    r'|"(?P<annotation>[^"]*)"'
    r"|!(?P<decoration>[^!|\[\]\s]{1,30}|D\.[CS]\.[ \w]{1,10})!"
    r"|\{[^{}|]*\}"  # grace notes
    rf'|(?P<chord>\[(?:"[^"]{{0,40}}"|[^\[\]|"]){{1,200}}\]{_LENGTH})'
    rf"|\+(?P<old_chord>[^+|]{{1,30}}\+{_LENGTH})"
    rf"|[zx](?P<rest>{_LENGTH})"
    r"|[ZX](?P<measures>\d{0,4})"
    r"|\((?P<tuplet>[2-9](?::\d{0,2}){0,2})"
    r"|(?P<arrows>>{1,3}|<{1,3})"
    r"|(?P<mark>[-&SO])"
)
_NOT_NOTES = re.compile(r'"[^"]*"|![^!]*!|\{[^{}]*\}')
# Between plus signs, older files have chords and newer ones have decorations, such as +f+ and +trill+.
_OLD_CHORD = re.compile(r"(?!f+\+)(?:[_^=]*[A-Ga-g][,'\d/ -]*){2,}\+.*")


def score_of(lines: list[str]) -> Score:
    if sum(map(len, lines)) > MAX_TUNE_CHARACTERS:
        raise UnusableFile(f"a tune of more than {MAX_TUNE_CHARACTERS:,} characters")
    tune = _TuneWriter()
    has_key = any(line.startswith("K:") for line in lines)
    for line in _continued(lines):
        if field := FIELD.match(line):
            tune.field(field[1], field[2])
        elif tune.is_in_body or (not has_key and is_music(line)):
            tune.music(line)
    return tune.finished()


def _continued(lines: list[str]) -> list[str]:
    """A field goes on in a `+:` line, and in older files a `w:` line that ends in a backslash goes on in the next."""
    joined: list[list[str]] = []
    for line in lines:
        goes_on = line.startswith("w:") and joined and joined[-1][0].startswith("w:") and joined[-1][-1].endswith("\\")
        if goes_on or (line.startswith("+:") and joined and FIELD.match(joined[-1][0])):
            joined[-1][-1] = joined[-1][-1].removesuffix("\\")
            joined[-1].append(line[2:].strip())
        else:
            joined.append([line])
    return [" ".join(pieces) for pieces in joined]


class _TuneWriter:
    def __init__(self) -> None:
        self.is_in_body = False
        self._score, self._defaults = Score([]), Settings()
        self._composers: list[str] = []
        self._book_composers: list[str] = []
        self._header_tempo = ""
        self._declared: dict[str, list[str]] = {}  # what the header says of each voice
        self._voices: dict[str, VoiceWriter] = {}
        self._voice = VoiceWriter(self._defaults)  # stands in until the body starts
        self._has_music = False
        self._sections: list[str] = []
        self._verse = 0

    def finished(self) -> Score:
        playing = [voice for voice in self._voices.values() if not voice.is_empty]
        self._score.voices = [voice.finished(part) for part, voice in enumerate(playing, start=1)]
        self._score.tempo_bpm = self._defaults.tempo_bpm(self._header_tempo)
        self._score.composer = next(filter(person_in, self._composers + self._book_composers), "")
        return self._score

    def field(self, letter: str, value: str) -> None:
        if letter == "w":
            self._voice.verses.setdefault(self._verse, []).append(sung_text(value))
            self._verse += 1
        elif letter == "W":
            self._score.words.append(plain_text(value))
        elif letter == "T":
            self._score.title = self._score.title or plain_text(value)
        elif letter == "C":
            self._composers.append(plain_text(value))
        elif letter == "X":
            self._composers, self._book_composers = [], self._composers
        elif self.is_in_body:
            self._body_field(letter, value[:_LONGEST_SETTING].strip())
        else:
            self._header_field(letter, value[:_LONGEST_SETTING].strip())

    def _header_field(self, letter: str, value: str) -> None:
        if letter == "V" and value:
            name, *properties = value.split(maxsplit=1)
            self._declared[name] = [f"V:{each}" for each in properties]
        elif letter == "I" and self._declared and value.startswith("MIDI"):
            self._declared[next(reversed(self._declared))].append(f"I:{value}")
        elif letter == "P":
            self._score.section_order = section_order(value)
        elif letter == "Q":
            self._header_tempo = value
        else:
            _set(self._defaults, letter, value)
        if letter == "K":
            self._start_body()

    def _start_body(self) -> None:
        self.is_in_body = True
        self._defaults.unit_beats = self._defaults.unit  # a later change of meter leaves it alone
        for name in reversed(self._declared or {"1": []}):
            self._switch_to(name)
        self._voices = dict(reversed(self._voices.items()))

    def _body_field(self, letter: str, value: str) -> None:
        if letter == "V" and value:
            name, *properties = value.split(maxsplit=1)
            self._switch_to(name)
            self._voice.settings.set_properties("".join(properties))
            self._has_music = True
        elif letter == "Q":
            self._voice.set_tempo(self._voice.settings.tempo_bpm(value))
        elif letter == "P":
            if re.fullmatch("[A-Z]", value):
                self._sections.append(value)
                self._enter_section()
            elif sign := sign_in(value):
                self._voice.mark(sign)
        elif self._has_music:
            _set(self._voice.settings, letter, value)
        else:  # before any music or voice, a field is meant for all voices
            for settings in (self._defaults, *(voice.settings for voice in self._voices.values())):
                _set(settings, letter, value)

    def _switch_to(self, name: str) -> None:
        if name not in self._voices:
            if len(self._voices) >= MAX_VOICES:
                raise UnusableFile(f"more than {MAX_VOICES} voices")
            voice = self._voices[name] = VoiceWriter(self._defaults.copy())
            for field in self._declared.get(name, ()):
                _set(voice.settings, field[0], field[2:])
        self._voice = self._voices[name]

    def _enter_section(self) -> None:
        """A section starts in each voice with that voice's next music."""
        if self._voice.sections_seen < len(self._sections):
            self._voice.sections_seen = len(self._sections)
            self._voice.start_section(self._sections[-1])

    def music(self, line: str) -> None:
        if not self.is_in_body:
            self._start_body()
        self._verse = 0
        for symbol in _SYMBOL.finditer(line.replace("\u2019", "'")):
            kind, voice = symbol.lastgroup, self._voice
            if kind is None:
                continue
            text = symbol[kind]
            if kind == "field":
                self.field(text[0], text[2:])
                continue
            self._has_music = True
            self._enter_section()
            if kind == "note":
                voice.sound([(symbol[2] or "", symbol[3], symbol[4], "")], length_of(symbol[5]))
            else:
                _write(voice, kind, text)


def _set(settings: Settings, letter: str, value: str) -> None:
    match letter:
        case "K":
            settings.set_key(value)
        case "V":
            settings.set_properties(value)
        case "L":
            settings.set_unit(value)
        case "M":
            settings.set_meter(value)
        case "I":
            settings.set_instruction(value)


def _write(voice: VoiceWriter, kind: str, text: str) -> None:
    match kind:
        case "bar":
            line = text.rstrip("0123456789,-")
            voice.bar(line)
            if line != text:
                voice.start_ending(text[len(line) :])
        case "ending":
            voice.start_ending(text)
        case "annotation" | "decoration":
            if sign := sign_in(text.lstrip("^_<>@")):
                voice.mark(sign)
        case "chord" | "old_chord" if kind == "chord" or _OLD_CHORD.fullmatch(text):
            inside, _, length = text.rpartition("]" if kind == "chord" else "+")
            if notes := _CHORD_NOTE.findall(_NOT_NOTES.sub("", inside)):
                # A chord lasts as long as its first note.
                voice.sound([(*note[:3], note[4]) for note in notes], length_of(notes[0][3]) * length_of(length))
        case "rest":
            voice.sound([], length_of(text))
        case "measures":
            voice.rest_measures(int(text or 1))
        case "tuplet":
            voice.start_tuplet(text)
        case "arrows":
            voice.break_rhythm(text)
        case "mark" if text == "-":
            voice.tie()
        case "mark" if text == "&":
            voice.overlay()
        case "mark":
            voice.mark(SEGNO if text == "S" else CODA)
