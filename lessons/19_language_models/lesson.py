# %% [markdown]
# # Lesson 19: Language models
#
# Every model so far was built to translate. Today much translation is done by models that were built only to
# continue text. In this lesson you write such a model, fill it with published weights, and make it translate
# French into English.
#
# **Goals.** By the end you can
#
# - write a Llama model: RMSNorm, rotary positions, grouped queries and SwiGLU;
# - run published weights in your code, and show that it gives the numbers of another implementation;
# - make it translate with a prompt, and optionally fine-tune it with LoRA;
# - compare it with a small translator, in quality and in cost.
#
# **Before you start.** You need the Transformer and its cache (lesson 10, and lesson 22, which comes before this one in the order of study), and chrF with its confidence interval
# (lesson 6), but none of the code that you wrote there. The lesson takes about two hours, without its optional section.
#
# **Run time.** About 4 minutes on two cores, in up to 4.5 GB of memory. The first run downloads SmolLM2-360M-Instruct (726 MB,
# Apache-2.0) and the corpus (1 MB). The exercises need neither. Offline, the lesson says what it lacks, and continues with small random weights.

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # TensorFlow's plain CPU kernels need less memory here

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start, toolkit

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"  # or another size, or a folder: see section 7
DATA = "multi30k-fr-en"
lesson = start("19_language_models", DATA, edition=2)

# %% [markdown]
# ## 1. A translator knows only its corpus
#
# `starter-fr-en` is lesson 10's Transformer with 1.9 million parameters, trained on short everyday sentences. In this lesson we call it `starter`. We give it one
# sentence of that kind, and four from other subjects.
#
# **Predict:** what will happen to the rare words?

# %%
samples = {
    "Mon frère veut acheter une nouvelle voiture.": "My brother wants to buy a new car.",
    "Le télescope a détecté 4512 galaxies.": "The telescope detected 4512 galaxies.",
    "Le volcan a détruit le vignoble.": "The volcano destroyed the vineyard.",
    "Le parlement a rejeté la réforme fiscale.": "The parliament rejected the tax reform.",
    "Le vaccin stimule le système immunitaire.": "The vaccine stimulates the immune system.",
}
starter = toolkit.run_translator("starter-fr-en")
on_samples = {"source": list(samples), "reference": list(samples.values())}
on_samples["starter"] = starter(list(samples))
toolkit.show_side_by_side(on_samples)

# %% [markdown]
# These words are rare or absent in `starter`'s corpus. It guesses another word, or copies the French one.
#
# Sentence pairs are scarce, and no corpus of them covers every subject. Plain text is not scarce, and it needs no
# translator: we hide the next token, and let the model predict it. A **language model** is trained to do only that:
#
# $$
# p(x_1, \ldots, x_n) = \prod_t p(x_t \mid x_1, \ldots, x_{t-1})
# $$
#
# ## 2. The idea: a translation is a continuation
#
# Write the source and the target as one text. A model that can continue `French: Bonne nuit` and `English:` with "Good night" is a
# translator. The web has enough pages in two languages for a language model to learn some of that.
#
# ![One stack of blocks reads the prompt, and goes on to write the translation](one_stream.png)
#
# So the model is **decoder-only**. It has no encoder and no cross-attention: self-attention reads the source like any
# other earlier text. The text that we supply is the **prompt**.
#
# We use SmolLM2 (Allal et al. 2025), with 360 million parameters. It was trained on 4 trillion tokens, mostly English, and
# then fine-tuned to follow instructions. As in lesson 22, it is three files: sizes, a tokenizer, and weights.

# %%
folder = lesson.pretrained(MODEL)  # None if it cannot be downloaded
sizes, tokenizer, weights = toolkit.read_llama(folder)
print(f"{sizes}\n\nThe first block's weights:")
for name, tensor in weights["blocks"][0].items():
    print(f"  {name:26}{list(tensor.shape)}")

