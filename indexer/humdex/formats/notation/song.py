"""A score as a song: which of its voices are the tune, and its words."""

from humdex.formats.credits import person_in
from humdex.formats.lyrics import readable_lines
from humdex.formats.midi.file import MidiFile
from humdex.formats.notation.performance import perform
from humdex.formats.notation.score import Score
from humdex.formats.parts.melody_choice import choose
from humdex.formats.reader import WrittenSong
from humdex.formats.titles import stated_title

_FEWEST_SUNG_WORDS = 4  # fewer are a cue or a remark
_MOST_SUNG_VOICES = 6


def song_of(score: Score, label: str = "") -> WrittenSong:
    arrangement = perform(score)
    verses = dict.fromkeys(verse for voice in score.voices for verse in voice.verses)
    return WrittenSong(
        arrangement,
        title=stated_title(score.title),
        label=label,
        artist=person_in(score.composer),
        lyrics=readable_lines([*verses, *score.words]),
        stated_parts=_sung_parts(score, arrangement),
    )


def _sung_parts(score: Score, arrangement: MidiFile) -> str:
    """Each singer knows their own line, so every voice with words is a tune.

    The likeliest tune joins them if it stands higher in the score, as a hymn's does when the words are under the alto.
    """
    sung = [
        (voice.part, voice.staff)
        for voice in score.voices
        if voice.notes and not voice.is_drums and len(" ".join(voice.verses).split()) >= _FEWEST_SUNG_WORDS
    ]
    if sung and sung[0] != (arrangement.parts[0].track, arrangement.parts[0].channel):
        likeliest = choose(arrangement)[0].part
        sung = sorted({*sung, min(sung[0], (likeliest.track, likeliest.channel))})
    return " ".join(f"{part}:{staff}" for part, staff in sung[:_MOST_SUNG_VOICES])
