"""`seq2seq grade`: one notebook, a student's folder of lessons, or a whole class."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from seq2seq._common.console import note
from seq2seq._common.errors import UserError

AssignmentOption = Annotated[
    Path | None,
    typer.Option("--assignment", help="The assignment file. Other options override its settings."),
]
LessonOption = Annotated[
    list[str] | None,
    typer.Option(help="The lesson, such as 04 or project_1. For several, write 04,05."),
]
VariantOption = Annotated[
    str | None, typer.Option(help="A variant, such as norm=post,activation=gelu or cases=7.")
]
TrustOption = Annotated[
    bool, typer.Option("--trust-code", help="Run the model files of leaderboard baselines.")
]
LessonsOption = Annotated[Path | None, typer.Option(help="A folder of private lessons.")]
SeedOption = Annotated[
    int | None,
    typer.Option(help="Chooses the inputs of the checks. A secret seed gives hidden tests."),
]


def grade(
    path: Annotated[Path, typer.Argument(help="A notebook, a .py file, a folder or a zip.")],
    lesson: LessonOption = None,
    seed: SeedOption = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the gradebook, feedback and class summary.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
    assignment_file: AssignmentOption = None,
    lessons: LessonsOption = None,
    roster: Annotated[
        Path | None, typer.Option(help="A class list in CSV, for Canvas and Moodle import files.")
    ] = None,
    roster_columns: Annotated[
        str | None,
        typer.Option(
            help="Name the roster's columns, as in name=Nom,email=Courriel. The keys are name, "
            "first, last, id (Canvas's), number (your institution's), login, email, section, group "
            "and anonymous. Moodle's worksheet also has participant, grade, maximum and feedback."
        ),
    ] = None,
    late: Annotated[
        bool, typer.Option(help="Whether a file that Canvas marks as late may count.")
    ] = True,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="How many files to grade at once. By default, one for each core if memory allows.",
        ),
    ] = None,
    variant: VariantOption = None,
    encoding: Annotated[
        str | None,
        typer.Option(help="The encoding of the roster and marks.csv, if it is not UTF-8."),
    ] = None,
    rerun: Annotated[
        bool,
        typer.Option("--rerun", help="Also run the files that have not changed since last time."),
    ] = False,
    trust_code: TrustOption = False,
    no_sandbox: Annotated[
        bool,
        typer.Option(
            "--no-sandbox", help="Give the code your whole account. Use it only for your own work."
        ),
    ] = False,
) -> None:
    """Grade exercises. Each submission runs in a sandbox, away from your files and the network."""
    from seq2seq.grading.assignment import load_assignment
    from seq2seq.grading.autograder import collect
    from seq2seq.grading.leaderboard.scoring import Leaderboard
    from seq2seq.grading.marks.class_marks import compared, gather
    from seq2seq.grading.outputs import terminal
    from seq2seq.grading.outputs.results_folder import OUTPUTS, ResultsFolder, locked
    from seq2seq.grading.submissions.roster import read_roster

    assignment = load_assignment(
        assignment_file, lesson=lesson, lessons=lessons, seed=seed, variant=variant
    )
    if roster and not out:
        raise UserError("--roster writes Canvas and Moodle files. Say where with --out DIR.")
    if roster_columns and not roster:
        raise UserError("--roster-columns describes a roster. Give that with --roster FILE.")
    students = read_roster(roster, roster_columns, encoding) if roster else None
    ignore = [each for each in (assignment_file, assignment.lessons, roster) if each]
    ignore += [out / name for name in OUTPUTS] if out else []

    leaderboard = None
    if contest := assignment.leaderboard:
        leaderboard = Leaderboard(contest, trust_code=trust_code)
        ignore += contest.files

    sandbox = None if no_sandbox else collect.sandbox_for(path, hidden=[*ignore, out])
    with (
        collect.collect(path, assignment, ignore=ignore, trusted=no_sandbox) as choice,
        locked(out) if out else nullcontext(),
    ):
        if roster and len(choice.lessons) > 1 and not choice.required:
            raise UserError(
                f"An LMS takes one mark per student, but these files are for {len(choice.lessons)} "
                f"lessons. Choose one with --lesson: {', '.join(choice.lessons)}."
            )
        folder = out and ResultsFolder(
            out, choice.lessons, assignment.title, imports=bool(roster), encoding=encoding
        )
        if folder and rerun:
            folder.verdicts.clear()
        known = folder.verdicts if folder else None
        results = collect.grade(choice, assignment, workers, known, sandbox)
        cohort = gather(results, students, count_late=late)
        cohort = folder.with_human_marks(cohort) if folder else cohort
        cohort = compared(cohort, assignment.similarity, leaderboard)
        try:  # the files and the printed marks do not depend on each other's success
            notes = folder.write(cohort) if folder else []
        finally:
            print(json.dumps(cohort.to_json()) if as_json else "\n".join(terminal.report(cohort)))
    for line in (*terminal.roster_report(cohort), *cohort.warnings(), *notes):
        note(line)
    if out:
        note(f"Wrote the gradebook and feedback pages. Start at {out / 'summary.html'}")
    if out and cohort.results.questions and any(each.is_waiting for each in cohort.records):
        note(f"Read {out / 'answers.html'}, mark in {out / 'marks.xlsx'}, and grade again.")


def register(app: typer.Typer) -> None:
    app.command()(grade)
