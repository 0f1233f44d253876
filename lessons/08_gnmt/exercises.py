"""Exercises of lesson 8: a residual stack, GNMT from its parts, and its two search penalties."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from seq2seq.course import exercise, normal
from seq2seq.course.exercises import findings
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


@exercise(
    points=2,
    traced={"x": 2},
    learns=["x"],
    hints=[
        "Loop over the layers, and let `x` always be what the next layer should read.",
        "`enumerate(layers, start=1)` counts the layers as the paper does.",
        "For each layer compute `y = layer(x)`. The new `x` is `y` or `x + y`. Record the new `x`.",
    ],
)
def residual_stack(x, layers, first_residual):
    """Run `x` up through the layers, with a residual connection around the higher ones.

    Layers count from 1. Below layer `first_residual` the output is layer(input); from it upwards
    the output is input + layer(input). Each output is the next input. Call each layer once.

    x               [batch, time, features]
    layers          a list of functions; those below `first_residual` may change the width
    first_residual  an int; if it is past the top of the stack, there are no residuals
    returns         a list with every layer's output, [batch, time, width], bottom first

    A model learns through this: gradients must reach `x`.
    """
    outputs = []
    for depth, layer in enumerate(layers, start=1):
        x = x + layer(x) if depth >= first_residual else layer(x)
        outputs.append(x)
    return outputs


@residual_stack.probe
def _(answer, rng):
    calls = []

    def layer(inputs, outputs):
        kernel = normal(rng, inputs, outputs) * 0.5

        def run(x):
            calls.append(run)
            return ops.tanh(tf.matmul(x, kernel))

        return run

    x, layers = normal(rng, 2, 3, 4), [layer(4, 4) for _ in range(4)]
    seen = {"the outputs with residuals from layer 3": answer(x, layers, 3)}
    seen["the number of calls to four layers"] = len(calls)
    seen["the outputs with residuals from layer 1"] = answer(x, layers[:2], 1)
    seen["the outputs with no residuals"] = answer(x, [layer(4, 6), layer(6, 5)], 3)
    return seen


@residual_stack.mistake("Your residuals start one layer late. Does your count begin at 0 or at 1?")
def counts_from_zero(x, layers, first_residual):
    return residual_stack(x, layers, first_residual + 1)


@residual_stack.mistake("This is a plain stack. Where does a layer's input rejoin its output?")
def never_adds(x, layers, first_residual):
    return residual_stack(x, layers, len(layers) + 1)


@residual_stack.mistake("Your residuals always start at layer 3. Which argument have you not used?")
def always_from_three(x, layers, first_residual):
    return residual_stack(x, layers, 3)


@residual_stack.mistake(
    "You record the sum, but the next layer does not receive it, so the direct path is broken at "
    "every layer. What should the next layer read?"
)
def sum_not_passed_on(x, layers, first_residual):
    outputs = []
    for depth, layer in enumerate(layers, start=1):
        y = layer(x)
        outputs.append(x + y if depth >= first_residual else y)
        x = y
    return outputs


@residual_stack.mistake("You add the input of the whole stack. Whose input goes around a layer?")
def adds_first_input(x, layers, first_residual):
    outputs = [x]
    for depth, layer in enumerate(layers, start=1):
        y = layer(outputs[-1])
        outputs.append(x + y if depth >= first_residual else y)
    return outputs[1:]


@residual_stack.mistake("You return only the top layer's output. What does the docstring ask for?")
def only_the_top(x, layers, first_residual):
    return residual_stack(x, layers, first_residual)[-1]


@residual_stack.alternative
def stack_in_two_loops(x, layers, first_residual):
    history = [x]
    for layer in layers[: first_residual - 1]:
        history.append(layer(history[-1]))
    for layer in layers[first_residual - 1 :]:
        history.append(tf.add(layer(history[-1]), history[-1]))
    return history[1:]


@exercise(
    points=3,
    optional_since=2,
    traced={"embedded": 1, "states": 1},
    learns=["embedded", "states"],
    hints=[
        "Attend first. The query is already in `states`: which layer's, and `h` or `c`?",
        "Then walk up with `zip(layers, states)`, giving every layer that same context.",
        "Keep two things apart. The pair (h, c) that a layer returns goes into the new states "
        "untouched. What goes up to the next layer is h, or from layer 3 on, x + h.",
    ],
)
def gnmt_decoder_step(embedded, states, attend, layers):
    """Take GNMT's decoder one word forward.

    Attend once, with the bottom layer's previous h as the query. Every layer reads that context.
    Layer 1 reads the embedding, and each other layer the output of the one below. The output of
    layers 1 and 2 is their new h; from layer 3 up it is their input plus their new h.

    embedded  [batch, width], the previous target word
    states    a list with one (h, c) per layer, bottom first; each is [batch, width]
    attend    attend(query) gives the context, [batch, source width]
    layers    a list of LSTM steps: layer(x, context, (h, c)) gives the new (h, c)
    returns   the top layer's output [batch, width], and the list of the new (h, c)

    A model learns through this: gradients must reach `embedded` and `states`.
    """
    context = attend(states[0][0])
    x, new_states = embedded, []
    for depth, (layer, state) in enumerate(zip(layers, states, strict=True), start=1):
        h, c = layer(x, context, state)
        new_states.append((h, c))
        x = x + h if depth >= 3 else h
    return x, new_states


@gnmt_decoder_step.probe
def _(answer, rng):
    def make_layer():
        from_x, from_context, from_h = (normal(rng, n, 4) * 0.5 for n in (4, 5, 4))

        def layer(x, context, state):
            h, c = state
            c = 0.5 * c + ops.tanh(x @ from_x + context @ from_context + h @ from_h)
            return ops.tanh(c), c

        return layer

    look_up = normal(rng, 4, 5)

    def attend(query):
        return ops.tanh(query @ look_up)

    layers, embedded = [make_layer() for _ in range(4)], normal(rng, 3, 4)
    states = [(normal(rng, 3, 4), normal(rng, 3, 4)) for _ in layers]
    top, new_states = answer(embedded, list(states), attend, layers)
    return {
        "the output of four layers": top,
        "the new states": [list(state) for state in new_states],
        "the output of two layers": answer(embedded, states[:2], attend, layers[:2])[0],
    }


@gnmt_decoder_step.mistake(
    "Your query is the top layer's state, as Luong's is. Then the bottom layer must wait for the "
    "whole stack. Which layer makes the query in GNMT?"
)
def top_layer_asks(embedded, states, attend, layers):
    return gnmt_decoder_step(embedded, states, lambda _: attend(states[-1][0]), layers)


@gnmt_decoder_step.mistake("Your query is the LSTM's inner memory. Which of (h, c) is its output?")
def asks_with_c(embedded, states, attend, layers):
    return gnmt_decoder_step(embedded, states, lambda _: attend(states[0][1]), layers)


@gnmt_decoder_step.mistake("Each layer makes a query of its own. How often does GNMT attend?")
def every_layer_asks(embedded, states, attend, layers):
    asking = [lambda x, _, state, f=f: f(x, attend(state[0]), state) for f in layers]
    return gnmt_decoder_step(embedded, states, attend, asking)


@gnmt_decoder_step.mistake("Only `h` goes up your stack. What is added to it from layer 3 on?")
def no_residuals(embedded, states, attend, layers):
    x, context, new_states = embedded, attend(states[0][0]), []
    for layer, state in zip(layers, states, strict=True):
        new_states.append(layer(x, context, state))
        x = new_states[-1][0]
    return x, new_states


@gnmt_decoder_step.mistake("Your residuals begin at the fourth layer. Where does your count start?")
def residuals_late(embedded, states, attend, layers):
    x, context, new_states = embedded, attend(states[0][0]), []
    for depth, layer in enumerate(layers):
        new_states.append(layer(x, context, states[depth]))
        x = x + new_states[-1][0] if depth >= 3 else new_states[-1][0]
    return x, new_states


@gnmt_decoder_step.mistake(
    "The output is right, but you return the old states. What would the next step remember?"
)
def state_not_carried(embedded, states, attend, layers):
    return gnmt_decoder_step(embedded, states, attend, layers)[0], states


@gnmt_decoder_step.mistake(
    "The output is right, but the residual sum has got into the recurrent state. Does the shortcut "
    "run up the stack, or along time?"
)
def residual_in_state(embedded, states, attend, layers):
    top, new_states = gnmt_decoder_step(embedded, states, attend, layers)
    for depth in range(2, len(layers)):
        h, c = new_states[depth]
        new_states[depth] = (new_states[depth - 1][0] + h, c)
    return top, new_states


@gnmt_decoder_step.mistake(
    "Your query is the previous word. Which state knows what has been translated so far?"
)
def asks_with_the_word(embedded, states, attend, layers):
    return gnmt_decoder_step(embedded, states, lambda _: attend(embedded), layers)


@gnmt_decoder_step.mistake("Only your bottom layer sees the source. Which layers read the context?")
def context_for_the_bottom(embedded, states, attend, layers):
    blind = [lambda x, context, state, f=f: f(x, 0 * context, state) for f in layers[1:]]
    return gnmt_decoder_step(embedded, states, attend, [layers[0], *blind])


@gnmt_decoder_step.alternative
def step_by_lists(embedded, states, attend, layers):
    context, inputs, after = attend(states[0][0]), [embedded], []
    for i in range(len(layers)):
        after.append(layers[i](inputs[i], context, states[i]))
        inputs.append(after[i][0] if i < 2 else tf.add(after[i][0], inputs[i]))
    return inputs[-1], tuple(after)


@exercise(
    points=1,
    hints=[
        "Check your formula on a length of 1: the answer must be 1 whatever alpha is.",
        "The whole fraction is raised to the power, and `**` works on tensors.",
    ],
)
def length_penalty(length, alpha):
    """GNMT's length penalty: the number by which a log-probability is divided.

    length   a float tensor of any shape, such as [hypotheses]; the end marker is already counted
    alpha    a number, 0 or more
    returns  the same shape as `length`
    """
    return ((5.0 + length) / 6.0) ** alpha


@length_penalty.probe
def _(answer, rng):
    lengths = ops.convert_to_tensor([1, *sorted(rng.choice(np.arange(2, 60), 4, False))], "float32")
    table = ops.convert_to_tensor(rng.integers(1, 200, size=(2, 3)), "float32")
    return {
        "the penalties, starting with length 1": answer(lengths, float(rng.uniform(0.2, 0.8))),
        "the penalties for alpha = 0": answer(lengths, 0.0),
        "the penalties for a table of lengths": answer(table, float(rng.uniform(1.2, 2.0))),
    }


@length_penalty.mistake("This is the simpler rule that GNMT improved on. Where are the 5 and 6?")
def plain_power(length, alpha):
    return length**alpha


@length_penalty.mistake("With alpha = 0 the penalty should be 1. What does the power apply to?")
def power_of_numerator(length, alpha):
    return (5.0 + length) ** alpha / 6.0


@length_penalty.mistake("A length of 1 should have a penalty of 1. What is your denominator?")
def divides_by_five(length, alpha):
    return ((5.0 + length) / 5.0) ** alpha


@length_penalty.mistake("Your lengths are one too large. Is the end marker not counted already?")
def one_too_long(length, alpha):
    return length_penalty(length + 1, alpha)


@length_penalty.mistake("Yours shrinks with length. Will the search multiply by it, or divide?")
def inverted(length, alpha):
    return 1 / length_penalty(length, alpha)


@length_penalty.mistake("With alpha = 0 the search would divide by zero. Is alpha a factor?")
def alpha_as_factor(length, alpha):
    return alpha * (5.0 + length) / 6.0


@length_penalty.mistake(
    "A length of 1 should have a penalty of 1. Which brackets does the formula need?"
)
def no_brackets(length, alpha):
    return 5.0 + length / 6.0**alpha


@length_penalty.mistake(
    "Only the length is raised to the power. What does the formula's bracket hold?"
)
def power_of_length(length, alpha):
    return (5.0 + length**alpha) / 6.0


@length_penalty.alternative
def penalty_in_numpy(length, alpha):
    return np.power(np.asarray(length) + 5, alpha) / 6**alpha


@exercise(
    points=2,
    traced={"coverage": 2, "mask": 2},
    hints=[
        "Work position by position: limit, take the logarithm, drop the padding, sum, scale.",
        "`ops.clip(x, low, high)` sets the floor and the cap at once.",
        "`ops.where(mask, logs, 0.0)` makes padding add nothing. Sum over the last axis only.",
    ],
)
def coverage_penalty(coverage, mask, beta):
    """GNMT's coverage penalty: beta × the sum over real source positions of log(min(coverage, 1)).

    Treat any coverage below 1e-10 as 1e-10, so that the result is finite.

    coverage  [batch, source], the attention that each position has received so far, 0 or more
    mask      [batch, source], True at real tokens
    beta      a number, or a tensor of shape []
    returns   [batch], zero or negative
    """
    logs = ops.log(ops.clip(coverage, 1e-10, 1.0))
    return beta * ops.sum(ops.where(mask, logs, 0.0), axis=-1)


@coverage_penalty.probe
def _(answer, rng):
    real = np.arange(5) < np.array([[5], [3], [4]])
    coverage = rng.uniform(0.05, 0.9, size=(3, 5))
    coverage[:, 1] += 1.2
    coverage = np.where(real, coverage, 0).astype("float32")
    mask, beta = ops.convert_to_tensor(real), float(rng.uniform(0.1, 0.6))
    skipped = coverage * (np.arange(5) != 2)
    return {
        "the penalties": answer(ops.convert_to_tensor(coverage), mask, tf.constant(beta)),
        "the penalties when a word gets no attention": answer(
            ops.convert_to_tensor(skipped), mask, beta
        ),
    }


@coverage_penalty.mistake(
    "Too much attention on one word earns a bonus, which pays for skipping another word. "
    "What is the `min` for?"
)
def no_cap(coverage, mask, beta):
    return beta * ops.sum(ops.where(mask, ops.log(ops.maximum(coverage, 1e-10)), 0.0), axis=-1)


@coverage_penalty.mistake("Padded sentences are punished heavily. Should padding be translated?")
def counts_padding(coverage, mask, beta):
    return coverage_penalty(coverage, ops.ones_like(mask), beta)


@coverage_penalty.mistake("The sign is wrong. The penalty is added: should it raise the score?")
def positive(coverage, mask, beta):
    return -coverage_penalty(coverage, mask, beta)


@coverage_penalty.mistake(
    "You average over positions. Should a skipped word cost less in a longer sentence?"
)
def averaged(coverage, mask, beta):
    return coverage_penalty(coverage, mask, beta) / ops.sum(ops.cast(mask, "float32"), axis=-1)


@coverage_penalty.mistake("Right, until a real word gets no attention at all. What is log(0)?")
def no_floor(coverage, mask, beta):
    return beta * ops.sum(ops.where(mask, ops.log(ops.minimum(coverage, 1.0)), 0.0), axis=-1)


@coverage_penalty.mistake("Padded rows are NaN. Padding has coverage 0: what is 0 × log(0)?")
def zero_times_log_zero(coverage, mask, beta):
    logs = ops.log(ops.minimum(coverage, 1.0))
    return beta * ops.sum(logs * ops.cast(mask, "float32"), axis=-1)


@coverage_penalty.mistake("Your penalty is too strong by one factor throughout. Where is `beta`?")
def ignores_beta(coverage, mask, beta):
    return coverage_penalty(coverage, mask, 1.0)


@coverage_penalty.mistake(
    "You take the log of the sum, so one word can make up for another. Which comes first?"
)
def log_of_sum(coverage, mask, beta):
    return beta * ops.log(ops.sum(ops.where(mask, ops.clip(coverage, 1e-10, 1.0), 0.0), axis=-1))


@coverage_penalty.alternative
def coverage_as_a_product(coverage, mask, beta):
    covered = np.where(mask, np.asarray(coverage, float), 1).clip(1e-10, 1)
    return float(beta) * np.log(covered.prod(axis=1))


@exercise(
    points=2,
    since=2,
    hints=[
        "The bottom layer is `layers.Bidirectional` around an LSTM of `units // 2`, as in lesson "
        "4. The others are a list of `depth - 1` LSTMs. All of them need `return_sequences=True`.",
        "`stack` calls each layer with `x` alone, but the bottom layer also needs the mask. Define "
        "a small function `first(x)` inside `call`, which passes `mask=source_mask`.",
        "Give `stack` the list `[first, *self.upper]`. It returns a list, and you need one item.",
    ],
)
class StackedEncoder(keras.Layer):
    """One bidirectional LSTM layer, under `depth - 1` LSTM layers that read from left to right."""

    def __init__(self, units, depth, first_residual, stack):
        """Every layer has `units` outputs, so each direction of the first has `units // 2`.

        stack  a correct `residual_stack`
        """
        super().__init__()
        ### BEGIN SOLUTION
        self.bottom = layers.Bidirectional(layers.LSTM(units // 2, return_sequences=True))
        self.upper = [layers.LSTM(units, return_sequences=True) for _ in range(depth - 1)]
        self.first_residual = first_residual
        self.stack = stack
        ### END SOLUTION

    def call(self, x, source_mask):
        """Run all `depth` layers with one call of `stack`.

        x            [batch, source, units], the source's embeddings
        source_mask  [batch, source], True at real tokens; padding must change nothing
        returns      the memory [batch, source, units]: the output at the top of the stack
        """
        ### BEGIN SOLUTION

        def first(x):
            return self.bottom(x, mask=source_mask)

        outputs = self.stack(x, [first, *self.upper], self.first_residual)
        return outputs[-1]
        ### END SOLUTION


@StackedEncoder.probe
def _(answer, rng):
    stack = Spy(residual_stack.reference)
    return until_false(rules_of_the_encoder(answer(6, 3, 2, stack), stack, normal(rng, 2, 3, 6)))


def rules_of_the_encoder(encoder, stack, x):
    # Two sentences that differ only in the last word, and the same two with that word as padding.
    x = tf.concat([x[:1], tf.concat([x[:1, :2], x[1:, 2:]], axis=1)], axis=0)
    x, mask = tf.concat([x, x], axis=0), tf.sequence_mask([3, 3, 2, 2])
    memory = encoder.call(x, mask)
    yield "it calls `stack`", stack.calls
    (_, functions, first_residual), outputs = stack.calls[-1]
    yield "`stack` gets `depth` layers", len(functions) == 3
    yield "`stack` gets `first_residual`", first_residual == 2
    yield "the result is the output at the top of the stack", same(memory, outputs[-1])
    yield "the memory is [batch, source, units]", shape(memory) == (4, 3, 6)
    yield "the first layer also reads from right to left", not same(*outputs[0][:2, 0])
    yield "padding changes nothing", same(memory[2, :2], memory[3, :2])
    second, third = (function(x) for function in functions[1:])
    reads_forwards = same(*second[:2, :2]) and same(*third[:2, :2])
    yield "the other layers read only from left to right", reads_forwards
    yield "each layer has its own weights", not same(second, third)
    yield runs_in_a_graph(encoder.call, x, mask)


@StackedEncoder.mistake("Exercise 1 has the loop over the layers. Do you keep `stack`, and use it?")
class OwnLoop(StackedEncoder.reference):
    def call(self, x, source_mask):
        return self.bottom(x, mask=source_mask)


@StackedEncoder.mistake(
    "`depth` counts the bidirectional layer too. How many others are there? Does `stack` get all?"
)
class OneLayerTooMany(StackedEncoder.reference):
    def __init__(self, units, depth, first_residual, stack):
        super().__init__(units, depth + 1, first_residual, stack)


@StackedEncoder.mistake("Your residual connections start at a fixed layer. Which argument sets it?")
class AlwaysFromThree(StackedEncoder.reference):
    def __init__(self, units, depth, first_residual, stack):
        super().__init__(units, depth, 3, stack)


@StackedEncoder.mistake("`stack` returns every layer's output. Which one does attention read?")
class ReturnsTheBottom(StackedEncoder.reference):
    def call(self, x, source_mask):
        return self.stack(x, [self.bottom, *self.upper], self.first_residual)[0]


@StackedEncoder.mistake("No position knows the words after it. Which layer reads both ways?")
class OnlyForwards(StackedEncoder.reference):
    def __init__(self, units, depth, first_residual, stack):
        super().__init__(units, depth, first_residual, stack)
        self.bottom = layers.LSTM(units, return_sequences=True)


@StackedEncoder.mistake("The backward LSTM starts by reading the padding. Does it get the mask?")
class NoMask(StackedEncoder.reference):
    def call(self, x, source_mask):
        return super().call(x, None)


@StackedEncoder.mistake("That is lesson 11's encoder. How many layers of GNMT are bidirectional?")
class AllBidirectional(StackedEncoder.reference):
    def call(self, x, source_mask):
        every = [lambda x: self.bottom(x, mask=source_mask)] * 3
        return self.stack(x, every, self.first_residual)[-1]


@StackedEncoder.mistake("`[layer] * n` repeats one layer. How do you make `n` different ones?")
class OneLayerRepeated(StackedEncoder.reference):
    def __init__(self, units, depth, first_residual, stack):
        super().__init__(units, depth, first_residual, stack)
        self.upper = self.upper[:1] * (depth - 1)


@StackedEncoder.alternative
class MaskForEveryLayer(keras.Layer):
    def __init__(self, units, depth, first_residual, stack):
        super().__init__()
        self.run = lambda x, functions: stack(x, functions, first_residual=first_residual)
        self.lstms = [layers.Bidirectional(layers.LSTM(units // 2, return_sequences=True))]
        for _ in range(1, depth):
            self.lstms.append(layers.RNN(layers.LSTMCell(units), return_sequences=True))

    def call(self, x, source_mask):
        return self.run(x, [lambda x, f=f: f(x, mask=source_mask) for f in self.lstms])[-1]


def over_time(step, words, h, c):
    """Run `h, c, context, weights = step(words[:, t], h, c)` for each t, and stack all four.

    This is a `for` loop over the target positions that also works when their number is unknown.
    """
    words = ops.swapaxes(words, 0, 1)  # [target, batch, units]
    _, _, context, weights = step(words[0], h, c)  # `tf.scan` needs an example of each result
    start = (h, c, context, weights)
    results = tf.scan(lambda before, word: tuple(step(word, *before[:2])), words, start)
    return [ops.swapaxes(result, 0, 1) for result in results]


@exercise(
    points=3,
    since=2,
    hints=[
        "Compute the keys once, with `self.attention.U(memory)`. Then define `step(word, h, c)` "
        "inside `call`, where it can use the keys, the memory and the mask.",
        "`step` attends first, with the `h` that it was given. Then it joins the word and the "
        "context, and calls the cell. It returns four things: `h, c, context, weights`.",
        "`ops.zeros_like(y[:, 0])` is a state of zeros. Give it to `over_time` as both `h` and "
        "`c`. Of the four results, you need three.",
    ],
)
class AttendingLSTM(keras.Layer):
    """The bottom layer of GNMT's decoder. At each step it attends, and then runs its LSTM cell."""

    def __init__(self, units, attention):
        """Make `self.cell`, a `layers.LSTMCell(units)`, and keep `attention` on `self`.

        attention  a layer like `AdditiveAttention`
        """
        super().__init__()
        ### BEGIN SOLUTION
        self.cell = layers.LSTMCell(units)
        self.attention = attention
        ### END SOLUTION

    def call(self, y, memory, source_mask):
        """The state starts as zeros. The query is the previous h. The cell reads [word; context].

        y            [batch, target, units], the embeddings of the decoder's input
        memory       [batch, source, units]
        source_mask  [batch, source], True at real tokens
        returns      every h [batch, target, units], the contexts [batch, target, units], and
                     the weights [batch, target, source]
        """
        ### BEGIN SOLUTION
        keys = self.attention.U(memory)  # [batch, source, units]

        def step(word, h, c):
            context, weights = self.attention(h, keys, memory, source_mask)
            _, (h, c) = self.cell(ops.concatenate([word, context], axis=-1), [h, c])
            return h, c, context, weights

        zeros = ops.zeros_like(y[:, 0])  # [batch, units]
        outputs, _, contexts, weights = over_time(step, y, zeros, zeros)
        return outputs, contexts, weights
        ### END SOLUTION


