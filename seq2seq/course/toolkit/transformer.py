"""Lesson 10's Transformer, for lessons that need a given model."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from keras import layers, ops

from seq2seq.data.tokenizers import PAD_ID
from seq2seq.models.plain import make_weights

Tensor = Any


def sinusoids(length: Tensor, d_model: int) -> Tensor:
    """The positional encodings, [length, d_model]. Sines and cosines alternate."""
    positions = ops.arange(length, dtype="float32")
    frequencies = 10000.0 ** (-ops.arange(0, d_model, 2, dtype="float32") / d_model)
    angles = positions[:, None] * frequencies  # [length, d_model / 2]
    return ops.reshape(ops.stack([ops.sin(angles), ops.cos(angles)], axis=-1), (-1, d_model))


def causal_mask(length: Tensor) -> Tensor:
    """Boolean [query, key]: True at the query's own position, and at all earlier ones."""
    positions = ops.arange(length, dtype="int32")
    return positions[None, :] <= positions[:, None]


class MultiHeadAttentionLayer(keras.Layer):
    """`layer(x, memory, mask)` gives the output, [batch, queries, d_model].

    The mask broadcasts to [batch, heads, queries, keys], and is True where attending is allowed.
    """

    def __init__(self, d_model: int, num_heads: int = 4) -> None:
        super().__init__()
        self.d_model = d_model
        self.num_heads = num_heads
        self.d_k = d_model // num_heads
        self.query = layers.Dense(d_model)
        self.key = layers.Dense(d_model)
        self.value = layers.Dense(d_model)
        self.out = layers.Dense(d_model)

    def attention_weights(self, x: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        """[batch, heads, queries, keys]"""
        query = self._split_heads(self.query(x))  # [batch, heads, queries, d_k]
        keys = self._split_heads(self.key(memory))  # [batch, heads, keys, d_k]
        scores = tf.matmul(query, keys, transpose_b=True) / self.d_k**0.5
        return tf.nn.softmax(tf.where(mask, scores, -1e9))

    def call(self, x: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        weights = self.attention_weights(x, memory, mask)
        values = self._split_heads(self.value(memory))  # [batch, heads, keys, d_k]
        context = tf.transpose(weights @ values, (0, 2, 1, 3))  # [batch, queries, heads, d_k]
        batch, queries, _ = ops.shape(x)
        return self.out(tf.reshape(context, (batch, queries, self.d_model)))

    def _split_heads(self, x: Tensor) -> Tensor:
        batch, time, _ = ops.shape(x)
        x = tf.reshape(x, (batch, time, self.num_heads, self.d_k))
        return tf.transpose(x, (0, 2, 1, 3))


class EncoderLayer(keras.Layer):
    """One encoder block. `layer(x, source_mask)` keeps the shape [batch, source, d_model].

    `d_ff` is twice `d_model` by default. Without `pre_norm`, each norm follows its residual sum.
    """

    def __init__(
        self,
        d_model: int,
        *,
        pre_norm: bool = True,
        num_heads: int = 4,
        d_ff: int | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.pre_norm = pre_norm
        self.self_attention = MultiHeadAttentionLayer(d_model, num_heads)
        self.feed_forward = _FeedForward(d_model, d_ff or 2 * d_model)
        self.norms = [layers.LayerNormalization() for _ in range(2)]
        self.dropout = layers.Dropout(dropout)

    def call(self, x: Tensor, source_mask: Tensor) -> Tensor:
        mask = source_mask[:, None, None, :]
        x = _sublayer(self, x, self.norms[0], lambda y: self.self_attention(y, y, mask))
        return _sublayer(self, x, self.norms[1], self.feed_forward)


class DecoderLayer(keras.Layer):
    """One decoder block, called as `layer(x, memory, causal, source_mask)`.

    Its arguments are those of `EncoderLayer`. `causal` comes from `causal_mask`.
    """

    def __init__(
        self,
        d_model: int,
        *,
        pre_norm: bool = True,
        num_heads: int = 4,
        d_ff: int | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.pre_norm = pre_norm
        self.self_attention = MultiHeadAttentionLayer(d_model, num_heads)
        self.cross_attention = MultiHeadAttentionLayer(d_model, num_heads)
        self.feed_forward = _FeedForward(d_model, d_ff or 2 * d_model)
        self.norms = [layers.LayerNormalization() for _ in range(3)]
        self.dropout = layers.Dropout(dropout)

    def call(self, x: Tensor, memory: Tensor, causal: Tensor, source_mask: Tensor) -> Tensor:
        mask = source_mask[:, None, None, :]
        x = _sublayer(self, x, self.norms[0], lambda y: self.self_attention(y, y, causal))
        x = _sublayer(self, x, self.norms[1], lambda y: self.cross_attention(y, memory, mask))
        return _sublayer(self, x, self.norms[2], self.feed_forward)


class _FeedForward(keras.Layer):
    def __init__(self, d_model: int, d_ff: int) -> None:
        super().__init__()
        self.hidden = layers.Dense(d_ff, "relu")
        self.out = layers.Dense(d_model)

    def call(self, x: Tensor) -> Tensor:
        return self.out(self.hidden(x))


def _sublayer(
    block: EncoderLayer | DecoderLayer,
    x: Tensor,
    norm: keras.Layer,
    transform: Callable[[Tensor], Tensor],
) -> Tensor:
    if block.pre_norm:
        return x + block.dropout(transform(norm(x)))
    return norm(x + block.dropout(transform(x)))


class Transformer(keras.Model):
    """Maps `(source, decoder_input)` to logits. It has its weights as soon as it is made.

    `depth` is the number of blocks on each side. `options` go to `EncoderLayer` and `DecoderLayer`.
    """

    def __init__(
        self,
        vocab_size: int,
        d_model: int = 64,
        depth: int = 2,
        *,
        pre_norm: bool = True,
        **options: Any,
    ) -> None:
        super().__init__()
        self.d_model = d_model
        options["pre_norm"] = pre_norm
        self.source_embedding = layers.Embedding(vocab_size, d_model)
        self.target_embedding = layers.Embedding(vocab_size, d_model)
        self.encoder_layers = [EncoderLayer(d_model, **options) for _ in range(depth)]
        self.decoder_layers = [DecoderLayer(d_model, **options) for _ in range(depth)]
        # A post-norm block has already normalised its output.
        last_norm = layers.LayerNormalization if pre_norm else layers.Identity
        self.encoder_norm = last_norm()
        self.decoder_norm = last_norm()
        self.to_logits = layers.Dense(vocab_size)
        make_weights(self)

    def call(self, inputs: tuple[Tensor, Tensor]) -> Tensor:
        source, decoder_input = inputs
        source_mask = source != PAD_ID  # [batch, source]
        x = self._embed(self.source_embedding, source)
        for layer in self.encoder_layers:
            x = layer(x, source_mask)
        memory = self.encoder_norm(x)  # [batch, source, d_model]

        causal = causal_mask(ops.shape(decoder_input)[1])  # [target, target]
        y = self._embed(self.target_embedding, decoder_input)
        for layer in self.decoder_layers:
            y = layer(y, memory, causal, source_mask)
        return self.to_logits(self.decoder_norm(y))  # [batch, target, vocab_size]

    def _embed(self, embedding: keras.Layer, ids: Tensor) -> Tensor:
        return embedding(ids) * self.d_model**0.5 + sinusoids(ops.shape(ids)[1], self.d_model)
