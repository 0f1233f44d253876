"""Probes and known mistakes of the encoder, the decoder and the whole model."""

import functools

import keras
import tensorflow as tf
from keras import ops

from seq2seq.course import normal

from . import (
    BOS,
    PAD,
    RecurrentTranslator,
    SourceEncoder,
    TargetDecoder,
    TiedEmbedding,
)
from .probing import (
    VOCABULARY,
    WIDTH,
    KnownDropout,
    gradients,
    in_a_graph,
    lstm_weights,
    real_tokens,
    rows_of,
    sentences,
    take_weights,
)

MASK_IN_THE_LOOP = (
    "You call `dropout` at every step, so h gets ever new masks. When should you draw?"
)


# SourceEncoder


@SourceEncoder.probe
def _(answer, rng):
    x, source_mask, dropout = normal(rng, 2, 3, WIDTH), real_tokens([2, 3]), KnownDropout(rng)
    layer = answer(WIDTH, dropout)
    layer(x[:, :1], source_mask[:, :1])
    seen = take_weights(layer, lstm_weights("forward") + lstm_weights("backward"), rng)
    memory, trained = layer(x, source_mask), []
    seen |= {
        "the memory's shape": list(memory.shape),
        "the forward half of a sentence without padding": memory[1, :, :WIDTH],
        "the backward half of a sentence without padding": memory[1, :, WIDTH:],
        "the memory of a padded sentence": memory[0, :2],
    }

    def train():
        trained.append(layer(x, source_mask, training=True)[source_mask])
        return trained[0]

    before = dropout.draws
    slopes = gradients(train, [x], rng)
    draws = dropout.draws - before
    seen |= {
        "the memory in training, at the real tokens": trained[0],
        "the masks are drawn before the time loop": draws
        == dropout.draws_in(lambda: layer(x[:, :1], source_mask[:, :1], training=True)),
        "the gradient that reaches x": slopes,
    }
    return seen | in_a_graph(lambda *inputs: layer(*inputs, training=True), x, source_mask)


@SourceEncoder.mistake(
    "Only padded sentences are wrong. What has the backward cell read when it comes to their "
    "last real token?"
)
class reads_the_padding(SourceEncoder.reference):
    def call(self, x, source_mask, training=False):
        return super().call(x, ops.ones_like(source_mask), training)


@SourceEncoder.mistake("The backward states are in the order of reading. Whose is the first?")
class backward_not_turned_round(SourceEncoder.reference):
    def read(self, cell, x, source_mask, training, reverse):
        h = super().read(cell, x, source_mask, training, reverse)
        return ops.flip(h, axis=1) if reverse else h


@SourceEncoder.mistake("Both cells read from the left. What should position 0 know of the rest?")
class both_forward(SourceEncoder.reference):
    def read(self, cell, x, source_mask, training, reverse):
        return super().read(cell, x, source_mask, training, False)


@SourceEncoder.mistake("Right until training, where h gets no dropout. What does the cell see?")
class no_recurrent_dropout(SourceEncoder.reference):
    def read(self, cell, x, source_mask, training, reverse):
        return super().read(cell, x, source_mask, False, reverse)


@SourceEncoder.mistake(MASK_IN_THE_LOOP)
class encoder_draws_each_step(SourceEncoder.reference):
    def read(self, cell, x, source_mask, training, reverse):
        def redrawn(x_t, state):
            h = self.dropout(state[0][:, None], training=training)[:, 0]
            return cell(x_t, [h, state[1]])

        return super().read(redrawn, x, source_mask, False, reverse)


@SourceEncoder.alternative
class reversed_within_its_length(keras.layers.Layer):
    def __init__(self, width, dropout):
        super().__init__()
        self.forward, self.backward = keras.layers.LSTMCell(width), keras.layers.LSTMCell(width)
        self.dropout = dropout

    def call(self, x, source_mask, training=False):
        lengths = tf.reduce_sum(tf.cast(source_mask, tf.int32), axis=1)
        turn = functools.partial(tf.reverse_sequence, seq_lengths=lengths, seq_axis=1)
        x = self.dropout(x)
        return tf.concat([self.run(self.forward, x), turn(self.run(self.backward, turn(x)))], 2)

    def run(self, cell, x):
        keep = self.dropout(tf.ones_like(x))[:, 0]
        states = tf.scan(
            lambda state, x_t: cell(x_t, [state[0] * keep, state[1]])[1],
            tf.transpose(x, [1, 0, 2]),
            [tf.zeros_like(keep)] * 2,
        )
        return tf.transpose(states[0], [1, 0, 2])


