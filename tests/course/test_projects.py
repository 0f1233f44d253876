"""Projects are found, placed and handed out with the lessons."""

import re

import pytest
from typer.testing import CliRunner

from seq2seq._common.resources import resource_folder
from seq2seq.cli.app import app
from seq2seq.course.authoring.index import GRADE, build_index
from seq2seq.course.authoring.solved_run import time_limit
from seq2seq.course.lessons import find_lesson, import_exercises


def course(*arguments):
    CliRunner().invoke(app, ["course", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize(
    "name, number, label, seconds",
    [
        ("1", "01", "Lesson 1", 180),
        ("project_1", "project_1", "Project 1", 480),
        ("project_2_transformer", "project_2", "Project 2", 480),
        ("transformer", "10", "Lesson 10", 480),
        ("rnmt_plus", "11", "Lesson 11", 480),
    ],
)
def test_a_project_never_takes_a_lessons_name(name, number, label, seconds):
    lesson = find_lesson(name)
    assert (lesson.number, lesson.label, time_limit(lesson)) == (number, label, seconds)


def test_the_index_places_each_project_after_its_lesson():
    text = "\n".join(cell.source for cell in build_index().cells)
    order = " ".join(re.findall(r"\(((?:project_)?\d+)_\w+\.ipynb\)", text))
    for stretch in ["07 project_1 08", "10 20 project_2 11", "14 21 15 project_3 16"]:
        assert stretch in order


@pytest.mark.full
def test_the_progress_cell_prints_whole_lines_and_no_terminal_codes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(GRADE, {})
    printed = capsys.readouterr().out
    assert "holds no files" in printed and not {"\x1b", "\r"} & set(printed)


def test_course_hands_out_projects_and_papers_and_replaces_neither(tmp_path):
    course(tmp_path, "--no-launch")
    mine = [tmp_path / "papers/luong.py", tmp_path / "project_1_recurrent.ipynb"]
    for file in mine:
        assert file.is_file()
        file.write_text("my work")
    (tmp_path / "papers/gnmt.py").unlink()
    course(tmp_path, "--no-launch")
    course(tmp_path, "--fresh", "project_1")
    assert [file.read_text() for file in mine] == ["my work"] * 2
    original = resource_folder("lessons") / "papers/gnmt.py"
    assert (tmp_path / "papers/gnmt.py").read_bytes() == original.read_bytes()
    assert (tmp_path / "project_1_recurrent_fresh.ipynb").is_file()


def test_exercises_import_the_files_beside_them_afresh(tmp_path):
    (tmp_path / "exercises.py").write_text("seen = []\nfrom . import probes\n")
    (tmp_path / "probes.py").write_text("from . import seen\nseen.append(1)\n")
    assert [import_exercises(tmp_path / "exercises.py").seen for _ in range(2)] == [[1], [1]]
