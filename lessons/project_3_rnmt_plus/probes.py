"""The probes of project 3, and the toy parts that they hand to an answer."""

import contextlib

import keras
import numpy as np
import tensorflow as tf

from seq2seq.course import normal
from seq2seq.course.exercises.findings import (
    IN_A_GRAPH,
    Finding,
    agree,
    is_tracing,
    runs_in_a_graph,
)

from .mistakes import QuickLayer

WIDTH, DEPTH = 6, 4  # of the probes' stacks
REPEATABLE = "outside training, two calls agree"
# No float32 random number reaches this rate. So any correct dropout gives the same result: zeros.
DROP_ALL = 1 - 2**-24
ALL_DROPPED = "in training, at a dropout rate of almost 1"


def mask_of(*lengths):
    return tf.constant(np.arange(max(lengths)) < np.c_[list(lengths)])


def drawn(seed, *shape):
    return 0.5 * normal(np.random.default_rng([seed, *shape]), *shape)


def inventory(layer):
    """A layer's weights in words, whatever their names and their order."""
    entries = []
    for value in (np.squeeze(weight.numpy()) for weight in layer.trainable_weights):
        start = "random" if np.ptp(value) else f"all {value.max():g}"
        entries.append(f"{list(value.shape)} {start}")
    return ", ".join(sorted(entries))


def set_by_shape(layer, seed):
    """Give weights values that depend only on their shapes, and on a constant start if any."""
    for weight in layer.trainable_weights:
        value = np.squeeze(weight.numpy())
        start = 0.0 if np.ptp(value) else value.max()
        weight.assign(tf.reshape(start + drawn(seed, *value.shape), weight.shape))


def made(answer, *arguments):
    """A new layer, spared the slow trace with which Keras builds one that has no `build`."""
    layer = answer(*arguments)
    if type(layer).build is keras.layers.Layer.build:
        layer.built = True  # its parts still make their weights when they are first called
    return layer


def traces(function, *inputs):
    """Whether it can be traced, and its result's width is known when only the inputs' are."""
    widths = []

    def opened(x):
        width = x.shape[-1:] if x.dtype.is_floating else [None]
        return tf.TensorSpec([None] * (x.shape.rank - 1) + list(width), x.dtype)

    traced = runs_in_a_graph(lambda *x: widths.append(function(*x).shape[-1]), *map(opened, inputs))
    if None in widths:
        return Finding(False, "Your result's width is unknown there. Did a reshape use -1 for it?")
    return traced


def watching(*inputs):
    tape = tf.GradientTape()
    with tape:
        tape.watch(inputs)
    return tape


def gradients_of(tape, results, inputs):
    """How the sum of the results depends on the inputs. A gradient that is cut shows only here."""
    return [tf.convert_to_tensor(g) for g in tape.gradient(results, inputs, None, "zero")]


def varies(function):
    return not np.allclose(function(), function())


class ToyCell(QuickLayer):
    """A cell whose weights depend only on its widths, so the order of making cannot matter."""

    def __init__(self, inputs, units, seed, ran):
        super().__init__()
        self.state_size, self.output_size = [units, units], units
        self.kernel, self.recurrent = drawn(seed, inputs, units), drawn(seed + 1, units, units)
        self.note_run = lambda: ran.add(self)

    def call(self, x, state):
        self.note_run()
        h, c = state
        c = 0.7 * c + tf.tanh(tf.matmul(x, self.kernel) + tf.matmul(h, self.recurrent) + 0.3)
        h = tf.sin(c)
        return h, [h, c]


def toy_cells(rng):
    """A maker of cells, and a count of those that a layer both holds and has run."""
    seed, ran = int(rng.integers(10**6)), set()

    def count(layer):
        return len(ran.intersection(layer._flatten_layers()))

    return lambda inputs, units: ToyCell(inputs, units, seed, ran), count


