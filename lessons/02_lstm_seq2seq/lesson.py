# %% [markdown]
# # Lesson 2: An LSTM that translates
#
# Read the whole sentence, then say it in the other language. In 2014 it was a surprise that two
# recurrent networks could learn to do this, with no grammar and no dictionary. In this lesson you build
# that model, from matrix products up to a complete Keras model. You train it on real text, and find its weakness.
#
# **Goals.** By the end you can
#
# - compute one step of an LSTM, and say what each gate is for;
# - write a Keras layer with its own weights, and a Keras model with an encoder and a decoder;
# - train it with teacher forcing, a masked loss and a gradient tape;
# - show what the model has learned about words, and what it forgets about sentences.
#
# **Before you start.** You need ids, padding masks and the shifted decoder input (lesson 1), but none of
# the code that you wrote there. You should know what a gradient is, and how to write a Python class.
# The lesson takes about two hours, without its optional section.
#
# **Run time.** Under 3 minutes on two cores. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from seq2seq import plots
from seq2seq.course import start, toolkit
from seq2seq.data.tokenizers import train_tokenizer

DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
lesson = start("02_lstm_seq2seq", DATA, edition=2)

# %% [markdown]
# ## 1. Word for word is not translation
#
# Do we need a network at all? Here is a small French dictionary. We look up one word at a time.

# %%
dictionary = {"le": "the", "la": "the", "chien": "dog", "noir": "black", "fille": "girl"}
dictionary |= {"mange": "eats", "une": "a", "pomme": "apple", "de": "of", "terre": "earth"}
dictionary |= {"ne": "not", "pas": "step", "dort": "sleeps"}

for french, english in [
    ("le chien noir dort", "the black dog sleeps"),
    ("la fille mange une pomme de terre", "the girl eats a potato"),
    ("le chien ne mange pas", "the dog does not eat"),
]:
    print(f"{french:36}{' '.join(map(dictionary.get, french.split())):36}should be: {english}")

