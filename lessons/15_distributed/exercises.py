"""Exercises of lesson 15: one large batch, computed in parts."""

from types import SimpleNamespace
from unittest import mock

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq.course import exercise, normal
from seq2seq.course.model_probes import same, until_false


@exercise(
    points=1,
    traced={"token_losses": 2, "mask": 2},
    learns=["token_losses"],
    hints=[
        "Write the whole batch's loss as one fraction. Which part of the numerator is yours?",
        "Padding has losses too: `ops.where(mask, token_losses, 0.0)` removes them.",
    ],
)
def replica_loss(token_losses, mask, global_tokens):
    """One replica's part of the loss: the parts must add up to the batch's mean loss per token.

    token_losses   [sentences, time], for this replica's sentences only; not zero on padding
    mask           [sentences, time], True at real tokens
    global_tokens  a float tensor: the number of real tokens on all replicas together
    returns        a scalar

    A model learns through this: gradients must reach `token_losses`.
    """
    return ops.sum(ops.where(mask, token_losses, 0.0)) / global_tokens


@replica_loss.probe
def _(answer, rng):
    lengths = np.array([2, rng.integers(1, 3), 6, rng.integers(4, 6), 5])
    mask = ops.convert_to_tensor(np.arange(6) < lengths[:, None])
    losses, tokens = 1 + ops.abs(normal(rng, 5, 6)), tf.constant(float(lengths.sum()))
    parts = [answer(losses[rows], mask[rows], tokens) for rows in (slice(2), slice(2, 5))]
    return {"the parts of two replicas": parts}


@replica_loss.mistake(
    "This is the mean over your own tokens. Added over replicas, it grows with their number and "
    "favours those with few tokens. What must all replicas divide by?"
)
def local_mean(token_losses, mask, global_tokens):
    return replica_loss(token_losses, mask, ops.sum(ops.cast(mask, "float32")))


@replica_loss.mistake("Your parts are too large. Do the losses at padded positions belong in them?")
def counts_padding(token_losses, mask, global_tokens):
    return ops.sum(token_losses) / global_tokens


@replica_loss.mistake("Your parts add up to the batch's total loss. Was a total asked for?")
def not_divided(token_losses, mask, global_tokens):
    return replica_loss(token_losses, mask, 1.0)


@replica_loss.mistake("Your parts are far too small. How many times do you divide?")
def divided_twice(token_losses, mask, global_tokens):
    return ops.mean(ops.where(mask, token_losses, 0.0)) / global_tokens


@replica_loss.mistake(
    "You take your own mean, and then divide again. What is the whole batch's numerator?"
)
def mean_then_divided(token_losses, mask, global_tokens):
    return local_mean(token_losses, mask, global_tokens) / global_tokens


@replica_loss.mistake(
    "You average over your sentences, and replicas have different numbers. What adds up?"
)
def mean_over_sentences(token_losses, mask, global_tokens):
    return replica_loss(token_losses, mask, global_tokens) / len(mask)


@replica_loss.alternative
def by_selecting(token_losses, mask, global_tokens):
    return tf.reduce_sum(tf.boolean_mask(token_losses, mask) / global_tokens)


@exercise(
    points=2,
    hints=[
        "A mean times its count is a sum, and sums can be added.",
        "Keep a running total for each weight, and a running count of tokens. Divide at the end.",
        "`[a + b for a, b in zip(totals, gradients)]` adds two lists entry by entry.",
    ],
)
def accumulate_gradients(gradient_of, micro_batches):
    """The gradient of the mean loss per token over all the micro-batches, taken one at a time.

    gradient_of    `gradient_of(micro_batch)` gives (gradients, tokens): a list with a tensor for
                   each weight, for that micro-batch's own mean loss, and its count of real tokens
    micro_batches  a list of one or more
    returns        a list with a tensor for each weight
    """
    totals, all_tokens = None, 0.0
    for micro_batch in micro_batches:
        gradients, tokens = gradient_of(micro_batch)
        sums = [tokens * gradient for gradient in gradients]
        totals = sums if totals is None else [a + b for a, b in zip(totals, sums, strict=True)]
        all_tokens += tokens
    return [total / all_tokens for total in totals]


