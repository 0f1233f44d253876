# %% [markdown]
# # Lesson 1: From text to tensors
#
# A neural network takes an array of numbers. A translator takes sentences of any length, with words
# that it has never seen. In this lesson you write the code that turns one into the other. Mistakes
# in this code rarely raise an error: the model trains, the loss falls, and the translations are wrong.
#
# **Goals.** By the end you can
#
# - say what goes wrong when a model reads whole words, or single characters;
# - learn a subword vocabulary with your own byte-pair encoding (BPE);
# - turn a corpus into padded training batches, with little padding;
# - prepare a decoder's input, and recognise the most common bug in translation code.
#
# **Before you start.** You need Python and a little NumPy. You need no French: our models translate
# from French into English. The lesson takes about 90 minutes.
#
# **Run time.** Under 3 minutes on two cores. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import re
from collections import Counter

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start, toolkit
from seq2seq.data.tokenizers import EOS_ID, train_tokenizer

DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
lesson = start("01_text_to_tensors", DATA, edition=2)

# %% [markdown]
# ## 1. A list of words is never complete
#
# Nobody gives a translation model any rules. It learns from a **parallel corpus**: pairs of a **source**
# sentence and its translation, the **target**. Our corpus is Multi30k. People described photographs in
# English, and other people translated the descriptions into French.
#
# The model learns from the **training** pairs. We judge it on the **validation** pairs, which it never
# trains on. A human translation that we compare the model's output with is called a **reference**.
# Here are three example pairs in the style of the corpus. We will return to them in later lessons.

# %%
corpus = lesson.corpus()
print(f"{len(corpus.train):,} training pairs, {len(corpus.validation):,} validation pairs\n")
for pair in toolkit.example_pairs(corpus):
    print(pair.source, pair.target, "", sep="\n")

# %% [markdown]
# Text becomes an array in three steps. We split a sentence into **tokens**. We replace each token with
# its **id**, which is its position in a fixed list, the **vocabulary**. Then we stack several
# sentences into a **batch**.
#
# ![Text is split into tokens, which become ids, which are stacked and padded](pipeline.png)
#
# The obvious choice of token is the word. The next cell counts the words on the English side. A
# punctuation mark counts as a word. We write the sign `▁` at the start of each word, which will be useful when
# we cut words into parts.
#
# **Predict:** sketch the number of different words against the number of sentences read. What share of
# those words will appear only once?


# %%
def words_of(sentence):
    return ["▁" + word for word in re.findall(r"\w+|\S", sentence)]  # letters, or one mark


word_counts, vocabulary_sizes = Counter(), []
for pair in corpus.train:
    word_counts.update(words_of(pair.target))
    vocabulary_sizes.append(len(word_counts))

