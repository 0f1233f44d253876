# %% [markdown]
# # Lesson 10: The Transformer
#
# To connect two distant words, an LSTM needs a step for each word between them, and a convolution needs
# many layers. Attention connects any two in one step. So far we have used it only between the target and
# the source. The Transformer uses it for everything.
#
# **Goals.** By the end you can
#
# - write multi-head attention with its projections, and explain its scaling and its masks;
# - explain why attention cannot see word order, and supply it with sinusoids;
# - build the encoder's block, which gives the same numbers as keras-nlp's, and the decoder's;
# - translate with a key–value cache of your own, and look at what each head has learned.
#
# **Before you start.** You need attention (lesson 4) and residual connections (8). Lesson 9 helps, but
# you need none of the code you wrote there.
#
# **Run time.** Under 3 minutes on two cores, for two small models. A real corpus gets ten times the
# training steps, on longer sentences: allow half an hour.

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start

DATA = "primer"  # synthetic English → French; or a real corpus, such as "multi30k-en-fr"
lesson = start("10_transformer", DATA, edition=2)

# %% [markdown]
# ## 1. Attention, and nothing else
#
# Take a translator and remove every LSTM and convolution. Let each word gather what it needs by attending
# to the other words of its own sentence. We train such a model now, and open it up afterwards. It is the
# library's Transformer, with one part switched off.
#
# **Predict:** the two test sentences have the same words. What will it make of them?

# %%
corpus = lesson.corpus("primer-mini")
STEPS = 250


def nothing(length, width):
    return ops.zeros((length, width))


pieces = {"sinusoids": nothing}
orderless = lesson.train("transformer", corpus, steps=STEPS, name="attention only", pieces=pieces)

twins = ["The man likes the woman.", "The woman likes the man."]
first, second = orderless.translate(twins, beam=1)
print(f"{twins[0]}  →  {first}\n{twins[1]}  →  {second}")
lesson.claim(first == second, "the two sentences get the same translation")

# %% [markdown]
# It has learned French words and some grammar, but it cannot tell who likes whom. More training would not
# help. To see why, we have to build the thing.
#
# ## 2. Self-attention
#
# In lesson 4 the decoder asked and the source answered. In **self-attention** every word does both. Three
# learned matrices give each word a **query**, a **key** and a **value**. The query of "the" might say "I am
# looking for my noun", the key of "house" might say "I am a noun", and its value might say "feminine".
#
# ![Queries, keys and values all come from one sentence](self_attention.png)
#
# Then come the three steps you know: score, normalise, average. With a row for each word, they are two
# matrix products and a softmax, for the whole sentence at once:
#
# $$
# \operatorname{Attention}(Q, K, V) = \operatorname{softmax}\!\left(\frac{Q K^\top}{\sqrt{d}}\right) V
# $$
#
# The $\sqrt{d}$ is new. Here $d$ is the **depth**, the number of features in a query. A dot product sums $d$
# terms, so if the features are independent with variance 1, a score has variance $d$. With $d = 64$, scores
# differ by 8 or more through chance alone. The softmax of such scores is nearly a hard choice, and a hard
# choice passes almost no gradient.
#
# **Exercise 1.** Write it. There is an extra axis, `heads`, which you can treat as more batch for now. Then
# run the check below it; if you are stuck, run `lesson.hint(scaled_dot_product_attention)` in a new cell.

# %%
from exercises import scaled_dot_product_attention

# %% [markdown]
# Try it on random queries and keys, as in an untrained model. To undo your scaling, we multiply the queries
# by $\sqrt{d}$ beforehand.
#
# **Predict:** among 10 keys, an even share is 0.1. How large is the largest weight, as $d$ grows?

# %%
attention = lesson.use(scaled_dot_product_attention)
rng = np.random.default_rng(0)
everything = ops.ones((1, 1, 1, 1), "bool")


