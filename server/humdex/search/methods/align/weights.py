"""The few dozen numbers that were fitted to real hums. `python -m bench.training.fit_ranking` writes them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

WEIGHTS_PATH = Path(__file__).with_name("weights.json")


@dataclass(frozen=True)
class Weights:
    drift: dict[str, float]  # the fields of note_cost.Drift
    path: dict[str, float]  # for aligner.TERMS
    passage: dict[str, float]  # for passages.TERMS
    confidence: dict[str, float]  # for confidence.TERMS
    recording: dict[str, float]  # for recordings.TERMS

    @classmethod
    def load(cls) -> "Weights":
        return cls(**json.loads(WEIGHTS_PATH.read_bytes()))

    def save(self) -> None:
        rounded = {group: {name: round(x, 3) for name, x in named.items()} for group, named in asdict(self).items()}
        WEIGHTS_PATH.write_text(json.dumps(rounded, indent=2) + "\n", encoding="utf-8")
