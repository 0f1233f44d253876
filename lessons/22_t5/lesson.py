# %% [markdown]
# # Lesson 22: T5, a published translator
#
# Your models have trained for a minute on picture captions. The papers' models trained for days on millions of pairs, and so
# far you have only read their scores. In this lesson you write the Transformer once more, exactly as Google's **T5** has it.
# Then you load T5's published weights into your own code, and score it on the papers' own test set.
#
# **Goals.** By the end you can
#
# - write relative position biases, and say how they differ from sinusoids;
# - build a Transformer that decodes with a cache, and load published weights into it;
# - compare a score with those in papers, and say what makes that comparison inexact;
# - name the errors that a good translator still makes.
#
# **Before you start.** You need the Transformer and its cache (lesson 10), and BLEU with its confidence interval
# (lesson 6), but none of the code that you wrote there. Study this lesson just before lesson 19. It takes about two hours.
#
# **Run time.** About 2 minutes on two cores. The first run downloads T5-small (243 MB, Apache-2.0) and WMT'14's test
# sets (2 MB). The exercises need neither. Offline, the lesson says what it lacks, and continues with small random weights.

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import os
import warnings

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # TensorFlow's plain CPU kernels suit decoding better

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from seq2seq import plots
from seq2seq.course import start, toolkit

MODEL = "google-t5/t5-small"  # or a folder with its files
DATA = "wmt14-en-fr"  # only its test set is used
lesson = start("22_t5", DATA)

# The decoder's first token has only one key to read. Keras would report that as a mistake.
warnings.filterwarnings("ignore", "You are using a softmax over axis")

# %% [markdown]
# ## 1. News is harder than captions
#
# T5 translates *from* English, so this lesson's models write French. You need no French: the text gives the meaning of
# every output that matters.
#
# `starter` is lesson 10's Transformer with 1.9 million parameters. It learned from 164,000 short everyday sentences.
# We give it one such sentence, and two in the style of a newspaper.
#
# **Predict:** what will it do with "parliament" and "telescope"?

# %%
samples = [
    "My brother wants to buy a new car.",
    "The parliament rejected the budget on Tuesday.",
    "The telescope detected 4,512 galaxies.",
]
starter = toolkit.run_translator("starter")
toolkit.show_side_by_side({"source": samples, "starter": starter(samples)})

# %% [markdown]
# The first translation is right. The others mean "The *subway* rejected Tuesday's budget" and "The *owls* detected 4,512 galaxies".
# These words are rare or absent in `starter`'s corpus, so it writes others that it knows.
#
# A translator for news needs a larger vocabulary, more parameters, and far more text. We cannot train one on a laptop, but we can run one.
# T5 (Raffel et al. 2020) is a pre-norm Transformer that differs from lesson 10's in a few details:
#
# | | Lesson 10 | T5 |
# |:---|:---|:---|
# | Positions | sinusoids, added to the embeddings | a learned bias, added to the attention scores |
# | Scores | divided by $\sqrt{d_k}$ | not divided; $W_Q$ starts smaller instead |
# | Norm | layer norm | RMSNorm: it subtracts no mean, and adds no bias |
# | Linear layers | with a bias | without |
# | Embeddings | two tables, and a `Dense` for the logits | one table for all three |
# | The task | one language pair | named by a **prompt** at the start of the source |
#
# Until now, a model with a slightly different formula would still have trained. Today nothing is trained, so every
# detail must be exactly what the weights expect.
#
# ## 2. Relative positions
#
# Sinusoids tell each word where it stands: "I am word 17". But grammar mostly depends on **distance**: "the word just
# before me". T5 gives attention the distance directly. Each head learns one number for each distance, and adds it to
# its scores. For a query at position $i$ and a key at position $j$:
#
# $$
# \operatorname{score}_{ij} = q_i \cdot k_j + b_{\,\operatorname{row}(i - j)}
# $$
#
# The number $b$ is the **relative position bias**. It comes from a table with 32 rows and a column for each head.
#
# ![Each distance selects a row of the table, and that row holds a bias for each head](from_distance_to_bias.png)
#
# Negative distances use the table's second half (here rows 17 to 19), as we explain below. The biases on the right are real: they belong to one head of T5-small. Follow the query "car". Its distances to
# the four keys are 2, 1, 0 and −1, and their biases are 3.3, 6.1, −0.1 and −0.6. If the dot products were all equal,
# the softmax would give 0.06, 0.94, 0.00 and 0.00. So this head prefers the previous word, wherever it stands.
#
# ### Buckets
#
# A text can have any length, but the table of biases has only 32 rows. So large distances share a row: 1 and 2 are very
# different, but 50 and 51 are not. A group of distances that share a row is a **bucket**.
#
# With $B$ buckets, the first $E = B/2$ hold one distance each. The others become wider and wider, up to a
# distance $D$. Everything beyond that is in the last bucket.
#
# $$
# \operatorname{bucket}(d) = d \ \text{ if } d < E, \qquad
# \text{and otherwise } \min\left(E + \left\lfloor E \cdot \frac{\log(d / E)}{\log(D / E)} \right\rfloor,\ B - 1\right)
# $$
#
# The brackets $\lfloor\ \rfloor$ mean rounding down. Take $B = 16$ and $D = 128$, so that $E = 8$. The distance 20 gives
# $8 \cdot \log 2.5 / \log 16 = 2.64$, and so it is in bucket $8 + 2 = 10$.
#
# **Exercise 1** (medium, 10 minutes). Write this function. Add 0.001 before you round down, so that a 2 that is
# computed as 1.9999999 still counts as 2. If you are stuck, run `lesson.hint(distance_bucket)` in a new cell.

