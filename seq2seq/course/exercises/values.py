"""A probe's results as plain data, so that they can leave the process that ran a student's code.

Numbers, tensors and rectangular lists of them become `{"kind", "shape", "data"}`; other
containers become lists; text and `None` stay as they are. All of it is JSON. A `Finding` becomes
a boolean with its "note" and "is_too_large".
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from seq2seq.course.exercises.findings import Finding

MAX_NUMBERS = 200_000  # of a larger array only the shape is kept
KINDS = {"b": "booleans", "i": "integers", "u": "integers", "f": "floats"}


def plain(value: Any) -> Any:
    """`value` as JSON data."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, Finding):
        return plain(bool(value)) | {"note": value.note, "is_too_large": value.is_too_large}
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Mapping):
        return [[plain(key), plain(value[key])] for key in sorted(value, key=repr)]
    if isinstance(value, set | frozenset):
        return plain(sorted(value, key=repr))
    if isinstance(value, list | tuple | range):
        return _stacked([plain(item) for item in value])
    if hasattr(value, "to_list"):  # a ragged tensor
        return plain(value.to_list())
    array = np.asarray(value)
    if array.dtype.kind not in KINDS:
        return plain(array.tolist()) if array.ndim or array.dtype.kind in "SU" else _named(value)
    data = array.ravel().tolist() if array.size <= MAX_NUMBERS else None
    return {"kind": KINDS[array.dtype.kind], "shape": list(array.shape), "data": data}


def _named(value: Any) -> str:
    return f"<{type(value).__name__}>"


def _stacked(items: list[Any]) -> Any:
    """Equally shaped arrays as one, so that a list and a tensor of the same numbers are equal."""
    if not items or not all(isinstance(item, dict) and item["data"] for item in items):
        return items
    if any(item["shape"] != items[0]["shape"] for item in items):
        return items
    return plain(np.stack([as_array(item) for item in items]))


def as_array(value: dict[str, Any]) -> np.ndarray:
    dtype = {"booleans": bool, "integers": np.int64, "floats": np.float64}[value["kind"]]
    return np.array(value["data"], dtype).reshape(value["shape"])


def outline(value: Any) -> str:
    """The form of a value in a few words, without its contents."""
    if value is None:
        return "None"
    if isinstance(value, tuple) and 0 < len(value) <= 4:
        return f"({', '.join(outline(item) for item in value)})"
    if hasattr(value, "shape") and not callable(value.shape):
        return f"shape {list(value.shape)}"
    return f"a value of type {type(value).__name__}"


def restored(value: Any) -> Any:
    """A plain value with its arrays as nested lists."""
    if isinstance(value, dict):
        return "..." if value["data"] is None else as_array(value).tolist()
    return [restored(item) for item in value] if isinstance(value, list) else value


def _shown(value: Any) -> str:
    text = repr(restored(value))
    return text if len(text) <= 120 else f"{text[:117]}..."


def is_boolean(value: Any) -> bool:
    """Whether a plain value is one True or False."""
    return isinstance(value, dict) and value["kind"] == "booleans" and not value["shape"]


def difference(
    got: Any, expected: Any, tolerance: float, axes: list[str] | None = None
) -> str | None:
    """How two plain values differ, as a phrase with a small example; `None` if they agree.

    `axes` names the axes of an expected array.
    """
    if isinstance(got, dict) and isinstance(expected, dict):
        return _array_difference(got, expected, tolerance, axes)
    if isinstance(got, list) and isinstance(expected, list) and len(got) == len(expected):
        for index, pair in enumerate(zip(got, expected, strict=True)):
            if found := difference(pair[0], pair[1], tolerance):
                short = len(_shown(expected)) <= 60
                return _contrast(got, expected) if short else f"item {index}: {found}"
        return None
    return None if got == expected else _contrast(got, expected)


def _contrast(got: Any, expected: Any) -> str:
    return f"got {_shown(got)}, expected {_shown(expected)}"


def _array_difference(
    got: dict[str, Any], expected: dict[str, Any], tolerance: float, axes: list[str] | None
) -> str | None:
    shape = _labelled(expected["shape"], axes)
    if got["shape"] != expected["shape"]:
        return f"got shape {got['shape']}, expected [{shape}]"
    # 1 may stand for 1.0, and 3.0 for a count of 3; but masks and ids must keep their type.
    lenient = expected["kind"] == "floats" or not expected["shape"]
    if got["kind"] != expected["kind"] and not lenient:
        return f"got {got['kind']}, expected {expected['kind']}"
    if expected["data"] is None:
        raise ValueError(f"A probe may report at most {MAX_NUMBERS} numbers in one array.")
    ours, theirs = as_array(expected), as_array(got)
    slack = tolerance if expected["kind"] == "floats" else 0
    wrong = ~np.isclose(theirs, ours, rtol=slack, atol=slack / 10, equal_nan=True)
    if not wrong.any():
        return None
    if not ours.ndim:
        return f"got {_numbers(theirs)}, expected {_numbers(ours)}"
    *row, column = (int(index) for index in np.argwhere(wrong)[0])
    start = 0 if column < 8 else column - 3
    stop = min(start + 8, ours.shape[-1])
    span = ":" if stop - start == ours.shape[-1] else f"{start}:{stop}"
    window: tuple[Any, ...] = (*row, slice(start, stop))
    place = "" if span == ":" and not row else f" At [{_labelled([*row, span], axes)}]:"
    return (
        f"{wrong.sum()} of {math.prod(ours.shape)} values differ (shape [{shape}]).{place}\n"
        f"  got       {_numbers(theirs[window])}\n"
        f"  expected  {_numbers(ours[window])}"
    )


def _labelled(items: list[Any], axes: list[str] | None) -> str:
    """Such as `batch=2, time=5`. An axis that the docstring gives as a number has no name."""
    names = ["" if name.isdigit() else f"{name}=" for name in axes or ["0"] * len(items)]
    return ", ".join(f"{name}{item}" for name, item in zip(names, items, strict=True)).replace(
        "=:", "=all"
    )


def _numbers(array: np.ndarray) -> str:
    texts = [f"{x:.5g}" if isinstance(x, float) else str(x) for x in array.ravel().tolist()]
    return f"[{', '.join(texts)}]" if array.ndim else texts[0]
