# %% [markdown]
# # Lesson 9: ConvS2S, translation without recurrence
#
# An LSTM cannot start word 10 until it has finished word 9, however many processors you have. But in training,
# we know the whole source and the whole target from the start. In this lesson you replace the LSTMs of lesson 4
# with convolutions, which work on all positions at once. The result is ConvS2S (convolutional sequence to sequence).
#
# **Goals.** By the end you can
#
# - write a convolution that cannot see the future, and work out how far back a stack of them sees;
# - write a gated linear unit, and choose initial weights that keep the variance steady in a deep stack;
# - build ConvS2S as a Keras model, with position embeddings and with attention in every decoder layer.
#
# **Before you start.** You need the attention model of lesson 4 and residual connections (8), but none of the code that you
# wrote there. You do not need to know convolutions. The lesson takes a little over two hours.
#
# **Run time.** 1 to 2 minutes on two cores, for two small models. The first run downloads the corpus (1 MB).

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
lesson = start("09_convs2s", DATA, edition=2)

# %% [markdown]
# ## 1. Too good to be true
#
# A **convolution** is one small linear layer, applied to a sliding **window** of $k$ words. With $k = 3$:
#
# $$
# y_t = x_{t-1} W_0 + x_t W_1 + x_{t+1} W_2
# $$
#
# The matrices $W_0, W_1, W_2$ are the **kernel**. They are the same at every position. Beyond the ends of the sentence, we use
# zeros. Take one number for each word, $x = [1, 2, 3, 4]$, and the kernel $[100, 10, 1]$. Then $y = [12, 123, 234, 340]$: the
# digits show what each window holds. No output depends on another output, so all of them can be computed at the same time.
#
# Let us try this convolution as a decoder, with Keras's `Conv1D`. This first model has no encoder, so it never sees the French.
#
# **Predict:** lesson 4's translator ended with a loss of about 2. What loss can a model reach without the source?


# %%
class DecoderOnly(keras.Model):
    def __init__(self, vocab_size, units):
        super().__init__()
        self.embedding = layers.Embedding(vocab_size, units)
        self.convolution = layers.Conv1D(units, 3, padding="same")  # centred windows
        self.to_logits = layers.Dense(vocab_size)

    def call(self, inputs):
        _, decoder_input = inputs
        return self.to_logits(self.convolution(self.embedding(decoder_input)))


corpus = lesson.corpus()
tokenizer = train_tokenizer(corpus, vocab_size=2000)
batches = toolkit.training_batches(tokenizer, corpus.train)
UNITS = 64

keras.utils.set_random_seed(0)
models = {"centred": DecoderOnly(tokenizer.vocab_size, UNITS)}
centred_losses = lesson.train_once(toolkit.train, models["centred"], batches, steps=150)
lesson.claim(centred_losses[-1] < 0.7, "the loss falls below 0.7")

# %% [markdown]
# That is much better than any translator so far. Let us read its translations.

# %%
toolkit.show_translations(models, tokenizer, toolkit.example_pairs(corpus)[:2])

# %% [markdown]
# **Think first:** how can a model predict almost every word of a translation, but be unable to write one?
#
# ## 2. No looking ahead
#
# With teacher forcing, the decoder's input at position $t + 1$ is the word that it must predict at position $t$.
# A centred window includes that word, so the model has learned to copy it. The validation loss would be just as low, because it
# also uses teacher forcing. But when the model translates, there is no next word to copy.
#
# ![A centred window includes the word to be predicted; a causal one does not](two_windows.png)
#
# A forward LSTM cannot look ahead. Now that all positions are computed at once, we must prevent that
# ourselves. A **causal** convolution moves the window, so that it ends at $t$:
#
# $$
# y_t = x_{t-2} W_0 + x_{t-1} W_1 + x_t W_2
# $$
#
# Our example now gives $y = [1, 12, 123, 234]$. The encoder keeps its centred windows, because the whole source is known.
#
# **Exercise 1** (medium, 10 minutes). Write the causal convolution, for any $k$. `ops.conv(x, kernel, padding="valid")` uses
# only the windows that fit inside `x`. `ops.pad(x, [[0, 0], [before, after], [0, 0]])` adds zeros to the time axis.
# If you are stuck, run `lesson.hint(causal_convolution)` in a new cell.

