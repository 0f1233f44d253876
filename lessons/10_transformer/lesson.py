# %% [markdown]
# # Lesson 10: The Transformer
#
# In lesson 4, attention connected the target to the source, and LSTMs connected the words within each
# sentence. The Transformer removes the LSTMs, and uses attention for both jobs. Almost every translator and
# language model today is built this way. In this lesson you write all of it, and train it on real text.
#
# **Goals.** By the end you can
#
# - write multi-head attention, and explain its scaling and its masks;
# - explain why attention cannot see word order, and add the order with sinusoids;
# - build the encoder's and the decoder's blocks, and join them into a Keras model that translates;
# - look at what each attention head has learned.
#
# **Before you start.** You need the attention model of lesson 4, dropout (7) and residual connections (8), but
# none of the code that you wrote there. The lesson takes a little over two hours, without its optional section.
#
# **Run time.** 3 to 4 minutes on two cores, for two small models. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from seq2seq import plots
from seq2seq.course import evidence, start, toolkit
from seq2seq.data.tokenizers import train_tokenizer

DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
lesson = start("10_transformer", DATA, edition=3)

# %% [markdown]
# ## 1. What is still wrong with the LSTM?
#
# The encoder of lesson 4 passes information from word to word, one step at a time. This has two costs.
# Step 20 cannot start before step 19 has finished, so a GPU cannot work on all the words at once. And
# information fades on its way. To see that, we change the first vector of a random sequence, and measure how
# much each later output moves. We compare an untrained LSTM with the layer that you are about to build.
#
# **Predict:** how much of the effect is left after 25 positions?

# %%
keras.utils.set_random_seed(0)
sequence = keras.random.normal((50, 26, 32))  # [batch, time, features]
changed_sequence = ops.concatenate([-sequence[:, :1], sequence[:, 1:]], axis=1)
keras_attention = layers.MultiHeadAttention(num_heads=4, key_dim=8)


def effect_by_distance(layer):
    effect = np.abs(layer(sequence) - layer(changed_sequence)).mean(axis=(0, 2))  # [time]
    return effect[1:] / effect[1]


effects = {"LSTM": effect_by_distance(layers.LSTM(32, return_sequences=True))}
effects["self-attention"] = effect_by_distance(lambda x: keras_attention(x, x))
lesson.claim(effects["LSTM"][-1] < 0.1, "the LSTM keeps under a tenth of it", needs_corpus=False)
lesson.claim(effects["self-attention"][-1] > 0.7, "attention keeps most of it", needs_corpus=False)
plots.lines(range(1, 26), effects, xlabel="distance", ylabel="effect, relative to distance 1")

# %% [markdown]
# An LSTM can learn to remember for longer, but it must learn that. For attention, distance does not exist:
# every word reads every other word directly, and all words do so at the same time.
#
# ## 2. Self-attention
#
# In lesson 4, the queries came from the decoder, and the keys and values from the source. In
# **self-attention**, all three come from the same sentence. Each word is a vector of $d_\text{model}$ numbers.
# Three learned matrices turn it into a **query**, a **key** and a **value**, each of $d_k$ numbers. The query
# of "the" might mean "I am looking for my noun", and the key of "house" might mean "I am a noun".
#
# ![Queries, keys and values all come from one sentence](self_attention.png)
#
# Then come the three steps that you know: score, normalise, average. Put the vectors of all the words into
# the rows of matrices $Q$, $K$ and $V$. The steps are then two matrix products and a softmax:
#
# $$
# \operatorname{Attention}(Q, K, V) = \operatorname{softmax}\!\left(\frac{Q K^\top}{\sqrt{d_k}}\right) V
# $$
#
# Follow "the" through the diagram. Its query $[4, 0]$ has the dot products 0, 0 and 4 with the three keys.
# Divided by $\sqrt{2}$, the scores are 0, 0 and 2.8. The softmax gives 0.05, 0.05 and 0.89. So its result
# is mostly the value of "house".
#
# The division by $\sqrt{d_k}$ is new. A dot product is a sum of $d_k$ terms. If the numbers are independent
# with variance 1, then a score has variance $d_k$. With $d_k = 64$, scores differ by 8 or more just by chance.
# The softmax of such scores puts almost all the weight on one key, and then it passes almost no gradient.
#
# **Exercise 1** (medium, 15 minutes). Write this **scaled dot-product attention**. The tensors have an extra axis,
# `heads`, which you can treat like the batch axis. `ops.matmul` multiplies the last two axes, and keeps the
# others. If you are stuck, run `lesson.hint(scaled_dot_product_attention)` in a new cell.

