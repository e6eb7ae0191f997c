"""What a file's text says about which part is the tune: track names and the timing of lyrics."""

import re
import unicodedata

import numpy as np

from humdex.formats.midi.file import LYRIC, TEXT, MidiFile
from humdex.music.arrays import Doubles
from humdex.music.melody import Melody

NAMED_TUNE, NAMED_LIKELY, NAMED_ACCOMPANIMENT = 6.0, 1.5, -2.0

_ACCOMPANIMENT = re.compile(
    r"\bbass?[eo]?\b|back|\bbk|\bbg|harmon(?:y|ies|ie)|chord\b|\bchords|\bacc(?:omp|\b)|echo|delay|[ck]o[u]?nt(?:er|re|ra)"
    r"|\bsub|left hand|\bl\.?h\b|\bpad\b|rhythm|drum|\bperc|\btom|bridge"
    r"|伴奏|[副対对對]旋律|和[声聲弦]|ベース|コーラス|サブメロ|裏メロ|반주|аккомп"
)
_TUNE = re.compile(
    r"melod(?:y|ie|ia|i\b)|\bmelo?\b|\bvocal|\bvox\b|\bgesang|\bcanto\b|\bchant\b|\bvoz\b|\bzang\b|\bsinger"
    r"|旋律|メロディ|ボーカル|ヴォーカル|主メロ|歌メロ|主唱|人[声聲]|멜로디|보컬|мелоди|вокал|μελωδ"
)
_LIKELY = re.compile(r"\b(?:lead|solo|voice|voix|voce|tune|theme|sopran[oe]?|cantus|treble|right hand|r\.?h)\b")
# General MIDI's own names for sounds, which say nothing about the part.
_SOUND = re.compile(r"(?:synth?|solo|space) ?(?:vox|voice)|voice ooh|lead \d \(")

# A name is too short to show its encoding, but a wrong one hardly ever spells one of the words above.
_ENCODINGS = (
    *("utf-8", "cp1252", "mac-roman", "cp437", "cp932", "euc-jp", "iso2022-jp", "gb18030", "cp950", "cp949"),
    *("cp1251", "koi8-r", "cp866", "cp1253", "utf-16-le", "utf-16-be"),
)
_LATIN_ACCENT = re.compile("[\u0300-\u036f]")
_PLAIN_ASCII = re.compile(rb"[ -~\s]*\0*")

_FEWEST_SYLLABLES = 16  # fewer texts are markers and credits
_SYLLABLE_SLACK_SECONDS = 0.07  # more forgives loosely timed lyrics, and lets any busy part fit them
_LYRICS_LOG_ODDS = 12.0  # for a perfect fit, which outweighs a name


def name_log_odds(raw_name: bytes) -> float:
    name = _spellings(raw_name[:200]).lower().replace("_", " ")
    if _SOUND.search(name):
        return 0.0
    if _ACCOMPANIMENT.search(name):
        return NAMED_ACCOMPANIMENT
    return NAMED_TUNE if _TUNE.search(name) else NAMED_LIKELY if _LIKELY.search(name) else 0.0


def _spellings(raw_name: bytes) -> str:
    """The name as each encoding reads it, a line for each, without accents or half-width forms."""
    if _PLAIN_ASCII.fullmatch(raw_name):
        return raw_name.decode()
    spellings = "\n".join(raw_name.decode(encoding, "replace") for encoding in _ENCODINGS)
    return unicodedata.normalize("NFC", _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", spellings)))


def syllable_seconds(midi: MidiFile) -> Doubles:
    """When the syllables are sung: lyric events, or the text events that karaoke files use instead."""
    for kind in (LYRIC, TEXT):
        times = {text.seconds for text in midi.texts if text.kind == kind and 0 < len(text.raw.strip()) < 16}
        if len(times) >= _FEWEST_SYLLABLES:
            return np.array(sorted(times))
    return np.empty(0)


def lyrics_fit(line: Melody, syllables: Doubles) -> float:
    """From 0 to 1: high if each syllable falls on a note, and few notes of the sung stretch lack one."""
    if not len(syllables):
        return 0.0
    first = np.searchsorted(line.onset_seconds, syllables - _SYLLABLE_SLACK_SECONDS)
    after = np.searchsorted(line.onset_seconds, syllables + _SYLLABLE_SLACK_SECONDS)
    return float(2 * np.count_nonzero(after > first) / (len(syllables) + max(after[-1] - first[0], len(syllables))))


def lyrics_log_odds(fit: float) -> float:
    """Any part that keeps the beat meets about half of the syllables."""
    return _LYRICS_LOG_ODDS * max(0.0, 2 * fit - 1)