# %% [markdown]
# Compare that list with lesson 10's block. There are no biases. `k_proj` and `v_proj` have fewer outputs than `q_proj`, and
# the feed-forward network has three matrices. This is the block of **Llama** (Touvron et al. 2023), which many open models
# share. It has four changes:
#
# | | Lesson 10 | Llama | Why |
# |:---|:---|:---|:---|
# | Norm | layer norm | RMSNorm | less work |
# | Positions | added to the embeddings | rotations of queries and keys | a score depends on distance, not on position |
# | Heads | each has its own keys and values | several share them | a smaller cache |
# | Feed-forward | ReLU | a gate | a lower loss for the same size |
#
# ## 3. The block
#
# ### RMSNorm
#
# Layer norm subtracts the mean, divides by the standard deviation, and applies a gain and a bias. Zhang and
# Sennrich (2019) found that the division is the part that matters. **RMSNorm** keeps only that, and the gain $g$:
#
# $$
# \operatorname{RMSNorm}(x) = g \odot \frac{x}{\sqrt{\operatorname{mean}(x^2) + \epsilon}}
# $$
#
# For $x = [1, 3, 5, 7]$, the squares have the mean 21, and $\sqrt{21} = 4.58$. With a gain of 1, the result is
# $[0.22, 0.65, 1.09, 1.53]$. The sign $\odot$ means multiplying element by element.
#
# **Exercise 1** (easy, 5 minutes). Write it, with `ops` or `tf`. If you are stuck, run `lesson.hint(rms_norm)` in a new cell.

# %%
from exercises import rms_norm

# %% [markdown]
# ### Rotary positions
#
# T5 told attention about distance with a bias. Su et al. (2021) do it without any parameters. Take two features of a
# query as a point in the plane, and **rotate** it by an angle that grows with its position. Do the same to the keys.
# A dot product depends only on the lengths of two vectors and the angle *between* them. So of the positions $m$ and $n$, only
# $m - n$ affects the score.
#
# ![Moving both tokens by five positions rotates both arrows, and keeps their score](turning.png)
#
# A head has $d_k/2$ pairs of features, and each rotates at its own speed, like lesson 10's sinusoids.
# Pair $i$, counted from 0, is $(a, b) = (x_i,\ x_{i + d_k/2})$. At position $p$:
#
# $$
# \theta = p \cdot \text{base}^{-2i/d_k} \qquad
# a' = a \cos\theta - b \sin\theta \qquad b' = a \sin\theta + b \cos\theta
# $$
#
# For example, take $x = [1, 2, 0, 0]$ at position 1, with the base 100:
#
# | Pair | $(a, b)$ | $\theta$ | $(a', b')$ |
# |--:|:--|--:|:--|
# | 0 | (1, 0) | 1 | (0.54, 0.84) |
# | 1 | (2, 0) | 0.1 | (1.99, 0.20) |
#
# Each number returns to its own place, so the result is $[0.54, 1.99, 0.84, 0.20]$. (The paper pairs neighbouring features instead,
# but these published weights pair the first half with the second.)
#
# **Exercise 2** (medium, 15 minutes). Write the rotation.

# %%
from exercises import rotary_positions

# %% [markdown]
# We take one random query and one random key, and put each at every position from 0 to 29. Then we score all the combinations.
#
# **Predict:** what pattern will the table of scores have?

# %%
rotate_fn = lesson.use(rotary_positions)


def at_every_position(vector):
    copies = ops.tile(ops.array(vector, "float32"), (30, 1))[None, None]  # [1, 1, time, d_k]
    return rotate_fn(copies, ops.arange(30)[None], 10000.0)[0, 0]


one_query, one_key = np.random.default_rng(0).normal(size=(2, 1, 16))
products = np.inner(at_every_position(one_query), at_every_position(one_key))  # [query, key]
lesson.claim(
    np.allclose(products[1:, 1:], products[:-1, :-1], atol=1e-3),
    "a score depends only on the distance",
    needs_corpus=False,
)
figure, axes = plots.figure(size=(5, 4.2))
plots.matrix(products, digits=None, row_label="query", column_label="key", ax=axes)