def largest_weight(depth, factor):
    query, keys = ops.convert_to_tensor(rng.normal(size=(2, 50, 1, 10, depth)), "float32")
    _, weights = attention(query * factor, keys, keys, everything)
    return np.max(weights, axis=-1).mean()


depths = [4, 16, 64, 256, 1024]
scaled, unscaled = (
    [largest_weight(d, 1.0) for d in depths],
    [largest_weight(d, d**0.5) for d in depths],
)
lesson.claim(unscaled[-1] > 0.9, "unscaled, one key takes nearly all the weight at large depth")
lesson.claim(np.ptp(scaled) < 0.1, "scaled, the sharpness hardly depends on the depth")

figure, ax = plots.figure(xlabel="depth d", ylabel="largest weight, on average")
plots.line(ax, depths, unscaled, "unscaled")
plots.line(ax, depths, scaled, "divided by √d")
ax.set(xscale="log", ylim=(0, 1))
ax.set_xticks(depths, depths)
figure

# %% [markdown]
# Without the scaling, a wide model starts out certain about choices that are pure chance.
#
# ### Several heads
#
# One softmax gives a word one blend. But a verb may need its subject *and* its object, and an average of the
# two no longer says which was which. So we run several attentions side by side. Each **head** gets a slice of
# the features, and makes a blend of its own. Four heads of 16 features cost about as much as one of 64.
#
# ![The features are shared among four heads, and joined again](heads.png)
#
# **Exercise 2.** Rearrange a tensor so that the heads become an axis next to the batch. Your attention will
# then run them all at once. Beware: there is a wrong answer with the right shape.

# %%
from exercises import split_heads

# %% [markdown]
# ## 3. Word order
#
# Now we can explain section 1. Nothing in $\operatorname{softmax}(QK^\top/\sqrt{d})\,V$ mentions a position.
# Shuffle the words, and each still has the same query, meets the same keys, and gets the same average. The
# outputs are shuffled and otherwise unchanged. The decoder then sums over them, and a sum has no order. To this
# model, a sentence is a bag of words.
#
# So order has to be written into the words themselves: we add to each embedding a vector that stands for its
# position. Lesson 9 learned those vectors. The Transformer computes them. For position $p$:
#
# $$
# \operatorname{PE}_{p,\,2i} = \sin(p\,\omega_i) \qquad
# \operatorname{PE}_{p,\,2i+1} = \cos(p\,\omega_i) \qquad
# \omega_i = 10000^{-2i/\text{width}}
# $$
#
# Think of a clock with many hands. Each pair of columns is the tip of one hand, which turns by $\omega_i$ at
# every word. Fast hands tell neighbours apart, and slow hands tell the start of a sentence from its end.
#
# **Exercise 3.** Build the table.

# %%
from exercises import sinusoids

# %% [markdown]
# Attention compares vectors by their dot product, so let us do that with the rows of your table.
#
# **Predict:** are positions 3 and 5 more alike than positions 33 and 35, or less?

# %%
positions = lesson.use(sinusoids)
table = np.asarray(positions(40, 64))
likeness = table @ table.T
lesson.claim(
    np.ptp(np.diagonal(likeness, 2)) < 1e-3, "positions two apart are equally alike anywhere"
)

figure, (left, right) = plots.figure(1, 2, size=(11, 4), width_ratios=[1.4, 1])
style = {"digits": None, "row_label": "position"}
plots.matrix(table, column_label="feature", title="The table", ax=left, **style)
plots.matrix(likeness, column_label="position", title="Dot products of its rows", ax=right, **style)
figure

