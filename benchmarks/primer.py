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

import seq2seq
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
            validation, test = (run.evaluate(split)["bleu"] for split in ("validation", "test"))
            cells = f"{run.metrics[-1]['step']} | {seconds:.0f} | {validation:.1f} | {test:.1f}"
            print(f"| `{model}` | {cells} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(MODELS))
