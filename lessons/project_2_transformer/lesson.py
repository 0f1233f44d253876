# %% [markdown]
# # Project 2: A Transformer
#
# In lesson 10 you built a Transformer step by step, from given outlines. Here you get only a specification.
# You write every layer in plain Keras, give the model a cache, and train it on real text. On the way
# you meet three models that train without an error message and translate badly, and you find out why.
#
# **Goals.** By the end you can
#
# - write Keras layers that make their own weights, and that run in a graph;
# - assemble a Transformer from them, and decode it a token at a time;
# - trace a bad translation back to one line of somebody else's model;
# - reach at least 25 BLEU on Multi30k French→English, with a model that is all your own.
#
# **Before you start.** You need lesson 10, but none of the code you wrote there. Allow one to two weeks.
#
# | Milestone | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | 12 |
# |:--|:-:|:-:|:-:|:-:|:-:|:-:|:-:|:-:|:-:|:-:|:-:|:-:|
# | Difficulty | easy | medium | hard | easy | easy | medium | medium | hard | easy | medium | medium | medium |
# | Hours (an estimate) | 0.5 | 1 | 2 | 0.5 | 0.5 | 1.5 | 1.5 | 2 | 0.5 | 1 | 1 | 1 |
#
# **Run time.** About 3 minutes of processor time, for five small models. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start, toolkit

DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
lesson = start("project_2_transformer", DATA)

# %% [markdown]
# ## 1. The plan, and the Keras that you need
#
# ![Which milestone goes into which](milestones.png)
#
# Milestones 1 to 9 build the model. Milestones 10 to 12 fix three faulty models. Each has a check, and is marked separately.
# Up to milestone 8, a part gets the parts below it as arguments, and
# the check gives it correct ones. So you can work in any order, but may rely only on the names that the docstrings give.
# Use those names for your weights too: the check overwrites them with numbers of its own, and compares results. You may add
# methods and helpers. If you are stuck, run `lesson.hint(FeedForward)` in a new cell, with the name of your milestone.
# `width` is lesson 10's $d_\text{model}$.
#
# **A layer** makes its weights in `__init__`, and computes in `call`. This one learns a scale for each feature:
#
# ```python
# class Scale(keras.Layer):
#     def __init__(self, width):
#         super().__init__()  # always first
#         self.gain = self.add_weight(shape=(width,), initializer="ones")
#
#     def call(self, x):
#         return x * self.gain
# ```
#
# - Use it as `layer(x)`, not `layer.call(x)`. Tensors, tuples of them and `None` may be passed by position. Anything else
#   needs its name, as in `layer(x, training=True)` or `layer(tokens, start=3)`.
# - A layer that is stored on `self`, alone or in a list, is trained with the layer that stores it. One that is made inside `call` is not.
#   A `keras.Model` is a layer that can also be saved.
# - `keras.layers.Dropout(rate)` acts only when it is called with `training=True`. Pass your own `training` argument to it.
# - `ops.tensordot(x, matrix, 1)` multiplies the last axis of `x` by a matrix. It gives what `x @ matrix` gives, as one large
#   product rather than one for each sentence.
#
# **A graph.** Training and search run your code once, on tensors that have no values yet, and whose batch size and lengths
# are unknown. There `x.shape[0]` is `None`, while `ops.shape(x)[0]` always works. NumPy, `int(...)` and `if` cannot read such
# a tensor. Loops over a list of layers are fine, and so is an `if` on a Python value. The checks try your layers in a graph.
# To see the error behind such a failure, trace the method yourself:
#
# ```python
# tf.function(layer.call, autograph=False).get_concrete_function(tf.TensorSpec([None, None, 8]))
# ```
#
# **Ids** are int32, and a batch is padded on the right with 0. In every mask of yours, `True` means "may attend".
#
# ## 2. Layers with weights
#
# The feed-forward network works on each position separately:
#
# $$
# \operatorname{FFN}(x) = \operatorname{relu}(x W_1 + b_1)\, W_2 + b_2
# $$
#
# Weights must start somewhere. Glorot and Bengio (2010) give a matrix the standard deviation
# $\sqrt{2 / (\text{inputs} + \text{outputs})}$, which keeps a signal's size. We take **half** of that, so that a new block's
# output is small beside the embeddings to which it is added. `keras.initializers.VarianceScaling(scale, "fan_avg", "uniform")` draws
# numbers whose *variance* is `scale` times Glorot's. Make a new initializer for each weight: one that is used twice gives the
# same numbers twice.
#
# **Milestone 1.**

