# %% [markdown]
# # Lesson 12: Hybrids
#
# So far we have compared whole models. But a translator has two halves with different jobs, and the best reader need not be
# the best writer. A **hybrid** takes its parts from different architectures. In this lesson you build four of them, and train
# them on real text.
#
# **Goals.** By the end you can
#
# - join any encoder to any decoder;
# - explain why two halves that were trained separately do not fit, and repair that with one matrix;
# - build a cascaded and a multi-column encoder from frozen parts;
# - read an encoder × decoder table, and say what can make such a comparison unfair.
#
# **Before you start.** You need attention (lesson 4), the Transformer (10) and RNMT+ (11), but none of the code that you wrote
# there. It helps to know least squares. The lesson takes about two hours, without its optional section.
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
from seq2seq.data.tokenizers import BOS_ID, train_tokenizer

DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
lesson = start("12_hybrids", DATA, edition=2)

# %% [markdown]
# ## 1. Two halves, two jobs
#
# Every model since lesson 4 computes
#
# $$
# h_1, \ldots, h_n = \operatorname{encoder}(x_1, \ldots, x_n)
# \qquad\qquad
# p(y \mid x) = \prod_t p(y_t \mid y_{<t},\; h_1, \ldots, h_n).
# $$
#
# Without the $h$, the right side is a **language model**: it continues an English sentence. The encoder predicts nothing. It is a
# **feature extractor**: it describes each word in its context, in whatever way helps the decoder.
#
# | | Encoder | Decoder |
# |:---|:---|:---|
# | Sees | the whole source at once | the memory, and what it has written |
# | Runs | once | once for each token, in order |
# | Must be good at | relating words, at any distance | remembering what it has said |
#
# Self-attention connects every pair of words directly, which suits the first job. A recurrent state is a running summary, which
# suits the second. Chen et al. (2018) tested this idea by mixing the halves. That is easy, because they meet in only one place:
#
# ![An encoder gives a memory, which any decoder can read](swap.png)
#
# `toolkit` has three halves that you have written before. Our recurrent halves use Keras's own LSTM, because it trains faster
# than RNMT+'s cell.
#
# | | Encoder | Decoder |
# |:--|:--|:--|
# | Recurrent | `toolkit.RecurrentEncoder` (lesson 4) | exercise 1 |
# | Transformer | `toolkit.TransformerEncoder` (lesson 10) | `toolkit.TransformerDecoder` (lesson 10) |
#
# The decoder of lesson 4 cannot be the fourth. It starts from the encoder's final state, and a Transformer has none. So we start
# it from zeros, as RNMT+ does, and give it several heads:
#
# $$
# s_1, \ldots, s_m = \operatorname{LSTM}(\text{embeddings}) \qquad
# c_t = \operatorname{attention}(s_t,\ h_1 \ldots h_n) \qquad
# \text{logits}_t = W\,[s_t; c_t] + b
# $$
#
# **Exercise 1** (medium, 15 minutes). Write this decoder. The attention layer is lesson 10's, so it handles all the target
# positions at once. If you are stuck, run `lesson.hint(RecurrentDecoder)` in a new cell.

# %%
from exercises import RecurrentDecoder

# %% [markdown]
# **Exercise 2** (easy, 5 minutes). Write the model in the diagram. The **bridge** is any function that changes the memory on its
# way to the decoder. We need it in section 3.

# %%
from exercises import HybridTranslator

# %% [markdown]
# ## 2. Two hybrids
#
# We train both mixed pairs, with one layer in each half. To save time, this lesson uses only the 10,000 shortest captions. They
# are easier than the others, so do not compare these scores with those of other lessons. `lesson.use` returns your class if it
# passes its check, and otherwise our solution.
#
# **Predict:** does an encoder need a decoder of its own kind? Will both hybrids learn to translate?

