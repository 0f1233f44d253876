"""Measure our speed beside JoeyNMT's on Multi30k, taking turns. Run it on an idle machine.

    python -m benchmarks.speed [--rounds N] [--seconds S] [--minutes M] [--out FILE]

The first run installs JoeyNMT in an environment of its own.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import venv
from collections import defaultdict
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import seq2seq
from benchmarks.speed.ours import CORPUS, tokenizer_of
from benchmarks.speed.report import report
from seq2seq.evaluation.scores import corpus_scores

HERE = Path(__file__).parent
SCALING = ("250,5", "500,5", "1000,1", "1000,10")  # sentences, beam
# Our Transformer with one of our choices handed back to TensorFlow.
WITHOUT = {
    "lanes": {"TF_NUM_INTRAOP_THREADS": "0"},
    "oneDNN": {"TF_ENABLE_ONEDNN_OPTS": "0"},
}

Result = dict[str, Any]


def peer_python(folder: Path) -> Path:
    python, ready = folder / "bin" / "python", folder / ".installed"
    if not ready.exists():
        venv.create(folder, with_pip=True)
        install = [str(python), "-m", "pip", "install", "--quiet"]
        subprocess.run([*install, "-r", str(HERE / "peer-requirements.txt")], check=True)
        subprocess.run([*install, "--no-deps", "joeynmt==2.3.0"], check=True)
        ready.touch()
    return python


@dataclass
class Side:
    """One of the two toolkits. Calling it runs a task of `ours.py` or `peer.py`."""

    name: str
    command: list[Any]

    def __call__(self, *task: Any, **variables: str) -> Result:
        print(self.name, *task, *variables, file=sys.stderr, flush=True)
        with tempfile.TemporaryFile("w+") as output:
            command = [str(part) for part in (*self.command, *task)]
            process = subprocess.Popen(
                command, stdout=output, stderr=subprocess.STDOUT, env=os.environ | variables
            )
            _, status, usage = os.wait4(process.pid, 0)  # unlike `wait`, this tells the memory
            output.seek(0)
            lines = output.read().splitlines()
        if status:
            raise SystemExit("\n".join([f"{' '.join(command)} failed:", *lines[-20:]]))
        unit = 1 if sys.platform == "darwin" else 1024
        return json.loads(lines[-1]) | {"peak_bytes": usage.ru_maxrss * unit}


def training_speeds(ours: Side, peer: Side, model: str, rounds: int, seconds: float) -> Result:
    turns: Result = defaultdict(list)
    for _ in range(rounds):
        turns["peer"].append(peer("train", model, seconds))
        turns["ours"].append(ours("train", model, seconds))
        turns["ours_unsorted"].append(ours("train", model, seconds, "random"))
        for choice, variables in WITHOUT.items() if model == "transformer" else ():
            turns[f"without {choice}"].append(ours("train", model, seconds, **variables))
    return turns


def learn_and_search(ours: Side, peer: Side, work: Path, minutes: float) -> Result:
    """Each side trains for `minutes`. Then both search with the model that ours trained."""
    learned = {
        "peer": peer("train", "transformer", 60 * minutes, "translate"),
        "ours": ours("learn", 60 * minutes),
    }
    searched = {"peer": peer("decode"), "ours": ours("decode", *SCALING)}
    pairs = zip(searched["peer"]["translations"], searched["ours"]["translations"], strict=True)
    same = sum(theirs == mine for theirs, mine in pairs)

    tokenizer = tokenizer_of(work)
    references = [target for _, target in seq2seq.load_corpus(CORPUS).test]
    for result in (learned["peer"], *searched.values()):
        translations = [tokenizer.decode(ids) for ids in result.pop("translations")]
        result["bleu"] = corpus_scores(translations, references)["bleu"]
    learned["ours"]["bleu"] = searched["ours"]["bleu"]
    return {"learning": learned, "search": searched, "same_translations": same}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=2, help="turns that each side takes")
    parser.add_argument("--seconds", type=float, default=20, help="of training in each turn")
    parser.add_argument("--minutes", type=float, default=10, help="of training before BLEU")
    parser.add_argument("--peer", type=Path, default=Path(".venv-joeynmt"), help="its environment")
    parser.add_argument("--out", type=Path, help="a JSON file to keep the measurements in")
    options = parser.parse_args()

    results: Result = {
        "options": {name: getattr(options, name) for name in ("rounds", "seconds", "minutes")},
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "versions": {name: version(name) for name in ("seq2seq-course", "tensorflow", "keras")},
    }
    with tempfile.TemporaryDirectory() as work:
        ours = Side("ours", [sys.executable, "-m", "benchmarks.speed.ours", work])
        peer = Side("JoeyNMT", [peer_python(options.peer), HERE / "peer.py", work])
        ours("prepare")
        results["products"] = ours("products")
        for model in ("transformer", "luong"):
            results[model] = training_speeds(ours, peer, model, options.rounds, options.seconds)
        results |= learn_and_search(ours, peer, Path(work), options.minutes)
    if options.out:
        options.out.write_text(json.dumps(results, indent=1) + "\n")
    print(report(results))


if __name__ == "__main__":
    main()
