"""Variants of the projects: each can be solved, and not by the public solution."""

import itertools

import keras_nlp
import numpy as np
import pytest
import tensorflow as tf

from seq2seq._common.errors import UserError
from seq2seq.course import start
from seq2seq.course.authoring.solved_run import run_lesson
from seq2seq.course.exercises.judge import answer_key, assess, judge
from seq2seq.course.exercises.observe import observe
from seq2seq.course.exercises.solutions import solved_source
from seq2seq.course.lessons import find_lesson, find_lessons
from seq2seq.course.variants import PUBLIC_SOLUTION, options, parsed, vary

PROJECTS = [lesson.number for lesson in find_lessons() if lesson.is_project]
SINGLE = [
    (project, f"{name}={value}")
    for project in PROJECTS
    for name, values in options(find_lesson(project)).items()
    for value in list(values)[1:]
]
ALL_AT_ONCE = [
    (project, ",".join(f"{name}={list(values)[-1]}" for name, values in offered.items()))
    for project in PROJECTS
    for offered in [options(find_lesson(project))]
]


def varied(project, variant):
    return vary(find_lesson(project), parsed(variant))


def solved(lesson):
    namespace = {"__name__": "__main__"}
    exec("import keras, numpy as np, tensorflow as tf\nfrom keras import ops", namespace)
    exec("PAD, BOS, EOS = 0, 2, 3", namespace)
    for exercise in lesson.exercises.values():
        exec(solved_source(exercise), namespace)
    return namespace


@pytest.mark.parametrize("project", PROJECTS)
def test_any_two_options_can_be_combined(project):
    singles = [variant for name, variant in SINGLE if name == project]
    for pair in itertools.combinations(singles, 2):
        lesson = varied(project, ",".join(pair))
        assert f'variant="{lesson.variant}"' in lesson.source.read_text("utf-8")
        assert lesson.exercise_ids == find_lesson(project).exercise_ids  # so it is still Python


@pytest.mark.slow
@pytest.mark.parametrize("project, variant", SINGLE + ALL_AT_ONCE)
def test_right_answers_pass_and_the_public_solution_fails(project, variant):
    lesson = varied(project, variant)
    ours, public = solved(lesson), solved(find_lesson(project))
    for name in filter(lesson.asked, lesson.exercises):
        exercise = lesson.exercises[name]
        key = answer_key(exercise, 7)
        for right in [ours[name], *exercise.alternatives]:
            verdict = judge(exercise, observe(exercise, right, 7, trusted=True), key)
            assert verdict.passed, (right.__name__, verdict.message)
        verdict = judge(exercise, observe(exercise, public[name], 7, trusted=True), key)
        assert (verdict.points, verdict.mistake) == (0, PUBLIC_SOLUTION), verdict
        for mistake, seen in key["mistakes"].items():
            assert seen.get("error", {}).get("type") not in ("NameError", "ValueError"), mistake


@pytest.mark.slow
@pytest.mark.parametrize("project, variant", ALL_AT_ONCE)
def test_the_other_milestones_stay_as_they_were(project, variant):
    lesson, public = varied(project, variant), solved(find_lesson(project))
    for name, exercise in lesson.exercises.items():
        assert lesson.asked(name) or assess(exercise, public[name], trusted=True).passed, name


@pytest.mark.slow
@pytest.mark.parametrize("project, variant", ALL_AT_ONCE)
def test_the_solved_notebook_runs(project, variant):
    assert run_lesson(varied(project, variant), reduced=True, timed=False).problems == []


def test_post_norm_with_gelu_is_keras_nlps_block():
    parts = varied("project_2", "norm=post,activation=gelu").exercises
    ours = parts["EncoderBlock"](parts["MultiHeadAttention"](8, 2), parts["FeedForward"](8, 12), 0)
    rng = np.random.default_rng(0)
    x, allowed = tf.constant(rng.normal(size=(2, 3, 8)), tf.float32), tf.ones((2, 1, 1, 3), bool)
    ours.call(x, allowed)
    theirs = keras_nlp.layers.TransformerEncoder(12, 2, activation="gelu", layer_norm_epsilon=1e-6)
    theirs.build((None, None, 8))
    ours.set_weights([rng.normal(size=weight.shape) for weight in ours.weights])
    kernels = theirs._self_attention_layer.weights[::2]
    for matrix, kernel in zip(ours.attention.get_weights(), kernels, strict=True):
        kernel.assign(matrix.reshape(kernel.shape))
    theirs._feedforward_intermediate_dense.set_weights(ours.feed_forward.get_weights()[:2])
    theirs._feedforward_output_dense.set_weights(ours.feed_forward.get_weights()[2:])
    theirs._self_attention_layer_norm.set_weights(ours.norms[0].get_weights())
    theirs._feedforward_layer_norm.set_weights(ours.norms[1].get_weights())
    np.testing.assert_allclose(ours.call(x, allowed), theirs.call(x), atol=1e-4)


def test_the_notebook_checks_by_its_variant(capsys):
    lesson = start("project_2_transformer", variant="activation=swiglu")
    lesson.check(solved(find_lesson("project_2"))["FeedForward"])
    said = " ".join(capsys.readouterr().out.split())
    assert "right for the public project" in said and "variant `activation=swiglu`" in said
    lesson.check(solved(varied("project_2", "activation=swiglu"))["FeedForward"])
    assert capsys.readouterr().out == "✓ FeedForward   1/1\n"


def test_the_standard_choices_are_no_variant():
    assert varied("project_2", "norm=pre") == find_lesson("project_2")


@pytest.mark.parametrize(
    "lesson, variant, cause",
    [
        ("project_2", "norms=post", "Did you mean 'norm'"),
        ("project_2", "norm=after", "Choose from: pre, post, branch"),
        ("project_2", "post", "Write a variant as"),
        ("04", "norm=post", "has no variants"),
    ],
)
def test_a_slip_is_named(lesson, variant, cause):
    with pytest.raises(UserError, match=cause):
        varied(lesson, variant)