# %% [markdown]
# Each diagonal has one shade. In lesson 10, that was true only of the position vectors. Here it is true of the
# scores themselves, for any query and key.
#
# ### Grouped queries
#
# To write one token, a decoder reads the cached keys and values of every earlier token, in every block. With long
# prompts and many users, that cache becomes larger than the model. Queries are not cached. So we keep all the queries, and
# let several heads **share** one set of keys and values (Ainslie et al. 2023). Our model has 15 heads in 5 groups, so its
# cache is three times smaller.
#
# ![Six heads read two groups of keys and values](groups.png)
#
# **Exercise 3** (medium, 15 minutes). Write this **grouped-query attention**. Each head still computes
# $\operatorname{softmax}(QK^\top / \sqrt{d_k})\,V$, with a mask.

# %%
from exercises import grouped_attention

# %% [markdown]
# ### SwiGLU
#
# This is lesson 9's gated linear unit again. One projection proposes features, and another decides how much of each
# passes. In place of a sigmoid, the gate uses $\operatorname{silu}(z) = z\,\sigma(z)$, a smooth ReLU (Shazeer 2020):
#
# $$
# \operatorname{SwiGLU}(x) = \big(\operatorname{silu}(x W_\text{gate}) \odot x W_\text{up}\big)\, W_\text{down}
# $$
#
# If a feature is 5 and its gate is 2, the result is $1.76 \times 5 = 8.8$. If its gate is −4, the result is only $-0.07 \times 5 = -0.4$.
#
# **Exercise 4** (easy, 5 minutes). Write it. You may call `ops.silu`.

# %%
from exercises import swiglu

# %% [markdown]
# ### Put them together
#
# ![A Llama block: attention with a cache, then SwiGLU, each with a residual connection](block.png)
#
# The block is pre-norm, and has no dropout. Like lesson 22's decoder, it gets some new tokens, and the keys and values of
# all earlier ones. So one function can both read a prompt (many new tokens, no past) and write (one new token, a long past).
#
# **Exercise 5** (medium, 15 minutes). Write the block. Its parts are passed in as functions, so it does not depend on your other answers.

# %%
from exercises import llama_block

# %% [markdown]
# ## 4. The whole model
#
# As in lesson 10, your function computes, and a layer holds its weights. We never change the published weights, so we keep them as
# plain tensors. This helper makes a linear layer from one of them.

# %% tags=["setup"]
from exercises import frozen_linear  # given

# %% [markdown]
# **Exercise 6** (medium, 15 minutes). Write the layer. Its `call` makes the small functions that `llama_block` asks for. Read
# that function's docstring again.

# %%
from exercises import LlamaLayer

# %% [markdown]
# The model embeds the tokens, runs the blocks, and normalises. The only new problem is padding. To continue several texts at once, each
# must end in the last column. So padding comes *before* a sentence, and it must not count as distance.
#
# Here is one row of a batch, with two tokens in the cache and three new ones:
#
# ```
#                  in the cache      new
# token            French  :         (padding)  Bonne  nuit
# padding_mask     True    True      False      True   True
# position         0       1         1          2      3
# "Bonne" may see  yes     yes       no         yes    no
# ```
#
# **Exercise 7** (hard, 20 minutes). Write the model's `call`. It does not run inside `tf.function`, so `tokens.shape[1]` is an ordinary number.

# %%
from exercises import LanguageModel

# %% [markdown]
# In the next cell, `new_model` builds your model around the published weights. It copies none of them, so we can cheaply build several versions.

# %%
parts = {
    "rms_norm": lesson.use(rms_norm),
    "rotary_positions": rotate_fn,
    "grouped_attention": lesson.use(grouped_attention),
    "swiglu": lesson.use(swiglu),
    "llama_block": lesson.use(llama_block),
}
layer_class, model_class = lesson.use(LlamaLayer), lesson.use(LanguageModel)


def new_model(parts=parts, blocks=None):
    layers = [layer_class(each, sizes, parts) for each in weights["blocks"][:blocks]]
    return model_class(weights, sizes, layers, parts["rms_norm"])