# %%
from exercises import causal_convolution

# %% [markdown]
# ### How far can it see?
#
# Three words are not much. But each input of the second layer has already seen three words, so the
# view gets wider with depth. The inputs that can affect one output are its **receptive field**.
#
# ![The inputs that reach one output through two causal layers](widening_view.png)
#
# **Exercise 2** (easy, 5 minutes). Find the rule, for layers whose kernels may have different sizes.

# %%
from exercises import receptive_field

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution. We can measure the receptive field.
# An input affects an output if the gradient between them is not zero. We take the output at position 10, and ask which inputs
# it depends on. This test is worth running on every decoder that you write.
#
# **Predict:** which positions will be dark for three causal layers with $k = 3$? And for three centred ones?

# %%
causal_fn, field_fn = lesson.use(causal_convolution), lesson.use(receptive_field, eager=True)


def centred_convolution(x, kernel):
    return ops.conv(x, kernel, padding="same")


def inputs_that_matter(convolve, sizes):
    y = x = ops.ones((1, 15, 1))
    with tf.GradientTape() as tape:
        tape.watch(x)
        for k in sizes:
            y = convolve(y, ops.ones((k, 1, 1)))
        output = y[0, 10, 0]
    return np.ravel(tape.gradient(output, x)) > 0.5


fields = {
    f"causal {sizes}: predicted {field_fn(sizes)}": inputs_that_matter(causal_fn, sizes)
    for sizes in [[3], [3, 3], [3, 3, 3], [5, 5]]
}
fields["centred [3, 3, 3]"] = inputs_that_matter(centred_convolution, [3, 3, 3])
lesson.claim(
    [(row.sum(), row[11]) for row in fields.values()] == [(3, 0), (5, 0), (7, 0), (9, 0), (7, 1)],
    "the fields are 3, 5, 7, 9 and 7, and only the centred stack reads position 11",
    needs_corpus=False,
)
plots.matrix(list(fields.values()), list(fields), digits=0, column_label="input position")

# %% [markdown]
# An LSTM forgets gradually, but a convolution sees nothing at all outside its field. And the field grows slowly. To connect two
# words that are 24 positions apart, a causal stack with $k = 3$ needs 12 layers. So a convolutional translator must be deep. The
# next two sections make that possible.
#
# ## 3. A gate as the activation
#
# A stack of linear layers is still linear, so each layer needs a non-linear function. ConvS2S uses a gate, like those of the LSTM.
# The convolution makes twice as many features as we need. (In a convolution, features are also called **channels**.) The first half, $A$, is
# the content. The second half, $B$, decides how much of it passes:
#
# $$
# \operatorname{GLU}([A; B]) = A \odot \sigma(B)
# $$
#
# This is the **gated linear unit**. $\sigma$ is the sigmoid, and $\odot$ multiplies element by element. For example,
# $[4, 6, 0, -5]$ has $A = [4, 6]$ and $\sigma(B) = [0.5, 0.007]$, and gives $[2, 0.04]$. No $\tanh$ is applied to the content. So where
# the gate is open, the whole gradient passes, however large $A$ is.
#
# **Exercise 3** (easy, 5 minutes). Write it. `ops.split(x, 2, axis=...)` cuts a tensor into two halves.

# %%
from exercises import glu