# %%
from exercises import scaled_dot_product_attention

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution. We try it on random
# queries and keys, as in an untrained model. To cancel your scaling, we multiply the queries by $\sqrt{d_k}$ first.
#
# **Predict:** with 10 keys, equal weights would be 0.1. How large is the largest weight at $d_k = 4$ and at 256, with
# and without the scaling?

# %%
attention_fn = lesson.use(scaled_dot_product_attention)
NO_MASK = ops.ones((1, 1, 1, 1), "bool")


def largest_weight(d_k, factor):
    query, keys = keras.random.normal((2, 50, 1, 10, d_k))
    _, weights = attention_fn(query * factor, keys, keys, NO_MASK)
    return np.max(weights, axis=-1).mean()


head_sizes = [4, 16, 64, 256]
largest = {"not scaled": [largest_weight(d_k, d_k**0.5) for d_k in head_sizes]}
largest["scaled"] = [largest_weight(d_k, 1.0) for d_k in head_sizes]
lesson.claim(
    largest["not scaled"][-1] > 0.9,
    "not scaled, one key takes almost all the weight",
    needs_corpus=False,
)
lesson.claim(np.ptp(largest["scaled"]) < 0.1, "scaled, d_k hardly matters", needs_corpus=False)
plots.lines(head_sizes, largest, xlabel="d_k", ylabel="largest weight", xscale="log", ylim=(0, 1))

# %% [markdown]
# Without the scaling, a large model starts out certain about choices that are pure chance.
#
# ## 3. Several heads
#
# One softmax gives each word one average. But a verb may need both its subject and its object, and an
# average of the two no longer says which was which. So we run several attentions side by side. Each is
# called a **head**, and gets its own slice of the features. With $d_\text{model} = 64$ and 4 heads, each head
# has $d_k = 16$. Together they cost about as much as one head of 64.
#
# ![The features are divided among four heads, and joined again](heads.png)
#
# For example, take two words with four features each, and two heads:
#
# ```
#            x [2 words, 4]      head 0 [2 words, 2]     head 1 [2 words, 2]
# word 0     1  2  3  4          1  2                    3  4
# word 1     5  6  7  8          5  6                    7  8
# ```
#
# **Exercise 2** (medium, 10 minutes). Rearrange a tensor so that the heads become an axis next to the batch.
# Your attention will then run all of them at once. Be careful: there is a wrong answer with the right shape.
# You need `ops.reshape` and `ops.swapaxes`. In training, `x.shape` holds `None` for the batch size and the length, so
# read the sizes with `ops.shape(x)`.

# %%
from exercises import split_heads

# %% [markdown]
# Now the whole of **multi-head attention**. Three linear layers make the queries, keys and values, which
# are split into heads. Each head attends. Their results are joined again, and a fourth linear layer mixes them:
#
# $$
# \operatorname{MultiHead}(X, M) = [\text{head}_1; \dots; \text{head}_h]\,W_O \qquad
# \text{head}_i = \operatorname{Attention}\big((XW_Q)_i,\ (MW_K)_i,\ (MW_V)_i\big)
# $$
#
# The queries come from $X$, and the keys and values from the **memory** $M$. In self-attention, $M = X$.
# The subscript $i$ selects one head's slice.
#
# **Exercise 3** (medium, 15 minutes). Write it. Correct versions of exercises 1 and 2 are passed in as
# arguments. Only joining the heads is new.

# %%
from exercises import multi_head_attention

