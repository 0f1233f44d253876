"""Exercises of lesson 21: five tools for finding a fault, and five cases to use them on.

The cases at the end are the public draw, as `cases.exercises_text(0)` writes it. An assignment
replaces them with its own (`variants.py`).
"""

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq.course import exercise, toolkit

from .case_checks import declare_checks
from .cases import draw
from .healthy_run import BOS, EOS, PAD, HealthyRun


@exercise(
    points=2,
    traced={},
    hints=[
        "In this order: the tape, the gradients, a copy of the weights, `apply`, and the norms.",
        "`before = [ops.copy(weight) for weight in weights]`. After `apply`, the updates are "
        "`weight - old` for each pair of `zip(weights, before)`.",
    ],
)
def measured_step(loss_of, weights, apply):
    """Take one training step, and measure it. Each norm is global: one number for all tensors.

    loss_of  `loss_of()` runs the model on the batch, and gives the loss
    weights  a list of variables
    apply    `apply(gradients)` is the optimiser's step, which changes the weights
    returns  {"loss": ..., "gradient norm": ..., "update ratio": ...}, three tensors. The ratio
             is the norm of the update, divided by the norm of the weights before the step
    """
    with tf.GradientTape() as tape:
        loss = loss_of()
    gradients = tape.gradient(loss, weights)
    before = [ops.copy(weight) for weight in weights]
    apply(gradients)
    updates = [weight - old for weight, old in zip(weights, before, strict=True)]
    gradient_norm = tf.linalg.global_norm(gradients)
    update_ratio = tf.linalg.global_norm(updates) / tf.linalg.global_norm(before)
    return {"loss": loss, "gradient norm": gradient_norm, "update ratio": update_ratio}


@measured_step.probe
def _(answer, rng):
    weights = [keras.Variable(rng.normal(size=s), dtype="float32") for s in [(3, 4), (5,)]]

    def loss_of():
        return ops.sum(ops.square(weights[0] - 1)) + 3 * ops.sum(ops.sin(weights[1]))

    def apply(gradients):
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.assign_sub(0.4 * ops.tanh(gradient))

    row = answer(loss_of, weights, apply)
    return {
        "the keys": sorted(row),
        "the first weight after the step": weights[0].numpy(),
        **{f"the {name}": row.get(name) for name in ["loss", "gradient norm", "update ratio"]},
    }


def _step_with(name, measure):
    """A step whose result `name` is `measure(gradients, weights before, weights after)`."""

    def step(loss_of, weights, apply):
        before, seen = [weight.numpy() for weight in weights], []
        row = measured_step(loss_of, weights, lambda given: (seen.extend(given), apply(given)))
        return row | {name: measure(seen, before, [weight.numpy() for weight in weights])}

    return step


def _norm(tensors):
    return np.linalg.norm(toolkit.flatten(tensors))


def _updates(before, after):
    return [new - old for old, new in zip(before, after, strict=True)]


@measured_step.mistake("Your update is zero. Did you copy the weights, or only the list of them?")
def no_copy(*given):
    return _step_with("update ratio", lambda *_: 0.0)(*given)


@measured_step.mistake(
    "You divide the gradient's norm by the weights'. With Adam, is the update the gradient?"
)
def gradient_for_update(*given):
    return _step_with("update ratio", lambda g, old, new: _norm(g) / _norm(old))(*given)


@measured_step.mistake("You divide by the norm of the new weights. Which ones does the task name?")
def new_weights(*given):
    return _step_with("update ratio", lambda g, a, b: _norm(_updates(a, b)) / _norm(b))(*given)


@measured_step.mistake("You compare two norms. The update's norm is the norm of a difference.")
def difference_of_norms(*given):
    return _step_with("update ratio", lambda g, a, b: abs(_norm(b) / _norm(a) - 1))(*given)


@measured_step.mistake("You add the tensors' norms. A global norm adds their squares.")
def sum_of_norms(*given):
    return _step_with("gradient norm", lambda g, *_: sum(map(np.linalg.norm, g)))(*given)


