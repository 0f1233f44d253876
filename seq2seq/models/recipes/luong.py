"""Effective approaches to attention-based translation (Luong et al. 2015)."""

from seq2seq.models.recipes.base import UNTIED, layers, recipe

LUONG = recipe(
    "luong",
    "luong",
    tiny=layers(1, 1) | {"width": 96, "embedding_width": 64},
    small=layers(1, 1)
    | UNTIED
    | {"width": 256, "embedding_width": 128, "scaled_score": True, "learning_rate": 6e-3},
    paper=layers(4, 4)
    | {"width": 1000, "dropout": 0.2, "uniform_init": 0.1}
    | {"optimizer": "sgd", "learning_rate": 1.0, "clip_norm": 5.0, "loss_level": "sentence"}
    | {"batch_size": 128, "epochs": 12},
)
