"""Milestones of project 1: a recurrent translator, its training loop and its searches.

The `probe_*.py` files hold each milestone's probe, known mistakes and alternative. A layer's probe
assigns the layer's weights by name and passes its other parts in, so each is marked by itself.
"""

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq.course import exercise

PAD, BOS, EOS = 0, 2, 3


@exercise(
    points=2,
    hints=[
        'Call `super().__init__()` first. Then `self.add_weight(shape=..., initializer="zeros")` '
        "makes a weight, and `keras.initializers.RandomNormal(stddev=...)` is another initializer.",
        "`ops.take(table, ids, axis=0)` picks rows. The output layer is a product with the "
        "transposed table.",
    ],
)
class TiedEmbedding(keras.layers.Layer):
    """One table that turns ids into vectors, and vectors into logits."""

    def __init__(self, vocab_size, width):
        """Make `self.table` [vocabulary, width] and `self.bias` [vocabulary]."""
        super().__init__()
        self.width = width
        small = keras.initializers.RandomNormal(stddev=width**-0.5)
        self.table = self.add_weight(shape=(vocab_size, width), initializer=small)
        self.bias = self.add_weight(shape=(vocab_size,), initializer="zeros")

    def call(self, ids):
        """int32 [batch, time] -> [batch, time, width]"""
        return ops.take(self.table, ids, axis=0) * self.width**0.5

    def logits(self, x):
        """[batch, time, width] -> [batch, time, vocabulary]"""
        return ops.matmul(x, ops.transpose(self.table)) + self.bias


@exercise(
    points=2,
    banned=["Dropout", "SpatialDropout1D"],
    tolerance=5e-3,
    hints=[
        "Keep a `keras.random.SeedGenerator()` as an attribute, and pass it as `seed=` to "
        "`keras.random.uniform`. It moves on at every draw, in a graph too.",
        "Draw numbers of shape [batch, 1, features], keep where they are at least `rate`, and "
        "cast that to `x.dtype` before you multiply. `ops.shape(x)[0]` is the batch size.",
    ],
)
class SentenceDropout(keras.layers.Layer):
    """Variational dropout: a mask for each sentence, the same at all of its steps.

    Keras's own `Dropout` and `SpatialDropout1D` are banned.
    """

    def __init__(self, rate):
        """`rate` is the chance of dropping a feature, 0 <= rate < 1."""
        super().__init__()
        self.rate = rate
        self.seeds = keras.random.SeedGenerator()

    def call(self, x, training=False):
        """[batch, time, features] -> the same shape"""
        if not training:
            return x
        batch, _, features = ops.shape(x)
        keep = keras.random.uniform((batch, 1, features), seed=self.seeds) >= self.rate
        return x * ops.cast(keep, x.dtype) / (1 - self.rate)


@exercise(
    points=3,
    hints=[
        "Write one method that runs one cell in one direction, and call it twice. It makes the "
        "mask for h, defines a function for one step, and hands that to `tf.scan`.",
        "Scan over `(x, source_mask)`, both with time as their first axis, and carry `(h, c)`. "
        "`reverse=True` reads from the end, and still returns the states in the original order.",
        "At a padded position keep the old state: `ops.where(mask_t[:, None], new_h, h)`, and "
        "likewise c. The backward cell then still holds zeros when it meets the last real token.",
    ],
)
class SourceEncoder(keras.layers.Layer):
    """A bidirectional LSTM with variational dropout."""

    def __init__(self, width, dropout):
        """Make `self.forward` and `self.backward`, each a `keras.layers.LSTMCell(width)`.

        dropout  a `SentenceDropout` layer
        """
        ### BEGIN SOLUTION
        super().__init__()
        self.dropout = dropout
        self.forward, self.backward = keras.layers.LSTMCell(width), keras.layers.LSTMCell(width)
        self.forward.build((None, width))
        self.backward.build((None, width))
        ### END SOLUTION

    def call(self, x, source_mask, training=False):
        """Read the source in both directions.

        x            [batch, source, width], the embedded source
        source_mask  bool [batch, source], False at padding
        returns      the memory, [batch, source, 2 × width]; its values at padding do not matter
        """
        ### BEGIN SOLUTION
        x = self.dropout(x, training=training)
        forward = self.read(self.forward, x, source_mask, training, reverse=False)
        backward = self.read(self.backward, x, source_mask, training, reverse=True)
        return ops.concatenate([forward, backward], axis=-1)

    def read(self, cell, x, source_mask, training, reverse):
        """One direction's h at every position, [batch, source, width]."""
        keep = self.dropout(ops.ones_like(x[:, :1]), training=training)[:, 0]  # [batch, width]

        def advance(state, inputs):
            (h, c), (x_t, mask_t) = state, inputs
            _, (new_h, new_c) = cell(x_t, [h * keep, c])
            return ops.where(mask_t, new_h, h), ops.where(mask_t, new_c, c)

        by_time = ops.swapaxes(x, 0, 1), ops.transpose(source_mask)[:, :, None]
        zeros = ops.zeros_like(x[:, 0])
        h, _ = tf.scan(advance, by_time, (zeros, zeros), reverse=reverse)
        return ops.swapaxes(h, 0, 1)
        ### END SOLUTION


