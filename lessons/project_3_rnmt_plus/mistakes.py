"""Each milestone of project 3 written another way, and the faults that turn it into a mistake."""

import functools
import inspect

import keras
import numpy as np
import tensorflow as tf

MADE_FROM = {}  # {alternative: {mistake: hint}}


def with_faults(**hints):
    """For each hint, make a mistake: the decorated answer, with `fault` set to the hint's name."""

    def declare(right):
        MADE_FROM[right] = {}
        for fault, hint in hints.items():
            if inspect.isclass(right):
                wrong = type(fault, (right,), {"fault": fault})
            else:
                wrong = functools.partial(right, fault=fault)
                wrong.__name__ = fault
            MADE_FROM[right][wrong] = hint
        return right

    return declare


class QuickLayer(keras.layers.Layer):
    """The base of the alternatives, and of the probes' toys."""

    fault = None

    def build(self, input_shape):
        """Without a `build`, Keras traces the whole layer before its first call."""


@with_faults(
    tanh_on_output="That is lesson 2's output. What does GNMT leave out between c and h?",
    not_clipped="Right until the cell is full. With no tanh after it, what keeps c in bounds?",
    clipped_too_late="The cell is clipped, but the output is not. Which c is h made from?",
    state_not_clipped="The output is right, but the c that you return is not clipped. Which is it?",
    gates_swapped="Your input gate forgets, and your forget gate admits. What is their order?",
    state_reversed="The state goes out as [c, h]. In which order will the next step read it?",
    no_recurrence="The previous h changes nothing. Where do you use U?",
    bias_of_ones="Your bias starts at 1, which opens every gate. What should it start at?",
)
class CellByGates(QuickLayer):
    def __init__(self, inputs, units):
        super().__init__()
        self.state_size = (units, units)
        start = "ones" if self.fault == "bias_of_ones" else "zeros"
        self.b = self.add_weight((1, 4 * units), start)
        self.u = self.add_weight((units, 4 * units))
        self.w = self.add_weight((inputs, 4 * units))

    def gates(self, z):
        return z + self.b

    def call(self, x, state):
        fault, (h, c) = self.fault, state
        z = tf.matmul(x, self.w) + (0.0 if fault == "no_recurrence" else tf.matmul(h, self.u))
        i, f, g, o = tf.split(self.gates(z), 4, axis=1)
        if fault == "gates_swapped":
            i, f = f, i
        raw = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
        c = raw if fault == "not_clipped" else tf.clip_by_value(raw, -10, 10)
        h = tf.sigmoid(o) * {"tanh_on_output": tf.tanh(c), "clipped_too_late": raw}.get(fault, c)
        if fault == "state_not_clipped":
            c = raw
        return h, (c, h) if fault == "state_reversed" else (h, c)


READS_PADDING = (
    "Right for the longest sentence, but not for a padded one. What does your backward layer read "
    "first, the last word or the padding?"
)
LEFT_REVERSED = (
    "The backward outputs are still in reverse order, so each word is joined to another's. "
    "What must happen to them before they are concatenated?"
)
NO_RESIDUALS = "Right at depth 2, but deeper layers replace their input. What should they do?"
RESIDUALS_LATE = "Your residuals start at layer 4. Layers are counted from 1: does your loop?"
NO_DROPOUT = "Nothing is dropped in training. Is dropout applied, and is it told `training`?"
ALWAYS_DROPS = "Dropout is on while translating. What do you pass it as `training`?"