class ToyAttention(QuickLayer):
    def prepare(self, memory, mask):
        return memory, mask

    def call(self, query, source):
        memory, mask = source
        scores = tf.reduce_sum((query[:, None] + 0.5) * memory, -1)
        weights = tf.nn.softmax(tf.where(mask, scores, -1e9))
        return tf.reduce_sum(weights[:, :, None] * memory, 1), weights[:, None]


def probe_cell(answer, rng):
    cell = answer(5, 3)
    x, h, c = normal(rng, 2, 5), normal(rng, 2, 3), normal(rng, 2, 3)
    cell(x, [h, c])
    seen = {"its weights": inventory(cell), "its `state_size`": getattr(cell, "state_size", None)}
    set_by_shape(cell, int(rng.integers(10**6)))
    with watching(x, h, c) as tape:
        output, (new_h, new_c) = cell(x, [h, c])
    return seen | {
        "the new c": new_c,
        "the new h": new_h,
        "the output": output,
        "the gradients that reach x, h and c": gradients_of(tape, [new_h, new_c], [x, h, c]),
        "the new [h, c] after a c of ±1000": cell(x, [h, 1000 * tf.sign(c)])[1],
        "the new [h, c] for inputs near 0.001": cell(1e-3 * x, [1e-3 * h, c])[1],
        "the new [h, c] for inputs of zero": cell(0 * x, [0 * h, c])[1],
        IN_A_GRAPH: traces(lambda x, h, c: cell(x, [h, c])[0], x, h, c),
    }


def probe_encoder(answer, rng):
    cell, count = toy_cells(rng)
    x, mask = normal(rng, 2, 3, WIDTH), mask_of(3, 2)
    deep, shallow = made(answer, cell, WIDTH, DEPTH, 0.0), made(answer, cell, WIDTH, 2, 0.3)
    seed = int(rng.integers(10**6))

    def first_words(encoder, training=False):
        return encoder(x[:, :1], mask[:, :1], training=training)

    dropping_all = made(answer, cell, WIDTH, 3, DROP_ALL)
    for encoder in (shallow, deep, dropping_all):
        first_words(encoder)
        set_by_shape(encoder, seed)
    memory = shallow(x, mask)
    if not (repeatable := agree(memory, shallow(x, mask))):
        return {REPEATABLE: repeatable}
    with watching(short := x[:1, :2]) as tape:
        deep_memory = deep(short, mask[:1, :2])
    in_training, undropped = (
        np.asarray(m[mask]) for m in (shallow(x, mask, training=True), memory)
    )
    kept = in_training != 0
    return {
        REPEATABLE: repeatable,
        "the number of cells that it holds and runs, at depths 2 and 4": [
            count(shallow),
            count(deep),
        ],
        "the weights that it has beside its cells'": inventory(shallow) or "none",
        "the memory of a sentence with no padding, at depth 2": memory[0],
        "the memory of a padded sentence's real tokens, at depth 2": memory[1, :2],
        "the memory at depth 4": deep_memory,
        "the gradient that reaches x, at depth 4": gradients_of(tape, deep_memory, [short]),
        "two calls in training differ": varies(lambda: first_words(shallow, training=True)),
        "in training, layer 2 reads the output of layer 1 after dropout": not np.allclose(
            in_training[kept] * (1 - 0.3), undropped[kept], atol=1e-5
        ),
        f"the memory at depth 3, {ALL_DROPPED}": first_words(dropping_all, training=True),
        IN_A_GRAPH: traces(shallow, x, mask),
    }


