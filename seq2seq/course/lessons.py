"""Find lessons: the course's own, or an instructor's in a private folder.

A lesson is a folder `NN_name/` with `exercises.py` and, to have a notebook, `lesson.py`. A project
is a lesson in a folder `project_N_name/`, whose exercises are its milestones. Finding one imports
nothing; `Lesson.exercises` imports TensorFlow but runs no operation, so that a process may still
fork afterwards.
"""

import ast
import functools
import hashlib
import importlib.util
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from seq2seq._common.errors import UserError, unknown
from seq2seq._common.resources import resource_folder
from seq2seq.course.exercises.declaration import Exercise

FOLDER_NAME = re.compile(r"(?P<number>(?:project_)?\d+)_(?P<topic>\w+)")
INDEX_NOTEBOOK = "00_start_here.ipynb"
HANDOUT_KEY = "answer_key.json"  # beside a private lesson's checks, which hold no answers


@dataclass(frozen=True)
class Lesson:
    """One lesson's folder."""

    folder: Path

    @property
    def name(self) -> str:
        """Such as `04_attention`."""
        return self.folder.name

    @property
    def number(self) -> str:
        """Such as `04`, or `project_1`."""
        return FOLDER_NAME.sub(r"\g<number>", self.name)

    @property
    def topic(self) -> str:
        """Such as `attention`."""
        return FOLDER_NAME.sub(r"\g<topic>", self.name)

    @property
    def is_project(self) -> bool:
        return self.name.startswith("project_")

    @property
    def label(self) -> str:
        """Such as `Lesson 4`, or `Project 1`."""
        kind = "Project" if self.is_project else "Lesson"
        return f"{kind} {int(self.number.removeprefix('project_'))}"

    @property
    def source(self) -> Path:
        return self.folder / "lesson.py"

    @property
    def private(self) -> bool:
        return self.folder.parent != resource_folder("lessons").resolve()

    @property
    def variant(self) -> str:
        """Such as `norm=post,activation=gelu`, for a lesson that `variants.py` has changed."""
        return ""

    def asked(self, exercise_id: str) -> str:
        """How the variant changes an exercise. A student is told this whenever it fails."""
        return ""

    @property
    def title(self) -> str:
        """The first heading of `lesson.py`, without its label."""
        text = self.source.read_text(encoding="utf-8") if self.source.exists() else ""
        heading = re.search(r"^# # (?:(?:Lesson|Project) \d+[:.] *)?(.+)$", text, re.MULTILINE)
        return heading[1] if heading else self.name

    @property
    def exercise_ids(self) -> list[str]:
        """Read from the text of `exercises.py`, without importing it."""
        tree = ast.parse((self.folder / "exercises.py").read_text(encoding="utf-8"))
        return [
            node.name
            for node in tree.body
            if isinstance(node, ast.FunctionDef | ast.ClassDef)
            and any(ast.unparse(each).startswith("exercise(") for each in node.decorator_list)
        ]

    @property
    def module(self) -> ModuleType:
        """The imported `exercises.py`."""
        return _import(self.folder / "exercises.py")

    @property
    def exercises(self) -> dict[str, Exercise]:
        """By id, in the order of `exercises.py`."""
        found = vars(self.module).values()
        return {each.id: each for each in found if isinstance(each, Exercise)}

    @property
    def has_repairs(self) -> bool:
        """Whether it hands out code with a fault, which students must find from its output."""
        return any(each.repair for each in self.exercises.values())


def import_exercises(path: Path) -> ModuleType:
    """Run an `exercises.py` again, as its own package: `from . import x` finds `x.py`."""
    place = hashlib.sha256(bytes(path)).hexdigest()[:8]
    name = f"lesson_{path.parent.name}_{place}"
    for sibling in [each for each in sys.modules if each.startswith(f"{name}.")]:
        del sys.modules[sibling]
    beside = [str(path.parent)]
    spec = importlib.util.spec_from_file_location(name, path, submodule_search_locations=beside)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Compiled here so that no cached bytecode is written beside a lesson, or read from there.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


_import = functools.cache(import_exercises)


def find_lessons(folder: str | Path | None = None) -> list[Lesson]:
    """The lessons in `folder` (which may itself be one lesson), or else the course's own."""
    root = Path(folder or resource_folder("lessons")).resolve()
    if not root.is_dir():
        raise UserError(f"There is no folder {folder}. Name the one that holds your lessons.")
    found = [
        Lesson(each)
        for each in [root, *sorted(root.iterdir())]
        if FOLDER_NAME.fullmatch(each.name) and (each / "exercises.py").is_file()
    ]
    if folder and not found:
        raise UserError(
            f"{folder} holds no lesson. A lesson is a folder named like 90_my_topic "
            "with an exercises.py in it."
        )
    return found


def find_lesson(
    name: str | int, folder: str | Path | None = None, *, among: list[Lesson] | None = None
) -> Lesson:
    """The lesson called `4`, `04`, `attention` or `04_attention`; a project is `project_1`."""
    lessons, name = among or find_lessons(folder), str(name)
    for lesson in lessons:
        if name in (lesson.name, lesson.number, lesson.topic):
            return lesson
        if name.isdecimal() and lesson.label == f"Lesson {int(name)}":
            return lesson
    raise unknown("lesson", name, [lesson.name for lesson in lessons])
