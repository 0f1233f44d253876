"""`seq2seq assignment`: turn a lesson into an assignment, for this grader or for another."""

import os
import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from seq2seq._common.console import note
from seq2seq._common.errors import UserError
from seq2seq._common.writing import write_atomically
from seq2seq.cli.grade import (
    AssignmentOption,
    LessonOption,
    LessonsOption,
    SeedOption,
    TrustOption,
    VariantOption,
)

if TYPE_CHECKING:
    from seq2seq.grading.assignment import Assignment

Visibility = Literal["visible", "after_due_date", "after_published", "hidden"]
EXPLANATION = """\
# Keep this file from students. Paths are relative to it.
#
# title       The heading of the pages, and the name of the column in the LMS.
# lesson      One lesson, such as "04", "attention" or "project_1", or a list of them.
# lessons     A folder of private lessons.
# seed        Chooses the inputs of the checks. The notebooks use 0.
# seconds     The limit of processor time for each check, and for each other statement.
# memory_gb   The memory limit of a submission, including TensorFlow. At least 1.5.
# similarity  Two projects are listed if they share this much of their code. The default is 0.5.
# edition     Without [points], exercises added after this edition do not count. The default is 1.
# [variant]   See `seq2seq assignment variants`. Do not change it after you hand out.
# [points]    Only these exercises are graded. Without this table, all of them are.

"""
MORE_SETTINGS = """
# [questions.first]  # question 1 at the end of the lesson, marked by a person
# number = 1  # with several lessons, also give `lesson`
# points = 2

# [questions.mine]
# text = "..."
# rubric = "..."
# points = 3
# report = true  # it is answered in a separate file, such as a PDF

# [leaderboard]
# test = "hidden.tsv"
"""


def new(
    lesson: LessonOption = None,
    lessons: LessonsOption = None,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("assignment.toml"),
    variant: VariantOption = None,
) -> None:
    """Write an assignment file to edit, with the exercises, their points and a secret seed."""
    from seq2seq.grading.assignment import load_assignment
    from seq2seq.grading.autograder.grader import load_exercises
    from seq2seq.grading.handouts import check_unused

    seed = secrets.randbelow(10**9)
    assignment = load_assignment(lesson=lesson, lessons=lessons, seed=seed, variant=variant)
    assignment = assignment.with_draws(assignment.new_draws())
    chosen = assignment.required_lessons()
    check_unused(out)
    points: dict[str, float] = {}
    for each in chosen:
        load_exercises(each)
        points |= assignment.points_for(each)
    settings = {
        "title": "; ".join(each.title for each in chosen),
        "lesson": [each.name for each in chosen] if len(chosen) > 1 else chosen[0].name,
        "lessons": Path(os.path.relpath(lessons, out.parent)) if lessons else None,
        "points": points,
    }
    text = assignment.model_copy(update=settings).to_toml()
    write_atomically(out, EXPLANATION + text + MORE_SETTINGS)
    print(out)
    note("Edit its title and points as you like. Keep it from students, because it holds the seed.")


def variants() -> None:
    """List the variants of each project or lesson, and the milestones that they change."""
    from seq2seq.course.lessons import find_lessons
    from seq2seq.course.variants import Draw, options

    for lesson in filter(options, find_lessons()):
        print(f"{lesson.number}: {lesson.title}")
        for option, values in options(lesson).items():
            if isinstance(values, Draw):
                print(f"  {f'{option}=NUMBER':24} {values.says} [0 is as published]")
                continue
            for value, variant in values.items():
                changed = ", ".join(variant.milestones) or "as published"
                print(f"  {f'{option}={value}':24} {variant.says} [{changed}]")


def handout(
    assignment_file: AssignmentOption = None,
    lesson: LessonOption = None,
    lessons: LessonsOption = None,
    out: Annotated[Path, typer.Option(help="The folder to give to students.")] = Path("handout"),
    variant: VariantOption = None,
) -> None:
    """Write the notebooks to hand out, with no solutions and no seed."""
    from seq2seq.grading.assignment import load_assignment

    if assignment_file and variant:
        raise UserError(f"Put the variant into {assignment_file}, so that grading uses it too.")
    assignment = load_assignment(assignment_file, lesson=lesson, lessons=lessons, variant=variant)
    _write_notebook(_with_own_draws(assignment, assignment_file), out, "student")


