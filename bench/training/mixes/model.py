"""The PyTorch twin of the melody network, and its loss."""

import torch
from torch.nn import functional

from bench.training.learning import shipped, trainable
from bench.training.mixes import scenes
from humdex.audio.mix import melody_network as net
from humdex.audio.mix.spectrogram import BINS_PER_SEMITONE
from humdex.music.network import Network

_FINE_CHANNELS, _CHANNELS = 16, 32


def _convolved(
    layer: torch.nn.Linear, rows: torch.Tensor, width: int, stride: tuple[int, int], dilation: tuple[int, int]
) -> torch.Tensor:
    weight = layer.weight.view(len(layer.weight), 3, width, -1).permute(0, 3, 1, 2)
    return functional.conv2d(rows.relu().permute(0, 3, 1, 2), weight, layer.bias, stride, dilation, dilation).permute(
        0, 2, 3, 1
    )


class MelodyModel(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        context = len(net.CONTEXT_SPANS) * _CHANNELS
        self.networks = torch.nn.ModuleDict(
            {
                "harmonics": trainable(net.HARMONICS, _FINE_CHANNELS),
                "stem": trainable(3 * net.STEM_STEPS * _FINE_CHANNELS, 2 * _CHANNELS, _CHANNELS),
                "height": trainable(net.KEYS, _CHANNELS),
                **{f"block{depth}": trainable(9 * _CHANNELS, _CHANNELS) for depth in range(len(net.DILATIONS))},
                **{f"context{depth}": trainable(context, 2 * _CHANNELS, _CHANNELS) for depth in net.SHARING_AFTER},
                "frame_head": trainable(context, 2 * _CHANNELS, 4),
                "key_head": trainable(_CHANNELS, _CHANNELS, 8),
            }
        )

    def shipped(self) -> dict[str, Network]:
        return {name: shipped(network) for name, network in self.networks.items()}

    def forward(self, stack: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """From (clips, frames, STEPS, HARMONICS), the log-odds for each key and for each frame."""
        networks, stride = self.networks, (net.FRAME_STRIDE, BINS_PER_SEMITONE)
        rows = _convolved(networks["stem"][0], networks["harmonics"](stack), net.STEM_STEPS, stride, (1, 1))
        rows = networks["stem"][1:](rows) + networks["height"](torch.eye(net.KEYS))
        later = torch.arange(rows.shape[1]) - torch.arange(rows.shape[1])[:, None]
        spans = torch.stack([(first <= later) & (later < end) for first, end in net.CONTEXT_SPANS], 1).float()
        spans = (spans / spans.sum(2, keepdim=True).clamp(1)).flatten(0, 1)

        def context(rows: torch.Tensor) -> torch.Tensor:
            most = functional.max_pool2d(rows.permute(0, 3, 1, 2), (1, net.KEYS))[..., 0].transpose(1, 2)
            return (spans @ most).view(*rows.shape[:2], -1)

        for depth, dilation in enumerate(net.DILATIONS):
            rows = rows + _convolved(networks[f"block{depth}"][0], rows, 3, (1, 1), dilation)
            if depth in net.SHARING_AFTER:
                above = rows[:, :, 1:, : net.SHARED_DOWNWARD].flip(2).cummax(2)[0].flip(2)
                rows = rows + functional.pad(above, (_CHANNELS - net.SHARED_DOWNWARD, 0, 0, 1))
                rows = rows + networks[f"context{depth}"](context(rows))[:, :, None]
        return networks["key_head"](rows).float(), networks["frame_head"](context(rows)).float()


def _pitch_loss(of_keys: torch.Tensor, of_no_tune: torch.Tensor, semitones: torch.Tensor) -> torch.Tensor:
    """For each frame. The true pitch is shared between the two steps beside it."""
    log_chances = torch.cat([of_keys.flatten(2), of_no_tune[..., None]], 2).log_softmax(2)
    step = ((semitones - net.LOWEST_SEMITONES) * BINS_PER_SEMITONE).clamp(0, net.STEPS - 1.001)[..., None]
    sounding = torch.lerp(log_chances.gather(2, step.long()), log_chances.gather(2, step.long() + 1), step.frac())
    return -torch.where(semitones > 0, sounding[..., 0], log_chances[..., -1])


def losses(of_keys: torch.Tensor, of_frames: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Those of the note, the contour, the onset, singing and speech. `labels` has the spectrogram's frame rate."""
    onsets = functional.avg_pool1d(labels[:, None, :, scenes.ONSET], 3, net.FRAME_STRIDE, 1)[:, 0] > 0
    note, contour, _, sung, spoken = labels[:, :: net.FRAME_STRIDE].unbind(2)
    key = ((note - net.LOWEST_SEMITONES + 0.5 / BINS_PER_SEMITONE).floor()).long()
    # Speech may be taken for a tune at no cost, so that a plain singer is not silenced for sounding like it.
    judged = (spoken == 0) & ((note == 0) | ((key >= 0) & (key < net.KEYS)))
    onset = of_keys[..., net.ONSET].gather(2, key.clamp(0, net.KEYS - 1)[..., None])[..., 0]

    def surprise(log_odds: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        return functional.binary_cross_entropy_with_logits(log_odds, truth.float(), reduction="none")

    each = (
        judged * _pitch_loss(of_keys[..., net.NOTE_STEPS], of_frames[..., net.NO_NOTE], note),
        judged * _pitch_loss(of_keys[..., net.CONTOUR_STEPS], of_frames[..., net.NO_CONTOUR], contour) / 2,
        (note > 0) * surprise(onset, onsets),
        (note > 0) * surprise(of_frames[..., net.SUNG], sung) / 4,
        surprise(of_frames[..., net.SPOKEN], spoken) / 4,
    )
    return torch.stack([loss.mean() for loss in each])
