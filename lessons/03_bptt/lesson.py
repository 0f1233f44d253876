# %% [markdown]
# # Lesson 3: Backpropagation through time
#
# A network learns that an early word matters only if the gradient gets back to that word. In this lesson you compute
# that gradient yourself, and use it to train a network that writes English. You will see the gradient shrink to nothing or grow without limit.
#
# **Goals.** By the end you can
#
# - write the forward and backward passes of a recurrent network, and train it with no automatic gradients;
# - explain why gradients vanish or explode over many steps, and measure it;
# - clip a gradient, and say which problem that solves;
# - say what an LSTM's forget gate does for learning.
#
# **Before you start.** You need the chain rule, and the RNN, the LSTM and the cross-entropy loss of lesson 2, but none of
# the code that you wrote there. The lesson takes about two hours, without its optional section.
#
# **Run time.** About 1 minute. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from seq2seq import plots
from seq2seq.course import start

DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
lesson = start("03_bptt", DATA, edition=2)

# %% [markdown]
# ## 1. An easy task that an RNN cannot learn
#
# An encoder must remember the first word of a sentence until the decoder needs it. Here is that problem alone, on synthetic
# data. The network reads one of eight letters, and then some random digits. At the end it must say what the letter was. The number of
# digits is the **gap**.
#
# ```
# gap 4     C7031 → C
# gap 40    F5820917364402958176630294815570263948172 → F
# ```
#
# We use Keras's plain RNN with 32 units, which is more than enough for one letter. Every batch is new, so the network cannot memorise the answers.
# `lesson.remember(f, ...)` calls `f(...)` and stores the result, so the cell is slow only the first time.
#
# **Predict:** the long gap is ten times the short one. What accuracy will each reach in 300 training steps?


# %%
def memory_task(count, gap):
    """Sequences [count, 1 + gap], and their letters. Ids 0 to 7 are letters, and 8 to 17 digits."""
    rng = np.random.default_rng(seed=0)
    letters = rng.integers(8, size=count)
    return np.column_stack([letters, rng.integers(8, 18, size=(count, gap))]), letters


def memory_model(make_rnn):
    keras.utils.set_random_seed(0)
    embedding = layers.Embedding(18, 16, keras.initializers.RandomNormal(stddev=1.0))
    return keras.Sequential([keras.Input([None]), embedding, make_rnn(32), layers.Dense(8)])


def learn_to_remember(make_rnn, gap):
    """The accuracy in each 20 steps of training."""
    model = memory_model(make_rnn)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.01, global_clipnorm=1.0), loss, metrics=["accuracy"])
    data = tf.data.Dataset.from_tensor_slices(memory_task(20_000, gap)).batch(64).repeat()
    log = model.fit(data, epochs=15, steps_per_epoch=lesson.scaled(20, 1), shuffle=False, verbose=0)
    return log.history["accuracy"]


accuracy = {
    f"plain RNN, gap {gap}": lesson.remember(learn_to_remember, layers.SimpleRNN, gap)
    for gap in [4, 40]
}
lesson.claim(accuracy["plain RNN, gap 4"][-1] > 0.95, "it learns the gap of 4", needs_corpus=False)
lesson.claim(accuracy["plain RNN, gap 40"][-1] < 0.5, "it fails at 40", needs_corpus=False)
plots.lines(range(20, 301, 20), accuracy, xlabel="training step", ylabel="accuracy", ylim=0)

# %% [markdown]
# With the long gap, it stays near guessing, which gets 1 in 8. Weights that solve the task do exist: a few units could store the letter
# and ignore all the digits. The problem is to *find* those weights, so we must look at the gradient.
#
# ## 2. The gradient of an RNN
#
# Draw the RNN once for each step. This is called **unrolling**. The result is an ordinary deep network, with one layer for each
# token. Only one thing is special: all the layers share the same weights.
#
# ![A recurrent network unrolled over three steps, each with the same W and U](unrolled.png)
#
# $$a_t = x_t W + h_{t-1} U \qquad h_t = \tanh(a_t) \qquad L = L_1 + \dots + L_T$$
#
# (We leave out the bias.) The chain rule on this unrolled network is called **backpropagation through time** (BPTT).
#
# **Exercise 1** (easy, 10 minutes). Write the forward pass. Keep every state, because the backward pass needs them all. Use plain
# NumPy, since we will compute the gradients ourselves. If you are stuck, run `lesson.hint(rnn_forward)` in a new cell.