# %% [markdown]
# As in lesson 2, your function computes, and a small layer holds its weights. To test the layer, we give
# it the weights of Keras's own `MultiHeadAttention` from section 1.

# %%
split_fn, multi_head_fn = lesson.use(split_heads), lesson.use(multi_head_attention)


class MultiHeadAttentionLayer(keras.Layer):
    def __init__(self, d_model, num_heads):
        super().__init__()
        self.projections = [layers.Dense(d_model) for _ in range(4)]  # query, key, value, out
        self.split = lambda x: split_fn(x, num_heads)

    def call(self, x, memory, mask):
        return multi_head_fn(x, memory, mask, self.projections, self.split, attention_fn)

    def attend(self, x, memory, mask):
        """The output alone, without the attention weights."""
        return self(x, memory, mask)[0]


heads = MultiHeadAttentionLayer(d_model=32, num_heads=4)
heads(sequence, sequence, NO_MASK)  # the first call makes the weights
for weight, theirs in zip(heads.weights, keras_attention.weights, strict=True):
    weight.assign(ops.reshape(theirs, weight.shape))
difference = np.abs(heads.attend(sequence, sequence, NO_MASK) - keras_attention(sequence, sequence))
print(f"\nThe largest difference from Keras is {difference.max():.1e}")
lesson.claim(difference.max() < 1e-4, "they agree up to rounding", needs_corpus=False)

# %% [markdown]
# ## 4. The encoder's block
#
# Attention only moves information between positions. Two more parts complete a **block**:
#
# - The **feed-forward network** $\operatorname{relu}(x W_1 + b_1)\,W_2 + b_2$ works on each position
#   separately. Here $\operatorname{relu}(z) = \max(z, 0)$. Its hidden layer has $d_\text{ff}$ units, usually 2 to 4 times $d_\text{model}$.
# - **Layer normalisation** (a *norm* for short) rescales each position's vector to mean 0 and standard deviation 1. For example,
#   $[1, 3, 5, 7]$ has mean 4 and standard deviation 2.24, and becomes $[-1.34, -0.45, 0.45, 1.34]$. Each feature
#   is then multiplied by a learned number, and a learned bias is added.
#
# Attention and the feed-forward network are the block's two **sublayers**. Each sublayer $f$ is wrapped in
# the same four steps: normalise, transform, dropout, and add the input (the **residual** connection).
#
# $$
# x \leftarrow x + \operatorname{dropout}\big(f(\operatorname{LayerNorm}(x))\big)
# $$
#
# Each sublayer reads a normalised *copy* of $x$, and adds its result to $x$. So $x$ itself passes through no
# norm and no dropout, and the gradient has a direct path through all the blocks. This order is called
# **pre-norm**. The 2017 paper normalised after the sum instead, which is called post-norm (lesson 13).
#
# **Exercise 4** (easy, 10 minutes). Write the block. Its parts are passed in as functions.

# %%
from exercises import transformer_block

# %% [markdown]
# `EncoderLayer` holds the weights of one block. The source's padding mask is `[batch, source]`, and it must
# hide *keys*. So we add two axes, to make it broadcast to `[batch, heads, queries, keys]`.


# %%
class EncoderLayer(keras.Layer):
    def __init__(self, d_model, d_ff, rate, make_attention, block):
        super().__init__()
        self.block = block
        self.self_attention = make_attention()
        self.feed_forward = keras.Sequential([layers.Dense(d_ff, "relu"), layers.Dense(d_model)])
        self.norms = [layers.LayerNormalization() for _ in range(2)]
        self.dropout = layers.Dropout(rate)

    def call(self, x, source_mask):
        def attend(y):
            return self.self_attention.attend(y, y, source_mask[:, None, None, :])

        return self.block(x, attend, self.feed_forward, self.norms, self.dropout)


# %% [markdown]
# Let us try the layer. We give it a sequence, and then the same sequence backwards. We flip the second
# result, so that we compare each word's output with its own.
#
# **Predict:** how much does a word's output change when the sentence is reversed?

