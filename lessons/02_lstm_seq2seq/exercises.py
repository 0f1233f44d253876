"""Exercises of lesson 2: an LSTM, a translator made of two of them, and its training."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from seq2seq.course import exercise
from seq2seq.course.model_probes import (
    VOCABULARY,
    embeddings_of,
    runs_in_a_graph,
    same,
    shape,
    token_ids,
    translator_properties,
    until_false,
)


def draw(rng, *shape):
    return tf.constant(rng.normal(size=shape), "float32")


def logistic(x):
    return 1 / (1 + np.exp(-x))


def ragged_mask(rng, time):
    """Four sentences of different lengths, among them a full one and one of a single token."""
    lengths = np.array([rng.integers(2, 4), time, 1, rng.integers(4, time)])
    return np.arange(time) < lengths[:, None]


@exercise(
    points=2,
    traced={"from_input": 1, "from_state": 1, "c": 1},
    banned=["LSTMCell", "LSTM"],
    learns=["from_input", "from_state", "c"],
    hints=[
        "Add the two products, then cut the sum into four: `ops.split(x, 4, axis=-1)`.",
        "The three gates are shares between 0 and 1. The candidate is content, between -1 and 1.",
        "Work out the new `c` first, because the new `h` is read from it. All products are `*`.",
    ],
)
def lstm_step(from_input, from_state, c):
    """One step of an LSTM, without Keras's LSTMCell or LSTM.

    from_input  [batch, 4 × units], x·W + b, as four blocks side by side in the order i, f, g, o
    from_state  [batch, 4 × units], h·U, in the same order
    c           [batch, units], the cell state before this step
    returns     (h, c) after this step, each [batch, units]

    A model learns through this: gradients must reach `from_input`, `from_state` and `c`.
    """
    i, f, g, o = ops.split(from_input + from_state, 4, axis=-1)
    c = ops.sigmoid(f) * c + ops.sigmoid(i) * ops.tanh(g)
    return ops.sigmoid(o) * ops.tanh(c), c


@lstm_step.probe
def _(answer, rng):
    h, c = answer(draw(rng, 3, 20), draw(rng, 3, 20), draw(rng, 3, 5))
    return {
        "the new c": c,
        "the new h": h,
        "h and c for a batch of one": answer(draw(rng, 1, 8), draw(rng, 1, 8), draw(rng, 1, 2)),
    }


@lstm_step.mistake("Both values are right. In which order should they be returned?")
def cell_first(from_input, from_state, c):
    return lstm_step(from_input, from_state, c)[::-1]


@lstm_step.mistake("Your forget gate writes and your input gate forgets. Which block is first?")
def forget_first(from_input, from_state, c):
    i, f, g, o = ops.split(from_input + from_state, 4, axis=-1)
    return lstm_step(ops.concatenate([f, i, g, o], axis=-1), 0.0, c)


@lstm_step.mistake("Your candidate and output gate have changed places. Which block is third?")
def candidate_last(from_input, from_state, c):
    i, f, g, o = ops.split(from_input + from_state, 4, axis=-1)
    return lstm_step(ops.concatenate([i, f, o, g], axis=-1), 0.0, c)


@lstm_step.mistake(
    "Your `c` is right, but `h` knows nothing of this step's word. Which `c` is read?"
)
def reads_old_cell(from_input, from_state, c):
    o = ops.split(from_input + from_state, 4, axis=-1)[3]
    return ops.sigmoid(o) * ops.tanh(c), lstm_step(from_input, from_state, c)[1]


@lstm_step.mistake("Your `c` is right, but it can grow without limit. What keeps `h` within ±1?")
def unsquashed_output(from_input, from_state, c):
    o = ops.split(from_input + from_state, 4, axis=-1)[3]
    c = lstm_step(from_input, from_state, c)[1]
    return ops.sigmoid(o) * c, c


@lstm_step.mistake("Your cell can only be added to. Which function lets the candidate be negative?")
def sigmoid_candidate(from_input, from_state, c):
    i, f, g, o = ops.split(ops.sigmoid(from_input + from_state), 4, axis=-1)
    return o * ops.tanh(f * c + i * g), f * c + i * g


@lstm_step.mistake("Your `h` is right, but the stored cell is squashed too. Where does `tanh` go?")
def squashed_cell(from_input, from_state, c):
    h, c = lstm_step(from_input, from_state, c)
    return h, ops.tanh(c)


@lstm_step.mistake("Your gates see only the current word. Where do you use `from_state`?")
def ignores_state(from_input, from_state, c):
    return lstm_step(from_input, 0.0, c)


@lstm_step.mistake("Your gates can be negative, or above 1. What makes a gate a share?")
def raw_gates(from_input, from_state, c):
    i, f, g, o = ops.split(from_input + from_state, 4, axis=-1)
    return o * ops.tanh(f * c + i * ops.tanh(g)), f * c + i * ops.tanh(g)


@lstm_step.mistake(
    "You add 1 to the forget gate. That is how its bias starts, but where is the bias already?"
)
def forget_bias_again(from_input, from_state, c):
    ones = ops.concatenate([0 * c, ops.ones_like(c), 0 * c, 0 * c], axis=-1)
    return lstm_step(from_input + ones, from_state, c)


@lstm_step.alternative
def lstm_in_numpy(from_input, from_state, c):
    z = np.add(from_input, from_state).reshape(len(c), 4, -1)
    new = logistic(z[:, 1]) * np.asarray(c) + logistic(z[:, 0]) * np.tanh(z[:, 2])
    return logistic(z[:, 3]) * np.tanh(new), new


@exercise(
    points=2,
    traced={"from_input": 1, "from_state": 1, "h": 1},
    optional_since=2,
    banned=["GRUCell", "GRU"],
    learns=["from_input", "from_state", "h"],
    hints=[
        "This time do not add the two products first. Split each of them into three.",
        "For z and r, add the matching blocks. For the candidate, r scales one of them first.",
        "Test your last line in your head: with z = 1 the state must not change.",
    ],
)
def gru_step(from_input, from_state, h):
    """One step of a GRU, without Keras's GRUCell or GRU. An update gate of 1 keeps the old state.

    from_input  [batch, 3 × units], x·W + b, as three blocks side by side in the order z, r, n
    from_state  [batch, 3 × units], h·U, in the same order; r scales only its third block
    h           [batch, units], the state before this step
    returns     [batch, units], the state after it

    A model learns through this: gradients must reach `from_input`, `from_state` and `h`.
    """
    x_z, x_r, x_n = ops.split(from_input, 3, axis=-1)
    h_z, h_r, h_n = ops.split(from_state, 3, axis=-1)
    z, r = ops.sigmoid(x_z + h_z), ops.sigmoid(x_r + h_r)
    return z * h + (1 - z) * ops.tanh(x_n + r * h_n)


@gru_step.probe
def _(answer, rng):
    return {
        "the new h": answer(draw(rng, 2, 15), draw(rng, 2, 15), draw(rng, 2, 5)),
        "the new h for a batch of one": answer(draw(rng, 1, 6), draw(rng, 1, 6), draw(rng, 1, 2)),
    }


def gru_parts(from_input, from_state):
    """The two gates, and the two halves of the candidate."""
    z, r, _ = ops.split(ops.sigmoid(from_input + from_state), 3, axis=-1)
    return z, r, ops.split(from_input, 3, axis=-1)[2], ops.split(from_state, 3, axis=-1)[2]


@gru_step.mistake("Some books write it your way round, but not Keras. What should z = 1 do here?")
def update_reversed(from_input, from_state, h):
    z, r, x_n, h_n = gru_parts(from_input, from_state)
    return (1 - z) * h + z * ops.tanh(x_n + r * h_n)


@gru_step.mistake("Your candidate always sees the whole past. Where do you use the reset gate?")
def no_reset(from_input, from_state, h):
    z, _, x_n, h_n = gru_parts(from_input, from_state)
    return z * h + (1 - z) * ops.tanh(x_n + h_n)


@gru_step.mistake("With r = 0 you lose the current word as well. What alone should be reset?")
def resets_both(from_input, from_state, h):
    z, r, x_n, h_n = gru_parts(from_input, from_state)
    return z * h + (1 - z) * ops.tanh(r * (x_n + h_n))


@gru_step.mistake("You reset `h` itself. Where has the third block of `from_state` gone?")
def resets_raw_state(from_input, from_state, h):
    z, r, x_n, _ = gru_parts(from_input, from_state)
    return z * h + (1 - z) * ops.tanh(x_n + r * h)


@gru_step.mistake("Your two gates do each other's jobs. Which block comes first?")
def reset_first(from_input, from_state, h):
    r, z, x_n, h_n = gru_parts(from_input, from_state)
    return z * h + (1 - z) * ops.tanh(x_n + r * h_n)


@gru_step.mistake(
    "You reset the current word, and keep the past. Which half of the candidate does r scale?"
)
def resets_the_input(from_input, from_state, h):
    return gru_step(from_state, from_input, h)


@gru_step.mistake(
    "The whole past gets into your candidate, whatever r is. Did you add the products too soon?"
)
def added_too_soon(from_input, from_state, h):
    z, r, x_n, h_n = gru_parts(from_input, from_state)
    return z * h + (1 - z) * ops.tanh(x_n + h_n + r * h)


@gru_step.alternative
def gru_in_numpy(from_input, from_state, h):
    x, s = (np.asarray(each).reshape(len(h), 3, -1) for each in (from_input, from_state))
    gates = logistic(x + s)
    candidate = np.tanh(x[:, 2] + gates[:, 1] * s[:, 2])
    return candidate + gates[:, 0] * (np.asarray(h) - candidate)


@exercise(
    points=1,
    optional_since=2,
    traced={},
    learns=["states"],
    hints=[
        "Count the True values in each row. If a row has 3, at which index is the last of them?",
        "`ops.sum(ops.cast(mask, 'int32'), axis=1)` gives the lengths.",
        "`tf.gather(states, index, batch_dims=1)` takes another position from each sentence.",
    ],
)
def final_state(states, mask):
    """Pick each sentence's state at its last real token.

    states   [batch, time, units], the state after every step
    mask     [batch, time], True at real tokens; these come first, and there is at least one
    returns  [batch, units]

    A model learns through this: gradients must reach `states`.
    """
    lengths = ops.sum(ops.cast(mask, "int32"), axis=1)
    return tf.gather(states, lengths - 1, batch_dims=1)


@final_state.probe
def _(answer, rng):
    return {"the final states": answer(draw(rng, 4, 6, 3), tf.constant(ragged_mask(rng, 6)))}


@final_state.mistake(
    "Only the longest sentence is right. What have the others been reading by the last column?"
)
def last_column(states, mask):
    return states[:, -1]


@final_state.mistake("You are one step too far. What is the last index of a list of length 6?")
def index_is_length(states, mask):
    return tf.gather(states, np.sum(mask, axis=1), batch_dims=1)


@final_state.mistake("You take the state after the first padding token. Do indices start at 1?")
def first_padding(states, mask):
    return tf.gather(states, np.sum(mask[:, :-1], axis=1), batch_dims=1)


@final_state.mistake(
    "Each sentence gets the positions of all the sentences. How do you pair row i with index i?"
)
def every_index_for_all(states, mask):
    return tf.gather(states, np.sum(mask, axis=1) - 1, axis=1)


@final_state.mistake("You take the first state. When values tie, which one does `argmax` find?")
def argmax_of_mask(states, mask):
    return tf.gather(states, np.argmax(mask, axis=1), batch_dims=1)


@final_state.mistake("You average the real states. Which single one has read the whole sentence?")
def mean_of_states(states, mask):
    real = ops.cast(mask, "float32")[:, :, None]
    return ops.sum(states * real, axis=1) / ops.sum(real, axis=1)


@final_state.alternative
def final_by_carrying(states, mask):
    state = states[:, 0]
    for t in range(1, states.shape[1]):
        state = ops.where(mask[:, t, None], states[:, t], state)
    return state


@exercise(
    points=2,
    optional_since=2,
    traced={},
    learns=["state"],
    hints=[
        "Loop over `range(targets.shape[1])`, and collect each step's logits in a list.",
        "Two things pass from one round to the next: the state, and the token to read.",
        "Start with `ops.full_like(targets[:, 0], bos_id)`. After step t, the token to read is "
        "`targets[:, t]`. At the end, `ops.stack` the list along the time axis.",
    ],
)
def teacher_forced_decoder(step, state, targets, bos_id):
    """Run a decoder over known targets. It reads `bos_id` first, then each true token in turn.

    step     a function: step(token [batch], state) → (logits [batch, vocabulary], new state)
    state    the decoder's first state; hand it to `step` without looking inside
    targets  [batch, time], integer ids
    returns  [batch, time, vocabulary], where [:, t] is the prediction for targets[:, t]

    A model learns through this: gradients must reach `state`.
    """
    token, outputs = ops.full_like(targets[:, 0], bos_id), []
    for t in range(targets.shape[1]):
        logits, state = step(token, state)
        outputs.append(logits)
        token = targets[:, t]
    return ops.stack(outputs, axis=1)


@teacher_forced_decoder.probe
def _(answer, rng):
    table, recurrent, output = draw(rng, 9, 5), draw(rng, 5, 5) / 2, draw(rng, 5, 9)

    def step(token, state):
        h = tf.tanh(tf.gather(table, token) + state[0] @ recurrent)
        return h @ output, (h,)

    targets = tf.constant(rng.permuted(np.tile(np.arange(3, 9), (3, 1)), axis=1)[:, :4], "int32")
    return {
        "the logits": answer(step, (draw(rng, 3, 5),), targets, 2),
        "the logits when `bos_id` is 1": answer(step, (draw(rng, 1, 5),), targets[:1, :2], 1),
    }


@teacher_forced_decoder.mistake(
    "Each step reads the very token that it should predict, so the model would learn to copy. "
    "What should the first step read?"
)
def reads_the_answer(step, state, targets, bos_id):
    columns = iter(ops.unstack(targets, axis=1))
    return teacher_forced_decoder(lambda _, s: step(next(columns), s), state, targets, bos_id)


@teacher_forced_decoder.mistake(
    "The first step is right, but each later one starts from the first state again. What do you do "
    "with the state that `step` returns?"
)
def state_not_carried(step, state, targets, bos_id):
    return teacher_forced_decoder(lambda token, _: step(token, state), state, targets, bos_id)


@teacher_forced_decoder.mistake(
    "You feed the decoder its own guesses, as in translating. What does teacher forcing feed it?"
)
def feeds_own_guess(step, state, targets, bos_id):
    token, outputs = ops.full_like(targets[:, 0], bos_id), []
    for _ in range(targets.shape[1]):
        logits, state = step(token, state)
        outputs.append(logits)
        token = ops.argmax(logits, axis=-1)
    return ops.stack(outputs, axis=1)


@teacher_forced_decoder.mistake("Every step reads the start marker. When does the token change?")
def token_never_changes(step, state, targets, bos_id):
    return teacher_forced_decoder(step, state, ops.full_like(targets, bos_id), bos_id)


@teacher_forced_decoder.mistake("Time is your first axis. Along which axis do you stack?")
def time_first(step, state, targets, bos_id):
    return ops.transpose(teacher_forced_decoder(step, state, targets, bos_id), (1, 0, 2))


@teacher_forced_decoder.mistake("You are one step short. Which step teaches the model to stop?")
def one_step_short(step, state, targets, bos_id):
    return teacher_forced_decoder(step, state, targets, bos_id)[:, :-1]


@teacher_forced_decoder.mistake("Your first token is always 2. Where do you use `bos_id`?")
def fixed_start(step, state, targets, bos_id):
    return teacher_forced_decoder(step, state, targets, 2)


@teacher_forced_decoder.alternative
def shift_then_step(step, state, targets, bos_id):
    outputs = []
    for token in tf.unstack(tf.pad(targets, [[0, 0], [1, 0]], constant_values=bos_id), axis=1)[:-1]:
        logits, state = step(token, state)
        outputs.append(logits[:, None])
    return tf.concat(outputs, axis=1)


@exercise(
    points=2,
    traced={"logits": 2, "targets": 2, "mask": 2},
    library=["sentence_losses", "token_losses"],
    learns=["logits"],
    hints=[
        "Three steps: a loss for each position, zeros on the padding, then the two reductions.",
        "`ops.sparse_categorical_crossentropy(targets, logits, from_logits=True)` does step 1.",
        "`ops.where(mask, losses, 0.0)` removes padding. Sum over time, then average what is left.",
    ],
)
def sequence_loss(logits, targets, mask):
    """Cross-entropy, summed over each sentence's real tokens and averaged over the sentences.

    logits   [batch, time, vocabulary], scores before the softmax; they may be in the hundreds
    targets  [batch, time], integer ids
    mask     [batch, time], True at real tokens; it alone says what counts
    returns  a scalar, in natural logarithms

    A model learns through this: gradients must reach `logits`.
    """
    losses = ops.sparse_categorical_crossentropy(targets, logits, from_logits=True)
    return ops.mean(ops.sum(ops.where(mask, losses, 0.0), axis=1))


@sequence_loss.probe
def _(answer, rng):
    real, ids = ragged_mask(rng, 6), rng.integers(1, 7, size=(4, 6))
    logits, mask = 2 * draw(rng, 4, 6, 7), tf.constant(real)
    targets = tf.constant(ids * real, "int32")
    return {
        "the loss": answer(logits, targets, mask),
        "the loss when logits are in the hundreds": answer(100 * logits, targets, mask),
        "the loss when the masked ids are not 0": answer(logits, tf.constant(ids, "int32"), mask),
    }


@sequence_loss.mistake("The model is rewarded for predicting padding. Where do you use `mask`?")
def counts_padding(logits, targets, mask):
    return sequence_loss(logits, targets, ops.ones_like(mask))


@sequence_loss.mistake("You score only the padding. What does True mean in `mask`?")
def scores_padding(logits, targets, mask):
    return sequence_loss(logits, targets, ~mask)


@sequence_loss.mistake(
    "That is the mean over real tokens: a fine loss, but another one. What do we divide by here?"
)
def per_token(logits, targets, mask):
    return sequence_loss(logits, targets, mask) * len(mask) / float(np.sum(mask))


@sequence_loss.mistake(
    "Padding adds nothing to your sum, but more of it would still shrink the loss. Over which axes "
    "does your mean run?"
)
def mean_over_all_cells(logits, targets, mask):
    return sequence_loss(logits, targets, mask) / mask.shape[1]


@sequence_loss.mistake("A batch twice as large would double your loss. Which average is missing?")
def summed_over_batch(logits, targets, mask):
    return sequence_loss(logits, targets, mask) * len(mask)


@sequence_loss.mistake("You return one loss for each sentence. How do they become one number?")
def per_sentence(logits, targets, mask):
    return [sequence_loss(logits[i, None], targets[i, None], mask[i, None]) for i in range(4)]


@sequence_loss.mistake("Even a sure answer barely moves your loss. Is the softmax applied twice?")
def double_softmax(logits, targets, mask):
    return sequence_loss(ops.softmax(logits) + 0.0, targets, mask)


@sequence_loss.mistake("Your logits are read as probabilities. What does `from_logits` default to?")
def logits_as_probabilities(logits, targets, mask):
    losses = ops.sparse_categorical_crossentropy(targets, logits)
    return ops.mean(ops.sum(ops.where(mask, losses, 0.0), axis=1))


@sequence_loss.mistake("Your loss is negative, and falls as the model gets worse. Which sign?")
def log_likelihood(logits, targets, mask):
    return -sequence_loss(logits, targets, mask)


@sequence_loss.mistake(
    "Right on small logits, but a tiny probability rounds to 0, and log(0) is infinite. Is there "
    "a function that takes the softmax and the log in one go?"
)
def log_of_softmax(logits, targets, mask):
    losses = -ops.log(tf.gather(ops.softmax(logits), targets, batch_dims=2))
    return ops.mean(ops.sum(ops.where(mask, losses, 0.0), axis=1))


@sequence_loss.mistake("You take id 0 to be the padding. Which argument says what counts?")
def mask_from_ids(logits, targets, mask):
    return sequence_loss(logits, targets, targets != 0)


@sequence_loss.mistake(
    "You average within each sentence, so a long one counts no more. What is done over time?"
)
def mean_of_sentence_means(logits, targets, mask):
    return ops.mean(ops.stack(per_sentence(logits, targets, mask)) / np.sum(mask, 1, "float32"))


@sequence_loss.mistake("You take the logit itself. What turns scores into log-probabilities?")
def no_softmax(logits, targets, mask):
    return -ops.sum(ops.where(mask, tf.gather(logits, targets, batch_dims=2), 0.0)) / len(mask)


@sequence_loss.mistake("Your softmax runs over time. Among what does the model choose at one step?")
def softmax_over_time(logits, targets, mask):
    return no_softmax(ops.log_softmax(logits, axis=1), targets, mask)


@sequence_loss.mistake(
    "Right on small logits, but what you add inside the log caps the loss of a sure, wrong answer. "
    "Is there a function that takes the softmax and the log in one go?"
)
def log_with_epsilon(logits, targets, mask):
    return no_softmax(ops.log(ops.softmax(logits) + 1e-9), targets, mask)


@sequence_loss.alternative
def loss_by_one_hot(logits, targets, mask):
    chosen = tf.one_hot(targets, logits.shape[-1]) * tf.cast(mask, "float32")[:, :, None]
    return -tf.reduce_sum(chosen * tf.nn.log_softmax(logits)) / len(targets)


@exercise(
    points=2,
    since=2,
    banned=["LSTMCell", "LSTM"],
    hints=[
        "Copy the line that makes `self.b`. `W` multiplies `x`, which has `input_size` features. "
        "`U` multiplies `h`, which has `units`. Both give all four blocks at once.",
        "In `call`, unpack `h, c = state`. Compute the two products with `@`, and give them to "
        "`self.step` together with `c`.",
        "Return two things: the new `h`, and then a list that holds the new `h` and the new `c`.",
    ],
)
class SimpleLSTMCell(keras.Layer):
    """The weights of an LSTM, and one step with them. Do not use Keras's LSTMCell or LSTM."""

    def __init__(self, input_size, units, step):
        """Make `self.W` with the initializer "glorot_uniform", and `self.U` with "orthogonal".

        step  a correct `lstm_step`
        """
        super().__init__()
        self.step = step
        self.state_size = [units, units]  # tells Keras the sizes of h and c
        bias = keras.initializers.Constant(np.repeat([0.0, 1.0, 0.0, 0.0], units))  # i, f, g, o
        self.b = self.add_weight(shape=(4 * units,), initializer=bias)
        ### BEGIN SOLUTION
        self.W = self.add_weight(shape=(input_size, 4 * units), initializer="glorot_uniform")
        self.U = self.add_weight(shape=(units, 4 * units), initializer="orthogonal")
        ### END SOLUTION

    def call(self, x, state):
        """x        [batch, input_size], the embedding of one token
        state    [h, c] before this step, each [batch, units]
        returns  the output, which is the new h, and then the new state [h, c]
        """
        ### BEGIN SOLUTION
        h, c = state
        from_input = x @ self.W + self.b
        from_state = h @ self.U
        h, c = self.step(from_input, from_state, c)
        return h, [h, c]
        ### END SOLUTION


