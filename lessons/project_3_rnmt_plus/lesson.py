# %% [markdown]
# # Project 3: From GNMT to RNMT+
#
# In 2016 GNMT scored 38.95 BLEU on WMT'14 English→French. Two years later RNMT+, still made of LSTMs, scored 41.00.
# Only a few changes lie between them. You will write GNMT from nothing, write the loop that trains it on several
# devices, and then make those changes one at a time and measure each.
#
# **Goals.** By the end you have
#
# - a file of your own, in plain Keras, that builds GNMT, RNMT+ and every model between them;
# - a training loop under `MirroredStrategy`, and the evidence that two replicas equal one;
# - a table of what each change was worth, and a measure of how much of it is noise.
#
# **Before you start.** You need lessons 8, 11 and 15, but none of the code you wrote there. Allow one to two weeks.
#
# | Milestone | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 |
# |:--|:-:|:-:|:-:|:-:|:-:|:-:|:-:|:-:|:-:|:-:|
# | Difficulty | easy | medium | medium | medium | hard | hard | hard | easy | easy | medium |
# | Hours (an estimate) | 0.5 | 1.5 | 1.5 | 1.5 | 3 | 2 | 2 | 0.5 | 0.5 | 1 |
#
# **Run time.** About 3 minutes of processor time, for short runs of GNMT and RNMT+. The first run downloads the corpus
# (1 MB). When your models work, set `WHOLE_TABLE = True` to train the four designs between them too, and to repeat two runs.
#
# | Part | Milestones | Marks |
# |:---|:---|---:|
# | I. GNMT | 1 cell, 2 encoder, 3 attention, 4 decoder, 5 the whole model | 15 |
# | II. Training | 6 one replica's step, 7 the loop | 7 |
# | III. RNMT+ | 8 normalised cell, 9 encoder, 10 decoder | 7 |
#
# Each milestone is marked by itself, because it is *given* its parts: your encoder gets a function that makes cells, and the
# check gives it toy ones. So use the parts in the arguments. In part III you may subclass your classes from part I, but a fault in
# the parent then costs both their marks. Where a milestone is not done, the
# experiments use our solution and say so. `lesson.hint(GNMTCell)` gives a hint. Your answers need only `keras`, `ops` and
# `tf`, and you may add helpers and methods as you like.

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start, toolkit

DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
WHOLE_TABLE = False  # True: train after each change, and repeat two runs with another seed
lesson = start("project_3_rnmt_plus", DATA)

# %% [markdown]
# TensorFlow can split a processor into *logical devices* only before it has computed anything, so run this cell first. If
# it says that they "cannot be modified after being initialized", restart the kernel. The checks work without it.

# %%
tf.get_logger().setLevel("ERROR")
tf.config.set_visible_devices([], "GPU")  # so that the project is the same on every machine
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)