seen_once = np.mean([n == 1 for n in word_counts.values()])
print(f"{len(word_counts):,} different words, of which {seen_once:.0%} appear only once")
lesson.claim(seen_once > 0.3, "over 30% of the different words appear only once")
lesson.claim(
    vocabulary_sizes[-1] > 1.3 * vocabulary_sizes[len(vocabulary_sizes) // 2],
    "the second half of the corpus adds over 30% more words",
)
plots.lines(range(len(corpus.train)), {"words": vocabulary_sizes}, xlabel="sentences read")

# %% [markdown]
# New words never stop appearing. Real text keeps bringing new names, numbers, combined words and spelling mistakes. So a
# model with a vocabulary of words must replace every new word with one special token, `<unk>`
# ("unknown"). See what that does to two different sentences.

# %%
new_sentences = ["The muddiest dog outswims a boy.", "The happiest dog outjumps a boy."]
for sentence in new_sentences:
    print(sentence, " → ", *[w if w in word_counts else "<unk>" for w in words_of(sentence)])
lesson.claim(
    not {"▁muddiest", "▁outswims", "▁happiest", "▁outjumps"} & set(word_counts),
    "the two sentences become the same tokens",
)

# %% [markdown]
# The difference between the sentences is lost before the model sees them. Yet you can understand
# "outjumps" without having seen it, because you know its parts.
#
# The other extreme is to make each **character** a token. Then almost nothing is unknown. But sentences
# become four or five times as long, and a model takes one step for each token. We want something in between.
#
# | Token | Vocabulary | Length of a sentence | A new word |
# |:---|:---|:---|:---|
# | word | very large, and most entries are rare | short | is lost |
# | character | very small | long | is spelled out |
# | **subword** | the size that you choose | fairly short | is built from parts |
#
# ## 2. Byte-pair encoding
#
# We want frequent words to stay whole, and rare words to be cut into frequent parts. **Byte-pair
# encoding** (BPE) does this without knowing any language. It starts with characters as its **symbols**,
# and repeats two steps:
#
# 1. **Count** every pair of neighbouring symbols inside the words of the training text.
# 2. **Merge** the most frequent pair into one new symbol, everywhere.
#
# Take a tiny text in which *hat* appears 5 times, *hats* 2 times, *cat* 4 times and *cap* 3 times. The
# pair `h a` is in *hat* and in *hats*, so its count is 5 + 2 = 7. In general, if word $w$ appears $n_w$ times,
#
# $$
# \operatorname{count}(a, b) = \sum_w n_w \times (\text{how often } b \text{ follows } a \text{ in } w).
# $$
#
# | Round | hat (5) | hats (2) | cat (4) | cap (3) | Counts of the pairs | Merge |
# |--:|:--|:--|:--|:--|:--|:--|
# | 1 | `h a t` | `h a t s` | `c a t` | `c a p` | **`a t` 11**, `h a` 7, `c a` 7, `a p` 3, `t s` 2 | `at` |
# | 2 | `h at` | `h at s` | `c at` | `c a p` | ? | ? |
# | 3 | ? | ? | ? | ? | ? | ? |
#
# Complete the table on paper. Why does the count of `c a` change in round 2?
#
# <details><summary>Answer</summary>
#
# | Round | hat (5) | hats (2) | cat (4) | cap (3) | Counts of the pairs | Merge |
# |--:|:--|:--|:--|:--|:--|:--|
# | 2 | `h at` | `h at s` | `c at` | `c a p` | **`h at` 7**, `c at` 4, `c a` 3, `a p` 3, `at s` 2 | `hat` |
# | 3 | `hat` | `hat s` | `c at` | `c a p` | **`c at` 4**, `c a` 3, `a p` 3, `hat s` 2 | `cat` |
#
# In *cat*, the `a` is now part of the symbol `at`. Only *cap* still has the pair `c a`.
#
# </details>
#
# Each merge adds one entry to the vocabulary, and saves one token wherever it applies. The most
# frequent pair saves the most.
#
# **Exercise 1** (easy, 5 minutes). Write the counting. Replace the `raise` line, run the cell, and then run
# the check below it. If your answer is wrong, the check tries to tell you why. If you are stuck, run
# `lesson.hint(count_pairs)` in a new cell.

# %%
from exercises import count_pairs

# %% [markdown]
# **Exercise 2** (medium, 10 minutes). Write the merge, for one word. After a few rounds a symbol can be
# several characters long, so compare symbols, not characters.

# %%
from exercises import merge_pair

# %% [markdown]
# **Exercise 3** (medium, 10 minutes). Write the loop that fills in the table. Correct versions of your
# first two functions are passed in as `count` and `merge`. So a mistake in one exercise never costs
# you the next one.

# %%
from exercises import learn_merges

# %% [markdown]
# Now we run BPE: first on the tiny text, so that you can check your table, and then on the 2,000 most
# frequent words of the corpus. `lesson.use` returns your function if it passes its check. Otherwise it
# returns our solution, and says so. You can therefore skip an exercise and come back to it.
#
# **Predict:** which pairs of letters will be merged first in English?

# %%
count_fn, merge_fn = lesson.use(count_pairs), lesson.use(merge_pair)
learn_fn = lesson.use(learn_merges)

tiny_text = {tuple("hat"): 5, tuple("hats"): 2, tuple("cat"): 4, tuple("cap"): 3}
print("\ntiny text:", learn_fn(tiny_text, 3, count_fn, merge_fn))

frequent_words = {tuple(word): n for word, n in word_counts.most_common(2000)}
learned_merges = learn_fn(frequent_words, 600, count_fn, merge_fn)
print("first ten:", *["+".join(pair) for pair in learned_merges[:10]], sep="   ")
print("last five:", *["+".join(pair) for pair in learned_merges[-5:]], sep="   ")

# %% [markdown]
# The first merges make the word `▁a`, the ending `ing`, and common first letters. Later merges complete longer words.
#
# This ordered list is the whole **tokenizer**. To split any word, spell it as characters, and apply the
# merges in the order in which they were learned. The tiny text does not contain *cats*, but its merges
# can split that word:
#
# ![The characters of "cats" are merged, step by step, into "cat" and "s"](merges.png)
#
# **Exercise 4** (easy, 5 minutes). Split a word.

# %%
from exercises import split_word

# %% [markdown]
# Using only the first merges of the list gives a smaller vocabulary. We split a sentence from section 1
# with several sizes, and measure the length of 50 validation sentences.
#
# **Predict:** sketch the number of tokens in a sentence against the number of merges. Is it a straight line?

# %%
split_fn = lesson.use(split_word)


def subwords_of(sentence, num_merges):
    merges = learned_merges[:num_merges]
    return [part for word in words_of(sentence) for part in split_fn(word, merges, merge_fn)]


merge_counts, mean_lengths = [0, 50, 150, 300, 600], []
for n in merge_counts:
    print(f"{n:3} merges: ", *subwords_of(new_sentences[1], n))
    mean_lengths.append(np.mean([len(subwords_of(p.target, n)) for p in corpus.validation[:50]]))
lesson.claim(
    mean_lengths[0] - mean_lengths[2] > 2 * (mean_lengths[2] - mean_lengths[4]),
    "the first 150 merges save over twice as many tokens as the other 450",
)
plots.lines(merge_counts, {"tokens in a sentence": mean_lengths}, xlabel="merges", ylim=0)

# %% [markdown]
# No word is unknown now, and the sign `▁` shows which parts start a new word. Some cuts are where a
# linguist would put them, and some are not: BPE knows only counts.
#
# The first merges save the most. Later ones save little, and each has a cost. A model learns a vector
# for every entry of the vocabulary, and a rare entry has few examples to learn from. The model also
# computes a score for every entry each time it writes a token, so a larger vocabulary is slower.
#
# ## 3. From tokens to ids
#
# From here on we use **SentencePiece**, a library with a fast version of the algorithm that you just
# wrote. We learn one vocabulary of 2,000 subwords for both languages. Four ids are reserved, and they
# are the same in the whole course:
#
# | Id | Token | Purpose |
# |---:|:---|:---|
# | 0 | `<pad>` | **padding**, which fills the empty places of a batch |
# | 1 | `<unk>` | never needed: SentencePiece has a way to spell any character |
# | 2 | `<s>` | the **start marker**, which the model reads before it has written anything |
# | 3 | `</s>` | the **end marker**, which ends every sentence. By writing it, a model says that it has finished. `EOS_ID` is its id |

# %%
tokenizer = train_tokenizer(corpus, vocab_size=2000)
source_ids = [tokenizer.encode(pair.source) + [EOS_ID] for pair in corpus.train]
target_ids = [tokenizer.encode(pair.target) + [EOS_ID] for pair in corpus.train]

example_ids = tokenizer.encode(new_sentences[1])
print(tokenizer.subwords(example_ids), example_ids, tokenizer.decode(example_ids), sep="\n")

# %% [markdown]
# ## 4. From ids to batches
#
# ### Padding and masks
#
# One large matrix product is much faster than many small ones. So a model takes dozens of sentences at
# once, as an array of shape `[batch, time]`. ("Time" means the position in the sentence.) Shorter rows
# are filled with padding.
#
# Padding is not language, so it must never change a result. A **padding mask** tells the model which
# places to use. In this course it is `True` at real tokens. In training, what the model predicts at the padding
# is not counted as right or wrong.
#
# ```
# rows               ids [3, 5]       mask [3, 5]
# [41, 9, 3]         41  9  3  0  0   True True True  False False
# [23, 3]            23  3  0  0  0   True True False False False
# [7, 8, 60, 5, 3]    7  8 60  5  3   True True True  True  True
# ```
#
# **Exercise 5** (easy, 5 minutes). Pad a batch, and make its mask.

# %%
from exercises import pad_batch

# %% [markdown]
# ### Buckets
#
# The model still spends time on the padding. In the batch above, 5 of the 15 places are padding, so a
# third of the work is wasted. One long sentence makes the whole batch long. The solution is to put
# sentences of similar length together. This is called **bucketing**.
#
# **Exercise 6** (easy, 5 minutes). Group the sentences by length. Return their positions, so that the caller
# can fetch both the source and the target of each pair.

# %%
from exercises import length_buckets

# %% [markdown]
# **Predict:** in random batches of 32 sentences, what share of the array is padding? Does the share
# rise or fall as the batches get larger?

# %%
bucket_fn, pad_fn = lesson.use(length_buckets), lesson.use(pad_batch)


def percent_padding(groups):
    masks = [pad_fn([target_ids[i] for i in rows], 0)[1] for rows in groups]
    return 100 * (1 - sum(map(np.sum, masks)) / sum(map(np.size, masks)))


batch_sizes, wasted = [8, 32, 128], {"random batches": [], "buckets": []}
for size in batch_sizes:
    shuffled = np.random.default_rng(0).permutation(len(target_ids))
    wasted["random batches"].append(
        percent_padding(np.array_split(shuffled, len(shuffled) // size))
    )
    wasted["buckets"].append(percent_padding(bucket_fn(list(map(len, target_ids)), size)))
lesson.claim(wasted["random batches"][1] > 35, "random batches of 32 are over 35% padding")
lesson.claim(wasted["buckets"][1] < 3, "buckets of 32 are under 3% padding")
plots.lines(batch_sizes, wasted, xlabel="batch size", ylabel="padding in targets, %", xscale="log")

# %% [markdown]
# A larger random batch is more likely to hold a very long sentence. Bucketing removes almost all of
# the targets' padding. (The sources in a bucket still differ a little in length.)
#
# But sorting has a risk. Training would start with only short sentences and end with only long ones,
# and a model adapts most to what it saw last. So we **shuffle the order of the batches**.
#
# ### What the decoder reads
#
# The part of a model that reads the source is the **encoder**. The part that writes the translation is
# the **decoder**. It writes one token at a time. To choose the next token, it uses the source and the
# tokens that come before.
#
# So in training we use the target twice. It holds the correct answers. Moved one step to the right, it
# is also the **decoder's input**.
#
# ![At each step the decoder reads one token and predicts the next](shifted.png)
#
# Read each column upwards. Given `<s>`, predict *A*. Given *A*, predict *cat*.
#
# **Exercise 7** (easy, 5 minutes). Make the bottom row of the diagram from its top row, for a whole batch. A **tensor** is
# TensorFlow's kind of array. You can index it as in NumPy, but you cannot change it, so build a new
# one. `ops` (that is, `keras.ops`) has most of NumPy's functions under the same names. You may also use NumPy.

# %%
from exercises import shift_right

# %% [markdown]
# ### Put it together
#
# Keras trains on examples of the form `(inputs, correct output)`. A translator has two inputs. So
# one batch is `((source, decoder_input), target)`:
#
# ```
# source [2, 4]    decoder_input [2, 3]    target [2, 3]
# 52 17  8  3       2 41  9                41  9  3
# 30  6  3  0       2 23  3                23  3  0
# ```
#
# **Exercise 8** (medium, 15 minutes). Turn a whole corpus into such batches.

# %%
from exercises import make_batches

# %% [markdown]
# ## 5. Your batches train a translator
#
# The model, named "bahdanau" after its author, is a closed box for now. You will build one like it in
# lessons 2 and 4. `toolkit.train` gives
# it one batch at a time, and changes its weights to lower the **loss**. Each such update is a **training step**.
# The loss is high when the
# model gives a low probability to the correct next token. `lesson.train_once` stores the trained
# weights, so the cell is slow only the first time.
#
# We train two models. The first gets correct batches. For the second we *forget to shift*, so the
# decoder's input is the target itself. It also gets far fewer training steps.
#
# **Predict:** which model reaches the lower loss? Which one translates better?

# %%
batches_fn, shift_fn = lesson.use(make_batches), lesson.use(shift_right)


def shifted(target, bos_id):
    return shift_fn(ops.convert_to_tensor(target, "int32"), bos_id)  # it expects a tensor


def not_shifted(target, bos_id):
    return target


def trained_with(shift, steps):
    rng = np.random.default_rng(0)
    batches = batches_fn(source_ids, target_ids, 32, rng, bucket_fn, pad_fn, shift)
    keras.utils.set_random_seed(0)
    model = seq2seq.build_model("bahdanau", "tiny", vocab_size=tokenizer.vocab_size)
    losses = lesson.train_once(toolkit.train, model, batches, steps=steps)
    return model, losses[-1]


models, last_loss = {}, {}
models["shifted"], last_loss["shifted"] = trained_with(shifted, steps=600)
models["not shifted"], last_loss["not shifted"] = trained_with(not_shifted, steps=100)
lesson.claim(
    last_loss["not shifted"] < last_loss["shifted"] / 2,
    "without the shift, the loss is less than half",
)
plots.bars(last_loss, label="loss at the end of training", digits=2)

# %% [markdown]
# Judged by the loss, forgetting to shift was a great success. Now read the translations. We also score
# 100 validation sentences with **BLEU**, which measures how much a translation overlaps with its
# reference, from 0 to 100. Lesson 6 explains it.

# %%
toolkit.show_translations(models, tokenizer, toolkit.example_pairs(corpus))

french, english = zip(*corpus.validation[:100], strict=True)  # all sources, all targets
bleu = {
    k: toolkit.bleu(toolkit.translate(m, tokenizer, french), english) for k, m in models.items()
}
lesson.claim(bleu["not shifted"] < 1, "without the shift, BLEU is below 1")
lesson.claim(bleu["shifted"] > 15, "with the shift, BLEU is above 15")
plots.bars(bleu, label="validation BLEU")

# %% [markdown]
# Without the shift, the correct answer at each step was also that step's input. The model learned to
# copy its input, which is much easier than translating. When it must translate, there is no target to
# copy from. Remember this symptom: **a loss that is too good, and output that is empty or nonsense**.
# Always read some translations.
#
# The first model makes mistakes, but it has learned to translate in under a minute, from your batches alone.
#
# ### Your turn
#
# The next cell has one sentence in English, German and Russian.
# Add your own: a name, a number, another language. Which ones need the
# most tokens? What does that mean for people whose language was rare in the training text?

# %%
for sentence in ["The old woman reads.", "Die alte Frau liest.", "Старушка читает."]:
    print(
        len(tokenizer.encode(sentence)), "tokens:", *tokenizer.subwords(tokenizer.encode(sentence))
    )

# %% [markdown]
# ## 6. At full scale
#
# Sennrich et al. (2016) introduced BPE to translation. They compared it with a model of whole words that
# looked up unknown words in a dictionary. Subwords gained up to 1.1 BLEU on English→German, and 1.3 on
# English→Russian.
#
# Wu et al. (2016, table 4) tried all three kinds of token in Google's system, on WMT'14
# English→French. (WMT'14 is a public **test set** of news sentences, kept for final scores. Most papers in this course use it.)
# Their *wordpieces* are very similar to BPE's subwords.
#
# | Token | BLEU | Seconds to translate a sentence, on a CPU |
# |:---|---:|---:|
# | words | 37.90 | 0.22 |
# | characters | 38.01 | 1.05 |
# | 32,000 wordpieces | 38.95 | 0.21 |
#
# Characters translated as well as words, but took five times as long. Subwords were better than both,
# and as fast as words. Sutskever et al. (2014, section 3.4) report that bucketing doubled the speed of
# their training.
#
# ## 7. Questions
#
# **1.** Why must the merges be applied in the order in which they were learned?
#
# <details><summary>Answer</summary>
#
# Later merges use the results of earlier ones: `c + at` cannot apply until `at` exists. Merges also
# compete. In "abc", both `a + b` and `b + c` need the `b`. In another order, a word could be split in a
# way that the model never saw in training.
#
# </details>
#
# **2.** You save a trained model. Later you learn the vocabulary again, at the same size, from a little
# more text. The model loads without an error, and writes nonsense. Why?
#
# <details><summary>Answer</summary>
#
# The model knows only ids. Slightly different counts change the order of the merges, and so the meaning of
# most ids. The tokenizer is part of the model, and must be saved with it.
#
# </details>
#
# **3.** What would happen if the targets had no `</s>`?
#
# <details><summary>Answer</summary>
#
# The model would never learn to stop. Padding cannot teach it, because padding is left out of the loss.
# It would write until it reached a length limit.
#
# </details>
#
# **4.** In a padded row, `shift_right` moves `</s>` into the decoder's input. Why does that do no harm?
#
# <details><summary>Answer</summary>
#
# The target at that step is padding, so the step's prediction is left out of the loss. A decoder's step
# can affect only later steps, and their targets are padding too.
#
# </details>
#
# **5.** A character model has a loss of 0.5 per token, and a subword model 1.5, on the same sentences.
# Which is better?
#
# <details><summary>Answer</summary>
#
# You cannot tell yet, because the character model has more tokens. Compare the totals for a sentence:
# 50 characters × 0.5 = 25 is worse than 12 subwords × 1.5 = 18.
#
# </details>
#
# ## Read next
#
# - Sennrich, Haddow and Birch (2016), [Neural Machine Translation of Rare Words with Subword Units](https://arxiv.org/abs/1508.07909): section 3.2.
# - Kudo and Richardson (2018), [SentencePiece](https://arxiv.org/abs/1808.06226): how to tokenize without losing anything.
# - Wu et al. (2016), [Google's Neural Machine Translation System](https://arxiv.org/abs/1609.08144): section 4.
#
# Later lessons get batches like yours from `toolkit.training_batches`. In lesson 2 you build the model
# that reads them.

# %%
lesson.progress()