@SimpleLSTMCell.probe
def _(answer, rng):
    cell = answer(3, 5, lstm_step.reference)
    matrices = [getattr(cell, name, None) for name in "WU"]
    seen = until_false(rules_of_weights(cell, matrices))
    if not all(seen.values()):
        return seen
    for weight in [*matrices, cell.b]:
        weight.assign(draw(rng, *weight.shape) / 2)
    result = cell.call(draw(rng, 2, 3), [draw(rng, 2, 5), draw(rng, 2, 5)])
    is_nested = len(result) == 2 and isinstance(result[1], list | tuple)
    seen["`call` returns the output, and then a list"] = is_nested
    if not is_nested:
        return seen
    output, (h, c) = result
    return seen | {"the new c": c, "the new h": h, "the output": output}


def rules_of_weights(cell, matrices):
    trained = {id(weight) for weight in cell.trainable_weights}
    yield "`self.W` and `self.U` are trainable weights", trained >= set(map(id, matrices))
    yield "`W` and `U` have the right shapes", list(map(shape, matrices)) == [(3, 20), (5, 20)]
    yield "`W` and `U` start random", all(np.std(matrix) > 0.01 for matrix in matrices)


@SimpleLSTMCell.mistake("An optimiser changes only what `add_weight` made. Do you use those names?")
class ConstantMatrix(SimpleLSTMCell.reference):
    def __init__(self, input_size, units, step):
        super().__init__(input_size, units, step)
        self.W = tf.ones((input_size, 4 * units))


