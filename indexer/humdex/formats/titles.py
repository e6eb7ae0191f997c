"""The title that a file gives its song."""

import re
import unicodedata

from humdex.formats.midi.file import TEXT, TRACK_NAME, MidiFile
from humdex.formats.text_encoding import encoding_of

MAX_TITLE_CHARACTERS = 200
_EVIDENCE_BYTES = 2000

# Text made only of these words, and of numbers, names an instrument or is a sequencer's default.
_EMPTY_WORDS = """
    untitled unnamed unknown noname no name none title new song default track trk spur piste pista traccia staff stave
    seq sequence sequencer part channel chan ch midi mid kar out file tempo conductor control master meta setup system
    sysex reset gm gs xg general template demo winjammer soft karaoke words lyrics text score pattern main major copy
    parameters synthesizer osc player violoncello base duet
    unbenannt ohne sans titre sin senza titolo título melody melodie melodia lead solo vocal vocals voice voices chords
    accompaniment acc right left hand rh lh soprano alto tenor baritone bass treble instrument inst acoustic electric
    elec grand bright classic sustain bit piano pianoforte klavier keyboard harpsichord clavinet celesta glockenspiel
    vibraphone marimba xylophone bells organ church accordion harmonica guitar gtr nylon steel jazz clean muted
    overdrive distortion slap fretless violin viola cello contrabass string strings ensemble pizzicato harp concert
    timpani choir aahs trumpet trombone tuba french horn brass sax saxophone oboe bassoon clarinet piccolo flute
    recorder ocarina banjo synth pad pluck smooth square sawtooth sine triangle wave drum drums kit percussion music box
    無題 无标题 無標題 未命名 名称未設定 トラック 音轨 音軌 钢琴 鋼琴 ピアノ 旋律 主旋律 メロディ メロディー
"""
_EMPTY = frozenset(_EMPTY_WORDS.split())
_CREDIT = re.compile(
    r"https?:|www\.|\w@\w+\.\w|©|\(c\)|copyright|rights reserved|^by\b|^[a-z]:\\"
    r"|^\W*(?:seq\w*|generated|created|arr\w*|transcri\w+|exported|converted|produced|made|midi)\W+(?:by|with|from)\b",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\W*(?:title|untitled(?: score)?|music21 fragment|.*\.(?:mxl|(?:music)?xml))?\W*", re.IGNORECASE
)
_WORD = re.compile(r"[^\W\d_]+")
# Three Latin letters with a vowel among them, or another script. A hand laid on the keyboard gives less.
_SAYABLE = re.compile(r"(?=.*[aeiouyà-öø-ž]).{3,}|.*[^\x00-\u024f].*")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# Sequencers and converters leave the name of their own file in a title.
_LEFT_OVER_EXTENSION = re.compile(r"(?:\.(?:midi?|kar|rmi|smf|mscz|wrk))+$", re.IGNORECASE)


def own_title(midi: MidiFile, encoding: str | None) -> str:
    """The title that the file gives itself, or "" if it gives none that says anything."""
    names = [text for text in midi.texts if text.kind == TRACK_NAME]
    playing = {part.track for part in midi.parts}
    # The first track's name is the song's, unless it is one among the names of the instruments.
    names_instruments = 0 in playing and any(text.track in playing for text in names if text.track)
    titling = {0, *playing} if len(playing) == 1 else set() if names_instruments else {0}

    for raw in karaoke_header(midi)[:1] + [text.raw for text in names if text.track in titling][:3]:
        title = tidy(decoded_in(midi, raw, encoding))
        if says_something(title) and not _CREDIT.search(title):
            return title
    return ""


def karaoke_header(midi: MidiFile) -> list[bytes]:
    """The @T lines: title, artist, and whoever made the file."""
    return [text.raw[2:] for text in midi.texts if text.kind == TEXT and text.raw.startswith(b"@T")]


def decoded_in(midi: MidiFile, raw: bytes, encoding: str | None) -> str:
    """A title or a name, in the encoding of its file."""
    raw = raw[: 4 * MAX_TITLE_CHARACTERS].strip(b"\0").partition(b"\0")[0]
    return raw.decode("ascii" if raw.isascii() else _encoding_in(midi, raw, encoding), "replace")


def stated_title(text: str) -> str:
    """A score's title field, or "" if it holds only what an editor fills in."""
    title = tidy(text[: 4 * MAX_TITLE_CHARACTERS])
    return "" if _PLACEHOLDER.fullmatch(title) else title


def says_something(text: str) -> bool:
    """Whether it is more than numbers, names of instruments and a sequencer's defaults."""
    return any(word not in _EMPTY and _SAYABLE.fullmatch(word) for word in _WORD.findall(text.casefold()))


def _encoding_in(midi: MidiFile, title: bytes, stated: str | None) -> str:
    """The file's other text, lyrics above all, makes the guess surer."""
    others = dict.fromkeys(text.raw for text in midi.texts if not text.raw.isascii() and title not in text.raw)
    evidence = b" ".join([title, *(raw for raw in others if len(raw) < _EVIDENCE_BYTES)][:200])
    return encoding_of(evidence.replace(b"\0", b""), stated)


def tidy(text: str) -> str:
    text = _LEFT_OVER_EXTENSION.sub("", _CONTROL.sub(" ", unicodedata.normalize("NFC", text)).strip())
    return " ".join(text.replace("_", " ").split())[:MAX_TITLE_CHARACTERS]
