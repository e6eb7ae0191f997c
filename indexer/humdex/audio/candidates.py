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

BLOCK_FRAMES = 10  # what changes slowly, such as the noise floor, is measured once for each block
CANDIDATES = 6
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
_SPILL_DB = 8  # resampling folds a little of a high hiss, such as the metronome's, into the range of a whistle

# The harmonics come first. Energy at the fractions between them means that the true pitch is lower.
_MULTIPLES = np.array([1, 2, 3, 4, 5, 6, 7, 9, 1 / 3, 1 / 2, 2 / 3, 4 / 3, 3 / 2, 5 / 2, 7 / 2, 9 / 2], np.float32)
_FOLLOWED_HARMONICS = 4
_OWN_FEATURES = 12
# Those of the candidate itself, two levels at each multiple, and each followed harmonic's rise, fall and ceiling.
FEATURES = _OWN_FEATURES + 2 * len(_MULTIPLES) + 3 * _FOLLOWED_HARMONICS

# What is kept of each candidate, to compare it with those of other frames.
PITCH, OWN_DB, OTHERS_DB, BRIGHTNESS = range(4)  # the levels are of its harmonics, and of all other peaks
TRAITS = 4

_HZ, _STRENGTH, _POWER, _STRICTNESS = range(4)  # the rows of a frame's peaks
_LANES = 8  # the peaks are padded with zeros to a multiple of this, so that loops over them need no scalar tail
_HARMONIC_TOLERANCE, _HARMONIC_TOLERANCE_HZ = 0.012, 4.0  # a share of the peak's frequency, and so much more
_STEPS = int((HIGHEST_SEMITONES - LOWEST_SEMITONES) * _STEPS_PER_SEMITONE) + 4
_WEAKEST_SHARE = 0.35  # of the best candidate's salience; weaker ones are hardly ever right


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
def _peak_bins(level: Floats, floor: Floats, loudest: np.float32, bins: Ints) -> int:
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
def _measure_peaks(level: Floats, floor: Floats, loudest: np.float32, bins: Ints, peaks: Floats) -> int:
    """Writes a column of `peaks` for each of the bins that is worth summing, and returns how many are."""
    count = strong_peaks = 0
    while count < len(bins) and strong_peaks < _MOST_PEAKS:
        b = np.uint64(bins[count])
        below, here, above = level[b - np.uint64(1)], level[b], level[b + np.uint64(1)]
        # The top of the parabola through the three bins, which rounding can make a straight line.
        offset = between(f32(0.5) * (below - above) / (below - here - here + above), -0.5, 0.5)
        peaks[_HZ, count] = (f32(b) + offset) * f32(BIN_HZ)
        height = f32(1) + (here - loudest) / f32(_PEAK_RANGE_DB)
        clearance = min(f32(1), (here - floor[b]) / f32(_FULL_STRENGTH_DB))
        peaks[_STRENGTH, count] = height * height * clearance
        peaks[_POWER, count] = np.exp2((here - loudest) * f32(np.log2(10) / 10)) * clearance * clearance
        peaks[_STRICTNESS, count] = f32(1) / (
            peaks[_HZ, count] * f32(_HARMONIC_TOLERANCE) + f32(_HARMONIC_TOLERANCE_HZ)
        )
        strong_peaks += peaks[_STRENGTH, count] > f32(_STRONG_PEAK)
        count += 1
    for empty in range(count, count + _LANES):
        peaks[_HZ, empty] = peaks[_STRENGTH, empty] = peaks[_POWER, empty] = peaks[_STRICTNESS, empty] = 0
    return count


@inlined
def _harmonic_sum(peaks: Floats, count: int, sums: Floats) -> None:
    """Adds each peak to every pitch that it may be a harmonic of. `sums` is (steps, 2): salience, salience x pitch."""
    sums[:] = 0
    for peak in range(count):
        semitones = f32(A4_SEMITONES) + f32(12) * np.log2(peaks[_HZ, peak] / f32(A4_HZ))
        strength = peaks[_STRENGTH, peak]
        for harmonic in range(len(_HARMONIC_WEIGHTS)):
            pitch = semitones - _HARMONIC_SEMITONES[harmonic]
            if f32(LOWEST_SEMITONES) < pitch < f32(HIGHEST_SEMITONES):
                step = np.uint64((pitch - f32(LOWEST_SEMITONES)) * f32(_STEPS_PER_SEMITONE) + f32(1))
                sums[step, 0] += strength * _HARMONIC_WEIGHTS[harmonic]
                sums[step, 1] += strength * _HARMONIC_WEIGHTS[harmonic] * pitch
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


