"""Milestones of project 2: a Transformer from its weights up, and three models to mend.

A milestone's layer makes its own weights, under names that its docstring fixes, so a probe can
overwrite them. Earlier milestones come in as arguments, until `build_transformer` joins them.
Probes and known mistakes are in the `probe_*.py` files.
"""

import keras
from keras import ops

from seq2seq.course import exercise

from .faulty_models import ModelA, ModelB, ModelC, SmallModel  # noqa: F401


@exercise(
    points=1,
    banned=["Dense", "EinsumDense"],
    hints=[
        "`__init__` makes the four weights, once. `call` only computes with them.",
        '`self.w1 = self.add_weight(shape=(width, hidden), initializer=...)`, and `"zeros"` for a '
        "bias. Section 1 has an initializer of the right size.",
    ],
)
class FeedForward(keras.Layer):
    """relu(x·w1 + b1)·w2 + b2, at each position. Use neither Dense nor EinsumDense.

    Its weights are `w1` [width, hidden], `b1` [hidden], `w2` [hidden, width] and `b2` [width].
    The matrices start with half of Glorot's standard deviation, and the biases at zero.
    """

    def __init__(self, width, hidden):
        ### BEGIN SOLUTION
        super().__init__()
        start = keras.initializers.VarianceScaling
        self.w1 = self.add_weight((width, hidden), start(0.25, "fan_avg", "uniform"))
        self.b1 = self.add_weight((hidden,), "zeros")
        self.w2 = self.add_weight((hidden, width), start(0.25, "fan_avg", "uniform"))
        self.b2 = self.add_weight((width,), "zeros")
        ### END SOLUTION

    def call(self, x):
        """[batch, time, width] → [batch, time, width]"""
        ### BEGIN SOLUTION
        hidden = ops.relu(ops.tensordot(x, self.w1, 1) + self.b1)  # [batch, time, hidden]
        return ops.tensordot(hidden, self.w2, 1) + self.b2
        ### END SOLUTION


