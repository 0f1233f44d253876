"""Run a solved notebook in an empty folder, and test its claims, its time and its memory."""

import base64
import contextlib
import io
import itertools
import json
import os
import re
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import nbformat
import psutil
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from seq2seq._common.writing import writing_to
from seq2seq.course.authoring.diagrams import EMBEDDED, draw_diagrams
from seq2seq.course.authoring.notebooks import build_notebook
from seq2seq.course.lessons import Lesson
from seq2seq.course.session.workbook import REDUCED, Workbook

LARGE_LESSONS = {  # bytes
    "19": 5e9,  # it holds a large model
    "20": 4e9,  # it needs about 2.7 GB, too close to the usual limit
}
LONG_LESSONS = {  # seconds
    # These train several models, or a deep one, or run a published one.
    **dict.fromkeys(["04", "08", "10", "11", "12", "13", "14", "15", "16", "18", "21", "22"], 480),
    "19": 900,
    "20": 480,  # it trains one model to over 30 BLEU
}

STOPPED = "it stopped"  # the first words of the problem, if a notebook did not reach its end

AUDIT = """\
from seq2seq.course.authoring.solved_run import print_audit
print_audit(lesson)"""


@dataclass
class Outcome:
    """How one execution went. It is a success if `problems` is empty."""

    seconds: float = 0.0
    peak_bytes: int = 0
    claims: int = 0
    problems: list[str] = field(default_factory=list)


def time_limit(lesson: Lesson) -> int:
    """Seconds on two cores."""
    if lesson.is_project:
        return 480
    return 180 if lesson.private else LONG_LESSONS.get(lesson.number, 180)


def memory_limit(lesson: Lesson) -> float:
    """Bytes."""
    return 3e9 if lesson.private else LARGE_LESSONS.get(lesson.number, 3e9)


def peak_memory() -> int:
    """The most bytes that this process has held."""
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    if sys.platform == "linux":  # here `getrusage` also counts the parent's memory
        status = Path("/proc/self/status").read_text("utf-8")
        if peak := re.search(r"VmHWM:\s*(\d+) kB", status):  # some containers do not report it
            return 1024 * int(peak[1])
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def print_audit(workbook: Workbook) -> None:
    """Runs in the notebook's kernel, after its last cell."""
    peak = peak_memory()
    with contextlib.redirect_stdout(io.StringIO()):  # answers may print
        audit = workbook.audit()
    print("\n" + json.dumps(audit | {"peak_bytes": peak}))  # apart from any late output


def run_lesson(
    lesson: Lesson,
    *,
    reduced: bool = False,
    blank: bool = False,
    timed: bool = True,
    seed: int = 0,
    out: Path | None = None,
) -> Outcome:
    """Run a lesson in an empty folder, so that nothing is cached.

    Args:
        reduced: a few steps on a few sentences; claims and the time limit do not apply.
        blank: run the student's blank notebook instead. It only has to reach its end.
        seed: added to each `set_random_seed(...)` and each `seed=NUMBER` in the notebook.
        out: where to keep the executed notebook, its text and its pictures.
    """
    draw_diagrams(lesson)
    notebook = build_notebook(lesson, "student" if blank else "solved", switches=reduced)
    for cell in notebook.cells:
        if seed and cell.cell_type == "code":
            cell.source = reseeded(cell.source, seed)
    notebook.cells.append(new_code_cell(AUDIT))
    result = _execute(lesson, notebook, reduced)
    audit_cell = notebook.cells.pop()
    if not result.problems:
        audit = json.loads(_stream(audit_cell, "stdout").splitlines()[-1])
        result.peak_bytes = audit["peak_bytes"]
        result.claims = sum(claim["holds"] is not None for claim in audit["claims"])  # tested
        result.problems += [] if blank else _audit_problems(audit, lesson, reduced)
    for cell in notebook.cells:
        if noise := _stream(cell, "stderr").strip():
            result.problems.append(f"a cell wrote to standard error: {noise[:300]}")
    if result.peak_bytes > (limit := memory_limit(lesson)):
        result.problems.append(f"it used more than {limit / 1e9:g} GB")
    if timed and not reduced and result.seconds > time_limit(lesson):
        result.problems.append(f"it took longer than {time_limit(lesson)} s")
    if out is not None:
        with writing_to(out):
            _keep(notebook, out / lesson.name)
    return result


