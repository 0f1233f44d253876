"""Exercises of lesson 10: the parts of a Transformer, the whole model, and its cache."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from seq2seq.course import exercise, normal
from seq2seq.course.model_probes import (
    VOCABULARY,
    Spy,
    embeddings_of,
    runs_in_a_graph,
    same,
    token_ids,
    translator_properties,
    until_false,
)
from seq2seq.models.plain import make_weights


def make_norm(rng):
    gain, bias = 1 + 0.3 * normal(rng, 6), 0.3 * normal(rng, 6)
    return lambda x: (
        (x - ops.mean(x, -1, True)) / ops.sqrt(ops.var(x, -1, True) + 0.01) * gain + bias
    )


@exercise(
    points=2,
    traced={"query": 3, "keys": 3, "values": 3, "mask": 4},
    learns=["query", "keys", "values"],
    hints=[
        "Score, scale, mask, normalise, average. Batch and heads just come along.",
        '`ops.einsum("bhqd,bhkd->bhqk", query, keys)` gives the scores. `d_k` is the size of the '
        "last axis.",
        "`ops.where(mask, scores, -1e9)` broadcasts the mask as it is. Take the softmax over the "
        "keys, which are the last axis, and multiply by the values.",
    ],
)
def scaled_dot_product_attention(query, keys, values, mask):
    """softmax(Q·Kᵀ / √d_k)·V, with zero weight wherever `mask` is False.

    query         [batch, heads, queries, d_k]
    keys, values  [batch, heads, keys, d_k]
    mask          boolean, with four axes that broadcast to [batch, heads, queries, keys];
                  True where attending is allowed, and every query is allowed at least one key.
                  A masked key may score as high as 3,000
    returns       the context [batch, heads, queries, d_k],
                  and the weights [batch, heads, queries, keys]

    A model learns through this: gradients must reach `query`, `keys` and `values`.
    """
    scores = ops.matmul(query, ops.swapaxes(keys, -1, -2)) / query.shape[-1] ** 0.5
    weights = ops.softmax(ops.where(mask, scores, -1e9), axis=-1)
    return ops.matmul(weights, values), weights


@scaled_dot_product_attention.probe
def _(answer, rng):
    query, keys, values = normal(rng, 2, 3, 4, 6), normal(rng, 2, 3, 5, 6), normal(rng, 2, 3, 5, 6)
    real = np.arange(5) < np.array([[rng.integers(2, 5)], [5]])
    mask = ops.convert_to_tensor(real[:, None, None, :])
    context, weights = answer(query, keys, values, mask)
    hidden_scores = np.einsum("hqd,hkd->hqk", query[0], keys[0])[:, :, ~real[0]] / 6**0.5
    loud = ops.where(real[:, None, :, None], keys, keys * 3000 / hidden_scores.max())
    triangle = ops.convert_to_tensor(np.tri(4, 5, dtype=bool)[None, None])
    return {
        "the weights": weights,
        "the context": context,
        "the weights when each query has its own mask": answer(query, keys, values, triangle)[1],
        "the weights when hidden keys score in the thousands": answer(query, loud, values, mask)[1],
    }


@scaled_dot_product_attention.mistake(
    "Your weights are too sharp. What is scaled in this attention?"
)
def unscaled(query, keys, values, mask):
    return scaled_dot_product_attention(query * query.shape[-1] ** 0.5, keys, values, mask)


@scaled_dot_product_attention.mistake(
    "Your weights are too even. The scores' variance is `d_k`: what is their standard deviation?"
)
def divided_by_depth(query, keys, values, mask):
    return scaled_dot_product_attention(query / query.shape[-1] ** 0.5, keys, values, mask)


@scaled_dot_product_attention.mistake(
    "You scale by d_model. How many terms does one head's dot product sum?"
)
def scaled_by_model_width(query, keys, values, mask):
    return scaled_dot_product_attention(query / query.shape[1] ** 0.5, keys, values, mask)


@scaled_dot_product_attention.mistake("The weight is on the forbidden keys. What does True mean?")
def inverted_mask(query, keys, values, mask):
    return scaled_dot_product_attention(query, keys, values, ~mask)


@scaled_dot_product_attention.mistake("Forbidden keys get weight too. Where do you use `mask`?")
def ignores_mask(query, keys, values, mask):
    return scaled_dot_product_attention(query, keys, values, ops.ones_like(mask))


@scaled_dot_product_attention.mistake(
    "Masked rows sum to less than 1. Did the mask act before the softmax, or after?"
)
def masked_afterwards(query, keys, values, mask):
    weights = ignores_mask(query, keys, values, mask)[1] * ops.cast(mask, "float32")
    return weights @ values, weights


@scaled_dot_product_attention.mistake(
    "Right until a hidden key scores far above the others; then it takes the weight. Is what you "
    "subtract larger than any score?"
)
def penalty_too_small(query, keys, values, mask):
    scores = tf.matmul(query, keys, transpose_b=True) / query.shape[-1] ** 0.5
    weights = ops.softmax(scores - 1000 * ops.cast(~mask, "float32"))
    return weights @ values, weights


@scaled_dot_product_attention.mistake(
    "Right until a hidden key scores far above the others; then the rest round to 0. Are hidden "
    "keys still there when you take the softmax?"
)
def renormalised_afterwards(query, keys, values, mask):
    weights = masked_afterwards(query, keys, values, mask)[1]
    weights /= ops.sum(weights, axis=-1, keepdims=True)
    return weights @ values, weights


@scaled_dot_product_attention.mistake(
    "Forbidden keys score 0. What weight does the softmax give to 0?"
)
def zeroed_scores(query, keys, values, mask):
    scores = tf.matmul(query, keys, transpose_b=True) / query.shape[-1] ** 0.5
    weights = ops.softmax(ops.where(mask, scores, 0))
    return weights @ values, weights


@scaled_dot_product_attention.mistake("Your columns sum to 1. Does a query choose among queries?")
def softmax_over_queries(query, keys, values, mask):
    scores = tf.matmul(query, keys, transpose_b=True) / query.shape[-1] ** 0.5
    weights = ops.softmax(ops.where(mask, scores, -1e9), axis=-2)
    return weights @ values, weights


@scaled_dot_product_attention.mistake("The weights are right. Which tensor should they average?")
def averages_keys(query, keys, values, mask):
    return scaled_dot_product_attention(query, keys, keys, mask)


@scaled_dot_product_attention.alternative
def attention_in_numpy(query, keys, values, mask):
    scores = np.einsum("bhqd,bhkd->bhqk", query, keys) / np.sqrt(keys.shape[-1])
    shares = np.exp(np.where(mask, scores, -np.inf))
    shares /= shares.sum(axis=-1, keepdims=True)
    return np.einsum("bhqk,bhkd->bhqd", shares, values), shares


@exercise(
    points=1,
    traced={"x": 2},
    learns=["x"],
    hints=[
        "A reshape never moves a number: it only redraws the boundaries. So it takes two steps.",
        "First cut the last axis in two, giving [batch, time, heads, d_k]. Then swap two axes.",
        "In training, batch and time have no fixed size: read them with `ops.shape(x)`.",
    ],
)
def split_heads(x, num_heads):
    """Share each position's features among the heads. Head 0 gets the first d_k of them.

    x          [batch, time, d_model]
    num_heads  an int that divides d_model; d_k is d_model / num_heads
    returns    [batch, heads, time, d_k]

    A model learns through this: gradients must reach `x`.
    """
    batch, time, width = ops.shape(x)
    x = ops.reshape(x, (batch, time, num_heads, width // num_heads))
    return ops.transpose(x, (0, 2, 1, 3))


@split_heads.probe
def _(answer, rng):
    return {
        "the result for 3 heads": answer(normal(rng, 2, 5, 12), 3),
        "the result for 2 heads": answer(normal(rng, 3, 4, 10), 2),
        "the result for one head and one word": answer(normal(rng, 1, 1, 4), 1),
    }


@split_heads.mistake(
    "The shape is right, but a head's rows hold pieces of the wrong words. Can a reshape alone "
    "move the heads axis in front of time?"
)
def reshaped_without_transpose(x, num_heads):
    return ops.reshape(x, (x.shape[0], num_heads, x.shape[1], -1))


@split_heads.mistake("The features are cut correctly. Which axis should come second?")
def heads_after_time(x, num_heads):
    return ops.reshape(x, (*x.shape[:2], num_heads, -1))


@split_heads.mistake(
    "You deal the features out like cards, one to each head in turn. When you cut the last axis "
    "in two, which part comes first?"
)
def dealt_in_turn(x, num_heads):
    return ops.transpose(ops.reshape(x, (*x.shape[:2], -1, num_heads)), (0, 3, 1, 2))


@split_heads.mistake("Your heads come before the batch. On which axis did you stack them?")
def heads_first(x, num_heads):
    return ops.stack(ops.split(x, num_heads, axis=-1))


@split_heads.alternative
def split_and_stack(x, num_heads):
    return tf.stack(tf.split(x, num_heads, axis=-1), axis=1)


@exercise(
    points=2,
    traced={},
    tolerance=1e-3,
    hints=[
        "Make the angles first: a column of positions times a row of width / 2 frequencies.",
        "`ops.arange(0, width, 2)` is 2i. Cast it, and the positions, to float32 before dividing.",
        "To interleave, stack the sines and cosines on a new last axis, then reshape to "
        "[length, width].",
    ],
)
def sinusoids(length, width):
    """The table of positions. With ω_i = 10000^(−2i / width), and positions p counted from 0,
    column 2i of row p is sin(p·ω_i), and column 2i + 1 is cos(p·ω_i).

    length   an int, or an integer tensor of shape []
    width    d_model, an even int
    returns  [length, width], floats
    """
    positions = ops.cast(ops.arange(length, dtype="int32"), "float32")
    frequencies = 10000.0 ** (-ops.arange(0, width, 2, dtype="float32") / width)
    angles = positions[:, None] * frequencies  # [length, width / 2]
    return ops.reshape(ops.stack([ops.sin(angles), ops.cos(angles)], axis=-1), (-1, width))


@sinusoids.probe
def _(answer, rng):
    return {
        "the table of width 8": answer(tf.constant(int(rng.integers(3, 8))), 8),
        "a larger table": answer(int(rng.integers(20, 30)), 2 * int(rng.integers(5, 10))),
    }


def interleaved(positions, exponents):
    angles = np.outer(positions, 10000.0**exponents)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(positions), -1)


@sinusoids.mistake(
    "All your sines come first, then all the cosines. That would train as well, but it is not the "
    "paper's table. Which columns hold cosines?"
)
def halves(length, width):
    table = sinusoids(length, width)
    return ops.concatenate([table[:, ::2], table[:, 1::2]], axis=1)


@sinusoids.mistake("Your frequencies fall too slowly. Is the exponent i / width?")
def exponent_halved(length, width):
    return interleaved(range(length), -np.arange(width // 2) / width)


@sinusoids.mistake("Your frequencies fall too fast. Is your i the pair's number, or the column's?")
def exponent_doubled(length, width):
    return interleaved(range(length), -2 * np.arange(0, width, 2) / width)


@sinusoids.mistake("Your later columns turn faster, not slower. What is the exponent's sign?")
def rising_frequencies(length, width):
    return interleaved(range(length), np.arange(0, width, 2) / width)


@sinusoids.mistake("Each cosine turns slower than its sine. Should a pair share one frequency?")
def frequency_per_column(length, width):
    angles = np.outer(range(length), 10000.0 ** (-np.arange(width) / width))
    return np.where(np.arange(width) % 2, np.cos(angles), np.sin(angles))


@sinusoids.mistake(
    "Your exponent has twice the column's number. Which i do columns 2i and 2i + 1 use?"
)
def column_for_i(length, width):
    angles = np.outer(range(length), 10000.0 ** (-2 * np.arange(width) / width))
    return np.where(np.arange(width) % 2, np.cos(angles), np.sin(angles))


@sinusoids.mistake("Your table is one row ahead. What is the first position's number?")
def counts_from_one(length, width):
    return sinusoids(length + 1, width)[1:]


@sinusoids.alternative
def filled_in_numpy(length, width):
    table = np.zeros((length, width))
    angles = np.arange(length)[:, None] / 10000 ** (np.arange(0, width, 2) / width)
    table[:, 0::2], table[:, 1::2] = np.sin(angles), np.cos(angles)
    return table


@exercise(
    points=1,
    traced={},
    hints=[
        "Write out the 3 × 3 case. Row 0 is the first word: what may it see?",
        "Compare a column of query positions with a row of key positions. `ops.arange` makes both.",
    ],
)
def causal_mask(length):
    """Which keys each query may attend to: its own position, and all earlier ones.

    length   an int, or an integer tensor of shape []
    returns  boolean [query, key], both of size `length`; True where attending is allowed
    """
    positions = ops.arange(length, dtype="int32")
    return positions[None, :] <= positions[:, None]


@causal_mask.probe
def _(answer, rng):
    return {
        "the mask": answer(tf.constant(int(rng.integers(4, 8)))),
        "a larger mask": answer(int(rng.integers(9, 20))),
        "the mask for one word": answer(1),
    }


@causal_mask.mistake("You mark what is forbidden. What does True mean in this course?")
def marks_the_forbidden(length):
    return ~causal_mask(length)


@causal_mask.mistake("Your queries see the future and not the past. Are the rows queries or keys?")
def transposed(length):
    return ops.transpose(causal_mask(length))


@causal_mask.mistake(
    "The first query has nothing to attend to. The input is already shifted: may a position see "
    "itself?"
)
def hides_itself(length):
    return np.tri(int(length), k=-1, dtype=bool)


@causal_mask.mistake("Each query sees one position ahead. Which word is the input there?")
def leaks_one_step(length):
    return np.tri(int(length), k=1, dtype=bool)


@causal_mask.mistake("The pattern is right, but it is made of numbers. What type should a mask be?")
def not_boolean(length):
    return ops.cast(causal_mask(length), "float32")


@causal_mask.alternative
def band_of_ones(length):
    return tf.linalg.band_part(tf.ones((length, length), tf.bool), -1, 0)


@causal_mask.alternative
def triangle_in_numpy(length):
    return np.tri(length, dtype=bool)


@exercise(
    points=2,
    traced={"x": 2},
    learns=["x"],
    hints=[
        "The same line twice: once with `attend` and the first norm, once with `feed_forward` and "
        "the second.",
        "From the inside out: normalise, transform, drop. What is added is the `x` from before the "
        "norm, and the second line starts from the result of the first.",
    ],
)
def transformer_block(x, attend, feed_forward, norms, drop):
    """A pre-norm encoder block: self-attention, and then the feed-forward network.

    Each of the two is wrapped as: normalise, transform, dropout, add the residual.

    x             [batch, time, d_model]
    attend        self-attention, with its mask already inside
    feed_forward  the feed-forward network
    norms         two layer normalisations: the first for `attend`, the second for `feed_forward`
    drop          dropout
    returns       [batch, time, d_model]

    Each of these functions takes one [batch, time, d_model] tensor and returns another.
    A model learns through this: gradients must reach `x`.
    """
    x = x + drop(attend(norms[0](x)))
    return x + drop(feed_forward(norms[1](x)))


@transformer_block.probe
def _(answer, rng):
    mixing, kernel = normal(rng, 6, 6) * 0.4, normal(rng, 6, 6) * 0.4
    kept = ops.convert_to_tensor(rng.permutation([0, 0, 1.5, 1.5, 1.5, 1.5]), "float32")

    def attend(x):
        return ops.softmax(tf.matmul(x @ mixing, x, transpose_b=True)) @ x @ mixing

    def feed_forward(x):
        return ops.tanh(x @ kernel)

    x, norms = normal(rng, 2, 3, 6), [make_norm(rng), make_norm(rng)]
    return {
        "the output with dropout off": answer(x, attend, feed_forward, norms, lambda y: y),
        "the output with dropout on": answer(x, attend, feed_forward, norms, lambda y: y * kept),
    }


@transformer_block.mistake(
    "That is post-norm, the order of the 2017 paper. In ours, does the direct path meet a norm?"
)
def post_norm(x, attend, feed_forward, norms, drop):
    x = norms[0](x + drop(attend(x)))
    return norms[1](x + drop(feed_forward(x)))


@transformer_block.mistake("You add the normalised input back. Did the norm overwrite your `x`?")
def residual_after_norm(x, attend, feed_forward, norms, drop):
    for norm, transform in zip(norms, (attend, feed_forward), strict=True):
        x = norm(x)
        x = x + drop(transform(x))
    return x


@transformer_block.mistake("Each sublayer replaces its input. What did lesson 8 do instead?")
def no_residual(x, attend, feed_forward, norms, drop):
    return drop(feed_forward(norms[1](drop(attend(norms[0](x))))))


@transformer_block.mistake(
    "Your second residual is the block's input, so attention's result has no direct path. "
    "What is the input of the second sublayer?"
)
def stale_residual(x, attend, feed_forward, norms, drop):
    y = x + drop(attend(norms[0](x)))
    return x + drop(feed_forward(norms[1](y)))


@transformer_block.mistake("One norm does both jobs. Each has its own gain: where is the second?")
def one_norm(x, attend, feed_forward, norms, drop):
    return transformer_block(x, attend, feed_forward, [norms[0], norms[0]], drop)


@transformer_block.mistake(
    "Right until dropout is on; then it cuts the direct path as well. Is it inside the sum?"
)
def drops_the_sum(x, attend, feed_forward, norms, drop):
    x = drop(x + attend(norms[0](x)))
    return drop(x + feed_forward(norms[1](x)))


@transformer_block.mistake("Your output is the same with dropout on. Where do you call `drop`?")
def never_drops(x, attend, feed_forward, norms, drop):
    return transformer_block(x, attend, feed_forward, norms, lambda y: y)


@transformer_block.mistake(
    "You normalise what each sublayer gives, not what it reads. Which comes first?"
)
def normalises_the_output(x, attend, feed_forward, norms, drop):
    x = x + drop(norms[0](attend(x)))
    return x + drop(norms[1](feed_forward(x)))


@transformer_block.mistake("Your two sublayers work side by side. What should the second one read?")
def side_by_side(x, attend, feed_forward, norms, drop):
    return x + drop(attend(norms[0](x))) + drop(feed_forward(norms[1](x)))


@transformer_block.mistake(
    "Right until dropout is on. Does it act on a sublayer's input, or its output?"
)
def drops_the_input(x, attend, feed_forward, norms, drop):
    x = x + attend(drop(norms[0](x)))
    return x + feed_forward(drop(norms[1](x)))


@transformer_block.alternative
def block_by_loop(x, attend, feed_forward, norms, drop):
    for norm, transform in zip(norms, (attend, feed_forward), strict=True):
        x = tf.add(drop(transform(norm(x))), x)
    return x


def make_projections(rng):
    """Four affine maps of width 6."""

    def affine(kernel, bias):
        return lambda x: tf.matmul(x, kernel) + bias

    return [affine(0.5 * normal(rng, 6, 6), 0.3 * normal(rng, 6)) for _ in range(4)]


def two_heads(x):
    return split_heads(x, 2)


@exercise(
    points=2,
    since=2,
    learns=["x", "memory"],
    hints=[
        "Project, split, attend, join, project. Only the queries come from `x`.",
        "To join the heads, undo `split_heads` backwards: first swap two axes, then reshape to "
        "[batch, queries, d_model].",
    ],
)
def multi_head_attention(x, memory, mask, projections, split, attend):
    """Each position of `x` reads from `memory`. In self-attention they are the same tensor.

    x            [batch, queries, d_model]
    memory       [batch, keys, d_model]
    mask         as `attend` takes it
    projections  four learned linear layers: query, key, value, out. Each is a function from
                 [batch, time, d_model] to the same shape
    split        `split_heads` with the number of heads already inside: call `split(tensor)`
    attend       `scaled_dot_product_attention`
    returns      the output [batch, queries, d_model], and the weights [batch, heads, queries, keys]

    A model learns through this: gradients must reach `x` and `memory`.
    """
    query, key, value, out = projections
    context, weights = attend(split(query(x)), split(key(memory)), split(value(memory)), mask)
    joined = ops.transpose(context, (0, 2, 1, 3))  # [batch, queries, heads, d_k]
    return out(ops.reshape(joined, ops.shape(x))), weights


@multi_head_attention.probe
def _(answer, rng):
    parts = make_projections(rng), two_heads, scaled_dot_product_attention.reference
    x, memory = normal(rng, 3, 4, 6), normal(rng, 3, 5, 6)
    real = np.arange(5) < np.array([[rng.integers(2, 5)], [5], [3]])
    output, weights = answer(x, memory, ops.convert_to_tensor(real[:, None, None, :]), *parts)
    return {"the weights": weights, "the output": output}


@multi_head_attention.mistake(
    "The weights are right, but the output mixes up the positions. Did you move the heads back "
    "behind time before you reshaped?"
)
def joined_without_transpose(x, memory, mask, projections, split, attend):
    _, weights = multi_head_attention(x, memory, mask, projections, split, attend)
    context = weights @ split(projections[2](memory))
    return projections[3](ops.reshape(context, x.shape)), weights


@multi_head_attention.mistake(
    "Your heads are joined, and never mixed. Where is the last projection?"
)
def no_output_projection(x, memory, mask, projections, split, attend):
    return multi_head_attention(x, memory, mask, [*projections[:3], tf.identity], split, attend)


@multi_head_attention.mistake("Your values are the keys. Which projection makes the values?")
def keys_for_values(x, memory, mask, projections, split, attend):
    query, key, _, out = projections
    return multi_head_attention(x, memory, mask, [query, key, key, out], split, attend)


@multi_head_attention.mistake("The memory itself is averaged. Is it projected to values first?")
def values_not_projected(x, memory, mask, projections, split, attend):
    query, key, _, out = projections
    return multi_head_attention(x, memory, mask, [query, key, tf.identity, out], split, attend)


@multi_head_attention.mistake("Your weights are too even. Does `attend` not scale already?")
def scaled_twice(x, memory, mask, projections, split, attend):
    def scaling(query, *rest):
        return attend(query / query.shape[-1] ** 0.5, *rest)

    return multi_head_attention(x, memory, mask, projections, split, scaling)


@multi_head_attention.alternative
def joined_by_concatenation(x, memory, mask, projections, split, attend):
    inputs = [split(f(y)) for f, y in zip(projections, (x, memory, memory), strict=False)]
    context, weights = attend(*inputs, mask)
    return projections[-1](tf.concat(tf.unstack(context, axis=1), axis=-1)), weights


@exercise(
    points=2,
    since=2,
    learns=["x", "memory"],
    hints=[
        "It is the encoder's block with one more sublayer in the middle. The table in section 6 "
        "says what each attention reads, and under which mask.",
        "Both masks need four axes, [batch, heads, queries, keys]. Which of those does each have "
        "already? Indexing with `None` adds the others.",
        "Self-attention gets the normalised `x` twice. Cross-attention gets it once, beside a "
        "`memory` that the encoder has normalised already.",
    ],
)
def decoder_block(x, memory, causal, source_mask, attentions, feed_forward, norms, drop):
    """A pre-norm decoder block: self-attention, cross-attention, and the feed-forward network.

    Each of the three is wrapped as in `transformer_block`.

    x            [batch, target, d_model]
    memory       [batch, source, d_model], the encoder's finished output
    causal       boolean [target, target], from `causal_mask`
    source_mask  boolean [batch, source], the source's padding mask: True at real tokens
    attentions   self-attention and cross-attention. Each is called as `f(x, memory, mask)`, like
                 `multi_head_attention`, with a mask of four axes. Each returns only its output
    norms        three layer normalisations, in the order of use
    returns      [batch, target, d_model]

    `feed_forward` and `drop` are as in `transformer_block`.
    A model learns through this: gradients must reach `x` and `memory`.
    """
    self_attention, cross_attention = attentions
    y = norms[0](x)
    x = x + drop(self_attention(y, y, causal[None, None]))
    x = x + drop(cross_attention(norms[1](x), memory, source_mask[:, None, None, :]))
    return x + drop(feed_forward(norms[2](x)))


@decoder_block.probe
def _(answer, rng):
    def make_attention():
        parts = make_projections(rng), two_heads, scaled_dot_product_attention.reference
        return lambda x, memory, mask: multi_head_attention(x, memory, mask, *parts)[0]

    attentions, norms = [make_attention(), make_attention()], [make_norm(rng) for _ in range(3)]
    kernel = 0.4 * normal(rng, 6, 6)
    kept = ops.convert_to_tensor(rng.permutation([0, 0, 1.5, 1.5, 1.5, 1.5]), "float32")
    # With equal lengths, a mask on the wrong attention or axis gives numbers that can be named.
    x, memory = normal(rng, 3, 4, 6), normal(rng, 3, 4, 6)
    source_mask = ops.convert_to_tensor(np.arange(4) < np.array([[2], [4], [3]]))
    given = (
        x,
        memory,
        causal_mask(4),
        source_mask,
        attentions,
        lambda y: ops.tanh(y @ kernel),
        norms,
    )
    return {
        "the output with dropout off": answer(*given, lambda y: y),
        "the output with dropout on": answer(*given, lambda y: y * kept),
    }


def rewired(first=None, second=None):
    """A decoder block whose attentions get other arguments: each change maps (x, memory, mask)."""

    def block(x, memory, causal, source_mask, attentions, *rest):
        def changed(attention, change):
            return lambda *given: attention(*(change(*given) if change else given))

        pair = changed(attentions[0], first), changed(attentions[1], second)
        return decoder_block(x, memory, causal, source_mask, pair, *rest)

    return block


@decoder_block.mistake(
    "A target word can read only the start of the source. Which attention has something to hide "
    "in the future?"
)
def causal_across(x, memory, causal, *rest):
    return rewired(second=lambda y, z, mask: (y, z, mask & causal))(x, memory, causal, *rest)


@decoder_block.mistake("The source's mask hides queries. On which of the four axes are the keys?")
def mask_over_queries(*given):
    return rewired(second=lambda y, z, mask: (y, z, ops.swapaxes(mask, 2, 3)))(*given)


@decoder_block.mistake("The source asks, and the target answers. Where do the queries come from?")
def source_asks(*given):
    return rewired(second=lambda y, z, mask: (z, y, mask))(*given)


@decoder_block.mistake("Only your queries are normalised. What does self-attention read from?")
def keys_not_normalised(x, *rest):
    return rewired(first=lambda y, _, mask: (y, x, mask))(x, *rest)


@decoder_block.mistake(
    "The source's padding hides target words. Whose positions is `source_mask` about?"
)
def source_mask_on_the_target(x, memory, causal, source_mask, *rest):
    block = rewired(first=lambda y, z, mask: (y, z, mask & source_mask[:, None, None, :]))
    return block(x, memory, causal, source_mask, *rest)


@decoder_block.mistake("You normalise the memory again. Which tensor is the second norm for?")
def memory_normalised(x, memory, causal, source_mask, attentions, feed_forward, norms, drop):
    return decoder_block(
        x, norms[1](memory), causal, source_mask, attentions, feed_forward, norms, drop
    )


@decoder_block.mistake(
    "One norm does two jobs. There are three sublayers: where is the third norm?"
)
def second_norm_twice(x, memory, causal, source_mask, attentions, feed_forward, norms, drop):
    norms = [*norms[:2], norms[1]]
    return decoder_block(x, memory, causal, source_mask, attentions, feed_forward, norms, drop)


@decoder_block.alternative
def decoder_by_loop(x, memory, causal, source_mask, attentions, feed_forward, norms, drop):
    transforms = [
        lambda y: attentions[0](y, y, ops.expand_dims(ops.expand_dims(causal, 0), 0)),
        lambda y: attentions[1](y, memory, tf.reshape(source_mask, (len(source_mask), 1, 1, -1))),
        feed_forward,
    ]
    for norm, transform in zip(norms, transforms, strict=True):
        x = x + drop(transform(norm(x)))
    return x


@exercise(
    points=2,
    since=2,
    optional_since=3,
    hints=[
        "It is `multi_head_attention` with `memory = x`, and one more line between splitting and "
        "attending.",
        "`ops.concatenate([old, new], axis=2)` lengthens the keys, and likewise the values.",
        "Everything in the longer cache is at or before the new position, so nothing is hidden: "
        '`ops.ones((1, 1, 1, 1), "bool")` is the mask.',
    ],
)
def cached_step(x, cache, projections, split, attend):
    """Causal self-attention for one new position, given the keys and values of the earlier ones.

    x        [batch, 1, d_model]
    cache    keys and values, each [batch, heads, earlier, d_k]; `earlier` is 0 at the first step
    returns  the output [batch, 1, d_model],
             and the next cache: keys and values, each [batch, heads, earlier + 1, d_k],
             oldest first

    The other arguments are as in `multi_head_attention`. `attend` needs a mask, not None.
    """
    query, key, value, out = projections
    keys = ops.concatenate([cache[0], split(key(x))], axis=2)
    values = ops.concatenate([cache[1], split(value(x))], axis=2)
    context, _ = attend(split(query(x)), keys, values, ops.ones((1, 1, 1, 1), "bool"))
    output = out(ops.reshape(ops.transpose(context, (0, 2, 1, 3)), ops.shape(x)))
    return output, (keys, values)


@cached_step.probe
def _(answer, rng):
    parts = make_projections(rng), two_heads, scaled_dot_product_attention.reference
    x, cache = normal(rng, 3, 1, 6), (normal(rng, 3, 2, 4, 3), normal(rng, 3, 2, 4, 3))
    output, (keys, values) = answer(x, cache, *parts)
    seen = {"the next keys": keys, "the next values": values, "the output": output}
    empty = ops.zeros((3, 2, 0, 3))
    return seen | {"the output at the first step": answer(x, (empty, empty), *parts)[0]}


@cached_step.mistake("You return only the new key and value. What will the next step remember?")
def forgets_the_past(x, cache, *parts):
    output, longer = cached_step(x, cache, *parts)
    return output, [each[:, :, -1:] for each in longer]


@cached_step.mistake("Your cache never grows. Which keys and values do you return?")
def returns_the_old_cache(x, cache, *parts):
    return cached_step(x, cache, *parts)[0], cache


@cached_step.mistake("The new key comes before the old ones. Which is the oldest?")
def newest_first(x, cache, *parts):
    output, longer = cached_step(x, cache, *parts)
    return output, [tf.roll(each, 1, axis=2) for each in longer]


@cached_step.mistake(
    "The new word sees only the first one, as row 0 of a causal mask says. Which row is it really?"
)
def first_row_of_the_mask(x, cache, projections, split, attend):
    def first_row(query, keys, values, mask):
        return attend(query, keys, values, causal_mask(keys.shape[2])[None, None, :1])

    return cached_step(x, cache, projections, split, first_row)


@cached_step.mistake("The new word does not see itself. Do you attend before the cache grows?")
def attends_to_the_old_cache(x, cache, projections, split, attend):
    def old_only(query, keys, values, mask):
        return attend(query, *cache, mask)

    return cached_step(x, cache, projections, split, old_only)


@cached_step.mistake("The new word sees only itself. Which keys and values do you attend to?")
def attends_to_itself(x, cache, projections, split, attend):
    def new_only(query, keys, values, mask):
        return attend(query, keys[:, :, -1:], values[:, :, -1:], mask)

    return cached_step(x, cache, projections, split, new_only)


@cached_step.alternative
def step_by_last_row(x, cache, projections, split, attend):
    query, *new = (split(project(x)) for project in projections[:3])
    cache = [tf.concat(pair, axis=-2) for pair in zip(cache, new, strict=True)]
    last_row = np.tri(cache[0].shape[2], dtype=bool)[None, None, -1:]
    context, _ = attend(query, *cache, last_row)
    return projections[3](tf.reshape(context, x.shape)), cache


@exercise(
    points=2,
    since=3,
    hints=[
        "Copy `EncoderLayer`. You need one more attention layer and one more norm.",
        "`decoder_block` takes its two attentions as one list. Each must return only its output, "
        "so pass the two layers' `attend` methods, without calling them.",
    ],
)
class DecoderLayer(keras.Layer):
    """The weights of one decoder block. Its arguments are those of `EncoderLayer`."""

    def __init__(self, d_model, d_ff, rate, make_attention, block):
        """make_attention  `make_attention()` gives a new `MultiHeadAttentionLayer`
        block           a correct `decoder_block`
        """
        super().__init__()
        self.block = block
        ### BEGIN SOLUTION
        self.self_attention = make_attention()
        self.cross_attention = make_attention()
        self.feed_forward = keras.Sequential([layers.Dense(d_ff, "relu"), layers.Dense(d_model)])
        self.norms = [layers.LayerNormalization() for _ in range(3)]
        self.dropout = layers.Dropout(rate)
        ### END SOLUTION

    def call(self, x, memory, causal, source_mask):
        """Return the result of one call of `self.block`. Pass these four arguments first."""
        ### BEGIN SOLUTION
        attentions = [self.self_attention.attend, self.cross_attention.attend]
        return self.block(
            x, memory, causal, source_mask, attentions, self.feed_forward, self.norms, self.dropout
        )
        ### END SOLUTION


class NumberedAttention(keras.Layer):
    """Stands for an attention layer. Its output tells which one it is."""

    def __init__(self, number):
        super().__init__()
        self.number = self.add_weight((), keras.initializers.Constant(number))

    def call(self, x, memory, mask):
        return 0 * x + self.number, None

    def attend(self, x, memory, mask):
        return self(x, memory, mask)[0]


def returns_x(x, memory, causal, source_mask, attentions, feed_forward, norms, drop):
    return x + 1


@DecoderLayer.probe
def _(answer, rng):
    block, numbers = Spy(returns_x), iter(range(100))
    layer = answer(6, 10, 0.5, lambda: NumberedAttention(next(numbers)), block)
    given = normal(rng, 2, 3, 6), normal(rng, 2, 4, 6), causal_mask(3), tf.sequence_mask([4, 2])
    return until_false(rules_of_the_layer(layer, block, given))


def rules_of_the_layer(layer, block, given):
    x, result = given[0], layer.call(*given)
    yield "it returns what `self.block` returns", len(block.calls) == 1 and same(result, x + 1)
    *tensors, attentions, feed_forward, norms, drop = block.calls[0][0]
    yield "the block gets the four tensors, in order", all(map(same, tensors, given))
    outputs = [attention(x, x, given[2]) for attention in attentions]
    yield "each attention returns only its output", all(map(tf.is_tensor, outputs))
    yield "there are two different attentions", len(outputs) == 2 and not same(*outputs)
    for norm in norms:
        norm(x)
    yield "there are three different norms", len(set(map(id, norms))) == 3
    y = feed_forward(x)
    yield "the feed-forward network is not linear", not same(feed_forward(-x), -y)
    sizes = 2 + 3 * (6 + 6) + (6 * 10 + 10) + (10 * 6 + 6)
    count = sum(np.size(weight) for weight in layer.trainable_weights)
    yield "the layer holds all its weights, in the right sizes", count == sizes
    found = [each for each in layer._flatten_layers() if isinstance(each, layers.Dropout)]
    yield "it has dropout at the given rate", found and all(each.rate == 0.5 for each in found)


@DecoderLayer.mistake("`decoder_block` already adds the residuals. What is left for you to do?")
class AddsAResidual(DecoderLayer.reference):
    def call(self, x, *others):
        return x + super().call(x, *others)


@DecoderLayer.mistake(
    "`decoder_block` adds the masks' axes itself. Do you pass all four tensors unchanged, in order?"
)
class MasksSwapped(DecoderLayer.reference):
    def call(self, x, memory, causal, source_mask):
        return super().call(x, memory, source_mask, causal)


@DecoderLayer.mistake(
    "Calling the layer gives its weights too. Which method gives only the output?"
)
class PassesTheLayers(DecoderLayer.reference):
    def call(self, *given):
        attentions = [self.self_attention, self.cross_attention]
        return self.block(*given, attentions, self.feed_forward, self.norms, self.dropout)


@DecoderLayer.mistake(
    "Reading the target and reading the source need different weights. How often do you call "
    "`make_attention()`?"
)
class OneAttention(DecoderLayer.reference):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.cross_attention = self.self_attention


@DecoderLayer.mistake("Each of the three sublayers has its own norm. What does `[layer] * 3` make?")
class OneNorm(DecoderLayer.reference):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.norms = [layers.LayerNormalization()] * 3


@DecoderLayer.mistake("Two linear layers in a row are one linear layer. What goes between them?")
class NoActivation(DecoderLayer.reference):
    def __init__(self, d_model, d_ff, *others):
        super().__init__(d_model, d_ff, *others)
        self.feed_forward.layers[0].activation = None


@DecoderLayer.mistake(
    "Is every part made in `__init__` and kept on `self`? Does the feed-forward network go from "
    "`d_model` to `d_ff` and back?"
)
class TooNarrow(DecoderLayer.reference):
    def __init__(self, d_model, d_ff, *others):
        super().__init__(d_model, d_model, *others)


@DecoderLayer.mistake("Where do you use `rate`?")
class FixedRate(DecoderLayer.reference):
    def __init__(self, d_model, d_ff, rate, *others):
        super().__init__(d_model, d_ff, 0.1, *others)


@DecoderLayer.alternative
class WithSeparateParts(keras.Layer):
    def __init__(self, d_model, d_ff, rate, make_attention, block):
        super().__init__()
        self.block, self.heads = block, (make_attention(), make_attention())
        self.up, self.down = layers.Dense(d_ff), layers.Dense(d_model)
        self.a, self.b, self.c = (layers.LayerNormalization(epsilon=1e-6) for _ in range(3))
        self.drop = layers.Dropout(rate)

    def call(self, x, memory, causal, source_mask, training=False):
        return self.block(
            x,
            memory,
            causal,
            source_mask=source_mask,
            attentions=[lambda *given, layer=layer: layer(*given)[0] for layer in self.heads],
            feed_forward=lambda y: self.down(ops.relu(self.up(y))),
            norms=(self.a, self.b, self.c),
            drop=lambda y: self.drop(y, training=training),
        )


@exercise(
    points=3,
    since=3,
    hints=[
        "Follow the diagram from the bottom. Besides the given layers you need two embeddings, two "
        "layer norms and one Dense layer.",
        "The length of a batch of ids is `ops.shape(ids)[1]`. The table of positions has the shape "
        "[length, d_model], and broadcasts over the batch.",
        "`for layer in self.encoder_layers: x = layer(x, source_mask)`. The memory is the norm of "
        "the last `x`. Every decoder layer gets that same memory.",
    ],
)
class TransformerTranslator(keras.Model):
    """A pre-norm Transformer. The batch size and the lengths are not known in advance."""

    def __init__(self, vocab_size, d_model, encoder_layers, decoder_layers, positions, make_mask):
        """encoder_layers  a list of layers, each called as `layer(x, source_mask)`
        decoder_layers  a list of layers, each called as `layer(x, memory, causal, source_mask)`
        positions       a correct `sinusoids`
        make_mask       a correct `causal_mask`

        Give each side its own `layers.Embedding`, and keep its default initializer.
        """
        super().__init__()
        self.d_model = d_model
        self.encoder_layers = encoder_layers
        self.decoder_layers = decoder_layers
        self.positions = positions
        self.make_mask = make_mask
        ### BEGIN SOLUTION
        self.source_embedding = layers.Embedding(vocab_size, d_model)
        self.target_embedding = layers.Embedding(vocab_size, d_model)
        self.encoder_norm = layers.LayerNormalization()
        self.decoder_norm = layers.LayerNormalization()
        self.to_logits = layers.Dense(vocab_size)
        ### END SOLUTION

    def call(self, inputs, training=False):
        """Each side starts from its embeddings times √d_model, plus the positions.

        You need not use `training`: Keras passes it on to every Dropout. But `fit` turns dropout
        on only if `call` has this argument.

        source         [batch, source], ids; padding is 0
        decoder_input  [batch, target], ids
        returns        logits [batch, target, vocab_size]
        """
        source, decoder_input = inputs
        ### BEGIN SOLUTION
        source_mask = source != 0  # [batch, source]
        x = self.source_embedding(source) * self.d_model**0.5
        x = x + self.positions(ops.shape(source)[1], self.d_model)
        for layer in self.encoder_layers:
            x = layer(x, source_mask)
        memory = self.encoder_norm(x)  # [batch, source, d_model]

        length = ops.shape(decoder_input)[1]
        causal = self.make_mask(length)  # [target, target]
        y = self.target_embedding(decoder_input) * self.d_model**0.5
        y = y + self.positions(length, self.d_model)
        for layer in self.decoder_layers:
            y = layer(y, memory, causal, source_mask)
        return self.to_logits(self.decoder_norm(y))
        ### END SOLUTION


def quick_encoder_layer(x, source_mask):
    return 3 * x + ops.sin(x)


def quick_decoder_layer(x, memory, causal, source_mask):
    return 3 * x + ops.sin(x) + memory[:, :1]


@TransformerTranslator.probe
def _(answer, rng):
    encoder = [Spy(quick_encoder_layer), Spy(quick_encoder_layer)]
    decoder = [Spy(quick_decoder_layer), Spy(quick_decoder_layer)]
    model = answer(VOCABULARY, 8, encoder, decoder, sinusoids.reference, causal_mask.reference)
    return until_false(rules_of_the_model(model, encoder, decoder))


def rules_of_the_model(model, encoder, decoder):
    source, decoder_input = inputs = token_ids()
    make_weights(model)
    logits = model(inputs)
    yield "it calls every layer", all(layer.calls for layer in encoder + decoder)
    (e1, e2), (d1, d2) = ([layer.calls[-1] for layer in side] for side in (encoder, decoder))
    chained = same(e2[0][0], e1[1]) and same(d2[0][0], d1[1])
    yield "each layer reads the output of the one before", chained

    def starts_from(x, ids, scales):
        words = [scale * table[ids] for table in embeddings_of(model) for scale in scales]
        return any(same(x - sinusoids(ids.shape[1], 8), each) for each in words)

    sides = [(e1[0][0], source), (d1[0][0], decoder_input)]
    has_positions = all(starts_from(*side, [1, 8, 8**0.5, 8**-0.5]) for side in sides)
    yield "both sides start from their embeddings plus the positions", has_positions
    yield "the embeddings are scaled", all(starts_from(*side, [8**0.5]) for side in sides)
    yield "the embeddings start small", max(map(np.std, embeddings_of(model))) < 0.25

    source_masks = [e1[0][1], e2[0][1], d1[0][3], d2[0][3]]
    yield "every layer gets the source's mask", all(same(m, source != 0) for m in source_masks)
    is_causal = all(same(call[0][2], causal_mask(3)) for call in (d1, d2))
    yield "the decoder's layers get the causal mask", is_causal
    memory = (e2[1] - np.mean(e2[1], -1, keepdims=True)) / np.std(e2[1], -1, keepdims=True)
    is_memory = all(nearly(call[0][1], memory) for call in (d1, d2))
    yield "the memory is the encoder's last output, normalised", is_memory
    decoder[1].change = lambda y: 3 * y
    yield "the decoder's last output is normalised", nearly(model(inputs), logits)
    decoder[1].change = lambda y: -y
    yield "the logits come from the decoder's last output", not nearly(model(inputs), logits)
    decoder[1].change = None
    yield "the norm comes before the output layer", not np.allclose(np.std(logits, -1), 1, 0.01)
    yield from translator_properties(model)
    yield runs_in_a_graph(model, inputs)


def nearly(first, second):
    """Equal but for a layer norm's epsilon."""
    return first.shape == second.shape and np.allclose(first, second, atol=0.01)


