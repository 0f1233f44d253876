# %% [markdown]
# # Lesson 4: Attention
#
# A human translator does not read a long sentence once, close the book, and write from memory. She keeps
# looking back at the source. In this lesson you let the decoder do the same. It takes only a few lines,
# and the translations improve a great deal.
#
# **Goals.** By the end you can
#
# - explain why an encoder–decoder without attention loses the source;
# - write attention as three steps: score, normalise, average;
# - add attention and a bidirectional encoder to lesson 2's model, and measure what each one gains;
# - read an attention heatmap, and say what it does not show.
#
# **Before you start.** You need padding masks (lesson 1) and the LSTM encoder–decoder (lesson 2), but
# none of the code that you wrote there. The lesson takes about two hours, without its optional section.
#
# **Run time.** 3 to 4 minutes on two cores, for four small models. The first run downloads the corpus (1 MB).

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
lesson = start("04_attention", DATA, edition=2)

# %% [markdown]
# ## 1. One vector is not enough
#
# Here is the model of lesson 2, which reads *la maison rouge* backwards.
# Everything that the decoder knows about the source must pass through
# the box in the middle. That box has the same size for three words as for thirty.
#
# ![An encoder LSTM hands one state to a decoder LSTM](bottleneck.png)
#
# We make two small changes to lesson 2's code. Keras's `layers.LSTM` replaces your cell inside `layers.RNN`.
# And the encoder is now a separate layer, so that we can replace it later. Besides its final state, it
# returns its state at *every* position. We call those states the **memory**. This model does not use them yet.


# %%
class BackwardEncoder(keras.Layer):
    def __init__(self, units):
        super().__init__()
        self.lstm = layers.LSTM(units, go_backwards=True, return_sequences=True, return_state=True)

    def call(self, x, source_mask):
        memory, h, c = self.lstm(x, mask=source_mask)  # memory: [batch, source, units]
        return ops.flip(memory, axis=1), [h, c]  # the memory, in the order of the source


class BaselineTranslator(keras.Model):
    def __init__(self, vocab_size, units, encoder):
        super().__init__()
        initializer = keras.initializers.RandomNormal(stddev=0.5)
        self.source_embedding = layers.Embedding(vocab_size, units, initializer)
        self.target_embedding = layers.Embedding(vocab_size, units, initializer)
        self.encoder = encoder
        self.decoder = layers.LSTM(units, return_sequences=True)
        self.to_logits = layers.Dense(vocab_size)

    def call(self, inputs):
        source, decoder_input = inputs
        _, final_state = self.encoder(self.source_embedding(source), source != 0)
        y = self.target_embedding(decoder_input)
        states = self.decoder(y, initial_state=final_state)  # [batch, target, units]
        return self.to_logits(states)


# %% [markdown]
# We train it on Multi30k, with fewer units and steps than in lesson 2, and read its translations.
# `toolkit.train` is Keras's `compile` and `fit`.
# `lesson.train_once` stores the weights, so the cell is slow only the first time.

# %%
corpus = lesson.corpus()
tokenizer = train_tokenizer(corpus, vocab_size=2000)
batches = toolkit.training_batches(tokenizer, corpus.train)
examples = toolkit.example_pairs(corpus)
UNITS, STEPS = 64, 800

keras.utils.set_random_seed(0)
models = {"baseline": BaselineTranslator(tokenizer.vocab_size, UNITS, BackwardEncoder(UNITS))}
lesson.train_once(toolkit.train, models["baseline"], batches, steps=STEPS)
toolkit.show_translations(models, tokenizer, examples)

