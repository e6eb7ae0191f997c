"""The few pitches that each frame of a spectrogram might hold, by harmonic summation, and the evidence for each."""

import numpy as np

from humdex.music.arrays import Floats, Ints
from humdex.music.jit import between, f32, inlined, kernel
from humdex.music.units import A4_HZ, A4_SEMITONES

SAMPLE_RATE_HZ = 12_000
WINDOW_SAMPLES = 768
BIN_HZ = SAMPLE_RATE_HZ / WINDOW_SAMPLES
BINS = 336  # up to 5,250 Hz, past the highest whistle
FIRST_BIN = 4  # 62 Hz; lower bins hold rumble and mains hum

CANDIDATES = 5
LOWEST_SEMITONES = 35.0  # 62 Hz
HIGHEST_SEMITONES = 111.0  # 4,978 Hz
CONTEXT_FRAMES = 3  # a note that is rising out of its neighbours' echo shows against the frames this far away

_STEPS_PER_SEMITONE = 2
_PEAK_RANGE_DB = 42.0
_MOST_PEAKS, _STRONG_PEAK = 24, 0.15  # summing ends after so many peaks of this strength, from the lowest up
# Heights over the noise floor, in decibels.
_PEAK_CLEARANCE_DB = 3  # a lower peak is part of the noise
_FULL_STRENGTH_DB = 18  # a lower peak counts in proportion
_STEADY_DB, _STEADY_DISCOUNT_DB = 6, 15  # a lower level is steady noise, and counts for so much less as the loudest
_OFFSET_DB = 200  # makes every level positive
_HARMONIC_SEMITONES = (12 * np.log2(np.arange(1, 9))).astype(np.float32)
_HARMONIC_WEIGHTS = (0.84 ** np.arange(8)).astype(np.float32)  # the decay of Hermes's subharmonic summation

# The harmonics come first. Energy at the fractions between them means that the true pitch is lower.
_MULTIPLES = np.array([1, 2, 3, 4, 5, 6, 7, 9, 1 / 3, 1 / 2, 2 / 3, 4 / 3, 3 / 2, 5 / 2, 7 / 2, 9 / 2], np.float32)
_FOLLOWED_HARMONICS = 4
# Six of the candidate itself, two levels at each multiple, and each followed harmonic's rise and fall.
FEATURES = 6 + 2 * len(_MULTIPLES) + 2 * _FOLLOWED_HARMONICS


_STEPS = int((HIGHEST_SEMITONES - LOWEST_SEMITONES) * _STEPS_PER_SEMITONE) + 4
_WEAKEST_SHARE = 0.3  # of the best candidate's salience; weaker ones are hardly ever right


@inlined
def _loudest_db(level: Floats, floor: Floats) -> np.float32:
    """The frame's highest level, counting steady noise for less."""
    loudest = 0
    for b in range(FIRST_BIN, BINS):
        offset = _OFFSET_DB if level[b] > floor[b] + f32(_STEADY_DB) else _OFFSET_DB - _STEADY_DISCOUNT_DB
        # In whole 64ths of a decibel, because the largest of many integers is found several at a time.
        loudest = max(loudest, int(np.int32(f32(64) * (level[b] + f32(offset)))))
    return f32(loudest / 64 - _OFFSET_DB)


@inlined
def _peaks(level: Floats, floor: Floats, loudest: np.float32, bins: Ints) -> int:
    """Writes the bins of the peaks that stand clear of the noise, and returns how many there are."""
    for b in range(FIRST_BIN, BINS - 1):
        audible = (level[b] >= loudest - f32(_PEAK_RANGE_DB)) & (level[b] >= floor[b] + f32(_PEAK_CLEARANCE_DB))
        bins[b] = audible & (level[b] > level[b - 1]) & (level[b] >= level[b + 1])
    count = 0
    for b in range(FIRST_BIN, BINS - 1):
        is_peak = bins[b]
        bins[count] = b
        count += is_peak
    return count