@accumulate_gradients.probe
def _(answer, rng):
    counts = rng.permutation([3.0, 8.0, 20.0]).tolist()
    results = [([normal(rng, 2, 4), normal(rng, 4)], tokens) for tokens in counts]
    return {
        "the gradients for three micro-batches": answer(results.__getitem__, [0, 1, 2]),
        "the gradients for a single one": answer(results.__getitem__, [1]),
    }


@accumulate_gradients.mistake(
    "A micro-batch of 3 tokens counts as much as one of 20. Is a mean of means the mean?"
)
def mean_of_means(gradient_of, micro_batches):
    return accumulate_gradients(lambda each: (gradient_of(each)[0], 1.0), micro_batches)


@accumulate_gradients.mistake("You add up means, so more parts give a longer step. Should they?")
def sum_of_means(gradient_of, micro_batches):
    return [len(micro_batches) * each for each in mean_of_means(gradient_of, micro_batches)]


@accumulate_gradients.mistake("Only the last micro-batch counts. What happens to your totals?")
def overwritten(gradient_of, micro_batches):
    return gradient_of(micro_batches[-1])[0]


@accumulate_gradients.mistake(
    "The direction is right, but far too long. What is left to divide by?"
)
def never_divided(gradient_of, micro_batches):
    tokens = sum(gradient_of(each)[1] for each in micro_batches)
    return [tokens * each for each in accumulate_gradients(gradient_of, micro_batches)]


@accumulate_gradients.mistake("You have too many gradients. What does `+` do to two Python lists?")
def lists_joined(gradient_of, micro_batches):
    results = [gradient_of(each) for each in micro_batches]
    total = sum(tokens for _, tokens in results)
    return [tokens * gradient / total for gradients, tokens in results for gradient in gradients]


@accumulate_gradients.mistake(
    "You weight by tokens, but divide by the number of parts. What do the weights add up to?"
)
def divided_by_parts(gradient_of, micro_batches):
    return [each / len(micro_batches) for each in never_divided(gradient_of, micro_batches)]


@accumulate_gradients.alternative
def by_weighted_average(gradient_of, micro_batches):
    gradients, tokens = zip(*map(gradient_of, micro_batches), strict=True)
    return [np.average(each, axis=0, weights=tokens) for each in zip(*gradients, strict=True)]


@exercise(
    points=2,
    since=2,
    hints=[
        "Go through `np.argsort(lengths)`. The newest sentence is then always its batch's longest.",
        "Before you add a sentence, compute the size that the batch would have with it. If that is "
        "over the budget, start a new batch.",
        "Never close an empty batch. After the loop, one batch is still open.",
    ],
)
def token_budget_batches(lengths, budget):
    """Sort sentences from shortest to longest, and fill each batch as far as the budget allows.

    A batch's size is its number of sentences times its greatest length. It may equal the budget.
    A sentence that is longer than the budget gets a batch of its own. Ties may go in any order.

    lengths  a list with the length of each sentence, at least one
    returns  a list of batches, each a list of positions in `lengths`

    [5, 2, 9, 3, 4], 10  →  [[1, 3], [4, 0], [2]]
    """
    batches = []
    batch = []
    for position in np.argsort(lengths).tolist():
        size = (len(batch) + 1) * lengths[position]
        if batch and size > budget:
            batches.append(batch)
            batch = []
        batch.append(position)
    return [*batches, batch]


@token_budget_batches.probe
def _(answer, rng):
    def grouped(lengths, budget):
        return [sorted(lengths[i] for i in batch) for batch in answer(list(lengths), budget)]

    lengths = rng.permutation(
        [1, 2, 2, 3, 5, 6, 6, 6, 7, 9, 10, int(rng.integers(11, 18))]
    ).tolist()
    return {
        "the lengths in each batch, for a budget of 18": grouped(lengths, 18),
        "the lengths in each batch, if all are over the budget": grouped([7, 5, 6], 4),
        "every sentence is in one batch": sorted(i for b in answer(lengths, 18) for i in b)
        == list(range(len(lengths))),
    }