# %% [markdown]
# ## 4. Keeping the variance steady
#
# A **block** is dropout, a convolution, a GLU and a residual connection. We measure the size of its numbers by their
# **variance**: their mean squared distance from their mean.
# If each block doubles the variance of its input, then 15 blocks
# multiply it by 32,768. The authors of ConvS2S worked out what each operation does to the variance, and made the factors cancel at the start
# of training. You need two facts. The variances of independent terms add. And multiplying a number by $a$ multiplies its variance by $a^2$.
#
# | Operation | Multiplies the variance by | Because |
# |:---|:---|:---|
# | dropout that *keeps* a share $p$ (in lesson 7, $p$ was the share dropped) | $1/p$ | a share $p$ of the inputs is multiplied by $1/p$, and $p \cdot (1/p)^2 = 1/p$ |
# | convolution with weights of variance $s^2$ | $n s^2$ | each output is a sum of $n$ products, one for each number in its window |
# | GLU | about $1/4$ | with small inputs, the gate is near $\sigma(0) = 1/2$ |
# | adding the residual | $2$ | it is a sum of two terms with equal variance |
#
# To cancel the last factor in the table, we multiply the sum by $\sqrt{0.5}$:
#
# $$
# x^{\ell} = \sqrt{0.5}\,\Big(x^{\ell-1} + \operatorname{GLU}\big(\operatorname{conv}(x^{\ell-1})\big)\Big)
# $$
#
# The first three factors must cancel each other, and we can choose only $s$. With $p = 1$ and a window of $n = 100$ numbers, we need
# $100 s^2 / 4 = 1$, so $s = 0.2$.
#
# **Exercise 4** (medium, 10 minutes). Solve $\frac{1}{p} \cdot n s^2 \cdot \frac{1}{4} = 1$ for $s$. Work out $n$ from the kernel's shape.

# %%
from exercises import glu_kernel_stddev

# %% [markdown]
# The next layer holds the weights of one convolution, and uses your functions. It has no dropout, because our model will see each
# pair less than once. Its argument `convolve` is either the causal or the centred convolution.

# %%
glu_fn, stddev_fn = lesson.use(glu), lesson.use(glu_kernel_stddev, eager=True)


class GatedConvolution(keras.Layer):
    def __init__(self, units, convolve, k=3):
        super().__init__()
        shape = (k, units, 2 * units)
        initializer = keras.initializers.RandomNormal(stddev=float(stddev_fn(shape, 1.0)))
        self.kernel = self.add_weight(shape=shape, initializer=initializer)
        self.bias = self.add_weight(shape=(2 * units,), initializer="zeros")
        self.convolve = convolve

    def call(self, x):
        return glu_fn(self.convolve(x, self.kernel) + self.bias)  # [batch, time, units]


# %% [markdown]
# We send random vectors through 15 untrained blocks. Then we leave out each of the two methods. The usual initial weights
# of a linear layer have $s^2 = 1/n$, so they are half as large as yours.
#
# **Predict:** use the table to find each variant's factor for one block. Which will grow, and which will shrink?


# %%
def variance_by_depth(weight_factor, sum_factor):
    keras.utils.set_random_seed(0)
    x = keras.random.normal((4, 100, UNITS), stddev=0.1)  # the size of ConvS2S's embeddings
    variances = [np.var(x)]
    for _ in range(15):
        convolution = GatedConvolution(UNITS, causal_fn)
        convolution.kernel.assign(convolution.kernel * weight_factor)
        x = (x + convolution(x)) * sum_factor
        variances.append(np.var(x))
    return np.array(variances) / variances[0]


growth = {"both": variance_by_depth(1.0, 0.5**0.5), "no √0.5": variance_by_depth(1.0, 1.0)}
growth["usual weights"] = variance_by_depth(0.5, 0.5**0.5)
lesson.claim(
    growth["usual weights"][-1] < 0.01 < 0.2 < growth["both"][-1] < 5 < 100 < growth["no √0.5"][-1],
    "the variance stays steady only with both methods",
    needs_corpus=False,
)
plots.lines(range(16), growth, xlabel="blocks", ylabel="variance ÷ the input's", yscale="log")