# %%
from exercises import rnn_forward

# %% [markdown]
# ### One step back
#
# Suppose that we know $g_t = \partial L / \partial h_t$, the gradient of the loss for the state $h_t$. The slope of
# $\tanh$ at $a_t$ is $1 - h_t^2$. So the gradient for $a_t$ is
#
# $$\delta_t = g_t \odot (1 - h_t^2),$$
#
# where $\odot$ multiplies element by element. Next come two matrix products, and one rule covers both.
# If $a = p\,M$, then $a_j = \sum_i p_i M_{ij}$. A change in $M_{ij}$ moves $a_j$ by $p_i$ times as much, and a change in $p_i$
# moves each $a_j$ by $M_{ij}$ times as much. With $\delta$ as the gradient for $a$:
#
# $$\frac{\partial L}{\partial M} = p^\top \delta \qquad\qquad \frac{\partial L}{\partial p} = \delta\, M^\top$$
#
# In a batch, $p$ and $\delta$ have one row for each sentence. The product $p^\top \delta$ sums over those rows, so it adds up the
# sentences' gradients for you.
#
# **Exercise 2** (medium, 10 minutes). Apply that rule to the two products in $a_t$. In NumPy, $M^\top$ is `M.T`.

# %%
from exercises import rnn_step_backward

# %% [markdown]
# ### All the steps
#
# When a value affects the loss along several paths, its gradient is the **sum** over the paths. That happens twice here.
#
# A **state** is used by its own step's loss, which gives it a **direct** gradient $d_t$. It is also used by the next step.
# So we must work from the end to the beginning:
#
# $$g_t = d_t + \delta_{t+1} U^\top$$
#
# A **weight** is used by every step, so each step adds its share:
#
# $$\frac{\partial L}{\partial W} = \sum_t x_t^\top \delta_t \qquad\qquad
# \frac{\partial L}{\partial U} = \sum_t h_{t-1}^\top \delta_t$$
#
# ![The gradient flows from right to left, and each step adds its share to the weights' gradients](backwards.png)
#
# Here is a network with one unit, $W = 1$ and $U = 0.5$. It reads $x_1 = 1$ and $x_2 = 0$, so $h_1 = \tanh(1) = 0.76$ and
# $h_2 = \tanh(0.38) = 0.36$. Let the loss be $L = h_2$, so that $d_2 = 1$ and $d_1 = 0$.
#
# | $t$ | $g_t$ | $1 - h_t^2$ | $\delta_t$ | share of $W$: $x_t \delta_t$ | share of $U$: $h_{t-1} \delta_t$ |
# |--:|--:|--:|--:|--:|--:|
# | 2 | 1 | 0.87 | 0.87 | 0 | 0.66 |
# | 1 | 0 + 0.87 × 0.5 ≈ 0.43 | 0.42 | 0.18 | 0.18 | 0 |
# | sum | | | | **0.18** | **0.66** |
#
# **Exercise 3** (hard, 20 minutes). Write the loop. Return every $g_t$ too, because we will look at them. The code counts
# its steps from 0, so follow the docstring for the indices.

# %%
from exercises import bptt

