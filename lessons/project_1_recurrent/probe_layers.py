"""Probes and known mistakes of the embedding, the dropout and the attention."""

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq.course import normal
from seq2seq.course.exercises.findings import agree, between

from . import SentenceDropout, SourceAttention, TiedEmbedding
from .probing import (
    VOCABULARY,
    WIDTH,
    gradients,
    in_a_graph,
    real_tokens,
    take_weights,
)

# TiedEmbedding


@TiedEmbedding.probe
def _(answer, rng):
    ids, x = tf.constant(rng.integers(VOCABULARY, size=(3, 5)), tf.int32), normal(rng, 3, 5, 6)
    layer, large = answer(VOCABULARY, 6), answer(500, 64)
    layer(ids), large(ids)
    seen = take_weights(layer, ["table", "bias"], rng) | {
        "the number of trainable weights": len(layer.trainable_weights),
        "the embeddings": layer(ids),
        "the logits": layer.logits(x),
        "the table's gradient through `call`": gradients(lambda: layer(ids), [layer.table], rng),
        "its gradient through `logits`": gradients(lambda: layer.logits(x), [layer.table], rng),
        "a new table's standard deviation is 1/√width": between(
            0.1, np.std(large.table), 0.15, "At width 64 it"
        ),
        "a new bias is zero": not np.any(large.bias),
    }
    return seen | in_a_graph(lambda ids: layer.logits(layer(ids)), ids)


@TiedEmbedding.mistake("The embeddings are the table's bare rows. What makes their entries near 1?")
class not_scaled(TiedEmbedding.reference):
    def call(self, ids):
        return ops.take(self.table, ids, axis=0)


@TiedEmbedding.mistake("The embeddings are tiny. Do you multiply by √width, or divide?")
class scaled_down(TiedEmbedding.reference):
    def call(self, ids):
        return super().call(ids) / self.width


@TiedEmbedding.mistake("These are probabilities. The loss applies a softmax: should you as well?")
class returns_probabilities(TiedEmbedding.reference):
    def logits(self, x):
        return ops.softmax(super().logits(x))


@TiedEmbedding.mistake("Each word's logit is off by a constant of its own. Where is the bias?")
class no_bias(TiedEmbedding.reference):
    def logits(self, x):
        return super().logits(x) - self.bias


@TiedEmbedding.mistake("The logits are too large. In which direction does the √width belong?")
class logits_scaled(TiedEmbedding.reference):
    def logits(self, x):
        return super().logits(x * self.width**0.5)


@TiedEmbedding.mistake("The output layer cannot teach the table. Do you use the weight, or a copy?")
class copies_the_table(TiedEmbedding.reference):
    def logits(self, x):
        return ops.matmul(x, ops.transpose(ops.stop_gradient(self.table))) + self.bias


@TiedEmbedding.mistake(
    "The bias starts at random, which is the default of `add_weight`. Should it?"
)
class random_bias(TiedEmbedding.reference):
    def __init__(self, vocab_size, width):
        super().__init__(vocab_size, width)
        self.bias.assign(keras.initializers.GlorotUniform()(self.bias.shape))


@TiedEmbedding.mistake("The table starts at the wrong size. Which initializer did you give it?")
class default_initializer(TiedEmbedding.reference):
    def __init__(self, vocab_size, width):
        super().__init__(vocab_size, width)
        self.table.assign(keras.initializers.GlorotUniform()(self.table.shape))


@TiedEmbedding.alternative
class with_one_hot_rows(keras.layers.Layer):
    def __init__(self, vocab_size, width):
        super().__init__()
        self.sizes = (vocab_size, width)

    def build(self, _):
        spread = keras.initializers.VarianceScaling(mode="fan_out")
        self.table = self.add_weight(shape=self.sizes, initializer=spread)
        self.bias = self.add_weight(shape=self.sizes[:1], initializer="zeros")

    def call(self, ids):
        return tf.one_hot(ids, self.sizes[0]) @ self.table * np.sqrt(self.sizes[1])

    def logits(self, x):
        return tf.einsum("btw,vw->btv", x, self.table) + self.bias