# %%
encoder_block_fn = lesson.use(transformer_block)
one_layer = EncoderLayer(32, 64, 0.0, lambda: heads, encoder_block_fn)
no_padding = ops.ones((50, 26), "bool")

difference = one_layer(sequence, no_padding) - one_layer(sequence[:, ::-1], no_padding)[:, ::-1]
print(f"The largest change is {np.abs(difference).max():.1e}")
lesson.claim(np.abs(difference).max() < 1e-4, "nothing changes, up to rounding", needs_corpus=False)

# %% [markdown]
# ## 5. Word order
#
# Reversing the sentence does not change a word's output at all. Nothing in $\operatorname{softmax}(QK^\top/\sqrt{d_k})\,V$ mentions a position. In any
# order, each word has the same query, meets the same keys, and gets the same average. To this encoder, "dog
# bites man" and "man bites dog" are the same sentence. That is the price of having no distance.
#
# So we must write the order into the words themselves. We add a **positional encoding** to each embedding: a
# vector that depends only on the position $p$. The Transformer makes it from sines and cosines:
#
# $$
# \operatorname{PE}_{p,\,2i} = \sin(p\,\omega_i) \qquad
# \operatorname{PE}_{p,\,2i+1} = \cos(p\,\omega_i) \qquad
# \omega_i = 10000^{-2i/d_\text{model}}
# $$
#
# With $d_\text{model} = 4$ there are two frequencies, $\omega_0 = 1$ and $\omega_1 = 0.01$:
#
# | $p$ | $\sin(p)$ | $\cos(p)$ | $\sin(0.01p)$ | $\cos(0.01p)$ |
# |--:|--:|--:|--:|--:|
# | 0 | 0.00 | 1.00 | 0.00 | 1.00 |
# | 1 | 0.84 | 0.54 | 0.01 | 1.00 |
# | 2 | 0.91 | −0.42 | 0.02 | 1.00 |
#
# Think of a clock with many hands (pointers). Each pair of columns is the tip of one hand, which turns by $\omega_i$ at
# every word. Fast hands tell neighbours apart, and slow hands tell the start of a sentence from its end.
#
# **Exercise 5** (hard, 20 minutes). Build such a table, of any size. In training the length is a tensor, so do not use NumPy. The
# positions are `ops.arange(length, dtype="float32")`. You cannot assign to a tensor's columns. To alternate sines and
# cosines, `ops.stack` them on a new last axis, and then reshape.

# %%
from exercises import sinusoids

# %% [markdown]
# Attention compares vectors by their dot product, so let us do that with the rows of your table.
#
# **Predict:** are positions 3 and 5 more similar than positions 33 and 35, or less?

# %%
positions_fn = lesson.use(sinusoids)
encodings = np.asarray(positions_fn(40, 64))
lesson.claim(
    np.ptp(np.diagonal(encodings @ encodings.T, 2)) < 1e-3,
    "they are equally similar",
    needs_corpus=False,
)

figure, axes = plots.figure(1, 2, size=(11, 4), width_ratios=[1.4, 1])
plots.matrix(encodings, digits=None, title="The table [position, feature]", ax=axes[0])
plots.matrix(encodings @ encodings.T, digits=None, title="Dot products of its rows", ax=axes[1])

# %% [markdown]
# On the right of the plot, every diagonal has one shade: the dot product depends only on the distance. For one sine and its
# cosine, at positions $p$ and $q$, the dot product is
#
# $$
# \sin p\omega \,\sin q\omega + \cos p\omega \,\cos q\omega = \cos\big((p - q)\,\omega\big).
# $$
#
# This helps a head to learn a rule such as "read the next word", which then works at every position.
#
# ## 6. The decoder's block
#
# ![The Transformer's encoder and decoder](transformer.png)
#
# The decoder's block has three sublayers. Self-attention reads what has been written, as the LSTM's state did
# in lesson 4. **Cross-attention** reads the source, as lesson 4's attention did. Then comes the feed-forward
# network. So the model uses one attention function in three ways:
#
# | Use | Queries from | Keys and values from | The mask hides |
# |:---|:---|:---|:---|
# | encoder self-attention | the source | the source | the source's padding |
# | decoder self-attention | the target | the target | later positions |
# | cross-attention | the target | the encoder's output (the memory) | the source's padding, and nothing else |
#
# Why hide later positions? In training, the decoder gets the whole shifted target at once. The token that
# position $t$ must predict is the input at position $t + 1$. If attention could read it, the model would learn
# to copy, like the unshifted model of lesson 1. The **causal mask** prevents this:
#
# ```
#               key: <s>    A      cat
# query: <s>         True   False  False
#        A           True   True   False
#        cat         True   True   True
# ```
#
# **Exercise 6** (easy, 5 minutes). Make the causal mask. Use `ops.arange` again.