def encode(text):
    return list(tokenizer.encode(text, add_special_tokens=False).ids)


def read(model, text):
    """The logits [time, vocabulary] after each token of one text, and the cache."""
    tokens = ops.array([encode(text)], "int32")
    states, cache = model(tokens, ops.ones_like(tokens, "bool"), model.empty_cache(1))
    return model.to_logits(states)[0], cache


# %% [markdown]
# **Predict:** which token comes after "The capital of Italy is the city of"?

# %%
llama = new_model()
chances = np.asarray(ops.softmax(read(llama, "The capital of Italy is the city of")[0][-1]))
likeliest = {repr(tokenizer.decode([int(i)])): chances[i] for i in np.argsort(-chances)[:5]}
if folder:
    lesson.claim(next(iter(likeliest)) == "' Rome'", "it is ' Rome'", needs_corpus=False)
plots.bars(likeliest, label="probability of the next token", digits=3)

# %% [markdown]
# Your code has no list of capitals. That knowledge is all in the weights.
#
# ### Is it exactly right?
#
# One sensible answer is weak evidence. The library keras-nlp has its own Llama, so we give both models a
# paragraph, and compare every logit. To save memory, both use only their first three blocks.

# %%
paragraph = (
    "The library opens at nine in the morning. Students who want to borrow a book must show their "
    "card at the desk, and they must bring the book back to the library within three weeks."
)
ours, _ = read(new_model(blocks=3), paragraph)
difference = np.abs(ours - toolkit.keras_nlp_logits(folder, encode(paragraph), blocks=3)).max()
print(f"The largest difference among {np.size(ours):,} logits is {difference:.1e}")
lesson.claim(difference < 0.01, "they agree up to rounding", needs_corpus=False)

# %% [markdown]
# Was that test necessary? We add three bugs on purpose. Each gives the right shapes and raises no error. We measure the paragraph's
# **perplexity**: a value of 10 means that the model is as uncertain as if it chose each token among 10.
#
# **Predict:** which bug does the most harm, and which the least?


# %%
def subtracts_the_mean(x, gain, epsilon):
    return parts["rms_norm"](x - ops.mean(x, axis=-1, keepdims=True), gain, epsilon)


def uses_base_10000(x, positions, base):
    return rotate_fn(x, positions, 10000.0)  # this model's base is 100,000


def reverses_the_groups(query, keys, values, mask):
    return parts["grouped_attention"](query, keys[:, ::-1], values[:, ::-1], mask)


def perplexity(model):
    logits, _ = read(model, paragraph)
    next_tokens = np.array(encode(paragraph)[1:])
    losses = ops.sparse_categorical_crossentropy(next_tokens, logits[:-1], from_logits=True)
    return np.exp(np.mean(losses))


bugs = {
    "no bug": {},
    "the norm subtracts the mean": {"rms_norm": subtracts_the_mean},
    "the rotations use the wrong base": {"rotary_positions": uses_base_10000},
    "the heads read the wrong groups": {"grouped_attention": reverses_the_groups},
}
perplexities = [perplexity(new_model(parts | bug)) for bug in bugs.values()]
for name, value in zip(bugs, perplexities, strict=True):
    print(f"{name:34}{value:12,.1f}")
if folder:
    lesson.claim(
        perplexities[3] > 100 * perplexities[0] and max(perplexities[1:3]) < 1.5 * perplexities[0],
        "the wrong groups multiply the perplexity by over 100, and the others by less than 1.5",
        needs_corpus=False,
    )

# %% [markdown]
# One bug makes the perplexity over 100 times worse, and is easy to find. The others change it only a little. These are more
# dangerous, because the model still seems to work. When you copy a published model, always compare its numbers with another implementation.
#
# ## 5. Prompting
#
# **Exercise 8** (medium, 15 minutes). Write greedy decoding. It is like lesson 22's, with two differences. The first call reads the
# prompt, and the padding mask grows with every new token.

# %%
from exercises import continue_greedily