@measured_step.alternative
def with_flat_vectors(loss_of, weights, apply):
    def flat(tensors):
        return ops.concatenate([ops.ravel(each) for each in tensors])

    with tf.GradientTape() as tape:
        row = {"loss": loss_of()}
    gradients, old = tape.gradient(row["loss"], weights), flat(weights)
    apply(gradients)
    row["update ratio"] = ops.norm(flat(weights) - old) / ops.norm(old)
    return row | {"gradient norm": ops.norm(flat(gradients))}


@exercise(
    points=1,
    hints=[
        "`[batch] * steps` is the list of batches. Loop over `train(...)` of that list.",
        "Append the loss first. Then `break` if it is below the goal, or not `np.isfinite`.",
    ],
)
def overfit_one_batch(train, batch, steps, goal):
    """Train on one batch again and again, for at most `steps` steps.

    Stop after the first loss that is below `goal`, or that is NaN or infinite.

    train    `train(batches)` starts a new model, takes one step for each batch of the list, and
             yields the result of `measured_step` after each, with floats for the tensors
    returns  the list of the losses, including the one at which you stopped
    """
    losses = []
    for row in train([batch] * steps):
        losses.append(row["loss"])
        if row["loss"] < goal or not np.isfinite(row["loss"]):
            break
    return losses


@overfit_one_batch.probe
def _(answer, rng):
    falling = np.sort(rng.uniform(1, 6, 9))[::-1].tolist()
    steps_taken = []

    def losses(curve, steps, goal):
        def train(batches):
            for batch, loss in zip(batches, curve, strict=False):
                steps_taken.append(batch)
                yield {"loss": loss, "gradient norm": 0.7, "update ratio": 0.01}

        steps_taken.clear()
        return answer(train, ("source", "target"), steps, goal)

    return {
        "the losses if the goal is never reached": losses(falling, 6, 0.5),
        "the losses if step 4 reaches the goal": losses(falling, 8, np.mean(falling[2:4])),
        "the batches that were trained on in that run": list(steps_taken),
        "the losses if step 3 gives NaN": losses([*falling[:2], np.nan, *falling[3:]], 7, 0.5),
        "the losses if step 2 is infinite": losses([falling[0], np.inf, *falling[2:]], 7, 0.5),
    }


@overfit_one_batch.mistake("Your loss never falls. What does each call of `train` start from?")
def starts_again(train, batch, steps, goal):
    return [next(iter(train([batch])))["loss"] for _ in range(steps)]


@overfit_one_batch.mistake("The last loss is missing. Do you stop before you append it?")
def without_the_last(train, batch, steps, goal):
    losses = overfit_one_batch(train, batch, steps, goal)
    return losses if goal <= losses[-1] < np.inf else losses[:-1]


@overfit_one_batch.mistake("You continue after a NaN. Is `nan < goal` true or false?")
def continues_after_nan(train, batch, steps, goal):
    losses = []
    for row in train([batch] * steps):
        losses.append(row["loss"])
        if row["loss"] < goal:
            break
    return losses


@overfit_one_batch.mistake("You take all the steps, and cut the list later. Can you stop sooner?")
def trains_to_the_end(train, batch, steps, goal):
    return overfit_one_batch(lambda batches: list(train(batches)), batch, steps, goal)


@overfit_one_batch.alternative
def with_a_while_loop(train, batch, steps, goal):
    rows = train([batch for _ in range(steps)])
    losses = [next(rows)["loss"]]
    while len(losses) < steps and goal <= losses[-1] < float("inf"):
        losses.append(next(rows)["loss"])
    return np.array(losses)