# %%
decoder_class, hybrid_class = lesson.use(RecurrentDecoder), lesson.use(HybridTranslator)
corpus = lesson.corpus()
tokenizer = train_tokenizer(corpus, vocab_size=2000)
short_pairs = sorted(corpus.train, key=lambda pair: len(pair.source))[:10000]
validation = sorted(corpus.validation, key=lambda pair: len(pair.source))[:300]
batches = toolkit.training_batches(tokenizer, short_pairs)
VOCAB, UNITS, STEPS = tokenizer.vocab_size, 64, 300
models = {}


def recurrent_decoder():
    return decoder_class(VOCAB, UNITS, toolkit.MultiHeadAttentionLayer(UNITS))


def train_hybrid(name, encoder, decoder, steps=STEPS):
    models[name] = hybrid_class(encoder, decoder)
    lesson.train_once(toolkit.train, models[name], batches, steps=steps, learning_rate=0.01)


keras.utils.set_random_seed(0)
encoders = {"Transformer": toolkit.TransformerEncoder(VOCAB, UNITS)}
encoders["LSTM"] = toolkit.RecurrentEncoder(VOCAB, UNITS)
decoders = {"Transformer": toolkit.TransformerDecoder(VOCAB, UNITS), "LSTM": recurrent_decoder()}
train_hybrid("Transformer → LSTM", encoders["Transformer"], decoders["LSTM"])
train_hybrid("LSTM → Transformer", encoders["LSTM"], decoders["Transformer"])

french, english = zip(*validation, strict=True)
bleu = {
    k: toolkit.bleu(toolkit.translate(m, tokenizer, french), english) for k, m in models.items()
}
lesson.claim(min(bleu.values()) > 15, "both hybrids score over 15 BLEU")
plots.bars(bleu, label="validation BLEU, on short captions")

# %% [markdown]
# Both learn. Do not rank them by this chart: one short run with one learning rate cannot do that. Section 5 has better evidence.
#
# ## 3. A swap that fails
#
# We now have two trained encoders and two trained decoders. All the memories have the same shape. So let us swap the encoders,
# without any more training. The LSTM encoder then feeds the LSTM decoder, and the two Transformer halves meet too.
#
# **Predict:** how will the swap fail? With an error message, with random words, or with English that says something else?

# %%
examples = toolkit.example_pairs(corpus)[:1] + validation[100:300:100]
compared = {"trained together": models["Transformer → LSTM"]}
compared["swapped"] = hybrid_class(encoders["LSTM"], decoders["LSTM"])
toolkit.show_translations(compared, tokenizer, examples)
lesson.claim(
    toolkit.bleu(toolkit.translate(compared["swapped"], tokenizer, french[:100]), english[:100])
    < 5,
    "after the swap, BLEU is under 5",
)

# %% [markdown]
# There is no error message, and the output still has pieces of English captions, because the decoder is a language model. But it no
# longer says what the source says.
#
# Why does it fail, if both encoders know what the sentence means? The decoder reads a memory vector $h$ only through products
# $hW$, which make its keys and values. Here are two models with two features, which compute exactly the same:
#
# | | $h$ | $W$ | $hW$ |
# |:--|:--|:--|--:|
# | model A | [2, 5] | [1, 0]ᵀ | 2 |
# | model B, with the features in the other order | [5, 2] | [0, 1]ᵀ | 2 |
# | B's encoder with A's decoder | [5, 2] | [1, 0]ᵀ | **5** |
#
# The same is true for any **change of coordinates**, that is, for any invertible matrix $A$, because $hW = (hA)(A^{-1}W)$.
# Training has no reason to prefer one $A$, so each run ends with its own. Feature 17 of one encoder has nothing to do with
# feature 17 of the other.
#
# ### A bridge
#
# If the two encoders differ mainly by a change of coordinates, then one matrix should repair the swap. We can find it without gradient descent. Run both
# encoders on the same sentences. Then map the new encoder's vectors $h_j$ as closely as possible to the vectors $h'_j$ on which the
# decoder was trained:
#
# $$\min_{K,\,b} \sum_{j \text{ real}} \lVert h_j K + b - h'_j \rVert^2$$
#
# This is a **least-squares** problem. For example, with one feature, $h = 0, 1, 2$ and $h' = 1, 3, 5$ give $K = 2$ and $b = 1$.
# `np.linalg.lstsq(X, Y)[0]` is the matrix $M$ for which $XM$ is closest to $Y$. It has no bias. To get one, add a column of ones
# to $X$: the last row of $M$ is then $b$.
#
# **Exercise 3** (medium, 15 minutes). Find the bridge, in NumPy. Each real position is one row of $X$, and `features[mask]` selects those rows.

