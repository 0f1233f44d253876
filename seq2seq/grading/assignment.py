"""The small TOML file in which an instructor sets an assignment."""

import json
import math
import re
import secrets
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from seq2seq._common.errors import UserError, unknown
from seq2seq._common.writing import write_atomically
from seq2seq.course import variants
from seq2seq.course.authoring.questions import lesson_question
from seq2seq.course.lessons import HANDOUT_KEY, Lesson, find_lesson, find_lessons
from seq2seq.course.runner.pool import Limits

TOTAL = "total"  # what the spreadsheet of marks calls a student's whole mark
Points = Annotated[float, Field(ge=0)]
Choice = Annotated[str, Field(coerce_numbers_to_str=True)]  # of a variant: "post", or a draw's 7


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Question(_Table):
    """What a person marks. A `lesson` and a `number` fill in the text, and the rubric if absent."""

    points: Points
    text: str = ""
    rubric: str = ""  # only the marker sees it
    lesson: str | int | None = None
    number: int | None = None
    report: bool = False  # it is answered in a file beside the notebook


class Contest(_Table):
    """The leaderboard's hidden test set, and what the class is compared with."""

    test: str
    test_target: str | None = None
    columns: str | None = None
    train: str | None = None  # a corpus, in which a baseline looks up the nearest sentence
    baselines: dict[str, str] = {}  # runs or files of translations, by the name to show
    language: str | None = None  # the one to write, for a baseline that has several, as T5 does

    @property
    def files(self) -> list[Path]:
        names = [self.test, self.test_target, self.train, *self.baselines.values()]
        return [Path(name) for name in names if name]


class Assignment(_Table):
    """What is graded, and how. Without `lesson`, each file's lesson is recognised from its code."""

    title: str | None = None
    lesson: str | int | Annotated[list[str | int], Field(min_length=1)] | None = None
    lessons: Path | None = None  # a folder of private lessons
    seed: Annotated[int, Field(ge=0)] = 0
    # Of processor time, for each check and each statement.
    seconds: Annotated[float, Field(gt=0)] = Limits().seconds
    # TensorFlow itself needs up to 1 GB.
    memory_gb: Annotated[float, Field(ge=1.5, le=1000)] = Limits().memory_gb
    edition: Annotated[int, Field(ge=1)] | None = None  # without `points`, which exercises count
    similarity: Annotated[float, Field(gt=0, le=1)] | None = None  # from which a pair is listed
    # By option, or by project and then option. `None` leaves the choice to the notebooks.
    variant: dict[str, Choice | dict[str, Choice]] | None = None
    points: Annotated[dict[str, Points], Field(min_length=1)] | None = None
    questions: dict[str, Question] = {}
    leaderboard: Contest | None = None

    @property
    def limits(self) -> Limits:
        return Limits(self.seconds, self.memory_gb)

    def candidates(self) -> list[Lesson]:
        """The lessons that a submission might be for: private ones first."""
        return self._private() + find_lessons()

    def chosen_lessons(self) -> list[Lesson]:
        if self.lesson is None:
            return private if len(private := self._private()) == 1 else []
        names = self.lesson if isinstance(self.lesson, list) else [self.lesson]
        return list(dict.fromkeys(map(self.find, names)))

    def required_lessons(self) -> list[Lesson]:
        if not (lessons := self.chosen_lessons()):
            raise UserError(
                "No lesson is chosen. Give --lesson with its number, such as 04, "
                "or an --assignment file that names one."
            )
        return lessons

    def find(self, name: str | int) -> Lesson:
        """A private lesson wins over a course lesson of the same name."""
        return find_lesson(name, among=self.candidates())

    def varied(self, lesson: Lesson) -> Lesson:
        """One of the chosen lessons, as this assignment sets it."""
        return variants.vary(lesson, self._choices(lesson))

    def _choices(self, lesson: Lesson) -> dict[str, str]:
        settings = self.variant or {}
        loose = {name: value for name, value in settings.items() if isinstance(value, str)}
        choices = {name: value for name, value in loose.items() if self._is_for(name, lesson)}
        for name, own in settings.items():
            if isinstance(own, dict) and self.find(name) == lesson:
                choices |= own
        return choices

    def _is_for(self, option: str, lesson: Lesson) -> bool:
        """An option that names no lesson is for the one with that draw, or else the project."""
        chosen = self.chosen_lessons()
        owners = [each for each in chosen if option in variants.draws(each)]
        owners = owners or [each for each in chosen if each.is_project and variants.options(each)]
        if len(owners) > 1:
            raise UserError(f"Say which project is varied, as in [variant.{owners[0].number}].")
        return lesson in owners or not owners

    def new_draws(self) -> dict[str, dict[str, str]]:
        """By lesson, a random number for each draw that is not set. It is not the secret seed."""
        return {
            lesson.number: {name: str(secrets.randbelow(10**6) + 1)}
            for lesson in self.chosen_lessons()
            for name in variants.draws(lesson)
            if name not in self._choices(lesson)
        }

    def with_draws(self, draws: dict[str, dict[str, str]]) -> "Assignment":
        if not draws:
            return self
        return self.model_copy(update={"variant": {**(self.variant or {}), **draws}})

    def points_for(self, lesson: Lesson, edition: int | None = None) -> dict[str, float]:
        """The exercises that count, with their points. Imports TensorFlow.

        `edition` applies if the assignment has none of its own; it defaults to the newest.
        """
        if self.points:
            return {name: worth for name, worth in self.points.items() if name in lesson.exercises}
        last = self.edition or edition or math.inf
        return {each.id: each.points for each in lesson.exercises.values() if each.counts_in(last)}

    def pinned(self) -> "Assignment":
        """With today's edition spelled out, since a file that names none means the first."""
        if self.points or self.edition or not (lessons := self.chosen_lessons()):
            return self
        newest = max(each.since for lesson in lessons for each in lesson.exercises.values())
        return self.model_copy(update={"edition": newest})

    def to_toml(self) -> str:
        return "".join(_toml_lines(self.pinned().model_dump(mode="json", exclude_none=True)))

    def _private(self) -> list[Lesson]:
        return find_lessons(self.lessons) if self.lessons else []