# %% [markdown]
# Without $\sqrt{0.5}$, the factor is $1 + 1 = 2$ in each block. With the usual weights, it is $(1 + 0.25) / 2 = 0.625$. Only both
# methods together give 1, and any other factor is raised to the power of 15. (The top line rises even faster later, when the inputs are too large for the
# gates to stay near 1/2.)
#
# These factors hold only at the start, before the weights change. The paper also uses **weight normalisation**, which stores each
# output's weights as a direction and a separate length. Our small model does without it. Lessons 10 and 11 use a simpler method: they measure
# the variance in every layer, and divide by its square root.
#
# ## 5. Positions, and attention in every layer
#
# A convolution knows the order of the words inside its window, but not where the window is. Yet attention would like to ask for
# "the word after the one that I have just translated". So we add a learned **position embedding** to each word's embedding. It
# is a second table, with a vector for each of the positions 0, 1, 2, and so on. We call the sum $e$ in the source, and $g$ in the target.
#
# ![The encoder and decoder of ConvS2S; each sum is scaled by the root of a half](convs2s.png)
#
# ### The encoder
#
# In lesson 4, the memory gave both the keys and the values. Here they differ. Attention *finds* a position by the encoder's output $z$, which describes
# the words around it. But it *fetches* $\sqrt{0.5}\,(z + e)$, which also holds the word itself.
#
# **Exercise 5** (medium, 10 minutes). Write the encoder, with the block equation of section 4. A centred window can reach into the padding. So
# set the padding to zero before *every* convolution. `source_mask[:, :, None]` broadcasts against `x`.

# %%
from exercises import ConvEncoder

# %% [markdown]
# ### A hop
#
# Every decoder block has its own attention, called a **hop**. It has lesson 4's three steps, with the dot score. For a query $q_t$,
# keys $z_j$, values $v_j$, and a source of $m$ real tokens:
#
# $$
# \alpha_{tj} = \operatorname{softmax}_j(q_t \cdot z_j) \qquad
# c_t = \sqrt{m} \sum_{j=1}^{m} \alpha_{tj}\,v_j
# $$
#
# Only $\sqrt{m}$ is new. Untrained attention gives each position a weight of about $1/m$. An average of 16 independent values has
# $1/16$ of their variance, and multiplying it by $\sqrt{16} = 4$ restores that.
#
# **Exercise 6** (medium, 15 minutes). Write one hop. You need no loop, because all the queries are known at once.
# `ops.matmul(query, ops.swapaxes(keys, 1, 2))` gives all the scores, `[batch, target, source]`.

# %%
from exercises import attention_hop

# %% [markdown]
# ### The decoder's block
#
# Follow the right side of the diagram from the bottom. $W_q$ and $W_c$ are linear layers.
#
# $$
# \begin{aligned}
# h &= \operatorname{GLU}(\operatorname{conv}(x)) && \text{read the last } k \text{ positions} \\
# q &= \sqrt{0.5}\,(W_q h + g) && \text{make the query} \\
# c &= \operatorname{hop}(q, \text{keys}, \text{values}) && \text{read the source} \\
# h' &= \sqrt{0.5}\,(h + W_c\, c) && \text{add what was found} \\
# x' &= \sqrt{0.5}\,(x + h') && \text{the residual connection}
# \end{aligned}
# $$
#
# The next block reads $x'$, so its query knows what this hop found. Its window also covers the last few positions, so it knows what
# was found for the last few words. GNMT needed a loop over time for that.
#
# **Exercise 7** (medium, 15 minutes). Write the block. `convolution` is a `GatedConvolution`, so it includes the GLU.

# %%
from exercises import ConvDecoderBlock

