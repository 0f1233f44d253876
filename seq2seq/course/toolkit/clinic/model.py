"""A post-norm Transformer whose masks and positions are inputs.

A run can then change them in plain NumPy, and all runs share one traced graph.
"""

from typing import Any, NamedTuple

import keras
import tensorflow as tf
from keras import layers, ops

from seq2seq.course.toolkit.transformer import DecoderLayer, EncoderLayer
from seq2seq.models.plain import skip_symbolic_builds

Tensor = Any

D_MODEL = 48
DROPOUT = 0.1


class Inputs(NamedTuple):
    source: Tensor  # [batch, source]
    decoder_input: Tensor  # [batch, target]
    source_mask: Tensor  # [batch, source]
    target_mask: Tensor  # [target, target]
    positions: Tensor  # [at least the longer of the two lengths, d_model]


class ClinicModel(keras.Model):
    """Maps `Inputs` to logits. It has one block on each side."""

    def __init__(self, source_vocab_size: int, target_vocab_size: int) -> None:
        super().__init__()
        self.source_embedding = self.add_weight((source_vocab_size, D_MODEL), "uniform")
        self.target_embedding = self.add_weight((target_vocab_size, D_MODEL), "uniform")
        self.encoder = EncoderLayer(D_MODEL, pre_norm=False, num_heads=2, dropout=DROPOUT)
        self.decoder = DecoderLayer(D_MODEL, pre_norm=False, num_heads=2, dropout=DROPOUT)
        self.to_logits = layers.Dense(target_vocab_size)
        skip_symbolic_builds(self)
        ids, mask = ops.ones((1, 1), "int32"), ops.ones((1, 1), "bool")
        self(Inputs(ids, ids, mask, mask, ops.zeros((1, D_MODEL))))  # which makes the weights

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        memory, y = self._memory_and_embedded_target(inputs)
        y = self.decoder(y, memory, inputs.target_mask, inputs.source_mask)
        return self.to_logits(y)  # [batch, target, vocabulary]

    def attention_weights(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Of the decoder's self-attention and cross-attention: [batch, heads, target, keys]."""
        memory, y = self._memory_and_embedded_target(inputs)
        block = self.decoder
        on_target = block.self_attention.attention_weights(y, y, inputs.target_mask)
        y = block.norms[0](y + block.self_attention(y, y, inputs.target_mask))
        source_mask = inputs.source_mask[:, None, None, :]
        return on_target, block.cross_attention.attention_weights(y, memory, source_mask)

    def _memory_and_embedded_target(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        x = _embed(self.source_embedding, inputs.source, inputs.positions)
        y = _embed(self.target_embedding, inputs.decoder_input, inputs.positions)
        return self.encoder(x, inputs.source_mask), y


def _embed(table: Tensor, ids: Tensor, positions: Tensor) -> Tensor:
    scaled = table * D_MODEL**0.5  # before the look-up, so that the table's gradient is not sparse
    return tf.gather(scaled, ids) + positions[: ops.shape(ids)[1]]
