"""The words of a MIDI file: its lyric events, or the text events of a karaoke file."""

import re
from collections import defaultdict

from humdex.formats.credits import person_in
from humdex.formats.lyrics import MAX_LYRICS_CHARACTERS, UNSPACED, is_chords, readable_lines
from humdex.formats.midi.file import LYRIC, TEXT, MidiFile
from humdex.formats.text_encoding import encoding_of
from humdex.formats.titles import decoded_in, karaoke_header, says_something

_FEWEST_SYLLABLES = 4
_SHORT_NAME = 5  # characters; "U2" and "TLC" are names, though they are not words
_LINE_MARKS = (b"/", b"\\")
_LEAST_SPACED_SHARE = 0.1  # of the events; with fewer, the file leaves out the spaces between its words
_BETWEEN_EVENTS = "\x1f"  # a byte that is no part of a character in any encoding that MIDI files use
_LINE_BREAK = re.compile(r"[\r\n/\\]|(?<![^\x1f])<")
_MARKUP = re.compile(r"\{[@#][^{}]*\}?|\[[^\[\]]*\]|(?<![^\x1f])%[^\x1f]*|[_^>]")  # tags, chords, ruby and holds
_HYPHEN = re.compile(r"(?<=\w)- ?\x1f+|\x1f-(?=\w)")
_NOT_AN_ARTIST = re.compile(r"^(?:kar|album|from)\b|^:|\b(?:seq|prod|karaok\w+)\b|[@®]", re.IGNORECASE)
_WORD_END = re.compile(f"(?<![{UNSPACED}])\x1f")


def karaoke_artist(midi: MidiFile, encoding: str | None) -> str:
    """The second @T line of a karaoke file names the artist, unless it holds a chord, a syllable or a signature."""
    name = next((person_in(decoded_in(midi, raw, encoding)) for raw in karaoke_header(midi)[1:2]), "")
    is_syllable = name.islower() and " " not in name
    is_a_name = says_something(name) or (name.isalnum() and len(name) < _SHORT_NAME and not is_chords(name))
    if is_syllable or not is_a_name or _NOT_AN_ARTIST.search(name):
        return ""
    return name if "(" in name else name.removesuffix(")")


def lyrics_of(midi: MidiFile, encoding: str | None) -> tuple[str, ...]:
    """Files often hold the words twice, so only the fullest stream of events is read."""
    streams = defaultdict(list)
    for text in midi.texts:
        if text.kind in (TEXT, LYRIC) and not text.raw.startswith(b"@"):
            streams[text.kind, text.track].append(text.raw.replace(b"\0", b""))
    is_karaoke = bool(karaoke_header(midi))
    sung = [
        events[:MAX_LYRICS_CHARACTERS]
        for (kind, _), events in streams.items()
        if len(events) >= _FEWEST_SYLLABLES and (kind == LYRIC or _is_karaoke_text(events, is_karaoke))
    ]
    for events in sorted(sung, key=len, reverse=True):
        if 2 * sum(is_chords(raw[:40].decode("latin-1")) for raw in events[:100]) < len(events[:100]):
            return readable_lines(_lines(events, encoding))
    return ()


def _is_karaoke_text(events: list[bytes], has_header: bool) -> bool:
    """Other text events are remarks."""
    return sum(raw.startswith(_LINE_MARKS) for raw in events) >= (1 if has_header else _FEWEST_SYLLABLES)


def _lines(events: list[bytes], encoding: str | None) -> list[str]:
    # Whatever stands before a karaoke file's first line mark is a remark.
    marked = [place for place, raw in enumerate(events) if raw.startswith(_LINE_MARKS)]
    if marked and all(len(raw) > 16 for raw in events[: marked[0]]):
        events = events[marked[0] :]
    raw_text = _BETWEEN_EVENTS.encode().join(events)[: 8 * MAX_LYRICS_CHARACTERS]
    codec = "ascii" if raw_text.isascii() else encoding_of(b"".join(events)[:MAX_LYRICS_CHARACTERS], encoding)
    text = raw_text.decode(codec, "replace")
    text = _LINE_BREAK.sub("\n", _HYPHEN.sub("", _MARKUP.sub("", text)))
    if sum(raw.startswith(b" ") or raw.endswith(b" ") for raw in events) < _LEAST_SPACED_SHARE * len(events):
        text = _WORD_END.sub(" ", text)
    return text.replace(_BETWEEN_EVENTS, "").split("\n")