def probe_attention(answer, rng):
    memory, query, mask = normal(rng, 3, 5, 12), normal(rng, 3, 12), mask_of(5, 2, 4)
    seed, seen = int(rng.integers(10**6)), {}

    def attend(query, memory, mask):
        return layer(query, layer.prepare(memory, mask))

    for heads, named in {1: "one head", 3: "three heads"}.items():
        layer = made(answer, 12, heads)
        attend(query, memory, mask)
        seen[f"its weights, with {named}"] = inventory(layer)
        set_by_shape(layer, seed)
        with watching(query, memory) as tape:
            context, weights = attend(query, memory, mask)
        seen[f"the attention weights, with {named}"] = weights
        seen[f"the context, with {named}"] = context
    source, on_real_tokens = tf.nest.flatten(layer.prepare(memory, mask)), []
    for factor in (1e5, -1.0):  # with one sign of v or the other, padding scores far the highest
        for weight in layer.trainable_weights:
            weight.assign(weight * (factor if np.prod(weight.shape) == 4 else 1.0))
        weights = attend(query, memory, mask)[1]
        on_real_tokens.append(np.sum(np.asarray(weights) * np.asarray(mask)[:, None], -1))
    return seen | {
        "the gradients that reach query and memory": gradients_of(tape, context, [query, memory]),
        "each head's total weight on real tokens, when scores are huge": on_real_tokens,
        "all that `prepare` returns has the batch first": all(len(x) == 3 for x in source),
        IN_A_GRAPH: traces(lambda *inputs: attend(*inputs)[0], query, memory, mask),
    }


def probe_decoder(answer, rng):
    cell, count = toy_cells(rng)
    memory, mask, words = normal(rng, 2, 5, WIDTH), mask_of(5, 3), normal(rng, 3, 2, WIDTH)
    shallow = made(answer, cell, ToyAttention(), WIDTH, 2, 0.3)
    deep = made(answer, cell, ToyAttention(), WIDTH, DEPTH, 0.0)
    dropping_all = made(answer, cell, ToyAttention(), WIDTH, 3, DROP_ALL)

    def steps(decoder, words, training=False):
        (source, state), results = decoder.start(memory, mask), []
        for x in words:
            *result, state = decoder(x, source, state, training=training)
            results.append(result)
        return list(zip(*results, strict=True))

    def in_a_loop(x, memory, mask):
        source, first = shallow.start(memory, mask)
        [state] = tf.while_loop(
            lambda _: True, lambda state: [shallow(x, source, state)[2]], [first]
        )
        return shallow(x, source, state)[0]

    outputs, weights = steps(shallow, words)
    if not (repeatable := agree(outputs, steps(shallow, words)[0])):
        return {REPEATABLE: repeatable}
    with watching(words, memory) as tape:
        deep_outputs, _ = steps(deep, words[:2])
    state = tf.nest.flatten(shallow.start(memory, mask)[1])
    return {
        REPEATABLE: repeatable,
        "the number of cells that it holds and runs, at depths 2 and 4": [
            count(shallow),
            count(deep),
        ],
        "the attention weights of step 1, at depth 2": weights[0],
        "the output of step 1, at depth 2": outputs[0],
        "the attention weights of steps 2 and 3, at depth 2": weights[1:],
        "the outputs of steps 2 and 3, at depth 2": outputs[1:],
        "the outputs of steps 1 and 2, at depth 4": deep_outputs,
        "the gradients that reach x and memory": gradients_of(tape, deep_outputs, [words, memory]),
        "two calls in training differ": varies(lambda: steps(shallow, words[:1], True)[0]),
        "the attention weights of steps 1 to 3, in training": steps(shallow, words, True)[1],
        f"the output of step 1 at depth 3, {ALL_DROPPED}": steps(dropping_all, words[:1], True)[0],
        "all of the state has the batch first": all(x.shape[:1] == [2] for x in state),
        IN_A_GRAPH: traces(in_a_loop, words[0], memory, mask),
    }


class ToyEncoder(QuickLayer):
    def call(self, x, mask, training=False):
        return tf.tanh(tf.cumsum(tf.where(mask[:, :, None], x, 0.0), 1, reverse=True) + training)


class ToyDecoder(QuickLayer):
    def start(self, memory, mask):
        return (memory, mask), [memory[:, 0]]

    def call(self, x, source, state, training=False):
        h = tf.sin(x + 2 * state[0] + training)
        context, weights = ToyAttention.call(self, h, source)
        return tf.concat([h, context], -1), tf.concat([weights, weights**2], 1), [h]


