"""Probes and known mistakes of the whole model, its cache and its assembly."""

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq.checks import check_model
from seq2seq.course import normal
from seq2seq.course.exercises.findings import IN_A_GRAPH, agree

from . import (
    CachedTransformer,
    DecoderBlock,
    EncoderBlock,
    FeedForward,
    MultiHeadAttention,
    SharedEmbedding,
    Transformer,
    attention_mask,
    build_transformer,
)
from .probing import (
    HEADS,
    HIDDEN,
    VOCABULARY,
    WIDTH,
    norm_weights,
    own_norms,
    scramble,
    sentences,
    traces,
)

UNCHANGED = "`step` leaves the state that it is given as it was"


class Sketch(keras.Layer):
    """Stands in for a block, at a fraction of its cost, and notes how it was called."""

    def __init__(self, rng):
        super().__init__()
        self.matrix, self.notes = normal(rng, WIDTH, WIDTH) / 3, set()
        self.width, self.heads, self.d_k, self.built = WIDTH, 1, WIDTH, True

    def read(self, x, keys, values, allowed, training=False):
        self.notes.add(f"training={bool(training)}")
        if tf.executing_eagerly():
            self.notes.add(f"{x.shape[1]} positions")
            self.notes.update(["zeros"] if (x.numpy() == 0).any() else [])
        scores = tf.matmul(x[:, None], keys, transpose_b=True) / WIDTH
        weights = tf.nn.softmax(tf.where(allowed, scores, -1e9))
        return x + tf.tanh(tf.matmul(weights, values)[:, 0]), weights

    def keys_values(self, y):
        self.notes.add("projected")
        return tf.tanh(y @ self.matrix)[:, None], (y @ self.matrix)[:, None]


class EncoderSketch(Sketch):
    def call(self, x, allowed, training=False):
        return self.read(x, *self.keys_values(x), allowed, training)[0]


class DecoderSketch(Sketch):
    """Its attentions have one head, as deep as the model is wide."""

    def __init__(self, rng):
        super().__init__(rng)
        self.self_attention, self.cross_attention = Sketch(rng), Sketch(rng)

    def call(self, x, past, source, target_allowed, source_allowed, training=False):
        present = self.self_attention.keys_values(x)
        if past is not None:
            present = tuple(tf.concat(pair, 2) for pair in zip(past, present, strict=True))
        x, _ = self.read(x, *present, target_allowed, training)
        x, weights = self.cross_attention.read(x, *source, source_allowed)
        return x, present, weights


def sketched(model_class, rng, encoders=2):
    """A Transformer of sketches, with its two norms built."""
    embedding = SharedEmbedding(VOCABULARY, WIDTH)
    scramble(rng, embedding.table)
    blocks = [EncoderSketch(rng) for _ in range(encoders)], [DecoderSketch(rng) for _ in range(2)]
    model = model_class(embedding, *blocks, attention_mask.reference, 0.5)
    norms = [getattr(model, name, None) for name in ("encoder_norm", "decoder_norm")]
    for norm in norms:
        if isinstance(norm, keras.layers.LayerNormalization) and not norm.built:
            norm.build((None, None, WIDTH))
    return model, blocks, norms


@Transformer.probe
def _(answer, rng):
    model, blocks, norms = sketched(answer, rng)
    names = ["embedding", "encoder_blocks", "decoder_blocks", "masks"]
    seen = {
        "the arguments that it keeps under their names": [n for n in names if hasattr(model, n)],
        "the ε of `encoder_norm` and `decoder_norm`": own_norms(model, norms),
    }
    if list(seen.values()) != [names, ["1e-06"] * 2]:
        return seen
    scramble(rng, *norm_weights(norms))
    inputs = sentences(rng, 3, 5, 4), sentences(rng, 5, 4, 5)
    logits = model.call(inputs)
    seen["outside training, two calls agree"] = agree(logits, model(inputs))
    if not seen["outside training, two calls agree"]:
        return seen
    seen |= {"the memory": model.encode(inputs[0]), "the logits": logits}
    seen["the attention weights"] = model.attention_weights(inputs)
    seen["outside training, no block gets `training=True`"] = not any(
        "training=True" in block.notes for side in blocks for block in side
    )
    model(inputs, training=True)
    told = [["training=True" in block.notes for block in side] for side in blocks]
    dropped = ["zeros" in side[0].notes for side in blocks]
    return seen | {
        "in training, each encoder and decoder block is told so": told,
        "in training, the source's and the target's embeddings get dropout": dropped,
        IN_A_GRAPH: traces(lambda *ids: model.call(ids, True), *inputs),
    }


