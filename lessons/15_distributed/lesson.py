# %% [markdown]
# # Lesson 15: Distributed training
#
# RNMT+ learned from 4,096 sentence pairs at every step, on 32 GPUs. This lesson shows why such a batch is useful, and how to
# compute it in parts without changing the result. You need no GPU: TensorFlow can treat your processor as two devices.
#
# **Goals.** By the end you can
#
# - say what a larger batch gains, and how the learning rate must follow it;
# - divide a batch over time (accumulation) or over devices (replicas), and test that the step stays the same;
# - measure a batch in tokens;
# - write a training step for `tf.distribute.MirroredStrategy`;
# - explain what asynchronous training gains, and what it costs.
#
# **Before you start.** You need the gradient tape (lesson 2), clipping (3), and SGD, Adam and warm-up (14), but none of the code that you
# wrote there. The lesson takes about two hours.
#
# **Run time.** About 1 minute on two cores, for a dozen short runs. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import random

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import evidence, start, toolkit
from seq2seq.data.tokenizers import train_tokenizer

DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
lesson = start("15_distributed", DATA, edition=2)

# %% [markdown]
# If you have two or more GPUs, the lesson uses them. (We have run it only on a CPU.) Otherwise it divides your processor into two
# **logical devices**. TensorFlow can do that only before it has computed anything, so run this cell now. If it fails with
# "Virtual devices cannot be modified", restart the kernel.

# %%
tf.get_logger().setLevel("ERROR")  # or TensorFlow prints a line for every all-reduce
DEVICES = [f"GPU:{number}" for number in range(len(tf.config.list_physical_devices("GPU")))]
if len(DEVICES) < 2:
    halves = [tf.config.LogicalDeviceConfiguration()] * 2
    tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)
    DEVICES = ["CPU:0", "CPU:1"]
DEVICES

# %% [markdown]
# ## 1. A small batch is mostly noise
#
# We want the gradient of the loss on the whole corpus, but we compute it on a sample. How good is the sample? To find out, we draw two batches of the same size,
# and measure the cosine between their gradients. A cosine of 1 means the same direction, and 0 means no relation.
#
# The model is lesson 10's Transformer, with one block on each side. To keep the formulas simple, we put all of its weights into one long vector, and
# likewise the gradient.
#
# **Predict:** we have usually trained with 32 sentences. How well do two such batches agree? Does training make them agree more, or less?

# %%
corpus = lesson.corpus()
tokenizer = train_tokenizer(corpus, vocab_size=2000)
batches = toolkit.training_batches(tokenizer, corpus.train)


def new_model():
    keras.utils.set_random_seed(0)
    return toolkit.Transformer(tokenizer.vocab_size, d_model=64, depth=1)


def as_batch(pairs):
    return toolkit.training_batches(tokenizer, pairs, batch_size=len(pairs))[0]


def gradient_at(weights, batch):
    """The gradient of the batch's mean loss per token."""
    toolkit.set_flat_weights(model, weights)
    return toolkit.flatten(toolkit.gradient_function(model)(batch)[1])


def agreement(weights, size):
    a, b = (gradient_at(weights, as_batch(random.choices(corpus.train, k=size))) for _ in range(2))
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


model = new_model()
untrained = toolkit.flatten(model.trainable_weights)
toolkit.train_again(model, batches, steps=lesson.scaled(150, 2), learning_rate=0.01)
trained = toolkit.flatten(model.trainable_weights)

batch_sizes = lesson.scaled([2, 8, 32, 256], [2, 3, 4])
cosines = {"untrained": [agreement(untrained, size) for size in batch_sizes]}
cosines["after 150 steps"] = [agreement(trained, size) for size in batch_sizes]
lesson.claim(cosines["after 150 steps"][2] < 0.3, "after training, 32 sentences give under 0.3")
lesson.claim(cosines["untrained"][2] > 0.5, "before training, they give over 0.5")
lesson.claim(all(c[-1] > c[0] + 0.1 for c in cosines.values()), "large batches agree more")
plots.lines(batch_sizes, cosines, xlabel="sentences in each batch", ylabel="cosine", xscale="log")