# %% [markdown]
# Every entry of the dictionary is correct, and every translation is wrong. A larger dictionary would not help:
#
# - **The order differs.** French puts most adjectives after the noun.
# - **A word's meaning depends on its neighbours.** *Pomme* is "apple", but *pomme de terre* is "potato".
# - **The number of words differs.** *Ne ... pas* together mean "not", and English adds "does".
#
# We need a model that reads everything before it writes anything, and then writes as many words as it needs.
#
# ## 2. The encoder–decoder
#
# ![An encoder reads the source; its final state starts the decoder](encoder_decoder.png)
#
# The diagram translates *vin rouge* into "red wine". The source is backwards on purpose (see below).
# The "h and c" are the two parts of an LSTM's state (section 3).
#
# **Embeddings.** An id is only a label: token 41 is not "more" than token 17. So each id selects one row of
# a matrix, $x_t = E[\text{id}_t]$. This row is the token's **embedding**. The rows start random, and are
# learned like any other weight.
#
# **The encoder** is a **recurrent neural network** (RNN). It keeps a vector, its **state** $h$, and updates
# it after every token. It uses the same weights $W$, $U$ and $b$ at every step, so it can read a sentence of
# any length. The simplest update is
#
# $$h_t = \tanh(x_t W + b + h_{t-1} U).$$
#
# Our encoder reads the source **backwards**, as in the 2014 paper. The first source words are then the
# last that it reads, so they are still fresh when the decoder starts to write.
#
# **The decoder** is a second RNN, which *starts from the encoder's final state*. At each step it reads the
# previous target token and updates its state. A linear layer turns that state into one score for every
# token of the vocabulary. These scores are called **logits**. The **softmax** function turns logits $z$
# into probabilities:
#
# $$p_k = \frac{e^{z_k}}{\sum_j e^{z_j}}, \qquad \text{for example } [2, 1, 0] \rightarrow [0.67, 0.24, 0.09].$$
#
# ## 3. The LSTM
#
# The simple update rewrites the whole state at every step, so early words are soon lost. (Lesson 3
# measures how soon.)
#
# The **long short-term memory** (LSTM) adds a second vector to the state, the **cell state** $c$. It stays
# as it is unless the network decides to change it. The changes are controlled by **gates**. A gate is a
# vector of numbers between 0 and 1, made by the sigmoid $\sigma(z) = 1 / (1 + e^{-z})$. Multiplying by
# a gate, element by element ($\odot$), lets through a part of each number.
#
# ![The cell state runs along the top; three gates control what is kept, written and shown](lstm_cell.png)
#
# $$
# \begin{aligned}
# [\,i, f, g, o\,] &= x_t W + b + h_{t-1} U && \text{one long vector, cut into four blocks} \\
# c_t &= \sigma(f) \odot c_{t-1} + \sigma(i) \odot \tanh(g) && \text{keep some of the old, add some of the new} \\
# h_t &= \sigma(o) \odot \tanh(c_t) && \text{show some of the result}
# \end{aligned}
# $$
#
# The length of $h$ and $c$ is the number of **units**. Here is one step of an LSTM with a single unit. Its
# old cell state is $c_{t-1} = 1$, and the first equation has given $[i, f, g, o] = [0, 2, -1, 1]$.
#
# | | Value | Meaning |
# |:--|--:|:--|
# | forget gate $\sigma(2)$ | 0.88 | keep 88% of the old cell state (despite its name, 1 means "keep everything") |
# | input gate $\sigma(0)$ | 0.50 | write half of the candidate |
# | candidate $\tanh(-1)$ | −0.76 | what this step wants to write |
# | $c_t = 0.88 \times 1 + 0.50 \times (-0.76)$ | **0.50** | the new cell state |
# | output gate $\sigma(1)$ | 0.73 | show 73% of it |
# | $h_t = 0.73 \times \tanh(0.50)$ | **0.34** | the output |
#
# Nobody sets the gates by hand. They are computed from the token and the state, with learned weights.
#
# **Exercise 1** (easy, 10 minutes). Write the step. The two matrix products are given to you. Use `ops`
# (`keras.ops`) or `tf`. `ops` has most of NumPy's functions, such as `ops.split` and `ops.tanh`, and also
# `ops.sigmoid`. Do not use NumPy, because TensorFlow cannot
# compute gradients through it. If you are stuck, run `lesson.hint(lstm_step)` in a new cell.

# %%
from exercises import lstm_step

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution. The next cell
# repeats the example. Then it closes the input gate, and runs 20 steps with a fixed forget gate.
#
# **Predict:** the cell state starts at 1, and the forget gate is 0.99, 0.9 or 0.5. How much is left after 20 steps?

# %%
lstm_step_fn = lesson.use(lstm_step)


def one_unit(i, f, g, o, c):
    blocks = ops.array([[i, f, g, o]], "float32")
    h, c = lstm_step_fn(blocks, ops.zeros((1, 4)), ops.full((1, 1), c))
    return float(h[0, 0]), float(c[0, 0])


print("The example: h = {:.2f}, c = {:.2f}".format(*one_unit(0, 2, -1, 1, c=1.0)))

cell_states = {}
for name, forget in {"0.99": 4.6, "0.9": 2.2, "0.5": 0.0}.items():  # σ(4.6) = 0.99, and so on
    history = cell_states[f"forget gate {name}"] = [1.0]
    for _ in range(20):
        history.append(one_unit(-10, forget, 0, 0, c=history[-1])[1])
lesson.claim(
    np.allclose([each[-1] for each in cell_states.values()], [0.82, 0.12, 0], atol=0.01),
    "after 20 steps, 82%, 12% and nothing are left",
    needs_corpus=False,
)
plots.lines(range(21), cell_states, xlabel="step", ylabel="cell state c", xticks=range(0, 21, 5))

