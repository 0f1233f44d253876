"""The Transformer (Vaswani et al. 2017) and its transparent and universal descendants."""

from seq2seq.models.recipes.base import UNTIED, layers, recipe

TINY = layers(2, 2) | UNTIED | {"learning_rate": 6e-3, "steps": 1330}
WIDER = TINY | {"width": 96, "feed_forward": 192, "learning_rate": 4e-3, "steps": 1030}
SMALL = layers(3, 3) | {"width": 128, "feed_forward": 512}
TRAINING = {
    "schedule": "noam",
    "warmup": 4000,
    "beta2": 0.98,
    "epsilon": 1e-9,
} | {"clip_norm": 0, "label_smoothing": 0.1, "batch_tokens": 25_000}
BASE = layers(6, 6) | {"width": 512, "feed_forward": 2048, "heads": 8, "steps": 100_000} | TRAINING
# Big as Chen et al. 2018 built it, with twice the feed-forward width of Vaswani et al.
BIG = BASE | {"width": 1024, "feed_forward": 8192, "heads": 16, "dropout": 0.3, "steps": 300_000}

TRANSFORMER = recipe("transformer", "transformer", TINY, SMALL, BASE)

TRANSFORMER_BIG = recipe(
    "transformer",
    "transformer",
    tiny=WIDER | {"heads": 6},
    small=SMALL | {"width": 192, "feed_forward": 768, "heads": 6},
    paper=BIG,
)

# Bapna et al. 2018
TRANSPARENT = recipe(
    "transparent", "transformer", TINY | {"steps": 1400}, SMALL | layers(6, 3), BASE | layers(16, 6)
)

# Dehghani et al. 2019. With one block on each side, it must be wider to hold as many weights.
UNIVERSAL = recipe(
    "universal",
    "universal",
    tiny=WIDER | {"steps": 1150},
    small=SMALL | {"width": 192, "feed_forward": 1024},
    paper=BASE | {"width": 1024, "feed_forward": 4096, "heads": 16},
)