# TargetDecoder


class DotAttention(keras.layers.Layer):
    """Stands in for `SourceAttention`, with no weights."""

    def __init__(self):
        super().__init__()
        self.built = True

    def keys(self, memory):
        return memory[:, :, :WIDTH] - memory[:, :, WIDTH:]

    def call(self, query, keys, memory, source_mask):
        weights = tf.nn.softmax(
            tf.where(source_mask, tf.reduce_sum(query[:, None] * keys, 2), -1e9)
        )
        return tf.reduce_sum(weights[:, :, None] * memory, 1), weights


def structure(state):
    return tf.nest.map_structure(lambda x: len(x.shape), state)


@TargetDecoder.probe
def _(answer, rng):
    y, memory = normal(rng, 2, 3, WIDTH), normal(rng, 2, 5, 2 * WIDTH)
    source_mask, dropout, trained = real_tokens([5, 3]), KnownDropout(rng), []
    layer = answer(WIDTH, DotAttention(), dropout)
    layer(y[:, :1], layer.start(memory, source_mask))
    names = ["bridge.kernel", "bridge.bias", *lstm_weights("cell"), "combine.kernel"]
    seen = take_weights(layer, names, rng)
    seen["the number of trainable weights (`combine` has no bias)"] = len(layer.trainable_weights)

    def train(y=y, memory=memory, source_mask=source_mask):
        trained.append(layer(y, layer.start(memory, source_mask), training=True)[0])
        return trained[-1]

    start = layer.start(memory, source_mask)
    outputs, weights, state = layer(y[:, :2], start)
    seen |= {
        "the shapes of the outputs and the weights": [list(outputs.shape), list(weights.shape)],
        "the attention weights of the first step": weights[:, 0],
        "the output of the first step": outputs[:, 0],
        "the output of the second step": outputs[:, 1],
        "the attention weights of the second step": weights[:, 1],
        "the state keeps its structure": structure(state) == structure(start),
        "a third step, from the state that you returned": layer(y[:, 2:], state)[0],
        "the first step again, after the state's rows have changed places": layer(
            y[::-1, :1], rows_of(start, [1, 0])
        )[0],
    }
    before = dropout.draws
    slopes = gradients(train, [y, memory], rng)
    draws = dropout.draws - before
    seen |= {
        "the outputs in training": trained[0],
        "the masks are drawn before the time loop": draws
        == dropout.draws_in(lambda: train(y[:, :1])),
        "the gradients that reach y and the memory": slopes,
    }
    return seen | in_a_graph(train, y, memory, source_mask)


class ChangedDecoder(TargetDecoder.reference):
    """The reference, with the fault that a subclass is named after."""

    def call(self, y, state, training=False):
        fault, (keys, memory, source_mask) = type(self).__name__, state["source"]
        y = self.dropout(y, training=training)
        keep = self.dropout(tf.ones_like(y), training=training)[:, 0]

        def advance(carried, y_t):
            old_h, c, fed, _ = carried
            fed = tf.zeros_like(fed) if fault == "no_input_feeding" else fed
            seen_h = old_h if fault == "h_not_dropped" else old_h * keep
            if fault == "decoder_draws_each_step":
                seen_h = self.dropout(old_h[:, None], training=training)[:, 0]
            _, (h, c) = self.cell(tf.concat([y_t, fed], 1), [seen_h, c])
            query = old_h if fault == "asks_before_stepping" else h
            context, weights = self.attention(query, keys, memory, source_mask)
            joined = [h, context] if fault == "joined_the_other_way" else [context, h]
            return h, c, self.combine(tf.concat(joined, 1)), weights

        first = (state["h"], state["c"], state["fed"], tf.zeros_like(source_mask, tf.float32))
        h, c, fed, weights = tf.scan(advance, ops.swapaxes(y, 0, 1), first)
        outputs = self.dropout(ops.swapaxes(fed, 0, 1), training=training)
        last = {"h": h[-1], "c": c[-1], "fed": fed[-1]}
        return outputs, ops.swapaxes(weights, 0, 1), state | last


