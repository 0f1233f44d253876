"""The notebook that a student opens first: how the course works, and the path through it."""

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from seq2seq.course.authoring.notebooks import assemble
from seq2seq.course.lessons import Lesson, find_lessons

PARTS = {  # by first lesson
    "01": "I. Recurrent translation",
    "08": "II. Architectures",
    "13": "III. Trainability",
    "17": "IV. Translation today",
}
# The order of study is that of the numbers, except that each of these comes after another lesson.
FOLLOWS = {
    "project_1": "07",
    "project_2": "10",
    "project_3": "15",
    "20": "10",
    "21": "14",
    "22": "18",
}

WELCOME = """\
# Neural machine translation, by building it

You start with a pair of LSTMs that can barely translate a short sentence, go on to the Transformer,
its hybrids and the methods that make deep models trainable, and end with sampling, fine-tuning, and
two published models that run in your code. At each step you write the part that matters, and then
watch it translate. In three projects you write a whole translator, from an empty cell to real text.
Follow the order of the list, not the numbers: lessons from 20 on come between the others.

You need Python, matrices, and to know what a gradient is. A lesson takes an hour or two to study
and a few minutes to run on a laptop. A lesson that downloads something does so once, and says how
much beforehand. The exercises never need a network.

## How a lesson works

1. **Read and run from the top** (Shift+Enter). Each lesson starts from a failure you can see.
2. **Fill in the exercises.** The cell below each one, `lesson.check(...)`, tells you whether it is
   right, and if not, which mistake you have probably made. `lesson.hint(...)` gives one more
   hint each time you run it.
3. **Your code trains the model** once it passes. Until then our solution is used:
   you can skip an exercise, or a whole lesson, and come back.
4. **Predict before you run** an experiment. A wrong prediction teaches more than the plot does.

`DATA`, at the top of a lesson, names its corpus. *Multi30k* is real text: captions of photographs,
which your models translate from French into English. The *primer* is a synthetic English–French
corpus that a small model learns in seconds. Its scores say nothing about real text.

## How a project works

A project takes a week or two. It gives you a specification and no skeleton: you create every
weight and layer, in milestones that are checked and marked one by one like exercises. You leave
with a plain Keras file that `seq2seq check` examines and `seq2seq train --model` trains.

The folder `papers/` beside this notebook holds each model of the course in one file, with a
training loop and a beam search. Read them beside the papers. If you mean to do a project, do it
first, and compare afterwards.

## Sources

The course draws on Orhan Firat's talk "Sharp Students - Dull Teachers: Tricks of the Trade for
Neural Machine Translation", and on the lecture "Recurrent Neural Networks II" of Carnegie Mellon's
11-695 (spring 2020). Each lesson ends with the papers behind it."""

PROGRESS = """\
## Your progress

Save your notebooks, then run the next cell to mark them all. It runs your answers only, not the
training. For a clean copy of a lesson beside your own, run `seq2seq course . --fresh 04` in a
terminal in this folder."""

GRADE = """\
import subprocess
import sys

command = [sys.executable, "-m", "seq2seq", "grade", "."]
graded = subprocess.run(command, capture_output=True, encoding="utf-8")
print(graded.stdout + graded.stderr)"""


def _row(lesson: Lesson) -> str:
    written = ", ".join(f"`{name}`" for name in lesson.exercise_ids)
    number = f"**{lesson.label}**" if lesson.is_project else lesson.number
    return f"| {number} | [{lesson.title}]({lesson.name}.ipynb) | {written} |"


def _place(lesson: Lesson) -> tuple[str, str]:
    """What sorts the lessons into the order of study."""
    return FOLLOWS.get(lesson.number, lesson.number), lesson.number


def course_parts() -> dict[str, list[Lesson]]:
    """Each part's lessons and projects, in the order in which they are taken."""
    parts: dict[str, list[Lesson]] = {}
    for lesson in sorted(find_lessons(), key=_place):
        part = PARTS[max(first for first in PARTS if first <= _place(lesson)[0])]
        parts.setdefault(part, []).append(lesson)
    return parts


def build_index() -> NotebookNode:
    parts = {part: map(_row, lessons) for part, lessons in course_parts().items()}
    head = "| | Lesson | You write |\n|---|:---|:---|"
    tables = ["\n".join([f"## {part}\n", head, *rows]) for part, rows in parts.items()]
    cells = [new_markdown_cell(text) for text in [WELCOME, *tables, PROGRESS]]
    return assemble([*cells, new_code_cell(GRADE)], {})