@exercise(
    points=2,
    tolerance=1e-3,
    banned=["SinePositionEncoding"],
    hints=[
        "`ops.take(self.table, tokens, axis=0)` looks the words up. The sinusoids are lesson 10's, "
        "for the positions `start + ops.arange(time)`.",
        "`start` may be a tensor, and `time` is `ops.shape(tokens)[1]`. Add the two as integers, "
        "then cast to float32.",
        "In `logits`, multiply `x` by the table's transpose. The signs are optional.",
    ],
)
class SharedEmbedding(keras.Layer):
    """One table for the source, the target and the output. Do not use SinePositionEncoding.

    Its one weight is `table` [vocab_size, width], with a standard deviation of 1 / √width at
    the start. The width is even.
    """

    def __init__(self, vocab_size, width):
        ### BEGIN SOLUTION
        super().__init__()
        self.width = width
        start = keras.initializers.RandomNormal(stddev=width**-0.5)
        self.table = self.add_weight((vocab_size, width), start)
        ### END SOLUTION

    def call(self, tokens, start=0):
        """√width times each token's row, plus the sinusoids of its position.

        tokens   [batch, time], int32
        start    the position of the first token: an int, or an int32 tensor of shape []
        returns  [batch, time, width]
        """
        ### BEGIN SOLUTION
        positions = ops.cast(start + ops.arange(ops.shape(tokens)[1], dtype="int32"), "float32")
        frequencies = 10000.0 ** (-ops.arange(0, self.width, 2, dtype="float32") / self.width)
        angles = positions[:, None] * frequencies  # [time, width / 2]
        pairs = ops.stack([ops.sin(angles), ops.cos(angles)], axis=-1)
        words = ops.take(self.table, tokens, axis=0) * self.width**0.5
        return words + ops.reshape(pairs, (-1, self.width))
        ### END SOLUTION

    def logits(self, x):
        """x·tableᵀ, or (x ⊙ s)·tableᵀ with s = (+1, −1, +1, −1, ...). Both are right.

        [batch, time, width] → [batch, time, vocab_size]
        """
        ### BEGIN SOLUTION
        signs = ops.convert_to_tensor([1.0, -1.0] * (self.width // 2))
        return ops.tensordot(x * signs, ops.transpose(self.table), 1)
        ### END SOLUTION


@exercise(
    points=3,
    banned=["Dense", "EinsumDense", "dot_product_attention"],
    hints=[
        "Write a helper that takes an input and a matrix, projects, and splits into heads. You "
        "need it three times.",
        "To split: reshape to [batch, time, heads, d_k], then swap two axes. To join, do the "
        "opposite steps in the opposite order.",
        "`ops.where(allowed, scores, -1e9)` comes before the softmax, which is over the last axis.",
    ],
)
class MultiHeadAttention(keras.Layer):
    """Attention with its projections. Do not use Dense, EinsumDense or dot_product_attention.

    Its weights are `w_query`, `w_key`, `w_value` and `w_out`, each [width, width]. Each starts
    with random numbers of its own, at half of Glorot's standard deviation. There are no biases.
    Head 0 gets the first `d_k = width // heads` features, head 1 the next, and so on.
    """

    def __init__(self, width, heads):
        ### BEGIN SOLUTION
        super().__init__()
        self.width, self.heads, self.d_k = width, heads, width // heads
        start = keras.initializers.VarianceScaling
        self.w_query, self.w_key, self.w_value, self.w_out = (
            self.add_weight((width, width), start(0.25, "fan_avg", "uniform")) for _ in range(4)
        )

    def project(self, x, matrix):
        batch, time, _ = ops.shape(x)
        x = ops.reshape(ops.tensordot(x, matrix, 1), (batch, time, self.heads, self.d_k))
        return ops.transpose(x, (0, 2, 1, 3))  # [batch, heads, time, d_k]
        ### END SOLUTION

    def keys_values(self, y):
        """`y` [batch, keys, width] → keys and values, each [batch, heads, keys, d_k]"""
        ### BEGIN SOLUTION
        return self.project(y, self.w_key), self.project(y, self.w_value)
        ### END SOLUTION

    def call(self, x, keys, values, allowed):
        """Let each position of `x` attend to the keys and values.

        x             [batch, queries, width]
        keys, values  as `keys_values` gives them
        allowed       boolean, with four axes that broadcast to [batch, heads, queries, keys];
                      a key gets no weight where it is False, however high its score
        returns       the output [batch, queries, width],
                      and the weights [batch, heads, queries, keys]
        """
        ### BEGIN SOLUTION
        query = self.project(x, self.w_query)
        scores = ops.matmul(query, ops.swapaxes(keys, 2, 3)) / self.d_k**0.5
        weights = ops.softmax(ops.where(allowed, scores, -1e9), axis=-1)
        context = ops.transpose(ops.matmul(weights, values), (0, 2, 1, 3))
        batch, time, _ = ops.shape(x)
        context = ops.reshape(context, (batch, time, self.width))
        return ops.tensordot(context, self.w_out, 1), weights
        ### END SOLUTION


@exercise(
    points=1,
    hints=[
        "Padding is a property of the keys, which are the last axis. Give it two new axes.",
        "The triangle is [time, time]. Combine it with the padding: broadcasting does the rest.",
    ],
)
def attention_mask(tokens, causal):
    """Which of `tokens` a query may attend to: never padding, and if `causal`, no later position.

    tokens   [batch, time], int32; padding is 0
    causal   a Python bool
    returns  boolean, True where attending is allowed: [batch, 1, time, time] if `causal`, and
             otherwise [batch, 1, 1, time]. Only keys are hidden: a query that is padding follows
             the same rule as any other.

    It must run in a graph, like the layers.
    """
    padding_mask = ops.not_equal(tokens, 0)[:, None, None, :]  # [batch, 1, 1, keys]
    if not causal:
        return padding_mask
    positions = ops.arange(ops.shape(tokens)[1], dtype="int32")
    return padding_mask & (positions[None, :] <= positions[:, None])


@exercise(
    points=2,
    hints=[
        "Keep the two layers that you are given, and make two norms and a Dropout.",
        "In self-attention the queries, the keys and the values all come from the same normalised "
        "copy of `x`. The attention returns two things.",
    ],
)
class EncoderBlock(keras.Layer):
    """Self-attention, then the feed-forward network, each as x + dropout(f(norm(x))).

    attention, feed_forward  layers of milestones 3 and 1
    dropout                  the rate

    It keeps a list `norms` of two `keras.layers.LayerNormalization(epsilon=1e-6)`, in order of use.
    """

    def __init__(self, attention, feed_forward, dropout):
        ### BEGIN SOLUTION
        super().__init__()
        self.attention, self.feed_forward = attention, feed_forward
        self.norms = [keras.layers.LayerNormalization(epsilon=1e-6) for _ in range(2)]
        self.dropout = keras.layers.Dropout(dropout)
        ### END SOLUTION

    def call(self, x, allowed, training=False):
        """`x` [batch, source, width] and its mask [batch, 1, 1, source] → [batch, source, width]"""
        ### BEGIN SOLUTION
        y = self.norms[0](x)
        y, _ = self.attention(y, *self.attention.keys_values(y), allowed)
        x = x + self.dropout(y, training=training)
        return x + self.dropout(self.feed_forward(self.norms[1](x)), training=training)
        ### END SOLUTION


@exercise(
    points=3,
    hints=[
        "Start with `past=None`: it is the encoder's block with a second attention in the middle, "
        "whose keys and values are ready in `source`.",
        "With a `past`, make keys and values for the new positions only, and join them on behind "
        "the old ones, along the time axis. Attend to the joined ones, and return those.",
    ],
)
class DecoderBlock(keras.Layer):
    """Self-attention, cross-attention and feed-forward, each as x + dropout(f(norm(x))).

    It keeps the three layers under the names of the arguments, and a list `norms` of three
    `keras.layers.LayerNormalization(epsilon=1e-6)`, in order of use.
    """

    def __init__(self, self_attention, cross_attention, feed_forward, dropout):
        ### BEGIN SOLUTION
        super().__init__()
        self.self_attention, self.cross_attention = self_attention, cross_attention
        self.feed_forward = feed_forward
        self.norms = [keras.layers.LayerNormalization(epsilon=1e-6) for _ in range(3)]
        self.dropout = keras.layers.Dropout(dropout)
        ### END SOLUTION

    def call(self, x, past, source, target_allowed, source_allowed, training=False):
        """Decode some new positions: all of them in training, and one at a time in a search.

        x               [batch, new, width]
        past            self-attention's (keys, values) for the earlier positions, each
                        [batch, heads, earlier, d_k]; or None if there are none
        source          cross-attention's (keys, values), already made from the encoder's output
        target_allowed  a mask (never None) that broadcasts to [batch, heads, new, earlier + new]
        source_allowed  [batch, 1, 1, source]
        returns         the output [batch, new, width],
                        self-attention's (keys, values) for the earlier and the new positions,
                        and cross-attention's weights [batch, heads, new, source]
        """
        ### BEGIN SOLUTION
        y = self.norms[0](x)
        present = self.self_attention.keys_values(y)
        if past is not None:
            present = tuple(ops.concatenate(pair, 2) for pair in zip(past, present, strict=True))
        y, _ = self.self_attention(y, *present, target_allowed)
        x = x + self.dropout(y, training=training)
        y, weights = self.cross_attention(self.norms[1](x), *source, source_allowed)
        x = x + self.dropout(y, training=training)
        x = x + self.dropout(self.feed_forward(self.norms[2](x)), training=training)
        return x, present, weights
        ### END SOLUTION


@exercise(
    points=3,
    hints=[
        "`call` and `attention_weights` do the same work. Write one helper that returns both the "
        "logits and the weights.",
        "Each decoder block gets its own `source`: `block.cross_attention.keys_values(memory)`. "
        "Its `past` is None, since all positions are decoded at once.",
        "`masks` is called for the source with `causal=False`, and for the decoder's input with "
        "`causal=True`.",
    ],
)
class Transformer(keras.Model):
    """The whole model. Each side is: embedding, dropout, its blocks in turn, a last norm.

    embedding                       milestone 2's layer, for both sides and the output
    encoder_blocks, decoder_blocks  lists of the layers of milestones 5 and 6
    masks                           milestone 4's function
    dropout                         the rate for the embeddings

    It keeps the first four under the names of the arguments. The last norms are `encoder_norm` and
    `decoder_norm`, each a `keras.layers.LayerNormalization(epsilon=1e-6)`.
    """

    def __init__(self, embedding, encoder_blocks, decoder_blocks, masks, dropout):
        ### BEGIN SOLUTION
        super().__init__()
        self.embedding, self.masks = embedding, masks
        self.encoder_blocks, self.decoder_blocks = encoder_blocks, decoder_blocks
        self.encoder_norm = keras.layers.LayerNormalization(epsilon=1e-6)
        self.decoder_norm = keras.layers.LayerNormalization(epsilon=1e-6)
        self.dropout = keras.layers.Dropout(dropout)
        ### END SOLUTION

    def encode(self, source, training=False):
        """Ids [batch, source] → the memory [batch, source, width]"""
        ### BEGIN SOLUTION
        allowed = self.masks(source, False)
        x = self.dropout(self.embedding(source), training=training)
        for block in self.encoder_blocks:
            x = block(x, allowed, training=training)
        return self.encoder_norm(x)

    def decode(self, source, decoder_input, training):
        memory = self.encode(source, training)
        allowed = self.masks(decoder_input, True), self.masks(source, False)
        x = self.dropout(self.embedding(decoder_input), training=training)
        weights_by_layer = []
        for block in self.decoder_blocks:
            source_kv = block.cross_attention.keys_values(memory)
            x, _, weights = block(x, None, source_kv, *allowed, training=training)
            weights_by_layer.append(weights)
        return self.decoder_norm(x), weights_by_layer
        ### END SOLUTION

    def call(self, inputs, training=False):
        """(source, decoder_input) → logits [batch, target, vocab_size]

        `decoder_input` is already shifted: it starts with the start marker.
        """
        ### BEGIN SOLUTION
        return self.embedding.logits(self.decode(*inputs, training)[0])
        ### END SOLUTION

    def attention_weights(self, inputs):
        """(source, decoder_input) → cross-attention's [batch, layers, heads, target, source]"""
        ### BEGIN SOLUTION
        return ops.stack(self.decode(*inputs, False)[1], axis=1)
        ### END SOLUTION


@exercise(
    points=3,
    hints=[
        "The state holds three things: each block's keys and values of the source, the source's "
        "mask, and each block's past.",
        "`keys[:, :, :0]` is an empty past of the right batch, heads and d_k. The length of the "
        "past is also the new token's position.",
        "The one new query may see all of the past and itself, so a mask of a single True, with "
        "four axes, will do.",
    ],
)
class CachedTransformer(keras.Model):
    """A `Transformer` that can also decode one token at a time. It adds no weights."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def call(self, inputs, training=False):
        return self.model(inputs, training=training)

    def attention_weights(self, inputs):
        return self.model.attention_weights(inputs)

    def initial_state(self, source):
        """Do all that depends only on `source` [batch, source], and return the state.

        The state is any nest of dicts, lists and tuples of tensors. Each tensor has the batch as
        its first axis, or is a scalar. It holds no None.
        """
        ### BEGIN SOLUTION
        memory = self.model.encode(source)
        sources = [block.cross_attention.keys_values(memory) for block in self.model.decoder_blocks]
        pasts = [(keys[:, :, :0], values[:, :, :0]) for keys, values in sources]
        return {"sources": sources, "allowed": self.model.masks(source, False), "pasts": pasts}
        ### END SOLUTION

    def step(self, token, state):
        """The logits [batch, vocab_size] that follow `token` [batch], and the next state.

        The blocks see only the new position, and the source is not encoded or projected again.
        The next state has the same structure, and the one passed in is left as it was.
        """
        ### BEGIN SOLUTION
        model, pasts = self.model, []
        position = ops.shape(state["pasts"][0][0])[2]
        x = model.embedding(token[:, None], start=position)  # [batch, 1, width]
        everything = ops.ones((1, 1, 1, 1), "bool")
        for i, block in enumerate(model.decoder_blocks):
            x, past, _ = block(
                x, state["pasts"][i], state["sources"][i], everything, state["allowed"]
            )
            pasts.append(past)
        return model.embedding.logits(model.decoder_norm(x))[:, 0], {**state, "pasts": pasts}
        ### END SOLUTION


@exercise(
    points=2,
    hints=[
        "Make the parts from the inside out: attentions and feed-forward networks, then blocks, "
        "then the Transformer, then its cache.",
        "Every block needs layers of its own, so make them inside a list comprehension.",
    ],
)
def build_transformer(vocab_size, width=128, heads=4, hidden=512, layers=3, dropout=0.1):
    """A new `CachedTransformer`, made of your own milestones 1 to 8.

    Each side has `layers` blocks, and no two blocks share a layer. `hidden` is the width inside the
    feed-forward networks, and `dropout` the rate everywhere. The check counts the model's parts,
    and sees that the source changes the logits and that `step` agrees with `call`.
    """

    def attention():
        return MultiHeadAttention(width, heads)

    encoder = [
        EncoderBlock(attention(), FeedForward(width, hidden), dropout) for _ in range(layers)
    ]
    decoder = [
        DecoderBlock(attention(), attention(), FeedForward(width, hidden), dropout)
        for _ in range(layers)
    ]
    embedding = SharedEmbedding(vocab_size, width)
    return CachedTransformer(Transformer(embedding, encoder, decoder, attention_mask, dropout))


@exercise(
    points=1,
    hints=[
        "A loss this low is too good. Change the last token of the decoder's input: which logits "
        "move?",
        "Print the mask of the decoder's self-attention for `[[2, 7, 8, 0]]`.",
    ],
)
def mend_a(model_class):
    """Return a subclass of `model_class`, which is ModelA, with its one fault fixed.

    Override the methods that need it. Keep the layers, and all that was right, as they are.
    """

    class Mended(model_class):
        def hidden(self, tokens, causal):
            padding = ops.equal(tokens, 0)[:, None, :]
            positions = ops.arange(ops.shape(tokens)[1])
            return padding | (positions[None, :] > positions[:, None]) if causal else padding

    return Mended


@exercise(
    points=1,
    hints=[
        "The loss is fine, and only the search uses `step`. Compare its logits with `call`'s, "
        "position by position. Where do they part?",
        "During a step, ask the self-attention for its weights, with "
        "`return_attention_scores=True`. Where does Keras take the one query to stand?",
        "`use_causal_mask` lets query i see keys 0 to i, however many more keys there are.",
    ],
)
def mend_b(model_class):
    """Return a subclass of `model_class`, which is ModelB, with its one fault fixed.

    Override the methods that need it. Keep the layers, and all that was right, as they are.
    """

    class Mended(model_class):
        def decode(self, y, history, state):
            # The queries are the last positions of the history, not the first.
            positions = ops.arange(ops.shape(history)[1])
            allowed = positions[None, :] <= positions[-ops.shape(y)[1] :, None]
            y = self.norm(y + self.attentions[1](y, history, attention_mask=allowed[None]))
            y = self.norm(y + self.attentions[2](y, state["memory"], attention_mask=state["real"]))
            return self.logits(y)

    return Mended


@exercise(
    points=1,
    hints=[
        "No check fails, so look at the heatmap. How much more weight can one word get than "
        "another?",
        "Print the smallest and the largest of what `score` returns, and the sums of its rows.",
    ],
)
def mend_c(model_class):
    """Return a subclass of `model_class`, which is ModelC, with its one fault fixed.

    Override the methods that need it. Keep the layers, and all that was right, as they are.
    """

    class Mended(model_class):
        def score(self, query, keys, allowed):
            return ops.einsum("bhqd,bhkd->bhqk", query, keys) / self.depth**0.5

    return Mended


from . import probe_blocks, probe_layers, probe_model, probe_repairs  # noqa: E402, F401