@SimpleLSTMCell.mistake(
    "`x @ W` and `h @ U` must each give all four blocks. How many rows and columns does that need?"
)
class OneBlockOnly(SimpleLSTMCell.reference):
    def __init__(self, input_size, units, step):
        super().__init__(input_size, units, step)
        self.U = self.add_weight(shape=(units, units))


@SimpleLSTMCell.mistake("Units that start equal stay equal. Which initializers does it ask for?")
class StartsAtZero(SimpleLSTMCell.reference):
    def __init__(self, input_size, units, step):
        super().__init__(input_size, units, step)
        self.U.assign(0 * self.U)


@SimpleLSTMCell.mistake("Keras needs the output and the state separately. Which of them holds `h`?")
class ReturnsOnlyTheState(SimpleLSTMCell.reference):
    def call(self, x, state):
        return super().call(x, state)[1]


@SimpleLSTMCell.mistake("Your forget gate would not start open. Where do you use `self.b`?")
class NoBias(SimpleLSTMCell.reference):
    def call(self, x, state):
        h, c = self.step(x @ self.W, state[0] @ self.U, state[1])
        return h, [h, c]


@SimpleLSTMCell.mistake("The bias is added twice. How many of the two products need it?")
class BiasTwice(SimpleLSTMCell.reference):
    def call(self, x, state):
        h, c = self.step(x @ self.W + self.b, state[0] @ self.U + self.b, state[1])
        return h, [h, c]