# %% [markdown]
# To translate, the model continues a prompt until the end of the line. Every prompt has the same opening, so `translate` reads that
# only once, and copies its cache for each sentence. Chat services do the same with their long instructions.

# %%
continue_fn = lesson.use(continue_greedily)


def is_end(token):
    text = tokenizer.decode([token])  # empty for a special token, such as <|im_end|>
    return text == "" or "\n" in text


def translate(model, prompt, sentences, max_length=20):
    """`prompt` is a pair: the shared opening, and the rest, with {} in place of the source."""
    opening, rest = prompt
    _, cache = read(model, opening)
    cache = [[ops.repeat(each, len(sentences), axis=0) for each in past] for past in cache]

    rows = [encode(rest.format(sentence)) for sentence in sentences]
    padded = keras.utils.pad_sequences(rows, padding="pre", value=-1)  # [batch, time]
    padding_mask = np.pad(padded >= 0, [(0, 0), (len(encode(opening)), 0)], constant_values=True)
    written = continue_fn(model, np.maximum(padded, 0), padding_mask, cache, is_end, max_length)
    return [tokenizer.decode([int(token) for token in row]).strip() for row in written]


# %% [markdown]
# What should the prompt be? We try three:
#
# - The bare **pattern** of section 2.
# - An **instruction**, in the chat format that this model was fine-tuned on. Special tokens mark the turns of a conversation. The
#   first turn is the *system* message, and we use the model's own default.
# - Three translated **examples**, and then the pattern. This is **few-shot prompting**: the model learns from its input, and no weight changes.
#
# A large model is slow, so we use only 40 short captions from the validation set.
#
# **Predict:** this model was not built to translate. Will it write English that matches the French? Which prompt will do best?

# %%
corpus = lesson.corpus()


def short_pairs(pairs, count):
    """The shortest third of the first few pairs."""
    return sorted(pairs[: 3 * count], key=lambda pair: len(pair.source))[:count]


examples = [f"French: {fr}\nEnglish: {en}\n\n" for fr, en in short_pairs(corpus.train, 3)]
prompts = {
    "pattern": ("French:", " {}\nEnglish:"),
    "instruction": (
        "<|im_start|>system\n"
        "You are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>\n"
        "<|im_start|>user\nTranslate this French sentence into English.\n",
        "{}<|im_end|>\n<|im_start|>assistant\n",
    ),
    "examples": ("".join(examples) + "French:", " {}\nEnglish:"),
}

french, english = zip(*short_pairs(corpus.validation, 40), strict=True)
outputs = {name: translate(llama, prompt, french) for name, prompt in prompts.items()}
toolkit.show_side_by_side({"source": french, "reference": english} | outputs, rows=4)
scores = toolkit.show_scores(outputs, english)
if folder:
    lesson.claim(
        min(each.chrf for each in scores.values()) > 38, "every prompt scores over 38 chrF"
    )
    lesson.claim(
        np.ptp([each.chrf for each in scores.values()]) < 2 * scores["pattern"].chrf_interval,
        "the prompts' intervals overlap",
    )

# %% [markdown]
# It translates, with all three prompts, although we trained nothing. The instruction and the examples score a little higher than the bare
# pattern, but the intervals overlap: 40 sentences cannot rank them.
#
# Compare the outputs with their references. Where the model does not understand a French word, it still writes fluent English, and
# invents the content. This is called **hallucination**. A reader who knows no French gets no warning.
#
# ## 6. Optional: fine-tuning with LoRA
#
# If you skip these exercises, still run the cells. Our solutions stand in, and section 7 uses the result.
#
# A prompt can only bring out what the model already does. To change the model, we train it on sentence pairs, written in the bare pattern.
#
# ### The loss counts only the target
#
# The model predicts a next token at every position. But the French will always be given, so only the predictions of the English should count.
# The end of the line counts too, because that is how the model learns to stop.
#
# ```
# tokens      French:  Bonne  nuit   English:  Good   night  (new line)  (padding)
# is_target   False    False  False  False     True   True   True        False
# ```
#
# **Exercise 9** (optional, easy, 10 minutes). Make such a batch.

