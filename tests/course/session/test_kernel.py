"""What a student sees in a real kernel."""

import json
import os
import subprocess
import sys
import time
import urllib.request

import nbformat
import pytest
from grading.habits import CHECK, EXERCISES, LESSON, RIGHT, SETUP, STUB
from jupyter_client import BlockingKernelClient
from jupyter_client.manager import start_new_kernel

from seq2seq.course.authoring.index import GRADE
from seq2seq.course.authoring.notebooks import build_notebook
from seq2seq.course.lessons import INDEX_NOTEBOOK, find_lesson

pytestmark = pytest.mark.full


def execute(client, cell, on_output=lambda text: None):
    """All that the cell shows, tracebacks included."""
    shown = []

    def collect(message):
        content = message["content"]
        shown.append(content.get("text", "") + "\n".join(content.get("traceback", [])))
        on_output(shown[-1])

    client.execute_interactive(cell, stop_on_error=False, timeout=600, output_hook=collect)
    return "".join(shown)


def save(path, *cells):
    cells = [nbformat.v4.new_code_cell(source) for source in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel()
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def run(kernel, tmp_path):
    """Run cells, in an empty kernel and a new folder that has a small lesson."""
    (tmp_path / LESSON).mkdir()
    (tmp_path / LESSON / "exercises.py").write_text(EXERCISES)

    def run(*cells):
        return "".join(execute(kernel[1], cell) for cell in cells)

    run("%reset -f", f"import os, sys; os.chdir({str(tmp_path)!r})")
    run("sys.modules.pop('helpers', 0); sys.path_importer_cache.clear()")
    assert run(SETUP) == ""
    return run


def test_the_progress_cell_prints_marks_and_no_progress_bar(run, tmp_path):
    save(tmp_path / INDEX_NOTEBOOK, GRADE)
    nbformat.write(build_notebook(find_lesson(18)), tmp_path / "18_more_data.ipynb")
    shown = run(GRADE)
    assert "18_more_data" in shown
    assert "━" not in shown and "\x1b" not in shown


def test_an_answer_replaces_the_solution_after_the_first_cell_ran_again(run):
    run(STUB, "seven = lesson.use(answer)", SETUP)
    shown = run("def answer():\n    print('mine')\n    return 7", CHECK)
    assert "Using your answer" in shown
    assert run("_ = seven()") == "mine\n"


@pytest.mark.parametrize(
    "cell",
    [
        "import helpers\ndef slow(): return helpers.value()",
        "def slow():\n    import helpers\n    return helpers.value()",
    ],
)
def test_a_stored_result_follows_the_students_module(run, tmp_path, cell):
    module, show = tmp_path / "helpers.py", "print(lesson.remember(slow))"
    module.write_text("def value(): return 1")
    assert run(cell, show) == "1\n"
    assert "unchanged" in run(show)
    module.write_text("def value(): return 22")
    os.utime(module, (0, 0))
    assert "helpers.py has changed, but this kernel still runs its old code" in run(show)
    assert run("import helpers, importlib; importlib.reload(helpers);", show) == "22\n"


def test_a_new_kernel_says_what_the_saved_notebook_earns(run, tmp_path):
    save(tmp_path / "mine.ipynb", SETUP, STUB)
    assert "Marking" not in run("lesson.progress()")
    save(tmp_path / "mine.ipynb", SETUP, RIGHT)
    shown = run("lesson.progress()")
    assert "Total: 0/2" in shown and "It earns 1/2" in shown
    assert "has not run the saved answers to answer" in shown


def test_of_two_possible_files_neither_is_marked(run, tmp_path):
    save(tmp_path / "mine.ipynb", SETUP, RIGHT)
    save(tmp_path / "fresh.ipynb", SETUP, STUB)
    shown = run(RIGHT, "lesson.progress()")
    assert "It could be fresh.ipynb or mine.ipynb" in shown and "Marking" not in shown


def test_stop_shows_the_notebooks_line_and_no_traceback(run, kernel):
    def press_stop(text):
        if text.startswith("started"):
            kernel[0].interrupt_kernel()

    run("import json\ndef work(_): print('started', flush=True); __import__('time').sleep(600)")
    shown = execute(kernel[1], "json.dumps(object(), default=work)", press_stop)
    assert shown.splitlines()[1:] == [
        "Stopped at: def work(_): print('started', flush=True); __import__('time').sleep(600)"
    ]


def test_stop_during_the_first_cells_imports_asks_for_a_restart(tmp_path):
    (tmp_path / "large.py").write_text("import time\nprint('started', flush=True)\ntime.sleep(600)")
    manager, client = start_new_kernel(cwd=str(tmp_path))

    def press_stop(text):
        if text.startswith("started"):
            manager.interrupt_kernel()

    shown = execute(client, "import seq2seq\nimport large", press_stop)
    client.stop_channels()
    manager.shutdown_kernel(now=True)
    assert shown.splitlines()[1:] == [
        "Stopped while a library was loading. Restart the kernel, and run the cells again."
    ]


GIVEN = "from operator import add as pad\nfor count in range(3):\n    total = pad(count, 1)"


@pytest.mark.parametrize(
    "cells, name",
    [
        (["def pad(): return 7\ndef answer(): return pad()", GIVEN], "pad"),
        (["def pad(): return 7", GIVEN, "def answer(): return pad()"], "pad"),
        ([GIVEN, "count = 7\ndef helper(): return count\ndef answer(): return helper()"], "count"),
    ],
)
def test_a_clash_that_reaches_an_answer_is_reported_once(run, cells, name):
    shown = run(*cells, "1 + 1", cells[-1])
    assert shown.count("⚠") == 1
    assert f"Two cells define `{name}`, and your `answer` uses it" in shown


def test_other_reuses_of_a_name_are_not_reported(run):
    edited = [f"def helper(): return {n}\ndef answer(): return helper() + ZERO" for n in (6, 7)]
    assert run("ZERO = 0", *edited, GIVEN, "count = pad = 'scratch'", GIVEN, SETUP, RIGHT) == ""


def test_the_students_cells_and_the_lessons_run_as_written(run):
    assert (
        run("def pad(a, b): return 7", GIVEN, "print(total, 'lesson_pad' in dir())") == "3 False\n"
    )


@pytest.fixture
def server(tmp_path):
    """A Jupyter server of our own. Gives a function that calls its API."""
    runtime = tmp_path / "runtime"
    options = ["--allow-root", "--ip=127.0.0.1", "--port=0", "--no-browser"]
    process = subprocess.Popen(
        [sys.executable, "-m", "jupyter_server", *options],
        cwd=tmp_path,
        env=os.environ | {"JUPYTER_RUNTIME_DIR": str(runtime)},
        stderr=subprocess.DEVNULL,
    )
    while not list(runtime.glob("jpserver-*.html")):  # written after the record
        assert process.poll() is None
        time.sleep(0.1)
    record = json.loads(next(runtime.glob("jpserver-*.json")).read_text())

    def call(method, route, **body):
        headers = {"Authorization": f"token {record['token']}"}
        address = f"{record['url']}api/{route}"
        request = urllib.request.Request(address, json.dumps(body).encode(), headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    yield call
    process.terminate()
    process.wait()


@pytest.mark.skipif(sys.platform == "win32", reason="there, a kernel knows its server by a handle")
def test_a_renamed_notebook_is_found_though_another_has_its_old_name(server, tmp_path):
    save(tmp_path / "old.ipynb", SETUP)
    save(tmp_path / "new.ipynb", SETUP, RIGHT)
    session = server("POST", "sessions", path="old.ipynb", name="old.ipynb", type="notebook")
    client = BlockingKernelClient()
    client.load_connection_file(tmp_path / "runtime" / f"kernel-{session['kernel']['id']}.json")
    client.start_channels(hb=False)  # on a busy machine, the heartbeat takes a slow start for death
    client.wait_for_ready(timeout=600)
    execute(client, "from seq2seq.course.session.notebook_file import find_notebook")
    ask = "print(find_notebook(None, globals()).name)"
    assert execute(client, ask) == "old.ipynb\n"
    server("PATCH", f"sessions/{session['id']}", path="new.ipynb", name="new.ipynb")
    assert execute(client, ask) == "new.ipynb\n"
    client.stop_channels()