@exercise(
    points=2,
    hints=[
        "Teacher forcing needs one call, on `BOS` followed by `target[:, :-1]`. Free decoding "
        "starts from a column of `BOS`, and needs one call for each position.",
        "In the loop, take `logits_of(written)[:, -1].argmax(axis=-1)`, and add it to `written` "
        "with `np.column_stack`. At the end, leave out the `BOS`.",
        "With `real = target != PAD`, an accuracy is `np.mean((tokens == target)[real])`.",
    ],
)
def forced_and_free(logits_of, target):
    """The share of the target's real tokens that the model predicts, in two ways.

    With teacher forcing, the decoder reads the target, shifted. In free decoding, it reads its own
    likeliest tokens, and writes exactly `time` of them. Both begin with BOS. Use NumPy.

    logits_of  `logits_of(decoder_input)` gives [batch, length, vocabulary] for [batch, length]
    target     [batch, time], padded with PAD
    returns    (accuracy with teacher forcing, accuracy in free decoding), each from 0 to 1
    """
    written = np.full((len(target), 1), BOS)
    shifted = np.column_stack([written, target[:, :-1]])
    forced = logits_of(shifted).argmax(axis=-1)
    for _ in range(target.shape[1]):
        next_token = logits_of(written)[:, -1].argmax(axis=-1)
        written = np.column_stack([written, next_token])
    free = written[:, 1:]
    real = target != PAD
    forced_accuracy = np.mean(forced[real] == target[real])
    free_accuracy = np.mean(free[real] == target[real])
    return forced_accuracy, free_accuracy


@forced_and_free.probe
def _(answer, rng):
    target = rng.integers(4, 9, (40, 7))
    for row, length in zip(target, rng.integers(2, 7, 40), strict=True):
        row[length], row[length + 1 :] = EOS, PAD
    expected_input = np.insert(target[:, :-1], 0, BOS, axis=1)
    is_hard = rng.random(target.shape) < 0.2

    def logits_of(decoder_input):
        """Wrong after a wrong input, and at hard tokens, unless the row can look ahead."""
        length = np.shape(decoder_input)[1]
        is_lost = np.asarray(decoder_input) != expected_input[:, :length]
        is_wrong = is_lost | is_hard[:, :length]
        is_wrong[:10, :-1] = is_lost[:10, :-1]
        return np.eye(10)[np.where(is_wrong, 9, target[:, :length])]

    forced, free = answer(logits_of, target)
    return {"the accuracy with teacher forcing": forced, "the accuracy in free decoding": free}


def _predictions(logits_of, target):
    written = np.full((len(target), 1), BOS)
    forced = logits_of(np.column_stack([written, target[:, :-1]])).argmax(axis=-1)
    while written.shape[1] <= target.shape[1]:
        written = np.column_stack([written, logits_of(written)[:, -1].argmax(axis=-1)])
    return forced, written[:, 1:]


@forced_and_free.mistake("Your means include the padding. Which positions have a real token?")
def counts_padding(logits_of, target):
    return tuple(np.mean(tokens == target) for tokens in _predictions(logits_of, target))


@forced_and_free.mistake(
    "With teacher forcing, the decoder reads the target itself. Is it shifted?"
)
def not_shifted(logits_of, target):
    forced = logits_of(target).argmax(axis=-1)
    return np.mean((forced == target)[target != PAD]), forced_and_free(logits_of, target)[1]


@forced_and_free.mistake("Your free tokens are one position late. Is `BOS` still among them?")
def keeps_the_start(logits_of, target):
    late = np.insert(_predictions(logits_of, target)[1][:, :-1], 0, BOS, axis=1)
    return forced_and_free(logits_of, target)[0], np.mean((late == target)[target != PAD])


@forced_and_free.mistake("You average the sentences' accuracies. Should each token count equally?")
def mean_of_means(logits_of, target):
    return tuple(
        np.mean(tokens == target, axis=1, where=target != PAD).mean()
        for tokens in _predictions(logits_of, target)
    )


@forced_and_free.alternative
def by_filling_an_array(logits_of, target):
    inputs = np.pad(target, [(0, 0), (1, 0)], constant_values=BOS)
    forced = np.argmax(logits_of(inputs[:, :-1]), -1)
    for t in range(1, inputs.shape[1]):
        inputs[:, t] = np.argmax(logits_of(inputs[:, :t])[:, t - 1], -1)
    return [
        ((x == target) & (target > 0)).sum() / (target > 0).sum() for x in (forced, inputs[:, 1:])
    ]


