"""Mistakes that no author listed, each made by editing a solution as a student might."""

import inspect

import pytest

from benchmarks.name_mistakes import define, edited
from seq2seq.course.exercises import diagnosis
from seq2seq.course.exercises.judge import answer_key, assess, judge
from seq2seq.course.exercises.observe import observe
from seq2seq.course.exercises.solutions import solved_source
from seq2seq.course.exercises.wrong_inputs import diagnose_inputs
from seq2seq.course.lessons import find_lesson


def changed(lesson, name, *edits):
    exercise = find_lesson(lesson).exercises[name]
    notebook = vars(inspect.getmodule(exercise.reference)) | {"__name__": "__main__"}
    return exercise, define(exercise, edited(solved_source(exercise), edits), notebook)


@pytest.mark.parametrize(
    "lesson, name, edit, said",
    [
        (
            22,
            "T5Translator",
            "ops.arange(start, end) ==> ops.arange(start, end) - (start > 0)",
            "In `decode`, you give `make_bias` a wrong `queries` (argument 2).",
        ),
        (
            22,
            "T5Translator",
            '"caches": caches, "length": end ==> "length": end',
            "you give `decoder_layers[0]` a wrong `cache['keys']` (argument 2).",
        ),
        (
            19,
            "llama_block",
            "norms[1] ==> norms[0]",
            "You never call `norms[1]`.",
        ),
        (
            19,
            "LanguageModel",
            "tokens, axis=0) ==> tokens, axis=0) * 10**0.5",
            "multiplied by 3.162, which here is the square root of the size of the last axis",
        ),
        (
            "project_2",
            "Transformer",
            "x = block(x, allowed, training=training) ==> x = self.encoder_norm(block(x, allowed))",
            "It is the output of `encoder_norm`, and should be the output of `encoder_blocks[0]`.",
        ),
        (
            "project_3",
            "GNMTCell",
            "return h, [h, c] ==> return h, [state[0], c]",
            "you return your argument `state[0]` unchanged",
        ),
    ],
)
def test_the_part_that_gets_a_wrong_input_is_named(lesson, name, edit, said):
    found = diagnose_inputs(*changed(lesson, name, edit), 0)
    assert found.basis == "part" and said in found.text


def test_calls_in_another_order_are_not_blamed():
    exercise, answer = changed(
        18,
        "drop_misaligned",
        "threshold = np ==> scores = score(pairs); threshold = np",
        "value > threshold ==> value > threshold + 10",
    )
    assert not assess(exercise, answer).passed
    assert diagnose_inputs(exercise, answer, 0) is None


def test_only_a_notebook_runs_the_answer_again_and_silently(capsys, monkeypatch):
    monkeypatch.setattr(diagnosis, "GENERATED_SECONDS", 0)
    edit = "tokens, axis=0) ==> tokens, axis=0) + 7; print('embedded')"
    exercise, answer = changed(19, "LanguageModel", edit)
    said = "you give `blocks[0]` a wrong `x` (argument 1). You are off by a constant: too large"
    assert said in assess(exercise, answer).message
    assert capsys.readouterr().out == "embedded\n"
    assert said not in judge(exercise, observe(exercise, answer), answer_key(exercise)).message


def test_a_hint_that_rests_on_one_false_statement_is_only_a_possible_cause():
    edit = "[repeats * len(real), len(synthetic)] ==> [repeats, 1]"
    verdict = assess(*changed(18, "train_with_back_translation", edit))
    assert verdict.basis == "possible"
    assert verdict.message.startswith("One possible cause: `mix` gives you only a few pairs.")


@pytest.mark.parametrize(
    "lesson, name, edit, said",
    [
        (6, "corpus_chrf", "len(expected) - n + 1 ==> len(expected)", "have k − n + 1 of them"),
        (6, "corpus_chrf", "len(expected) - n ==> len(reference) - n", "have k − n + 1 of them"),
        (4, "word_importance", "tape.watch(gates) ==> pass", "do you `tape.watch` the tensor"),
        (
            3,
            "language_model_gradients",
            "sum(h[:, t].T @ grad_logits[:, t] for t in range(time)) ==> h.T @ grad_logits",
            "`.T` reverses all the axes",
        ),
        (
            3,
            "language_model_gradients",
            "grad_logits @ V.T ==> grad_logits @ V",
            "On that line, `grad_logits` is [2, 5, 6], `V` is [4, 6]",
        ),
        (
            17,
            "ensemble_step",
            "- float(np.log(len(members))) ==> / len(members)",
            "you divide a logarithm",
        ),
    ],
)
def test_a_mistake_outside_a_layer_is_named(lesson, name, edit, said, monkeypatch):
    monkeypatch.setattr(diagnosis, "GENERATED_SECONDS", 60)  # on any processor
    assert said in assess(*changed(lesson, name, edit)).message


def test_a_number_that_is_too_small_does_not_get_the_hint_for_one_that_is_too_large():
    too_large = assess(*changed(19, "LoRA", "inputs**-0.5 ==> inputs**0.5"))
    too_small = assess(*changed(19, "LoRA", "inputs**-0.5 ==> 1 / inputs"))
    assert "far too large" in too_large.message
    assert "too large" not in too_small.message and "its deviation is 0.00" in too_small.message
