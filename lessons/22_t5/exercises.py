"""Exercises of lesson 22: relative position biases, T5's blocks, the model, and its search."""

import functools

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from seq2seq.course import exercise, normal


@exercise(
    points=2,
    hints=[
        "Compute the formula for every distance, and then choose between it and the distance "
        "itself with `ops.where`.",
        '`ops.log` needs floats: `ops.cast(distance, "float32")`. The log of 0 is -∞, so first '
        "raise the small distances to `exact` with `ops.maximum`.",
        'A cast to "int32" rounds a positive number down. Then apply `ops.minimum` with the '
        "number of the last bucket.",
    ],
)
def distance_bucket(distance, buckets, max_distance):
    """The bucket of each distance: one each for the near ones, and wider ones for the far ones.

    distance      [queries, keys], integers of 0 or more; some are above `max_distance`
    buckets       an even number, such as 16
    max_distance  a number, such as 128
    returns       [queries, keys], integers from 0 to buckets - 1
    """
    exact = buckets // 2
    ratio = ops.cast(ops.maximum(distance, exact), "float32") / exact
    share = ops.log(ratio) / np.log(max_distance / exact)  # 0 at `exact`, and 1 at `max_distance`
    far = exact + ops.cast(exact * share + 0.001, "int32")
    return ops.where(distance < exact, distance, ops.minimum(far, buckets - 1))


@distance_bucket.probe
def _(answer, rng):
    # None of these lies exactly between two buckets, where rounding would decide.
    near = [[0, 1, 5, 7, 9, 11, 12, 15], [17, 22, 23, 31, 40, 60, 90, rng.integers(95, 128)]]
    beyond = [[130, rng.integers(200, 300), 5000]]
    others = [[3, 5, 6, 7, 9, rng.integers(14, 21), 25]]
    return {
        "the buckets of distances below 128": answer(tf.constant(near, "int32"), 16, 128),
        "the buckets of 130 and more": answer(tf.constant(beyond, "int32"), 16, 128),
        "the result with 8 buckets up to 40": answer(tf.constant(others, "int32"), 8, 40),
    }


def far_bucket(distance, buckets, max_distance):
    """The formula, before it is rounded or limited."""
    exact = buckets // 2
    ratio = np.maximum(distance, 1) / exact
    return exact + exact * np.log(ratio) / np.log(max_distance / exact)


