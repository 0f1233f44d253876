"""Every released notebook still imports, earns its marks and runs. Never regenerate notebooks.zip.

It has a folder for each release, with the code cells of the solved notebooks.
"""

import ast
import json
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from seq2seq.course.lessons import find_lesson

ARCHIVE = zipfile.ZipFile(Path(__file__).with_name("notebooks.zip"))
NOTEBOOKS = ARCHIVE.namelist()
RELEASES = sorted({Path(name).parent.name for name in NOTEBOOKS})


def read(name):
    return nbformat.from_dict(json.loads(ARCHIVE.read(name)))


def points(name):
    """What each exercise was worth in its release."""
    marks = [cell.metadata.get("nbgrader", {}) for cell in read(name).cells]
    return {
        each.grade_id.removeprefix("check-"): each.points for each in marks if each.get("grade")
    }


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_its_imports_work_and_its_exercises_exist(name):
    nodes = [node for cell in read(name).cells for node in ast.walk(ast.parse(cell.source))]
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    ours = [line for line in imports if "seq2seq" in line]
    assert ours
    exec("\n".join(ours), {})
    assert set(find_lesson(Path(name).stem).exercise_ids) >= set(points(name))


@pytest.mark.full
@pytest.mark.parametrize("release", RELEASES)
def test_each_earns_the_full_marks_of_its_release(release, command, tmp_path):
    names = [name for name in NOTEBOOKS if name.startswith(release)]
    ARCHIVE.extractall(tmp_path, names)
    result = command("grade", tmp_path / release, "--seed", 1, "--json")
    assert result.exit_code == 0, result.exception
    earned = {
        graded["lesson"]: {each["id"]: each["points"] for each in graded["exercises"]}
        for graded in json.loads(result.stdout)["submissions"]
    }
    required = {  # an optional exercise is worth nothing, and is not graded
        Path(name).stem: {exercise: worth for exercise, worth in points(name).items() if worth}
        for name in names
    }
    assert earned == required


@pytest.mark.slow
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_runs_to_its_end_at_a_reduced_size(name, tmp_path, monkeypatch):
    monkeypatch.setenv("SEQ2SEQ_REDUCED", "1")
    notebook = read(name)
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    shown = json.dumps([cell.outputs for cell in notebook.cells], ensure_ascii=False)
    total = sum(points(name).values())
    assert f"Total: {total:g}/{total:g}" in shown
