# %% [markdown]
# # Lesson 11: RNMT+, or what really made the difference
#
# Within a year, ConvS2S beat GNMT and the Transformer beat both. The moral seemed plain: recurrence was
# finished. But each new architecture arrived with a bag of new techniques, and most of those would fit any
# model. Chen et al. (2018) gave them to an LSTM, to see what would happen. So will you.
#
# **Goals.** By the end you can
#
# - tell an architecture from the techniques that came with it;
# - write a layer-normalised LSTM, multi-head additive attention and label smoothing;
# - run an ablation, and judge its differences against the noise between seeds.
#
# **Before you start.** You need the LSTM (lesson 2), additive attention (4), GNMT (8) and the Transformer
# (10), but none of the code you wrote there.
#
# **Run time.** Under 8 minutes on two cores, for seven small models. A real corpus gets ten times the
# training steps, on longer sentences: allow an hour or more.

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start

DATA = "primer"  # synthetic English → French; or a real corpus, such as "multi30k-en-fr"
lesson = start("11_rnmt_plus", DATA)

# %% [markdown]
# ## 1. An unfair race
#
# On WMT'14 English→German, GNMT scored 24.67 BLEU and the big Transformer 27.94. It is tempting to conclude
# that self-attention beats recurrence. **Think first:** what else differed between the two?
#
# | | GNMT | Transformer | Does it need self-attention? |
# |:---|:---|:---|:---|
# | How positions exchange information | recurrence | self-attention | this *is* the architecture |
# | Layer normalisation | no | yes | no |
# | Heads attending to the source | 1 | several | no |
# | Label smoothing | no | yes | no |
#
# Several things changed at once, and the most striking got the credit. The last three rows are
# **techniques**, and we can move them across.
#
# Do the techniques mend anything real? Here is a weakness of GNMT's cell that has nothing to do with
# recurrence. We run it over random inputs, with one set of random weights multiplied by anything from 0.01
# to 100, as if they had started too small or had grown during training.
#
# **Predict:** over how much of that range will the cell be of any use?

# %%
from seq2seq.layers.cells import gnmt_lstm_step

rng = np.random.default_rng(0)
inputs = ops.convert_to_tensor(rng.normal(size=(10, 16, 32)), "float32")  # [time, batch, units]
W, U = ops.convert_to_tensor(rng.normal(size=(2, 32, 128)) / 32**0.5, "float32")
scales = [0.01, 0.1, 1.0, 10.0, 100.0]


def measure(scale, prepare, finish):
    """After ten steps: the size of the output, and the share of sigmoids that are stuck."""
    h = c = ops.zeros((16, 32))
    for x in inputs:
        gates = prepare(scale * (x @ W + h @ U))
        h, c = finish(gates, c)
    sigmoids = np.delete(np.asarray(ops.sigmoid(gates)), slice(64, 96), axis=1)  # all but g
    return np.std(h), np.mean((sigmoids < 0.01) | (sigmoids > 0.99))


def plot_cells(cells):
    figure, axes = plots.figure(1, 2, xlabel="weights multiplied by", size=(9, 3.2))
    for column, title in enumerate(["Size of the output h", "Share of gates stuck at 0 or 1"]):
        for name, measured in cells.items():
            plots.line(axes[column], scales, measured[:, column], name)
        axes[column].set(xscale="log", title=title)
    axes[0].set_yscale("log")
    return figure


plain = np.array([measure(s, lambda z: z, lambda z, c: gnmt_lstm_step(z, 0.0, c)) for s in scales])
lesson.claim(plain[0, 0] < 0.01 and plain[-1, 1] > 0.9, "the plain cell is silent, or else stuck")
plot_cells({"plain": plain})

# %% [markdown]
# The cell works in a narrow band. To the left it is almost silent, and to the right its gates are stuck. In
# a deep model, every layer must stay inside that band for the whole of training.
#
# ## 2. Layer normalisation inside the LSTM
#
# An LSTM's gates come from one sum, $z = x_t W + h_{t-1} U$, cut into four. They work well only if $z$ has the
# right size. If it is too small, every sigmoid says one half, whatever the word. If it is too large, they stick at
# 0 or 1, where they have no slope and cannot learn. And the size of $z$ drifts as the weights change.
#
# Layer normalisation fixes the size by force. RNMT+ applies it to each gate separately, with the mean $\mu$ and
# variance $\sigma^2$ of that gate's units, in that sentence, at that step:
#
# $$
# \hat z = \text{gain} \odot \frac{z - \mu}{\sqrt{\sigma^2 + \epsilon}} + \text{bias}
# $$
#
# ![Each of the four gates has its own layer normalisation](normalised_cell.png)
#
# The learned gain and bias come afterwards, so the model can still hold a gate open if it needs to. Nothing here
# involves other sentences, so training and translating work in just the same way.
#
# **Exercise 1.** Normalise the four gates. Then run the check below it; if you are stuck, run
# `lesson.hint(normalise_gates)` in a new cell.

