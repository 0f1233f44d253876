"""Finding, reading and recognising what was handed in. Nothing is run here."""

import zipfile

import pytest

from seq2seq._common.errors import UserError
from seq2seq.course.runner import cells
from seq2seq.grading.assignment import load_assignment
from seq2seq.grading.autograder.collect import collect
from seq2seq.grading.submissions import archives
from seq2seq.grading.submissions.finding import find_submissions
from seq2seq.grading.submissions.lesson_choice import choose_lessons

LESSON_04 = "def masked_softmax(scores, mask): return scores"
LESSON_20 = "def gaussian_window(centres, length, sigma): return centres"


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("name", "student", "lms_id"),
    [
        ("doejane_123_9876_04_attention-1.py", "doejane", "123"),
        ("doejane_LATE_123_9876_lab.py", "doejane", "123"),
        ("Zoë O'Neil_55_assignsubmission_file_/lab.py", "Zoë O'Neil", "55"),
        ("Zoë O'Neil_55_assignsubmission_file_lab.py", "Zoë O'Neil", "55"),
        ("doejane_123_9876_10_transformer.py", "doejane", "123"),
        ("doejane_123_9876_20231234_lab.py", "doejane", "123"),
        ("the_a_team_LATE_123_9876_lab.py", "the_a_team", "123"),
        ("group_1_123_9876_lab.py", "group_1", "123"),
        ("LATE_anon_Xb3k9_9876_lab.py", "Anonymous Xb3k9", "Xb3k9"),
        ("Group A_5_assignsubmission_file/lab.py", "Group A", "5"),
        ("Participant_77_assignsubmission_file/lab_2_3_final.py", "Participant", "77"),
        ("jdoe/lab.py", "jdoe", ""),
        ("j.doe/lab_2_3_final.py", "j.doe", ""),
        ("jdoe.py", "jdoe", ""),
        ("jdoe_20231234_04_attention.py", "jdoe_20231234_04_attention", ""),
        ("jdoe_20231234_10_transformer.py", "jdoe_20231234_10_transformer", ""),
    ],
)
def test_the_student_is_read_from_an_lms_zip(tmp_path, name, student, lms_id):
    files = {name: LESSON_04, "__MACOSX/._x.py": "", ".ipynb_checkpoints/x.py": ""}
    (found,) = find_submissions(zipped(tmp_path / "a.zip", files), tmp_path / "scratch")
    assert (found.name, found.origin.name, found.origin.id) == (name, student, lms_id)
    assert found.program.defines("masked_softmax")


@pytest.mark.parametrize("prefix", ["doe_123_9_", "anon_Xb3k9_9_", "Doe_5_assignsubmission_file_"])
def test_modules_that_an_lms_renamed_get_their_names_back(tmp_path, notebook, prefix):
    notebook(tmp_path / f"{prefix}lab.ipynb", "from my_code import masked_softmax")
    for name in (f"{prefix}my_code.py", "roe_124_8_other.py"):
        (tmp_path / name).write_text(LESSON_04)
    with collect(tmp_path, load_assignment()) as choice:
        folder = choice.entries[0].submission.folder
        assert [path.name for path in folder.iterdir()] == ["my_code.py"]


def test_a_zipped_folder_is_not_a_student(tmp_path):
    archive = zipped(tmp_path / "a.zip", {"week3/a.py": "", "week3/b.py": ""})
    assert [each.origin.name for each in find_submissions(archive, tmp_path / "s")] == ["a", "b"]


@pytest.mark.parametrize("name", ["../out.py", "a/../../out.py", "/out.py", "..\\o.py", "C:/o.py"])
def test_a_path_that_leaves_the_folder_is_refused(tmp_path, name):
    archive = zipped(tmp_path / "a.zip", {"fine.py": "", name: ""})
    with pytest.raises(UserError, match="leaves its folder"):
        find_submissions(archive, tmp_path / "deep" / "scratch")
    assert list(tmp_path.iterdir()) == [archive]


