# %% [markdown]
# # Lesson 9: ConvS2S, translation without recurrence
#
# An LSTM cannot begin word 10 until it has finished word 9, however many processors you own. Yet in
# training we know the whole source and the whole target from the start. In this lesson you build a
# translator that works on all positions at once.
#
# **Goals.** By the end you can
#
# - write a convolution that cannot see the future, and work out how far back a stack of them sees;
# - write a gated linear unit, and choose initial weights that keep a deep stack's variance steady;
# - explain why the model needs position embeddings, and what it gains by attending in every layer.
#
# **Before you start.** You need teacher forcing (lesson 2), attention (4) and residual connections (8),
# and to know that the variances of independent terms add. You need not have met convolutions.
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
lesson = start("09_convs2s", DATA)

# %% [markdown]
# ## 1. Too good to be true
#
# A **convolution** is one small dense layer, applied to a sliding window of $k$ words. With $k = 3$:
#
# $$
# y_t = x_{t-1} W_0 + x_t W_1 + x_{t+1} W_2
# $$
#
# The matrices $W_0, W_1, W_2$ are the **kernel**, and they are the same at every position. No output
# depends on another output, so all can be computed together.
#
# Let us put that in place of every LSTM. The library has the rest of the model; we hand its decoder the
# ordinary convolution that any framework offers. It checks a model that holds our own code, and will warn
# about this one. Most frameworks would not, so let us train on and see what we would have believed.

# %%
corpus = lesson.corpus("primer-mini")
STEPS = 500
SETTINGS = {"encoder_layers": 3, "decoder_layers": 3, "width": 64}
SETTINGS |= {"tie_embeddings": True, "unigram_bias": False}


def ordinary_convolution(x, kernel):
    return ops.conv(x, kernel, padding="same")  # zeros on both sides keep the length


pieces = {"causal_convolution": ordinary_convolution}
naive = lesson.train(
    "convs2s", corpus, steps=STEPS // 2, name="ordinary", settings=SETTINGS, pieces=pieces
)

held_out = corpus.validation[:200]
scores = {"ordinary": naive.evaluate(held_out, beam=1)}
print(f"Perplexity on unseen sentences: {scores['ordinary']['perplexity']:.2f} (1 is perfect)")
lesson.claim(scores["ordinary"]["perplexity"] < 1.5, "the perplexity is close to perfect")

# %% [markdown]
# On sentences that it has never seen, the model is almost sure of every word. Let us read its work.


# %%
def show(run, pairs):
    for pair, output in zip(pairs, run.translate([p.source for p in pairs], beam=1), strict=True):
        print(f"   source  {pair.source}\nreference  {pair.target}\n   output  {output[:80]}\n")


show(naive, held_out[2:5])
print(f"BLEU: {scores['ordinary']['bleu']:.1f}")
lesson.claim(scores["ordinary"]["bleu"] < 10, "and yet BLEU is below 10")

# %% [markdown]
# **Think first:** how can a model predict every word of a translation, and be unable to write one?
#
# ## 2. No looking ahead
#
# Under teacher forcing, the decoder's input at position $t + 1$ is the very word that it must predict at
# position $t$. A centred window includes it. The model has learned to copy the answer, and perplexity,
# which is also measured under teacher forcing, rewards it. When it has to translate, there is no next word
# to copy.
#
# ![A centred window includes the word to be predicted; a causal one does not](two_windows.png)
#
# An LSTM could not make this mistake. Now that all positions are computed at once, we have to enforce the
# order of time ourselves. A **causal** convolution moves the window so that it ends at $t$:
#
# $$
# y_t = x_{t-2} W_0 + x_{t-1} W_1 + x_t W_2
# $$
#
# The encoder keeps its centred windows, since the whole source is known.
#
# **Exercise 1.** Write the causal convolution, for any $k$. You may call `ops.conv` and `ops.pad`. Then run
# the check below it; if you are stuck, run `lesson.hint(causal_convolution)` in a new cell.

# %%
from exercises import causal_convolution

