"""Which parts of a lesson become slides, and which slide each paragraph is the note of.

Whatever can be looked at is a slide: a diagram, an equation, a table, a list, a question, a
task, a given function, an output. The prose is what the speaker says.
"""

import base64
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html import escape
from math import ceil

from matplotlib.image import imread
from nbformat import NotebookNode

from seq2seq.course.authoring.diagrams import EMBEDDED
from seq2seq.course.authoring.solved_run import uncoloured
from seq2seq.course.slides import excerpts, markdown
from seq2seq.course.slides.markdown import Block
from seq2seq.course.slides.reader_view import CLAIM, PREDICTION

# What one slide holds. The page shrinks any that still would not fit.
LINES, ROWS, CHARACTERS = 18, 10, 650
LEAD, LONG_LEAD = 280, 480  # characters above a table or code, and above an equation or a question
STUB = 100  # characters. A paragraph's start that is shorter does not get a slide of its own
TALL = 1.75  # a picture with less width per height is larger beside its heading than under it
LARGE = 2000  # pixels of width. A tall plot of so many panels gets the whole slide
TALL_PICTURE = '<div class="picture tall">'
LARGE_PICTURE = '<div class="picture large">'

# The paragraph that follows one of these slides usually explains it.
RESULTS = ("plot", "output")
PICTURES = ("plot", "diagram")  # their explanations make no sense on a slide without them
EXHIBITS = (*RESULTS, "diagram", "formula", "table", "list", "listing")

SECTION_NUMBER = re.compile(r"\d+\. ")
TASK = re.compile(r"\*\*(Exercise|Milestone) \d+")
YOUR_TURN = re.compile(r"\byour turn\b", re.IGNORECASE)
IN_THE_NOTEBOOK = "In the notebook:"  # a task may point at a cell, which its slide does not show
QUESTION = re.compile(r"\*\*\d+\.\*\*")
CONTINUATION = re.compile(r"[a-z0-9]|Here \$")  # the rest of an equation's sentence: "where ..."
DEFINITIONS = re.compile(  # of functions, classes and constants, and nothing else
    r"(?=(?s:.*)^(class|def) )((class |def |[A-Z_]+ = |[]@#)} ]).*\n|\n)+", re.MULTILINE
)
LOSSES = re.compile(r"Training (for \d+ steps|on [\d,]+ pairs|[\d,]+ parameters)")
PROGRESS_BAR = re.compile(r"[█░].* step \d+/\d+")


@dataclass
class Slide:
    kind: str
    heading: str  # HTML, like the rest
    body: str
    notes: list[str] = field(default_factory=list)
    reminder: str = ""  # from an earlier slide. The page shows it only if there is room

    def add_notes(self, paragraphs: list[str]) -> None:
        self.notes += [note for note in map(markdown.html, paragraphs) if note not in self.notes]


def outline(notebook: NotebookNode, *, executed: bool) -> list[Slide]:
    deck = _Deck()
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            deck.read(markdown.blocks(cell.source))
        elif "exercise" in cell.metadata.get("tags", []):
            deck.exercise(cell.source, whole="repair" in cell.metadata.tags)
        elif DEFINITIONS.fullmatch(f"{cell.source}\n") and not cell.outputs:
            deck.definitions(cell.source)
        elif executed:
            deck.outputs(cell.outputs)
        else:
            deck.not_run()
    deck.end_section()
    return deck.slides