@Transformer.mistake("The memory is not normalised. What ends a pre-norm stack?")
class NoEncoderNorm(Transformer.reference):
    def encode(self, source, training=False):
        x = self.dropout(self.embedding(source), training=training)
        for block in self.encoder_blocks:
            x = block(x, self.masks(source, False), training=training)
        return x


@Transformer.mistake("The decoder can read the words that it must predict. Is its mask causal?")
class NotCausal(Transformer.reference):
    def __init__(self, embedding, encoders, decoders, masks, dropout):
        super().__init__(embedding, encoders, decoders, lambda t, _: masks(t, False), dropout)


@Transformer.mistake("Source words cannot see the words after them. Which side is causal?")
class CausalEncoder(Transformer.reference):
    def encode(self, source, training=False):
        x = self.dropout(self.embedding(source), training=training)
        for block in self.encoder_blocks:
            x = block(x, self.masks(source, True), training=training)
        return self.encoder_norm(x)


@Transformer.mistake("Your blocks would use dropout in translation. Do you pass on `training`?")
class BlocksAlwaysTraining(Transformer.reference):
    def encode(self, source, training=False):
        x = self.dropout(self.embedding(source), training=training)
        for block in self.encoder_blocks:
            x = block(x, self.masks(source, False), training=True)
        return self.encoder_norm(x)


@Transformer.mistake("Those are probabilities. The loss applies a softmax: should you as well?")
class SoftmaxOnTop(Transformer.reference):
    def call(self, inputs, training=False):
        return ops.softmax(super().call(inputs, training))


@Transformer.mistake("Your layers come before the batch. On which axis did you stack them?")
class LayersFirst(Transformer.reference):
    def attention_weights(self, inputs):
        return ops.stack(self.decode(*inputs, False)[1])


@Transformer.mistake("The encoder never learns that it is training. What do you pass to `encode`?")
class EncoderNeverTrains(Transformer.reference):
    def encode(self, source, training=False):
        return super().encode(source)


@Transformer.alternative
class TransformerByStacks(keras.Model):
    def __init__(self, embedding, encoder_blocks, decoder_blocks, masks, dropout):
        super().__init__()
        self.decoder_norm = keras.layers.LayerNormalization(epsilon=1e-6)
        self.encoder_norm = keras.layers.LayerNormalization(epsilon=1e-6)
        self.decoder_blocks, self.encoder_blocks = list(decoder_blocks), list(encoder_blocks)
        self.embedding, self.masks, self.drop = embedding, masks, keras.layers.Dropout(dropout)

    def encode(self, source, training=False):
        x = self.drop(self.embedding(source))
        for block in self.encoder_blocks:
            x = block(x, allowed=self.masks(source, causal=False))
        return self.encoder_norm(x)

    def layers_of(self, source, target):
        memory, x = self.encode(source), self.drop(self.embedding(target))
        masks = self.masks(target, causal=True), self.masks(source, causal=False)
        for block in self.decoder_blocks:
            x, _, weights = block(x, None, block.cross_attention.keys_values(memory), *masks)
            yield x, weights

    def call(self, inputs, training=False):
        *_, (top, _) = self.layers_of(*inputs)
        return self.embedding.logits(self.decoder_norm(top))

    def attention_weights(self, inputs):
        return tf.stack([weights for _, weights in self.layers_of(*inputs)], 1)


def reordered(state, rows):
    """What beam search does to a state."""
    return tf.nest.map_structure(lambda x: tf.gather(x, rows) if np.ndim(x) else x, state)