class QuickAttention:
    """Like `AdditiveAttention`, with weights that the probe chooses."""

    def __init__(self, rng):
        self.kernel = normal(rng, 6, 6, scale=0.5)

    def U(self, memory):
        return tf.matmul(memory, self.kernel)

    def __call__(self, query, keys, memory, source_mask):
        scores = tf.reduce_sum(tf.tanh(3 * query[:, None, :] + keys), axis=-1)
        weights = tf.nn.softmax(tf.where(source_mask, scores, -1e9))
        return tf.reduce_sum(weights[:, :, None] * memory, axis=1), weights


@AttendingLSTM.probe
def _(answer, rng):
    layer = answer(6, QuickAttention(rng))
    layer.cell.build((None, 12))
    layer.cell.set_weights([0.5 * rng.normal(size=each.shape) for each in layer.cell.weights])
    mask = tf.sequence_mask([5, rng.integers(2, 5)], 5)
    outputs, contexts, weights = layer.call(normal(rng, 2, 3, 6), normal(rng, 2, 5, 6), mask)
    floats, booleans = tf.TensorSpec([None, None, 6]), tf.TensorSpec([None, None], "bool")
    return {
        "the outputs": outputs,
        "the contexts": contexts,
        "the weights": weights,
        findings.IN_A_GRAPH: findings.runs_in_a_graph(layer.call, floats, floats, booleans),
    }


