"""Exercises of lesson 14: Adam, a training loop, schedules, a guard, and two other optimisers."""

from types import SimpleNamespace

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq.course import exercise
from seq2seq.course.model_probes import same, until_false


def tensor(values):
    return ops.convert_to_tensor(values, "float32")


@exercise(
    points=2,
    since=3,
    traced={},
    banned=["Adam"],
    hints=[
        "Five lines: the new m, the new v, their two corrected copies, and the new weight.",
        "The corrected copies are only for this step. Return `m` and `v` without the correction.",
        "`m_hat = m / (1 - beta_1**t)`. Add `epsilon` after you take `ops.sqrt`.",
    ],
)
def adam_update(weight, gradient, m, v, t, rate, beta_1=0.9, beta_2=0.98, epsilon=1e-8):
    """One Adam step for one tensor, by the equations above. Do not use Keras's `Adam`.

    weight, gradient  two tensors of the same shape
    m, v              the moving averages so far, also of that shape; zero at first
    t                 a float tensor, 1.0 for the first update
    rate              a float tensor: the learning rate
    returns           (new weight, new m, new v)
    """
    m = beta_1 * m + (1 - beta_1) * gradient
    v = beta_2 * v + (1 - beta_2) * gradient**2
    m_hat = m / (1 - beta_1**t)
    v_hat = v / (1 - beta_2**t)
    return weight - rate * m_hat / (ops.sqrt(v_hat) + epsilon), m, v


@adam_update.probe
def _(answer, rng):
    weight, gradient, m = (tensor(rng.normal(size=(3, 4))) for _ in range(3))
    given = weight, gradient, m, tensor(rng.uniform(0.5, 2, (3, 4))), tensor(rng.integers(3, 7))
    new_weight, new_m, new_v = answer(*given, tensor(0.3))
    return {
        "the new m": new_m,
        "the new v": new_v,
        "the new weight": new_weight,
        "the new weight with other betas": answer(*given, tensor(0.3), 0.6, 0.7)[0],
        "the new weight with an epsilon of 0.5": answer(*given, tensor(0.3), 0.9, 0.98, 0.5)[0],
    }


@adam_update.mistake("m and v are right, but they started at zero. What do the hats correct?")
def not_corrected(weight, gradient, m, v, t, *others):
    return adam_update(weight, gradient, m, v, 1e6, *others)


@adam_update.mistake(
    "You return the corrected averages, so the next step would correct them again. Which ones "
    "does Adam keep?"
)
def keeps_the_hats(weight, gradient, m, v, t, rate, beta_1=0.9, beta_2=0.98, epsilon=1e-8):
    weight, m, v = adam_update(weight, gradient, m, v, t, rate, beta_1, beta_2, epsilon)
    return weight, m / (1 - beta_1**t), v / (1 - beta_2**t)


@adam_update.mistake("Your correction is the same at every step. Where do you use `t`?")
def always_the_first_step(weight, gradient, m, v, t, *others):
    return adam_update(weight, gradient, m, v, 1.0, *others)


@adam_update.mistake("Your correction is one step ahead. What is `t` at the first update?")
def one_step_ahead(weight, gradient, m, v, t, *others):
    return adam_update(weight, gradient, m, v, t + 1, *others)


@adam_update.mistake("Your averages almost forget the past. Is β the share of the old, or the new?")
def shares_swapped(weight, gradient, m, v, t, rate, beta_1=0.9, beta_2=0.98, epsilon=1e-8):
    m = (1 - beta_1) * m + beta_1 * gradient
    v = (1 - beta_2) * v + beta_2 * gradient**2
    return weight - rate * m / (1 - beta_1**t) / (ops.sqrt(v / (1 - beta_2**t)) + epsilon), m, v


@adam_update.mistake("m and v are right. v is an average of squares: what brings it to m's scale?")
def no_root(weight, gradient, m, v, t, rate, beta_1=0.9, beta_2=0.98, epsilon=1e-8):
    _, m, v = adam_update(weight, gradient, m, v, t, rate, beta_1, beta_2)
    return weight - rate * m / (1 - beta_1**t) / (v / (1 - beta_2**t) + epsilon), m, v


@adam_update.mistake("Right until ε is large. Is it inside the square root, or outside?")
def epsilon_inside(weight, gradient, m, v, t, rate, beta_1=0.9, beta_2=0.98, epsilon=1e-8):
    _, m, v = adam_update(weight, gradient, m, v, t, rate, beta_1, beta_2)
    return weight - rate * m / (1 - beta_1**t) / ops.sqrt(v / (1 - beta_2**t) + epsilon), m, v


@adam_update.mistake("Your step raises the loss. Does the gradient point uphill or downhill?")
def uphill(weight, gradient, m, v, t, rate, *others):
    return adam_update(weight, gradient, m, v, t, -rate, *others)


@adam_update.alternative
def with_one_factor(weight, gradient, m, v, t, rate, beta_1=0.9, beta_2=0.98, epsilon=1e-8):
    m, v = m + (gradient - m) * (1 - beta_1), v + (tf.square(gradient) - v) * (1 - beta_2)
    root = tf.sqrt(1 - tf.pow(beta_2, t))
    return weight - rate * root / (1 - tf.pow(beta_1, t)) * m / (tf.sqrt(v) + epsilon * root), m, v


