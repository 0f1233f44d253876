"""Train a plain Keras model once: a rerun with the same model, data and code loads its weights."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from seq2seq._common.stop_button import Interrupted
from seq2seq._common.writing import write_atomically
from seq2seq.course.session import model_cache
from seq2seq.models.plain import layers_of, make_weights


def trained_once(
    root: Path, train: Callable[..., Any], model: keras.Model, batches: Sequence, **options: Any
) -> list[float]:
    """The losses that `train(model, batches, **options)` returns. The model is left trained."""
    make_weights(model)
    name = type(model).__name__
    identity = [train, _design(model), model.get_weights(), batches, options]
    path = model_cache._cache_path(root, name, *identity).with_suffix(".npz")
    if path.exists():
        print(f"{name}: code and settings are unchanged; loaded {path}")
        with np.load(path) as stored:
            model.set_weights([stored[f"arr_{i}"] for i in range(len(model.weights))])
            return stored["losses"].tolist()
    try:
        losses = [float(loss) for loss in train(model, batches, **options)]
    except KeyboardInterrupt:
        message = f"{name}: interrupted. Rerun the cell to start it again."
        raise Interrupted(message) from None
    file = io.BytesIO()
    np.savez(file, *model.get_weights(), losses=losses)
    write_atomically(path, file.getvalue())
    return losses


def _design(model: keras.Model) -> list[Any]:
    """Each layer's code, and what it was given: settings such as a rate, and functions."""
    return [(type(layer), _settings(layer)) for layer in layers_of(model)]


def _settings(layer: keras.Layer) -> dict[str, Any]:
    # A name counts the layers made before, and Keras wraps methods in functions that hold it.
    skipped = {"name", *dir(type(layer))}
    own = {k: v for k, v in vars(layer).items() if not k.startswith("_") and k not in skipped}
    return {key: value for key, value in own.items() if _is_setting(value)}


def _is_setting(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_setting, value))
    if isinstance(value, keras.Layer | keras.Initializer):  # the weights tell these apart
        return False
    return isinstance(value, int | float | str) or callable(value)
