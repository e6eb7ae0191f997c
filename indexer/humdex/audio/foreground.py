"""How each candidate pitch fits the voice in the foreground, which is the loudest one that is heard around it.

One frame cannot tell a radio in a pause from a hum, nor a lone harmonic from a pitch. The seconds around it can.
"""

import numpy as np

from humdex.audio.candidates import (
    BLOCK_FRAMES,
    BRIGHTNESS,
    CANDIDATES,
    HIGHEST_SEMITONES,
    OTHERS_DB,
    OWN_DB,
    PITCH,
)
from humdex.music.arrays import Doubles, Floats, Ints
from humdex.music.jit import between, f32, inlined, kernel

_REACH_BLOCKS = 40  # a background that sounds alone for longer than this becomes the foreground
REACH_FRAMES = _REACH_BLOCKS * BLOCK_FRAMES

_LEAST_CHANCE = 0.007  # by its own frame; a candidate with less is dropped
_WEIGHT_DOUBLING_DB = 8  # a candidate that is so much louder counts double towards the foreground
_RIDGE_FRAMES, _RIDGE_STEP_SEMITONES = 25, 1.2  # how far a candidate is followed, and how fast it may glide
_NEIGHBOURHOODS = np.array([(-30, -3), (-3, 0), (1, 4), (4, 31)])  # from and until, in frames

# The columns of a block's sums. First come those that are weighted by each candidate's chance and level.
_WEIGHT, _PITCH, _PITCH_SQUARED, _DB, _DB_SQUARED, _CLARITY_DB, _BRIGHTNESS, _CHANCE = range(8)
_FRAMES, _LOUDNESS_DB, _VOICED, _HISTOGRAM = range(8, 12)
_HISTOGRAM_SEMITONES = 2
_INTERVALS = np.array([0, -12, 12])  # at which the histogram of the foreground's pitch is read
_COLUMNS = _HISTOGRAM + int(HIGHEST_SEMITONES + _INTERVALS.max()) // _HISTOGRAM_SEMITONES + 2

_OWN_FEATURES, _WIDE_FEATURES, _NEIGHBOURHOOD_FEATURES, _RIDGE_FEATURES = 7, 12 + len(_INTERVALS), 4, 9
_FIRST_NEIGHBOURHOOD = _OWN_FEATURES + _WIDE_FEATURES
_FIRST_RIDGE = _FIRST_NEIGHBOURHOOD + len(_NEIGHBOURHOODS) * _NEIGHBOURHOOD_FEATURES
FEATURES = _FIRST_RIDGE + 2 * _RIDGE_FEATURES


@inlined
def _chances(log_odds: Floats) -> Floats:
    """Of each candidate against its frame's others and silence. It is 0 for those that are dropped."""
    chances = np.zeros_like(log_odds)
    for frame in range(len(log_odds)):
        total = f32(1)
        for place in range(CANDIDATES):
            chances[frame, place] = np.exp(between(log_odds[frame, place], -30, 30))
            total += chances[frame, place]
        for place in range(CANDIDATES):
            chance = chances[frame, place] / total
            chances[frame, place] = chance if chance > _LEAST_CHANCE else 0
    return chances