class EncoderByScan(QuickLayer):
    """What the alternatives of both encoders share."""

    def run(self, cell, x, mask, backwards=False):
        def step(state, inputs):
            x, real = inputs
            return [tf.where(real[:, None], new, 0.0) for new in cell(x, state)[1]]

        if self.fault == "reads_padding":
            mask = tf.ones_like(mask)
        zeros = tf.zeros((tf.shape(x)[0], cell.state_size[0]))
        inputs = tf.transpose(x, (1, 0, 2)), tf.transpose(mask)
        outputs = tf.transpose(
            tf.scan(step, inputs, [zeros, zeros], reverse=backwards)[0], (1, 0, 2)
        )
        return outputs[:, ::-1] if backwards and self.fault == "left_reversed" else outputs

    def both_ways(self, cells, x, mask):
        halves = [self.run(cells[0], x, mask), self.run(cells[-1], x, mask, backwards=True)]
        return tf.concat(halves[::-1] if self.fault == "backward_first" else halves, -1)

    def joined(self, layer, x, y, training):
        training = training or self.fault == "always_drops"
        skipped = {"no_dropout": True, "bottom_kept": layer == 1, "upper_kept": layer > 1}
        y = self.dropout(y, training=training and not skipped.get(self.fault))
        first = {"no_residuals": 99, "residuals_late": 4, "residuals_early": 2}.get(self.fault, 3)
        return x + y if layer >= first else y


@with_faults(
    reads_padding=READS_PADDING,
    left_reversed=LEFT_REVERSED,
    backward_first="Both halves of layer 1 are right, but in each other's places. Which is first?",
    one_cell_both_ways="A cell is missing. Do the two directions have weights of their own?",
    no_residuals=NO_RESIDUALS,
    residuals_late=RESIDUALS_LATE,
    no_dropout=NO_DROPOUT,
    bottom_kept="The bidirectional layer's output has no dropout. For which layers is it defined?",
    upper_kept="The upper layers' outputs have no dropout. Is it on each LSTM's output?",
    always_drops=ALWAYS_DROPS,
)
class GNMTEncoderByScan(EncoderByScan):
    def __init__(self, cell, width, depth, dropout):
        super().__init__()
        self.upper = [cell(2 * width, width)] + [cell(width, width) for _ in range(depth - 2)]
        self.bottom = [cell(width, width) for _ in range(2 - (self.fault == "one_cell_both_ways"))]
        self.dropout = keras.layers.Dropout(dropout)

    def call(self, x, mask, training=False):
        x = self.joined(1, x, self.both_ways(self.bottom, x, mask), training)
        for index, cell in enumerate(self.upper):
            x = self.joined(index + 2, x, self.run(cell, x, mask), training)
        return x


