"""Exercises of lesson 7: three kinds of mask, a translator that uses them, and uncertainty."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from seq2seq.course import exercise, normal
from seq2seq.course.exercises import findings
from seq2seq.course.exercises.findings import agree, between
from seq2seq.course.model_probes import (
    VOCABULARY,
    Spy,
    embeddings_of,
    runs_in_a_graph,
    same,
    shape,
    token_ids,
    translator_properties,
    until_false,
)
from seq2seq.models.plain import make_weights

NOT_RESCALED = "What survives keeps its size, so the mean shrinks. What restores it?"
RATE_KEPT = (
    "You keep the wrong share. Is `rate` the chance of staying, or of dropping? Are your random "
    "numbers uniform between 0 and 1?"
)
SEED_IGNORED = "The same seed gives two different masks. Which random functions take `seed`?"


def tensor(values):
    return ops.convert_to_tensor(values, "float32")


def uniform(shape, seed):
    return tf.random.stateless_uniform(shape, seed)


def masked(x, shape, rate, seed):
    return x * ops.cast(uniform(shape, seed) >= rate, x.dtype) / (1 - rate)


def drop_and_describe(drop, shape, rng):
    """Call `drop(x, rate, seed)`. Returns where it kept x, and what all kinds have in common."""
    x, rate = tensor(rng.uniform(1, 2, shape)), float(rng.choice([0.2, 0.25, 0.3]))
    seed, other = (tf.constant(rng.integers(2**20, size=2), tf.int32) for _ in range(2))
    result = np.asarray(drop(x, rate, seed))
    factor = result / np.asarray(x)
    kept = factor != 0
    return kept, {
        "the shape": list(result.shape),
        f"the factors that x is multiplied by at {rate=}": np.unique(factor.round(3))[:4],
        "the share dropped is near `rate`": between(rate - 0.075, 1 - kept.mean(), rate + 0.075),
        "the same seed gives the same mask": np.array_equal(result, drop(x, rate, seed)),
        "another seed gives another mask": not np.array_equal(result, drop(x, rate, other)),
        "a rate of 0 changes nothing": agree(drop(x, 0.0, seed), x),
    }


def varies(kept, axis):
    return bool((kept != kept.take([0], axis)).any())


@exercise(
    points=1,
    library=["dropout", "keep_mask"],
    traced={"x": 2},
    tolerance=5e-3,
    learns=["x"],
    hints=[
        "`tf.random.stateless_uniform(ops.shape(x), seed)` gives a number in [0, 1) per element.",
        "Such a number is at least `rate` with probability 1 - rate. Cast that test to `x.dtype`.",
    ],
)
def standard_dropout(x, rate, seed):
    """Zero each element independently with probability `rate`; divide the rest by 1 - rate.

    x        [batch, time, features]
    rate     a number, 0 <= rate < 1
    seed     int32 [2], as `tf.random.stateless_*` takes; it alone decides the mask
    returns  [batch, time, features]

    A model learns through this: gradients must reach `x`.
    """
    keep = tf.random.stateless_uniform(ops.shape(x), seed) >= rate
    return x * ops.cast(keep, x.dtype) / (1 - rate)


@standard_dropout.probe
def _(answer, rng):
    kept, seen = drop_and_describe(answer, (12, 7, 20), rng)
    axes = ["sentence to sentence", "step to step", "feature to feature"]
    return seen | {f"the mask changes from {name}": varies(kept, i) for i, name in enumerate(axes)}


@standard_dropout.mistake(NOT_RESCALED)
def standard_not_rescaled(x, rate, seed):
    return standard_dropout(x, rate, seed) * (1 - rate)


@standard_dropout.mistake(RATE_KEPT)
def standard_keeps_rate(x, rate, seed):
    return x * ops.cast(uniform(ops.shape(x), seed) < rate, x.dtype) / (1 - rate)


@standard_dropout.mistake("What survives gets smaller still. Should it not make up for the rest?")
def scaled_down(x, rate, seed):
    return standard_dropout(x, rate, seed) * (1 - rate) ** 2


@standard_dropout.mistake(SEED_IGNORED)
def standard_ignores_seed(x, rate, seed):
    return tf.nn.dropout(x, rate)


@standard_dropout.mistake(
    "What survives grows, but not enough. If half is dropped, by how much must the rest grow?"
)
def one_plus_rate(x, rate, seed):
    return standard_dropout(x, rate, seed) * (1 - rate) * (1 + rate)


@standard_dropout.alternative
def by_tensorflow(x, rate, seed):
    return tf.nn.experimental.stateless_dropout(x, rate, seed)


@exercise(
    points=2,
    library=["keep_mask", "RecurrentDropout"],
    traced={"x": 2},
    tolerance=5e-3,
    learns=["x"],
    hints=[
        "Only the shape of the mask changes. Along which axis must it not vary?",
        "An axis of size 1 broadcasts. `batch, time, features = ops.shape(x)` gives the sizes, "
        "even inside `tf.function`.",
    ],
)
def variational_dropout(x, rate, seed):
    """Dropout with one mask for each sentence, kept at every time step.

    Each feature of each sentence is dropped independently with probability `rate`, and the rest
    are divided by 1 - rate.

    x        [batch, time, features]
    rate     a number, 0 <= rate < 1
    seed     int32 [2], as `tf.random.stateless_*` takes; it alone decides the mask
    returns  [batch, time, features]

    A model learns through this: gradients must reach `x`.
    """
    batch, _, features = ops.shape(x)
    keep = tf.random.stateless_uniform((batch, 1, features), seed) >= rate
    return x * ops.cast(keep, x.dtype) / (1 - rate)


@variational_dropout.probe
def _(answer, rng):
    kept, seen = drop_and_describe(answer, (200, 3, 250), rng)
    return {
        "the mask is the same at every step": not varies(kept, 1),
        "each sentence has its own mask": varies(kept, 0),
        "each feature is decided separately": varies(kept, 2),
    } | seen


@variational_dropout.mistake("You draw a new mask at every step. How long is its time axis?")
def redrawn_each_step(x, rate, seed):
    return masked(x, x.shape, rate, seed)


@variational_dropout.mistake(
    "The whole batch shares one mask, so it trains only one random network. Which axes of the "
    "mask need their full size?"
)
def shared_by_the_batch(x, rate, seed):
    return masked(x, (1, 1, x.shape[2]), rate, seed)


@variational_dropout.mistake("You drop whole time steps. Which axis should have size 1?")
def drops_steps(x, rate, seed):
    return masked(x, (*x.shape[:2], 1), rate, seed)


@variational_dropout.mistake("You drop whole sentences. What should be left to chance within one?")
def drops_sentences(x, rate, seed):
    return masked(x, (x.shape[0], 1, 1), rate, seed)


@variational_dropout.mistake(NOT_RESCALED)
def not_rescaled(x, rate, seed):
    return variational_dropout(x, rate, seed) * (1 - rate)


@variational_dropout.mistake(RATE_KEPT)
def keeps_rate(x, rate, seed):
    return x * ops.cast(uniform((x.shape[0], 1, x.shape[2]), seed) < rate, x.dtype) / (1 - rate)


@variational_dropout.mistake(SEED_IGNORED)
def ignores_seed(x, rate, seed):
    return tf.nn.dropout(x, rate, noise_shape=(x.shape[0], 1, x.shape[2]))


@variational_dropout.mistake("Every seed gives the same mask. Would training ever see another?")
def constant_seed(x, rate, seed):
    return variational_dropout(x, rate, [1, 2])


@variational_dropout.alternative
def dropout_of_ones(x, rate, seed):
    return x * tf.nn.experimental.stateless_dropout(tf.ones_like(x[:, :1]), rate, seed)


@exercise(
    points=2,
    traced={"from_input": 1, "h": 1, "c": 1, "mask": 1},
    learns=["from_input", "h", "c", "recurrent_kernel"],
    hints=[
        "The mask is used exactly once. Find it in the diagram.",
        "`ops.split(gates, 4, axis=-1)` gives i, f, g and o, before their sigmoid or tanh.",
    ],
)
def dropped_out_step(from_input, h, c, mask, recurrent_kernel):
    """One LSTM step, in which the gates see the previous `h` through a dropout mask.

    from_input        [batch, 4 × units], x·W + b; the gates are in the order i, f, g, o
    h, c              [batch, units], the previous state
    mask              [batch, units], already scaled: 0 or 1 / (1 - rate)
    recurrent_kernel  [units, 4 × units], U
    returns           the new (h, c), each [batch, units], with no mask on either

    A model learns through this: gradients must reach `from_input`, `h`, `c` and `recurrent_kernel`.
    """
    gates = from_input + ops.matmul(h * mask, recurrent_kernel)
    i, f, g, o = ops.split(gates, 4, axis=-1)
    c = ops.sigmoid(f) * c + ops.sigmoid(i) * ops.tanh(g)
    return ops.sigmoid(o) * ops.tanh(c), c


@dropped_out_step.probe
def _(answer, rng):
    from_input, h, c, kernel = (
        tensor(rng.normal(size=shape)) for shape in [(3, 20), (3, 5), (3, 5), (5, 20)]
    )
    mask = tensor(rng.permuted(np.tile([0, 0, 1, 1, 1], (3, 1)), axis=1) / 0.6)
    new_h, new_c = answer(from_input, h, c, mask, kernel)
    return {"the new c": new_c, "the new h": new_h}


@dropped_out_step.mistake("This is a correct LSTM with no dropout. Where do you use `mask`?")
def mask_unused(from_input, h, c, mask, recurrent_kernel):
    return dropped_out_step(from_input, h, c, 1.0, recurrent_kernel)


@dropped_out_step.mistake(
    "You mask the cell as well. What would 1 / (1 - rate) do to a memory kept for thirty steps?"
)
def masks_the_cell(from_input, h, c, mask, recurrent_kernel):
    return dropped_out_step(from_input, h, c * mask, mask, recurrent_kernel)


@dropped_out_step.mistake(
    "You mask the h that leaves the step, which the next layer reads. Which h do the gates see?"
)
def masks_the_output(from_input, h, c, mask, recurrent_kernel):
    h, c = dropped_out_step(from_input, h, c, 1.0, recurrent_kernel)
    return h * mask, c


@dropped_out_step.mistake(
    "You mask the gates, after the product with U. What should they be unable to see?"
)
def masks_after_the_product(from_input, h, c, mask, recurrent_kernel):
    from_state = ops.matmul(h, recurrent_kernel) * ops.tile(mask, (1, 4))
    return dropped_out_step(from_input + from_state, h, c, 0.0, recurrent_kernel)


@dropped_out_step.mistake("Both values are right. In which order should they be returned?")
def c_before_h(from_input, h, c, mask, recurrent_kernel):
    return dropped_out_step(from_input, h, c, mask, recurrent_kernel)[::-1]


@dropped_out_step.mistake(
    "The gates are right, but you mask the new h as well. What would the next step then do?"
)
def masks_twice(from_input, h, c, mask, recurrent_kernel):
    h, c = dropped_out_step(from_input, h, c, mask, recurrent_kernel)
    return h * mask, c


@dropped_out_step.mistake(
    "You mask the cell, and the gates see all of h. Which of the two does U multiply?"
)
def masks_only_the_cell(from_input, h, c, mask, recurrent_kernel):
    return dropped_out_step(from_input, h, c * mask, 1.0, recurrent_kernel)


@dropped_out_step.alternative
def masks_rows_of_the_kernel(from_input, h, c, mask, recurrent_kernel):
    thinned = mask[:, :, None] * recurrent_kernel  # each sentence's own U
    gates = tf.reshape(from_input + tf.einsum("bu,bug->bg", h, thinned), (-1, 4, h.shape[1]))
    opened = tf.sigmoid(gates)
    c = opened[:, 1] * c + opened[:, 0] * tf.tanh(gates[:, 2])
    return opened[:, 3] * tf.tanh(c), c


@exercise(
    points=2,
    optional_since=2,
    library=["keep_mask", "RecurrentDropout"],
    traced={"embedded": 2, "tokens": 2},
    tolerance=5e-3,
    learns=["embedded"],
    hints=[
        "Draw one random number for each sentence and each id. Every position looks up its own.",
        "The ids run up to `ops.max(tokens)`. So the numbers are [batch, that + 1].",
        "`tf.gather(numbers, tokens, batch_dims=1)` is [batch, time]. It still needs an axis to "
        "broadcast over the features.",
    ],
)
def word_dropout(embedded, tokens, rate, seed):
    """Drop whole embeddings, by word type: in one sentence, equal ids are dropped together.

    Each distinct id of each sentence is dropped independently with probability `rate`, and the
    rest are divided by 1 - rate. Padding needs no special care.

    embedded  [batch, time, features]
    tokens    [batch, time], the int32 ids that were embedded
    rate      a number, 0 <= rate < 1
    seed      int32 [2], as `tf.random.stateless_*` takes; it alone decides the mask
    returns   [batch, time, features]

    A model learns through this: gradients must reach `embedded`.
    """
    shape = (ops.shape(tokens)[0], ops.max(tokens) + 1)  # [batch, ids]
    keep = ops.cast(tf.random.stateless_uniform(shape, seed) >= rate, embedded.dtype)
    return embedded * tf.gather(keep, tokens, batch_dims=1)[:, :, None] / (1 - rate)


@word_dropout.probe
def _(answer, rng):
    words = rng.permutation(900)[:200]
    repeats = rng.permutation(200)[:20]
    tokens = tf.constant(np.tile([*words, *words[repeats]], (6, 1)), tf.int32)
    kept, seen = drop_and_describe(
        lambda x, rate, seed: answer(x, tokens, rate, seed), (6, 220, 4), rng
    )
    frequent = tf.constant(np.tile(words[:40], (16, 4)), tf.int32)
    survivors = answer(tf.ones((16, 160, 1)), frequent, 0.25, tf.constant(words[:2], tf.int32))
    seen["a word that comes four times is dropped no more often than another"] = between(
        0.13, np.mean(np.asarray(survivors) == 0), 0.37, "At a rate of 0.25, the share dropped"
    )
    return {
        "an embedding is dropped whole or not at all": not varies(kept, 2),
        "repeats of a word in a sentence share one fate": np.array_equal(
            kept[:, repeats], kept[:, 200:]
        ),
        "each sentence loses its own words": varies(kept, 0),
        "different words have different fates": varies(kept, 1),
    } | seen


@word_dropout.mistake(
    "A word can vanish in one place and stay in another. What gets one random number?"
)
def by_position(embedded, tokens, rate, seed):
    return masked(embedded, (*tokens.shape, 1), rate, seed)


@word_dropout.mistake(
    "You drop single features, so every word is still partly there. What should go?"
)
def by_element(embedded, tokens, rate, seed):
    return masked(embedded, embedded.shape, rate, seed)


@word_dropout.mistake(
    "Every sentence loses the same words. Do your random numbers have a batch axis?"
)
def one_vocabulary_mask(embedded, tokens, rate, seed):
    keep = masked(ops.ones((1000, 1)), (1000, 1), rate, seed)
    return embedded * tf.gather(keep, tokens)


@word_dropout.mistake(NOT_RESCALED)
def words_not_rescaled(embedded, tokens, rate, seed):
    return word_dropout(embedded, tokens, rate, seed) * (1 - rate)


@word_dropout.alternative
def by_first_occurrence(embedded, tokens, rate, seed):
    first = tf.argmax(tf.cast(tokens[:, :, None] == tokens[:, None, :], tf.int32), axis=2)
    coins = tf.gather(uniform(tf.shape(tokens), seed), first, batch_dims=1)
    return tf.where(coins[..., None] < rate, 0.0, embedded / (1 - rate))


@exercise(
    points=1,
    optional_since=2,
    tolerance=1e-3,
    hints=[
        "Write a helper for the entropy over the last axis, and use it twice.",
        "One term averages over the samples before the entropy, and the other after it.",
        "0 × log 0 should be 0. `np.log(np.maximum(p, 1e-30))` keeps it from being NaN.",
    ],
)
def disagreement(probabilities):
    """For each token: the entropy of the mean prediction, minus the mean of the entropies.

    probabilities  [samples, tokens, vocabulary], NumPy; each row sums to 1, and may hold zeros
    returns        [tokens], in nats (natural logarithms)
    """

    def entropy(p):
        return -(p * np.log(np.maximum(p, 1e-30))).sum(axis=-1)

    return entropy(probabilities.mean(axis=0)) - entropy(probabilities).mean(axis=0)


@disagreement.probe
def _(answer, rng):
    return {
        "the disagreement": answer(rng.dirichlet(np.ones(6), size=(4, 5))),
        "the disagreement of two samples, each certain of another word": answer(np.eye(2)[:, None]),
        "the disagreement when some words have no chance": answer(
            np.pad(rng.dirichlet(np.ones(3), size=(4, 5)), [(0, 0), (0, 0), (0, 2)])
        ),
    }


def entropies(p):
    return -np.sum(p * np.log(np.where(p > 0, p, 1)), axis=-1)


@disagreement.mistake(
    "That is all the uncertainty, which is large even if every sample says the same. What part "
    "does each sample have on its own?"
)
def total_entropy(probabilities):
    return entropies(probabilities.mean(axis=0))


@disagreement.mistake("Yours is negative. Is a mixture more certain than its parts, or less?")
def terms_swapped(probabilities):
    return -disagreement(probabilities)


@disagreement.mistake("You have a number per sample, not per token. Which axis is averaged away?")
def mean_over_tokens(probabilities):
    return disagreement(probabilities.swapaxes(0, 1))


@disagreement.mistake("Those are bits. Which logarithm gives nats?")
def in_bits(probabilities):
    return disagreement(probabilities) / np.log(2)


@disagreement.mistake("Right, until a probability is exactly 0. What does NumPy make of 0 × log 0?")
def log_of_zero(probabilities):
    mean = probabilities.mean(axis=0)
    return (probabilities * np.log(probabilities / mean)).sum(axis=-1).mean(axis=0)


@disagreement.mistake(
    "One zero removes its row's entropy. Do you fix the NaN before the sum, or after?"
)
def mended_too_late(probabilities):
    def entropy(p):
        return np.nan_to_num(-(p * np.log(p)).sum(axis=-1))

    return entropy(probabilities.mean(axis=0)) - entropy(probabilities).mean(axis=0)


@disagreement.alternative
def as_mean_divergence(probabilities):
    mean = tf.reduce_mean(probabilities, axis=0)
    terms = tf.math.xlogy(probabilities, probabilities / mean)
    return tf.reduce_mean(tf.reduce_sum(terms, axis=-1), axis=0)


@exercise(
    points=1,
    since=2,
    hints=[
        "`call` has two cases. Which argument tells them apart?",
        "Outside training, return `x`. In training, call `self.drop` with a new seed each time.",
    ],
)
class DropoutLayer(keras.Layer):
    """Applies a dropout function in training, and does nothing otherwise."""

    def __init__(self, drop, rate):
        """Keep both arguments on `self`, and make `self.seeds`, a `keras.random.SeedGenerator()`.

        drop  a correct `standard_dropout` or `variational_dropout`
        """
        super().__init__()
        ### BEGIN SOLUTION
        self.drop = drop
        self.rate = rate
        self.seeds = keras.random.SeedGenerator()
        ### END SOLUTION

    def call(self, x, training=False):
        """Every call in training has a new mask. `ops.cast(self.seeds.next(), "int32")` is a seed.

        x        [batch, time, features]
        returns  [batch, time, features]
        """
        ### BEGIN SOLUTION
        if not training:
            return x
        seed = ops.cast(self.seeds.next(), "int32")
        return self.drop(x, self.rate, seed)
        ### END SOLUTION


@DropoutLayer.probe
def _(answer, rng):
    drop = Spy(standard_dropout.reference)
    return until_false(rules_of_the_layer(answer(drop, 0.25), drop, normal(rng, 4, 5, 6)))


def rules_of_the_layer(layer, drop, x):
    yield "outside training, it returns `x` unchanged", same(layer.call(x, training=False), x)
    first = layer.call(x, training=True)
    is_dropped = bool(drop.calls) and same(first, drop.calls[-1][1])
    yield "in training, it returns the result of `drop`", is_dropped
    (given, rate, _), _ = drop.calls[-1]
    yield "`drop` gets `x` and `rate`", same(given, x) and rate == 0.25
    yield "each call has a new mask", not same(layer.call(x, training=True), first)
    compiled = tf.function(lambda: layer.call(x, training=True), autograph=False)
    yield "each call has a new mask inside `tf.function` too", not same(compiled(), compiled())


@DropoutLayer.mistake("Your model would also translate with dropout. Where do you use `training`?")
class AlwaysOn(DropoutLayer.reference):
    def call(self, x, training=False):
        return super().call(x, True)


@DropoutLayer.mistake("Nothing is dropped in training. Do you return what `self.drop` returns?")
class NeverOn(DropoutLayer.reference):
    def call(self, x, training=False):
        return x


@DropoutLayer.mistake("The same units are dropped at every step. Where does a new seed come from?")
class FixedSeed(DropoutLayer.reference):
    def call(self, x, training=False):
        return self.drop(x, self.rate, tf.constant([1, 2])) if training else x


@DropoutLayer.mistake(
    "Training runs your Python code only once, to compile it, so a seed from Python or NumPy "
    "becomes a constant. Which attribute of the layer gives seeds?"
)
class SeedFromNumpy(DropoutLayer.reference):
    def call(self, x, training=False):
        seed = np.random.default_rng().integers(2**30, size=2)
        return self.drop(x, self.rate, seed) if training else x


@DropoutLayer.alternative
class WithRandomIntegers(keras.Layer):
    def __init__(self, drop, rate):
        super().__init__()
        self.dropped = lambda x: drop(x, rate=rate, seed=tf.random.uniform([2], 0, 2**30, tf.int32))

    def call(self, x, training=None):
        return self.dropped(x) if training else x


def run_steps(step, sequences, h, c):
    """Run `h, c = step(a[:, t], b[:, t], ..., h, c)` for `sequences = [a, b, ...]`. Stack the h.

    This is a `for` loop over time that also works when the length is unknown.
    """
    time_first = tuple(ops.swapaxes(each, 0, 1) for each in sequences)
    outputs, _ = tf.scan(lambda state, now: tuple(step(*now, *state)), time_first, (h, c))
    return ops.swapaxes(outputs, 0, 1)  # [batch, time, units]


@exercise(
    points=3,
    since=2,
    hints=[
        "Before the loop, make three sequences: `self.W(x)`, the masks for h, and the masks for c. "
        "`self.drop_h(ops.ones_like(x))` is the second one.",
        "Define `one_step(from_input, h_mask, c_mask, h, c)` inside `call`. It returns the result "
        "of `self.step`, which takes the mask for h. You must multiply c by its mask yourself.",
        "The last line is `return run_steps(one_step, [the three sequences], zeros, zeros)`.",
    ],
)
class DropoutLSTM(keras.Layer):
    """An LSTM layer, with a dropout mask on the previous h, and another on the previous c."""

    def __init__(self, units, step, drop_h, drop_c):
        """Make `self.U` with `self.add_weight(shape=..., initializer="orthogonal")`.
        Keep the other three arguments on `self`.

        step            a correct `dropped_out_step`
        drop_h, drop_c  layers like `DropoutLayer`, or `layers.Identity()` for no dropout
        """
        super().__init__()
        bias = keras.initializers.Constant(np.repeat([0.0, 1.0, 0.0, 0.0], units))  # i, f, g, o
        self.W = layers.Dense(4 * units, bias_initializer=bias)
        ### BEGIN SOLUTION
        self.U = self.add_weight(shape=(units, 4 * units), initializer="orthogonal")
        self.step = step
        self.drop_h = drop_h
        self.drop_c = drop_c
        ### END SOLUTION

    def call(self, x):
        """Call `drop_h` and `drop_c` once each, on ones of the shape of `x`, to get the masks of
        all the steps. The state starts as zeros.

        x        [batch, time, units]
        returns  the h of every step, [batch, time, units], with no mask on it
        """
        ### BEGIN SOLUTION
        from_inputs = self.W(x)  # [batch, time, 4 × units]
        h_masks = self.drop_h(ops.ones_like(x))  # [batch, time, units]
        c_masks = self.drop_c(ops.ones_like(x))

        def one_step(from_input, h_mask, c_mask, h, c):
            return self.step(from_input, h, c * c_mask, h_mask, self.U)

        zeros = ops.zeros_like(x[:, 0])  # [batch, units]
        return run_steps(one_step, [from_inputs, h_masks, c_masks], zeros, zeros)
        ### END SOLUTION


@DropoutLSTM.probe
def _(answer, rng):
    seeds = rng.integers(2**20, size=(2, 2))
    drop_h, drop_c = (Spy(lambda x, seed=seed: standard_dropout(x, 0.4, seed)) for seed in seeds)
    lstm = answer(5, dropped_out_step.reference, drop_h, drop_c)
    lstm.W.build((None, 5))
    lstm.W.kernel.assign(normal(rng, 5, 20, scale=0.6))
    lstm.U.assign(normal(rng, 5, 20, scale=0.6))
    return {
        "the outputs": lstm.call(normal(rng, 3, 4, 5)),
        findings.IN_A_GRAPH: findings.runs_in_a_graph(lstm.call, tf.TensorSpec([None, None, 5])),
    }


class OtherMasks(DropoutLSTM.reference):
    """The solution, with a method that each mistake can replace."""

    def call(self, x):
        def one_step(from_input, h_mask, c_mask, h, c):
            return self.step(from_input, h, c * c_mask, h_mask, self.U)

        zeros = ops.zeros_like(x[:, 0])
        return run_steps(one_step, [self.W(x), *self.masks(x, ops.ones_like(x))], zeros, zeros)


@DropoutLSTM.mistake("Your cell state never gets a mask. Does `self.step` apply one to c?")
class NoMaskOnC(OtherMasks):
    def masks(self, x, ones):
        return self.drop_h(ones), ones


@DropoutLSTM.mistake("Both parts of the state get the same mask. Which layer makes the one for c?")
class OneMaskForBoth(OtherMasks):
    def masks(self, x, ones):
        return [self.drop_h(ones)] * 2


@DropoutLSTM.mistake("The two masks are swapped. Does your step take them in the list's order?")
class MasksSwapped(OtherMasks):
    def masks(self, x, ones):
        return self.drop_c(ones), self.drop_h(ones)


@DropoutLSTM.mistake("Your masks hold the values of `x`. To get a plain mask, what do you drop?")
class MasksOfX(OtherMasks):
    def masks(self, x, ones):
        return self.drop_h(x), self.drop_c(x)


@DropoutLSTM.mistake("Every step gets the first step's masks. Should `run_steps` not slice them?")
class FirstMasksKept(OtherMasks):
    def masks(self, x, ones):
        return self.drop_h(ones)[:, :1] * ones, self.drop_c(ones)[:, :1] * ones


@DropoutLSTM.alternative
class WithTheInputInTheLoop(keras.Layer):
    def __init__(self, units, step, drop_h, drop_c):
        super().__init__()
        self.step, self.drop_h, self.drop_c = step, drop_h, drop_c
        bias = keras.initializers.Constant(np.repeat([0.0, 1.0, 0.0, 0.0], units))
        self.W = layers.Dense(4 * units, bias_initializer=bias)
        self.U = self.add_weight(shape=(units, 4 * units))

    def call(self, x):
        def advance(c_mask, h_mask, word, h, c):
            return list(self.step(self.W(word), h * h_mask, c_mask * c, 1.0, self.U))

        masks = [drop(0 * x + 1) for drop in (self.drop_c, self.drop_h)]
        return run_steps(advance, (*masks, x), 0 * x[:, 0], 0 * x[:, 0])


@exercise(
    points=3,
    since=2,
    hints=[
        "Copy `BaselineTranslator`. Its two LSTMs are now given to you, and so is `dropout`.",
        "There are four places: each LSTM's input, and each LSTM's output. Call `self.dropout` at "
        "each, and go on with its result.",
        "Attention and the output layer must both read the decoder's states after dropout.",
    ],
)
class DropoutTranslator(keras.Model):
    """`BaselineTranslator`, with dropout on the input and on the output of each LSTM."""

    def __init__(self, vocab_size, units, encoder, decoder, dropout):
        """encoder, decoder  layers like `DropoutLSTM`
        dropout           a layer like `DropoutLayer`; each call draws a new mask
        """
        super().__init__()
        ### BEGIN SOLUTION
        self.encoder = encoder
        self.decoder = decoder
        self.dropout = dropout
        initializer = keras.initializers.RandomNormal(stddev=0.5)
        self.source_embedding = layers.Embedding(vocab_size, units, initializer)
        self.target_embedding = layers.Embedding(vocab_size, units, initializer)
        self.attention = layers.Attention()
        self.combine = layers.Dense(units)
        self.to_logits = layers.Dense(vocab_size)
        ### END SOLUTION

    def call(self, inputs, training=False):
        """Call `dropout` exactly four times. Keras passes `training` on to the layers for you.

        inputs   the pair `(source, decoder_input)` of ids; padding is 0
        returns  logits [batch, target, vocab_size]
        """
        ### BEGIN SOLUTION
        source, decoder_input = inputs
        x = self.dropout(self.source_embedding(source))
        memory = self.dropout(self.encoder(x))  # [batch, source, units]
        y = self.dropout(self.target_embedding(decoder_input))
        states = self.dropout(self.decoder(y))  # [batch, target, units]
        contexts = self.attention([states, memory], mask=[None, source != 0])
        joined = ops.concatenate([contexts, states], axis=-1)  # [batch, target, 2 × units]
        return self.to_logits(self.combine(joined))
        ### END SOLUTION


class DropoutSpy(Spy):
    """It also notes each `training` that it is given."""

    def __init__(self):
        super().__init__(lambda x: 2 * x)
        self.modes = set()

    def __call__(self, x, *, training=None):
        self.modes.add(training)
        return super().__call__(x)


@DropoutTranslator.probe
def _(answer, rng):
    parts = Spy(lambda x: tf.tanh(x)), Spy(lambda x: tf.sin(x)), DropoutSpy()
    return until_false(rules_of_the_translator(answer(VOCABULARY, 6, *parts), *parts))


def rules_of_the_translator(model, encoder, decoder, dropout):
    inputs = token_ids()
    make_weights(model)
    dropout.calls.clear()
    logits = model(inputs, training=False)
    yield "it calls `encoder` and `decoder`", encoder.calls and decoder.calls
    yield "the logits are [batch, target, vocab_size]", shape(logits) == (2, 3, VOCABULARY)
    lstm_calls = encoder.calls[-1], decoder.calls[-1]
    reads_dropout = (any(same(x, y) for _, y in dropout.calls) for (x,), _ in lstm_calls)
    yield "each LSTM reads a result of `dropout`", all(reads_dropout)
    is_dropped = (any(same(x, y) for (x,), _ in dropout.calls) for _, y in lstm_calls)
    yield "each LSTM's output goes into `dropout`", all(is_dropped)
    yield "it calls `dropout` four times", len(dropout.calls) == 4
    yield "it does not turn dropout on outside training", True not in dropout.modes

    dropout.modes.clear()
    dropout.change = tf.ones_like
    all_replaced = model(inputs, training=True)
    yield "it does not turn dropout off in training", False not in dropout.modes
    encoder.change = decoder.change = lambda output: output + 1
    is_hidden = same(model(inputs, training=True), all_replaced)
    yield "the LSTMs' outputs reach the logits only through `dropout`", is_hidden
    dropout.change = decoder.change = None
    yield "the encoder's output reaches the logits", not same(model(inputs), logits)
    encoder.change = None

    yield from translator_properties(model)
    yield "the embeddings start as in section 1", min(map(np.std, embeddings_of(model))) > 0.25
    yield runs_in_a_graph(model, inputs)


class Rewired(DropoutTranslator.reference):
    """The solution in parts, so that each mistake can replace one."""

    def through(self, lstm, x):
        return self.dropout(lstm(self.dropout(x)))

    def attend(self, states, memory, source):
        return self.attention([states, memory], mask=[None, source != 0])

    def call(self, inputs, training=False):
        source, decoder_input = inputs
        memory = self.through(self.encoder, self.source_embedding(source))
        states = self.through(self.decoder, self.target_embedding(decoder_input))
        contexts = self.attend(states, memory, source)
        return self.to_logits(self.combine(ops.concatenate([contexts, states], axis=-1)))


@DropoutTranslator.mistake("Your attention reads the embeddings. Which tensor is the memory?")
class AttendsToEmbeddings(Rewired):
    def attend(self, states, memory, source):
        return super().attend(states, self.source_embedding(source), source)


@DropoutTranslator.mistake("An LSTM reads its embeddings directly. What comes between the two?")
class OnlyOutputs(Rewired):
    def through(self, lstm, x):
        return self.dropout(lstm(x))


@DropoutTranslator.mistake("An LSTM's output has no dropout. How many masks has one vertical path?")
class OnlyInputs(Rewired):
    def through(self, lstm, x):
        return lstm(self.dropout(x))


@DropoutTranslator.mistake(
    "You have one dropout too many. Is it on the logits, or on what already had a mask?"
)
class OnTheLogits(Rewired):
    def call(self, inputs, training=False):
        return self.dropout(super().call(inputs))


@DropoutTranslator.mistake("Your model would translate with dropout. Do you pass `training=True`?")
class AlwaysTraining(Rewired):
    def through(self, lstm, x):
        return self.dropout(lstm(self.dropout(x, training=True)), training=True)


@DropoutTranslator.mistake("`dropout` does not change its argument. Do you go on with its result?")
class ResultUnused(Rewired):
    def through(self, lstm, x):
        output = lstm(self.dropout(x))
        self.dropout(output)
        return output


@DropoutTranslator.mistake("Attention also reads the source's padding. Does it get the mask?")
class AttendsToPadding(Rewired):
    def attend(self, states, memory, source):
        return self.attention([states, memory])


@DropoutTranslator.alternative
class PassesTrainingOn(keras.Model):
    def __init__(self, vocab_size, units, encoder, decoder, dropout):
        super().__init__()
        self.lstms, self.drop, self.attend = [encoder, decoder], dropout, layers.Attention()
        self.embed = layers.Embedding(vocab_size, units, keras.initializers.RandomUniform(-1, 1))
        self.head = layers.Dense(vocab_size)

    def call(self, inputs, training=None):
        memory, states = (
            self.drop(lstm(self.drop(self.embed(ids), training=training)), training=training)
            for lstm, ids in zip(self.lstms, inputs, strict=True)
        )
        contexts = self.attend([states, memory], mask=[None, inputs[0] > 0])
        return self.head(tf.concat([states, contexts], 2))
