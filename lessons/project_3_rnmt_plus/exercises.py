"""Milestones of project 3: GNMT, a training loop for several replicas, and the way to RNMT+.

Each is given its parts as arguments, so that a fault in one costs no marks in another.
"""

import keras
import tensorflow as tf
from keras import ops

from seq2seq.course import exercise

from . import mistakes, probes


def declare(milestone, probe, alternative):
    milestone.probe(probe)
    milestone.alternative(alternative)
    for wrong, hint in mistakes.MADE_FROM[alternative].items():
        milestone.mistake(hint)(wrong)


@exercise(
    points=2,
    banned=["LSTMCell", "LSTM"],
    library=["gnmt_lstm_step", "_clipped_lstm"],
    hints=[
        "Make three weights in `__init__`, with `self.add_weight(shape, initializer)`.",
        "One sum gives all four gates, and `ops.split(z, 4, axis=-1)` cuts it into i, f, g, o.",
        "Clip the new c first, and make h from the clipped one. Return `h, [h, c]`.",
    ],
)
class GNMTCell(keras.layers.Layer):
    """GNMT's LSTM cell. Keras's LSTMCell and LSTM are banned.

    It has three weights: W and U, which start random, and b, which starts at 0.
    """

    def __init__(self, inputs, units):
        """Also set `self.state_size = [units, units]`, which `keras.layers.RNN` looks for."""
        super().__init__()
        self.state_size = [units, units]
        self.kernel = self.add_weight((inputs, 4 * units), keras.initializers.VarianceScaling(5.0))
        self.recurrent = self.add_weight((units, 4 * units), "orthogonal")
        self.bias = self.add_weight((4 * units,), "zeros")

    def call(self, x, state):
        """x [batch, inputs] and the state [h, c], each [batch, units], give `h, [h, c]`."""
        h, c = state
        z = ops.matmul(x, self.kernel) + ops.matmul(h, self.recurrent) + self.bias
        i, f, g, o = ops.split(z, 4, axis=-1)
        c = ops.clip(ops.sigmoid(f) * c + ops.sigmoid(i) * ops.tanh(g), -10.0, 10.0)
        h = ops.sigmoid(o) * c
        return h, [h, c]


declare(GNMTCell, probes.probe_cell, mistakes.CellByGates)


@exercise(
    points=3,
    hints=[
        "Write down each layer's input width first. Only layer 2 reads twice the width.",
        "`keras.layers.RNN(cell(inputs, width), return_sequences=True)` is one forward layer. Make "
        "them all in `__init__`, and keep them in attributes.",
        "For the backward half of layer 1: `tf.reverse_sequence(x, lengths, seq_axis=1)`, a "
        "forward layer, and the same reversal again.",
    ],
)
class GNMTEncoder(keras.layers.Layer):
    """One bidirectional layer, then forward ones; residuals from layer 3."""

    def __init__(self, cell, width, depth, dropout):
        """`cell(inputs, units)` makes a new cell. `depth` is 2 or more. `dropout` is a rate."""
        super().__init__()

        def lstm(inputs):
            return keras.layers.RNN(cell(inputs, width), return_sequences=True)

        self.forward, self.backward = lstm(width), lstm(width)
        self.upper = [lstm(2 * width if layer == 2 else width) for layer in range(2, depth + 1)]
        self.dropout = keras.layers.Dropout(dropout)

    def call(self, x, mask, training=False):
        """x [batch, source, width] and mask [batch, source] give memory [batch, source, width]."""
        lengths = ops.sum(ops.cast(mask, "int32"), axis=1)
        backward = self.backward(tf.reverse_sequence(x, lengths, seq_axis=1))
        both = [self.forward(x), tf.reverse_sequence(backward, lengths, seq_axis=1)]
        x = self.dropout(ops.concatenate(both, axis=-1), training=training)
        for layer, lstm in enumerate(self.upper, start=2):
            y = self.dropout(lstm(x), training=training)
            x = x + y if layer >= 3 else y
        return x


declare(GNMTEncoder, probes.probe_encoder, mistakes.GNMTEncoderByScan)


