"""Which sentences of a paragraph can stand on a slide without the others, or the notebook."""

import re
from itertools import accumulate

SENTENCE_END = re.compile(
    r"""(?:(?<=[.?!])|(?<=[.?!][)"]))(?<!\bal\.)(?<!\d\.\d)\s+(?=[A-Z*$`"(])"""
)
ABOUT_THE_NOTEBOOK = re.compile(  # "the function below", but not "below 1" or "the layer below"
    r"(?<!layer )(?<!layers )(?<!BLEU )\b(below|above)\b(?!\s([\d$]|the\b|zero\b))"
    r"|\b(next|new|this)\scell\b|`lesson\.",
    re.IGNORECASE,
)
REFERS_BACK = re.compile(  # "Otherwise ...", or "At each step it reads ..."
    r"\(|(So|But|And|Or|Yet|Then|Otherwise|Afterwards|Instead|Both|Each|Such)\b"
    r"|(\S+\s+){0,4}\(?(?i:it|its|they|them|their|this|that|these|those|therefore|also)\b"
)


def sentences(text: str) -> list[str]:
    """Cut only where no emphasis, code, equation or bracket is open."""
    found: list[str] = []
    for part in SENTENCE_END.split(text):
        if found and _is_open(found[-1]):
            found[-1] += f" {part}"
        else:
            found.append(part)
    return found


def opening(text: str, limit: int) -> str:
    """The first sentences that fit in `limit` characters, and at least one."""
    kept = _without_the_notebook(text)
    count = sum(total <= limit for total in accumulate(map(length, kept)))
    return " ".join(kept[: max(count, 1)])


def split_off_ending(text: str, limit: int, *, is_commentary: bool) -> tuple[str, str]:
    """A paragraph's start, and last sentences that fit in `limit` and need none before them.

    A commentary begins with the result that it follows, so its ending is as short as it can be.
    """
    kept = _without_the_notebook(text)
    cuts = [place for place, sentence in enumerate(kept) if not REFERS_BACK.match(sentence)]
    if not is_commentary:
        cuts = sorted({0, *cuts})
    fitting = [cut for cut in cuts if length(" ".join(kept[cut:])) <= limit]
    if fitting:
        cut = fitting[-1] if is_commentary else fitting[0]
    elif text.endswith((".", ".)")):
        cut = len(kept)
    else:  # the slide completes the last sentence, which must therefore be on it
        cut = max(cuts, default=0)
    return " ".join(kept[:cut]), " ".join(kept[cut:])


def length(text: str) -> int:
    """Without the addresses of its links."""
    return len(re.sub(r"\(https?://\S+\)", "", text))


def _is_open(text: str) -> bool:
    is_marked = any(text.count(mark) % 2 for mark in ("**", "*", "`", "$", '"'))
    return is_marked or text.count("(") > text.count(")")


def _without_the_notebook(text: str) -> list[str]:
    """A sentence about the notebook is left out, and so are those that continue it."""
    kept, is_left_out = [], False
    for sentence in sentences(text):
        continues = is_left_out and bool(REFERS_BACK.match(sentence))
        is_left_out = continues or bool(ABOUT_THE_NOTEBOOK.search(sentence))
        if not is_left_out:
            kept.append(sentence)
    return kept