# %%
from exercises import normalise_gates

# %% [markdown]
# The rest of the cell follows GNMT's. It differs from the LSTM of lesson 2 in two places. There is no $\tanh$
# between the cell and the output, which leaves one less thing to saturate. And the cell is clipped, which
# keeps the output bounded without that $\tanh$:
#
# $$
# c_t = \operatorname{clip}\big(\sigma(\hat z_f) \odot c_{t-1} + \sigma(\hat z_i) \odot \tanh \hat z_g,\ -10,\ 10\big)
# \qquad h_t = \sigma(\hat z_o) \odot c_t
# $$
#
# Here $\sigma(\cdot)$ is the sigmoid again. The fixed limit of 10 is that of RNMT+'s code. GNMT clipped for
# another reason, to fit its numbers into small integers, and tightened its limit from 8 to 1 in the course of
# training (Wu et al. 2016, section 6).
#
# **Exercise 2.** Finish the step.

# %%
from exercises import rnmt_lstm_step

# %% [markdown]
# Together they make a cell. We put it through the test of section 1.
#
# **Predict:** what does multiplying $W$ and $U$ by 100 do now?

# %%
normalise, finish = lesson.use(normalise_gates), lesson.use(rnmt_lstm_step)

gain, bias = ops.ones(128), ops.zeros(128)
normed = np.array([measure(s, lambda z: normalise(z, gain, bias), finish) for s in scales])
lesson.claim(np.ptp(normed, axis=0).max() < 0.01, "the normalised cell is the same at every scale")
plot_cells({"plain": plain, "normalised": normed})

# %% [markdown]
# Nothing. Multiplying the weights by 100 multiplies $z - \mu$ by 100, and the standard deviation by 100 too,
# so their ratio stays as it was.
#
# ## 3. Several heads, with the additive score
#
# Heads (lesson 10) are not tied to the dot product. RNMT+ cuts the query and the keys into four slices, and runs
# Bahdanau's score in each. For head $k$ and source position $j$:
#
# $$
# \alpha^k_j = \operatorname{softmax}_j\big(v \cdot \tanh(q^k + \text{key}^k_j)\big)
# \qquad \text{context} = \Big[\textstyle\sum_j \alpha^1_j \,\text{value}^1_j;\ \ldots;\ \sum_j \alpha^4_j \,\text{value}^4_j\Big]
# $$
#
# To write *vieille* in "the old dress", the decoder needs "old" for the meaning and "dress" for the gender. With one
# head it must blend them. With several, each can arrive in its own slice of the context.
#
# **Exercise 3.** Compute the weights of all the heads at once. The model does the projections and the averaging.

# %%
from exercises import multi_head_additive_weights

# %% [markdown]
# ## 4. Label smoothing
#
# Cross-entropy asks for probability 1 on the reference word. A softmax can never quite give that, so the loss keeps
# pushing the logits apart, even for words that the model already gets right. And the demand is false: the reference
# is one good translation among several.
#
# **Label smoothing** asks for less. With a vocabulary of $V$ tokens and, usually, $\varepsilon = 0.1$:
#
# $$
# q_w = \begin{cases} 1 - \varepsilon & w \text{ is the target} \\ \varepsilon / (V - 1) & \text{otherwise} \end{cases}
# \qquad \text{loss} = -\sum_w q_w \log p_w
# $$
#
# The gradient with respect to the logits is $p - q$. Without smoothing it never quite reaches zero. With
# smoothing it is zero once the model gives the target a probability of $1 - \varepsilon$ and shares out the
# rest evenly, so the logits stop growing.
#
# **Exercise 4.** Write the loss.

# %%
from exercises import smoothed_loss

# %% [markdown]
# Take one prediction among 100 tokens. Let the right token's logit lead all the others by a growing margin.
#
# **Predict:** sketch the loss against the margin, with and without smoothing.

# %%
smoothed = lesson.use(smoothed_loss)

margins = np.linspace(0, 20, 101)
logits = np.zeros((len(margins), 1, 100), "float32")
logits[:, 0, 7] = margins
targets, mask = ops.full((len(margins), 1), 7, "int32"), ops.ones((len(margins), 1), "bool")

