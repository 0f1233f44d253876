import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from grading.classroom import LAB, MARKUP, RIGHT, ROSTER, WRONG, answered, use_stub

from benchmarks.fake_students import Notebook, write_files

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = "".join((DOCS / name).read_text("utf-8") for name in ("instructors.md", "grading.md"))


@pytest.fixture(scope="session")
def guide():
    """The code blocks of docs/instructors.md and grading.md in a language."""
    return lambda language: re.findall(f"```{language}\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture(scope="session")
def private(tmp_path_factory, guide):
    """The guide's worked example, under its name in 0.1.0. The course now has a lesson 20 too."""
    folder = tmp_path_factory.mktemp("instructor") / "private"
    (folder / "20_local_attention").mkdir(parents=True)
    (source,) = guide("python")
    (folder / "20_local_attention" / "exercises.py").write_text(source, encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def notebook():
    def write(path, *sources):
        write_files({path.name: Notebook.of(*sources).as_json()}, path.parent)
        return path

    return write


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process, and return its standard output."""
    from typer.testing import CliRunner

    from seq2seq.cli.app import app

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.fixture(scope="session")
def python():
    def run(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def stubbed(tmp_path, monkeypatch):
    """Work in an empty folder, and run no student's code."""
    monkeypatch.chdir(tmp_path)
    use_stub(monkeypatch)


@pytest.fixture
def grade(stubbed, cli):
    """Add files to the class, grade it into `out`, and give its JSON."""
    write_files({"a.toml": LAB, "roster.csv": ROSTER})

    def run(files=None, *options):
        write_files(files or {}, Path("class"))
        given = ["--assignment", "a.toml", "--roster", "roster.csv", "--out", "out", "--json"]
        return json.loads(cli("grade", "class", *given, *options))

    return run


@pytest.fixture
def lab(grade):
    """Ada's and Bob's codes, after a first grading."""
    ada = {"ada/lab.ipynb": answered(RIGHT, f"Since `e**0` is 1. {MARKUP}"), "ada/ada.pdf": "%PDF"}
    results = grade(ada | {"bob/lab.ipynb": answered(WRONG)})
    return [each["code"] for each in results["students"]]
