# %% [markdown]
# # Lesson 14: Optimisers
#
# Until now, Keras has turned your gradients into new weights, and we chose the learning rate for you. In this
# lesson you write that part yourself: the optimiser, its schedule, and the loop around them.
#
# **Goals.** By the end you can
#
# - write Adam, and explain why it trains a Transformer better than plain gradient descent does;
# - write a training loop, and use it to search for a learning rate;
# - write the Transformer's and RNMT+'s schedules, and say what warm-up, plateau and decay are each for;
# - protect a run from bad batches, and improve a model by averaging its checkpoints.
#
# **Before you start.** You need the gradient tape and `tf.function` (lesson 2), and gradient clipping (3). The model is
# lesson 10's Transformer, but you need not know how it works. The lesson takes about two hours, without its optional sections.
#
# **Run time.** 1 to 2 minutes on two cores, for about 20 short runs. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import evidence, start, toolkit
from seq2seq.data.tokenizers import train_tokenizer

DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
lesson = start("14_optimisers", DATA, edition=3)

# %% [markdown]
# ## 1. One learning rate cannot suit every weight
#
# The simplest optimiser is **stochastic gradient descent** (SGD). It subtracts each weight's gradient $g$, times the
# **learning rate** $\eta$:
#
# $$w \leftarrow w - \eta\, g$$
#
# So a weight with a small gradient hardly moves. Is that a problem? We make a small Transformer, and measure the typical
# size of each weight's gradient over 20 batches. Our measure is the **root mean square** (RMS): square the values, take their
# mean, and take its square root. In the next cell, `gradient_of` is lesson 2's gradient tape, inside `tf.function`.
#
# **Predict:** how many times larger are the large gradients than the small ones?

# %%
corpus = lesson.corpus()
tokenizer = train_tokenizer(corpus, vocab_size=2000)
all_batches = toolkit.training_batches(tokenizer, corpus.train[:10_000], batch_size=16)
validation = toolkit.training_batches(tokenizer, corpus.validation[:128])


def first_batches(count):
    return [all_batches[i % len(all_batches)] for i in range(count)]


keras.utils.set_random_seed(0)
model = toolkit.Transformer(tokenizer.vocab_size, d_model=64, depth=1, pre_norm=False)
toolkit.start_from_frequencies(model, all_batches)
first_weights = model.get_weights()
gradient_of = toolkit.gradient_function(model)  # batch → loss, gradients, their global norm

samples = [toolkit.flatten(gradient_of(batch)[1]) for batch in first_batches(20)]
sizes = np.sqrt(np.mean(np.square(samples), axis=0))  # one for each weight
sizes = sizes[sizes > 1e-8]  # a token that did not occur has no gradient
lesson.claim(
    np.quantile(sizes, 0.95) > 100 * np.quantile(sizes, 0.05),
    "the largest 5% are over 100 times as large as the smallest 5%",
)
figure, axes = plots.figure(xlabel="RMS of a weight's gradient", ylabel="number of weights")
axes.hist(sizes, bins=np.geomspace(1e-7, 1e-1, 60))
axes.set_xscale("log")
figure

# %% [markdown]
# Note the logarithmic axis. The weights of a rare word get a small gradient now and then. Other weights get a large one at
# every step. The rate must be low enough for the large gradients, and then the weights with small ones learn very slowly.
#
# ## 2. Adam
#
# **Adam** (Kingma and Ba 2015) divides each weight's gradient by its own typical size. For every weight it keeps two
# **moving averages**: $m$ of the gradient, and $v$ of its square.
#
# $$
# m \leftarrow \beta_1\, m + (1 - \beta_1)\, g \qquad v \leftarrow \beta_2\, v + (1 - \beta_2)\, g^2
# $$
#
# A moving average remembers about the last $1 / (1 - \beta)$ steps. We use $\beta_1 = 0.9$ and $\beta_2 = 0.98$, which
# is 10 and 50 steps. The average $m$ is also called **momentum**. Both averages start at zero, so at first they are too small.
# The **bias correction** fixes this, where $t$ is the number of the step. Then comes the update:
#
# $$
# \hat m = \frac{m}{1 - \beta_1^t} \qquad \hat v = \frac{v}{1 - \beta_2^t} \qquad
# w \leftarrow w - \eta\, \frac{\hat m}{\sqrt{\hat v} + \epsilon}
# $$
#
# The tiny number $\epsilon$ prevents a division by zero. Here are three steps of one weight, with the gradients 4, −2 and 4:
#
# | $t$ | $g$ | $m$ | $v$ | $\hat m$ | $\hat v$ | $\hat m / \sqrt{\hat v}$ |
# |--:|--:|--:|--:|--:|--:|--:|
# | 1 | 4 | 0.1 × 4 = 0.4 | 0.02 × 16 = 0.32 | 0.4 / 0.1 = 4 | 0.32 / 0.02 = 16 | **1.00** |
# | 2 | −2 | 0.36 − 0.2 = 0.16 | 0.314 + 0.08 = 0.394 | 0.16 / 0.19 = 0.84 | 0.394 / 0.0396 = 9.9 | **0.27** |
# | 3 | 4 | 0.144 + 0.4 = 0.544 | 0.386 + 0.32 = 0.706 | 0.544 / 0.271 = 2.01 | 0.706 / 0.0588 = 12.0 | **0.58** |
#
# **Exercise 1** (easy, 10 minutes). Write one step of Adam. Every operation works on each number of a tensor separately.
# If you are stuck, run `lesson.hint(adam_update)` in a new cell.

