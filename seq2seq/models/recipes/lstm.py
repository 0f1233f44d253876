"""Sequence to sequence learning with neural networks (Sutskever et al. 2014)."""

from seq2seq.models.recipes.base import UNTIED, layers, recipe

LSTM = recipe(
    "lstm",
    "lstm",
    tiny=layers(1, 1) | {"width": 128, "embedding_width": 64},
    small=layers(2, 2) | UNTIED | {"width": 256, "embedding_width": 128, "learning_rate": 1.2e-2},
    paper=layers(4, 4)
    | {"width": 1000, "dropout": 0.0, "uniform_init": 0.08}
    | {"optimizer": "sgd", "learning_rate": 0.7, "clip_norm": 5.0, "loss_level": "sentence"}
    | {"batch_size": 128, "epochs": 8},
)