@exercise(
    points=1,
    hints=[
        "Score all the changes once, before the loop. Then make a new dict for each trial.",
        "`{key: value for key, value in changes.items() if key != name}` leaves out one change.",
    ],
)
def undo_each_change(changes, score):
    """Undo each change alone, while all the others stay. Do not modify `changes`.

    changes  {name: value}: how the failing run differs from the healthy one
    score    `score(some_changes)` trains with such a dict. A higher score is better. It is slow,
             so call it only once for each dict
    returns  {name: the score without that change, minus the score with all the changes}
    """
    with_all = score(changes)
    gains = {}
    for name in changes:
        others = {key: value for key, value in changes.items() if key != name}
        gains[name] = score(others) - with_all
    return gains


@undo_each_change.probe
def _(answer, rng):
    changes = dict(zip(["mask", "rate", "loss", "limit"], rng.uniform(1, 3, 4), strict=True))
    calls = []

    def score(some_changes):
        calls.append(1)
        return 50 - np.prod([*some_changes.values()])

    return {"the gains": answer(changes, score), "the number of calls of `score`": len(calls)}


@undo_each_change.mistake("You try each change alone. The task is to undo it, and keep the others.")
def each_alone(changes, score):
    with_all = score(changes)
    return {name: score({name: value}) - with_all for name, value in changes.items()}


@undo_each_change.mistake("What you undo stays undone. Does each trial start from all the changes?")
def never_put_back(changes, score):
    with_all, items = score(changes), list(changes.items())
    return {name: score(dict(items[n + 1 :])) - with_all for n, name in enumerate(changes)}


@undo_each_change.mistake(
    "Your signs are reversed. If undoing a change helps, is its gain positive?"
)
def reversed_signs(changes, score):
    return {name: -gain for name, gain in undo_each_change(changes, score).items()}


@undo_each_change.mistake("The gains are right. How often do you train with all the changes?")
def scores_all_again(changes, score):
    return {
        name: score({k: v for k, v in changes.items() if k != name}) - score(changes)
        for name in changes
    }


@undo_each_change.alternative
def with_copies(changes, score):
    scores = {}
    for name in changes:
        trial = dict(changes)
        del trial[name]
        scores[name] = score(trial)
    base = score(dict(changes))
    return {name: value - base for name, value in scores.items()}


@exercise(
    points=1,
    hints=[
        "Keep the best loss so far in a variable, which starts at `np.inf`.",
        "Every comparison with NaN is false. So write the test for a stable run, and `break` if "
        "it is `not` true.",
    ],
)
def find_instability(loss_at, rate, tries, margin):
    """Double the learning rate until a run is unstable, with at most `tries` runs.

    A run is unstable if its loss is NaN, or more than `margin` above the best loss so far.

    loss_at  `loss_at(rate)` trains, and gives the final validation loss. It is slow, so call it
             only once for each rate
    rate     the first rate to try
    returns  {rate: loss} for every run, in order, including the unstable one
    """
    losses = {}
    best = np.inf
    for _ in range(tries):
        losses[rate] = loss_at(rate)
        if not losses[rate] <= best + margin:
            break
        best = min(best, losses[rate])
        rate = 2 * rate
    return losses


@find_instability.probe
def _(answer, rng):
    level, calls = rng.uniform(2, 3), []

    def tried(offsets, tries):
        def loss_at(rate):
            calls.append(rate)
            return level + np.interp(np.log2(rate / 0.125), range(len(offsets)), offsets)

        calls.clear()
        return list(answer(loss_at, 0.125, tries, 0.2).items())

    return {
        "(rate, loss) if the loss keeps falling": tried([0.9, 0.6, 0.4, 0.3, 0.2], 3),
        "(rate, loss) if the third run is unstable": tried([0.5, 0.1, 0.9, 1.5, 2], 5),
        "the rates that were trained in that search": list(calls),
        "(rate, loss) if the loss rises slowly": tried([0, 0.15, 0.3, 0.45, 0.6], 5),
        "(rate, loss) if the second loss is NaN": tried([0.5, np.nan, np.nan, np.nan], 4),
    }


def _search_until(is_unstable, loss_at, rate, tries):
    losses = {}
    for rate in rate * 2.0 ** np.arange(tries):  # noqa: B020
        earlier = list(losses.values())
        losses[rate] = loss_at(rate)
        if earlier and is_unstable(losses[rate], earlier):
            break
    return losses