# %% [markdown]
# ### How far can it see?
#
# Three words are not much context. But the second layer's inputs have each seen three words already, so the
# view widens with depth. The inputs that can affect one output are its **receptive field**.
#
# ![The inputs that reach one output through two causal layers](widening_view.png)
#
# **Exercise 2.** Find the rule, for layers whose kernels may differ in size.

# %%
from exercises import receptive_field

# %% [markdown]
# We can measure what you have just calculated. An input affects an output if the gradient between them is
# not zero. Below we take the output at position 10, and ask which inputs it depends on. This is a test worth
# running on any decoder that you ever write.
#
# **Predict:** which cells will be dark for three causal layers with $k = 3$? For three ordinary ones?

# %%
convolve, field = lesson.use(causal_convolution), lesson.use(receptive_field, eager=True)
rng = np.random.default_rng(0)


def random(shape, stddev=1.0):
    return ops.convert_to_tensor(rng.normal(0, float(stddev), shape), "float32")


def reach(convolution, sizes):
    y = x = random((1, 15, 4))
    with tf.GradientTape() as tape:
        tape.watch(x)
        for k in sizes:
            y = convolution(y, random((k, 4, 4)))
        output = y[0, 10]
    return np.abs(tape.gradient(output, x)[0]).sum(axis=-1) > 1e-4


stacks = [[3], [3, 3], [3, 3, 3], [5, 5]]
causal = np.array([reach(convolve, sizes) for sizes in stacks])
names = [f"causal {sizes}: predicted {field(sizes)}" for sizes in stacks] + ["ordinary [3, 3, 3]"]
lesson.claim(
    list(causal.sum(axis=1)) == [field(s) for s in stacks], "the rule fits the measurement"
)
lesson.claim(not causal[:, 11:].any(), "no causal stack reads past position 10")

table = [*causal, reach(ordinary_convolution, [3, 3, 3])]
plots.matrix(table, names, digits=0, column_label="input position (1: it affects output 10)")

# %% [markdown]
# Beyond its field, a convolution is blind: not forgetful, like an LSTM, but exactly blind. And the field
# grows only in step with depth. To relate words 25 apart takes 13 layers with $k = 3$. So a convolutional
# translator must be deep, and the next two sections are about making depth work.
#
# ## 3. A gate in place of an activation
#
# Stacked linear layers are still linear, so each needs a non-linearity. ConvS2S borrows the LSTM's gate. The
# convolution makes twice as many channels as we need. One half, $A$, is content. The other, $B$, decides how
# much of it passes:
#
# $$
# \operatorname{GLU}([A; B]) = A \odot \sigma(B)
# $$
#
# This is the **gated linear unit**. The content is not squashed, so the derivative with respect to $A$ is
# just $\sigma(B)$. Where the gate is open, the gradient passes whole, however large $A$ is.
#
# **Exercise 3.** Write it.

# %%
from exercises import glu

# %% [markdown]
# ## 4. Keeping the variance steady
#
# A block is dropout, a convolution, a GLU and a residual connection. If each block doubles the variance of
# its input, fifteen of them multiply it by 32,768. ConvS2S has no normalising layer to undo that. Its authors
# instead worked out by what factor each operation multiplies the variance, and made the factors cancel at the
# start of training:
#
# | Operation | Multiplies the variance by | Because |
# |:---|:---|:---|
# | dropout that keeps a share $p$ | $1/p$ | a share $p$ of the inputs is scaled by $1/p$, and so their squares by $1/p^2$ |
# | convolution with weights of variance $s^2$ | $n s^2$ | each output sums $n$ independent products, one for each number in its window |
# | GLU | about $1/4$ | small inputs leave the gate near $\sigma(0) = 1/2$, and variance goes with the square |
# | adding the residual | $2$ | two independent terms of equal variance |
#
# The residual's factor of 2 is cancelled by multiplying the sum by $\sqrt{0.5}$, which halves its variance:
#
# $$
# x^{\ell} = \sqrt{0.5}\,\Big(x^{\ell-1} + \operatorname{GLU}\big(\operatorname{conv}(x^{\ell-1})\big)\Big)
# $$
#
# The first three must cancel one another, and the only thing left to choose is $s$.
#
# **Exercise 4.** Solve $\frac{1}{p} \cdot n s^2 \cdot \frac{1}{4} = 1$, and work out $n$ from the kernel's shape.

