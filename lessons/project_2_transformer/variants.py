"""What an assignment may change in project 2. See `seq2seq/course/variants.py`."""

from seq2seq.course.variants import Variant

BLOCKS = ("EncoderBlock", "DecoderBlock")


def norm(says, form, equation, remark, bodies, by_loop, by_helper, sublayer, total, last_norm):
    """`bodies` are the two blocks' `call`. The dropout probe gets norms that it can see past."""
    return Variant(
        says,
        BLOCKS,
        {
            "exercises.py": {
                "x + dropout(f(norm(x)))": form,
                "y = self.norms[0](x)\n        y, _ = self.attention(…        ### END": (
                    f"{bodies[0].strip()}\n        ### END"
                ),
                "y = self.norms[0](x)\n        present…keys_values(y)": (
                    "present = self.self_attention.keys_values(x)"
                ),
                "y, _ = self.self_attention(y, *present…return x, present": (
                    f"{bodies[1].strip()}\n        return x, present"
                ),
                'the same normalised "\n        "copy of `x`.': '`x`, "\n        "as it comes in.',
            },
            "probe_blocks.py": {
                "    make_constant(sublayers)\n": (
                    "    make_constant(sublayers)\n"
                    "    for norm in block.norms:\n"
                    "        norm.call = lambda x: x + 3\n"
                ),
                "x is 1000, and": "x is 1000, a norm adds 3, and",
                "x += drop(f(norm(x)))": by_loop,
                "keys_values(first(x))": "keys_values(x)",
                "x += self.drop(self.self_attention(first(x)…[k, v], weights": by_helper.strip(),
                "self.self_attention(self.norms[0](x), *present": "self.self_attention(x, *present",
                "Only your queries are normalised. What are the keys and values made from?": (
                    "You normalise what goes into a sublayer. Where does the norm stand here?"
                ),
            },
            "probe_model.py": {"What ends a pre-norm stack?": "What ends each stack?"},
            "lesson.py": {
                r"x + \operatorname{dropout}\big(f(\operatorname{LN}(x))\big)": equation,
                "In self-attention, queries, keys and values all come from the normalised $x$.": (
                    f"{remark} In self-attention, queries, keys and values all come from $x$ as it"
                    " enters the block."
                ),
                "`encoder_norm`, which gives": f"`encoder_norm`{last_norm}, which gives",
            },
            "diagrams.py": {
                '"norm → ': '"',
                ' → dropout"': f' → {sublayer}"',
                '"+", "op"': total,
            },
        },
    )


POST = norm(
    "each sublayer is wrapped as norm(x + dropout(f(x))).",
    "norm(x + dropout(f(x)))",
    r"\operatorname{LN}\big(x + \operatorname{dropout}(f(x))\big)",
    "This is *post-norm*, the order of the original paper.",
    [
        """
        y, _ = self.attention(x, *self.attention.keys_values(x), allowed)
        x = self.norms[0](x + self.dropout(y, training=training))
        return self.norms[1](x + self.dropout(self.feed_forward(x), training=training))
        """,
        """
        y, _ = self.self_attention(x, *present, target_allowed)
        x = self.norms[0](x + self.dropout(y, training=training))
        y, weights = self.cross_attention(x, *source, source_allowed)
        x = self.norms[1](x + self.dropout(y, training=training))
        x = self.norms[2](x + self.dropout(self.feed_forward(x), training=training))
        """,
    ],
    by_loop="x = norm(x + drop(f(x)))",
    by_helper="""
        x = first(x + self.drop(self.self_attention(x, k, v, target_allowed)[0]))
        context, weights = self.cross_attention(x, source[0], source[1], source_allowed)
        x = second(x + self.drop(context))
        return third(x + self.drop(self.feed_forward(x))), [k, v], weights
    """,
    sublayer="dropout",
    total='"add → norm", "norm"',
    last_norm=" (although the last block ends in a norm too)",
)
BRANCH = norm(
    "each sublayer is wrapped as x + dropout(norm(f(x))).",
    "x + dropout(norm(f(x)))",
    r"x + \operatorname{dropout}\big(\operatorname{LN}(f(x))\big)",
    "The norm acts on the sublayer's *output*, and the direct path never meets one.",
    [
        """
        y, _ = self.attention(x, *self.attention.keys_values(x), allowed)
        x = x + self.dropout(self.norms[0](y), training=training)
        return x + self.dropout(self.norms[1](self.feed_forward(x)), training=training)
        """,
        """
        y, _ = self.self_attention(x, *present, target_allowed)
        x = x + self.dropout(self.norms[0](y), training=training)
        y, weights = self.cross_attention(x, *source, source_allowed)
        x = x + self.dropout(self.norms[1](y), training=training)
        x = x + self.dropout(self.norms[2](self.feed_forward(x)), training=training)
        """,
    ],
    by_loop="x += drop(norm(f(x)))",
    by_helper="""
        x += self.drop(first(self.self_attention(x, k, v, target_allowed)[0]))
        context, weights = self.cross_attention(x, source[0], source[1], source_allowed)
        x += self.drop(second(context))
        return x + self.drop(third(self.feed_forward(x))), [k, v], weights
    """,
    sublayer="norm → dropout",
    total='"+", "op"',
    last_norm="",
)