# %% [markdown]
# ## 3. A whole model, on real text
#
# A **language model** predicts the next token of a text. It is lesson 2's decoder without a source. Ours reads English captions, one
# character at a time, so that the sequences are long.
#
# ![The model reads "dog" and predicts "ogs"](language_model.png)
#
# Each character is a **one-hot** vector: all zeros, with a 1 at the character's id. `np.eye(size)[ids]` makes these vectors. A third matrix
# turns each state into logits, $z_t = h_t V$, and the softmax turns those into probabilities $p_t$. With $y_t$ as the one-hot correct character,
# the mean loss of $N$ predictions has a very simple gradient:
#
# $$L = -\frac{1}{N} \sum y_t \cdot \log p_t \qquad\qquad \frac{\partial L}{\partial z_t} = \frac{p_t - y_t}{N}$$
#
# For example, take one prediction $p = [0.7, 0.2, 0.1]$, where the second character is correct. The gradient is $[0.7, -0.8, 0.1]$. An update goes
# against the gradient, so it raises the correct logit and lowers the others. Next, use the rule for matrix products on $z_t = h_t V$. It gives each step's
# share of the gradient for $V$, and also the direct gradients $d_t$ that your `bptt` needs.
#
# **Exercise 4** (hard, 25 minutes). Put the parts together. `np.asarray(ops.log_softmax(logits))` gives $\log p$ without overflow.
# Before a product such as `h.T @ dz`, reshape both arrays so that batch and time are one axis.

# %%
from exercises import language_model_gradients

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution. We join all the English captions into one text.
# A batch is 32 random pieces of it, with 41 characters each. $U$ starts as an **orthogonal** matrix, which changes a vector's direction but not its length.

# %%
forward_fn, step_backward_fn = lesson.use(rnn_forward), lesson.use(rnn_step_backward)
bptt_fn, model_fn = lesson.use(bptt), lesson.use(language_model_gradients)

all_captions = " ".join(pair.target for pair in lesson.corpus().train).lower()
ALPHABET, text_ids = np.unique(list(all_captions), return_inverse=True)
generator = np.random.default_rng(seed=0)
starts = generator.integers(len(text_ids) - 41, size=(lesson.scaled(1500, 5), 32, 1))
text_batches = list(text_ids[starts + np.arange(41)])  # each is [32, 41]
print("\nOne row of a batch:", "".join(ALPHABET[text_batches[0][0]]))


def new_weights(gain=1.0, units=96):
    rng = np.random.default_rng(seed=0)
    W = rng.normal(0, 0.5, (len(ALPHABET), units))
    U = gain * np.linalg.qr(rng.normal(size=(units, units)))[0]  # orthogonal, times `gain`
    V = rng.normal(0, 0.05, (units, len(ALPHABET)))
    return [W, U, V]


def backward_fn(direct, x, states, U):
    return [np.asarray(each) for each in bptt_fn(step_backward_fn, direct, x, states, U)]


def gradients_fn(weights, ids):
    return model_fn(weights, ids, forward_fn, backward_fn)


# %% [markdown]
# A wrong gradient often still trains, only worse. So always test one that you wrote by hand. A **gradient check** moves one weight a little in each direction,
# and measures the slope of the loss: $\big(L(w + \epsilon) - L(w - \epsilon)\big) / 2\epsilon$. It needs no backward pass, so it is an independent test.


# %%
def loss_after_moving(change):
    W, U, V = new_weights()
    U[0, 0] += change
    return float(gradients_fn([W, U, V], text_batches[0])[0])


measured_slope = (loss_after_moving(0.01) - loss_after_moving(-0.01)) / 0.02
computed_slope = float(gradients_fn(new_weights(), text_batches[0])[1][1][0, 0])
print(f"The gradient for U[0, 0]: measured {measured_slope:.5f}, by BPTT {computed_slope:.5f}")
lesson.claim(abs(measured_slope - computed_slope) < 2e-5, "they agree", needs_corpus=False)

