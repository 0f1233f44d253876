"""Neural machine translation, from a plain LSTM to the Transformer and their hybrids.

    import seq2seq

    run = seq2seq.train("luong", "primer", out="runs/first", size="tiny")
    run.translate(["the red house is small."])

The names in `__all__` and those listed in docs/python.md are the stable interface.
"""

import importlib
from typing import Any

from seq2seq import startup
from seq2seq._common.stop_button import shorten_stop_message

__version__ = "0.2.0"

startup.configure()
shorten_stop_message()

# Imported on first use: TensorFlow takes seconds to load, and `--help` should not wait for it.
_HOMES = {
    "UserError": "seq2seq._common.errors",
    "load_corpus": "seq2seq.data.loading",
    "clean_corpus": "seq2seq.data.cleaning",
    "build_model": "seq2seq.models.translator",
    "check": "seq2seq.checks",
    "train": "seq2seq.runs.train.train",
    "load_run": "seq2seq.runs.run",
    "ensemble": "seq2seq.runs.run",
    "explore": "seq2seq.runs.exploring",
    "evaluate": "seq2seq.reports.evaluate",
    "compare": "seq2seq.reports.compare",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seq2seq' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