# %%
from exercises import tuning_batch

# %% [markdown]
# With $T$ for the positions of all the target tokens in the batch, the loss is
#
# $$
# L = -\frac{1}{|T|} \sum_{t \in T} \log p(x_t \mid x_1, \ldots, x_{t-1}).
# $$
#
# **Exercise 10** (optional, medium, 10 minutes). Write it. In lesson 1 you shifted the decoder's input. Here the model reads the text as it
# is, so the loss must do the shift: the logits at "English:" predict "Good".

# %%
from exercises import target_loss

# %% [markdown]
# ### LoRA: a small change to a large matrix
#
# Training with Adam stores four numbers for each parameter: the weight, its gradient and two moving averages (lesson 14). That is almost 6 GB for
# this model. But we want only a small change. Hu et al. (2021) freeze each matrix $W$, and learn a change of **low rank** $r$, which is the
# product of two thin matrices. This is **low-rank adaptation** (LoRA):
#
# $$
# y = x W + \frac{\alpha}{r}\, x A B
# $$
#
# ![A frozen matrix, and beside it a narrow path that learns](low_rank.png)
#
# In the picture, 15,360 numbers adapt a matrix of 921,600. $B$ starts at zero, so training starts from exactly the pretrained model. The
# constant $\alpha / r$ sets the strength of the change. Afterwards you can add $\Delta W = \frac{\alpha}{r} A B$ to $W$, so that the
# fine-tuned model is no slower than before.
#
# **Exercise 11** (optional, medium, 15 minutes). Write the layer.

# %%
from exercises import LoRA

# %% [markdown]
# As in the paper, we adapt the query and value matrices of every block. We train for 16 steps, on only 64 short captions.
#
# **Predict:** can so few pairs improve a model of this size? We test it with the bare pattern as its prompt.

# %%
batch_fn, loss_fn, lora_class = lesson.use(tuning_batch), lesson.use(target_loss), lesson.use(LoRA)
RANK, ALPHA, BATCH_SIZE, STEPS = 8, 16.0, 4, lesson.scaled(16, 2)


def fine_tuned(pairs):
    model = new_model()
    for block in model.blocks:
        block.W_q = lora_class(block.W_q, sizes.d_model, sizes.heads * sizes.d_k, RANK, ALPHA)
        block.W_v = lora_class(block.W_v, sizes.d_model, sizes.groups * sizes.d_k, RANK, ALPHA)
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.003, STEPS))

    print(f"Training {model.count_params():,} parameters. Loss:", end="")
    for rows in np.random.permutation(len(pairs)).reshape(STEPS, BATCH_SIZE):
        sources = [encode(f"French: {pairs[row].source}\nEnglish:") for row in rows]
        targets = [encode(f" {pairs[row].target}\n") for row in rows]
        tokens, is_target = map(ops.array, batch_fn(sources, targets))
        with tf.GradientTape() as tape:
            states, _ = model(tokens, ops.ones_like(is_target), model.empty_cache(BATCH_SIZE))
            loss = loss_fn(model.to_logits(states), tokens, is_target)
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        print(f" {loss:.2f}", end="", flush=True)
    print("\n")
    return model


keras.utils.set_random_seed(0)
tuned = fine_tuned(short_pairs(corpus.train, STEPS * BATCH_SIZE))
outputs["LoRA"] = translate(tuned, prompts["pattern"], french)
scores = toolkit.show_scores(outputs, english)
if folder:
    lesson.claim(
        scores["LoRA"].bleu > scores["pattern"].bleu,
        "its BLEU is above that of the same prompt without LoRA",
    )

# %% [markdown]
# The loss jumps, because every batch has only four new sentences. Compare "LoRA" with "pattern": both have the same prompt. Fine-tuning
# raised the score to about that of the longer prompts, or above, although 40 sentences leave the size of the gain uncertain. So few pairs can teach
# the task and the style of captions. They cannot teach French: that must come from pretraining.
#
# ## 7. The language model and the small translator
#
# Neither `starter` nor the original language model was trained on this corpus. We score `starter` on the same 40 captions.
#
# **Predict:** the language model has 190 times as many parameters. How far ahead is it?