# %% [markdown]
# ## 1. What you need to know of Keras
#
# **A layer** is a class. `__init__` calls `super().__init__()` and makes the weights and the inner layers. `call` computes.
# You run it as `layer(x)`, never as `layer.call(x)`.
#
# ```python
# class Shift(keras.layers.Layer):
#     def __init__(self, width, rate):
#         super().__init__()
#         self.offset = self.add_weight(shape=(width,), initializer="zeros")
#         self.dropout = keras.layers.Dropout(rate)
#
#     def call(self, x, training=False):
#         return self.dropout(x + self.offset, training=training)
# ```
#
# - Keras finds the layers that you keep in attributes, or in lists in attributes. One that is made in `call` is made again
#   each time, and never trained. One `Dropout` layer can serve in several places.
# - An argument of `call` may be a *nest*: tuples, lists and dicts that hold tensors, and nothing but tensors.
# - `keras.layers.RNN(cell, return_sequences=True)` runs a cell from a state of zeros over `[batch, time, inputs]`, and gives
#   `[batch, time, units]`.
# - We pass masks by hand, so leave `mask_zero` off. Id 0 is padding, always on the right; 2 is the start marker, and 3 the end
#   marker. A mask is boolean, and `True` at real tokens. Use it through `ops.where`, or `ops.cast` it before any arithmetic.
#
# **Everything must run in a graph**, where Python runs once and tensors have no values yet. The checks try this last.
#
# - No NumPy, which also cuts the gradient, and no `if` or `for` over a tensor. Loops over layers, and `if training:`, are fine.
# - The batch size and the lengths are unknown: `x.shape[0]` is `None`, so use `ops.shape(x)[0]`.
# - Widths must stay known. In a reshape, write the width as a Python number, and keep `-1` for the batch or the length.
# - A loop over time is a `tf.while_loop`. What it carries must keep its nesting and its shapes from one iteration to the next. A
#   `TensorArray` collects a result from each iteration.
#
# This loop computes the running totals of `x`, which is `[time, batch]`:
#
# ```python
# length = ops.shape(x)[0]
#
# def body(t, total, history):
#     total = total + x[t]
#     return t + 1, total, history.write(t, total)
#
# first = (0, ops.zeros_like(x[0]), tf.TensorArray("float32", size=length))
# _, _, history = tf.while_loop(lambda t, *_: t < length, body, first)
# totals = history.stack()  # [time, batch]
# ```
#
# **Notation.** $d$ is `width`. Vectors are rows, so $xW$ is `ops.matmul(x, W)`. $[a; b]$ joins two vectors along the last axis,
# $a$ first. Layers are counted from 1. The checks find your weights by their shapes and starting values, so their names, and the
# order in which you make them, do not matter.
#
# ## 2. Part I: GNMT
#
# ### Milestone 1: the cell
#
# An LSTM with no $\tanh$ between the cell and the output, and a clipped cell instead. Cut $z$ into four equal parts, in the
# order $i, f, g, o$:
#
# $$
# z = xW + h_{t-1}U + b \qquad
# c_t = \operatorname{clip}\big(\sigma(z_f) \odot c_{t-1} + \sigma(z_i) \odot \tanh z_g,\ -10,\ 10\big) \qquad
# h_t = \sigma(z_o) \odot c_t
# $$
#
# | Weight | Shape | Initializer |
# |:---|:---|:---|
# | $W$ | `[inputs, 4 * units]` | `keras.initializers.VarianceScaling(5.0)` |
# | $U$ | `[units, 4 * units]` | `"orthogonal"` |
# | $b$ | `[4 * units]` | `"zeros"`, for the forget gate too |
#
# Any random $W$ and $U$ pass the check. This $W$ is larger than Keras's default, because each layer shrinks its input (lesson 8),
# and our runs are too short to recover from a weak signal at the start.

# %%
from exercises import GNMTCell

# %% [markdown]
# ### Milestone 2: the encoder
#
# ![GNMT's encoder, with the width at each level and without its dropout](gnmt_encoder.png)
#
# With $x^0$ the embedded source, which is given to you, and `depth` layers:
#
# $$
# y^1 = \big[\overrightarrow{\operatorname{LSTM}}(x^0);\ \overleftarrow{\operatorname{LSTM}}(x^0)\big] \qquad
# y^\ell = \overrightarrow{\operatorname{LSTM}}_\ell(x^{\ell-1}) \qquad
# x^\ell = \begin{cases} \operatorname{dropout}(y^\ell) & \ell < 3 \\ x^{\ell-1} + \operatorname{dropout}(y^\ell) & \ell \ge 3 \end{cases}
# $$
#
# The memory is the top $x$. Every LSTM has a cell of its own, with $d$ units, and starts from zeros.
# So layer 2 reads $2d$ numbers, and the other layers read $d$. The backward LSTM starts at
# each sentence's *last real token*, and its output for word $j$ belongs at position $j$. What the memory holds at padded positions
# does not matter, since attention will mask them.
#
# `tf.reverse_sequence(x, lengths, seq_axis=1)` reverses each sentence within its own length. Do not use
# `keras.layers.Bidirectional`: it copies its layer through `get_config`, which these cells do not have.

# %%
from exercises import GNMTEncoder

# %% [markdown]
# ### Milestone 3: attention
#
# GNMT has one head and RNMT+ has four, so write it for any number. Project the query and each memory vector $m_j$:
#
# $$q = \text{query}\, W_q + b \qquad k_j = m_j W_k$$
#
# Cut $q$, each $k_j$ and each $m_j$ into `heads` contiguous slices of $d / \text{heads}$ numbers. Head $n$ sees only slice $n$:
#
# $$
# \alpha^n_j = \operatorname{softmax}_j\big(v \cdot \tanh(q^n + k^n_j)\big) \qquad
# \text{context} = \Big[\textstyle\sum_j \alpha^1_j\, m^1_j;\ \ldots;\ \sum_j \alpha^{\text{heads}}_j\, m^{\text{heads}}_j\Big]
# $$
#
# The softmax is over the real positions, and padding gets exactly 0, however large the scores. Scores are not scaled. $W_q$ and $W_k$ are `[d, d]`, $b$ is
# `[d]`, and all heads share one $v$ of `[d // heads]`; `"glorot_uniform"` suits the random ones. (Google's RNMT+ also projects
# the values. We do not, so that the number of heads is all that changes.)
#
# The keys are the same at every step of the decoder, so `prepare` computes them once for each sentence.