@pytest.mark.parametrize(("limit", "value"), [("MAX_UNPACKED_BYTES", 1999), ("MAX_FILES", 1)])
def test_a_large_archive_is_refused_before_unpacking(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(archives, limit, value)
    archive = zipped(tmp_path / "a.zip", {"a.py": " " * 1000, "b.py": " " * 1000})
    with pytest.raises(UserError, match="the limits are"):
        find_submissions(archive, tmp_path / "scratch")
    assert not (tmp_path / "scratch").exists()


def test_zips_within_a_zip_share_its_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 5000)
    inner = zipped(tmp_path / "inner.zip", {"lab.py": " " * 3000}).read_bytes()
    deep = zipped(tmp_path / "deep.zip", {"lab.py": ""}).read_bytes()
    for _ in range(2):
        deep = zipped(tmp_path / "deep.zip", {"again.zip": deep}).read_bytes()
    escaping = zipped(tmp_path / "escaping.zip", {"../lab.py": ""}).read_bytes()
    files = {"a.zip": inner, "b.zip": inner, "c.zip": deep, "d.zip": escaping}
    a, b, c, d = find_submissions(zipped(tmp_path / "all.zip", files), tmp_path / "scratch")
    assert (a.name, a.origin.name, a.problem) == ("a.zip/lab.py", "a", "")
    assert "the limits are" in b.problem
    assert "inside 3 other zips" in c.problem
    assert "leaves its folder" in d.problem