def _toml_lines(table: dict[str, Any], *path: str) -> Iterator[str]:
    def written(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False).removesuffix(".0")

    named = {k if re.fullmatch(r"\w+", k, re.ASCII) else written(k): v for k, v in table.items()}
    values = [f"{key} = {written(v)}\n" for key, v in named.items() if not isinstance(v, dict)]
    yield from [f"\n[{'.'.join(path)}]\n", *values] if path and values else values
    for key, value in named.items():
        if isinstance(value, dict):
            yield from _toml_lines(value, *path, key)


def load_assignment(path: Path | None = None, **overrides: Any) -> Assignment:
    """Read and check the file, if there is one. Overrides that are not `None` win over it."""
    settings = _read(path) if path else {}
    if isinstance(overrides.get("variant"), str):
        overrides["variant"] = variants.parsed(overrides["variant"])
    if isinstance(overrides.get("lesson"), list):  # `--lesson 04 --lesson 05`, or `--lesson 04,05`
        overrides["lesson"] = ",".join(overrides["lesson"]).replace(" ", "").split(",")
    settings |= {key: value for key, value in overrides.items() if value is not None}
    try:
        assignment = Assignment(**settings)
    except ValidationError as error:
        raise _explained(error) from error
    if path and assignment.leaderboard:
        contest = _beside(path.parent, assignment.leaderboard)
        assignment = assignment.model_copy(update={"leaderboard": contest})
    needs_one = assignment.points or assignment.variant or assignment.questions
    lessons = assignment.required_lessons() if needs_one else assignment.chosen_lessons()
    _check_exercises(assignment, lessons)
    _check_variant(assignment, lessons)
    questions = {name: _filled_in(name, assignment) for name in assignment.questions}
    return assignment.model_copy(update={"questions": questions})


def store_draws(path: Path, draws: dict[str, dict[str, str]]) -> None:
    """Add them to the end of an assignment file, so that grading uses the draws of the handout."""
    if load_assignment(path).new_draws().keys() != draws.keys():
        raise UserError(f"Add lesson {', '.join(draws)} to `lesson` in {path}, to keep its draw.")
    lines = "".join(_toml_lines({"variant": draws}))
    text = path.read_text(encoding="utf-8-sig") + "\n" + lines
    try:
        tomllib.loads(text)
    except ValueError as error:  # its `variant` is written on one line, which nothing can extend
        raise UserError(f"{path} sets no draw. Put this into its `variant`:{lines}") from error
    write_atomically(path, text)


