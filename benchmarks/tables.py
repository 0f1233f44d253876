"""Markdown tables of measurements."""

import math
from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Names in the first column, and numbers, set to the right, in the others."""
    head, *body = ("| " + " | ".join(map(str, row)) + " |" for row in (header, *rows))
    return "\n".join([head, "|---|" + "--:|" * (len(header) - 1), *body])


def number(value: float | None, form: str = "{:.1f}") -> str:
    """An empty cell for a value that is missing."""
    return "" if value is None or math.isnan(value) else form.format(value)