@SimpleLSTMCell.mistake("The output is right, but the state never changes. Which do you return?")
class ReturnsTheOldState(SimpleLSTMCell.reference):
    def call(self, x, state):
        return super().call(x, state)[0], state


@SimpleLSTMCell.mistake("You read `c` as `h`, and `h` as `c`. In which order is the state?")
class StateSwapped(SimpleLSTMCell.reference):
    def call(self, x, state):
        return super().call(x, state[::-1])


@SimpleLSTMCell.alternative
class CellWithTuples(keras.Layer):
    def __init__(self, input_size, units, step):
        super().__init__()
        self.step = step
        self.U = self.add_weight((units, 4 * units), keras.initializers.Orthogonal())
        self.W = self.add_weight((input_size, 4 * units))
        self.b = self.add_weight((4 * units,), "zeros")

    def call(self, x, state):
        state = self.step(ops.matmul(x, self.W), ops.matmul(state[0], self.U) + self.b, state[1])
        return state[0], state


@exercise(
    points=3,
    since=2,
    hints=[
        "You need five layers: two embeddings, two RNNs and one Dense. Make them in "
        "`__init__`, and keep each on `self`. Use them in `call`.",
        "The encoder has `go_backwards=True` and `return_state=True`. The decoder "
        "must give an output at every step, so it has `return_sequences=True`.",
        "`_, h, c = self.encoder(embedded_source, mask=source != 0)`. Then call the decoder with "
        "`initial_state=[h, c]`.",
    ],
)
class LSTMTranslator(keras.Model):
    """An encoder LSTM reads the source backwards. A decoder LSTM starts from its final state."""

    def __init__(self, vocab_size, units, make_cell):
        """Make the layers. Keep the decoder's `layers.Embedding` in `self.target_embedding`.

        Give both embeddings the initializer `keras.initializers.RandomNormal(stddev=0.5)`.

        units      the size of each embedding, and of each LSTM's h and c
        make_cell  `make_cell()` gives a new LSTM cell of that size. Each RNN needs its own
        """
        super().__init__()
        ### BEGIN SOLUTION
        initializer = keras.initializers.RandomNormal(stddev=0.5)
        self.source_embedding = layers.Embedding(vocab_size, units, initializer)
        self.target_embedding = layers.Embedding(vocab_size, units, initializer)
        self.encoder = layers.RNN(make_cell(), go_backwards=True, return_state=True)
        self.decoder = layers.RNN(make_cell(), return_sequences=True)
        self.to_logits = layers.Dense(vocab_size)
        ### END SOLUTION

    def call(self, inputs):
        """`inputs` is the pair `(source, decoder_input)`.

        source         [batch, source], ids in normal order. Padding is 0, and must change nothing
        decoder_input  [batch, target], ids, already shifted
        returns        logits [batch, target, vocab_size]

        It must run in training, where the batch size and the lengths are not known in advance.
        """
        ### BEGIN SOLUTION
        source, decoder_input = inputs
        x = self.source_embedding(source)  # [batch, source, units]
        _, h, c = self.encoder(x, mask=source != 0)  # h, c: [batch, units]
        y = self.target_embedding(decoder_input)  # [batch, target, units]
        states = self.decoder(y, initial_state=[h, c])  # [batch, target, units]
        return self.to_logits(states)
        ### END SOLUTION