class RewiredStep(AttendingLSTM.reference):
    """The solution in parts, so that each mistake can replace one."""

    def attend(self, query, memory, source_mask):
        return self.attention(query, self.attention.U(memory), memory, source_mask)

    def advance(self, word, context, h, c):
        return self.cell(ops.concatenate([word, context], axis=-1), [h, c])[1]

    def step(self, word, h, c, *source):
        context, weights = self.attend(h, *source)
        return *self.advance(word, context, h, c), context, weights

    def every_step(self, y, *source):
        zeros = ops.zeros_like(y[:, 0])
        return over_time(lambda *given: self.step(*given, *source), y, zeros, zeros)

    def call(self, y, memory, source_mask):
        outputs, _, contexts, weights = self.every_step(y, memory, source_mask)
        return outputs, contexts, weights


@AttendingLSTM.mistake("Your keys are the memory itself. Which layer of `attention` makes keys?")
class MemoryAsKeys(RewiredStep):
    def attend(self, query, memory, source_mask):
        return self.attention(query, memory, memory, source_mask)


@AttendingLSTM.mistake("Your context is an average of the keys. What should attention average?")
class AveragesTheKeys(RewiredStep):
    def attend(self, query, memory, source_mask):
        keys = self.attention.U(memory)
        return self.attention(query, keys, keys, source_mask)