class _Deck:
    """Reads a lesson in order. Paragraphs wait in `prose` until we know their slide."""

    def __init__(self) -> None:
        self.slides: list[Slide] = []
        self.prose: list[str] = []  # Markdown
        self.unexplained: list[Slide] = []  # the latest exhibit, until a paragraph follows
        self.commentary = ""  # the latest paragraph that followed a result
        self.heading = ""
        self.number = ""  # the section's, such as "4. "
        self.section_start = 0  # how many slides came before this section

    def last(self) -> str:
        """The kind of this section's latest slide."""
        return self.slides[-1].kind if len(self.slides) > self.section_start else ""

    def add(self, kind: str, *bodies: str) -> None:
        """The paragraph just before a slide introduces it. Those earlier explain the last one."""
        if bodies and self.last() not in ("", "predict"):
            self.slides[-1].add_notes(self.prose[:-1])
            self.prose = self.prose[-1:]
        if bodies and not (kind in RESULTS and self.last() in RESULTS):
            self.unexplained = []
        for body in bodies:
            slide = Slide(kind, self.heading, body)
            slide.add_notes(self.prose)
            self.slides.append(slide)
            self.prose = []
            self.unexplained += [slide] if kind in EXHIBITS else []

    def say(self, text: str) -> None:
        """A paragraph between two slides may be about either, so it is a note of both."""
        for slide in self.unexplained:
            slide.add_notes([text])
            if slide.kind in RESULTS:
                self.commentary = text
        self.unexplained = []
        self.prose.append(text)

    def end_section(self) -> None:
        """A section of prose alone still gets slides, and so does the answer to a prediction."""
        if self.last() in ("", "predict"):
            self.show_prose()
        if self.prose and self.slides:
            self.slides[-1].add_notes(self.prose)
        self.prose, self.section_start = [], len(self.slides)
        self.unexplained = []

    def show_prose(self) -> None:
        """The waiting paragraphs, on slides of their own."""
        waiting: list[str] = []
        for paragraphs in _evenly(self.prose, _share_of_a_slide):
            shown = "\n\n".join(excerpts.opening(each, CHARACTERS) for each in paragraphs)
            self.prose = []
            if shown.strip():
                self.add("text", markdown.html(shown))
                self.slides[-1].add_notes(paragraphs)
            else:  # all of it is about the notebook, so it waits for the next slide
                waiting += paragraphs
        self.prose = waiting

    def add_with_lead(self, kind: str, first: str, *others: str) -> None:
        """The last sentences of the prose stand at the top. What they need comes a slide before."""
        *earlier, text = self.prose or [""]
        limit = LONG_LEAD if kind in ("predict", "formula") else LEAD
        sets_the_scene = kind == "predict" and self.last() == "output"
        is_commentary = text == self.commentary and not sets_the_scene
        start, lead = excerpts.split_off_ending(text, limit, is_commentary=is_commentary)
        if not is_commentary and excerpts.length(start) < STUB:
            start, lead = "", f"{start} {lead}".strip()
        needed: list[str] = []
        if self.last() in ("", "predict"):  # a section's opening, or a prediction's answer
            needed, earlier = earlier, []
        elif earlier and self.last() not in PICTURES and excerpts.REFERS_BACK.match(text):
            needed = [earlier.pop()]  # as for "We try this score"
        if earlier:
            self.slides[-1].add_notes(earlier)
        self.prose = needed + ([start] if start and text != self.commentary else [])
        self.show_prose()
        self.prose += [text] if text else []
        self.add(kind, _lead(lead) + first, *others)

    def read(self, blocks: list[Block]) -> None:
        rest = iter(blocks)
        for block in rest:
            if block.kind == "heading":
                self.begin_section(block.text)
            elif block.text.startswith("<details"):
                self.answer(block, rest)
            elif block.kind == "paragraph":
                self.paragraph(block.text)
            else:
                self.other_block(block)

    def begin_section(self, heading: str) -> None:
        """A subsection takes its section's number, by which the text refers to it."""
        self.end_section()
        marks, _, title = heading.partition(" ")
        if len(marks) <= 2:
            self.number = found[0] if (found := SECTION_NUMBER.match(title)) else ""
        self.heading = markdown.inline_html(self.number + title.removeprefix(self.number))

    def paragraph(self, text: str) -> None:
        if not self.slides:  # the problem, under the lesson's title
            self.prose.append(text)
            self.add("title", markdown.html(excerpts.opening(text, CHARACTERS)))
        elif asked := PREDICTION.search(text):
            if before := text[: asked.start()].strip():
                self.say(before)
            self.add_with_lead("predict", _boxed(text[asked.start() :]))
        elif QUESTION.match(text):
            self.end_section()
            self.add("question", _boxed(text))
        elif TASK.match(text):
            self.introduce_task()
            self.prose.append(text)
        elif self.is_task(text):
            self.prose.append(text)
            self.add("task", _lead(IN_THE_NOTEBOOK) + _boxed(text))
        elif self.last() == "formula" and not self.prose and CONTINUATION.match(text):
            first, *others = excerpts.sentences(text)
            self.slides[-1].body += _lead(first)
            self.slides[-1].add_notes([first])
            if others:
                self.say(" ".join(others))
        else:
            self.say(text)

    def is_task(self, text: str) -> bool:
        """A paragraph that ends in a colon only introduces the code or the list after it."""
        is_marked = YOUR_TURN.search(self.heading) or text.startswith("**Your turn")
        return bool(is_marked) and not text.endswith(":")

    def introduce_task(self) -> None:
        """A task such as "Write it" needs the paragraphs before it, unless they explain a slide."""
        if self.prose and self.last() in EXHIBITS:
            self.slides[-1].add_notes([self.prose.pop(0)])
        self.show_prose()

    def answer(self, first: Block, rest: Iterator[Block]) -> None:
        """A folded answer appears on its question's slide, at the next key."""
        parts = [first.text]
        while "</details>" not in parts[-1] and (block := next(rest, None)):
            parts.append(block.text)
        text = re.sub(r"</?details>(<br>)?|<summary>.*?</summary>", "", "\n\n".join(parts))
        if self.prose or self.last() not in ("question", "predict", "task"):
            self.add("question", _boxed(self.prose[-1]) if self.prose else "")
        hidden = f'<div class="answer">{markdown.html(text)}</div>'
        self.slides[-1].body += hidden
        self.slides[-1].notes.append(hidden)

    def other_block(self, block: Block) -> None:
        text = block.text
        if self.last() == "question" and not self.prose:
            self.slides[-1].body += markdown.html(text)
        elif block.kind == "image":
            caption = markdown.inline_html(markdown.first_token(text).content)
            self.add("diagram", _picture(markdown.inline_html(text)) + _caption([caption]))
        elif block.kind == "math_block":
            self.add_with_lead("formula", markdown.html(text))
        elif block.kind == "table":
            head, rule, *rows = text.splitlines()
            parts = _evenly(rows, lambda row: max(1 / ROWS, len(row) / (1.5 * CHARACTERS)))
            self.add_parts("table", ["\n".join([head, rule, *part]) for part in parts or [[]]])
        elif block.kind.endswith("list"):
            parts = _evenly(markdown.items(text), _share_of_a_slide)
            self.add_list(["\n".join(part) for part in parts])
        elif block.kind in ("fence", "blockquote") and text.count("\n") <= LINES + 1:
            self.add_parts("listing", [text])
        else:
            self.prose.append(text)

    def add_parts(self, kind: str, texts: list[str]) -> None:
        self.add_with_lead(kind, *map(markdown.html, texts))

    def add_list(self, texts: list[str]) -> None:
        if YOUR_TURN.search(self.heading):
            self.prose = self.prose or [IN_THE_NOTEBOOK]
            self.add_with_lead("task", *map(_boxed, texts))
        else:
            self.add_parts("list", texts)

    def exercise(self, source: str, *, whole: bool) -> None:
        """The task, and the signature with the start of its docstring, or the `whole` code."""
        task = next((text for text in reversed(self.prose) if TASK.match(text)), "")
        if not task:  # a project's milestone is its heading
            self.introduce_task()
        stub = re.sub(r"\s*(raise NotImplementedError|lesson\.check\().*", "", source)
        paragraphs = _paragraphs(stub, LINES - 7)
        runs = _runs(paragraphs, lambda each: (each.count("\n") + 2) / (LINES - 3))
        stub, *rest = ("\n\n".join(each) for each in runs)
        if stub.count('"""') % 2:  # the docstring was cut short
            stub += '"""'
        task = excerpts.opening(task, LEAD)
        self.add("exercise", markdown.html(task) + markdown.highlighted(stub))
        if whole:
            self.add("listing", *map(markdown.highlighted, rest))

    def definitions(self, source: str) -> None:
        """A cell that only defines functions or classes, which the text and the tasks refer to."""
        self.add_with_lead("listing", *map(markdown.highlighted, _pages(source)))

    def outputs(self, outputs: list[NotebookNode]) -> None:
        """Plots first, since one answers the prediction. The cell's claims are a caption."""
        pictures, lines = _pictures_and_lines(outputs)
        claims = [_verdict(line) for line in lines if CLAIM.match(line)]
        lines = [line for line in lines if not CLAIM.match(line)]
        results = [line for line in lines if not LOSSES.match(line)]
        are_only_losses = claims and not pictures and not any(results)
        printed = "\n".join(lines if are_only_losses else results).strip("\n")
        pages = [f"<pre>{escape(page)}</pre>" for page in _pages(printed)]
        has_room = pictures and not pictures[-1].startswith((TALL_PICTURE, LARGE_PICTURE))
        if has_room and pages and printed.count("\n") < 2:  # a line or two fit under the plot
            pictures[-1] += pages.pop()
        if claims and pictures and not pictures[-1].startswith(LARGE_PICTURE):
            pictures[-1] += _caption(claims)
        elif claims:
            pages = pages or [""]
            pages[0] += _caption(claims)
        is_short = printed.count("\n") < LINES // 2
        opens_the_section = not self.last()
        if pages and not pictures and (is_short or opens_the_section):
            self.add_with_lead("output", *pages)
        else:
            self.add("plot", *pictures)
            self.add("output", *pages)

    def not_run(self) -> None:
        if self.last() == "predict":
            self.add("output", _lead("Run the experiment in the notebook."))