@exercise(
    points=3,
    banned=["AdditiveAttention"],
    library=["MultiHeadAdditiveAttention", "multi_head_additive_weights"],
    hints=[
        "Get one head right first. Then give every tensor a heads axis, just before its last.",
        "A head's slice is contiguous, so reshaping [..., width] to [..., heads, width // heads] "
        "needs no transpose. Keys and values can stay [batch, source, heads, slice].",
        'With that layout the scores are `ops.einsum("bshd,d->bhs", hidden, v)`, and the contexts '
        '`ops.einsum("bhs,bshd->bhd", weights, values)`.',
    ],
)
class AdditiveHeads(keras.layers.Layer):
    """Additive attention with one head or several. Keras's AdditiveAttention is banned.

    It has four weights: Wq, Wk and v, which start random, and the query's b, which starts at 0.
    """

    def __init__(self, width, heads):
        """`heads` divides `width`."""
        super().__init__()
        self.width, self.split = width, (heads, width // heads)
        self.query_kernel = self.add_weight((width, width), "glorot_uniform")
        self.query_bias = self.add_weight((width,), "zeros")
        self.key_kernel = self.add_weight((width, width), "glorot_uniform")
        self.v = self.add_weight((width // heads,), "glorot_uniform")

    def prepare(self, memory, mask):
        """Do the work that is the same at every step, and return it as `source`.

        memory   [batch, source, width]
        mask     [batch, source], True at real tokens
        returns  a tuple of your choosing, of tensors whose first axis is the batch
        """
        shape = (*ops.shape(memory)[:2], *self.split)  # [batch, source, heads, slice]
        keys = ops.reshape(ops.matmul(memory, self.key_kernel), shape)
        return keys, ops.reshape(memory, shape), mask

    def call(self, query, source):
        """query [batch, width] gives context [batch, width], weights [batch, heads, source]."""
        keys, values, mask = source
        query = ops.matmul(query, self.query_kernel) + self.query_bias
        hidden = ops.tanh(ops.reshape(query, (-1, 1, *self.split)) + keys)
        scores = ops.transpose(ops.sum(hidden * self.v, axis=-1), (0, 2, 1))
        weights = tf.nn.softmax(ops.where(mask[:, None, :], scores, -1e9))
        context = ops.einsum("bhs,bshd->bhd", weights, values)
        return ops.reshape(context, (-1, self.width)), weights


declare(AdditiveHeads, probes.probe_attention, mistakes.HeadsFirst)


@exercise(
    points=3,
    hints=[
        "The state needs nothing but each layer's [h, c]: the query is already in it.",
        "Attend once, before any cell runs. Every cell then reads twice the width.",
        "Collect the cells' new states in a new list. Dropout and the residual change only the x "
        "that goes up, never a state.",
    ],
)
class GNMTDecoder(keras.layers.Layer):
    """One step of GNMT's decoder: attend with the bottom layer's last output, then go up."""

    def __init__(self, cell, attention, width, depth, dropout):
        """`cell(inputs, units)` makes a new cell. `attention` is a layer like milestone 3's."""
        super().__init__()
        self.attention, self.width = attention, width
        self.cells = [cell(2 * width, width) for _ in range(depth)]
        self.dropout = keras.layers.Dropout(dropout)

    def start(self, memory, mask):
        """Return `source, state`: what `attention.prepare` gives, and the state before step 1.

        The state is any nest (lists, tuples, dicts) of tensors whose first axis is the batch.
        """
        zeros = ops.zeros((ops.shape(memory)[0], self.width))
        return self.attention.prepare(memory, mask), [[zeros, zeros] for _ in self.cells]

    def call(self, x, source, state, training=False):
        """x [batch, width] is the previous word's embedding. Return `output, weights, state`.

        output   [batch, width], for the softmax
        weights  [batch, heads, source], from attention
        state    the next one, nested just like the old one
        """
        context, weights = self.attention(state[0][0], source)
        states = []
        for layer, (cell, old) in enumerate(zip(self.cells, state, strict=True), start=1):
            h, new = cell(ops.concatenate([x, context], axis=-1), old)
            y = self.dropout(h, training=training)
            x = x + y if layer >= 3 else y
            states.append(new)
        return x, weights, states


declare(GNMTDecoder, probes.probe_decoder, mistakes.GNMTDecoderByDict)


@exercise(
    points=4,
    hints=[
        "Write `initial_state` and `step` first: each is three lines or so. The model's state can "
        "be the decoder's `source, state`, just as `start` returns them.",
        "`call` and `attention_weights` need the same loop. Put it in a method of your own that "
        "returns the outputs and the weights of all the steps.",
        "A `TensorArray` stacks with time first. Outputs go from [target, batch, width] to [batch, "
        "target, width], and weights from [target, batch, heads, source] by (1, 2, 0, 3).",
    ],
)
class DeepTranslator(keras.Model):
    """Embeddings, an encoder, a decoder run over time, and a `Dense` layer that gives logits."""

    def __init__(self, vocab_size, width, encoder, decoder, dropout):
        """`encoder` and `decoder` are layers like those of milestones 2 and 4."""
        ### BEGIN SOLUTION
        super().__init__()
        self.encoder, self.decoder = encoder, decoder
        self.source_embedding = keras.layers.Embedding(
            vocab_size, width, keras.initializers.RandomNormal(stddev=0.3)
        )
        self.target_embedding = keras.layers.Embedding(
            vocab_size, width, keras.initializers.RandomNormal(stddev=0.3)
        )
        self.dropout = keras.layers.Dropout(dropout)
        self.logits = keras.layers.Dense(vocab_size, kernel_initializer="lecun_normal")

    def teacher_force(self, source, decoder_input, training):
        """The decoder's outputs and attention weights at every step, with time first."""
        prepared, state = self.initial_state(source, training)
        words = self.dropout(self.target_embedding(ops.transpose(decoder_input)), training=training)
        length = ops.shape(words)[0]

        def body(t, state, outputs, weights):
            output, attended, state = self.decoder(words[t], prepared, state, training=training)
            return t + 1, state, outputs.write(t, output), weights.write(t, attended)

        first = (0, state, tf.TensorArray("float32", length), tf.TensorArray("float32", length))
        _, _, outputs, weights = tf.while_loop(lambda t, *_: t < length, body, first)
        return outputs.stack(), weights.stack()
        ### END SOLUTION

    def call(self, inputs, training=False):
        """(source, decoder_input), both of ids, give logits [batch, target, vocabulary]."""
        ### BEGIN SOLUTION
        outputs, _ = self.teacher_force(*inputs, training)
        return self.logits(ops.transpose(outputs, (1, 0, 2)))
        ### END SOLUTION

    def attention_weights(self, inputs):
        """(source, decoder_input) give [batch, heads, target, source], with no dropout."""
        ### BEGIN SOLUTION
        _, weights = self.teacher_force(*inputs, training=False)
        return ops.transpose(weights, (1, 2, 0, 3))
        ### END SOLUTION

    def initial_state(self, source, training=False):
        """Encode. Return all that `step` needs, as a nest of tensors with the batch first."""
        ### BEGIN SOLUTION
        words, mask = self.dropout(self.source_embedding(source), training=training), source != 0
        return self.decoder.start(self.encoder(words, mask, training=training), mask)
        ### END SOLUTION

    def step(self, token, state):
        """token [batch] gives logits [batch, vocabulary] and the next state, nested alike."""
        ### BEGIN SOLUTION
        prepared, state = state
        output, _, state = self.decoder(self.target_embedding(token), prepared, state)
        return self.logits(output), (prepared, state)
        ### END SOLUTION


declare(DeepTranslator, probes.probe_translator, mistakes.TranslatorByScan)


@exercise(
    points=4,
    library=["sentence_losses", "token_losses"],
    hints=[
        "Get it right on one device first: the check tries that before two replicas.",
        "Two things cross between replicas: the number of sentences, before the loss, and the "
        "gradients, before the clip.",
        "After the all-reduce, every replica holds the whole gradient, and `optimizer.apply` will "
        "add those copies up. Divide by `context.num_replicas_in_sync` after the clip.",
    ],
)
def replica_update(model, optimizer, source, target, smoothing, max_norm):
    """What each replica runs, so that together they take one device's step on the whole batch.

    model, optimizer     Keras's; both have their variables already
    source, target       this replica's sentences, [sentences, time], as int32 ids that end in the
                         end marker and are padded with 0; replicas may hold different numbers
    smoothing, max_norm  Python numbers
    returns              this replica's share of the loss: the shares add up to the batch's L
    """
    context = tf.distribute.get_replica_context()
    sentences = context.all_reduce("sum", ops.cast(ops.shape(target)[0], "float32"))
    decoder_input = ops.pad(target[:, :-1], [(0, 0), (1, 0)], constant_values=2)
    with tf.GradientTape() as tape:
        log_p = ops.log_softmax(model((source, decoder_input), training=True))
        right = tf.gather(log_p, target, batch_dims=2)  # [sentences, time]
        others = (ops.sum(log_p, axis=-1) - right) / (log_p.shape[-1] - 1)
        losses = -(1 - smoothing) * right - smoothing * others
        share = ops.sum(ops.where(target != 0, losses, 0.0)) / sentences
    gradients = [tf.convert_to_tensor(g) for g in tape.gradient(share, model.trainable_weights)]
    gradients, _ = tf.clip_by_global_norm(context.all_reduce("sum", gradients), max_norm)
    optimizer.apply([g / context.num_replicas_in_sync for g in gradients], model.trainable_weights)
    return share


declare(replica_update, probes.probe_update, mistakes.update_by_labels)


@exercise(
    points=3,
    hints=[
        "Three parts: a `with strategy.scope():` block, a compiled function of one whole batch, "
        "and a plain Python loop that sets the rate and calls it.",
        "The compiled function deals the rows out, calls `strategy.run`, and reduces the result. "
        "Its `input_signature` is two of `tf.TensorSpec([None, None], tf.int32)`.",
        "With n replicas, replica k can take the rows `source[k::n]` and `target[k::n]`.",
    ],
)
def train_mirrored(strategy, make_model, make_optimizer, update, batches, rates):
    """Train a new model under `strategy`, with one step for each batch.

    make_model      `make_model()` gives a model that has its weights already
    make_optimizer  `make_optimizer()` gives a Keras optimizer that is not built yet
    update          `update(model, optimizer, source, target)` is one replica's step, on its own
                    rows; it returns that replica's share of the loss
    batches         a list of (source, target), NumPy int32 arrays whose shapes vary. Every row goes
                    to exactly one replica, and the replicas' numbers of rows differ by at most 1
    rates           a list with the learning rate for each batch
    returns         the model, and a list with the whole loss of each batch
    """
    with strategy.scope():
        model, optimizer = make_model(), make_optimizer()
        optimizer.build(model.trainable_weights)

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32)] * 2, autograph=False)
    def step(source, target):
        def rows_of(context):
            mine = slice(context.replica_id_in_sync_group, None, context.num_replicas_in_sync)
            return source[mine], target[mine]

        rows = strategy.experimental_distribute_values_from_function(rows_of)
        shares = strategy.run(lambda source, target: update(model, optimizer, source, target), rows)
        return strategy.reduce("sum", shares, axis=None)

    losses = []
    for (source, target), rate in zip(batches, rates, strict=True):
        optimizer.learning_rate = rate
        losses.append(float(step(source, target)))
    return model, losses


