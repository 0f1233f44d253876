"""JoeyNMT's side. It runs in an environment of its own, and so imports nothing of ours.

    python peer.py WORK TASK [ARGUMENT...]

It reads the token ids that `ours.py prepare` wrote, so both sides see the same tokens.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joeynmt.config import parse_global_args
from joeynmt.prediction import predict, prepare
from joeynmt.training import TrainManager

WARM_STEPS = 3
NEVER = 10**9

EMBEDDINGS = {"embedding_dim": 128, "scale": True, "dropout": 0.1}
BLOCKS = {"type": "transformer", "num_layers": 3, "num_heads": 4, "hidden_size": 128}
BLOCKS |= {"ff_size": 512, "dropout": 0.1, "layer_norm": "pre", "embeddings": EMBEDDINGS}
RECURRENT = {"type": "recurrent", "rnn_type": "lstm", "num_layers": 1, "embeddings": EMBEDDINGS}
MODELS: dict[str, dict[str, Any]] = {
    "transformer": {
        "encoder": BLOCKS,
        "decoder": BLOCKS,
        "tied_embeddings": True,
        "tied_softmax": True,
    },
    "luong": {
        "encoder": RECURRENT | {"hidden_size": 128, "bidirectional": True},
        "decoder": RECURRENT
        | {"hidden_size": 256, "attention": "luong", "input_feeding": True}
        | {"init_hidden": "last", "hidden_dropout": 0.1},
    },
}
TRAINING = {
    "optimizer": "adam",
    "adam_betas": [0.9, 0.98],
    "learning_rate": 3e-3,
    "learning_rate_min": 1e-9,
    "learning_rate_warmup": 300,
    "scheduling": "warmupinversesquareroot",
    "label_smoothing": 0.1,
    "clip_grad_norm": 1.0,
    "normalization": "tokens",
    "batch_size": 64,
    "epochs": NEVER,
    "logging_freq": NEVER,
    "validation_freq": NEVER,
}


class TimedTraining(TrainManager):
    """JoeyNMT's own loop, stopped by the clock. The first steps are free, as ours are."""

    seconds: float
    started, start_tokens, tokens_per_second = 0.0, 0, 0.0

    def _train_step(self, batch: Any) -> Any:
        now = time.monotonic()
        if self.stats.steps <= WARM_STEPS:
            self.started, self.start_tokens = now, self.stats.total_tokens
        elif now - self.started >= self.seconds:
            tokens = self.stats.total_tokens - self.start_tokens
            self.tokens_per_second = tokens / (now - self.started)
            raise KeyboardInterrupt  # how its loop is told to stop
        return super()._train_step(batch)


def load(work: Path, model: str) -> tuple:
    """JoeyNMT's settings, and its model with the training, validation and test sets."""
    side = {"level": "word", "voc_file": str(work / "vocabulary.txt")}
    data = {"train": str(work / "train"), "dev": str(work / "dev"), "test": str(work / "test")}
    sides = {"src": side | {"lang": "src"}, "trg": side | {"lang": "trg"}}
    (work / "peer").mkdir(exist_ok=True)
    settings = parse_global_args(
        {
            "name": model,
            "use_cuda": False,
            "model_dir": str(work / "peer"),
            "data": data | sides,
            "model": MODELS[model] | {"initializer": "xavier_uniform"},
            "training": TRAINING,
            "testing": {"beam_size": 5, "beam_alpha": 1.0, "batch_size": 64, "generate_unk": False},
        }
    )
    return settings, *prepare(settings, rank=0, mode="train")


def train(work: Path, name: str, seconds: str, translate: str = "") -> dict[str, Any]:
    settings, model, pairs, validation, test = load(work, name)
    trainer = TimedTraining(
        model=model,
        model_dir=settings.model_dir,
        device=settings.device,
        n_gpu=0,
        rank=0,
        autocast=settings.autocast,
        train_args=settings.train,
        dev_args=settings.test,
    )
    trainer.seconds = float(seconds)
    trainer.train_and_validate(pairs, validation)
    result = {
        "tokens_per_second": trainer.tokens_per_second,
        "tokens": trainer.stats.total_tokens,
        "parameters": sum(weight.numel() for weight in model.parameters()),
    }
    return result | (search(settings, model, test) if translate else {})


def decode(work: Path) -> dict[str, Any]:
    """Beam search with the weights that our side trained."""
    settings, model, _, _, test = load(work, "transformer")
    with np.load(work / "weights.npz") as stored:
        weights = {name: torch.from_numpy(stored[name]) for name in stored.files}
    positions = {name: value for name, value in model.state_dict().items() if name.endswith(".pe")}
    model.load_state_dict(weights | positions)
    return search(settings, model, test)


def search(settings: Any, model: Any, test: Any) -> dict[str, Any]:
    started = time.monotonic()
    lines = predict(
        model, test, settings.device, 0, args=settings.test, autocast=settings.autocast
    )[2]
    seconds = time.monotonic() - started
    ids = [[int(token) for token in line.split() if token.isdigit()] for line in lines]
    return {"seconds": seconds, "translations": ids}


if __name__ == "__main__":
    tasks: dict[str, Any] = {"train": train, "decode": decode}
    print(json.dumps(tasks[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])))