@TargetDecoder.mistake("The first step is right and the second is not. What is fed in beside y?")
class no_input_feeding(ChangedDecoder):
    pass


@TargetDecoder.mistake("You attend with the state from before the step. Which h is the query?")
class asks_before_stepping(ChangedDecoder):
    pass


@TargetDecoder.mistake("You look in the right place. In which order does `combine` take its parts?")
class joined_the_other_way(ChangedDecoder):
    pass


@TargetDecoder.mistake("Right until training, where h gets no dropout. What does the cell see?")
class h_not_dropped(ChangedDecoder):
    pass


@TargetDecoder.mistake(MASK_IN_THE_LOOP)
class decoder_draws_each_step(ChangedDecoder):
    pass


@TargetDecoder.mistake("Every call starts the sentence afresh. Which state do you return?")
class state_not_carried(TargetDecoder.reference):
    def call(self, y, state, training=False):
        return *super().call(y, state, training)[:2], state


@TargetDecoder.mistake("Right within a call, but not across two. Is the last s̃ in your state?")
class feeding_not_carried(TargetDecoder.reference):
    def call(self, y, state, training=False):
        return super().call(y, state | {"fed": ops.zeros_like(state["fed"])}, training)


@TargetDecoder.mistake(
    "You start from the memory's last position. What is there in a short source?"
)
class starts_from_the_end(TargetDecoder.reference):
    def start(self, memory, source_mask):
        return super().start(memory, source_mask) | {"h": self.bridge(memory[:, -1])}


@TargetDecoder.alternative
class with_a_while_loop(keras.layers.Layer):
    def __init__(self, width, attention, dropout):
        super().__init__()
        self.attention, self.dropout, self.cell = attention, dropout, keras.layers.LSTMCell(width)
        self.bridge = keras.layers.Dense(width)
        self.combine = keras.layers.Dense(width, use_bias=False)

    def start(self, memory, source_mask):
        h = tf.tanh(self.bridge(memory[:, 0]))
        return [h, 0 * h, 0 * h, memory, source_mask]

    def call(self, y, state, training=False):
        *carried, memory, source_mask = state
        y, keys, length = self.dropout(y), self.attention.keys(memory), tf.shape(y)[1]
        keep = self.dropout(tf.ones_like(y))[:, 0]

        def advance(t, h, c, fed, outputs, looks):
            h, (_, c) = self.cell(tf.concat([y[:, t], fed], 1), [h * keep, c])
            context, weights = self.attention(h, keys, memory, source_mask)
            fed = tf.tanh(self.combine(tf.concat([context, h], 1)))
            return t + 1, h, c, fed, outputs.write(t, fed), looks.write(t, weights)

        arrays = [tf.TensorArray(tf.float32, length) for _ in range(2)]
        _, h, c, fed, *arrays = tf.while_loop(
            lambda t, *_: t < length, advance, (0, *carried, *arrays)
        )
        outputs, weights = (tf.transpose(each.stack(), [1, 0, 2]) for each in arrays)
        return self.dropout(outputs), weights, [h, c, fed, memory, source_mask]


# RecurrentTranslator


class SummingEncoder(keras.layers.Layer):
    """Stands in for `SourceEncoder`, with running sums for its two cells."""

    def __init__(self, dropout):
        super().__init__()
        self.dropout, self.built = dropout, True

    def call(self, x, source_mask, training=False):
        x = self.dropout(x, training=training) * tf.cast(source_mask, x.dtype)[:, :, None]
        return tf.sin(tf.concat([tf.cumsum(x, 1), tf.cumsum(x, 1, reverse=True)], 2))


class SummingDecoder(SummingEncoder):
    """Stands in for `TargetDecoder`."""

    def start(self, memory, source_mask):
        return memory[:, 0, WIDTH:], memory[:, :, :WIDTH], source_mask

    def call(self, y, state, training=False):
        total, memory, source_mask = state
        totals = total[:, None] + tf.cumsum(self.dropout(y, training=training), 1)
        scores = tf.matmul(tf.sin(totals), memory, transpose_b=True)
        weights = tf.nn.softmax(tf.where(source_mask[:, None], scores, -1e9))
        return tf.sin(totals) + weights @ memory, weights, (totals[:, -1], memory, source_mask)


