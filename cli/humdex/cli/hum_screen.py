"""What `humdex hum` shows, and what its keys do, during a take and after it."""

from dataclasses import dataclass
from enum import Enum, auto

import click
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from humdex.cli.keyboard import ReadKeys
from humdex.cli.terminal_text import inert
from humdex.cli.tuner_view import tuner_view
from humdex.client import ClientError
from humdex.client.calls import Calls
from humdex.client.playback import RUN_ON_SECONDS, play_excerpt, play_passage, stop_playing
from humdex.client.take import Take
from humdex.music.tempo import FASTEST_BPM, SLOWEST_BPM
from humdex.v1.search_pb2 import Match, SearchResponse

FRAME_SECONDS = 0.05
LONGEST_EXCERPT_SECONDS = 30
TEMPO_KEYS = dict.fromkeys(("+", "=", "up", "right"), 5) | dict.fromkeys(("-", "_", "down", "left"), -5)
QUIT_KEYS = {"q", "escape"}


class Next(Enum):
    """What the user wants to happen now."""

    RESULT = auto()
    AGAIN = auto()
    QUIT = auto()


@dataclass
class Tempo:
    """The metronome's setting, which keys change."""

    bpm: float
    is_free: bool
    may_be_free: bool

    def obey(self, key: str) -> bool:
        """Acts on a key, and says whether it was one of the tempo's."""
        if key == "f" and self.may_be_free:
            self.is_free = not self.is_free
        elif key in TEMPO_KEYS and not self.is_free:
            self.bpm = min(max(self.bpm + TEMPO_KEYS[key], SLOWEST_BPM), FASTEST_BPM)
        else:
            return False
        return True

    def keys(self) -> dict[str, str]:
        """The keys that apply now, with what each does."""
        if self.is_free:
            return {"f": "metronome"}
        return {"-/+": f"tempo {self.bpm:g}"} | ({"f": "free tempo"} if self.may_be_free else {})


def watch(take: Take, tempo: Tempo, console: Console, read_keys: ReadKeys | None) -> Next:
    """Shows the tuner until the take has finished, or a key abandons it."""
    keys_line = _keys_line({"Enter": "finish", **tempo.keys(), "q": "quit"} if read_keys else {})
    with _live(console) as live:
        while True:
            live.update(tuner_view(take, console, keys_line), refresh=True)
            if take.wait(FRAME_SECONDS):
                return Next.RESULT
            keys = read_keys(0) if read_keys else []
            if QUIT_KEYS.intersection(keys):
                return Next.QUIT
            if sum(tempo.obey(key) for key in keys):
                return Next.AGAIN
            is_counting_in = take.recorder.recorded_seconds < take.recorder.start_seconds
            if "enter" in keys and not is_counting_in:
                take.recorder.end()


def narrate(take: Take) -> Next:
    """Says in plain lines, for a log or a screen reader, what the tuner would show, until the take has finished."""
    recorder, said = take.recorder, {""}
    if recorder.beats:
        click.echo(f"Counting in at {recorder.beats.tempo_bpm:g} BPM.", err=True)
    while True:
        cue = "Recording. Hum now." if recorder.recorded_seconds >= recorder.start_seconds else ""
        for line in (cue, take.microphone_problem):
            if line not in said:
                said.add(line)
                click.echo(inert(line), err=True)
        if take.wait(FRAME_SECONDS):
            return Next.RESULT


def review(ranking: SearchResponse, client: Calls, tempo: Tempo, console: Console, read_keys: ReadKeys) -> Next:
    """Plays matches on request, until the user hums again or quits."""
    playable = {str(rank): match for rank, match in enumerate(ranking.matches[:9], start=1)}
    play_keys = {"p": "play"} if playable else {}
    if len(playable) > 1:
        play_keys[f"1-{len(playable)}"] = "play that one"
    status = Text()
    try:
        with _live(console) as live:
            while True:
                keys_line = _keys_line({**play_keys, "r": "hum again", **tempo.keys(), "q": "quit"})
                live.update(Group(status, keys_line), refresh=True)
                while not (keys := read_keys(FRAME_SECONDS)):
                    pass
                for key in keys:
                    if key in QUIT_KEYS:
                        return Next.QUIT
                    if key == "r":
                        return Next.AGAIN
                    if match := playable.get("1" if key in ("p", "space") else key):
                        status = _play(match, client)
                    tempo.obey(key)
    finally:
        stop_playing()


def _play(match: Match, client: Calls) -> Text:
    song, excerpt = match.song, None
    status = Text(f"Playing {inert(song.title)}", "cyan")
    if song.is_recording:
        seconds = min(match.end_seconds + RUN_ON_SECONDS - match.start_seconds, LONGEST_EXCERPT_SECONDS)
        try:
            excerpt = client.excerpt(song.path, match.start_seconds, seconds)
        except ClientError as error:
            status = Text(f"Playing only the notes of {inert(song.title)}, because {inert(error)}", "yellow")
    try:
        if excerpt:
            play_excerpt(excerpt)
        else:
            play_passage(client.melody(song.path, match.melody).notes, match)
    except ClientError as error:
        return Text(inert(error), "red")
    return status


def _live(console: Console) -> Live:
    return Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False)


def _keys_line(actions: dict[str, str]) -> Text:
    return Text("  ").join(Text.assemble((key, "bold"), (f" {action}", "dim")) for key, action in actions.items())
