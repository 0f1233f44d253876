"""Every lesson keeps to the course's standard."""

import re

import pytest

from benchmarks.lesson_table import code_lines, measure, our_modules
from seq2seq.course.exercises.judge import answer_key
from seq2seq.course.lessons import find_lesson, find_lessons

REAL_TEXT = ("multi30k-fr-en", "wmt14-en-fr")
LESSONS = [each.number for each in find_lessons() if not each.is_project]
EVERY_LESSON = pytest.mark.parametrize("number", LESSONS)
MODULES = {
    "seq2seq",
    "seq2seq.course",
    "seq2seq.course.evidence",
    "seq2seq.course.toolkit",
    "seq2seq.data.tokenizers",
    "seq2seq.plots",
}


def test_only_code_is_counted():
    source = 'def f(x):\n    """One.\n\n    Two."""\n    # why\n\n    return [\n        x]  # so\n'
    assert code_lines(source) == 3
    imports = "import numpy, seq2seq\nfrom seq2seq.course import start, toolkit"
    assert our_modules(imports) == {"seq2seq", "seq2seq.course", "seq2seq.course.toolkit"}
    assert our_modules("seq2seq.startup.configure(); seq2seq.train") == {
        "seq2seq",
        "seq2seq.startup",
    }


@EVERY_LESSON
def test_students_write_a_quarter_of_the_code_and_import_few_modules(number):
    row = measure(find_lesson(number))
    assert row.corpus in REAL_TEXT
    assert row.written >= (row.written + row.given) / 4
    assert row.modules <= MODULES


@EVERY_LESSON
def test_each_exercise_says_how_hard_it_is_and_whether_it_is_optional(number):
    lesson = find_lesson(number)
    task = r"\*\*Exercise \d+\*\* \((optional, )?(?:easy|medium|hard), \d+ minutes\)"
    found = re.findall(task + r".*?import (\w+)\n", lesson.source.read_text("utf-8"), re.DOTALL)
    expected = {name: each.optional_since is not None for name, each in lesson.exercises.items()}
    assert {name: bool(optional) for optional, name in found} == expected


@pytest.mark.full
@EVERY_LESSON
def test_every_property_that_a_probe_states_is_true_of_the_solution(number):
    """Or a probe would stop at that property, and demand the same fault of every answer."""
    for exercise in find_lesson(number).exercises.values():
        values = answer_key(exercise, mistakes=False)["reference"]["values"]
        false = {"kind": "booleans", "shape": [], "data": [False]}
        assert [name for name, value in values.items() if value == false] == []
