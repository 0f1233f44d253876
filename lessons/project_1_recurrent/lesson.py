# %% [markdown]
# # Project 1: A recurrent translator
#
# So far you have written parts, and the course has held them together. Now you write all of it: every
# weight, the layers, the model, the batches, the training loop and the search. At the end, nothing
# between the token ids and the translation is ours.
#
# **Goals.** By the end you have
#
# - an LSTM translator with attention and variational dropout, in plain Keras;
# - trained it with your own loop, and decoded it with your own greedy and beam search;
# - at least 15 BLEU on real French→English text after one epoch, and heatmaps of where your model looked;
# - a Python file of your own that `seq2seq check` and `seq2seq train` accept.
#
# **Before you start.** You need the ideas of lessons 1 to 7, and none of the code you wrote there. Allow
# a week or two. There are ten milestones, each marked separately. A check gives your code the other
# parts that it needs, so you can take them in any order. The text states everything that a check tests.
#
# | Milestone | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 |
# |:--|:-:|:-:|:-:|:-:|:-:|:-:|:-:|:-:|:-:|:-:|
# | Difficulty | easy | easy | medium | medium | hard | medium | easy | medium | medium | hard |
# | Hours (an estimate) | 0.5 | 0.5 | 1.5 | 1 | 2 | 1 | 0.5 | 1.5 | 1 | 3 |
#
# **Run time.** About 1.5 minutes of processor time. The first run downloads the corpus (1 MB). The optional section 6
# is off until you set `LONG_RUN = True`, and takes about 11 minutes more.

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start, toolkit

PAD, BOS, EOS = 0, 2, 3  # the ids of padding, and of the markers that begin and end a sentence

DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
LONG_RUN = False  # True: section 6 trains a larger model
lesson = start("project_1_recurrent", DATA)

# %% [markdown]
# ## 1. The plan
#
# ![The model from ids to logits, with the number of each milestone](whole_model.png)
#
# This is Luong's decoder with Bahdanau's encoder and score, both from lesson 4. One number, `width`, sets
# every size. Vectors are rows, so a matrix multiplies from the right, and $[a; b]$ joins two vectors along
# their last axis, in that order.
#
# ### How to write a layer
#
# ```python
# class Gain(keras.layers.Layer):
#     def __init__(self, width):
#         super().__init__()  # always first
#         self.gain = self.add_weight(shape=(width,), initializer="ones")  # a weight
#         self.mix = keras.layers.Dense(width)  # a layer within a layer
#
#     def call(self, x, training=False):  # run it as layer(x), not as layer.call(x)
#         return self.mix(x * self.gain)
# ```
#
# - Make weights and inner layers in `__init__`, and keep them as attributes. Keras then lists them all in
#   `trainable_weights`. A built-in layer such as `Dense` makes its own weights when it is first called, or when
#   you tell it its input's shape with `self.mix.build((None, width))`. Either will do.
# - The checks put known numbers into your weights, so **where attribute names are given, use them**.
#   Add any other attributes and methods you like.
# - Pass `training=training` on to whatever holds dropout.
# - Training runs your code once, on tensors that have no values yet, to record a graph. This is *tracing*.
#   The batch size and the lengths are then unknown: `x.shape[0]` is `None`, NumPy cannot read a tensor,
#   and a Python `for` over time cannot know when to stop. Use `ops` or `tf` functions, and
#   `ops.shape(x)[0]` for a size. **Milestones 1 to 6 must trace**, and their checks try it.
#
# To see a tracing error in full, trace a layer yourself:
#
# ```python
# unknown = tf.TensorSpec([None, None, 8], tf.float32)
# tf.function(Gain(8), autograph=False).get_concrete_function(unknown)
# ```
#
# A boolean tensor times numbers is boolean again. Use `ops.where`, or `ops.cast` the mask first.
#
# Run the check under each milestone as often as you like. `lesson.hint(TiedEmbedding)` gives a hint.
#
# ## 2. The model
#
# ### Milestone 1: embeddings and the output layer
#
# Both languages share one vocabulary, so one table $E$ can serve three times: for the source, for the
# decoder's input, and as the output layer, which scores each word by how well its row fits the decoder's
# output (Press and Wolf 2017).
#
# $$\operatorname{embed}(i) = \sqrt{\text{width}} \; E_i \qquad \operatorname{logits}(x) = x E^\top + b$$
#
# $E$ starts normally distributed, with a standard deviation of $1/\sqrt{\text{width}}$, and $b$ at zero.
# That keeps the first logits small, and the factor $\sqrt{\text{width}}$ brings the embeddings back to
# entries of about 1. `PAD` is embedded like any other id. The layer has these two weights and no others.

