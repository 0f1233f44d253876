"""RNMT+ (Chen et al. 2018, section 4)."""

from seq2seq.models.recipes.base import UNTIED, layers, recipe

TINY = layers(1, 1) | UNTIED | {"learning_rate": 1.2e-2, "steps": 850}
SMALL = layers(3, 3) | UNTIED | {"width": 128}
PAPER = (
    layers(6, 8)
    | {"width": 1024, "heads": 4, "dropout": 0.3, "label_smoothing": 0.1, "l2": 1e-5}
    | {"schedule": "rnmt", "learning_rate": 1e-4, "beta2": 0.999, "epsilon": 1e-6}
    | {"warmup": 500, "decay_start": 600_000, "decay_end": 1_200_000}
    | {"guard": "tracker", "clip_norm": 0, "loss_level": "sentence"}
    | {"batch_size": 4096, "epochs": 25}
)

RNMT_PLUS = recipe(
    "rnmt-plus",
    "rnmt-plus",
    tiny=TINY,
    small=SMALL | {"learning_rate": 1.2e-2},
    paper=PAPER | {"uniform_init": 0.04},
)
