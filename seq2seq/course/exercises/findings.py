"""Statements that a probe tests, each with the measurement that a student sees if it is false."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

IN_A_GRAPH = "it runs in a graph, where the batch size and the lengths are unknown"

_tracing = ContextVar("tracing", default=True)


@dataclass(frozen=True)
class Finding:
    """It is compared as `holds`. The `note`, or the `error` of a graph, only explains."""

    holds: bool
    note: str = ""
    error: Exception | None = None
    is_too_large: bool | None = None  # of a number outside its range

    def __bool__(self) -> bool:
        return bool(self.holds)


def between(low: float, value: Any, high: float, what: str = "It") -> Finding:
    """Whether a number lies strictly between two others. `what` names it in a sentence."""
    number = float(value)
    note = f"{what} is {number:.3g}, and should be between {low:.3g} and {high:.3g}."
    return Finding(low < number < high, note, is_too_large=bool(number >= high))


def agree(first: Any, second: Any) -> Finding:
    """Whether two arrays are equal, except for rounding."""
    gap = np.abs(np.subtract(first, second)).max()
    return Finding(bool(np.allclose(first, second)), f"They differ by up to {gap:.3g}.")


def runs_in_a_graph(function: Callable[..., Any], *specs: Any) -> Finding:
    """`can_be_traced`, but true without a test while the probe runs the lesson's own code."""
    return can_be_traced(function, *specs) if is_tracing() else Finding(True)


def can_be_traced(function: Callable[..., Any], *specs: Any) -> Finding:
    """Whether `function` runs on arguments that are known only as `tf.TensorSpec`s."""
    import tensorflow as tf

    try:
        tf.function(lambda *inputs: function(*inputs), autograph=False).get_concrete_function(
            *specs
        )
    except Exception as error:
        return Finding(False, error=error)
    return Finding(True)


def is_tracing() -> bool:
    """False while a probe runs the lesson's own code, which is known to run in a graph."""
    return _tracing.get()


@contextlib.contextmanager
def without_tracing() -> Iterator[None]:
    """Tracing is slow, and a failed check runs the probe on many known and generated mistakes."""
    token = _tracing.set(False)
    try:
        yield
    finally:
        _tracing.reset(token)