# %% [markdown]
# At first, all sentences teach the same things, such as that "a" is frequent. Once those are learned, most of a small batch's gradient concerns only its own
# sentences. The noise in a mean of $B$ samples falls as $1/\sqrt{B}$. So a larger batch gives a better direction, but half the noise costs four times the sentences.
#
# ## 2. One batch, in parts
#
# A large batch does not fit into one device's memory, so we must compute it in parts. The obvious way is to average the parts' mean losses. It is wrong:
#
# | | Real tokens | Sum of their losses | Mean loss | Sum ÷ all 40 tokens |
# |:--|--:|--:|--:|--:|
# | Part 1 | 10 | 20 | 2.0 | 0.5 |
# | Part 2 | 30 | 120 | 4.0 | 3.0 |
# | Combined | 40 | 140 | the mean of the means is **3.0** | the sum is **3.5** |
#
# The whole batch's loss is $140 / 40 = 3.5$. In the mean of the means, each token of part 1 counts three times as much as one of part 2. The last column shows
# the main rule of this lesson: **every part divides by the size of the whole batch, and then the parts are added.** The gradient of a sum is the sum of the gradients, so the rule holds for them too.
#
# On one device, we compute the parts one after another, and update the weights once at the end. The parts are called **micro-batches**, and the method is **gradient accumulation**.
#
# **Exercise 1** (medium, 15 minutes). Accumulate. You get each micro-batch's *mean* gradient, and its number of tokens. If you are stuck, run
# `lesson.hint(accumulate_gradients)` in a new cell.

# %%
from exercises import accumulate_gradients

# %% [markdown]
# We test it against the gradient of the undivided batch. One part gets the 16 shortest of 32 sentences, and the other part gets the 16 longest.
#
# **Predict:** how large is the error of the mean of the means: 0.1%, 1% or over 10%?

# %%
accumulate_fn = lesson.use(accumulate_gradients, eager=True)


def accumulated(weights, micro_batches):
    def gradient_of(batch):
        return [gradient_at(weights, batch)], float(np.count_nonzero(batch[1]))

    return np.asarray(accumulate_fn(gradient_of, micro_batches)[0], "float32")


two_parts = toolkit.training_batches(tokenizer, corpus.train[:32], batch_size=16)
whole = gradient_at(trained, as_batch(corpus.train[:32]))
ways = {"mean of the means": np.mean([gradient_at(trained, part) for part in two_parts], axis=0)}
ways["weighted by tokens"] = accumulated(trained, two_parts)
errors = {name: np.linalg.norm(ways[name] - whole) / np.linalg.norm(whole) for name in ways}
lesson.claim(errors["mean of the means"] > 0.1, "the mean of the means is wrong by over 10%")
lesson.claim(errors["weighted by tokens"] < 1e-3, "accumulation is exact", needs_corpus=False)
plots.bars({name: 100 * errors[name] for name in ways}, digits=3, label="error, in % of the norm")

# %% [markdown]
# Nothing would have warned us of that error. The model would train, and give different results with a different number of parts.
#
# What fills the memory is mostly the layers' outputs, which the tape keeps for the backward pass. If even a micro-batch is too large, **recomputation** (Chen et al. 2016) keeps
# only each block's input. The backward pass then runs the block again, with the same dropout masks. This costs a second forward pass.
#
# ### Measure a batch in tokens
#
# The memory that a batch needs depends on its number of sentences, times its longest sentence. Lesson 1 sorted sentences by length, which saves padding. But 32 long sentences
# still need several times the memory of 32 short ones. So large systems give each batch a **budget of tokens**. With a budget of 600, a batch holds 60 sentences of 10 tokens, or 15 of 40.
#
# **Exercise 2** (medium, 15 minutes). Make such batches, in plain Python.

# %%
from exercises import token_budget_batches

# %% [markdown]
# We compare your batches with our usual ones. The budget is the mean size of those, and we count only the English side.
#
# **Predict:** the largest batch decides how much memory you need. How much smaller does it become?

# %%
lengths = [np.count_nonzero(row) for _, target in batches for row in target]
usual_sizes = [target.size for _, target in batches]
groups = lesson.use(token_budget_batches, eager=True)(lengths, int(np.mean(usual_sizes)))
budget_sizes = [len(group) * max(lengths[i] for i in group) for group in groups]
lesson.claim(max(budget_sizes) < max(usual_sizes) / 2, "the largest batch is under half as large")

figure, axes = plots.figure(xlabel="batches, from the smallest", ylabel="tokens, with padding")
plots.line(axes, range(len(usual_sizes)), sorted(usual_sizes), "32 sentences")
plots.line(axes, range(len(budget_sizes)), sorted(budget_sizes), "a budget of tokens")
figure