@inlined
def _share_out_peaks(
    peaks: Floats, count: int, hz: np.float32, loudest: np.float32, traits: Floats, row: Floats
) -> None:
    """Divides the peaks into the harmonics of `hz` and the others, and writes six features and the traits of that."""
    own = others = moment = own_strength = strength = mistuning = odd = f32(1e-5)
    for peak in range(count + -count % _LANES):
        order = np.rint(peaks[_HZ, peak] / hz)
        miss = abs(peaks[_HZ, peak] - order * hz) * peaks[_STRICTNESS, peak]
        fit, power = between(f32(2) - miss, 0, 1), peaks[_POWER, peak]
        own += fit * power
        others += (f32(1) - fit) * power
        moment += fit * power * peaks[_HZ, peak]
        strength += peaks[_STRENGTH, peak]
        own_strength += fit * peaks[_STRENGTH, peak]
        mistuning += fit * peaks[_STRENGTH, peak] * miss
        odd += fit * peaks[_STRENGTH, peak] * (order - f32(2) * np.floor(order * f32(0.5)))
    own_db, others_db = f32(3.0103) * np.log2(own), f32(3.0103) * np.log2(others)
    brightness = np.log2(max(moment / own, hz) / f32(A4_HZ))
    traits[OWN_DB], traits[OTHERS_DB], traits[BRIGHTNESS] = loudest + own_db, loudest + others_db, brightness
    row[0], row[1], row[2] = own_db / f32(10), others_db / f32(20), brightness
    row[3], row[4], row[5] = f32(2) * own_strength / strength, f32(2) * mistuning / own_strength, odd / own_strength


@kernel
def find_candidates(level_db: Floats, floor_db: Floats, ceiling_db: Floats, first: int) -> tuple[Floats, Floats]:
    """The candidates' traits (frames, CANDIDATES, TRAITS), all 0 where there is none, and the FEATURES of each.

    The frames are the rows of `level_db` from `first` on. `floor_db` and `ceiling_db` have a row for each block: the
    least and the most that each bin holds nearby. Features hold only differences of level, so gain changes nothing.
    """
    frames, found = len(level_db) - first, 0
    traits = np.zeros((frames, CANDIDATES, TRAITS), np.float32)
    features = np.zeros((frames * CANDIDATES, FEATURES), np.float32)
    sums, peaks = np.empty((_STEPS, 2), np.float32), np.empty((4, BINS), np.float32)
    salience, pitches = np.empty(CANDIDATES, np.float32), np.empty(CANDIDATES, np.float32)
    floor, spare, nearby = np.empty(BINS, np.float32), np.empty(BINS, np.int32), f32(0)
    for frame in range(frames):
        now = first + frame
        level, block = level_db[now], now // BLOCK_FRAMES
        before, after = level_db[max(now - CONTEXT_FRAMES, 0)], level_db[min(now + CONTEXT_FRAMES, len(level_db) - 1)]
        if frame % BLOCK_FRAMES == 0:
            nearby = ceiling_db[block, FIRST_BIN:BINS].max()
        for b in range(BINS):
            floor[b] = between(floor_db[block, b], level[BINS] - f32(_SPILL_DB), np.inf)
        loudest = _loudest_db(level, floor)
        count = _measure_peaks(level, floor, loudest, spare[: _peak_bins(level, floor, loudest, spare)], peaks)
        _harmonic_sum(peaks, count, sums)
        _strongest_pitches(sums, spare, salience, pitches)

        for place in range(CANDIDATES):
            if salience[place] <= _WEAKEST_SHARE * salience[0]:
                break
            # The constants only bring each feature to about unit size. The network was trained with them as they are.
            pitch, row = pitches[place], features[found]
            hz = f32(A4_HZ) * np.exp2((pitch - f32(A4_SEMITONES)) / f32(12))
            traits[frame, place, PITCH] = pitch
            _share_out_peaks(peaks, count, hz, loudest, traits[frame, place], row)
            row[6] = (pitch - 65) / 15
            row[7] = salience[place] / 2
            row[8] = salience[place] / salience[0]
            row[9] = salience[1 if place == 0 else 0] / 2
            row[10] = salience[-1] / salience[0]
            row[11] = between(loudest - nearby, -50, 20) / 20
            for m in range(len(_MULTIPLES)):
                at = np.uint64(hz / f32(BIN_HZ) * _MULTIPLES[m] + f32(0.5))
                if at < BINS:
                    row[_OWN_FEATURES + 2 * m] = between(level[at] - loudest + f32(50), 0, 99) / f32(25)
                    row[_OWN_FEATURES + 2 * m + 1] = between(level[at] - floor[at], 0, 30) / f32(15)
                    if m < _FOLLOWED_HARMONICS:
                        row[FEATURES - 1 - 3 * m] = between(level[at] - before[at], -20, 20) / f32(10)
                        row[FEATURES - 2 - 3 * m] = between(level[at] - after[at], -20, 20) / f32(10)
                        # A harmonic cannot be missed where the microphone never lets anything through.
                        row[FEATURES - 3 - 3 * m] = between(ceiling_db[block, at] - nearby, -50, 0) / f32(20)
            found += 1
    return traits, features[:found]
