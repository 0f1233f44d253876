"""Loading a run for a command that searches with it."""

from pathlib import Path
from typing import TYPE_CHECKING

import seq2seq
from seq2seq.startup import choose_kernels

if TYPE_CHECKING:
    from seq2seq.runs.run import Run


def load_for_search(path: Path) -> "Run":
    """Call this before anything imports TensorFlow, which settles its kernels then."""
    choose_kernels(onednn=False)
    return seq2seq.load_run(path)
