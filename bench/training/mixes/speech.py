"""Nonsense spoken by text-to-speech voices, and taken apart into syllables that a simulated singer can sing."""

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import find_peaks, resample_poly

from bench.training.singer import FRAMES_PER_SECOND
from humdex.audio.tracker import SAMPLE_RATE_HZ, PitchTracker
from humdex.music.arrays import Floats, Longs
from humdex.music.units import hertz_of

HOP_SAMPLES = SAMPLE_RATE_HZ // FRAMES_PER_SECOND
ENVELOPE_HZ = np.fft.rfftfreq(2 * HOP_SAMPLES, 1 / SAMPLE_RATE_HZ)

_ONSETS = "- - b d ð f h j k l l m m n n p ɹ s ʃ t v w w z tʃ dʒ bl kɹ st".replace("-", "").split(" ")
_VOWELS = "iː ɪ eɪ ɛ æ ɑː ɑː ɔː oʊ oʊ uː ʌ aɪ aɪ aʊ ɜː ə".split()  # noqa: RUF001, SIM905
_CODAS = "- - - - - - - d k l m n n ŋ ɹ s t v z nd".replace("-", "").split(" ")
_STRESS = "\N{MODIFIER LETTER VERTICAL LINE}"
_SENTENCE_SYLLABLES = 16


class Speech(NamedTuple):
    """All but `syllables` have a row for each frame."""

    samples: Floats  # (frames, HOP_SAMPLES)
    envelope_db: Floats  # at ENVELOPE_HZ
    voicing: Floats  # 0 to 1
    syllables: Longs  # (syllables, 3): the frames of its start, of its vowel's middle, and of its end


def _sentences(rng: np.random.Generator, model: Path) -> Iterator[Floats]:
    """`model` is a Piper voice, with its JSON file beside it."""
    settings = json.loads(model.with_suffix(".onnx.json").read_text())
    numbers, options = settings["phoneme_id_map"], onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    while True:
        words = (
            rng.choice(_ONSETS) + _STRESS * (rng.random() < 0.6) + rng.choice(_VOWELS) + rng.choice(_CODAS)
            for _ in range(_SENTENCE_SYLLABLES)
        )
        text = "^" + "".join(word + rng.choice(["", " ", " "]) for word in words).strip() + rng.choice(list("..,?!"))
        ids = np.array([[numbers[sign][0] for sign in "_".join(text + "$")]])
        scales = np.array([0.667, rng.uniform(0.9, 1.25), 0.8], np.float32)
        (spoken,) = session.run(None, {"input": ids, "input_lengths": np.array([ids.size]), "scales": scales})
        yield resample_poly(spoken.ravel(), SAMPLE_RATE_HZ, settings["audio"]["sample_rate"])


def speech_of(rng: np.random.Generator, model: Path, sentences: int) -> Speech:
    spoken = _sentences(rng, model)
    samples = np.concatenate([np.pad(next(spoken), (0, int(rng.integers(1000, 6000)))) for _ in range(sentences)])
    tracker = PitchTracker()
    tracker.feed(samples)
    semitones = tracker.track().semitones
    samples = samples[: len(semitones) * HOP_SAMPLES]
    windows = sliding_window_view(np.pad(samples, HOP_SAMPLES), 2 * HOP_SAMPLES)[::HOP_SAMPLES][: len(semitones)]
    power = abs(np.fft.rfft(windows * np.hanning(2 * HOP_SAMPLES) ** 2)) ** 2
    # A mean over one harmonic's spacing leaves the vocal tract alone. Below the voice's pitch, it is taken as flat.
    spacing = np.rint(hertz_of(np.where(semitones > 0, semitones, 55)) / ENVELOPE_HZ[1]).astype(int).clip(3, 20)
    for steps in np.unique(spacing):
        smooth = uniform_filter1d(power[spacing == steps], steps)
        smooth[:, :steps] = smooth[:, [steps]]
        power[spacing == steps] = smooth
    envelope_db = gaussian_filter1d(10 * np.log10(power.clip(1e-7)), 1.5)
    voicing = gaussian_filter1d((semitones > 0) * 1.0, 0.5)
    sonority = gaussian_filter1d(10 * np.log10(power[:, 12:110].sum(axis=1).clip(1e-5)), 0.8)
    vowels = find_peaks(sonority, height=np.percentile(sonority, 90) - 14, prominence=3)[0]
    vowels = vowels[voicing[vowels] > 0.9]
    edges = np.array([first + sonority[first:last].argmin() for first, last in pairwise(vowels)])
    vowels = vowels[1:-1]
    syllables = np.column_stack([np.maximum(edges[:-1], vowels - 8), vowels, np.minimum(edges[1:], vowels + 9)])
    return Speech(samples.reshape(-1, HOP_SAMPLES), envelope_db, voicing.astype(np.float32), syllables)
