"""Draws a take while it is recorded: the beat, the pitch, the level and the ranking so far."""

from collections.abc import Sequence

from rich.console import Console, Group, RenderableType
from rich.text import Text

from humdex.cli.result_table import match_table
from humdex.cli.terminal_text import inert
from humdex.client.metronome import BEATS_PER_BAR
from humdex.client.take import Take
from humdex.music.units import note_name

LABEL_COLUMNS = 7
METER_COLUMNS = 31
MOST_TRACE_COLUMNS = 72
MOST_TRACE_ROWS = 10
ROWS_BESIDE_TRACE = 14
TRACE_SECONDS_PER_COLUMN = 0.1
QUIETEST_DBFS, LOUD_DBFS = -60, -6
IN_TUNE_CENTS = 20
LIVE_MATCHES = 3
ASCII_SHAPES = str.maketrans("●○█▀▄│─┼━·", "*o#'.|-+=.")


def tuner_view(take: Take, console: Console, keys_line: Text) -> Group:
    """The whole display. It shrinks to fit a small terminal."""
    semitones = list(take.heard.semitones)
    frames_per_column = max(1, round(take.heard.frames_per_second * TRACE_SECONDS_PER_COLUMN))
    rows = min(MOST_TRACE_ROWS, console.height - ROWS_BESIDE_TRACE)
    columns = min(MOST_TRACE_COLUMNS, console.width - LABEL_COLUMNS - 1)
    lines = [
        _beat_line(take),
        Text(),
        *pitch_trace(semitones, frames_per_column, rows, columns),
        Text(),
        needle(_typical_pitch(semitones[-frames_per_column:])),
        level_meter(take.latest.level_dbfs if take.latest.received_seconds else QUIETEST_DBFS),
    ]
    for line in lines:
        line.truncate(console.width)
        if console.options.ascii_only:
            line.plain = line.plain.translate(ASCII_SHAPES)
    parts: list[RenderableType] = [*lines, Text(inert(take.microphone_problem), "bold red")]
    if take.ranking.matches:
        parts += [match_table(take.ranking.matches[:LIVE_MATCHES]), Text()]
    return Group(*parts, keys_line)


def _beat_line(take: Take) -> Text:
    recorder, line = take.recorder, Text()
    seconds = recorder.recorded_seconds - recorder.start_seconds
    if recorder.beats:
        beat = recorder.beats.beat_at(recorder.recorded_seconds)
        line.append(f"{'Beat':{LABEL_COLUMNS}}", "dim")
        for place in range(BEATS_PER_BAR):
            is_lit = beat >= -BEATS_PER_BAR and beat % BEATS_PER_BAR == place
            line.append(*(("● ", "bold cyan" if place else "bold magenta") if is_lit else ("○ ", "dim")))
        line.append(f" {recorder.beats.tempo_bpm:g} BPM   ")
    if recorder.has_ended:
        return line.append("Searching", "bold")
    if seconds < 0:
        return line.append("Counting in", "bold yellow")
    return line.append("Hum now", "bold green").append(f"  {int(seconds)} s", "dim")


def pitch_trace(semitones: Sequence[float], frames_per_column: int, rows: int, columns: int) -> list[Text]:
    """The latest pitch against time, two semitones to a row, centred on the whole hum so that it holds still."""
    starts = range(0, len(semitones), frames_per_column)[-columns:]
    pitches = [round(_typical_pitch(semitones[start : start + frames_per_column])) for start in starts]
    top = 2 * round(((_typical_pitch(semitones) or 60) + rows) / 2) - 1
    shown = [min(max(pitch, top - 2 * rows + 1), top) if pitch else None for pitch in pitches]
    lines = []
    for row in range(rows):
        upper, lower = top - 2 * row, top - 2 * row - 1
        label = note_name(lower) if lower % 4 == 0 and any(semitones) else ""
        marks = "".join("▀" if pitch == upper else "▄" if pitch == lower else " " for pitch in shown)
        lines.append(Text.assemble((f"{label:>{LABEL_COLUMNS - 2}} │", "dim"), (marks, "cyan")))
    return lines


def needle(semitones: float) -> Text:
    """The nearest note, and how flat or sharp of it the voice is. 0 is silence."""
    line = Text.assemble((f"{'Pitch':{LABEL_COLUMNS}}", "dim"))
    half = "─" * (METER_COLUMNS // 2)
    scale = f"{half}┼{half}"
    if not semitones:
        return line.append(scale, "dim")
    cents = round(100 * (semitones - round(semitones)))
    place = round((cents + 50) / 100 * (METER_COLUMNS - 1))
    style = "bold green" if abs(cents) <= IN_TUNE_CENTS else "bold yellow"
    line.append(scale[:place], "dim").append("●", style).append(scale[place + 1 :], "dim")
    return line.append(f"  {note_name(round(semitones)):3}", style).append(f" {cents:+3} cents", "dim")


def level_meter(level_dbfs: float) -> Text:
    """A bar for the input level."""
    level_dbfs = min(max(level_dbfs, QUIETEST_DBFS), 0)
    filled = round(METER_COLUMNS * (1 - level_dbfs / QUIETEST_DBFS))
    return Text.assemble(
        (f"{'Level':{LABEL_COLUMNS}}", "dim"),
        ("━" * filled, "red" if level_dbfs > LOUD_DBFS else "green"),
        ("·" * (METER_COLUMNS - filled), "dim"),
        (f"  {level_dbfs:.0f} dB" if filled else "", "dim"),
    )


def _typical_pitch(semitones: Sequence[float]) -> float:
    voiced = sorted(pitch for pitch in semitones if pitch > 0)
    return voiced[len(voiced) // 2] if voiced else 0