declare(train_mirrored, probes.probe_loop, mistakes.train_by_slicing)


@exercise(
    points=2,
    tolerance=1e-3,
    banned=["LSTMCell", "LSTM"],
    library=["normalised_lstm_step", "gnmt_lstm_step", "_clipped_lstm"],
    hints=[
        "Only the line that makes z changes: the bias leaves it, and comes back after the gain.",
        "Reshape z to (-1, 4, units), standardise over the last axis, and reshape it back.",
    ],
)
class NormalisedCell(keras.layers.Layer):
    """GNMT's cell with each gate layer-normalised. Keras's LSTMCell and LSTM are banned.

    It has four weights: W and U, which start random, the gain, which starts at 1, and b, at 0.
    """

    def __init__(self, inputs, units):
        """As for `GNMTCell`, with `self.state_size`."""
        super().__init__()
        self.units, self.state_size = units, [units, units]
        self.kernel = self.add_weight((inputs, 4 * units), keras.initializers.VarianceScaling(5.0))
        self.recurrent = self.add_weight((units, 4 * units), "orthogonal")
        self.gain = self.add_weight((4 * units,), "ones")
        self.bias = self.add_weight((4 * units,), "zeros")

    def call(self, x, state):
        """x [batch, inputs] and the state [h, c], each [batch, units], give `h, [h, c]`."""
        h, c = state
        z = ops.matmul(x, self.kernel) + ops.matmul(h, self.recurrent)
        z = ops.reshape(z, (-1, 4, self.units))
        z = z - ops.mean(z, axis=-1, keepdims=True)
        z = z * ops.rsqrt(ops.mean(ops.square(z), axis=-1, keepdims=True) + 1e-8)
        z = ops.reshape(z, (-1, 4 * self.units)) * self.gain + self.bias
        i, f, g, o = ops.split(z, 4, axis=-1)
        c = ops.clip(ops.sigmoid(f) * c + ops.sigmoid(i) * ops.tanh(g), -10.0, 10.0)
        h = ops.sigmoid(o) * c
        return h, [h, c]