@inlined
def _harmonic_sum(level: Floats, floor: Floats, loudest: np.float32, peak_bins: Ints, sums: Floats) -> None:
    """Adds each peak to every pitch that it may be a harmonic of. `sums` is (steps, 2): salience, salience x pitch."""
    sums[:] = 0
    strong_peaks = 0
    for b in peak_bins:
        below, here, above = level[b - 1], level[b], level[b + 1]
        # The top of the parabola through the three bins.
        exact_bin = f32(b) + f32(0.5) * (below - above) / (below - here - here + above)
        semitones = f32(A4_SEMITONES) + f32(12) * np.log2(exact_bin * f32(BIN_HZ / A4_HZ))
        height = f32(1) + (here - loudest) / f32(_PEAK_RANGE_DB)
        strength = height * height * min(f32(1), (here - floor[b]) / f32(_FULL_STRENGTH_DB))
        for harmonic in range(len(_HARMONIC_WEIGHTS)):
            pitch = semitones - _HARMONIC_SEMITONES[harmonic]
            if f32(LOWEST_SEMITONES) < pitch < f32(HIGHEST_SEMITONES):
                step = np.uint64((pitch - f32(LOWEST_SEMITONES)) * f32(_STEPS_PER_SEMITONE) + f32(1))
                sums[step, 0] += strength * _HARMONIC_WEIGHTS[harmonic]
                sums[step, 1] += strength * _HARMONIC_WEIGHTS[harmonic] * pitch
        strong_peaks += strength > f32(_STRONG_PEAK)
        if strong_peaks == _MOST_PEAKS:
            break
    # Two neighbouring steps share each peak, so that no pitch is split by a step's edge.
    for lower in range(_STEPS - 1):
        sums[lower, 0] += sums[lower + 1, 0]
        sums[lower, 1] += sums[lower + 1, 1]


@inlined
def _strongest_pitches(sums: Floats, steps: Ints, salience: Floats, pitches: Floats) -> None:
    """Writes the highest peaks of the harmonic sum, best first."""
    count = 0
    for step in range(1, _STEPS - 1):
        steps[count] = step
        count += (sums[step, 0] > sums[step - 1, 0]) & (sums[step, 0] >= sums[step + 1, 0])
    salience[:] = 0
    for place in range(min(CANDIDATES, count)):
        best, most = 0, f32(0)
        for peak in range(count):
            here = sums[steps[peak], 0]
            best, most = (peak if here > most else best), max(here, most)
        if most > 0:
            salience[place], pitches[place] = most, sums[steps[best], 1] / most
            sums[steps[best], 0] = 0


@kernel
def find_candidates(level_db: Floats, floor_db: Floats, nearby_db: Floats, first: int) -> tuple[Floats, Floats]:
    """Candidate pitches (frames, CANDIDATES), 0 where there is none, and the FEATURES of each that is not 0, in order.

    The frames are the rows of `level_db` from `first` on, one for each row of the noise floor `floor_db`.
    `nearby_db` is the loudest level around each. Features hold only differences of level, so gain changes nothing.
    """
    frames, found = len(floor_db), 0
    pitches = np.zeros((frames, CANDIDATES), np.float32)
    features = np.zeros((frames * CANDIDATES, FEATURES), np.float32)
    sums, salience, spare = (
        np.empty((_STEPS, 2), np.float32),
        np.empty(CANDIDATES, np.float32),
        np.empty(BINS, np.int32),
    )
    for frame in range(frames):
        level, floor = level_db[first + frame], floor_db[frame]
        before = level_db[max(first + frame - CONTEXT_FRAMES, 0)]
        after = level_db[min(first + frame + CONTEXT_FRAMES, len(level_db) - 1)]
        loudest = _loudest_db(level, floor)
        _harmonic_sum(level, floor, loudest, spare[: _peaks(level, floor, loudest, spare)], sums)
        _strongest_pitches(sums, spare, salience, pitches[frame])

        for place in range(CANDIDATES):
            if salience[place] <= _WEAKEST_SHARE * salience[0]:
                pitches[frame, place] = 0
                continue
            # The constants only bring each feature to about unit size. The network was trained with them as they are.
            pitch = pitches[frame, place]
            features[found, 0] = (pitch - 65) / 15
            features[found, 1] = salience[place] / 2
            features[found, 2] = salience[place] / salience[0]
            features[found, 3] = salience[1 if place == 0 else 0] / 2
            features[found, 4] = salience[-1] / salience[0]
            features[found, 5] = max(loudest - nearby_db[frame], -50) / 20
            fundamental_bin = f32(A4_HZ / BIN_HZ) * np.exp2((pitch - f32(A4_SEMITONES)) / f32(12))
            for m in range(len(_MULTIPLES)):
                b = np.uint64(fundamental_bin * _MULTIPLES[m] + f32(0.5))
                if b < BINS:
                    features[found, 6 + 2 * m] = between(level[b] - loudest + f32(50), 0, 99) / f32(25)
                    features[found, 7 + 2 * m] = between(level[b] - floor[b], 0, 30) / f32(15)
                    if m < _FOLLOWED_HARMONICS:
                        features[found, FEATURES - 1 - 2 * m] = between(level[b] - before[b], -20, 20) / f32(10)
                        features[found, FEATURES - 2 - 2 * m] = between(level[b] - after[b], -20, 20) / f32(10)
            found += 1
    return pitches, features[:found]