SINUSOIDS = r"\operatorname{PE}_{p,\,2i} = …\cos(p\,\omega_i)"
HALVES = Variant(
    "the sines fill the first half of a position's features, and the cosines the second.",
    ("SharedEmbedding",),
    {
        "exercises.py": {
            "pairs = ops.stack([ops.sin(angles), ops.cos(angles)], axis=-1)": (
                "waves = ops.concatenate([ops.sin(angles), ops.cos(angles)], axis=-1)"
            ),
            "ops.reshape(pairs, (-1, self.width))": "waves",
            "plus the sinusoids of its position.": "plus its position's sines, then cosines.",
            "The sinusoids are lesson 10's, ": "Join the sines to the cosines, ",
        },
        "probe_layers.py": {
            '@SharedEmbedding.mistake("All your sines…axis=-1)\n': "",
            "self.speed, self.odd = …column % 2": (
                "self.speed = 10000 ** (-(column % (width // 2) * 2) / width)\n"
                '        self.odd, self.late = column % 2, (column >= width // 2).astype("float32")'
            ),
            "self.odd * np.pi": "self.late * np.pi",
        },
        "lesson.py": {
            SINUSOIDS: r"\operatorname{PE}_{p,\,i} = \sin(p\,\omega_i) \qquad"
            r" \operatorname{PE}_{p,\,\text{width}/2 + i} = \cos(p\,\omega_i)",
            "Positions count from": (
                r"Here $i$ runs from 0 to $\text{width}/2 - 1$: unlike in lesson 10, all the sines"
                " come before all the cosines. Positions count from"
            ),
        },
    },
)
LEARNED = Variant(
    "positions are the rows of a second weight, `positions` [1024, width], and not sinusoids.",
    ("SharedEmbedding", "build_transformer"),
    {
        "exercises.py": {
            "Its one weight is…The width is even.": (
                "Its weights are `table` [vocab_size, width] and `positions` [1024, width]. Each "
                "starts with\n    a standard deviation of 1 / √width. The width is even."
            ),
            "self.table = self.add_weight((vocab_size, width), start)\n": (
                "self.table = self.add_weight((vocab_size, width), start)\n"
                "        start = keras.initializers.RandomNormal(stddev=width**-0.5)\n"
                "        self.positions = self.add_weight((1024, width), start)\n"
            ),
            "each token's row, plus the sinusoids of its position.": (
                "the sum of each token's row of `table` and its position's row."
            ),
            "positions = ops.cast(start…(-1, self.width))": (
                'places = start + ops.arange(ops.shape(tokens)[1], dtype="int32")\n'
                "        words = ops.take(self.table, tokens, axis=0)\n"
                "        return (words + ops.take(self.positions, places, 0)) * self.width**0.5"
            ),
            "The sinusoids are lesson 10's, ": "Do likewise in `self.positions`, ",
            '"then cast to float32."': '"and look the sums up."',
        },
        "probe_layers.py": {
            "weight that `__init__` makes": "weights that `__init__` makes",
            '["table"]': '["table", "positions"]',
            '"table [11, 8]"': '"table [11, 8], positions [1024, 8]"',
            'seen["the table starts…64).table)': (
                'seen["both weights start at 1 / √width"] = '
                "starts_at(1 / 8, *answer(200, 64).trainable_weights)"
            ),
            "scramble(rng, layer.table)": "scramble(rng, layer.table, layer.positions)",
            '@SharedEmbedding.mistake("The sinusoids are…axis=-1)\n': """\
@SharedEmbedding.mistake("Only your words are scaled. What does √width multiply?")
class UnscaledPositions(SharedEmbedding.reference):
    def call(self, tokens, start=0):
        words = tf.gather(self.table, tokens) * self.width**0.5
        return words + (super().call(tokens, start) - words) / self.width**0.5
""",
            "self.speed, self.odd = …column % 2": (
                "self.positions = self.add_weight(shape=(1024, width), initializer=start)\n"
                "        self.odd = column % 2"
            ),
            "place = tf.cast(tf.range(start…np.pi / 2)": (
                "waves = self.positions[start : start + tf.shape(tokens)[1]] * len(self.odd) ** 0.5"
            ),
        },
        "probe_model.py": {"scramble(rng, embedding.table)": "scramble(rng, *embedding.weights)"},
        "lesson.py": {
            r" $\sqrt{\text{width}} \cdot E_t + …\text{width}}" "\n# $$": (
                "\n#\n# $$\n# "
                r"\sqrt{\text{width}} \cdot (E_t + P_p)"
                "\n# $$\n#\n# There are no sinusoids. $P$ is a second weight, `positions`, with a"
                " row for each of 1,024 positions. It is learned like $E$."
            ),
        },
    },
)


