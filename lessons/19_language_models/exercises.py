"""Exercises of lesson 19: a Llama model from its parts, its search, and fine-tuning."""

import functools

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq.course import exercise, normal
from seq2seq.course.exercises.findings import between
from seq2seq.course.llama_folder import Sizes
from seq2seq.course.model_probes import Spy


def make_linear(rng, inputs, outputs):
    kernel = normal(rng, inputs, outputs) / inputs**0.5
    return lambda x: ops.matmul(ops.cast(x, "float32"), kernel)


@exercise(
    points=1,
    traced={"x": 2},
    learns=["x"],
    banned=["RMSNormalization", "rms_normalization"],
    hints=[
        "Read the name backwards: square, take the mean, take the root.",
        "The mean runs over the last axis. With `keepdims=True` it broadcasts against `x`.",
    ],
)
def rms_norm(x, gain, epsilon):
    """Divide each position's vector by √(the mean of its squares + epsilon), and apply the gain.

    x        [batch, time, d_model]
    gain     [d_model]
    epsilon  a small number
    returns  [batch, time, d_model]

    Keras's `RMSNormalization` and `rms_normalization` are banned.
    A model learns through this: gradients must reach `x`.
    """
    mean_square = ops.mean(ops.square(x), axis=-1, keepdims=True)
    return gain * x / ops.sqrt(mean_square + epsilon)


@rms_norm.probe
def _(answer, rng):
    gain = normal(rng, 6)
    return {
        "the result": answer(2 * normal(rng, 3, 5, 6) + 1, gain, 1e-6),
        "the result for tiny vectors": answer(normal(rng, 1, 2, 6) / 100, gain, 1e-3),
    }


@rms_norm.mistake("That is lesson 10's layer norm. Does this formula subtract anything?")
def centred(x, gain, epsilon):
    return rms_norm(x - ops.mean(x, axis=-1, keepdims=True), gain, epsilon)


@rms_norm.mistake("You divide by the standard deviation. What does a variance subtract first?")
def by_deviation(x, gain, epsilon):
    return gain * x / ops.sqrt(ops.var(x, axis=-1, keepdims=True) + epsilon)


@rms_norm.mistake("Your vectors have length 1 before the gain. Is that a sum of squares or a mean?")
def by_length(x, gain, epsilon):
    return gain * x / ops.sqrt(ops.sum(x**2, axis=-1, keepdims=True) + epsilon)


@rms_norm.mistake("Doubling `x` halves your result, and should not change it. Where is the root?")
def no_root(x, gain, epsilon):
    return gain * x / (ops.mean(x**2, axis=-1, keepdims=True) + epsilon)


@rms_norm.mistake("Right, except for tiny vectors. Is `epsilon` under the root, or beside it?")
def epsilon_outside(x, gain, epsilon):
    return gain * x / (ops.sqrt(ops.mean(x**2, axis=-1, keepdims=True)) + epsilon)


@rms_norm.mistake("One position's size depends on the others. Which axis holds its features?")
def over_time(x, gain, epsilon):
    return gain * x / ops.sqrt(ops.mean(x**2, axis=1, keepdims=True) + epsilon)


@rms_norm.mistake("The gain is normalised away with `x`. Which of the two steps comes first?")
def gain_first(x, gain, epsilon):
    return rms_norm(gain * x, 1.0, epsilon)


@rms_norm.alternative
def rms_by_length(x, gain, epsilon):
    length = np.linalg.norm(x, axis=2, keepdims=True)
    return np.asarray(x) * (length**2 / x.shape[2] + epsilon) ** -0.5 * np.asarray(gain)


@exercise(
    points=2,
    traced={"x": 3, "positions": 2},
    tolerance=1e-3,
    learns=["x"],
    banned=["RotaryEmbedding"],
    hints=[
        "First make the angles, [batch, 1, time, d_k / 2]: each position times each frequency. "
        'Positions are integers, so `ops.cast(positions, "float32")`.',
        "`a, b = ops.split(x, 2, axis=-1)` gives all the pairs: a[..., i] goes with b[..., i].",
        "Work out both new halves from the old `a` and `b`, and concatenate them on the last axis.",
    ],
)
def rotary_positions(x, positions, base):
    """Rotate each pair of features (i, i + d_k / 2) by the angle position · base^(-2i / d_k).

    A pair (a, b) becomes (a cos - b sin, a sin + b cos), and stays in the same two places.

    x          [batch, heads, time, d_k], queries or keys; d_k is even
    positions  [batch, time], int32; they need not start at 0, nor be the same in every row
    base       a float, such as 10000.0
    returns    [batch, heads, time, d_k]

    keras-nlp's `RotaryEmbedding` is banned.
    A model learns through this: gradients must reach `x`.
    """
    d_k = x.shape[-1]
    frequencies = base ** (-ops.arange(0, d_k, 2, dtype="float32") / d_k)  # [d_k / 2]
    angles = ops.cast(positions, "float32")[:, None, :, None] * frequencies
    cos, sin = ops.cos(angles), ops.sin(angles)  # [batch, 1, time, d_k / 2]
    a, b = ops.split(x, 2, axis=-1)
    return ops.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1)


@rotary_positions.probe
def _(answer, rng):
    from_zero = ops.convert_to_tensor(np.tile(np.arange(5), (2, 1)), "int32")
    later = from_zero + np.array([[rng.integers(1, 9)], [rng.integers(10, 30)]], "int32")
    x = normal(rng, 2, 3, 5, 8)
    return {
        "the result": answer(x, from_zero, 10000.0),
        "the result when each row starts at a later position": answer(x, later, 10000.0),
        "the result with another base": answer(x, from_zero, 50.0),
        "the result for one token": answer(normal(rng, 1, 2, 1, 6), later[:1, :1], 10000.0),
    }