# %% [markdown]
# On the right, every diagonal has one shade: positions 3 and 5 are exactly as alike as 33 and 35. Look at one hand
# of the clock. At position $p$ its tip is $(\sin p\omega, \cos p\omega)$, and at $q$ it is $(\sin q\omega, \cos q\omega)$.
# Their dot product is
#
# $$
# \sin p\omega \,\sin q\omega + \cos p\omega \,\cos q\omega = \cos\big((p - q)\,\omega\big),
# $$
#
# in which only the distance $p - q$ is left. The whole dot product is a sum of such terms, one for each hand.
#
# That helps a head to learn "the word after me". From any position to the next, a hand turns by the same angle, and
# turning by a fixed angle is a multiplication by a fixed matrix. So one matrix $W_Q$ can turn *every* position's vector
# into the next position's, and the query that it makes matches the next word's key, wherever the word stands.
#
# ## 4. No looking ahead
#
# The decoder uses self-attention too. In training it is given the whole target, shifted by one, so the word
# that position $t$ must predict is sitting at position $t + 1$. Lesson 9 showed what a model does with such a
# chance. Here the cure is a mask on the scores: a query may attend to its own position and to earlier ones.
#
# **Exercise 4.** Make that mask.

# %%
from exercises import causal_mask

# %% [markdown]
# ## 5. The block
#
# ![The Transformer's encoder and decoder](transformer.png)
#
# The same attention function is used three times. Only its inputs and its mask differ:
#
# | Use | Queries from | Keys and values from | The mask hides |
# |:---|:---|:---|:---|
# | encoder self-attention | the source | the source | source padding |
# | decoder self-attention | the target | the target | later positions |
# | cross-attention | the target | the encoder's output | source padding, and nothing else |
#
# Two more parts complete it. Attention only moves information between positions. The **feed-forward network**,
# $\operatorname{relu}(x W_1 + b_1)\,W_2 + b_2$, then works on it, at each position separately. And **layer
# normalisation** standardises each position's vector, using the mean $\mu$ and standard deviation $\sigma$ of
# its own features, before a learned gain and bias:
#
# $$
# \operatorname{LN}(x) = g \odot \frac{x - \mu}{\sigma} + b
# $$
#
# That takes the place of lesson 9's careful accounts. Every attention and feed-forward network $f$ is wrapped in
# the same way: **normalise → transform → dropout → add the residual**.
#
# $$
# x \leftarrow x + \operatorname{dropout}\big(f(\operatorname{LN}(x))\big)
# $$
#
# Picture $x$ as a stream that runs from the embeddings to the top. Each sublayer reads a normalised copy, and adds
# something to the stream. The stream itself meets no norm and no dropout, so lesson 8's direct path stays open.
# This order is called **pre-norm**. The 2017 paper normalised after the sum instead (post-norm).
#
# **Exercise 5.** Write an encoder block. Its parts are given to you as functions.

# %%
from exercises import transformer_block

# %% [markdown]
# ## 6. Your Transformer translates
#
# The class below borrows the weights of the library's encoder, and runs them through your block. It also keeps
# the attention weights, for us to look at. Your other four functions go into both the encoder and the decoder.

# %%
from itertools import count

from seq2seq.encoders.base import Memory
from seq2seq.encoders.transformer import TransformerEncoder
from seq2seq.layers.dropout import dropout, fold

block = lesson.use(transformer_block)


def run_block(parts, x, real, drop=lambda y: y):
    """Your block, with the weights in `parts`. Returns its output and its attention weights."""
    heads, looks = parts.self_attention, []

    def attend(y):
        context, weights = heads(y, heads.prepare(y), real[:, None, None, :])
        looks.append(weights)
        return context

    norms = [sublayer.norm for sublayer in parts.sublayers]
    return block(x, attend, parts.feed_forward, norms, drop), looks[0]


class MyEncoder(TransformerEncoder):
    def read(self, source, seed=None):
        uses, looks = count(), []

        def drop(y):  # a new mask for each use; off when there is no seed
            return dropout(y, self.rate, fold(seed, next(uses)))

        x = drop(self.embedding(source) + self.sinusoids(ops.shape(source)[1], self.width))
        for parts in self.blocks:
            x, weights = run_block(parts, x, source != 0, drop)
            looks.append(weights)
        return self.norm(x), looks

    def call(self, source, seed=None):
        return Memory(self.read(source, seed)[0], source != 0)


