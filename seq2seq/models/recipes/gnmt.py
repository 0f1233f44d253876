"""Google's neural machine translation system (Wu et al. 2016)."""

from seq2seq.models.recipes.base import UNTIED, layers, recipe

# With no layer norm and no path from the context to the softmax, GNMT is slow to get going.
HEAD_START = UNTIED | {"init_gain": 3.5, "embedding_gain": 0.35}

GNMT = recipe(
    "gnmt",
    "gnmt",
    tiny=layers(1, 1)
    | HEAD_START
    | {"width": 96, "embedding_width": 64, "learning_rate": 6e-3, "steps": 900},
    small=layers(3, 3) | HEAD_START | {"width": 192, "embedding_width": 128, "learning_rate": 6e-3},
    paper=layers(8, 8)
    | {"width": 1024, "dropout": 0.2, "uniform_init": 0.04}
    | {"optimizer": "adam-then-sgd", "learning_rate": 2e-4, "beta2": 0.999}
    | {"switch_step": 60_000, "sgd_learning_rate": 0.5, "schedule": "gnmt"}
    | {"decay_start": 1_200_000, "decay_end": 2_000_000, "steps": 2_000_000}
    | {"clip_norm": 5.0, "loss_level": "sentence", "batch_size": 128},
)