# %% [markdown]
# After $k$ steps, $\sigma(f)^k$ is left. So each unit can choose how long it remembers. With small random
# weights, $f \approx 0$ and the gate is 0.5, which forgets almost at once. For this reason we start the
# forget gate's bias at 1. The gate then starts at 0.73, which keeps 21% after five steps instead of 3%. That is
# enough for the gradient to find the units that should remember, and training opens their gates further.
#
# ### From a function to a layer
#
# A function has no weights. In Keras, a **layer** is an object that holds weights and computes with them.
# You write a subclass of `keras.Layer` with two methods:
#
# - `__init__` makes the weights, with `self.add_weight(shape=..., initializer=...)`. Keras remembers them,
#   so that training can find them. The **initializer** chooses their first values. "glorot_uniform" and
#   "orthogonal" are two standard kinds of random start.
# - `call` does the computation. It runs when you call the layer like a function.
#
# A layer that computes one step of an RNN is called a **cell** (not to be confused with the cell state $c$).
# Keras supplies the loop over time:
# `layers.RNN(cell)` calls the cell once for each token, and hands the state from each step to the next.
#
# **Exercise 2** (medium, 10 minutes). Write the cell. There are two `raise` lines to replace. You can find
# the shapes of $W$ and $U$ from the first equation above.

# %%
from exercises import SimpleLSTMCell

# %% [markdown]
# ## 4. The whole model
#
# ### Teacher forcing
#
# When it translates, the decoder reads the token that it has just written. In training this would work
# badly. An untrained decoder's first token is wrong, so every later step would learn to continue nonsense.
#
# So in training we ignore what the decoder predicts, and give it the **correct** previous token. This is
# called **teacher forcing**. You prepared for it in lesson 1: `decoder_input` is the target, shifted right.
# All the decoder's inputs are then known in advance, and one call of `layers.RNN` runs all its steps.
#
# ### The layers that you need
#
# A `keras.Model` is written like a layer. In `__init__` you make other layers, and store each one on `self`.
# In `call` you use them. Three kinds of layer are enough:
#
# | Make it in `__init__` | Call it with | It returns |
# |:--|:--|:--|
# | `layers.Embedding(vocab_size, units, initializer)` | ids `[batch, time]` | `[batch, time, units]` |
# | `layers.RNN(cell, return_sequences=True)` | `[batch, time, units]` | the output of every step, `[batch, time, units]` |
# | `layers.RNN(cell, return_state=True)` | `[batch, time, units]` | three things: the last output, the final `h` and the final `c`, each `[batch, units]` |
# | `layers.Dense(n)`, a linear layer | `[..., units]` | `[..., n]` |
#
# An RNN that is made with `go_backwards=True` reads from right to left. An RNN's call takes two more arguments:
#
# - `initial_state=[h, c]` is the state to start from. Without it, the RNN starts from zeros.
# - `mask=` takes a padding mask `[batch, time]`. Where the mask is `False`, the RNN keeps its state
#   unchanged. Without a mask, a short sentence's final state would depend on how much padding it has.
#
# **Exercise 3** (hard, 25 minutes). Write the model in the diagram of section 2. The check does not compare
# your code with ours. It tests how your model behaves, and takes a few seconds.

# %%
from exercises import LSTMTranslator

# %% [markdown]
# ## 5. Training
#
# ### The loss
#
# We want the model to give a high probability to the correct translation. That probability is a product
# over the tokens, so its logarithm is a sum. We change the sign, and average over the $B$ sentences of a
# batch. The result is the **cross-entropy** loss:
#
# $$L = -\frac{1}{B} \sum_{\text{sentences}} \ \sum_{t \text{ not padding}} \log p(y_t \mid y_1, \ldots, y_{t-1}, \text{source})$$
#
# Suppose that a sentence has three tokens, and the model gives them the probabilities 0.9, 0.5 and 0.01.
# Its loss is $0.11 + 0.69 + 4.61 = 5.41$. One bad prediction costs much more than two good ones.
#
# Padding must not count. It is easy to predict, so it would make the model look better than it is.
#
# **Exercise 4** (medium, 10 minutes). Write the loss. For the loss of each single token, you may call
# `ops.sparse_categorical_crossentropy(targets, logits, from_logits=True)`. To multiply by a mask, first make
# it numbers with `ops.cast(mask, "float32")`.