# %%
from exercises import adam_update

# %% [markdown]
# We repeat the table with your function, for three weights at once, with a rate of 1. The second weight's gradients
# are 1,000 times smaller. The third weight's gradient is always 4.
#
# **Predict:** which weight moves furthest? Which moves least?

# %%
adam_fn = lesson.use(adam_update)


def adam_steps(gradients):
    m = v = ops.zeros(3)
    for t, gradient in enumerate(ops.array(gradients), start=1):
        weight, m, v = adam_fn(ops.zeros(3), gradient, m, v, ops.array(float(t)), ops.array(1.0))
        yield -np.array(weight)


moves = np.array(list(adam_steps([[4, 0.004, 4], [-2, -0.002, 4], [4, 0.004, 4]])))
print("A row for each step, and a column for each weight:", moves.round(2), sep="\n")
lesson.claim(
    np.allclose(moves.T, [[1, 0.27, 0.58], [1, 0.27, 0.58], [1, 1, 1]], atol=0.01),
    "the first two weights move as in the table, and the third moves furthest",
    needs_corpus=False,
)

# %% [markdown]
# The size of the gradients does not matter. What matters is whether the batches *agree*: opposite gradients cancel in $m$, but not
# in $v$. Also look at the first row. At step 1, $\hat m / \sqrt{\hat v} = g / |g|$, so every weight moves by the full rate. We return to that in section 4.
#
# ## 3. Your own optimiser and training loop
#
# ![The guard, the optimiser and the schedule, between the gradient and the weights](one_update.png)
#
# As in lesson 2, your function computes, and a small class holds the variables. The function is the **update rule**, and what it
# remembers for a weight is that weight's **state**. We keep the class general, so that it also runs SGD, which has no state.
#
# Your optimiser class must work inside `tf.function`. A graph runs your Python code only once, while it is traced. So everything that changes from step
# to step must be a `tf.Variable`, and you must change it with `variable.assign(value)` or `variable.assign_add(value)`.
#
# **Exercise 2** (hard, 20 minutes). Write the optimiser. With `reset`, many runs can share one graph, which saves the time of tracing.

# %%
from exercises import RuleOptimizer

# %% [markdown]
# **Exercise 3** (medium, 15 minutes). Write the training loop, in plain Python. The **schedule** is a function from the number of the
# step to the rate. The **guard** may reject a step whose gradient looks wrong. You will write both later. For now, the
# rate is constant and the guard accepts everything.

# %%
from exercises import guarded_training_loop

# %% [markdown]
# Now we can compare SGD with Adam. It would be unfair to give them the same rate, because the rate means something else for each. So
# we **sweep** over several rates for each optimiser. Every run starts from the same weights, and sees the same 120 batches of 16 sentences.
#
# **Predict:** is a higher rate always better? Which optimiser reaches the lower loss?

# %%
optimizer_class, loop_fn = lesson.use(RuleOptimizer), lesson.use(guarded_training_loop)
short_run = first_batches(lesson.scaled(120, 3))


def new_optimizer(rule, state_shapes):
    optimizer = optimizer_class(model.trainable_weights, rule, state_shapes)
    optimizer.apply = tf.function(optimizer.apply, autograph=False)
    return optimizer


def no_guard(state, norm):
    return state, True


def train(optimizer, schedule, batches=short_run, guard=no_guard, gradient_of=gradient_of):
    """Train from the first weights. Returns the final validation loss, and the log."""
    model.set_weights(first_weights)
    optimizer.reset()
    log = loop_fn(gradient_of, optimizer, batches, schedule, guard, ops.zeros(3))
    return toolkit.validation_loss(model, validation), log