# %%
from exercises import AdditiveHeads

# %% [markdown]
# ### Milestone 4: one step of the decoder
#
# ![The bottom cell's previous output is the query, and every cell reads the context](gnmt_step.png)
#
# With $x^0$ the embedded previous word, `depth` cells of $d$ units, and every state zero at first:
#
# $$
# a_t = \operatorname{attend}(h^1_{t-1}) \qquad
# (h^\ell_t, c^\ell_t) = \operatorname{cell}_\ell\big([x^{\ell-1}; a_t],\ (h^\ell_{t-1}, c^\ell_{t-1})\big) \qquad
# x^\ell = \begin{cases} \operatorname{dropout}(h^\ell_t) & \ell < 3 \\ x^{\ell-1} + \operatorname{dropout}(h^\ell_t) & \ell \ge 3 \end{cases}
# $$
#
# Every cell therefore reads $2d$ numbers. Dropout touches only the $x$ that goes up, never a state or the query.
#
# The output is the top $x$. There is no loop over time here: the model will call this step both to train and to translate. It
# will do so inside `tf.while_loop`, so the state that you return must be nested just like the one from `start`.

# %%
from exercises import GNMTDecoder

# %% [markdown]
# ### Milestone 5: the whole model
#
# 1. Embed the source, apply dropout, and encode it with its mask. Give the memory and the mask to `decoder.start`.
# 2. Embed `decoder_input`, which already begins with the start marker, and apply dropout.
# 3. Run the decoder over those words, carrying its state.
# 4. One `Dense` layer, with a bias and no activation, turns its outputs into logits.
#
# Each side has its own `keras.layers.Embedding` of $d$ numbers a word, which are not scaled. For a quick start give the embeddings
# `embeddings_initializer=keras.initializers.RandomNormal(stddev=0.3)`, and the `Dense` layer `kernel_initializer="lecun_normal"`.
# Pass `training` on to the encoder and the decoder.
#
# Use only the two methods that milestone 4 gives the decoder. Do not assume the form of its state, its number of heads, or the
# width of its output, which will double in RNMT+. `Dense` finds that width at its first call. The loop of section 1 can carry any
# nest in the place of `total`, and several `TensorArray`s. Each takes its shape from what you write to it.
# `stack()` puts time first, so transpose afterwards.
#
# `initial_state` and `step` are for searching, and must give the same logits as `call`, a token at a time. A search reorders the
# rows of the state, so keep everything in it, and nothing about a sentence in `self`. A search never passes `training` to
# `initial_state`; that argument is there so that `call` can use the method too.

# %%
from exercises import DeepTranslator

# %% [markdown]
# A *design* names the parts. We assemble GNMT, and put it through the checks of `seq2seq check`, which look for the faults that
# let a model train and still translate badly.

# %%
from seq2seq.checks import check_model, report

Model, Attention = lesson.use(DeepTranslator), lesson.use(AdditiveHeads)
gnmt = {
    "cell": lesson.use(GNMTCell),
    "encoder": lesson.use(GNMTEncoder),
    "decoder": lesson.use(GNMTDecoder),
    "heads": 1,
    "smoothing": 0.0,
}


def assemble(design, vocab_size, width, depth, dropout):
    encoder = design["encoder"](design["cell"], width, depth, dropout)
    attention = Attention(width, design["heads"])
    decoder = design["decoder"](design["cell"], attention, width, depth, dropout)
    model = Model(vocab_size, width, encoder, decoder, dropout)
    model((ops.ones((2, 2), "int32"), ops.ones((2, 2), "int32")))  # makes the remaining weights
    return model


checked = check_model(
    assemble(gnmt, 50, 16, lesson.scaled(3, 2), 0.1), 50, lesson.scaled(None, ["padding"])
)
print(report(checked))
lesson.claim(
    all(each.status != "failed" for each in checked), "GNMT passes the checks", needs_corpus=False
)