@exercise(
    points=2,
    hints=[
        "There is one query for each sentence and many keys. Give the projected query an axis of "
        "size 1 where the keys have their positions.",
        "Before the softmax, replace padding's scores: `ops.where(source_mask, scores, -1e9)`.",
    ],
)
class SourceAttention(keras.layers.Layer):
    """Additive attention over the encoder's memory."""

    def __init__(self, width):
        """Make `self.W` [width, width], `self.U` [2 × width, width] and `self.v` [width]."""
        super().__init__()
        self.W = self.add_weight(shape=(width, width), initializer="glorot_uniform")
        self.U = self.add_weight(shape=(2 * width, width), initializer="glorot_uniform")
        self.v = self.add_weight(shape=(width,), initializer="glorot_uniform")

    def keys(self, memory):
        """[batch, source, 2 × width] -> [batch, source, width], computed once for a sentence"""
        return ops.matmul(memory, self.U)

    def call(self, query, keys, memory, source_mask):
        """Attend to the source, for one step of the decoder.

        query        [batch, width]
        keys         what `self.keys(memory)` returned
        source_mask  bool [batch, source], False at padding
        returns      the context [batch, 2 × width], and the weights [batch, source]
        """
        hidden = ops.tanh(ops.matmul(query, self.W)[:, None] + keys)  # [batch, source, width]
        scores = ops.sum(hidden * self.v, axis=-1)  # [batch, source]
        weights = ops.softmax(ops.where(source_mask, scores, -1e9))
        return ops.matmul(weights[:, None], memory)[:, 0], weights


@exercise(
    points=4,
    hints=[
        "A dict makes a good state. Three of its entries change (h, c and the last s̃) and three "
        "do not (the keys, the memory and `source_mask`).",
        "`tf.scan` keeps only what you carry. So carry the attention weights too, beside h, c and "
        "s̃, and start them at float zeros of the shape of `source_mask`.",
        "The scan returns every step's values, time first. The outputs and weights are those with "
        "two axes swapped; the new state takes element [-1] of h, c and s̃.",
    ],
)
class TargetDecoder(keras.layers.Layer):
    """An LSTM that steps, attends, and is fed its own last output."""

    def __init__(self, width, attention, dropout):
        """Make `self.bridge` and `self.combine` (`Dense` layers) and `self.cell` (an `LSTMCell`).

        attention  a `SourceAttention` layer
        dropout    a `SentenceDropout` layer
        """
        super().__init__()
        self.attention, self.dropout = attention, dropout
        self.bridge = keras.layers.Dense(width, activation="tanh")
        self.cell = keras.layers.LSTMCell(width)
        self.combine = keras.layers.Dense(width, activation="tanh", use_bias=False)
        self.bridge.build((None, 2 * width))
        self.cell.build((None, 2 * width))
        self.combine.build((None, 3 * width))

    def start(self, memory, source_mask):
        """The state before the first token: dicts, tuples or lists of batch-first tensors.

        memory       [batch, source, 2 × width]
        source_mask  bool [batch, source], False at padding
        """
        h = self.bridge(memory[:, 0])
        source = (self.attention.keys(memory), memory, source_mask)
        return {"h": h, "c": ops.zeros_like(h), "fed": ops.zeros_like(h), "source": source}

    def call(self, y, state, training=False):
        """Continue from `state`, for one token or many.

        y        [batch, target, width], the embedded tokens
        returns  the outputs [batch, target, width], the attention weights [batch, target, source],
                 and a new state, of the same structure, after the last of these tokens
        """
        y = self.dropout(y, training=training)
        keep = self.dropout(ops.ones_like(y[:, :1]), training=training)[:, 0]  # [batch, width]
        keys, memory, source_mask = state["source"]

        def advance(carried, y_t):
            h, c, fed, _ = carried
            _, (h, c) = self.cell(ops.concatenate([y_t, fed], axis=-1), [h * keep, c])
            context, weights = self.attention(h, keys, memory, source_mask)
            return h, c, self.combine(ops.concatenate([context, h], axis=-1)), weights

        first = (state["h"], state["c"], state["fed"], ops.zeros_like(source_mask, "float32"))
        h, c, fed, weights = tf.scan(advance, ops.swapaxes(y, 0, 1), first)  # [target, batch, ...]
        outputs = self.dropout(ops.swapaxes(fed, 0, 1), training=training)
        state = {**state, "h": h[-1], "c": c[-1], "fed": fed[-1]}
        return outputs, ops.swapaxes(weights, 0, 1), state