# %%
from exercises import glu_kernel_stddev

# %% [markdown]
# Now send random "embeddings" through 15 untrained blocks, made of your convolution and your GLU. We try
# each of the two measures with and without the other. The usual initialisation, $s^2 = 1/n$, is the one that
# suits a plain linear layer.
#
# **Predict:** use the table to find each variant's factor per block. Which will grow, and which will fade?

# %%
gate, stddev = lesson.use(glu), lesson.use(glu_kernel_stddev, eager=True)
SHAPE = (3, 64, 128)  # k, inputs, outputs


def variance_by_depth(weight_stddev, factor):
    x, variances = random((4, 100, 64), 0.1), []  # ConvS2S's embeddings start this small
    for _ in range(16):
        variances.append(np.var(x[:, 30:]))  # clear of the zeros at the start
        x = (x + gate(convolve(x, random(SHAPE, weight_stddev)))) * factor
    return np.array(variances) / variances[0]


usual, careful = (3 * 64) ** -0.5, stddev(SHAPE, 1.0)
variants = {
    "derived weights, plain sum": variance_by_depth(careful, 1.0),
    "usual weights, plain sum": variance_by_depth(usual, 1.0),
    "derived weights, sum × √0.5": variance_by_depth(careful, 0.5**0.5),
    "usual weights, sum × √0.5": variance_by_depth(usual, 0.5**0.5),
}
steady = [name for name, variances in variants.items() if 0.1 < variances[-1] < 10]
lesson.claim(
    steady == ["derived weights, sum × √0.5"], "only both together stay within a factor of 10"
)

figure, ax = plots.figure(xlabel="blocks passed", ylabel="variance ÷ the input's", size=(6.4, 4))
for name, variances in variants.items():
    plots.line(ax, range(16), variances, name)
ax.set_yscale("log")
figure

# %% [markdown]
# With the derived weights, the GLU's output has the same variance as the block's input, so their sum has
# $1 + 1 = 2$ times as much. With the usual weights it has a quarter, and the sum has $1.25$ times as much.
# Scaling by $\sqrt{0.5}$ halves these, to $1$ and $0.625$. Those are the four lines, from the top.
#
# Only both measures together give a factor of 1. Any other factor is raised to the fifteenth power. (The top
# line climbs faster still, once its inputs are too large for the gates to stay near one half.)
#
# These factors hold only at the start, before the weights have moved. ConvS2S also uses **weight
# normalisation**, which stores each filter as a direction and a separate length,
# $w = g\,v / \lVert v \rVert$, so that one number controls its scale. Lessons 10 and 11 take a blunter way:
# measure the variance at every layer, and divide by it.
#
# ## 5. Positions, and attention in every layer
#
# A convolution treats every position alike. It knows the order of the words inside its window, but not where
# the window is: away from the ends, a phrase gives the same vectors wherever it stands. Yet attention would
# like to ask for "the word after the one I just translated". So each input is a word's embedding plus a learned
# **position embedding**, one vector for each of the positions 0, 1, 2, ...
#
# ![The encoder and decoder of ConvS2S; each sum is scaled by the root of a half](convs2s.png)
#
# Every decoder layer has an attention of its own, called a **hop**. With $h_t$ the output of its GLU, $g_t$ the
# target embedding, $z_j$ the encoder's output and $e_j$ the source embedding (leaving out the $\sqrt{0.5}$s):
#
# $$
# q_t = W h_t + g_t \qquad
# \alpha_{tj} = \operatorname{softmax}_j(q_t \cdot z_j) \qquad
# c_t = \sqrt{m} \sum_{j=1}^{m} \alpha_{tj}\,(z_j + e_j)
# $$
#
# Three things are new since lesson 4:
#
# - **Keys and values differ.** A position is *found* by $z_j$, which describes its neighbourhood. What is
#   *fetched* also holds $e_j$, the word itself.
# - **The factor $\sqrt{m}$** keeps the variance steady, as in section 4. Untrained attention takes a plain
#   average of the $m$ source positions, which divides the variance by $m$. Multiplying by $\sqrt{m}$ restores
#   it.
# - **Hops build on one another.** $c_t$ is added to $h_t$, so the next layer's query knows what this one
#   found. That layer's window also covers the last few positions, so it knows what was found for the last few
#   words. Luong's decoder needed input feeding for that (lesson 4).
#
# **Exercise 5.** Write one hop. There is no loop over time: all the queries arrive together.