# %%
from exercises import TiedEmbedding

# %% [markdown]
# ### Milestone 2: variational dropout
#
# In training, drop each feature of each sentence with probability `rate`, **with the same mask at all of that
# sentence's steps**, and divide what is left by `1 - rate` (lesson 7). Every call draws a new mask. Outside training,
# return `x` as it is.
#
# Be careful where the random numbers come from. NumPy would draw once, during tracing, and the graph would keep that
# mask for ever. So would `keras.random.uniform(shape, seed=7)`. Give it a `keras.random.SeedGenerator()`,
# made in `__init__`, as its `seed`, or use `tf.random.uniform(shape)`.

# %%
from exercises import SentenceDropout

# %% [markdown]
# ### Milestone 3: the encoder
#
# One LSTM reads the source from the left and another from the right. Each starts with $h = c = 0$. The
# **memory** joins their outputs at each position:
#
# $$
# \overrightarrow{h}_j, \overrightarrow{c}_j = \operatorname{forward}(x_j,\ \overrightarrow{k} \odot \overrightarrow{h}_{j-1},\ \overrightarrow{c}_{j-1})
# \qquad
# \overleftarrow{h}_j, \overleftarrow{c}_j = \operatorname{backward}(x_j,\ \overleftarrow{k} \odot \overleftarrow{h}_{j+1},\ \overleftarrow{c}_{j+1})
# \qquad
# m_j = [\overrightarrow{h}_j; \overleftarrow{h}_j]
# $$
#
# - **Padding** is on the right, and must change nothing at the real positions. The backward cell has to
#   reach the last real token with its state still zero.
# - **Dropout** acts in two places: on $x$, once, before either cell reads it; and as the mask $k$ on the $h$
#   that *enters* a cell. It touches neither $c$ nor the $h$ that goes into the memory.
# - Draw each $k$ **before** the time loop. `dropout` takes `[batch, time, features]`, so give it ones of
#   shape `[batch, 1, width]` and take the time axis off the result. Outside training that gives ones.
#
# You wrote an LSTM step in lesson 2, so here you may take Keras's: `_, (h, c) = cell(x_t, [h, c])`, all
# `[batch, width]`. Leave all its options at their defaults, including its own dropout.
#
# For a loop that can be traced there is `tf.scan`. It walks along the **first** axis of its inputs, carries
# a state from each step to the next, and returns the states of all steps, stacked. State and inputs may be
# tuples of tensors; the step must return the structure that it was given. With `reverse=True` it walks
# from the end, and still stacks in the original order.

# %%
numbers = tf.constant([[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]])  # [time, batch]


def add_and_multiply(state, x_t):
    total, product = state
    return total + x_t, product * x_t


tf.scan(add_and_multiply, numbers, initializer=(tf.zeros(2), tf.ones(2)), reverse=True)

# %%
from exercises import SourceEncoder

# %% [markdown]
# ### Milestone 4: attention
#
# For a query $q$, score each position of the memory, normalise over the real positions, and take the weighted sum:
#
# $$
# \text{key}_j = m_j U \qquad e_j = v \cdot \tanh(q W + \text{key}_j) \qquad
# \alpha = \operatorname{softmax}(e) \qquad \text{context} = \sum_j \alpha_j m_j
# $$
#
# $W$, $U$ and $v$ come from `add_weight`, and start at random (`"glorot_uniform"` is good). There are no
# biases. Padding gets a weight of 0 and the real positions' weights sum to 1, even when scores are in
# the thousands and padding has the highest. The keys do not depend on the query, so the decoder asks for
# them once, and `call` uses the keys that it is given.

# %%
from exercises import SourceAttention