@AttendingLSTM.mistake("Your query knows only one word. Which vector knows all that was written?")
class WordAsQuery(RewiredStep):
    def step(self, word, h, c, *source):
        context, weights = self.attend(word, *source)
        return *self.advance(word, context, h, c), context, weights


@AttendingLSTM.mistake("Your query is the cell state. Which of h and c is an LSTM's output?")
class CellStateAsQuery(RewiredStep):
    def step(self, word, h, c, *source):
        context, weights = self.attend(c, *source)
        return *self.advance(word, context, h, c), context, weights


@AttendingLSTM.mistake("Your cell reads [context; word]. Which order does the docstring ask for?")
class ContextFirst(RewiredStep):
    def advance(self, word, context, h, c):
        return super().advance(context, word, h, c)


@AttendingLSTM.mistake("Every step starts from zeros. Does `step` return the cell's new h and c?")
class StateNotCarried(RewiredStep):
    def step(self, word, h, c, *source):
        return h, c, *self.attend(h, *source)


@AttendingLSTM.mistake(
    "Your h changes, but your c stays zero. Do you keep both parts of the state?"
)
class CellStateNotCarried(RewiredStep):
    def advance(self, word, context, h, c):
        return super().advance(word, context, h, c)[0], c


@AttendingLSTM.mistake("You return the cell states. In which order are the results of `over_time`?")
class ReturnsCellStates(RewiredStep):
    def call(self, y, memory, source_mask):
        return self.every_step(y, memory, source_mask)[1:]