class Rewired(TransformerTranslator.reference):
    """The solution in parts, so that each mistake can replace one."""

    def embed(self, embedding, ids):
        return embedding(ids) * self.d_model**0.5 + self.positions(ops.shape(ids)[1], self.d_model)

    def encode(self, x, source_mask):
        for layer in self.encoder_layers:
            x = layer(x, source_mask)
        return self.encoder_norm(x)

    def decode(self, y, memory, causal, source_mask):
        for layer in self.decoder_layers:
            y = layer(y, memory, causal, source_mask)
        return self.to_logits(self.decoder_norm(y))

    def call(self, inputs):
        source, decoder_input = inputs
        memory = self.encode(self.embed(self.source_embedding, source), source != 0)
        causal = self.make_mask(ops.shape(decoder_input)[1])
        y = self.embed(self.target_embedding, decoder_input)
        return self.decode(y, memory, causal, source != 0)


@TransformerTranslator.mistake("Do you go on with the result of each decoder layer, even the last?")
class LastOutputUnused(Rewired):
    def decode(self, y, *others):
        for layer in self.decoder_layers:
            before, y = y, layer(y, *others)
        return self.to_logits(self.decoder_norm(before))


@TransformerTranslator.mistake("You normalise the logits. Which of the two last layers is first?")
class LogitsNormalised(Rewired):
    def decode(self, y, *others):
        for layer in self.decoder_layers:
            y = layer(y, *others)
        return self.decoder_norm(self.to_logits(y))


