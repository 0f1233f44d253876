"""Probes and known mistakes of the layers with weights, and of the masks."""

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq.course import normal
from seq2seq.course.exercises.findings import IN_A_GRAPH, Finding

from . import (
    FeedForward,
    MultiHeadAttention,
    SharedEmbedding,
    attention_mask,
)
from .probing import (
    HEADS,
    HIDDEN,
    VOCABULARY,
    WIDTH,
    all_differ,
    own_weights,
    scramble,
    sentences,
    starts_at,
    traces,
)


@FeedForward.probe
def _(answer, rng):
    names, layer, wide = ["w1", "b1", "w2", "b2"], answer(WIDTH, HIDDEN), answer(64, 256)
    seen = {"the trainable weights that `__init__` makes": own_weights(layer, names)}
    if own_weights(layer, names) != "w1 [8, 12], b1 [12], w2 [12, 8], b2 [8]":
        return seen
    deviation = 0.5 * (2 / (64 + 256)) ** 0.5
    seen["the matrices start at half of Glorot's size"] = starts_at(deviation, wide.w1, wide.w2)
    seen["the biases start at zero"] = not (wide.b1.numpy().any() or wide.b2.numpy().any())
    scramble(rng, *(getattr(layer, name) for name in names))
    x = normal(rng, 2, 3, WIDTH)
    return seen | {"the output": layer(x), IN_A_GRAPH: traces(layer.call, x)}


@FeedForward.mistake("No optimizer would find these weights. Did you make them with `add_weight`?")
class PlainTensors(FeedForward.reference):
    def __init__(self, width, hidden):
        keras.Layer.__init__(self)
        self.w1, self.w2 = tf.ones((width, hidden)), tf.ones((hidden, width))
        self.b1, self.b2 = tf.zeros(hidden), tf.zeros(width)


@FeedForward.mistake(
    "The matrices start at another size. Half the standard deviation is how much of the variance?"
)
class FullGlorot(FeedForward.reference):
    def __init__(self, width, hidden):
        super().__init__(width, hidden)
        self.w1.assign(2 * self.w1)


@FeedForward.mistake("Two linear maps in a row are one linear map. What goes between them?")
class NoRelu(FeedForward.reference):
    def call(self, x):
        return (x @ self.w1 + self.b1) @ self.w2 + self.b2


@FeedForward.mistake("Your output is never negative. How many relus are there?")
class ReluTwice(FeedForward.reference):
    def call(self, x):
        return ops.relu(super().call(x))


@FeedForward.mistake("The first bias cannot move the relu's threshold. Is it inside the bracket?")
class BiasOutside(FeedForward.reference):
    def call(self, x):
        return (ops.relu(x @ self.w1) + self.b1) @ self.w2 + self.b2


@FeedForward.alternative
class FeedForwardByEinsum(keras.layers.Layer):
    def __init__(self, width, hidden):
        super().__init__()
        spread = (0.5 / (width + hidden)) ** 0.5
        for n, shape in (("1", (width, hidden)), ("2", (hidden, width))):
            start = keras.initializers.RandomNormal(stddev=spread)
            setattr(self, "b" + n, self.add_weight(shape=shape[1:], initializer="zeros"))
            setattr(self, "w" + n, self.add_weight(shape=shape, initializer=start))

    def call(self, x):
        x = tf.maximum(tf.einsum("btw,wh->bth", x, self.w1) + self.b1, 0)
        return tf.einsum("bth,hw->btw", x, self.w2) + self.b2


@SharedEmbedding.probe
def _(answer, rng):
    layer = answer(VOCABULARY, WIDTH)
    seen = {"the trainable weight that `__init__` makes": own_weights(layer, ["table"])}
    if own_weights(layer, ["table"]) != "table [11, 8]":
        return seen
    seen["the table starts at 1 / √width"] = starts_at(1 / 8, answer(200, 64).table)
    scramble(rng, layer.table)
    tokens, start, x = sentences(rng, 5, 3), tf.constant(4), normal(rng, 2, 3, WIDTH)
    seen["the embeddings"] = layer(tokens)
    seen["the embeddings from position 4 on"] = layer(tokens, start=start)
    signs = np.resize([1, -1], WIDTH).astype("float32")
    seen["the logits, where every second feature of x is 0"] = layer.logits(x * (signs + 1) / 2)
    with tf.GradientTape() as tape:
        logits = layer.logits(x)
    forms = [(x * s).numpy() @ layer.table.numpy().T for s in (1, signs)]
    gaps = [np.abs(logits - form).max() for form in forms]
    seen["the logits are x·tableᵀ, with or without the signs"] = Finding(
        min(gaps) < 5e-3,
        "They differ from the first by up to {:.3g}, and from the second by {:.3g}.".format(*gaps),
    )
    seen["the logits give the table a gradient"] = tape.gradient(logits, layer.table) is not None
    seen["the number of trainable weights"] = len(layer.trainable_weights)
    seen[IN_A_GRAPH] = traces(lambda t, s: layer.logits(layer.call(t, start=s)), tokens, start)
    return seen