def filled(lengths, order, is_full):
    """`is_full` gets the lengths that a batch would hold with one more sentence."""
    batches = []
    for position in order:
        if not batches or is_full([lengths[i] for i in [*batches[-1], position]]):
            batches.append([])
        batches[-1].append(position)
    return batches


@token_budget_batches.mistake(
    "You count only real tokens. How large is the array, with its padding?"
)
def sums_the_lengths(lengths, budget):
    return filled(lengths, np.argsort(lengths), lambda batch: sum(batch) > budget)


@token_budget_batches.mistake("Your batches mix short and long sentences. What comes first?")
def not_sorted(lengths, budget):
    return filled(lengths, range(len(lengths)), lambda batch: len(batch) * max(batch) > budget)


@token_budget_batches.mistake(
    "Your batches are over the budget. Do you test the size before you add a sentence, or after? "
    "Do you count that sentence?"
)
def one_too_many(lengths, budget):
    return filled(lengths, np.argsort(lengths), lambda b: (len(b) - 1) * max(b) > budget)


@token_budget_batches.mistake("A batch of exactly the budget's size is allowed. Is yours?")
def never_exactly_full(lengths, budget):
    return token_budget_batches(lengths, budget - 1)


@token_budget_batches.mistake("The longest sentences are missing. What is left after the loop?")
def loses_the_last_batch(lengths, budget):
    return token_budget_batches(lengths, budget)[:-1]


@token_budget_batches.mistake("Your first batch is empty. What if the first sentence does not fit?")
def closes_an_empty_batch(lengths, budget):
    batches = token_budget_batches(lengths, budget)
    return [[], *batches] if min(lengths) > budget else batches


@token_budget_batches.alternative
def by_looking_at_the_last_batch(lengths, budget):
    order = sorted(range(len(lengths)), key=lambda i: (lengths[i], -i))
    return filled(lengths, order, lambda batch: len(batch) * batch[-1] > budget)


@exercise(
    points=3,
    traced={},
    hints=[
        "Four stages: the tape, the all-reduce, the clip, the step. Only the first differs between "
        "replicas.",
        "`tf.clip_by_global_norm(gradients, max_norm)` gives a pair; the list is its first entry.",
        "Would one device have clipped a part of the batch's gradient, or the whole of it?",
    ],
)
def mirrored_step(loss_of, weights, all_reduce, max_norm, rate):
    """What each replica runs, so that together they take one step of clipped SGD on the batch.

    The whole batch's gradient is shortened, if need be, to a global norm of `max_norm`.

    loss_of         `loss_of()` computes this replica's part of the loss, already scaled
    weights         a list of variables; do not assign to them
    all_reduce      takes a list of tensors, and gives the list of their sums over all replicas
    max_norm, rate  numbers
    returns         a list of the weights' new values
    """
    with tf.GradientTape() as tape:
        loss = loss_of()
    gradients = all_reduce(tape.gradient(loss, weights))
    gradients, _ = tf.clip_by_global_norm(gradients, max_norm)
    return [weight - rate * gradient for weight, gradient in zip(weights, gradients, strict=True)]


@mirrored_step.probe
def _(answer, rng):
    x, first = normal(rng, 6, 3), [normal(rng, 3, 4), normal(rng, 4)]
    theirs = [2 * normal(rng, 3, 4), 2 * normal(rng, 4)]  # the other replica's gradients

    def all_reduce(ours):
        return [our + their for our, their in zip(ours, theirs, strict=True)]

    untouched = []

    def new_weights(max_norm):
        kernel, bias = weights = [tf.Variable(value) for value in first]

        def loss_of():
            return ops.sum(ops.square(tf.matmul(x, kernel) + bias)) / 4

        result = answer(loss_of, weights, all_reduce, max_norm, 0.3)
        untouched.append(np.array_equal(kernel, first[0]))
        return result

    return {
        "the new weights when the gradient is clipped": new_weights(0.5),
        "the new weights when it is short enough already": new_weights(1000.0),
        "the variables are left as they were": all(untouched),
    }