@exercise(
    points=2,
    since=3,
    hints=[
        "`self.states` can be a list with one entry for each weight. That entry is a list with a "
        "`tf.Variable(ops.zeros(shape))` for each of its shapes.",
        "In `apply`, first `self.t.assign_add(1.0)`. Then loop over "
        "`zip(self.weights, gradients, self.states)`.",
        "The rule's results are in the same order as `[weight, *state]`. Zip the two, and call "
        "`variable.assign(value)`.",
    ],
)
class RuleOptimizer:
    """Applies an update rule to all of a model's weights, and holds what the rule remembers."""

    def __init__(self, weights, rule, state_shapes):
        """Make the variables: a step counter, and the state of each weight. All start at zero.

        weights       a list of variables
        rule          like `adam_update`: `rule(weight, gradient, *state, t, rate)` gives
                      (new weight, *new state). `t` must be a float, 1.0 for the first update
        state_shapes  `state_shapes(weight.shape)` gives a list with the shape of each tensor of
                      that weight's state. For Adam it is `[shape, shape]`. It may be empty
        """
        self.weights = weights
        self.rule = rule
        ### BEGIN SOLUTION
        self.t = tf.Variable(0.0)
        self.states = []
        for weight in weights:
            shapes = state_shapes(weight.shape)
            self.states.append([tf.Variable(ops.zeros(shape)) for shape in shapes])
        ### END SOLUTION

    def apply(self, gradients, rate):
        """Take one step, with a gradient for each weight. This must also work in `tf.function`."""
        ### BEGIN SOLUTION
        self.t.assign_add(1.0)
        for weight, gradient, state in zip(self.weights, gradients, self.states, strict=True):
            new_values = self.rule(weight, gradient, *state, self.t, rate)
            for variable, value in zip([weight, *state], new_values, strict=True):
                variable.assign(value)
        ### END SOLUTION

    def reset(self):
        """Set the counter and the states to zero, in the same variables. Leave the weights."""
        ### BEGIN SOLUTION
        self.t.assign(0.0)
        for state in self.states:
            for variable in state:
                variable.assign(ops.zeros(variable.shape))
        ### END SOLUTION


def toy_rule(weight, gradient, total, squares, t, rate):
    """Its two states differ in shape, and its step depends on both of them and on `t`."""
    total = total + gradient
    squares = squares + tf.reduce_sum(gradient**2, axis=0)
    return weight - rate * total * (1.0 + t) / tf.sqrt(1.0 + squares), total, squares


@RuleOptimizer.probe
def _(answer, rng):
    return until_false(rules_of_the_optimizer(answer, rng))


def rules_of_the_optimizer(answer, rng):
    first = [tensor(rng.normal(size=shape)) for shape in [(3, 4), (3, 4), (5, 2)]]
    steps = [[tensor(rng.normal(size=weight.shape)) for weight in first] for _ in range(3)]
    weights, rate, seen = [keras.Variable(weight) for weight in first], tensor(0.3), []

    def rule(weight, gradient, total, squares, t, rate):
        if tf.executing_eagerly():
            seen.append((float(t), bool(np.any(total) or np.any(squares))))
        return toy_rule(weight, gradient, total, squares, t, rate)

    def trains_rightly(apply):
        """Whether three steps from the first weights end where they should."""
        expected = [(weight, 0.0, 0.0) for weight in first]
        for weight, value in zip(weights, first, strict=True):
            weight.assign(value)
        for t, gradients in enumerate(steps, start=1):
            apply(gradients, rate)
            pairs = zip(expected, gradients, strict=True)
            expected = [toy_rule(old[0], gradient, *old[1:], t, rate) for old, gradient in pairs]
        return all(same(w.numpy(), right[0]) for w, right in zip(weights, expected, strict=True))

    optimizer = answer(weights, rule, lambda shape: [shape, shape[1:]])
    is_right = trains_rightly(optimizer.apply)
    counts, has_history = zip(*seen, strict=True)
    yield "`t` is 1 at the first step, then 2, then 3", counts == (1, 1, 1, 2, 2, 2, 3, 3, 3)
    yield "each weight has its own state, which starts at zero", not any(has_history[:3])
    yield "each step gets the state that the step before returned", all(has_history[3:])
    yield "the weights get the values that the rule returns", is_right
    optimizer.reset()
    yield "after `reset`, the same steps give the same weights", trains_rightly(optimizer.apply)

    optimizer.reset()
    compiled = tf.function(optimizer.apply, autograph=False).get_concrete_function(steps[0], rate)
    yield "`apply` takes the same steps inside `tf.function`", trains_rightly(compiled)
    optimizer.reset()
    yield "`reset` also works after `apply` has been compiled", trains_rightly(compiled)


@RuleOptimizer.mistake("`t` counts steps. Do you add 1 once in each `apply`, before the loop?")
class CountsFromZero(RuleOptimizer.reference):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.t.assign(-1.0)


