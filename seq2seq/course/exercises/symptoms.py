"""Patterns in a wrong value whose cause is unknown, such as a constant factor or a shift.

Each function below looks for one kind of pattern, and says it in a sentence or gives `None`.
"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from seq2seq.course.exercises.values import as_array, difference, restored

Setting = dict[str, Any]  # of the call that made a value: see `observe.py`


@dataclass(frozen=True)
class Pair:
    """A wrong array beside the right one, of the same shape."""

    got: np.ndarray
    expected: np.ndarray
    tolerance: float
    setting: Setting

    def close(self, a: Any, b: Any) -> np.ndarray:
        return np.isclose(a, b, rtol=3 * self.tolerance, atol=self.tolerance / 3, equal_nan=True)

    def equals(self, candidate: Any) -> bool:
        return bool(self.close(self.got, candidate).all())

    @property
    def wrong(self) -> np.ndarray:
        slack = self.tolerance
        return ~np.isclose(self.got, self.expected, slack, slack / 10, equal_nan=True)

    def axis_name(self, axis: int) -> str | None:
        """The docstring's word for an axis."""
        names = self.setting.get("names") or []
        return names[axis] if len(names) == self.got.ndim and not names[axis].isdigit() else None

    def along(self, axis: int) -> str:
        name = self.axis_name(axis)
        if name and self.setting["names"].count(name) == 1:
            return f"the {name} axis"
        return f"axis {axis} ({name})" if name else f"axis {axis}"


def symptom(got: Any, expected: Any, tolerance: float, setting: Setting) -> str | None:
    """The simplest pattern in how two plain values differ."""
    if isinstance(got, dict) and isinstance(expected, dict) and got["data"] and expected["data"]:
        if got["shape"] != expected["shape"]:
            return _shapes(got, expected)
        theirs, ours = (as_array(each).astype(float) for each in (got, expected))
        pair = Pair(theirs, ours, tolerance if expected["kind"] == "floats" else 0, setting)
        if not pair.wrong.any():
            return "The values are right, but not their type."
        if expected["kind"] == "booleans":
            patterns = [_inverted, _triangle, _moved, _padding, _region]
        elif expected["kind"] == "integers" and not expected["shape"]:
            patterns = [_count]
        else:
            patterns = [
                _not_finite,
                _constant,
                _function,
                _scaled,
                _moved,
                _padding,
                _by_sign,
                _by_row,
                _region,
                _bias,
            ]
        with np.errstate(all="ignore"):
            return next(filter(None, (pattern(pair) for pattern in patterns)), None)
    if isinstance(got, str) and isinstance(expected, str):
        return _text(got, expected)
    ours, theirs = restored(expected), restored(got)
    if not (isinstance(ours, list) and isinstance(theirs, list)):
        return None
    if found := _items(theirs, ours):
        return found
    if isinstance(got, list) and isinstance(expected, list):
        for mine, right in zip(got, expected, strict=True):
            if difference(mine, right, tolerance):
                return symptom(mine, right, tolerance, setting | {"names": None})
    return None


def relation(got: Any, expected: Any, tolerance: float, setting: Setting) -> str | None:
    """Only the patterns that say exactly how two arrays of floats are related."""
    if not all(isinstance(each, dict) and each["kind"] == "floats" for each in (got, expected)):
        return None
    if got["shape"] != expected["shape"] or not got["data"]:
        return None
    if not np.isfinite(got["data"] + expected["data"]).all():
        return None
    pair = Pair(as_array(got), as_array(expected), tolerance, setting)
    with np.errstate(all="ignore"):
        return _constant(pair) or _function(pair) or _scaled(pair) or _moved(pair)


def _shapes(got: dict[str, Any], expected: dict[str, Any]) -> str | None:
    theirs, ours = got["shape"], expected["shape"]
    if [size for size in theirs if size != 1] == [size for size in ours if size != 1]:
        return f"An axis of size 1 is {'left over' if len(theirs) > len(ours) else 'missing'}."
    if len(theirs) > len(ours):
        return "Your result has too many axes. Is a reduction missing, or did a broadcast add one?"
    if len(theirs) < len(ours):
        return "Your result has too few axes. Does a reduction remove more than it should?"
    if len(ours) == 1:
        return _items(got["data"], expected["data"])
    return "Your axes are in another order." if sorted(theirs) == sorted(ours) else None


def _items(got: list[Any], expected: list[Any]) -> str | None:
    theirs, ours = Counter(map(repr, got)), Counter(map(repr, expected))
    if theirs == ours:
        order = "reverse" if got[::-1] == expected else "another"
        return f"You have the right items in {order} order."
    if len(got) == len(expected):
        regrouped = all(isinstance(each, list) for each in got + expected)
        if regrouped and sum(got, [])[::-1] == sum(expected, []):
            return "Your items run in reverse order, from the last to the first."
        return None
    items = "item" if len(got) == 1 else "items"
    count = f"You have {len(got)} {items} where there should be {len(expected)}"
    short, long = sorted((got, expected), key=len)
    if short and short in (long[: len(short)], long[-len(short) :]):
        end = "end" if short == long[: len(short)] else "start"
        if short is got:
            return f"{count}: they are right, but some are missing at the {end}."
        return f"{count}: they are right, but there are extra ones at the {end}."
    if len(theirs) < len(got):
        return f"{count}, and some appear twice."
    return f"{count}."