@SharedEmbedding.mistake("The positions drown your words. What is a looked-up row multiplied by?")
class UnscaledWords(SharedEmbedding.reference):
    def call(self, tokens, start=0):
        return super().call(tokens, start) - tf.gather(self.table, tokens) * (self.width**0.5 - 1)


@SharedEmbedding.mistake("The sinusoids are √width times too large. Is there a bracket too many?")
class ScaledPositions(SharedEmbedding.reference):
    def call(self, tokens, start=0):
        words = tf.gather(self.table, tokens)
        return (super().call(tokens, start) - words * (self.width**0.5 - 1)) * self.width**0.5


@SharedEmbedding.mistake("All your sines come before the cosines. Which columns hold cosines?")
class SinesFirst(SharedEmbedding.reference):
    def call(self, tokens, start=0):
        words = tf.gather(self.table, tokens) * self.width**0.5
        table = super().call(tokens, start) - words
        return words + tf.concat([table[..., ::2], table[..., 1::2]], axis=-1)


@SharedEmbedding.mistake("Your positions always begin at 0. Where do you use `start`?")
class IgnoresStart(SharedEmbedding.reference):
    def call(self, tokens, start=0):
        return super().call(tokens)


@SharedEmbedding.mistake("Those are probabilities. Who applies the softmax: you, or the loss?")
class Probabilities(SharedEmbedding.reference):
    def logits(self, x):
        return ops.softmax(super().logits(x))


