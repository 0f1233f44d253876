# %% [markdown]
# # Lesson 11: RNMT+, or what really made the difference
#
# In 2017, ConvS2S beat GNMT, and the Transformer beat both. Recurrent models seemed to be finished. But each new
# architecture came with new techniques, and most of those fit any model. Chen et al. (2018) gave them to an LSTM, and
# it caught up with the Transformer. They called it **RNMT+**, for "recurrent neural machine translation". In this lesson
# you build it, and train it on real text.
#
# **Goals.** By the end you can
#
# - tell an architecture from the techniques that came with it;
# - write a layer-normalised LSTM, multi-head additive attention and label smoothing;
# - join them into a Keras model that translates;
# - read an ablation, and say how far its differences can be trusted.
#
# **Before you start.** You need the LSTM (lesson 2), additive attention (4), GNMT (8) and the Transformer (10), but
# none of the code that you wrote there. The lesson takes a little over two hours.
#
# **Run time.** 2 to 3 minutes on two cores, for one small model. The first run downloads the corpus (1 MB).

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
lesson = start("11_rnmt_plus", DATA, edition=2)

# %% [markdown]
# ## 1. An unfair comparison
#
# Here are the models of this course, at the dates when their papers first appeared. Below the line are some
# **techniques**: ideas that help a model to train, whatever its architecture.
#
# ![A timeline of the architectures and techniques, from 2014 to 2018](timeline.png)
#
# On WMT'14 English→German, GNMT scored 24.67 BLEU, and the big Transformer 27.94. Does that show that self-attention is
# better than recurrence? Look at what else was different:
#
# | | GNMT | Transformer |
# |:---|:---|:---|
# | How positions exchange information | recurrence | self-attention |
# | Layer normalisation | no | yes |
# | Heads that attend to the source | 1 | several |
# | Label smoothing | no | yes |
#
# Only the first row is the architecture. Four things changed at once, and the most surprising one got all the credit.
#
# This course draws on a talk by Orhan Firat, one of RNMT+'s authors. Its title is **"Sharp Students - Dull Teachers"**. Here
# *sharp* means clever, and *dull* means the opposite. Think of a model as a student, and of the way that we train it as its
# teacher. Our students could learn a great deal. But our teachers are simple: they take small steps along a gradient, from a
# random start. So a poor score may be the teacher's fault. Lessons 11 to 15 are mostly about better teaching.
#
# Here is one example of why a technique matters. An LSTM's four gates (we count the candidate as one) come from one sum,
# $z = x_t W + h_{t-1} U$. We draw random values of $z$, and
# multiply them by 0.1 or by 10. The same happens if $W$ and $U$ start too small, or grow during training.
#
# **Predict:** a gate is $\operatorname{sigmoid}(z)$. Sketch the histogram of the gates in each case.

# %%
keras.utils.set_random_seed(0)
toy_z = keras.random.normal((100, 4 * 64))  # [batch, 4 × units]


def plot_gates(prepare):
    figure, axes = plots.figure(1, 3, size=(9, 2.6), xlabel="value of the gate", sharey=True)
    for ax, factor in zip(axes, [0.1, 1, 10], strict=True):
        ax.hist(np.ravel(ops.sigmoid(prepare(factor * toy_z))), bins=21, range=(0, 1))
        ax.set_title(f"weights × {factor}")
    return figure


lesson.claim(
    np.abs(ops.sigmoid(0.1 * toy_z) - 0.5).max() < 0.15,
    "with small weights, every gate is near 0.5",
    needs_corpus=False,
)
lesson.claim(
    np.mean(np.abs(ops.sigmoid(10 * toy_z) - 0.5) > 0.49) > 0.5,
    "with large weights, most gates are within 0.01 of 0 or 1",
    needs_corpus=False,
)
plot_gates(lambda z: z)