# %%
from exercises import fit_bridge

# %% [markdown]
# We fit the bridges on training sentences. Then we measure the **next-token accuracy** on the validation set: given the
# reference so far, how often is the model's most likely token the correct one? For comparison, we also replace the memory with
# zeros, so that the decoder gets no source at all.
#
# **Predict:** one encoder is recurrent, and the other is not. How much of the lost accuracy can one matrix bring back?

# %%
fit_fn = lesson.use(fit_bridge, eager=True)
sample = toolkit.to_ids(tokenizer, [pair.source for pair in short_pairs[::20]])
memories = {kind: np.asarray(encoder(sample)) for kind, encoder in encoders.items()}


def accuracy(model):
    return toolkit.next_token_accuracy(model, tokenizer, validation)


def swap_results(kind, partner):
    """The decoder of this `kind` was trained with the encoder of the kind `partner`."""
    fitted = fit_fn(memories[kind], memories[partner], sample != 0)
    K, b = (ops.array(np.asarray(each), "float32") for each in fitted)
    return [
        accuracy(hybrid_class(encoders[partner], decoders[kind])),
        accuracy(hybrid_class(encoders[partner], decoders[kind], ops.zeros_like)),
        accuracy(hybrid_class(encoders[kind], decoders[kind])),
        accuracy(hybrid_class(encoders[kind], decoders[kind], lambda h: h @ K + b)),
    ]


table = [swap_results("LSTM", "Transformer"), swap_results("Transformer", "LSTM")]
lesson.claim(
    all(swapped < min(own - 15, zeros + 5) for own, zeros, swapped, _ in table),
    "the swap costs over 15 points, and is about as bad as no source, or worse",
)
lesson.claim(
    all(bridged - swapped > (own - swapped) / 4 for own, _, swapped, bridged in table),
    "the bridge brings back over a quarter of what was lost",
)
cases = ["trained together", "no source", "swapped", "swapped, with a bridge"]
plots.matrix(table, ["LSTM decoder", "Transformer decoder"], cases, title="Next-token accuracy (%)")

# %% [markdown]
# Without a source, a decoder still predicts some tokens from the English alone. The other encoder's memory is of no more use to it
# than that. But one matrix brings back a good part of the lost accuracy. So the two encoders share information, in different coordinates.
#
# A gap remains. Perhaps the conversion needs more than a matrix. Or perhaps each encoder knows something that the other does not. Then a
# model could gain from having both.
#
# ## 4. Encoders made of encoders
#
# There are two ways to join two encoders: one on top of the other, or side by side.
#
# ### One on top of the other: the cascaded encoder
#
# ![Transformer blocks on a frozen recurrent encoder](cascaded.png)
#
# The recurrent encoder describes each word in its context. Self-attention then relates those descriptions across the sentence.
# Three details matter:
#
# - **The lower encoder is frozen**, which means that training does not change it. At first the new layers are random, and their
#   gradients could destroy features that took long to learn. Freezing also saves that part of the backward pass.
# - **Its output is normalised**, because nothing has made its size suit a Transformer block.
# - **No positions are added.** The recurrent features already contain the word order.
#
# **Exercise 4** (easy, 10 minutes). Write this computation. `ops.stop_gradient(x)` has the value of `x`, but passes no gradient back.
# The check tests the gradients as well as the values.