# %%
from exercises import causal_mask

# %% [markdown]
# **Exercise 7** (medium, 15 minutes). Write the decoder's block. Use the table to decide what each attention
# reads. Each mask needs four axes, `[batch, heads, queries, keys]`, and indexing with `None` adds an axis.

# %%
from exercises import decoder_block

# %% [markdown]
# **Exercise 8** (easy, 10 minutes). Write the layer that holds this block's weights. Start from `EncoderLayer` in section 4.

# %%
from exercises import DecoderLayer

# %% [markdown]
# ## 7. The whole model
#
# The model has the same inputs and output as lesson 4's. Follow the diagram of section 6 from the bottom:
#
# 1. Embed the source, and multiply by $\sqrt{d_\text{model}}$. Use Keras's default embeddings this time.
#    They start small, so without this factor the positions would hide them. Add the positions.
# 2. Run the encoder's layers, one after another. Normalise the result: this is the memory.
# 3. Embed the decoder's input in the same way, and run the decoder's layers. They all get the same memory.
# 4. Normalise, and apply a linear layer to get the logits.
#
# The two last norms are needed because a pre-norm block never normalises its own output.
#
# **Exercise 9** (hard, 20 minutes). Write the model. In training, `ids.shape[1]` is `None`, so get a length with
# `ops.shape(ids)[1]`.

# %%
from exercises import TransformerTranslator

# %% [markdown]
# We train it twice, with the corpus and the number of steps of lesson 4. The second model gets zeros in place
# of the sinusoids. Both see each pair less than once, so there is little risk of overfitting, and we set
# the dropout rate to 0.
#
# **Predict:** how much BLEU is word order worth? Will the model without positions write English in a sensible order?

# %%
decoder_block_fn, mask_fn = lesson.use(decoder_block), lesson.use(causal_mask)
decoder_class, model_class = lesson.use(DecoderLayer), lesson.use(TransformerTranslator)
corpus = lesson.corpus()
tokenizer = train_tokenizer(corpus, vocab_size=2000)
batches = toolkit.training_batches(tokenizer, corpus.train)
D_MODEL, D_FF, HEADS, LAYERS, DROPOUT = 64, 128, 4, 2, 0.0


def trained_transformer(positions):
    keras.utils.set_random_seed(0)
    settings = D_MODEL, D_FF, DROPOUT, lambda: MultiHeadAttentionLayer(D_MODEL, HEADS)
    encoder = [EncoderLayer(*settings, encoder_block_fn) for _ in range(LAYERS)]
    decoder = [decoder_class(*settings, decoder_block_fn) for _ in range(LAYERS)]
    model = model_class(tokenizer.vocab_size, D_MODEL, encoder, decoder, positions, mask_fn)
    lesson.train_once(toolkit.train, model, batches, steps=800, learning_rate=0.006)
    return model


models = {"with positions": trained_transformer(positions_fn)}
models["no positions"] = trained_transformer(lambda length, d_model: ops.zeros((length, d_model)))

french, english = zip(*corpus.validation[:300], strict=True)
bleu = {
    k: toolkit.bleu(toolkit.translate(m, tokenizer, french), english) for k, m in models.items()
}
lesson.claim(bleu["with positions"] > 18, "the Transformer scores over 18 BLEU")
lesson.claim(bleu["with positions"] > bleu["no positions"] + 1, "positions gain over 1 BLEU")
plots.bars(bleu, label="validation BLEU")