# %% [markdown]
# On the left, every gate is half open, whatever the word. On the right, most gates are **saturated**: they are at 0 or 1,
# where the sigmoid is flat and passes almost no gradient. In a deep model, every layer must stay between these two cases
# for the whole of training. This weakness is easy to fix, and we need not give up recurrence to do so.
#
# ## 2. Layer normalisation inside the LSTM
#
# Layer normalisation (lesson 10) sets the size of $z$ directly. RNMT+ applies it to each of the four gates separately. Here
# $\mu$ and $\sigma^2$ are the mean and the variance of one gate's units, in one sentence, at one step ($\sigma$ is not the sigmoid here):
#
# $$
# \hat z = \text{gain} \odot \frac{z - \mu}{\sqrt{\sigma^2 + 10^{-8}}} + \text{bias}
# $$
#
# ![Each of the four gates has its own layer normalisation](normalised_cell.png)
#
# For example, with two units in each gate, a gain of 1 and a bias of 0:
#
# | | input gate | forget gate | candidate | output gate |
# |:--|:--|:--|:--|:--|
# | $z$ | 1, 3 | 10, 30 | 0.2, −0.2 | 5, 5 |
# | $\mu$ and $\sigma$ | 2 and 1 | 20 and 10 | 0 and 0.2 | 5 and 0 |
# | $\hat z$ | −1, 1 | −1, 1 | 1, −1 | 0, 0 |
#
# The small number $10^{-8}$ prevents a division by zero in the last column. The learned gain and bias come afterwards,
# so the model can still hold a gate open if it needs to.
#
# **Exercise 1** (medium, 10 minutes). Normalise the four gates. You need `ops.reshape` and `ops.mean(..., keepdims=True)`.
# In training the batch size is unknown, so write `-1` for it. If you are stuck, run `lesson.hint(normalise_gates)` in a new cell.

# %%
from exercises import normalise_gates

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution.
#
# **Predict:** what do the three histograms of section 1 look like now?

# %%
normalise_fn = lesson.use(normalise_gates)
lesson.claim(
    np.allclose(
        *(normalise_fn(each * toy_z, ops.ones(256), ops.zeros(256)) for each in (0.1, 10)),
        atol=1e-3,
    ),
    "the size of the weights makes no difference",
    needs_corpus=False,
)
plot_gates(lambda z: normalise_fn(z, ops.ones(4 * 64), ops.zeros(4 * 64)))

# %% [markdown]
# They are the same. A factor of 10 multiplies both $z - \mu$ and $\sigma$ by 10, so their ratio does not change.
#
# The rest of the step is as in GNMT's paper (lesson 8 left this out). It differs from the LSTM of lesson 2 in two ways. There is no $\tanh$ between
# the cell state and the output, so one more thing cannot saturate. And the cell state is **clipped**, so that the output
# still has a limit:
#
# $$
# c_t = \operatorname{clip}\big(f \odot c_{t-1} + i \odot g,\ -10,\ 10\big) \qquad h_t = o \odot c_t
# $$
#
# Here $i$, $f$ and $o$ are already the sigmoids of their parts of $\hat z$, and $g$ is the $\tanh$ of its part. With
# $c_{t-1} = 9.8$, $f = i = 1$ and $g = 0.8$, the sum is 10.6, so $c_t = 10$. With $o = 0.5$, the output is $h_t = 5$.
#
# **Exercise 2** (easy, 5 minutes). Finish the step. You need `ops.split` and `ops.clip`.

# %%
from exercises import rnmt_lstm_step

# %% [markdown]
# As in lesson 2, your functions compute, and a small cell holds the weights. It makes them in `build`, which Keras calls
# once it knows the input's shape. `layers.RNN` runs a cell over a sequence.
# `BothWays` runs one in each direction. (`layers.Bidirectional` does the same, but it must be able to copy the cell from
# its saved settings.)

# %%
step_fn = lesson.use(rnmt_lstm_step)


class NormalisedLSTMCell(keras.Layer):
    def __init__(self, units):
        super().__init__()
        self.units = units
        self.state_size = [units, units]  # h and c

    def build(self, input_shape):
        self.W = self.add_weight((input_shape[-1], 4 * self.units), "glorot_uniform", name="W")
        self.U = self.add_weight((self.units, 4 * self.units), "glorot_uniform", name="U")
        self.gain = self.add_weight((4 * self.units,), "ones", name="gain")
        self.bias = self.add_weight((4 * self.units,), "zeros", name="bias")

    def call(self, x, states):
        h, c = states
        h, c = step_fn(normalise_fn(x @ self.W + h @ self.U, self.gain, self.bias), c)
        return h, [h, c]


def recurrent_layer(units, **options):
    return layers.RNN(NormalisedLSTMCell(units), return_sequences=True, **options)


class BothWays(keras.Layer):
    def __init__(self, units):
        super().__init__()
        self.forwards = recurrent_layer(units)
        self.backwards = recurrent_layer(units, go_backwards=True)

    def call(self, x, source_mask):
        forwards = self.forwards(x, mask=source_mask)
        backwards = ops.flip(self.backwards(x, mask=source_mask), axis=1)  # in the source's order
        return ops.concatenate([forwards, backwards], axis=-1)  # [batch, source, 2 × units]