@RuleOptimizer.mistake(
    "Do you make new variables for every weight, and fill them with zeros? `[x] * 2` makes no copy."
)
class SharesStates(RuleOptimizer.reference):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.states[1] = self.states[0]


@RuleOptimizer.mistake("The rule returns the new state after the new weight. Do you store it?")
class ForgetsTheState(RuleOptimizer.reference):
    def apply(self, gradients, rate):
        self.t.assign_add(1.0)
        for weight, gradient, state in zip(self.weights, gradients, self.states, strict=True):
            weight.assign(self.rule(weight, gradient, *state, self.t, rate)[0])


@RuleOptimizer.mistake(
    "`weight = ...` only changes a Python name. Which method changes the variable? The rule gives "
    "its new value, not the step."
)
class LeavesTheWeights(RuleOptimizer.reference):
    def apply(self, gradients, rate):
        self.weights = [tf.Variable(weight.numpy()) for weight in self.weights]
        super().apply(gradients, rate)


@RuleOptimizer.mistake("Something of the last run remains. Do you reset both `t` and every state?")
class KeepsTheCounter(RuleOptimizer.reference):
    def reset(self):
        for variable in tf.nest.flatten(self.states):
            variable.assign(0 * variable)


@RuleOptimizer.mistake(
    "A graph runs your Python code only once. Are the counter and the states `tf.Variable`s, "
    "which you change with `assign`?"
)
class CountsInPython(RuleOptimizer.reference):
    count = 0.0

    def apply(self, gradients, rate):
        self.t.assign(self.count)
        self.count += 1
        super().apply(gradients, rate)

    def reset(self):
        self.count = 0.0
        super().reset()


@RuleOptimizer.mistake(
    "The graph still uses the old variables. Does `reset` make new ones, or `assign` to the old?"
)
class ResetsWithNewVariables(RuleOptimizer.reference):
    def reset(self):
        self.old_t, self.t = self.t, tf.Variable(0.0)
        super().reset()


@RuleOptimizer.alternative
class WithKerasVariables:
    def __init__(self, weights, rule, state_shapes):
        self.rule, self.next_t = rule, keras.Variable(1.0)
        self.groups = [
            [weight, *(keras.Variable("zeros", shape) for shape in state_shapes(weight.shape))]
            for weight in weights
        ]

    def apply(self, gradients, rate):
        for i, group in enumerate(self.groups):
            results = self.rule(group[0], gradients[i], *group[1:], self.next_t.value, rate)
            for j, result in enumerate(results):
                group[j].assign(result)
        self.next_t.assign(self.next_t + 1)

    def reset(self):
        self.next_t.assign(1.0)
        for variable in (each for group in self.groups for each in group[1:]):
            variable.assign(ops.zeros_like(variable))


@exercise(
    points=2,
    since=3,
    hints=[
        "`for step, batch in enumerate(batches, start=1):` numbers the steps from 1.",
        "Each call of `guard` needs the state that the call before returned. `accept` is a tensor, "
        "but this loop is plain Python, so `if accept:` works.",
        'The rate is `tf.constant(schedule(step), "float32")`. Append the row outside the `if`.',
    ],
)
def guarded_training_loop(gradient_of, optimizer, batches, schedule, guard, guard_state):
    """Take one step for each batch, but skip the update if the guard rejects it.

    gradient_of  `gradient_of(batch)` gives (loss, gradients, norm)
    optimizer    `optimizer.apply(gradients, rate)` updates the weights. Give it the rate as a
                 float32 tensor: with a Python number, it would be traced again at every step
    batches      may be a generator, so take one at a time
    schedule     `schedule(step)` gives the rate, a number. The first batch is step 1, and
                 skipped steps count too
    guard        `guard(guard_state, norm)` gives (new guard_state, accept)
    returns      the log: a list with a dict for every step, also for the skipped ones, such as
                 {"step": 1, "loss": 7.6, "grad_norm": 1.2, "accepted": True}
    """
    log = []
    for step, batch in enumerate(batches, start=1):
        loss, gradients, norm = gradient_of(batch)
        guard_state, accept = guard(guard_state, norm)
        if accept:
            rate = tf.constant(schedule(step), "float32")
            optimizer.apply(gradients, rate)
        row = {"step": step, "loss": float(loss), "grad_norm": float(norm)}
        log.append(row | {"accepted": bool(accept)})
    return log


@guarded_training_loop.probe
def _(answer, rng):
    return until_false(rules_of_the_loop(answer, rng))