def stepped(loss_of, weights, rate, treat):
    with tf.GradientTape() as tape:
        loss = loss_of()
    gradients = treat(tape.gradient(loss, weights))
    return [weight - rate * gradient for weight, gradient in zip(weights, gradients, strict=True)]


@mirrored_step.mistake(
    "Each replica follows its own gradient, so the copies stop being equal. What joins them?"
)
def on_its_own(loss_of, weights, all_reduce, max_norm, rate):
    return mirrored_step(loss_of, weights, list, max_norm, rate)


@mirrored_step.mistake(
    "Right until clipping matters. Whose gradient do you clip: a part, or the sum?"
)
def clips_before_the_sum(loss_of, weights, all_reduce, max_norm, rate):
    return stepped(
        loss_of, weights, rate, lambda g: all_reduce(tf.clip_by_global_norm(g, max_norm)[0])
    )


@mirrored_step.mistake(
    "You clip each tensor by its own norm, which changes the step's direction. How many norms?"
)
def clips_each_tensor(loss_of, weights, all_reduce, max_norm, rate):
    return stepped(
        loss_of, weights, rate, lambda g: [tf.clip_by_norm(t, max_norm) for t in all_reduce(g)]
    )


@mirrored_step.mistake("An unclipped step is half as long as it should be. Is the loss not scaled?")
def averages(loss_of, weights, all_reduce, max_norm, rate):
    return mirrored_step(loss_of, weights, lambda g: [t / 2 for t in all_reduce(g)], max_norm, rate)


@mirrored_step.mistake("A long gradient goes through at full length. Where do you use `max_norm`?")
def never_clips(loss_of, weights, all_reduce, max_norm, rate):
    return stepped(loss_of, weights, rate, all_reduce)


@mirrored_step.mistake(
    "The new values are right, but you have stored them too. What does the docstring forbid?"
)
def assigns(loss_of, weights, all_reduce, max_norm, rate):
    new = mirrored_step(loss_of, weights, all_reduce, max_norm, rate)
    return [weight.assign(value) for weight, value in zip(weights, new, strict=True)]


@mirrored_step.mistake(
    "You cut off single entries, which turns the step. What is `max_norm` the limit of?"
)
def clips_by_value(loss_of, weights, all_reduce, max_norm, rate):
    return stepped(
        loss_of, weights, rate, lambda g: [ops.clip(t, -max_norm, max_norm) for t in all_reduce(g)]
    )


@mirrored_step.mistake(
    "You clip the step, after the rate has shrunk it. What is `max_norm` the limit of?"
)
def clips_the_update(loss_of, weights, all_reduce, max_norm, rate):
    return mirrored_step(loss_of, weights, all_reduce, max_norm / rate, rate)


@mirrored_step.mistake(
    "You clip by this replica's own norm, so the copies stop being equal. Whose norm should it be?"
)
def clips_by_own_norm(loss_of, weights, all_reduce, max_norm, rate):
    def treat(own):
        return tf.clip_by_global_norm(all_reduce(own), max_norm, tf.linalg.global_norm(own))[0]

    return stepped(loss_of, weights, rate, treat)


@mirrored_step.alternative
def with_one_factor(loss_of, weights, all_reduce, max_norm, rate):
    with tf.GradientTape() as tape:
        loss = loss_of()
    summed = all_reduce(tape.gradient(loss, weights))
    norm = ops.sqrt(sum(ops.sum(each * each) for each in summed))
    factor = rate * ops.minimum(1.0, max_norm / norm)
    return [weights[i] - factor * summed[i] for i in range(len(weights))]