# %% [markdown]
# ## 4. Vanishing and exploding gradients
#
# Why did the gradient not teach the long gap of section 1? Follow it back from the last step. Each step multiplies it by the slopes of
# $\tanh$, and then by $U^\top$. In the table of section 2, one step reduced it from 1 to 0.43.
#
# If each step multiplies the gradient's length by about $\lambda$, then $k$ steps multiply it by $\lambda^k$. $0.7^{40}$ is less than a
# millionth: the gradient **vanishes**. $1.3^{40}$ is over 36,000: it **explodes**.
#
# Let us measure the gradient at each step. We give only the last state a direct gradient, and plot the length of each $g_t$. Our $U$ multiplies the
# length of every vector by exactly one number, the **gain**.
#
# **Predict:** on a logarithmic axis, what shape will the curves have? Will a gain of 1 keep the curve level?


# %%
def gradient_at_each_state(gain):
    W, U, _ = new_weights(gain)
    x = np.eye(len(ALPHABET))[text_batches[0]]  # [batch, time, alphabet]
    direct = np.zeros((32, 41, len(U)))
    direct[:, -1] = 1
    _, _, reaching = backward_fn(direct, x, forward_fn(x, W, U), U)
    lengths = np.linalg.norm(reaching, axis=(0, 2))  # [time]
    return lengths / lengths[-1]


by_gain = {f"gain {gain}": gradient_at_each_state(gain) for gain in [4, 1, 0.5]}
lesson.claim(by_gain["gain 1"][0] < 0.01, "with a gain of 1, under 1% arrives", needs_corpus=False)
lesson.claim(by_gain["gain 4"][0] > 100, "with 4, it grows over 100 times", needs_corpus=False)
plots.lines(range(41), by_gain, xlabel="step", ylabel="gradient ÷ the last step's", yscale="log")

# %% [markdown]
# Read the plot from right to left, as the gradient travels. A straight line on this axis means exponential change. Even a gain of 1
# makes the gradient vanish, because the slope of $\tanh$ is at most 1, and usually less.
#
# Notice *what* has vanished. A weight's gradient is a sum with one share for each step. The last steps' shares are still large, so the
# sum looks normal. But in section 1, those steps read only digits. The share that could teach the network to store the letter is tiny beside
# them. A larger learning rate does not help, because it multiplies all the shares equally.
#
# ## 5. Clipping, and the training loop
#
# An exploding gradient is the easier problem. Take the smallest RNN, with one weight $u$ and no $\tanh$. Its state starts at 1 and is
# multiplied by $u$ twenty times. We want it to end at 2, so the loss is $\tfrac12 (u^{20} - 2)^2$.
#
# ![The loss is almost flat, and then rises very steeply](cliff.png)
#
# A learning rate of 0.05 suits the flat part, where it moves $u$ by 0.03. On the steep part, the same rate moves $u$ by more than 11. One such update
# destroys everything that the network has learned.
#
# The gradient's direction is still useful on the steep part. Only its length is wrong. **Gradient clipping** limits the length to a number
# $\theta$ (Pascanu et al. 2013):
#
# $$g \leftarrow g \cdot \frac{\theta}{\max(\lVert g \rVert, \theta)}$$
#
# Here $g$ is the gradient of *all* the weights, joined into one vector. Its length $\lVert g \rVert$ is called the **global norm**. For example,
# two gradients $[3, 0]$ and $[4]$ have the global norm $\sqrt{9 + 0 + 16} = 5$. With $\theta = 1$, they become $[0.6, 0]$ and $[0.8]$.
#
# **Exercise 5** (easy, 10 minutes). Write it. This is what `global_clipnorm` does in a Keras optimiser. Its arguments are tensors, so use `ops`.

# %%
from exercises import clip_by_global_norm

# %% [markdown]
# The last part is the optimiser. **Gradient descent** subtracts the gradient, times the learning rate, from each weight. We lower the rate
# during training. With four batches and a `learning_rate` of 2, the steps use the rates 2, 1.5, 1 and 0.5.
#
# **Exercise 6** (medium, 15 minutes). Write the training loop.

# %%
from exercises import train_by_hand

# %% [markdown]
# Every part of this training is now your code. We try several learning rates for 150 steps each, with and without clipping.
#
# **Predict:** will clipping change the result at a small learning rate? And at a large one?