# %% [markdown]
# Compare each output with its reference, word by word. Where does it first go wrong? The English stays
# fluent, but the content is invented. Two things work against this model:
#
# - **Capacity.** All the words must share the same 128 numbers: 64 in $h$, and 64 in $c$.
# - **Distance.** Between reading a word and writing its translation, the LSTMs take about as many steps as
#   the sentence has words. The word must survive all of them, and so must the gradient on its way back (lesson 3).
#
# Yet the encoder computed a state at every source position, and we threw away all but the last.
#
# ## 2. The idea: look back at the source
#
# Keep all the encoder's states $h_1, \ldots, h_n$. Before each word, let the decoder fetch the one that it
# needs. Suppose that it translates *la maison rouge* ("the house red"), and has written "the". It now needs
# *rouge*, because English puts the colour first.
#
# We could give each position a score, and pick the best one. But a small change in the scores would not
# change which one is best. The gradient would be zero, and the model could never learn where to look. So
# we take **some of every position**, and more of those with high scores. This is **attention**.
#
# ![Scores, then a softmax, then a weighted sum](one_look.png)
#
# With $s$ for the decoder's state, the three steps are:
#
# $$
# \underbrace{e_j = \operatorname{score}(s, h_j)}_{\text{1. score}}
# \qquad
# \underbrace{\alpha_j = \frac{\exp e_j}{\sum_k \exp e_k}}_{\text{2. normalise}}
# \qquad
# \underbrace{c = \sum_j \alpha_j \, h_j}_{\text{3. average}}
# $$
#
# The $\alpha_j$ are the **attention weights**, and $c$ is the **context vector**. (It is not the LSTM's cell
# state, although papers use the same letter.) Here is the diagram in numbers, with a dot product as the
# score, and $s = [1, 0]$:
#
# | Word | $h_j$ | $e_j = s \cdot h_j$ | $\exp e_j$ | $\alpha_j$ | $\alpha_j h_j$ |
# |:--|:--|--:|--:|--:|:--|
# | la | [0, −1] | 0 | 1.0 | 0.04 | [0.00, −0.04] |
# | maison | [1, 2] | 1 | 2.7 | 0.11 | [0.11, 0.23] |
# | rouge | [3, 0] | 3 | 20.1 | 0.84 | [2.53, 0.00] |
# | sum | | | 23.8 | 1 | $c$ = **[2.65, 0.19]** |
#
# The context is close to the state of *rouge*. All three steps are repeated for every target word.
#
# The usual names come from looking something up in a dictionary. The **query** ($s$) is compared with
# **keys**, and the result is a mixture of **values**. Here both the keys and the values come from the $h_j$.
#
# This solves both problems. The memory grows with the sentence, and every source word is one step away
# from every target word. Nobody tells the model where to look. If more weight on *rouge* would have made
# "red" more likely, then the gradient raises the score of *rouge*.
#
# ## 3. The three steps
#
# ### Step 1: score
#
# A dot product is large when two vectors point the same way. Luong et al. (2015) compare it with two scores
# that have weights of their own:
#
# | Name | $\operatorname{score}(s, h_j)$ | What it learns |
# |:---|:---|:---|
# | dot | $s \cdot h_j$ | nothing |
# | general | $s \cdot W h_j$ | a linear map from the encoder's states to the decoder's |
# | additive | $v \cdot \tanh(W s + U h_j)$ | a small network with one hidden layer |
#
# The products $W h_j$ and $U h_j$ do not depend on the decoder. So a model computes them once for each
# sentence, and they are its keys. The general score is then the dot product of the query and a key.
#
# **Exercise 1** (easy, 5 minutes). Write the dot score, for a whole batch and without a loop. Use `ops`
# (`keras.ops`, which has most of NumPy's functions) or `tf`. `x[:, None, :]` adds an axis of size 1, as in NumPy.
# If you are stuck, run `lesson.hint(dot_score)` in a new cell.

# %%
from exercises import dot_score

# %% [markdown]
# **Exercise 2** (medium, 10 minutes). The additive score is the original one, from Bahdanau et al. (2015).
# Lessons 8 and 11 use it. The query and the keys are already multiplied by $W$ and $U$. Watch the shapes:
# each sentence has one query, but many keys.

# %%
from exercises import additive_score

# %% [markdown]
# ### Step 2: normalise
#
# The sentences of a batch are padded to one length, and the padding gets scores like any other position.
# If it also got weight, a translation would depend on the length of the other sentences in its batch. So
# the softmax must use only the real tokens:
#
# $$
# \alpha_j = \frac{\exp e_j}{\sum_{k \text{ real}} \exp e_k} \ \text{ if } j \text{ is real},
# \qquad \alpha_j = 0 \ \text{ if } j \text{ is padding.}
# $$
#
# **Exercise 3** (medium, 10 minutes). Write this masked softmax. You may call `ops.softmax`. Which score has
# $\exp e = 0$? `ops.where(mask, a, b)` takes `a` where the mask is True, and `b` elsewhere. Several wrong
# versions look right, and a model still trains with them, only worse. The check knows the common ones.

# %%
from exercises import masked_softmax

# %% [markdown]
# ### Step 3: average
#
# **Exercise 4** (easy, 5 minutes). Compute the context vector, $c = \sum_j \alpha_j h_j$. Its size does not depend
# on the length of the source.