@exercise(
    points=1,
    since=2,
    hints=[
        "The first row of the table above makes the strategy.",
        "Three things make variables: `make_model()`, `make_optimizer()` and "
        "`optimizer.build(...)`. All three belong under `with strategy.scope():`.",
    ],
)
def make_replicas(devices, make_model, make_optimizer):
    """Make a `MirroredStrategy`, with a copy of a model and its optimiser on each device.

    Give it `tf.distribute.ReductionToOneDevice()` as its `cross_device_ops`.

    devices         a list of names, such as ["GPU:0", "GPU:1"]
    make_model      `make_model()` gives a new Keras model that already has its weights
    make_optimizer  `make_optimizer()` gives a new Keras optimiser. Build it for those weights
    returns         (strategy, model, optimizer)
    """
    reduction = tf.distribute.ReductionToOneDevice()
    strategy = tf.distribute.MirroredStrategy(devices, cross_device_ops=reduction)
    with strategy.scope():
        model = make_model()
        optimizer = make_optimizer()
        optimizer.build(model.trainable_weights)
    return strategy, model, optimizer


@make_replicas.probe
def _(answer, rng):
    with mock.patch.object(tf.get_logger(), "disabled", True):  # it announces every strategy
        return until_false(rules_of_the_replicas(answer, rng))


def rules_of_the_replicas(answer, rng):
    """If there is no `CPU:1`, TensorFlow puts that replica on `CPU:0`."""
    devices, made_in = [f"CPU:{number}" for number in range(rng.integers(2, 4))], {}

    def make_model():
        model = keras.Model()
        model.kernel = model.add_weight((2, 3), "zeros")
        made_in[id(model)] = tf.distribute.get_strategy()
        return model

    class Optimizer(keras.optimizers.SGD):
        def __init__(self):
            super().__init__()
            made_in[id(self)] = tf.distribute.get_strategy()

        def build(self, variables):
            made_in["state"] = tf.distribute.get_strategy()
            super().build(variables)

    strategy, model, optimizer = answer(devices, make_model, Optimizer)
    yield (
        "the strategy is a `MirroredStrategy`",
        isinstance(strategy, tf.distribute.MirroredStrategy),
    )
    yield "the second result is the model", isinstance(model, keras.Model)
    used = [name.partition("device:")[2] for name in strategy.extended.worker_devices]
    yield "it uses the given devices", used == devices
    yield "the model is made in the strategy's scope", made_in.get(id(model)) is strategy
    yield "the optimiser is made in that scope", made_in.get(id(optimizer)) is strategy
    yield "the optimiser is built in that scope", made_in.get("state") is strategy
    is_chosen = isinstance(strategy.extended._cross_device_ops, tf.distribute.ReductionToOneDevice)
    yield "the strategy uses `ReductionToOneDevice`", is_chosen


@make_replicas.mistake(
    "Without an argument, the strategy takes all GPUs, or one CPU. Which should it?"
)
def chooses_its_own_devices(devices, make_model, make_optimizer):
    return make_replicas(None, make_model, make_optimizer)


@make_replicas.mistake("In which order does the docstring return the model and the optimiser?")
def results_swapped(devices, make_model, make_optimizer):
    strategy, model, optimizer = make_replicas(devices, make_model, make_optimizer)
    return strategy, optimizer, model


@make_replicas.mistake("Your model has only one copy. Which variables does a strategy mirror?")
def model_outside(devices, make_model, make_optimizer):
    model = make_model()
    return make_replicas(devices, lambda: model, make_optimizer)


@make_replicas.mistake(
    "An optimiser has variables too, such as its step counter. Where is it made?"
)
def optimizer_outside(devices, make_model, make_optimizer):
    optimizer = make_optimizer()
    return make_replicas(devices, make_model, lambda: optimizer)


@make_replicas.mistake(
    "Adam's m and v need a copy on each device. Which call makes them, and where?"
)
def never_built(devices, make_model, make_optimizer):
    strategy = tf.distribute.MirroredStrategy(devices)
    with strategy.scope():
        return strategy, make_model(), make_optimizer()