figure, ax = plots.figure(xlabel="lead of the right token's logit", ylabel="loss")
for smoothing in [0.0, 0.1]:
    losses = np.asarray(smoothed(ops.array(logits), targets, mask, smoothing))
    plots.line(ax, margins, losses, f"ε = {smoothing}")

best = float(ops.softmax(logits[losses.argmin(), 0])[7])
print(f"With ε = 0.1 the loss is least, {losses.min():.2f}, at a probability of {best:.2f}.")
lesson.claim(abs(best - 0.9) < 0.02, "the smoothed loss is least at a probability of 0.9")
figure

# %% [markdown]
# Past the dip, more confidence is punished. Notice also that the dip is well above zero. A smoothed training loss
# cannot be compared with an unsmoothed one, which is why we judge our models by accuracy.
#
# ## 5. Your RNMT+ translates
#
# Put the three techniques into a GNMT-like model and you have most of **RNMT+**:
#
# ![RNMT+: bidirectional encoder layers, four heads, and a context that reaches the softmax](rnmt_plus.png)
#
# The wiring has changed a little since lesson 8. Every encoder layer reads both ways. The bottom decoder layer asks
# with its *current* output. And the context goes straight to the softmax as well. To fit seven trainings into a lesson, ours
# has one layer on each side, and so no residual connections.
#
# All four of your functions go inside it. We score it by **accuracy**: given the reference so far, how often
# is its favourite next token the right one? That is quick to measure, and fair to every loss.

# %%
from functools import partial

from seq2seq.data.batching import pad
from seq2seq.data.tokenizers import BOS_ID, EOS_ID
from seq2seq.layers.masks import shift_right

corpus = lesson.corpus("primer-mini")
held_out = corpus.validation[:200]
STEPS = 220
SETTINGS = {"learning_rate": 0.01, "unigram_bias": False}
weigh = lesson.use(multi_head_additive_weights)
runs, accuracy, confidence = {}, {}, {}


def normalised_step(from_input, from_state, c, gain, bias):
    return finish(normalise(from_input + from_state, gain, bias), c)


def plain_step(from_input, from_state, c):
    return finish(from_input + from_state, c)


def enter(name, layer_norm=True, heads=4, smoothing=0.1, seed=0, **settings):
    """Train a model, and note how right and how sure it is on the validation sentences."""
    cell = (
        {"normalised_lstm_step": normalised_step} if layer_norm else {"gnmt_lstm_step": plain_step}
    )
    pieces = {"multi_head_additive_weights": weigh, "loss": partial(smoothed, smoothing=smoothing)}
    settings = SETTINGS | settings | {"layer_norm": layer_norm, "heads": heads}
    options = {"settings": settings, "seed": seed}
    run = lesson.train("rnmt-plus", corpus, steps=STEPS, name=name, pieces=pieces | cell, **options)

    sides = zip(*held_out, strict=True)
    source, target = (pad([run.tokenizer.encode(s) + [EOS_ID] for s in side]) for side in sides)
    logits = run.model((ops.array(source), shift_right(target, BOS_ID)))
    probabilities = np.asarray(ops.softmax(logits[target != 0]))  # [tokens, vocabulary]
    runs[name], confidence[name] = run, probabilities.max(axis=-1)
    accuracy[name] = 100 * np.mean(probabilities.argmax(axis=-1) == target[target != 0])


enter("RNMT+")
pairs = held_out[2:6]
outputs = runs["RNMT+"].translate([pair.source for pair in pairs], beam=1)
for pair, output in zip(pairs, outputs, strict=True):
    print(f"   source  {pair.source}\nreference  {pair.target}\n   output  {output[:80]}\n")
print(f"Accuracy: {accuracy['RNMT+']:.0f}%")
lesson.claim(accuracy["RNMT+"] > 50, "most next tokens are right")

# %% [markdown]
# After this short training, most of its next tokens are right. Which of the techniques should we thank?
#
# ## 6. What is each technique worth?
#
# To find out, run an **ablation**: start from the full model, remove one thing, and train again. It needs a yardstick,
# because two runs differ even when nothing is removed. So we also train the full model with another seed.
#
# **Predict:** rank the three removals, from the most harmful to the least. Which will be larger than the effect of
# the seed?

# %%
changes = {
    "another seed": {"seed": 1},
    "no layer norm": {"layer_norm": False},
    "one head": {"heads": 1},
    "no label smoothing": {"smoothing": 0.0},
}
for name in lesson.scaled(changes, []):
    enter(name, **changes[name])