# %% [markdown]
# ## 3. Part II: training on several devices
#
# You train with `tf.distribute.MirroredStrategy` (lesson 15) and a Keras optimiser. Each device holds a copy of the model, called a
# *replica*, and gets a part of each batch. First you write what one replica does in a step, and then the loop that runs them all.
#
# ### Milestone 6: one replica's step
#
# The decoder's input is the target shifted one place to the right: the start marker, id 2, comes in, and the last column goes.
# Call `model((source, decoder_input), training=True)` for the logits. With $V$ tokens in the vocabulary and smoothing
# $\varepsilon$, the label $q$ gives $1 - \varepsilon$ to the right token and $\varepsilon / (V - 1)$ to each of the others, padding's id among them. Both papers
# sum over a sentence's tokens and **average over sentences**:
#
# $$L = \frac1N \sum_{\text{sentences}}\ \sum_{\text{real tokens}} \Big(-\sum_w q_w \log p_w\Big)$$
#
# $N$ counts the sentences on *all* replicas; cast it to `"float32"` before you divide. A replica's share of $L$ is this formula with only its own sentences in the sum. The
# step must be the one that the optimiser would take on one device: with the gradient of $L$, shortened if need be to a
# global norm of `max_norm`.
#
# ![The replicas add their values three times in a step](two_sums.png)
#
# - `context = tf.distribute.get_replica_context()` works under any strategy, and with none. It has
#   `context.num_replicas_in_sync`, and `context.all_reduce("sum", value)` for a tensor or a list of them.
# - The gradient of an embedding is an `IndexedSlices`, which lists a word once for each time that it occurs, and so has the wrong
#   norm. Make every gradient dense with `tf.convert_to_tensor`.
# - `tf.clip_by_global_norm(gradients, max_norm)` gives the clipped list and the norm. An optimiser's own `global_clipnorm` is no
#   use here, because it clips each replica's gradient separately.
# - `optimizer.apply(gradients, model.trainable_weights)` **adds up the replicas' gradients** before it steps. What, then, must each
#   replica hand in to it?
# - Do not decorate this function with `tf.function`. For an all-reduce to work, the `tf.function` must be outside `strategy.run`. Milestone 7 puts it there.

# %%
from exercises import replica_update

# %% [markdown]
# ### Milestone 7: the loop
#
# - Variables get a copy on each replica if they are made inside `with strategy.scope():`. That goes for the optimiser's too, which
#   `optimizer.build(model.trainable_weights)` makes.
# - `strategy.run(function, args)` calls `function(*args)` once on each replica. A plain tensor goes to all of them whole.
# - There are two ways to divide the rows among the replicas. Inside `function`, the replica context has `replica_id_in_sync_group`, the replica's
#   number from 0. Or, before it, `strategy.experimental_distribute_values_from_function(f)` calls `f(context)` for each replica, with
#   a context that has the same number, and gives values to pass in `args`. Both contexts have `num_replicas_in_sync`. Every batch has
#   at least as many rows as there are replicas.
# - `strategy.reduce("sum", results, axis=None)` adds up what the replicas returned.
# - `optimizer.learning_rate = rate` assigns to a variable. Do it in Python, before each step.
# - The step must be compiled, and only once, whatever the batches' shapes. Put `strategy.run` inside a
#   `tf.function(..., input_signature=[...], autograph=False)`, where `tf.TensorSpec([None, None], tf.int32)` stands for any batch of ids.

# %%
from exercises import train_mirrored

# %% [markdown]
# ### The baseline
#
# Here is the experiment that every design will go through: train with the loop above, then translate 300 validation sentences
# greedily with `initial_state` and `step`. The corpus is Multi30k, from French to English. All the models get the same batches, Adam, and
# a rate that warms up, holds and falls. Our models are 64 wide and 3 deep, so the top layer has a residual connection.
#
# One trick speeds up the start. The first thing that a translator learns is which words are common, and a stack with no
# normalisation learns it by driving its units to their limits, where their gradients are small. So we write the words' log frequencies into the output bias beforehand.

# %%
from functools import partial

from seq2seq.data.tokenizers import BOS_ID, EOS_ID, train_tokenizer
from seq2seq.evaluation.alignment import AttentionMap
from seq2seq.evaluation.significance import bootstrap_interval

update = lesson.use(replica_update)
train_loop = lesson.use(train_mirrored)
corpus = lesson.corpus()
SMALL = {"width": 64, "depth": lesson.scaled(3, 2), "dropout": 0.0}
PLAN = {
    "size": SMALL,
    "vocabulary": 2000,
    "batch": 32,
    "rate": 0.01,
    "steps": lesson.scaled(300, 3),
}