# %% [markdown]
# ### Milestone 5: the decoder
#
# ![One step of the decoder, and what it hands to the next](decoder_step.png)
#
# The memory's first position has seen the whole sentence, from the right. The decoder starts from it:
#
# $$h_0 = \operatorname{bridge}(m_{\text{first}}) \qquad c_0 = 0 \qquad \tilde{s}_0 = 0$$
#
# Then, for each embedded token $y_t$, it runs its cell, attends, and combines the two results:
#
# $$
# h_t, c_t = \operatorname{cell}([y_t; \tilde{s}_{t-1}],\ k \odot h_{t-1},\ c_{t-1}) \qquad
# \text{context}_t, \alpha_t = \operatorname{attention}(h_t) \qquad
# \tilde{s}_t = \operatorname{combine}([\text{context}_t; h_t])
# $$
#
# | Attribute | Is | From → to |
# |:---|:---|:---|
# | `bridge` | `Dense` with a bias and $\tanh$ | 2 × width → width |
# | `cell` | `LSTMCell` | 2 × width → width |
# | `combine` | `Dense` with **no** bias, and $\tanh$ | 3 × width → width |
#
# The outputs are the $\tilde{s}_t$. **Dropout** acts in three places, all drawn outside the loop: on `y`
# before it; as the mask $k$, made as in the encoder; and on the stacked outputs after it. The query $h_t$,
# the $h_t$ that is combined, and the $\tilde{s}$ that is fed to the next step get none.
#
# `tf.scan` stacks only what it carries. To get the attention weights out of it, carry them too, although no
# step reads them; float zeros of the shape of `source_mask` are a good first value.
#
# Training calls the decoder once, with the whole target. A search calls it with one token at a time, and
# both must give the same. So the **state** holds everything that the next call needs, including what it needs
# from the source. Keep nothing about a sentence in `self`. Its form is up to you, with two rules. `call` returns the
# same structure that `start` does. And every tensor in it has the batch as its first axis, so that a beam search can
# copy and reorder its rows without knowing what they mean.

# %%
from exercises import TargetDecoder

# %% [markdown]
# ### Milestone 6: the translator
#
# Join the parts as in the first diagram. `source_mask` is `True` where the id is not `PAD`. The model
# shifts nothing and adds no marker: it reads `decoder_input` as it comes, and its logits at position $t$
# are for the token that follows. It has no weights beyond those of its parts, which you may name as you
# like. Pass `training` on to both the encoder
# and the decoder. `step` and `attention_weights` always run without dropout.
#
# These four methods are all that a training loop, a search or a heatmap needs to know of a model.

# %%
from exercises import RecurrentTranslator

# %% [markdown]
# ### Test the whole model
#
# `lesson.use` gives your class if it passes and otherwise ours, and says which. Many faults let a model
# train and still translate badly, so before we spend time on training, we test what must be true of *any*
# translator: that no position sees the future, that padding changes nothing, and so on.

# %%
from seq2seq import checks

used = {
    "embedding": lesson.use(TiedEmbedding),
    "dropout": lesson.use(SentenceDropout),
    "encoder": lesson.use(SourceEncoder),
    "attention": lesson.use(SourceAttention),
    "decoder": lesson.use(TargetDecoder),
    "translator": lesson.use(RecurrentTranslator),
}


def assemble_translator(vocab_size, width, rate):
    dropout, attention = used["dropout"](rate), used["attention"](width)
    model = used["translator"](
        used["embedding"](vocab_size, width),
        used["encoder"](width, dropout),
        used["decoder"](width, attention, dropout),
    )
    model((tf.constant([[5, EOS]]), tf.constant([[BOS]])))  # a first call makes any missing weights
    return model


examined = checks.check_model(assemble_translator(40, 16, 0.1), 40, lesson.scaled(None, ["causal"]))
print(f"\n{checks.report(examined)}")
lesson.claim(
    all(each.status == "passed" for each in examined),
    "the whole model passes every check",
    needs_corpus=False,
)

# %% [markdown]
# ## 3. Training
#
# ### Milestone 7: the batches
#
# Each pair becomes three rows, padded on the right with `PAD`:
#
# | | For the pair `([5, 6], [7, 8, 9])` |
# |:---|:---|
# | `source` | `5 6 EOS` |
# | `decoder_input` | `BOS 7 8 9` |
# | `labels` | `7 8 9 EOS` |
#
# Padding costs as much time as words do. So put pairs of similar length together (by source or by target, as
# you like), and make each array only as wide as its longest row; the check wants less than a fifth of all
# ids to be padding. Yet training needs variety. The batches must come in a random order, and a second call
# with the same generator (whose state has changed) must group pairs of equal length differently. Two new
# generators with the same seed give the same epoch. You may use `keras.utils.pad_sequences`, which pads on
# the left unless you say `padding="post"`.

# %%
from exercises import epoch_batches

