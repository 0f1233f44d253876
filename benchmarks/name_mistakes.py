"""Check a file of right and wrong answers, and count how the wrong ones are explained.

    python benchmarks/name_mistakes.py benchmarks/answers/set_1.txt [--show] [--only ID ...]

In the file, `= id` starts an exercise, `-` a wrong answer, and `+` a right one. An answer is a
function's body, or a whole definition. `~` states a fault, and each line below it is an edit
`old ==> new` that puts this fault into the last right answer.
"""

import argparse
import functools
import inspect
import linecache
import re
import textwrap
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from seq2seq.course.exercises.declaration import Answer, Exercise
from seq2seq.course.exercises.judge import Verdict, answer_key, assess
from seq2seq.course.lessons import find_lessons

IMPORTS = """
import dataclasses, math, random, re, time, keras, numpy as np, tensorflow as tf
from collections import Counter
from itertools import product
from keras import ops
from seq2seq.encoders.base import Memory
"""
OUTCOMES = {
    "mistake": "named as a known mistake",
    "possible": "given a known mistake as one possible cause",
    "generated": "named as a generated mistake",
    "part": "told which of its parts gets a wrong input, and how",
    "fault": "given a plain fault: a crash, a shape, an unused argument, a gradient",
    "symptom": "told what can be seen",
    None: "told only that values differ",
}


class Attempt(NamedTuple):
    exercise: str
    is_right: bool
    body: str
    fault: str = ""


def read_attempts(path: Path) -> list[Attempt]:
    attempts, right = [], ""
    for section in re.split(r"^= ", path.read_text("utf-8"), flags=re.MULTILINE)[1:]:
        name, _, text = section.partition("\n")
        for sign, body in re.findall(r"^([-+~])( .*(?:\n(?![-+~]).*)*)", text, re.MULTILINE):
            body = textwrap.dedent(f" {body}").strip()
            if sign == "~":
                fault, *edits = body.splitlines()
                attempts.append(Attempt(name, False, edited(right, edits), fault))
            else:
                attempts.append(Attempt(name, sign == "+", body))
            if sign == "+":
                right = body
    return attempts


def edited(body: str, edits: list[str]) -> str:
    for edit in edits:
        old, new = map(str.strip, edit.split("==>"))
        if old not in body:
            raise ValueError(f"The right answer has no {old!r}.")
        body = body.replace(old, new, 1)
    return body


def define(exercise: Exercise, body: str, namespace: dict[str, Any]) -> Answer:
    """Run the answer's cell, with its lines where a traceback finds them, as a notebook's are."""
    source = f"{body}\n"
    if not re.match(rf"(class|def) {exercise.id}\(", body):
        signature = inspect.signature(exercise.reference)
        source = f"def {exercise.id}{signature}:\n{textwrap.indent(source, '    ')}"
    cell = f"<{exercise.id}>"
    linecache.cache[cell] = (len(source), None, source.splitlines(True), cell)
    exec(compile(source, cell, "exec"), namespace)
    answer: Answer = namespace[exercise.id]
    return answer


def verdicts(
    attempts: list[Attempt], only: Container[str] | None = None, seed: int = 0
) -> Iterator[tuple[Attempt, Verdict]]:
    """An answer may use the right answers above it, as a project's last milestone does."""
    exercises = {name: each for lesson in find_lessons() for name, each in lesson.exercises.items()}
    key_of = functools.cache(answer_key)
    notebook: dict[str, Any] = {"__name__": "__main__"}
    exec(IMPORTS, notebook)
    lesson_19 = inspect.unwrap(exercises["LlamaLayer"].reference.__init__).__globals__
    notebook["frozen_linear"] = lesson_19["frozen_linear"]  # a cell that the notebook gives
    for attempt in attempts:
        exercise = exercises[attempt.exercise]
        answer = define(exercise, attempt.body, notebook if attempt.is_right else dict(notebook))
        if only is None or attempt.exercise in only:
            yield attempt, assess(exercise, answer, seed, key_of=key_of)


def is_named(verdict: Verdict) -> bool:
    """Whether the message gives a cause. Only a reader can tell whether it is the true one."""
    return verdict.basis not in (None, "symptom")


def outcome(attempt: Attempt, verdict: Verdict) -> str:
    if attempt.is_right:
        return "right, and passed" if verdict.passed else "right, but FAILED"
    return "wrong, but PASSED" if verdict.passed else f"wrong, and {OUTCOMES[verdict.basis]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--show", action="store_true", help="print each answer with its message")
    parser.add_argument("--only", nargs="+", metavar="ID", help="just these exercises")
    options = parser.parse_args()
    attempts = read_attempts(options.answers)
    counts: Counter[str] = Counter()
    named = []
    for attempt, verdict in verdicts(attempts, options.only):
        named += [] if attempt.is_right else [is_named(verdict)]
        counts[outcome(attempt, verdict)] += 1
        if options.show:
            print(f"= {attempt.exercise}: {outcome(attempt, verdict)}")
            print(attempt.fault or attempt.body)
            print(textwrap.indent(verdict.message, "> "), flush=True)
    for name, count in sorted(counts.items()):
        print(f"{count:4} {name}")
    print(f"{sum(named)} of {len(named)} wrong answers are given a cause.")


if __name__ == "__main__":
    main()
