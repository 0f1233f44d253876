"""Markdown tables of measurements."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Names in the first column, and numbers, set to the right, in the others."""
    head, *body = ("| " + " | ".join(map(str, row)) + " |" for row in (header, *rows))
    return "\n".join([head, "|---|" + "--:|" * (len(header) - 1), *body])
