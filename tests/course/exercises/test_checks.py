"""What a student is told, for answers written as students write them."""

import inspect
import linecache
import re

import numpy as np
import pytest
from keras import ops

from seq2seq.course import exercise
from seq2seq.course.exercises.generated.mistakes import edits_of, generate_mistakes
from seq2seq.course.exercises.generated.solution import Solution
from seq2seq.course.exercises.judge import answer_key, assess, judge
from seq2seq.course.exercises.observe import observe
from seq2seq.course.exercises.solutions import blank_source
from seq2seq.course.exercises.symptoms import symptom
from seq2seq.course.exercises.values import difference, plain
from seq2seq.course.lessons import find_lesson, find_lessons


def written(source, name):
    """An answer from a cell, whose lines can be looked up as a notebook's can."""
    linecache.cache["<cell>"] = (len(source), None, source.splitlines(keepends=True), "<cell>")
    namespace = {"__name__": "__main__"}
    exec("import keras, numpy as np, tensorflow as tf; from keras import ops", namespace)
    exec(compile(source, "<cell>", "exec"), namespace)
    return namespace[name]


def verdict(body, before="", lesson=4, name="masked_softmax"):
    exercise = find_lesson(lesson).exercises[name]
    source = f"{before}def {name}{inspect.signature(exercise.reference)}:\n    {body}\n"
    return assess(exercise, written(source, name))


@pytest.mark.parametrize(
    "body",
    [
        "return tf.nn.softmax(tf.where(mask, scores, -np.inf))",
        "return ops.softmax(scores - 1e9 * (1 - ops.cast(mask, 'float32')))",
        "return keras.layers.Softmax()(scores, mask=mask)",
        "s = ops.where(mask, scores, -1e9); return ops.softmax(s - tf.stop_gradient(s[:, :1]))",
    ],
)
def test_right_answers_pass_without_advice(body):
    result = verdict(body)
    assert (result.status, result.points, result.advice) == ("passed", 2, None)


@pytest.mark.parametrize(
    "body",
    [
        "return tf.nn.softmax(np.where(mask, scores, -np.inf)).numpy()",
        "return ops.softmax(tf.where(mask, scores, tf.fill([mask.shape[0], 1], -1e9)))",
        "return ops.softmax(ops.where(mask, (scores + np.array(scores)) / 2, -1e9))",
    ],
)
def test_a_right_answer_that_cannot_be_traced_passes_with_advice(body):
    result = verdict(body)
    assert result.passed and "tf.function" in result.advice and body in result.advice


@pytest.mark.parametrize(
    "body, mistake",
    [
        ("return tf.where(mask, tf.nn.softmax(scores), 0)", "mask_after_softmax"),
        ("return tf.nn.softmax(tf.where(mask, -1e12, scores))", "inverted_mask"),
        ("return tf.nn.softmax(np.where(mask, scores, 0))", "zeroed_scores"),
        ("e = np.exp(scores) * np.array(mask); return e / e.sum(1, keepdims=True)", "overflows"),
        ("return ops.softmax(scores + tf.where(mask, 0.0, -1e3))", "penalty_too_small"),
        (
            "e = ops.where(mask, ops.exp(scores - ops.max(scores, 1, True)), 0)\n"
            "    return e / ops.sum(e, 1, True)",
            "padding_sets_the_scale",
        ),
    ],
)
def test_a_known_mistake_is_named_however_it_is_spelled(body, mistake, capfd):
    result = verdict(body)
    assert (result.status, result.points) == ("failed", 0)
    assert result.mistake == mistake
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "body", ["ops.softmax(scores) * mask", "ops.softmax(scores + ~mask * -1e9)"]
)
def test_multiplying_by_a_boolean_tensor_is_explained(body):
    assert "makes the product boolean" in verdict(f"return {body}").message


def test_an_unknown_mistake_shows_the_first_difference():
    result = verdict("return ops.softmax(ops.where(mask, 2 * scores, -1e9))")
    assert result.mistake is None
    assert "The weights:" in result.message and "shape [batch=4, source=6]" in result.message