@with_faults(
    ignores_mask="Padding gets weight like any word. Where do you use the mask?",
    mask_after_softmax="Padding gets no weight, but the rest sums to under 1. When do you mask?",
    mask_over_heads="Right with one head. With several, each head uses another sentence's mask. "
    "Which axis does the mask lack?",
    keys_as_values="The weights are right, but you average the keys. What are the values?",
    no_transpose="Right with one head. With several, the slices of different words are mixed. "
    "Can a reshape alone move the heads in front of the source?",
    scaled="You divide the scores by a square root. Which kind of score was that for?",
    small_penalty="Right until scores are large; then padding outbids your penalty. Can you "
    "replace its score instead?",
    gradient_cut="The values are right, but nothing can learn where to look. Is a gradient cut?",
    key_bias="There is one bias too many. Would a second one, inside the same tanh, add anything?",
)
class HeadsFirst(QuickLayer):
    def __init__(self, width, heads):
        super().__init__()
        self.width, self.heads = width, heads
        self.score = keras.layers.Dense(1, use_bias=False)
        self.key = keras.layers.Dense(width, use_bias=self.fault == "key_bias")
        self.query = keras.layers.Dense(width)

    def cut(self, x):
        if self.fault == "no_transpose":
            return tf.reshape(x, (tf.shape(x)[0], self.heads, -1, self.width // self.heads))
        return tf.stack(tf.split(x, self.heads, axis=-1), axis=1)

    def prepare(self, memory, mask):
        keys = self.cut(self.key(memory))
        return [mask, keys, keys if self.fault == "keys_as_values" else self.cut(memory)]

    def call(self, query, source):
        fault, (mask, keys, values) = self.fault, source
        scores = self.score(tf.tanh(self.cut(self.query(query)[:, None]) + keys))[..., 0]
        scores /= keys.shape[-1] ** 0.5 if fault == "scaled" else 1.0
        mask = mask[None] if fault == "mask_over_heads" and self.heads > 1 else mask[:, None]
        if fault not in ("ignores_mask", "mask_after_softmax"):
            scores = tf.where(mask, scores, scores - 1000 if fault == "small_penalty" else -np.inf)
        weights = tf.nn.softmax(scores)
        if fault == "gradient_cut":
            weights = tf.stop_gradient(weights)
        if fault == "mask_after_softmax":
            weights = tf.where(mask, weights, 0.0)
        return tf.reshape(tf.matmul(weights[:, :, None], values), (-1, self.width)), weights


STATE_NOT_CARRIED = "Step 1 is right, and later steps start afresh. Which states do you return?"
TOP_LAYER_ASKS = "Your query comes from the top of the stack. Which layer makes it?"


class DecoderByDict(QuickLayer):
    """What the alternatives of both decoders share."""

    def __init__(self, cell, attention, width, depth, dropout):
        super().__init__()
        self.attention, self.dropout = attention, keras.layers.Dropout(dropout)
        self.cells = [cell(2 * width, width) for _ in range(depth)]

    def start(self, memory, mask):
        zeros = tf.zeros_like(memory[:, 0])
        state = {f"{part}{k}": zeros for part in "hc" for k in range(len(self.cells))}
        return self.attention.prepare(memory, mask), state

    def layer(self, k, x, context, state, training):
        """Run the cell with index k, and put its new state into `state`."""
        fault = self.fault
        read = [context, x] if fault == "context_first" else [x, context]
        h, new = self.cells[k](tf.concat(read, -1), (state[f"h{k}"], state[f"c{k}"]))
        training = training or fault == "always_drops"
        y = self.dropout(h, training=training and fault != "no_dropout")
        first = {"no_residuals": 99, "residuals_late": 3, "residuals_early": 1}.get(fault, 2)
        if fault == "adds_without_dropout" and k >= first:
            y = h
        x = x + y if k >= first else y
        state[f"h{k}"], state[f"c{k}"] = x if fault == "residual_in_state" else h, new[1]
        return x


@with_faults(
    top_layer_asks=TOP_LAYER_ASKS,
    asks_with_c="Your query is the bottom layer's `c`. Which half of its state is its output?",
    state_not_carried=STATE_NOT_CARRIED,
    context_first="Your cells read [context; x]. In which order does the equation join them?",
    no_residuals=NO_RESIDUALS,
    residuals_early="Your residuals start at layer 2. Layers are counted from 1: does your loop?",
    residual_in_state="The residual sum has got into a layer's state. What should a cell get back?",
    no_dropout=NO_DROPOUT,
    adds_without_dropout="A residual connection adds the cell's output. Before or after dropout?",
    always_drops=ALWAYS_DROPS,
)
class GNMTDecoderByDict(DecoderByDict):
    def call(self, x, source, state, training=False):
        fault, new = self.fault, dict(state)
        query = {"top_layer_asks": f"h{len(self.cells) - 1}", "asks_with_c": "c0"}.get(fault, "h0")
        context, weights = self.attention(state[query], source)
        for k in range(len(self.cells)):
            x = self.layer(k, x, context, new, training)
        return x, weights, state if fault == "state_not_carried" else new


@with_faults(
    probabilities="You return probabilities. The loss takes a softmax too: what does it expect?",
    shifts_again="`decoder_input` already starts with the start marker. Do you shift it again?",
    mask_inverted="Your mask is True on the padding. Where should it be True?",
    loop_forgets="The first position is right, but each step of `call` starts from the first "
    "state. Which state does your loop pass on?",
    step_forgets="`call` is right, but `step` hands back the state that it got. Which is next?",
    heads_after_target="Your attention weights are [batch, target, heads, source]. Which order "
    "does the docstring give?",
    always_drops=ALWAYS_DROPS,
    source_kept="The source's embeddings get no dropout. Does `initial_state` apply it?",
    target_kept="The target's embeddings get no dropout. Which two tensors need it?",
    outputs_dropped="You apply dropout to the decoder's outputs. Which two tensors need it?",
    decoder_never_trains="Right, except in training. Is the decoder told `training` in `call`?",
)
class TranslatorByScan(keras.Model):
    fault = None

    def build(self, input_shape):
        """As in `QuickLayer`."""

    def __init__(self, vocab_size, width, encoder, decoder, dropout):
        super().__init__()
        self.embed = keras.layers.Embedding(vocab_size, width)
        self.encoder, self.decoder = encoder, decoder
        self.dropout, self.logits = keras.layers.Dropout(dropout), keras.layers.Dense(vocab_size)

    def initial_state(self, source, training=False):
        mask = source == 0 if self.fault == "mask_inverted" else source > 0
        words = self.dropout(self.embed(source), training=training and self.fault != "source_kept")
        source, state = self.decoder.start(self.encoder(words, mask, training=training), mask)
        return {"source": source, "decoder": state}

    def step(self, token, state):
        output, _, new = self.decoder(self.embed(token), state["source"], state["decoder"])
        return self.logits(output), state | (
            {} if self.fault == "step_forgets" else {"decoder": new}
        )

    def scanned(self, source, tokens, training):
        if self.fault == "shifts_again":
            tokens = tf.pad(tokens[:, :-1], [(0, 0), (1, 0)], constant_values=2)
        training = training or self.fault == "always_drops"
        first = self.initial_state(source, training)
        words = self.embed(tf.transpose(tokens))
        words = self.dropout(words, training=training and self.fault != "target_kept")
        training = training and self.fault != "decoder_never_trains"

        def step(carried, x):
            state = first["decoder"] if self.fault == "loop_forgets" else carried[2]
            return self.decoder(x, first["source"], state, training=training)

        output, weights, _ = self.decoder(words[0], first["source"], first["decoder"])
        return tf.scan(step, words, (output, weights, first["decoder"]))

    def call(self, inputs, training=False):
        outputs = tf.transpose(self.scanned(*inputs, training)[0], (1, 0, 2))
        outputs = self.dropout(outputs, training=training and self.fault == "outputs_dropped")
        logits = self.logits(outputs)
        return tf.nn.softmax(logits) if self.fault == "probabilities" else logits

    def attention_weights(self, inputs):
        order = (1, 0, 2, 3) if self.fault == "heads_after_target" else (1, 2, 0, 3)
        return tf.transpose(self.scanned(*inputs, False)[1], order)


@with_faults(
    reads_the_answer="The decoder reads the very word that it must predict. What should it read?",
    not_training="The model runs as it does in evaluation, with no dropout. What must it be told?",
    counts_padding="Your loss is too high. Should padding be predicted?",
    source_mask="You leave out the loss where the source has padding. Whose tokens are predicted?",
    per_token="That is the loss per token, as in lesson 15. What do these two papers divide by?",
    smoothing_over_all="You share the smoothing among all V tokens, as Keras does. How many wrong "
    "tokens are there?",
    clips_each_tensor="You clip each tensor by its own norm, which bends the step. How many norms?",
    sparse_norm="Your clipped step has the wrong length. An embedding's gradient lists a word once "
    "for each time that it occurs. Did you make it dense before taking the norm?",
    local_count="Right on one device. But each replica takes the mean of its own sentences, and "
    "the means are added. What must they all divide by?",
    equal_shares="Right on one device. But you take your own count times the number of replicas. "
    "Do they all hold as many sentences?",
    summed_twice="Two replicas step twice as far as one. You have summed the gradients: what does "
    "`optimizer.apply` then do to them?",
    clips_before_the_sum="Right until clipping matters. Whose gradient do you clip: a replica's, "
    "or the batch's?",
)
def update_by_labels(model, optimizer, source, target, smoothing, max_norm, fault=None):
    context, weights = tf.distribute.get_replica_context(), model.trainable_variables
    replicas, real = context.num_replicas_in_sync, tf.cast(target > 0, tf.float32)
    mine = tf.reduce_sum(real if fault == "per_token" else real[:, 0])
    count = {"local_count": mine, "equal_shares": mine * replicas}.get(fault)
    count = context.all_reduce("sum", mine) if count is None else count
    if fault == "source_mask":
        real = tf.cast(source > 0, tf.float32)
    shifted = tf.concat([2 * tf.ones_like(target[:, :1]), target[:, :-1]], 1)
    with tf.GradientTape() as tape:
        inputs = source, target if fault == "reads_the_answer" else shifted
        logits = model(inputs, training=fault != "not_training")
        size = logits.shape[-1]
        other = smoothing / (size if fault == "smoothing_over_all" else size - 1)
        labels = tf.one_hot(target, size, 1 - other * (size - 1), other)
        losses = tf.nn.softmax_cross_entropy_with_logits(labels, logits)
        share = tf.reduce_sum(losses if fault == "counts_padding" else losses * real) / count
    gradients = tape.gradient(share, weights)
    if fault != "sparse_norm":
        gradients = [tf.convert_to_tensor(each) for each in gradients]
    if fault != "clips_before_the_sum":
        gradients = context.all_reduce("sum", gradients)
    if fault == "clips_each_tensor":
        gradients = [tf.clip_by_norm(each, max_norm) for each in gradients]
    else:
        gradients = tf.clip_by_global_norm(gradients, max_norm)[0]
    if fault not in ("summed_twice", "clips_before_the_sum"):  # only replica 0 hands it in
        first = tf.cast(context.replica_id_in_sync_group == 0, tf.float32)
        gradients = [first * tf.convert_to_tensor(each) for each in gradients]
    optimizer.apply_gradients(zip(gradients, weights, strict=True))
    return share


@with_faults(
    outside_the_scope="Only variables made in the strategy's scope get a copy on each replica. "
    "Where do you make the model, and the optimizer?",
    everyone_gets_all="Your losses are doubled: each replica works on the whole batch. Who deals "
    "out the rows?",
    drops_the_odd_row="Right for an even batch. Where does the last row of an odd one go?",
    mean_of_shares="Your losses are halved. Each replica returns a share: how do shares combine?",
    sides_swapped="`update` gets the target before the source. In which order is each batch?",
    first_rate_only="The learning rate never changes. When do you set it?",
    not_compiled="Right, but eagerly the replicas take turns, an operation at a time. What should "
    "`strategy.run` be inside?",
    retraced="Right, but every new shape is traced again, which takes seconds for a real model. "
    "What tells `tf.function` that sizes vary?",
)
def train_by_slicing(strategy, make_model, make_optimizer, update, batches, rates, fault=None):
    model = make_model() if fault == "outside_the_scope" else None
    with strategy.scope():
        model, optimizer = model or make_model(), make_optimizer()
        optimizer.build(model.trainable_variables)

    def on_replica(batch):
        k = tf.distribute.get_replica_context().replica_id_in_sync_group
        n, rows = strategy.num_replicas_in_sync, tf.shape(batch[0])[0]
        rows -= rows % n if fault == "drops_the_odd_row" else 0
        ends = (0, rows) if fault == "everyone_gets_all" else (k * rows // n, (k + 1) * rows // n)
        sides = batch[::-1] if fault == "sides_swapped" else batch
        return update(model, optimizer, *(side[slice(*ends)] for side in sides))

    def step(batch):
        shares = strategy.experimental_local_results(strategy.run(on_replica, [batch]))
        return (tf.reduce_mean if fault == "mean_of_shares" else tf.reduce_sum)(shares)

    if fault != "not_compiled":
        ids = tf.TensorSpec([None, None], tf.int32)
        step = tf.function(step, None if fault == "retraced" else [(ids, ids)], autograph=False)
    losses = []
    for t, batch in enumerate(batches):
        optimizer.learning_rate.assign(rates[0 if fault == "first_rate_only" else t])
        losses.append(step(batch))
    return model, losses


@with_faults(
    all_gates_together="You normalise the four gates as one. Which numbers should share a mean?",
    over_the_batch="A sentence's gates depend on its neighbours. Over which axis is your mean?",
    bias_first="Your bias is added before the normalisation, which takes most of it away again. "
    "What comes last?",
    divides_by_variance="Your gates are not of unit size. Do you divide by a variance?",
    large_epsilon="Right for large inputs, but small ones stay small. Is your ε Keras's 1e-3?",
    no_epsilon="Right, until a gate's units are all equal. What do you divide by then?",
    gain_of_zeros="With a gain of 0, no gate depends on its input. What should it start at?",
    tanh_on_output="The gates are right, but there is a tanh between c and h. Has GNMT's cell one?",
)
class NormalisedByGates(CellByGates):
    def __init__(self, inputs, units):
        super().__init__(inputs, units)
        start = "zeros" if self.fault == "gain_of_zeros" else "ones"
        self.gain = self.add_weight((4 * units,), start)

    def gates(self, z):
        fault, parts = self.fault, []
        z += self.b if fault == "bias_first" else 0.0
        for gate in tf.split(z, 1 if fault == "all_gates_together" else 4, axis=1):
            mean, variance = tf.nn.moments(gate, [int(fault != "over_the_batch")], keepdims=True)
            variance += {"large_epsilon": 1e-3, "no_epsilon": 0.0}.get(fault, 1e-8)
            parts.append((gate - mean) / variance ** (1 if fault == "divides_by_variance" else 0.5))
        return tf.concat(parts, 1) * self.gain + (0.0 if fault == "bias_first" else self.b)


@with_faults(
    reads_padding=READS_PADDING,
    left_reversed=LEFT_REVERSED,
    residuals_early="Layer 2 could add its input, now that the widths agree. But does RNMT+'s?",
    no_residuals=NO_RESIDUALS,
    always_drops=ALWAYS_DROPS,
    squashed="Your projection ends in a tanh. Has the equation one?",
)
class RNMTPlusEncoderByScan(EncoderByScan):
    def __init__(self, cell, width, depth, dropout):
        super().__init__()
        self.cells = [cell(width * (1 if k < 2 else 2), width) for k in range(2 * depth)]
        self.dropout = keras.layers.Dropout(dropout)
        self.project = keras.layers.Dense(width, "tanh" if self.fault == "squashed" else None)

    def call(self, x, mask, training=False):
        for k in range(0, len(self.cells), 2):
            x = self.joined(k // 2 + 1, x, self.both_ways(self.cells[k : k + 2], x, mask), training)
        return self.project(x)


@with_faults(
    asks_a_step_late="Your query is the bottom layer's previous output, as in GNMT. Which "
    "output is the query in RNMT+?",
    query_has_dropout="In training, your attention weights change. Is the query the bottom "
    "layer's output before dropout, or after it?",
    first_context_zero="Your first context is a vector of zeros. What is zero: it, or its query?",
    context_not_carried="Step 1 is right, but the bottom layer reads the first context for ever. "
    "Which one goes into the next state?",
    upper_layers_read_the_old="Your upper layers read the previous step's context. Which layer "
    "alone has to?",
    softmax_hears_no_context="The output is the top layer's alone. What else belongs in it?",
    residuals_late=RESIDUALS_LATE,
    no_dropout=NO_DROPOUT,
    always_drops=ALWAYS_DROPS,
)
class RNMTPlusDecoderByDict(DecoderByDict):
    def start(self, memory, mask):
        source, state = super().start(memory, mask)
        asked = self.attention(state["h0"], source)[0]
        return source, state | {"a": state["h0"] if self.fault == "first_context_zero" else asked}

    def call(self, x, source, state, training=False):
        fault, new = self.fault, dict(state)
        x = self.layer(0, x, state["a"], new, training)
        query = (state if fault == "asks_a_step_late" else new)["h0"]
        if fault == "query_has_dropout" and training:
            query = tf.nn.dropout(query, 0.3)
        context, weights = self.attention(query, source)
        read = state["a"] if fault == "upper_layers_read_the_old" else context
        for k in range(1, len(self.cells)):
            x = self.layer(k, x, read, new, training)
        if fault != "context_not_carried":
            new["a"] = context
        return (
            x if fault == "softmax_hears_no_context" else tf.concat([x, context], -1),
            weights,
            new,
        )