@exercise(
    points=2,
    hints=[
        "`call` and `attention_weights` are `initial_state` followed by one call of the decoder. "
        "They differ in which of its results they keep.",
        "`step` gives its tokens a time axis of length 1, and takes that axis off the logits.",
    ],
)
class RecurrentTranslator(keras.Model):
    """The whole model. All ids are int32, padded on the right with `PAD`."""

    def __init__(self, embedding, encoder, decoder):
        """The parts are a `TiedEmbedding`, a `SourceEncoder` and a `TargetDecoder`."""
        super().__init__()
        self.embedding, self.encoder, self.decoder = embedding, encoder, decoder

    def initial_state(self, source, training=False):
        """source [batch, source] -> the decoder's state before its first token"""
        source_mask = ops.not_equal(source, PAD)
        memory = self.encoder(self.embedding(source), source_mask, training=training)
        return self.decoder.start(memory, source_mask)

    def call(self, inputs, training=False):
        """(source, decoder_input [batch, target]) -> logits [batch, target, vocabulary]"""
        source, decoder_input = inputs
        state = self.initial_state(source, training)
        outputs, _, _ = self.decoder(self.embedding(decoder_input), state, training=training)
        return self.embedding.logits(outputs)

    def step(self, token, state):
        """token [batch], state -> logits of the next token [batch, vocabulary], the new state"""
        outputs, _, state = self.decoder(self.embedding(token[:, None]), state)
        return self.embedding.logits(outputs)[:, 0], state

    def attention_weights(self, inputs):
        """(source, decoder_input) -> [batch, target, source]"""
        source, decoder_input = inputs
        return self.decoder(self.embedding(decoder_input), self.initial_state(source))[1]


@exercise(
    points=2,
    hints=[
        "Shuffle the pairs, sort them by length (Python's sort leaves equals in their order), "
        "cut the result into batches, and shuffle the batches.",
        "For the target [7, 8], the decoder reads [BOS, 7, 8] and the labels are [7, 8, EOS]. "
        '`keras.utils.pad_sequences(rows, padding="post")` pads lists to an int32 array.',
    ],
)
def epoch_batches(pairs, batch_size, rng):
    """One epoch: every pair once, in batches of similar length, in a random order.

    pairs       a list of (source ids, target ids), two lists without markers; do not change it
    batch_size  pairs in a batch; one batch may be smaller
    rng         a `np.random.Generator`, the only source of randomness
    returns     a list of (source, decoder_input, labels), each an int32 NumPy array
    """

    def padded(rows):
        return keras.utils.pad_sequences(rows, padding="post", value=PAD)

    shuffled = [pairs[i] for i in rng.permutation(len(pairs))]
    by_length = sorted(shuffled, key=lambda pair: (len(pair[1]), len(pair[0])))
    batches = []
    for first in rng.permutation(range(0, len(pairs), batch_size)):
        sources, targets = zip(*by_length[first : first + batch_size], strict=True)
        source = padded([[*ids, EOS] for ids in sources])
        decoder_input = padded([[BOS, *ids] for ids in targets])
        batches.append((source, decoder_input, padded([[*ids, EOS] for ids in targets])))
    return batches


@exercise(
    points=3,
    hints=[
        "Inside the function, define one step under `@tf.function(input_signature=[ids] * 3)`, "
        "where `ids = tf.TensorSpec([None, None], tf.int32)`. A plain loop then calls it.",
        "`ops.sparse_categorical_crossentropy(labels, logits, from_logits=True)` gives a loss for "
        "each position. Multiply by the mask as floats, sum, and divide by the mask's sum.",
        "`tape.gradient(loss, model.trainable_weights)`, then `tf.clip_by_global_norm`, which "
        "returns two things, then `optimizer.apply(gradients, model.trainable_weights)`.",
    ],
)
def train_translator(model, batches, optimizer, clip_norm):
    """Make one update for each batch, in their order, with a step that is compiled once.

    model      already has its weights; `model((source, decoder_input), training=...)` gives logits
    batches    an iterable of (source, decoder_input, labels), which can be read only once
    optimizer  a Keras optimizer
    clip_norm  the largest global norm of the gradients that the optimizer may be given
    returns    a list of floats: each batch's loss, from before its update
    """

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32)] * 3, autograph=False)
    def update(source, decoder_input, labels):
        target_mask = ops.cast(labels != PAD, "float32")  # [batch, target]
        with tf.GradientTape() as tape:
            logits = model((source, decoder_input), training=True)
            losses = ops.sparse_categorical_crossentropy(labels, logits, from_logits=True)
            loss = ops.sum(losses * target_mask) / ops.sum(target_mask)
        gradients = tape.gradient(loss, model.trainable_weights)
        gradients, _ = tf.clip_by_global_norm(gradients, clip_norm)
        optimizer.apply(gradients, model.trainable_weights)
        return loss

    return [float(update(*batch)) for batch in batches]


