"""The `lesson` object of a notebook, and what it stores between runs."""

import signal

import keras
import numpy as np
import pytest

from seq2seq._common.errors import UserError
from seq2seq._common.stop_button import Interrupted
from seq2seq.course.exercises.fingerprint import fingerprint
from seq2seq.course.lessons import find_lesson
from seq2seq.course.session.workbook import CheckFailed
from seq2seq.training import stopping

RIGHT = "def dot_score(query, keys): return tf.linalg.matvec(keys, query)"
WRONG = "def dot_score(query, keys): return tf.linalg.matvec(keys, query) / keys.shape[-1]"
IN_NUMPY = "def dot_score(query, keys): return np.einsum('bu,bsu->bs', query, keys)"


@pytest.fixture
def run_cell(tmp_path, monkeypatch, capsys):
    """Runs code in a notebook of lesson 4, in reduced mode, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEQ2SEQ_REDUCED", "1")
    namespace = {"__name__": "__main__"}

    def run(source):
        exec(source, namespace)
        printed = capsys.readouterr()
        assert printed.err == ""
        return printed.out

    run("import numpy as np, tensorflow as tf\nfrom seq2seq.course import start")
    run("lesson = start('04_attention')")
    return run


def test_a_failed_check_stops_the_notebook_only_when_strict(run_cell):
    assert "✗ dot_score   0/1" in run_cell(f"{WRONG}\nlesson.check(dot_score)")
    with pytest.raises(CheckFailed):
        run_cell("lesson.check(dot_score, strict=True)")
    assert "✓ dot_score   1/1" in run_cell(f"{RIGHT}\nlesson.check(dot_score, strict=True)")
    assert "Total: 1/7" in run_cell("lesson.progress()")


def test_hints_come_one_at_a_time(run_cell):
    shown = [run_cell("lesson.hint('dot_score')") for _ in range(4)]
    assert [text.count("Hint ") for text in shown] == [1, 2, 3, 3]
    with pytest.raises(UserError, match="Did you mean 'dot_score'"):
        run_cell("lesson.hint('dotscore')")


@pytest.mark.parametrize(
    "answer, eager, theirs, said",
    [
        (RIGHT, False, True, "Using your dot_score"),
        (WRONG, False, False, "solution for dot_score: yours does not pass"),
        ("def dot_score(query, keys): pass", False, False, "not written yet"),
        (IN_NUMPY, False, False, "right but cannot run inside `tf.function`"),
        (IN_NUMPY, True, True, "run eagerly"),
    ],
)
def test_use_gives_the_students_code_or_the_solution_and_says_which(
    run_cell, answer, eager, theirs, said
):
    printed = run_cell(f"{answer}\nprint(lesson.use(dot_score, eager={eager}) is dot_score)")
    assert said in printed and printed.endswith(f"{theirs}\n")
    assert run_cell("print('dot_score' not in lesson.audit()['unused'])") == f"{theirs}\n"


def test_a_false_claim_is_recorded_and_does_not_raise(run_cell):
    assert "differs" in run_cell("lesson.reduced = False; lesson.claim(False, 'pigs fly')")
    assert "'holds': False" in run_cell("print(lesson.audit()['claims'])")


@pytest.mark.full
def test_the_students_score_trains_once(run_cell):
    run_cell(
        "import builtins\n"
        "def dot_score(query, keys):\n"
        "    builtins.print('traced')\n"
        "    return tf.linalg.matvec(keys, query)\n"
        "corpus = lesson.corpus('primer-mini')"
    )
    train = "run = lesson.train('luong', corpus, steps=50, pieces={'dot_score': dot_score})"
    first = run_cell(train)
    assert "traced" in first and "step 3/3" in first
    assert "unchanged" in run_cell(train)
    assert run_cell("print(run.model.pieces.given['dot_score'] is dot_score)") == "True\n"


@pytest.mark.full
def test_a_diverged_run_keeps_its_curve(run_cell):
    run_cell("def dot_score(query, keys): return tf.linalg.matvec(keys, query) * np.nan")
    train = "lesson.train('luong', lesson.corpus('primer-mini'), steps=3, {}, eager=True)"
    piece = "pieces={'dot_score': dot_score}"
    assert "Diverged" in run_cell(train.format(f"{piece}, may_diverge=True") + ".metrics")
    with pytest.raises(UserError, match="diverged"):
        run_cell(train.format(piece))
    assert "unchanged" in run_cell("")


@pytest.mark.full
def test_a_double_click_on_stop_says_one_line_and_loses_no_step(run_cell):
    run_cell(
        "def schedule(step, progress):\n"
        "    print(f'<{step}>')\n"
        "    for _ in range(2 if step == 2 else 0): signal.raise_signal(signal.SIGINT)\n"
        "    return 0.01\n"
        "import signal\n"
        "corpus = lesson.corpus('primer-mini')"
    )
    train = "lesson.train('lstm', corpus, steps=3, pieces={'schedule': schedule}, eager=True)"
    with pytest.raises(Interrupted) as stop:
        run_cell(train)
    shown = stop.value._render_traceback_()
    assert shown == ["lstm: interrupted. Rerun the cell to continue from step 2."]
    assert "<2>" in run_cell("")
    second = run_cell(train)
    assert "<3>" in second and "<1>" not in second and "<2>" not in second


def test_a_later_interrupt_does_not_wait_for_the_step(monkeypatch):
    monkeypatch.setattr(stopping, "GRACE_SECONDS", 0)
    with stopping.deferred_interrupts():
        signal.raise_signal(signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)


def test_a_mistyped_setting_shows_only_its_message(run_cell):
    with pytest.raises(UserError) as error:
        run_cell(
            "lesson.train('lstm', lesson.corpus('primer-mini'), steps=3, settings={'widht': 8})"
        )
    [line] = error.value._render_traceback_()
    assert "Did you mean 'width'?" in line


REMEMBERED = """
def score_of(pieces):
    return pieces["dot_score"](np.ones((1, 2), "float32"), np.ones((1, 1, 2), "float32"))