# %%
from exercises import attention_hop

# %% [markdown]
# ## 6. Your model translates
#
# The model has three encoder and three decoder blocks, and runs your convolution, GLU and hop.
#
# **Predict:** will its perplexity be better or worse than that of the model in section 1, which had half the
# training? And its BLEU?

# %%
pieces = {"causal_convolution": convolve, "glu": gate, "attention_hop": lesson.use(attention_hop)}
yours = lesson.train(
    "convs2s", corpus, steps=STEPS, name="causal", settings=SETTINGS, pieces=pieces
)
scores["causal"] = yours.evaluate(held_out, beam=1)

print()
show(yours, held_out[2:5])
for name, score in scores.items():
    print(f"{name:>9}: perplexity {score['perplexity']:.2f}, BLEU {score['bleu']:.1f}")
gain = scores["causal"]["bleu"] - scores["ordinary"]["bleu"]
lesson.claim(gain > 25, "the causal model is over 25 BLEU better")

# %% [markdown]
# Perplexity gave no warning of that gap. It means something only if the model cannot see what it predicts,
# so always decode a few sentences.
#
# Training is parallel, but translating is not: word $t + 1$ still has to wait for word $t$. To avoid doing
# old work again, each layer keeps a buffer of its last $k - 1$ inputs. That buffer is this decoder's state.
#
# ### Where does each hop look?
#
# **Predict:** the three hops have the same form and the same keys. Will they learn the same alignment?