# %%
same_words = [
    ("Un homme regarde un chien.", "A man looks at a dog."),
    ("Un chien regarde un homme.", "A dog looks at a man."),
]
toolkit.show_translations(models, tokenizer, same_words + toolkit.example_pairs(corpus))
lesson.claim(
    [len(set(toolkit.translate(m, tokenizer, dict(same_words)))) for m in models.values()]
    == [2, 1],
    "only the model with positions translates the first two sentences differently",
)

# %% [markdown]
# Without positions, the first two sentences get the same translation, and no amount of training could change
# that. The model still does surprisingly well, because a caption's words often have only one sensible order. It
# fails when the order carries meaning: who does what, and which colour belongs to which thing.
#
# You may also notice that lesson 4's model scored higher after the same number of steps. One likely reason is that an LSTM has
# word order built in, while a Transformer must learn how to use its positions. But we have hardly tuned this model, so do not
# rank them by one short run. The Transformer's advantages are that it trains in parallel, and keeps improving with size and data (section 9).
#
# ### What does each head look at?
#
# The explorer runs your model on "A little girl plays with a white dog".
# Choose a layer and a head in its menus, and point at the words. Does any head of
# the cross-attention look like the alignment of lesson 4? In the encoder's self-attention, does any head read
# a neighbouring word?

# %%
seq2seq.explore(models["with positions"], tokenizer, "Une petite fille joue avec un chien blanc.")

# %% [markdown]
# Nothing told the heads to differ: they only started from different random weights. After a minute of training,
# many are still vague. In large translators, some heads almost always read one neighbour, and others follow the
# grammar (Voita et al. 2019).
#
# ### Your turn
#
# Change one setting, predict the result, and train again. Try `HEADS = 1`, `LAYERS = 1`, or 3,000 steps. Before you
# trust a small difference, change the seed, and see how much the score moves by chance.
#
# ## 8. Optional: the key–value cache
#
# Training handles all target positions at once, but translation still writes one token at a time.
# `toolkit.translate` runs the decoder on the whole beginning of the sentence again for each new token. For 20
# tokens, that is $1 + 2 + \dots + 20 = 210$ positions.
#
# Because of the causal mask, a new token cannot change anything at earlier positions. So each layer can store the
# keys and values that it has computed, and handle only the newest position: 20 positions in all. This store is the
# **key–value cache**.
#
# **Exercise 10** (optional, medium, 15 minutes). Write self-attention for one such step. Which row of the causal
# mask belongs to the newest position?

# %%
from exercises import cached_step

# %% [markdown]
# We run the attention layer of section 3 one position at a time, and compare that with running it all at once.
#
# **Predict:** an LSTM's state has a fixed size. What happens to the size of this state?

# %%
cached_step_fn = lesson.use(cached_step, eager=True)
all_at_once = heads.attend(sequence, sequence, mask_fn(26)[None, None])

cache = ops.zeros((50, 4, 0, 8)), ops.zeros((50, 4, 0, 8))  # [batch, heads, time, d_k]
for t in range(4):
    newest, cache = cached_step_fn(
        sequence[:, t : t + 1], cache, heads.projections, heads.split, attention_fn
    )
    difference = np.abs(newest[:, 0] - all_at_once[:, t]).max()
    print(
        f"step {t}: the keys have the shape {cache[0].shape}, and the difference is {difference:.0e}"
    )
lesson.claim(difference < 1e-4, "the cache changes nothing, up to rounding", needs_corpus=False)