# %% [markdown]
# ### Milestone 8: the loop
#
# For each batch: run the model in training mode, compute the loss, take its gradient with respect to
# `model.trainable_weights`, clip by the **global** norm (lesson 3), and let the optimiser apply it. The loss
# is the mean over all the batch's real labels, those that are not `PAD`:
#
# $$L = -\frac{1}{\text{number of real labels}} \sum_{\text{real } (b,\,t)} \log \operatorname{softmax}(\text{logits}_{b,t})_{\text{label}_{b,t}}$$
#
# You may use `tf.GradientTape`, `tf.clip_by_global_norm` and `optimizer.apply(gradients, weights)`, which makes
# the optimiser's own variables on its first call. `ops.sparse_categorical_crossentropy` takes probabilities
# unless you say `from_logits=True`.
#
# Without a graph, a recurrent model takes many times longer, so the step must be a `tf.function`. By default
# that traces again for each new shape, and nearly every batch has one. An `input_signature` of three
# `tf.TensorSpec([None, None], tf.int32)` makes one graph serve them all. The check counts how often your
# Python code calls the model. With `autograph=False`, TensorFlow does not try to rewrite that code first.

# %%
from exercises import train_translator

# %% [markdown]
# ### Train it
#
# We supply the tokenizer of lesson 1, and Adam with a rate that rises for the first tenth of the steps and
# then falls to zero. The rest is yours.
#
# The corpus is Multi30k (Elliott et al. 2016): 29,000 image captions, here from French to English. We train
# for one epoch, with 2,000 subwords.
#
# **Predict:** a model that gives all 2,000 subwords the same probability has a loss of $\ln 2000 = 7.6$. How low
# will yours be after it has seen each pair once?

# %%
from seq2seq.data.tokenizers import train_tokenizer

used["batches"], used["train"] = lesson.use(epoch_batches), lesson.use(train_translator)