def sweep(optimizer, rates):
    return {rate: train(optimizer, lambda step, rate=rate: rate)[0] for rate in rates}


sgd = new_optimizer(lambda weight, gradient, t, rate: [weight - rate * gradient], lambda shape: [])
adam = new_optimizer(adam_fn, lambda shape: [shape, shape])
sweeps = {"SGD": sweep(sgd, [0.1, 0.4, 1.2]), "Adam": sweep(adam, [0.0008, 0.005, 0.03])}
lesson.claim(
    sweeps["Adam"][0.005] < np.nanmin(list(sweeps["SGD"].values())) - 0.3,
    "Adam's best loss is over 0.3 below SGD's",
)
lesson.claim(
    all(np.nanargmin(list(each.values())) == 1 for each in sweeps.values()),
    "for both, the middle rate is the best",
)
by_rate = {f"{name}, rate {r}": loss for name in sweeps for r, loss in sweeps[name].items()}
plots.bars(by_rate, digits=2, label="final validation loss")

# %% [markdown]
# Adam wins. A dash means that the run **diverged**: its loss became infinite, or NaN ("not a number"). With too low a rate, the run ends before the weights have gone far enough.
# With too high a rate, each step destroys part of what was learned. A sweep is finished only when the best rate has a worse one on each side.
#
# Both failures can look the same: a high loss. To tell them apart in a single run, compare the size of a step with the size of the weights. This is the
# **update-to-weight ratio**, $\lVert \Delta w \rVert / \lVert w \rVert$, and a common rule of thumb is to keep it between 0.001 and 0.01.
# Our matrices start with an RMS of about 0.12. At the rate 0.03, Adam's first step moves each weight by 0.03, which is a ratio of 0.25.
#
# ## 4. Schedules
#
# The best rate is not the same throughout a run. A good schedule has up to three parts:
#
# - **Warm-up.** Start low. Adam's first steps are its largest, and they rest on only a few batches.
# - **Plateau.** Then stay high, because the weights have far to go.
# - **Decay.** End low. Each batch's gradient is noisy, so at a high rate the weights keep jumping around a good solution.
#
# The Transformer's schedule is known as **Noam**. It rises in a straight line for $t_\text{warmup}$ steps, and then falls as $1/\sqrt{t}$:
#
# $$\eta_t = d_\text{model}^{-1/2} \, \min\big(t^{-1/2},\; t\, t_\text{warmup}^{-3/2}\big)$$
#
# The paper has $d_\text{model} = 512$ and $t_\text{warmup} = 4000$. So the peak is $1 / \sqrt{512 \times 4000} = 0.0007$. The rate is half of that at step 2,000, and again at step 16,000.
#
# **Exercise 4** (easy, 5 minutes). Write it, in plain Python.

# %%
from exercises import noam_rate

# %% [markdown]
# Noam has no plateau. **RNMT+'s schedule** (Chen et al. 2018) has all three parts. It depends on the number $n$ of **replicas**: devices that each
# add a batch of their own to every step (lesson 15). The rate is a base rate $\eta_0$, times the lowest of three curves:
#
# $$
# \eta_t = \eta_0 \, \min\Big(\underbrace{1 + \frac{t\,(n-1)}{n\,p}}_{\text{warm-up}},\;\;
# \underbrace{n}_{\text{plateau}},\;\; \underbrace{n\,(2n)^{\frac{s - nt}{e - s}}}_{\text{decay}}\Big)
# $$
#
# The warm-up ends at step $np$. The decay starts at step $s / n$, and ends at step $e / n$. The rate is then $\eta_0 / 2$, and it stays there.
# Here it is with $n = 32$, $p = 500$, $s = 600{,}000$, $e = 1{,}200{,}000$ and $\eta_0 = 0.0001$:
#
# | Step $t$ | Warm-up | Plateau | Decay | Rate |
# |--:|--:|--:|--:|--:|
# | 8,000 | **16.5** | 32 | 347 | 0.00165 |
# | 17,000 | 33.9 | **32** | 47 | 0.0032 |
# | 28,125 | 55.5 | 32 | $32 \times 64^{-0.5}$ = **4** | 0.0004 |
# | 37,500 | 73.7 | 32 | $32 \times 64^{-1}$ = **0.5** | 0.00005 |
#
# **Exercise 5** (medium, 10 minutes). Write this one too.

# %%
from exercises import rnmt_rate