# %%
from exercises import context_vector

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution. We
# repeat the example of section 2, with a fourth position that is padding. We also try the additive score.
#
# **Predict:** what happens to the weights when the query is five times as long, in the same direction?
# And when it is zero?

# %%
dot_fn, additive_fn = lesson.use(dot_score), lesson.use(additive_score)
softmax_fn, context_fn = lesson.use(masked_softmax), lesson.use(context_vector)

toy_memory = ops.array([[[0.0, -1.0], [1.0, 2.0], [3.0, 0.0], [9.0, 9.0]]])  # [1, 4, 2]
toy_e = {f"s = [{x}, 0]": dot_fn(ops.array([[x, 0.0]]), toy_memory) for x in [1.0, 5.0, 0.0]}
toy_e["additive"] = additive_fn(ops.array([[-2.0, 0.0]]), toy_memory, ops.array([2.0, 0.0]))
for name in toy_e:
    alphas = softmax_fn(toy_e[name], ops.array([[True, True, True, False]]))
    print(f"{name:14} α = {np.round(alphas, 2)}  c = {np.round(context_fn(alphas, toy_memory), 2)}")

# %% [markdown]
# The query's direction chooses *where* to look, and its length chooses *how sharply*. A zero query gives a
# plain average. An untrained model starts near that average, so every position gets some gradient. The
# padding would have had the highest score, but it gets no weight.
#
# ## 4. Put it in the translator
#
# ### An attention layer
#
# With teacher forcing, the decoder LSTM gives us its states for all target positions. Each of them is one
# query. Your three functions handle one query for each sentence, so we need a loop over the target positions.
# A Python `for` loop cannot do this in training, where the length is not known in advance. Use this helper instead.

# %% tags=["setup"]
from exercises import at_each_position  # given

# %% [markdown]
# **Exercise 5** (medium, 15 minutes). Join the three steps in a layer with the general score. $W$ is
# `layers.Dense(units, use_bias=False)`. The keys are
# $W h_j$, and the values are the $h_j$ themselves. Write a function `attend(query)` inside `call`, which
# returns `context, weights`, and give it to `at_each_position`.

# %%
from exercises import AttentionLayer

# %% [markdown]
# ### An encoder that reads both ways
#
# The decoder fetches $h_j$ to learn about word $j$. But an LSTM's state knows only the words on one side.
# In *pomme de terre* ("apple of earth", a potato), each word's meaning depends on the others. So we run two
# LSTMs, one in each direction, and join their states at each position:
# $h_j = [\overrightarrow{h}_j; \overleftarrow{h}_j]$. The notation $[a; b]$ means two vectors, joined end to
# end. Each state now describes one word in the context of the whole sentence. This is a **bidirectional** encoder.
#
# ![A forward and a backward LSTM, joined at each position](bidirectional.png)
#
# Keras does most of the work. `layers.Bidirectional(lstm)` makes a backward copy of an LSTM layer, runs both,
# and joins their outputs. Call it like the LSTM itself. If that LSTM has `return_state=True`, you get five
# tensors: `outputs, forward_h, forward_c, backward_h, backward_c`. To join two tensors along their features,
# use `ops.concatenate([a, b], axis=-1)`.
#
# **Exercise 6** (medium, 10 minutes). Write the encoder. It is used like `BackwardEncoder` in section 1.

# %%
from exercises import BidirectionalEncoder

# %% [markdown]
# ### The whole model
#
# ![The decoder's states query the encoder's memory; both reach the output layer](translator.png)
#
# At target position $t$, the decoder's state $s_t$ knows what has been written so far. Its context $c_t$
# knows the part of the source that comes next. The prediction needs both. So we join them, and mix them with
# one linear layer before the output layer. (Two linear layers equal one, but this one halves the size before the
# costly output layer.)
#
# $$
# c_t = \operatorname{attention}(s_t, h_1 \ldots h_n) \qquad
# \tilde{s}_t = W_c\,[c_t; s_t] \qquad
# \text{logits}_t = W_o\,\tilde{s}_t
# $$
#
# **Exercise 7** (hard, 20 minutes). Write the model. Start from `BaselineTranslator` in section 1. The last two
# methods need one line each. The check
# tests how your model behaves, and takes a few seconds.

# %%
from exercises import AttentionTranslator

# %% [markdown]
# ## 5. What does each change gain?
#
# We now have two changes. If we made both at once, we could not tell which one helped. So we add one at a
# time: first the bidirectional encoder, then attention. The data, the size and the steps stay the same.
#
# **Predict:** write down a BLEU score for each of the three models. Which change will gain more?