# %%
outputs["starter"] = starter(french)
scores = toolkit.show_scores(outputs, english)
if folder:
    lesson.claim(
        abs(scores["examples"].chrf - scores["starter"].chrf) < 10,
        "the prompted model and starter are within 10 chrF",
    )
plots.bars(
    {name: score.chrf for name, score in scores.items()},
    errors={name: score.chrf_interval for name, score in scores.items()},
    label=f"chrF on {len(french)} short validation captions, with its 95% interval",
)

# %% [markdown]
# On these captions it is hardly ahead: all the intervals overlap. The cost is very different, because every token that a model reads or
# writes passes through all of its parameters. Keep three limits of this comparison in mind:
#
# - The sentences are few and short, and short everyday sentences are what `starter` knows best.
# - Only the fine-tuned model was trained on captions. And Multi30k is on the web, so the language model may have read it.
# - `starter` is not the best translator of its kind. Lesson 22's T5-small was trained on millions of sentence pairs, and translates news well with a sixth of
#   this model's parameters. We cannot add it to the chart, because it does not translate *into* English.
#
# **Predict:** we return to the five sentences of section 1. Will the language model know the rare words?

# %%
on_samples["language model"] = translate(tuned, prompts["pattern"], list(samples))
toolkit.show_side_by_side(on_samples)
if folder:
    rare = ["telescope", "galaxies", "volcano", "parliament", "reform", "vaccine", "immune"]
    found = {k: sum(w in " ".join(v).lower() for w in rare) for k, v in on_samples.items()}
    lesson.claim(
        found["language model"] >= found["starter"] + 3,
        "the language model translates at least three more of the rare words",
    )