# %%
from exercises import sequence_loss

# %% [markdown]
# ### One training step
#
# A **gradient tape** records the operations that run inside its `with` block. Afterwards it goes through
# them backwards, to find the gradient of the loss for every weight. An **optimiser** then moves each
# weight a little, in the direction that lowers the loss. For a loss of $w^2$ with one weight:
#
# ```python
# with tf.GradientTape() as tape:
#     loss = w * w                      # w is 3, so the loss is 9
# gradients = tape.gradient(loss, [w])  # [6]
# optimizer.apply(gradients, [w])       # with a learning rate of 0.1, w becomes 3 - 0.1 × 6 = 2.4
# ```
#
# **Exercise 5** (easy, 10 minutes). Do the same for a model. Its weights are the list `model.trainable_weights`.

# %%
from exercises import training_step

# %% [markdown]
# ### Your model, on real text
#
# We make the tokenizer and the batches as in lesson 1, and then your model, with your cell inside it.
#
# **Predict:** an untrained model finds all 2,000 tokens about equally likely. What is its loss per token?

# %%
corpus = lesson.corpus()
tokenizer = train_tokenizer(corpus, vocab_size=2000)
batches = toolkit.training_batches(tokenizer, corpus.train)

cell_class, model_class = lesson.use(SimpleLSTMCell), lesson.use(LSTMTranslator)
loss_fn, training_step_fn = lesson.use(sequence_loss), lesson.use(training_step)
UNITS = 96


def new_model():
    keras.utils.set_random_seed(0)
    return model_class(tokenizer.vocab_size, UNITS, lambda: cell_class(UNITS, UNITS, lstm_step_fn))


def loss_per_token(model, batch):
    inputs, target = tf.nest.map_structure(tf.constant, batch)  # each array becomes a tensor
    return float(loss_fn(model(inputs), target, target != 0)) / np.mean(np.sum(target != 0, axis=1))


untrained_model = new_model()
untrained_loss = loss_per_token(untrained_model, batches[0])
print(f"\nThe loss per token before training is {untrained_loss:.2f}")
lesson.claim(
    abs(untrained_loss - np.log(tokenizer.vocab_size)) < 0.1,
    "the first loss is the logarithm of the vocabulary's size",
    needs_corpus=False,
)

# %% [markdown]
# The correct token gets a probability of about $1/2000$, and $-\log(1/2000) = 7.6$. Make this test a habit.
# If the first loss is far from that value, there is a bug, and you have found it before any training.
#
# Now the training loop. Three things in it are new:
#
# - **Adam** is the usual optimiser (lesson 14, which explains `beta_2`). We lower its learning rate to zero during training, and
#   limit the length of the gradient (lesson 3).
# - `toolkit.start_from_frequencies` sets the last layer's bias, so that frequent tokens start with higher
#   logits. The model then does not spend its first steps on learning that "a" is common.
# - `tf.function` runs the Python code once, and records it as a **graph**, which is several times faster.
#   `input_signature` says that the inputs are integer arrays of any size. `autograph=False` says that
#   TensorFlow need not rewrite our Python code first.
#
# `lesson.train_once` calls the loop and stores the weights, so this cell takes a minute only the first time.


# %%
def train_with_tape(model, batches, steps):
    toolkit.start_from_frequencies(model, batches)
    learning_rate = keras.optimizers.schedules.CosineDecay(0.01, steps)
    optimizer = keras.optimizers.Adam(learning_rate, beta_2=0.98, global_clipnorm=1.0)
    ids = tf.TensorSpec([None, None], "int32")  # [batch, time]

    @tf.function(input_signature=[(ids, ids), ids], autograph=False)
    def fast_step(inputs, target):
        return training_step_fn(model, optimizer, loss_fn, inputs, target)

    return [fast_step(*batches[step % len(batches)]) for step in range(steps)]