@TransformerTranslator.mistake("Both lists may hold any number of layers. Do you loop over each?")
class OnlyTheFirstLayer(Rewired):
    def encode(self, x, source_mask):
        return self.encoder_norm(self.encoder_layers[0](x, source_mask))


@TransformerTranslator.mistake(
    "The layers already hold their norms and residuals. In your loop, is each layer's result the "
    "next one's input?"
)
class LayersSideBySide(Rewired):
    def encode(self, x, source_mask):
        return self.encoder_norm([layer(x, source_mask) for layer in self.encoder_layers][-1])


@TransformerTranslator.mistake(
    "Without positions the model cannot see word order. Do you add them on both sides, once, and "
    "after scaling the embeddings?"
)
class NoPositions(Rewired):
    def embed(self, embedding, ids):
        return embedding(ids) * self.d_model**0.5


@TransformerTranslator.mistake(
    "The positions would be much larger than the words. What multiplies the embeddings?"
)
class NotScaled(Rewired):
    def embed(self, embedding, ids):
        return embedding(ids) + self.positions(ops.shape(ids)[1], self.d_model)


@TransformerTranslator.mistake(
    "The layers need a mask [batch, source] that is True at real tokens. How do you make it?"
)
class SourceMaskInverted(Rewired):
    def encode(self, x, source_mask):
        return super().encode(x, ~source_mask)