@pytest.mark.parametrize(
    "body, said",
    [
        ("return tf.stop_gradient(ops.einsum('bs,bsw->bw', weights, values))", "reaches `weights`"),
        ("return ops.einsum('bs,bsw->bw', weights, tf.stop_gradient(values))", "reaches `values`"),
        (
            "w = (weights + tf.stop_gradient(weights)) / 2\n"
            "    return ops.sum(ops.reshape(w, (w.shape[0], -1, 1)) * values, 1)",
            "part of the gradient for `weights`",
        ),
    ],
)
def test_right_values_through_which_nothing_can_learn_fail(body, said):
    result = verdict(body, name="context_vector")
    assert result.status == "failed" and said in result.message


def test_a_random_function_may_draw_another_mask_but_must_pass_a_gradient_on():
    mask = "ops.cast(tf.random.stateless_uniform(ops.shape(x), seed) < 1 - rate, 'float32')"
    right = f"x * {mask} / (1 - rate)"
    assert verdict(f"return {right}", lesson=7, name="standard_dropout").passed
    cut = verdict(f"return ops.stop_gradient({right})", lesson=7, name="standard_dropout")
    assert "no gradient reaches `x`" in cut.message


@pytest.mark.parametrize(
    "lesson, name, body, said",
    [
        (8, "length_penalty", "return np.power(length / 6 + 5, alpha)", "a bracket is missing"),
        (
            6,
            "corpus_perplexity",
            "return np.exp(-np.sum(log_probs * mask))",
            "a sum in place of a mean",
        ),
        (9, "glu", "a, b = tf.split(x, 2, 2); return a * tf.tanh(b)", "tanh in place of a sigmoid"),
        (
            3,
            "rnn_step_backward",
            "a = grad_h * (1 - h * h); return a @ U.T, x.reshape(5, 3) @ a, h_before.T @ a",
            "a reshape is used in place of a transpose",
        ),
    ],
)
def test_a_mistake_that_no_author_listed_is_named(lesson, name, body, said):
    result = verdict(body, lesson=lesson, name=name)
    assert (result.basis, result.mistake) == ("generated", None) and said in result.message


def test_naming_a_mistake_shows_no_line_of_the_solution():
    result = verdict("return np.power(length / 6 + 5, alpha)", lesson=8, name="length_penalty")
    assert "a bracket is missing or misplaced." in result.message
    assert "alpha" not in result.message


@pytest.mark.quick_cases("04_*")
@pytest.mark.parametrize("lesson", find_lessons(), ids=lambda lesson: lesson.name)
def test_a_generated_mistake_quotes_only_names_that_the_student_was_given(lesson):
    for each in lesson.exercises.values():
        solution, given = Solution(each), set(re.findall(r"\w+", blank_source(each)))
        all_alike = {name: {0} for name in re.findall(r"\w+", solution.source)}
        edits = list(edits_of(solution, all_alike.copy))
        faults = " ".join(edit.fault + solution.method(edit) for edit in edits)
        quoted = re.findall(r"[^\W\d]\w*", " ".join(re.findall("`(.*?)`", faults)))
        assert edits and set(quoted) <= given
        assert not re.search(r"[=*@_]|\w\(", re.sub("`.*?`", "", faults))


def test_a_mistake_that_would_never_end_is_stopped():
    merge_pair = find_lesson(1).exercises["merge_pair"]
    mistakes = generate_mistakes(merge_pair)
    endless = next(each for each in mistakes if " i = size\n" in each.source)
    with pytest.raises(StopIteration):
        endless.answer(merge_pair)(("a", "b", "c"), ("x", "y"))


@pytest.mark.full
def test_so_is_one_in_a_loop_of_tensorflows():
    translator = find_lesson("project_3").exercises["DeepTranslator"]
    endless = next(each for each in generate_mistakes(translator) if "(t + 0," in each.source)
    observed = observe(translator, endless.answer(translator), trusted=True)
    assert not judge(translator, observed, answer_key(translator, mistakes=False)).passed


@pytest.mark.parametrize(
    "lesson, name, body, said",
    [
        (4, "dot_score", "return tf.linalg.matvec(keys, query) / 5", "the size of the source axis"),
        (4, "dot_score", "return tf.linalg.matvec(keys, query[0])", "the first sentence only"),
        (4, "context_vector", "return ops.max(values, 1) + 1", "never uses `weights`"),
        (
            2,
            "final_state",
            "return ops.where(mask[:, -1:], states[:, -1], 7)",
            "for sentences with padding",
        ),
    ],
)
def test_where_nothing_matches_the_message_says_what_can_be_seen(lesson, name, body, said):
    assert said in verdict(body, lesson=lesson, name=name).message