# %% [markdown]
# The model has two blocks on each side, 64 features and four heads, as in section 1. It has not one weight more.
#
# **Predict:** how much BLEU is word order worth? (To ConvS2S, position embeddings were worth half a point.)

# %%
pieces = {
    "scaled_dot_product_attention": attention,
    "split_heads": lesson.use(split_heads),
    "sinusoids": positions,
    "causal_mask": lesson.use(causal_mask),
    "encoder": MyEncoder,
}
yours = lesson.train("transformer", corpus, steps=STEPS, name="with positions", pieces=pieces)

first, second = yours.translate(twins, beam=1)
print(f"{twins[0]}  →  {first}\n{twins[1]}  →  {second}")

held_out = corpus.validation[:300]
runs = {"no positions": orderless, "with sinusoids": yours}
bleu = {name: run.evaluate(held_out, beam=1)["bleu"] for name, run in runs.items()}
lesson.claim(first != second, "the two sentences are now told apart")
lesson.claim(bleu["with sinusoids"] > bleu["no positions"] + 5, "positions gain over 5 BLEU")
plots.bars(bleu, label="validation BLEU")

# %% [markdown]
# The two sentences now get different translations, though after so short a training a word may still be wrong.
# A bag of words goes a surprisingly long way, since grammar often leaves only one sensible order. For the rest,
# the positions are the only evidence there is: unlike a convolution, attention has no window to fall back on.
#
# ### Is it the real thing?
#
# A model with a subtle bug often trains anyway. A sharper test is to copy its weights into someone else's
# implementation, and compare the numbers. keras-nlp has an encoder block. We give it the weights of your first
# block, and give both the same padded batch.

# %%
import keras_nlp

config, parts = yours.model.config, yours.model.encoder.blocks[0]
theirs = keras_nlp.layers.TransformerEncoder(
    config.feed_forward, config.heads, normalize_first=True, layer_norm_epsilon=1e-6
)
theirs.build((None, None, config.width))

heads, network = parts.self_attention, parts.feed_forward
no_bias = ops.zeros(config.width)  # ours has no bias on the keys: see question 2
ours = [*heads.query.weights, heads.key.kernel, no_bias, *heads.value.weights, *heads.out.weights]
ours += [weight for sublayer in parts.sublayers for weight in sublayer.norm.weights]
ours += [*network.expand.weights, *network.contract.weights]
theirs.set_weights([ops.reshape(w, t.shape) for w, t in zip(ours, theirs.weights, strict=True)])

x = ops.convert_to_tensor(rng.normal(size=(2, 7, config.width)), "float32")
real = ops.convert_to_tensor(np.arange(7) < [[7], [4]])
gaps = {
    "block": (run_block(parts, x, real)[0] - theirs(x, padding_mask=real))[real],
    "positions": positions(7, config.width) - keras_nlp.layers.SinePositionEncoding()(x)[0],
}
for name, gap in gaps.items():
    print(f"{name}: the largest difference is {np.abs(gap).max():.1e}")
lesson.claim(all(np.abs(gap).max() < 1e-3 for gap in gaps.values()), "both equal keras-nlp's")

# %% [markdown]
# What is left is the rounding of 32-bit floats.
#
# ## 7. The decoder, and its cache
#
# So far the library has wired your functions into a decoder. Now you take that over too, and run the weights that
# you have just trained. First, the whole of an attention layer. Three linear layers make the queries, keys and values,
# and these are split into heads. The heads' results are put side by side again, and a fourth layer mixes them:
#
# $$
# \operatorname{MultiHead}(X, M) = [\text{head}_1; \dots; \text{head}_h]\,W_O \qquad
# \text{head}_i = \operatorname{Attention}\big((XW_Q)_i,\ (MW_K)_i,\ (MW_V)_i\big)
# $$
#
# $X$ asks and the memory $M$ answers. The subscript $i$ picks one head's slice of the features.
#
# **Exercise 6.** Write it. Exercises 1 and 2 are handed to you as arguments; joining the heads is new.