@SharedEmbedding.alternative
class EmbeddingByPhase(keras.Layer):
    def __init__(self, vocab_size, width):
        super().__init__()
        limit, column = (3 / width) ** 0.5, np.arange(width, dtype="float32")
        start = keras.initializers.RandomUniform(-limit, limit)
        self.table = self.add_weight(shape=(vocab_size, width), initializer=start)
        self.speed, self.odd = 10000 ** (-(column // 2 * 2) / width), column % 2

    def call(self, tokens, start=0):
        place = tf.cast(tf.range(start, start + tf.shape(tokens)[1]), tf.float32)[:, None]
        waves = tf.sin(place * self.speed + self.odd * np.pi / 2)
        return tf.gather(self.table, tokens) * len(self.odd) ** 0.5 + waves

    def logits(self, x):
        return tf.einsum("btw,vw->btv", x, self.table)  # the paper's form, with no signs


MATRICES = ["w_query", "w_key", "w_value", "w_out"]


@MultiHeadAttention.probe
def _(answer, rng):
    layer, wide = answer(WIDTH, HEADS), answer(64, 4)
    seen = {"the trainable weights that `__init__` makes": own_weights(layer, MATRICES)}
    if own_weights(layer, MATRICES).count("[8, 8]") != 4:
        return seen
    fresh = [getattr(wide, name) for name in MATRICES]
    seen["the matrices start at half of Glorot's size"] = starts_at(0.5 / 8, *fresh)
    seen["the matrices start with different numbers"] = all_differ(*fresh)
    scramble(rng, *(getattr(layer, name) for name in MATRICES))
    x, y = normal(rng, 3, 6, WIDTH), normal(rng, 3, 5, WIDTH)
    real = tf.not_equal(sentences(rng, 5, 2, 4), 0)[:, None, None, :]
    seen["the keys"], seen["the values"] = keys, values = layer.keys_values(y)
    output, weights = layer(x, keys, values, real)
    loud = tf.where(tf.transpose(real, (0, 1, 3, 2)), keys, 1e5 * keys)
    triangle = tf.constant(np.tri(6, 5, dtype=bool)[None, None])
    one_head = answer(WIDTH, 1)  # because the root of the other's head size is also half of it
    scramble(rng, *(getattr(one_head, name) for name in MATRICES))
    return seen | {
        "the weights": weights,
        "the output": output,
        "the weights with one head": one_head(x, *one_head.keys_values(y), real)[1],
        "the weights when padding has huge scores": layer(x, loud, values, real)[1],
        "the weights when each query has its own mask": layer(x, keys, values, triangle)[1],
        IN_A_GRAPH: traces(lambda x, y, a: layer.call(x, *layer.keys_values(y), a), x, y, real),
    }


@MultiHeadAttention.mistake(
    "Your matrices start as copies of one another. An initializer object gives the same numbers "
    "each time that it is used: how many did you make?"
)
class OneInitializer(MultiHeadAttention.reference):
    def __init__(self, width, heads):
        super().__init__(width, heads)
        self.w_key.assign(self.w_query)


@MultiHeadAttention.mistake(
    "The shape is right, but a head's rows hold pieces of the wrong words. Can a reshape alone "
    "move the heads in front of time?"
)
class SplitByReshape(MultiHeadAttention.reference):
    def project(self, x, matrix):
        return ops.reshape(x @ matrix, (ops.shape(x)[0], self.heads, -1, self.d_k))


@MultiHeadAttention.mistake(
    "The weights are right, but the output mixes up the positions. Did you undo the transpose "
    "before you joined the heads?"
)
class JoinedByReshape(MultiHeadAttention.reference):
    def call(self, x, keys, values, allowed):
        weights = super().call(x, keys, values, allowed)[1]
        return ops.reshape(weights @ values, ops.shape(x)) @ self.w_out, weights


@MultiHeadAttention.mistake("Your heads are joined, and never mixed. Where do you use `w_out`?")
class NoOutputProjection(MultiHeadAttention.reference):
    def call(self, x, keys, values, allowed):
        weights = super().call(x, keys, values, allowed)[1]
        return ops.reshape(ops.swapaxes(weights @ values, 1, 2), ops.shape(x)), weights


@MultiHeadAttention.mistake("Your weights are too sharp. What are the scores divided by?")
class UnscaledScores(MultiHeadAttention.reference):
    def call(self, x, keys, values, allowed):
        return super().call(x, keys * self.d_k**0.5, values, allowed)


@MultiHeadAttention.mistake(
    "You scale by the width of the whole model. How many terms does one head's dot product sum?"
)
class ScaledByWidth(MultiHeadAttention.reference):
    def call(self, x, keys, values, allowed):
        return super().call(x, keys / self.heads**0.5, values, allowed)


@MultiHeadAttention.mistake("The weight is on the forbidden keys. What does True mean?")
class InvertedMask(MultiHeadAttention.reference):
    def call(self, x, keys, values, allowed):
        return super().call(x, keys, values, ~allowed)


@MultiHeadAttention.mistake("Masked rows sum to less than 1. Did the mask come after the softmax?")
class MaskedAfterwards(MultiHeadAttention.reference):
    def call(self, x, keys, values, allowed):
        output, weights = super().call(x, keys, values, ops.ones_like(allowed))
        return output, tf.where(allowed, weights, 0.0)


def small_glorot():
    return keras.initializers.VarianceScaling(0.25, "fan_avg", "uniform")


@MultiHeadAttention.alternative
class AttentionByEinsum(keras.Layer):
    def __init__(self, width, heads):
        super().__init__()
        self.by_head = (width, heads, width // heads)
        for name in MATRICES:
            setattr(self, name, self.add_weight(shape=(width, width), initializer=small_glorot()))

    def heads_of(self, x, matrix):
        return tf.einsum("btw,whd->bhtd", x, tf.reshape(matrix, self.by_head))

    def keys_values(self, y):
        return [self.heads_of(y, self.w_key), self.heads_of(y, self.w_value)]

    def call(self, x, keys, values, allowed):
        scores = tf.einsum("bhqd,bhkd->bhqk", self.heads_of(x, self.w_query), keys)
        weights = tf.nn.softmax(tf.where(allowed, scores / self.by_head[2] ** 0.5, -np.inf))
        out = tf.reshape(tf.transpose(self.w_out), self.by_head)
        return tf.einsum("bhqd,whd->bqw", weights @ values, out), weights


@attention_mask.probe
def _(answer, rng):
    tokens = sentences(rng, rng.integers(2, 4), 5, 4)
    return {
        "the causal mask": answer(tokens, True),
        "the plain mask": answer(tokens, False),
        IN_A_GRAPH: traces(lambda ids: (answer(ids, True), answer(ids, False)), tokens),
    }


@attention_mask.mistake("You mark what is forbidden. What does True mean?")
def marks_the_forbidden(tokens, causal):
    return ~attention_mask(tokens, causal)


@attention_mask.mistake("A key is allowed if it passes either test. Must it not pass both?")
def either_test(tokens, causal):
    real = attention_mask(tokens, False)
    return real | np.tri(tokens.shape[1], dtype=bool) if causal else real


@attention_mask.mistake("You hide the rows of padding, which are queries. Which axis is the keys?")
def hides_queries(tokens, causal):
    real = tf.not_equal(tokens, 0)[:, None, :, None]
    return real & np.tri(tokens.shape[1], dtype=bool) if causal else real


@attention_mask.mistake("Your causal mask has no triangle. What hides the later positions?")
def no_triangle(tokens, causal):
    return tf.repeat(attention_mask(tokens, False), tokens.shape[1] if causal else 1, axis=2)


@attention_mask.mistake("Your causal mask is the plain one. Where do you use `causal`?")
def never_causal(tokens, causal):
    return attention_mask(tokens, False)


@attention_mask.mistake("Each query sees one position ahead. Which word is the input there?")
def one_step_ahead(tokens, causal):
    real = attention_mask(tokens, False)
    return real & np.tri(tokens.shape[1], k=1, dtype=bool) if causal else real


@attention_mask.mistake("Your queries see the future and not the past. Are the rows queries?")
def future_for_past(tokens, causal):
    real = attention_mask(tokens, False)
    return real & np.tri(tokens.shape[1], dtype=bool).T if causal else real


@attention_mask.alternative
def mask_by_band(tokens, causal):
    real = tf.expand_dims(tf.expand_dims(tokens > 0, 1), 1)
    square = tf.repeat(real, tf.shape(tokens)[1], axis=2)
    return tf.linalg.band_part(square, -1, 0) if causal else real
