"""Train the network that hears the tune of a mix: python -m bench.training.train_melody ARRANGEMENTS_DIR ...

It learns from simulated mixes alone, which take 135 MB an hour in the temporary folder.
"""

import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import click
import numpy as np
import torch

from bench.training.mixes import scenes
from bench.training.mixes.model import MelodyModel, losses
from bench.training.mixes.orchestra import Orchestra, arrangements_in, excerpt_of
from bench.training.mixes.scenes import Production, Scene
from bench.training.mixes.speech import Speech, speech_of
from humdex.audio.mix.melody_network import NETWORK_PATH, harmonic_stack
from humdex.audio.mix.spectrogram import BINS, BINS_PER_SEMITONE, FRAMES_PER_SECOND, LAYERS, Bytes, spectrogram_of
from humdex.music.arrays import Floats
from humdex.music.network import save_networks

_SCENE_SECONDS = 10
_SCENE_FRAMES, _CROP_FRAMES = _SCENE_SECONDS * FRAMES_PER_SECOND, 6 * FRAMES_PER_SECOND
_CROPS_PER_STEP = 5
_RATE, _WARM_UP_STEPS, _FULL_RATE_SHARE = 3.5e-3, 60, 0.4


def _scenes(
    rng: np.random.Generator, folder: Path, orchestras: Sequence[Orchestra], voices: Sequence[Speech]
) -> Iterator[Scene]:
    for whole in arrangements_in(rng, folder):
        start_seconds = rng.choice(whole.tune.onset_seconds) - rng.uniform(0, 0.8 * _SCENE_SECONDS)
        excerpt = excerpt_of(whole, start_seconds, _SCENE_SECONDS, rng.lognormal(0, 0.1))
        if len(excerpt.tune) >= 3 and excerpt.backing:
            yield from Production(
                rng, excerpt, _SCENE_FRAMES, orchestras[int(rng.integers(len(orchestras)))], voices
            ).scenes()


def _batch(rng: np.random.Generator, spectrograms: Bytes, labels: Floats) -> tuple[torch.Tensor, torch.Tensor]:
    """Random crops, each in a new key and tuning."""
    stacks, truths = [], []
    for scene in rng.integers(len(labels), size=_CROPS_PER_STEP):
        start, shift = int(rng.integers(_SCENE_FRAMES - _CROP_FRAMES + 1)), int(rng.integers(-7, 9))
        truth, pitches = labels[scene, start : start + _CROP_FRAMES].copy(), [scenes.NOTE, scenes.CONTOUR]
        truth[:, pitches] += (truth[:, pitches] > 0) * shift / BINS_PER_SEMITONE
        stacks.append(
            torch.from_numpy(harmonic_stack(spectrograms[scene, start : start + _CROP_FRAMES], shift)).bfloat16()
        )
        truths.append(torch.from_numpy(truth))
    return torch.stack(stacks), torch.stack(truths)


def _trained(rng: np.random.Generator, spectrograms: Bytes, labels: Floats, steps: int) -> MelodyModel:
    model, recent = MelodyModel(), []
    is_matrix = {
        each: each.ndim == 2 and min(each.shape) > 8 and "height" not in name for name, each in model.named_parameters()
    }
    optimisers = (
        torch.optim.Muon(
            [each for each in is_matrix if is_matrix[each]], weight_decay=0.03, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW([each for each in is_matrix if not is_matrix[each]], weight_decay=0.01, fused=True),
    )
    for step in range(1, steps + 1):
        stacks, truths = _batch(rng, spectrograms, labels)
        with torch.autocast("cpu", torch.bfloat16):
            of_keys, of_frames = model(stacks)
        loss = losses(of_keys, of_frames, truths)
        model.zero_grad()
        loss.sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 3)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _RATE * min(
                step / _WARM_UP_STEPS, 1, (1 - step / steps) / (1 - _FULL_RATE_SHARE)
            )
            optimiser.step()
        recent.append(loss.detach().numpy())
        if step % max(steps // 10, 1) == 0:
            print(f"step {step}: losses {np.mean(recent, axis=0).round(3)}", flush=True)
            recent.clear()
    return model


@click.command(help=__doc__)
@click.argument("arrangements_dir", type=Path)
@click.option("--sound-font", "sound_fonts", type=Path, multiple=True, required=True, help="General MIDI, sf2 or sf3.")
@click.option("--voice", "voice_models", type=Path, multiple=True, required=True, help="A Piper voice's ONNX file.")
@click.option("--sentences", default=45, show_default=True, help="For each voice to speak.")
@click.option("--hours", default=45.0, show_default=True, help="Of mixes.")
@click.option("--steps", default=22_000, show_default=True)
@click.option("--output", type=Path, default=NETWORK_PATH)
def main(
    arrangements_dir: Path,
    sound_fonts: tuple[Path, ...],
    voice_models: tuple[Path, ...],
    sentences: int,
    hours: float,
    steps: int,
    output: Path,
) -> None:
    rng, count = np.random.default_rng(0), round(hours * 3600 / _SCENE_SECONDS)
    torch.manual_seed(0)
    voices, orchestras = [speech_of(rng, model, sentences) for model in voice_models], list(map(Orchestra, sound_fonts))
    with tempfile.TemporaryFile() as file:
        spectrograms = np.asarray(np.memmap(file, np.uint8, "w+", shape=(count, _SCENE_FRAMES, LAYERS, BINS)))
        labels = np.empty((count, _SCENE_FRAMES, scenes.LABELS), np.float32)
        for number, scene in enumerate(islice(_scenes(rng, arrangements_dir, orchestras, voices), count)):
            spectrograms[number], labels[number] = spectrogram_of(scene.samples), scene.labels
        save_networks(output, **_trained(rng, spectrograms, labels, steps).shipped())


if __name__ == "__main__":
    main()
