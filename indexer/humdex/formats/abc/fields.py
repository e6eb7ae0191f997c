"""The values of ABC's fields: key, clef, meter, note length, tempo and the order of sections."""

import re
from dataclasses import dataclass, field, replace

from humdex.music.typed_notes.spelling import ABC_ACCIDENTALS, ABC_MODE, LETTERS, abc_key_signature

_KEY = re.compile(rf"([A-G]|[a-g](?![a-z]{{4}}|ass|xp))([#b♯♭]?)\s*({ABC_MODE})?")
_KEY_ACCIDENTAL = re.compile(r"(\^\^?|__?|=)([A-Ga-g])")
_PROPERTY = re.compile(r'\b([a-z]{1,12})=("[^"]*"|\S*)')
_CLEF = re.compile(r"\b(treble|alto|tenor|bass|baritone|perc)\d?([+-]8)?")
_FRACTION = re.compile(r"(\d{1,4}) ?/ ?([1-9]\d{0,3})")
_LEAST_UNITS_A_MINUTE = 200  # a bare tempo counts unit notes by the standard, but a lower one is meant as beats
_MOST_SECTIONS = 256


@dataclass
class Settings:
    """What the fields so far mean for a voice's notes."""

    key: dict[str, int] = field(default_factory=dict)  # semitones, by letter
    meter: tuple[int, int] | None = None
    unit_beats: float | None = None
    accidentals_reach: str = "pitch"  # in the measure: "pitch" for every octave, "octave" for their own, or "not"
    shifts: dict[str, int] = field(default_factory=dict)  # semitones, by what asked for them
    is_drums: bool = False
    program: int = 0
    name: str = ""

    def copy(self) -> "Settings":
        return replace(self, shifts=dict(self.shifts))

    @property
    def measure_beats(self) -> float:
        return 4 * self.meter[0] / self.meter[1] if self.meter else 4.0

    @property
    def unit(self) -> float:
        return self.unit_beats or (0.25 if self.measure_beats < 3 else 0.5)

    def set_key(self, value: str) -> None:
        """A field that names only a clef leaves the key as it is."""
        self.set_properties(value)
        value = _CLEF.sub("", _PROPERTY.sub("", value)).strip()
        if value.startswith(("HP", "Hp")):  # the Highland pipes
            self.key = {"F": 1, "C": 1}
        elif value.lower().startswith("none") or "exp" in value:
            self.key = {}
        elif key := _KEY.match(value):
            self.key = dict(zip(LETTERS, abc_key_signature(*key.groups()), strict=True))
        self.key = self.key | {letter.upper(): ABC_ACCIDENTALS[sign] for sign, letter in _KEY_ACCIDENTAL.findall(value)}

    def set_properties(self, value: str) -> None:
        """Those of a `K:` or `V:` field."""
        if clef := _CLEF.search(re.sub(r'"[^"]*"', "", value)):
            self.shifts["clef"] = {"+8": 12, "-8": -12}.get(clef[2], 0)
            self.is_drums = clef[1] == "perc"
        for name, setting in _PROPERTY.findall(value):
            if name in ("name", "nm"):
                self.name = setting.strip('"')
            elif name in ("transpose", "t", "octave") and re.fullmatch(r"[+-]?\d{1,2}", setting):
                self.shifts[name[0]] = int(setting) * (12 if name == "octave" else 1)

    def set_meter(self, value: str) -> None:
        if written := re.match(r"\(?(\d{1,3}(?:\+\d{1,3}){0,16})\)? ?/ ?([1-9]\d{0,2})", value):
            self.meter = (sum(map(int, written[1].split("+"))), int(written[2]))
        else:
            self.meter = (2, 2) if value.startswith("C|") else (4, 4) if value.startswith("C") else None

    def set_unit(self, value: str) -> None:
        self.unit_beats = 4.0 if value == "1" else _beats_in(value) or self.unit_beats

    def set_instruction(self, value: str) -> None:
        match value.replace("=", " ").split():
            case ["propagate-accidentals", reach]:
                self.accidentals_reach = reach
            case ["MIDI", "channel", channel]:
                self.is_drums = channel == "10"
            case ["MIDI", "program", program] if re.fullmatch(r"\d{1,3}", program):
                self.program = min(int(program), 127)
            case ["MIDI", "transpose", semitones] if re.fullmatch(r"[+-]?\d{1,2}", semitones):
                self.shifts["MIDI"] = int(semitones)
            case ["octave", _]:
                self.set_properties(value)

    def tempo_bpm(self, value: str) -> float | None:
        beat, _, count = re.sub(r'"[^"]*"', "", value).rpartition("=")
        if not (number := re.match(r"\s*(\d{1,4}(?:\.\d{1,4})?)(?![\d/])", count)):
            return None
        a_minute = float(number[1])
        if units := re.fullmatch(r"\s*[CL](\d?)\s*", beat):
            return a_minute * self.unit * int(units[1] or 1)
        return a_minute * (_beats_in(beat) or (self.unit if a_minute >= _LEAST_UNITS_A_MINUTE else 1))


def _beats_in(fractions: str) -> float:
    return sum(4 * int(above) / int(below) for above, below in _FRACTION.findall(fractions))


def section_order(value: str) -> str:
    """`A(BC)2` as ABCBC. A field that is a remark gives ""."""
    if not re.fullmatch(r"[A-Z\d(). ]{1,200}", value):
        return ""
    groups, latest = [""], ""
    for token in re.findall(r"\d+|[A-Z()]", value):
        if token == "(":
            groups.append("")
        elif token.isdigit():
            groups[-1] += latest * (min(int(token), _MOST_SECTIONS) - 1)
        elif token != ")" or len(groups) > 1:
            latest = groups.pop() if token == ")" else token
            groups[-1] += latest
        groups[-1] = groups[-1][:_MOST_SECTIONS]
    return "".join(groups)[:_MOST_SECTIONS]