def mirrored(replicas):
    devices = [f"CPU:{k}" for k in range(replicas)]
    return tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())


def batches_of(corpus, tokenizer, batch_size, steps, seed):
    """A random batch `(source, target)` for each step."""
    epoch = toolkit.training_batches(tokenizer, corpus.train, batch_size)
    pairs = [(source, target) for (source, _), target in epoch]
    order = np.random.default_rng(seed).permutation(len(pairs))
    return [pairs[i] for i in np.resize(order, steps)]  # `resize` repeats the epoch if needed


def train_design(design, corpus, tokenizer, plan, seed, replicas):
    steps = plan["steps"]
    batches = batches_of(corpus, tokenizer, plan["batch"], steps, seed)
    progress = np.arange(1, steps + 1) / steps
    rates = plan["rate"] * np.interp(progress, [0, 0.1, 0.6, 1], [0, 1, 1, 0])  # up, level, down

    def make_model():
        keras.utils.set_random_seed(seed)
        model = assemble(design, tokenizer.vocab_size, **plan["size"])
        words = np.concatenate([target[target != 0] for _, target in batches])
        counts = np.bincount(words, minlength=tokenizer.vocab_size) + 0.1
        [bias] = [weight for weight in model.trainable_weights if weight.shape == counts.shape]
        bias.assign(np.log(counts / counts.sum()))
        return model

    adam = partial(keras.optimizers.Adam, beta_2=0.98)
    one_step = partial(update, smoothing=design["smoothing"], max_norm=5.0)
    model, _ = train_loop(mirrored(replicas), make_model, adam, one_step, batches, rates.tolist())
    return model


# %% [markdown]
# The next cell translates and scores. `lesson.remember` stores each result, so that no design is trained twice.


# %%
def greedy(model, source, max_length):
    state = model.initial_state(ops.array(source))
    tokens = [ops.full((len(source),), BOS_ID, "int32")]
    for _ in range(max_length):
        logits, state = model.step(tokens[-1], state)
        tokens.append(ops.argmax(logits, axis=-1))
    written = np.stack(tokens, axis=1)  # [batch, time]
    has_ended = np.cumsum(written == EOS_ID, axis=1) > 0
    return np.where(has_ended, EOS_ID, written)


def attention_of(model, tokenizer, sentence, translation):
    """The two sentences' subwords, and the model's attention weights between them."""
    source = [*tokenizer.encode(sentence), EOS_ID]
    target = [*tokenizer.encode(translation), EOS_ID]
    decoder_input = [BOS_ID, *target[:-1]]
    weights = model.attention_weights((ops.array([source]), ops.array([decoder_input])))
    return tokenizer.subwords(source), tokenizer.subwords(target), weights


def experiment(design, corpus, plan, seed=0, replicas=1):
    """Train a design, and give its validation BLEU and its attention to one sentence."""
    tokenizer = train_tokenizer(corpus, vocab_size=plan["vocabulary"])
    model = train_design(design, corpus, tokenizer, plan, seed, replicas)
    sources = [pair.source for pair in corpus.validation[:300]]
    outputs = toolkit.translate_in_batches(partial(greedy, model), tokenizer, sources)
    bleu, interval = bootstrap_interval(outputs, corpus.references("validation")[:300])
    shown = np.argmin([abs(len(source.split()) - 9) for source in sources])  # about nine words
    return {
        "bleu": bleu,
        "interval": interval,
        "parameters": model.count_params(),
        "example": [*corpus.validation[shown], outputs[shown]],
        "attention": attention_of(model, tokenizer, sources[shown], outputs[shown]),
    }


def measure(design, corpus=corpus, plan=PLAN, seed=0):
    result = lesson.remember(experiment, design, corpus, plan, seed)
    print(f"BLEU {result['bleu']:.1f} ± {result['interval']:.1f}")
    for label, text in zip(["source", "reference", "output"], result["example"], strict=True):
        print(f"{label:>9}  {text[:90]}")
    return result


designs = {"GNMT": gnmt}
results = {"GNMT": measure(gnmt)}

# %% [markdown]
# ## 4. Part III: one change at a time
#
# Each design is the one before it, with one entry replaced. With `WHOLE_TABLE = True`, each is trained.
# Before each run, **predict** the sign of the change, and whether it
# will be larger than the ± after the baseline's BLEU. That is the 95% interval from resampling the validation sentences.
#
# ### Label smoothing
#
# Your milestone 6 already takes `smoothing`. GNMT trained with 0, and RNMT+ with 0.1. So the label now gives 0.9 to the right
# token, and shares 0.1 among the others.


