"""Variants of a project or a lesson, in which its public solution is wrong.

A project's `variants.py` gives each variant as edits to the project's own files. An edited copy
of the folder is a project like any other, so its text, pictures, checks and solution agree, and
nothing else has to know how they differ.
"""

import atexit
import functools
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from seq2seq._common.errors import UserError, unknown
from seq2seq.course.exercises.declaration import Exercise, Mistake
from seq2seq.course.lessons import Lesson, import_exercises

FILE = "variants.py"
PUBLIC_SOLUTION = "the_public_solution"  # the known mistake that each varied milestone gains


@dataclass(frozen=True)
class Variant:
    """One value of one option.

    Attributes:
        says: what it asks for, as a sentence for students.
        milestones: those that the public solution now fails.
        edits: `{file: {old: new}}`. Every `old` in the file is replaced, and there must be one.
            An ellipsis in `old` stands for the shortest text that lets the rest follow.
    """

    says: str
    milestones: tuple[str, ...] = ()
    edits: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Draw(Mapping[str, Variant]):
    """An option whose value is any whole number, from which the lesson draws its exercises.

    Draw 0 is the public notebook. Handouts store the number, so its `edits` must never change.
    """

    says: str
    edits: Callable[[int], Mapping[str, Mapping[str, str]]]

    def __getitem__(self, value: str) -> Variant:
        if not re.fullmatch(r"0|[1-9][0-9]{0,8}", value):
            raise KeyError(value)
        return Variant(self.says, edits=self.edits(int(value)) if int(value) else {})

    def __iter__(self) -> Iterator[str]:
        return iter(["0"])

    def __len__(self) -> int:
        return 1


@dataclass(frozen=True)
class VariedLesson(Lesson):
    """The edited copy, in a folder that lasts as long as the process."""

    standard: Lesson
    choices: tuple[tuple[str, str], ...]  # (option, value), without those left as they were

    @property
    def private(self) -> bool:
        return False

    @property
    def variant(self) -> str:
        return spelled(dict(self.choices))

    @property
    def changes(self) -> dict[str, Variant]:
        """By `option=value`."""
        offered = options(self.standard)
        return {spelled({name: value}): offered[name][value] for name, value in self.choices}

    def asked(self, exercise_id: str) -> str:
        return " ".join(
            f"This assignment asks for the variant `{name}`: {change.says}"
            for name, change in self.changes.items()
            if exercise_id in change.milestones
        )

    @functools.cached_property
    def exercises(self) -> dict[str, Exercise]:
        hint = "That is right for the public project, but not for this variant of it."
        found = super().exercises
        for name in filter(self.asked, found):
            public = self.standard.exercises[name].reference
            found[name].mistakes.insert(0, Mistake(PUBLIC_SOLUTION, hint, public))
        return found


@functools.cache
def options(lesson: Lesson) -> dict[str, Mapping[str, Variant]]:
    """What may be varied. An option's first value is the unchanged project."""
    path = lesson.folder / FILE
    return import_exercises(path).OPTIONS if path.exists() and not lesson.private else {}


def draws(lesson: Lesson) -> list[str]:
    """The names of the options that each assignment sets to a number of its own."""
    return [name for name, values in options(lesson).items() if isinstance(values, Draw)]


def spelled(choices: Mapping[str, str]) -> str:
    return ",".join(f"{name}={value}" for name, value in choices.items())


def parsed(text: str) -> dict[str, str]:
    pairs = [re.fullmatch(r"\s*(\w+)\s*=\s*(\w+)\s*", each) for each in text.split(",") if each]
    if not all(pairs):
        raise UserError(f"Write a variant as norm=post,activation=gelu, not {text!r}.")
    return {pair[1]: pair[2] for pair in pairs if pair}


def vary(lesson: Lesson, choices: Mapping[str, str]) -> Lesson:
    """The variant of `lesson` that `{option: value}` describes."""
    offered = options(lesson)
    if choices and not offered:
        raise UserError(f"{lesson.name} has no variants. `seq2seq assignment variants` lists them.")
    for name, value in choices.items():
        if name not in offered:
            raise unknown(f"option of {lesson.number}", name, offered)
        if name in draws(lesson) and value not in offered[name]:
            raise UserError(f"Set `{name}` to a whole number of up to nine digits, not {value!r}.")
        if value not in offered[name]:
            raise unknown(f"{name} of {lesson.number}", value, offered[name])
    changed = tuple(
        (name, choices[name])
        for name, values in offered.items()
        if name in choices and values[choices[name]].edits
    )
    return _edited_copy(lesson, changed) if changed else lesson


@functools.cache
def _edited_copy(lesson: Lesson, choices: tuple[tuple[str, str], ...]) -> VariedLesson:
    scratch = Path(tempfile.mkdtemp(prefix="seq2seq-variant-")).resolve()
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    varied = VariedLesson(scratch / lesson.name, lesson, choices)
    varied.folder.mkdir()
    for path in lesson.folder.glob("*.*"):
        shutil.copyfile(path, varied.folder / path.name)
    set_up, command = f'start("{lesson.name}", DATA', f"--lesson {lesson.number}"
    variant_named = {set_up: f'{set_up}, variant="{varied.variant}"'}
    if lesson.is_project:  # its text shows how to grade it
        variant_named[command] = f"{command} --variant {varied.variant}"
    all_edits = [change.edits for change in varied.changes.values()]
    for edits in [*all_edits, {"lesson.py": variant_named}]:
        for name, replacements in edits.items():
            _edit(varied.folder / name, replacements)
    return varied


def _edit(path: Path, replacements: Mapping[str, str]) -> None:
    text = path.read_text("utf-8")
    for old, new in replacements.items():
        kept = re.split(".*?".join(map(re.escape, old.split("…"))), text, flags=re.DOTALL)
        if len(kept) == 1:
            raise RuntimeError(f"{FILE} edits {old!r}, which {path.name} no longer holds.")
        text = new.join(kept)
    path.write_text(text, "utf-8")