# %%
from exercises import FeedForward

# %% [markdown]
# Source and target share one vocabulary, and one table $E$ serves three times: for the source, the target and the output
# (Vaswani et al. 2017, section 3.4). Token $t$ at position $p$ goes in as $\sqrt{\text{width}} \cdot E_t + \operatorname{PE}_p$, where
#
# $$
# \operatorname{PE}_{p,\,2i} = \sin(p\,\omega_i) \qquad
# \operatorname{PE}_{p,\,2i+1} = \cos(p\,\omega_i) \qquad
# \omega_i = 10000^{-2i/\text{width}}
# $$
#
# Positions count from `start`. That is 0 in training; when you decode a token at a time, it says how far you have come.
#
# On the way out, the paper scores each word by its row:
#
# $$
# \text{logits} = x\, E^\top
# $$
#
# **Optional.** Our solution first flips the sign of every second feature: $(x \odot s)\, E^\top$, with $s = (+1, -1, +1, \dots)$.
# This is not in the paper, and the check accepts both forms. The cell after the check shows what it does.
#
# **Milestone 2.** The output must use the table itself, so that its gradients reach it.

# %%
from exercises import SharedEmbedding

# %% [markdown]
# The residual path carries a word's embedding from the bottom of the decoder to the top. Let us take the blocks away, and
# look at that path alone. We compute the logits with and without milestone 2's alternating signs $s$.
#
# **Predict:** among 4,000 words, how much probability does an untrained model give to repeating its input?

# %%
embedding = lesson.use(SharedEmbedding)(4000, 128)
tokens = ops.array(np.random.default_rng(0).integers(4, 4000, (8, 12)), "int32")
top = keras.layers.LayerNormalization()(embedding(tokens))

repeats = {}
for name, signs in {"without the signs": [1.0] * 128, "with the signs": [1.0, -1.0] * 64}.items():
    probabilities = ops.softmax((top * ops.array(signs)) @ ops.transpose(embedding.table))
    repeats[name] = np.take_along_axis(probabilities.numpy(), tokens.numpy()[..., None], 2).mean()
    print(f"{name}: {repeats[name]:.2%}")
lesson.claim(
    repeats["without the signs"] > 0.2,
    "without the signs, a word predicts itself",
    needs_corpus=False,
)
lesson.claim(repeats["with the signs"] < 0.01, "with them, it does not", needs_corpus=False)

# %% [markdown]
# A row's product with itself is a sum of squares, and so it is larger than the other logits. The first steps of training are spent unlearning
# that. With alternate signs, the squares cancel.
#
# ## 3. Attention and its masks
#
# $X$ gives the queries, and $Y$ the keys and values. In self-attention they are the same. With the head size
# $d_k = \text{width} / \text{heads}$, and a subscript $i$
# for the $d_k$ consecutive features that belong to head $i$:
#
# $$
# Q = X W_Q \qquad K = Y W_K \qquad V = Y W_V \qquad
# A_i = \operatorname{softmax}\!\left(\frac{Q_i K_i^\top}{\sqrt{d_k}}\right) \qquad
# \text{output} = [A_1 V_1; \dots; A_h V_h]\, W_O
# $$
#
# The softmax is over the keys, and a forbidden key's score is set to $-10^9$ before it. Keys and values get a method of their
# own, because a decoder makes them once and uses them at every later step.
#
# **Milestone 3.**

# %%
from exercises import MultiHeadAttention

