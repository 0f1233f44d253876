"""A cache of executed notebooks. An entry is valid until its code or the version changes."""

import dataclasses
import hashlib
import json
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

import seq2seq
from seq2seq._common.console import note
from seq2seq._common.errors import UserError
from seq2seq._common.writing import check_writable, write_atomically, writing_to
from seq2seq.course.authoring.solved_run import STOPPED, Outcome, run_lesson
from seq2seq.course.lessons import Lesson

RECORD = "record.json"  # written last, so that an interrupted run is not used


def source_key(lesson: Lesson) -> str:
    """A hash of the code in a lesson's folder. Its prose and diagrams change no output."""
    text = lesson.source.read_text("utf-8") if lesson.source.exists() else ""
    cells = jupytext.reads(text, fmt="py:percent").cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    beside = {
        file.name: file.read_text("utf-8")
        for file in sorted(lesson.folder.glob("*.py"))
        if file.name not in ("lesson.py", "diagrams.py")
    }
    return hashlib.sha256(json.dumps([seq2seq.__version__, code, beside]).encode()).hexdigest()


@dataclasses.dataclass(frozen=True)
class Executions:
    """A folder with an executed notebook for each lesson, and a record of how that run went."""

    folder: Path

    def record(self, lesson: Lesson) -> Outcome | None:
        """The outcome of the cached execution, if there is one for the current code."""
        try:
            stored = json.loads((self.folder / lesson.name / RECORD).read_text("utf-8"))
        except (OSError, ValueError):
            return None
        current = stored.pop("key", None) == source_key(lesson) and self._file(lesson).is_file()
        return Outcome(**stored) if current else None

    def notebook(self, lesson: Lesson) -> NotebookNode | None:
        return nbformat.read(self._file(lesson), as_version=4) if self.record(lesson) else None

    def execute(self, lesson: Lesson) -> None:
        """Run the solved notebook and test its claims, as `seq2seq lessons check` does."""
        record, key = self.folder / lesson.name / RECORD, source_key(lesson)
        check_writable(record.parent)
        note(f"Running {lesson.name} for its plots ...")
        with writing_to(record):
            record.unlink(missing_ok=True)
        # Readers must see what the faulty code does. The solved notebook has repaired it.
        result = run_lesson(lesson, blank=lesson.has_repairs, timed=False, out=self.folder)
        for problem in result.problems:
            if problem.startswith(STOPPED):
                raise UserError(f"{lesson.name} has no plots to show, because {problem}")
        write_atomically(record, json.dumps({"key": key, **dataclasses.asdict(result)}, indent=1))

    def warn(self, lesson: Lesson) -> None:
        """Warn about a lesson that has no plots, or whose run contradicts its text."""
        record = self.record(lesson)
        for problem in record.problems if record else ["it has not been run, so it has no plots"]:
            note(f"Warning: {lesson.name}: {problem}")

    def _file(self, lesson: Lesson) -> Path:
        return self.folder / lesson.name / f"{lesson.name}.ipynb"