# %% [markdown]
# With a budget, every batch uses nearly the same memory. So the same device can hold a much larger average batch.
#
# ## 3. A larger batch needs a larger rate
#
# With four times the batch, the same data gives a quarter of the steps. Compare four small steps of SGD with one step on their four batches together:
#
# $$
# w - \eta\,(g_1 + g_2 + g_3 + g_4) \qquad\text{and}\qquad w - \eta' \,\frac{g_1 + g_2 + g_3 + g_4}{4}
# $$
#
# The two agree if $\eta' = 4\eta$. This is the **linear scaling rule** (Goyal et al. 2017): if you multiply the batch by $k$, multiply the rate by $k$.
# We test it with your accumulation. Three runs see the same sentences in the same order. One has batches of 8. The other two have batches of 32,
# at the same rate and at four times the rate.
#
# **Predict:** at the same rate, do the larger batch's better gradients make up for its fewer steps?

# %%
small_batches = toolkit.training_batches(tokenizer, corpus.train[:1600], batch_size=8)
validation = toolkit.training_batches(tokenizer, corpus.validation[:128])


def loss_at(weights):
    toolkit.set_flat_weights(model, weights)
    return toolkit.validation_loss(model, validation)


def sgd_curve(k, rate):
    """Take a step for every `k` micro-batches. Gives the validation loss after every 20."""
    weights = untrained
    for seen in range(k, len(small_batches) + 1, k):
        weights = weights - rate * accumulated(weights, small_batches[seen - k : seen])
        if seen % 20 == 0:
            yield loss_at(weights)


plans = [(1, 0.04), (4, 0.04), (4, 0.16)]
curves = {f"batch {8 * k}, rate {rate}": list(sgd_curve(k, rate)) for k, rate in plans}
small, same_rate, scaled = (curve[-1] for curve in curves.values())
lesson.claim(same_rate > small + 0.3, "at the same rate, the larger batch falls behind")
lesson.claim(abs(scaled - small) < (same_rate - small) / 3, "at four times the rate, it keeps up")
sentences_seen = range(160, 8 * len(small_batches) + 1, 160)
plots.lines(sentences_seen, curves, xlabel="sentences seen", ylabel="validation loss")

# %% [markdown]
# If you enlarge the batch and change nothing else, training gets *slower*. With the rate scaled, it learns as much from a quarter of the steps. On one device that saves
# no time, because the same sentences must be computed. But the four micro-batches do not depend on each other, so four devices can compute them at once.
#
# The rule assumes that the gradient changes little during $k$ small steps. That is false at the start of training, so Goyal et al. add a warm-up. It is also false for a very
# large $k$: their rule held up to about 8,000 images in a batch. With Adam, $\sqrt{k}$ times the rate is the usual first guess, and a lower $\beta_2$ can make a large batch more
# stable (Liu et al. 2019). So after you change the batch, check the rate, the warm-up and $\beta_2$ again.
#
# ## 4. Replicas: the parts at the same time
#
# In **data parallelism**, every device holds a whole copy of the model, called a **replica**, and gets a part of the batch. An **all-reduce** then adds the replicas'
# gradients, and gives the sum to each of them.
#
# ![Two replicas compute gradients, add them, and take the same step](mirrored.png)
#
# The copies start equal and take the same step, so they stay equal. TensorFlow calls them **mirrored**. Because all replicas wait for the sum, the training is **synchronous**.
#
# **Exercise 3** (easy, 5 minutes). The all-reduce only adds. So scale each replica's loss by the rule of section 2.

# %%
from exercises import replica_loss

# %% [markdown]
# **Exercise 4** (medium, 10 minutes). Write what each replica does in the diagram, with SGD. The result must be what one device would get from the whole batch.
# `tf.clip_by_global_norm(gradients, max_norm)` returns the clipped list, and its norm before clipping.

# %%
from exercises import mirrored_step

# %% [markdown]
# ### `MirroredStrategy`
#
# TensorFlow's data parallelism is the class `tf.distribute.MirroredStrategy`. You need only these parts of it:
#
# | Code | What it does |
# |:--|:--|
# | `strategy = tf.distribute.MirroredStrategy(devices, cross_device_ops=...)` | Makes one replica for each device. `cross_device_ops` chooses how the all-reduce is done |
# | `with strategy.scope():` | A variable that is made in this block gets a copy on each device |
# | `parts = strategy.run(function)` | Calls the function once on each replica, and collects the results |
# | `strategy.reduce("sum", parts, axis=None)` | Adds those results |
# | `strategy.num_replicas_in_sync` | The number of replicas |
# | `context = tf.distribute.get_replica_context()` | Only inside that function. `context.replica_id_in_sync_group` is the replica's number, from 0. `context.all_reduce("sum", x)` is the all-reduce |
#
# In a script for GPUs, `MirroredStrategy()` without arguments is enough. A notebook makes several strategies in one process, and their default all-reduces can then get mixed up. So here we choose
# `tf.distribute.ReductionToOneDevice()`, which adds on the first device and copies the sum to the others.
#
# **Exercise 5** (easy, 10 minutes). Make the strategy, the model and the optimiser. A Keras optimiser makes its state when you call `optimizer.build(model.trainable_weights)`.