@make_replicas.mistake(
    "With the default all-reduce, the lesson's second strategy would fail. Which argument chooses "
    "another?"
)
def default_reduction(devices, make_model, make_optimizer):
    strategy, model, optimizer = never_built(devices, make_model, make_optimizer)
    with strategy.scope():
        optimizer.build(model.trainable_weights)
    return strategy, model, optimizer


@make_replicas.alternative
def in_two_blocks(devices, make_model, make_optimizer):
    reduction = tf.distribute.ReductionToOneDevice()
    strategy = tf.distribute.MirroredStrategy(devices=devices, cross_device_ops=reduction)
    with strategy.scope():
        optimizer, model = make_optimizer(), make_model()
    with strategy.scope():
        optimizer.build(model.trainable_variables)
    return [strategy, model, optimizer]


@exercise(
    points=3,
    since=2,
    traced={"batch": 2},
    hints=[
        "Count the real tokens of the whole batch first. Then write a function `on_replica()` "
        "inside yours, and give it to `strategy.run`.",
        "`on_replica` is lesson 2's training step, on the rows `[replica::replicas]` of all three "
        "arrays. It returns its part of the loss.",
        "`strategy.run` returns one part for each replica. "
        '`strategy.reduce("sum", parts, axis=None)` adds them.',
    ],
)
def distributed_step(strategy, model, optimizer, part_of_loss, batch):
    """One training step on all replicas, equal to a step on one device with the whole batch.

    Give each row to one replica, and each replica about as many rows. Call the model with
    `training=True`. Do not clip.

    strategy, model, optimizer  from `make_replicas`. `model((source, decoder_input))` gives logits
    part_of_loss                a correct `replica_loss`
    batch                       ((source, decoder_input), target), each [batch, time]; padding is 0
    returns                     the whole batch's mean loss per token, a scalar
    """
    (source, decoder_input), target = batch
    global_tokens = ops.sum(ops.cast(target != 0, "float32"))
    replicas = strategy.num_replicas_in_sync

    def on_replica():
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        my_inputs = source[replica::replicas], decoder_input[replica::replicas]
        my_target = target[replica::replicas]
        with tf.GradientTape() as tape:
            logits = model(my_inputs, training=True)
            losses = ops.sparse_categorical_crossentropy(my_target, logits, from_logits=True)
            loss = part_of_loss(losses, my_target != 0, global_tokens)
        gradients = tape.gradient(loss, model.trainable_weights)
        optimizer.apply(gradients, model.trainable_weights)  # it adds the replicas' gradients
        return loss

    parts = strategy.run(on_replica)
    return strategy.reduce("sum", parts, axis=None)


class TableModel:
    """The logits are rows of one table. It notes which sentences it is called with."""

    def __init__(self, table):
        self.trainable_weights = self.trainable_variables = [keras.Variable(table)]
        self.calls = []
        self.was_training = False

    def __call__(self, inputs, training=False):
        source, decoder_input = inputs
        self.was_training = training
        if tf.executing_eagerly():
            self.calls.append(source[:, 0].numpy().tolist())
        ids = tf.one_hot(source[:, :1], 7) + tf.one_hot(decoder_input, 7)
        return tf.einsum("btv,vw->btw", ids, self.trainable_weights[0].value)


@distributed_step.probe
def _(answer, rng):
    with mock.patch.object(tf.get_logger(), "disabled", True):  # it warns that eager runs are slow
        return until_false(rules_of_the_step(answer, rng))