# %%
from exercises import distance_bucket

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution.
#
# **Predict:** with 16 buckets, from which distance on can the model no longer tell any two distances apart?

# %%
bucket_fn = lesson.use(distance_bucket)
bucket_of = np.asarray(bucket_fn(ops.arange(150)[None], 16, 128))[0]
lesson.claim(bucket_of.argmax() == 91, "the last bucket starts at 91", needs_corpus=False)
figure, axes = plots.figure(xlabel="distance", ylabel="bucket")
axes.step(range(150), bucket_of, where="post")
axes.set_yticks(range(0, 16, 3))
figure

# %% [markdown]
# ### From buckets to biases
#
# The encoder must tell "before" from "after". So it splits its table: rows 0 to 15 are for distances of 0 or more, and
# rows 16 to 31 for negative ones. The distance −2 is in bucket 2 of the second half, which is row $16 + 2 = 18$.
#
# The decoder may not read later keys at all, so it uses all 32 rows for the earlier ones. A later key gets the bias
# $-10^9$, and the softmax turns that into a weight of 0. So **a mask is just another bias**.
#
# **Exercise 2** (medium, 15 minutes). Compute the biases of all the heads. `ops.take(table, rows, axis=0)` replaces each
# integer in `rows` by that row of the table.

# %%
from exercises import position_bias

# %% [markdown]
# ## 3. T5's blocks
#
# ![T5's encoder and decoder. Positions and masks enter only as biases of attention](t5_model.png)
#
# We build the blocks from two of Keras's own layers. The second is **RMSNorm**, which divides a vector by its root
# mean square, and then multiplies each feature by a learned number. For $[1, 3, 5, 7]$ the squares have the mean 21, so it
# divides by $\sqrt{21} = 4.58$. You write it yourself in lesson 19.
#
# We leave out dropout, because we do not train.

# %% tags=["setup"]
from exercises import linear  # given

# %% tags=["setup"]
from exercises import new_norm  # given

# %% [markdown]
# ### Attention
#
# This is lesson 10's multi-head attention, with a bias in place of the mask and of the scaling:
#
# $$
# \text{head} = \operatorname{softmax}(Q K^\top + \text{bias})\,V
# $$
#
# The layer has two methods, because the decoder will compute keys and values once, and use them many times.
#
# **Exercise 3** (medium, 15 minutes). Write both methods. Remember to join the heads again before the last linear layer.

# %%
from exercises import T5Attention

# %% [markdown]
# ### The encoder's block
#
# As in lesson 10, each sublayer $f$ reads a normalised copy, and adds its result: $x \leftarrow x + f(\operatorname{norm}(x))$.
#
# **Exercise 4** (easy, 5 minutes). Write the block. The keys and values come from the normalised copy too. Remember that
# the attention layer returns two things.

# %%
from exercises import T5EncoderLayer

