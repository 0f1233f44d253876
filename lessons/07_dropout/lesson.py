# %% [markdown]
# # Lesson 7: Dropout
#
# Most pairs of languages have little translated text. A network with so little data memorises it, and then fails on
# new sentences. Dropout is the usual solution. In a recurrent network it raises a new question: what should happen to
# its noise from one word to the next?
#
# **Goals.** By the end you can
#
# - recognise overfitting in a pair of curves;
# - write standard and variational dropout, and an LSTM layer with dropout on its state;
# - add dropout to lesson 4's model, and compare three ways of doing so.
#
# **Before you start.** You need the LSTM (lesson 2) and the attention model (4), but none of the code that you wrote
# there. The lesson takes under two hours, without its optional sections.
#
# **Run time.** About 2 minutes on two cores, for four small models. The first run downloads the corpus (1 MB).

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
lesson = start("07_dropout", DATA, edition=2)

# %% [markdown]
# ## 1. Memorising the training data
#
# Here is lesson 4's model in a shorter form. The encoder reads in one direction, and the decoder starts from zeros. Keras's
# `layers.Attention` does the three steps of attention, with the dot score. It takes the queries and the memory, and a mask for each.


# %%
class BaselineTranslator(keras.Model):
    def __init__(self, vocab_size, units):
        super().__init__()
        initializer = keras.initializers.RandomNormal(stddev=0.5)
        self.source_embedding = layers.Embedding(vocab_size, units, initializer)
        self.target_embedding = layers.Embedding(vocab_size, units, initializer)
        self.encoder = layers.LSTM(units, return_sequences=True)
        self.decoder = layers.LSTM(units, return_sequences=True)
        self.attention = layers.Attention()
        self.combine = layers.Dense(units)
        self.to_logits = layers.Dense(vocab_size)

    def call(self, inputs):
        source, decoder_input = inputs
        memory = self.encoder(self.source_embedding(source))  # [batch, source, units]
        states = self.decoder(self.target_embedding(decoder_input))  # [batch, target, units]
        contexts = self.attention([states, memory], mask=[None, source != 0])
        return self.to_logits(self.combine(ops.concatenate([contexts, states], axis=-1)))


# %% [markdown]
# In lesson 4, the model had 29,000 pairs, and saw each one at most once. Now it gets only 1,000 pairs, and goes through them
# 15 times. One such pass is an **epoch**. Along the way, we measure the loss on training pairs, and on validation pairs that it never trains on.
#
# **Predict:** the training loss will fall all the time. What will the validation loss do?

# %%
corpus = lesson.corpus()
few_pairs = corpus.train[:1000]
tokenizer = train_tokenizer([text for pair in few_pairs for text in pair], vocab_size=1000)
batches = toolkit.training_batches(tokenizer, few_pairs)
validation = toolkit.training_batches(tokenizer, corpus.validation[:256])
UNITS, STEPS = 64, 480
models, seen, unseen = {}, {}, {}


def train_and_record(name, model):
    losses = lesson.train_once(
        toolkit.train_and_validate, model, batches, steps=STEPS, validation=validation
    )
    models[name] = model
    seen[name], unseen[name] = np.reshape(losses, (2, -1))


keras.utils.set_random_seed(0)
train_and_record("no dropout", BaselineTranslator(tokenizer.vocab_size, UNITS))
epochs = np.linspace(0, STEPS / len(batches), len(seen["no dropout"]) + 1)[1:]
curves = {"training pairs": seen["no dropout"], "validation pairs": unseen["no dropout"]}
lesson.claim(
    unseen["no dropout"][-1] > unseen["no dropout"].min() + 0.5,
    "the validation loss falls at first, and then rises by over 0.5",
)
plots.lines(epochs, curves, xlabel="epoch", ylabel="loss per token")

# %% [markdown]
# The first three of these sentences are training pairs. The last three are validation pairs.
# A few sentences can mislead, so trust the curves more.

# %%
toolkit.show_translations(models, tokenizer, [*few_pairs[:3], *corpus.validation[:3]])

