"""Train the networks that judge candidate pitches, on simulated sound alone: python -m bench.training.train_pitch"""

from collections.abc import Iterable
from typing import NamedTuple

import click
import numpy as np
import torch

from bench.training import band, microphone, sound
from bench.training.learning import shipped, train, trainable
from bench.training.singer import sing
from bench.training.tunes import random_tune
from humdex.audio.candidates import CANDIDATES, PITCH, SAMPLE_RATE_HZ
from humdex.audio.foreground import describe_in_context
from humdex.audio.spectrum import FRAMES_PER_SECOND, Spectrum
from humdex.audio.tracker import CONTEXT_NETWORK_PATH, FRAME_NETWORK_PATH, scored
from humdex.music.arrays import Doubles, Floats
from humdex.music.network import Network

_CLIP_FRAMES = 340
_CLIP_SAMPLES = _CLIP_FRAMES * SAMPLE_RATE_HZ // FRAMES_PER_SECOND
_CLIPS_PER_SONG = 8
# Following an echo into a pause costs a search little, but following music adds notes that were never hummed.
_MUSIC_ALONE_WEIGHT = 8


class _Clip(NamedTuple):
    samples: Floats
    labels: Floats  # (frames, 2): the true pitch or 0 for silence, and what a mistake there weighs


def _in_a_room(rng: np.random.Generator, signal: Doubles, song: Doubles | None) -> Doubles:
    samples = len(signal)
    if rng.random() < 0.2:
        signal = sound.mixed(signal, sound.clicks(rng, samples), rng.uniform(-8, 20))
    if rng.random() < 0.45:
        signal = sound.reverberated(rng, signal, rng.uniform(0.15, 0.9), rng.uniform(-6, 12))
    if song is not None:
        moments = np.arange(samples) * rng.uniform(0.8, 1.2) + rng.integers(samples)
        music = np.interp(moments % samples, np.arange(samples), song)
        signal = sound.mixed(signal, music, 6 + rng.gamma(2, 2.5))
    if rng.random() < 0.25:
        signal = sound.mixed(signal, sound.mains(rng, samples), rng.uniform(0, 30))
    return sound.mixed(
        signal, sound.noise(rng, samples, rng.uniform(0, 2)), 3 + rng.exponential(18 if song is None else 26)
    )


def _recorded(rng: np.random.Generator, signal: Doubles, whistled: bool) -> Doubles:
    if rng.random() < 0.1:
        signal = np.clip(signal / sound.rms(signal), -(ceiling := rng.uniform(0.2, 1.5)), ceiling)
    narrow = not whistled and rng.random() < 0.6
    high_hz = rng.uniform(3300, 4000) if narrow else SAMPLE_RATE_HZ
    if rng.random() < 0.35:  # a telephone line or a tiny microphone
        signal = microphone.coloured(rng, signal, rng.uniform(220, 450), rng.choice([2, 4, 8, 30]), high_hz)
    else:
        signal = microphone.coloured(rng, signal, rng.choice([30, 80, 150, 250]), rng.uniform(1, 3), high_hz)
    for chance, process in (
        (0.12, microphone.noise_suppressed),
        (0.12, microphone.gain_controlled),
        (0.15, microphone.coded),
        (0.3, microphone.quantised),
    ):
        if rng.random() < chance:
            signal = process(rng, signal)
    return microphone.band_limited(signal, 4000) if narrow else signal


