"""What `start` adds to a notebook's kernel: two warnings.

They only observe. No cell is changed.
"""

import contextlib
import difflib
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from seq2seq.course.exercises.fingerprint import is_own_module
from seq2seq.course.exercises.global_names import names_read_by


def prepare_kernel(shell: Any, exercise_ids: Iterable[str]) -> None:
    """A second call only replaces the list of exercises."""
    known = [each for each in shell.events.callbacks["post_run_cell"] if type(each) is Warnings]
    if not known:
        known.append(Warnings(shell))
        shell.events.register("post_run_cell", known[0])
    known[0].exercise_ids = list(exercise_ids)


class Cell(NamedTuple):
    id: str | None  # some editors send none
    source: str

    def is_same(self, other: "Cell") -> bool:
        """Whether the two are one cell, which may have been edited."""
        if self.id and other.id:
            return self.id == other.id
        return (
            difflib.SequenceMatcher(None, self.source.split(), other.source.split()).ratio() > 0.5
        )


class Warnings:
    """IPython calls this after each cell. It warns when an answer may run the wrong code."""

    def __init__(self, shell: Any) -> None:
        self.exercise_ids: list[str] = []
        self._shell = shell
        self._values: dict[str, Any] = {}  # the notebook's variables, after the previous cell
        self._defined_in: dict[str, Cell] = {}
        self._replaced: set[str] = set()  # by another cell, and not yet reported
        self._imported: dict[str, tuple[Any, int]] = {}  # a module's spec, and its file's time

    def __call__(self, result: Any) -> None:
        with contextlib.suppress(KeyboardInterrupt):  # the second click of a double click on Stop
            self._note_variables(Cell(getattr(result.info, "cell_id", None), result.info.raw_cell))
            for warning in [*self._name_clashes(), *self._edited_modules()]:
                print(textwrap.fill(f"⚠ {warning}", 96, subsequent_indent="  "))

    def _note_variables(self, cell: Cell) -> None:
        before, self._values = self._values, dict(self._shell.user_ns)
        self._replaced &= self._values.keys()
        for name, value in self._values.items():
            if name in before and value is before[name]:
                continue
            if name in before and not cell.is_same(self._defined_in.get(name, cell)):
                self._replaced.add(name)
            self._defined_in[name] = cell

    def _name_clashes(self) -> Iterator[str]:
        """The lesson's cells reuse many names. That matters only if an answer reads one of them."""
        self._replaced -= set(self.exercise_ids)
        for answer in self.exercise_ids if self._replaced else []:
            read = names_read_by(self._values.get(answer), lambda name: [self._values.get(name)])
            for name in sorted(read & self._replaced):
                self._replaced.remove(name)
                yield (
                    f"Two cells define `{name}`, and your `{answer}` uses it. The cell that ran "
                    "last replaces the other. If one of them is the lesson's, give your "
                    f"`{name}` another name, and run both cells again."
                )

    def _edited_modules(self) -> Iterator[str]:
        """Python reads a module once. Reloading it gives it a new spec."""
        for name, module in list(sys.modules.items()):
            spec = vars(module).get("__spec__") if is_own_module(module) else None
            if spec is None or not (path := Path(spec.origin or "")).is_file():
                continue
            old_spec, old_time = self._imported.get(name, (None, 0))
            time = path.stat().st_mtime_ns
            self._imported[name] = spec, time
            if spec is old_spec and time != old_time:
                yield (
                    f"{path.name} has changed, but this kernel still runs its old code. "
                    "Restart the kernel, and run the cells again."
                )