# %% [markdown]
# After a few epochs, the validation loss starts to rise. From then on, training makes the model more certain of its 1,000 pairs, and
# worse on all others. This is **overfitting**. The model has about ten times as many weights as there are target tokens in its data. So it can
# learn to recognise a training sentence by some accident of its wording, and repeat the answer.
#
# ## 2. Dropout
#
# **Dropout** (Srivastava et al. 2014) sets each unit to zero with a probability $p$, called the **rate**. It chooses again for each
# example. A rule that needs five particular units now fails most of the time. The model must use evidence that is spread over many units.
#
# $$
# \tilde{x} = x \odot m \qquad
# m_j = \begin{cases} 0 & \text{with probability } p \\ \dfrac{1}{1-p} & \text{otherwise} \end{cases}
# $$
#
# The vector $m$ is the **dropout mask**, and $\odot$ multiplies element by element. To make a mask, draw a random number between 0 and 1
# for each unit, and keep the unit if that number is at least $p$. With $p = 0.25$:
#
# | | | | | | Mean |
# |:--|--:|--:|--:|--:|--:|
# | $x$ | 3 | 6 | 9 | 6 | 6 |
# | random number | 0.71 | 0.08 | 0.33 | 0.90 | |
# | $m$ | 4/3 | 0 | 4/3 | 4/3 | 1 |
# | $\tilde{x}$ | 4 | 0 | 12 | 8 | 6 |
#
# Because of the factor $1/(1-p)$, the mask's mean is 1. So on average, the next layer gets the same input with dropout as without.
# When we translate, we can simply leave dropout out.
#
# **Exercise 1** (easy, 10 minutes). Write this **standard** dropout. `tf.random.stateless_uniform(shape, seed)` draws the random numbers, and the same seed always gives
# the same ones. In training, `x.shape` holds `None`, so use `ops.shape(x)`. To multiply by a boolean tensor, first convert it with
# `ops.cast(keep, "float32")`. If you are stuck, run `lesson.hint(standard_dropout)` in a new cell.

# %%
from exercises import standard_dropout

# %% [markdown]
# ## 3. Dropout and time
#
# In a network without recurrence, a signal meets one mask in each layer. An LSTM also has **recurrent connections**, from each step to the next.
# They are the horizontal arrows below. There are three things that we can do with them.
#
# ![Naive, non-recurrent and variational dropout](where_masks_go.png)
#
# - **Naive dropout** treats the recurrent connections like all other connections. The whole state, $h$ and $c$, gets a new mask at every step.
# - **Non-recurrent dropout** (Zaremba et al. 2014) puts no mask on them. Only each LSTM's input and output have one.
# - **Variational dropout** (Gal and Ghahramani 2016) draws each mask **once for each sentence**, and keeps it at every step. A unit is either
#   missing for the whole sentence, or present for the whole sentence.
#
# **Exercise 2** (easy, 10 minutes). Write variational dropout. Only the shape of the mask changes.

# %%
from exercises import variational_dropout

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution. Take the simplest possible memory: a state
# that is only copied from step to step, $h_t = m_t \odot h_{t-1}$. If we apply dropout to a tensor of ones, the result is the mask itself.
#
# **Predict:** with a rate of 0.25, what share of the units still hold their value after 20 steps, with each kind of mask?

# %%
standard_fn, variational_fn = lesson.use(standard_dropout), lesson.use(variational_dropout)


def share_never_dropped(drop):
    masks = np.asarray(drop(ops.ones((50, 20, 100)), 0.25, tf.constant([7, 1])))
    return np.cumprod(masks != 0, axis=1).mean(axis=(0, 2))  # [time]


kept = {"a new mask at each step": share_never_dropped(standard_fn)}
kept["one mask for the sentence"] = share_never_dropped(variational_fn)
lesson.claim(
    kept["a new mask at each step"][-1] < 0.01 and kept["one mask for the sentence"][-1] > 0.7,
    "new masks leave under 1% of the units, and one mask leaves about 75%",
    needs_corpus=False,
)
plots.lines(range(1, 21), kept, xlabel="steps", ylabel="share never dropped", xticks=[1, 10, 20])

# %% [markdown]
# With new masks, the share is $0.75^t$, and $0.75^{20} = 0.003$. So even a low rate erases the memory of a sentence's start. A real
# network can copy a memory into many units, so this is the worst case.
#
# ### Inside the LSTM
#
# Variational dropout puts its recurrent mask on $h_{t-1}$, where the gates read it. The cell state $c$ carries the long-term memory (lesson 3), and gets no mask.
#
# ![The mask is between the previous h and the recurrent weights](masked_cell.png)
#
# $$
# [i, f, g, o] = (x_t W + b) + (h_{t-1} \odot m)\,U \qquad
# c_t = \sigma(f) \odot c_{t-1} + \sigma(i) \odot \tanh g \qquad
# h_t = \sigma(o) \odot \tanh c_t
# $$
#
# **Exercise 3** (easy, 10 minutes). Write this step. It is lesson 2's, with one more product. `ops.split(gates, 4, axis=-1)` gives $i, f, g, o$.

# %%
from exercises import dropped_out_step