# %%
encoder_class, attention_class = lesson.use(BidirectionalEncoder), lesson.use(AttentionLayer)
translator_class = lesson.use(AttentionTranslator)


def new_attention_model(vocab_size):
    keras.utils.set_random_seed(0)
    attention = attention_class(UNITS, dot_fn, softmax_fn, context_fn)
    return translator_class(vocab_size, UNITS, encoder_class(UNITS), attention)


keras.utils.set_random_seed(0)
models["+ bidirectional"] = BaselineTranslator(tokenizer.vocab_size, UNITS, encoder_class(UNITS))
models["+ attention"] = new_attention_model(tokenizer.vocab_size)
for name in ["+ bidirectional", "+ attention"]:
    lesson.train_once(toolkit.train, models[name], batches, steps=STEPS)

french, english = zip(*corpus.validation[:400], strict=True)
outputs = {name: toolkit.translate(model, tokenizer, french) for name, model in models.items()}
bleu = {name: toolkit.bleu(translations, english) for name, translations in outputs.items()}
lesson.claim(
    abs(bleu["+ bidirectional"] - bleu["baseline"]) < 5, "reading both ways changes BLEU by under 5"
)
lesson.claim(bleu["+ attention"] > bleu["+ bidirectional"] + 10, "attention gains over 10 BLEU")
plots.bars(bleu, label="validation BLEU")

# %%
toolkit.show_translations(models, tokenizer, examples)
toolkit.plot_bleu_by_length(outputs, corpus.validation[:400])

# %% [markdown]
# The gain comes from attention. A bidirectional encoder does not help much while its work must still pass
# through one vector. With attention, the translations follow the source much further.
#
# The plot groups the sentences by length, and the curve with attention still falls.
# Long captions are also harder in other ways: they have rarer words,
# and more ways to be translated.
#
# ## 6. Where did it look?
#
# Stack the weights $\alpha$ of all the decoder's steps. The result is a matrix, with a row for each target
# word and a column for each source word. A picture of it is called a **heatmap**.
#
# **Exercise 8** (easy, 10 minutes). Draw it with matplotlib's `ax.imshow(matrix, vmin=..., vmax=...)`,
# `ax.set_xticks(positions, labels)` and `ax.set_yticks`. By default, `imshow` stretches its colours to fit
# the data, so a model that hardly attends would look as certain as one that does. Prevent that.

# %%
from exercises import draw_attention

# %% [markdown]
# We give your model a sentence with its reference translation, and record the weights. The model works on
# subwords, and `.words()` merges them into words. The French is, word for word, "A dog black runs on the beach."
#
# **Predict:** if both languages had the same word order, you would see a diagonal. What will you see at "black dog"?

# %%
dog_map = toolkit.attention_map(models["+ attention"], tokenizer, *examples[0]).words()
lesson.claim(
    {(2, 1), (1, 2)} <= dog_map.links(), "'black' looks most at 'noir', and 'dog' at 'chien'"
)
figure, axes = plots.figure(size=(4.5, 4.5))
lesson.use(draw_attention)(axes, dog_map.matrix(), dog_map.source, dog_map.target)
axes.grid(False)
figure

# %% [markdown]
# Read it one row at a time: "to write this word, the model used those". At "black dog", the weights jump
# forward to *noir*, and then back to *chien*. The model has found out that a French colour follows its
# noun, only by predicting the next word.
#
# ### How often is it right?
#
# It is easy to see what you hope for in one picture, so let us count. A **word alignment** is a set of
# links between words that translate each other. Link each target word to the source word with the most
# weight. Call those links $A$, and the true links $S$. The **alignment error rate** is
#
# $$\mathrm{AER} = 1 - \frac{2\,|A \cap S|}{|A| + |S|}.$$
#
# It is 0 if they agree, and 1 if they share nothing. With 8 links in each, of which 6 are shared, it is
# $1 - 12/16 = 0.25$.
#
# Multi30k has no true links. So we train your model once more, on the **primer**: a synthetic corpus that
# is generated from a small grammar, which knows the true links.
#
# **Predict:** the model never sees a link in training. What error rate will its attention have?

# %%
primer = seq2seq.load_corpus("primer-mini", reverse=True)
subwords = train_tokenizer(primer, vocab_size=900)
primer_model = new_attention_model(subwords.vocab_size)
primer_batches = toolkit.training_batches(subwords, primer.train)
lesson.train_once(toolkit.train, primer_model, primer_batches, steps=300)

