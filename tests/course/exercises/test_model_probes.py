"""A whole model is judged by its behaviour, and not by the layers that it is made of."""

import inspect
from types import SimpleNamespace

import keras
import pytest
from keras import ops

from seq2seq.course.exercises.judge import answer_key, judge
from seq2seq.course.exercises.observe import observe
from seq2seq.course.lessons import find_lesson


class Table(keras.Layer):
    """An embedding as project 1 teaches it."""

    def __init__(self, rows, units, initializer="uniform"):
        super().__init__()
        self.table = self.add_weight((rows, units), initializer)

    def call(self, ids):
        return ops.take(self.table, ids, axis=0)


@pytest.mark.full
@pytest.mark.parametrize(
    ("lesson", "name"),
    [
        ("04", "AttentionTranslator"),
        ("07", "DropoutTranslator"),
        ("08", "GNMTTranslator"),
        ("09", "ConvTranslator"),
        ("10", "TransformerTranslator"),
        ("11", "RNMTPlusTranslator"),
        ("12", "RecurrentDecoder"),
        ("20", "HubTranslator"),
    ],
)
def test_a_model_may_make_its_own_embedding_tables(lesson, name, monkeypatch):
    exercise = find_lesson(lesson).exercises[name]
    key = answer_key(exercise, mistakes=False)
    layers = SimpleNamespace(**vars(keras.layers) | {"Embedding": Table})
    monkeypatch.setattr(inspect.getmodule(exercise.reference), "layers", layers)
    verdict = judge(exercise, observe(exercise, exercise.reference, 0, trusted=True), key)
    assert verdict.passed, verdict.message