# %% [markdown]
# Setting unit $j$ of $h$ to zero has the same effect as setting row $j$ of $U$ to zero. So drawing a mask is the same as drawing a random
# *network*. An LSTM uses the same weights at every step, so one network means one mask for the whole sentence. Gal and Ghahramani derive this
# with *variational inference*, a method for learning a probability distribution over the weights. That is where the name comes from.
#
# ## 4. Put it in the translator
#
# ### A dropout layer
#
# Dropout must be on in training, and off when the model translates. Keras says which with the argument `training`. `fit` calls the model with
# `training=True`, and Keras passes that on to all the layers inside. But it does so only if the model's own `call` has a `training` argument.
#
# **Exercise 4** (easy, 10 minutes). Write the layer. In `call`, you can use an ordinary `if`.

# %%
from exercises import DropoutLayer

# %% [markdown]
# ### An LSTM layer with masks
#
# One layer can do all three kinds, if it makes the masks of all its steps before the loop starts. The kinds differ only in what makes the masks:
#
# | Kind | The LSTM's input and output | Previous $h$ | Previous $c$ |
# |:--|:--|:--|:--|
# | naive | standard | standard | standard |
# | non-recurrent | standard | no mask | no mask |
# | variational | variational | variational | no mask |
#
# A Python `for` loop cannot run over time in training, where the length is not known in advance. Use this helper instead.

# %% tags=["setup"]
from exercises import run_steps  # given

# %% [markdown]
# **Exercise 5** (hard, 20 minutes). Write the layer. `self.W(x)` gives $x_t W + b$ for all the steps at once. Inside `call`, write a function
# for one step, which gets that step's $x_t W + b$, its two masks, and `h, c`. Give it to `run_steps`. For a state of zeros, use `ops.zeros_like(x[:, 0])`.

# %%
from exercises import DropoutLSTM

# %% [markdown]
# ### The whole model
#
# **Exercise 6** (medium, 15 minutes). Write the model. Start from `BaselineTranslator` in section 1, and add the vertical masks of the first diagram in section 3.
# The check tests how your model behaves.

# %%
from exercises import DropoutTranslator

# %% [markdown]
# ## 5. Which kind helps?
#
# We train your model three times, once for each row of the table in section 4. The data, the size and the steps are those of section 1, and all three get the same rate.
# We measure both losses with dropout off, so the noise does not make the comparison unfair.
#
# **Predict:** put the four models in order by their final loss on the training pairs. Then do so for the validation pairs.

# %%
step_fn, dropout_class = lesson.use(dropped_out_step), lesson.use(DropoutLayer)
lstm_class, translator_class = lesson.use(DropoutLSTM), lesson.use(DropoutTranslator)
RATE = 0.4
KINDS = {  # the dropout on inputs and outputs, on h, and on c
    "naive": [standard_fn, standard_fn, standard_fn],
    "non-recurrent": [standard_fn, None, None],
    "variational": [variational_fn, variational_fn, None],
}


def new_model(functions):
    keras.utils.set_random_seed(0)
    dropout, *on_state = [dropout_class(f, RATE) if f else layers.Identity() for f in functions]
    encoder, decoder = (lstm_class(UNITS, step_fn, *on_state) for _ in range(2))
    return translator_class(tokenizer.vocab_size, UNITS, encoder, decoder, dropout)


for kind in KINDS:
    train_and_record(kind, new_model(KINDS[kind]))
lesson.claim(
    all(seen[kind][-1] > seen["no dropout"][-1] + 0.5 for kind in KINDS),
    "every kind of dropout has a higher loss on the training pairs",
)
lesson.claim(
    all(unseen[kind][-1] < unseen["no dropout"][-1] - 0.5 for kind in KINDS),
    "every kind has a lower loss on the validation pairs",
)
lesson.claim(
    max(KINDS, key=lambda kind: unseen[kind][-1])
    == max(KINDS, key=lambda kind: seen[kind][-1])
    == "naive",
    "naive dropout is the worst of the three, on both",
)
plots.lines(epochs, unseen, xlabel="epoch", ylabel="validation loss")

# %%
table = [[seen[name][-1], unseen[name][-1], unseen[name].min()] for name in models]
plots.matrix(table, list(models), ["training", "validation", "lowest validation"], digits=2)

# %% [markdown]
# With any kind of dropout, the model fits its training pairs worse, and the validation pairs much better. Naive dropout ends with the highest
# validation loss of the three. It also has the highest training loss: at this rate, its noise makes learning harder. The other two kinds are close,
# and this small experiment cannot rank them.
#
# The last column is what you get by keeping the weights with the lowest validation loss, which is called **early stopping**.
# It avoids much of the damage even without dropout.
#
# ### The rate
#
# We used one rate, which need not be the best for each kind. A fair comparison tries several. Here is a stored one, with lesson 2's model on 500 pairs of
# the synthetic primer. "Word" is the word dropout of section 6.
#
# **Predict:** which matters more, the kind or the rate?

