"""Name a result's axes by the shapes in the solution's docstrings, such as `[batch, time]`."""

import inspect
import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

Shape = list[tuple[str, int]]  # the name and the size of each axis

_BRACKETS = re.compile(r"\[([^\[\]]+)\]")
_RESULTS = re.compile(r"^returns\b|->|→|\bgives?\b(?=[^.\n]*\[)", re.MULTILINE)


def documented_shapes(
    function: Callable[..., Any], arguments: Mapping[str, Any], result: Any
) -> list[Shape]:
    """The shapes of one call's results, and then of its arguments."""
    text = inspect.getdoc(function) or ""
    marks = list(_RESULTS.finditer(text))
    start = next((m for m in marks if m[0] == "returns"), marks[0] if marks else None)
    before, after = (text[: start.start()], text[start.start() :]) if start else (text, "")
    given: list[Shape] = []
    for name, value in arguments.items():
        described = re.findall(rf"(?:^|, |`| and ){name}\b[^\[\n]*\[([^\[\]]+)\]", before, re.M)
        given += _fitting(described or _BRACKETS.findall(before)[:1], value, given)[:1]
    returned: list[Shape] = []
    for value in result if isinstance(result, tuple | list) else [result]:
        options = _fitting(_BRACKETS.findall(after), value, given + returned)
        returned += ([each for each in options if each not in returned] or options)[:1]
    return returned + given


def _fitting(descriptions: list[str], value: Any, known: list[Shape]) -> list[Shape]:
    """The descriptions with the right number of axes, and no size that contradicts `known`."""
    if not isinstance(value, np.ndarray) and type(value).__name__ != "EagerTensor":
        return []
    sizes = dict(itertools.chain(*known))
    found = []
    for description in descriptions:
        names = re.split(r",\s+", description)
        is_a_list = max(map(len, names)) == 1  # of values, as `[h, c]` is, and not of axes
        if len(names) == len(value.shape) and not is_a_list:
            shape = list(zip(names, map(int, value.shape), strict=True))
            if all(sizes.get(name, size) == size for name, size in shape):
                found.append(shape)
    return found


def axis_names(sizes: list[int], shapes: Iterable[Shape]) -> list[str] | None:
    """The names for an array that is one of `shapes`, or a slice of one. None if in doubt."""
    shapes = list(shapes)
    for shape in shapes:
        if [size for _, size in shape] == sizes:
            return [name for name, _ in shape]
    options = {
        tuple(name for name, _ in axes)
        for shape in shapes
        for axes in itertools.combinations(shape, len(sizes))
        if [size for _, size in axes] == sizes
    }
    return list(options.pop()) if len(options) == 1 else None