def activation(says, name, definition, ours, theirs):
    """`ours` and `theirs` are the function in the reference and in the alternative."""
    return Variant(
        says,
        ("FeedForward",),
        {
            "exercises.py": {
                '"""relu(': f'"""{name}(',
                "ops.relu(ops.tensordot(x, self.w1, 1) + self.b1)": ours.format(
                    "ops.tensordot(x, self.w1, 1) + self.b1"
                ),
            },
            "probe_layers.py": {
                "ops.relu(x @ self.w1)": ours.format("x @ self.w1"),
                "the relu's threshold": "the activation's threshold",
                "How many relus are there?": "Where does the activation belong?",
                'x = tf.maximum(tf.einsum("btw,wh->bth", x, self.w1) + self.b1, 0)': (
                    f'z = tf.einsum("btw,wh->bth", x, self.w1) + self.b1\n        x = {theirs}'
                ),
            },
            "lesson.py": {
                r"\operatorname{relu}(x W_1 + b_1)\, W_2 + b_2" "\n# $$": (
                    r"\phi(x W_1 + b_1)\, W_2 + b_2" f"\n# $$\n#\n# {definition}"
                ),
            },
        },
    )


GELU = activation(
    "the feed-forward network's activation is the exact GELU, and not relu.",
    "gelu",
    r"The activation is the GELU, $\phi(z) = \frac{z}{2}\,\big(1 + \operatorname{erf}(z / \sqrt 2)"
    r"\big)$. Mind that `ops.gelu` only approximates it, unless you say `approximate=False`.",
    "ops.gelu({}, approximate=False)",
    "z / 2 * (1 + tf.math.erf(z / 2**0.5))",
)
SQUARED_RELU = activation(
    "the feed-forward network's activation is relu(z)², and not relu(z).",
    "squared_relu",
    r"The activation is the squared relu, $\phi(z) = \max(z, 0)^2$.",
    "ops.relu({}) ** 2",
    "z * tf.maximum(z, 0)",
)
SWIGLU = Variant(
    "the feed-forward network is gated, as (silu(x·w1 + b1) ⊙ x·w3)·w2 + b2.",
    ("FeedForward", "build_transformer"),
    {
        "exercises.py": {
            '"""relu(x·w1 + b1)·w2': '"""(silu(x·w1 + b1) ⊙ x·w3)·w2',
            "[hidden, width] and `b2` [width].\n    The": (
                "[hidden, width], `b2` [width] and\n    `w3` [width, hidden]. The"
            ),
            "standard deviation, and the biases at zero.": (
                "standard deviation, each\n    with random numbers of its own, and the biases"
                " at zero."
            ),
            "the four weights, once": "the five weights, once",
            '        self.b2 = self.add_weight((width,), "zeros")\n': (
                '        self.b2 = self.add_weight((width,), "zeros")\n        self.w3 = '
                'self.add_weight((width, hidden), start(0.25, "fan_avg", "uniform"))\n'
            ),
            "hidden = ops.relu(…hidden]": (
                "gate = ops.silu(ops.tensordot(x, self.w1, 1) + self.b1)  # [batch, time, hidden]\n"
                "        hidden = gate * ops.tensordot(x, self.w3, 1)"
            ),
        },
        "probe_layers.py": {
            '"w2", "b2"]': '"w2", "b2", "w3"]',
            'b2 [8]"': 'b2 [8], w3 [8, 12]"',
            "wide.w1, wide.w2)": "wide.w1, wide.w2, wide.w3)\n"
            '    seen["w1 and w3 start with different numbers"] = all_differ(wide.w1, wide.w3)',
            '@FeedForward.mistake("Two linear maps…@FeedForward.alternative': """\
@FeedForward.mistake("The silu is on the wrong product. Which of the two has the bias?")
class GatesSwapped(FeedForward.reference):
    def call(self, x):
        return ((x @ self.w1 + self.b1) * ops.silu(x @ self.w3)) @ self.w2 + self.b2


@FeedForward.mistake("Your gate is a plain sigmoid. What does silu multiply that by?")
class SigmoidGate(FeedForward.reference):
    def call(self, x):
        return (ops.sigmoid(x @ self.w1 + self.b1) * (x @ self.w3)) @ self.w2 + self.b2


@FeedForward.alternative""",
            "shape=shape, initializer=start))\n": "shape=shape, initializer=start))\n"
            "        start = keras.initializers.RandomNormal(stddev=spread)\n"
            "        self.w3 = self.add_weight(shape=(width, hidden), initializer=start)\n",
            'x = tf.maximum(tf.einsum("btw,wh->bth", x, self.w1) + self.b1, 0)': (
                "z = x @ self.w1 + self.b1\n        x = z / (1 + tf.exp(-z)) * (x @ self.w3)"
            ),
        },
        "lesson.py": {
            r"\operatorname{relu}(x W_1 + b_1)\, W_2 + b_2" "\n# $$": (
                r"\big(\operatorname{silu}(x W_1 + b_1) \odot x W_3\big)\, W_2 + b_2"
                "\n# $$\n#\n# This is a gated unit, known as SwiGLU. "
                r"$\operatorname{silu}(z) = z\,\sigma(z)$ is `ops.silu`, $\odot$ multiplies"
                " feature by feature, and $W_3$ has no bias."
            ),
            "1.9 million weights": "over 2 million weights",
        },
    },
)