def _text(got: str, expected: str) -> str | None:
    theirs, ours = "".join(got.split()), "".join(expected.split())
    if theirs.lower() == ours.lower():
        return f"Your text differs only in its {'spaces' if theirs == ours else 'capital letters'}."
    if sorted(theirs) == sorted(ours):
        return "Your text has the right parts in another order."
    if ours and ours in theirs:
        return f"Your text is right, except for the extra {theirs.replace(ours, '', 1)!r}."
    if theirs and theirs in ours:
        return f"Your text is right, except for the missing {ours.replace(theirs, '', 1)!r}."
    return None


def _inverted(pair: Pair) -> str | None:
    return "You have True and False swapped everywhere." if pair.wrong.all() else None


def _triangle(pair: Pair) -> str | None:
    """For a mask whose last two axes are queries and keys."""
    if pair.got.ndim < 2 or pair.got.shape[-1] != pair.got.shape[-2]:
        return None
    later = ~np.tri(pair.got.shape[-1], dtype=bool)
    if pair.expected[..., later].any() or pair.wrong[..., ~later].any():
        return None
    if pair.got[..., 0, -1].any():
        return "Your mask has no triangle: a query may see later positions. What hides the future?"
    return "Your mask lets a query see some later positions. Where should the triangle end?"


def _count(pair: Pair) -> str | None:
    gap = float(pair.got - pair.expected)
    return f"Your number is too {'large' if gap > 0 else 'small'} by {abs(gap):g}."


def _not_finite(pair: Pair) -> str | None:
    got = pair.got[pair.wrong]
    if np.isnan(got).any():
        return "You get NaN. Look for 0 / 0, 0 × ∞, ∞ − ∞, or the log or root of a negative number."
    if np.isinf(got).any():
        return "You get an infinity. Look for a division by 0, log(0), or `exp` of a large number."
    return None


def _constant(pair: Pair) -> str | None:
    if pair.got.size > 2 and np.ptp(pair.got) == 0 < np.ptp(pair.expected):
        return f"All your values are {pair.got.flat[0]:.4g}, whatever the input."
    for axis in range(pair.got.ndim if pair.got.size > 2 else 0):
        if not np.ptp(pair.got, axis).any() and np.ptp(pair.expected, axis).any():
            return f"Your values do not change along {pair.along(axis)}, and they should."
    return None


def _function(pair: Pair) -> str | None:
    x = pair.expected
    if not pair.got.any():
        return None
    functions = {
        "negative": -x,
        "square": x**2,
        "square root": np.sqrt(x),
        "reciprocal": 1 / x,
        "exponential": np.exp(x),
        "logarithm": np.log(x),
        "absolute value": np.abs(x),
        "tanh": np.tanh(x),
        "integer part": np.trunc(x),
    }
    if x.ndim:
        functions["softmax"] = np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True)
    for name, candidate in functions.items():
        if pair.equals(candidate):
            return f"Your result is the {name} of the expected one."
    return None


def _size_like(factor: float, setting: Setting) -> str:
    """A clause that names the axis or argument whose size equals `factor`, if there is one."""
    sizes = {f"the size of the {name} axis": n for name, n in setting.get("axes", {}).items()}
    sizes |= {f"`{name}`": number for name, number in setting.get("numbers", {}).items()}
    sizes |= {f"the square root of {name}": abs(n) ** 0.5 for name, n in sizes.items()}
    alike = [name for name, size in sizes.items() if math.isclose(size, factor, rel_tol=1e-3)]
    return f", which here is {' and '.join(alike[:2])}" if alike else ""


def _scaled(pair: Pair) -> str | None:
    """Any two single numbers differ by some factor, so for them it must be a meaningful one."""
    got, expected = pair.got, pair.expected
    several = len(np.unique(expected[expected != 0].round(6))) > 1
    factor = float((got * expected).sum() / (expected**2).sum())
    if factor and pair.equals(factor * expected):
        size = factor if abs(factor) > 1 else 1 / factor
        like = _size_like(size, pair.setting) or _size_like(1 / size, pair.setting)
        if several or like or abs(size - round(size)) < 1e-4:
            verb = "multiplied" if size == factor else "divided"
            if like and not _size_like(size, pair.setting):
                verb, size = "divided" if size == factor else "multiplied", 1 / size
            return f"You are off by a constant factor: the right values {verb} by {size:.4g}{like}."
    offset = float((got - expected).mean())
    if pair.equals(expected + offset) and (several or abs(abs(offset) - 1) < 1e-6):
        direction = "large" if offset > 0 else "small"
        return f"You are off by a constant: too {direction} by {abs(offset):.4g} everywhere."
    return None