def announced(batches):
    """The batches, with a dot for each fortieth of them."""
    for number, batch in enumerate(batches):
        print("." if number % max(len(batches) // 40, 1) == 0 else "", end="", flush=True)
        yield batch


def fit_translator(corpus, tokenizer, *, width, epochs, peak_rate, dropout):
    keras.utils.set_random_seed(0)
    model = assemble_translator(tokenizer.vocab_size, width, dropout)
    pairs = [
        (tokenizer.encode(source), tokenizer.encode(target)) for source, target in corpus.train
    ]
    rng = np.random.default_rng(0)
    batches = [batch for _ in range(epochs) for batch in used["batches"](pairs, 64, rng)]
    warmup = len(batches) // 10
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, len(batches) - warmup, warmup_target=peak_rate, warmup_steps=warmup
    )
    losses = used["train"](model, announced(batches), keras.optimizers.Adam(rate, beta_2=0.98), 1.0)
    print(
        f" {len(losses)} steps, {model.count_params():,} weights, loss {np.mean(losses[-50:]):.2f}"
    )
    return model, [{"step": step, "loss": float(loss)} for step, loss in enumerate(losses, start=1)]


# %%
corpus = lesson.corpus()
tokenizer = train_tokenizer(corpus, vocab_size=2000)
SETTINGS = {"width": 64, "epochs": 1, "peak_rate": 0.01, "dropout": 0.1}

translator, curve = fit_translator(corpus, tokenizer, **SETTINGS)
lesson.claim(np.mean([row["loss"] for row in curve[-50:]]) < 4, "the loss falls below 4")
plots.diagnostics({"your model": curve}, "loss")

# %% [markdown]
# ## 4. Search
#
# A search knows the model only through `state = model.initial_state(source)` and
# `logits, state = model.step(token, state)`, where `token` is an int32 tensor `[rows]` and the logits are a
# tensor `[rows, vocabulary]`. The first token is `BOS`. Searches are not traced, so Python loops and NumPy
# are welcome. But a call of `step` costs nearly as much for one row as for a hundred: call it **once a step
# for the whole batch**, and stop as soon as everything has ended. The checks count the calls.
#
# ### Milestone 9: greedy search
#
# Sentences end at different steps. One that has not ended after `max_length` steps is returned as it is,
# with `max_length` tokens.

# %%
from exercises import batched_greedy

# %% [markdown]
# ### Milestone 10: beam search
#
# ![Rows of the state follow their parents, within each sentence](beam_rows.png)
#
# The picture shows one step, from bottom to top, for two sentences and a beam of 2. Row 0 has both of the
# best children, so row 1's state is dropped. Row 2 has finished, and stays as it is.
#
# Each sentence has a beam of its own, and the model sees them all as `batch × beam` rows. A hypothesis's
# **score** is the sum of its tokens' log-probabilities, and its **length** is the number of tokens it has
# written, `EOS` included and `BOS` not.
#
# 1. Start each sentence with **one** empty hypothesis of score 0.
# 2. The candidates are every unfinished hypothesis extended by every token, and every finished hypothesis **as it
#    is**, with its score and length unchanged. A hypothesis is finished once it has written `EOS`.
# 3. Keep each sentence's `beam` candidates of highest score. Length plays no part here. Unlike in lesson 5,
#    a finished hypothesis competes for its place and can lose it, which keeps all arrays one size.
# 4. Stop when every hypothesis of every sentence is finished, or after `max_length` steps.
# 5. Of a sentence's `beam` hypotheses, finished or not, the winner has the highest
#    $\text{score} / \text{length}^{\alpha}$. Every token lowers a score, so $\alpha = 0$ favours short
#    translations; $\alpha = 1$ compares the mean per token.
#
# How you lay out the rows is up to you. One way is to keep `batch × beam` of them throughout: give each
# sentence's spare rows a score of $-\infty$ at the start, feed a finished row any token, and ignore its
# logits. No token is forbidden; a trained model does not write `PAD` or `BOS`.
#
# The check's model has a state of another form than yours. This picks rows from any state:
# `tf.nest.map_structure(lambda x: tf.gather(x, rows), state)`.

# %%
from exercises import batched_beam

# %% [markdown]
# ## 5. Your translator translates
#
# **Predict:** the goal is 15 BLEU. Will greedy search reach it? How much will a beam of 5 add?

# %%
from seq2seq.evaluation.scores import corpus_scores

used["greedy"], used["beam"] = lesson.use(batched_greedy), lesson.use(batched_beam)


def translate_all(model, tokenizer, sentences, beam=None):
    """Greedy search, or beam search if `beam` is given, on 150 sentences at a time."""
    found = []
    for first in range(0, len(sentences), 150):
        ids = [[*tokenizer.encode(each), EOS] for each in sentences[first : first + 150]]
        source = tf.constant(keras.utils.pad_sequences(ids, padding="post"))
        limit = lesson.scaled(2 * source.shape[1], 5)
        if beam:
            found += [winner for winner, _ in used["beam"](model, source, beam, limit, 1.0)]
        else:
            found += used["greedy"](model, source, limit)
    return [tokenizer.decode(each) for each in found]


def bleu_on(corpus, split, model, tokenizer, beam=None, count=None):
    """BLEU on a split, or on its first `count` pairs."""
    sources = [pair.source for pair in corpus.split(split)[:count]]
    outputs = translate_all(model, tokenizer, sources, beam)
    return corpus_scores(outputs, corpus.references(split)[:count], corpus.target_language)["bleu"]


bleus = {
    name: bleu_on(corpus, "validation", translator, tokenizer, beam, count=300)
    for name, beam in {"greedy": None, "beam 5": 5}.items()
}
lesson.claim(bleus["beam 5"] > 15, "with the beam, the model scores over 15 BLEU")
lesson.claim(bleus["beam 5"] > bleus["greedy"], "the beam beats greedy search")
plots.bars(bleus, label="validation BLEU")

# %% [markdown]
# The beam helps, but a search can only find what the model knows. Here is where
# your model looked while it wrote two translations. The references tell you what the French means.

# %%
from IPython.display import display

from seq2seq.evaluation.alignment import AttentionMap


def show_attention(model, tokenizer, pairs):
    figure, axes = plots.figure(1, len(pairs), size=(5.5 * len(pairs), 5.2), squeeze=False)
    outputs = translate_all(model, tokenizer, [pair.source for pair in pairs], beam=5)
    for ax, (sentence, reference), output in zip(axes.flat, pairs, outputs, strict=True):
        print(f"   source  {sentence}\nreference  {reference}\n   output  {output}\n")
        source, target = [*tokenizer.encode(sentence), EOS], [*tokenizer.encode(output), EOS]
        weights = model.attention_weights((ops.array([source]), ops.array([[BOS, *target[:-1]]])))
        seen = AttentionMap(tokenizer.subwords(source), tokenizer.subwords(target), weights[0])
        plots.heatmap(seen, words=True, ax=ax)
    return figure


show_attention(translator, tokenizer, toolkit.example_pairs(corpus)[:2])

# %% [markdown]
# ## 6. Optional: a larger model, from English to German
#
# Multi30k also has German translations. The code is the same, with twice the width, twice the vocabulary and
# three epochs. **The goal is 25 BLEU on its 2016 test set.** With these settings, one run of our solution scored 30.9.
#
# Set `LONG_RUN = True` in the first cell and run the notebook again. If you then try other settings,
# choose between them by the validation scores, and look at the test score only for the last.

# %%
LONG_SETTINGS = {"width": 128, "epochs": 3, "peak_rate": 0.007, "dropout": 0.1}

if LONG_RUN:
    multi30k = seq2seq.load_corpus("multi30k-en-de")
    subwords = train_tokenizer(multi30k, vocab_size=4000)
    german, _ = fit_translator(multi30k, subwords, **LONG_SETTINGS)
else:
    print("With LONG_RUN = True, this section trains on Multi30k English→German.")

# %%
if LONG_RUN:
    print(f"validation, greedy  {bleu_on(multi30k, 'validation', german, subwords):.1f} BLEU")
    print(f"validation, beam 5  {bleu_on(multi30k, 'validation', german, subwords, 5):.1f} BLEU")
    display(show_attention(german, subwords, toolkit.example_pairs(multi30k)[:2]))

# %%
if LONG_RUN:
    test_bleu = bleu_on(multi30k, "test", german, subwords, beam=5)
    print(f"test, beam 5  {test_bleu:.1f} BLEU")
    lesson.claim(test_bleu >= 25, "your loop and your search reach 25 BLEU on Multi30k")

# %% [markdown]
# ## 7. Take it with you
#
# Make a file `my_translator.py` beside this notebook. Put in it the imports of `keras`, `numpy`,
# `tensorflow` and `ops`, the line that defines `PAD, BOS, EOS`, and your ten answers with any helpers. It
# needs nothing from `seq2seq`. Then add one last function:
#
# ```python
# def build(vocab_size, width=128, dropout=0.1):
#     """A new `RecurrentTranslator`, made of your own layers. `dropout` is the rate."""
# ```
#
# The model need not have been called yet. With `build` it is a *model file*, and the course's commands take it as they take their own models. In a
# terminal:
#
# ```sh
# seq2seq check my_translator.py                                   # section 2's checks, and whether it learns
# seq2seq grade my_translator.py --lesson project_1 --no-sandbox   # the ten milestones
# seq2seq train --model my_translator.py --data multi30k-fr-en --steps 600 --out runs/mine
# echo "Un chien noir court sur la plage." | seq2seq translate runs/mine --trust-code
# ```
#
# You can hand in either the notebook or the file.
#
# ## 8. Questions
#
# **1.** The encoder must skip the padding, yet the decoder is never told which of its inputs are padding.
# Why is that safe?
#
# <details><summary>Answer</summary>
#
# The decoder only reads from the left, and padding is on the right. It spoils only the outputs that come
# after the sentence's end, and the loss leaves those out. The encoder's forward cell is safe for the same
# reason; it is the backward cell that would meet the padding first.
#
# </details>
#
# **2.** A friend's training loss falls almost to zero within a few hundred steps, and their translations are
# nonsense. Which milestone would you look at?
#
# <details><summary>Answer</summary>
#
# The batches. If `decoder_input` is not one step behind `labels`, the model learns to copy its input, which
# is easy, and useless when there is nothing yet to copy.
#
# </details>
#
# **3.** Your beam search gathers every tensor of the state at every step. Which of that work is wasted?
#
# <details><summary>Answer</summary>
#
# The keys, the memory and `source_mask` are the same in all the rows of a sentence, and a child's parent is always
# in its own sentence, so reordering them changes nothing. They are also by far the largest. Sentences whose
# beams have all finished could leave the batch, too. The library's search does both.
#
# </details>
#
# ## Compare, and read next
#
# Now that yours works, read [papers/luong.py](papers/luong.py), [papers/bahdanau.py](papers/bahdanau.py),
# [papers/training_loop.py](papers/training_loop.py) and [papers/beam_search.py](papers/beam_search.py). Where do they differ from yours, and which choice do you prefer?
#
# - Luong, Pham and Manning (2015), [Effective Approaches to Attention-based Neural Machine Translation](https://arxiv.org/abs/1508.04025): section 3.
# - Gal and Ghahramani (2016), [A Theoretically Grounded Application of Dropout in Recurrent Neural Networks](https://arxiv.org/abs/1512.05287).
# - Press and Wolf (2017), [Using the Output Embedding to Improve Language Models](https://arxiv.org/abs/1608.05859).
# - Elliott, Frank, Sima'an and Specia (2016), [Multi30K: Multilingual English-German Image Descriptions](https://arxiv.org/abs/1605.00459).

# %%
lesson.progress()