# %% [markdown]
# ## 3. Several heads, with the additive score
#
# Take *une femme et son chien*, "a woman and her dog". The word *son* can mean "his" or "her". To choose, the decoder needs
# both *son* and *femme*. One head must average the two. With several heads, each arrives in its own slice of the context.
#
# Heads (lesson 10) do not need the dot product. RNMT+ cuts the query, the keys and the values into four slices of $d_k$
# features, and uses the additive score of lesson 4 in each. For head $i$ and source position $j$:
#
# $$
# \alpha^i_j = \operatorname{softmax}_j\big(v \cdot \tanh(\text{query}^i + \text{key}^i_j)\big)
# \qquad \text{context} = \Big[\textstyle\sum_j \alpha^1_j \,\text{value}^1_j;\ \ldots;\ \sum_j \alpha^4_j \,\text{value}^4_j\Big]
# $$
#
# All heads share the vector $v$. Here are two heads and two source words, with $d_k = 1$ and $v = [2]$:
#
# | Head | Query | Keys | Scores | Weights $\alpha$ | Values | Weighted sum |
# |:--|--:|:--|:--|:--|:--|--:|
# | first | 0 | 1, −1 | 1.52, −1.52 | 0.95, 0.05 | 3, 1 | 2.91 |
# | second | 1 | −1, 1 | 0.00, 1.93 | 0.13, 0.87 | 0, 4 | 3.49 |
#
# The context is $[2.91, 3.49]$. Its first half comes mostly from the first word, and its second half from the second word.
#
# **Exercise 3** (medium, 10 minutes). Compute the weights of all the heads at once. Indexing with `None` adds a missing
# axis, and `ops.where(mask, scores, -1e9)` hides the padding.

# %%
from exercises import multi_head_additive_weights

# %% [markdown]
# **Exercise 4** (medium, 15 minutes). Write the layer around it. A recurrent decoder makes one query at each step, but
# the keys and the values never change. So they have their own method, which runs only once.

# %%
from exercises import AdditiveAttentionHeads

# %% [markdown]
# ## 4. Label smoothing
#
# Cross-entropy asks for a probability of 1 on the reference's token. A softmax never reaches 1, so the loss keeps pushing
# the logits apart, even where the model is already right. And this label is wrong: the reference is only one good
# translation among several.
#
# **Label smoothing** asks for less. With a vocabulary of $V$ tokens, and usually $\varepsilon = 0.1$, the label $q$ is:
#
# $$
# q_w = \begin{cases} 1 - \varepsilon & w \text{ is the target} \\ \varepsilon / (V - 1) & \text{otherwise} \end{cases}
# \qquad \text{loss} = -\sum_w q_w \log p_w
# $$
#
# For example, take $V = 3$, and let the first token be the target. Then $q = [0.9, 0.05, 0.05]$. If the model predicts
# $p = [0.7, 0.2, 0.1]$, the plain loss is $-\log 0.7 = 0.36$. The smoothed loss is
# $0.9 \times 0.36 + 0.05 \times 1.61 + 0.05 \times 2.30 = 0.52$.
#
# **Exercise 5** (medium, 15 minutes). Write the loss. You need `ops.one_hot(targets, V)` and `ops.log_softmax`.

# %%
from exercises import smoothed_loss

# %% [markdown]
# We try it on one prediction among 100 tokens. The target's logit grows from 0 to 20, and all the others stay at 0.
#
# **Predict:** sketch the loss against that logit, with and without smoothing.

# %%
loss_fn = lesson.use(smoothed_loss)
leads = np.linspace(0, 20, 101, dtype="float32")
toy_target = ops.full((101, 1), 7, "int32")  # [batch, time]
toy_logits = ops.one_hot(toy_target, 100) * leads[:, None, None]  # [batch, time, V]

curves = {f"ε = {e}": loss_fn(toy_logits, toy_target, toy_target != 0, e) for e in [0.0, 0.1]}
lesson.claim(
    abs(ops.softmax(toy_logits[np.argmin(curves["ε = 0.1"]), 0])[7] - 0.9) < 0.02,
    "the smoothed loss is lowest where the target's probability is 0.9",
    needs_corpus=False,
)
plots.lines(leads, curves, xlabel="the target's logit", ylabel="loss")