@find_instability.mistake("You compare with the previous loss. Which one does the task name?")
def previous_for_best(loss_at, rate, tries, margin):
    return _search_until(lambda loss, seen: not loss <= seen[-1] + margin, loss_at, rate, tries)


@find_instability.mistake("You continue after a NaN. Is `nan > best + margin` true or false?")
def misses_nan(loss_at, rate, tries, margin):
    return _search_until(lambda loss, seen: loss > min(seen) + margin, loss_at, rate, tries)


@find_instability.mistake("You stop at the smallest rise, which may be noise. Where is `margin`?")
def no_margin(loss_at, rate, tries, margin):
    return find_instability(loss_at, rate, tries, 0)


@find_instability.mistake("The unstable run is missing. Do you stop before you store its loss?")
def without_the_unstable_run(loss_at, rate, tries, margin):
    losses = find_instability(loss_at, rate, tries, margin)
    return losses if len(losses) == tries else dict(list(losses.items())[:-1])


@find_instability.alternative
def with_isnan(loss_at, rate, tries, margin):
    losses = {}
    for each in (rate * 2**n for n in range(tries)):
        loss = losses[each] = loss_at(each)
        if np.isnan(loss) or loss - min(losses.values()) > margin:
            return losses
    return losses


CASE_HINTS = [
    "Read the report before the code. Which numbers and curves differ most from the healthy run's?",
    "Is the accuracy with teacher forcing normal? Then the model has learned. Compare the rows "
    "`target`, `teacher forcing` and `free decoding`, and look at their ends too.",
    "Call one method on a tiny input, such as `run.target_mask(4)` or `run.rate(1, 200)`, for the "
    "case and for `HealthyRun()`. Could that difference cause what the report shows?",
]

# BEGIN CASES


@exercise(points=2, repair=True, hints=CASE_HINTS)
class case_1(HealthyRun):
    """Repair the one part that is wrong, and name the fault."""

    def training_pairs(self, pairs, validation):
        held_out = len(pairs) // 40
        return pairs[held_out:]

    def source_mask(self, source):
        lengths = np.sum(source > PAD, axis=1, keepdims=True)
        return np.arange(source.shape[1]) < lengths

    def loss(self, logits, target):
        logits, target = logits[target > EOS], target[target > EOS]
        losses = ops.sparse_categorical_crossentropy(target, logits, from_logits=True)
        return ops.mean(losses) + 0.002 * ops.mean(ops.square(logits))

    def rate(self, step, steps):
        return 0.008 * min(step / 50, 0.995 ** (step - 50))

    def length_limit(self, source_length):
        return min(source_length + 6, 30)

    def diagnosis(self):
        ### BEGIN SOLUTION
        return "end marker not trained"

    # The repair, which replaces the definition above:
    def loss(self, logits, target):
        logits, target = logits[target >= EOS], target[target >= EOS]
        losses = ops.sparse_categorical_crossentropy(target, logits, from_logits=True)
        return ops.mean(losses) + 0.002 * ops.mean(ops.square(logits))
        ### END SOLUTION


@exercise(points=2, repair=True, hints=CASE_HINTS)
class case_2(HealthyRun):
    """Repair the one part that is wrong, and name the fault."""

    def training_pairs(self, pairs, validation):
        words = {word for french, _ in validation for word in french}
        similar = [pair for pair in validation + pairs if words >= set(pair[0])]
        return pairs + 8 * similar[:150]

    def target_mask(self, length):
        distance = np.arange(1, length + 1)[:, None] - np.arange(length)
        return (distance > 0) & (distance < 9)

    def loss(self, logits, target):
        losses = ops.sparse_categorical_crossentropy(target, logits, from_logits=True)
        return ops.average(losses, weights=np.sign(target) * 0.98 ** np.arange(target.shape[1]))

    def rate(self, step, steps):
        return 0.008 * np.sin(np.pi * step / (steps + 1))

    def next_token(self, logits_of, written):
        logits = logits_of(written, False)[:, -1, EOS:]
        return EOS + logits.argmax(axis=-1)

    def diagnosis(self):
        ### BEGIN SOLUTION
        return "validation leak"

    # The repair, which replaces the definition above:
    def training_pairs(self, pairs, validation):
        words = {word for french, _ in validation for word in french}
        similar = [pair for pair in pairs if words >= set(pair[0])]
        return pairs + 8 * similar[:150]
        ### END SOLUTION