shared = {"dot_score": lesson.use(dot_score)}
"""
TALKS = "def dot_score(query, keys): print('mine'); return tf.linalg.matvec(keys, query)"


@pytest.mark.parametrize("then", ["", "lesson.check(dot_score)"])
def test_a_mended_answer_runs_though_only_the_last_cell_is_rerun(run_cell, then):
    run_cell(WRONG + REMEMBERED)
    assert "[[2.0]]" in run_cell("print(lesson.remember(score_of, shared))")
    printed = run_cell(f"{TALKS}\n{then}\nlesson.remember(score_of, shared)")
    assert printed.count("Using your dot_score") == 1 and printed.endswith("mine\n")
    # After Restart and Run All, it is the same computation.
    assert "unchanged" in run_cell(f"{REMEMBERED}\nlesson.remember(score_of, shared)")


def test_mending_only_a_helper_is_enough(run_cell):
    run_cell("def factor(): return 2")
    run_cell(f"{RIGHT} * factor(){REMEMBERED}")
    assert "Using" not in run_cell("lesson.remember(score_of, shared)")
    assert "Using your" in run_cell("def factor(): return 1\nlesson.remember(score_of, shared)")


def test_code_that_cannot_be_replaced_in_place_gets_a_prompt(run_cell):
    run_cell(RIGHT + REMEMBERED)
    assert "rerun" not in run_cell(f"{RIGHT}  # the same\nlesson.remember(score_of, shared)")
    prompt = "rerun the cells from `lesson.use(dot_score)`"
    assert prompt in run_cell(f"{TALKS}\nlesson.remember(score_of, shared)")
    assert prompt not in run_cell(f"{REMEMBERED}\nlesson.remember(score_of, shared)")


def test_a_notebook_counts_only_the_exercises_of_its_edition(run_cell, monkeypatch):
    monkeypatch.setattr(find_lesson(4).exercises["masked_softmax"], "since", 2)
    assert "Total: 0/5" in run_cell("start('04_attention').progress()")
    assert "Total: 0/14" in run_cell("start('04_attention', edition=2).progress()")


BUILD = """
import keras

class Bag(keras.Model):
    def __init__(self, vocab_size):
        super().__init__()
        self.embed, self.out = keras.layers.Embedding(vocab_size, 8), keras.layers.Dense(vocab_size)

    def call(self, inputs):
        source, target = map(self.embed, inputs)
        return self.out(target + keras.ops.max(source, axis=1, keepdims=True))

def build(vocab_size):
    return Bag(vocab_size)
"""


@pytest.mark.full
@pytest.mark.parametrize("model", ["build", "'mine.py'"])
def test_a_model_of_ones_own_trains_again_when_its_class_changes(run_cell, tmp_path, model):
    def train(source):
        (tmp_path / "mine.py").write_text(source)
        run_cell(f"{source}\ncorpus = lesson.corpus('primer-mini')")
        return run_cell(f"lesson.train({model}, corpus, steps=1, eager=True)")

    first = train(BUILD)
    assert "step 1/1" in first and "word_order" in first  # a bag of words is warned of
    assert "unchanged" in train(BUILD)
    assert "step 1/1" in train(BUILD.replace("ops.max", "ops.min"))


def test_remember_recomputes_only_for_new_code_or_arguments(run_cell):
    run_cell("def scale(x): return 2 * x\ndef slow(n): print('ran'); return scale(np.arange(n))")
    assert run_cell("print(lesson.remember(slow, 2))") == "ran\n[0, 2]\n"
    assert "ran\n" not in run_cell("lesson.remember(slow, 2)")
    assert "ran\n" in run_cell("lesson.remember(slow, 3)")
    assert "[0, 3]" in run_cell("def scale(x): return 3 * x\nprint(lesson.remember(slow, 2))")


def fingerprint_of(source):
    namespace = {"__name__": "__main__"}
    exec(f"import functools, keras, tensorflow as tf\n{source}", namespace)
    return fingerprint(namespace["f"])


@pytest.mark.parametrize(
    "source",
    [
        "def f(x): return x + 1",
        "K = 1\ndef f(x): return [K for _ in x]",
        "def f(x, k=1): return f(x) + k",
        "@tf.function\ndef g(x): return x + 1\ndef f(x): return g(x)",
        "f = (lambda k: lambda x: x + k)(1)",
        "f = functools.partial(keras.ops.add, 1)",
        "class f(keras.layers.Layer):\n    def call(self, x): return super().call(x) + 1",
        "K = 1\ndef f():\n    class Inner: k = K\n    return Inner",
        "W = tf.constant([1.0])\ndef f(x): return W * x",
    ],
)
def test_a_fingerprint_follows_code_and_not_comments(source):
    assert fingerprint_of(source) == fingerprint_of(f"# a remark\n\n{source}  # another")
    assert fingerprint_of(source) != fingerprint_of(source.replace("1", "2"))


def test_a_fingerprint_follows_a_layers_weights():
    layer = keras.layers.Dense(2)
    layer.build((1, 2))
    before = fingerprint(layer)
    layer.bias.assign(np.ones(2))
    assert fingerprint(layer) != before