# SentenceDropout


@SentenceDropout.probe
def _(answer, rng):
    x, rate = tf.constant(rng.uniform(1, 2, (30, 3, 50)), tf.float32), rng.choice([0.2, 0.25, 0.3])
    layer = answer(float(rate))
    factor = np.asarray(layer(x, training=True) / x)
    kept = factor != 0
    traced = in_a_graph(lambda x: layer(x, training=True), x)
    if not all(traced.values()):
        return traced
    in_graph = tf.function(lambda: layer(x, training=True), autograph=False).get_concrete_function()
    with tf.GradientTape() as tape:
        tape.watch(x)
        again = layer(x, training=True)
    slope = tape.gradient(again, x, unconnected_gradients="zero")
    return traced | {
        "the shape": list(factor.shape),
        "outside training nothing changes": np.array_equal(
            [layer(x), layer(x, training=False)], [x, x]
        ),
        f"the factors that x is multiplied by at rate {rate}": np.unique(factor.round(3))[:4],
        "the share dropped is near `rate`": between(rate - 0.12, 1 - kept.mean(), rate + 0.12),
        "the mask is the same at every step": (kept == kept[:, :1]).all(),
        "each sentence has its own mask": (kept != kept[:1]).any(),
        "each feature is decided separately": (kept != kept[:, :, :1]).any(),
        "each call draws a new mask": (kept != (np.asarray(again) != 0)).any(),
        "each call of one graph draws a new mask": not np.array_equal(in_graph(), in_graph()),
        "a rate of 0 changes nothing": agree(answer(0.0)(x, training=True), x),
        "the gradient passes through the same mask": agree(slope, again / x),
    }


def dropped(x, shape, rate, seed=None):
    keep = keras.random.uniform(shape, seed=seed) >= rate
    return x * ops.cast(keep, x.dtype) / (1 - rate)


@SentenceDropout.mistake("You draw a new mask at every step. How long is its time axis?")
class redrawn_each_step(SentenceDropout.reference):
    def call(self, x, training=False):
        return dropped(x, ops.shape(x), self.rate) if training else x


@SentenceDropout.mistake("The whole batch shares one mask. Which axes need their full size?")
class shared_by_the_batch(SentenceDropout.reference):
    def call(self, x, training=False):
        return dropped(x, (1, 1, x.shape[2]), self.rate) if training else x


@SentenceDropout.mistake("What survives keeps its size, so the mean shrinks. What restores it?")
class not_rescaled(SentenceDropout.reference):
    def call(self, x, training=False):
        return super().call(x, True) * (1 - self.rate) if training else x


@SentenceDropout.mistake("You drop features while translating too. What is `training` for?")
class never_off(SentenceDropout.reference):
    def call(self, x, training=False):
        return super().call(x, True)


@SentenceDropout.mistake(
    "You keep the wrong share. Is `rate` the chance of staying, or of dropping? Are your random "
    "numbers uniform between 0 and 1?"
)
class keeps_rate(SentenceDropout.reference):
    def call(self, x, training=False):
        return x / (1 - self.rate) - super().call(x, True) if training else x


@SentenceDropout.mistake("Every call draws the same mask. Does a seed that is a number move on?")
class constant_seed(SentenceDropout.reference):
    def call(self, x, training=False):
        return dropped(x, ops.shape(x[:, :1]), self.rate, seed=1) if training else x


@SentenceDropout.alternative
class with_a_noise_shape(keras.layers.Layer):
    def __init__(self, rate):
        super().__init__()
        self.rate = rate

    def call(self, x, training=None):
        return tf.nn.dropout(x, self.rate, tf.shape(x[:, :1])) if training else x


# SourceAttention