@exercise(points=2, repair=True, hints=CASE_HINTS)
class case_3(HealthyRun):
    """Repair the one part that is wrong, and name the fault."""

    def decoder_input(self, target):
        ids = np.insert(target, 0, BOS, axis=1)
        return ids[:, : target.shape[1]]

    def source_mask(self, source):
        return ~np.isin(source, [PAD, BOS, EOS])

    def loss(self, logits, target):
        losses = ops.sparse_categorical_crossentropy(target, logits, from_logits=True)
        return ops.average(losses, weights=np.where(target == EOS, 1.5, target != PAD))

    peak_rate, warmup = 0.011, 0.45

    def rate(self, step, steps):
        return self.peak_rate * min(step / self.warmup, 1, 2 - 2 * step / steps)

    def length_limit(self, source_length):
        return round(source_length / 0.6)

    def diagnosis(self):
        ### BEGIN SOLUTION
        return "no warm-up"

    # The repair, which replaces the definition above:
    peak_rate, warmup = 0.011, 0.45

    def rate(self, step, steps):
        return self.peak_rate * min(step / steps / self.warmup, 1, 2 - 2 * step / steps)
        ### END SOLUTION


@exercise(points=2, repair=True, hints=CASE_HINTS)
class case_4(HealthyRun):
    """Repair the one part that is wrong, and name the fault."""

    def training_pairs(self, pairs, validation):
        french = [fr for fr, en in pairs if len(fr) < 12]
        english = [en for fr, en in pairs if len(fr) < 12]
        return list(zip(french, english, strict=False))

    def positions(self, length, d_model):
        return 0.8 * toolkit.sinusoids(length + 5, d_model)[5:]

    def loss(self, logits, target):
        uniform = -ops.mean(ops.log_softmax(logits), axis=-1)
        return 0.97 * super().loss(logits, target) + 0.03 * ops.mean(uniform[target != PAD])

    def rate(self, step, steps):
        return 0.06 * min(step**-0.5, step * 60**-1.5)

    def next_token(self, logits_of, written):
        latest = np.argmax(written != PAD, axis=1)
        return logits_of(written, False)[np.arange(len(written)), latest].argmax(axis=-1)

    def diagnosis(self):
        ### BEGIN SOLUTION
        return "reads the wrong position"

    # The repair, which replaces the definition above:
    def next_token(self, logits_of, written):
        latest = np.sum(written != PAD, axis=1) - 1
        return logits_of(written, False)[np.arange(len(written)), latest].argmax(axis=-1)
        ### END SOLUTION


@exercise(points=2, repair=True, hints=CASE_HINTS)
class case_5(HealthyRun):
    """Repair the one part that is wrong, and name the fault."""

    def keep(self, french, english):
        return len(set(english)) > 2 and len(french) < 2 * len(english)

    def positions(self, length, d_model):
        angles = np.outer(np.arange(length) // 100, np.geomspace(1, 100, d_model // 2))
        return np.hstack([np.sin(angles), np.cos(angles)])

    def loss(self, logits, target):
        real = target != PAD
        scores = ops.log_softmax(1.1 * logits)[real]
        return ops.mean(ops.sparse_categorical_crossentropy(target[real], scores, True))

    peak_rate, warmup = 0.009, 0.6

    def next_token(self, logits_of, written):
        logits = logits_of(written, False)[:, -1]
        logits[np.arange(len(written)), written[:, -1]] -= 2
        return logits.argmax(axis=-1)

    def diagnosis(self):
        ### BEGIN SOLUTION
        return "no positions"

    # The repair, which replaces the definition above:
    def positions(self, length, d_model):
        angles = np.outer(np.arange(length) / 100, np.geomspace(1, 100, d_model // 2))
        return np.hstack([np.sin(angles), np.cos(angles)])
        ### END SOLUTION


declare_checks([case_1, case_2, case_3, case_4, case_5], draw(0))
# END CASES