# %% [markdown]
# ## 6. The whole model
#
# The model has the same inputs and output as lesson 4's. It embeds the source, and encodes it. It embeds the decoder's input, runs the
# blocks one after another, and applies a linear layer. The context is already part of $x$, so there is nothing to join at the end.
#
# **Exercise 8** (hard, 20 minutes). Write the model. In training, `ids.shape[1]` is `None`, so get the positions with
# `ops.arange(ops.shape(ids)[1])`. Their embeddings are `[time, units]`, which broadcasts over the batch. `call` needs one line, and the last method is given.

# %%
from exercises import ConvTranslator

# %% [markdown]
# We train it with three blocks on each side. The corpus, the size of a layer and the number of steps are those of lesson 4.
#
# **Predict:** will its loss be lower or higher than that of the model in section 1? Lesson 4's model scored about 34 BLEU. What will this one score?

# %%
encoder_class, hop_fn = lesson.use(ConvEncoder), lesson.use(attention_hop)
block_class, translator_class = lesson.use(ConvDecoderBlock), lesson.use(ConvTranslator)
DEPTH, K = 3, 3

keras.utils.set_random_seed(0)
models["ConvS2S"] = translator_class(
    tokenizer.vocab_size,
    UNITS,
    encoder_class([GatedConvolution(UNITS, centred_convolution, K) for _ in range(DEPTH)]),
    [block_class(UNITS, GatedConvolution(UNITS, causal_fn, K), hop_fn) for _ in range(DEPTH)],
)
losses = lesson.train_once(
    toolkit.train, models["ConvS2S"], batches, steps=800, learning_rate=0.008
)

french, english = zip(*corpus.validation[:200], strict=True)
bleu = toolkit.bleu(toolkit.translate(models["ConvS2S"], tokenizer, french), english)
print(f"Validation BLEU: {bleu:.1f}\n")
toolkit.show_translations(models, tokenizer, toolkit.example_pairs(corpus))
lesson.claim(losses[-1] > centred_losses[-1] + 0.7, "its loss is much higher")
lesson.claim(bleu > 25, "it scores over 25 BLEU")

# %% [markdown]
# The model with the higher loss is the one that translates, and it has no recurrence at all. A loss means something only if the model cannot see
# what it predicts. So always translate a few sentences.
#
# Training is parallel, but translating is not. Word $t + 1$ must still wait for word $t$. `toolkit.translate` runs the whole decoder again for each
# word. A fast implementation stores each layer's last $k - 1$ inputs instead.
#
# ### Where does each hop look?
#
# The French is, word for word, "A dog black runs on the beach." In the heatmaps that we draw next, "layer 0" is the first hop.
# Ignore "head 0" until lesson 10.
#
# **Predict:** the three hops have the same form and the same keys. Will they learn the same alignment?

# %%
dog_map = toolkit.attention_map(models["ConvS2S"], tokenizer, *toolkit.example_pairs(corpus)[0])
plots.heatmap_grid(dog_map, words=True)

# %% [markdown]
# One sentence can mislead us, so let us count. How often do two hops put their largest weight on the same source token?

# %%
maps = [toolkit.attention_map(models["ConvS2S"], tokenizer, *p) for p in corpus.validation[:50]]
peaks = np.hstack([each.weights[:, 0].argmax(axis=-1) for each in maps])  # [hops, target tokens]
agreement = np.mean(peaks[:, None] == peaks[None, :], axis=-1)  # [hops, hops]
lesson.claim(agreement.min() < 0.7, "two of the hops disagree on over 30% of the target tokens")
plots.matrix(agreement, digits=2, limits=(0, 1), row_label="layer", column_label="layer")