# %% [markdown]
# Two things must be hidden from a query: padding, and in the decoder's self-attention the future as well. One function makes
# both masks, with axes [batch, heads, queries, keys]. An axis along which nothing varies has size 1.
#
# **Milestone 4.**

# %%
from exercises import attention_mask

# %% [markdown]
# Here is one untrained head on a sentence of four tokens and two of padding.

# %%
new_attention = lesson.use(MultiHeadAttention)
mask_of = lesson.use(attention_mask)
attention = new_attention(128, 4)
padded = ops.array([[2, 71, 30, 95, 0, 0]])
words = embedding(padded)

figure, axes = plots.figure(1, 2, size=(8, 3.6))
for ax, causal in zip(axes, (False, True), strict=True):
    mask = ops.array(mask_of(padded, causal))
    _, weights = attention(words, *attention.keys_values(words), mask)
    labels = {"row_label": "query", "column_label": "key", "title": f"causal={causal}"}
    plots.matrix(weights[0, 0], digits=2, limits=(0, 1), ax=ax, **labels)
figure

# %% [markdown]
# The last two rows are queries at padding. They compute something, which nobody reads and the loss ignores.
#
# ## 4. The blocks
#
# Each sublayer $f$ is wrapped in the same way, with a layer normalisation of its own:
#
# $$
# x \leftarrow x + \operatorname{dropout}\big(f(\operatorname{LN}(x))\big)
# $$
#
# In self-attention, queries, keys and values all come from the normalised $x$. A block gets its sublayers as arguments, and makes its
# norms and its dropout itself, from `keras.layers`.
#
# **Milestone 5.**

# %%
from exercises import EncoderBlock

# %% [markdown]
# ![The decoder's block](decoder_block.png)
#
# One block serves both training and search. In training, `x` is the whole target and there is no past. In a search, `x` is one
# position, and `past` holds self-attention's keys and values for those before it. Either way, the block makes keys and values
# for `x`, appends them to those in `past`, attends to them all, and returns them all. Cross-attention's keys and values
# are passed in.
#
# **Milestone 6.**

# %%
from exercises import DecoderBlock

# %% [markdown]
# **Predict:** we decode five positions at once, and then again as four and one. Is the fifth output the same?

# %%
new_network = lesson.use(FeedForward)
encoder_block = lesson.use(EncoderBlock)(new_attention(128, 4), new_network(128, 512), 0.1)
attentions = new_attention(128, 4), new_attention(128, 4)
decoder_block = lesson.use(DecoderBlock)(*attentions, new_network(128, 512), 0.1)

source_mask = ops.array(mask_of(padded, False))
source_kv = attentions[1].keys_values(encoder_block(words, source_mask))  # keys and values
y = embedding(tokens[:1, :5])
target_mask = ops.array(mask_of(tokens[:1, :5], True))

at_once, _, _ = decoder_block(y, None, source_kv, target_mask, source_mask)
_, past, _ = decoder_block(y[:, :4], None, source_kv, target_mask[:, :, :4, :4], source_mask)
fifth, present, _ = decoder_block(y[:, 4:], past, source_kv, target_mask[:, :, 4:], source_mask)

gap = np.abs(fifth - at_once[:, 4:]).max()
print(f"The keys grew from {past[0].shape} to {present[0].shape}. The outputs differ by {gap:.0e}.")
lesson.claim(gap < 1e-3, "the cache gives the same output", needs_corpus=False)

# %% [markdown]
# ## 5. The model
#
# | | Input | Each block | Then |
# |:---|:---|:---|:---|
# | encoder | dropout(embedding(source)) | hides the source's padding | `encoder_norm`, which gives the *memory* |
# | decoder | dropout(embedding(decoder_input)) | hides the target's padding and future, and the source's padding | `decoder_norm`, then the embedding's `logits` |
#
# Every decoder block reads the same memory: its `source` is what its own `cross_attention.keys_values` makes of that, and its
# `past` is `None`, since all positions are decoded at once. The trainer
# shifts the target for you, and applies the softmax inside the loss. `attention_weights` is for the heatmaps, and runs without
# dropout.
#
# **Milestone 7.**