# %%
stored = evidence.of_lesson("dropout_kinds")
by_rate = {kind: result["validation_losses"] for kind, result in stored.items()}
lesson.claim(
    min(map(np.ptp, by_rate.values())) > 2 * np.ptp([min(each) for each in by_rate.values()]),
    "the rate changes the loss over twice as much as the kind does",
    needs_corpus=False,
)
plots.lines(stored["word"]["rates"], by_rate, xlabel="rate", ylabel="validation loss")

# %% [markdown]
# The rate matters more, so tune it first.
#
# ### Your turn
#
# Set `RATE` to 0.1 or 0.7, predict the curves, and train again. Naive dropout differs from variational dropout in two ways: it has new masks at
# each step, and it masks $c$. To find out which one matters, add `"no mask on c": [standard_fn, standard_fn, None]` to `KINDS`. Before you trust a small difference, change the seed.
#
# ## 6. Optional: dropping words
#
# If dropout removes rows of weight matrices, it can also remove rows of the embedding table. Each row is a word (here, a subword). So that word
# disappears **everywhere in the sentence**. The model must then use the other words, and cannot recognise a sentence by one rare word.
#
# **Exercise 7** (optional, hard, 20 minutes). Write **word dropout**. You get the embeddings after the look-up, and their ids. If `table` is
# `[batch, ids]`, then `tf.gather(table, tokens, batch_dims=1)` looks up each token in its own sentence's row.

# %%
from exercises import word_dropout

# %% [markdown]
# We draw each kind of mask for one sentence, with a row for each feature. Dark cells, marked 1, are dropped.
#
# **Predict:** one mask has horizontal stripes, one has vertical stripes, and one has no pattern. Which is which?

# %%
sentence = ["the", "cat", "sees", "the", "dog", "and", "the", "dog", "sees", "the", "cat"]
word_ids = tf.constant([[sentence.index(word) for word in sentence]])
all_ones, mask_seed = ops.ones((1, len(sentence), 12)), tf.constant([7, 1])
drawn = {"standard": standard_fn(all_ones, RATE, mask_seed)}
drawn["variational"] = variational_fn(all_ones, RATE, mask_seed)
drawn["word"] = lesson.use(word_dropout, eager=True)(all_ones, word_ids, RATE, mask_seed)

figure, axes = plots.figure(1, 3, size=(11, 3.6))
for ax, kind in zip(axes, drawn, strict=True):
    plots.matrix(np.transpose(drawn[kind][0]) == 0, None, sentence, digits=0, title=kind, ax=ax)
figure

# %% [markdown]
# ## 7. Optional: how certain is the model?
#
# If each mask gives another network, then we have trained many networks at once, and can ask them all. Leave dropout **on**, run the model $K$
# times, and average its predicted distributions $p_k$. This is **Monte Carlo dropout**.
#
# We measure uncertainty by the **entropy**, $H(p) = -\sum_w p_w \log p_w$. It is 0 if one word is certain, and $\log 2 = 0.69$ for two equally likely
# words. There are two ways to get an average of two equally likely words:
#
# | | Network 1 | Network 2 | Meaning |
# |:---|:---|:---|:---|
# | they agree | 50% "big", 50% "large" | 50% "big", 50% "large" | both words are right, and more data would not help |
# | they disagree | 100% "cat" | 100% "dog" | the model does not know, and more data might help |
#
# To tell the two cases apart, take the entropy of the average, and subtract the average of the entropies:
#
# $$
# \text{disagreement} = H\Big(\frac{1}{K}\sum_k p_k\Big) - \frac{1}{K}\sum_k H(p_k)
# $$
#
# This is $0.69 - 0.69 = 0$ in the first row, and $0.69 - 0 = 0.69$ in the second. Its formal name is the *mutual information* between the
# prediction and the weights.
#
# **Exercise 8** (optional, medium, 15 minutes). Compute it. It needs no gradient, so you can use NumPy.

# %%
from exercises import disagreement

# %% [markdown]
# We run the variational model 8 times on one batch of validation pairs. Then we sort the tokens by their disagreement, which does not use the right answer.
#
# **Predict:** is the model wrong more often where the networks disagree?

