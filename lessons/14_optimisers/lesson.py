# %% [markdown]
# # Lesson 14: Optimisers
#
# Until now a recipe has chosen the learning rate for you, and training has simply worked. This lesson is about
# what happens between the gradient and the weights.
#
# **Goals.** By the end you can
#
# - judge a learning rate from the update-to-weight ratio, and show that it cannot be chosen apart from the model
#   and the data;
# - explain warm-up, plateau and decay, and write the Transformer's and RNMT+'s schedules;
# - say what Adadelta, Adam, Adafactor, Shampoo and Muon each remember, and write Adafactor and Muon's core;
# - explain why Adam can turn unstable late in a run;
# - keep one bad batch from undoing a run;
# - get a better model from checkpoints that you already have.
#
# **Before you start.** You need gradient clipping (lesson 3). The model is a Transformer (lesson 10), but you may
# treat it as a black box.
#
# **Run time.** Under 8 minutes on two cores, for some fifty very short runs. A real corpus gets ten times the
# training steps, on longer sentences: allow two hours or more.

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start

DATA = "primer"  # synthetic English → French; or a real corpus, such as "multi30k-en-fr"
lesson = start("14_optimisers", DATA, edition=2)

# %% [markdown]
# ## 1. One number decides everything
#
# Here is the path from a batch to a finished model. Each coloured box is a decision, and a section of this lesson.
#
# ![Gradient, guard, step rule, schedule, weights, averaging](one_update.png)
#
# We begin with no guard, Adam as the rule, and the simplest schedule there is: a constant. The function `sweep`
# trains one model several times, from the same first weights and on the same batches, with a different schedule
# each time. The model has one layer on each side, and is post-norm, which lesson 13 showed to be delicate.
#
# **Predict:** we try four rates, each five times the last. Sketch the final loss against the rate.

# %%
import keras

from seq2seq.data.batching import Batcher
from seq2seq.data.tokenizers import train_tokenizer
from seq2seq.models.translator import build_model
from seq2seq.training.optimizers.adam import FusedAdam  # Keras's Adam, only quicker
from seq2seq.training.trainer import Trainer

corpus = lesson.corpus("primer-mini")
tokenizer = train_tokenizer(corpus, "subword", 1000)
batcher = Batcher(tokenizer, corpus.train, batch_size=32)
validation = list(Batcher(tokenizer, corpus.validation[:128], batch_size=64).epoch(0))
STEPS, WIDTH = lesson.steps(160), 64


def new_model(pre_norm=True, width=WIDTH):
    keras.utils.set_random_seed(0)
    settings = {"width": width, "encoder_layers": 1, "decoder_layers": 1, "pre_norm": pre_norm}
    return build_model("transformer", "tiny", vocab_size=tokenizer.vocab_size, settings=settings)


def batches(steps, pairs=None):
    """The same sequence of batches for every run, numbered from 1. `pairs` limits the data."""
    data = Batcher(tokenizer, corpus.train[:pairs], batch_size=32) if pairs else batcher
    epochs = (batch for number in range(steps) for batch in data.epoch(number))
    return zip(range(1, steps + 1), epochs, strict=False)


def repeatable(trainer):
    """A function that trains from the first weights again: quicker than compiling a new trainer."""
    variables = [*trainer.model.weights, *trainer.variables]
    first_values, first_state = [variable.numpy() for variable in variables], trainer.state()

    def train(schedule, pairs=None):
        for variable, value in zip(variables, first_values, strict=True):
            variable.assign(value)
        trainer.restore(first_state)
        trainer.schedule = lambda step, progress: float(schedule(step))
        rows = [
            {"step": step} | trainer.step(batch, diagnostics=step % 10 == 1)
            for step, batch in batches(STEPS, pairs)
        ]
        return {"loss": trainer.validate(validation), "rows": rows[::10]}

    return train


def sweep(schedules, width=WIDTH, pairs=None):
    """For each schedule, the final validation loss and a log of every tenth step."""
    train = repeatable(Trainer(new_model(pre_norm=False, width=width), FusedAdam(beta_2=0.98)))
    return [train(schedule, pairs) for schedule in schedules]


def sweep_plot(sweeps):
    figure, ax = plots.figure(
        xlabel="highest learning rate of the run", ylabel="final validation loss"
    )
    for name, results in sweeps.items():
        plots.line(ax, RATES, [result["loss"] for result in results], name)
    ax.set_xscale("log")
    ax.set_xticks(RATES, [f"{rate:g}" for rate in RATES])
    ax.minorticks_off()
    return figure


RATES = [0.0004, 0.002, 0.01, 0.05]
sweeps = {"constant": lesson.remember(sweep, [lambda step, rate=rate: rate for rate in RATES])}
constant = [result["loss"] for result in sweeps["constant"]]
lesson.claim(constant[0] > min(constant) + 0.3, "the lowest rate is too low")
lesson.claim(constant[-1] > min(constant) + 0.5, "the highest rate is too high")
sweep_plot(sweeps)

# %% [markdown]
# A valley, and a narrow one. The two ends fail for opposite reasons, and yet both just look like a high loss. If
# you had made only one of those runs, how would you know which way to turn the knob?
#
# Look at how far the weights move, compared with their size. This is the **update-to-weight ratio**:
#
# $$\frac{\lVert w_{t+1} - w_t \rVert}{\lVert w_t \rVert}$$
#
# A rule of thumb puts it between $10^{-3}$ and $10^{-2}$ for a healthy run. Far below, the weights are barely
# changing. At $10^{-1}$, ten steps can overwrite all that the model knows.