# %%
from exercises import multi_head_attention

# %% [markdown]
# The decoder's block, on the right of section 5's picture, uses that layer twice, with separate weights. It looks back
# at what has been written, then across at the source, and then applies the feed-forward network.
#
# **Exercise 7.** Write the block. You decide what each attention reads, and shape its mask.

# %%
from exercises import decoder_block

# %% [markdown]
# The function below is a whole decoder: embeddings and positions, your blocks, a last norm and the output layer. It takes
# only weights from the library. We give it the start of a true translation, and compare its logits with the library's.

# %%
from functools import partial

from seq2seq.data.batching import pad
from seq2seq.data.tokenizers import BOS_ID, EOS_ID

multi_head = lesson.use(multi_head_attention, eager=True)
target_block = lesson.use(decoder_block, eager=True)
encoder, decoder, tokenizer = yours.model.encoder, yours.model.decoder, yours.tokenizer


def parts_of(layer):
    """The last three arguments of `multi_head_attention`, for one trained layer."""
    split = partial(pieces["split_heads"], num_heads=layer.heads)
    return [layer.query, layer.key, layer.value, layer.out], split, attention


def attend_with(layer, x, memory, mask):
    return multi_head(x, memory, mask, *parts_of(layer))[0]


def decode(tokens, memory, start=0, look_back=attend_with):
    """Logits [batch, time, vocabulary] for `tokens`, of which the first is at position `start`."""
    length = tokens.shape[1]
    x = decoder.embedding(tokens) + positions(start + length, config.width)[start:]
    for layer in decoder.blocks:
        both = partial(look_back, layer.self_attention), partial(attend_with, layer.cross_attention)
        norms = [sublayer.norm for sublayer in layer.sublayers]
        masks = ops.array(pieces["causal_mask"](length)), memory.mask
        x = target_block(x, memory.values, *masks, both, layer.feed_forward, norms, lambda y: y)
    return decoder.logits(decoder.norm(x))


sample = held_out[:20]
memory = encoder(ops.array(pad([tokenizer.encode(pair.source) + [EOS_ID] for pair in sample])))
fed = ops.array(pad([[BOS_ID, *tokenizer.encode(pair.target)] for pair in sample]))
at_once = decode(fed, memory)
gap = np.abs(at_once - decoder(fed, memory).logits).max()
print(f"The largest difference among {at_once.shape} logits is {gap:.1e}")
lesson.claim(gap < 1e-3, "this decoder gives the library's logits")

# %% [markdown]
# ### One word at a time
#
# Training handles all target positions at once, but translating still goes a word at a time. Running the decoder
# over the whole prefix for each new word would repeat nearly all the work. Thanks to your causal mask, there is no
# need: a new word cannot change anything at earlier positions. So each layer stores the keys and values that it has
# computed, and a step handles just the newest position. This store is the **key–value cache**.
#
# **Exercise 8.** Write self-attention for one such step. Think about its mask: which row of `causal_mask` is this?

# %%
from exercises import cached_step

# %% [markdown]
# Only self-attention looks at other target positions, so nothing else in your block has to change. Here is greedy search
# with your cached step in that place. Each call of `decode` gets a single token.
#
# **Predict:** an LSTM's state has a fixed size. What happens to the size of this one?

# %%
import warnings

# The first step has one key to choose from. Keras takes a softmax over one item for a mistake.
warnings.filterwarnings("ignore", "You are using a softmax over axis")

