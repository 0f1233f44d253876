"""Train each model at size `tiny` on the synthetic primer, and report its time and BLEU.

    python -m benchmarks.primer [MODEL...]

The time is that of the whole `seq2seq train` command, start-up included. Run it on an idle machine.
Choose settings by the validation column.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import seq2seq
from seq2seq.evaluation.scores import corpus_scores
from seq2seq.models.recipes import MODELS


def seconds_to_train(model: str, out: Path) -> float:
    options = ["--model", model, "--size", "tiny", "--data", "primer", "--out", str(out)]
    start = time.monotonic()
    subprocess.run([sys.executable, "-m", "seq2seq", "train", *options], check=True)
    return time.monotonic() - start


def main(models: list[str]) -> None:
    print("| Model | Steps | Seconds | Validation BLEU | Test BLEU |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for model in models:
            seconds = seconds_to_train(model, Path(folder, model))
            run = seq2seq.load_run(Path(folder, model))
            scores = " | ".join(f"{bleu(run, split):.1f}" for split in ("validation", "test"))
            print(
                f"| `{model}` | {run.metrics[-1]['step']} | {seconds:.0f} | {scores} |", flush=True
            )


def bleu(run: Any, split: str) -> float:
    sources, references = zip(*run.folder.pairs(split), strict=True)
    return corpus_scores(run.translate(sources), references)["bleu"]


if __name__ == "__main__":
    main(sys.argv[1:] or list(MODELS))
