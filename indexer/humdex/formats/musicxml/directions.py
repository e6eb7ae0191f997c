"""What MusicXML's bar lines and directions say about tempo and the order of play."""

import re
from xml.etree.ElementTree import Element

from humdex.formats.musicxml.values import number
from humdex.formats.notation.score import Measure
from humdex.formats.notation.signs import CODA, DA_CAPO, DAL_SEGNO, FINE, SEGNO, TO_CODA, sign_in

_SOUND_SIGNS = {"segno": SEGNO, "coda": CODA, "tocoda": TO_CODA, "fine": FINE, "dacapo": DA_CAPO, "dalsegno": DAL_SEGNO}
_NOTE_BEATS = {"breve": 8, "whole": 4, "half": 2, "quarter": 1, "eighth": 0.5, "16th": 0.25, "32nd": 0.125}


def read_barline(barline: Element, measure: Measure, following: Measure) -> None:
    if (repeat := barline.find("repeat")) is not None:
        if repeat.get("direction") == "backward":
            measure.times = max(1, int(number(repeat.get("times"), 2)))
        else:
            (following if barline.get("location") == "right" else measure).opens_repeat = True
    for ending in barline.findall("ending"):
        if ending.get("type") == "start":
            measure.ending = frozenset(map(int, re.findall(r"\d\d?", ending.get("number", ""))))
        else:
            measure.closes_ending = True
    measure.signs.update(sign for sign in (SEGNO, CODA) if barline.find(sign) is not None)


def read_direction(direction: Element, measure: Measure, offset_beats: float) -> None:
    """`direction` may be a bare <sound>. What is printed counts only where no <sound> says how to play it."""
    sound = direction if direction.tag == "sound" else direction.find("sound")
    played = {} if sound is None else sound.attrib
    if bpm := number(played.get("tempo")) or _metronome_bpm(direction):
        measure.tempos[offset_beats] = bpm
    measure.opens_repeat |= played.get("forward-repeat") == "yes"
    signs = {sign for name, sign in _SOUND_SIGNS.items() if played.get(name, "no") != "no"}
    for printed in () if signs else direction.findall("direction-type/*"):
        if sign := sign_in(printed.text or "" if printed.tag == "words" else printed.tag):
            signs.add(sign)
    measure.signs |= signs - {CODA} if signs & {TO_CODA, DA_CAPO, DAL_SEGNO} else signs


def _metronome_bpm(direction: Element) -> float:
    metronome = direction.find("direction-type/metronome")
    if metronome is None or not (count := re.search(r"\d{1,4}", metronome.findtext("per-minute", ""))):
        return 0.0
    dotted = 1.0 if metronome.find("beat-unit-dot") is None else 1.5
    return int(count[0]) * _NOTE_BEATS.get(metronome.findtext("beat-unit", ""), 0) * dotted
