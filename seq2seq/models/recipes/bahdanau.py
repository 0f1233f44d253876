"""Jointly learning to align and translate (Bahdanau et al. 2015)."""

from seq2seq.models.recipes.base import UNTIED, layers, recipe

SHAPE = layers(1, 1) | {"cell": "gru"}

BAHDANAU = recipe(
    "bahdanau",
    "bahdanau",
    tiny=SHAPE | UNTIED | {"init_gain": 2.5, "embedding_gain": 0.3, "steps": 950},
    small=SHAPE | UNTIED | {"width": 256, "embedding_width": 128},
    paper=SHAPE
    | {"width": 1000, "embedding_width": 620, "dropout": 0.0}
    | {"optimizer": "adadelta", "learning_rate": 1.0, "epsilon": 1e-6, "schedule": "constant"}
    | {"guard": "groundhog", "clip_norm": 1.0, "loss_level": "sentence"}
    | {"batch_size": 80, "epochs": 5},
)