@SourceAttention.probe
def _(answer, rng):
    query, memory = normal(rng, 3, WIDTH), normal(rng, 3, 5, 2 * WIDTH, scale=0.5)
    layer, source_mask = answer(WIDTH), real_tokens([5, 2, 4])

    def look(query=query, memory=memory, source_mask=source_mask):
        return layer(query, layer.keys(memory), memory, source_mask)

    layer(query, normal(rng, 3, 5, WIDTH), memory, source_mask)
    seen = {"W, U and v start at random": all(np.std(w) > 0 for w in layer.trainable_weights)}
    seen = take_weights(layer, ["W", "U", "v"], rng) | seen
    context, weights = look()
    seen |= {
        "the keys": layer.keys(memory),
        "the weights of a sentence without padding": weights[0],
        "the weights of padded sentences": weights[1:],
        "the context": context,
        **in_a_graph(
            look, query, memory, source_mask
        ),  # before the gradients, which NumPy also loses
        "the gradients of the query, the memory, W, U and v": gradients(
            lambda: look()[0], [query, memory, layer.W, layer.U, layer.v], rng
        ),
    }
    layer.v.assign(np.full(WIDTH, 2e3))  # real tokens now score -8,000 and padding 8,000
    keys = tf.where(source_mask[:, :, None], -50.0, 50.0) * tf.ones(WIDTH)
    extreme = layer(query, keys, memory, source_mask)[1]
    return seen | {"the weights when padding scores 16,000 more than the real tokens": extreme}


class ChangedAttention(SourceAttention.reference):
    """The reference in three steps, of which a mistake replaces one."""

    squash = staticmethod(ops.tanh)

    def normalise(self, scores, source_mask):
        return ops.softmax(ops.where(source_mask, scores, -1e9))

    def average(self, weighted):
        return ops.sum(weighted, axis=1)

    def call(self, query, keys, memory, source_mask):
        hidden = self.squash(ops.matmul(query, self.W)[:, None] + keys)
        weights = self.normalise(ops.sum(hidden * self.v, axis=-1), source_mask)
        return self.average(weights[:, :, None] * memory), weights


@SourceAttention.mistake("The weights do not depend on the query. What keeps it from cancelling?")
class no_tanh(ChangedAttention):
    squash = staticmethod(ops.copy)


@SourceAttention.mistake("Padding gets a share of the attention. Where do you use `source_mask`?")
class attends_to_padding(ChangedAttention):
    def normalise(self, scores, source_mask):
        return ops.softmax(scores)


@SourceAttention.mistake(
    "Padding has no weight, but what is left sums to less than 1. When should you mask?"
)
class masks_afterwards(ChangedAttention):
    def normalise(self, scores, source_mask):
        return ops.where(source_mask, ops.softmax(scores), 0)


@SourceAttention.mistake("You give padding a score of 0. What weight does the softmax make of it?")
class zero_for_padding(ChangedAttention):
    def normalise(self, scores, source_mask):
        return ops.softmax(ops.where(source_mask, scores, 0))


@SourceAttention.mistake("A high enough score beats your mask. Could you replace it, not lower it?")
class small_penalty(ChangedAttention):
    def normalise(self, scores, source_mask):
        return ops.softmax(ops.where(source_mask, scores, scores - 1000))


@SourceAttention.mistake("The sentences of the batch compete for weight. Which axis is the source?")
class softmax_over_the_batch(ChangedAttention):
    def normalise(self, scores, source_mask):
        return ops.softmax(ops.where(source_mask, scores, -1e9), axis=0)


@SourceAttention.mistake("The weights already sum to 1. What does a mean divide by once more?")
class mean_for_sum(ChangedAttention):
    def average(self, weighted):
        return ops.mean(weighted, axis=1)


@SourceAttention.alternative
class with_einsum(keras.layers.Layer):
    def __init__(self, width):
        super().__init__()
        shapes = [(width,), (2 * width, width), (width, width)]
        self.v, self.U, self.W = (self.add_weight(shape=shape) for shape in shapes)

    def keys(self, memory):
        return tf.einsum("bsm,mw->bsw", memory, self.U)

    def call(self, query, keys, memory, source_mask):
        scores = tf.einsum("bsw,w->bs", tf.tanh(keys + (query @ self.W)[:, None]), self.v)
        weights = tf.nn.softmax(scores - 1e9 * tf.cast(~source_mask, tf.float32))
        return tf.einsum("bs,bsm->bm", weights, memory), weights