plots.bars(accuracy, label="validation accuracy (%)")

# %% [markdown]
# Read the first two bars first: their difference is pure chance. Then hold each removal against it. One extra seed
# gives only a rough idea of the noise, so a difference of about that size is no evidence either way, and a larger
# one is a reason to run more seeds.
#
# Do not be surprised if a removal *helps*. Our model has few of the troubles that these techniques cure. Label
# smoothing guards against misplaced confidence, and the primer has few surprises. Layer normalisation keeps the
# gates inside their working band, and a short run at a gentle rate hardly pushes them out of it.
#
# That last sentence is an explanation, and so it can be tested. At five times the rate, the weights grow much
# faster. If section 1 was right, the plain cell should now suffer, and the normalised one much less.
#
# **Predict:** fill in the four accuracies.

# %%
if not lesson.reduced:
    enter("high rate", learning_rate=0.05)
    enter("high rate, no layer norm", layer_norm=False, learning_rate=0.05)
rows = [["RNMT+", "no layer norm"], ["high rate", "high rate, no layer norm"]]
table = np.array([[accuracy.get(name, np.nan) for name in row] for row in rows])
gentle, harsh = table[:, 0] - table[:, 1]  # what layer norm is worth at each rate
lesson.claim(harsh > max(gentle, 0) + 10, "layer norm is worth 10 points more at the high rate")
plots.matrix(
    table,
    [SETTINGS["learning_rate"], 0.05],
    ["with layer norm", "without"],
    row_label="rate",
    title="Validation accuracy (%)",
)

# %% [markdown]
# So "what is layer norm worth?" has no single answer. What it buys here is *tolerance*: a wider range of rates at
# which the model learns. An ablation tells you what a technique is worth given all the other settings, and no
# more. Section 7 has the answer for a deep model that trains for days.
#
# Whatever it does to accuracy, smoothing leaves a mark that no seed could. Here is the probability that each model gives to its favourite
# token, at every position of the validation sentences.
#
# **Predict:** where will the smoothed model's histogram peak?

# %%
figure, ax = plots.figure(xlabel="probability of the favourite token", ylabel="positions")
nearly_sure = {}
for name in lesson.scaled(["RNMT+", "no label smoothing"], ["RNMT+"]):
    probabilities = confidence[name]
    nearly_sure[name] = np.mean(probabilities > 0.98)
    ax.hist(probabilities, np.linspace(0, 1, 41), alpha=0.6, label=name)
    print(f"{name}: above 0.98 at {nearly_sure[name]:.0%} of the positions")
ax.legend()
unsmoothed = nearly_sure.get("no label smoothing", 0)
lesson.claim(
    unsmoothed > 2 * nearly_sure["RNMT+"], "unsmoothed, it is nearly sure over twice as often"
)
figure

# %% [markdown]
# Look at the right-hand end. Without smoothing, the easy predictions press up against 1. With it, they stop near
# the 0.9 that your loss asks for.
#
# ### Your turn
#
# Is depth another way to make layer normalisation matter? Call `enter` twice with `encoder_layers=4`, with and
# without it, and look in `accuracy`. Predict first, and use `seed=1` to see how much of the gap is chance.
#
# ## 7. At full scale
#
# RNMT+ has 6 encoder and 8 decoder layers of 1,024 units. Chen et al. (2018) report, on WMT'14:
#
# | BLEU | English→French | English→German | Training examples a second |
# |:---|---:|---:|---:|
# | GNMT | 38.95 | 24.67 | |
# | Transformer big | 40.73 | 27.94 | 50 |
# | RNMT+ | 41.00 | 28.49 | 30 |
#
# Equipped alike, the recurrent model was slightly ahead, though slower for each example. Here is their ablation, on
# English→French:
#
# | Removed | RNMT+ | Transformer big |
# |:---|---:|---:|
# | nothing | 41.00 | 40.73 |
# | label smoothing | 40.33 | 40.49 |
# | multi-head attention | 40.44 | 39.83 |
# | layer normalisation | unstable | unstable |
# | synchronous training | 39.68 | unstable |
#
# Each technique helps both architectures. The gap between the two architectures is 0.27, and removing any one
# technique costs about that much or more. Without layer normalisation, neither model would train at all.
#
# How exact are such figures? Each score is a mean over 21 consecutive evaluations of *one* run, and for RNMT+
# their standard deviation is 0.05. That says how much a run wobbles from one checkpoint to the next. It does
# not say how far a run with another seed would land, so treat the smallest gaps in this table with care.
#
# The full recipe has more: dropout, weight decay, a schedule with a warm-up, and a guard that discards abnormal
# gradients (lesson 14). Synchronous training on 32 GPUs is the subject of lesson 15.
#
# ### On real text
#
# Here is the layer-norm ablation in our stored runs: four epochs of Multi30k English→German, with about 2.2M parameters in each model. A fair
# ablation tunes both sides, so each variant tried three learning rates.
#
# **Predict:** does a model without layer norm merely score less, or does it also bear a high rate less well?

