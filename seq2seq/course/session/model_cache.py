"""Train a lesson's models once: a rerun with the same settings, data and code loads the result."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from IPython import get_ipython

import seq2seq
from seq2seq._common.console import RESUMING, muted, notes_as_output
from seq2seq._common.stop_button import Interrupted
from seq2seq._common.user_code import Definition
from seq2seq._common.writing import write_atomically
from seq2seq.course.exercises.fingerprint import fingerprint
from seq2seq.data.corpus import Corpus
from seq2seq.pieces import model_pieces
from seq2seq.runs.folder.checkpoints import Checkpoints

if TYPE_CHECKING:
    from seq2seq.runs.run import Run

OUTCOME = "outcome.json"  # written last: a folder without it is an interrupted run
# A lesson shows what its own settings do, even overfitting, so `train` must not improve on them.
AS_WRITTEN = {"keep_best": False, "adapt": False, "find_rate": False}

# A recipe's name, a model file, a `build` function, or None for that of the run to fine-tune.
Model = str | Path | Callable[..., Any] | None


@dataclass(frozen=True)
class DivergedRun:
    """A run that diverged. It has its metrics, but no model."""

    metrics: list[dict[str, Any]]


class _Status:
    """One line of output that is rewritten in place in a notebook."""

    def __init__(self) -> None:
        from IPython.display import display

        self._handle = None
        if _in_notebook():
            self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, text: str, *, last: bool = False) -> None:
        if self._handle is not None:
            self._handle.update({"text/plain": text}, raw=True)
        elif last:
            print(text)


def _in_notebook() -> bool:
    return hasattr(get_ipython(), "kernel")


def _cache_path(root: Path, name: str, *identity: Any) -> Path:
    slug = re.sub(r"\W+", "-", name).strip("-").lower()[:60]
    return root / f"{slug}-{fingerprint(seq2seq.__version__, *identity)}"


def _store(path: Path, value: Any) -> None:
    """Write JSON; arrays and tensors become lists."""
    write_atomically(path, json.dumps(value, default=lambda x: np.asarray(x).tolist()))


def remembered(root: Path, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`function(*args, **kwargs)` as JSON data, computed only if code or arguments are new."""
    name = getattr(function, "__name__", "result")
    path = _cache_path(root, name, function, args, kwargs).with_suffix(".json")
    if path.exists():
        print(f"{name}: code and arguments are unchanged, so this is the stored result.")
    else:
        try:
            _store(path, function(*args, **kwargs))
        except KeyboardInterrupt:
            raise Interrupted(f"{name}: interrupted. Rerun the cell to start it again.") from None
    return json.loads(path.read_text("utf-8"))


def trained(
    root: Path, name: str, model: Model, corpus: Corpus, **options: Any
) -> "Run | DivergedRun":
    """`seq2seq.train(model, corpus, ..., **options)`, unless the same run is already stored."""
    folder = _cache_path(root, name, _files_of(model) or model, corpus.hash, options)
    if (folder / OUTCOME).exists():
        print(f"{name}: code and settings are unchanged; loaded {folder}")
        return _load(folder, model, options)
    if step := _saved_step(folder):
        print(f"{name}: the last attempt was interrupted, so training continues from step {step}.")
    try:
        return _train(folder, name, model, corpus, options | {"resume": folder.exists()})
    except KeyboardInterrupt:
        step = _saved_step(folder)
        action = f"continue from step {step}" if step else "start again"
        raise Interrupted(f"{name}: interrupted. Rerun the cell to {action}.") from None


def _saved_step(folder: Path) -> int:
    checkpoint, _ = Checkpoints(folder).newest()
    return checkpoint.step if checkpoint else 0


def _files_of(model: Model) -> dict[str, bytes]:
    """A model file and the files that it imports. A run is identified by their contents."""
    if model is None or callable(model) or Path(model).suffix.lower() != ".py":
        return {}
    return Definition.in_file(model, "build").files()


def _load(folder: Path, model: Model, options: dict[str, Any]) -> "Run | DivergedRun":
    outcome = json.loads((folder / OUTCOME).read_text("utf-8"))
    if outcome["diverged"]:
        return DivergedRun(outcome["metrics"])
    pieces = model_pieces(options["pieces"])
    if callable(model):
        pieces["build"] = model
    run = seq2seq.load_run(folder, pieces, trust_code=bool(_files_of(model)))
    run.eager = options["eager"]
    return run


def _train(
    folder: Path, name: str, model: Model, corpus: Corpus, options: dict[str, Any]
) -> "Run | DivergedRun":
    from seq2seq.training.trainer import Diverged

    status, steps, latest = _Status(), options["steps"], {"line": ""}

    def report(_: Any, row: dict[str, Any]) -> None:
        if "loss" in row:
            bar = ("█" * (20 * row["step"] // steps)).ljust(20, "░")
            latest["line"] = f"{name}: {bar} step {row['step']}/{steps}, loss {row['loss']:.2f}"
            status.show(latest["line"])

    options = options | {"settings": AS_WRITTEN | dict(options["settings"])}
    status.show(f"{name}: preparing ...")
    try:
        with muted(RESUMING), notes_as_output():
            run = seq2seq.train(
                model, corpus, folder, progress=False, callbacks=[report], **options
            )
    except Diverged as error:
        status.show(f"{latest['line']}. Diverged: the loss is no longer a number.", last=True)
        _store(folder / OUTCOME, {"diverged": True, "metrics": error.history})
        return DivergedRun(error.history)
    _store(folder / OUTCOME, {"diverged": False})
    status.show(latest["line"], last=True)
    return run