# %% [markdown]
# ### The decoder's block, with a cache
#
# A news sentence has about 40 tokens. If the decoder read the whole beginning again for each new token, it would handle
# $1 + 2 + \dots + 40 = 820$ positions. With a **key–value cache** it handles 40. Each block keeps four tensors:
#
# | In the cache | Shape | Made from | Changes |
# |:---|:---|:---|:---|
# | `keys`, `values` | `[batch, heads, tokens so far, d_k]` | the decoder's own input | they grow with each new token |
# | `source_keys`, `source_values` | `[batch, heads, source, d_k]` | the encoder's output | never |
#
# **Exercise 5** (medium, 15 minutes). Write the block. It gets only the new positions. Their queries read the keys of
# the earlier positions, and their own.

# %%
from exercises import T5DecoderLayer

# %% [markdown]
# ## 4. The whole model
#
# The model works in two stages. `initial_state` runs the encoder, once for each sentence:
#
# 1. Make `source_bias`, of shape `[batch, 1, 1, source]`. It is 0 at real tokens, and $-10^9$ at padding.
# 2. Embed the source, and run the encoder's layers. They all get the same bias: the position bias from `encoder_table`, plus `source_bias`.
# 3. Normalise the result. This is the memory, from which each decoder layer makes its `new_cache`.
#
# `decode` then reads the target, either all at once or one token at a time:
#
# 1. Make the causal position bias from `decoder_table`. If 3 tokens have been read and 1 is new, the query has the
#    position 3, and the keys have 0, 1, 2 and 3. So the state must count the tokens.
# 2. Embed the new tokens, and run the decoder's layers, each with its own cache. Cross-attention gets only `source_bias`.
# 3. Normalise, divide by $\sqrt{d_\text{model}}$, and apply `self.to_logits`. We will load the embedding table into that
#    layer too. T5's embeddings are large, so without the division the logits would be very large.
#
# **Exercise 6** (hard, 25 minutes). Write the two methods. This model does not run inside `tf.function`, so
# `tokens.shape[1]` is an ordinary number.

# %%
from exercises import T5Translator

# %% [markdown]
# ### Load the published weights
#
# A published model is three files: its sizes, its tokenizer, and its weights. The weights are a dictionary of arrays in the
# **safetensors** format, which holds only numbers. (Avoid the older `.bin` files: opening one can run any code.)

# %%
folder = lesson.pretrained(MODEL, ["config.json", "spiece.model", "model.safetensors"])
sizes, tokenizer, arrays = toolkit.read_t5(folder)
print(f"{sizes}\n{sum(array.size for array in arrays.values()):,} parameters, such as:")
for name in sorted(arrays):
    if name.startswith("encoder.block.0."):
        print(f"  {name:64}{list(arrays[name].shape)}")

# %% [markdown]
# To load them, we say which array belongs to which of your layers. The file stores a matrix as
# `[outputs, inputs]`, and Keras as `[inputs, outputs]`, so we transpose it.

# %%
attention_class, bias_fn = lesson.use(T5Attention), lesson.use(position_bias)
encoder_class, decoder_class = lesson.use(T5EncoderLayer), lesson.use(T5DecoderLayer)
model_class = lesson.use(T5Translator)


def make_attention():
    return attention_class(sizes.d_model, sizes.heads, sizes.d_k)


def to_bucket(distance, buckets):
    return bucket_fn(distance, buckets, sizes.max_distance)


def load_block(layer, prefix, attentions):
    for i, norm in enumerate(layer.norms):
        norm.scale.assign(arrays[f"{prefix}.{i}.layer_norm"])
    for name, attention in attentions.items():
        attention.W_q.kernel.assign(arrays[f"{prefix}.{name}.q"].T)
        attention.W_k.kernel.assign(arrays[f"{prefix}.{name}.k"].T)
        attention.W_v.kernel.assign(arrays[f"{prefix}.{name}.v"].T)
        attention.W_o.kernel.assign(arrays[f"{prefix}.{name}.o"].T)
    last = len(attentions)  # the number of the feed-forward sublayer
    layer.W_in.kernel.assign(arrays[f"{prefix}.{last}.DenseReluDense.wi"].T)
    layer.W_out.kernel.assign(arrays[f"{prefix}.{last}.DenseReluDense.wo"].T)