# %%
by_length = sorted(held_out, key=lambda pair: len(pair.source.split()))
example = by_length[len(by_length) * 3 // 4]
seen = yours.attention(example.source, example.target)
hops = len(seen.weights)

figure, axes = plots.figure(1, hops, size=(11, 4.2))
for hop, ax in enumerate(axes):
    plots.heatmap(seen, layer=hop, words=True, title=f"hop {hop + 1}", ax=ax)
figure

# %% [markdown]
# One sentence may be a fluke, so let us count, over many. For each pair of hops, how often do they put their
# largest weight on the same source position? On the primer we can also score each hop against the true
# alignment, with the error rate of lesson 4 (0 is perfect).

# %%
peaks = np.concatenate(
    [yours.attention(*pair).weights[:, 0].argmax(axis=-1) for pair in held_out[:50]], axis=1
)  # [hops, target tokens]
agreement = (peaks[:, None] == peaks[None, :]).mean(axis=-1)
lesson.claim(agreement.min() < 0.7, "two of the hops disagree on over 30% of the target tokens")

if lesson.on_primer:
    for hop in range(hops):
        print(f"hop {hop + 1}: alignment error {yours.alignment_error(held_out, layer=hop):.2f}")
names = [f"hop {hop + 1}" for hop in range(hops)]
plots.matrix(agreement, names, names, digits=2, limits=(0, 1), title="Same peak")

# %% [markdown]
# The hops are not copies of one another. Nothing asks each of them to align; together they only have to
# gather what the next word needs, and an article or an adjective needs its noun as well as its own source
# word. Another seed may share out the work differently. There is no longer one picture that is *the* alignment.
#
# ### Your turn
#
# As it stands, the next cell only loads the model that you have. With `{"kernel_size": 1}` no position sees
# a neighbour, and the decoder knows only the last word and its position. Predict which mistakes that will
# cause. Then try `{"decoder_layers": 1}`, which leaves a single hop.

# %%
settings = {}
variant = lesson.train(
    "convs2s", corpus, steps=STEPS, name="causal", settings=SETTINGS | settings, pieces=pieces
)
plots.learning_curves({"as above": yours.metrics, "variant": variant.metrics})

# %% [markdown]
# ## 7. At full scale
#
# Chen et al. (2018) trained ConvS2S on WMT'14, and set it beside the model of lesson 8:
#
# | BLEU | English→French | English→German |
# |:---|---:|---:|
# | GNMT | 38.95 | 24.67 |
# | ConvS2S | 39.49 | 25.01 |
#
# So recurrence is not needed to translate well. Gehring et al. (2017) also took their model apart, on
# English→German, in a smaller setting than that of the table:
#
# - **Hops** (their table 5). With attention in all five decoder layers, BLEU was 21.63. With it in only one
#   layer, between 20.24 and 21.31, depending on which. The four extra hops slowed training by 4%.
# - **Positions** (table 4). Removing all position embeddings cost only 0.5 BLEU, since the windows already
#   carry local order. Remember this in lesson 10.
# - **Depth against width** (table 7). Thirteen encoder layers with $k = 3$ scored 21.63, and five with $k = 7$
#   scored 20.81, though the second has the larger receptive field.
#
# ### On real text
#
# Here is the same comparison in our stored runs, after four epochs of Multi30k English→German. Both models have about 2.2M parameters and the
# same training options, and each has the best of three learning rates on the validation set.

# %%
from seq2seq.course import evidence

evidence.tuned_scores("gnmt", "convs2s")

# %% [markdown]
# Every seed of ConvS2S is ahead of every seed of GNMT, and they land within a point of one another. So a model
# without recurrence holds its own on real text. The size of the gap is another matter: GNMT's seeds are too far
# apart for three of them to place its mean. And four epochs show which model learns sooner, not which ends better.
#
# ## 8. Questions
#
# **1.** Our encoder has three layers with $k = 3$. How far to the right can a word see? Can the *model* still
# use a source word that is further away?
#
# <details><summary>Answer</summary>
#
# The field is 7 positions, centred: three on each side. But attention reaches any source position, and
# different hops can fetch words that are far apart. The hard limit is on what one key can describe.
#
# </details>
#
# **2.** Only one of a decoder's ten convolutions is centred by mistake. Does it leak?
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
# **4.** The model was trained on sentences of up to 14 words. What is in the embedding of position 60?
#
# <details><summary>Answer</summary>
#
# Its random initial values, since no gradient has ever reached it. A learned table says nothing about
# positions that it has not met. Lesson 10 computes positions from a formula instead.
#
# </details>
#
# **5.** Once trained, a hop may put all its weight on one position. What does the $\sqrt{m}$ do then?
#
# <details><summary>Answer</summary>
#
# It makes the context $\sqrt{m}$ times larger than a value, so that its size depends on the sentence's
# length. The factor was derived for even weights. Like those of section 4, it is right only at the start.
#
# </details>
#
# ## Read next
#
# - Gehring et al. (2017), [Convolutional Sequence to Sequence Learning](https://arxiv.org/abs/1705.03122): section 3, and appendix A for the variances.
# - Dauphin et al. (2017), [Language Modeling with Gated Convolutional Networks](https://arxiv.org/abs/1612.08083): the GLU.
# - Salimans and Kingma (2016), [Weight Normalization](https://arxiv.org/abs/1602.07868).
# - The whole model in one file of plain Keras: [papers/convs2s.py](papers/convs2s.py).
# - In this library: `seq2seq/layers/convolution.py` and `decoders/convs2s.py`, which called your code.
#
# A convolution needs many layers to connect two distant words, while attention does it in one. Lesson 10
# draws the conclusion.

# %%
lesson.progress()