@CachedTransformer.probe
def _(answer, rng):
    inner, (encoders, decoders), norms = sketched(Transformer, rng, encoders=1)
    scramble(rng, *norm_weights(norms))
    model, source, tokens = answer(inner), sentences(rng, 2, 5, 4), sentences(rng, 3, 3, 3)
    states = [model.initial_state(source)]
    leaves = tf.nest.flatten(states[0])
    fit = all(x is not None and np.shape(x)[:1] in [(), (3,)] for x in leaves)
    seen = {"all of the state has the batch first, or is a scalar": fit}
    if not fit:
        return seen
    once_only = [*encoders, *(block.cross_attention for block in decoders)]
    for layer in once_only:
        layer.notes.clear()
    for t in range(3):
        before = tf.nest.flatten(states[-1])
        logits, state = model.step(tokens[:, t], states[-1])
        seen[UNCHANGED] = list(map(id, before)) == list(map(id, tf.nest.flatten(states[-1])))
        if not seen[UNCHANGED]:
            return seen
        seen[f"the logits of step {t}"] = logits
        states.append(state)
    rows = [2, 0, 0, 1]
    again, _ = model.step(tf.gather(tokens[:, 1], rows), reordered(states[1], rows))
    alone, _ = model.step(tokens[:1, 1], reordered(states[1], [0]))
    lengths = {note for block in decoders for note in block.notes if "positions" in note}

    def two_steps(source, token):
        return model.step(token, model.step(token, model.initial_state(source))[1])

    seen |= {
        "the logits of step 1 again, from its old state with the rows reordered": again,
        "the logits of step 1 for a batch of one sentence": alone,
        "the state keeps its structure": len({len(tf.nest.flatten(s)) for s in states}) == 1,
        "what a block is given in a step": lengths,
        "a step encodes or projects the source": any("projected" in x.notes for x in once_only),
    }
    return seen | {IN_A_GRAPH: traces(two_steps, source, tokens[:, 0])}


class CacheWiring(CachedTransformer.reference):
    def step_with(self, token, state, start, norm):
        x, pasts = self.model.embedding(token[:, None], start=start), []
        for i, block in enumerate(self.model.decoder_blocks):
            masks = tf.ones((1, 1, 1, 1), tf.bool), state["allowed"]
            x, past, _ = block(x, state["pasts"][i], state["sources"][i], *masks)
            pasts.append(past)
        return self.model.embedding.logits(norm(x))[:, 0], {**state, "pasts": pasts}


@CachedTransformer.mistake("Every token is embedded as if it were the first. What is `start`?")
class AlwaysPositionZero(CacheWiring):
    def step(self, token, state):
        return self.step_with(token, state, 0, self.model.decoder_norm)


@CachedTransformer.mistake("What does the decoder's output pass through before the logits?")
class NoLastNorm(CacheWiring):
    def step(self, token, state):
        return self.step_with(token, state, tf.shape(state["pasts"][0][0])[2], tf.identity)


@CachedTransformer.mistake("Every step is a first step. Do you return the new keys and values?")
class ReturnsTheOldState(CacheWiring):
    def step(self, token, state):
        return super().step(token, state)[0], state


@CachedTransformer.mistake(
    "A search may come back to an earlier state. Did you change "
    "the dict or list that you were given, rather than make a new one?"
)
class ChangesItsState(CacheWiring):
    def step(self, token, state):
        logits, new = super().step(token, state)
        state["pasts"] = new["pasts"]
        return logits, state


@CachedTransformer.mistake("Only the longest source is right. Where is the source's mask?")
class ReadsPadding(CacheWiring):
    def initial_state(self, source):
        state = super().initial_state(source)
        return {**state, "allowed": ops.ones_like(state["allowed"])}


@CachedTransformer.mistake("The numbers are right, but work is repeated. What never changes?")
class EncodesEveryStep(CacheWiring):
    def initial_state(self, source):
        return {**super().initial_state(source), "source": source}

    def step(self, token, state):
        return super().step(token, {**self.initial_state(state["source"]), "pasts": state["pasts"]})


@CachedTransformer.mistake(
    "A search reorders every part of the state by its first axis, and cannot reorder None. What "
    "does a past of length 0 look like?"
)
class StartsWithNone(CacheWiring):
    def initial_state(self, source):
        return {**super().initial_state(source), "pasts": [None, None]}