def load(model):
    model.embedding.embeddings.assign(arrays["shared"])
    model.to_logits.kernel.assign(arrays["shared"].T)
    table = "block.0.layer.0.SelfAttention.relative_attention_bias"
    model.encoder_table.assign(arrays[f"encoder.{table}"])
    model.decoder_table.assign(arrays[f"decoder.{table}"])
    model.encoder_norm.scale.assign(arrays["encoder.final_layer_norm"])
    model.decoder_norm.scale.assign(arrays["decoder.final_layer_norm"])
    for i, layer in enumerate(model.encoder_layers):
        load_block(layer, f"encoder.block.{i}.layer", {"0.SelfAttention": layer.self_attention})
    for i, layer in enumerate(model.decoder_layers):
        both = {"0.SelfAttention": layer.self_attention, "1.EncDecAttention": layer.cross_attention}
        load_block(layer, f"decoder.block.{i}.layer", both)


t5 = model_class(
    tokenizer.vocab_size(),
    sizes.d_model,
    (sizes.rows, sizes.heads),
    [encoder_class(sizes.d_model, sizes.d_ff, make_attention) for _ in range(sizes.layers)],
    [decoder_class(sizes.d_model, sizes.d_ff, make_attention) for _ in range(sizes.layers)],
    lambda table, queries, keys, causal: bias_fn(table, queries, keys, causal, to_bucket),
)
if arrays:
    load(t5)

# %% [markdown]
# Let us see what the encoder's table has learned. We ask your function for the biases of one query, in the middle of 21 keys.
#
# **Predict:** will all the heads prefer near words? Will they treat "before" and "after" alike?

# %%
learned = t5.make_bias(t5.encoder_table, ops.array([10]), ops.arange(21), False)
learned = np.asarray(learned)[:, 0]  # [heads, keys]
if arrays:
    lesson.claim(
        learned.argmax(axis=1)[[5, 7]].tolist() == [9, 11] and learned[2].argmin() == 10,
        "head 5 prefers the previous token, head 7 the next, and head 2 avoids the token itself",
        needs_corpus=False,
    )
labels = {"row_label": "head", "column_label": "the key's place: −1 is the token before the query"}
plots.matrix(learned, columns=range(-10, 11), digits=None, limits=(-6, 6), **labels)

# %% [markdown]
# Dark is a high bias. Heads 0, 4 and 5 look to the left, and heads 1, 6 and 7 to the right. Head 3 hardly
# cares about distance, so it chooses by content alone. Head 2 does too, but it avoids the query's own token.
# Nobody designed this: all eight columns started as random numbers.
#
# ## 5. Translate
#
# **Exercise 7** (medium, 15 minutes). Write greedy decoding for a batch, as in lesson 5, but with your cache. T5 has its
# own ids: 0 is both the padding and the start marker, and 1 is the end marker. You may use NumPy.

# %%
from exercises import greedy_with_cache

# %% [markdown]
# A batch runs until its longest translation ends, and padding costs as much time as real tokens. So `translate` sorts
# the sentences by length before it makes batches. It also puts the prompt before each sentence. T5 learned many tasks
# at once, and the prompt tells it which one to do.

# %%
greedy_fn = lesson.use(greedy_with_cache)
PROMPT = "translate English to French: "


def translate(sentences, prompt=PROMPT, batch_size=40):
    ids = {sentence: tokenizer.encode(prompt + sentence, add_eos=True) for sentence in sentences}
    by_length = sorted(ids, key=lambda sentence: len(ids[sentence]))
    translations = {}
    for first in range(0, len(by_length), batch_size):
        batch = by_length[first : first + batch_size]
        source = keras.utils.pad_sequences([ids[sentence] for sentence in batch], padding="post")
        written = greedy_fn(t5, ops.array(source), 2 * source.shape[1])
        for sentence, row in zip(batch, written, strict=True):
            translations[sentence] = tokenizer.decode([int(token) for token in row])
    return [translations[sentence] for sentence in sentences]


first_outputs = {"starter": starter(samples), "T5": translate(samples)}
toolkit.show_side_by_side({"source": samples} | first_outputs)
if arrays:
    lesson.claim(
        [all(w in " ".join(o) for w in ["arlement", "télescope"]) for o in first_outputs.values()]
        == [False, True],
        "only T5 translates both 'parliament' and 'telescope'",
        needs_corpus=False,
    )