# %% [markdown]
# The cache grows by one position at each step. In [project 2](project_2_transformer.ipynb) you put it into a whole
# model, and measure the time that it saves.
#
# ## 9. At full scale
#
# The paper's *base* Transformer has 6 blocks on each side, $d_\text{model} = 512$, and 8 heads. *Big* has
# $d_\text{model} = 1024$ and 16 heads. Chen et al. (2018) compared them on WMT'14 with the models of lessons 8 and 9:
#
# | Model | BLEU, English→French | BLEU, English→German | Training examples per second |
# |:---|---:|---:|---:|
# | GNMT | 38.95 | 24.67 | not given |
# | ConvS2S | 39.49 | 25.01 | 80 |
# | Transformer base | 39.43 | 27.26 | 160 |
# | Transformer big | 40.73 | 27.94 | 50 |
#
# Vaswani et al. (2017, table 3) varied the base model on an English→German validation set. One head scored 24.9
# BLEU, 8 heads 25.8, and 32 heads 25.4: with more heads, each is also smaller. Learned position embeddings scored
# 25.7, almost the same as sinusoids.
#
# ### The stored comparison
#
# We compare the three architectures in our own stored runs, after four epochs of Multi30k English→German. Each has about
# 2.2M parameters and the same training options, and the best of three learning rates on the validation set.
#
# **Predict:** with only 29,000 sentences, does the Transformer keep its lead?

# %%
evidence.tuned_scores("gnmt", "convs2s", "transformer")

# %% [markdown]
# It does not. ConvS2S is 1.7 points ahead, which is more than the choice of test sentences or of seeds can explain.
# One likely reason is that a convolution reads a word's neighbours from the start, while self-attention must first learn
# which words are neighbours.
#
# These scores are higher than those on WMT'14 English→German, because captions are much easier than news. Never compare BLEU across test sets.
#
# ## 10. Questions
#
# **1.** What does self-attention cost for a sentence of $n$ words, and what does an LSTM layer cost? Why is the
# Transformer faster to train on a GPU?
#
# <details><summary>Answer</summary>
#
# Both spend about $n\,d_\text{model}^2$ operations on their weight matrices, times a small constant. Attention adds
# $n^2 d_\text{model}$ for its pairs of words, which matters only when $n$ comes close to $d_\text{model}$. The difference is
# in the waiting. The LSTM works in $n$ steps, one after another. The Transformer needs only a few large matrix products.
#
# </details>
#
# **2.** The linear layer that makes the keys has a bias. Show that this bias has no effect.
#
# <details><summary>Answer</summary>
#
# A bias $b$ adds the same number, $q \cdot b$, to every score of the query $q$. A softmax does not change when a constant
# is added to all its inputs.
#
# </details>
#
# **3.** A friend uses the causal mask in cross-attention too. What becomes hard for their model?
#
# <details><summary>Answer</summary>
#
# Target position $t$ can then read only source positions up to $t$. For *la maison rouge* → "the red house", it must write
# "red" before it may look at *rouge*. It can still use what the encoder has copied into earlier positions. So this bug lowers
# the quality, without any error message.
#
# </details>
#
# **4.** Why does the cache hold keys and values, but no queries? What must beam search do with it?
#
# <details><summary>Answer</summary>
#
# A query is used once, by its own position. Keys and values are read by every later position. Each hypothesis has its own
# cache, so when the beam is reordered, the caches must be reordered too, like the states in lesson 5.
#
# </details>
#
# **5.** The second model had no positions in its decoder either, yet it wrote English in a sensible order. How?
#
# <details><summary>Answer</summary>
#
# The causal mask itself gives some order. Each position knows its own input, which is the latest word, and sees only the
# words before it. The encoder has no such mask, so it knows nothing about order.
#
# </details>
#
# ## Read next
#
# - Vaswani et al. (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762): sections 3 and 4.
# - Xiong et al. (2020), [On Layer Normalization in the Transformer Architecture](https://arxiv.org/abs/2002.04745): pre-norm and post-norm.
# - Voita et al. (2019), [Analyzing Multi-Head Self-Attention](https://arxiv.org/abs/1905.09418): what heads do in a large translator.
# - The whole model in one file of plain Keras: [papers/transformer.py](papers/transformer.py). If you plan to do project 2, read it afterwards.
#
# The Transformer brought a new architecture, but also layer normalisation, several heads and a new way of training.
# Which of these made it better? Lesson 11 finds out. But first, in lesson 20, you build this model again from a library's
# blocks, and write everything that our toolkit did for you.

# %%
lesson.progress()