# %% [markdown]
# ### What is the warm-up for?
#
# Our helper `three_parts` chooses $p$, $s$ and $e$ so that your schedule changes at the steps that we name. First we use only its warm-up, at
# the rate that was too high for Adam in section 3.
#
# **Predict:** both runs have the same rate from step 60 on. Can the first 60 steps matter much?

# %%
noam_fn, rnmt_fn = lesson.use(noam_rate, eager=True), lesson.use(rnmt_rate, eager=True)


def three_parts(peak, warmup_end, decay_start, decay_end, n=16):
    return lambda step: rnmt_fn(step, n, warmup_end / n, n * decay_start, n * decay_end, peak / n)


by_warmup = {"no warm-up": sweeps["Adam"][0.03]}
by_warmup["60 steps of warm-up"] = train(adam, three_parts(0.03, 60, 120, 240))[0]
lesson.claim(
    by_warmup["60 steps of warm-up"] < by_warmup["no warm-up"] - 0.3,
    "the warm-up lowers the final loss by over 0.3",
)
plots.bars(by_warmup, digits=2, label="final validation loss, at a rate of 0.03")

# %% [markdown]
# The damage of the first steps is not repaired later. With a warm-up, a rate that is too high does less harm. Our model is post-norm (lesson 13), like the
# original Transformer. Xiong et al. (2020) found that such models depend on the warm-up much more than pre-norm models do.
#
# ### How long should the plateau be?
#
# Now every run warms up for 15 steps, to a lower rate. We vary the plateau's length, and so the step at which a decay of 25 steps starts. We also try your
# Noam schedule, scaled to the same peak.
#
# **Predict:** the run has 120 steps. Is it better to decay early or late?

# %%
PEAK = 0.006
schedules = {f"plateau of {n}": three_parts(PEAK, 15, 15 + n, 40 + n) for n in [0, 40, 80]}
schedules["Noam"] = lambda step: PEAK * noam_fn(step, 64, 15) / noam_fn(15, 64, 15)
by_schedule = {name: train(adam, schedule)[0] for name, schedule in schedules.items()}
lesson.claim(
    by_schedule["plateau of 0"] > by_schedule["plateau of 40"] > by_schedule["plateau of 80"],
    "a longer plateau gives a lower loss",
)
lesson.claim(
    by_schedule["Noam"] < by_schedule["plateau of 0"] - 0.3,
    "Noam's slow decay ends over 0.3 below the fast decay without a plateau",
)

figure, axes = plots.figure(1, 2, size=(11, 3.4))
for name in schedules:
    plots.line(axes[0], range(1, 121), [schedules[name](t) for t in range(1, 121)], name)
axes[0].set(xlabel="step", ylabel="learning rate", xlim=(0, 170))
plots.bars(by_schedule, digits=2, label="final validation loss", ax=axes[1])

# %% [markdown]
# The learning happens while the rate is high. A run that decays early has almost stopped, long before its last step. Noam needs no plateau because it
# falls so slowly. So keep the rate high for most of the steps that you can afford. Is the decay needed at all, then? Section 6 tests that, in a longer run.
#
# ## 5. Guards: when not to step
#
# Text from the web has errors. Suppose that one broken page fills three batches, in which every "translation" is one word, repeated. All those
# tokens push the weights in the same direction, so the gradient's norm is unusually large. There are two common defences:
#
# - **Clipping** (lesson 3) shortens a long gradient, but still follows it. It cannot help if the gradient holds an infinity or a NaN.
#   One such step puts NaN into the weights, and the run is lost.
# - RNMT+'s **gradient-norm tracker** learns which norms are usual. It skips a step whose norm is more than four standard deviations above the recent mean.
#
# The tracker works on the logarithm of the norm. Its state is three moving averages: $M$ of that logarithm, $Q$ of its square, and $W$ of the
# constant 1. $M$, $Q$ and $W$ start at zero, and $W$ rises towards 1. Dividing by $W$ is the same bias correction as Adam's. Here *decay* is the averages' $\beta$,
# and not the schedule's decay. At each step:
#
# 1. **Measure.** Let $x = \ln(1 + \text{norm})$.
# 2. **Find what is usual.** Let $W' = \max(W, 10^{-6})$. The mean is $\mu = M / W'$, and the standard deviation is
#    $\sigma = \sqrt{\max(Q / W' - \mu^2,\ 10^{-6})}$.
# 3. **Decide.** Let $\text{cap} = \mu + 4\sigma$. Reject the step if $x > \text{cap}$ and $W > 0.75$. The second condition waits until there is enough history.
# 4. **Learn**, also from a rejected step. Let $y = \min(x, \text{cap})$. Then
#    $(M, Q, W) \leftarrow \text{decay} \cdot (M, Q, W) + (1 - \text{decay}) \cdot (y,\ y^2,\ 1)$.
# 5. **One exception.** If the norm is infinite or NaN, reject the step and leave the state as it was.
#
# For example, take $(M, Q, W) = (0.56, 0.4, 0.8)$. Then $\mu = 0.7$, $\sigma = \sqrt{0.5 - 0.49} = 0.1$, and the cap is 1.1. A norm of 9 has $x = 2.3$, so it is
# rejected. With a decay of 0.9, the new $M$ is $0.9 \times 0.56 + 0.1 \times 1.1 = 0.614$.
#
# **Exercise 6** (hard, 20 minutes). Write the tracker. We will compile it, and in a graph `if` cannot read a tensor. So choose with `ops.where`, and combine
# conditions with `&` (and), `|` (or) and `~` (not). You also need `ops.isfinite`.