# %%
from exercises import Transformer

# %% [markdown]
# That model can already translate: for each new token, a search can run it on all that has been written. But that encodes the
# source and the whole prefix again every time. If a model has two more methods, the search calls those instead:
#
# ```python
# state = model.initial_state(source)
# logits, state = model.step(token, state)  # first with the start marker, then with each chosen token
# ```
#
# After $t$ earlier steps, the logits must be those that `call` gives at position $t$. No token is padding. The search sets some
# rules for the state:
#
# - Beam search repeats and reorders its rows between steps. So every tensor has the batch as its first axis, or is a scalar.
# - The loop runs in a graph, so the state keeps its structure. So `past` cannot start as `None`, but it can start with length 0.
#   If you slice any keys or values to zero positions, their other three axes keep the right sizes.
# - All that a step needs is in the state, and nothing is kept on `self`. Return a new state; do not change the old one.
#
# **Milestone 8.** `self.model` has the attributes and methods of milestone 7, and its blocks those of milestone 6. A block
# needs a `target_allowed` in a step too: which of its keys must the one new query not see?

# %%
from exercises import CachedTransformer

# %% [markdown]
# This is what the search will carry, for a model of the two blocks from section 4.

# %%
import warnings

# The first step has one key to choose from. Keras warns about a softmax over one item.
warnings.filterwarnings("ignore", "You are using a softmax over axis")

plain = lesson.use(Transformer)(embedding, [encoder_block], [decoder_block], mask_of, 0.1)
cached = lesson.use(CachedTransformer)(plain)
state = cached.initial_state(tokens)
for t in range(3):
    print(f"before step {t}:", *(list(np.shape(part)) for part in tf.nest.flatten(state)))
    _, state = cached.step(tokens[:, t], state)

# %% [markdown]
# A trainer needs one function that makes a new model for a vocabulary. This is the only milestone that names your others, so
# they must be written, and their cells run, first.
#
# **Milestone 9.**

# %%
from exercises import build_transformer

# %% [markdown]
# ## 6. It translates
#
# Multi30k has 29,000 image captions, here from French to English. We train a small version of your model for two
# epochs: two blocks on each side, 64 features, and no dropout. `lesson.train` passes the sizes in `settings` to your function, as keyword arguments.
# The goal is **at least 25 BLEU** on the validation set.

# %%
corpus = lesson.corpus()
build_model = lesson.use(build_transformer)
TRAINING = {"vocab_size": 2000, "learning_rate": 6e-3}
SMALL = {"width": 64, "hidden": 128, "layers": 2, "dropout": 0.0, **TRAINING}
run = lesson.train(build_model, corpus, steps=900, exact=True, name="Transformer", settings=SMALL)

held_out = corpus.validation[:200]
examples = toolkit.example_pairs(corpus)
bleu = run.evaluate(held_out, beam=1)["bleu"]
print(f"validation BLEU {bleu:.1f}\n")
for french, english in examples:
    print(f"   source  {french}\nreference  {english}")
    print(f"   output  {run.translate([french], beam=1)[0]}\n")
lesson.claim(bleu > 25, "the model scores over 25 BLEU")
plots.heatmap(run.attention(examples[0].source, beam=1), words=True)

# %% [markdown]
# The heatmap is the mean of the last block's heads.
#
# ### What is the cache worth?
#
# We feed the trained model 60 tokens, for a batch of 32 sources, in both ways. Each way is compiled and run once before it is
# timed.
#
# **Predict:** how does the cost of one more token grow with its position, in each?

# %%
import time