# %%
def change(name, before, **entry):
    designs[name] = designs[before] | entry
    if WHOLE_TABLE:
        results[name] = measure(designs[name])


change("+ label smoothing", "GNMT", smoothing=0.1)

# %% [markdown]
# ### Milestone 8: layer normalisation in the cell
#
# Take $z = xW + h_{t-1}U$, with no bias yet, and cut it into the four gates. Standardise each gate by the mean $\mu$ and the variance
# $s^2$ (the mean squared deviation) of its own units, for each sentence separately:
#
# $$\hat z = \text{gain} \odot \frac{z - \mu}{\sqrt{s^2 + 10^{-8}}} + b$$
#
# The gain and $b$ are each one weight of `[4 * units]`, with the gates in the same order as $z$. From $\hat z$ on, the cell is
# milestone 1's, and $c$ is not normalised. Keep the initializers of $W$ and $U$, so that only one thing changes.

# %%
from exercises import NormalisedCell

# %%
change("+ layer norm", "+ label smoothing", cell=lesson.use(NormalisedCell))

# %% [markdown]
# ### Four heads
#
# Your milestone 3 already takes `heads`. With four, each head attends with its own quarter of the features. This adds no weights: $v$ even gets shorter.

# %%
change("+ four heads", "+ layer norm", heads=4)

# %% [markdown]
# ### Milestone 9: every encoder layer reads both ways
#
# GNMT's upper layers ran forwards only, so that eight GPUs could work as a pipeline (lesson 15). RNMT+ keeps a whole model on each
# device, and has no such need. Every layer now has two cells of $d$ units:
#
# $$
# y^\ell = \big[\overrightarrow{\operatorname{LSTM}}_\ell(x^{\ell-1});\ \overleftarrow{\operatorname{LSTM}}_\ell(x^{\ell-1})\big] \qquad
# x^\ell = \begin{cases} \operatorname{dropout}(y^\ell) & \ell < 3 \\ x^{\ell-1} + \operatorname{dropout}(y^\ell) & \ell \ge 3 \end{cases} \qquad
# \text{memory} = x^{\text{depth}} W + b
# $$
#
# So layer 1 reads $d$ numbers, and the others $2d$. The last step is a `Dense` layer from $2d$ to $d$. All that milestone 2 says of padding still holds.

# %%
from exercises import RNMTPlusEncoder

# %%
change("+ two-way encoder", "+ four heads", encoder=lesson.use(RNMTPlusEncoder))

# %% [markdown]
# ### Milestone 10: a later query, and the context in the output
#
# ![The bottom cell reads the old context, and its output is the query for the new one](rnmt_plus_step.png)
#
# GNMT chooses where to look before it has read the previous word. RNMT+ reads that word first, along with the *old* context:
#
# $$
# (h^1_t, c^1_t) = \operatorname{cell}_1\big([x^0; a_{t-1}],\ (h^1_{t-1}, c^1_{t-1})\big) \qquad
# a_t = \operatorname{attend}(h^1_t) \qquad \text{output} = [x^{\text{depth}}; a_t]
# $$
#
# The query has no dropout. Layers 2 and up read $[x^{\ell-1}; a_t]$, and every $x^\ell$ is made as in milestone 4. The cells start from
# zeros, and the first context is $a_0 = \operatorname{attend}(0)$, the answer to a query of zeros. Return the weights that made $a_t$.

# %%
from exercises import RNMTPlusDecoder

# %%
change("+ new decoder = RNMT+", "+ two-way encoder", decoder=lesson.use(RNMTPlusDecoder))
rnmt_plus = designs["+ new decoder = RNMT+"]
if not WHOLE_TABLE:
    results["RNMT+"] = measure(lesson.scaled(rnmt_plus, gnmt))

# %% [markdown]
# ## 5. The two results
#
# ### Two replicas equal one
#
# The same RNMT+ takes the same ten steps twice: on one device, and on two. The batches have 31 sentences, so the replicas' shares
# are unequal. Dropout is off, and the optimiser is plain SGD, because Adam would hide a gradient of the wrong size.
#
# **Predict:** how far apart will the weights end, as a share of the distance that they have moved?