# %%
from exercises import frozen_cascade

# %% [markdown]
# **Exercise 5** (easy, 10 minutes). Write the layer that holds its parts. In Keras, you freeze a layer with `layer.trainable = False`.
# Then the optimiser does not get its weights at all.

# %%
from exercises import CascadedEncoder

# %% [markdown]
# ### Side by side: the multi-column encoder
#
# ![Two encoders side by side, merged at each position](multi_column.png)
#
# Both encoders, called **columns**, read the source. At each position we merge their vectors $a_j$ and $b_j$:
#
# $$h_j = \operatorname{LayerNorm}\big([a_j;\ b_j]\; W + \text{bias}\big)$$
#
# Why not simply add them? Because they use different coordinates (section 3). Cut $W$ into an upper half $W_1$ and a lower half $W_2$.
# Then the product is $a_j W_1 + b_j W_2$. So the projection does add the columns, but it first gives each one a learned bridge.
#
# **Exercise 6** (easy, 5 minutes). Write the merging step, for any number of columns.

# %%
from exercises import merge_columns

# %% [markdown]
# **Exercise 7** (medium, 10 minutes). Write the layer. It has the same input and output as every other encoder.

# %%
from exercises import MultiColumnEncoder

# %% [markdown]
# ### Train them
#
# We build both from the trained encoders of section 2. Each gets a new recurrent decoder, with random weights.
#
# **Predict:** the frozen features were made for other decoders, and cannot adapt. Will these models be closer to the swap with a bridge,
# or to the hybrids whose halves were trained together?

# %%
cascade_fn, cascaded_class = lesson.use(frozen_cascade), lesson.use(CascadedEncoder)
merge_fn, columns_class = lesson.use(merge_columns), lesson.use(MultiColumnEncoder)

keras.utils.set_random_seed(0)
cascaded = cascaded_class(encoders["LSTM"], [toolkit.EncoderLayer(UNITS)], cascade_fn)
train_hybrid("cascaded", cascaded, recurrent_decoder())
if not lesson.reduced:
    multi_column = columns_class(encoders["LSTM"], encoders["Transformer"], UNITS, merge_fn)
    train_hybrid("multi-column", multi_column, recurrent_decoder())

scores = {name: accuracy(model) for name, model in models.items()}
scores["LSTM decoder, swapped, with a bridge"] = table[0][3]
lesson.claim(
    all(np.allclose(encoders[kind](sample), memories[kind], atol=1e-4) for kind in encoders),
    "the frozen encoders have not changed",
)
lesson.claim(
    all(scores[name] > (table[0][0] + table[0][3]) / 2 for name in list(models)[2:]),
    "both new models are closer to the first hybrid than to the swap with a bridge",
)
plots.bars(scores, label="next-token accuracy (%)")

# %% [markdown]
# The gap has almost closed. Frozen features serve a new model well, if the layers above them are *trained* to read them. Those layers
# need no bridge from us, because their own matrices do that job.
#
# Are two encoders also better than one? This run cannot tell. The paper's gain is under one BLEU point (section 5), and a short run
# varies by more than that. Nor would the comparison be fair. The cascaded model builds on one finished run, and the multi-column model
# on two. So they have had two and three times as much training. They also have more weights.
#
# ### Your turn
#
# Make the comparison of one encoder with two fairer. Give a plain hybrid twice as many steps, and predict its accuracy first:
#
# ```python
# train_hybrid("longer", toolkit.TransformerEncoder(VOCAB, UNITS), recurrent_decoder(), 2 * STEPS)
# accuracy(models["longer"])
# ```
#
# Then train the two pairs of one kind, with new halves. Repeat one run with another seed, to see how much of a difference is chance.
#
# ## 5. At full scale
#
# Chen et al. (2018) trained all four pairs on WMT'14 English→French (test BLEU):
#
# | | RNMT+ decoder | Transformer decoder |
# |:---|---:|---:|
# | **RNMT+ encoder** | 41.00 | 39.92 |
# | **Transformer encoder** | **41.12** | 40.73 |
#
# In each column, the Transformer encoder is ahead. In each row, the recurrent decoder is ahead. That is the idea of section 1. But look
# at the sizes. Each score comes from one run, and varies by 0.05 to 0.21 between its checkpoints (the standard deviation). So the 0.12
# between the two best means little. The clearest result is that the recurrent encoder with the Transformer decoder is the worst, by 0.8.
#
# Combining two encoders gained more:
#
# | Encoder, with an RNMT+ decoder | English→French | English→German |
# |:---|---:|---:|
# | RNMT+ | 41.00 | 28.49 |
# | Cascaded | **41.67** | 28.62 |
# | Multi-column | 41.66 | **28.84** |
#
# ### The stored comparison
#
# We compare the four pairs in our stored runs, after four epochs of Multi30k English→German. Each has about 2.2M parameters and the same
# training options, and the best of three learning rates on the validation set. In a hybrid's name, the encoder comes first.
#
# **Predict:** with only 29,000 sentences, is the paper's best pair still the best?

