"""What the training scripts share: a PyTorch twin of the shipped network, and the loop that trains it."""

import itertools
from collections.abc import Callable, Sequence

import torch

from humdex.music.network import Network


def trainable(*widths: int) -> torch.nn.Sequential:
    layers = [(torch.nn.Linear(inputs, outputs), torch.nn.ReLU()) for inputs, outputs in itertools.pairwise(widths)]
    return torch.nn.Sequential(*itertools.chain(*layers))[:-1]


def shipped(model: torch.nn.Sequential) -> Network:
    layers = (layer for layer in model if isinstance(layer, torch.nn.Linear))
    return Network(tuple((layer.weight.detach().numpy().T.copy(), layer.bias.detach().numpy()) for layer in layers))


def train(models: Sequence[torch.nn.Module], batch_loss: Callable[[], torch.Tensor], steps: int, rate: float) -> None:
    optimiser = torch.optim.AdamW(
        [weights for model in models for weights in model.parameters()], rate, weight_decay=0.02, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps, pct_start=0.05, anneal_strategy="linear"
    )
    losses = []
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        loss = batch_loss()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % max(steps // 10, 1) == 0:
            print(f"step {step}: loss {sum(losses) / len(losses):.4f}", flush=True)
            losses.clear()