class WatchedCell(keras.Layer):
    """Quicker than an LSTM. It notes the first sentence's state before and after each step."""

    def __init__(self):
        super().__init__()
        self.state_size, self.notes, self.built = [6, 6], Notes(), True

    def call(self, x, state):
        h, c = state
        c = x + 0.5 * (h + c)
        h = tf.tanh(c)
        if tf.executing_eagerly():
            self.notes.states += [np.array(state)[:, 0], np.array([h, c])[:, 0]]
        return h, [h, c]


class Notes:
    """Not a list, because Keras would track one."""

    def __init__(self):
        self.states = []


@LSTMTranslator.probe
def _(answer, rng):
    cells = []

    def make_cell():
        cells.append(WatchedCell())
        return cells[-1]

    return until_false(rules_of_the_translator(answer(VOCABULARY, 6, make_cell), cells))


def rules_of_the_translator(model, cells):
    yield from translator_properties(model)
    yield "the encoder and the decoder each have their own cell", len(cells) == 2

    def states_for(source):
        for cell in cells:
            cell.notes.states.clear()
        logits = model((source, token_ids()[1]))
        return logits, *sorted((cell.notes.states[:] for cell in cells), key=lambda s: s[0].any())

    before, encoder, decoder = states_for(token_ids()[0])
    yield "the decoder starts from the encoder's final h and c", same(decoder[0], encoder[-1])
    _, other, _ = states_for(token_ids()[0] + np.eye(1, 4, dtype="int32"))  # another first word
    yield "the encoder reads the first word last", same(other[-2], encoder[-2])
    yield (
        "both embeddings start with a standard deviation of 0.5",
        min(map(np.std, embeddings_of(model))) > 0.25,
    )
    embedding = getattr(model, "target_embedding", None)
    if is_embedding := isinstance(embedding, layers.Embedding):
        embedding.embeddings.assign_add(np.eye(VOCABULARY, 1, -10, "float32") * np.ones(6))
    is_used = is_embedding and not same(model(token_ids()), before)
    yield "`self.target_embedding` is the `Embedding` layer of the decoder's input", is_used
    yield runs_in_a_graph(model, token_ids())