# %%
from exercises import track_gradient_norm

# %% [markdown]
# The broken page arrives at steps 71 to 73, and each run ends at step 85.
#
# **Predict:** how much harm can three batches do? Is clipping enough?

# %%
track_fn = lesson.use(track_gradient_norm)
tracker = tf.function(lambda state, norm: track_fn(state, norm, 0.95), autograph=False)
broken_page = [(x, np.full_like(y, tokenizer.encode("dog")[0])) for x, y in short_run[70:73]]
dirty_run = short_run[:70] + broken_page + short_run[73:85]


def clipped_gradient_of(batch):
    loss, gradients, norm = gradient_of(batch)
    return loss, tf.clip_by_global_norm(gradients, 1.0, norm)[0], norm


guards = {"no guard": {}, "clipping": {"gradient_of": clipped_gradient_of}}
guards["tracker"] = {"guard": tracker}
guarded = {
    name: train(adam, schedules["plateau of 80"], dirty_run, **guards[name]) for name in guards
}
for name, (loss, log) in guarded.items():
    skipped = [row["step"] for row in log if not row["accepted"]]
    print(f"{name:>8}: final validation loss {loss:.2f}, skipped steps {skipped}")
lesson.claim({71, 72, 73} <= set(skipped), "the tracker skips all three bad batches")
lesson.claim(
    guarded["no guard"][0] > max(guarded["clipping"][0], guarded["tracker"][0] + 0.1),
    "both defences end below the run without a guard",
)
plots.diagnostics({name: guarded[name][1][-30:] for name in guards}, ["grad_norm", "loss"])

# %% [markdown]
# Without a guard, the loss stays high after the bad batches have passed, because Adam's momentum keeps following them. Clipping removes part of the harm, but we
# had to choose its limit. The tracker found its own limit, and the optimiser never saw those gradients. You can use both together.
#
# Our tracker has a short memory, to suit a short run. The usual decay of its averages is 0.995, with which $W$ passes 0.75 only after 277 steps.
#
# ## 6. The end of a run: decay, or average
#
# Late in a run, the weights no longer travel far. They mostly jump around a good solution, because each batch pushes them in another direction. A decay makes the jumps
# smaller. There is a second method. A **checkpoint** is a saved copy of the weights, and the mean of several checkpoints lies nearer the middle of the jumps. For example, one weight may be
# 0.52, 0.47 and 0.51 in three checkpoints, and we then use 0.50. The result is one model of the usual size.
#
# **Exercise 7** (easy, 5 minutes). Average some checkpoints.

# %%
from exercises import average_checkpoints

# %% [markdown]
# We make two runs of 500 steps, with your Adam, your schedule and your tracker. The first never decays, and we save a checkpoint every 20 steps near its end.
# The second starts to decay at step 400.
#
# **Predict:** can the mean be better than *every one* of its five checkpoints? Can the decay?

# %%
average_fn = lesson.use(average_checkpoints, eager=True)
long_run, checkpoints = first_batches(lesson.scaled(500, 3)), {}


def with_checkpoints(batches):
    for step, batch in enumerate(batches, start=1):
        yield batch  # the loop takes its step, and then continues here
        if len(batches) - step in [80, 60, 40, 20, 0]:
            checkpoints[f"no decay, step {step}"] = model.get_weights()


def loss_with(weights):
    model.set_weights(weights)
    return toolkit.validation_loss(model, validation)