lstm_model = new_model()
losses = lesson.train_once(train_with_tape, lstm_model, batches, steps=1000)
mean_losses = [np.mean(losses[step : step + 100]) for step in range(0, len(losses), 100)]
lesson.claim(mean_losses[-1] < 0.8 * mean_losses[0], "the loss falls by over 20%")
plots.lines(range(0, len(losses), 100), {"loss per sentence": mean_losses}, xlabel="step", ylim=0)

# %% [markdown]
# The curve is uneven because this is a loss per sentence, and some batches hold longer sentences.
#
# Keras can also write this loop for you: `model.compile(optimizer, loss)`, and then `model.fit(batches)`.
# Inside, it uses the same tape. Later lessons train with `toolkit.train`, which calls those two methods.
# To read its code, run `toolkit.train??` in a new cell.
#
# ## 6. What has it learned?
#
# ### Translations
#
# To translate, we start the decoder with `<s>`, take the most likely token, and give that token back to
# it as its next input. We stop at `</s>`. (You will write this loop in lesson 5.)
#
# **Predict:** the model has seen each training pair about once. Which will be better, its English grammar
# or its accuracy?

# %%
toolkit.show_translations({"LSTM": lstm_model}, tokenizer, toolkit.example_pairs(corpus))

# %% [markdown]
# It writes English that sounds like a caption, and the first few words are usually right. Then it
# loses the source and invents the rest. This is a new kind of error. The dictionary's mistakes were easy
# to see, but this model's mistakes are fluent.
#
# ### Embeddings
#
# We never told the model what any word means. Let us see which English tokens it treats as similar.
# After so short a training, much of each embedding is still its random start, so we subtract that. We compare
# two vectors by the cosine of their angle: 1 means the same direction, and 0 means unrelated.
#
# **Predict:** which words will be closest to "red"? Why should training put them there?

# %%
learned = lstm_model.target_embedding.embeddings - untrained_model.target_embedding.embeddings
directions = np.asarray(ops.normalize(learned))  # [vocabulary, units], each row of length 1


def nearest_tokens(word):
    cosines = directions @ directions[tokenizer.encode(word)[0]]
    return tokenizer.subwords(np.argsort(-cosines)[1:7])  # the nearest of all is the word itself


for word in ["red", "sitting", "woman"]:
    print(f"{word:>8}: ", *nearest_tokens(word))
lesson.claim(
    sum(
        t[1:] in ("blue", "green", "yellow", "pink", "purple", "orange", "black", "white", "gray")
        for t in nearest_tokens("red")
    )
    >= 3,
    "at least three of the six tokens nearest to 'red' are colours",
)

# %% [markdown]
# Some neighbours are still noise, but similar words have begun to move in the same direction.
# After "red" and after "blue", the same words tend to follow: "shirt",
# "dress", "car". The easiest way for the decoder to predict the same things is to receive similar vectors.
#
# ### How much of the source arrives?
#
# The whole source must pass through the encoder's final state. To measure how much of it arrives, we give
# the model each validation target twice: once with its own source, and once with another sentence's source.
# At each of the first 12 positions, which most targets have, we count
# how often the model's most likely token is the correct one.
#
# **Predict:** at which positions will the correct source help most?

# %%
french, english = zip(*corpus.validation[:500], strict=True)
source_ids, target_ids = toolkit.to_ids(tokenizer, french), toolkit.to_ids(tokenizer, english)
decoder_ids = np.insert(target_ids[:, :-1], 0, 2, axis=1)  # shifted right, with <s> in front


def percent_correct(source):
    correct = np.argmax(lstm_model((source, decoder_ids[:, :12])), axis=-1) == target_ids[:, :12]
    return 100 * np.mean(correct, axis=0, where=target_ids[:, :12] != 0)  # [position]