# %% [markdown]
# The hops are not copies of each other. Nothing asks each one to find the alignment. Together, they only have to collect what the next
# word needs. So there is no longer one picture that is *the* alignment.
#
# ### Your turn
#
# Change one setting, predict the result, and train again. With `K = 1`, no position sees its neighbours, and the decoder knows only the last word and
# its position. Which mistakes will that cause? Then try `DEPTH = 1`, which leaves one hop. Before you trust a small difference, change the seed.
#
# ## 7. At full scale
#
# Chen et al. (2018) trained ConvS2S on WMT'14, and compared it with the model of lesson 8:
#
# | BLEU | English→French | English→German |
# |:---|---:|---:|
# | GNMT | 38.95 | 24.67 |
# | ConvS2S | 39.49 | 25.01 |
#
# So a good translator does not need recurrence. Gehring et al. (2017) also tested the parts of their model, on
# English→German, in a smaller setting:
#
# - **Hops** (their table 5). With attention in all five decoder layers, BLEU was 21.63. With attention in only one
#   layer, it was between 20.24 and 21.31, depending on the layer. The four extra hops slowed training by 4%.
# - **Positions** (table 4). Removing all position embeddings lost only 0.5 BLEU, because the windows already
#   know the order of nearby words. Remember this in lesson 10.
# - **Depth and window size** (table 7). Thirteen encoder layers with $k = 3$ scored 21.63. Five layers with $k = 7$
#   scored 20.81, although their receptive field is larger.
#
# ### The stored comparison
#
# Here are the two models in our own stored runs, after four epochs of Multi30k English→German. Both have about 2.2M parameters and the
# same training options, and the best of three learning rates on the validation set.

# %%
evidence.tuned_scores("gnmt", "convs2s")

# %% [markdown]
# Every seed of ConvS2S is ahead of every seed of GNMT. But GNMT's seeds differ so much that three of them cannot tell us the size of the
# gap. And four epochs show which model learns sooner, not which one is better in the end.
#
# ## 8. Questions
#
# **1.** Our encoder has three layers with $k = 3$. How far to the right can a word see? Can the *model* still
# use a source word that is further away?
#
# <details><summary>Answer</summary>
#
# The field is 7 positions, centred: three on each side. But attention reaches any source position, and
# different hops can fetch words that are far apart. The limit is only on what one key can describe.
#
# </details>
#
# **2.** Only one of a decoder's ten convolutions is centred by mistake. Can the decoder see the future?
#
# <details><summary>Answer</summary>
#
# Yes. That layer brings position $t + 1$ to position $t$, and every later layer passes it on. A stack is
# causal only if all its layers are.
#
# </details>
#
# **3.** The encoder sets padded positions to zero before *every* convolution. Why is once, at the input, not
# enough? Why does the decoder not need it?
#
# <details><summary>Answer</summary>
#
# After one layer, a padded position holds a bias and whatever its real neighbours sent it. The next layer's
# window would read that, so a sentence's result would depend on its padding. In the decoder, padding comes
# after the real words, and causal windows never look that way.
#
# </details>
#
# **4.** Suppose that no training sentence has more than 50 tokens. What is in the embedding of position 60?
#
# <details><summary>Answer</summary>
#
# Its random initial values, since no gradient has ever reached it. A learned table says nothing about
# positions that it has not seen. Lesson 10 computes positions from a formula instead.
#
# </details>
#
# **5.** Once trained, a hop may put all its weight on one position. What does the $\sqrt{m}$ do then?
#
# <details><summary>Answer</summary>
#
# It makes the context $\sqrt{m}$ times larger than a value, so that its size depends on the sentence's
# length. The factor was derived for equal weights. Like those of section 4, it is right only at the start.
#
# </details>
#
# ## Read next
#
# - Gehring et al. (2017), [Convolutional Sequence to Sequence Learning](https://arxiv.org/abs/1705.03122): section 3, and appendix A for the variances.
# - Dauphin et al. (2017), [Language Modeling with Gated Convolutional Networks](https://arxiv.org/abs/1612.08083): the GLU.
# - Salimans and Kingma (2016), [Weight Normalization](https://arxiv.org/abs/1602.07868).
# - The whole model in one file of plain Keras: [papers/convs2s.py](papers/convs2s.py).
#
# A convolution needs many layers to connect two distant words, but attention needs only one. Lesson 10
# builds a model from attention alone.

# %%
lesson.progress()