def rules_of_the_loop(answer, rng):
    norms = [*rng.uniform(1, 2, 2), 50.0, *rng.uniform(1, 2, 2)]  # the guard rejects step 3
    events, judged, updated, rates = [], [], [], []

    def gradient_of(batch):
        events.append("gradient")
        return tensor(10 - batch), [tensor(batch)], tensor(norms[batch])

    def guard(state, norm):
        judged.append((float(state), float(norm)))
        return state + 1, tf.less(norm, 10)

    def apply(gradients, rate):
        events.append("update")
        updated.append(int(gradients[0]))
        rates.append(rate)

    optimizer = SimpleNamespace(apply=apply)
    log = answer(gradient_of, optimizer, iter(range(5)), lambda t: t / 8, guard, tensor(20))
    states, seen_norms = np.reshape(judged, (-1, 2)).T
    yield "the guard gets each step's norm, once", same(seen_norms, np.array(norms))
    yield "the guard gets the state that it last returned", list(states) == [20, 21, 22, 23, 24]
    yield "only the accepted steps update the weights", updated == [0, 1, 3, 4]
    yield (
        "each update comes before the next gradient",
        events[:3] == ["gradient", "update", "gradient"],
    )
    yield (
        "the rates are those of steps 1, 2, 4 and 5",
        [8 * float(r) for r in rates] == [1, 2, 4, 5],
    )
    is_tensor = all(tf.is_tensor(rate) and rate.dtype == tf.float32 for rate in rates)
    yield "each rate is a float32 tensor", is_tensor
    yield "the log has a row for every step", len(log) == 5
    expected = [[t, 11 - t, norms[t - 1], t != 3] for t in range(1, 6)]
    keys = ["step", "loss", "grad_norm", "accepted"]
    rows = [[float(row.get(key, np.nan)) for key in keys] for row in log]
    yield "each row has the four values of its step", same(np.array(rows), np.array(expected))


@guarded_training_loop.mistake(
    "The guard starts from nothing at every step, so it can never learn. What do you do with the "
    "first of its two results?"
)
def state_not_carried(gradient_of, optimizer, batches, schedule, guard, guard_state):
    def forgetful(state, norm):
        return guard(guard_state, norm)

    return guarded_training_loop(gradient_of, optimizer, batches, schedule, forgetful, guard_state)


@guarded_training_loop.mistake(
    "The guard returns a pair, and a pair is always true in an `if`. Which part says whether to "
    "update? Do you continue after a rejected step?"
)
def always_updates(gradient_of, optimizer, batches, schedule, guard, guard_state):
    def accepting(state, norm):
        return guard(state, norm)[0], True

    return guarded_training_loop(gradient_of, optimizer, batches, schedule, accepting, guard_state)


@guarded_training_loop.mistake("What is the number of the first step? Does a skipped step count?")
def steps_from_zero(gradient_of, optimizer, batches, schedule, *guard):
    return guarded_training_loop(gradient_of, optimizer, batches, lambda t: schedule(t - 1), *guard)


@guarded_training_loop.mistake(
    "`tf.function` makes a new graph for every new Python number. How do you make it a tensor?"
)
def python_rate(gradient_of, optimizer, *others):
    plain = SimpleNamespace(apply=lambda gradients, rate: optimizer.apply(gradients, float(rate)))
    return guarded_training_loop(gradient_of, plain, *others)


@guarded_training_loop.mistake(
    "The skipped steps are the ones to look at. Is `append` in the `if`?"
)
def logs_only_accepted(*arguments):
    return [row for row in guarded_training_loop(*arguments) if row["accepted"]]


@guarded_training_loop.mistake(
    "Compare your keys with the docstring's. Is each row a new dict, and is the first step 1?"
)
def one_row_repeated(*arguments):
    log = guarded_training_loop(*arguments)
    return [log[-1]] * len(log)


@guarded_training_loop.alternative
def with_a_counter(gradient_of, optimizer, batches, schedule, guard, guard_state):
    log = []
    for batch in batches:
        loss, gradients, norm = gradient_of(batch)
        guard_state, accept = guard(guard_state, norm)
        log += [{"accepted": accept, "grad_norm": norm, "loss": loss, "step": len(log) + 1}]
        if not accept:
            continue
        optimizer.apply(gradients, ops.convert_to_tensor(schedule(len(log)), "float32"))
    return log


@exercise(
    points=1,
    library=["noam"],
    hints=[
        "There are two curves, one rising and one falling. They cross where step equals warmup.",
        "At every step the rate follows the lower curve. `step ** -0.5` is 1/√step.",
    ],
)
def noam_rate(step, width, warmup):
    """The Transformer's learning rate, as in the equation above.

    step     an int, 1 for the first update
    width    the model's width, d_model
    warmup   the step at which the rate peaks
    returns  a number
    """
    return width**-0.5 * min(step**-0.5, step * warmup**-1.5)