@TransformerTranslator.mistake(
    "`causal` must be the mask [target, target], as `make_mask` gives it. Whose length do you use?"
)
class MaskOfTheSourcesLength(Rewired):
    def decode(self, y, memory, causal, source_mask):
        return super().decode(y, memory, self.make_mask(memory.shape[1]), source_mask)


@TransformerTranslator.mistake(
    "In a pre-norm block, nothing normalises the sum. What is at the top of the encoder in the "
    "diagram? Does every decoder layer get that result?"
)
class MemoryNotNormalised(Rewired):
    def encode(self, x, source_mask):
        return self.encoder_layers[1](self.encoder_layers[0](x, source_mask), source_mask)


@TransformerTranslator.mistake(
    "What is between the last decoder layer and the output layer in the diagram? Is every layer "
    "made in `__init__`?"
)
class NoLastNorm(Rewired):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.decoder_norm = tf.identity


@TransformerTranslator.mistake(
    "The loss applies a softmax itself. Has your last layer an activation?"
)
class EndsInSoftmax(Rewired):
    def call(self, inputs):
        return ops.softmax(super().call(inputs))


@TransformerTranslator.mistake(
    "In training, `ids.shape[1]` is None. Which function gives the length as a tensor?"
)
class StaticLength(Rewired):
    def embed(self, embedding, ids):
        return embedding(ids) * self.d_model**0.5 + self.positions(int(ids.shape[1]), self.d_model)


