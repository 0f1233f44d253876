"""Lesson 20's solutions, joined as in its notebook, against NumPy and the libraries themselves."""

import ast
import itertools
import re

import keras
import keras_hub
import numpy as np
import pytest
import sentencepiece
import tensorflow as tf

import seq2seq
from benchmarks.lesson_table import measure
from seq2seq.course.authoring.index import course_parts
from seq2seq.course.authoring.notebooks import build_notebook
from seq2seq.course.authoring.solved_run import run_lesson
from seq2seq.course.exercises.solutions import solved_source
from seq2seq.course.lessons import find_lesson

LESSON = find_lesson("20")
OURS = LESSON.module
PAIRS = [("Un chien court à l'école.", "A dog runs."), ("Été", "It is summer now."), ("Oui", "")]


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


@pytest.fixture(scope="module")
def proto():
    return OURS.learn_subwords([sentence for pair in PAIRS for sentence in pair], 50)


def test_it_is_studied_just_after_lesson_10():
    numbers = [lesson.number for part in course_parts().values() for lesson in part]
    assert numbers[numbers.index("10") :][:3] == ["10", "20", "project_2"]


def test_the_notebook_uses_nothing_of_ours_but_the_corpus_and_the_checks():
    cells = build_notebook(LESSON, "solved").cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    nodes = list(ast.walk(ast.parse(code)))
    imports = {ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)}
    ours = {line for line in imports if "seq2seq" in line}
    assert ours == {"import seq2seq", "from seq2seq.course import start"}
    attributes = {ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute)}
    used = {name for name in attributes if name.startswith(("lesson.", "seq2seq."))}
    assert used == {f"lesson.{name}" for name in ["corpus", "check", "use", "claim", "progress"]}
    row = measure(LESSON)
    assert row.written > (row.written + row.given) / 3


def test_both_tokenisers_and_the_checks_imitation_give_sentencepieces_ids(proto):
    tf_text = pytest.importorskip("tensorflow_text")
    sentences = [*(sentence for pair in PAIRS for sentence in pair), " two  spaces, 未知 "]
    expected = sentencepiece.SentencePieceProcessor(model_proto=proto).encode(sentences)
    tokenizers = [OURS.graph_tokenizer(proto, module) for module in (tf_text, None)]
    for tokenize in [*tokenizers, OURS.StandInTokenizer(proto).tokenize]:
        dataset = tf.data.Dataset.from_tensor_slices(sentences).map(tokenize)
        assert dataset.element_spec == tf.TensorSpec([None], "int32")
        assert [ids.tolist() for ids in dataset.as_numpy_iterator()] == expected


def test_fit_reports_each_bucketed_batchs_loss_per_real_token():
    rng = np.random.default_rng(0)
    french, english = (
        [" ".join(map(str, rng.integers(4, 9, rng.integers(1, 9)))) for _ in range(20)]
        for _ in range(2)
    )
    table = rng.normal(size=(9, 9))
    source, decoder_input = (keras.Input([None], dtype="int32") for _ in range(2))
    embedding = keras.layers.Embedding(9, 9, keras.initializers.Constant(table))
    model = keras.Model((source, decoder_input), embedding(decoder_input))
    OURS.compile_translator(model, 100, peak_rate=0.0)

    def to_example(*pair):
        return OURS.make_example(OURS.read_numbers, *pair)

    batches = OURS.bucketed_dataset(french, english, to_example, [4, 7], 4).cache()
    expected = []
    for (_, ids), target in batches.as_numpy_iterator():
        losses = -np.take_along_axis(log_softmax(table[ids]), target[..., None], axis=-1)
        expected.append(losses[target != 0].mean())
    assert any(np.any(target == 0) for _, target in batches)
    history = model.fit(batches, epochs=len(expected), steps_per_epoch=1, shuffle=False, verbose=0)
    np.testing.assert_allclose(history.history["loss"], expected, rtol=1e-4)


def test_a_wide_beam_finds_the_likeliest_translation_of_all():
    model = OURS.ScriptedModel(np.random.default_rng(0))
    log_probs = log_softmax(model.table)

    def score(sentence, ids):
        return log_probs[sentence, range(len(ids)), [OURS.START, *ids[:-1]], ids].sum()

    words = (each for n in range(4) for each in itertools.product(range(4, 9), repeat=n))
    candidates = [[*each, OURS.END] for each in words]
    best = [max(candidates, key=lambda ids, n=n: score(n, ids)) for n in range(3)]
    beam = keras_hub.samplers.BeamSampler(num_beams=160)
    found = OURS.generate_ids(model, tf.constant([[4], [5], [6]]), beam, 4)
    assert [row[row != 0].tolist() for row in found.numpy()] == best


def test_a_saved_model_keeps_its_own_settings_and_weights(proto, tmp_path):
    model = OURS.HubTranslator(31, d_model=12, d_ff=7, num_heads=2, depth=1, dropout=0.1)
    inputs = tf.constant([[5, 6, 3, 0]]), tf.constant([[2, 9]])
    expected = model(inputs)
    model.save(tmp_path / "translator.keras")
    (tmp_path / "subwords.model").write_bytes(proto)
    loaded, _ = OURS.load_translator(tmp_path, type(model))
    assert loaded.settings == model.settings
    np.testing.assert_array_equal(loaded(inputs), expected)


def test_after_stop_the_same_cell_continues_from_the_last_epoch(tmp_path):
    model, stop_at = OURS.Counter(), [8]

    def press_stop(batch, logs):
        if model.count.numpy() in stop_at:
            stop_at.clear()
            raise KeyboardInterrupt

    def cell():
        scores = keras.callbacks.LambdaCallback(
            on_train_batch_begin=press_stop,
            on_epoch_end=lambda epoch, logs: logs.update(val_bleu=float(epoch)),
        )
        callbacks = OURS.training_callbacks(scores, tmp_path, 3)
        batches = tf.data.Dataset.from_tensors(0.0).repeat()
        options = {"epochs": 4, "steps_per_epoch": 3, "shuffle": False, "verbose": 0}
        return model.fit(batches, callbacks=callbacks, **options).epoch

    with pytest.raises(KeyboardInterrupt):
        cell()
    assert (cell(), cell()) == ([2, 3], [])
    assert model.count.numpy() == 12
    curves = np.genfromtxt(tmp_path / "history.csv", delimiter=",", names=True)
    assert curves["epoch"].tolist() == [0, 1, 2, 3]


@pytest.mark.full
def test_the_model_file_that_the_lesson_describes_passes_seq2seq_check(tmp_path):
    text = "\n".join(cell.source for cell in build_notebook(LESSON).cells)
    (template,) = re.findall(r"```python\n(import keras\n.*?)```", text, re.DOTALL)
    model_file = tmp_path / "my_translator.py"
    solution = solved_source(OURS.HubTranslator)
    model_file.write_text(re.sub("# Copy your.*", lambda _: solution, template), "utf-8")
    others = {each.id: each.status for each in seq2seq.check(model_file) if each.status != "passed"}
    assert others.pop("learns", "skipped") == "skipped"  # which it is only on a slow processor
    assert others == {"step": "skipped"}


@pytest.mark.slow
def test_the_solved_notebook_runs_and_passes_without_tensorflow_text(tmp_path, monkeypatch):
    (tmp_path / "tensorflow_text.py").write_text("raise ModuleNotFoundError('tensorflow_text')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert run_lesson(LESSON, reduced=True, out=tmp_path).problems == []
    shown = (tmp_path / LESSON.name / "lesson.md").read_text("utf-8")
    assert "tensorflow-text is not installed" in shown