# %% [markdown]
# The smoothed loss is lowest at a logit of 6.8, where the target has a probability of 0.9. More confidence makes it
# worse, so the logits stop growing. Its minimum is well above zero. So never compare a smoothed loss with a plain one.
#
# ## 5. The whole model
#
# ![RNMT+: bidirectional encoder layers, four heads, and contexts that reach the output layer](rnmt_plus.png)
#
# RNMT+ is GNMT (lesson 8) with these three techniques, and with three changes to its wiring:
#
# | | GNMT | RNMT+ |
# |:--|:--|:--|
# | Bidirectional encoder layers | only the first | all, and then a projection to `units` |
# | The attention's query | the bottom decoder layer's *previous* output | its *new* output |
# | The output layer reads | the top decoder layer | the top layer and the context |
#
# Your GNMT of lesson 8 already had the last change. As there, our residual connections start at the second layer, because our
# stacks are short. In both papers they start at the third.
#
# ### The decoder
#
# Only the bottom layer needs a loop that you write yourself. At step $t$, it reads the embedding $y_t$ together with the last
# context. Then its new output is the query for the new context. ($[a; b]$ means two vectors, joined end to end.)
#
# $$
# h_t, c_t = \operatorname{cell}\big([y_t;\ \text{context}_{t-1}],\ h_{t-1}, c_{t-1}\big) \qquad
# \text{context}_t = \operatorname{attention}(h_t)
# $$
#
# It starts from $h_0 = c_0 = 0$ and $\text{context}_0 = \operatorname{attention}(h_0)$. After the loop, all the contexts are
# known. Let $x$ be the sequence of all the $h_t$. Each upper layer is then an ordinary recurrent layer, with a residual
# connection:
#
# $$
# x \leftarrow x + \operatorname{layer}\big([x;\ \text{contexts}]\big) \qquad \text{features} = [x;\ \text{contexts}]
# $$
#
# In training, the number of target positions is unknown, so the loop needs a helper. This one is like lesson 8's `over_time`,
# but its state can be any tuple of tensors.
# For example, `loop_over_time(lambda state, x_t: (state[0] + x_t,), (zeros,), x)[0]` is the running sum of `x`.

# %% tags=["setup"]
from exercises import loop_over_time  # given

# %% [markdown]
# **Exercise 6** (hard, 25 minutes). Write the decoder. Let the loop's state be `(h, c, context, weights)`. The next step does not
# need the weights, but this way `loop_over_time` collects them for you. The first context and the first weights both come from
# $\operatorname{attention}(h_0)$. Unlike in lesson 8, the cell runs *before* the attention. Get the batch size with `ops.shape(y)[0]`.

# %%
from exercises import RNMTDecoderStack

# %% [markdown]
# **Exercise 7** (medium, 15 minutes). Write the model. Its encoder is the left column of the diagram. `__init__` makes two embeddings, a
# `Dense(units)` that projects the encoder's output to the memory, and a `Dense(vocab_size)`. The last two methods are
# given. `compute_loss` is the Keras way to make `fit` train with your own loss.

# %%
from exercises import RNMTPlusTranslator

# %% [markdown]
# ## 6. Train it
#
# Our model has two layers on each side. It sees each pair less than once, so we leave out dropout. The loss that it prints
# is your smoothed loss, so it is higher than in earlier lessons.
#
# **Predict:** after 800 steps, lesson 4's models scored about 10 BLEU without attention, and 34 with it. What will this model
# score after only 500? (Section 7 compares models with equal training.)

# %%
weigh_fn, heads_class = lesson.use(multi_head_additive_weights), lesson.use(AdditiveAttentionHeads)
decoder_class, model_class = lesson.use(RNMTDecoderStack), lesson.use(RNMTPlusTranslator)
corpus = lesson.corpus()
tokenizer = train_tokenizer(corpus, vocab_size=2000)
batches = toolkit.training_batches(tokenizer, corpus.train)


def trained_rnmt_plus(units=64, depth=2, heads=4, smoothing=0.1, learning_rate=0.012, seed=0):
    keras.utils.set_random_seed(seed)
    encoder = [BothWays(units) for _ in range(depth)]
    upper_layers = [recurrent_layer(units) for _ in range(depth - 1)]
    attention = heads_class(units, heads, weigh_fn)
    decoder = decoder_class(units, NormalisedLSTMCell(units), attention, upper_layers)
    model = model_class(
        tokenizer.vocab_size, units, encoder, decoder, lambda *given: loss_fn(*given, smoothing)
    )
    lesson.train_once(toolkit.train, model, batches, steps=500, learning_rate=learning_rate)
    return model