def _clip(rng: np.random.Generator, songs: list[Doubles]) -> _Clip:
    song = songs[rng.integers(len(songs))] if rng.random() < 0.42 else None
    performance = sing(rng, random_tune(rng, 24))
    semitones, voiced = np.resize(performance.semitones, _CLIP_FRAMES), np.resize(performance.voiced, _CLIP_FRAMES)
    if rng.random() < 0.6:
        pause_start = rng.choice([0, int(rng.integers(_CLIP_FRAMES))])
        voiced[(pause_start + np.arange(rng.integers(10, 110))) % _CLIP_FRAMES] = False
    whistled = rng.random() < 0.17
    semitones = np.clip(semitones + (rng.uniform(72, 107) if whistled else rng.uniform(43, 71)), 36, 110)
    signal = (sound.whistle if whistled else sound.voice)(rng, semitones, voiced)
    if rng.random() < 0.06:
        nobody = (sound.noise, sound.mains, sound.clicks)[rng.integers(3)]
        signal, voiced, song = nobody(rng, len(signal)), np.zeros_like(voiced), None
    signal = _recorded(rng, _in_a_room(rng, signal, song), whistled)
    samples = signal / sound.rms(signal) * 10 ** rng.uniform(-2.5, -0.7)
    weights = np.where(voiced | (song is None), 1, _MUSIC_ALONE_WEIGHT)
    return _Clip(samples.astype(np.float32), np.column_stack([semitones * voiced, weights]).astype(np.float32))


def _fitted(pitches: Floats, features: Floats, labels: Floats, widths: tuple[int, int], steps: int) -> Network:
    """A network that picks each frame's true pitch, or none. `features` has a row for each pitch that is not 0."""
    present, (truth, weights) = pitches > 0, labels.T
    right = (abs(pitches - truth[:, None]) < 0.8) & present
    print(f"the true pitch is a candidate in {right.any(1)[truth > 0].mean():.3f} of sounding frames")
    right = np.column_stack([right, ~right.any(1)])  # the last choice is "none of them"
    row_of = np.cumsum(present).reshape(present.shape) - 1
    rng, useful = np.random.default_rng(0), np.flatnonzero(present.any(1))
    model = trainable(features.shape[1], *widths, 1)

    def batch_loss() -> torch.Tensor:
        frames = rng.choice(useful, 512)
        scores = model(torch.from_numpy(features[row_of[frames][present[frames]]]))
        log_odds = torch.full((len(frames), CANDIDATES), -30.0).masked_scatter(torch.tensor(present[frames]), scores)
        chances = torch.nn.functional.pad(log_odds, (0, 1)).log_softmax(1)
        losses = -chances.masked_fill(torch.tensor(~right[frames]), -1e4).logsumexp(1)
        return (losses * torch.tensor(weights[frames])).mean()

    train([model], batch_loss, steps, 6e-3)
    return shipped(model)


def _networks(clips: Iterable[_Clip], steps: int) -> tuple[Network, Network]:
    heard = [(Spectrum().feed(samples)[0], labels) for samples, labels in clips]
    labels = np.concatenate([labels[: len(frames.traits)] for frames, labels in heard])
    pitches = np.concatenate([frames.traits[..., PITCH] for frames, _ in heard])
    features = np.concatenate([frames.features for frames, _ in heard])
    unweighted = np.minimum(labels, [np.inf, 1], dtype=np.float32)  # one frame alone cannot tell music from a hum
    by_frame = _fitted(pitches, features, unweighted, (64, 16), steps)
    in_context = (
        describe_in_context(
            frames.traits, scored(by_frame, frames.features, frames.traits[..., PITCH] > 0), frames.loudness_db, 0
        )
        for frames, _ in heard
    )
    pitches, features = map(np.concatenate, zip(*in_context, strict=True))
    return by_frame, _fitted(pitches, features, labels, (128, 32), 2 * steps)


@click.command(help=__doc__)
@click.option("--clips", default=5000, show_default=True)
@click.option("--steps", default=16_000, show_default=True)
def main(clips: int, steps: int) -> None:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    songs = [band.song(rng, _CLIP_SAMPLES) for _ in range(clips // _CLIPS_PER_SONG)]
    by_frame, in_context = _networks((_clip(rng, songs) for _ in range(clips)), steps)
    by_frame.save(FRAME_NETWORK_PATH)
    in_context.save(CONTEXT_NETWORK_PATH)


if __name__ == "__main__":
    main()