def angles_of(x, positions, base, step=2):
    exponents = -step * np.arange(x.shape[-1] // 2, dtype="float32") / x.shape[-1]
    return ops.cast(positions, "float32")[:, None, :, None] * base**exponents


def turned(a, b, angles):
    return [a * ops.cos(angles) - b * ops.sin(angles), a * ops.sin(angles) + b * ops.cos(angles)]


@rotary_positions.mistake(
    "You pair neighbours, (0, 1), (2, 3), as the paper does. That would train as well, but these "
    "weights were stored for another pairing. Which feature goes with feature 0?"
)
def pairs_neighbours(x, positions, base):
    halves = turned(x[..., 0::2], x[..., 1::2], angles_of(x, positions, base))
    return ops.reshape(ops.stack(halves, axis=-1), x.shape)


@rotary_positions.mistake(
    "The right numbers, but shuffled: you interleave the halves. Where did each pair come from?"
)
def interleaves_the_result(x, positions, base):
    halves = ops.split(rotary_positions(x, positions, base), 2, axis=-1)
    return ops.reshape(ops.stack(halves, axis=-1), x.shape)


@rotary_positions.mistake("You rotate the other way. Which of the two sines has the minus sign?")
def turns_backwards(x, positions, base):
    return rotary_positions(x, -positions, base)


@rotary_positions.mistake(
    "The first pair is right, and the others rotate too fast. Is the exponent -i / d_k?"
)
def exponent_halved(x, positions, base):
    return ops.concatenate(turned(*ops.split(x, 2, -1), angles_of(x, positions, base, 1)), -1)


@rotary_positions.mistake("Your later pairs rotate faster, not slower. What sign has the exponent?")
def exponent_positive(x, positions, base):
    return rotary_positions(x, positions, 1 / base)


@rotary_positions.mistake(
    "Right until a row starts later than 0, as it does after a cache. Do you read `positions`, or "
    "count from 0 yourself?"
)
def counts_from_zero(x, positions, base):
    return rotary_positions(x, ops.arange(x.shape[2])[None], base)


@rotary_positions.mistake("Right for a base of 10000 only. Where do you use `base`?")
def fixed_base(x, positions, base):
    return rotary_positions(x, positions, 10000.0)


@rotary_positions.mistake(
    "The first half is right, and the second is not. Is it made from the old `a`, or the new?"
)
def uses_the_new_half(x, positions, base):
    (a, b), angles = ops.split(x, 2, axis=-1), angles_of(x, positions, base)
    a, _ = turned(a, b, angles)
    return ops.concatenate([a, turned(a, b, angles)[1]], axis=-1)


@rotary_positions.mistake("You change the pairs' lengths. Can both sines have a plus sign?")
def no_minus(x, positions, base):
    angles = ops.tile(angles_of(x, positions, base), (1, 1, 1, 2))
    return x * ops.cos(angles) + ops.roll(x, x.shape[-1] // 2, axis=-1) * ops.sin(angles)


@rotary_positions.mistake(
    "You take a pair from neighbouring features, and put it into the two halves. Which feature is "
    "paired with feature 0?"
)
def reads_neighbours(x, positions, base):
    return rotary_positions(ops.concatenate([x[..., ::2], x[..., 1::2]], -1), positions, base)


@rotary_positions.alternative
def with_complex_numbers(x, positions, base):
    a, b = np.split(np.asarray(x), 2, axis=-1)
    frequencies = base ** -np.linspace(0, 1, a.shape[-1], endpoint=False)
    z = (a + 1j * b) * np.exp(1j * np.asarray(positions)[:, None, :, None] * frequencies)
    return np.concatenate([z.real, z.imag], axis=-1)


@exercise(
    points=2,
    traced={"query": 1, "keys": 1, "values": 1, "mask": 3},
    learns=["query", "keys", "values"],
    banned=["dot_product_attention", "GroupedQueryAttention"],
    hints=[
        "Once every query head has keys and values of its own, this is lesson 10's attention.",
        "`ops.repeat` turns [a, b] into [a, a, b, b], and `ops.tile` into [a, b, a, b]. Which "
        "gives head 1 the keys of group 0?",
        "The scores are [batch, heads, queries, keys], so the mask needs an axis for the heads. "
        "Put -1e9 where it is False, before the softmax.",
    ],
)
def grouped_attention(query, keys, values, mask):
    """softmax(Q·Kᵀ / √d_k)·V, where neighbouring query heads share their keys and values.

    With 6 heads and 2 groups, heads 0, 1, 2 use group 0 and heads 3, 4, 5 use group 1.

    query         [batch, heads, queries, d_k]
    keys, values  [batch, groups, keys, d_k]; heads is a multiple of groups
    mask          [batch, queries, keys], True where a query may look; every row has a True
    returns       [batch, heads, queries, d_k]

    In a graph only heads, groups and d_k have a fixed size: `ops.shape` gives the others.
    Keras's `dot_product_attention` and `GroupedQueryAttention` are banned.
    A model learns through this: gradients must reach `query`, `keys` and `values`.
    """
    batch, heads, queries, d_k = ops.shape(query)
    groups = keys.shape[1]
    # Sorting the queries into groups spares us a copy of the keys and values for each head.
    query = ops.reshape(query, (batch, groups, heads // groups, queries, d_k))
    scores = ops.einsum("bghqd,bgkd->bghqk", query, keys) / d_k**0.5
    weights = ops.softmax(ops.where(mask[:, None, None], scores, -1e9))
    context = ops.einsum("bghqk,bgkd->bghqd", weights, values)
    return ops.reshape(context, (batch, heads, queries, d_k))


@grouped_attention.probe
def _(answer, rng):
    def result(batch, heads, groups, queries):
        allowed = np.tril(np.ones((batch, queries, 7), bool), 7 - queries)
        allowed[0, :, : rng.integers(1, 3)] = False  # padding, on the left
        keys, values = normal(rng, batch, groups, 7, 8), normal(rng, batch, groups, 7, 8)
        query = normal(rng, batch, heads, queries, 8)
        return answer(query, keys, values, ops.convert_to_tensor(allowed))

    return {
        "the result": result(3, 6, 2, 5),
        "the result for one query, and one group": result(1, 4, 1, 1),
        "the result when every head has a group to itself": result(2, 3, 3, 4),
    }


def per_head(shared, query):
    return ops.repeat(shared, query.shape[1] // shared.shape[1], axis=1)


def scores_of(query, keys):
    return ops.einsum("bhqd,bhkd->bhqk", query, per_head(keys, query)) / query.shape[-1] ** 0.5


@grouped_attention.mistake(
    "Your heads take the groups in turn: 0, 1, 0, 1. Which group should head 1 use?"
)
def groups_in_turn(query, keys, values, mask):
    copies = (1, query.shape[1] // keys.shape[1], 1, 1)
    return grouped_attention(query, ops.tile(keys, copies), ops.tile(values, copies), mask)


@grouped_attention.mistake("All your heads read the first group. What are the others for?")
def first_group_only(query, keys, values, mask):
    return grouped_attention(query, keys[:, :1], values[:, :1], mask)


@grouped_attention.mistake("Your attention is too sharp. What are the scores divided by?")
def not_scaled(query, keys, values, mask):
    return grouped_attention(query * query.shape[-1] ** 0.5, keys, values, mask)


@grouped_attention.mistake("Your attention is too even. Do you divide by d_k, or its root?")
def scaled_by_depth(query, keys, values, mask):
    return grouped_attention(query / query.shape[-1] ** 0.5, keys, values, mask)


@grouped_attention.mistake("Your queries see padding and the future. Where do you use `mask`?")
def sees_everything(query, keys, values, mask):
    return grouped_attention(query, keys, values, ops.ones_like(mask))


@grouped_attention.mistake("Your queries see only what is hidden. What does True mean in `mask`?")
def sees_the_hidden(query, keys, values, mask):
    return grouped_attention(query, keys, values, ~mask)


@grouped_attention.mistake(
    "Your weights sum to less than 1. Does the mask act before the softmax, or after?"
)
def masks_the_weights(query, keys, values, mask):
    weights = ops.where(mask[:, None], ops.softmax(scores_of(query, keys)), 0.0)
    return ops.matmul(weights, per_head(values, query))


@grouped_attention.mistake(
    "Broadcasting lines axes up from the right, so the mask's batch axis meets the scores' heads. "
    "Which axis does the mask lack?"
)
def mask_lacks_heads(query, keys, values, mask):
    weights = ops.softmax(ops.where(mask, scores_of(query, keys), -1e9))
    return ops.matmul(weights, per_head(values, query))


@grouped_attention.mistake(
    "You scale by the size of all heads together. How many terms does one head's dot product sum?"
)
def scaled_by_model_width(query, keys, values, mask):
    return grouped_attention(query / query.shape[1] ** 0.5, keys, values, mask)


@grouped_attention.alternative
def with_copies(query, keys, values, mask):
    share = query.shape[1] // keys.shape[1]
    keys, values = ops.repeat(keys, share, axis=1), ops.repeat(values, share, axis=1)
    scores = query @ ops.swapaxes(keys, 2, 3) / query.shape[-1] ** 0.5
    return ops.softmax(ops.where(mask[:, None], scores, -np.inf)) @ values


@exercise(
    points=1,
    traced={"x": 2},
    learns=["x"],
    hints=[
        "`gate` and `up` both read `x`. Only one of the two results goes through `ops.silu`.",
        "Multiply the two elementwise, and hand the product to `down`.",
    ],
)
def swiglu(x, gate, up, down):
    """The gated feed-forward network.

    x         [batch, time, d_model]
    gate, up  linear layers, as functions from [batch, time, d_model] to [batch, time, hidden]
    down      one from [batch, time, hidden] to [batch, time, d_model]
    returns   [batch, time, d_model]

    A model learns through this: gradients must reach `x`.
    """
    return down(ops.silu(gate(x)) * up(x))


@swiglu.probe
def _(answer, rng):
    layers = make_linear(rng, 4, 7), make_linear(rng, 4, 7), make_linear(rng, 7, 4)
    return {"the result": answer(2 * normal(rng, 3, 5, 4), *layers)}


@swiglu.mistake("That is lesson 9's GLU, whose gate stops at 1. What is silu(z), beside σ(z)?")
def sigmoid_gate(x, gate, up, down):
    return down(ops.sigmoid(gate(x)) * up(x))


@swiglu.mistake("The two branches have changed places. Which one goes through `silu`?")
def branches_swapped(x, gate, up, down):
    return swiglu(x, up, gate, down)


@swiglu.mistake("The product is inside your `silu`. Where does its bracket close?")
def silu_of_the_product(x, gate, up, down):
    return down(ops.silu(gate(x) * up(x)))


@swiglu.mistake("You add the branches. How could one of them then shut the other off?")
def branches_added(x, gate, up, down):
    return down(ops.silu(gate(x)) + up(x))


@swiglu.mistake("Your gate is exactly 0 for every negative input. Is that `silu` or `relu`?")
def relu_gate(x, gate, up, down):
    return down(ops.relu(gate(x)) * up(x))


@swiglu.mistake("You add `x` to the result. Whose job is the residual: this network's?")
def with_a_residual(x, gate, up, down):
    return x + swiglu(x, gate, up, down)


@swiglu.alternative
def silu_spelled_out(x, gate, up, down):
    z = gate(x)
    return down(up(x) * z / (1 + tf.exp(-z)))


@exercise(
    points=3,
    traced={"x": 2, "past": 1},
    learns=["x"],
    hints=[
        "Follow the diagram from the bottom. Each half is x = x + f(norm(x)), with its own norm.",
        "One normalised copy of `x` gives the query, the keys and the values. Rotate two of them.",
        "Put the new keys, already rotated, after the past ones along axis 2, and likewise the "
        "values. Attend to those, and return them.",
    ],
)
def llama_block(x, past, projections, rotate, attend, feed_forward, norms):
    """One block, for the new tokens `x`, given the keys and values of all the tokens before them.

    x             [batch, time, d_model]
    past          (keys, values), each [batch, groups, before, d_k], as this function returned
                  them last time; `before` is 0 at the start
    projections   four functions (to_query, to_keys, to_values, to_output). The first three take
                  [batch, time, d_model] and give it split: [batch, heads or groups, time, d_k].
                  The last joins [batch, heads, time, d_k] into [batch, time, d_model]
    rotate        rotate(y) is exercise 2, and already knows the new tokens' positions
    attend        attend(query, keys, values) is exercise 3, and already knows the mask
    feed_forward  feed_forward(y) is exercise 4, with its layers
    norms         two functions of y, each exercise 1 with its gain: for attention, then the network
    returns       x, (keys, values): the output [batch, time, d_model], and the past followed by
                  the new tokens, each [batch, groups, before + time, d_k]. Keys are stored
                  as they are used: already rotated

    A model learns through this: gradients must reach `x`.
    """
    to_query, to_keys, to_values, to_output = projections
    y = norms[0](x)
    keys = ops.concatenate([past[0], rotate(to_keys(y))], axis=2)
    values = ops.concatenate([past[1], to_values(y)], axis=2)
    x = x + to_output(attend(rotate(to_query(y)), keys, values))
    return x + feed_forward(norms[1](x)), (keys, values)


def block_arguments(rng, before, time):
    """A batch of 2, with d_model 10, 6 heads, 3 groups and d_k 4."""

    def splitting(heads):
        kernel = normal(rng, 10, heads, 4) / 3
        return lambda y: ops.einsum("btw,whd->bhtd", y, kernel)

    def rotate(y):
        positions = before + ops.arange(ops.shape(y)[2])[None]
        return rotary_positions(ops.convert_to_tensor(y), positions, 10.0)

    def attend(query, keys, values):
        mask = before + ops.arange(time)[:, None] >= ops.arange(ops.shape(keys)[2])
        return grouped_attention(query, keys, values, mask[None])

    joining = normal(rng, 6, 4, 10) / 5
    projections = [*map(splitting, (6, 3, 3)), lambda y: ops.einsum("bhtd,hdw->btw", y, joining)]
    gate, up, down = make_linear(rng, 10, 7), make_linear(rng, 10, 7), make_linear(rng, 7, 10)
    network = functools.partial(swiglu.reference, gate=gate, up=up, down=down)
    gains = 1 + normal(rng, 2, 10) / 3
    norms = [functools.partial(rms_norm.reference, gain=gain, epsilon=1e-5) for gain in gains]
    past = normal(rng, 2, 3, before, 4), normal(rng, 2, 3, before, 4)
    return 2 * normal(rng, 2, time, 10), past, tuple(projections), rotate, attend, network, norms


@llama_block.probe
def _(answer, rng):
    first, (keys, values) = answer(*block_arguments(rng, before=0, time=5))
    later, (more_keys, more_values) = answer(*block_arguments(rng, before=5, time=2))
    return {
        "the values returned, with no past": values,
        "the keys returned, with no past": keys,
        "the output, with no past": first,
        "the values returned, after 5 earlier tokens": more_values,
        "the keys returned, after 5 earlier tokens": more_keys,
        "the output, after 5 earlier tokens": later,
    }


def unchanged(y):
    return y


@llama_block.mistake(
    "Your values are rotated too. Position should decide where to look: should it also change "
    "what is fetched?"
)
def rotates_the_values(x, past, projections, rotate, *rest):
    to_query, to_keys, to_values, to_output = projections
    projections = to_query, to_keys, lambda y: rotate(to_values(y)), to_output
    return llama_block(x, past, projections, rotate, *rest)


@llama_block.mistake("Nothing in your block knows a position. Where do you use `rotate`?")
def never_rotates(x, past, projections, rotate, *rest):
    return llama_block(x, past, projections, unchanged, *rest)


@llama_block.mistake(
    "Your keys are rotated and your query is not. What must both do, for a score to depend only "
    "on their distance?"
)
def rotates_only_keys(x, past, projections, rotate, *rest):
    to_query, to_keys, *others = projections
    return llama_block(x, past, (to_query, lambda y: rotate(to_keys(y)), *others), unchanged, *rest)


@llama_block.mistake(
    "Your query is rotated and your keys are not. Which two meet in the dot product?"
)
def rotates_only_the_query(x, past, projections, rotate, *rest):
    to_query, *others = projections
    return llama_block(x, past, (lambda y: rotate(to_query(y)), *others), unchanged, *rest)


@llama_block.mistake(
    "Right until there is a past. Its keys were rotated when they were new: do you rotate them "
    "again?"
)
def rotates_the_past_again(x, past, projections, rotate, attend, feed_forward, norms):
    to_query, to_keys, to_values, to_output = projections
    y = norms[0](x)
    keys = rotate(ops.concatenate([past[0], to_keys(y)], axis=2))
    values = ops.concatenate([past[1], to_values(y)], axis=2)
    x = x + to_output(attend(rotate(to_query(y)), keys, values))
    return x + feed_forward(norms[1](x)), (keys, values)


@llama_block.mistake(
    "The output is right, but the keys that you return are not rotated. Will anything rotate them "
    "when they come back as the past?"
)
def keeps_unrotated_keys(x, past, projections, rotate, *rest):
    output, _ = llama_block(x, past, projections, rotate, *rest)
    return output, never_rotates(x, past, projections, rotate, *rest)[1]


@llama_block.mistake(
    "The output is right, but you return only the new keys and values. What will the token after "
    "these be able to see?"
)
def returns_only_the_new(x, past, *rest):
    output, cache = llama_block(x, past, *rest)
    return output, tuple(each[:, :, past[0].shape[2] :] for each in cache)


@llama_block.mistake("Right until there is a past. In the joined keys, which tokens come first?")
def new_before_past(x, past, projections, rotate, attend, *rest):
    def moved(each):
        return ops.roll(each, x.shape[1], axis=2)

    def attend_moved(query, keys, values):
        return attend(query, moved(keys), moved(values))

    output, cache = llama_block(x, past, projections, rotate, attend_moved, *rest)
    return output, tuple(map(moved, cache))


@llama_block.mistake("One norm serves both halves of your block. Whose gain is in `norms[1]`?")
def first_norm_twice(x, past, projections, rotate, attend, feed_forward, norms):
    return llama_block(x, past, projections, rotate, attend, feed_forward, [norms[0]] * 2)


@llama_block.mistake("You add attention's result to the normalised copy. Which `x` should it be?")
def normalises_the_stream(x, past, projections, rotate, attend, feed_forward, norms):
    y, norms = norms[0](x), [unchanged, norms[1]]
    return llama_block(y, past, projections, rotate, attend, feed_forward, norms)


@llama_block.mistake(
    "Your feed-forward network reads the block's input. Has attention's result been added by then?"
)
def side_by_side(x, past, projections, rotate, attend, feed_forward, norms):
    norms = [norms[0], lambda _, second=norms[1]: second(x)]
    return llama_block(x, past, projections, rotate, attend, feed_forward, norms)


@llama_block.mistake(
    "Attention's result is missing from your last sum. Which `x` does the second residual carry?"
)
def second_residual_stale(x, past, projections, rotate, attend, feed_forward, norms):
    middle, cache = llama_block(x, past, projections, rotate, attend, ops.zeros_like, norms)
    return x + feed_forward(norms[1](middle)), cache


@llama_block.alternative
def block_with_lists(x, past, projections, rotate, attend, feed_forward, norms):
    query, key, value = (project(norms[0](x)) for project in projections[:3])
    cache = [tf.concat(pair, -2) for pair in zip(past, (rotate(key), value), strict=True)]
    x += projections[3](attend(rotate(query), *cache))
    x += feed_forward(norms[1](x))
    return x, cache


def frozen_linear(matrix):
    """A linear layer that does not learn, as a function. `matrix` is [outputs, inputs]."""
    outputs, inputs = matrix.shape

    def apply(x):
        rows = tf.reshape(x, (-1, inputs))  # one large product is faster than many small ones
        return tf.reshape(tf.matmul(rows, matrix, transpose_b=True), (*x.shape[:-1], outputs))

    return apply


@exercise(
    points=3,
    since=2,
    hints=[
        'In `__init__`, write lines such as `self.W_q = frozen_linear(weights["q_proj"])`. Keep '
        "the two gains in a list.",
        "`llama_block` wants functions that already know their weights, positions and mask. Define "
        "them inside `call`. For example, `def rotate(y):` returns "
        '`parts["rotary_positions"](y, positions, self.sizes.base)`.',
        "The first projection is `lambda y: self.split_heads(self.W_q(y))`. The last one joins the "
        "heads first, and then applies `self.W_o`.",
    ],
)
class LlamaLayer(keras.Layer):
    """One block with its published weights."""

    def __init__(self, weights, sizes, parts):
        """Make `self.W_q`, `self.W_v` and the five other linear layers with `frozen_linear`.

        weights  a dict of tensors: the matrices "q_proj", "k_proj", "v_proj", "o_proj",
                 "gate_proj", "up_proj" and "down_proj"; the gain "input_layernorm", for
                 attention's norm; and the gain "post_attention_layernorm", for SwiGLU's
        sizes    has `d_k`, the rotations' `base`, and the norms' `epsilon`
        parts    a dict of correct functions: "rms_norm", "rotary_positions", "grouped_attention",
                 "swiglu" and "llama_block"
        """
        super().__init__()
        self.sizes = sizes
        self.parts = parts
        self.built = True  # Keras need not call the layer to make its weights
        ### BEGIN SOLUTION
        self.W_q = frozen_linear(weights["q_proj"])
        self.W_k = frozen_linear(weights["k_proj"])
        self.W_v = frozen_linear(weights["v_proj"])
        self.W_o = frozen_linear(weights["o_proj"])
        self.W_gate = frozen_linear(weights["gate_proj"])
        self.W_up = frozen_linear(weights["up_proj"])
        self.W_down = frozen_linear(weights["down_proj"])
        self.gains = [weights["input_layernorm"], weights["post_attention_layernorm"]]
        ### END SOLUTION

    def split_heads(self, x):
        """[batch, time, heads × d_k] → [batch, heads, time, d_k], for any number of heads"""
        return ops.swapaxes(ops.reshape(x, (*x.shape[:2], -1, self.sizes.d_k)), 1, 2)

    def join_heads(self, x):
        """[batch, heads, time, d_k] → [batch, time, heads × d_k]"""
        return ops.reshape(ops.swapaxes(x, 1, 2), (x.shape[0], x.shape[2], -1))

    def call(self, x, past, positions, attention_mask):
        """Call "llama_block" once, and return its result.

        x, past         as in `llama_block`
        positions       [batch, time], of the new tokens
        attention_mask  [batch, time, before + time], True where a new token may look
        """
        parts = self.parts
        ### BEGIN SOLUTION
        projections = [
            lambda y: self.split_heads(self.W_q(y)),
            lambda y: self.split_heads(self.W_k(y)),
            lambda y: self.split_heads(self.W_v(y)),
            lambda y: self.W_o(self.join_heads(y)),
        ]
        norms = [
            lambda y: parts["rms_norm"](y, self.gains[0], self.sizes.epsilon),
            lambda y: parts["rms_norm"](y, self.gains[1], self.sizes.epsilon),
        ]

        def rotate(y):
            return parts["rotary_positions"](y, positions, self.sizes.base)

        def attend(query, keys, values):
            return parts["grouped_attention"](query, keys, values, attention_mask)

        def feed_forward(y):
            return parts["swiglu"](y, self.W_gate, self.W_up, self.W_down)

        return parts["llama_block"](x, past, projections, rotate, attend, feed_forward, norms)
        ### END SOLUTION


SMALL = Sizes(layers=2, d_model=10, heads=6, groups=3, d_k=4, base=30.0, epsilon=0.1)
PARTS = {
    each.id: each.reference
    for each in (rms_norm, rotary_positions, grouped_attention, swiglu, llama_block)
}


@LlamaLayer.probe
def _(answer, rng):
    shapes = {"q": (24, 10), "k": (12, 10), "v": (12, 10), "o": (10, 24)}
    shapes |= {"gate": (7, 10), "up": (7, 10), "down": (10, 7)}
    weights = {f"{name}_proj": normal(rng, *shape, scale=0.3) for name, shape in shapes.items()}
    for name in ("input_layernorm", "post_attention_layernorm"):
        weights[name] = 1 + normal(rng, 10, scale=0.3)
    layer = answer(weights, SMALL, PARTS)

    allowed = np.tril(np.ones((2, 5, 8), bool), 3)
    allowed[1, :, 1] = False
    past = normal(rng, 2, 3, 3, 4), normal(rng, 2, 3, 3, 4)
    positions = tf.stack([tf.range(3, 8), tf.range(2, 7)])
    given = normal(rng, 2, 5, 10), past, positions, tf.constant(allowed)
    output, (keys, values) = layer.call(*given)
    layer.W_q = frozen_linear(-weights["q_proj"])  # as the lesson does, to add LoRA
    layer.W_v = frozen_linear(2 * weights["v_proj"])
    return {
        "the values": values,
        "the keys": keys,
        "the output": output,
        "the output after `self.W_q` and `self.W_v` are replaced": layer.call(*given)[0],
    }


def swapped(weights, first, second):
    return weights | {first: weights[second], second: weights[first]}


@LlamaLayer.mistake("Your two norms have each other's gain. Which one comes before attention?")
class GainsSwapped(LlamaLayer.reference):
    def __init__(self, weights, *rest):
        super().__init__(swapped(weights, "input_layernorm", "post_attention_layernorm"), *rest)


@LlamaLayer.mistake(
    "Both norms use the second gain. Do you make them in a loop? A `lambda` reads the loop's "
    "variable when it is called, and by then the loop has ended."
)
class LastGainTwice(LlamaLayer.reference):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.gains = [self.gains[1], self.gains[1]]


@LlamaLayer.mistake("Attention is right. In which order does `swiglu` take its three layers?")
class GateAndUpSwapped(LlamaLayer.reference):
    def __init__(self, weights, *rest):
        super().__init__(swapped(weights, "gate_proj", "up_proj"), *rest)


@LlamaLayer.mistake("Your keys and values have each other's matrix. What order has `projections`?")
class KeysAndValuesSwapped(LlamaLayer.reference):
    def __init__(self, weights, *rest):
        super().__init__(swapped(weights, "k_proj", "v_proj"), *rest)


@LlamaLayer.mistake("You rotate with the base 10000. Where does this model's own base come from?")
class UsualBase(LlamaLayer.reference):
    def __init__(self, weights, sizes, parts):
        super().__init__(weights, sizes._replace(base=10000.0), parts)


@LlamaLayer.alternative
class WithPartials(keras.Layer):
    def __init__(self, weights, sizes, parts):
        super().__init__()
        self.w, self.sizes, self.parts = weights, sizes, parts
        self.W_q, self.W_v = frozen_linear(weights["q_proj"]), frozen_linear(weights["v_proj"])

    def call(self, x, past, positions, attention_mask):
        def split(project):
            return lambda y: tf.stack(tf.split(z := project(y), z.shape[2] // d_k, 2), axis=1)

        def part(name, **known):
            return functools.partial(self.parts[name], **known)

        W, d_k = lambda name: frozen_linear(self.w[f"{name}_proj"]), self.sizes.d_k
        projections = [split(self.W_q), split(W("k")), split(self.W_v)]
        projections.append(lambda y: W("o")(tf.concat(tf.unstack(y, axis=1), 2)))
        gains = self.w["input_layernorm"], self.w["post_attention_layernorm"]
        return self.parts["llama_block"](
            x,
            past,
            projections,
            part("rotary_positions", positions=positions, base=self.sizes.base),
            part("grouped_attention", mask=attention_mask),
            part("swiglu", gate=W("gate"), up=W("up"), down=W("down")),
            [part("rms_norm", gain=gain, epsilon=self.sizes.epsilon) for gain in gains],
        )


@exercise(
    points=3,
    since=2,
    hints=[
        "`ops.cumsum` of the mask, as integers, counts the real tokens up to each column. Subtract "
        "1, and keep only the last `time` columns.",
        "With `columns = ops.arange(before + time)`, the causal mask is "
        "`columns[before:, None] >= columns`. Join it with the padding mask by `&`.",
        "Embed with `ops.take(self.table, tokens, axis=0)`. Loop over the blocks and the cache "
        "together, and collect each block's keys and values in a new list.",
    ],
)
class LanguageModel(keras.Model):
    """Embed the tokens, run the blocks, and normalise."""

    def __init__(self, weights, sizes, blocks, normalise):
        """blocks     a list of layers like `LlamaLayer`
        normalise  a correct `rms_norm`
        """
        super().__init__()
        self.sizes = sizes
        self.blocks = blocks
        self.table = weights["embed_tokens"]  # [vocabulary, d_model]
        self.final_norm = lambda x: normalise(x, weights["norm"], sizes.epsilon)
        self.to_logits = frozen_linear(weights.get("lm_head", self.table))
        self.built = True

    def empty_cache(self, batch):
        """For each block, the keys and values of no tokens."""
        empty = ops.zeros((batch, self.sizes.groups, 0, self.sizes.d_k))
        return [(empty, empty)] * len(self.blocks)

    def call(self, tokens, padding_mask, cache):
        """Read more tokens. Each column sees the real tokens up to and including itself.

        tokens        [batch, time], the new ids. Id 0 is a real token in this vocabulary
        padding_mask  [batch, before + time], True at real tokens, both earlier and new. A token's
                      position is the number of True values up to and including its own, minus 1
        cache         a list with each block's `past`
        returns       the states [batch, time, d_model] after `self.final_norm`, and a new cache.
                      Do not apply `self.to_logits`: often only the last position needs it
        """
        ### BEGIN SOLUTION
        before = padding_mask.shape[1] - tokens.shape[1]
        tokens_so_far = ops.cumsum(ops.cast(padding_mask, "int32"), axis=1)
        positions = tokens_so_far[:, before:] - 1  # [batch, time]

        columns = ops.arange(padding_mask.shape[1])
        causal = columns[before:, None] >= columns  # [time, before + time]
        attention_mask = causal & padding_mask[:, None, :]  # [batch, time, before + time]

        x = ops.take(self.table, tokens, axis=0)  # [batch, time, d_model]
        new_cache = []
        for block, past in zip(self.blocks, cache, strict=True):
            x, keys_and_values = block(x, past, positions, attention_mask)
            new_cache.append(keys_and_values)
        return self.final_norm(x), new_cache
        ### END SOLUTION


def quick_block(x, past, positions, attention_mask):
    new = tf.tile(x[:, None, :, :4], (1, 3, 1, 1))
    cache = tf.concat([past[0], new], axis=2), tf.concat([past[1], -new], axis=2)
    return x + tf.sin(2 * x), cache


@LanguageModel.probe
def _(answer, rng):
    weights = {"embed_tokens": normal(rng, 11, 10), "norm": 1 + normal(rng, 10, scale=0.3)}
    blocks = [Spy(quick_block), Spy(quick_block)]
    model = answer(weights, SMALL, blocks, rms_norm.reference)
    tokens = tf.constant([[7, 0, 9, 4], [0, 0, 5, 8]])
    padding_mask = tf.constant([[1, 1, 1, 1, 1, 1, 1], [1, 0, 1, 0, 0, 1, 1]]) == 1
    cache = [(normal(rng, 2, 3, 3, 4), normal(rng, 2, 3, 3, 4)) for _ in blocks]
    states, new_cache = model.call(tokens, padding_mask, list(cache))
    if not all(block.calls for block in blocks):
        return {"it calls every block": False}
    (_, _, positions, attention_mask), _ = blocks[-1].calls[0]
    return {
        "it calls every block": True,
        "the positions": positions,
        "the attention mask": attention_mask,
        "the states": states,
        "the keys in the new cache": [np.asarray(keys) for keys, _ in new_cache],
    }


class InParts(LanguageModel.reference):
    """The solution in parts, so that each mistake can replace one."""

    def positions(self, padding_mask, before):
        return ops.cumsum(ops.cast(padding_mask, "int32"), axis=1)[:, before:] - 1

    def allowed(self, causal, padding_mask):
        return causal & padding_mask[:, None, :]

    def results(self, x, cache, new_cache):
        return self.final_norm(x), new_cache

    def call(self, tokens, padding_mask, cache):
        columns, before = tf.range(padding_mask.shape[1]), padding_mask.shape[1] - tokens.shape[1]
        mask = self.allowed(columns[before:, None] >= columns, padding_mask)
        x, new_cache = tf.gather(self.table, tokens), []
        for block, past in zip(self.blocks, cache, strict=True):
            x, kept = block(x, past, self.positions(padding_mask, before), mask)
            new_cache.append(kept)
        return self.results(x, cache, new_cache)


@LanguageModel.mistake("Padding takes up positions in your model. Which tokens should be counted?")
class PaddingCounts(InParts):
    def positions(self, padding_mask, before):
        return super().positions(ops.ones_like(padding_mask), before)


@LanguageModel.mistake("Your new tokens start again from 0. Do you count the earlier tokens too?")
class StartsAgain(InParts):
    def positions(self, padding_mask, before):
        return super().positions(padding_mask[:, before:], 0)


@LanguageModel.mistake("Every position is one too high. What is the position of the first token?")
class CountsFromOne(InParts):
    def positions(self, padding_mask, before):
        return super().positions(padding_mask, before) + 1


@LanguageModel.mistake("Your tokens can see later ones. Which two masks must you join?")
class NotCausal(InParts):
    def allowed(self, causal, padding_mask):
        return super().allowed(ops.ones_like(causal), padding_mask)


@LanguageModel.mistake("Your tokens can read the padding. Where does `padding_mask` hide keys?")
class ReadsPadding(InParts):
    def allowed(self, causal, padding_mask):
        return super().allowed(causal, ops.ones_like(padding_mask))


@LanguageModel.mistake(
    "Your first new token sees only column 0. How many tokens stand before it, in the cache?"
)
class TriangleFromTheLeft(InParts):
    def allowed(self, causal, padding_mask):
        return super().allowed(tf.constant(np.tri(*causal.shape, dtype=bool)), padding_mask)


@LanguageModel.mistake("A pre-norm block never normalises its own output. What follows the last?")
class NoFinalNorm(InParts):
    def results(self, x, cache, new_cache):
        return x, new_cache


@LanguageModel.mistake("You return the cache as it was. Where are the new tokens' keys and values?")
class OldCache(InParts):
    def results(self, x, cache, new_cache):
        return self.final_norm(x), cache


@LanguageModel.alternative
class WithNumpyMasks(keras.Model):
    def __init__(self, weights, sizes, blocks, normalise):
        super().__init__()
        self.given = weights, sizes, blocks, normalise

    def call(self, tokens, padding_mask, cache):
        weights, sizes, blocks, normalise = self.given
        real, time, cache = np.asarray(padding_mask), tokens.shape[1], list(cache)
        mask = (np.tri(real.shape[1], dtype=bool) & real[:, None])[:, -time:]
        x = tf.gather(weights["embed_tokens"], tokens)
        for i, block in enumerate(blocks):
            x, cache[i] = block(x, cache[i], mask.sum(axis=2) - 1, attention_mask=mask)
        return normalise(x, weights["norm"], sizes.epsilon), cache


@exercise(
    points=3,
    since=2,
    hints=[
        "The first call reads all of `tokens`. Each later call reads only the newest token of each "
        "row, [batch, 1]. Only the last position's state needs logits.",
        "Before each later call, add a column of True to the mask: "
        "`np.pad(padding_mask, [(0, 0), (0, 1)], constant_values=True)`.",
        "Keep a list of ids for each row, and an array of booleans that says which rows have "
        "ended. A row that has ended stays ended.",
    ],
)
def continue_greedily(model, tokens, padding_mask, cache, is_end, max_length):
    """Read `tokens`, and then write each row's likeliest next token until it is an end.

    Stop as soon as every row has ended, or after `max_length` new tokens. A new token is never
    padding, whatever its id.

    model         is called like `LanguageModel`, accepts NumPy arrays, and has `to_logits`
    tokens        [batch, time], a NumPy array of ids; the last column is never padding
    padding_mask  [batch, before + time], a NumPy array, True at real tokens
    cache         the model's cache of the `before` earlier tokens
    is_end        `is_end(token)` says whether one id, a Python int, ends the text
    returns       for each row, a list of the new ids before its end
    """
    written = [[] for _ in tokens]
    ended = np.zeros(len(tokens), bool)
    for _ in range(max_length):
        states, cache = model(tokens, padding_mask, cache)
        logits = model.to_logits(states[:, -1:])  # [batch, 1, vocabulary]
        tokens = np.argmax(logits, axis=-1)
        ended |= [is_end(int(token)) for token in tokens[:, 0]]
        if ended.all():
            break
        for row in np.flatnonzero(~ended):
            written[row].append(int(tokens[row, 0]))
        padding_mask = np.pad(padding_mask, [(0, 0), (0, 1)], constant_values=True)
    return written


class ScriptedModel:
    """Its next token depends on the real tokens that it has read. Its cache is those tokens.

    A row's first token says after how many columns it ends. Its second new token is the id 0.
    """

    def __init__(self):
        self.calls = 0

    def __call__(self, tokens, padding_mask, cache):
        self.calls += 1
        if np.ndim(tokens) != 2:
            raise ValueError(f"`tokens` must be [batch, time], not {list(np.shape(tokens))}.")
        read = np.concatenate([cache[0], tokens], axis=1).astype(int)
        if np.shape(padding_mask) != read.shape:
            raise ValueError("`padding_mask` needs a column for each earlier and each new token.")
        columns = np.arange(read.shape[1])
        totals = np.cumsum((read + 1) * np.asarray(padding_mask) * (columns + 1), axis=1)
        numbers = np.where(columns == 4, 0, totals % 17)
        best = np.where(columns == read[:, :1], 17 + read[:, :1] % 2, numbers)
        return tf.one_hot(best[:, cache[0].shape[1] :], 19)[..., ::-1], [read]

    def to_logits(self, states):
        return 3 * states[..., ::-1]  # so that the states themselves give other tokens


ENOUGH = 7  # steps, for the probe's longest row and its end


@continue_greedily.probe
def _(answer, rng):
    def written(model, max_length):
        rows = answer(model, tokens.copy(), mask.copy(), cache, lambda t: t >= 17, max_length)
        return [[int(token) for token in row] for row in rows]

    cache = [np.array([[8, 3], [6, 3], [9, 3]])]
    tokens, mask = rng.integers(2, 17, (3, 2)).astype("int32"), np.ones((3, 4), bool)
    mask[1, 2] = False
    model = ScriptedModel()
    return {
        "the ids": written(model, 20),
        "the ids when `max_length` is 4": written(ScriptedModel(), 4),
        "it stops when every row has ended": model.calls <= ENOUGH + 1,
    }


def every_step(model, tokens, padding_mask, cache, steps, column=-1, new=True):
    """All that the model writes in so many steps, ends included."""
    written = []
    for _ in range(steps):
        states, cache = model(tokens, padding_mask, cache)
        tokens = np.argmax(model.to_logits(states[:, column]), axis=-1)[:, None]
        padding_mask = np.pad(padding_mask, [(0, 0), (0, 1)], constant_values=new)
        written.append(tokens)
    return np.concatenate(written, axis=1).tolist()


def before_the_end(rows, is_end, extra=0):
    ends = [next((i for i, token in enumerate(row) if is_end(token)), len(row)) for row in rows]
    return [row[: end + extra] for row, end in zip(rows, ends, strict=True)]


@continue_greedily.mistake("Your lists include the end. Is that token part of the text?")
def keeps_the_end(model, tokens, padding_mask, cache, is_end, max_length):
    rows = every_step(model, tokens, padding_mask, cache, min(max_length, ENOUGH))
    return before_the_end(rows, is_end, extra=1)


@continue_greedily.mistake(
    "Your first new token follows column 0 of `tokens`. Which position predicts what comes next?"
)
def reads_the_first_state(model, tokens, padding_mask, cache, is_end, max_length):
    rows = every_step(model, tokens, padding_mask, cache, min(max_length, ENOUGH), column=0)
    return before_the_end(rows, is_end)


@continue_greedily.mistake("The model cannot see what it has written. Are new tokens padding?")
def new_tokens_are_padding(model, tokens, padding_mask, cache, is_end, max_length):
    rows = every_step(model, tokens, padding_mask, cache, min(max_length, ENOUGH), new=False)
    return before_the_end(rows, is_end)


@continue_greedily.mistake("You hide a new token if its id is 0. Can a written token be padding?")
def hides_new_zeros(model, *others):
    def with_zeros_hidden(tokens, padding_mask, cache):
        return model(tokens, padding_mask & (np.hstack([cache[0], tokens]) != 0), cache)

    with_zeros_hidden.to_logits = model.to_logits
    return continue_greedily(with_zeros_hidden, *others)


@continue_greedily.mistake(
    "You choose the largest feature of the state, and that is not a token. What makes the logits?"
)
def states_as_logits(model, *others):
    model.to_logits = lambda states: states
    return continue_greedily(model, *others)


@continue_greedily.mistake(
    "After the first step, the model reads the prompt's padding. Do you keep the old columns of "
    "the mask?"
)
def forgets_the_padding(model, *others):
    def with_a_new_mask(tokens, padding_mask, cache):
        return model(tokens, padding_mask | (model.calls > 0), cache)

    with_a_new_mask.to_logits = model.to_logits
    return continue_greedily(with_a_new_mask, *others)


@continue_greedily.mistake(
    "The mask and the cache disagree after the first step. Do you add a column to the mask for "
    "each new token? Do you pass on the new cache, with only the newest token?"
)
def mask_never_grows(model, tokens, padding_mask, cache, is_end, max_length):
    return model(tokens[:, -1:], padding_mask, model(tokens, padding_mask, cache)[1])


@continue_greedily.mistake(
    "Your short rows go on after their end. Do you remember that they ended?"
)
def goes_on_after_the_end(model, tokens, padding_mask, cache, is_end, max_length):
    rows = every_step(model, tokens, padding_mask, cache, max_length)
    return [[token for token in row if not is_end(token)] for row in rows]


@continue_greedily.mistake(
    "The ids are right, but you go on until `max_length`. When can you stop?"
)
def never_stops_early(model, tokens, padding_mask, cache, is_end, max_length):
    return before_the_end(every_step(model, tokens, padding_mask, cache, max_length), is_end)


@continue_greedily.alternative
def cut_afterwards(model, tokens, padding_mask, cache, is_end, max_length):
    rows = [[] for _ in tokens]
    while len(rows[0]) < max_length and not all(any(map(is_end, row)) for row in rows):
        states, cache = model(ops.array(tokens), padding_mask, cache=cache)
        tokens = ops.argmax(model.to_logits(states), axis=-1)[:, -1:]
        padding_mask = ops.concatenate([padding_mask, ops.ones_like(tokens, "bool")], axis=1)
        rows = [[*row, int(token[0])] for row, token in zip(rows, tokens, strict=True)]
    return before_the_end(rows, is_end)


@exercise(
    points=1,
    since=2,
    optional_since=2,
    hints=[
        "Start from two arrays of zeros, as wide as the longest prompt plus its own target.",
        "In each row, the target's columns run from `len(prompt)` to `len(prompt) + len(target)`.",
    ],
)
def tuning_batch(prompts, targets):
    """Join each prompt to its target, and pad on the right with 0, up to the longest joined row.

    prompts, targets  lists of lists of ids. Id 0 is a real token too
    returns           the NumPy arrays `tokens` [batch, time], of integers, and `is_target`
                      [batch, time], of booleans, which is True only at the targets' tokens
    """
    rows = [prompt + target for prompt, target in zip(prompts, targets, strict=True)]
    tokens = np.zeros((len(rows), max(map(len, rows))), "int32")
    is_target = np.zeros(tokens.shape, bool)
    for i, row in enumerate(rows):
        tokens[i, : len(row)] = row
        is_target[i, len(prompts[i]) : len(row)] = True
    return tokens, is_target


@tuning_batch.probe
def _(answer, rng):
    prompts = [rng.integers(1, 50, length).tolist() for length in (4, 2, 1)]
    targets = [rng.integers(1, 50, length).tolist() for length in (1, 5, 3)]
    targets[1][2] = 0
    tokens, is_target = answer(prompts, targets)
    return {"`tokens`": tokens, "`is_target`": is_target}


@tuning_batch.mistake("You mark the padding as a target too. Where does each target end?")
def marks_the_padding(prompts, targets):
    tokens, is_target = tuning_batch(prompts, targets)
    return tokens, np.cumsum(is_target, axis=1) > 0


@tuning_batch.mistake("You take a target's id 0 for padding. Can the lengths tell you instead?")
def zero_marks_padding(prompts, targets):
    tokens, is_target = tuning_batch(prompts, targets)
    return tokens, is_target & (tokens != 0)


@tuning_batch.mistake(
    "Your marks are one column early. Whose job is the shift: yours or the loss's?"
)
def already_shifted(prompts, targets):
    tokens, is_target = tuning_batch(prompts, targets)
    return tokens, np.roll(is_target, -1, axis=1)


@tuning_batch.mistake("You pad on the left, as for decoding. Which side does training pad?")
def pads_on_the_left(prompts, targets):
    return with_pad_sequences(prompts, targets, "pre")


@tuning_batch.alternative
def padded_by_keras(prompts, targets):
    return with_pad_sequences(prompts, targets, "post")


def with_pad_sequences(prompts, targets, side):
    pairs = list(zip(prompts, targets, strict=True))
    tokens = keras.utils.pad_sequences([p + t for p, t in pairs], padding=side)
    marks = keras.utils.pad_sequences([[0] * len(p) + [1] * len(t) for p, t in pairs], padding=side)
    return tokens, marks == 1


@exercise(
    points=2,
    optional_since=2,
    traced={"logits": 2, "tokens": 2, "is_target": 2},
    learns=["logits"],
    hints=[
        "The logits at position t are a guess at token t + 1. The last logits have no token to "
        "guess, and nothing guesses the first token.",
        "Line up `logits[:, :-1]` with `tokens[:, 1:]`. A guess counts if the token that is being "
        "guessed is a target, so cut the mask as you cut the tokens.",
        "`ops.sparse_categorical_crossentropy(tokens, logits, from_logits=True)` gives a loss for "
        "each position. Sum those that count, and divide by how many they are.",
    ],
)
def target_loss(logits, tokens, is_target):
    """The mean of -log p(token | the tokens before it), over all target tokens in the batch.

    logits     [batch, time, vocabulary], the model's output for `tokens`; nothing is shifted yet
    tokens     [batch, time], int32: a prompt, its target, then padding. Any id may be real, 0 too
    is_target  [batch, time], True at the target's own tokens; never at position 0
    returns    a scalar

    A model learns through this: gradients must reach `logits`.
    """
    losses = ops.sparse_categorical_crossentropy(tokens[:, 1:], logits[:, :-1], from_logits=True)
    counts = ops.cast(is_target[:, 1:], "float32")
    return ops.sum(losses * counts) / ops.sum(counts)


@target_loss.probe
def _(answer, rng):
    starts, ends = np.array([[rng.integers(2, 4)], [5], [1]]), np.array([[9], [7], [4]])
    is_target = (starts <= np.arange(9)) & (np.arange(9) < ends)
    tokens = np.where(np.arange(9) < ends, rng.integers(1, 11, (3, 9)), 0)
    tokens[0, 5] = 0
    rest = ops.convert_to_tensor(tokens, "int32"), ops.convert_to_tensor(is_target)
    logits = 2 * normal(rng, 3, 9, 11)
    return {
        "the loss": answer(logits, *rest),
        "the loss when the logits are large": answer(100 * logits, *rest),
    }


def losses_of(logits, tokens):
    return ops.sparse_categorical_crossentropy(tokens, logits, from_logits=True)


def counted_losses(logits, tokens, is_target):
    return ops.where(is_target[:, 1:], losses_of(logits[:, :-1], tokens[:, 1:]), 0.0)


@target_loss.mistake(
    "You score each position on the token that it has just read, so the model would learn to "
    "copy. Which token do the logits at position t guess?"
)
def guesses_itself(logits, tokens, is_target):
    return ops.mean(losses_of(logits, tokens)[is_target])


@target_loss.mistake(
    "The target's first token is never scored, and the token after its last is. Does the mask "
    "belong to the position that guesses, or to the token that is guessed?"
)
def mask_not_shifted(logits, tokens, is_target):
    return ops.mean(losses_of(logits[:, :-1], tokens[:, 1:])[is_target[:, :-1]])


@target_loss.mistake("You score each position on the token before it. Which way is the shift?")
def shifted_backwards(logits, tokens, is_target):
    return ops.mean(losses_of(logits[:, 1:], tokens[:, :-1])[is_target[:, 1:]])


@target_loss.mistake("The prompt and the padding count too. Where do you use `is_target`?")
def scores_the_prompt(logits, tokens, is_target):
    return target_loss(logits, tokens, ops.ones_like(is_target))


@target_loss.mistake("The sum is right, and your loss too small. How many tokens were summed?")
def over_all_positions(logits, tokens, is_target):
    return ops.mean(counted_losses(logits, tokens, is_target))


@target_loss.mistake("Your loss grows with the batch. What should the sum be divided by?")
def never_averaged(logits, tokens, is_target):
    return ops.sum(counted_losses(logits, tokens, is_target))


@target_loss.mistake(
    "A token of a short target counts for more than one of a long target. Is that one mean, or a "
    "mean of means?"
)
def mean_of_rows(logits, tokens, is_target):
    sums = ops.sum(counted_losses(logits, tokens, is_target), axis=1)
    return ops.mean(sums / ops.sum(ops.cast(is_target, "float32"), axis=1))


@target_loss.mistake("You leave out targets whose id is 0. Is 0 padding in this vocabulary?")
def zero_is_padding(logits, tokens, is_target):
    return target_loss(logits, tokens, is_target & (tokens != 0))


@target_loss.mistake("Your loss takes the logits for probabilities. What does `from_logits` say?")
def logits_as_probabilities(logits, tokens, is_target):
    losses = ops.sparse_categorical_crossentropy(tokens[:, 1:], logits[:, :-1])
    return ops.mean(losses[is_target[:, 1:]])


@target_loss.mistake(
    "Right until the logits are large; then a probability rounds to 0. Which function gives the "
    "log of a softmax in one step?"
)
def log_after_softmax(logits, tokens, is_target):
    chosen = ops.take_along_axis(ops.softmax(logits[:, :-1]), tokens[:, 1:, None], axis=-1)
    return -ops.mean(ops.log(chosen[..., 0][is_target[:, 1:]]))


@target_loss.alternative
def loss_by_selection(logits, tokens, is_target):
    counts = is_target[:, 1:]
    log_probs = ops.log_softmax(logits[:, :-1][counts])
    return -tf.reduce_mean(tf.gather(log_probs, tokens[:, 1:][counts], batch_dims=1))


@exercise(
    points=3,
    optional_since=2,
    hints=[
        'Call `super().__init__()` first. `self.add_weight(shape=..., initializer="zeros")` makes '
        "a trainable weight, and `keras.initializers.RandomNormal(stddev=...)` is an initializer.",
        "Keep `base` and alpha / rank as attributes. In `call`, multiply `x` by A and then by B "
        "with `ops.matmul`, scale that, and add it to what `base` gives.",
    ],
)
class LoRA(keras.layers.Layer):
    """A frozen linear layer, and beside it a trainable path of low rank.

    It runs inside `tf.function`, and gradients must reach `x` by both paths.
    """

    def __init__(self, base, inputs, outputs, rank, alpha):
        """Make the only two weights, `self.A` [inputs, rank] and `self.B` [rank, outputs].

        Draw A from a normal distribution with standard deviation 1 / √inputs. B starts at zero.

        base  the frozen layer: a function from [batch, time, inputs] to [batch, time, outputs]
        """
        super().__init__()
        self.base, self.scale = base, alpha / rank
        random = keras.initializers.RandomNormal(stddev=inputs**-0.5)
        self.A = self.add_weight(shape=(inputs, rank), initializer=random)
        self.B = self.add_weight(shape=(rank, outputs), initializer="zeros")

    def call(self, x):
        """[batch, time, inputs] -> [batch, time, outputs]"""
        return self.base(x) + self.scale * ops.matmul(ops.matmul(x, self.A), self.B)

    def change(self):
        """ΔW [inputs, outputs]: added to the frozen kernel, it would do this whole layer's work."""
        return self.scale * ops.matmul(self.A, self.B)


@LoRA.probe
def _(answer, rng):
    fresh = answer(make_linear(rng, 200, 7), 200, 7, 4, 8.0)
    seen = {
        "the shapes of A and B": [list(fresh.A.shape), list(fresh.B.shape)],
        "the number of trainable weights": len(fresh.trainable_weights),
        "B starts at zero": not np.any(fresh.B.numpy()),
        "A starts random": bool(np.std(fresh.A.numpy()) > 0),
        "A starts near its stated size": between(
            0.4 / 200**0.5, np.std(fresh.A.numpy()), 2 / 200**0.5, "With 200 inputs, its deviation"
        ),
        "A starts with a mean near zero": bool(
            abs(np.mean(fresh.A.numpy())) <= 0.3 * np.std(fresh.A.numpy())
        ),
    }
    layer, x = answer(make_linear(rng, 6, 7), 6, 7, 4, 10.0), normal(rng, 3, 5, 6)
    for weight in (layer.A, layer.B):
        weight.assign(normal(rng, *weight.shape))
    with tf.GradientTape() as tape:
        tape.watch(x)
        output = layer(x)
        loss = ops.sum(output * normal(rng, 3, 5, 7))
    to_x, *to_weights = tape.gradient(loss, [x, *layer.trainable_weights])
    traced = tf.function(lambda x: layer(x), autograph=False)
    in_graph = traced.get_concrete_function(tf.TensorSpec([None, None, 6]))
    return seen | {
        "the output, once A and B have changed": output,
        "the result of `change()`": layer.change(),
        "A and B get gradients": all(each is not None for each in to_weights),
        "the gradient that reaches x": to_x,
        "the output in a graph": in_graph(x),
    }


@LoRA.mistake(
    "Both your matrices start at zero. A's gradient is a product with B, and B's with A: what "
    "would either ever learn?"
)
class BothZero(LoRA.reference):
    def __init__(self, *args):
        super().__init__(*args)
        self.A.assign(ops.zeros(self.A.shape))


@LoRA.mistake(
    "Both your matrices start random, so the model is damaged before it has learned anything. "
    "What should A·B be at the start?"
)
class BothRandom(LoRA.reference):
    def __init__(self, *args):
        super().__init__(*args)
        self.B.assign(keras.random.normal(self.B.shape, stddev=0.05))


@LoRA.mistake("Your A starts far too large. What should its standard deviation be?")
class StartsLarge(LoRA.reference):
    def __init__(self, *args):
        super().__init__(*args)
        self.A.assign(keras.random.normal(self.A.shape))


@LoRA.mistake(
    "Your A is not centred on zero. Is the first argument of `RandomNormal` its `stddev`?"
)
class DeviationAsMean(LoRA.reference):
    def __init__(self, base, inputs, *args):
        super().__init__(base, inputs, *args)
        self.A.assign(keras.initializers.RandomNormal(inputs**-0.5)(self.A.shape))


@LoRA.mistake("Your low-rank path is not scaled. What are `alpha` and `rank` for?")
class Unscaled(LoRA.reference):
    def __init__(self, base, inputs, outputs, rank, alpha):
        super().__init__(base, inputs, outputs, rank, rank)


@LoRA.mistake("Your low-rank path is too strong by a factor of the rank. What divides `alpha`?")
class ScaledByAlpha(LoRA.reference):
    def __init__(self, base, inputs, outputs, rank, alpha):
        super().__init__(base, inputs, outputs, rank, alpha * rank)


@LoRA.mistake("All that the model had learned is gone from your output. Where is `base`?")
class ReplacesTheLayer(LoRA.reference):
    def call(self, x):
        return ops.matmul(x, self.change())


@LoRA.mistake("You scale the frozen layer's output too. Which path does alpha / rank belong to?")
class ScalesBoth(LoRA.reference):
    def call(self, x):
        return self.scale * self.base(x) + ops.matmul(x, self.change())


@LoRA.mistake(
    "The output is right, but you stop the gradient at `base`. Its kernel is frozen already: how "
    "will the gradient reach the adapters in the blocks below?"
)
class StopsTheGradient(LoRA.reference):
    def call(self, x):
        return ops.stop_gradient(self.base(x)) + ops.matmul(x, self.change())


@LoRA.mistake("`call` is right, but `change` would give another model. Which factor does it lack?")
class ChangeUnscaled(LoRA.reference):
    def change(self):
        return ops.matmul(self.A, self.B)


@LoRA.alternative
class ThroughTheChange(keras.layers.Layer):
    def __init__(self, base, inputs, outputs, rank, alpha):
        super().__init__()
        self.frozen, self.rank, self.alpha = base, rank, alpha
        self.B = keras.Variable(np.zeros((rank, outputs), "float32"))
        self.A = keras.Variable(keras.random.normal((inputs, rank)) / np.sqrt(inputs))

    def call(self, x):
        return tf.einsum("bti,io->bto", x, self.change()) + self.frozen(x)

    def change(self):
        return self.A @ self.B * self.alpha / self.rank