@AttendingLSTM.mistake("`over_time` gives four results. Which three does the docstring ask for?")
class ReturnsAllFour(RewiredStep):
    def call(self, y, memory, source_mask):
        return self.every_step(y, memory, source_mask)


@AttendingLSTM.alternative
class WithTheCellsOwnZeros(keras.Layer):
    def __init__(self, units, attention):
        super().__init__()
        self.cell, self.attend = layers.LSTMCell(units), attention

    def call(self, y, memory, source_mask):
        def step(word, h, c):
            found = self.attend(h, self.attend.U(memory), memory, source_mask=source_mask)
            return [*self.cell(tf.concat([word, found[0]], 1), (h, c))[1], *found]

        results = over_time(step, y, *self.cell.get_initial_state(ops.shape(y)[0]))
        return [results[0], *results[2:]]


@exercise(
    points=3,
    since=2,
    hints=[
        "The embeddings, `combine` and `to_logits` are those of lesson 4. The encoder now returns "
        "only the memory, and `bottom` returns three things.",
        "Loop with `for number, lstm in enumerate(self.upper, start=2)`. Each LSTM reads "
        "`ops.concatenate([x, contexts], axis=-1)`.",
        "From layer `first_residual` on, the new `x` is the old `x` plus the LSTM's output. After "
        "the loop, join the contexts and `x`, and apply the two linear layers.",
    ],
)
class GNMTTranslator(keras.Model):
    """Lesson 4's `AttentionTranslator`, with a stack of LSTMs on each side."""

    def __init__(self, vocab_size, units, encoder, bottom, upper, first_residual):
        """Both embeddings start from `keras.initializers.RandomNormal(stddev=0.5)`.

        encoder         a layer like `StackedEncoder`
        bottom          the decoder's layer 1, like `AttendingLSTM`
        upper           a list of `layers.LSTM`: the decoder's layers 2, 3, ...
        first_residual  the first decoder layer with a residual connection; 2 or more
        """
        super().__init__()
        ### BEGIN SOLUTION
        self.encoder = encoder
        self.bottom = bottom
        self.upper = upper
        self.first_residual = first_residual
        initializer = keras.initializers.RandomNormal(stddev=0.5)
        self.source_embedding = layers.Embedding(vocab_size, units, initializer)
        self.target_embedding = layers.Embedding(vocab_size, units, initializer)
        self.combine = layers.Dense(units)
        self.to_logits = layers.Dense(vocab_size)
        ### END SOLUTION

    def logits_and_weights(self, source, decoder_input):
        """Each upper layer reads the `x` from below, joined with the contexts. Its residual
        connection adds only that `x`. The logits use both the top `x` and the contexts.

        source         [batch, source], ids; padding is 0
        decoder_input  [batch, target], ids
        returns        logits [batch, target, vocab_size], and weights [batch, target, source]
        """
        ### BEGIN SOLUTION
        source_mask = source != 0
        memory = self.encoder(self.source_embedding(source), source_mask)
        y = self.target_embedding(decoder_input)
        x, contexts, weights = self.bottom(y, memory, source_mask)
        for number, lstm in enumerate(self.upper, start=2):
            output = lstm(ops.concatenate([x, contexts], axis=-1))  # [batch, target, units]
            x = x + output if number >= self.first_residual else output
        joined = ops.concatenate([contexts, x], axis=-1)  # [batch, target, 2 × units]
        return self.to_logits(self.combine(joined)), weights
        ### END SOLUTION

    def call(self, inputs):
        """Only the logits, for training. `inputs` is the pair `(source, decoder_input)`."""
        ### BEGIN SOLUTION
        return self.logits_and_weights(*inputs)[0]
        ### END SOLUTION

    def attention_weights(self, inputs):
        """Only the weights, for heatmaps."""
        ### BEGIN SOLUTION
        return self.logits_and_weights(*inputs)[1]
        ### END SOLUTION