@RecurrentTranslator.probe
def _(answer, rng):
    embedding, dropout = TiedEmbedding(VOCABULARY, WIDTH), KnownDropout(rng)
    take_weights(embedding, ["table", "bias"], rng)
    model = answer(embedding, SummingEncoder(dropout), SummingDecoder(dropout))
    source = sentences(rng, [5, 2, 4])
    written = tf.concat([tf.fill([3, 1], BOS), sentences(rng, [3, 3, 3])], axis=1)
    logits = model((source, written))
    first, state = model.step(written[:, 0], model.initial_state(source))
    alone, _ = model.step(written[:1, 0], model.initial_state(source[:1]))
    seen = {
        "the shape of the logits": list(logits.shape),
        "the logits of a sentence without padding": logits[0],
        "the logits of padded sentences": logits[1:],
        "the logits in training": model((source, written), training=True),
        "the logits of a first `step`": first,
        "the logits of a second `step`": model.step(written[:, 1], state)[0],
        "the logits of a `step` for one sentence": alone,
        "the attention weights": model.attention_weights((source, written)),
        "the number of trainable weights": len(model.trainable_weights),
        "the gradient of the embedding's table": gradients(
            lambda: model((source, written)), [embedding.table], rng
        ),
    }

    def everything(source, written):
        model((source, written), training=True), model.attention_weights((source, written))
        model.step(written[:, 0], model.initial_state(source))

    return seen | in_a_graph(everything, source, written)


@RecurrentTranslator.mistake("These are probabilities. Who applies the softmax, you or the loss?")
class softmax_on_top(RecurrentTranslator.reference):
    def call(self, inputs, training=False):
        return ops.softmax(super().call(inputs, training))


@RecurrentTranslator.mistake("You treat padding as the words. Where should `source_mask` be True?")
class mask_inverted(RecurrentTranslator.reference):
    def initial_state(self, source, training=False):
        memory = self.encoder(self.embedding(source), source == PAD, training=training)
        return self.decoder.start(memory, source == PAD)


@RecurrentTranslator.mistake(
    "Only padded sentences are wrong. Do both parts get the true `source_mask`?"
)
class decoder_sees_padding(RecurrentTranslator.reference):
    def initial_state(self, source, training=False):
        memory = self.encoder(self.embedding(source), source != PAD, training=training)
        return self.decoder.start(memory, source >= PAD)


@RecurrentTranslator.mistake("Dropout acts outside training too. Which `training` do you pass on?")
class always_training(RecurrentTranslator.reference):
    def call(self, inputs, training=False):
        return super().call(inputs, True)


@RecurrentTranslator.mistake(
    "The encoder gets no dropout in training. Does `call` tell `initial_state` that it is training?"
)
class encoder_never_trains(RecurrentTranslator.reference):
    def initial_state(self, source, training=False):
        return super().initial_state(source, False)


@RecurrentTranslator.mistake("Each `step` is the first again. Which state do you return?")
class step_forgets(RecurrentTranslator.reference):
    def step(self, token, state):
        return super().step(token, state)[0], state


@RecurrentTranslator.mistake("`step` is asked about one position. What is left of the time axis?")
class step_keeps_time(RecurrentTranslator.reference):
    def step(self, token, state):
        logits, state = super().step(token, state)
        return logits[:, None], state


@RecurrentTranslator.mistake("One sentence loses its batch axis. Does `squeeze` have an `axis`?")
class squeezes_every_axis(RecurrentTranslator.reference):
    def step(self, token, state):
        logits, state = super().step(token, state)
        return ops.squeeze(logits), state


@RecurrentTranslator.alternative
class through_one_method(keras.Model):
    def __init__(self, embedding, encoder, decoder):
        super().__init__()
        self.words, self.reader, self.writer = embedding, encoder, decoder

    def initial_state(self, source, training=None):
        return [self.writer.start(self.reader(self.words(source), source > 0), source > 0)]

    def run(self, tokens, state):
        outputs, weights, inner = self.writer(self.words(tokens), state[0])
        return self.words.logits(outputs), weights, [inner]

    def call(self, inputs, training=False):
        return self.run(inputs[1], self.initial_state(inputs[0]))[0]

    def step(self, token, state):
        logits, _, state = self.run(tf.expand_dims(token, 1), state)
        return tf.squeeze(logits, 1), state

    def attention_weights(self, inputs):
        return self.run(inputs[1], self.initial_state(inputs[0]))[1]