def _pictures_and_lines(outputs: list[NotebookNode]) -> tuple[list[str], list[str]]:
    """A cell's pictures as HTML, and its lines of text."""
    pictures, lines = [], []
    for output in outputs:
        data = output.get("data", {})
        if "image/png" in data:
            image = f'<img alt="The plot" src="data:image/png;base64,{data["image/png"].strip()}">'
            pictures.append(_picture(image))
        elif "text/html" in data:
            pictures.append(f'<div class="live">{data["text/html"]}</div>')
        elif "text/markdown" in data:
            pictures.append(markdown.html(data["text/markdown"]))
        else:
            lines += uncoloured(output.get("text") or data.get("text/plain", "")).splitlines()
    return pictures, [line for line in lines if not PROGRESS_BAR.search(line)]


def _pages(text: str) -> list[str]:
    """Printed text, cut between its paragraphs where that is possible."""
    pages = _evenly(_paragraphs(text, LINES), lambda each: (each.count("\n") + 2) / (LINES + 1))
    return ["\n\n".join(page) for page in pages]


def _paragraphs(text: str, most_lines: int) -> list[str]:
    """A longer one is cut into equal parts."""
    parts = []
    for paragraph in filter(None, re.split(r"\n\s*\n", text)):
        lines = paragraph.splitlines()
        size = ceil(len(lines) / ceil(len(lines) / most_lines))
        parts += ["\n".join(lines[start : start + size]) for start in range(0, len(lines), size)]
    return parts