def near_or_far(distance, far, buckets):
    chosen = np.where(distance < buckets // 2, distance, np.minimum(far, buckets - 1))
    return chosen.astype("int32")


@distance_bucket.mistake("Some of your buckets are one too high. Do you round down, or to nearest?")
def rounds_to_nearest(distance, buckets, max_distance):
    return near_or_far(distance, np.round(far_bucket(distance, buckets, max_distance)), buckets)


@distance_bucket.mistake(
    "Right until a distance passes `max_distance`. What is the number of the last bucket?"
)
def has_no_last_bucket(distance, buckets, max_distance):
    far = far_bucket(distance, buckets, max_distance)
    return np.where(distance < buckets // 2, distance, far).astype("int32")


@distance_bucket.mistake("Your last bucket is not in the table. Are buckets counted from 0 or 1?")
def one_bucket_too_many(distance, buckets, max_distance):
    return np.minimum(has_no_last_bucket(distance, buckets, max_distance), buckets)


@distance_bucket.mistake(
    "Your far buckets start again from 0, so they share the near ones' rows. What is added to them?"
)
def far_from_zero(distance, buckets, max_distance):
    far = far_bucket(distance, buckets, max_distance) - buckets // 2
    return near_or_far(distance, far, buckets)


@distance_bucket.mistake(
    "Your far buckets grow too slowly. What is `max_distance` divided by, inside its logarithm?"
)
def log_of_max_distance(distance, buckets, max_distance):
    far = far_bucket(distance, buckets, max_distance * (buckets // 2))
    return near_or_far(distance, far, buckets)


@distance_bucket.mistake(
    "The numbers are right, but they are floats. Can a float select a row of a table?"
)
def returns_floats(distance, buckets, max_distance):
    return ops.cast(distance_bucket(distance, buckets, max_distance), "float32")


@distance_bucket.mistake("Right for 16 buckets only. Where do you use the other two arguments?")
def fixed_sizes(distance, buckets, max_distance):
    return distance_bucket(distance, 16, 128)


@distance_bucket.alternative
def by_first_distances(distance, buckets, max_distance):
    wider = np.geomspace(buckets // 2, max_distance, buckets // 2, endpoint=False)
    return np.digitize(distance, [*range(1, buckets // 2), *wider.round(6)])


@exercise(
    points=3,
    hints=[
        "`queries[:, None] - keys` gives all the distances, [queries, keys]. Write one branch for "
        "`causal` and one for the encoder, each of which finds a row for every distance.",
        "In the encoder, each direction has half of the rows. Find the bucket of the distance's "
        "absolute value, and add that half where the distance is negative.",
        "`ops.take(table, rows, axis=0)` is [queries, keys, heads]. Move the heads to the front "
        "with `ops.transpose`. If `causal`, finish with `ops.where`.",
    ],
)
def position_bias(table, queries, keys, causal, to_bucket):
    """What each head adds to the score of each query and key. The distance is query - key.

    table      [rows, heads], the learned biases
    queries    [queries], their positions, int32; they need not start at 0
    keys       [keys], their positions, int32
    causal     False: distances of 0 or more use the table's first half, and negative ones the
               second half. True: distances of 0 or more use the whole table, and negative ones
               get a bias of exactly -1e9
    to_bucket  `to_bucket(distance, buckets)` is exercise 1, with `max_distance` already chosen.
               Give it no negative distance
    returns    [heads, queries, keys]
    """
    distance = queries[:, None] - keys  # [queries, keys]
    if causal:
        rows = to_bucket(ops.maximum(distance, 0), table.shape[0])
    else:
        half = table.shape[0] // 2
        rows = to_bucket(ops.abs(distance), half)
        rows = ops.where(distance < 0, rows + half, rows)
    bias = ops.transpose(ops.take(table, rows, axis=0), (2, 0, 1))  # [heads, queries, keys]
    if causal:
        bias = ops.where(distance < 0, -1e9, bias)
    return bias


def small_buckets(distance, buckets):
    if np.min(distance) < 0:
        raise ValueError("`to_bucket` got a negative distance. Use `ops.abs` or `ops.maximum`.")
    return distance_bucket(ops.convert_to_tensor(distance, "int32"), buckets, 11)


@position_bias.probe
def _(answer, rng):
    given = normal(rng, 8, 3), tf.range(6), tf.range(7)
    later = given[0], tf.range(9, 11), tf.range(11)
    return {
        "the encoder's bias": answer(*given, False, small_buckets),
        "the causal bias": answer(*given, True, small_buckets),
        "the causal bias of queries 9 and 10": answer(*later, True, small_buckets),
    }


def looked_up(table, rows):
    return ops.transpose(ops.take(table, rows, axis=0), (2, 0, 1))


@position_bias.mistake(
    "You have swapped the earlier and the later keys. Is the distance query - key, or key - query?"
)
def key_minus_query(table, queries, keys, causal, to_bucket):
    return position_bias(table, -queries, -keys, causal, to_bucket)


@position_bias.mistake(
    "Your encoder gives the word before and the word after the same bias. Which rows belong to "
    "negative distances?"
)
def no_direction(table, queries, keys, causal, to_bucket):
    if causal:
        return position_bias(table, queries, keys, causal, to_bucket)
    return looked_up(table, to_bucket(ops.abs(queries[:, None] - keys), len(table) // 2))


@position_bias.mistake(
    "Your encoder is right, except where a word reads itself. Which half has the distance 0?"
)
def zero_in_the_second_half(table, queries, keys, causal, to_bucket):
    if not causal:
        table = ops.concatenate([table[len(table) // 2][None], table[1:]])
    return position_bias(table, queries, keys, causal, to_bucket)


@position_bias.mistake(
    "Your encoder is right, but your decoder uses only half of its table. Does it need rows for "
    "later keys?"
)
def decoder_uses_half(table, queries, keys, causal, to_bucket):
    table = table[: len(table) // 2] if causal else table
    return position_bias(table, queries, keys, causal, to_bucket)


@position_bias.mistake("Your decoder can read later keys. What is their bias when `causal` is set?")
def not_masked(table, queries, keys, causal, to_bucket):
    if not causal:
        return position_bias(table, queries, keys, causal, to_bucket)
    return looked_up(table, to_bucket(ops.maximum(queries[:, None] - keys, 0), len(table)))


@position_bias.mistake("The heads are your last axis. Where are they in the scores?")
def heads_last(*given):
    return ops.transpose(position_bias(*given), (1, 2, 0))


@position_bias.mistake(
    "The shape is right, but the numbers are in the wrong places. Does a reshape move an axis?"
)
def reshaped(*given):
    return ops.reshape(heads_last(*given), position_bias(*given).shape)


@position_bias.mistake(
    "Right until the queries start later than 0, as they do with a cache. Do you read `queries`, "
    "or count from 0 yourself?"
)
def counts_from_zero(table, queries, *rest):
    return position_bias(table, tf.range(len(queries)), *rest)


@position_bias.alternative
def bias_with_loops(table, queries, keys, causal, to_bucket):
    table, half = np.asarray(table), len(table) // 2
    distances = np.subtract.outer(np.asarray(queries), np.asarray(keys))
    buckets = np.asarray(to_bucket(np.abs(distances), 2 * half if causal else half))
    bias = np.full((table.shape[1], *distances.shape), -1e9)
    for (q, k), distance in np.ndenumerate(distances):
        if distance >= 0 or not causal:
            bias[:, q, k] = table[buckets[q, k] + half * (distance < 0)]
    return bias


def linear(inputs, outputs):
    """A linear layer without a bias. It makes its weights at once, so that we can load them."""
    layer = layers.Dense(outputs, use_bias=False)
    layer.build((None, inputs))
    return layer


def new_norm(d_model):
    """Likewise, an RMSNorm layer."""
    layer = layers.RMSNormalization(epsilon=1e-6)
    layer.build((None, d_model))
    return layer


@exercise(
    points=3,
    hints=[
        "Project with a linear layer first, and then call `self.split_heads`. `call` does this "
        "only for the queries: the keys and values arrive ready.",
        "The scores are `ops.matmul(queries, ops.swapaxes(keys, 2, 3))`. Add the bias, take the "
        "softmax, and multiply by the values.",
        "The context is [batch, heads, queries, d_k]. Swap axes 1 and 2 before you reshape it to "
        "[batch, queries, heads × d_k]. `self.W_o` comes last.",
    ],
)
class T5Attention(keras.Layer):
    """softmax(Q·Kᵀ + bias)·V in each head, with no division by √d_k."""

    def __init__(self, d_model, heads, d_k):
        super().__init__()
        self.heads = heads
        self.d_k = d_k
        self.W_q = linear(d_model, heads * d_k)
        self.W_k = linear(d_model, heads * d_k)
        self.W_v = linear(d_model, heads * d_k)
        self.W_o = linear(heads * d_k, d_model)

    def split_heads(self, x):
        """[batch, time, heads × d_k] → [batch, heads, time, d_k]"""
        batch, time = x.shape[:2]
        return ops.swapaxes(ops.reshape(x, (batch, time, self.heads, self.d_k)), 1, 2)

    def keys_and_values(self, x):
        """x        [batch, keys, d_model]
        returns  the keys and the values, each [batch, heads, keys, d_k]
        """
        ### BEGIN SOLUTION
        keys = self.split_heads(self.W_k(x))
        values = self.split_heads(self.W_v(x))
        return keys, values
        ### END SOLUTION

    def call(self, x, keys, values, bias):
        """x             [batch, queries, d_model]; d_model need not equal heads × d_k
        keys, values  [batch, heads, keys, d_k], from `keys_and_values`
        bias          broadcasts to [batch, heads, queries, keys]
        returns       the output [batch, queries, d_model], and the attention weights
                      [batch, heads, queries, keys]
        """
        ### BEGIN SOLUTION
        queries = self.split_heads(self.W_q(x))  # [batch, heads, queries, d_k]
        scores = ops.matmul(queries, ops.swapaxes(keys, 2, 3)) + bias
        weights = ops.softmax(scores)  # [batch, heads, queries, keys]
        context = ops.swapaxes(ops.matmul(weights, values), 1, 2)  # [batch, queries, heads, d_k]
        batch, time = x.shape[:2]
        joined = ops.reshape(context, (batch, time, self.heads * self.d_k))
        return self.W_o(joined), weights
        ### END SOLUTION


def randomise(rng, *parts):
    """Give linear layers and norms weights from `rng`, so that every right answer has the same."""
    for part in parts:
        [weight] = part.weights
        is_norm = len(weight.shape) == 1
        weight.assign(float(is_norm) + normal(rng, *weight.shape, scale=0.3))


def projections_of(attention):
    return attention.W_q, attention.W_k, attention.W_v, attention.W_o


@T5Attention.probe
def _(answer, rng):
    layer = answer(6, 3, 4)
    randomise(rng, *projections_of(layer))
    keys, values = layer.keys_and_values(normal(rng, 2, 7, 6))
    given = normal(rng, 2, 5, 6), normal(rng, 2, 3, 7, 4), normal(rng, 2, 3, 7, 4)
    output, weights = layer.call(*given, normal(rng, 3, 5, 7))
    return {
        "the keys": keys,
        "the values": values,
        "the attention weights": weights,
        "the output": output,
    }


class AttentionInParts(T5Attention.reference):
    """The solution in parts, so that each mistake can replace one."""

    def normalise(self, scores, bias):
        return ops.softmax(scores + bias)

    def output(self, context, shape):
        return self.W_o(ops.reshape(ops.swapaxes(context, 1, 2), shape))

    def call(self, x, keys, values, bias):
        scores = self.split_heads(self.W_q(x)) @ ops.swapaxes(keys, 2, 3)
        weights = self.normalise(scores, bias)
        return self.output(weights @ values, (*x.shape[:2], -1)), weights


@T5Attention.mistake("That is lesson 10's score. Do T5's weights expect a division by √d_k?")
class Scaled(AttentionInParts):
    def normalise(self, scores, bias):
        return ops.softmax(scores / self.d_k**0.5 + bias)


@T5Attention.mistake("Your attention knows no positions and no masks. Where do you use `bias`?")
class NoBias(AttentionInParts):
    def normalise(self, scores, bias):
        return ops.softmax(scores)


@T5Attention.mistake("Your weights do not sum to 1. Is the bias added before the softmax?")
class BiasAfterTheSoftmax(AttentionInParts):
    def normalise(self, scores, bias):
        return ops.softmax(scores) + bias


@T5Attention.mistake(
    "The weights are right, but the output mixes up heads and positions. Which two axes must "
    "change places before the reshape?"
)
class JoinedWithoutSwapping(AttentionInParts):
    def output(self, context, shape):
        return self.W_o(ops.reshape(context, shape))


@T5Attention.mistake("The heads are joined, but not mixed. Where do you use `self.W_o`?")
class NoOutputLayer(AttentionInParts):
    def output(self, context, shape):
        return ops.reshape(ops.swapaxes(context, 1, 2), shape)


@T5Attention.mistake("Your values equal your keys. Which linear layer makes the values?")
class ValuesFromTheKeysLayer(AttentionInParts):
    def keys_and_values(self, x):
        return [self.split_heads(self.W_k(x))] * 2


@T5Attention.alternative
class WithEinsum(keras.Layer):
    def __init__(self, d_model, heads, d_k):
        super().__init__()
        self.W_q, self.W_k, self.W_v = (linear(d_model, heads * d_k) for _ in range(3))
        self.W_o = linear(heads * d_k, d_model)
        self.split = lambda x: tf.stack(tf.split(x, heads, axis=-1), axis=1)

    def keys_and_values(self, x):
        return [self.split(project(x)) for project in (self.W_k, self.W_v)]

    def call(self, x, keys, values, bias):
        weights = tf.nn.softmax(bias + tf.einsum("bhqd,bhkd->bhqk", self.split(self.W_q(x)), keys))
        return self.W_o(tf.concat(tf.unstack(weights @ values, axis=1), axis=-1)), weights


@exercise(
    points=2,
    hints=[
        "Each of the two sublayers is x = x + f(norm(x)), with its own norm.",
        "In self-attention, the queries, the keys and the values all come from the normalised "
        "copy. The attention layer returns two things, and you need only the first.",
    ],
)
class T5EncoderLayer(keras.Layer):
    """Self-attention, and then the feed-forward network W_out(relu(W_in(y))). Both are pre-norm."""

    def __init__(self, d_model, d_ff, make_attention):
        """make_attention  `make_attention()` gives a new, correct `T5Attention`"""
        super().__init__()
        self.self_attention = make_attention()
        self.W_in = linear(d_model, d_ff)
        self.W_out = linear(d_ff, d_model)
        self.norms = [new_norm(d_model) for _ in range(2)]

    def call(self, x, bias):
        """x        [batch, source, d_model]
        bias     for the attention layer; it already hides the padding
        returns  [batch, source, d_model]
        """
        ### BEGIN SOLUTION
        y = self.norms[0](x)
        keys, values = self.self_attention.keys_and_values(y)
        y, _ = self.self_attention(y, keys, values, bias)
        x = x + y

        y = self.norms[1](x)
        return x + self.W_out(ops.relu(self.W_in(y)))
        ### END SOLUTION


def small_attention():
    return T5Attention(6, 3, 4)


@T5EncoderLayer.probe
def _(answer, rng):
    layer = answer(6, 10, small_attention)
    randomise(rng, *projections_of(layer.self_attention), layer.W_in, layer.W_out, *layer.norms)
    return {"the output": layer.call(normal(rng, 2, 5, 6, scale=2), normal(rng, 2, 3, 5, 5))}


class EncoderInParts(T5EncoderLayer.reference):
    def attend(self, x, memory, bias):
        return self.self_attention(x, *self.self_attention.keys_and_values(memory), bias)[0]

    def first(self, x, bias):
        return x + self.attend(self.norms[0](x), self.norms[0](x), bias)

    def second(self, x):
        return x + self.W_out(ops.relu(self.W_in(self.norms[1](x))))

    def call(self, x, bias):
        return self.second(self.first(x, bias))


@T5EncoderLayer.mistake("Your queries are normalised. What are the keys and values made from?")
class KeysFromTheRawInput(EncoderInParts):
    def first(self, x, bias):
        return x + self.attend(self.norms[0](x), x, bias)


@T5EncoderLayer.mistake(
    "You add attention's result to the normalised copy. Which `x` should it be?"
)
class ResidualFromTheCopy(EncoderInParts):
    def first(self, x, bias):
        y = self.norms[0](x)
        return y + self.attend(y, y, bias)


@T5EncoderLayer.mistake("You normalise after each sum. Is T5 pre-norm or post-norm?")
class PostNorm(EncoderInParts):
    def call(self, x, bias):
        x = self.norms[0](x + self.attend(x, x, bias))
        return self.norms[1](x + self.W_out(ops.relu(self.W_in(x))))


@T5EncoderLayer.mistake("Two linear layers in a row are one linear layer. What goes between them?")
class NoActivation(EncoderInParts):
    def second(self, x):
        return x + self.W_out(self.W_in(self.norms[1](x)))


@T5EncoderLayer.mistake("You use the first norm twice. Which sublayer does `self.norms[1]` serve?")
class FirstNormTwice(EncoderInParts):
    def second(self, x):
        return x + self.W_out(ops.relu(self.W_in(self.norms[0](x))))


@T5EncoderLayer.alternative
class InALoop(keras.Layer):
    def __init__(self, d_model, d_ff, make_attention):
        super().__init__()
        self.self_attention, self.norms = make_attention(), [new_norm(d_model), new_norm(d_model)]
        self.W_in, self.W_out = linear(d_model, d_ff), linear(d_ff, d_model)

    def call(self, x, bias):
        sublayers = [
            lambda y: self.self_attention(y, *self.self_attention.keys_and_values(y), bias=bias)[0],
            lambda y: self.W_out(tf.maximum(self.W_in(y), 0.0)),
        ]
        for sublayer, norm in zip(sublayers, self.norms, strict=True):
            x += sublayer(norm(x))
        return x


@exercise(
    points=3,
    hints=[
        "Start from your encoder's layer. Cross-attention goes between its two sublayers, and "
        "takes its keys and values straight from the cache.",
        'Join the new keys to the old ones with `ops.concatenate([cache["keys"], keys], axis=2)`, '
        "and likewise the values. Self-attention reads the joined ones.",
        '`{**cache, "keys": keys, "values": values}` is a copy of the cache with two new entries.',
    ],
)
class T5DecoderLayer(keras.Layer):
    """Self-attention with a cache, cross-attention, and the feed-forward network. All pre-norm."""

    def __init__(self, d_model, d_ff, make_attention):
        """Make the parts of `T5EncoderLayer`, in the same way and with the same names. Add
        `self.cross_attention`. `self.norms` has three norms, in the order of the sublayers.
        """
        super().__init__()
        ### BEGIN SOLUTION
        self.self_attention = make_attention()
        self.cross_attention = make_attention()
        self.W_in = linear(d_model, d_ff)
        self.W_out = linear(d_ff, d_model)
        self.norms = [new_norm(d_model) for _ in range(3)]
        ### END SOLUTION

    def new_cache(self, memory):
        """The cache before the first token. `memory` is the encoder's output."""
        keys, values = self.cross_attention.keys_and_values(memory)
        empty = keys[:, :, :0]  # [batch, heads, 0, d_k]
        return {"keys": empty, "values": empty, "source_keys": keys, "source_values": values}

    def call(self, x, cache, bias, source_bias):
        """x            [batch, target, d_model], only the new positions
        cache        a dict like that of `new_cache`. "keys" and "values" hold the earlier positions
        bias         for self-attention; it already hides the later positions
        source_bias  for cross-attention; it hides the source's padding
        returns      the output [batch, target, d_model]; a new cache, with the new keys and values
                     after the earlier ones; and cross-attention's weights
                     [batch, heads, target, source]
        """
        ### BEGIN SOLUTION
        y = self.norms[0](x)
        keys, values = self.self_attention.keys_and_values(y)
        keys = ops.concatenate([cache["keys"], keys], axis=2)
        values = ops.concatenate([cache["values"], values], axis=2)
        y, _ = self.self_attention(y, keys, values, bias)
        x = x + y

        y = self.norms[1](x)
        source_keys = cache["source_keys"]
        y, weights = self.cross_attention(y, source_keys, cache["source_values"], source_bias)
        x = x + y

        y = self.norms[2](x)
        x = x + self.W_out(ops.relu(self.W_in(y)))
        return x, {**cache, "keys": keys, "values": values}, weights
        ### END SOLUTION


@T5DecoderLayer.probe
def _(answer, rng):
    layer = answer(6, 10, small_attention)
    attentions = [*projections_of(layer.self_attention), *projections_of(layer.cross_attention)]
    randomise(rng, *attentions, layer.W_in, layer.W_out, *layer.norms)
    cache = {name: normal(rng, 2, 3, 3, 4) for name in ("keys", "values")}
    cache |= {name: normal(rng, 2, 3, 7, 4) for name in ("source_keys", "source_values")}
    source_bias = ops.where(tf.sequence_mask([7, 4]), 0.0, -1e9)[:, None, None]
    x, bias = normal(rng, 2, 2, 6, scale=2), normal(rng, 3, 2, 5)
    output, new_cache, weights = layer.call(x, dict(cache), bias, source_bias)
    return {
        "the names in the new cache": sorted(new_cache),
        "the keys in the new cache": new_cache.get("keys"),
        "the values in the new cache": new_cache.get("values"),
        "cross-attention's weights": weights,
        "the output": output,
    }


class DecoderInParts(T5DecoderLayer.reference):
    def join(self, old, new):
        return ops.concatenate([old, new], axis=2)

    def read_source(self, x, cache, source_bias):
        source = cache["source_keys"], cache["source_values"]
        return self.cross_attention(self.norms[1](x), *source, source_bias)

    def results(self, x, cache, joined, self_weights, cross_weights):
        return x, cache | joined, cross_weights

    def call(self, x, cache, bias, source_bias):
        keys, values = self.self_attention.keys_and_values(self.norms[0](x))
        keys, values = self.join(cache["keys"], keys), self.join(cache["values"], values)
        y, self_weights = self.self_attention(self.norms[0](x), keys, values, bias)
        context, cross_weights = self.read_source(x + y, cache, source_bias)
        x = x + y + context
        x = x + self.W_out(ops.relu(self.W_in(self.norms[2](x))))
        return self.results(x, cache, {"keys": keys, "values": values}, self_weights, cross_weights)


@T5DecoderLayer.mistake("The bias expects the keys in their order in time. Which ones come first?")
class NewBeforeOld(DecoderInParts):
    def join(self, old, new):
        return super().join(new, old)


@T5DecoderLayer.mistake(
    "The output is right, but you return the cache as it was. What will the next token see?"
)
class CacheNeverGrows(DecoderInParts):
    def results(self, x, cache, joined, self_weights, cross_weights):
        return x, cache, cross_weights


@T5DecoderLayer.mistake("Your new cache has lost the source. What will cross-attention read next?")
class CacheLosesTheSource(DecoderInParts):
    def results(self, x, cache, joined, self_weights, cross_weights):
        return x, joined, cross_weights


@T5DecoderLayer.mistake("Those are self-attention's weights. Which attention reads the source?")
class ReturnsSelfAttention(DecoderInParts):
    def results(self, x, cache, joined, self_weights, cross_weights):
        return x, cache | joined, self_weights


@T5DecoderLayer.mistake(
    "Reading the target and reading the source need different weights. Which layer do you call "
    "with the source's keys?"
)
class SelfAttentionTwice(DecoderInParts):
    def read_source(self, x, cache, source_bias):
        source = cache["source_keys"], cache["source_values"]
        return self.self_attention(self.norms[1](x), *source, source_bias)


@T5DecoderLayer.mistake("Each of the three sublayers has its own norm. What does `[x] * 3` make?")
class OneNorm(DecoderInParts):
    def __init__(self, d_model, *others):
        super().__init__(d_model, *others)
        self.norms = [new_norm(d_model)] * 3


@T5DecoderLayer.alternative
class WithACopiedCache(InALoop):
    def __init__(self, d_model, d_ff, make_attention):
        super().__init__(d_model, d_ff, make_attention)
        self.cross_attention = make_attention()
        self.norms.append(new_norm(d_model))

    def call(self, x, cache, bias, source_bias):
        cache = dict(cache)
        first, second, third = self.norms
        new = self.self_attention.keys_and_values(first(x))
        for name, each in zip(("keys", "values"), new, strict=True):
            cache[name] = tf.concat([cache[name], each], -2)
        x += self.self_attention(first(x), cache["keys"], cache["values"], bias)[0]
        source = cache["source_keys"], cache["source_values"]
        context, weights = self.cross_attention(second(x), *source, source_bias)
        x += context
        return x + self.W_out(tf.nn.relu(self.W_in(third(x)))), cache, weights


@exercise(
    points=4,
    hints=[
        "The source's bias is `ops.where(source != 0, 0.0, -1e9)`, with two new axes in the "
        "middle. The encoder's layers get its sum with the position bias.",
        "The state can be a dict of three things: a list of caches, one for each layer; the "
        "source's bias; and the number of tokens that the decoder has read.",
        "After `start` tokens, the new queries have the positions `ops.arange(start, end)`, and "
        "the keys have `ops.arange(end)`. Collect each layer's cache and weights in two lists.",
    ],
)
class T5Translator(keras.Model):
    """T5. The embeddings are not scaled, and no positions are added to them."""

    def __init__(self, vocab_size, d_model, table_shape, encoder_layers, decoder_layers, make_bias):
        """table_shape     (buckets, heads), the shape of a table of position biases
        encoder_layers  a list of layers like `T5EncoderLayer`
        decoder_layers  a list of layers like `T5DecoderLayer`
        make_bias       `make_bias(table, queries, keys, causal)` is exercise 2
        """
        super().__init__()
        self.d_model = d_model
        self.encoder_layers = encoder_layers
        self.decoder_layers = decoder_layers
        self.make_bias = make_bias
        self.embedding = layers.Embedding(vocab_size, d_model)  # for both languages
        self.embedding.build()
        self.encoder_table = self.add_weight(table_shape)
        self.decoder_table = self.add_weight(table_shape)
        self.encoder_norm = new_norm(d_model)
        self.decoder_norm = new_norm(d_model)
        self.to_logits = linear(d_model, vocab_size)

    def initial_state(self, source):
        """Run the encoder. Return all that `decode` needs, in any form that you like.

        source  [batch, source], ids; padding is 0
        """
        ### BEGIN SOLUTION
        source_bias = ops.where(source != 0, 0.0, -1e9)[:, None, None, :]  # [batch, 1, 1, source]
        positions = ops.arange(source.shape[1])
        bias = self.make_bias(self.encoder_table, positions, positions, False) + source_bias
        x = self.embedding(source)
        for layer in self.encoder_layers:
            x = layer(x, bias)
        memory = self.encoder_norm(x)  # [batch, source, d_model]
        caches = [layer.new_cache(memory) for layer in self.decoder_layers]
        return {"caches": caches, "source_bias": source_bias, "length": 0}
        ### END SOLUTION

    def decode(self, tokens, state):
        """Read more tokens of the decoder's input, after those that `state` has already seen.

        tokens   [batch, target], ids
        returns  the logits [batch, target, vocab_size]; the state after these tokens; and
                 cross-attention's weights [batch, layers, heads, target, source]
        """
        ### BEGIN SOLUTION
        start = state["length"]
        end = start + tokens.shape[1]
        bias = self.make_bias(self.decoder_table, ops.arange(start, end), ops.arange(end), True)
        x = self.embedding(tokens)
        caches = []
        attention = []
        for layer, cache in zip(self.decoder_layers, state["caches"], strict=True):
            x, cache, weights = layer(x, cache, bias, state["source_bias"])
            caches.append(cache)
            attention.append(weights)
        logits = self.to_logits(self.decoder_norm(x) / self.d_model**0.5)
        return logits, {**state, "caches": caches, "length": end}, ops.stack(attention, axis=1)
        ### END SOLUTION

    def call(self, inputs):
        """The logits with teacher forcing, as in every model so far."""
        source, decoder_input = inputs
        return self.decode(decoder_input, self.initial_state(source))[0]


def quick_attention(x, memory, bias):
    """Four heads that differ only in their bias."""
    scores = tf.matmul(x, memory, transpose_b=True)[:, None] / 4 + tf.zeros((4, 1, 1))
    weights = tf.nn.softmax(scores + ops.cast(bias, "float32"))
    return tf.reduce_mean(weights, axis=1) @ memory, weights


class QuickEncoderLayer:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, x, bias):
        return tf.sin(self.factor * x) + quick_attention(x, x, bias)[0]


class QuickDecoderLayer:
    """It remembers the memory that it was given."""

    def __init__(self, factor):
        self.factor = factor
        self.memory = None

    def new_cache(self, memory):
        self.memory = memory
        empty = memory[:, :0]
        return {"keys": empty, "values": empty, "source_keys": self.factor * memory}

    def __call__(self, x, cache, bias, source_bias):
        keys = tf.concat([cache["keys"], x], axis=1)
        if bias.shape[-1] > keys.shape[1]:
            raise ValueError(
                f"The bias is for {bias.shape[-1]} keys, but the layer has {keys.shape[1]}. "
                "Does the state that you return hold the new caches?"
            )
        x = tf.sin(x) + quick_attention(x, keys, bias)[0]
        context, weights = quick_attention(x, cache["source_keys"], source_bias)
        return x + context, cache | {"keys": keys, "values": keys}, weights


@T5Translator.probe
def _(answer, rng):
    encoder = [QuickEncoderLayer(factor) for factor in (1.0, -0.5)]
    decoder = [QuickDecoderLayer(factor) for factor in (1.0, -1.0, 0.5)]
    make_bias = functools.partial(position_bias.reference, to_bucket=small_buckets)
    model = answer(11, 6, (8, 4), encoder, decoder, make_bias)
    for table in (model.embedding.embeddings, model.encoder_table, model.decoder_table):
        table.assign(normal(rng, *table.shape))
    randomise(rng, model.encoder_norm, model.decoder_norm, model.to_logits)

    state = model.initial_state(tf.constant([[9, 5, 7, 3, 1], [4, 8, 1, 0, 0]]))
    logits, state, weights = model.decode(tf.constant([[0, 6, 2, 9], [0, 10, 5, 3]]), state)
    fifth, state, _ = model.decode(tf.constant([[4], [7]]), state)
    sixth, _, _ = model.decode(tf.constant([[8], [2]]), state)
    return {
        "the memory": decoder[0].memory,
        "the logits of the first four tokens": logits,
        "the attention weights": weights,
        "the logits of the fifth token, read alone": fifth,
        "the logits of the sixth token, read alone": sixth,
    }


class ModelInParts(T5Translator.reference):
    def embed(self, ids):
        return self.embedding(ids)

    def encoder_bias(self, positions, source_bias):
        return self.make_bias(self.encoder_table, positions, positions, False) + source_bias

    def decoder_bias(self, start, end):
        return self.make_bias(self.decoder_table, tf.range(start, end), tf.range(end), True)

    def memory(self, x):
        return self.encoder_norm(x)

    def logits(self, x):
        return self.to_logits(self.decoder_norm(x) / self.d_model**0.5)

    def initial_state(self, source):
        source_bias = ops.where(source != 0, 0.0, -1e9)[:, None, None, :]
        x, bias = self.embed(source), self.encoder_bias(tf.range(source.shape[1]), source_bias)
        for layer in self.encoder_layers:
            x = layer(x, bias)
        return [layer.new_cache(self.memory(x)) for layer in self.decoder_layers], source_bias, 0

    def decode(self, tokens, state):
        caches, source_bias, start = state
        x, end = self.embed(tokens), start + tokens.shape[1]
        bias, new_caches, attention = self.decoder_bias(start, end), [], []
        for layer, cache in zip(self.decoder_layers, caches, strict=True):
            x, cache, weights = layer(x, cache, bias, source_bias)
            new_caches.append(cache)
            attention.append(weights)
        return self.logits(x), (new_caches, source_bias, end), tf.stack(attention, axis=1)


@T5Translator.mistake("That is lesson 10's embedding. Does T5 multiply it by √d_model?")
class ScaledEmbeddings(ModelInParts):
    def embed(self, ids):
        return self.embedding(ids) * self.d_model**0.5


@T5Translator.mistake("Your encoder runs its first layer again. Does each turn use its own layer?")
class OneEncoderLayer(T5Translator.reference):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.encoder_layers = [self.encoder_layers[0]] * len(self.encoder_layers)


@T5Translator.mistake("Your encoder reads the padding. Which two biases do its layers need?")
class EncoderReadsPadding(ModelInParts):
    def encoder_bias(self, positions, source_bias):
        return super().encoder_bias(positions, 0.0)


@T5Translator.mistake("Your memory is not normalised. What follows the encoder's last layer?")
class NoEncoderNorm(ModelInParts):
    def memory(self, x):
        return x


@T5Translator.mistake("The encoder is right. Which table holds the decoder's position biases?")
class OneTable(ModelInParts):
    def decoder_bias(self, start, end):
        return self.make_bias(self.encoder_table, tf.range(start, end), tf.range(end), True)


@T5Translator.mistake("Your decoder sees later tokens. What is `causal` for its position bias?")
class DecoderNotCausal(ModelInParts):
    def decoder_bias(self, start, end):
        return self.make_bias(self.decoder_table, tf.range(start, end), tf.range(end), False)


@T5Translator.mistake("Your logits are too large by a constant factor. What divides the last `x`?")
class LogitsNotScaled(ModelInParts):
    def logits(self, x):
        return self.to_logits(self.decoder_norm(x))


@T5Translator.mistake(
    "Right until `decode` is called again. Then the new token's position is not 0: does your state "
    "count the tokens so far? Do the keys' positions include the earlier ones?"
)
class PositionsStartAgain(ModelInParts):
    def decoder_bias(self, start, end):
        return super().decoder_bias(0, end - start)


@T5Translator.mistake(
    "Right until `decode` is called again. Your keys' positions are right: which position has the "
    "new query?"
)
class QueriesStartAgain(ModelInParts):
    def decoder_bias(self, start, end):
        return self.make_bias(self.decoder_table, tf.range(end - start), tf.range(end), True)


@T5Translator.mistake("The logits are right. Which axis of the weights counts the layers?")
class LayersFirst(ModelInParts):
    def decode(self, tokens, state):
        logits, state, weights = super().decode(tokens, state)
        return logits, state, ops.swapaxes(weights, 0, 1)


@T5Translator.mistake(
    "Right until `decode` is called again. Does the state that you return hold the new caches?"
)
class KeepsTheOldCaches(ModelInParts):
    def decode(self, tokens, state):
        logits, _, weights = super().decode(tokens, state)
        return logits, state, weights


@T5Translator.alternative
class WithAListAsItsState(keras.Model):
    def __init__(self, vocab_size, d_model, table_shape, encoder_layers, decoder_layers, make_bias):
        super().__init__()
        self.encoder, self.decoder, self.make_bias = encoder_layers, decoder_layers, make_bias
        self.embedding = layers.Embedding(vocab_size, d_model)
        self.embedding.build()
        self.encoder_table, self.decoder_table = (self.add_weight(table_shape) for _ in range(2))
        self.encoder_norm, self.decoder_norm = new_norm(d_model), new_norm(d_model)
        self.to_logits = linear(d_model, vocab_size)

    def initial_state(self, source):
        hidden = np.where(np.asarray(source) == 0, -np.inf, 0).astype("float32")[:, None, None]
        at, x = np.arange(source.shape[1], dtype="int32"), self.embedding(source)
        for layer in self.encoder:
            x = layer(x, self.make_bias(self.encoder_table, at, at, causal=False) + hidden)
        return [hidden, 0, *(layer.new_cache(self.encoder_norm(x)) for layer in self.decoder)]

    def decode(self, tokens, state):
        state[1] += tokens.shape[1]
        at, x, found = tf.range(state[1]), self.embedding(tokens), []
        bias = self.make_bias(self.decoder_table, at, at, True)[None, :, -tokens.shape[1] :]
        for i, layer in enumerate(self.decoder, start=2):
            x, state[i], weights = layer(x, state[i], bias, state[0])
            found.append(weights[:, None])
        return self.to_logits(self.decoder_norm(x)) * x.shape[2] ** -0.5, state, tf.concat(found, 1)


@exercise(
    points=3,
    hints=[
        "Call `model.initial_state` once. In the loop, give `model.decode` only the newest token "
        "of each row, as an array [batch, 1], and keep the state that it returns.",
        "Keep a list of ids for each row, and a NumPy array of booleans that says which rows have "
        "ended. A row that has ended stays ended, whatever the model writes for it later.",
    ],
)
def greedy_with_cache(model, source, max_length):
    """Write each row's likeliest next token, until that is the end marker.

    The decoder starts from id 0, and the end marker is id 1. It must read each token only once.
    Stop as soon as every row has ended, or after `max_length` tokens.

    model    has `initial_state` and `decode`, like `T5Translator`
    source   [batch, source], ids
    returns  for each row, a list of the ids before its end marker, without the first 0
    """
    state = model.initial_state(source)
    tokens = np.zeros((len(source), 1), "int32")
    written = [[] for _ in source]
    ended = np.zeros(len(source), bool)
    for _ in range(max_length):
        logits, state, _ = model.decode(tokens, state)
        tokens = np.argmax(logits, axis=-1)  # [batch, 1]
        ended |= tokens[:, 0] == 1
        if ended.all():
            break
        for row in np.flatnonzero(~ended):
            written[row].append(int(tokens[row, 0]))
    return written


ENOUGH = 7  # steps, for the probe's longest row and its end marker


class ScriptedModel:
    """Its next token depends on all that it has read. A source is [a first number, its length]."""

    def __init__(self):
        self.calls = 0
        self.tokens_read = 0

    def initial_state(self, source):
        source = np.asarray(source)
        return source[:, 0], source[:, 1]

    def decode(self, tokens, state):
        tokens = np.asarray(tokens).astype(int)
        if tokens.ndim != 2:
            raise ValueError(f"`tokens` must be [batch, target], not {list(tokens.shape)}.")
        self.calls += 1
        self.tokens_read += tokens.shape[1]
        (number, left), best = state, []
        for column in tokens.T:
            number = (3 * number + 5 * column + left) % 17
            best.append(np.where(left == 0, 1, 2 + number))
            left = left - 1
        logits = tf.one_hot(np.stack(best, axis=1), 19)
        return logits, (number, left), tf.zeros((len(tokens), 1, 1, tokens.shape[1], 2))


@greedy_with_cache.probe
def _(answer, rng):
    def as_lists(rows):
        return [[int(token) for token in row] for row in rows]

    source = tf.constant(np.stack([rng.integers(2, 17, 3), [4, 2, 6]], axis=1), "int32")
    model = ScriptedModel()
    return {
        "the ids": as_lists(answer(model, source, 20)),
        "the ids when `max_length` is 3": as_lists(answer(ScriptedModel(), source, 3)),
        "the decoder reads each token only once": model.tokens_read == model.calls,
        "it stops when every row has ended": model.calls <= ENOUGH + 1,
    }


def every_step(model, source, max_length, start=0, keeps_state=True):
    """All that the model writes in `max_length` steps, end markers included."""
    state, rows = model.initial_state(source), np.full((len(source), 1), start)
    for _ in range(max_length):
        logits, new_state, _ = model.decode(rows[:, -1:], state)
        state = new_state if keeps_state else state
        rows = np.concatenate([rows, np.argmax(logits, axis=-1)], axis=1)
    return rows[:, 1:].tolist()


def before_the_end(rows, extra=0):
    return [row[: row.index(1) + extra] if 1 in row else row for row in rows]


@greedy_with_cache.mistake("Your lists end with the end marker. Is it part of the translation?")
def keeps_the_end_marker(model, source, max_length):
    return before_the_end(every_step(model, source, min(max_length, ENOUGH)), extra=1)


@greedy_with_cache.mistake(
    "Your short rows go on after their end marker. Do you remember that a row has ended?"
)
def goes_on_after_the_end(model, source, max_length):
    """The rows never end at the same step, so the loop runs to its limit."""
    rows = every_step(model, source, max_length)
    return [[token for token in row if token != 1] for row in rows]


@greedy_with_cache.mistake("Your long rows are cut short. Do you stop when one row ends, or all?")
def stops_at_the_first_end(model, source, max_length):
    rows = greedy_with_cache(model, source, max_length)
    return [row[: min(map(len, rows))] for row in rows]


@greedy_with_cache.mistake(
    "Only your first tokens are right. Do you give `decode` the state that it last returned?"
)
def forgets_the_state(model, source, max_length):
    return before_the_end(every_step(model, source, max_length, keeps_state=False))


@greedy_with_cache.mistake("That is the course's start marker, id 2. Which id does T5 start from?")
def starts_from_two(model, source, max_length):
    return before_the_end(every_step(model, source, min(max_length, ENOUGH), start=2))


@greedy_with_cache.mistake(
    "The ids are right, but you go on decoding until `max_length`. When can the loop end?"
)
def never_stops_early(model, source, max_length):
    return before_the_end(every_step(model, source, max_length))


@greedy_with_cache.alternative
def cut_afterwards(model, source, max_length):
    state, rows = model.initial_state(source), tf.zeros((source.shape[0], 1), "int32")
    while rows.shape[1] <= max_length and not ops.all(ops.any(rows == 1, axis=1)):
        logits, state, _ = model.decode(rows[:, -1:], state)
        rows = ops.concatenate([rows, ops.argmax(logits, axis=-1)], axis=1)
    return before_the_end(rows[:, 1:].numpy().tolist())