train(adam, three_parts(PEAK, 15, 500, 600), with_checkpoints(long_run), tracker)
by_ending = {name: loss_with(weights) for name, weights in checkpoints.items()}
by_ending["mean of those five"] = loss_with(average_fn(list(checkpoints.values())))
by_ending["decay from step 400"] = train(adam, three_parts(PEAK, 15, 400, 500), long_run, tracker)[
    0
]
lesson.claim(
    max(list(by_ending.values())[-2:]) < min(list(by_ending.values())[:-2]),
    "both the mean and the decay beat every checkpoint",
)
plots.bars(by_ending, digits=2, label="validation loss")

# %% [markdown]
# Both help, and they remove the same noise. So expect less from one if you already use the other. Averaging has one advantage: you need not know in advance when the run will end.
#
# Here is what the last model has learned. No Keras optimiser has touched it. It has seen only 8,000 pairs, about a third of what lesson 10's model saw, so expect mistakes.

# %%
toolkit.show_translations({"model": model}, tokenizer, toolkit.example_pairs(corpus)[:2])

# %% [markdown]
# ### Your turn
#
# Make the model pre-norm in section 1, and run the lesson again. Does the warm-up still matter as much? Then change `d_model` to 16. Is the best rate the same?
#
# ## 7. Optional: Adafactor, which needs less memory
#
# With $m$ and $v$, Adam triples the memory that the weights need. **Adafactor** (Shazeer and Stern 2018) drops $m$, and stores much less of $v$. The weight in row
# $i$ and column $j$ of a matrix joins input $i$ to output $j$. Its gradient tends to be large if that input is large and that output matters. So $v_{ij}$ is
# roughly a number for the row, times a number for the column. It is enough to keep the row means $r$ and the column means $c$:
#
# ![A table of squared gradients, and its reconstruction from row and column means](factored.png)
#
# For example, the 30 in the diagram is rebuilt as $r_i\, c_j / \operatorname{mean}(r) = 12 \times 13.7 / 5.33 = 30.8$. Here is step $t$, for a weight matrix $w$ with the gradient $g$:
#
# | Line | Computation | Purpose |
# |:---|:---|:---|
# | 1 | $\beta = 1 - t^{-0.8}$, and $S = g^2 + 10^{-15}$ | $\beta$ starts at 0, so no bias correction is needed |
# | 2 | $r \leftarrow \beta r + (1 - \beta)\,(\text{row means of } S)$, and $c$ likewise from the columns | the whole state |
# | 3 | $v_{ij} = r_i\, c_j / \operatorname{mean}(r)$, and $U = g / \sqrt{v}$ | as in Adam, without momentum |
# | 4 | $U \leftarrow U / \max(1, \operatorname{RMS}(U))$ | clips the update, in case $v$ is out of date |
# | 5 | $w \leftarrow w - \rho\, \max(10^{-3}, \operatorname{RMS}(w))\; U$ | a step in proportion to the weights |
#
# Here RMS is taken over all the numbers of a matrix. After line 4, the RMS of $U$ is at most 1. So the rate $\rho$ is a limit on section 3's update-to-weight ratio.
# (The paper's constant in line 1 is $10^{-30}$. Ours is larger, so that $r_i c_j$ cannot round to zero.)
#
# **Exercise 8** (optional, medium, 20 minutes). Write the step.

# %%
from exercises import adafactor_update

# %% [markdown]
# Adafactor fits your optimiser class. A vector, such as a bias, has no rows and columns, so we leave those to Adam at a lower rate.
#
# **Predict:** how large is the state, compared with Adam's? How much worse will the model learn?

# %%
adafactor_fn = lesson.use(adafactor_update)


def adafactor_rule(weight, gradient, first, second, t, rate):
    if len(weight.shape) == 2:
        return adafactor_fn(weight, gradient, first, second, t, rate)
    return adam_fn(weight, gradient, first, second, t, rate / 10)


def adafactor_shapes(shape):
    return [shape[:1], shape[-1:]]  # [rows] and [columns]. For a vector, twice its own shape


adafactor = new_optimizer(adafactor_rule, adafactor_shapes)
adafactor_loss = train(adafactor, three_parts(0.06, 15, 95, 120))[0]
state_size = sum(np.sum(adafactor_shapes(weight.shape)) for weight in model.weights)
print(f"Adam:      loss {by_schedule['plateau of 80']:.2f}, {2 * model.count_params():,} numbers")
print(f"Adafactor: loss {adafactor_loss:.2f}, {state_size:,} numbers")
lesson.claim(state_size < 0.05 * 2 * model.count_params(), "its state is under 5% of Adam's")
lesson.claim(by_schedule["plateau of 80"] < adafactor_loss < 5, "it learns, more slowly than Adam")