accuracy = {"its own source": percent_correct(source_ids)}
accuracy["another source"] = percent_correct(np.roll(source_ids, 1, axis=0))  # the row above
lesson.claim(
    np.subtract(*accuracy.values())[:3].mean() > 2 * np.subtract(*accuracy.values())[-3:].mean(),
    "the source helps over twice as much at the first three positions as at the last three",
)
plots.lines(range(1, 13), accuracy, xlabel="target position", ylabel="correct tokens, %", ylim=0)

# %% [markdown]
# The gap between the two curves is what the model knows from the source. It is large at the start, and
# then it shrinks. Later in the sentence, the decoder mostly guesses from the English that it has already
# read. (The first token is often correct with any source, because most captions start with "A".)
#
# Here is the model's BLEU score, which lesson 4 will try to beat.

# %%
lstm_bleu = toolkit.bleu(toolkit.translate(lstm_model, tokenizer, french), english)
print(f"Validation BLEU: {lstm_bleu:.1f}")
lesson.claim(8 < lstm_bleu < 20, "BLEU is between 8 and 20")

# %% [markdown]
# ### Your turn
#
# Change one thing, predict the result, and run sections 5 and 6 again. Try `UNITS = 32`, or 4,000 steps. Or see what
# reading backwards gains: between `lstm_model = new_model()` and `lesson.train_once`, set your encoder's
# `go_backwards` to `False`.
# Before you trust a small difference, change the seed in `new_model`, and see how much the score moves by chance.
#
# ## 7. Optional: inside `layers.RNN`, and the GRU
#
# These three exercises are checked, but earn no marks. The first two rebuild what `layers.RNN` did for you.
#
# **Exercise 6** (optional, easy, 10 minutes). Without a mask, an RNN also reads the padding. But the state
# that we want is still among its outputs. Pick out each sentence's state at its last real token.

# %%
from exercises import final_state

# %% [markdown]
# **Exercise 7** (optional, medium, 10 minutes). Write teacher forcing as an ordinary Python loop. The right
# half of the diagram in section 2 shows what goes in and what comes out at each step.

# %%
from exercises import teacher_forced_decoder

# %% [markdown]
# The **gated recurrent unit** (GRU) is a simpler relative of the LSTM. It has one state vector instead of
# two. A single **update gate** $z$ both keeps and writes: what is not kept is replaced by a candidate $n$.
# A **reset gate** $r$ decides how much of the old state the candidate may use.
#
# ![The GRU mixes its old state with a candidate](gru_cell.png)
#
# $$
# \begin{aligned}
# [\,a_z, a_r, a_n\,] &= x_t W + b & [\,u_z, u_r, u_n\,] &= h_{t-1} U \\
# z &= \sigma(a_z + u_z) & r &= \sigma(a_r + u_r) \\
# n &= \tanh(a_n + r \odot u_n) & h_t &= z \odot h_{t-1} + (1 - z) \odot n
# \end{aligned}
# $$
#
# **Exercise 8** (optional, medium, 10 minutes). Write the GRU's step. This is the form that Keras uses.
# Some books differ in small ways.

# %%
from exercises import gru_step

# %% [markdown]
# Together, the three should give the same numbers as Keras's own `GRU` layer. We give both the same
# weights, and a batch of two sentences.

# %%
gru_step_fn, loop_fn = lesson.use(gru_step), lesson.use(teacher_forced_decoder)
embed, keras_gru = layers.Embedding(10, 4), layers.GRU(5, use_bias=False)
two_targets = ops.array([[7, 8, 3], [9, 3, 0]])
keras_state = keras_gru(embed(ops.array([[2, 7, 8], [2, 9, 3]])), mask=two_targets != 0)


def gru_on_token(token, h):
    h = gru_step_fn(embed(token) @ keras_gru.cell.kernel, h @ keras_gru.cell.recurrent_kernel, h)
    return h, h


every_state = loop_fn(gru_on_token, ops.zeros((2, 5)), two_targets, 2)
difference = np.abs(lesson.use(final_state)(every_state, two_targets != 0) - keras_state).max()
print(f"The largest difference from Keras's GRU is {difference:.1e}")
lesson.claim(difference < 1e-5, "they agree up to rounding", needs_corpus=False)