def score(says, equation, ours, theirs, mistake):
    """`ours` and `theirs` make `scores` from `query` and `keys`. `mistake` forgets the scale."""
    return Variant(
        says,
        ("MultiHeadAttention",),
        {
            "exercises.py": {
                "scores = ops.matmul(query, ops.swapaxes(keys, 2, 3)) / self.d_k**0.5": (
                    ours.strip()
                ),
                "head 1 the next, and so on.": f"head 1 the next, and so on.\n    Here {says}",
            },
            "probe_layers.py": {
                'scores = tf.einsum("bhqd,bhkd->bhqk", self.heads_of(x, self.w_query), keys)': (
                    "query = self.heads_of(x, self.w_query)[:, :, :, None]\n"
                    f"        keys = keys[:, :, None]\n        scores = {theirs}"
                ),
                "scores / self.by_head[2] ** 0.5": "scores",
                '@MultiHeadAttention.mistake("Your weights are too sharp…self.heads**0.5, '
                "values, allowed)\n": f"""\
@MultiHeadAttention.mistake("The scores have the wrong scale. Where does √d_k come in?")
class UnscaledScores(MultiHeadAttention.reference):
    def call(self, x, keys, values, allowed):
        weights = super().call(x, keys, values, allowed)[1] ** self.d_k**{mistake}
        weights /= ops.sum(weights, axis=-1, keepdims=True)
        return ops.reshape(ops.swapaxes(weights @ values, 1, 2), x.shape) @ self.w_out, weights
""",
            },
            "lesson.py": {
                r"\!\left(\frac{Q_i K_i^\top}{\sqrt{d_k}}\right)": "(S_i)",
                "The softmax is over the keys,": (
                    "$S_i$ is not lesson 10's scaled dot product. For a row $q$ of $Q_i$ and a row"
                    f" $k$ of $K_i$ it holds\n#\n# $$\n# {equation}\n# $$\n#\n"
                    "# `keys_values` gives the plain projections $K$ and $V$, and `call` does the"
                    " rest. The softmax is over the keys,"
                ),
            },
        },
    )