# %%
clip_fn, train_fn = lesson.use(clip_by_global_norm), lesson.use(train_by_hand)


def train_for(steps, learning_rate, max_norm):
    def clip(gradients):
        tensors = [tf.constant(np.float32(gradient)) for gradient in gradients]
        return [np.asarray(gradient) for gradient in clip_fn(tensors, max_norm)]

    return train_fn(new_weights(), text_batches[:steps], gradients_fn, clip, learning_rate)


RATES = [0.5, 1, 2, 4]
final_losses = {
    name: [np.mean(train_for(150, rate, max_norm)[1][-10:]) for rate in RATES]
    for name, max_norm in {"not clipped": 1e9, "clipped at 0.5": 0.5}.items()
}
lesson.claim(
    abs(final_losses["not clipped"][0] - final_losses["clipped at 0.5"][0]) < 0.1,
    "at the smallest rate, clipping hardly matters",
)
lesson.claim(
    final_losses["not clipped"][-1] > final_losses["clipped at 0.5"][-1] + 0.5,
    "at the largest rate, the loss is much lower with clipping",
)
lesson.claim(
    min(final_losses["clipped at 0.5"]) < min(final_losses["not clipped"]) - 0.05,
    "the best rate with clipping beats the best rate without",
)
plots.lines(RATES, final_losses, xlabel="learning rate", ylabel="final loss", xscale="log")

# %% [markdown]
# At a small rate, clipping hardly matters. At a large rate, training without clipping fails: one long update leads to a place with a still larger
# gradient. With clipping, no update is longer than the rate times $\theta$, so a large rate is safe, and it learns faster.
#
# Now we train on all the batches, and let the model write. It draws each character at random from its own prediction, and then reads that character.
# (Doubling the logits makes likely characters more likely still.)
#
# **Predict:** the model has never been told what a word is. Will it write real words? Real sentences?

# %%
trained_weights, train_losses = train_for(1500, learning_rate=4, max_norm=0.5)
print(f"The loss fell from {train_losses[0]:.2f} to {np.mean(train_losses[-50:]):.2f}.\n")


def write_text(length):
    W, U, V = trained_weights
    ids = list(np.searchsorted(ALPHABET, list(". ")))  # the end of an earlier caption
    for _ in range(length):
        h = forward_fn(np.eye(len(ALPHABET))[[ids[-40:]]], W, U)[0, -1]
        odds = np.exp(2 * (h @ V))
        ids.append(generator.choice(len(ALPHABET), p=odds / odds.sum()))
    return "".join(ALPHABET[ids[2:]])


written_text = write_text(400)
print(written_text.replace(". ", ".\n"))
lesson.claim(
    np.isin(written_text.split(), list(set(all_captions.split()))).mean() > 0.75,
    "over three quarters of its words occur in the captions",
)

# %% [markdown]
# Your gradients have taught it spelling, and which words go together. But a sentence soon loses its sense, because the model remembers only
# a little of what it has written. Clipping cannot help with a gradient that vanishes. That needs a different network.
#
# ## 6. Why the LSTM remembers
#
# Recall the LSTM's cell state from lesson 2: $c_t = \sigma(f) \odot c_{t-1} + \text{new content}$. On the direct path from $c_t$ back to $c_{t-1}$, the
# gradient meets no matrix and no $\tanh$. It is only multiplied by the forget gate $\sigma(f)$:
#
# ![The factors that a gradient meets in a plain RNN, and along an LSTM's cell state](two_paths.png)
#
# The gradient along the cell state is still a product of many factors. But each unit has its own factor, which is never above 1, and which can be very close to 1.
# Before training, the gate is about $\sigma(\text{bias})$:
#
# | Forget bias | Gate | Gate$^{40}$ |
# |--:|--:|--:|
# | 0 | 0.50 | $10^{-12}$ |
# | 1, Keras's default | 0.73 | $4 \times 10^{-6}$ |
# | 4 | 0.98 | 0.48 |
#
# We return to the task of section 1, with the gap of 40. For untrained models, we ask the gradient tape how much gradient reaches the input of each step.
#
# **Predict:** put the plain RNN and the three LSTMs in order. Is every LSTM better than the plain RNN?