class Rewired(LSTMTranslator.reference):
    """The solution in parts, so that each mistake can replace one."""

    def first_state(self, source):
        return self.encoder(self.source_embedding(source), mask=source != 0)[1:]

    def decode(self, decoder_input, state):
        return self.decoder(self.target_embedding(decoder_input), initial_state=list(state))

    def call(self, inputs):
        return self.to_logits(self.decode(inputs[1], self.first_state(inputs[0])))


@LSTMTranslator.mistake(
    "The model must give one logit for every token of the vocabulary, at every target position. "
    "Does the decoder return all its steps? How wide is the last layer?"
)
class OnlyTheLastStep(Rewired):
    def call(self, inputs):
        return super().call(inputs)[:, -1]


@LSTMTranslator.mistake("The loss applies a softmax itself. Has your last layer an activation?")
class EndsInSoftmax(Rewired):
    def call(self, inputs):
        return ops.softmax(super().call(inputs))


@LSTMTranslator.mistake(
    "A layer made inside `call` gets new random weights every time. Where should it be made?"
)
class LayerMadeInCall(Rewired):
    def call(self, inputs):
        return layers.Dense(VOCABULARY)(super().call(inputs))


@LSTMTranslator.mistake(
    "The decoder could copy the token that it must predict. Does it read from left to right only?"
)
class DecoderReadsBackwards(Rewired):
    def decode(self, decoder_input, state):
        return super().decode(decoder_input[:, ::-1], state)[:, ::-1]


