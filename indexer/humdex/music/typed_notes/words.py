"""Letters, solfège and scale numbers, such as "C4 C4 G4:2", "do do sol" and "1 1 5".

A note is a name, then optionally a sharp or flat, an octave (C4 is middle C, and C' the octave above C), and a colon
with a length in beats (2, 0.5 or 1/3). R is a rest. Spaces, commas, dashes and bar lines separate notes, or nothing.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

from humdex.music.typed_notes.spelling import (
    LETTER_SEMITONES,
    LETTERS,
    MIDDLE_OCTAVE,
    NotesError,
    Spelling,
    WrittenNote,
    checked_beats,
    checked_octave,
    quoted,
)

_SYLLABLES_OF_LETTERS = (
    "do doh doe dó ut до ド",
    "re ré ray ре レ",  # noqa: RUF001
    "mi me ми ミ",
    "fa fá fah far фа ファ",
    "sol so soh sew соль ソ",
    "la lá lah ля ラ",
    "ti te tea si си シ",
)
_SYLLABLES: dict[str, tuple[int, int | None]] = {
    **{name: (letter, None) for letter, names in enumerate(_SYLLABLES_OF_LETTERS) for name in names.split()},
    **{"di": (0, 1), "ri": (1, 1), "fi": (3, 1), "li": (5, 1), "ra": (1, -1), "se": (4, -1), "le": (5, -1)},
}
# Each is a plain syllable in one tradition, and an altered one where the text has another name for the plain note.
_ALTERED_BESIDE = {"me": ({"mi"}, (2, -1)), "te": ({"ti"}, (6, -1)), "si": ({"ti", "te"}, (4, 1))}
_INITIALS = dict(zip("drmfslt", ("do", "re", "mi", "fa", "sol", "la", "ti"), strict=True))
_ACCIDENTALS = {"": None, "♮": 0, "#": 1, "♯": 1, "##": 2, "♯♯": 2, "b": -1, "♭": -1, "bb": -2, "♭♭": -2}
_LOWEST_MIDI_NUMBER, _HIGHEST_MIDI_NUMBER = 36, 96


def _any_of(names: Iterable[str]) -> str:
    return "|".join(sorted(names, key=len, reverse=True))


_SIGN = _any_of(_ACCIDENTALS)
_SIGN_BUT_B = _any_of(sign for sign in _ACCIDENTALS if "b" not in sign)
_LENGTH = r"(?::(?P<length>\d+(?:\.\d+)?|\.\d+)(?:/(?P<divisor>\d+))?)?"


def _note_pattern(name: str, sign: str = _SIGN, rest: str = "[Rr]") -> re.Pattern[str]:
    return re.compile(rf"(?:(?P<name>{name})(?P<sign>{sign})(?P<octave>[0-8])?(?P<marks>'*)|{rest}){_LENGTH}")


_ONE_NOTE = _note_pattern(_any_of([*"abcdefg", *_SYLLABLES]), rest="rest|r")
_LETTER, _LETTER_BEFORE_B = _note_pattern("[A-Ga-g]"), _note_pattern("[A-Ga-g]", _SIGN_BUT_B)
_SYLLABLE = _note_pattern(f"(?:{_any_of(_SYLLABLES)})(?![aeiáé])", rest="rest")  # "sola" is so and la
_NUMBER = re.compile(rf"(?:(?P<sign>{_SIGN})(?P<name>[1-9])(?P<after>[#♯b♭](?!\d))?(?P<marks>'*)|0){_LENGTH}")

_WORD = re.compile(r"[^\s,;|\-\u2010-\u2015\"()\[\]>→、・]+")
_RESPELLINGS = [
    (re.compile(r"[ -]?(?:sharp|di[eè]se|diesis|sostenido)(?: (?=\d))?", re.IGNORECASE), "#"),
    (re.compile(r"[ -]?(?:flat|b[eé]mol(?:le)?)(?: (?=\d))?", re.IGNORECASE), "♭"),
    (re.compile(r"(?<![\w#♯♭♮'])'([^']+)'"), r"\1"),  # quotation marks; after a note, ' is an octave
    (re.compile(r" ?: ?"), ":"),
    (re.compile(r"/(?!\d)|\.(?!\d)"), " "),
]


def read_words(text: str) -> list[Spelling]:
    """One spelling, or more where the text is ambiguous."""
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    if re.match(r"[\s\"'(\[|#♯♭♮]*b*\d", text):
        return _read_numbers(text)
    words = _WORD.findall(re.sub(r"(?<=\d),(?=\d)", ".", text))  # no name starts with a digit: a decimal comma
    if re.fullmatch(r"[drmfslt']+", joined := "".join(words).lower()) and re.search("[mslt]", joined):
        words = [_INITIALS[note[0]] + note[1:] for note in re.findall(r"\w'*", joined)]
    spellings = _read_names(words, _LETTER)
    if any(re.search("[a-g]b", word) and not _ONE_NOTE.fullmatch(word.lower()) for word in words):
        with suppress(NotesError):
            spellings = _read_names(words, _LETTER_BEFORE_B, " (b as a note)") + spellings
    return spellings


def _notes_filling(word: str, pattern: re.Pattern[str]) -> list[re.Match[str]]:
    matches = list(pattern.finditer(word))
    return matches if sum(len(match[0]) for match in matches) == len(word) else []


def _where(word: str, place: int) -> str:
    return f"{quoted(word)} (word {place})"


def _beats(match: re.Match[str], where: str) -> float | None:
    return checked_beats(float(match["length"]), float(match["divisor"] or 1), where) if match["length"] else None


def _read_names(words: Sequence[str], letter_pattern: re.Pattern[str], remark: str = "") -> list[Spelling]:
    found: list[tuple[re.Match[str], str]] = []
    for place, word in enumerate(words, 1):
        one = _ONE_NOTE.fullmatch(word.lower())
        matches = [one] if one else _notes_filling(word, letter_pattern) or _notes_filling(word.lower(), _SYLLABLE)
        if not matches:
            raise NotesError(
                f"{_where(word, place)} is not a note: write letters (C F# Bb4 G:2), solfège (do re mi), "
                "scale numbers (1 2 3), ABC, or a contour (*UDR)"
            )
        found += [(match, _where(word, place)) for match in matches]

    names = {match["name"].lower() for match, _ in found if match["name"]}
    meanings = _SYLLABLES | {name.lower(): (letter, None) for letter, name in enumerate(LETTERS)}
    altered = {name: meaning for name, (plain, meaning) in _ALTERED_BESIDE.items() if plain & names}
    # Beside C', a plain C is in the middle octave.
    unmarked_octave = MIDDLE_OCTAVE if any(match["marks"] for match, _ in found) else None

    def note(match: re.Match[str], where: str, *, digit_is_length: bool) -> WrittenNote:
        if not match["name"]:
            return WrittenNote(None, beats=_beats(match, where))
        name = match["name"].lower()
        letter, accidental = altered[name] if name in altered and not match["sign"] else meanings[name]
        digit = int(match["octave"]) if match["octave"] else None
        octave = unmarked_octave if digit is None or digit_is_length else digit
        return WrittenNote(
            letter,
            _ACCIDENTALS[match["sign"]] if match["sign"] else accidental,
            None if octave is None else checked_octave(octave + len(match["marks"]), where),
            digit if digit_is_length else _beats(match, where),
        )

    is_solfege = bool(names) and names <= _SYLLABLES.keys()
    notation = ("solfège" if is_solfege else "letters") + remark
    meanings_of_digits = {"": False}
    if _digits_could_be_lengths([match for match, _ in found if match["name"]]):
        meanings_of_digits = {" with digits as octaves": False, " with digits as lengths": True}
    return [
        Spelling(notation + meaning, [note(*one, digit_is_length=is_length) for one in found], names_degrees=is_solfege)
        for meaning, is_length in meanings_of_digits.items()
    ]


def _digits_could_be_lengths(notes: Sequence[re.Match[str]]) -> bool:
    """As in ABC. Not if lengths are written with colons, or if every note has a digit that suits an octave."""
    digits = [int(note["octave"]) for note in notes if note["octave"]]
    if not digits or 0 in digits or any(note["length"] for note in notes):
        return False
    return len(digits) < len(notes) or max(digits) <= 2 or any(abs(b - a) > 1 for a, b in pairwise(digits))


def _read_numbers(text: str) -> list[Spelling]:
    """8 and 9 go on into the next octave, and 0 is a rest."""
    text = re.sub(r"(:0),(?=\d)", r"\1.", text)
    text = re.sub(r"(:[\d./]+)|[./]", lambda length: length[1] or " ", text)
    words = _WORD.findall(text)
    octaves_are_marked = any(re.search("['89]", word.partition(":")[0]) for word in words)
    notes = []
    for place, word in enumerate(words, 1):
        where = _where(word, place)
        if not (matches := _notes_filling(word, _NUMBER)):
            raise NotesError(f"{where} is not a note: write scale numbers from 1 to 7, as in 1 b3 5:2 1'")
        for match in matches:
            if not match["name"]:
                notes.append(WrittenNote(None, beats=_beats(match, where)))
                continue
            above, letter = divmod(int(match["name"]) - 1, len(LETTERS))
            octave = checked_octave(MIDDLE_OCTAVE + above + len(match["marks"]), where) if octaves_are_marked else None
            accidental = _ACCIDENTALS[match["sign"] or match["after"] or ""]
            notes.append(WrittenNote(letter, accidental, octave, _beats(match, where)))
    spellings = [Spelling("scale numbers", notes, names_degrees=True)]
    if all(re.fullmatch(r"\d\d", word) and _LOWEST_MIDI_NUMBER <= int(word) <= _HIGHEST_MIDI_NUMBER for word in words):
        spellings.insert(0, Spelling("MIDI note numbers", [_midi_note(int(word)) for word in words]))
    return spellings


def _midi_note(number: int) -> WrittenNote:
    octave, step = divmod(number, 12)
    letter = sum(semitones <= step for semitones in LETTER_SEMITONES) - 1
    return WrittenNote(letter, step - LETTER_SEMITONES[letter], octave - 1)