RIGHT = np.random.default_rng(0).normal(size=(3, 4, 4))


@pytest.mark.parametrize(
    "got, expected, said",
    [
        (RIGHT * 7, RIGHT, "multiplied by 7"),
        (RIGHT - 0.25, RIGHT, "too small by 0.25"),
        (-RIGHT, RIGHT, "the negative"),
        (RIGHT.swapaxes(1, 2), RIGHT, "transposed"),
        (RIGHT[::-1], RIGHT, "reverse order along axis 0"),
        (np.roll(RIGHT, 1, axis=1), RIGHT, "one place too late along axis 1"),
        (RIGHT.T.reshape(RIGHT.shape), RIGHT, "wrong places"),
        (RIGHT * [[[2]], [[3]], [[4]]], RIGHT, "factor that is the same along axis 1 and axis 2"),
        (np.maximum(RIGHT, 0), RIGHT, "where the right value is negative"),
        (np.where(RIGHT > 0, np.nan, RIGHT), RIGHT, "NaN"),
        (RIGHT < 0, RIGHT > 0, "True and False swapped"),
        (RIGHT[..., None], RIGHT, "size 1 is left over"),
        ([4, 5], [4, 5, 3], "missing at the end"),
        ([["a<sep>b", "c"]], [["a <sep> b", "c"]], "spaces"),
        (3, 4, "too small by 1"),
        (np.ones((1, 4, 4), bool), np.tri(4, dtype=bool)[None], "has no triangle"),
        (np.tri(4, k=1, dtype=bool), np.tri(4, dtype=bool), "some later positions"),
    ],
)
def test_a_pattern_in_the_values_is_described(got, expected, said):
    assert said in symptom(plain(got), plain(expected), 1e-4, {})


def test_no_pattern_is_seen_in_unrelated_values():
    for seed in range(50):
        got, expected = np.random.default_rng(seed).normal(size=(2, 3, 4, 5))
        assert symptom(plain(got), plain(expected), 1e-4, {}) is None
        assert symptom(plain(got[0, 0]), plain(expected[0, 0]), 1e-4, {}) is None


@pytest.mark.parametrize("body", ["scores[~mask] = -1e9", "scores[:, 0] = 0", "scores[0] -= 1"])
def test_assigning_to_a_tensor_is_explained(body):
    message = verdict(body).message
    assert "Tensors cannot be assigned to" in message and body in message


@pytest.mark.parametrize(
    "body",
    [
        "raise NotImplementedError  # replace\n    return ops.softmax(scores)",
        "weights = ops.softmax(scores)\n    raise NotImplementedError()",
    ],
)
def test_code_beside_the_stubs_raise_is_told_so(body):
    result = verdict(body)
    assert result.status == "failed" and "Delete that line" in result.message


@pytest.mark.parametrize(
    "body, changed",
    [
        ("x /= 2; return x", "x"),
        ("rows[0].sort(); return x / 2", "rows"),
        ("rows.pop(); return x / 2", "rows"),
        ("x = x.copy(); x /= 2; rows = sorted(rows); return x", None),
        ("rows[0] = x / 2; return rows", None),  # the caller is given the updated list
    ],
)
def test_right_values_fail_if_the_callers_data_is_changed(body, changed):
    @exercise()
    def halve(x, rows):
        return x / 2

    @halve.probe
    def _(answer, rng):
        result = answer(rng.normal(size=3), [[2, 1], [3]])
        return {"the half": result[0] if isinstance(result, list) else result}

    result = assess(halve, written(f"def halve(x, rows): {body}", "halve"))
    assert result.passed == (changed is None)
    assert result.passed or f"changes its argument `{changed}`" in result.message


def test_a_false_statement_is_shown_with_its_number():
    mask = "ops.cast(tf.random.stateless_uniform(ops.shape(x), seed) >= 0.9, 'float32')"
    body = f"return x * {mask} / (1 - rate) if rate else x"
    message = verdict(body, lesson=7, name="standard_dropout").message
    assert re.search(r"near `rate`. It is 0\.(89|9)\d*, and should be between 0\.", message)
    assert "False" not in message