# %% [markdown]
# T5 knows *Parlement* and *télescope*. It even writes the number in the French way, with a space. Every step of that translation
# was computed by your code, or by our solution for an exercise that you skipped.
#
# The encoder's table has only $32 \times 8 = 256$ of the model's 60 million parameters. We now set them to zero.
# `keras.StatelessScope` gives a weight another value, only inside the `with` block. The two sentences below have the same words.
#
# **Predict:** will "The dog follows the man" and "The man follows the dog" still get different translations?

# %%
same_words = ["The dog follows the man.", "The man follows the dog."]
by_order = {"T5": translate(same_words)}
with keras.StatelessScope([(t5.encoder_table, ops.zeros(t5.encoder_table.shape))]):
    by_order["no biases"] = translate(same_words)
toolkit.show_side_by_side({"source": same_words} | by_order)
if arrays:
    lesson.claim(
        [len(set(outputs)) for outputs in by_order.values()] == [2, 1],
        "without the biases, both sentences get the same translation",
        needs_corpus=False,
    )

# %% [markdown]
# With its biases, T5 translates both sentences correctly: *le chien* is the dog, and *l'homme* is the man. Without them, it writes the same text
# twice, and that text means "Here are the following items". The encoder now sees an unordered set of tokens, in which even the
# prompt is mixed with the sentence. Those 256 numbers are all that it knows about word order.
#
# ## 6. The papers' test set
#
# Lessons 8 to 12 quoted scores on **WMT'14** English→French, whose test set has 3,003 sentences from newspapers. To
# save time we take every 15th, which gives 200. We choose no setting with them, and decode greedily. The next cell is the slow one.
#
# **Predict:** GNMT scored 38.95 BLEU. What will T5-small score? And `starter`?

# %%
wmt = lesson.fetch(lesson.scaled(DATA, "primer-mini"), offline="primer-mini", training=False)
english, french = zip(*wmt.test[::15][:200], strict=True)
outputs = {"starter": starter(english), "T5-small": translate(english)}
on_news = toolkit.show_scores(outputs, french)
if arrays:
    lesson.claim(on_news["T5-small"].bleu > 28, "T5-small scores over 28 BLEU")
    lesson.claim(on_news["starter"].bleu < 15, "starter scores under 15")

# %% [markdown]
# The ± is the 95% bootstrap interval of lesson 6. These scores are sacreBLEU's. The papers used an older measure,
# **tokenised BLEU**, which splits the text in another way. For example, it makes two tokens of *l'eau* ("the water"). So
# we score the same translations again in that way, and put the result beside the figures of Chen et al. (2018). One more bar is a
# stored run of T5-small on the whole test set.

# %%
as_in_papers = toolkit.show_scores(outputs, french, tokenize="moses:fr")["T5-small"]
papers = {
    "GNMT (lesson 8)": 38.95,
    "ConvS2S (9)": 39.49,
    "Transformer base (10)": 39.43,
    "Transformer big (10)": 40.73,
    "RNMT+ (11)": 41.00,
    "cascaded hybrid (12)": 41.67,
}
if arrays:
    lesson.claim(as_in_papers.bleu > on_news["T5-small"].bleu, "tokenised BLEU is higher")
    lesson.claim(
        2 * as_in_papers.bleu_interval > np.ptp(list(papers.values())),
        "the interval is wider than the gap between the first and the last of the papers' models",
    )
plots.bars(
    papers | {"T5-small (stored run)": 36.53, "T5-small (this run)": as_in_papers.bleu},
    errors={"T5-small (this run)": as_in_papers.bleu_interval},
    label="tokenised BLEU on WMT'14 English→French",
)

# %% [markdown]
# On a laptop, your code scores about 6 BLEU below GNMT, which was Google's translator in 2016. But the last bar is not measured like the papers':
#
# | | The papers | This run |
# |:---|:---|:---|
# | Sentences | all 3,003 | 200 |
# | Search | beam search | greedy |
# | Scoring | each paper's own scripts | our version of the same rules |
# | Training data | WMT'14's 36 million pairs | WMT'15's pairs, other tasks, and English web text |
# | This test set | used only for the final score | T5's authors used it for validation |
# | Parameters | 93 million for Transformer base, 379 million for RNMT+ | 60 million |
#
# The stored run removes the first two differences: it is the same model, on all 3,003 sentences, with a beam of 4. Compare its gap to this run
# with the gaps between the papers' models. Our interval alone is wider than all the progress from GNMT to the hybrids. So never rank two systems by scores
# that were measured in different ways. Measured like the stored run, T5-base (220 million parameters) scores 39.1, about as much as GNMT.
#
# ## 7. Where does it look?
#
# Your `decode` also returns cross-attention's weights. We give it a sentence with its translation, as in lesson 4. The French
# is, word for word, "The old car red stops near of the house white."
#
# **Predict:** lesson 4 had one attention, and T5-small has six layers of eight heads. Will every layer show the alignment?