# %%
batch_inputs, batch_target = validation[0]
target_mask = batch_target != 0
draws = [models["variational"](batch_inputs, training=True) for _ in range(8)]
probabilities = np.asarray(ops.softmax(ops.stack(draws)))[:, target_mask]  # [K, tokens, vocab]
is_wrong = probabilities.mean(axis=0).argmax(axis=-1) != batch_target[target_mask]
ranked = is_wrong[np.argsort(lesson.use(disagreement, eager=True)(probabilities))]
errors = [100 * third.mean() for third in np.array_split(ranked, 3)]
lesson.claim(
    errors[-1] > errors[0], "the third with most disagreement has more errors than the first"
)
thirds = ["least disagreement", "middle third", "most disagreement"]
plots.bars(dict(zip(thirds, errors, strict=True)), digits=0, label="% of tokens predicted wrongly")

# %% [markdown]
# The third with the most disagreement has more errors than the third with the least. So without seeing the right answer, the model has
# some idea of where it will fail. This is only a rough guide: the middle third can be the worst.
# All the networks come from one set of
# learned weights, so they can agree and all be wrong.
#
# ## 8. At full scale
#
# Gal and Ghahramani (2016, table 1) compared the kinds on a large LSTM language model. Its corpus, the Penn
# Treebank, is small enough to overfit. Perplexity is $e$ to the power of the loss, so lower is better:
#
# | Dropout | Test perplexity |
# |:---|---:|
# | Non-recurrent (Zaremba et al.) | 78.4 |
# | Variational, with word dropout | 75.2 |
# | The same, with Monte Carlo dropout at test time | 73.4 |
#
# Those models draw a separate mask for each of the four gates, while yours shares one. Their rates
# were 0.5 on a layer's input and output, and 0.3 on the state and the words.
#
# The large translators of the next lessons have millions of pairs, and use only the non-recurrent kind. GNMT's rate is 0.2 for
# English→French, and 0.3 for the smaller English→German corpus. Less data needs more dropout.
#
# ## 9. Questions
#
# **1.** You forget to divide by $1-p$, at a rate of 0.5. Training looks normal. What happens at
# test time?
#
# <details><summary>Answer</summary>
#
# Each layer learned to expect half of its inputs to be zero, and now gets them all: twice the
# signal on average. The gates are then often fully open or closed, and the validation loss is poor for no visible reason.
#
# </details>
#
# **2.** Why does variational dropout not put its mask on the cell state $c$ too?
#
# <details><summary>Answer</summary>
#
# Nothing limits the size of the cell state. With the forget gate open, a
# unit that is kept would be multiplied by $1/(1-p)$ at every step: over 5,000 times after 30 steps at a
# rate of 0.25. Also, no weight matrix multiplies $c$, so such a mask would not be a random choice of weights.
#
# </details>
#
# **3.** Your training loss is *higher* than your validation loss. Have you swapped the training and the validation pairs?
#
# <details><summary>Answer</summary>
#
# Probably not. The training loss is measured with dropout, and the validation loss
# without it. Score some training pairs with dropout off, as we did, before you worry.
#
# </details>
#
# **4.** A word is dropped from the *source*, and the loss still demands its translation. What might
# a high rate teach?
#
# <details><summary>Answer</summary>
#
# To make up plausible words that the source does not support. A language model loses only a clue
# when a word is dropped; a translator loses the thing to be translated. Dropping a *target* word
# does less harm: without the previous word, the decoder has to rely on the source, which is what we
# want.
#
# </details>
#
# **5.** Keras's `LSTM(units, dropout=0.2, recurrent_dropout=0.2)`: which kind is that?
#
# <details><summary>Answer</summary>
#
# Variational: both arguments hold their masks fixed over time. For Zaremba's kind, leave both at 0
# and put `Dropout` layers between the LSTMs. Note that `recurrent_dropout` rules out the fast cuDNN
# kernel on a GPU.
#
# </details>
#
# ## Read next
#
# - Srivastava et al. (2014), [Dropout: A Simple Way to Prevent Neural Networks from Overfitting](https://jmlr.org/papers/v15/srivastava14a.html).
# - Zaremba, Sutskever and Vinyals (2014), [Recurrent Neural Network Regularization](https://arxiv.org/abs/1409.2329).
# - Gal and Ghahramani (2016), [A Theoretically Grounded Application of Dropout in Recurrent Neural Networks](https://arxiv.org/abs/1512.05287): figure 1 and section 4.
# - Semeniuta, Severyn and Barth (2016), [Recurrent Dropout without Memory Loss](https://arxiv.org/abs/1603.05118): another place for the mask.
#
# You now have all the parts of a recurrent translator. In [project 1](project_1_recurrent.ipynb) you write a whole
# one yourself, with its training loop and its search. Lesson 8 makes the model deep.

# %%
lesson.progress()