def quick_encoder(x, source_mask):
    return 2 * x


def quick_bottom(y, memory, source_mask):
    scores = tf.matmul(y, memory, transpose_b=True)
    weights = tf.nn.softmax(tf.where(source_mask[:, None, :], scores, -1e9))
    return 3 * y, tf.matmul(weights, memory), weights


def quick_lstm(sequences):
    return tf.tanh(sequences[..., :6] + 2 * sequences[..., -6:])


@GNMTTranslator.probe
def _(answer, rng):
    parts = Spy(quick_encoder), Spy(quick_bottom), [Spy(quick_lstm) for _ in range(3)]
    model = answer(VOCABULARY, 6, parts[0], parts[1], list(parts[2]), 3)
    return until_false(rules_of_the_translator(model, *parts))


def holds(joined, part):
    """Whether `part` is one of the two halves of `joined`."""
    return same(joined[..., :6], part) or same(joined[..., 6:], part)


def rules_of_the_translator(model, encoder, bottom, upper):
    source, _ = inputs = token_ids()
    make_weights(model)
    logits = model(inputs)
    yield "it calls every layer that it is given", all(s.calls for s in [encoder, bottom, *upper])
    yield "the logits are [batch, target, vocab_size]", shape(logits) == (2, 3, VOCABULARY)
    (_, encoder_mask), memory = encoder.calls[-1]
    (_, given_memory, mask), (first, contexts, weights) = bottom.calls[-1]
    is_masked = same(encoder_mask, source != 0) and same(mask, source != 0)
    yield "the encoder and `bottom` get the source's padding mask", is_masked
    yield "`bottom` gets the encoder's memory", same(given_memory, memory)

    read = [layer.calls[-1][0][0] for layer in upper]
    second, third, _ = (layer.calls[-1][1] for layer in upper)
    yield "every upper layer reads the contexts", all(holds(each, contexts) for each in read)
    yield "layer 2 reads the output of layer 1", holds(read[0], first)
    yield "a layer below `first_residual` passes on only its output", holds(read[1], second)
    yield "layer `first_residual` adds its input to its output", holds(read[2], second + third)

    for layer in upper:
        layer.change = tf.ones_like
    bottom.change = lambda result: (result[0], 0 * result[1], result[2])
    without_contexts = model(inputs)
    upper[1].change = tf.zeros_like
    yield "the logits use the top layer's residual sum", not same(model(inputs), without_contexts)
    upper[1].change, upper[2].change = tf.ones_like, tf.zeros_like
    yield "the logits use the top layer's output", not same(model(inputs), without_contexts)
    upper[2].change, bottom.change = tf.ones_like, None
    yield "the contexts also reach the logits directly", not same(model(inputs), without_contexts)
    for layer in upper:
        layer.change = None

    yield "it returns the attention weights", same(model.attention_weights(inputs), weights)
    yield from translator_properties(model)
    yield "the embeddings start as in lesson 4", min(map(np.std, embeddings_of(model))) > 0.25
    yield runs_in_a_graph(model, inputs)


