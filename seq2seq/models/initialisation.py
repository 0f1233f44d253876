"""The settings that change how a model starts: `uniform_init` and `init_gain`.

A recurrent cell gives outputs several times smaller than an embedding. Where the previous word and
the source meet in one gate, the word drowns the source, and attention is slow to be learned.
Larger matrices, with a small `embedding_gain`, put the two on a par.
"""

import keras

from seq2seq.config import ModelConfig
from seq2seq.decoders.recurrent import AttendThenStep
from seq2seq.layers.attention import Attention
from seq2seq.layers.linear import Embedding


def initialise(model: keras.Model, config: ModelConfig) -> None:
    """Change the weights of a model that has just been built."""
    if limit := config.uniform_init:  # as the recurrent papers do
        for weight in _matrices(model):
            weight.assign(keras.initializers.RandomUniform(-limit, limit)(weight.shape))
    if config.init_gain != 1:
        for weight in _amplified(model):
            weight.assign(config.init_gain * weight)


def _matrices(layer: keras.Layer) -> list[keras.Variable]:
    return [weight for weight in layer.trainable_weights if len(weight.shape) >= 2]


def _amplified(model: keras.Model) -> list[keras.Variable]:
    """Every matrix but those in which a gain would do harm."""
    spared = [w for w in model.weights if w.name == "recurrent"]  # it would compound over time
    for layer in model._flatten_layers():
        if isinstance(layer, Attention | Embedding):  # scores would saturate; words have their own
            spared += layer.weights
        elif isinstance(layer, AttendThenStep):  # this reads the previous word, not the source
            spared.append(layer.cell.kernel)
    return [w for w in _matrices(model) if not any(w is other for other in spared)]
