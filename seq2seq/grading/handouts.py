"""An assignment's files: the students' notebooks, or source assignments for nbgrader."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from seq2seq._common.errors import UserError
from seq2seq._common.writing import check_writable, write_together
from seq2seq.course.authoring.notebooks import Kind, notebook_text, write_notebooks
from seq2seq.course.authoring.questions import without_answer
from seq2seq.course.lessons import HANDOUT_KEY, Lesson
from seq2seq.course.variants import VariedLesson
from seq2seq.grading.assignment import Assignment, Question
from seq2seq.grading.autograder.grader import load_exercises
from seq2seq.grading.leaderboard import scoring
from seq2seq.grading.written_answers import question_cells


def write_assignment(assignment: Assignment, out: Path, kind: Kind) -> list[Path]:
    """Write all the files or none. They hold no seed, no rubric and no reference translation."""
    lessons = assignment.required_lessons()
    if kind == "nbgrader":
        _refuse_repairs(lessons)
    folders = {each: out / "source" / each.name if kind == "nbgrader" else out for each in lessons}
    notebooks = [folder / f"{lesson.name}.ipynb" for lesson, folder in folders.items()]
    files: dict[Path, bytes | str] = {}
    if assignment.leaderboard:
        sources = scoring.hidden_test(assignment.leaderboard).sources
        files[notebooks[-1].with_name(scoring.SOURCES)] = "\n".join([*sources, ""])
    for path in [*notebooks, *files]:
        check_unused(path)
    paths = [*notebooks, *files, *(folders[each] / each.name for each in lessons if each.private)]
    for lesson, folder in folders.items():
        files |= _lesson_files(assignment.varied(lesson), assignment, folder, kind)
    write_together(files)
    return paths


def _refuse_repairs(lessons: list[Lesson]) -> None:
    for lesson in lessons:
        load_exercises(lesson)
        if lesson.has_repairs:
            raise UserError(
                f"{lesson.name} cannot be exported to nbgrader. The export leaves out the training "
                "runs, which students need to find the faults. Use `seq2seq assignment handout`, "
                "with `seq2seq grade` or Gradescope."
            )


def check_unused(path: Path) -> None:
    if path.exists():
        raise UserError(f"{path} already exists. Remove it, or choose another --out.")
    check_writable(path.parent)


def _lesson_files(
    lesson: Lesson, assignment: Assignment, folder: Path, kind: Kind
) -> dict[Path, bytes | str]:
    checks = folder / lesson.name
    if lesson.private and any(checks.glob("exercises.py")) and not (checks / HANDOUT_KEY).exists():
        raise UserError(f"Building into {folder} would overwrite {checks}. Choose another --out.")
    load_exercises(lesson)
    with tempfile.TemporaryDirectory() as scratch:
        (draft,) = write_notebooks([lesson], Path(scratch), kind)
        notebook = nbformat.read(draft, as_version=4)
        made = filter(Path.is_file, Path(scratch).glob("*/*"))
        beside = {checks / each.name: each.read_bytes() for each in made}
    points, questions = assignment.points_for(lesson), _questions_in(lesson, assignment)
    for cell in notebook.cells:
        marks = cell.metadata.get("nbgrader", {})
        if marks.get("grade"):
            marks["points"] = points.get(marks["grade_id"].removeprefix("check-"), 0)
    if questions:
        _ask(questions, notebook, lesson)
    brief = _brief(lesson, assignment, points | {k: v.points for k, v in questions.items()})
    notebook.cells.insert(1, new_markdown_cell(brief, id="marked-exercises"))
    return {folder / draft.name: notebook_text(notebook), **beside}


def _questions_in(lesson: Lesson, assignment: Assignment) -> dict[str, Question]:
    """A question is asked in its own lesson's notebook if that is handed out, or else the last."""
    names = [each.name for each in assignment.chosen_lessons()]

    def home(question: Question) -> str:
        own = "" if question.lesson is None else assignment.find(question.lesson).name
        return own if own in names else names[-1]

    return {name: each for name, each in assignment.questions.items() if home(each) == lesson.name}


def _ask(questions: Mapping[str, Question], notebook: NotebookNode, lesson: Lesson) -> None:
    for name, question in questions.items():
        if question.number is not None and question.lesson == lesson.name:
            pointer = f"*This one is marked. Answer it as `{name}`, under Written answers.*"
            for cell in notebook.cells:
                cell.source = without_answer(cell.source, question.number, pointer)
    end = len(notebook.cells) - (notebook.cells[-1].source.strip() == "lesson.progress()")
    notebook.cells[end:end] = question_cells(questions)


def _brief(lesson: Lesson, assignment: Assignment, points: Mapping[str, float]) -> str:
    """The second cell: what is marked, how the project is varied, and what to hand in."""
    others = [f"`{e.name}.ipynb`" for e in assignment.chosen_lessons() if e.name != lesson.name]
    parts = [
        f"**{assignment.title or 'Assignment'}.** These exercises are marked. Keep their names, "
        f"and hand in this notebook{''.join(f', with {each}' for each in others)}."
    ]
    rows = [
        f"| `{name}`{' (written)' * (name in assignment.questions)} | {worth:g} |"
        for name, worth in points.items()
    ]
    parts.append("\n".join(["| Exercise | Points |", "|---|---|", *rows]))
    if points.keys() & assignment.questions.keys():
        parts.append(
            "Written answers go at the end. You must hand in the notebook, even if the text below "
            "says that a file of code is enough."
        )
    if isinstance(lesson, VariedLesson) and not lesson.is_project:
        parts += [change.says for change in lesson.changes.values()]
    elif isinstance(lesson, VariedLesson):
        changes = [
            f"- **{name}** (`{'`, `'.join(change.milestones)}`): {change.says}"
            for name, change in lesson.changes.items()
        ]
        parts += [
            "**This is a variant of the project.** The text and the checks below follow it; the "
            "lessons, `papers/` and the public solution do not. The scores and times that the text "
            "quotes were measured without the variant.",
            "\n".join(changes),
        ]
    if assignment.leaderboard:
        parts.append(scoring.INSTRUCTIONS)
    return "\n\n".join(parts) + "\n"