@exercise(
    points=2,
    library=["greedy_search", "Searcher"],
    hints=[
        "Keep a boolean for each row: has it written `EOS`? Step all rows until all have.",
        "Let the finished rows write whatever they like, and cut each row at its first `EOS` "
        "afterwards. A row that ran out of steps has none.",
    ],
)
def batched_greedy(model, source, max_length):
    """Translate a batch, taking the likeliest token at every step.

    model       has `initial_state` and `step`; call `step` once a step, for the whole batch
    source      int32 tensor [batch, source]
    max_length  the most steps to take; stop sooner if every sentence has ended
    returns     a list of ids for each sentence, without `BOS`, `EOS` or anything after it
    """
    state, token = model.initial_state(source), np.full(len(source), BOS, "int32")
    written, ended = [], np.zeros(len(source), bool)
    while len(written) < max_length and not ended.all():
        logits, state = model.step(tf.constant(token), state)
        token = np.argmax(logits, axis=-1).astype("int32")
        written.append(token)
        ended |= token == EOS
    rows = np.transpose(written).tolist()
    return [row[: row.index(EOS)] if EOS in row else row for row in rows]


@exercise(
    points=4,
    library=["beam_search", "best_extensions", "Searcher"],
    hints=[
        "Keep scores, lengths and an `ended` flag as [batch, beam], and the tokens so far as "
        "[batch, beam, time]. The model sees batch × beam rows: sentence b's slot k is row "
        "b × beam + k, so `np.repeat` (not `tile`) gives the first rows of the state.",
        "Start the scores at [0, -inf, -inf, ...]. For a hypothesis that has ended, replace its "
        "log-probabilities by -inf, with 0 at `EOS`: it then has one child, of the same score.",
        "Take `tf.math.top_k` of the candidates as [batch, beam × vocabulary]. Then `parent, token "
        "= divmod(index, vocabulary)`. Gather everything by parent: tokens, lengths, flags, state.",
    ],
)
def batched_beam(model, source, beam, max_length, alpha):
    """Translate a batch, keeping the `beam` likeliest hypotheses of each sentence.

    model, source, max_length  as in `batched_greedy`; `step` is again called once a step
    alpha    the winner has the highest log-probability / length ** alpha
    returns  for each sentence, its winner: (ids as in `batched_greedy`, that quotient)
    """
    batch = len(source)
    sentence = np.arange(batch)[:, None]  # with `parent`, it indexes arrays of [batch, beam]
    state, rows = model.initial_state(source), np.repeat(sentence, beam)
    written = np.full((batch, beam, 1), BOS, "int32")
    scores = np.full((batch, beam), -np.inf, "float32")
    scores[:, 0] = 0  # one empty hypothesis, not `beam` copies of it
    lengths, ended = np.zeros((batch, beam), int), np.zeros((batch, beam), bool)

    while written.shape[2] <= max_length and not ended.all():
        state = tf.nest.map_structure(lambda x, rows=rows: tf.gather(x, rows), state)
        logits, state = model.step(tf.constant(written[:, :, -1].ravel()), state)
        log_probs = np.array(tf.nn.log_softmax(logits)).reshape(batch, beam, -1)
        log_probs[ended] = -np.inf
        log_probs[ended, EOS] = 0  # a finished hypothesis can only stay as it is
        best = tf.math.top_k((scores[:, :, None] + log_probs).reshape(batch, -1), beam)
        parent, token = np.divmod(best.indices.numpy(), log_probs.shape[2])  # [batch, beam]
        written = np.concatenate([written[sentence, parent], token[:, :, None]], axis=2)
        lengths = (lengths + ~ended)[sentence, parent]
        scores, ended, rows = best.values.numpy(), token == EOS, (sentence * beam + parent).ravel()

    winners = []
    for hypotheses, quotients in zip(written, scores / lengths**alpha, strict=True):
        ids = hypotheses[quotients.argmax(), 1:].tolist()
        winners.append((ids[: ids.index(EOS)] if EOS in ids else ids, float(quotients.max())))
    return winners


from . import probe_layers, probe_model, probe_search, probe_training  # noqa: E402, F401