@LSTMTranslator.mistake(
    "Your model ignores the source. Does the decoder get an `initial_state`? Is the mask True at "
    "real tokens?"
)
class StartsFromZeros(Rewired):
    def first_state(self, source):
        return [0 * part for part in super().first_state(source)]


@LSTMTranslator.mistake("The encoder reads the padding too, and its state changes. Has it a mask?")
class ReadsThePadding(Rewired):
    def first_state(self, source):
        return self.encoder(self.source_embedding(source))[1:]


@LSTMTranslator.mistake("One of your layers has no effect on the logits. Do you call each of them?")
class OneEmbeddingUnused(Rewired):
    def first_state(self, source):
        self.source_embedding(source)
        return self.encoder(self.target_embedding(source), mask=source != 0)[1:]


@LSTMTranslator.mistake("Is `decoder_input` not shifted already? Do you embed it, and all of it?")
class ShiftsAgain(Rewired):
    def decode(self, decoder_input, state):
        shifted = ops.pad(decoder_input[:, :-1], [[0, 0], [1, 0]], constant_values=2)
        return super().decode(shifted, state)


@LSTMTranslator.mistake(
    "Reading French and writing English need different weights. Do you call `make_cell()` once for "
    "each RNN?"
)
class OneCellForBoth(Rewired):
    def __init__(self, vocab_size, units, make_cell):
        cell = make_cell()
        super().__init__(vocab_size, units, lambda: cell)


@LSTMTranslator.mistake("An LSTM's state has two parts. Do you pass on both, in the order h, c?")
class PassesOnlyH(Rewired):
    def first_state(self, source):
        h, _ = super().first_state(source)
        return h, h


@LSTMTranslator.mistake(
    "Your encoder reads from left to right. Has it `go_backwards=True`? If so, did you also "
    "reverse the source, which cancels it?"
)
class ReadsForwards(Rewired):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.encoder.go_backwards = False


@LSTMTranslator.mistake(
    "Keras's default embeddings are tiny, and the encoder learns slowly. Which initializer?"
)
class SmallEmbeddings(Rewired):
    def __init__(self, vocab_size, units, make_cell):
        super().__init__(vocab_size, units, make_cell)
        self.source_embedding = layers.Embedding(vocab_size, units)