def rules_of_the_step(answer, rng):
    mask = np.arange(4) < np.array([[4], [1], [3], [2], [4]])
    source = tf.constant([[row, 3] for row in range(1, 6)])
    target = tf.constant(rng.integers(1, 7, (5, 4)) * mask, "int32")
    decoder_input = tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=2)
    table, divisors = normal(rng, 7, 7), []

    alone = TableModel(table)
    with tf.GradientTape() as tape:
        logits = alone((source, decoder_input))
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(target, logits)[mask])
    expected = table - tape.gradient(loss, alone.trainable_weights)[0]

    def part_of_loss(token_losses, mask, global_tokens):
        if tf.executing_eagerly():
            divisors.append(float(global_tokens))
        return replica_loss(token_losses, mask, global_tokens)

    reduction = tf.distribute.ReductionToOneDevice()  # the default needs `CPU:1` to exist
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], reduction)
    with strategy.scope():
        model, optimizer = TableModel(table), keras.optimizers.SGD(1.0)
        optimizer.build(model.trainable_weights)
    result = answer(strategy, model, optimizer, part_of_loss, ((source, decoder_input), target))
    is_shared = sorted(map(len, model.calls)) == [2, 3] and len(set().union(*model.calls)) == 5
    yield "each replica runs the model on its own half of the rows", is_shared
    yield (
        "the divisor is the number of real tokens in the whole batch",
        set(divisors) <= {mask.sum()},
    )
    yield "it calls the model with `training=True`", model.was_training
    yield "the weights change as on one device", same(model.trainable_weights[0].numpy(), expected)
    yield "it returns one number", isinstance(result, tf.Tensor | float | np.floating)
    yield "that number is the whole batch's loss", same(np.asarray(result), loss)


@distributed_step.mistake(
    "`strategy.run` does not divide a plain tensor: every replica sees all of it. Do you select "
    "rows with the replica's number, inside the function that you give to `strategy.run`?"
)
def all_rows_everywhere(strategy, model, optimizer, part_of_loss, batch):
    doubled = tf.nest.map_structure(lambda ids: tf.repeat(ids, 2, axis=0), batch)
    return distributed_step(strategy, model, optimizer, part_of_loss, doubled)


@distributed_step.mistake(
    "Every part must divide by the same number. Do you count in the whole target, without padding?"
)
def divides_by_its_own_tokens(strategy, model, optimizer, part_of_loss, batch):
    def own_mean(losses, mask, global_tokens):
        return part_of_loss(losses, mask, ops.sum(ops.cast(mask, "float32")))

    return distributed_step(strategy, model, optimizer, own_mean, batch)


@distributed_step.mistake(
    "`optimizer.apply` already adds the replicas' gradients. Do you add or scale them too? If not, "
    "check the loss: does it use `from_logits=True`, and this replica's mask?"
)
def adds_the_gradients_twice(strategy, model, optimizer, part_of_loss, batch):
    def apply(gradients, weights):
        optimizer.apply(tf.distribute.get_replica_context().all_reduce("sum", gradients), weights)

    return distributed_step(strategy, model, SimpleNamespace(apply=apply), part_of_loss, batch)


@distributed_step.mistake("Dropout would be off. How does the model know that it is being trained?")
def not_training(strategy, model, *others):
    loss = distributed_step(strategy, model, *others)
    model.was_training = False
    return loss


@distributed_step.mistake("`strategy.run` gives one value for each replica. Which call joins them?")
def not_reduced(strategy, *others):
    loss = distributed_step(strategy, *others)
    return strategy.run(lambda: loss / 2)


@distributed_step.mistake(
    "Each part is already divided by all the tokens. Is the whole their mean?"
)
def mean_of_the_parts(strategy, *others):
    return distributed_step(strategy, *others) / strategy.num_replicas_in_sync


@distributed_step.alternative
def with_distributed_values(strategy, model, optimizer, part_of_loss, batch):
    def rows_of(context):
        share = tf.shape(batch[1])[0] / context.num_replicas_in_sync
        k = context.replica_id_in_sync_group
        first, last = (tf.cast(tf.round(share * each), "int32") for each in (k, k + 1))
        return tf.nest.map_structure(lambda ids: ids[first:last], batch)

    def on_replica(inputs, target):
        own_tokens = tf.math.count_nonzero(target, dtype=tf.float32)
        tokens = tf.distribute.get_replica_context().all_reduce("sum", own_tokens)
        with tf.GradientTape() as tape:
            logits = model(inputs, training=True)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(target, logits)
            loss = part_of_loss(losses, target > 0, global_tokens=tokens)
        weights = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return loss

    parts = strategy.run(on_replica, strategy.experimental_distribute_values_from_function(rows_of))
    return tf.add_n(strategy.experimental_local_results(parts))