def reseeded(code: str, seed: int) -> str:
    return re.sub(r"set_random_seed\(|\bseed=(?=\d)", rf"\g<0>{seed} + ", code)


def _execute(lesson: Lesson, notebook: NotebookNode, reduced: bool) -> Outcome:
    result, started = Outcome(), time.monotonic()
    environment = os.environ | {REDUCED: "1" if reduced else "0"}
    environment.pop("MPLBACKEND", None)  # the kernel chooses the one that shows pictures
    if "SEQ2SEQ_DATA" in environment:  # the kernel runs in another folder
        environment["SEQ2SEQ_DATA"] = str(Path(environment["SEQ2SEQ_DATA"]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        if lesson.private:
            shutil.copytree(lesson.folder, Path(folder) / lesson.name)
        client = NotebookClient(
            notebook,
            timeout=10 * time_limit(lesson),
            startup_timeout=300,
            iopub_timeout=60,  # on a busy machine, the default of 4 s can lose a cell's output
            extra_arguments=["--IPKernelApp.log_level=ERROR"],
            resources={"metadata": {"path": folder}},
        )
        try:
            client.execute(env=environment)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            result.problems.append(f"{STOPPED}: {uncoloured(str(error))[-2500:]}")
    result.seconds = time.monotonic() - started
    return result


def _audit_problems(audit: dict, lesson: Lesson, reduced: bool) -> list[str]:
    problems = [f"the solution of {name} fails its check" for name in audit["failed"]]
    if lesson.private:  # an instructor's sheet need not have an experiment
        audit["unused"] = []
    elif not audit["claims"]:
        problems.append("it makes no lesson.claim(...)")
    problems += [
        f"the solution of {name} was never used through lesson.use" for name in audit["unused"]
    ]
    false = [claim["statement"] for claim in audit["claims"] if claim["holds"] is False]
    return problems + ([] if reduced else [f"a claim does not hold: {each}" for each in false])


def uncoloured(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def _stream(cell: NotebookNode, name: str) -> str:
    return "".join(each.text for each in cell.get("outputs", []) if each.get("name") == name)


def _keep(notebook: NotebookNode, folder: Path) -> None:
    """Save the executed notebook, and beside it `lesson.md` with its pictures, for reading."""
    folder.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, folder / f"{folder.name}.ipynb")
    parts, numbers = [], itertools.count(1)

    def saved(picture: str) -> str:
        name = f"figure-{next(numbers)}.png"
        (folder / name).write_bytes(base64.b64decode(picture))
        return name

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            parts.append(EMBEDDED.sub(lambda found: saved(found[1]), cell.source))
            continue
        parts.append(f"```python\n{cell.source}\n```")
        for output in cell.outputs:
            data = output.get("data", {})
            if "image/png" in data:
                parts.append(f"![]({saved(data['image/png'])})")
            elif text := output.get("text") or data.get("text/plain") or output.get("evalue"):
                parts.append(f"```output\n{uncoloured(text).rstrip()}\n```")
        if (seconds := _seconds(cell)) >= 1:
            parts.append(f"*({seconds:.0f} s)*")
    (folder / "lesson.md").write_text("\n\n".join(parts) + "\n", "utf-8")


def _seconds(cell: NotebookNode) -> float:
    times = cell.metadata.get("execution", {})
    if "shell.execute_reply" not in times or "iopub.execute_input" not in times:
        return 0.0
    end, start = (times[key] for key in ("shell.execute_reply", "iopub.execute_input"))
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()