@inlined
def _sums(traits: Floats, chances: Floats, loudness_db: Floats) -> tuple[Doubles, Doubles]:
    """The _COLUMNS summed over each block; and chance, chance x pitch and chance x level over all earlier frames."""
    blocks, running = np.zeros((len(traits) // BLOCK_FRAMES + 1, _COLUMNS)), np.zeros((len(traits) + 1, 3))
    for frame in range(len(traits)):
        sums = blocks[frame // BLOCK_FRAMES]
        sums[_FRAMES] += 1
        sums[_LOUDNESS_DB] += loudness_db[frame]
        for column in range(3):
            running[frame + 1, column] = running[frame, column]
        for place in range(CANDIDATES):
            if chances[frame, place]:
                chance = np.float64(chances[frame, place])
                pitch, own_db = np.float64(traits[frame, place, PITCH]), np.float64(traits[frame, place, OWN_DB])
                weight = chance * chance * np.exp2(own_db / f32(_WEIGHT_DOUBLING_DB))
                sums[_WEIGHT] += weight
                sums[_PITCH] += weight * pitch
                sums[_PITCH_SQUARED] += weight * pitch * pitch
                sums[_DB] += weight * own_db
                sums[_DB_SQUARED] += weight * own_db * own_db
                sums[_CLARITY_DB] += weight * (own_db - traits[frame, place, OTHERS_DB])
                sums[_BRIGHTNESS] += weight * traits[frame, place, BRIGHTNESS]
                sums[_CHANCE] += weight * chance
                sums[_VOICED] += chance
                step = pitch / _HISTOGRAM_SEMITONES
                sums[_HISTOGRAM + int(step)] += weight * (1 - (step - int(step)))
                sums[_HISTOGRAM + int(step) + 1] += weight * (step - int(step))
                running[frame + 1, 0] += chance
                running[frame + 1, 1] += chance * pitch
                running[frame + 1, 2] += chance * own_db
    return blocks, running


@inlined
def _foreground(blocks: Doubles, means: Doubles) -> float:
    """Writes the mean of each column, and returns the loudness of the quietest block."""
    means[:] = 0
    quietest_db = np.inf
    for sums in blocks:
        for column in range(_COLUMNS):
            means[column] += sums[column]
        if sums[_FRAMES]:
            quietest_db = min(quietest_db, sums[_LOUDNESS_DB] / sums[_FRAMES])
    weight, frames = means[_WEIGHT] + 1e-30, means[_FRAMES]
    for column in range(_COLUMNS):
        means[column] /= frames if _FRAMES <= column < _HISTOGRAM else weight
    return quietest_db


@inlined
def _against_foreground(own: Floats, means: Doubles, quietest_db: float, row: Floats) -> None:
    pitch_spread = np.sqrt(max(means[_PITCH_SQUARED] - means[_PITCH] ** 2, 0) + 1)
    row[0] = between((own[PITCH] - means[_PITCH]) / 8, -4, 4)
    row[1] = between(abs(own[PITCH] - means[_PITCH]) / pitch_spread / 2, 0, 4)
    row[2] = pitch_spread / 4
    row[3] = between((own[OWN_DB] - means[_DB]) / 10, -6, 3)
    row[4] = np.sqrt(max(means[_DB_SQUARED] - means[_DB] ** 2, 0) + 1) / 5
    row[5] = means[_CLARITY_DB] / 15
    row[6] = own[BRIGHTNESS] - means[_BRIGHTNESS]
    row[7] = means[_BRIGHTNESS] - (means[_PITCH] - 69) / 12
    row[8] = means[_CHANCE] * 4 - 3
    row[9] = means[_VOICED] * 2 - 1
    row[10] = between((means[_DB] - means[_LOUDNESS_DB]) / 10, -3, 3)
    row[11] = between((means[_DB] - quietest_db) / 15, -2, 3)
    for i in range(len(_INTERVALS)):
        step = (own[PITCH] + _INTERVALS[i]) / _HISTOGRAM_SEMITONES
        lower, share = _HISTOGRAM + int(step), step - int(step)
        row[12 + i] = 3 * np.sqrt(means[lower] * (1 - share) + means[lower + 1] * share)


@inlined
def _against_neighbours(own: Floats, running: Doubles, frame: int, row: Floats) -> None:
    for i in range(len(_NEIGHBOURHOODS)):
        start, end = frame + _NEIGHBOURHOODS[i, 0], frame + _NEIGHBOURHOODS[i, 1]
        first, last = min(max(start, 0), len(running) - 1), min(max(end, 0), len(running) - 1)
        chance, at = running[last, 0] - running[first, 0], i * _NEIGHBOURHOOD_FEATURES
        leap = (own[PITCH] * chance - running[last, 1] + running[first, 1]) / (chance + 0.1)
        rise = (own[OWN_DB] * chance - running[last, 2] + running[first, 2]) / (chance + 0.1)
        row[at] = 2 * chance / (end - start) - 1
        row[at + 1] = between(leap / 8, -3, 3)
        row[at + 2] = between(abs(leap) / 3, 0, 2)
        row[at + 3] = between(rise / 10, -3, 3)


@inlined
def _links(traits: Floats, direction: int) -> Ints:
    """The candidate that continues each one in the next frame in that direction, or -1."""
    links = np.full((len(traits), CANDIDATES), -1, np.int32)
    for frame in range(max(-direction, 0), len(traits) - max(direction, 0)):
        for place in range(CANDIDATES):
            nearest, link = f32(_RIDGE_STEP_SEMITONES), -1
            for other in range(CANDIDATES):
                step = abs(traits[frame + direction, other, PITCH] - traits[frame, place, PITCH])
                nearest, link = (step if step < nearest else nearest), (other if step < nearest else link)
            links[frame, place] = link
    return links


@inlined
def _along_ridge(traits: Floats, chances: Floats, links: Ints, frame: int, place: int, way: int, row: Floats) -> None:
    """A voice wavers where an instrument does not, its quiet frames lead to loud ones, and it is never outsung."""
    own_db = loudest_db = traits[frame, place, OWN_DB]
    length, chance, wavering, start = 0, f32(0), f32(0), traits[frame, place, PITCH]
    straying = f32(0)
    while length < _RIDGE_FRAMES and links[frame, place] >= 0:
        pitch = traits[frame, place, PITCH]
        frame, place = frame + way, links[frame, place]
        step = traits[frame, place, PITCH] - pitch
        if length == 0:
            row[0], row[1] = 2 * step, 2 * chances[frame, place]
            row[2] = between((traits[frame, place, OWN_DB] - own_db) / 4, -3, 3)
        length += 1
        chance += chances[frame, place]
        wavering += min(abs(step), f32(0.3))
        straying += abs(traits[frame, place, PITCH] - start)
        loudest_db = max(loudest_db, traits[frame, place, OWN_DB])
    row[3] = 2 * length / _RIDGE_FRAMES
    row[4] = 2 * chance / max(length, 1)
    row[5] = 10 * wavering / max(length, 1)
    row[6] = between((loudest_db - own_db) / 10, 0, 4)
    row[7] = 2 * np.sqrt(straying / max(length, 1))
    row[8] = between((traits[frame, place, OWN_DB] - own_db) / 10, -3, 3)


@kernel
def describe_in_context(traits: Floats, log_odds: Floats, loudness_db: Floats, first: int) -> tuple[Floats, Floats]:
    """The likely candidates' pitches (frames, CANDIDATES) from frame `first` on, 0 for the rest, and their FEATURES.

    `log_odds` are by each frame alone. A frame's features depend on the REACH_FRAMES on each side of its block.
    """
    chances = _chances(log_odds)
    blocks, running = _sums(traits, chances, loudness_db)
    backward, forward = _links(traits, -1), _links(traits, 1)
    pitches = np.zeros((len(traits) - first, CANDIDATES), np.float32)
    features = np.zeros((np.count_nonzero(chances[first:]), FEATURES), np.float32)
    means, quietest_db, found = np.zeros(_COLUMNS), 0.0, 0
    for frame in range(first, len(traits)):
        if frame % BLOCK_FRAMES == 0:
            block = frame // BLOCK_FRAMES
            quietest_db = _foreground(blocks[max(block - _REACH_BLOCKS, 0) : block + _REACH_BLOCKS + 1], means)
        for place in range(CANDIDATES):
            if not chances[frame, place]:
                continue
            # As with the candidates' own features, the constants only bring each to about unit size.
            own, row = traits[frame, place], features[found]
            pitches[frame - first, place] = own[PITCH]
            row[0] = between(log_odds[frame, place] / 4, -3, 3)
            row[1] = 2 * chances[frame, place]
            row[2] = 2 * (running[frame + 1, 0] - running[frame, 0])
            row[3] = (own[PITCH] - 65) / 15
            row[4] = between((own[OWN_DB] - own[OTHERS_DB]) / 15, -3, 3)
            row[5] = between((own[OWN_DB] - loudness_db[frame]) / 10, -4, 1)
            row[6] = own[BRIGHTNESS] - (own[PITCH] - 69) / 12
            _against_foreground(own, means, quietest_db, row[_OWN_FEATURES:])
            _against_neighbours(own, running, frame, row[_FIRST_NEIGHBOURHOOD:])
            _along_ridge(traits, chances, backward, frame, place, -1, row[_FIRST_RIDGE:])
            _along_ridge(traits, chances, forward, frame, place, 1, row[_FIRST_RIDGE + _RIDGE_FEATURES :])
            found += 1
    return pitches, features