# %%
evidence.tuned_scores("rnmt-transformer", "rnmt-plus", "transformer", "transformer-rnmt")

# %% [markdown]
# No, it is the worst. This result is against the paper. The two hybrids differ by 3.5 points. Each was trained only once, but the seeds of
# the other two models have a standard deviation of only 0.45. The best three are too close to rank. (Section 2's chart may show the
# opposite order, but its models had only 300 steps and one learning rate.)
#
# One likely reason is that self-attention must learn which words are neighbours, while an LSTM knows that from the start. We fitted a linear
# map, like your bridge, from each memory vector to the embeddings of its two neighbours. From RNMT+'s memory it explains about 20% of their
# variance. From the Transformer's it explains 8% or 9%, and from a token's own embedding about 6%. So which half is better can depend on the
# data. The paper had over a thousand times as many sentences.
#
# ### An encoder for pictures
#
# A decoder needs only a set of vectors, and they need not come from text. In **multimodal translation**, the source is a sentence with a
# picture. Multi30k was made for this task: each caption has a photograph. It can decide what the words leave open, such as whether *son chien*
# is "his dog" or "her dog". A frozen image network gives a vector for each region of the picture. These vectors do not match the words position
# by position, as our columns did. So Calixto et al. (2017) give the decoder a second attention for them.
#
# Does a model really use the picture? Test it as in section 3: change one memory, and see what happens. Elliott (2018) gave three published
# systems the *wrong* photograph, and found that not all of them were sensitive to it. These captions are so simple that the text is usually enough. When Caglayan et
# al. (2019) hid some of the source words, the picture did help.
#
# ## 6. Optional: the language model inside a larger translator
#
# The models of the `seq2seq` library have the same two halves, as `model.encoder` and `model.decoder`. They differ from ours in two details. The
# encoder returns the memory and its mask together, in a named tuple. And the decoder returns an object, of which the logits are one part.
#
# **Exercise 8** (optional, easy, 10 minutes). Write the `call` of `HybridTranslator` for such halves. A named tuple cannot be changed, but
# `memory._replace(values=...)` returns a changed copy.

# %%
from exercises import swapped_logits

# %% [markdown]
# We use your function on `starter-fr-en`, the trained Transformer that comes with the course. We give the decoder a reference translation, and record the
# probability of each token, with the memory and with zeros in its place.
#
# **Predict:** which words of "I would like a cup of tea." can it predict without the source?

# %%
swap_fn, starter = lesson.use(swapped_logits, eager=True), seq2seq.load_run("starter-fr-en")
tea_source = ops.array(toolkit.to_ids(starter.tokenizer, ["Je voudrais une tasse de thé."]))
[tea_target] = toolkit.to_ids(starter.tokenizer, ["I would like a cup of tea."])