one_step, caches = lesson.use(cached_step, eager=True), {}
empty = ops.zeros((len(sample), config.heads, 0, config.width // config.heads))


def look_in_cache(layer, x, memory, mask):
    output, caches[layer] = one_step(x, caches.get(layer, (empty, empty)), *parts_of(layer))
    return output


written, finished = np.full((len(sample), 1), BOS_ID), np.zeros(len(sample), bool)
for t in range(lesson.scaled(60, 3)):
    logits = decode(ops.array(written[:, -1:]), memory, start=t, look_back=look_in_cache)
    token = np.where(finished, EOS_ID, np.argmax(logits[:, 0], axis=-1))
    written, finished = np.column_stack([written, token]), token == EOS_ID
    if t < 3:
        print(f"after step {t}, the first layer's keys are {next(iter(caches.values()))[0].shape}")
    if finished.all():
        break

cached = [tokenizer.decode(row) for row in written]
for pair, translation in zip(sample[:3], cached, strict=False):
    print(f"{pair.source}  →  {translation}")
expected = yours.translate([pair.source for pair in sample], beam=1)
lesson.claim(cached == expected, "all these translations are those of the library's search")

# %% [markdown]
# Every computation between the embeddings and the last norm was now wired by your code. The cache's shape is [batch, heads,
# time, depth], and it grows by one position at each step. For $n$ words the blocks handle $n$ positions, where rerunning the
# prefix would hand them $n(n+1)/2$. One waste remains: cross-attention projects the same memory again at every step. Project 2
# removes that too, and times the result.
#
# ## 8. What does each head look at?
#
# Here is the encoder's self-attention for one sentence. Each row is a word that asks, and each column a word that
# is read. Layers and heads count from 0.
#
# **Predict:** what would a head that reads the next word look like? One that reads the verb?

# %%
from seq2seq.evaluation.alignment import AttentionMap

example = sorted(held_out, key=lambda pair: len(pair.source.split()))[len(held_out) * 2 // 3]
encoded = [tokenizer.encode(pair.source) + [EOS_ID] for pair in [example, *held_out[:100]]]
source = pad(encoded)
looks = np.stack(encoder.read(ops.array(source))[1], axis=1)  # [batch, layers, heads, query, key]

tokens, n = tokenizer.subwords(encoded[0]), len(encoded[0])
plots.heatmap_grid(AttentionMap(tokens, tokens, looks[0, :, :, :n, :n]), words=True)

# %% [markdown]
# Weight along the diagonal suggests a head that goes by *position*. A column suggests one that goes by *content*:
# many words read the same one. It is easy to tell stories about one sentence, so let us average over a hundred. How
# much of each head's weight goes to the token one or two places back, to the token itself, and so on?


# %%
def weight_by_offset(looks, source):
    """[layers, heads, 5]: the mean weight on the tokens from two back to two ahead."""
    asked = (looks * (source != 0)[:, None, None, :, None]).sum(axis=0) / (source != 0).sum()
    return np.stack([np.trace(asked, offset, axis1=2, axis2=3) for offset in range(-2, 3)], axis=-1)


def show_offsets(weights):
    names = [f"layer {layer}, head {head}" for layer, head in np.ndindex(weights.shape[:2])]
    columns = ["−2", "−1", "itself", "+1", "+2"]
    return plots.matrix(weights.reshape(len(names), -1), names, columns, digits=2, limits=(0, 1))


peaks = looks.argmax(axis=-1).transpose(1, 2, 0, 3)[:, :, source != 0]  # [layers, heads, tokens]
unanimous = (peaks == peaks[:, :1]).all(axis=1).mean()
print(f"All the heads of a layer read the same token most for {unanimous:.0%} of the queries.")
lesson.claim(unanimous < 0.3, "the heads of a layer seldom all agree")
show_offsets(weight_by_offset(looks, source))

# %% [markdown]
# Spread evenly, attention would give each place about 0.1. Which heads rise above that, and where? The heads of a layer seldom
# agree, though nothing told them to differ: they merely started from different random weights. In a model this young
# most are still diffuse.
#
# ## 9. On real language
#
# `starter` is a Transformer that comes with the course: three blocks a side and 128 features, trained from English to
# French on the sentences of the [Tatoeba](https://tatoeba.org) project. It is the model that you have just built, only
# larger and older, so your code can run its weights. Below, your sinusoids, attention and block are its encoder.

# %%
starter = seq2seq.load_run("starter")


def read(sentences):
    """The tokens, and through your code the encoder's output and its attention."""
    source = pad([[*starter.tokenizer.encode(sentence), EOS_ID] for sentence in sentences])
    real, parts, looks = ops.array(source != 0), starter.model.encoder, []
    x = parts.embedding(ops.array(source)) + positions(source.shape[1], parts.width)

    def attend(layer, y):
        output, weights = multi_head(y, y, real[:, None, None, :], *parts_of(layer))
        looks.append(weights)
        return output

    for layer in parts.blocks:
        norms = [sublayer.norm for sublayer in layer.sublayers]
        x = block(x, partial(attend, layer.self_attention), layer.feed_forward, norms, lambda y: y)
    return source, parts.norm(x), np.stack(looks, axis=1)  # [batch, layers, heads, query, key]


# %% [markdown]
# We measure its heads as we did the small model's, on a hundred everyday sentences that a language model wrote for this course.
#
# **Predict:** with real sentences and longer training, will the heads be sharper, or more diffuse?

# %%
source, output, looks = read(
    [pair.source for pair in seq2seq.load_corpus("everyday-en-fr").validation]
)
gap = np.abs(output - starter.model.encoder(ops.array(source)).values)[source != 0].max()
lesson.claim(gap < 1e-3, "this encoder gives starter's own output")

trained = weight_by_offset(looks, source)
back, ahead = trained[..., 1].max(), trained[..., 3].max()
lesson.claim(back > 0.3 and ahead > 0.2, "one head favours the token before, another the one after")
show_offsets(trained)

# %% [markdown]
# Sharper. Two heads have taken on a direction: one reads what comes just before, and hardly anything after, and the other
# looks ahead. Section 3 showed how one matrix can say that. In large translators such heads go further, and read one
# neighbour nearly all the time (Voita et al. 2019). Most of the other heads show little pattern by position: they go by content.
#
# ### Your turn
#
# Type a sentence of your own. In which head does a pronoun read its noun, or a verb its subject? Does that still hold when you
# change the sentence?

# %%
SENTENCE = "My sister bought a red car, but she never drives it."

source, _, looks = read([SENTENCE])
tokens = starter.tokenizer.subwords(source[0])
plots.heatmap_grid(AttentionMap(tokens, tokens, looks[0]), words=True)

# %% [markdown]
# The decoder's cross-attention has heads as well. Use the menus to go through them. Does any one give the clean alignment of
# lesson 4? Then try a sentence of forty words, far longer than most of Tatoeba's. The sinusoids exist for every position; does
# the model know what to do with them?

# %%
plots.explorer(starter.attention(SENTENCE))

# %% [markdown]
# ## 10. At full scale
#
# The *base* Transformer has 6 blocks on each side, 512 features and 8 heads. *Big* has 1,024 features and 16 heads.
# Chen et al. (2018) compared them on WMT'14 with the models of the last two lessons:
#
# | Model | English→French | English→German | Training examples a second |
# |:---|---:|---:|---:|
# | GNMT | 38.95 | 24.67 | |
# | ConvS2S | 39.49 | 25.01 | 80 |
# | Transformer base | 39.43 | 27.26 | 160 |
# | Transformer big | 40.73 | 27.94 | 50 |
#
# Vaswani et al. (2017, table 3) varied the base model on an English→German development set. One head scored 24.9
# BLEU, 8 heads 25.8, and 32 heads 25.4: more heads are also narrower heads. Learned positions scored 25.7, much the
# same as sinusoids. What matters is that order is supplied somehow.
#
# ### The stored comparison
#
# Here are the three architectures in our stored runs, after four epochs of Multi30k English→German. They have about 2.2M parameters each and the
# same training options, and each has the best of three learning rates on the validation set.
#
# **Predict:** with only 29,000 sentences, does the Transformer keep its lead?

# %%
from seq2seq.course import evidence

evidence.tuned_scores("gnmt", "convs2s", "transformer")

# %% [markdown]
# It does not. ConvS2S is 1.7 points ahead, which is more than the luck of the test set (by lesson 06's paired bootstrap) or of the
# seeds. One likely reason: a convolution reads a word's neighbours from the first step, while self-attention has to learn which words
# are neighbours. Lesson 12 measures how little of that it has learned after four epochs.
#
# Scores here can be higher than on WMT'14 because captions are far easier than news: BLEU does not compare across test sets.
#
# ## 11. Questions
#
# **1.** What does self-attention cost for a sentence of $n$ words, and what does an LSTM layer cost? Why is the
# Transformer faster to train, even so?
#
# <details><summary>Answer</summary>
#
# With width $w$, both spend on the order of $n w^2$ on their weight matrices. Attention adds $n^2 w$ for its pairs,
# which matters only once $n$ nears $w$. The difference is in the waiting: the LSTM's work comes in $n$ steps, one after
# another, and the Transformer's in a few large products.
#
# </details>
#
# **2.** Our keys have no bias, and keras-nlp's do. Would the outputs have differed if we had filled that bias with
# random numbers?
#
# <details><summary>Answer</summary>
#
# No. A bias $b$ adds $q \cdot b$ to every score in a query's row, and a softmax ignores a constant. Try it: change
# `no_bias` above.
#
# </details>
#
# **3.** A friend uses the causal mask in cross-attention too. What can their model no longer translate?
#
# <details><summary>Answer</summary>
#
# Target position $t$ can then read only source positions up to $t$. In "the red house" → *la maison rouge*, it must write
# *maison* before it may look at "house". It can still learn something from what the encoder has copied into earlier
# positions, so this bug lowers quality without any error message.
#
# </details>
#
# **4.** Why does the cache hold keys and values, but no queries? What must beam search do with it?
#
# <details><summary>Answer</summary>
#
# A query is used once, by its own position. Keys and values are read by every later one. Each hypothesis has its own
# cache, so when the beam is reordered, the caches must be reordered with it, like the LSTM states of lesson 5.
#
# </details>
#
# **5.** The model of section 1 had no positions in its decoder either, yet it wrote French in a sensible order. How?
#
# <details><summary>Answer</summary>
#
# The causal mask is itself a source of order. Each position knows its own input, the latest word, and sees just the
# words before it. The encoder has no such mask, so there the symmetry is complete.
#
# </details>
#
# ## Read next
#
# - Vaswani et al. (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762): sections 3 and 4.
# - Xiong et al. (2020), [On Layer Normalization in the Transformer Architecture](https://arxiv.org/abs/2002.04745): pre-norm against post-norm.
# - Voita et al. (2019), [Analyzing Multi-Head Self-Attention](https://arxiv.org/abs/1905.09418): what heads do in a large translator.
# - The whole model in one file of plain Keras: [papers/transformer.py](papers/transformer.py). If you mean to do project 2, read it afterwards.
# - In this library: `seq2seq/layers/transformer.py`, and `decoders/transformer.py` for the cache.
#
# Here the library made the weights and held the parts together. In [project 2](project_2_transformer.ipynb) you do that
# yourself, from an empty cell to a translator of real text.
#
# The Transformer brought a new architecture, but also layer normalisation, several heads and a new way of training.
# Which of these won? Lesson 11 finds out.

# %%
lesson.progress()