@exercise(
    points=2,
    hints=[
        "Keep a list of the recent versions of the weights. Each turn uses two of them.",
        "The gradient is computed at an old version, but it is applied to the newest.",
        "With a list cut to its last `staleness + 1` entries, those two are its ends.",
    ],
)
def train_with_stale_gradients(weights, batches, gradient_at, update, staleness):
    """Make one update per batch, each with a gradient taken at the weights of some updates ago.

    weights      the first weights; they stand in until there are old enough ones
    gradient_at  `gradient_at(weights, batch)` gives a gradient
    update       `update(weights, gradient)` gives new weights, and leaves the old ones intact
    staleness    how many updates ago: 0 is ordinary training
    returns      the final weights
    """
    versions = [weights]
    for batch in batches:
        gradient = gradient_at(versions[0], batch)
        versions = [*versions, update(versions[-1], gradient)][-(staleness + 1) :]
    return versions[-1]


@train_with_stale_gradients.probe
def _(answer, rng):
    first, batches = rng.normal(size=4), list(rng.normal(size=(8, 4)))

    def final(staleness):
        return answer(first, batches, lambda w, b: w - b, lambda w, g: w - 0.4 * g, staleness)

    return {f"the final weights at staleness {each}": final(each) for each in (2, 0, 5)}


@train_with_stale_gradients.mistake("Staleness changes nothing. At which weights is your gradient?")
def always_fresh(weights, batches, gradient_at, update, staleness):
    return train_with_stale_gradients(weights, batches, gradient_at, update, 0)


@train_with_stale_gradients.mistake(
    "Your gradients are one update too fresh. If the newest version is 0 updates old, how many "
    "versions must you keep?"
)
def too_fresh(weights, batches, gradient_at, update, staleness):
    return train_with_stale_gradients(weights, batches, gradient_at, update, max(staleness - 1, 0))


@train_with_stale_gradients.mistake(
    "Your gradients are one update too old. Try staleness 0 by hand."
)
def too_stale(weights, batches, gradient_at, update, staleness):
    return train_with_stale_gradients(weights, batches, gradient_at, update, staleness + 1)


@train_with_stale_gradients.mistake(
    "Each update removes those made in the meantime. To which weights does the server apply it?"
)
def updates_the_old_weights(weights, batches, gradient_at, update, staleness):
    versions = [weights]
    for batch in batches:
        old = versions[max(0, len(versions) - 1 - staleness)]
        versions.append(update(old, gradient_at(old, batch)))
    return versions[-1]


@train_with_stale_gradients.mistake(
    "Your old weights are renewed only now and then. Should every gradient be equally old?"
)
def refreshed_in_rounds(weights, batches, gradient_at, update, staleness):
    for t, batch in enumerate(batches):
        if t % (staleness + 1) == 0:
            old = weights
        weights = update(weights, gradient_at(old, batch))
    return weights


@train_with_stale_gradients.mistake(
    "Your first gradients are fresh. Which weights stand in until there are old enough ones?"
)
def fresh_at_first(weights, batches, gradient_at, update, staleness):
    history = [weights]
    for t, batch in enumerate(batches):
        old = history[t - staleness if t >= staleness else t]
        history.append(update(history[t], gradient_at(old, batch)))
    return history[-1]


@train_with_stale_gradients.mistake(
    "Every gradient is taken at the first weights. When do they stop standing in?"
)
def always_the_first(weights, batches, gradient_at, update, staleness):
    return too_stale(weights, batches, gradient_at, update, len(batches) if staleness else -1)


@train_with_stale_gradients.alternative
def with_every_version(weights, batches, gradient_at, update, staleness):
    history = [weights]
    for t, batch in enumerate(batches):
        history.append(update(history[t], gradient_at(history[max(0, t - staleness)], batch)))
    return history[-1]