@CachedTransformer.alternative
class CacheWithCounter(keras.Model):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def initial_state(self, source):
        memory, layers = self.model.encode(source), []
        for block in self.model.decoder_blocks:
            empty = block.self_attention.keys_values(memory[:, :0])
            layers.append((empty, block.cross_attention.keys_values(memory)))
        return tf.constant(0), source, layers

    def step(self, token, state):
        (t, source, layers), model, longer = state, self.model, []
        x = model.embedding(tf.expand_dims(token, 1), start=t)
        masks = tf.fill((1, 1, 1, t + 1), True), model.masks(source, causal=False)
        for block, (past, source_kv) in zip(model.decoder_blocks, layers, strict=True):
            x, past, _ = block(x, past, source_kv, *masks, training=False)
            longer.append((past, source_kv))
        return model.embedding.logits(model.decoder_norm(x))[:, -1], (t + 1, source, longer)


def every(kind, model):
    return [layer for layer in model._flatten_layers() if type(layer).__name__ == kind]


@build_transformer.probe
def _(answer, rng):
    model = answer(VOCABULARY, width=WIDTH, heads=HEADS, hidden=HIDDEN, layers=2, dropout=0.25)
    counts = {"EncoderBlock": 2, "DecoderBlock": 2, "MultiHeadAttention": 6, "FeedForward": 4}
    seen = {"it can decode a token at a time": hasattr(model, "step")}
    if not hasattr(model, "step"):
        return seen
    for kind, expected in counts.items():
        seen[f"with 2 layers, the number of {kind}s"] = found = len(every(kind, model))
        if found != expected:  # the later counts would only repeat this fault
            return seen
    seen["the rates of its Dropout layers"] = rates = sorted(
        {x.rate for x in every("Dropout", model)}
    )
    if rates != [0.25]:
        return seen
    model = answer(VOCABULARY, width=WIDTH, heads=HEADS, hidden=HIDDEN, layers=1, dropout=0.25)
    for norm in every("LayerNormalization", model):  # or Keras would trace each block to build them
        norm.build((None, None, WIDTH))
    weights = model.attention_weights((sentences(rng, 5, 4, 5), sentences(rng, 4, 3, 3)))
    # The parts have had their own checks. These two fail unless nearly all work together.
    results = check_model(model, VOCABULARY, only=["reads_source", "step"], graph=False)
    size = sum(weight.numpy().size for weight in model.trainable_weights)
    return seen | {
        "with 1 layer and 2 heads, the shape of the attention weights": list(weights.shape),
        "with 1 layer, the number of weights": size,
        **{f"the `{result.id}` check of `seq2seq.check`": result.status for result in results},
    }


def assembled(vocab_size, width, heads, hidden, layers, dropout, one_attention=False):
    """The parts of a Transformer."""

    def attentions():
        first = MultiHeadAttention(width, heads)
        return first, first if one_attention else MultiHeadAttention(width, heads)

    encoder, decoder = [], []
    for _ in range(layers):
        encoder += [EncoderBlock(attentions()[0], FeedForward(width, hidden), dropout)]
        decoder += [DecoderBlock(*attentions(), FeedForward(width, hidden), dropout)]
    return SharedEmbedding(vocab_size, width), encoder, decoder, attention_mask.reference


@build_transformer.mistake("The search would rerun the prefix. What do you wrap the model in?")
def without_the_cache(vocab_size, **sizes):
    return Transformer(*assembled(vocab_size, **sizes), sizes["dropout"])


@build_transformer.mistake("The encoder has one block, listed twice. What does `[block] * 2` make?")
def one_block_repeated(vocab_size, **sizes):
    embedding, encoder, decoder, masks = assembled(vocab_size, **sizes | {"layers": 1})
    return CachedTransformer(Transformer(embedding, encoder * 2, decoder * 2, masks, 0.25))


@build_transformer.mistake("Do self-attention and cross-attention each have weights of their own?")
def one_attention_a_block(vocab_size, **sizes):
    return CachedTransformer(Transformer(*assembled(vocab_size, **sizes, one_attention=True), 0.25))


@build_transformer.alternative
def build_by_loop(vocab_size, **sizes):
    return CachedTransformer(Transformer(*assembled(vocab_size, **sizes), sizes["dropout"]))