def probabilities(bridge):
    decoder_input = ops.array([[BOS_ID, *tea_target[:-1]]], "int32")
    halves = starter.model.encoder, bridge, starter.model.decoder
    p = np.asarray(ops.softmax(swap_fn(*halves, tea_source, decoder_input)))[0]
    return p[np.arange(len(tea_target)), tea_target]


tea = [probabilities(lambda values: values), probabilities(ops.zeros_like)]
tokens = [token.lstrip("▁") for token in starter.tokenizer.subwords(tea_target)]
lesson.claim(
    tea[1][tokens.index("of")] > 0.3 and tea[1][tokens.index("cup")] < 0.1,
    "without the source, it can predict 'of', but not 'cup'",
    needs_corpus=False,
)
plots.matrix(tea, ["with the source", "without"], tokens, digits=2, limits=(0, 1))

# %% [markdown]
# What stays dark in the lower row follows from the English alone. What turns pale depends on the memory.
#
# ## 7. Questions
#
# **1.** You train the *same* architecture twice, with different seeds, and swap the encoders. Does it work?
#
# <details><summary>Answer</summary>
#
# No, for the same reason as in section 3. An encoder's coordinates depend on its random start, and nothing connects one run's features
# with another's. The architecture was never the problem.
#
# </details>
#
# **2.** Why must the two columns use the same tokenizer? There are two reasons.
#
# <details><summary>Answer</summary>
#
# They are merged position by position, so position $j$ must be the same piece of text in both. And both get the same ids, but a trained
# embedding table is correct only for the numbering with which it was trained.
#
# </details>
#
# **3.** The LSTM model of lesson 2 has no attention: its decoder starts from the encoder's final state. What
# would you have to add to give it a Transformer encoder?
#
# <details><summary>Answer</summary>
#
# A Transformer has no final state, only a vector for each position. You would have to make one, for example by averaging over the real
# positions, and then projecting. Attention makes the halves easy to exchange, because it needs only a set of vectors and a mask.
#
# </details>
#
# **4.** Apart from quality, why might you want a Transformer encoder and a recurrent decoder in production?
#
# <details><summary>Answer</summary>
#
# The source is known in advance, so the encoder can work on all positions at once. Decoding goes token by token in any architecture. There,
# a recurrent decoder has a state of fixed size. A Transformer's cache grows with every token, and so does the work of attending to it.
#
# </details>
#
# **5.** Your cascade stops the gradient at the features. Suppose that the lower encoder's weights were still given to an optimiser with
# weight decay, which makes every weight a little smaller at each step. Would they stay as they are?
#
# <details><summary>Answer</summary>
#
# Not if they get gradients of zero, because weight decay shrinks a weight whatever its gradient is. That is one reason to set
# `trainable = False` too. It also saves the two extra numbers that Adam stores for each weight.
#
# </details>
#
# ## Read next
#
# - Chen et al. (2018), [The Best of Both Worlds](https://arxiv.org/abs/1804.09849): section 6.
# - Domhan (2018), [How Much Attention Do You Need?](https://aclanthology.org/P18-1167/): the same question, for each part of the model.
# - Bansal, Nakkiran and Barak (2021), [Revisiting Model Stitching](https://arxiv.org/abs/2106.07682): "stitching" is the field's name for a bridge.
# - On multimodal translation: Calixto, Liu and Campbell (2017), [Doubly-Attentive Decoder](https://arxiv.org/abs/1702.01287); Elliott (2018),
#   [Adversarial Evaluation](https://aclanthology.org/D18-1329/); Caglayan et al. (2019), [Probing the Need for Visual Context](https://arxiv.org/abs/1903.08678).
# - The paper's two architectures, each in one file of plain Keras: [papers/rnmt_plus.py](papers/rnmt_plus.py) and
#   [papers/transformer.py](papers/transformer.py).
#
# The cascade made an encoder deeper by training it in two stages. Lesson 13 asks why we cannot just stack more layers, and train them all at once.

# %%
lesson.progress()
