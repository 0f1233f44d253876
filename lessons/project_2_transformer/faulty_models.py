"""The models to mend in milestones 10 to 12. Each of A, B and C has one fault, on purpose."""

import keras
from keras import ops


class SmallModel(keras.Model):
    """What the three models share. There is no fault in this class."""

    def __init__(self, vocab_size, width):
        super().__init__()
        self.words = keras.layers.Embedding(vocab_size, width)
        self.positions = keras.layers.Embedding(1024, width)
        self.norm = keras.layers.LayerNormalization(center=False, scale=False)
        self.expand = keras.layers.Dense(2 * width, "relu")
        self.contract = keras.layers.Dense(width)
        self.out = keras.layers.Dense(vocab_size)

    def embed(self, tokens, start=0):
        positions = start + ops.arange(ops.shape(tokens)[1])
        return self.norm(self.words(tokens) + self.positions(positions))  # [batch, time, width]

    def logits(self, y):
        return self.out(self.norm(y + self.contract(self.expand(y))))


class ModelA(SmallModel):
    """With Keras's own attention layer, whose mask is True where a query may attend."""

    def __init__(self, vocab_size, width=64):
        super().__init__(vocab_size, width)
        self.attentions = [keras.layers.MultiHeadAttention(4, width // 4) for _ in range(3)]

    def hidden(self, tokens, causal):
        """True where a query may not attend. [batch, 1 or queries, keys]"""
        padding = ops.equal(tokens, 0)[:, None, :]
        positions = ops.arange(ops.shape(tokens)[1])
        later = positions[None, :] > positions[:, None]
        return padding & later if causal else padding

    def attend(self, i, x, memory, hidden):
        return self.norm(x + self.attentions[i](x, memory, attention_mask=~hidden))

    def call(self, inputs):
        source, target = inputs
        x = self.embed(source)
        y = self.embed(target)
        memory = self.attend(0, x, x, self.hidden(source, False))
        y = self.attend(1, y, y, self.hidden(target, True))
        return self.logits(self.attend(2, y, memory, self.hidden(source, False)))


class ModelB(SmallModel):
    """With Keras's own attention layer, and a cache of the decoder's inputs so far."""

    def __init__(self, vocab_size, width=64):
        super().__init__(vocab_size, width)
        self.attentions = [keras.layers.MultiHeadAttention(4, width // 4) for _ in range(3)]

    def initial_state(self, source):
        x = self.embed(source)
        source_mask = ops.not_equal(source, 0)[:, None, :]
        memory = self.norm(x + self.attentions[0](x, x, attention_mask=source_mask))
        return {
            "memory": memory,
            "real": source_mask,
            "history": memory[:, :0],
            "start": ops.array(0),
        }

    def decode(self, y, history, state):
        y = self.norm(y + self.attentions[1](y, history, use_causal_mask=True))
        y = self.norm(y + self.attentions[2](y, state["memory"], attention_mask=state["real"]))
        return self.logits(y)

    def call(self, inputs):
        source, target = inputs
        y = self.embed(target)
        return self.decode(y, y, self.initial_state(source))

    def step(self, token, state):
        y = self.embed(token[:, None], state["start"])
        history = ops.concatenate([state["history"], y], axis=1)
        logits = self.decode(y, history, state)[:, -1]
        return logits, {**state, "history": history, "start": state["start"] + 1}


class ModelC(SmallModel):
    """With attention written out."""

    def __init__(self, vocab_size, width=64):
        super().__init__(vocab_size, width)
        self.depth = width // 4  # the head size, d_k
        self.maps = [[keras.layers.Dense(width) for _ in "qkvo"] for _ in range(3)]

    def split(self, x):
        return ops.stack(ops.split(x, 4, axis=-1), axis=1)  # [batch, heads, time, d_k]

    def score(self, query, keys, allowed):
        scores = ops.einsum("bhqd,bhkd->bhqk", query, keys) / self.depth**0.5
        scores = ops.where(allowed, scores, -1e9)
        return ops.exp(scores - ops.logsumexp(scores, axis=-1, keepdims=True))

    def attend(self, i, x, memory, allowed):
        query, key, value, out = self.maps[i]
        scores = self.score(self.split(query(x)), self.split(key(memory)), allowed)
        weights = ops.softmax(ops.where(allowed, scores, -1e9), axis=-1)
        heads = ops.unstack(ops.matmul(weights, self.split(value(memory))), 4, axis=1)
        return self.norm(x + out(ops.concatenate(heads, axis=-1))), weights

    def forward(self, source, target):
        x = self.embed(source)
        y = self.embed(target)
        source_mask = ops.not_equal(source, 0)[:, None, None, :]
        positions = ops.arange(ops.shape(target)[1])
        memory, _ = self.attend(0, x, x, source_mask)
        y, _ = self.attend(1, y, y, positions[None, :] <= positions[:, None])
        y, weights = self.attend(2, y, memory, source_mask)
        return self.logits(y), weights

    def call(self, inputs):
        return self.forward(*inputs)[0]

    def attention_weights(self, inputs):
        return self.forward(*inputs)[1]