def validation_bleu(model, sentences=300):
    french, english = zip(*corpus.validation[:sentences], strict=True)
    return toolkit.bleu(toolkit.translate(model, tokenizer, french), english)


rnmt_plus = trained_rnmt_plus(depth=lesson.scaled(2, 1))
bleu = validation_bleu(rnmt_plus)
print(f"Validation BLEU: {bleu:.1f}\n")
toolkit.show_translations({"RNMT+": rnmt_plus}, tokenizer, toolkit.example_pairs(corpus))
lesson.claim(bleu > 18, "RNMT+ scores over 18 BLEU")

# %% [markdown]
# ### How much does the size of the weights matter now?
#
# We repeat the experiment of section 1 on the trained model. First we multiply $W$ and $U$ in all its cells. Then we multiply
# the gains instead. They come *after* the normalisation, so this changes the gates as much as $W$ and $U$ would in a plain LSTM.
#
# **Predict:** which of the four changes will harm the translations?


# %%
def bleu_after_scaling(names, factor):
    trained_weights = rnmt_plus.get_weights()
    for weight in rnmt_plus.weights:
        if weight.name in names:
            weight.assign(factor * weight)
    score = validation_bleu(rnmt_plus, sentences=50)
    rnmt_plus.set_weights(trained_weights)
    return score


after = {"as trained": validation_bleu(rnmt_plus, sentences=50)}
after |= {f"W and U × {k}": bleu_after_scaling(["W", "U"], k) for k in [0.1, 10]}
after |= {f"gains × {k}": bleu_after_scaling(["gain"], k) for k in [0.1, 10]}
lesson.claim(
    all(abs(after[f"W and U × {k}"] - after["as trained"]) < 1 for k in [0.1, 10]),
    "scaling W and U changes nothing, up to rounding",
)
lesson.claim(
    all(after[f"gains × {k}"] < after["as trained"] / 2 for k in [0.1, 10]),
    "scaling the gains loses over half of the score",
)
plots.bars(after, label="BLEU on 50 validation sentences")

# %% [markdown]
# The model does depend on the size of its gates' inputs. But the large matrices no longer control that size. Training can
# make them grow or shrink, and the gates stay in their working range.
#
# ### What does each head look at?
#
# The explorer runs your model on "A woman plays with her black dog". Choose a head in its menu, and point at the words.
# Do the heads all read the same source word? Does any of them read *femme* when the model chooses between "his" and "her"?

# %%
seq2seq.explore(rnmt_plus, tokenizer, "Une femme joue avec son chien noir.")

# %% [markdown]
# ### Your turn
#
# What is each technique worth? To find out, run an **ablation**: remove one thing from the full model, and train again. Try
# `validation_bleu(trained_rnmt_plus(heads=1))`, or `smoothing=0.0`. But first train the full model with `seed=1`. That
# difference is pure chance, and a smaller one tells you nothing.
#
# ## 7. At full scale
#
# The paper's RNMT+ has 6 encoder layers and 8 decoder layers, of 1,024 units. Chen et al. (2018) report, on WMT'14:
#
# | Model | BLEU, English→French | BLEU, English→German | Training examples per second |
# |:---|---:|---:|---:|
# | GNMT | 38.95 | 24.67 | not given |
# | Transformer big | 40.73 | 27.94 | 50 |
# | RNMT+ | 41.00 | 28.49 | 30 |
#
# With the same techniques, the recurrent model was slightly ahead, but slower. Here is their ablation, on English→French:
#
# | Removed | RNMT+ | Transformer big |
# |:---|---:|---:|
# | nothing | 41.00 | 40.73 |
# | label smoothing | 40.33 | 40.49 |
# | multi-head attention | 40.44 | 39.83 |
# | layer normalisation | unstable | unstable |
# | synchronous training (lesson 15) | 39.68 | unstable |
#
# The two architectures differ by 0.27 BLEU. Removing any one technique costs about that much, or more. So the teacher
# mattered at least as much as the student. The full recipe also has dropout, **weight decay** (which shrinks every weight a little at
# each step), a learning rate schedule, and a guard against abnormal gradients (lesson 14).
#
# Each score is the mean of 21 consecutive evaluations of *one* run. For RNMT+, their standard deviation is 0.05. That does not
# tell us what another seed would score, so do not trust the smallest differences.
#
# ### The stored ablation
#
# Our stored runs train for four epochs on Multi30k English→German, with about 2.2M parameters in each model. A fair ablation
# tunes both sides, so each variant tried three learning rates, with one seed.
#
# **Predict:** without layer normalisation, does a model lose the same amount at every learning rate?