# %%
def lstm_with(forget_bias):
    def make_lstm(units):
        bias = np.repeat([0.0, forget_bias, 0.0, 0.0], units)  # the blocks i, f, g, o
        initializer = keras.initializers.Constant(bias)
        return layers.LSTM(units, bias_initializer=initializer, unit_forget_bias=False)

    return make_lstm


def gradient_at_each_input(make_rnn):
    embedding, rnn, to_logits = memory_model(make_rnn).layers
    ids, letters = memory_task(64, 40)
    with tf.GradientTape() as tape:
        x = embedding(ids)  # [batch, time, features]
        loss = ops.sparse_categorical_crossentropy(letters, to_logits(rnn(x)), from_logits=True)
    lengths = np.linalg.norm(np.asarray(tape.gradient(loss, x), float), axis=(0, 2))  # [time]
    return lengths / lengths[-1]


RNNS = {"plain RNN": layers.SimpleRNN} | {f"LSTM, bias {b}": lstm_with(b) for b in [0, 1, 4]}
by_rnn = {name: lesson.remember(gradient_at_each_input, RNNS[name]) for name in RNNS}
lesson.claim(
    max(by_rnn["plain RNN"][0], by_rnn["LSTM, bias 0"][0]) < 1e-3,
    "under 0.1% arrives in the plain RNN, and in the LSTM with a bias of 0",
    needs_corpus=False,
)
lesson.claim(by_rnn["LSTM, bias 4"][0] > 0.1, "with a bias of 4, over 10% does", needs_corpus=False)
plots.lines(range(41), by_rnn, xlabel="step", ylabel="gradient ÷ the last step's", yscale="log")

# %% [markdown]
# With its forget gates half closed, an LSTM loses the gradient too. Its advantage is that the gates *can* be open. The bias decides whether they are
# open when training starts. (The tape counts every path, and the gates vary with the input, so the curves do not follow the table exactly.)
#
# If this explains the failure in section 1, then the LSTM with the level curve should learn the long gap.

# %%
accuracy["LSTM, bias 4, gap 40"] = lesson.remember(learn_to_remember, lstm_with(4), 40)
lesson.claim(accuracy["LSTM, bias 4, gap 40"][-1] > 0.95, "it learns it", needs_corpus=False)
plots.lines(range(20, 301, 20), accuracy, xlabel="training step", ylabel="accuracy", ylim=0)

# %% [markdown]
# ### Your turn
#
# Train with `lstm_with(1)` and `lstm_with(0)`. Does the plot of the gradients predict which one learns sooner? Then find the longest
# gap that the plain RNN learns. Before you trust the answer, change the seed in `memory_model`.
#
# ## 7. Optional: truncated BPTT
#
# Your `bptt` needs every state of the forward pass. That is fine for a sentence, but a whole book would not fit in RAM. **Truncated** BPTT cuts
# the sequence into **windows**. The state passes forward over each cut, but the gradient does not pass back. So a window's states can be
# deleted as soon as its gradient is known.
#
# **Exercise 7** (optional, medium, 15 minutes). Unroll a network with such cuts. This time the tape does the backward pass.
# `ops.stop_gradient(x)` returns the same values as `x`, but no gradient passes back through it.

# %%
from exercises import truncated_unroll

# %% [markdown]
# We run the trained language model through your loop, and ask how much each character affects the last state.
#
# **Predict:** with 41 steps and windows of 14, which steps get a gradient?

# %%
unroll_fn = lesson.use(truncated_unroll)


def gradient_with_windows(window):
    W, U, _ = (tf.constant(np.float32(matrix)) for matrix in trained_weights)
    x = tf.one_hot(text_batches[0], len(ALPHABET))
    with tf.GradientTape() as tape:
        tape.watch(x)  # `x` is not a weight, so the tape must be told to follow it
        first = ops.zeros((32, len(U)))
        last = unroll_fn(lambda x_t, h: ops.tanh(x_t @ W + h @ U), first, x, window)[:, -1]
    return np.linalg.norm(tape.gradient(last, x), axis=(0, 2))


