"""Train the network that judges candidate pitches, on simulated sound alone: python -m bench.training.train_pitch"""

import click
import numpy as np
import torch

from bench.training import sound
from bench.training.learning import shipped, train, trainable
from bench.training.singer import sing
from bench.training.tunes import random_tune
from humdex.audio.candidates import FEATURES, SAMPLE_RATE_HZ
from humdex.audio.spectrum import Spectrum
from humdex.audio.tracker import NETWORK_PATH
from humdex.music.arrays import Doubles, Floats

_CLIP_FRAMES = 270


def _spoiled(rng: np.random.Generator, signal: Doubles) -> Doubles:
    samples = len(signal)
    if rng.random() < 0.1:
        signal = sound.mixed(signal, sound.other_song(rng, samples), rng.uniform(7, 20))
    if rng.random() < 0.25:
        signal = sound.mixed(signal, sound.clicks(rng, samples), rng.uniform(0, 20))
    if rng.random() < 0.45:
        signal = sound.reverberated(rng, signal, rng.uniform(0.15, 0.9), rng.uniform(-6, 12))
    if rng.random() < 0.3:
        signal = sound.mixed(signal, sound.mains(rng, samples), rng.uniform(0, 30))
    if rng.random() < 0.9:
        signal = sound.mixed(signal, sound.noise(rng, samples, rng.uniform(0, 2)), 3 + rng.exponential(16))
    if rng.random() < 0.12:
        signal = np.clip(signal / sound.rms(signal), -(ceiling := rng.uniform(0.2, 1.5)), ceiling)
    hz = np.linspace(1, SAMPLE_RATE_HZ / 2, 400)
    low_cut = 1 / (1 + (rng.choice([30, 80, 150, 300]) / hz) ** rng.uniform(1, 4))
    return sound.filtered(signal, low_cut)


def _clip(rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """A clip's candidate pitches, their features, and its true pitch (0 for silence)."""
    performance = sing(rng, random_tune(rng, 20))
    semitones, voiced = np.resize(performance.semitones, _CLIP_FRAMES), np.resize(performance.voiced, _CLIP_FRAMES)
    if rng.random() < 0.4:
        voiced[: rng.integers(10, 100)] = False
    whistled = rng.random() < 0.2
    semitones = np.clip(semitones + (rng.uniform(72, 106) if whistled else rng.uniform(43, 73)), 36, 110)
    signal = (sound.whistle if whistled else sound.voice)(rng, semitones, voiced)
    if rng.random() < 0.06:
        nobody = (sound.noise, sound.noise, sound.clicks)[rng.integers(3)]
        signal, voiced = nobody(rng, len(signal)), np.zeros_like(voiced)
    signal = _spoiled(rng, signal)
    if not whistled and rng.random() < 0.4:
        signal = sound.filtered(signal, (np.linspace(0, SAMPLE_RATE_HZ / 2, 100) < rng.uniform(3400, 4000)) * 1.0)
    frames, _ = Spectrum().feed((signal / sound.rms(signal) * 10 ** rng.uniform(-2.5, -0.7)).astype(np.float32))
    features = np.zeros((*frames.pitches.shape, FEATURES), np.float32)
    features[frames.pitches > 0] = frames.features
    return frames.pitches, features, (semitones * voiced)[: len(frames.pitches)]


@click.command(help=__doc__)
@click.option("--clips", default=4000, show_default=True)
@click.option("--steps", default=30_000, show_default=True)
def main(clips: int, steps: int) -> None:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    made = zip(*(_clip(rng) for _ in range(clips)), strict=True)
    pitches, features, truth = (torch.from_numpy(np.concatenate(part)) for part in made)
    right = (abs(pitches - truth[:, None]) < 0.8) & (pitches > 0)
    print(f"the true pitch is a candidate in {right.any(1)[truth > 0].float().mean():.3f} of sounding frames")
    right = torch.cat([right, ~right.any(1, keepdim=True)], 1)
    model = trainable(FEATURES, 64, 32, 1)

    def batch_loss() -> torch.Tensor:
        rows = torch.randint(len(truth), (512,))
        log_odds = model(features[rows])[..., 0].masked_fill(pitches[rows] == 0, -30)
        chances = torch.nn.functional.pad(log_odds, (0, 1)).log_softmax(1)  # the last choice is "none of them"
        return -chances.masked_fill(~right[rows], -1e4).logsumexp(1).mean()

    train([model], batch_loss, steps, 5e-3)
    shipped(model).save(NETWORK_PATH)


if __name__ == "__main__":
    main()