def test_paths_that_cannot_be_graded(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "class.zip").write_text("not a zip")
    for name, cause in [
        ("class.zip", "Cannot unpack"),
        ("emty", "mean .*empty"),
        ("empty", "no files"),
    ]:
        with pytest.raises(UserError, match=cause):
            find_submissions(tmp_path / name, tmp_path / "scratch")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.ipynb", b"", "not a notebook"),
        ("a.ipynb", b"[1]", "not a notebook"),
        ("a.ipynb", b'{"cells": [{"cell_type": "code", "source": 3}]}', "not a notebook"),
        ("a.ipynb", b"\xff\xd8\xff", "not a notebook"),
        ("a.docx", b"PK", "not a notebook"),
        ("a.py", b"\xff\xd8\xff", "not Python"),
        ("a.py", b"#" * (cells.MAX_CODE_CHARACTERS + 1), "characters of code"),
    ],
    ids=range(7),
)
def test_an_unreadable_file_has_a_reason(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    (found,) = find_submissions(tmp_path, tmp_path)
    assert reason in found.problem


@pytest.fixture
def choose(tmp_path, private):
    (private_two := tmp_path / "lessons" / "21_other").mkdir(parents=True)
    (private_two / "exercises.py").write_text("@exercise()\ndef other(): ...")
    (tmp_path / "lessons" / "20_local_attention").mkdir()
    (tmp_path / "lessons/20_local_attention/exercises.py").write_bytes(
        (private / "20_local_attention/exercises.py").read_bytes()
    )

    def run(files):
        found = find_submissions(zipped(tmp_path / "a.zip", files), tmp_path / "scratch")
        choice = choose_lessons(found, load_assignment(lessons=tmp_path / "lessons"))
        assert len(choice.entries + choice.skipped) == len(found)
        graded = {
            e.submission.name: (e.lesson and e.lesson.number, e.message) for e in choice.entries
        }
        return graded, choice.is_progress

    return run


def test_a_class_is_graded_on_what_most_of_it_handed_in(choose):
    files = {"a.py": LESSON_04, "b/lab.py": LESSON_04, "b/plot.png": "", "c.py": LESSON_20}
    chosen, own = choose(files | {"d/lab.pdf": "", "b/older_lab.py": LESSON_20, "e.py": LESSON_04})
    assert not own
    assert {name: lesson for name, (lesson, _) in chosen.items()} == dict.fromkeys(
        ["a.py", "b/lab.py", "c.py", "d/lab.pdf", "e.py"], "04"
    )
    assert "looks like lesson 20_local_attention" in chosen["c.py"][1]


@pytest.mark.parametrize("chosen", [None, 20, "20_mine"])
def test_a_private_lesson_may_share_its_number_and_ids_with_the_course(tmp_path, chosen):
    for name, id in {"20_mine": "make_example", "22_other": "position_bias"}.items():
        (tmp_path / "lessons" / name).mkdir(parents=True)
        (tmp_path / "lessons" / name / "exercises.py").write_text(f"@exercise()\ndef {id}(): ...")
    files = zipped(tmp_path / "a.zip", {"a.py": "def make_example(): return 1"})
    assignment = load_assignment(lessons=tmp_path / "lessons", lesson=chosen)
    choice = choose_lessons(find_submissions(files, tmp_path / "scratch"), assignment)
    assert [entry.lesson.name for entry in choice.entries] == ["20_mine"]


def test_nobody_is_lost_for_a_namesake_or_an_unrenamed_file(choose):
    files = {"doe_1_5_a.py": LESSON_04, "doe_2_6_a.pdf": "", "04_attention.py": LESSON_04}
    chosen, own = choose(files)
    assert (chosen.keys(), own) == (files.keys(), False)


def test_a_students_folder_is_graded_lesson_by_lesson(choose):
    files = {"04_attention.py": LESSON_04, "04_attention-fresh.py": LESSON_04, "runs/log.txt": ""}
    chosen, own = choose(files | {"20_local_attention.py": LESSON_20, "00_index.py": ""})
    assert own
    assert [lesson for lesson, _ in chosen.values()] == [None, "04", "04", "20"]


def test_papers_runs_and_data_in_a_students_folder_are_not_graded(choose):
    run = {f"runs/a/{name}": LESSON_04 for name in ("config.json", "tokenizer.model", "model.py")}
    papers = {f"papers/{number}.py": LESSON_04 for number in range(9)}
    own = {"00_start_here.ipynb": '{"cells": []}', "04_attention.py": LESSON_04}
    chosen, is_own = choose(own | run | papers | {"corpus.zip": "not opened"})
    assert (chosen.keys(), is_own) == (own.keys(), True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sede = 1", "Did you mean 'seed'"),
        ("seed = -1", "Bad value for seed"),
        ("seconds = nan", "Bad value for seconds"),
        ("lesson = '04'\n[points]\nmasked_sofmax = 1", "Did you mean 'masked_softmax'"),
        ("lesson = '04'\n[points]\nmasked_softmax = -1", "Bad value for points.masked_softmax"),
        ("[points]\nmasked_softmax = 1", "No lesson is chosen"),
        ("lesson = '04_atention'", "Did you mean '04_attention'"),
        ("lessons = 'nowhere'", "There is no folder"),
        ("seed = ", "Cannot read"),
    ],
)
def test_a_slip_in_the_assignment_file_is_named(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_assignment(tmp_path / "a.toml")


def test_the_guides_assignment_file_survives_rewriting(tmp_path, guide):
    (tmp_path / "a.toml").write_text(guide("toml")[0])
    assignment = load_assignment(tmp_path / "a.toml", seed=5)
    assert (assignment.seed, sum(assignment.points.values())) == (5, 22)
    (tmp_path / "b.toml").write_text(assignment.to_toml())
    assert load_assignment(tmp_path / "b.toml") == assignment


@pytest.mark.full
def test_a_mistyped_argument_does_not_wait_for_tensorflow(python):
    script = """
import sys
from seq2seq.cli.app import app, UserError
try:
    app(["grade", "nowhere.ipynb", "--lesson", "04"])
except UserError:
    print("tensorflow" in sys.modules)"""
    assert python("-c", script) == "False\n"