def nbgrader(
    assignment_file: AssignmentOption = None,
    lesson: LessonOption = None,
    lessons: LessonsOption = None,
    out: Annotated[Path, typer.Option(help="nbgrader's course folder.")] = Path(),
) -> None:
    """Export a lesson as an nbgrader source assignment, in OUT/source/LESSON."""
    from seq2seq.grading.assignment import load_assignment

    assignment = load_assignment(assignment_file, lesson=lesson, lessons=lessons)
    _write_notebook(assignment, out, "nbgrader")


def gradescope(
    assignment_file: AssignmentOption = None,
    lesson: LessonOption = None,
    lessons: LessonsOption = None,
    seed: SeedOption = None,
    visibility: Annotated[
        Visibility, typer.Option(help="When students see their results.")
    ] = "visible",
    out: Annotated[Path, typer.Option(help="The zip to write.")] = Path("autograder.zip"),
) -> None:
    """Build the autograder zip to upload to Gradescope."""
    from seq2seq.grading.assignment import load_assignment
    from seq2seq.grading.gradescope import build_autograder
    from seq2seq.grading.handouts import check_unused

    assignment = load_assignment(assignment_file, lesson=lesson, lessons=lessons, seed=seed)
    assignment.required_lessons()
    check_unused(out)
    if assignment_file is None and assignment.new_draws():
        raise UserError(
            "The autograder must know which cases your students have. Give the --assignment file "
            "of their handout. `seq2seq assignment new` writes one."
        )
    assignment = _with_own_draws(assignment, assignment_file)
    build_autograder(assignment, out, visibility)
    print(out)
    if assignment.questions or assignment.leaderboard:
        note("The autograder marks only the code: it has no questions and no leaderboard.")


def leaderboard(
    path: Annotated[Path, typer.Argument(help="A folder or zip with the students' translations.")],
    assignment_file: AssignmentOption = None,
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("leaderboard.html"),
    trust_code: TrustOption = False,
) -> None:
    """Write only the leaderboard, while the assignment is open. This runs no student's code."""
    from seq2seq.grading.assignment import load_assignment
    from seq2seq.grading.leaderboard.scoring import Leaderboard
    from seq2seq.grading.outputs.pages import page

    assignment = load_assignment(assignment_file)
    if assignment.leaderboard is None:
        raise UserError("Give an --assignment file that has a [leaderboard] with its `test`.")
    if out.suffix != ".html":
        raise UserError(f"The leaderboard is a web page, so --out must end in .html, not {out}.")
    board = Leaderboard(assignment.leaderboard, trust_code=trust_code).score_folder(path)
    write_atomically(out, page("leaderboard", title=assignment.title or "Assignment", board=board))
    print(out)
    for entrant in board.entrants.values():
        if entrant.problem:
            note(f"{entrant.file}: {entrant.problem}")


def _with_own_draws(assignment: "Assignment", file: Path | None) -> "Assignment":
    """Draw the cases that the assignment has not drawn yet, and keep the draw in its file."""
    from seq2seq.course.variants import spelled
    from seq2seq.grading.assignment import store_draws

    draws = assignment.new_draws()
    if draws and file:
        store_draws(file, draws)
    for number, draw in draws.items():
        kept = f"It is now in {file}." if file else f"Grade with --variant {spelled(draw)}."
        note(f"Lesson {number} has a draw of its own, {spelled(draw)}. {kept}")
    return assignment.with_draws(draws)


def _write_notebook(
    assignment: "Assignment", out: Path, kind: Literal["student", "nbgrader"]
) -> None:
    from seq2seq.grading.handouts import write_assignment

    print(*write_assignment(assignment, out, kind), sep="\n")
    if any(lesson.private for lesson in assignment.chosen_lessons()):
        note("That folder holds the checks, without solutions. Keep it beside the notebook.")


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Hand out a lesson as an assignment.", no_args_is_help=True)
    for command in (new, variants, handout, leaderboard, gradescope, nbgrader):
        group.command()(command)
    app.add_typer(group, name="assignment")