# %%
from seq2seq.course import evidence

variants = ("rnmt-plus", "rnmt-plus_no-layer-norm", "transformer", "transformer_no-layer-norm")
evidence.tuned_rates(*variants)

# %% [markdown]
# At a rate of 0.003, layer norm is worth about half a point to either model. At 0.012 it is worth six to RNMT+. The
# Transformer without it diverges at 0.006, the rate that suits it best with it. So the answer to "what is layer norm
# worth?" depends on the rate at which you ask. With each variant at its own best, the test set says:

# %%
evidence.tuned_scores(*variants)

# %% [markdown]
# RNMT+ gains two points, which is more than luck. The Transformer gains one, which a single run cannot tell from the
# luck of the seed. Much of what layer norm gives is room for error in the rate.
#
# Chen et al. also report how long each model took to train. Here are our four architectures, by epochs and by time:

# %%
evidence.tuned_progress("gnmt", "convs2s", "transformer", "rnmt-plus")

# %% [markdown]
# The four do nearly the same arithmetic, yet an epoch of RNMT+ takes half as long again as one of the Transformer,
# because a recurrent layer works in many small steps. By epochs it leads GNMT from the start, while by minutes the two
# begin level: always say which budget you compared at. Notice too that the lowest loss does not give the highest BLEU.
#
# ## 8. Questions
#
# **1.** Why is the bias added after the normalisation, and not as part of $x_t W + h_{t-1} U$?
#
# <details><summary>Answer</summary>
#
# Subtracting the mean would remove whatever the units' biases have in common. You could not, for instance, hold the
# whole forget gate open by giving all its units a bias of 1.
#
# </details>
#
# **2.** Multiplying $W$ and $U$ by 10 leaves the normalised cell's output unchanged. Does it leave *training* unchanged?
#
# <details><summary>Answer</summary>
#
# No. Only the direction of the weights matters now, and a step of a given size turns a longer vector less. Larger
# weights act as a lower learning rate. That is one reason why weight decay still matters in a normalised model.
#
# </details>
#
# **3.** A model has learned its data perfectly, with $\varepsilon = 0.1$. What is its perplexity? Does its greedy
# translation suffer?
#
# <details><summary>Answer</summary>
#
# It gives every right token 0.9, so its perplexity is $1/0.9 \approx 1.11$ instead of 1. The right token is still the
# favourite, so greedy decoding is unharmed. Smoothing can worsen perplexity while it improves BLEU.
#
# </details>
#
# **4.** Removing A costs nothing, and removing B costs nothing. May you remove both?
#
# <details><summary>Answer</summary>
#
# Not on that evidence. They may do the same job, so that each covers for the other, as a good initialisation and layer
# normalisation can. The effects in an ablation need not add up.
#
# </details>
#
# **5.** This notebook's own runs use one learning rate for every variant. Whom does that favour?
#
# <details><summary>Answer</summary>
#
# The model for which it was chosen, which is usually the full one. A variant might do better at a rate of its own. A
# careful ablation tunes each variant on the validation set, with equal effort, and repeats it over several seeds.
#
# </details>
#
# ## Read next
#
# - Chen et al. (2018), [The Best of Both Worlds](https://arxiv.org/abs/1804.09849): section 4 for RNMT+, 5 for the ablation.
# - Ba, Kiros and Hinton (2016), [Layer Normalization](https://arxiv.org/abs/1607.06450).
# - Müller, Kornblith and Hinton (2019), [When Does Label Smoothing Help?](https://arxiv.org/abs/1906.02629)
# - The whole model in one file of plain Keras: [papers/rnmt_plus.py](papers/rnmt_plus.py).
# - In this library: `seq2seq/layers/cells.py`, `decoders/rnmt_plus.py` and `training/losses.py`.
#
# If the two architectures are about equally good, they may still be good at different things. Lesson 12 takes the
# encoder from one and the decoder from the other.

# %%
lesson.progress()