def _moved(pair: Pair) -> str | None:
    got, expected = pair.got, pair.expected
    if got.ndim > 1 and got.shape[-1] == got.shape[-2] and pair.equals(expected.swapaxes(-1, -2)):
        return "Your values are right, but transposed: the last two axes are swapped."
    for axis, size in enumerate(got.shape):
        if pair.equals(np.flip(expected, axis)):
            return f"Your values are right, but in reverse order along {pair.along(axis)}."
        theirs, ours = got.swapaxes(0, axis), expected.swapaxes(0, axis)
        for when, a, b in (("late", theirs[1:], ours[:-1]), ("early", theirs[:-1], ours[1:])):
            if size > 2 and len(np.unique(b)) > 1 and pair.close(a, b).all():
                return f"Your values come one place too {when} along {pair.along(axis)}."
    if pair.close(np.sort(got, None), np.sort(expected, None)).all():
        finding = "You have the right values in the wrong places."
        if got.ndim > 2:
            return f"{finding} A reshape only regroups numbers. To swap axes, use a transpose."
        return finding
    return None


def _padding(pair: Pair) -> str | None:
    wrong, mask = pair.wrong, np.array(pair.setting.get("mask", []), bool)
    if mask.ndim == 2 and wrong.shape[:1] == mask.shape[:1]:
        if wrong.shape[:2] == mask.shape and not wrong[mask].any():
            return "Your values are right at the tokens, and wrong only on the padding."
        padded = ~mask.all(axis=1)
        rows = wrong.reshape(len(mask), -1).any(axis=1)
        if not padded.all() and np.array_equal(rows, padded):
            return (
                "Your values are wrong only for sentences with padding. "
                "Where does the padding still affect the result?"
            )
    return None


def _by_sign(pair: Pair) -> str | None:
    x, wrong = pair.expected, pair.wrong
    for where, part in (("negative", x < 0), ("positive", x > 0), ("zero", x == 0)):
        if (
            x.min() < 0 < x.max()
            and min(wrong.sum(), (~wrong).sum()) > 2
            and np.array_equal(wrong, part)
        ):
            return f"Your values are wrong exactly where the right value is {where}."
    return None


def _region(pair: Pair) -> str | None:
    wrong = pair.wrong
    for axis, size in enumerate(wrong.shape):
        places = wrong.swapaxes(0, axis).reshape(size, -1).any(axis=1)
        right, failing = np.flatnonzero(~places).tolist(), np.flatnonzero(places).tolist()
        if right == [0] and pair.axis_name(axis) in ("batch", "sentences"):
            return (
                "Your values are right for the first sentence only. "
                "Do the other sentences use the first one's data?"
            )
        one_stretch = right and size > 2 and (right[-1] < failing[0] or failing[-1] < right[0])
        if one_stretch or (right and wrong.ndim > 1):
            return (
                f"Along {pair.along(axis)} your values are right at {_indices(right)}, and wrong "
                f"at {_indices(failing)}. What is different about those?"
            )
    return None


def _indices(indices: list[int]) -> str:
    if len(indices) > 2 and indices[-1] - indices[0] == len(indices) - 1:
        return f"indices {indices[0]} to {indices[-1]}"
    return f"{'indices' if indices[1:] else 'index'} {', '.join(map(str, indices))}"


def _by_row(pair: Pair) -> str | None:
    """A factor or an offset that is constant along some axes, as a wrong normaliser is."""
    got, expected = pair.got, pair.expected
    if not got[pair.wrong].any():
        return "All your wrong values are 0. Is a part skipped, or never filled in?"
    choices = [tuple(range(1, got.ndim)), *((axis,) for axis in range(got.ndim))]
    for axes in choices:
        if math.prod(got.shape[axis] for axis in axes) < 3 or len(axes) == got.ndim:
            continue
        where = f"along {' and '.join(map(pair.along, axes))}, but not along the other axes"
        energy = np.maximum((expected**2).sum(axes, keepdims=True), 1e-30)
        if pair.equals(expected * (got * expected).sum(axes, keepdims=True) / energy):
            return f"You are off by a factor that is the same {where}. What do you scale by?"
        if pair.equals(expected + (got - expected).mean(axes, keepdims=True)):
            return f"You are off by an amount that is the same {where}. Which term is like that?"
    return None


def _bias(pair: Pair) -> str | None:
    got, expected = pair.got[pair.wrong], pair.expected[pair.wrong]
    if pair.tolerance and np.allclose(got, expected, rtol=0.01, atol=1e-3):
        return "You are close, within about 1%. Is a small constant wrong, or in the wrong place?"
    directions = {
        "too large": got > expected,
        "too small": got < expected,
        "too far from zero": np.abs(got) > np.abs(expected),
        "too near to zero": np.abs(got) < np.abs(expected),
    }
    for direction, holds in directions.items():
        if got.size >= 6 and holds.all():
            return f"Every value that differs is {direction}, though not by a constant factor."
    return None