# %%
attention = toolkit.t5_attention_map(
    t5,
    tokenizer,
    PROMPT + "The old red car stops near the white house.",
    "La vieille voiture rouge s'arrête près de la maison blanche.",
)
if arrays:
    lesson.claim(
        (7, 3) in attention.links(layer=0) and {(7, 2), (6, 3)} <= attention.links(layer=4),
        "for 'rouge', layer 0 looks most at 'car', and layer 4 at 'red'",
        needs_corpus=False,
    )
    lesson.claim(
        attention.words().matrix(layer=None)[:, :4].sum(axis=1).mean() > 1 / 3,
        "the prompt gets over a third of all the weight",
        needs_corpus=False,
    )
figure, axes = plots.figure(1, 2, size=(11, 4.8))
plots.heatmap(attention, layer=0, words=True, title="Layer 0, mean of its heads", ax=axes[0])
plots.heatmap(attention, layer=4, words=True, title="Layer 4, mean of its heads", ax=axes[1])

# %% [markdown]
# Layer 4 shows the alignment that you know from lesson 4. To write *voiture* it looks at "car", and then it goes back to "red" for
# *rouge*. Layer 0 is one word late: while the model writes *rouge*, it still looks at "car". Its query is made from the decoder's
# input, which is the *previous* word. So it finds the place that was just translated, and later layers find the next one.
#
# Much of the weight goes to the prompt, in every row. The weights must sum to 1, so a head that needs nothing must still look
# somewhere. Fixed tokens, like these, are a likely place for that. Choose another layer, or one head with `head=`, and compare.
#
# ## 8. What does it get wrong?
#
# A score does not say what is wrong. We wrote about twenty tricky sentences, and kept six that T5-small fails on. So they show
# *kinds* of errors, and not how common these are.
#
# **Predict:** what can make a short sentence hard to translate? Then find the difficulty in each of the six.

# %%
SENTENCES = [
    "The exam was a piece of cake.",
    "She hit the ball with a bat.",
    "The hedgehog hid under the wheelbarrow.",
    "The nurse said that he was tired.",
    "I miss you.",
    "The farmer grows corn.",
]
hard_outputs = translate(SENTENCES)
toolkit.show_side_by_side({"source": SENTENCES, "T5": hard_outputs})
if arrays:
    errors = ["gâteau", "chauve-souris", "saumon", "infirmière", "Je vous manque", "⁇"]
    lesson.claim(
        all(error in output for error, output in zip(errors, hard_outputs, strict=True)),
        "it makes an error in each of the six sentences",
        needs_corpus=False,
    )

# %% [markdown]
# | Kind of error | What the French means |
# |:---|:---|
# | An idiom, word for word | "The exam was a slice of cake." In French this does not mean "easy" |
# | The wrong sense of a word | "She hit the ball with a bat", but *chauve-souris* is the flying animal |
# | A rare word, replaced | "The *salmon* hid under the wheel." |
# | A stereotype | "The *female* nurse said that he was tired." In the source, the nurse is most likely a man |
# | English grammar, copied | "*You* miss *me*." The French verb takes the two people in the opposite order |
# | A letter that it cannot write | Corn is *maïs*. T5's vocabulary has no ï, so it writes the unknown token, ⁇ |
#
# Most of these outputs are fluent French. A reader who cannot see the source gets no warning, and BLEU counts the salmon like any
# other wrong word. So read a system's output before you trust its score.
#
# ## 9. What do more data and parameters give?
#
# T5-small has 30 times as many parameters as `starter`, and its English–French corpus is over 200 times as large. Is it
# better everywhere? We test both on short everyday sentences, the kind that `starter` learned from. Neither has seen these. They
# and their references were written for this course by a language model.
#
# **Predict:** on news, T5 was far ahead. By how much will it lead here?