# %%
def ten_steps(design, corpus, replicas):
    """The losses, and how each replica's copy of the weights has changed, as one vector."""
    steps = lesson.scaled(10, 2)
    tokenizer = train_tokenizer(corpus, vocab_size=600)
    first_weights = []

    def make_model():
        keras.utils.set_random_seed(0)
        model = assemble(design, tokenizer.vocab_size, width=16, depth=2, dropout=0.0)
        first_weights.append(toolkit.flatten(model.trainable_weights))
        return model

    strategy = mirrored(replicas)
    batches = batches_of(corpus, tokenizer, 31, steps, seed=0)
    one_step = partial(update, smoothing=design["smoothing"], max_norm=5.0)
    rates = [0.02] * steps
    model, losses = train_loop(strategy, make_model, keras.optimizers.SGD, one_step, batches, rates)
    by_weight = [strategy.experimental_local_results(w.value) for w in model.trainable_weights]
    by_replica = zip(*by_weight, strict=True)
    return losses, [toolkit.flatten(copy) - first_weights[0] for copy in by_replica]


one_losses, [one_change] = lesson.remember(ten_steps, lesson.scaled(rnmt_plus, gnmt), corpus, 1)
two_losses, two_changes = lesson.remember(ten_steps, lesson.scaled(rnmt_plus, gnmt), corpus, 2)
print("one replica ", np.round(one_losses[::3], 4))
print("two replicas", np.round(two_losses[::3], 4))
gap = np.linalg.norm(np.subtract(two_changes[0], one_change)) / np.linalg.norm(one_change)
print(f"The weights differ by {gap:.0e} of the distance that they moved.")
lesson.claim(
    np.array_equal(*two_changes),
    "the two replicas' copies of the weights are identical",
    needs_corpus=False,
)
lesson.claim(gap < 1e-3, "two replicas take the steps of one, but for rounding", needs_corpus=False)

# %% [markdown]
# So the number of devices is a matter of speed alone, and it has no row in the table below. `experiment` takes `replicas=2` if you want
# to see that for yourself. Logical devices share the same cores, so do not expect them to be faster.
#
# ### What each change was worth
#
# A difference means nothing unless we know how large chance is. With `WHOLE_TABLE = True`, we train the first and the last design
# again with another seed, which changes both the starting weights and the order of the batches. A change counts only if it is
# larger than the effect of the seed on both designs, and larger than the ± of the two runs that it compares. Without `WHOLE_TABLE`, the table has only
# GNMT and RNMT+, and "noise" means only their intervals.


# %%
def show_table(results, repeats):
    gaps = {name: abs(again["bleu"] - results[name]["bleu"]) for name, again in repeats.items()}
    print(f"\n{'':24}{'weights':>10}{'BLEU':>13}{'change':>9}")
    before = None
    for name, row in results.items():
        line = f"{name:24}{row['parameters']:10,}{row['bleu']:7.1f} ± {row['interval']:3.1f}"
        if before:
            gain = row["bleu"] - before["bleu"]
            noise = max(row["interval"], before["interval"], *gaps.values())
            line += f"{gain:+9.1f}  {'larger than' if abs(gain) > noise else 'within'} the noise"
        print(line)
        before = row
    for name, gap in gaps.items():
        print(f"Another seed moves {name.split()[-1]} by {gap:.1f}.")
    scores = {name: row["bleu"] for name, row in results.items()}
    errors = {name: row["interval"] for name, row in results.items()}
    return plots.bars(scores, errors=errors, label="validation BLEU")


ENDS = ["GNMT", "+ new decoder = RNMT+"]
repeats = {name: measure(designs[name], seed=1) for name in ENDS} if WHOLE_TABLE else {}
last = list(results.values())[-1]
lesson.claim(last["bleu"] > 12, "RNMT+ scores over 12 BLEU")
show_table(results, repeats)