COSINE = score(
    "a key's score is √d_k times the cosine of its angle to the query.",
    r"\sqrt{d_k}\ \frac{q \cdot k}{\sqrt{q \cdot q + 10^{-9}}\ \sqrt{k \cdot k + 10^{-9}}}",
    """
        query = query * ops.rsqrt(ops.sum(query**2, axis=-1, keepdims=True) + 1e-9)
        keys = keys * ops.rsqrt(ops.sum(keys**2, axis=-1, keepdims=True) + 1e-9)
        scores = ops.matmul(query, ops.swapaxes(keys, 2, 3)) * self.d_k**0.5
    """,
    "tf.reduce_sum(tf.nn.l2_normalize(query, -1) * tf.nn.l2_normalize(keys, -1), -1)"
    " * self.by_head[2] ** 0.5",
    mistake="-0.5",
)
DISTANCE = score(
    "a key's score is minus its squared distance from the query, over 2√d_k.",
    r"-\frac{\lVert q - k \rVert^2}{2 \sqrt{d_k}}",
    """
        # -|q - k|² / 2, without the term in |q|², which the softmax ignores
        scores = ops.matmul(query, ops.swapaxes(keys, 2, 3))
        scores = (scores - ops.sum(keys**2, axis=-1)[:, :, None] / 2) / self.d_k**0.5
    """,
    "-tf.reduce_sum((query - keys) ** 2, -1) / (2 * self.by_head[2] ** 0.5)",
    mistake="0.5",
)

OPTIONS = {
    "norm": {
        "pre": Variant("each sublayer is wrapped as x + dropout(f(norm(x)))."),
        "post": POST,
        "branch": BRANCH,
    },
    "positions": {
        "interleaved": Variant("sines and cosines take turns."),
        "halves": HALVES,
        "learned": LEARNED,
    },
    "activation": {
        "relu": Variant("the feed-forward network's activation is relu."),
        "gelu": GELU,
        "squared_relu": SQUARED_RELU,
        "swiglu": SWIGLU,
    },
    "score": {
        "dot": Variant("a key's score is its dot product with the query, over √d_k."),
        "cosine": COSINE,
        "distance": DISTANCE,
    },
}