def probe_translator(answer, rng):
    source = tf.constant(rng.integers(4, 9, (3, 5)) * mask_of(5, 2, 4).numpy(), tf.int32)
    words = tf.constant([rng.permutation(np.arange(2, 9))[:4] for _ in range(3)], tf.int32)
    plain, dropping, dropping_all = (
        made(answer, 9, WIDTH, ToyEncoder(), ToyDecoder(), rate) for rate in (0.0, 0.3, DROP_ALL)
    )
    seed, first_step = int(rng.integers(10**6)), (source, words[:, :1])
    for model in (plain, dropping, dropping_all):
        model(first_step)
        set_by_shape(model, seed)
    first = state = dropping.initial_state(source)
    dropping.initial_state(source[::-1])  # a model that keeps the source in an attribute loses it
    stepped = []
    for token in tf.unstack(words[:, :2], axis=1):
        logits, state = dropping.step(token, state)
        stepped.append(logits)
    tf.nest.assert_same_structure(first, state)
    alone, _ = dropping.step(words[:1, 0], dropping.initial_state(source[:1]))
    with tf.GradientTape() as tape:
        logits = dropping((source, words))
    if not (repeatable := agree(logits, dropping((source, words)))):
        return {REPEATABLE: repeatable}
    tables = [weight.value for weight in dropping.trainable_weights if weight.shape == (9, WIDTH)]
    seen = {
        REPEATABLE: repeatable,
        "the logits": logits,
        "the gradients of the embeddings, added up": sum(gradients_of(tape, logits, tables)),
        "the logits of two calls of `step`": stepped,
        "the logits of a `step` for one sentence": alone,
        "all of the state has the batch first": all(
            x.shape[:1] == [3] for x in tf.nest.flatten(state)
        ),
        "the attention weights": dropping.attention_weights((source, words)),
        "the logits in training, at a dropout rate of 0": plain(first_step, training=True),
        "two calls in training differ": varies(lambda: dropping(first_step, training=True)),
        f"the logits {ALL_DROPPED}": dropping_all(first_step, training=True),
        IN_A_GRAPH: traces(lambda *inputs: plain(inputs), source, words),
    }
    for weight in plain.trainable_weights:  # until now, the two embeddings were equal
        weight.assign(normal(rng, *weight.shape))
    stepped, _ = plain.step(words[:, 0], plain.initial_state(source))
    gap = np.abs(stepped - plain(first_step)[:, 0]).max()
    note = f"They differ by up to {gap:.3g}. Do both embed a token with the target's table?"
    return seen | {
        "`step` gives the logits of `call` when the two embeddings differ": Finding(
            gap < 1e-3, note
        )
    }


