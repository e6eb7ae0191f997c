"""The order in which measures are played: repeats, endings, jumps and sections."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from humdex.formats.notation.score import Measure
from humdex.formats.notation.signs import CODA, DA_CAPO, DAL_SEGNO, FINE, SEGNO, TO_CODA

# Further playings of a measure give a search nothing new. This also bounds what repeats within repeats can cost.
MOST_PLAYINGS = 8


class _Ending(NamedTuple):
    stop: int  # the measure after it
    last_pass: int  # of all the endings that it is an alternative to
    is_last: bool  # of those endings
    leads_on: bool  # to the music after the repeat


def playing_order(measures: Sequence[Measure], section_order: str = "") -> list[int]:
    """Measures that the signs never lead to come last, so that all of the written music can be found."""
    starts = [number for number, measure in enumerate(measures) if measure.section and section_order]
    opening, *spans = pairwise([0, *starts, len(measures)])
    sections = {measures[start].section: _through(measures, start, stop) for start, stop in reversed(spans)}
    order, section_playings = _through(measures, *opening), Counter[str]()
    for letter in section_order:
        section_playings[letter] += 1
        if section_playings[letter] <= MOST_PLAYINGS:
            order += sections.get(letter, [])
    playings, kept = [0] * len(measures), []
    for number in order:
        playings[number] += 1
        if playings[number] <= MOST_PLAYINGS:
            kept.append(number)
    return kept + [number for number, count in enumerate(playings) if not count]


def _through(measures: Sequence[Measure], start: int, stop: int) -> list[int]:
    return [start + number for number in islice(_walk(measures[start:stop]), MOST_PLAYINGS * (stop - start))]


def _walk(measures: Sequence[Measure]) -> Iterator[int]:
    """After a da capo or dal segno, repeats are left out and only last endings are played, as is the custom."""
    endings = _endings(measures)
    codas = [number for number, measure in enumerate(measures) if CODA in measure.signs]
    # Where the same sign marks both the way out and the coda, the first of them is the way out.
    way_out = codas[0] if len(codas) > 1 else None
    at = repeat_start = segno = 0
    this_pass, ending, jumped_from = 1, None, -1
    while at < len(measures):
        measure, has_jumped = measures[at], at <= jumped_from
        if has_jumped and at == way_out and codas[-1] > jumped_from:
            at, ending = codas[-1], None
            continue
        if at in endings:
            ending = endings[at]
            if not (ending.leads_on if has_jumped else this_pass in measure.ending):
                at = ending.stop
                repeat_start, this_pass = (at, 1) if ending.is_last else (repeat_start, this_pass)
                ending = None
                continue
        elif measure.opens_repeat and at != repeat_start:
            repeat_start, this_pass = at, 1
        if SEGNO in measure.signs and not segno and DAL_SEGNO not in measure.signs:
            segno = at
        yield at

        at += 1
        if measure.times and not has_jumped and this_pass < (ending.last_pass if ending else measure.times):
            at, this_pass, ending = repeat_start, this_pass + 1, None
            continue
        if has_jumped and FINE in measure.signs:
            at, ending = jumped_from + 1, None
        elif has_jumped and TO_CODA in measure.signs:
            at, ending = max(jumped_from + 1, codas[-1] if codas else 0), None
        elif not has_jumped and measure.signs & {DA_CAPO, DAL_SEGNO}:
            at, ending, jumped_from = segno if DAL_SEGNO in measure.signs else 0, None, at - 1
        elif not (measure.times or (ending and at == ending.stop) or at == jumped_from + 1):
            continue
        repeat_start, this_pass, ending = at, 1, None


def _endings(measures: Sequence[Measure]) -> dict[int, _Ending]:
    """By their first measure. Endings that no repeat sign leads back from are played straight through."""
    starts = [number for number, measure in enumerate(measures) if measure.ending]
    groups: list[list[range]] = []
    for start, limit in pairwise([*starts, len(measures)]):
        stop = start + 1
        while stop < limit and not (measures[stop - 1].times or measures[stop - 1].closes_ending):
            if measures[stop].opens_repeat:
                break
            stop += 1
        if groups and groups[-1][-1].stop == start and 1 not in measures[start].ending:
            # A last ending is often left open. It does not reach to the repeat sign of the next passage.
            first_length = len(groups[-1][0])
            runs_on = stop - start > 2 * first_length and not (stop == limit < len(measures))
            groups[-1].append(range(start, start + first_length if runs_on else stop))
        else:
            groups.append([range(start, stop)])
    endings = {}
    for group in groups:
        if any(measures[span[-1]].times for span in group):
            last_pass = max(max(measures[span.start].ending) for span in group)
            # With no further ending, the pass after those that it names goes on to what follows.
            last_pass += len(group) == 1
            for span in group:
                is_last = span is group[-1]
                endings[span.start] = _Ending(span.stop, last_pass, is_last, is_last and len(group) > 1)
    return endings