@pytest.mark.parametrize(
    "triangle, said",
    [
        ("np.tri(tokens.shape[1], dtype=bool)", "NumPy and `if` cannot read it"),
        ("ops.tri(ops.shape(tokens)[1], dtype='bool')", "`ops.tri` fails on a symbolic size"),
    ],
)
def test_a_milestone_that_cannot_run_in_a_graph_fails_with_the_reason(triangle, said):
    body = f"real = (tokens != 0)[:, None, None]\n    return real & {triangle} if causal else real"
    result = verdict(body, lesson="project_2", name="attention_mask")
    assert not result.passed and said in result.message and triangle in result.message


@pytest.mark.parametrize(
    "last, said",
    [
        ("norms[1](x) + feed_forward(norms[1](x))", "adds the normalised input"),
        ("norms[1](x + feed_forward(x))", "(post-norm)"),
        ("feed_forward(norms[1](x))", "a residual connection is missing"),
    ],
)
def test_a_blocks_mistake_is_named_by_its_kind_and_its_axes_by_their_meaning(last, said):
    lines = [
        "(q, k, v, o), h = projections, norms[0](x)",
        "keys = ops.concatenate([past[0], rotate(k(h))], 2)",
        "values = ops.concatenate([past[1], v(h)], 2)",
        "x = x + o(attend(rotate(q(h)), keys, values))",
        f"return {last}, (keys, values)",
    ]
    message = verdict("\n    ".join(lines), lesson=19, name="llama_block").message
    assert said in message and "[batch=2, time=5, d_model=10]" in message


def test_a_librarys_not_implemented_error_is_not_taken_for_the_stubs():
    assert verdict("return keras.Layer().call(scores)").status == "error"


@pytest.mark.parametrize("body", ["pass", "...", '"""Later."""', "raise NotImplementedError"])
def test_a_blank_answer_is_missing(body):
    assert verdict(body).status == "missing"


def test_a_forgotten_return_and_a_wrong_shape_are_said_in_words():
    assert "`return` missing" in verdict("ops.softmax(scores)").message
    assert "shape [6, 4]; expected shape [4, 6]" in verdict("return tf.transpose(scores)").message


def test_an_exception_is_shown_at_the_students_own_line():
    result = verdict("return helper(scores)", "def helper(x):\n    return ops.matmul(x, x)\n")
    assert result.status == "error"
    assert "line 2, in helper:\n    return ops.matmul(x, x)" in result.message
    assert verdict("raise SystemExit").status == "error"


@pytest.mark.parametrize(
    "before",
    [
        "from seq2seq.layers.attention import masked_softmax as theirs\n",
        "import seq2seq.layers.attention as a\ntheirs = lambda *x: a.masked_softmax(*x)\n",
        "from seq2seq.course.lessons import find_lesson\n"
        "theirs = find_lesson(4).exercises['masked_softmax']\n",
    ],
)
def test_the_courses_own_version_earns_nothing(before):
    result = verdict("return theirs(scores, mask)", before)
    assert result.points == 0 and "course's own version" in result.message


def test_a_ban_covers_the_library_call_but_not_a_namesake_or_the_probes_helper():
    @exercise(banned=["softmax"])
    def peak(x, normalise):
        return ops.max(normalise(x))

    @peak.probe
    def _(answer, rng):
        return {"the peak": answer(ops.array(rng.normal(size=5)), lambda x: ops.softmax(x))}

    def judged(source):
        return assess(peak, written(source, "peak"))

    assert "bans" in judged("def peak(x, f): return ops.max(ops.softmax(x))").message
    assert judged("def peak(x, f): return ops.max(f(x))").passed
    own = "def softmax(x): return np.exp(x) / np.exp(x).sum()\n"
    assert judged(own + "def peak(x, f): return softmax(x).max()").passed


@pytest.mark.parametrize(
    "got, expected, agree",
    [
        ([[1, 2], [3, 4]], np.array([[1, 2], [3, 4]]), True),
        (({"b": 1, "a": 2}, {"x", "y"}), [{"a": 2, "b": 1}, {"y", "x"}], True),
        (1, 1.0, True),
        (np.ones(3), np.ones(3, bool), False),
        (np.ones(3), np.ones(3, int), False),
        (np.ones((3, 1)), np.ones(3), False),
        ([np.nan], [1.0], False),
        ([100_001], [100_000], False),
        ([[1], [2, 3]], [[1], [2, 4]], False),
        (np.ones(10**6), np.ones(3), False),
        (object(), 1.0, False),
    ],
)
def test_values_are_compared_by_content_shape_and_kind(got, expected, agree):
    assert (difference(plain(got), plain(expected), 1e-4) is None) == agree