# %% [markdown]
# ## 8. At full scale
#
# Sutskever et al. (2014) trained this design with four layers of 1,000 units, for about ten days on eight
# GPUs. These are their scores on WMT'14 English→French, a test set of news (their table 1):
#
# | System | BLEU |
# |:---|---:|
# | One LSTM model | 26.2 |
# | One LSTM model, reading the source backwards | 30.6 |
# | The older method: a table of phrase translations, built from counts | 33.3 |
# | Five LSTM models together, reading backwards | 34.8 |
#
# With enough size and time, the design works much better than in our one-minute run. But look at what reading
# backwards gained. It shows how much the distance between a source word and its translation matters. Lesson 4
# removes that distance.
#
# Jozefowicz et al. (2015) tested over ten thousand recurrent cells. They found that starting the LSTM's
# forget bias at 1, as we did, closes the gap between it and the GRU.
#
# ## 9. Questions
#
# **1.** With embeddings of size $d$ and $n$ units, how many weights does an LSTM cell have? How does that
# depend on the length of the sentence?
#
# <details><summary>Answer</summary>
#
# $W$ has $4nd$, $U$ has $4n^2$ and $b$ has $4n$. With $d = n = 96$, that is 74,112. The length does not
# matter, because every step uses the same weights.
#
# </details>
#
# **2.** The loss looks only at the decoder's output. How does the encoder learn anything?
#
# <details><summary>Answer</summary>
#
# The decoder's first state is the encoder's last state. The gradient flows back through that one
# connection, and then through every encoder step. So the state learns to hold whatever helps to predict the target.
#
# </details>
#
# **3.** By mistake, the decoder starts from zeros. Does the loss still fall? What does the model write?
#
# <details><summary>Answer</summary>
#
# The loss falls a long way, because much of a sentence can be guessed from its own beginning. The decoder
# becomes a **language model** of English. But it writes the same sentence for every source.
#
# </details>
#
# **4.** A friend takes the most likely token at each position under teacher forcing, calls the result a
# translation, and reports its BLEU. What is wrong?
#
# <details><summary>Answer</summary>
#
# Each step was given the reference so far, so every error was corrected at once. In real use there is no
# reference, and the model must continue from its own errors. It never practised that in training. This
# difference is called **exposure bias**.
#
# </details>
#
# **5.** (For the optional section on the GRU.) Why does the GRU need no $\tanh$ on its output, as the LSTM has?
#
# <details><summary>Answer</summary>
#
# Its new state is a weighted average of two numbers between −1 and 1, so it stays between them. The LSTM's
# two gates are independent. With both open, the cell can grow by up to 1 at each step. That lets it count,
# but it also has to be squashed before other layers read it.
#
# </details>
#
# **6.** We gave the encoder a mask, but not the decoder. Why does the decoder not need one?
#
# <details><summary>Answer</summary>
#
# Its padding comes after the real tokens, and a step affects only later steps. We never use the decoder's
# final state, and the loss ignores its outputs at the padding.
#
# </details>
#
# ## Read next
#
# - Sutskever, Vinyals and Le (2014), [Sequence to Sequence Learning with Neural Networks](https://arxiv.org/abs/1409.3215): sections 2 and 3.3.
# - Cho et al. (2014), [Learning Phrase Representations using RNN Encoder–Decoder for Statistical Machine Translation](https://arxiv.org/abs/1406.1078): section 2, which introduces the GRU.
# - Hochreiter and Schmidhuber (1997), [Long Short-Term Memory](https://doi.org/10.1162/neco.1997.9.8.1735). The forget gate came later, from Gers et al. (2000).
# - In one file of plain Keras each: the paper's model, [papers/lstm.py](papers/lstm.py), and a loop that trains it, [papers/training_loop.py](papers/training_loop.py).
#
# The tape found the gradients for us. In lesson 3 you find them by hand, and see why the gates matter.

# %%
lesson.progress()