# %%
variants = ["rnmt-plus", "rnmt-plus_no-layer-norm", "transformer", "transformer_no-layer-norm"]
evidence.tuned_rates(*variants)

# %% [markdown]
# In these runs, it does not. At a rate of 0.003, both models lose about half a point. At 0.012, RNMT+ loses six points. The
# Transformer **diverges** (its training fails completely) at 0.006, which is its best rate with layer normalisation. So the result of an ablation depends on the other
# settings. Here are the test scores, with each variant at its own best rate:

# %%
evidence.tuned_scores(*variants)

# %% [markdown]
# With layer normalisation, RNMT+ is 2.0 points higher, and the Transformer 1.1. Could that be chance? Each model without it was
# trained only **once**, so we must assume that its seeds vary as much as the others'. A t-test then gives $p = 0.018$ for RNMT+,
# and $p = 0.11$ for the Transformer. ($p$ is the probability of a difference at least this large, if the technique made none.)
#
# The first is below the usual limit of 0.05. But we made ten such comparisons with these runs, and each was another chance to get
# a small $p$ by luck. The **Bonferroni correction** therefore divides the limit by ten, to 0.005. Neither result passes. So our
# runs point the same way as the paper, but they do not prove that layer normalisation raises the best score.
#
# Last, here are the four architectures, by epochs and by time:

# %%
evidence.tuned_progress("gnmt", "convs2s", "transformer", "rnmt-plus")

# %% [markdown]
# All four do nearly the same amount of arithmetic. Yet RNMT+ takes about 1.5 times as long as the Transformer (8.7 minutes against
# 5.6), because a recurrent layer works in many small steps. So a comparison at equal epochs differs from one at equal time. Always
# say which you made.
#
# ## 8. Questions
#
# **1.** Why is the bias added after the normalisation, and not as part of $x_t W + h_{t-1} U$?
#
# <details><summary>Answer</summary>
#
# Subtracting the mean would remove whatever the units' biases have in common. For example, you could not hold the whole
# forget gate open by giving all its units a bias of 1.
#
# </details>
#
# **2.** Multiplying $W$ and $U$ by 10 leaves the normalised cell's output unchanged. Does it leave *training* unchanged?
#
# <details><summary>Answer</summary>
#
# No. Only the direction of the weights matters now, and a step of a given size turns a longer vector by a smaller angle. So larger
# weights act like a lower learning rate. That is one reason why weight decay still matters in a normalised model.
#
# </details>
#
# **3.** A model has learned its data perfectly, with $\varepsilon = 0.1$. What is its perplexity? Does its greedy
# translation suffer?
#
# <details><summary>Answer</summary>
#
# It gives every correct token a probability of 0.9, so its perplexity is $1/0.9 \approx 1.11$ instead of 1. The correct token is
# still the most likely one, so greedy decoding does not change. Smoothing can make perplexity worse while it improves BLEU.
#
# </details>
#
# **4.** In an ablation, removing A costs nothing, and removing B costs nothing. May you remove both?
#
# <details><summary>Answer</summary>
#
# Not on that evidence. They may do the same job, so that either one is enough. A good initialisation and layer normalisation
# can be such a pair. The effects in an ablation need not add up.
#
# </details>
#
# **5.** The ablation under "Your turn" uses one learning rate for every variant. Which model does that favour?
#
# <details><summary>Answer</summary>
#
# The model for which the rate was chosen, which is usually the full one. A variant might do better at another rate. A careful
# ablation tunes each variant on the validation set, with equal effort, and repeats it with several seeds.
#
# </details>
#
# ## Read next
#
# - Chen et al. (2018), [The Best of Both Worlds](https://arxiv.org/abs/1804.09849): section 4 for RNMT+, and 5 for the ablation.
# - Ba, Kiros and Hinton (2016), [Layer Normalization](https://arxiv.org/abs/1607.06450).
# - Müller, Kornblith and Hinton (2019), [When Does Label Smoothing Help?](https://arxiv.org/abs/1906.02629)
# - The whole model in one file of plain Keras, with dropout and the paper's exact attention: [papers/rnmt_plus.py](papers/rnmt_plus.py).
#   If you plan to do project 3, read it afterwards.
#
# The two architectures are about equally good, but they may be good at different things. Lesson 12 takes the encoder from one,
# and the decoder from the other.

# %%
lesson.progress()