def _runs(parts: list[str], share: Callable[[str], float], room: float = 1) -> list[list[str]]:
    """Runs of parts, each as long as fits. `share` is how much of a slide a part takes."""
    runs: list[list[str]] = []
    for part in parts:
        if not runs or sum(map(share, [*runs[-1], part])) > room + 1e-9:
            runs.append([])
        runs[-1].append(part)
    return runs


def _evenly(parts: list[str], share: Callable[[str], float]) -> list[list[str]]:
    """As few runs as `_runs` gives, but with no last one that is nearly empty."""
    tighter = [_runs(parts, share, room=tenths / 10) for tenths in range(5, 11)]
    return next(runs for runs in tighter if len(runs) == len(tighter[-1]))


def _share_of_a_slide(text: str) -> float:
    return excerpts.length(text) / CHARACTERS


def _verdict(line: str) -> str:
    return escape(line.replace("✓ As the text says:", "✓"))


def _picture(image: str) -> str:
    if png := EMBEDDED.search(image):
        height, width, *_ = imread(io.BytesIO(base64.b64decode(png[1]))).shape
        if width < TALL * height:
            opening = LARGE_PICTURE if width > LARGE else TALL_PICTURE
            return f"{opening}{image}</div>"
    return f'<div class="picture">{image}</div>'


def _caption(lines: list[str]) -> str:
    return '<p class="caption">' + " ".join(f"<span>{line}</span>" for line in lines) + "</p>"


def _lead(text: str) -> str:
    return f'<p class="lead">{markdown.inline_html(text)}</p>' if text else ""


def _boxed(text: str) -> str:
    return f'<div class="asked">{markdown.html(text)}</div>'
