"""A lesson as a reader sees it: the student's blank notebook, with the solved one's outputs."""

import re

from nbformat import NotebookNode
from nbformat.v4 import new_output

from seq2seq.course.authoring.diagrams import draw_diagrams
from seq2seq.course.authoring.notebooks import CLAIMS_TAG, build_notebook
from seq2seq.course.lessons import Lesson
from seq2seq.course.slides.executions import Executions

STATUS_PREFIXES = (  # of lines about the code, folders and downloads of whoever ran the lesson
    "✓ Using your ",
    "○ Using the solution for ",
    r"\w+: run \d+ of a budget",
    ".*: code and settings are unchanged",
    "Downloading .*, once, into ",
    r"Downloading \S+ Credit: ",
    "Starting from the weights ",
    ".* encoder comes from runs/",
    ".*: the source is column '",
    "Translating with ",
    r".*: dropped [\d,]+ training pairs",
)
STATUS_LINE = re.compile(rf"^({'|'.join(STATUS_PREFIXES)}).*\n", re.MULTILINE)
WIDGET = "application/vnd.jupyter.widget-view+json"  # a download's progress bar
CLAIM = re.compile(r"^(✓ As the text says|≠ This run differs from the text, which expects): (.*)")
PREDICTION = re.compile(r"\*\*(Predict|Think first)")


def shown_notebook(lesson: Lesson, executions: Executions) -> NotebookNode:
    """Each check joins its exercise, in a cell tagged `exercise`. No marks are shown."""
    draw_diagrams(lesson)
    notebook, executed = build_notebook(lesson), executions.notebook(lesson)
    if executed:
        for cell, run in zip(_code_cells(notebook), _code_cells(executed), strict=True):
            cell.outputs = _tidied(run.outputs)
    cells: list[NotebookNode] = []
    for cell in notebook.cells:
        grading = cell.metadata.pop("nbgrader", None)
        if grading and grading["grade"]:
            cells[-1].source += f"\n\n\n{cell.source}"
        elif grading:
            is_repair = lesson.exercises[grading["grade_id"]].repair
            cell.metadata.tags = ["exercise", "repair"] if is_repair else ["exercise"]
            cell.outputs = []
            cells.append(cell)
        elif CLAIMS_TAG in cell.metadata.get("tags", []) and _is_given_code(cells[-1]):
            cells[-1].outputs += cell.outputs  # their results are shown, and their code is not
        elif cell.source != "lesson.progress()":
            cells.append(cell)
    notebook.cells = cells
    return notebook


def _is_given_code(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and "exercise" not in cell.metadata.get("tags", [])


def _code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def _tidied(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """A kernel sends printed text in arbitrary parts: join them, and drop the status lines."""
    joined: list[NotebookNode] = []
    for output in outputs:
        data = output.get("data", {})
        if WIDGET in data:
            continue
        if data.get("text/html", "").startswith("<pre style"):  # how rich prints in a notebook
            output = new_output("stream", text=data["text/plain"])
        if "text" in output and joined and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    for output in joined:
        if "text" in output:
            output.text = STATUS_LINE.sub("", output.text).strip("\n") + "\n"
    return [output for output in joined if output.get("text") != "\n"]