# %%
logs = {
    f"rate {rate:g}": result["rows"] for rate, result in zip(RATES, sweeps["constant"], strict=True)
}
first_ratios = [rows[0]["update_ratio"] for rows in logs.values()]
lesson.claim(
    first_ratios[-1] > 0.1,
    "at the highest rate, the first step alone moves the weights by over 10%",
)
lesson.claim(
    all(rows[0]["update_ratio"] > 2 * rows[-1]["update_ratio"] for rows in logs.values()),
    "at every rate, the first update is over twice the size of a late one",
)
plots.diagnostics(logs, ["loss", "grad_norm", "update_ratio"])

# %% [markdown]
# Look at the first steps: there the ratio sorts the runs at a glance, while the gradient's norm is the same for all.
# Later the wrecked run looks as calm as the best one, so watch from the start. And notice something odd: although
# the rate is constant, the *first* update is much larger than the later ones. Section 2 explains why.
#
# ### There is no best rate, and no best model
#
# We speak of "a good model" and "a good rate" as if each could be judged alone. But all that we can measure is
# one function of three arguments:
#
# $$\text{quality} = f(\text{data},\ \text{model},\ \text{hyperparameters})$$
#
# The *hyperparameters* are the settings that training does not learn, such as the rate. The sweep moved along
# one argument. Let us move along the other two, with a model a quarter as wide, and with only 128 pairs.
#
# **Predict:** is the wide model better at every rate? Does less data call for the same rate?