class Rewired(GNMTTranslator.reference):
    """The solution in parts, so that each mistake can replace one."""

    def attend(self, y, memory, source_mask):
        return self.bottom(y, memory, source_mask)

    def one_layer(self, number, lstm, x, contexts):
        output = lstm(ops.concatenate([x, contexts], axis=-1))
        return x + output if number >= self.first_residual else output

    def predict_from(self, contexts, x):
        return self.to_logits(self.combine(ops.concatenate([contexts, x], axis=-1)))

    def logits_and_weights(self, source, decoder_input):
        memory = self.encoder(self.source_embedding(source), source != 0)
        y = self.target_embedding(decoder_input)
        x, contexts, weights = self.attend(y, memory, source != 0)
        for number, lstm in enumerate(self.upper, start=2):
            x = self.one_layer(number, lstm, x, contexts)
        return self.predict_from(contexts, x), weights


@GNMTTranslator.mistake(
    "The mask must be True at the source's real tokens. Which ids do you compare with 0?"
)
class MaskInverted(Rewired):
    def attend(self, y, memory, source_mask):
        return self.bottom(y, memory, ~source_mask)


@GNMTTranslator.mistake(
    "The top layer runs, and its result is lost. Which `x` do you predict from?"
)
class TopOutputUnused(Rewired):
    def one_layer(self, number, lstm, x, contexts):
        output = super().one_layer(number, lstm, x, contexts)
        return x if lstm is self.upper[-1] else output