# %%
from exercises import make_replicas

# %% [markdown]
# Here is your exercise 4 on real replicas. The model is a single layer with the two weights $(1, 1)$. Replica 0 has the gradient $(3, 0)$, and replica 1 has $(0, 4)$. The limit on the norm is 1, and so is the rate.
#
# **Predict:** compute the new weights by hand. Do both replicas get the same?

# %%
replicas_fn, mirrored_step_fn = lesson.use(make_replicas), lesson.use(mirrored_step)


def toy_model():
    layer = keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")
    return keras.Sequential([keras.Input([2]), layer])


def on_toy_replica():
    context = tf.distribute.get_replica_context()
    x = tf.one_hot([context.replica_id_in_sync_group], 2) * [3.0, 4.0]  # [[3, 0]] or [[0, 4]]

    def all_reduce(gradients):
        return context.all_reduce("sum", gradients)

    return mirrored_step_fn(lambda: toy(x)[0, 0], [toy.weights[0].value], all_reduce, 1.0, 1.0)[0]


toy_strategy, toy, _ = replicas_fn(DEVICES, toy_model, keras.optimizers.SGD)
on_each = tf.function(lambda: toy_strategy.run(on_toy_replica), autograph=False)()
lesson.claim(
    np.allclose(on_each.values, [[0.4], [0.2]], atol=1e-5),
    "the sum (3, 4) is clipped to (0.6, 0.8), so every replica gets (0.4, 0.2)",
    needs_corpus=False,
)
print("A row for each replica:", np.squeeze(on_each.values).round(2), sep="\n")

# %% [markdown]
# ### The whole step
#
# Now train the Transformer, with a Keras optimiser. Inside `strategy.run`, `optimizer.apply(gradients, weights)` does the all-reduce itself, and then updates every copy.
# With `global_clipnorm`, it would clip each part *before* that sum, so we do not clip here. ([Project 3](project_3_rnmt_plus.ipynb) solves that.)
#
# `strategy.run` does not divide the batch for you. With $n$ replicas, replica $k$ can take the rows `[k::n]`: for two replicas, the even rows and the odd rows.
# The loss of each token is `ops.sparse_categorical_crossentropy(target, logits, from_logits=True)`.
#
# **Exercise 6** (hard, 25 minutes). Write the step.

# %%
from exercises import distributed_step

# %% [markdown]
# We run your code twice, from the same weights and on the same batches: on one device, and on all of them.
#
# **Predict:** how far apart will the two losses be after 10 steps: exactly 0, less than 0.001, or about 0.1?

# %%
step_fn, part_fn = lesson.use(distributed_step), lesson.use(replica_loss)


def train_on(devices, batches):
    strategy, model, optimizer = replicas_fn(
        devices, new_model, lambda: keras.optimizers.Adam(0.005)
    )
    ids = tf.TensorSpec([None, None], "int32")

    @tf.function(input_signature=[((ids, ids), ids)], autograph=False)
    def step(batch):
        return step_fn(strategy, model, optimizer, part_fn, batch)

    return np.array([step(batch) for batch in batches])


losses = {"one device": train_on(DEVICES[:1], batches[:60])}
losses["several replicas"] = train_on(DEVICES, batches[:60])
gap = np.abs(losses["one device"] - losses["several replicas"])[:10].max()
print(f"The largest difference in the first 10 steps is {gap:.0e}")
lesson.claim(gap < 1e-3, "the two runs agree, up to rounding", needs_corpus=False)
lesson.claim(losses["several replicas"][-10:].mean() < 5.5, "the loss falls below 5.5")
plots.lines(range(len(losses["one device"])), losses, xlabel="step", ylabel="training loss")

