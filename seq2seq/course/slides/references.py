"""In a notebook, "the table" is still in sight. On a slide it must be shown again, or named."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from seq2seq.course.slides import excerpts
from seq2seq.course.slides.outline import SECTION_NUMBER, Slide

# The kinds of slide that usually discuss the slide just before them, by that slide's kind.
DISCUSSED_BY = {
    "formula": ("text", "list", "table", "predict"),
    "table": ("predict", "exercise"),
    "output": ("text", "list"),
}
REPEATABLE = ("formula", "table")  # a picture would be too small to read
MENTION = re.compile(  # "the table" or "the first diagram of section 2", not "the table of scores"
    r"\b[Tt]he\s(?P<first>first\s)?(?P<kind>diagram|table|plot|formula)\b"
    r"(?:\s(?:of|in)\s(?P<place>this\ssection|section\s(?P<section>\d+))|(?!\sof\b))"
)
NOT_PROSE = re.compile(  # an answer is hidden at first, and always comes last
    r'(<pre.*?</pre>|<table.*?</table>|<div class="answer">.*|<[^>]*>)', re.DOTALL
)
LEAD = re.compile(r'<p class="lead">(.*?)</p>', re.DOTALL)
CAPTION = re.compile(r'<p class="caption">.*?</p>', re.DOTALL)


def with_references(slides: list[Slide]) -> Iterator[Slide]:
    for index, slide in enumerate(slides):
        yield _resolved(slide, slides[:index])


def _resolved(slide: Slide, earlier: list[Slide]) -> Slide:
    """Each mention gets a link to its slide. One equation, table or output is also repeated."""
    repeated = _subject(slide, earlier)

    def linked(mention: re.Match[str]) -> str:
        nonlocal repeated
        number = _number_of(mention, slide, earlier)
        if number is None:
            return mention[0]
        if mention["kind"] in REPEATABLE:
            repeated = earlier[number - 1]
        return f'{mention[0]} <a class="earlier" href="#{number}">(slide {number})</a>'

    parts = NOT_PROSE.split(slide.body)
    parts[::2] = [MENTION.sub(linked, prose) for prose in parts[::2]]
    return replace(slide, body="".join(parts), reminder=_exhibit(repeated) if repeated else "")


def _subject(slide: Slide, earlier: list[Slide]) -> Slide | None:
    """The slide under the same heading that this one is about, even if it does not say so."""
    latest_first = list(takewhile(lambda each: each.heading == slide.heading, reversed(earlier)))
    if slide.kind == "exercise":  # "Write it" means the equation, unless a list of steps follows
        for each in takewhile(lambda each: each.kind not in ("exercise", "list"), latest_first):
            if each.kind == "formula":
                return each
    if latest_first and _discusses(slide, latest_first[0]):
        return latest_first[0]
    return None


def _discusses(slide: Slide, previous: Slide) -> bool:
    if slide.kind == previous.kind == "formula":
        lead = LEAD.match(slide.body)
        return bool(lead and excerpts.REFERS_BACK.match(lead[1]))
    if previous.kind == "output" and "\n" not in _exhibit(previous):
        return False  # a single line is easy to remember
    return slide.kind in DISCUSSED_BY.get(previous.kind, ())


def _exhibit(slide: Slide) -> str:
    return CAPTION.sub("", LEAD.sub("", slide.body)).strip()


def _number_of(mention: re.Match[str], slide: Slide, earlier: list[Slide]) -> int | None:
    """The latest slide of that kind in the named section, or else in this slide's section."""
    kind, is_first = mention["kind"], bool(mention["first"])
    if kind == slide.kind and not (is_first or mention["place"]):
        return None  # it is on this slide
    numbers = [number for number, each in enumerate(earlier, start=1) if each.kind == kind]
    if mention["place"] or not is_first:  # "the first diagram" alone is the lesson's first
        section = f"{mention['section']}. " if mention["section"] else _section(slide)
        numbers = [number for number in numbers if _section(earlier[number - 1]) == section]
    if not numbers:
        return None
    return numbers[0] if is_first else numbers[-1]


def _section(slide: Slide) -> str:
    """Its number, which its subsections share. If it has none, its heading."""
    found = SECTION_NUMBER.match(slide.heading)
    return found[0] if found else slide.heading
