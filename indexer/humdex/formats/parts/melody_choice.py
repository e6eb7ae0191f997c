"""What is indexed of a file: its likeliest tune whole, then what other parts add to it."""

from dataclasses import dataclass, replace

from humdex.formats.midi.file import TOGETHER, MidiFile, read_midi
from humdex.formats.parts.candidates import FEWEST_NOTES, Candidate, candidates_of, ranked
from humdex.formats.parts.figures import LONG, figures
from humdex.formats.parts.hints import NAMED_TUNE
from humdex.formats.parts.labels import named_parts
from humdex.formats.parts.passages import during_rests, new_passages
from humdex.formats.parts.riffs import riff_of
from humdex.formats.parts.top_voice import restruck_voice, top_voice
from humdex.formats.parts.traits import is_unpitched
from humdex.music.melody import Melody


@dataclass(frozen=True)
class Choosing:
    """Each further melody rescues some songs, and costs every search time and rivals."""

    most_tunes: int = 4
    least_odds: float = 0.04  # a part this likely to be the tune, next to the best, is indexed too
    handover_seconds: float = 8.0  # during a longer rest, another instrument may have the tune
    handover_log_odds: float = 3.0  # how much less tuneful than the best that instrument may be
    most_riffs: int = 2
    least_salience: float = 1.5  # of a riff
    new_share: float = 0.5  # a riff with fewer figures of its own doubles a line that is chosen already


CHOOSING = Choosing()


def melodies_of(data: bytes) -> list[Melody]:
    """The melodies in the bytes of a MIDI file, the likeliest tune first. Raises `UnusableFile` if there is none."""
    return choose_melodies(read_midi(data))


def choose_melodies(midi: MidiFile, wanted: str = "") -> list[Melody]:
    return [candidate.melody for candidate in choose(midi, wanted) if candidate.melody]


def choose(midi: MidiFile, wanted: str = "") -> list[Candidate]:
    """The parts that could be the tune, likeliest first, or just those that `wanted` names, as in "2:3 4"."""
    if wanted:
        lines = [(part, top_voice(part)) for part in named_parts(midi, wanted)]
        return [Candidate(part, line, melody=line, reason="asked for") for part, line in lines]
    best, *others = ranked(candidates_of(midi))
    best = replace(best, melody=best.line, reason="the likeliest tune" if others else "the only tune")
    if others:
        known_figures = set(_figures(best.line))
        others = _with_other_tunes(best, others, known_figures)
        others = _with_riffs(best, others, known_figures)
    if restruck := restruck_voice(best.part, best.line):
        others.append(replace(best, chance=0.0, melody=restruck, reason="its tremolo as repeated notes"))
    return [best, *others, *_absorbed(midi, [best, *others])]


def _with_other_tunes(best: Candidate, others: list[Candidate], known_figures: set[int]) -> list[Candidate]:
    """Adds the figures of what it chooses to `known_figures`."""
    tunes, chosen = [best.line], []
    for other in others:
        line, reason = None, ""
        if len(tunes) < CHOOSING.most_tunes:
            if other.chance >= CHOOSING.least_odds * best.chance or other.hint_log_odds >= NAMED_TUNE:
                line, reason = other.line, "may be the tune"
            elif other.tunefulness >= best.tunefulness - CHOOSING.handover_log_odds:
                line = during_rests(other.line, tunes, CHOOSING.handover_seconds, FEWEST_NOTES)
                reason = "where the tune rests"
        if line:
            if melody := new_passages(line, known_figures):
                tunes.append(line)
                known_figures.update(_figures(melody))
                other = replace(other, melody=melody, reason=reason)
            else:
                other = replace(other, reason="adds nothing to hum")
        chosen.append(other)
    return chosen


def _with_riffs(best: Candidate, others: list[Candidate], known_figures: set[int]) -> list[Candidate]:
    entry_seconds = float(best.line.onset_seconds[0])
    by_ear = best.tunefulness - best.hint_log_odds  # a name or lyrics on the tune say nothing against a riff
    riffs = {
        place: riff
        for place, other in enumerate(others)
        if not other.melody and not is_unpitched(other.part)
        if (riff := riff_of(other.line, other.tunefulness - by_ear, entry_seconds, CHOOSING.least_salience))
    }
    chosen, count = list(others), 0
    for place in sorted(riffs, key=lambda place: -riffs[place].salience):
        own = set(_figures(riffs[place].melody))
        if count < CHOOSING.most_riffs and len(own - known_figures) >= CHOOSING.new_share * len(own):
            chosen[place] = replace(others[place], melody=riffs[place].melody, reason="a riff")
            known_figures.update(own)
            count += 1
    return chosen


def _absorbed(midi: MidiFile, weighed: list[Candidate]) -> list[Candidate]:
    """The parts that were weighed only as members of a joined part."""
    labels = {each.part.label for each in weighed}
    members = {member for label in labels for member in label.split(TOGETHER)} - labels
    return [
        Candidate(part, top_voice(part), chance=0.0, reason="joined with others")
        for part in midi.parts
        if part.label in members
    ]


def _figures(line: Melody) -> list[int]:
    numbers: list[int] = figures(line.semitones, LONG).tolist()
    return numbers