def step_times(model, length):
    """Milliseconds for each token: rerunning the prefix, and with the cache."""
    ids = ops.array(np.random.default_rng(0).integers(4, 50, (32, max(length, 15))), "int32")
    source = ids[:, :15]
    compiled = {"autograph": False, "reduce_retracing": True}
    rerun = tf.function(lambda prefix: model((source, prefix))[:, -1], **compiled)
    step = tf.function(model.step, **compiled)
    for _ in range(2):  # the first pass traces the graphs, and its times are discarded
        times = {"rerunning the prefix": [], "with the cache": []}
        state = model.initial_state(source)
        for t in range(length):
            started = time.perf_counter()
            rerun(ids[:, : t + 1]).numpy()
            halfway = time.perf_counter()
            logits, state = step(ids[:, t], state)
            logits.numpy()
            times["rerunning the prefix"].append(1000 * (halfway - started))
            times["with the cache"].append(1000 * (time.perf_counter() - halfway))
    return times


def show_times(times):
    figure, ax = plots.figure(xlabel="position", ylabel="milliseconds for one token")
    for name, each in times.items():
        plots.line(ax, range(len(each)), each, name)
        print(f"{name}: {sum(each[:15]):.0f} ms for 15 tokens, {sum(each):.0f} ms for all")
    ax.set_ylim(bottom=0)
    return figure


token_times = step_times(run.model, lesson.scaled(60, 1))
lesson.claim(
    sum(token_times["rerunning the prefix"]) > 1.5 * sum(token_times["with the cache"]),
    "over 60 tokens, rerunning takes at least 1.5 times as long",
    needs_corpus=False,
)
show_times(token_times)

# %% [markdown]
# Rerunning computes the encoder at every token, and then the decoder and the output layer for all the positions so far. A
# cached step handles one position. Only its attention to the past grows, and at these lengths that is a small part of the work.
#
# ## 7. Three models that train, and translate badly
#
# None of these raises an error, and the loss of each falls. Each has one fault. Their design differs from yours in ways that are not
# faults. They are post-norm, and learn their position embeddings. They have one block on each side, and a feed-forward network only in the decoder.
# All their sublayers share one layer normalisation, which has no weights.

# %% tags=["setup"]
from exercises import SmallModel  # given

# %% tags=["setup"]
from exercises import ModelA  # given

# %% tags=["setup"]
from exercises import ModelB  # given

# %% tags=["setup"]
from exercises import ModelC  # given

# %% [markdown]
# First the symptoms. Before it starts, `train` runs the quick checks of `seq2seq check`, and says which fail. *Perplexity* is
# measured with teacher forcing, and BLEU on the model's own translations.
#
# **Predict:** will the model with the best perplexity have the best BLEU?

# %%
scores = {}


def examine(name, model_class):
    def build(vocab_size):
        return model_class(vocab_size)

    print(f"Model {name}")
    trained = lesson.train(build, corpus, steps=400, exact=True, name=name, settings=TRAINING)
    scores[name] = found = trained.evaluate(held_out, beam=1)
    print(f"perplexity {found['perplexity']:.2f}, BLEU {found['bleu']:.1f}")
    print(f"reference  {examples[0].target}")
    print(f"   output  {trained.translate([examples[0].source], beam=1)[0][:100]}\n")
    return trained


suspects = lesson.scaled({"A": ModelA, "B": ModelB, "C": ModelC}, {"C": ModelC})
as_given = {name: examine(name, model_class) for name, model_class in suspects.items()}
plots.heatmap(as_given["C"].attention(examples[0].source, beam=1), words=True, title="Model C")

# %% [markdown]
# Now find the causes. Reading the code is one way. A more reliable one is to make a tiny model, such as `ModelA(20, width=8)`, and run
# tests whose results you know. What should stay the same if a later token changes? What should a row of this tensor sum to?
# What should be equal to what? Test Keras's layers too: `help(keras.layers.MultiHeadAttention)` lists what that layer can return.
#
# Write each repair as a subclass (*to mend* means to repair):
#
# ```python
# def mend_x(model_class):
#     class Mended(model_class):
#         def the_method_at_fault(self, x):
#             ...
#
#     return Mended
# ```
#
# The check gives your model and a correct one the same weights, and compares their logits at real positions. Any repair of the
# fault passes, and other improvements do not.
#
# **Milestone 10.** Fix model A.