# %%
everyday, everyday_french = zip(*lesson.fetch("everyday-en-fr").validation, strict=True)
everyday_outputs = {"starter": starter(everyday), "T5-small": translate(everyday)}
at_home = toolkit.show_scores(everyday_outputs, everyday_french)
if arrays:
    lesson.claim(
        at_home["starter"].bleu > at_home["T5-small"].bleu, "T5 is not ahead", needs_corpus=False
    )

# %% [markdown]
# It does not lead at all. The intervals overlap, so we cannot say that `starter` is better. But here the small model is at least
# about as good, and on news it was useless. T5's size and data let it handle rare words, long sentences, and many subjects. For one narrow
# kind of text, a small model that was trained on that kind can be enough.
#
# ### At full scale
#
# T5 was also **pretrained** on English web text: some words were hidden, and it learned to fill them in. Raffel et al. (2020,
# table 1) trained a model of 220 million parameters to translate, with and without that pretraining. These are their validation scores:
#
# | From English into | Sentence pairs | BLEU without pretraining | BLEU with pretraining |
# |:---|:---|---:|---:|
# | Romanian | fewest | 24.04 | 27.65 |
# | German | more | 25.86 | 26.98 |
# | French | most | 39.77 | 39.82 |
#
# The fewer pairs a language has, the more the plain text helps. For French it gained nothing: the pairs already taught all that the model could
# use. So your model's French comes from sentence pairs, just like that of the papers' models.
#
# ### Your turn
#
# - Translate your own sentences, with `translate(["..."])`. Can you find a kind of error that section 8 does not have?
# - Give `prompt="translate English to German: "`, or `prompt="summarize: "` with a paragraph. What happens with no prompt? And with
#   "translate French to English: ", which is not one of its tasks?
# - Set `MODEL = "google-t5/t5-base"` (892 MB, and about four times the work). Your code runs it unchanged. Is its gain larger than the interval?
#
# ## 10. Questions
#
# **1.** Put ten more tokens in front of a sentence. What happens to the position biases between its own words? What would
# happen to lesson 10's sinusoids?
#
# <details><summary>Answer</summary>
#
# The biases stay the same, because no distance between those words changes. With sinusoids, every word would get another
# vector. The model would have to learn that this makes no difference.
#
# </details>
#
# **2.** Why does cross-attention have no position bias?
#
# <details><summary>Answer</summary>
#
# Its query and its keys are in different sentences, so the difference of their positions means little. The prompt shifts the
# source, and the two languages need different numbers of tokens. The memory already knows the source's order from the encoder.
#
# </details>
#
# **3.** One head adds 5 to every entry in its column of the table. How does the translation change?
#
# <details><summary>Answer</summary>
#
# It does not change. All of a query's scores rise by 5, and a softmax does not change when a constant is added to all its inputs.
# Only the differences within a head matter.
#
# </details>
#
# **4.** A friend's model scores 37.9 BLEU on 200 other sentences of WMT'14. Is it better than T5-small? How would you find out?
#
# <details><summary>Answer</summary>
#
# We cannot tell. Another sample of 200 sentences can move a score by several points, and another way of splitting the text by about one. Translate
# the same sentences with both models, score them with the same program, and use the paired bootstrap of lesson 6.
#
# </details>
#
# **5.** A friend loads the weights into lesson 10's attention, which divides the scores by $\sqrt{d_k}$. No error appears. What goes wrong,
# and how could they fix it without changing that code?
#
# <details><summary>Answer</summary>
#
# With $d_k = 64$, every dot product is 8 times too small, so attention depends too little on content. They can multiply each
# $W_Q$ by 8 when they load it.
#
# </details>
#
# ## Read next
#
# - Raffel et al. (2020), [Exploring the Limits of Transfer Learning with a Unified Text-to-Text Transformer](https://arxiv.org/abs/1910.10683): section 2.1 is this lesson's model.
# - Shaw, Uszkoreit and Vaswani (2018), [Self-Attention with Relative Position Representations](https://arxiv.org/abs/1803.02155): the idea that T5 simplifies.
# - Post (2018), [A Call for Clarity in Reporting BLEU Scores](https://arxiv.org/abs/1804.08771): why scores from different papers do not compare.
# - The whole model in one file of plain Keras: [papers/t5.py](papers/t5.py). It is the code behind `seq2seq translate hf://google-t5/t5-small`.
#
# T5 still has an encoder, and still learned to translate from sentence pairs. The model of [lesson 19](19_language_models.ipynb) has no encoder,
# and was built only to continue text.

# %%
lesson.progress()