@contextlib.contextmanager
def two_replicas():
    """A real `MirroredStrategy`, in a process whose processor may or may not have been split.

    It is too late to split it here. If there is no `CPU:1`, TensorFlow's soft placement puts the
    second replica's variables and operations on `CPU:0`, and warns of it.
    """
    logger = tf.get_logger()
    level = logger.level
    logger.setLevel("ERROR")
    try:
        yield tf.distribute.MirroredStrategy(
            ["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice()
        )
    finally:
        logger.setLevel(level)


class ToyModel(keras.Model):
    """It has an embedding, whose gradient is sparse, and it shows whether it is in training."""

    build = QuickLayer.build

    def __init__(self):
        super().__init__()
        self.table, self.kernel = self.add_weight((7, 3), "zeros"), self.add_weight((3, 7), "zeros")

    def call(self, inputs, training=False):
        source, words = (tf.gather(self.table.value, ids) for ids in inputs)
        hidden = words + tf.reduce_mean(source, 1, keepdims=True)
        return tf.matmul(hidden, self.kernel) * (1.0 if training else 0.5)


def probe_update(answer, rng):
    source, target = (
        tf.constant(rng.integers(3, 7, (5, 4)) * mask.numpy(), tf.int32)
        for mask in (mask_of(3, 1, 4, 4, 2), mask_of(2, 2, 4, 3, 4))
    )
    first = [rng.normal(size=shape) for shape in ((7, 3), (3, 7))]

    def learner(scope):
        with scope:
            model, optimizer = ToyModel(), keras.optimizers.SGD(1.0)
            optimizer.build(model.trainable_weights)
        return model, optimizer

    def outcome(run, smoothing, max_norm):
        """The loss, and the way that the weights moved."""
        model.set_weights(first)
        loss = run(lambda *share: answer(model, optimizer, *share, smoothing, max_norm))
        moves = [new - old for new, old in zip(model.get_weights(), first, strict=True)]
        return loss, np.concatenate(moves, axis=None)

    def alone(update):
        return update(source, target)

    def together(update, rows=(0, 2, 5)):
        def share(context):
            k = context.replica_id_in_sync_group
            return source[rows[k] : rows[k + 1]], target[rows[k] : rows[k + 1]]

        shares = strategy.run(update, strategy.experimental_distribute_values_from_function(share))
        return tf.stack(strategy.experimental_local_results(shares))

    def compiled(update):
        @tf.function(input_signature=[tf.TensorSpec([3], tf.int32)], autograph=False)
        def run(rows):  # a slice between tensors has no known length
            return together(update, rows)

        return run([0, 2, 5])

    model, optimizer = learner(contextlib.nullcontext())
    plain, (smoothed, free), clipped = (
        outcome(alone, *settings) for settings in [(0.0, 1e3), (0.2, 1e3), (0.2, 0.1)]
    )
    with two_replicas() as strategy:
        model, optimizer = learner(strategy.scope())
        shares, free_together = outcome(together, 0.2, 1e3)
        clipped_together = outcome(compiled if is_tracing() else together, 0.2, 0.1)
    return {
        "the loss on one device, with no smoothing": plain[0],
        "the loss on one device, with smoothing": smoothed,
        "the change of the weights on one device": free,
        "the change of the weights on one device, when clipped": clipped[1],
        "the shares of replicas with 2 and 3 sentences": shares,
        "the change of the weights with two replicas": free_together,
        "the change of the weights with two replicas, when clipped": clipped_together[1],
    }


def probe_loop(answer, rng):
    shapes = [((5, 3), (5, 4)), ((4, 2), (4, 3)), ((3, 4), (3, 2))]
    batches = [tuple(rng.integers(1, 9, each, np.int32) for each in pair) for pair in shapes]
    rates, in_scope, compiled = rng.uniform(0.1, 1, 3).tolist(), [], []

    def in_its_scope(make):
        """Note where `make` is called, and let the run go on even if that is the wrong place."""

        def made():
            in_scope.append(tf.distribute.has_strategy())
            with strategy.scope():
                return make()

        return made

    def make_model():
        model = keras.Model()
        model.distance = model.add_weight((), "zeros")
        model.squares = model.add_weight((), "zeros")
        return model

    def update(model, optimizer, source, target):
        compiled.append(not tf.executing_eagerly())
        rows = tf.cast(tf.shape(source)[0], tf.float32)
        share = tf.reduce_sum(tf.reduce_sum(source, 1) * tf.reduce_sum(target**2, 1))
        share = tf.cast(share, tf.float32)
        optimizer.apply([-share, -(rows**2) / optimizer.learning_rate], model.trainable_weights)
        return share

    with two_replicas() as strategy:
        makers = map(in_its_scope, [make_model, keras.optimizers.SGD])
        model, losses = answer(strategy, *makers, update, batches, rates)
    return {
        "the model and the optimizer are made once, in the strategy's scope": in_scope
        == [True] * 2,
        "the losses": losses,
        "the rows are dealt out evenly": bool(np.isclose(model.squares.numpy(), 13 + 8 + 5)),
        "the way that a weight has moved, which depends on the rates": model.distance.numpy(),
        "the step runs in a graph": all(compiled),
        "it is not traced again for every shape": Finding(
            len(compiled) < 2 * len(batches),
            f"It was traced {len(compiled) // 2} times, for 3 batches.",
        ),
    }