@noam_rate.probe
def _(answer, rng):
    width, warmup = int(rng.integers(32, 600)), int(rng.integers(20, 60))
    steps = [1, warmup // 2, warmup, 4 * warmup]
    rates = [1000 * float(answer(step, width, warmup)) for step in steps]
    return {"1000 × the rate at step 1, mid-warm-up, the peak, and four times as late": rates}


@noam_rate.mistake("Your rate has a dip where the peak should be. Which curve should it follow?")
def maximum(step, width, warmup):
    return width**-0.5 * max(step**-0.5, step * warmup**-1.5)


@noam_rate.mistake("The shape is right, but far too high. Should a wider model step more or less?")
def no_width(step, width, warmup):
    return noam_rate(step, 1, warmup)


@noam_rate.mistake("Your warm-up ends too soon. At which step do your two curves cross?")
def wrong_exponent(step, width, warmup):
    return width**-0.5 * min(step**-0.5, step * warmup**-0.5)


@noam_rate.mistake("You are one step ahead. What number does the first update have already?")
def counts_from_zero(step, width, warmup):
    return noam_rate(step + 1, width, warmup)


@noam_rate.mistake("Your warm-up never ends. Which is computed first, `**` or `/`?")
def exponent_without_brackets(step, width, warmup):
    return width**-0.5 * min(step**-0.5, step * warmup**-3 / 2)


@noam_rate.alternative
def from_the_peak(step, width, warmup):
    peak = 1 / np.sqrt(width * warmup)
    return peak * (step / warmup if step < warmup else np.sqrt(warmup / step))


@exercise(
    points=1,
    library=["rnmt"],
    hints=[
        "Compute the three terms on separate lines: the rise, the plateau and the decay.",
        "The decay's exponent is 0 when n·t = s and -1 when n·t = e. What is the term worth there?",
        "Take the least of the three terms, and then do not let the result fall below one half.",
    ],
)
def rnmt_rate(step, replicas, warmup, decay_start, decay_end, base):
    """RNMT+'s learning rate, as in the equation above. Once decayed to `base / 2`, it stays there.

    step, replicas                  t and n
    warmup, decay_start, decay_end  p, s and e
    base                            the rate that one replica would use
    returns                         a number
    """
    n, t = replicas, step
    rise = 1 + t * (n - 1) / (n * warmup)
    decay = n * (2 * n) ** ((decay_start - n * t) / (decay_end - decay_start))
    return base * max(min(rise, n, decay), 0.5)


@rnmt_rate.probe
def _(answer, rng):
    n, warmup, base = int(rng.integers(3, 9)), int(rng.integers(4, 9)), rng.uniform(0.2, 0.8)
    start, end = 100 * n, 220 * n
    rates = [float(answer(t, n, warmup, start, end, base)) for t in (1, 7, 90, 150, 220, 400)]
    return {
        "the rates at two rising steps, on the plateau, in decay, at its end, and later": rates,
        "the first rate with one replica": float(answer(1, 1, warmup, start, end, base)),
    }


@rnmt_rate.mistake(
    "Right until the decay ends; then your rate goes on falling. What is its lowest value?"
)
def no_floor(step, replicas, warmup, decay_start, decay_end, base):
    exponent = (decay_start - replicas * step) / (decay_end - decay_start)
    rate = rnmt_rate(step, replicas, warmup, decay_start, decay_end, base)
    return rate if exponent >= -1 else base * replicas * (2 * replicas) ** exponent


@rnmt_rate.mistake("Your decay comes late. With n replicas, how much data has step t seen?")
def decay_ignores_replicas(step, replicas, warmup, decay_start, decay_end, base):
    return rnmt_rate(step, replicas, warmup, replicas * decay_start, replicas * decay_end, base)


@rnmt_rate.mistake("Your warm-up is too quick. Should it last p steps, whatever the peak?")
def warmup_ignores_replicas(step, replicas, warmup, decay_start, decay_end, base):
    return rnmt_rate(step, replicas, warmup / replicas, decay_start, decay_end, base)


@rnmt_rate.mistake("Your rate climbs past n times the base. How many terms does the minimum have?")
def no_plateau(step, replicas, warmup, decay_start, decay_end, base):
    n, exponent = replicas, (decay_start - replicas * step) / (decay_end - decay_start)
    return base * max(min(1 + step * (n - 1) / (n * warmup), n * (2 * n) ** exponent), 0.5)


@rnmt_rate.alternative
def phase_by_phase(step, replicas, warmup, decay_start, decay_end, base):
    rise = np.interp(step, [0, replicas * warmup], [1, replicas])
    fall = np.interp(step * replicas, [decay_start, decay_end], np.log([replicas, 0.5]))
    return base * min(rise, np.exp(fall))


@exercise(
    points=3,
    optional_since=3,
    traced={},
    library=["adafactor_step"],
    banned=["Adafactor"],
    hints=[
        "Take the five lines of the table in order, and give each a variable.",
        "There is one number per row, so the row means are taken *along* axis 1.",
        "`r[:, None] * c[None, :]` is the outer product. RMS(x) is `ops.sqrt(ops.mean(x ** 2))`.",
    ],
)
def adafactor_update(weight, gradient, r, c, t, rate):
    """One Adafactor step for a matrix, by the five lines above. Do not use Keras's `Adafactor`.

    weight, gradient  [rows, columns]; some rows and columns of the gradient may be zero
    r, c              [rows] and [columns]: the moving averages so far, zero at first
    t                 a float tensor, 1.0 for the first update
    rate              a float tensor: ρ, the size of the step relative to the weight
    returns           (new weight, new r, new c)
    """
    beta = 1 - t**-0.8
    squares = ops.square(gradient) + 1e-15
    r = beta * r + (1 - beta) * ops.mean(squares, axis=1)
    c = beta * c + (1 - beta) * ops.mean(squares, axis=0)
    update = gradient / ops.sqrt(r[:, None] * c[None, :] / ops.mean(r))
    update = update / ops.maximum(1.0, ops.sqrt(ops.mean(ops.square(update))))
    scale = ops.maximum(1e-3, ops.sqrt(ops.mean(ops.square(weight))))
    return weight - rate * scale * update, r, c


@adafactor_update.probe
def _(answer, rng):
    weight, gradient = tensor(3 * rng.normal(size=(4, 6))), tensor(rng.normal(size=(4, 6)))
    r, c = tensor(rng.uniform(4, 8, 4)), tensor(rng.uniform(4, 8, 6))
    t, rate = tensor(rng.integers(5, 10)), tensor(0.3)
    new_weight, new_r, new_c = answer(weight, gradient, r, c, t, rate)
    silent = gradient * tensor([[1], [0], [1], [1]]) * tensor([1, 1, 0, 1, 1, 1])
    return {
        "the new r": new_r,
        "the new c": new_c,
        "the new weight": new_weight,
        "the new weight after a gradient far above the recent ones": answer(
            weight, 50 * gradient, r, c, t, rate
        )[0],
        "1000 × the new weight, if it was zero": 1000
        * np.asarray(answer(0 * weight, gradient, r, c, t, rate)[0]),
        "the first step, if a row and a column of the gradient are zero": answer(
            weight, silent, 0 * r, 0 * c, tensor(1), rate
        )[0],
    }


def rms(x):
    return np.sqrt(np.mean(np.square(x)))


def adafactor_with(
    weight, gradient, r, c, t, rate, *, tiny=1e-15, total=np.mean, limit=1.0, scale=None
):
    """Adafactor in NumPy, with an argument for each common mistake."""
    weight, gradient, r, c = (np.asarray(each, float) for each in (weight, gradient, r, c))
    fresh = float(t) ** -0.8
    r = r + fresh * ((gradient**2 + tiny).mean(axis=1) - r)
    c = c + fresh * ((gradient**2 + tiny).mean(axis=0) - c)
    update = gradient * np.sqrt(total(r) / np.outer(r, c))
    scale = max(1e-3, rms(weight)) if scale is None else scale
    return weight - float(rate) * scale * update / max(1, rms(update) / limit), r, c


@adafactor_update.mistake("r and c are right, but V is not. r·c is a fourth power: what undoes it?")
def not_rescaled(*arguments):
    return adafactor_with(*arguments, total=lambda r: 1.0)


@adafactor_update.mistake(
    "r and c are right, but V is too small. Do you divide by a sum or a mean?"
)
def sum_for_mean(*arguments):
    return adafactor_with(*arguments, total=np.sum)


@adafactor_update.mistake("A sudden large gradient gives too long a step. What limits RMS(U)?")
def not_clipped(*arguments):
    return adafactor_with(*arguments, limit=np.inf)


@adafactor_update.mistake(
    "Your step is the same for large weights as for small. What is ρ a part of?"
)
def absolute_step(*arguments):
    return adafactor_with(*arguments, scale=1.0)


@adafactor_update.mistake(
    "A weight of zero can never move. What is the least that its scale may be?"
)
def stuck_at_zero(weight, *others):
    return adafactor_with(weight, *others, scale=rms(weight))


@adafactor_update.mistake("A row with no gradient gives 0/0. What is added to the squares?")
def divides_by_zero(*arguments):
    return adafactor_with(*arguments, tiny=0.0)


@adafactor_update.mistake("Your averages forget the past. What do the old r and c contribute?")
def no_memory(weight, gradient, r, c, t, rate):
    return adafactor_with(weight, gradient, r, c, 1.0, rate)


@adafactor_update.mistake(
    "Your r and c are too large, by the matrix's sides. Do they follow sums, or means?"
)
def sums_of_squares(weight, gradient, r, c, t, rate):
    rows, columns = weight.shape
    new_weight, r, c = adafactor_with(weight, gradient, r / columns, c / rows, t, rate)
    return new_weight, r * columns, c * rows


@adafactor_update.alternative
def adafactor_in_numpy(weight, gradient, r, c, t, rate):
    return adafactor_with(weight, gradient, r, c, t, rate)


@exercise(
    points=2,
    since=2,
    optional_since=3,
    traced={},
    tolerance=1e-3,
    library=["orthogonalise"],
    hints=[
        "Scale once, before the loop. Inside it, compute X Xᵀ once and use it in both terms.",
        "`@` is the matrix product and `ops.transpose(x)` is Xᵀ. `*` and `**` work entry by entry.",
    ],
)
def newton_schulz(matrix, turns):
    """Move the singular values of `matrix` towards 1, by the two steps above.

    The coefficients are a, b, c = 3.4445, -4.7750, 2.0315.

    matrix   [rows, columns]; either side may be the longer, and it may be all zeros
    turns    a Python int: how often to repeat step 2. With 0, only step 1 is done
    returns  [rows, columns]
    """
    a, b, c = 3.4445, -4.7750, 2.0315
    x = matrix / (ops.sqrt(ops.sum(ops.square(matrix))) + 1e-7)
    for _ in range(turns):
        gram = x @ ops.transpose(x)  # [rows, rows]
        x = a * x + b * (gram @ x) + c * (gram @ gram @ x)
    return x


@newton_schulz.probe
def _(answer, rng):
    wide, tall = tensor(3 * rng.normal(size=(4, 6))), tensor(0.1 * rng.normal(size=(7, 3)))
    five_turns = answer(wide, 5)
    return {
        "the result of no turns": answer(wide, 0),
        "the result of one turn": answer(wide, 1),
        "the result of five turns": five_turns,
        "the result of three turns on a tall matrix": answer(tall, 3),
        "the result for a matrix of zeros": answer(0 * wide, 2),
    }


def polynomial(x, gram, squared):
    return 3.4445 * x + (-4.7750 * gram + 2.0315 * squared) @ x


def iterated(x, turns, turn=lambda x: polynomial(x, x @ x.T, x @ x.T @ x @ x.T)):
    x = np.asarray(x, float)
    with np.errstate(all="ignore"):
        for _ in range(turns):
            x = turn(x)
    return x


@newton_schulz.mistake("Above 1, the polynomial makes a singular value explode. Where is step 1?")
def not_scaled(matrix, turns):
    return iterated(matrix, turns)


@newton_schulz.mistake("Your X starts too large. Is ‖G‖ the root of a mean, or of a sum?")
def scaled_by_rms(matrix, turns):
    return iterated(matrix / (rms(matrix) + 1e-7), turns)


@newton_schulz.mistake("You raise the entries to powers. Which product cubes the singular values?")
def powers_of_entries(matrix, turns):
    start = newton_schulz(matrix, 0)
    return iterated(start, turns, lambda x: 3.4445 * x - 4.7750 * x**3 + 2.0315 * x**5)


@newton_schulz.mistake("The last term is off. Is X Xᵀ squared as a matrix, or entry by entry?")
def gram_squared_by_entry(matrix, turns):
    start = newton_schulz(matrix, 0)
    return iterated(start, turns, lambda x: polynomial(x, x @ x.T, (x @ x.T) ** 2))


@newton_schulz.mistake("One iteration is right, and five are not. X changes each time: does X Xᵀ?")
def gram_computed_once(matrix, turns):
    start = np.asarray(newton_schulz(matrix, 0), float)
    gram = start @ start.T
    return iterated(start, turns, lambda x: polynomial(x, gram, gram @ gram))


@newton_schulz.mistake("A matrix of zeros gives 0/0. What is added to its norm?")
def zero_over_zero(matrix, turns):
    return iterated(matrix / tf.norm(matrix), turns)


@newton_schulz.alternative
def from_the_right(matrix, turns):
    x = matrix / (tf.norm(matrix) + 1e-7)
    for _ in range(turns):
        gram = tf.matmul(x, x, transpose_a=True)
        x = x @ (3.4445 * tf.eye(x.shape[1]) - 4.7750 * gram + 2.0315 * gram @ gram)
    return x


@exercise(
    points=3,
    traced={},
    library=["track_norm"],
    hints=[
        "`m, q, w = ops.unstack(state)`. Judge the step by these old values; update afterwards.",
        "In a graph there is no `if`, `and` or `not` on tensors: use `ops.where`, `&` and `~`.",
        "Compute the moved state whatever the norm, and then choose between it and the old one "
        "with `ops.where(ops.isfinite(norm), ...)`.",
    ],
)
def track_gradient_norm(state, norm, decay):
    """Decide whether to accept a step, and update the tracker, by the five rules above.

    state    [3]: M, Q and W, all zero at first
    norm     a float tensor, which may be infinite or NaN
    decay    a number such as 0.99: the share of the old state that is kept
    returns  (new state [3], accept: a boolean scalar)
    """
    m, q, w = ops.unstack(state)
    x = ops.log1p(norm)
    mean = m / ops.maximum(w, 1e-6)
    deviation = ops.sqrt(ops.maximum(q / ops.maximum(w, 1e-6) - mean**2, 1e-6))
    cap = mean + 4 * deviation
    finite = ops.isfinite(norm)
    accept = finite & ~((x > cap) & (w > 0.75))
    y = ops.minimum(x, cap)
    moved = decay * state + (1 - decay) * ops.stack([y, y**2, ops.ones_like(y)])
    return ops.where(finite, moved, state), accept


@track_gradient_norm.probe
def _(answer, rng):
    mean, deviation = rng.uniform(1.4, 1.8), rng.uniform(0.2, 0.3)

    def step(deviations, weight=0.8):
        state = tensor(weight * np.array([mean, mean**2 + deviation**2, 1]))
        state, accept = answer(state, tensor(np.expm1(mean + deviations * deviation)), 0.9)
        return np.asarray(state), bool(accept)

    usual, high, spike, low, nan, infinite = map(step, [1, 3.8, 4.2, -4.5, np.nan, np.inf])
    return {
        "the state after an ordinary step": usual[0],
        "accepted, at 1, 3.8 and 4.2 deviations above the mean": [usual[1], high[1], spike[1]],
        "accepted, far below the mean": low[1],
        "accepted, for a spike while W is 0.5": step(9, weight=0.5)[1],
        "the state after a spike": step(9)[0],
        "accepted, for NaN and for infinity": [nan[1], infinite[1]],
        "the state after NaN and after infinity": [nan[0], infinite[0]],
        "1000 × the state after the very first step": 1000
        * np.asarray(answer(tensor([0, 0, 0]), tensor(2.0), 0.9)[0]),
    }


def tracker_with(state, norm, decay, *, ready=0.75, capped=True, size=float, check=np.isfinite):
    """The tracker in plain Python, with an argument for each common mistake."""
    state, x = np.asarray(state, float), np.log(1 + float(norm))
    if not check(x):
        return state, False
    mean, mean_square = state[:2] / max(state[2], 1e-6)
    margin = 4 * max(mean_square - mean**2, 1e-6) ** 0.5
    y = min(x, mean + margin) if capped else x
    spike = size(x - mean) > margin and state[2] > ready
    return state + (1 - decay) * (np.array([y, y * y, 1]) - state), not spike


@track_gradient_norm.mistake("You reject steps before there is any history. What does W tell you?")
def no_grace_period(state, norm, decay):
    return tracker_with(state, norm, decay, ready=-1)


@track_gradient_norm.mistake(
    "One spike enters your averages at full size, and would hide the next. What is y?"
)
def learns_the_spike(state, norm, decay):
    return tracker_with(state, norm, decay, capped=False)


@track_gradient_norm.mistake("You reject an unusually small gradient. Can that one do any harm?")
def two_sided(state, norm, decay):
    return tracker_with(state, norm, decay, size=abs)


@track_gradient_norm.mistake("A NaN gets through. What is the value of `nan > cap`?")
def trusts_comparisons(state, norm, decay):
    return tracker_with(state, norm, decay, check=lambda x: True)


@track_gradient_norm.mistake(
    "A rejected step leaves your state as it was. If the norms stayed high, would you ever "
    "accept a step again?"
)
def ignores_rejected(state, norm, decay):
    moved, accept = tracker_with(state, norm, decay)
    return moved if accept else state, accept


@track_gradient_norm.mistake("Your averages jump to the newest value. Which share is `decay`?")
def decay_reversed(state, norm, decay):
    return tracker_with(state, norm, 1 - decay)


@track_gradient_norm.alternative
def with_branches(state, norm, decay):
    return tracker_with(state, norm, decay)


@exercise(
    points=1,
    library=["average_weights"],
    hints=[
        "The arrays of one checkpoint differ in shape. Which arrays have the same shape?",
        "`zip(*checkpoints)` gives, for each weight in turn, its value in every checkpoint.",
    ],
)
def average_checkpoints(checkpoints):
    """The element-wise mean of several checkpoints. Leave the checkpoints as they are.

    checkpoints  a list of results of `model.get_weights()`, each a list of NumPy arrays
    returns      a list of arrays, shaped like one checkpoint
    """
    return [np.mean(versions, axis=0) for versions in zip(*checkpoints, strict=True)]


@average_checkpoints.probe
def _(answer, rng):
    checkpoints = [[rng.normal(size=shape) for shape in [(2, 5), 5, (4, 2)]] for _ in range(4)]

    def copies(checkpoints):
        return [[weight.copy() for weight in weights] for weights in checkpoints]

    given = copies(checkpoints)
    return {
        "the averaged weights": answer(given),
        "the average of three checkpoints": answer(copies(checkpoints[1:])),
        "the checkpoints are unchanged": all(
            np.array_equal(ours, theirs)
            for pair in zip(checkpoints, given, strict=True)
            for ours, theirs in zip(*pair, strict=True)
        ),
    }


@average_checkpoints.mistake("Your weights are several times too large. What follows the sum?")
def summed(checkpoints):
    return [sum(versions) for versions in zip(*checkpoints, strict=True)]


@average_checkpoints.mistake("Each weight has become one number. Over which axis is your mean?")
def no_axis(checkpoints):
    return [np.mean(versions) for versions in zip(*checkpoints, strict=True)]


@average_checkpoints.mistake("The last checkpoint counts for half. Should they not count equally?")
def two_at_a_time(checkpoints):
    mean = checkpoints[0]
    for weights in checkpoints[1:]:
        mean = average_checkpoints([mean, weights])
    return mean


@average_checkpoints.mistake(
    "The mean is right, but a checkpoint has changed. What does `+=` change?"
)
def in_place(checkpoints):
    totals = checkpoints[0]
    for weights in checkpoints[1:]:
        for total, weight in zip(totals, weights, strict=True):
            total += weight
    return [total / len(checkpoints) for total in totals]


@average_checkpoints.mistake(
    "You divide by the number of arrays in a checkpoint. How many did you add up?"
)
def wrong_count(checkpoints):
    return [total / len(checkpoints[0]) for total in summed(checkpoints)]


@average_checkpoints.alternative
def with_add_n(checkpoints):
    count, size = len(checkpoints), len(checkpoints[0])
    return [tf.add_n([weights[i] for weights in checkpoints]) / count for i in range(size)]