def _read(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot read the assignment file {path}: {error}. "
            "`seq2seq assignment new` writes one to start from."
        ) from error
    if isinstance(settings.get("lessons"), str):
        settings["lessons"] = path.parent / settings["lessons"]
    return {"variant": {}, "edition": None if "points" in settings else 1} | settings


def _explained(error: ValidationError) -> UserError:
    first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place = list(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        tables: dict[str, type[_Table]] = {"questions": Question, "leaderboard": Contest}
        known = tables.get(place[0], Assignment).model_fields
        return unknown(f"{'.'.join(place[:-1]) or 'assignment'} setting", place[-1], known)
    if first["type"] == "missing":
        return UserError(f"[{'.'.join(place[:-1])}] needs `{place[-1]}`. Add that line.")
    where = ".".join(part for part in place if part != "str")  # which of a union's types was tried
    return UserError(f"Bad value for {where}: {first['input']!r}. {first['msg']}.")


def _beside(folder: Path, contest: Contest) -> Contest:
    """Files are named relative to the assignment file. What is not there may be a corpus's name."""

    def found(name: str) -> str:
        if name.startswith("hf://"):
            return name
        return str(folder / name) if (folder / name).exists() or Path(name).suffix else name

    names = contest.model_dump(include={"test", "test_target", "train"}, exclude_none=True)
    baselines = {label: found(name) for label, name in contest.baselines.items()}
    moved = {key: found(name) for key, name in names.items()}
    return contest.model_copy(update={**moved, "baselines": baselines})


def _check_exercises(assignment: Assignment, lessons: list[Lesson]) -> None:
    for lesson in lessons:
        if (lesson.folder / HANDOUT_KEY).exists():
            raise UserError(
                f"{lesson.folder} is the students' copy, without answers. "
                "Give --lessons the folder from which it was made."
            )
    ids = {lesson: exercise_ids(lesson) for lesson in lessons}
    known = [name for names in ids.values() for name in names]
    for name in set(assignment.points or ()) - set(known):
        raise unknown("exercise", name, known)
    for lesson, names in ids.items():
        if assignment.points and not assignment.points.keys() & names:
            raise UserError(
                f"[points] lists no exercise of {lesson.name}. List one, or leave that lesson out."
            )
    for name, count in Counter([*known, *assignment.questions]).items():
        if count > 1 or (name == TOTAL and name in assignment.questions):
            raise UserError(f"Two items to mark are called {name!r}. Rename your own.")


def _check_variant(assignment: Assignment, lessons: list[Lesson]) -> None:
    for name, value in (assignment.variant or {}).items():
        if isinstance(value, dict) and assignment.find(name) not in lessons:
            raise UserError(
                f"[variant.{name}] varies a lesson that is not set. Add it to `lesson`."
            )
    for lesson in lessons:
        assignment.varied(lesson)


def _filled_in(name: str, assignment: Assignment) -> Question:
    question = assignment.questions[name]
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise UserError(f"Name the question {name!r} with a letter, then letters, digits and _.")
    if question.number is None:
        if not question.text.strip():
            raise UserError(f"[questions.{name}] needs a `text`, or a question's `number`.")
        return question
    chosen = assignment.required_lessons()
    if question.lesson is None and len(chosen) > 1:
        raise UserError(f"[questions.{name}] needs the `lesson` that has the question.")
    lesson = chosen[0] if question.lesson is None else assignment.find(question.lesson)
    text, answer = lesson_question(lesson, question.number)
    rubric = question.rubric or f"The lesson's answer: {answer}"
    return question.model_copy(
        update={"text": question.text or text, "rubric": rubric, "lesson": lesson.name}
    )


def exercise_ids(lesson: Lesson) -> list[str]:
    """The names under `@exercise(...)`, read from the source so that TensorFlow is not loaded."""
    try:
        return lesson.exercise_ids or list(lesson.exercises)
    except SyntaxError as error:
        path = lesson.folder / "exercises.py"
        raise UserError(f"{path}, line {error.lineno}: {error.msg}. Correct that line.") from error
