"""Convolutional sequence to sequence learning (Gehring et al. 2017)."""

from seq2seq.models.recipes.base import UNTIED, layers, recipe

# (width, kernel size) of the 15 blocks of fairseq's WMT'14 English→French model
BLOCKS = [(512, 3)] * 6 + [(768, 3)] * 4 + [(1024, 3)] * 3 + [(2048, 1), (4096, 1)]

CONVS2S = recipe(
    "convs2s",
    "convs2s",
    tiny=layers(2, 2) | UNTIED | {"width": 96, "steps": 1100},
    small=layers(4, 4) | UNTIED | {"width": 160, "embedding_width": 128, "learning_rate": 1.2e-2},
    paper={"convolutions": BLOCKS, "embedding_width": 768, "dropout": 0.1}
    | {"optimizer": "nesterov", "learning_rate": 0.25, "momentum": 0.99, "schedule": "plateau"}
    | {"clip_norm": 0.1, "batch_size": 64, "epochs": 62},
)