declare(NormalisedCell, probes.probe_cell, mistakes.NormalisedByGates)


@exercise(
    points=2,
    hints=[
        "Every layer is milestone 2's layer 1. What is the input width of the second?",
        "The residual adds two tensors of twice the width. Project once, after the last layer.",
    ],
)
class RNMTPlusEncoder(keras.layers.Layer):
    """Bidirectional layers throughout, residuals from layer 3, and a final `Dense` projection."""

    def __init__(self, cell, width, depth, dropout):
        """As for `GNMTEncoder`. Each direction has `width` units."""
        super().__init__()

        def lstms():
            widths = [width] + [2 * width] * (depth - 1)
            return [keras.layers.RNN(cell(each, width), return_sequences=True) for each in widths]

        self.forward, self.backward = lstms(), lstms()
        self.dropout = keras.layers.Dropout(dropout)
        self.projection = keras.layers.Dense(width)

    def call(self, x, mask, training=False):
        """x [batch, source, width] and mask [batch, source] give memory [batch, source, width]."""
        lengths = ops.sum(ops.cast(mask, "int32"), axis=1)

        def reverse(x):
            return tf.reverse_sequence(x, lengths, seq_axis=1)

        pairs = zip(self.forward, self.backward, strict=True)
        for layer, (forward, backward) in enumerate(pairs, start=1):
            y = ops.concatenate([forward(x), reverse(backward(reverse(x)))], axis=-1)
            y = self.dropout(y, training=training)
            x = x + y if layer >= 3 else y
        return self.projection(x)