# %% [markdown]
# One curve covers the other. They need not be exactly equal, because rounding depends on the order of a sum. Make this test whenever you write distributed code:
# **several replicas must equal one large batch.** Turn dropout off for it.
#
# Two logical devices share the same cores, so do not expect them to be faster. The program for two GPUs is the same.
#
# ## 5. Asynchronous training
#
# A synchronous step is as slow as its slowest replica. The alternative is to keep the weights on a **parameter server**. Each worker fetches them, computes a gradient, and sends it
# back. The server applies it at once. Nobody waits, so this is **asynchronous** training.
#
# ![While one worker computes, three others update the weights](parameter_server.png)
#
# The diagram shows the cost. A's gradient was computed at $w_0$, but it is applied to $w_3$. It is **stale**. With $n$ equally fast workers, each gradient is
# $\tau = n - 1$ updates old:
#
# $$w_{t+1} = w_t - \eta\; \nabla L(w_{t - \tau})$$
#
# Take the loss $w^2 / 2$, whose gradient is $w$, and a rate of 0.5. From $w = 8$, fresh gradients give 4, 2, 1, 0.5. With $\tau = 2$, the first three gradients are all 8, and the
# fourth is 4. That gives 4, 0, −4, −6: far past the minimum.
#
# **Exercise 7** (medium, 15 minutes). We need no cluster to study this, only a list of earlier weights. Write the simulation.

# %%
from exercises import train_with_stale_gradients

# %% [markdown]
# Every run below makes 100 updates on the same batches. We vary the number of workers, at two rates. A run that diverges is drawn at a loss of 10.
#
# **Predict:** 16 workers would need a sixteenth of the time. What happens to the loss? Does staleness matter more at a low rate, or at a high one?

# %%
stale_fn = lesson.use(train_with_stale_gradients, eager=True)


def stale_loss(rate, workers):
    def update(weights, gradient):
        return weights - rate * gradient

    weights = stale_fn(untrained, small_batches[:100], gradient_at, update, workers - 1)
    return np.fmin(loss_at(weights), 10)  # a run that diverges is drawn at 10


WORKERS = lesson.scaled([1, 4, 16], [1, 4])
by_rate = {f"rate {rate}": [stale_loss(rate, n) for n in WORKERS] for rate in [0.3, 0.03]}
fast, slow = by_rate.values()
lesson.claim(fast[-1] > fast[0] + 0.5, "at the high rate, 16 workers raise the loss by over 0.5")
lesson.claim(slow[-1] - slow[0] < (fast[-1] - fast[0]) / 2, "at the low rate, they cost much less")
lesson.claim(fast[0] < min(slow), "the best run has the high rate and fresh gradients")
plots.lines(WORKERS, by_rate, xlabel="workers", ylabel="final validation loss", xscale="log")

# %% [markdown]
# A stale gradient does harm because the weights have moved since it was computed. They have taken $\tau$ steps, each in proportion to the rate. So more asynchronous workers need a *lower*
# rate, and lose part of the speed that they gained. More synchronous replicas allow a *higher* one.
#
# ### Your turn
#
# Find the limit of the linear scaling rule: in section 3, add the plans `(10, 0.4)` and `(20, 0.8)` to a copy of that section's plot. Then, in section 4, give `distributed_step` a `part_of_loss` that
# divides by the replica's own tokens. Does the test notice?
#
# ## 6. Dividing the model
#
# So far, each device has held the whole model. In **model parallelism**, each holds a part, such as one layer. This is necessary when a model is too large for one device.
# GNMT used it to compute each replica's gradient faster (Wu et al. 2016, section 3.3).
#
# How can that be faster, if each layer must wait for the one below? In a stack of LSTMs, layer 2 needs only layer 1's output for the *same* token. So it can start while layer 1 reads the next token:
#
# ![Seven tokens pass through four devices](pipeline.png)
#
# The diagram shows a **pipeline**. With 4 layers and 7 tokens, it takes 10 time steps instead of 28. It explains two choices in lesson 8:
#
# - **Only the bottom encoder layer is bidirectional.** A layer above a bidirectional one cannot start until both directions have read the whole sentence.
# - **The bottom decoder layer makes the attention's query.** If the top layer made it, the bottom one could not start the next token until all the layers had finished.
#
# RNMT+ used only data parallelism, so it could make every encoder layer bidirectional.
#
# ## 7. At full scale
#
# GNMT trained about ten replicas asynchronously, each on eight GPUs. Two years later, Chen et al. (2018) trained synchronously, and measured the gain on WMT'14 English→French:
#
# | | RNMT+ | Transformer big |
# |:---|---:|---:|
# | GPUs | 32 | 16 |
# | Batch | 4,096 pairs | 65,536 tokens |
# | BLEU, synchronous | 41.00 | 40.73 |
# | BLEU, asynchronous | 39.68 | unstable |
#
# RNMT+ loses 1.3 BLEU, about twice as much as without label smoothing (0.7) or without multi-head attention (0.6). Note that two things change at once. An asynchronous update is stale, and it
# also comes from only one worker's batch.
#
# Here is that experiment in our stored runs, after four epochs of Multi30k English→German. The asynchronous runs have two workers and a parameter server.

