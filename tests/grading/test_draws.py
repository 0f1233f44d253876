"""An assignment with lesson 21 has its own draw of cases."""

import json
import re
import tomllib
import zipfile
from pathlib import Path

import nbformat
import pytest

from seq2seq._common.errors import UserError
from seq2seq.course.exercises.solutions import solved_source
from seq2seq.course.lessons import find_lesson
from seq2seq.grading import gradescope
from seq2seq.grading.assignment import load_assignment

LESSON = find_lesson("21")
FILE = Path("assignment.toml")
CASES = [f"case_{number}" for number in range(1, 6)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def variant_in(file=FILE):
    return load_assignment(file).varied(LESSON).variant


def variant_of_the_handout():
    text = Path("handout/21_debugging.ipynb").read_text("utf-8")
    return "".join(re.findall(r'variant=\\"(.*?)\\"', text))


def test_a_new_assignment_has_a_draw_that_is_not_its_seed(cli, monkeypatch):
    numbers = iter([123456789, 4241])
    monkeypatch.setattr("secrets.randbelow", lambda _: next(numbers))
    cli("assignment", "new", "--lesson", "21")
    assert (load_assignment(FILE).seed, variant_in()) == (123456789, "cases=4242")
    cli("assignment", "handout", "--assignment", FILE)
    assert variant_of_the_handout() == "cases=4242"


def test_a_file_without_a_draw_gets_one_that_the_autograder_shares(cli, monkeypatch):
    FILE.write_text(written := "# mine\nlesson = 21\n[points]\ncase_1 = 3")
    cli("assignment", "handout", "--assignment", FILE)
    assert FILE.read_text().startswith(written)
    assert variant_of_the_handout() == variant_in() != ""
    monkeypatch.setattr(gradescope, "_wheel", lambda _: b"")
    cli("assignment", "gradescope", "--assignment", FILE)
    stored = tomllib.loads(zipfile.ZipFile("autograder.zip").read(FILE.name).decode())
    assert f"cases={stored['variant']['21']['cases']}" == variant_of_the_handout()


@pytest.mark.parametrize(
    "options, expected", [([], r"cases=\d+"), (["--variant", "cases=0"], "")], ids=["own", "public"]
)
def test_a_handout_without_a_file(cli, options, expected):
    cli("assignment", "handout", "--lesson", "21", *options)
    assert re.fullmatch(expected, variant_of_the_handout())


def test_a_draw_and_a_projects_variant_need_not_name_their_lessons():
    FILE.write_text("lesson = ['04', '21', 'project_2']\n[variant]\ncases = 7\nnorm = 'post'")
    assignment = load_assignment(FILE)
    variants = [assignment.varied(each).variant for each in assignment.chosen_lessons()]
    assert variants == ["", "cases=7", "norm=post"] and assignment.new_draws() == {}


@pytest.mark.parametrize(
    "settings, command, cause",
    [
        ("lesson = 21", "nbgrader --assignment assignment.toml", "cannot be exported to nbgrader"),
        ("", "gradescope --lesson 21", "which cases your students have"),
        ("lesson = 21\nvariant = {}", "handout --assignment assignment.toml", "sets no draw"),
        ("lesson = 4", "handout --assignment assignment.toml --lesson 21", "Add lesson 21"),
        (
            "lesson = 21",
            "handout --assignment assignment.toml --variant cases=3",
            "Put the variant",
        ),
    ],
)
def test_what_could_mark_students_on_other_cases_is_refused(cli, settings, command, cause):
    FILE.write_text(settings)
    with pytest.raises(UserError, match=cause):
        cli("assignment", *command.split())
    assert list(Path().iterdir()) == [FILE] and FILE.read_text() == settings


def hand_in(name, answers_from, variant):
    notebook = nbformat.read("handout/21_debugging.ipynb", 4)
    for cell in notebook.cells:
        exercise = cell.metadata.get("nbgrader", {}).get("grade_id")
        if exercise in CASES:
            cell.source = solved_source(answers_from.exercises[exercise])
        cell.source = cell.source.replace('variant="cases=7"', f'variant="{variant}"')
    Path("class").mkdir(exist_ok=True)
    nbformat.write(notebook, f"class/{name}.ipynb")


@pytest.mark.slow
def test_gradescope_marks_the_handouts_cases(cli):
    FILE.write_text("lesson = 21\nseed = 8\nvariant.cases = 7\n[points]\ncase_1 = 2")
    cli("assignment", "handout", "--assignment", FILE)
    cli("assignment", "gradescope", "--assignment", FILE)
    scores = []
    for lesson in load_assignment(FILE).varied(LESSON), LESSON:
        root = Path(f"root_{len(scores)}")
        zipfile.ZipFile("autograder.zip").extractall(root / "source")
        hand_in("ada", lesson, lesson.variant)
        Path("class").rename(root / "submission")
        scores.append(gradescope.run_autograder(root, "visible")["score"])
    assert scores == [2, 0]


@pytest.mark.parametrize(
    "seed", [pytest.param(5, marks=pytest.mark.full), pytest.param(918273, marks=pytest.mark.slow)]
)
def test_students_are_marked_on_the_cases_of_their_handout(cli, seed):
    points = "".join(f"{name} = 2\n" for name in CASES)
    FILE.write_text(f"lesson = 21\nseed = {seed}\nvariant.cases = 7\n[points]\n{points}")
    cli("assignment", "handout", "--assignment", FILE)
    hand_in("ada", load_assignment(FILE).varied(LESSON), "cases=7")
    hand_in("bob", LESSON, "cases=0")  # the public solution, in a notebook that ticks it
    hand_in("cy", LESSON, "cases=0")  # so that is what most of the class hands in
    graded = json.loads(cli("grade", "class", "--assignment", FILE, "--json"))["submissions"]
    assert [each["score"] for each in graded] == [10, 0, 0]
    _, bob, _ = graded
    assert "graded on the variant `cases=7`" in bob["message"]
    assert all("rules this diagnosis out" in each["message"] for each in bob["exercises"])