# %%
steady = [lambda step, rate=rate: rate for rate in RATES[1:]]
changes = {"narrow model": {"width": WIDTH // 4}, "128 pairs": {"pairs": 128}}
grid = {"as above": constant[1:]}
for name in lesson.scaled(changes, []):
    grid[name] = [result["loss"] for result in lesson.remember(sweep, steady, **changes[name])]

if not lesson.reduced:
    wide, narrow, few = grid.values()
    lesson.claim(wide[0] < narrow[0] - 0.5, "at the lowest of these rates, the wide model wins")
    lesson.claim(narrow[-1] < wide[-1] - 0.5, "at the highest, the narrow one does")
    lesson.claim(np.argmin(few) < np.argmin(wide), "on 128 pairs, the best rate is a lower one")
plots.matrix(
    list(grid.values()),
    list(grid),
    RATES[1:],
    column_label="rate",
    digits=2,
    title="Final validation loss",
)

# %% [markdown]
# Read down the columns: which model is better depends on the rate. Adam moves every weight by about the same
# amount, and a wide layer adds up more of those changes, so it is wrecked sooner. Two people who each tried
# one rate could report opposite findings, and both be right about their runs.
#
# Now read along the rows. On 128 pairs, the rate that was best before learns them by heart within the run
# (lesson 7), and a lower one does better by getting less far. So a tuned setting belongs to its model *and* its
# data. Change either, and it has to be checked again.
#
# ## 2. Schedules: how far to step
#
# The large first update of section 1 comes from Adam. For every weight it keeps a moving average $m$ of the gradient $g$,
# and another, $v$, of its square. It steps along one divided by the root of the other, times the learning
# rate $\eta$:
#
# $$
# m \leftarrow \beta_1 m + (1 - \beta_1)\, g \qquad v \leftarrow \beta_2 v + (1 - \beta_2)\, g^2
# \qquad w \leftarrow w - \eta\, \frac{\hat m}{\sqrt{\hat v} + \epsilon}
# $$
#
# Both averages start at zero, which makes them too small at first. The hats correct for that: at step $t$,
# $\hat m = m / (1 - \beta_1^t)$ and $\hat v = v / (1 - \beta_2^t)$.
#
# Later in training, gradients of opposite signs cancel in $m$, while their squares add up in $v$. So a weight
# moves fast only if the batches agree about it. On the first step there is nothing to cancel:
# $\hat m / \sqrt{\hat v} = g / |g| = \pm 1$. *Every* weight moves by the full rate, on the evidence of one
# batch. Hence a good schedule has three parts:
#
# - **Warm-up.** Start small, until the averages mean something and the model has left its random start.
# - **Plateau.** Then stay high. The weights have a long way to go, and how far they can get is in proportion to
#   the *sum* of the rates.
# - **Decay.** End small. Each batch's gradient is noisy, and the weights jitter round a good solution at a distance
#   that grows with the rate.
#
# The Transformer's schedule, known as **Noam**, rises for $W$ steps and then falls as $1/\sqrt{t}$. For a model of
# width $d$:
#
# $$\eta_t = d^{-1/2} \, \min\big(t^{-1/2},\; t\, W^{-3/2}\big)$$
#
# **Exercise 1.** Write it, in plain Python.

# %%
from exercises import noam_rate

# %% [markdown]
# Noam starts to fall as soon as it has risen. RNMT+ has a true plateau, and ties everything to the number $n$ of replicas (devices that
# each add a batch of their own, as in lesson 15). With $n$ times the data in a step, it climbs to $n$ times the
# base rate $\eta_0$, takes $n$ times as long to get there, and starts to decay $n$ times sooner:
#
# $$
# \eta_t = \eta_0 \, \min\Big(\underbrace{1 + \frac{t\,(n-1)}{n\,p}}_{\text{rise}},\;\;
# \underbrace{n}_{\text{plateau}},\;\; \underbrace{n\,(2n)^{\frac{s - nt}{e - s}}}_{\text{decay}}\Big)
# $$
#
# The rate at step $t$ is the lowest of three curves, and $p$, $s$ and $e$ say where they meet. The rise lasts
# $np$ steps. The decay starts when $nt = s$ and ends when $nt = e$, where $nt$ is the number of batches that
# all the replicas have seen. By then the rate is $\eta_0 / 2$, and there it is held.
#
# **Exercise 2.** Write this one too.

# %%
from exercises import rnmt_rate

# %% [markdown]
# For a fair comparison we shrink both schedules to the length of our runs, and scale them to a given peak.

# %%
noam, rnmt = lesson.use(noam_rate, eager=True), lesson.use(rnmt_rate, eager=True)
WARMUP = max(1, STEPS * 3 // 8)


def noam_to(peak):
    return lambda step: peak * noam(step, WIDTH, WARMUP) / noam(WARMUP, WIDTH, WARMUP)


def rnmt_to(peak, n=16):
    return lambda step: rnmt(step, n, WARMUP / n, 0.7 * n * STEPS, n * STEPS, peak / n)


shapes = {"Noam": noam_to, "RNMT+": rnmt_to}
figure, ax = plots.figure(xlabel="step", ylabel="rate, as a share of its peak", size=(6.4, 2.8))
steps = range(1, STEPS + 1)
plots.line(ax, steps, [1.0] * STEPS, "constant")
for name, shape in shapes.items():
    plots.line(ax, steps, [float(shape(1.0)(step)) for step in steps], name)
figure

# %% [markdown]
# We repeat the sweep with your Noam schedule. (Your RNMT+ schedule gets its turn in section 3.)
#
# **Predict:** it lies below the constant nearly everywhere. At which of the four rates will that hurt, and at which
# will it help?

# %%
sweeps["Noam"] = lesson.remember(sweep, [noam_to(rate) for rate in RATES])
warmed = [result["loss"] for result in sweeps["Noam"]]
lesson.claim(warmed[0] > constant[0], "at the lowest rate, the schedule only slows things down")
lesson.claim(warmed[-1] < constant[-1] - 0.3, "at the highest, it is well ahead of the constant")
sweep_plot(sweeps)

# %% [markdown]
# A schedule does not help at every rate. Its gain is on the right of the plot: a rate that is too high does
# far less harm after a warm-up. At the best rate, in so short a run, it makes little difference.
#
# This is also a warning about comparisons: tested at the lowest rate alone,
# warm-up would look like a bad idea. Tune the rate for each method before you rank them.
#
# ### What is each part for?
#
# We take a schedule of straight lines, which rises for a quarter of the run and falls for the last quarter, and
# remove one part at a time. Without a plateau, it starts to halve as soon as it has risen. We do so at two
# peaks: one near the best constant rate, and one that is too high.
#
# **Predict:** which removal hurts most at each peak?

# %%
EDGE = max(1, STEPS // 4)
parts = {
    "whole": lambda t: min(t / EDGE, 1, (STEPS + 1 - t) / EDGE),
    "no warm-up": lambda t: min(1, (STEPS + 1 - t) / EDGE),
    "no plateau": lambda t: min(t / EDGE, 0.5 ** (2 * (t - EDGE) / EDGE)),
    "no decay": lambda t: min(t / EDGE, 1),
}
PEAKS = [0.008, 0.02]
schedules = [lambda t, f=f, peak=peak: peak * f(t) for peak in PEAKS for f in parts.values()]
table = np.reshape([result["loss"] for result in lesson.remember(sweep, schedules)], (2, -1))
good, high = (dict(zip(parts, row, strict=True)) for row in table)

lesson.claim(good["no plateau"] > good["whole"] + 0.4, "at a good peak, the plateau is needed")
lesson.claim(high["no warm-up"] > high["whole"] + 0.4, "at too high a peak, the warm-up is")
lesson.claim(all(row["no decay"] > row["whole"] for row in (good, high)), "decay helps at both")

figure, (left, right) = plots.figure(1, 2, size=(10, 3.2))
for name, part in parts.items():
    plots.line(left, steps, [part(step) for step in steps], name)
left.set(xlabel="step", ylabel="rate, as a share of its peak", ylim=(0, 1.35))
left.legend(loc="upper center", ncols=2)
plots.matrix(
    table, PEAKS, list(parts), row_label="peak", digits=2, title="Final validation loss", ax=right
)
figure

# %% [markdown]
# The plateau does the work: without it, a run with a good peak stops short. (Too high a peak, on the
# other hand, is better left early.) Warm-up is insurance. It pays when
# the peak is more than the untrained model can bear, and otherwise it only uses up steps. A large model is
# trained as near to that limit as one dares, and its warm-up is a small share of the run, so the insurance is
# cheap. Decay gains a little at either peak, and section 5 looks at the jitter that it removes.
#
# All these schedules fix the decay in advance. ConvS2S instead waits until the validation loss stops improving, and
# then divides the rate by ten at each check. (That is our `schedule="plateau"`, where the word means a flat *loss*.)
#
# ## 3. Step rules: which way to step
#
# One rate cannot suit every weight. The embedding of a rare word gets a small gradient now and then, and a bias in
# the last layer gets a large one at every step. The *adaptive* rules all divide the gradient by some record of its
# past size, and they differ in the record. For an $n \times m$ matrix with gradient $G$:
#
# | Rule | Steps along | Remembers | Used by |
# |:---|:---|:---|:---|
# | SGD | $G$ | nothing | GNMT, after starting with Adam |
# | Adadelta | $G \cdot \operatorname{RMS}(\text{past steps}) / \operatorname{RMS}(\text{past } G)$ | $2nm$ numbers | Bahdanau et al. |
# | Adam | $\hat m / \sqrt{\hat v}$ | $2nm$ | Transformer, RNMT+ |
# | Adafactor | $G / \sqrt{V}$, with $V$ rebuilt from two vectors | $n + m$ | very large models |
# | Shampoo | $L^{-1/4}\, G\, R^{-1/4}$, with $L = \sum G G^\top$ and $R = \sum G^\top G$ | $n^2 + m^2$ | |
# | Muon | the momentum, with all its directions made equally strong | $nm$ | |
#
# RMS is the root of a mean square, here a moving average over the steps so far. Adadelta's numerator sets the
# size of the step from the steps before, so it was meant to need no rate. Shampoo goes further than rescaling each
# weight. $L$ records which rows of the gradient tend to move *together*, and $R$ which columns. Multiplying
# by their inverse roots shortens the step along the patterns that past gradients have shown most, as dividing
# by $\sqrt{v}$ does for a single weight.
#
# Adafactor goes the other way, and remembers less. With $m$ and $v$, Adam triples the memory that the weights
# need. But much of $v$ is redundant. The weight in row $i$ and column $j$ joins input $i$ to output $j$, and
# its gradient tends to be large if that input is active and that output matters. So $v_{ij}$ is roughly a
# number for the row times a number for the column, and it is enough to keep the means of the rows and of the
# columns:
#
# ![A table of squared gradients, and its reconstruction from row and column means](factored.png)
#
# With $\operatorname{RMS}(A) = \sqrt{\operatorname{mean}(A^2)}$, step number $t$ on the weights $X$, at the
# rate $\rho$, is:
#
# | | | |
# |:---|:---|:---|
# | 1 | $\beta = 1 - t^{-0.8}$ and $S = G^2 + 10^{-15}$ | $\beta$ starts at 0, so no correction is needed |
# | 2 | $r \leftarrow \beta r + (1 - \beta)\,(\text{row means of } S)$, and $c$ likewise from the columns | all that is stored |
# | 3 | $V_{ij} = r_i\, c_j / \operatorname{mean}(r)$ and $U = G / \sqrt{V}$ | as Adam, without momentum |
# | 4 | $U \leftarrow U / \max(1, \operatorname{RMS}(U))$ | in case $V$ is out of date |
# | 5 | $X \leftarrow X - \rho\, \max(10^{-3}, \operatorname{RMS}(X))\; U$ | a step relative to the weights |
#
# Line 5 builds in section 1's rule of thumb. After line 4 the RMS of $U$ is at most 1, so the step is at most
# $\rho$ times the size of the weights. The rate $\rho$ is thus a cap on the update-to-weight ratio. (The
# paper's constant in line 1 is $10^{-30}$. Ours is larger so that the product $r_i c_j$ cannot underflow.)
#
# **Exercise 3.** Write the step.

# %%
from exercises import adafactor_update

# %% [markdown]
# ### Muon: Shampoo without its two matrices
#
# Every matrix is a sum of simple ones. Its **singular value decomposition** (SVD) writes
#
# $$G = U \Sigma V^\top = \sigma_1 u_1 v_1^\top + \sigma_2 u_2 v_2^\top + \ldots$$
#
# where the $u_k$ are unit vectors at right angles to each other, and so are the $v_k$. In a gradient, term $k$
# says "for inputs like $u_k$, change the output along $v_k$", and the *singular value* $\sigma_k$ says how
# loudly. A few terms are far louder than the rest. The rate must be low enough for those, and so the others are
# hardly acted on.
#
# See what Shampoo does about that if it remembers only the present gradient. Then
# $L = G G^\top = U \Sigma^2 U^\top$ and $R = G^\top G = V \Sigma^2 V^\top$, so
#
# $$L^{-1/4}\, G\, R^{-1/4} = U\, \Sigma^{-1/2}\, \Sigma\, \Sigma^{-1/2}\, V^\top = U V^\top.$$
#
# Every singular value has become 1. It is the matrix's version of Adam's first step, $g / |g|$. **Muon** (Jordan
# et al. 2024) takes this step, with the momentum in place of $G$, and so needs neither $L$ nor $R$.
#
# It needs no SVD either. The product $X X^\top X = U \Sigma^3 V^\top$ cubes the singular values and leaves
# $U$ and $V$ alone. So with matrix products we can put every $\sigma$ through a polynomial, and choose one that
# draws them towards 1. This is the **Newton–Schulz iteration**:
#
# 1. Let $X = G / (\lVert G \rVert + 10^{-7})$, where $\lVert G \rVert$ is the root of the sum of all the
#    squared entries. Now no singular value is above 1.
# 2. Repeat: $X \leftarrow a\,X + b\,(X X^\top) X + c\,(X X^\top)(X X^\top) X$, which turns each $\sigma$ into
#    $a\sigma + b\sigma^3 + c\sigma^5$.
#
# With $(a, b, c) = (3.4445,\ -4.7750,\ 2.0315)$, a small $\sigma$ more than triples at each turn, and a large one
# wanders between about 0.7 and 1.2. It never settles, since these numbers were chosen for speed. Five turns bring
# every $\sigma$ above 0.002 into that range, which is near enough to 1.
#
# **Exercise 4.** Write the iteration, with `ops` and `@`. The same lines serve a tall matrix and a wide one.

# %%
from exercises import newton_schulz

# %% [markdown]
# We check the algebra against the library's Shampoo, and then watch the iteration work on a real gradient.
#
# **Predict:** the gradient of a 64 × 128 matrix has 64 singular values. How many are within a tenth of the largest?

# %%
from seq2seq.data.tokenizers import BOS_ID
from seq2seq.layers.masks import shift_right
from seq2seq.training.losses import sentence_losses
from seq2seq.training.optimizers.shampoo import shampoo_slots, shampoo_step

orthogonal = lesson.use(newton_schulz)

G = tf.constant(np.random.default_rng(0).normal(size=(4, 6)), "float32")
U, _, Vt = np.linalg.svd(G, full_matrices=False)
no_past = [tf.zeros(shape) for shape in shampoo_slots(G.shape)]
moved, _ = shampoo_step(0 * G, G, no_past, t=tf.constant(1.0), rate=1.0)
lesson.claim(np.allclose(-moved, U @ Vt, atol=0.01), "with no past, Shampoo steps along U Vᵀ")

model, (source, target) = new_model(), map(tf.constant, validation[0])
with tf.GradientTape() as tape:
    logits = model((source, shift_right(target, BOS_ID)))
    loss = ops.mean(sentence_losses(logits, target, target != 0))
gradient = tape.gradient(loss, model.decoder.blocks[0].feed_forward.expand.kernel)

figure, ax = plots.figure(xlabel="singular values, largest first", ylabel="size")
loud = {}
for turns in [0, 1, 3, 5]:
    values = np.linalg.svd(orthogonal(gradient, turns), compute_uv=False)
    loud[turns] = np.sum(values > values[0] / 10)
    plots.line(ax, range(1, len(values) + 1), values, f"after {turns} of 5 turns")
ax.set(yscale="log", ylim=(1e-3, 2))
print(f"Within a tenth of the largest: {loud[0]} in the gradient, {loud[5]} after five turns.")
lesson.claim(loud[0] < WIDTH / 3, "under a third of the gradient's directions are that loud")
lesson.claim(loud[5] > 0.9 * WIDTH, "after five turns, over nine tenths are")
figure

# %% [markdown]
# A few directions had nearly all the say, and now all have the same. (The last singular value is zero, and stays
# so: this matrix reads a layer norm's output, whose features at first add up to zero.)
#
# ### A fair race
#
# `StepRule` turns a function into a Keras optimiser. Your Adafactor gets every matrix; vectors have nothing to
# factor, and go to the library. Your Muon gets the matrices between hidden layers, and the rest take Adam's
# steps. Its step is scaled to an RMS of about 0.2, which is typical of Adam's, so that one rate serves both
# (Liu et al. 2025). From here on the model is pre-norm, and all five rules follow your RNMT+ schedule.
#
# One rate for all would be absurd, since the rules do not even measure it in the same units. So each gets the
# same search: try a first guess, a third of it and three times it, and go on outwards until the best rate has
# a worse one on each side.
#
# **Predict:** Adafactor keeps a tiny fraction of what Adam keeps. How much worse will it learn? And Muon?

# %%
from seq2seq.training.optimizers.adafactor import adafactor_slots, adafactor_step
from seq2seq.training.optimizers.rule import StepRule

factored_update = lesson.use(adafactor_update)


def factored_step(weight, gradient, slots, t, rate):
    if len(slots) == 1:
        return adafactor_step(weight, gradient, slots, t, rate)
    weight, r, c = factored_update(weight, gradient, *slots, t, rate)
    return weight, [r, c]


def muon_slots(shape):
    is_hidden_matrix = len(shape) == 2 and tokenizer.vocab_size not in shape
    return [shape] if is_hidden_matrix else [shape, shape]


def muon_step(weight, gradient, slots, t, rate):
    m = 0.9 * slots[0] + 0.1 * gradient
    if len(slots) == 1:
        ahead = 0.9 * m + 0.1 * gradient  # Nesterov's momentum: where m is heading
        return weight - rate * 0.2 * max(weight.shape) ** 0.5 * orthogonal(ahead, 5), [m]
    v = 0.98 * slots[1] + 0.02 * gradient**2
    return weight - rate * m / (1 - 0.9**t) / (ops.sqrt(v / (1 - 0.98**t)) + 1e-7), [m, v]


def search(make_optimizer, guess):
    trainer = Trainer(new_model(), make_optimizer())
    train, losses, powers = repeatable(trainer), {}, [-1, 0, 1]  # of 3, times the guess
    while powers:
        for power in powers:
            losses[power] = np.nan_to_num(train(rnmt_to(guess * 3**power))["loss"], nan=99.0)
        best = min(losses, key=losses.get)
        powers = [power for power in (best - 1, best + 1) if power not in losses and abs(power) < 4]
    remembered = sum(np.prod(variable.shape) for variable in trainer.optimizer.variables)
    tried = [(guess * 3**power, losses[power]) for power in sorted(losses)]
    return {"tried": tried, "memory": remembered / trainer.model.count_params()}


rules = {  # each with a first guess at the peak of its schedule
    "Adadelta": (lambda: keras.optimizers.Adadelta(rho=0.95, epsilon=1e-6), 9.0),
    "Adam": (lambda: FusedAdam(beta_2=0.98), 0.01),
    "Adafactor": (lambda: StepRule(factored_step, adafactor_slots), 0.08),
    "Shampoo": (lambda: StepRule(shampoo_step, shampoo_slots), 0.3),
    "Muon": (lambda: StepRule(muon_step, muon_slots), 0.02),
}
entrants = lesson.scaled(list(rules), ["Adafactor", "Muon"])
raced = {name: lesson.remember(search, *rules[name]) for name in entrants}
ends = {name: min(loss for _, loss in result["tried"]) for name, result in raced.items()}
memory = {name: result["memory"] for name, result in raced.items()}

figure, (left, middle, right) = plots.figure(1, 3, size=(12, 3.6), width_ratios=[3, 2, 2])
for name, result in raced.items():
    plots.line(left, *zip(*result["tried"], strict=True), name)
left.set(xscale="log", xlabel="peak rate", ylabel="final validation loss", ylim=(0, 4))
plots.bars(ends, label="loss at the best rate", digits=2, ax=middle)
plots.bars(memory, label="numbers kept for each weight", digits=2, ax=right)

if not lesson.reduced:
    lesson.claim(memory["Adafactor"] < memory["Adam"] / 20, "Adafactor keeps 5% of what Adam does")
    lesson.claim(ends["Adafactor"] < ends["Adam"] + 0.05, "and learns at least as fast")
    spoiled = max(loss for _, loss in raced["Adafactor"]["tried"])
    lesson.claim(spoiled > ends["Adam"], "though at a poor rate it would have lost")
    lesson.claim(ends["Muon"] < 0.8 * ends["Adam"], "Muon ends over a fifth below Adam")
figure

# %% [markdown]
# With each rule at its own best rate, almost all of Adam's memory can go at no cost, and Muon gets further than
# Adam in the same number of steps. The left panel shows how easily one rate apiece would have told another
# story. Even Adadelta wants a rate: its steps start tiny and grow slowly, and our run is over before they have.
# And Shampoo's place is no verdict on its idea, which Muon shares. Ours is the first paper's plain form, with no
# momentum and with sums that never forget.
#
# Say exactly what was won: a race of 160 *steps*, with a small model. Muon's and Shampoo's steps each cost more
# time than Adam's, and a rule that starts sooner need not end better. (In the right panel, our Shampoo also stores
# its two roots, and keeps only a diagonal for a side as long as the vocabulary. Muon saves little here, because
# most of this model's weights are in its embeddings.)
#
# ### Late in the run: Adam's shrinking denominator
#
# Under SGD, a model that has learned its data slows down by itself, because its gradients are small. Under Adam,
# $\sqrt{\hat v}$ follows the gradients down. So the factor that turns a gradient into a step,
# $\eta / (\sqrt{\hat v} + \epsilon)$, *grows*, although $\eta$ is constant. Only $\epsilon$ sets a limit, of
# $\eta / \epsilon$.
#
# To reach "late" in a few seconds, we let the model learn 128 pairs by heart, with a tiny $\epsilon$ and a large one.
#
# **Predict:** the training loss falls to almost zero. Does it stay there?


# %%
def late_run(epsilon):
    trainer = Trainer(new_model(), FusedAdam(0.004, beta_2=0.98, epsilon=epsilon))
    vs = [variable for variable in trainer.optimizer.variables if "velocity" in variable.name]
    rows = []
    for step, batch in batches(lesson.steps(800, exact=True), pairs=128):
        row = {"step": step} | trainer.step(batch, diagnostics=step % 4 == 1)
        if "update_norm" in row:
            v_hat = np.concatenate([np.ravel(v) for v in vs]) / (1 - 0.98**step)
            rows.append(row | {"denominator": np.sqrt(np.median(v_hat[v_hat > 0])) + epsilon})
    return rows


late = {f"ε = {e:g}": lesson.remember(late_run, e) for e in lesson.scaled([1e-8, 1e-3], [1e-8])}
titles = {"denominator": "Median of √v + ε", "update_norm": "Norm of the update", "loss": "Loss"}
figure, axes = plots.figure(1, 3, size=(11, 3.2), xlabel="step")
shrinkage, relapse = [], []
for name, rows in late.items():
    series = {key: np.array([row[key] for row in rows]) for key in ["step", *titles]}
    for ax, (key, title) in zip(axes, titles.items(), strict=True):
        plots.line(ax, series["step"], series[key], name)
        ax.set(yscale="log", title=title)
    shrinkage.append(series["denominator"].max() / series["denominator"].min())
    relapse.append(np.max(series["loss"] / np.minimum.accumulate(series["loss"])))

lesson.claim(shrinkage[0] > 10, "with a tiny ε, the typical denominator shrinks over 10 times")
lesson.claim(relapse[0] > 50, "and the loss jumps back to over 50 times its lowest")
lesson.claim(relapse[-1] < 10, "with a large ε there is no such jump")
figure

# %% [markdown]
# The data did not change, and there was no bad batch. The factor grew until it was too large for the valley that
# the model sat in, just as the highest rate of section 1 was. Then the weights overshoot, and the gradients
# grow faster than $v$ can follow. Once $v$ has caught up the run recovers, and the cycle can begin again.
#
# So a falling loss and a falling gradient do not mean that a run is safe: watch the update. A larger $\epsilon$
# caps the factor, at the price of slower learning. Decaying the rate offsets its growth, and line 4 of
# Adafactor cuts short the steps that an out-of-date $v$ allows.
#
# ## 4. Guards: when not to step
#
# Text from the web holds rubbish. Suppose that one broken page fills three batches in a row, in which every
# "translation" is a single word over and over. All those tokens pull the same way, so the gradient is unusually long.
#
# There are three classic defences:
#
# - **Clipping** (lesson 3) shortens a long gradient, and still follows it.
# - **GroundHog's guard**, from the code behind Bahdanau et al., clips too. If the norm is infinite or NaN, it uses
#   $0.1\,w$ as the gradient, which nudges the weights towards zero.
# - RNMT+'s **grad-norm tracker** learns what norms are normal, and skips a step that is far above them.
#
# The tracker's idea is simple: **reject a step whose norm is more than four standard deviations above the
# recent mean.** It works on the logarithm of the norm, because norms vary by factors rather than by amounts.
#
# For a mean and a variance it needs two moving averages: $M$ of the log norm, and $Q$ of its square. Both
# start at zero, so at first they are too small. A third, $W$, is the same moving average of the constant 1.
# It climbs from 0 towards 1, and is too small by just the same factor. So dividing by $W$ corrects the other
# two, as Adam's hats do, and $W$ also says how much history there is.
#
# At each step:
#
# 1. **Measure.** Let $x = \ln(1 + \text{norm})$.
# 2. **Recall what is normal.** The mean is $\mu = M / W'$, where $W' = \max(W, 10^{-6})$ avoids dividing by
#    zero. A variance is the mean square less the squared mean, so the standard deviation is
#    $\sigma = \sqrt{\max(Q / W' - \mu^2,\ 10^{-6})}$.
# 3. **Judge.** Let $\text{cap} = \mu + 4\sigma$. Reject the step if $x > \text{cap}$ and $W > 0.75$. The
#    second condition keeps the tracker from rejecting anything until it has enough history.
# 4. **Learn**, whether the step was accepted or not. Let $y = \min(x, \text{cap})$, so that one spike cannot
#    drag the averages far. Then
#    $(M, Q, W) \leftarrow \text{decay} \cdot (M, Q, W) + (1 - \text{decay}) \cdot (y,\ y^2,\ 1)$.
# 5. **The exception.** If the norm is infinite or NaN, reject the step and leave the state as it was.
#
# **Exercise 5.** Write the tracker. It runs inside the compiled training step, where a tensor has no value for `if`
# to read, so choose with `ops.where`.

# %%
from exercises import track_gradient_norm

# %% [markdown]
# First the extreme case, on a model with two weights: a gradient that has overflowed.

# %%
from seq2seq.training.guards import GradNormTracker, GroundHog, Guard

track = lesson.use(track_gradient_norm)
weights, overflowed = [tf.constant([2.0, -3.0])], [tf.constant([np.inf, 1.0])]
seen = {}
for name, guard in {
    "clipping": Guard(),
    "GroundHog": GroundHog(),
    "tracker": GradNormTracker(track=track),
}.items():
    [gradient], accept = guard(overflowed, weights)
    seen[name] = gradient.numpy() if accept else None
    print(
        f"{name:>9}:",
        f"the optimiser is given {gradient.numpy()}" if accept else "the step is skipped",
    )
lesson.claim(np.isnan(seen["clipping"]).any(), "clipping lets a NaN through")

# %% [markdown]
# Clipping divides its limit by an infinite norm, which gives a factor of zero, and infinity times zero is
# NaN. One such step would put a NaN in the weights, and the run would be over.
#
# Now the broken page, which arrives when training is going well. Its gradients are finite.
#
# **Predict:** clipping cuts them down to the length of an ordinary gradient. Is that enough?

# %%
POISON = lesson.steps(150)  # the first of the three bad steps
SPAM = max(tokenizer.encode(corpus.train[0].target))  # some word; any would do


def poisoned_run(make_guard):
    trainer = Trainer(new_model(), FusedAdam(0.008, beta_2=0.98), guard=make_guard())
    rows = []
    for step, batch in batches(POISON + lesson.steps(30)):
        if POISON <= step < POISON + 3:
            batch = batch._replace(target=np.full_like(batch.target, SPAM))
        row = {"step": step} | trainer.step(batch)
        if step >= POISON - 15:
            rows.append(row | {"validation_loss": trainer.validate(validation[:1])})
    return rows


guards = {
    "no guard": lambda: Guard(max_norm=None),
    "clipping": lambda: Guard(max_norm=1.0),
    "tracker": lambda: GradNormTracker(max_norm=None, decay=0.95, track=track),
}
poisoned = {
    name: lesson.remember(poisoned_run, guards[name])
    for name in lesson.scaled(list(guards), ["tracker"])
}

harm = {}
for name, rows in poisoned.items():
    before = [row["validation_loss"] for row in rows if row["step"] < POISON][-1]
    harm[name] = max(row["validation_loss"] for row in rows if row["step"] >= POISON) - before
    skipped = [row["step"] for row in rows if not row["accepted"]]
    print(f"{name:>8}: the loss rose by at most {harm[name]:.2f}; steps skipped: {skipped}")
lesson.claim(
    {POISON, POISON + 1, POISON + 2} <= set(skipped), "the tracker skips all three bad batches"
)
lesson.claim(harm.get("no guard", 0) > harm["tracker"] + 0.3, "without a guard they do real harm")
lesson.claim(harm.get("clipping", 0) < harm.get("no guard", 0), "clipping lessens it")
plots.diagnostics(poisoned, ["grad_norm", "validation_loss"])

# %% [markdown]
# Without a guard, three bad steps take many good ones to undo, and Adam's momentum keeps replaying them after
# they have passed. Clipping makes a bad step no longer than a good one, but it is still a step in a bad
# direction, and you had to guess the limit. The tracker found its own threshold, and the optimiser never saw
# those gradients.
#
# Our tracker has a short memory (`decay=0.95`) to suit a short run. With the usual 0.995, $W$ passes 0.75 only after
# 277 steps.
#
# ## 5. Averaging: which weights to keep
#
# While the rate is high, the weights jitter round the floor of a valley, and the last checkpoint is just one draw of
# that jitter. The mean of several lies nearer the middle:
#
# $$\bar w = \frac{1}{k} \sum_{i=1}^{k} w^{(i)}$$
#
# This is not an ensemble. The result is one model of the usual size, and it costs no further training.
#
# **Exercise 6.** Average some checkpoints.

# %%
from exercises import average_checkpoints

# %% [markdown]
# We train at a constant rate, save the weights every five steps, and score each checkpoint and the mean of the
# latest five.
#
# **Predict:** can the mean beat *every one* of the checkpoints that it is made of? Is it ever worse than the newest?

# %%
average = lesson.use(average_checkpoints, eager=True)


def averaged_run(keep, every, rate):
    trainer = Trainer(new_model(), FusedAdam(rate, beta_2=0.98))
    model, checkpoints, rows = trainer.model, [], []
    for step, batch in batches(lesson.steps(300)):
        trainer.step(batch)
        if step % every == 0:
            checkpoints = [*checkpoints, model.get_weights()][-keep:]
            alone = trainer.validate(validation)
            model.set_weights(average(checkpoints))
            rows.append((step, alone, trainer.validate(validation)))
            model.set_weights(checkpoints[-1])  # training goes on from the newest
    return rows


KEEP, EVERY, RATE = 5, lesson.scaled(5, 1), 0.008
steps, alone, averaged = np.transpose(lesson.remember(averaged_run, KEEP, EVERY, RATE))
lesson.claim(averaged[2] > alone[2], "early on, the mean is worse than the newest checkpoint")
lesson.claim(averaged[-1] < alone[-KEEP:].min(), "at the end, it beats every checkpoint in it")

figure, ax = plots.figure(xlabel="step", ylabel="validation loss")
plots.line(ax, steps, alone, "newest checkpoint")
plots.line(ax, steps, averaged, f"mean of the last {KEEP}")
ax.set_yscale("log")
ax.yaxis.set_major_formatter("{x:g}")
ax.yaxis.set_minor_formatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "235" else "")
figure

# %% [markdown]
# While the model is improving fast, the mean lags behind. Once the jitter outweighs the progress, it wins.
# Averaging and decay are two cures for the same noise, so expect less from one if you already have the other.
#
# ### Your turn
#
# Predict, then change `KEEP` to 20 in the cell above. Where do the curves cross now? Then put it back, and divide
# `RATE` by four. For a harder one, go back to section 2 and find the shortest `WARMUP` that still helps.
#
# ## 6. At full scale
#
# | Model | Rule | Schedule | Guard |
# |:---|:---|:---|:---|
# | Bahdanau et al. (2015) | Adadelta | none | GroundHog's, clipping at 1 |
# | GNMT (2016) | Adam for 60,000 steps, then SGD | constant, then halved four times | clipping at 5 |
# | ConvS2S (2017) | Nesterov momentum | divided by 10 once validation stalls | clipping at 0.1 |
# | Transformer (2017) | Adam | Noam, with 4,000 steps of warm-up | |
# | RNMT+ (2018) | Adam | rise, plateau, decay | the tracker |
#
# The Transformer's published scores are those of averages: of the last 5 checkpoints for the base model, and the
# last 20 for the big one.
#
# No two rows agree, so a comparison of these models is also a comparison of their recipes. GNMT scored 38.95 BLEU
# on WMT'14 English→French and RNMT+, also a stack of LSTMs, 41.00. That gap, which came from a mix of modelling and
# training techniques, is far larger than the one between RNMT+ and Transformer Big (40.73).
#
# ### On real text
#
# To compare architectures on Multi30k English→German, we trained each at three learning rates, for four epochs and with about 2.2M
# parameters. These are the stored results.

# %%
from seq2seq.course import evidence

evidence.tuned_rates("convs2s", "transformer", "rnmt-plus", "transformer-rnmt", "rnmt-transformer")

# %% [markdown]
# Each line is one model, and each point one learning rate. Follow a line to see how much a model's score
# changes with its rate: typically a point or so for a factor of two. Then compare the highest points of two
# lines, to see how much the models differ when each has its best rate.
#
# Where the first difference is as large as the second, or two lines cross, the choice of rate can decide
# which model wins. Giving every model the same rate would look fair, but would favour the models that happen
# to suit it.
#
# It is tempting to search with short runs. For Bahdanau's model, 300 steps preferred 0.006 to 0.003. Here are both, after four epochs:

# %%
evidence.scores("bahdanau_lagging", "bahdanau")

# %% [markdown]
# The first bar has the rate that the search chose, and the second has half of it. Halving the rate gains five
# points. That is the worse of two cases: for the other model that we reran in this way, it gained about
# one. Still, the rate that is best after 300 steps need not be best after four epochs, so check it at full
# length.
#
# ## 7. Questions
#
# **1.** You multiply the loss by 1,000. What happens to the updates under SGD, and under Adam? What does that say
# about watching the gradient's norm?
#
# <details><summary>Answer</summary>
#
# SGD's grow 1,000 times. Adam's stay as they were (apart from $\epsilon$), because $m$ and $\sqrt{v}$ grow alike. So
# under an adaptive rule the gradient's norm says little about how far the weights move. Watch the update's.
#
# </details>
#
# **2.** To skip a step, a friend sets the gradient to zero and calls Adam as usual. Do the weights stay put?
#
# <details><summary>Answer</summary>
#
# No. $m$ still holds the earlier gradients, so the weights coast on. And if the friend zeroes the gradient by
# multiplying, a NaN survives, since NaN × 0 is NaN.
#
# </details>
#
# **3.** Why does the tracker learn from $\min(x, \text{cap})$, and not from $x$, or from accepted steps alone?
#
# <details><summary>Answer</summary>
#
# One huge $x$ would inflate $\sigma$, and let the next spikes through. But if rejected steps did not count at all, a
# lasting and innocent rise in the norm would be rejected for ever. The capped value lets the threshold creep up.
#
# </details>
#
# **4.** A model has a billion weights of 4 bytes, mostly in matrices of 4,096 × 4,096. How much memory does Adam
# add? And Adafactor?
#
# <details><summary>Answer</summary>
#
# Adam adds two numbers per weight: 8 GB. Adafactor adds 8,192 numbers per 16.8 million weights: about 2 MB.
#
# </details>
#
# **5.** Would it help to average the final weights of two runs with different seeds?
#
# <details><summary>Answer</summary>
#
# No, it would ruin them. Each run has its own private code (lesson 12), so unit 17 of one is unrelated to unit 17 of
# the other. Averaging needs points in the same valley. To combine separate runs, average their *predictions*.
#
# </details>
#
# ## Read next
#
# - Kingma and Ba (2015), [Adam](https://arxiv.org/abs/1412.6980), and Zeiler (2012), [Adadelta](https://arxiv.org/abs/1212.5701).
# - Shazeer and Stern (2018), [Adafactor](https://arxiv.org/abs/1804.04235), and Gupta, Koren and Singer (2018), [Shampoo](https://arxiv.org/abs/1802.09568).
# - Jordan et al. (2024), [Muon](https://kellerjordan.github.io/posts/muon/); Bernstein and Newhouse (2024), [Old Optimizer, New Norm](https://arxiv.org/abs/2409.20325), for its tie to Shampoo; Liu et al. (2025), [Muon is Scalable for LLM Training](https://arxiv.org/abs/2502.16982).
# - Chen et al. (2018), [The Best of Both Worlds](https://arxiv.org/abs/1804.09849): section 4.1, for the schedule and the tracker.
# - Popel and Bojar (2018), [Training Tips for the Transformer Model](https://arxiv.org/abs/1804.00247): sweeps like ours, at full size.
# - A whole training loop in plain Keras, in which to try another optimiser: [papers/training_loop.py](papers/training_loop.py).
# - In this library: `seq2seq/training/`. The settings `optimizer`, `schedule`, `guard` and `average` bring all of this to `seq2seq train`.
#
# We have fought the gradient's noise with small rates and with averages. Lesson 15 attacks it at the source, with
# larger batches.

# %%
lesson.progress()