# %%
evidence.ablations("rnmt-plus", "transformer", only=("async",))

# %% [markdown]
# With two workers, a gradient is only about one update old. Yet the models lose 2 to 3 BLEU. Each ran once, at the synchronous run's learning rate, and a lower rate might suit them better.
#
# ### The same from the command line
#
# `seq2seq train` does what you wrote here. It uses all the GPUs that it finds, and `seq2seq doctor` lists them.
#
# | To do this | Add |
# |:---|:---|
# | Choose the number of replicas. The batch is divided among them | `--replicas 2` |
# | Measure the batch in tokens | `--set batch_tokens=4096` |
# | Let the rate and the warm-up follow the batch | `--set linear_scaling=true` |
# | Use less memory | `--set accumulate=4`, and then `--set recompute=true` |
# | Use several machines | `--strategy multi-worker`, or `--strategy async` |
#
# ## 8. Questions
#
# **1.** Each of 8 replicas takes the mean loss of its own equal part, and the gradients are summed. What has happened to
# the learning rate under SGD? Why might you never notice under Adam?
#
# <details><summary>Answer</summary>
#
# The gradient is 8 times too large, which is the same as 8 times the rate. Adam divides a constant factor away, so its steps look right. But a
# clipping limit or an L2 penalty now has a different effect than on one device.
#
# </details>
#
# **2.** Two replicas have the gradients $(10, 0)$ and $(-9, 1)$, and the limit on the norm is 1. Which way is the step if you
# clip after the sum? And before?
#
# <details><summary>Answer</summary>
#
# After: the sum is $(1, 1)$, which is clipped to $(0.71, 0.71)$. Before: $(1, 0) + (-0.99, 0.11) = (0.01, 0.11)$, which has another direction
# and another length. Keras's `global_clipnorm` clips before the sum, so do not use it with several replicas.
#
# </details>
#
# **3.** Name a layer for which accumulation does *not* give the gradient of the large batch.
#
# <details><summary>Answer</summary>
#
# Batch normalisation. It uses the mean and variance of the micro-batch, so a sentence's loss depends on the other
# sentences in its part. Layer normalisation has no such problem.
#
# </details>
#
# **4.** To make a run repeatable, you give every replica the same dropout seed. What have you lost?
#
# <details><summary>Answer</summary>
#
# Row $i$ of every part gets the same mask, so the batch holds fewer different masks than one large batch would. Compute
# the seed from the run's seed, the step *and* the replica's number.
#
# </details>
#
# **5.** An all-reduce sends about as many numbers as the model has weights, whatever the batch. Why does accumulation help
# when the network between machines is slow?
#
# <details><summary>Answer</summary>
#
# Each replica can add up several micro-batches, and communicate only once. The cost of one all-reduce is then shared
# among more sentences.
#
# </details>
#
# ## Read next
#
# - Goyal et al. (2017), [Accurate, Large Minibatch SGD](https://arxiv.org/abs/1706.02677): linear scaling, warm-up, and a list of common mistakes.
# - Ott et al. (2018), [Scaling Neural Machine Translation](https://arxiv.org/abs/1806.00187): accumulation and 16-bit arithmetic.
# - Liu et al. (2019), [RoBERTa](https://arxiv.org/abs/1907.11692): section 3.1, for $\beta_2$.
# - Chen et al. (2016), [Training Deep Nets with Sublinear Memory Cost](https://arxiv.org/abs/1604.06174): recomputation.
# - Wu et al. (2016), [Google's Neural Machine Translation System](https://arxiv.org/abs/1609.08144): section 3.3.
# - A loop for `MirroredStrategy` that also clips: [papers/training_loop.py](papers/training_loop.py). If you plan to do project 3, read it afterwards.
#
# In [project 3](project_3_rnmt_plus.ipynb) you write GNMT, turn it into RNMT+, and train it on two replicas. In lesson 16 you choose the languages and the question.

# %%
lesson.progress()