# %% [markdown]
# Almost all of Adam's state is gone. In this very short run, the model also learns more slowly. One likely reason is that its embeddings start small, so steps in proportion to them are small too.
# In a full training run of a Transformer, Shazeer and Stern got about the same BLEU as with Adam. T5 (Raffel et al. 2020) was trained with Adafactor.
#
# ## 8. Optional: Muon, which rescales directions
#
# Adam rescales each weight alone. But a matrix's gradient can also be uneven in a way that no single weight shows. Take
#
# $$
# g = \begin{pmatrix} 5.5 & 4.5 \\ 4.5 & 5.5 \end{pmatrix}
# = 10 \times \begin{pmatrix} 0.5 & 0.5 \\ 0.5 & 0.5 \end{pmatrix} + 1 \times \begin{pmatrix} 0.5 & -0.5 \\ -0.5 & 0.5 \end{pmatrix}.
# $$
#
# All four numbers have about the same size. Yet $g$ is the sum of two independent changes. The first concerns the *sum* of the layer's two inputs, and the second
# their *difference*. The first is ten times as strong, so the second is learned ten times as slowly.
#
# Every matrix can be written as such a sum, with one term for each of its rows or columns, whichever are fewer. This is the **singular value decomposition**. The
# strengths, here 10 and 1, are the **singular values**. **Muon** (Jordan et al. 2024) sets them all to about 1 before it steps. In our example, that gives the sum of the two small matrices.
#
# This step of Muon needs only matrix products. For any matrix $X$, the product $X X^\top X$ has the same terms as $X$, but each singular value $\sigma$ becomes $\sigma^3$. So we can
# apply a polynomial to all of them at once. This is the **Newton–Schulz iteration**:
#
# 1. Let $X = g / (\lVert g \rVert + 10^{-7})$, where $\lVert g \rVert$ is the square root of the sum of all the squared numbers. Now no singular value is above 1.
# 2. Repeat: $X \leftarrow a\,X + b\,(X X^\top) X + c\,(X X^\top)(X X^\top) X$. This turns each $\sigma$ into $a\sigma + b\sigma^3 + c\sigma^5$.
#
# The constants are $a = 3.4445$, $b = -4.7750$ and $c = 2.0315$. In our example, step 1 gives the singular values 0.995 and 0.1. One iteration makes them 0.70 and 0.34,
# and the next 1.11 and 0.99. They never settle exactly, but stay between about 0.7 and 1.2, which is close enough.
#
# **Exercise 9** (optional, medium, 10 minutes). Write the iteration. `@` is the matrix product, and `ops.transpose(x)` is $X^\top$.

# %%
from exercises import newton_schulz

# %% [markdown]
# We apply the iteration to a real gradient, that of a 64 × 128 matrix in the untrained decoder.
#
# **Predict:** it has 64 singular values. How many are at least a tenth of the largest?

# %%
newton_schulz_fn = lesson.use(newton_schulz)
model.set_weights(first_weights)
matrix_gradient = [g for g in gradient_of(short_run[0])[1] if g.shape[1:] == [128]][-1]
singular_values = {
    f"iterations: {count}": np.linalg.svdvals(newton_schulz_fn(matrix_gradient, count))
    for count in [0, 1, 3, 5]
}
strong = [int(np.sum(values > values[0] / 10)) for values in singular_values.values()]
print(f"At least a tenth of the largest: {strong[0]} at first, and {strong[-1]} at the end")
lesson.claim(strong[0] < 40 and strong[-1] > 55, "under 40 at first, and nearly all at the end")
plots.lines(range(1, 65), singular_values, xlabel="rank", ylabel="singular value", ylim=(0, 1.6))