declare(RNMTPlusEncoder, probes.probe_encoder, mistakes.RNMTPlusEncoderByScan)


@exercise(
    points=3,
    hints=[
        "The bottom layer reads a context that was made a step ago. So what must the state hold?",
        "`start` makes the first context by calling attention with a query of zeros.",
        "Run the bottom cell, attend with its h before dropout, run the others with the new "
        "context, and join the top x to that context.",
    ],
)
class RNMTPlusDecoder(keras.layers.Layer):
    """One step of RNMT+'s decoder. Attention follows the bottom layer, and joins the output."""

    def __init__(self, cell, attention, width, depth, dropout):
        """As for `GNMTDecoder`."""
        super().__init__()
        self.attention, self.width = attention, width
        self.cells = [cell(2 * width, width) for _ in range(depth)]
        self.dropout = keras.layers.Dropout(dropout)

    def start(self, memory, mask):
        """As for `GNMTDecoder`: return `source, state`."""
        source = self.attention.prepare(memory, mask)
        zeros = ops.zeros((ops.shape(memory)[0], self.width))
        context, _ = self.attention(zeros, source)
        return source, (context, [[zeros, zeros] for _ in self.cells])

    def call(self, x, source, state, training=False):
        """As for `GNMTDecoder`, except that the output is [batch, 2 × width]."""
        (context, old_states), states = state, []
        for layer, (cell, old) in enumerate(zip(self.cells, old_states, strict=True), start=1):
            h, new = cell(ops.concatenate([x, context], axis=-1), old)
            if layer == 1:
                context, weights = self.attention(h, source)
            y = self.dropout(h, training=training)
            x = x + y if layer >= 3 else y
            states.append(new)
        return ops.concatenate([x, context], axis=-1), weights, (context, states)


declare(RNMTPlusDecoder, probes.probe_decoder, mistakes.RNMTPlusDecoderByDict)