@TransformerTranslator.mistake(
    "After the scaling, your embeddings would hide the positions. Do they need an initializer here?"
)
class LargeEmbeddings(Rewired):
    def __init__(self, vocab_size, d_model, *others):
        super().__init__(vocab_size, d_model, *others)
        large = keras.initializers.RandomNormal(stddev=0.5)
        self.source_embedding = layers.Embedding(vocab_size, d_model, large)


@TransformerTranslator.alternative
class WithOneEmbedding(keras.Model):
    def __init__(self, vocab_size, d_model, encoder_layers, decoder_layers, positions, make_mask):
        super().__init__()
        self.stacks, self.positions, self.causal = (
            (encoder_layers, decoder_layers),
            positions,
            make_mask,
        )
        self.table = layers.Embedding(vocab_size, d_model)
        self.norms = [layers.LayerNormalization(epsilon=1e-6) for _ in range(2)]

    def side(self, number, ids, *context):
        size = self.table.output_dim
        x = self.positions(tf.shape(ids)[1], size)[None] + np.sqrt(size) * self.table(ids)
        for layer in self.stacks[number]:
            x = layer(x, *context)
        return self.norms[number](x)

    def call(self, inputs):
        mask = tf.not_equal(inputs[0], 0)
        memory = self.side(0, inputs[0], mask)
        top = self.side(1, inputs[1], memory, self.causal(tf.shape(inputs[1])[1]), mask)
        return top @ ops.transpose(self.table.embeddings)