fr, en = zip(*primer.validation[:100], strict=True)
primer_bleu = toolkit.bleu(toolkit.translate(primer_model, subwords, fr), en)
error_rate = toolkit.alignment_error(primer_model, subwords, primer.validation[:100])
print(f"On the primer: BLEU {primer_bleu:.0f}, alignment error rate {error_rate:.2f}")
lesson.claim(
    primer_bleu > 60 and error_rate < 0.45,
    "it translates well, and finds most of the links",
    needs_corpus=False,
)
lesson.claim(error_rate > 0.03, "it misses some of them", needs_corpus=False)
toolkit.plot_alignment(primer_model, subwords, primer.validation[0])

# %% [markdown]
# The model finds most of the links without being taught, but not all. The rings are the true links. In the plot, look
# for rows where the weight misses the ring. That need not harm the translation, for two reasons:
#
# - The encoder is bidirectional, so a word can also be read from its **neighbour's** state.
# - The next word often depends on **other words** than its own translation. To choose between "a" and "an",
#   the model must look at the noun or adjective that follows.
#
# A heatmap shows which *states* were read. It does not prove which *words* caused the output.
#
# ### Optional: is attention an explanation?
#
# There are more direct ways to ask which source word caused a target word. Multiply the embedding of each
# source word $j$ by a number $g_j$, which we call its **gate** (it is not one of the LSTM's gates).
# With all gates at 1, the model is unchanged. A gate of 0
# removes its word. Let $f(g)$ be the log-probability of one word of the reference. We can measure the importance
# of word $j$ in two ways:
#
# $$
# \text{gradient}_j = \frac{\partial f}{\partial g_j}(1, \ldots, 1)
# \qquad
# \text{removal}_j = f(1, \ldots, 1) - f(\text{all 1, but } g_j = 0)
# $$
#
# Suppose that "red" has the probability 0.9, and only 0.1 without *rouge*. Then removal gives *rouge* the score
# $\ln 0.9 - \ln 0.1 = 2.2$. The gradient estimates the same number from a very small change of the gate. It needs
# only one backward pass for all the source words, while removal runs the model again for each of them.
#
# **Exercise 9** (optional, medium, 15 minutes). Compute both. Inside `with tf.GradientTape() as tape:` (lesson 2), call
# `tape.watch(gates)` first, because the gates are not a variable. Afterwards, `tape.gradient(result, gates)` is the gradient.

# %%
from exercises import word_importance

# %% [markdown]
# We link each target word to its most important source word, and compute the alignment error rate as before.
# For comparison, "diagonal" ignores the model, and assumes that both languages have the same word order.
#
# **Predict:** which method finds the true links best: attention, the gradient, or removal?

# %%
importance_fn = lesson.use(word_importance, eager=True)
errors = toolkit.importance_errors(
    importance_fn, primer_model, encoder_class, subwords, primer.validation[: lesson.scaled(50, 1)]
)
lesson.claim(
    all(errors[name] < errors["diagonal"] - 0.05 for name in ["attention", "gradient", "removal"]),
    "all three methods beat the diagonal",
    needs_corpus=False,
)
lesson.claim(
    abs(errors["attention"] - errors["removal"]) < 0.1,
    "attention and removal are within 0.1 of each other",
    needs_corpus=False,
)
plots.bars(errors, label="alignment error rate (lower is better)", digits=2)

# %% [markdown]
# All three methods beat the diagonal, and attention is about as good as removal. So in this small model, on this
# synthetic corpus, the heatmap is a fair guide. Do not assume that of a deep model, whose states mix many more words.
#
# The true links are not a perfect test either. They say which words translate each other, and not which words the
# model used. If the model needs the noun to choose "a" or "an", then a correct explanation counts as an error here.
#
# ### Your turn
#
# The explorer runs your model on "A little girl plays with a white dog". Point at the words. Then type
# another sentence: you can combine the French words of this lesson. Try a word that the model cannot know, or a
# very long sentence. Where does the attention get lost? Remove a source word, and see which output words change.

# %%
seq2seq.explore(models["+ attention"], tokenizer, "Une petite fille joue avec un chien blanc.")