# %%
from exercises import mend_a

# %% [markdown]
# **Milestone 11.** Fix model B.

# %%
from exercises import mend_b

# %% [markdown]
# **Milestone 12.** Fix model C.

# %%
from exercises import mend_c

# %% [markdown]
# With their repairs, the three models compute the same function. So we train only one of them again. To see
# the others, add their letters to `AGAIN`.

# %%
repairs = {"A": lesson.use(mend_a), "B": lesson.use(mend_b), "C": lesson.use(mend_c)}
AGAIN = lesson.scaled(["B"], [])
for name in AGAIN:
    examine(f"{name}, fixed", repairs[name](suspects[name]))

bleus = {name: found["bleu"] for name, found in scores.items()}
lesson.claim(bleus.get("A", 0) < 2, "A scores under 2 BLEU")
lesson.claim(
    all(bleus[name] + 2 < max(bleus.values()) for name in suspects),
    "each fault costs over 2 BLEU",
)
plots.bars(bleus, label="validation BLEU")

# %% [markdown]
# A has the best perplexity and the worst BLEU. B and C can still get a short sentence right, which is how such faults survive.
# A falling loss shows only that a model is learning something. So translate with it, test it, and look at what it attends to.
#
# ## 8. Your turn: a larger model
#
# With 4,000 subwords, your function's defaults make a model of 1.9 million weights. Train it for five epochs, with
# `lesson.train(build_model, corpus, steps=5 * 454, exact=True, size="small")`. This takes much longer than section 6. If you
# interrupt it, running the cell again goes on from where it was. How much BLEU does it gain?
#
# Then try other sizes or rates. Choose among them with `evaluate("validation")`, and use `evaluate("test")` only for the
# final model. `plots.heatmap_grid(run.attention(sentence))` draws every head.

# %% [markdown]
# ## 9. Take it with you
#
# Copy your answers into a file, `my_transformer.py`. It needs nothing from this course:
#
# ```python
# import keras
# import numpy as np
# import tensorflow as tf
# from keras import ops
#
# # ... your twelve milestones, and any helpers ...
#
# build = build_transformer
# ```
#
# Every command then takes it, and you may hand in either the file or this notebook.
#
# ```
# seq2seq check my_transformer.py
# seq2seq grade my_transformer.py --lesson project_2 --no-sandbox
# seq2seq train --model my_transformer.py --data multi30k-fr-en --epochs 5 --set dropout=0.2 --out runs/mine
# seq2seq evaluate runs/mine --trust-code
# ```
#
# ## 10. Questions
#
# **1.** How many numbers does your cache hold for one hypothesis, after 20 target tokens, for a source of 15 tokens? Take the default sizes.
#
# <details><summary>Answer</summary>
#
# Each of 3 blocks has keys and values of 128 features for 20 + 15 positions: 3 × 2 × 128 × 35 = 26,880. The number of heads makes
# no difference. Three LSTM layers of that width would hold 768, however long the translation.
#
# </details>
#
# **2.** The decoder's mask hides the target's padding as well as its future. Which of the two could you leave out?
#
# <details><summary>Answer</summary>
#
# The padding. It lies to the right of every real token, so the causal mask hides it from them already. That stops being true when
# a batch is padded on the left, as the prompts of a language model often are.
#
# </details>
#
# **3.** Could the encoder's self-attention be cached in the same way, for a source that arrives a word at a time?
#
# <details><summary>Answer</summary>
#
# No. Earlier source words attend to the new one, so their outputs change, and with them the keys and values of every later block.
# The cache is exact only because the decoder is causal.
#
# </details>
#
# ## Read next
#
# - Vaswani et al. (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762): you can now check section 3 line by line.
# - Press and Wolf (2017), [Using the Output Embedding to Improve Language Models](https://arxiv.org/abs/1608.05859): the shared table.
# - Now that yours is written, compare it with [papers/transformer.py](papers/transformer.py).

# %%
lesson.progress()