@LSTMTranslator.mistake("The lesson will look at the English embeddings. Which name does it need?")
class EmbeddingsSwapped(LSTMTranslator.reference):
    def call(self, inputs):
        _, *state = self.encoder(self.target_embedding(inputs[0]), mask=inputs[0] != 0)
        return self.to_logits(self.decoder(self.source_embedding(inputs[1]), initial_state=state))


@LSTMTranslator.mistake(
    "In training, a tensor has no values yet, and its `.shape` holds None. Do you use NumPy, a "
    "Python loop over time, or `.shape[0]`?"
)
class MaskInNumpy(Rewired):
    def first_state(self, source):
        mask = tf.constant(np.asarray(source) != 0)
        return self.encoder(self.source_embedding(source), mask=mask)[1:]


@LSTMTranslator.alternative
class WithAutomaticMasks(keras.Model):
    def __init__(self, vocab_size, units, make_cell):
        super().__init__()
        large = keras.initializers.RandomUniform(-1, 1)
        self.target_embedding = layers.Embedding(vocab_size, units, large, mask_zero=True)
        options = {"return_sequences": True, "return_state": True}
        self.writer, self.reader = (layers.RNN(make_cell(), **options) for _ in range(2))
        self.head = layers.Dense(vocab_size, use_bias=False)

    def call(self, inputs):
        source, decoder_input = map(self.target_embedding, (inputs[0][:, ::-1], inputs[1]))
        return self.head(self.writer(decoder_input, initial_state=self.reader(source)[1:])[0])


@exercise(
    points=2,
    since=2,
    traced={},
    hints=[
        "Both the model and the loss must run inside `with tf.GradientTape() as tape:`.",
        "After that block, ask the tape for the gradients of the loss with respect to "
        "`model.trainable_weights`. Give the same list of weights to `optimizer.apply`.",
    ],
)
def training_step(model, optimizer, loss_function, inputs, target):
    """Compute the loss of one batch and its gradients, and update the model's weights once.

    model          call it as `model(inputs, training=True)`, which gives the logits
    optimizer      a Keras optimiser
    loss_function  a correct `sequence_loss`
    target         [batch, time], ids; padding is 0
    returns        the loss, as it was before the update
    """
    with tf.GradientTape() as tape:
        logits = model(inputs, training=True)
        loss = loss_function(logits, target, target != 0)
    gradients = tape.gradient(loss, model.trainable_weights)
    optimizer.apply(gradients, model.trainable_weights)
    return loss


class TableOfLogits(keras.Layer):
    """A tiny model. Like one with dropout, it gives other logits in training."""

    def __init__(self, table):
        super().__init__()
        self.table = self.add_weight(table.shape, keras.initializers.Constant(table))

    def call(self, inputs, training=False):
        return ops.take(self.table, inputs[1], axis=0) * (2.0 if training else 1.0)


@training_step.probe
def _(answer, rng):
    model, optimizer = TableOfLogits(rng.normal(size=(4, 5))), keras.optimizers.SGD(0.5)
    ids = tf.constant(rng.integers(4, size=(4, 6)), "int32")
    target = tf.constant(rng.integers(1, 5, size=(4, 6)) * ragged_mask(rng, 6), "int32")
    loss = answer(model, optimizer, sequence_loss.reference, (ids, ids), target)
    return {"the loss": loss, "the weights after the step": model.table.numpy()}


@training_step.mistake("The loss is right, but the model has not changed. Who uses the gradients?")
def never_applied(model, optimizer, loss_function, inputs, target):
    return loss_function(model(inputs, training=True), target, target != 0)


@training_step.mistake("Layers such as dropout would stay switched off. How do you call the model?")
def not_in_training(model, optimizer, loss_function, inputs, target):
    with tf.GradientTape() as tape:
        loss = loss_function(model(inputs), target, target != 0)
    optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
    return loss


@training_step.mistake("Your loss counts only the padding. What does True mean in a mask?")
def mask_inverted(model, optimizer, loss_function, inputs, target):
    return training_step(model, optimizer, lambda x, y, m: loss_function(x, y, ~m), inputs, target)


@training_step.mistake("The mask must match what is predicted. Do you make it from `target`?")
def mask_of_the_input(model, optimizer, loss_function, inputs, target):
    def masked_wrongly(logits, target, mask):
        return loss_function(logits, target, inputs[1] != 0)

    return training_step(model, optimizer, masked_wrongly, inputs, target)


@training_step.mistake("The weights move uphill. Does the optimiser not subtract by itself?")
def gradients_negated(model, optimizer, loss_function, inputs, target):
    return -training_step(model, optimizer, lambda *given: -loss_function(*given), inputs, target)


@training_step.alternative
def step_with_pairs(model, optimizer, loss_function, inputs, target):
    with tf.GradientTape() as tape:
        loss = loss_function(model(inputs, training=True), target, ops.cast(target, "bool"))
    weights = model.trainable_variables
    optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
    return loss