@GNMTTranslator.mistake("Only your bottom layer sees the source. What is joined to each input?")
class ContextsOnlyAtTheBottom(Rewired):
    def one_layer(self, number, lstm, x, contexts):
        return x + lstm(x)


@GNMTTranslator.mistake(
    "A residual connection comes too early. What number has the first layer of `upper`? Do you "
    "compare it with `first_residual`?"
)
class ResidualsEverywhere(Rewired):
    def one_layer(self, number, lstm, x, contexts):
        return super().one_layer(number + 1, lstm, x, contexts)


@GNMTTranslator.mistake(
    "A residual connection is missing, or adds the wrong tensor. Does your count of `upper` start "
    "at 2? Do you add the `x` that went into this layer?"
)
class CountsFromOne(Rewired):
    def one_layer(self, number, lstm, x, contexts):
        return super().one_layer(number - 1, lstm, x, contexts)


@GNMTTranslator.mistake(
    "Your output layer skips the last sum. Which tensor holds it after the loop?"
)
class LastSumUnused(Rewired):
    def one_layer(self, number, lstm, x, contexts):
        return super().one_layer(0 if lstm is self.upper[-1] else number, lstm, x, contexts)


@GNMTTranslator.mistake(
    "That is the paper's output layer, but our small model needs lesson 4's. What is joined to `x`?"
)
class ContextsNotJoined(Rewired):
    def predict_from(self, contexts, x):
        return super().predict_from(x, x)


@GNMTTranslator.mistake("The loss applies a softmax itself. Has your last layer an activation?")
class EndsInSoftmax(Rewired):
    def predict_from(self, contexts, x):
        return ops.softmax(super().predict_from(contexts, x))


@GNMTTranslator.mistake("Tiny embeddings learn slowly. Which initializer does the docstring name?")
class SmallEmbeddings(Rewired):
    def __init__(self, vocab_size, units, *parts):
        super().__init__(vocab_size, units, *parts)
        self.source_embedding = layers.Embedding(vocab_size, units)


@GNMTTranslator.alternative
class WithAStack(keras.Model):
    def __init__(self, vocab_size, units, encoder, bottom, upper, first_residual):
        super().__init__()
        self.encoder, self.bottom, self.upper = encoder, bottom, upper
        self.start = first_residual - 1
        self.embed = layers.Embedding(vocab_size, units, keras.initializers.RandomUniform(-1, 1))
        self.head = layers.Dense(vocab_size)

    def both(self, source, decoder_input):
        memory = self.encoder(self.embed(source), source_mask=source > 0)
        x, a, weights = self.bottom(self.embed(decoder_input), memory, source_mask=source > 0)
        reading = [lambda x, f=f: f(tf.concat([a, x], 2)) for f in self.upper]
        return self.head(tf.concat([residual_stack(x, reading, self.start)[-1], a], 2)), weights

    def call(self, inputs):
        return self.both(*inputs)[0]

    def attention_weights(self, inputs):
        return self.both(*inputs)[1]
