"""What an assignment may change in project 1. See `seq2seq/course/variants.py`."""

from seq2seq.course.variants import Variant

GRU = Variant(
    "encoder and decoder use a `keras.layers.GRUCell`, whose only state is h.",
    ("SourceEncoder", "TargetDecoder"),
    {
        "exercises.py": {
            "an `LSTMCell`": "a `GRUCell`",
            "An LSTM that": "A GRU that",
            "LSTM": "GRU",
            "and carry `(h, c)`": "and carry h",
            'h)`, and "\n        "likewise c. The': 'h)`. "\n        "The',
            "def advance(state, inputs):…new_c, c)": """def advance(h, inputs):
            x_t, real_t = inputs
            new_h, _ = cell(x_t, [h * keep])
            return ops.where(real_t, new_h, h)""",
            "h, _ = tf.scan(": "h = tf.scan(",
            "(zeros, zeros)": "zeros",
            "Three of its entries change (h, c and": "Two of its entries change (h and",
            'h, c and "': 'h and "',
            "of h, c and s̃": "of h and s̃",
            '"c": ops.zeros_like(h), ': "",
            "_, (h, c) = self.cell(": "h, _ = self.cell(",
            "[h * keep, c]": "[h * keep]",
            "h, c, ": "h, ",
            'state["c"], ': "",
            '"c": c[-1], ': "",
        },
        "probe_model.py": {
            "LSTMCell": "GRUCell",
            "[h, state[1]]": "[h]",
            "[state[0] * keep, state[1]])[1]": "[state[0] * keep])[:1]",
            "[tf.zeros_like(keep)] * 2": "(tf.zeros_like(keep),)",
            "_, (h, c) = self.cell(": "h, _ = self.cell(",
            "[seen_h, c]": "[seen_h]",
            "h, (_, c) = self.cell(": "h, _ = self.cell(",
            "[h * keep, c]": "[h * keep]",
            "[h, 0 * h, 0 * h,": "[h, 0 * h,",
            "h, c, ": "h, ",
            'state["c"], ': "",
            '"c": c[-1], ': "",
        },
        "lesson.py": {
            "an LSTM translator": "a GRU translator",
            "One LSTM reads": "One GRU reads",
            "$h = c = 0$": "$h = 0$",
            r", \overrightarrow{c}_j": "",
            r",\ \overrightarrow{c}_{j-1}": "",
            r", \overleftarrow{c}_j": "",
            r",\ \overleftarrow{c}_{j+1}": "",
            "It touches neither $c$ nor the $h$": "It does not touch the $h$",
            "You wrote an LSTM step…`_, (h, c) = cell(x_t, [h, c])`": (
                "You wrote a GRU step in lesson 2. You may take Keras's: `h, _ = cell(x_t, [h])`"
            ),
            r" \qquad c_0 = 0": "",
            "h_t, c_t = ": "h_t = ",
            r",\ c_{t-1}": "",
            "`LSTMCell`": "`GRUCell`",
        },
        "diagrams.py": {",  $c_{t-1}$": "", ", $c_t$": ""},
    },
)

DOT = Variant(
    "a position's score is (q·W)·key / √width, with no v and no tanh.",
    ("SourceAttention",),
    {
        "exercises.py": {
            "Additive attention": "Scaled dot-product attention",
            ", `self.U` [2 × width, width] and `self.v` [width].": (
                " and `self.U` [2 × width, width]."
            ),
            'self.v = self.add_weight(shape=(width,), initializer="glorot_uniform")': (
                "self.width = width"
            ),
            "hidden = ops.tanh(ops.matmul(query…self.v, axis=-1)": (
                "query = ops.matmul(query, self.W) / self.width**0.5\n"
                "        scores = ops.sum(query[:, None] * keys, axis=-1)"
            ),
        },
        "probe_layers.py": {
            "W, U and v": "W and U",
            '["W", "U", "v"], rng) | seen': '["W", "U"], rng) | seen\n'
            '    seen["the number of trainable weights"] = len(layer.trainable_weights)\n'
            "    if len(layer.trainable_weights) != 2:\n        return seen",
            ", layer.v]": "]",
            "layer.v.assign(np.full(WIDTH, 2e3))": "layer.W.assign(80 * np.eye(WIDTH))",
            "extreme = layer(query,": "extreme = layer(tf.ones_like(query),",
            "squash = staticmethod(ops.tanh)": "scale = WIDTH**-0.5",
            "hidden = self.squash(…self.v, axis=-1), source_mask)": (
                "products = ops.matmul(query, self.W)[:, None] * keys\n"
                "        scores = ops.sum(products, axis=-1) * self.scale\n"
                "        weights = self.normalise(scores, source_mask)"
            ),
            "The weights do not depend on the query…staticmethod(ops.copy)": (
                'Your weights are too sharp. What are the scores divided by?")\n'
                "class not_divided(ChangedAttention):\n    scale = 1.0"
            ),
            "shapes = [(width,), ": "shapes = [",
            "self.v, self.U": "self.U",
            'tf.einsum("bsw,w->bs", …self.v)': (
                'tf.einsum("bsw,bq,qw->bs", keys, query, self.W) / self.W.shape[0] ** 0.5'
            ),
        },
        "lesson.py": {
            "Bahdanau's encoder and score, both from lesson 4.": (
                "Bahdanau's encoder, both from lesson 4, and a dot product for the score."
            ),
            r"v \cdot \tanh(q W + \text{key}_j)": (
                r"\frac{(q W) \cdot \text{key}_j}{\sqrt{\text{width}}}"
            ),
            "$W$, $U$ and $v$ come": "$W$ and $U$, the only weights, come",
        },
    },
)


def activation(name, equation):
    return Variant(
        f"the decoder's `bridge` and `combine` end in {name}, and not in tanh.",
        ("TargetDecoder",),
        {
            "exercises.py": {'activation="tanh"': f'activation="{name}"'},
            "probe_model.py": {
                "tf.tanh(self.bridge": f"tf.nn.{name}(self.bridge",
                "tf.tanh(self.combine": f"tf.nn.{name}(self.combine",
            },
            "lesson.py": {
                r"and $\tanh$ |": f"and {name} |",
                "The outputs are the": (
                    rf"Keras knows $\operatorname{{{name}}}(z) = {equation}$ as"
                    f' `activation="{name}"`. The cell keeps its own activations.'
                    " The outputs are the"
                ),
            },
        },
    )


OPTIONS = {
    "cell": {"lstm": Variant("encoder and decoder use an LSTM."), "gru": GRU},
    "score": {"additive": Variant("a position's score is v·tanh(q·W + key)."), "dot": DOT},
    "activation": {
        "tanh": Variant("the decoder's `bridge` and `combine` end in tanh."),
        "softsign": activation("softsign", r"z / (1 + \lvert z \rvert)"),
    },
}