# %% [markdown]
# It knows most of them, and none was among its 64 captions. That is what pretraining gives you: knowledge that your own sentence pairs do not contain.
# You now have a translator for many subjects, and every step of it runs in the code of this lesson.
#
# ### Your turn
#
# Write down a prediction, change one of these things, and run the cells again:
#
# - **Your own sentences.** Call `translate(tuned, prompts["pattern"], ["..."])`, with French from any lesson. Raise `max_length` for a long one.
# - **The other direction.** Give the prompt `("English:", " {}\nFrench:")` some English sentences. For a model that has read mostly English, which is
#   harder: to read French, or to write it?
# - **The fine-tuning.** Try `RANK = 1`, or `STEPS = 100`. Before you trust a small difference, change the seed.
# - **Another size.** Set `MODEL` to one of these, or to a folder with `config.json`, `tokenizer.json` and `model.safetensors`:
#
# | `MODEL` | Download | Weights in memory | Work for each token |
# |:---|---:|---:|---:|
# | `"HuggingFaceTB/SmolLM2-135M-Instruct"` | 271 MB | 0.5 GB | 0.4 × |
# | `"HuggingFaceTB/SmolLM2-360M-Instruct"` | 726 MB | 1.4 GB | 1 × |
# | `"HuggingFaceTB/SmolLM2-1.7B-Instruct"` | 3.4 GB | 6.8 GB | 4.7 × |
#
# ## 8. At full scale
#
# Our language model is small, and has read little French. Larger ones, trained on the right text, are among the best translators.
#
# - Garcia et al. (2023) trained a decoder-only model on text without sentence pairs. With five examples in its prompt,
#   it beat the best system of WMT'21 on English–Chinese news.
# - Xu et al. (2023) fine-tuned Llama 2, with 7 and 13 billion parameters, in two stages: on plain text in the other languages,
#   and then on a small set of good pairs. That gained over 12 BLEU on the prompted model, averaged over ten directions. We skipped their first stage.
# - Hu et al. (2021) adapted GPT-3, with 175 billion parameters, by LoRA. They trained 10,000 times fewer parameters, in a third of the memory,
#   and did as well as by training them all.
#
# So there is still a choice to make. With many sentence pairs and a small budget, a model that is trained to translate is hard to beat. For
# any subject, or to follow an instruction such as "keep it formal", you pay for a large model. Either way, decide as you
# did here: on your own test set, with its interval, and with the cost beside it.
#
# ## 9. Questions
#
# **1.** Queries and keys are rotated, and values are not. What would go wrong if they were?
#
# <details><summary>Answer</summary>
#
# In a score, two rotations meet in a dot product, and only their difference remains. A value's rotation has no partner.
# What a token reads would then depend on where the two tokens stand in the text, and not only on their distance.
#
# </details>
#
# **2.** SmolLM2-135M, the smallest size, has 30 blocks, 9 heads in 3 groups, and $d_k = 64$. In float32, how large is the cache for a text of 8,192 tokens? And
# without grouped queries?
#
# <details><summary>Answer</summary>
#
# Keys and values: $2 \times 30 \times 3 \times 64 \times 4$ bytes is 46 kB for each token, and 377 MB for the text. With keys and
# values for all 9 heads it would be 1.1 GB. That is twice the size of the weights, for a single user.
#
# </details>
#
# **3.** Our prompt ends with `English:`, and the target starts with a space. A friend ends the prompt with the space instead, and the
# translations get worse. Why?
#
# <details><summary>Answer</summary>
#
# This tokenizer joins a space to the word after it: ` The` is one token. In the training text, a space is rarely a token by itself before
# a word. So the friend's prompt is unlike what the model has read, and none of the usual tokens for a first word can follow it.
#
# </details>
#
# **4.** In LoRA's first step, which of $A$ and $B$ changes? What if both started at zero?
#
# <details><summary>Answer</summary>
#
# Only $B$. The gradient of $A$ is multiplied by $B$, which is zero. The gradient of $B$ is multiplied by $xA$, which is not. If both were zero, both
# gradients would always stay zero.
#
# </details>
#
# **5.** LoRA trains fewer than one weight in 200. Why is a step not 200 times faster than with all of them?
#
# <details><summary>Answer</summary>
#
# Each matrix costs three products: forwards, backwards to its input, and backwards to its own weights. Freezing it saves only the third,
# because the gradient must still pass through it to the $A$ and $B$ of the blocks below. The large saving is memory: a frozen weight has no gradient and no moving averages.
#
# </details>
#
# **6.** In fine-tuning, the padding is on the right and is not masked. In `translate`, it is on the left of each sentence, and is masked. Why?
#
# <details><summary>Answer</summary>
#
# No position sees a later one, so padding at the end reaches no real token, and the loss leaves it out. To decode, every row must have
# its last real token in the last column. The padding then comes before real tokens, so it must be hidden, and must not count as distance.
#
# </details>
#
# ## Read next
#
# - Touvron et al. (2023), [LLaMA](https://arxiv.org/abs/2302.13971): section 2.2 is this lesson's block. Its parts are from
#   [Zhang and Sennrich (2019)](https://arxiv.org/abs/1910.07467), [Su et al. (2021)](https://arxiv.org/abs/2104.09864) and
#   [Shazeer (2020)](https://arxiv.org/abs/2002.05202). Grouped queries came later, from [Ainslie et al. (2023)](https://arxiv.org/abs/2305.13245).
# - Hu et al. (2021), [LoRA: Low-Rank Adaptation of Large Language Models](https://arxiv.org/abs/2106.09685): section 4.
# - Allal et al. (2025), [SmolLM2: When Smol Goes Big](https://arxiv.org/abs/2502.02737): what the model was trained on.
# - Garcia et al. (2023), [The Unreasonable Effectiveness of Few-shot Learning for Machine Translation](https://arxiv.org/abs/2302.01398).
# - Xu et al. (2023), [A Paradigm Shift in Machine Translation](https://arxiv.org/abs/2309.11674).
# - The whole model in one file of plain Keras: [papers/llama.py](papers/llama.py).
#
# You began with an LSTM that could not remember a long sentence. Today's model has the same loss, the same attention and
# the same residual connections as those that you built on the way. So do the models that are a thousand times its size.

# %%
lesson.progress()