# %% [markdown]
# Section 5 left out one combination: attention with `BackwardEncoder`. Predict its score, and then train it.
# Before you trust a small difference, change the seed, and see how much the score moves by chance.
#
# ## 7. At full scale
#
# Bahdanau et al. (2015, table 1) trained on WMT'14 English→French, with sentences of up to 50 words:
#
# | Model | BLEU |
# |:---|---:|
# | Encoder–decoder without attention | 17.8 |
# | With attention | 26.8 |
# | Moses, an older system built from counts of phrases | 33.3 |
#
# In their figure 2, the score without attention falls with the length of the sentence. With attention it stays
# level, even beyond 50 words.
#
# Your model is close to that of Luong et al. (2015), who also put a $\tanh$ after $W_c$. It has one weakness:
# the decoder LSTM never receives the context, so it does not know what attention has already read. The two
# papers solve this in different ways:
#
# ![One step of Bahdanau's decoder and of Luong's](two_decoders.png)
#
# - **Bahdanau** attends *before* the recurrent step, with the previous state as the query. The context is an
#   input to the step.
# - **Luong** attends *after* the step, and gives $\tilde{s}_t$ to the next step as an extra input. This is
#   called **input feeding**.
#
# Both are slower than your model, because each step must wait for the attention before it. On WMT'14
# English→German, Luong et al. (table 1) gained 2.8 BLEU from attention, and 1.3 more from input feeding. They
# also found that alignment error and translation quality were not well correlated. You can build a decoder with
# input feeding in [project 1](project_1_recurrent.ipynb).
#
# ## 8. Questions
#
# **1.** Take the $\tanh$ out of the additive score. Why does attention then look at the same place for
# every target word?
#
# <details><summary>Answer</summary>
#
# The score becomes $v \cdot W s + v \cdot U h_j$. The first term is the same for every $j$, and a softmax
# does not change when a constant is added to all its inputs. So the weights no longer depend on $s$.
#
# </details>
#
# **2.** A friend multiplies the scores by the mask before the softmax. Their model trains, but translates a
# sentence differently alone than in a batch. Why?
#
# <details><summary>Answer</summary>
#
# A score of 0 is not a weight of 0. Each padded position adds $e^0 = 1$ to the denominator, and takes some
# weight. The number of padded positions depends on the longest sentence in the batch.
#
# </details>
#
# **3.** How many scores are computed for $n$ source words and $m$ target words? Why does the additive score
# need more RAM than the dot product?
#
# <details><summary>Answer</summary>
#
# $n \times m$, while the baseline takes only $n + m$ steps. The additive score makes a whole hidden vector
# for each pair of positions, and training keeps it to compute the gradient. The dot product makes one number.
#
# </details>
#
# **4.** Shuffle the states $h_1, \ldots, h_n$ after the encoder has run. What happens to the context? How,
# then, does the decoder know which word came first?
#
# <details><summary>Answer</summary>
#
# Nothing happens, because a sum has no order. Attention knows about order only because the recurrent encoder
# wrote it into each $h_j$. A model without recurrence must add positions in another way, as lessons 9 and 10 do.
#
# </details>
#
# **5.** Each row of the heatmap sums to 1, but the columns need not. What might a column that sums to
# nearly 0 mean? And one that sums to 3?
#
# <details><summary>Answer</summary>
#
# A source word that was left out, and one that was translated more than once. Both can be correct: *de* in
# *pomme de terre* needs no English word, and *du* needs two ("of the"). Lesson 8 penalises the first case during search.
#
# </details>
#
# ## Read next
#
# - Bahdanau, Cho and Bengio (2015), [Neural Machine Translation by Jointly Learning to Align and Translate](https://arxiv.org/abs/1409.0473): section 3, and figures 2 and 3.
# - Luong, Pham and Manning (2015), [Effective Approaches to Attention-based Neural Machine Translation](https://arxiv.org/abs/1508.04025): sections 3.1 and 3.3.
# - Koehn and Knowles (2017), [Six Challenges for Neural Machine Translation](https://arxiv.org/abs/1706.03872): on attention that is not alignment.
# - Ding, Xu and Koehn (2019), [Saliency-driven Word Alignment Interpretation for Neural Machine Translation](https://arxiv.org/abs/1906.10282): alignments from gradients.
# - Each paper's model in one file of plain Keras: [papers/bahdanau.py](papers/bahdanau.py) and [papers/luong.py](papers/luong.py).
#
# Score, normalise, average: every model from here on has these three steps. So far we have always written
# the most likely next word. Lesson 5 shows why that does not give the most likely sentence.

# %%
lesson.progress()