# %% [markdown]
# In one run of our solution, GNMT scored 15.5 and RNMT+ 19.3, and another seed moved each by under 0.5.
# And remember what was measured: how far a small model gets in a few hundred steps, at one learning rate
# that was tuned for neither. This favours the model that starts fastest. Our stored runs train for four epochs of Multi30k
# English→German, each with the best of three rates. There GNMT scores 26.0 BLEU and RNMT+ 33.3, as means of three seeds, and
# GNMT's seeds range from 18.9 to 30.5.
#
# ### Your turn
#
# Which change gained the most? Predict it, set `WHOLE_TABLE = True`, and run the notebook again. Finished runs are stored, so you
# can stop between them.
#
# <details><summary>Answer</summary>
#
# In our run, only the new decoder made a difference larger than the noise: it gained 4.2 BLEU. The other changes
# moved the score by 1.5 or less. A run of 300 steps is too short to show what they are worth in a long one.
#
# </details>
#
# Do not trust a small difference, even one that is marked as larger than the noise. Each row rests on one seed, and each
# run enters two differences, so one unlucky run shows as a loss followed by a gain. Try more seeds with
# `measure(designs[name], seed=2)`, and see which changes keep their sign.
#
# The new decoder is really two changes: a later query, and a direct path from the context to the softmax. Write a decoder that
# makes only one of them, and measure it.
#
# ### The attention weights
#
# Each panel is one head of the last model, on a validation sentence that it translated itself.


# %%
def heatmaps(result):
    source, target, weights = result["attention"]
    return plots.heatmap_grid(AttentionMap(source, target, np.array(weights)))


heatmaps(last)

# %% [markdown]
# ## 6. At full scale
#
# Chen et al. (2018) went the other way, and took one thing at a time *out* of RNMT+. On WMT'14 English→French it lost
# 0.67 BLEU without label smoothing, 0.56 with one head and 1.32 when trained asynchronously, as GNMT was. Without layer normalisation
# it was unstable. Their recipe also has a schedule, weight decay and a guard against abnormal gradients, which we held fixed or left out.
#
# ## 7. Your file
#
# Copy your ten answers into `my_rnmt.py`, below `import keras`, `import tensorflow as tf` and `from keras import ops`. A model file
# also needs a function `build`. Its keywords become settings on the command line, so add a switch for each change that you want to try.
#
# ```python
# def build(vocab_size, width=64, depth=3, heads=4, dropout=0.1):
#     encoder = RNMTPlusEncoder(NormalisedCell, width, depth, dropout)
#     decoder = RNMTPlusDecoder(NormalisedCell, AdditiveHeads(width, heads), width, depth, dropout)
#     return DeepTranslator(vocab_size, width, encoder, decoder, dropout)
# ```
#
# ```
# seq2seq check my_rnmt.py
# seq2seq grade my_rnmt.py --lesson project_3 --no-sandbox
# seq2seq train --model my_rnmt.py --data multi30k-fr-en --out runs/mine --set width=128 --set depth=4
# seq2seq translate runs/mine --trust-code
# ```
#
# You can hand in that file or this notebook. If the file also trains with your own loop, put that part, and the splitting of the
# processor, under `if __name__ == "__main__":`.
#
# ## 8. Questions
#
# **1.** You forget that `optimizer.apply` adds up the replicas' gradients, and train with Adam on eight devices. What do you see?
#
# <details><summary>Answer</summary>
#
# Almost nothing. The gradient is eight times too large, and Adam divides a constant factor away. The fault stays hidden until someone
# changes the optimiser. That is why section 5 compares with SGD.
#
# </details>
#
# **2.** Switch dropout on in section 5. Will two replicas still equal one?
#
# <details><summary>Answer</summary>
#
# No. Each replica draws a mask for its own rows, and those are not the rows of the mask that one device would draw. Worse, Keras's
# `Dropout` starts from the same random state on every replica, so parts of the same shape get the same mask. `seq2seq train` avoids that by
# deriving each mask from the step and the replica's number.
#
# </details>
#
# **3.** Would the table be the same if you made the changes in another order?
#
# <details><summary>Answer</summary>
#
# The first and last rows would, and so the total. The rows between them may differ. Two changes may solve the same problem, and then only the first
# shows a gain. Adding one thing to GNMT and removing it from RNMT+ are different experiments. Try it: `change` takes any earlier design.
#
# </details>
#
# **4.** The two-way encoder has more weights than the one that it replaces. How would you find out whether it gains from reading both ways, or from its size?
#
# <details><summary>Answer</summary>
#
# Add a control with as many weights and no new direction: let both cells of each upper layer run forwards.
#
# </details>
#
# ## Read next
#
# - Wu et al. (2016), [Google's Neural Machine Translation System](https://arxiv.org/abs/1609.08144): section 3.
# - Chen et al. (2018), [The Best of Both Worlds](https://arxiv.org/abs/1804.09849): sections 4 and 5.
# - Now that yours works, compare it with [papers/gnmt.py](papers/gnmt.py) and [papers/rnmt_plus.py](papers/rnmt_plus.py).

# %%
lesson.progress()