# %% [markdown]
# A few directions dominated, and now all count about equally. (The last singular value is zero, and the polynomial keeps it so.) Muon does this to the momentum of each matrix between hidden layers, and uses Adam for
# the other weights. Our `speedrun` recipe uses it. In one stored run of two epochs on Multi30k English→German, changing from Adam to Muon (with its own rate)
# raised validation BLEU from 28.5 to 33.1. To try it here, write a rule for your `RuleOptimizer`. Multiply the iteration's result by
# $0.2 \sqrt{\max(\text{rows}, \text{columns})}$, and Adam's rate will suit it (Liu et al. 2025).
#
# **Shampoo** (Gupta et al. 2018) is an earlier optimiser with the same aim. It remembers two matrices, $L = \sum g g^\top$ and $R = \sum g^\top g$, summed over all steps,
# and steps along $L^{-1/4}\, g\, R^{-1/4}$. If the sums hold only the present gradient, this also sets every singular value to 1.
#
# ## 9. At full scale
#
# | Model | Optimiser | Schedule | Guard |
# |:---|:---|:---|:---|
# | Bahdanau et al. (2015) | Adadelta, a forerunner of Adam | none | clipping at 1 |
# | GNMT (2016) | Adam for 60,000 steps, then SGD | constant, then halved four times | clipping at 5 |
# | ConvS2S (2017) | SGD with Nesterov momentum | divided by 10 when validation stops improving | clipping at 0.1 |
# | Transformer (2017) | Adam | Noam, with 4,000 steps of warm-up | |
# | RNMT+ (2018) | Adam | warm-up, plateau, decay | the tracker |
#
# The Transformer's published scores are those of averages: of the last 5 checkpoints for the base model, and of the last 20 for the big one.
#
# No two rows agree. So a comparison of these models also compares how they were trained. Here are our stored runs of three architectures, each with about
# 2.2M parameters, after four epochs of Multi30k English→German. Each was trained at three rates.

# %%
evidence.tuned_rates("convs2s", "transformer", "rnmt-plus")

# %% [markdown]
# A factor of two in the rate changes a score by up to about 2 BLEU. The three models, each at its best rate, differ by about as much. And their best
# rates are not all the same. So before you say that one model is better, sweep the rate for each.
#
# ## 10. Questions
#
# **1.** You multiply the loss by 1,000. What happens to the updates under SGD, and under Adam? What does that say
# about watching the gradient's norm?
#
# <details><summary>Answer</summary>
#
# SGD's updates grow 1,000 times. Adam's stay the same (apart from $\epsilon$), because $m$ and $\sqrt{v}$ grow equally. So
# with Adam, the gradient's norm says little about how far the weights move. Watch the update's norm too.
#
# </details>
#
# **2.** To skip a step, a friend sets the gradient to zero and calls Adam as usual. Do the weights stay the same?
#
# <details><summary>Answer</summary>
#
# No. $m$ still holds the earlier gradients, so the weights keep moving. And if the friend multiplies the gradient by zero,
# a NaN survives, because NaN × 0 is NaN.
#
# </details>
#
# **3.** Why does the tracker learn from $\min(x, \text{cap})$, and not from $x$, or from accepted steps alone?
#
# <details><summary>Answer</summary>
#
# One huge $x$ would make $\sigma$ large, and the next bad steps would be accepted. But if rejected steps did not count at all, a
# lasting and harmless rise in the norm would be rejected for ever. The capped value lets the limit rise slowly.
#
# </details>
#
# **4.** A model has a billion weights of 4 bytes, mostly in matrices of 4,096 × 4,096. How much memory does Adam
# add? And Adafactor, which keeps one number for each row and one for each column?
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
# No, it would ruin them. Each run gives its units different jobs, so unit 17 of one is unrelated to unit 17 of
# the other. Averaging needs checkpoints that are close together. To combine separate runs, average their *predictions* (lesson 17).
#
# </details>
#
# ## Read next
#
# - Kingma and Ba (2015), [Adam](https://arxiv.org/abs/1412.6980): algorithm 1, and section 3 for the bias correction.
# - Chen et al. (2018), [The Best of Both Worlds](https://arxiv.org/abs/1804.09849): section 4.1, for the schedule and the tracker.
# - Popel and Bojar (2018), [Training Tips for the Transformer Model](https://arxiv.org/abs/1804.00247): sweeps like ours, at full size.
# - Xiong et al. (2020), [On Layer Normalization in the Transformer Architecture](https://arxiv.org/abs/2002.04745): why post-norm needs a warm-up.
# - Shazeer and Stern (2018), [Adafactor](https://arxiv.org/abs/1804.04235), and Gupta, Koren and Singer (2018), [Shampoo](https://arxiv.org/abs/1802.09568).
# - Jordan et al. (2024), [Muon](https://kellerjordan.github.io/posts/muon/), and Liu et al. (2025), [Muon is Scalable for LLM Training](https://arxiv.org/abs/2502.16982).
# - A training loop with a Keras optimiser: [papers/training_loop.py](papers/training_loop.py). In `seq2seq train`, the settings are `optimizer`, `schedule`, `guard` and `average`.
#
# We have reduced the effect of the gradient's noise with low rates and with averages. Lesson 15 reduces the noise itself, with larger batches.
# Before that, [lesson 21](21_debugging.ipynb) gives you failing runs to repair.

# %%
lesson.progress()