print("Steps with a gradient:", *np.flatnonzero(gradient_with_windows(14)))
lesson.claim(not gradient_with_windows(14)[:28].any(), "none before step 28", needs_corpus=False)

# %% [markdown]
# Steps before the last cut get exactly nothing, even in an LSTM with open gates. So the window must be longer than the gaps that you want the model to learn.
#
# ## 8. At full scale
#
# Hochreiter and Schmidhuber (1997) designed the LSTM from this same analysis. Their cell had no forget gate, so its factor was
# exactly 1. On synthetic tasks like ours, it learned gaps of over 1,000 steps.
#
# Gates do not prevent exploding gradients, because the gradient also has paths through $h$ and $U$. So large translators use gates and clipping together:
#
# | System | Cell | Global norm clipped at |
# |:---|:---|---:|
# | Sutskever et al. (2014) | LSTM | 5 |
# | Bahdanau et al. (2015) | GRU | 1 |
# | Google's GNMT (Wu et al. 2016) | LSTM | 5 |
#
# In a translator, the gap is the number of steps between reading a word and writing its translation. By reading the source backwards,
# Sutskever et al. made that gap short for the first words. Their BLEU rose from 26.2 to 30.6 (their table 1).
#
# ## 9. Questions
#
# **1.** Why not solve vanishing by choosing the gain, somewhere between 1 and 4, that keeps the gradient level?
#
# <details><summary>Answer</summary>
#
# It helps at the start, and careful initialisation does exactly that. But the slopes of $\tanh$ depend on the input, and $U$ changes with every
# update, so the balance does not last. It is also only an average: some directions grow while others shrink. A gate can be set for each unit and each step.
#
# </details>
#
# **2.** The gradient is $(30, 0.4)$, from two tensors of one number each, and $\theta = 1$. What does clipping
# by the global norm give? And clipping each tensor separately?
#
# <details><summary>Answer</summary>
#
# About $(1, 0.013)$, in the same direction as before. Clipping separately gives $(1, 0.4)$, so the second weight's share of the update is 30 times as large.
#
# </details>
#
# **3.** You change your loss from a mean over tokens to a sum over each sentence. What must happen to $\theta$?
#
# <details><summary>Answer</summary>
#
# The gradient is multiplied by the average length of a sentence, so $\theta$ must be too. A threshold from a paper means
# something only together with that paper's loss.
#
# </details>
#
# **4.** (For the optional section on truncation.) Why is truncation a bad idea for an encoder–decoder?
#
# <details><summary>Answer</summary>
#
# The encoder has no loss of its own. All of its gradient comes from the decoder, through the final state. Source
# words before the last cut would get none, and a cut between the two halves would leave the encoder untrained.
#
# </details>
#
# **5.** One entry of the gradient is NaN ("not a number"). Does clipping save the model?
#
# <details><summary>Answer</summary>
#
# No. The norm is NaN, so the factor is NaN, and then so is *every* entry. Such a step must be skipped, as lesson 14 shows.
#
# </details>
#
# ## Read next
#
# - Pascanu, Mikolov and Bengio (2013), [On the difficulty of training recurrent neural networks](https://arxiv.org/abs/1211.5063): exploding gradients, and clipping.
# - Bengio, Simard and Frasconi (1994), [Learning long-term dependencies with gradient descent is difficult](https://doi.org/10.1109/72.279181).
# - Jozefowicz, Zaremba and Sutskever (2015), [An Empirical Exploration of Recurrent Network Architectures](https://proceedings.mlr.press/v37/jozefowicz15.html): on the forget gate's bias.
#
# Gates help a gradient to travel far. Lesson 4 shortens the distance instead, to one step from every target word to every source word.

# %%
lesson.progress()
