# %% [markdown]
# # Lesson 6: Evaluation
#
# "Our model gains 0.8 BLEU." Every later lesson, and almost every paper, depends on a sentence like
# that. In this lesson you compute the number yourself, for real translations, and find out when to believe it.
#
# **Goals.** By the end you can
#
# - compute perplexity, and say what it cannot compare;
# - write BLEU and chrF so that they match the standard tool, and say what each part is for;
# - say when two scores are comparable, and what no such score can see;
# - test whether a gap between two systems is more than chance.
#
# **Before you start.** You need the cross-entropy loss (lesson 2) and the idea of beam search (lesson 5), but none of
# the code that you wrote there. You need no statistics beyond a mean. The exercises use Python and NumPy.
# The lesson takes about two hours.
#
# **Run time.** About 1 minute, with no training. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import math
from collections import Counter

import numpy as np
import sacrebleu
import tensorflow as tf
from keras import ops
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from seq2seq import plots
from seq2seq.course import evidence, start, toolkit

DATA = "multi30k-fr-en"  # or your own file of French and English sentences
lesson = start("06_evaluation", DATA, edition=2)

# %% [markdown]
# ## 1. A score that is easy to cheat
#
# The best judge of a translation is a person who knows both languages. But nobody will read a thousand
# sentences after each of your experiments. So we compare the system's output, the **hypothesis**, with a
# **reference**: a correct translation that a person wrote in advance.
#
# Our system is lesson 5's `starter-fr-en`, with greedy decoding. It translates 1,000 validation sentences of Multi30k.
# It was not trained on captions, so it makes enough mistakes to be interesting.

# %%
starter = seq2seq.load_run("starter-fr-en")
french, english = zip(*lesson.corpus().validation[:1000], strict=True)
greedy_outputs = starter.translate(french, beam=1)
for row in range(3):
    print(f"reference  {english[row]}\n    model  {greedy_outputs[row]}\n")

# %% [markdown]
# If we demanded an exact match, an almost correct translation would get the same zero as nonsense. Here is a simple
# alternative: **what share of the output's words are in the reference?** Punctuation counts as a word.
#
# We try this score on the model, and on three cheats. One repeats the word "a". One stops after the model's first four
# words. One sorts the model's words alphabetically.
#
# **Predict:** which of the four gets the highest score?

# %%
split_off_punctuation = Tokenizer13a()


def split_words(sentence):
    return split_off_punctuation(sentence).split()


def percent_in_reference(hypotheses):
    pairs = zip(map(split_words, hypotheses), map(split_words, english), strict=True)
    return 100 * np.mean([word in reference for words, reference in pairs for word in words])


systems = {"the model": greedy_outputs}
systems["repeats a word"] = ["a " * len(split_words(text)) for text in greedy_outputs]
systems["stops early"] = [" ".join(split_words(text)[:4]) for text in greedy_outputs]
systems["sorts the words"] = [" ".join(sorted(split_words(text))) for text in greedy_outputs]
simple_scores = {name: percent_in_reference(outputs) for name, outputs in systems.items()}
lesson.claim(
    min(simple_scores.values()) > simple_scores["the model"] - 0.5,
    "every cheat is as good as the model, or better",
)
plots.bars(simple_scores, label="% of the output's words that are in the reference")

# %% [markdown]
# No cheat loses to the model. That matters even when nobody wants to cheat. We keep whichever model scores best, so over
# time our models learn to use every weakness of the score. Section 3 removes these three weaknesses. But first we look at a number that
# needs no translations at all.
#
# ## 2. Perplexity
#
# Give the model the references with teacher forcing, and note the probability that it gives each of their $N$ tokens:
#
# $$
# \text{perplexity} = \exp\Big(-\frac{1}{N} \sum_{i=1}^{N} \log p(y_i \mid y_{<i}, x)\Big).
# $$
#
# This is the exponential of the loss per token. With the probabilities 1/2, 1/4 and 1/8, the loss is
# $(0.69 + 1.39 + 2.08) / 3 = 1.39$, and the perplexity is $e^{1.39} = 4$. On average, the model is as uncertain as if it chose among
# 4 equally likely tokens. A perfect model scores 1, and blind guessing scores the size of the vocabulary.
#
# **Exercise 1** (easy, 5 minutes). Compute it for a padded batch. If you are stuck, run
# `lesson.hint(corpus_perplexity)` in a new cell.

# %%
from exercises import corpus_perplexity

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution.
#
# **Predict:** a second model gives every sentence exactly the same probability as ours, but its tokens are
# characters. Is its perplexity higher, lower or the same?

# %%
source_ids = toolkit.to_ids(starter.tokenizer, french[:100])
target_ids = toolkit.to_ids(starter.tokenizer, english[:100])
decoder_ids = np.insert(target_ids[:, :-1], 0, 2, axis=1)  # shifted right, with <s> in front
logits = starter.model((source_ids, decoder_ids))
token_losses = np.asarray(ops.sparse_categorical_crossentropy(target_ids, logits, from_logits=True))

perplexity = float(lesson.use(corpus_perplexity)(-token_losses, target_ids != 0))
characters = sum(len(text) + 1 for text in english[:100])  # + 1 for the end marker
per_character = np.exp(token_losses[target_ids != 0].sum() / characters)
print(f"Perplexity: {perplexity:.1f} per subword, {per_character:.1f} per character")
lesson.claim(per_character < perplexity / 2, "per character, it is less than half")

# %% [markdown]
# The same total loss looks smaller when it is divided among more tokens. So **perplexity compares only models that
# share a tokenizer**. It is quick to compute and changes smoothly, so it is the number to watch during training.
# But it never sees a translation. It is the same for every beam width, and even for a search with a bug.
#
# ## 3. BLEU
#
# BLEU (Papineni et al. 2002) is the score of section 1 with three corrections, one for each cheat.
#
# **Against repeating: clip the counts.** Each word of the reference can be matched only once.
#
# **Against a wrong order: count n-grams.** An **n-gram** is $n$ words in a row. BLEU uses $n$ from 1 to 4. Single
# words test whether the content is there, and longer n-grams whether it is in order. The **clipped precision** is
#
# $$
# p_n = \frac{\text{matches}}{\text{total}}
# = \frac{\sum_g \min\big(\operatorname{count}_\text{hypothesis}(g),\ \operatorname{count}_\text{reference}(g)\big)}
# {\sum_g \operatorname{count}_\text{hypothesis}(g)},
# $$
#
# where $g$ goes through the different n-grams. Take the reference "the cat sees the dog" and the hypothesis "the cat the the":
#
# | $n$ | The hypothesis's n-grams (matches in bold) | matches | total |
# |--:|:---|---:|---:|
# | 1 | **the**, **cat**, **the**, the | 3 | 4 |
# | 2 | **the cat**, cat the, the the | 1 | 3 |
# | 3 | the cat the, cat the the | 0 | 2 |
# | 4 | the cat the the | 0 | 1 |
#
# **Exercise 2** (medium, 15 minutes). Count them. Return the two counts, and not their ratio. `Counter(items)` is a
# dictionary of how often each item occurs, with 0 for any other. Its items can be tuples, but not lists.

# %%
from exercises import clipped_precision

# %% [markdown]
# **Against stopping early: a brevity penalty.** ("Brevity" means shortness.) Precision asks only whether the written
# words are correct, so it rewards writing very little. BLEU therefore compares the lengths too. With $c$ words in the hypothesis and
# $r$ in the reference,
#
# $$
# \mathrm{BP} = \begin{cases} 1 & \text{if } c \ge r \\ \exp(1 - r/c) & \text{if } 0 < c < r \\ 0 & \text{if } c = 0. \end{cases}
# $$
#
# In the example, $c = 4$ and $r = 5$, so $\mathrm{BP} = e^{-0.25} = 0.78$.
#
# **Exercise 3** (easy, 5 minutes). Write it.

# %%
from exercises import brevity_penalty

# %% [markdown]
# ### From sentences to one score
#
# The four precisions are joined by a **geometric mean**, so that a high one cannot hide a very low one:
#
# $$\mathrm{BLEU} = 100 \cdot \mathrm{BP} \cdot (p_1 \, p_2 \, p_3 \, p_4)^{1/4}.$$
#
# A good short sentence often has no matching 4-gram, and alone it would score zero. So the counts are **added over the
# whole corpus before anything is divided**. BLEU is not a mean of the sentences' scores.
#
# ![Counts are added over the corpus, and then become precisions and a penalty](bleu_parts.png)
#
# Here is the table of counts for our example and for a second sentence, which is perfect:
#
# | Hypothesis | matches, $n$ = 1 to 4 | totals, $n$ = 1 to 4 | $c$ | $r$ |
# |:--|:--|:--|--:|--:|
# | the cat the the | 3, 1, 0, 0 | 4, 3, 2, 1 | 4 | 5 |
# | a dog runs in the snow | 6, 5, 4, 3 | 6, 5, 4, 3 | 6 | 6 |
# | sum | 9, 6, 4, 3 | 10, 8, 6, 4 | 10 | 11 |
#
# The precisions are 0.90, 0.75, 0.67 and 0.75, and their geometric mean is 0.762. The penalty is $e^{-0.1} = 0.905$. So BLEU is 69.0.
#
# **Exercise 4** (medium, 10 minutes). Build such a table from the sentences, without the row of sums.

# %%
from exercises import bleu_counts

# %% [markdown]
# **Exercise 5** (medium, 10 minutes). Compute BLEU from the table.

# %%
from exercises import corpus_bleu

# %% [markdown]
# Your four functions are the whole of BLEU. We compare them with **sacreBLEU**, the standard implementation.
#
# **Predict:** for each cheat, which will be low: one of the precisions $p_1$ to $p_4$, or the brevity penalty?

# %%
precision_fn, penalty_fn = lesson.use(clipped_precision), lesson.use(brevity_penalty)
counts_fn, bleu_fn = lesson.use(bleu_counts), lesson.use(corpus_bleu)


def counts_of(hypotheses, references, split=split_words):
    return np.asarray(counts_fn(hypotheses, references, split, precision_fn))


def bleu_of(counts):
    return float(bleu_fn(counts, penalty_fn))


standard_bleu = sacrebleu.BLEU(smooth_method="none", force=True)  # so that a zero stays zero
both_scores = {}
print(f"\n{'':16}    p1     p2     p3     p4     BP   BLEU  sacreBLEU")
for name, outputs in systems.items():
    table = counts_of(outputs, english)
    sums = table.sum(axis=0)
    both_scores[name] = bleu_of(table), standard_bleu.corpus_score(outputs, [english]).score
    columns = [*(sums[:4] / sums[4:8]), penalty_fn(sums[8], sums[9]), *both_scores[name]]
    print(f"{name:>16}", *(f"{float(number):6.2f}" for number in columns))
lesson.claim(
    all(abs(ours - theirs) < 1e-3 for ours, theirs in both_scores.values()),
    "this BLEU equals sacreBLEU's",
    needs_corpus=False,
)
lesson.claim(
    all(both_scores[name][0] < both_scores["the model"][0] / 2 for name in list(systems)[1:]),
    "every cheat gets less than half of the model's score",
)

# %% [markdown]
# Each correction stops one cheat, and the model now wins clearly.
#
# ### Which BLEU?
#
# BLEU counts words, so it depends on how the text is split into words. We score the **same** translations in four ways.
#
# **Predict:** can this choice alone give the 0.8 BLEU from the start of this lesson?

# %%
splits = {"at spaces only": str.split, "punctuation split off (13a)": split_words}
splits["13a, in lower case"] = lambda sentence: split_words(sentence.lower())
splits["subwords"] = starter.tokenizer.encode
by_split = {name: bleu_of(counts_of(greedy_outputs, english, splits[name])) for name in splits}
lesson.claim(np.ptp(list(by_split.values())) > 2, "the split alone changes BLEU by over 2")
print("sacreBLEU's signature:", standard_bleu.get_signature())
plots.bars(by_split, label="BLEU of the same translations")

# %% [markdown]
# It gives much more than that, with no change to the model. So give sacreBLEU plain text, let it do the splitting,
# and report its **signature**, which lists these choices. ("13a" is its name for the standard split.) Two scores are
# comparable only if the test set (the sentences that are scored) and the signature are both the same.
#
# ## 4. chrF: partial credit
#
# To BLEU, a word is right or wrong: "apple" for "apples" is as bad as "hats". **chrF** (Popović 2015) counts n-grams of 1 to 6
# *characters* instead, without the spaces. For each $n$ it computes the precision, and also the **recall**: the matches divided
# by the number of n-grams in the *reference*. For "cat" against the reference "cats":
#
# | $n$ | matches | precision | recall |
# |--:|:--|--:|--:|
# | 1 | c, a, t | 3/3 | 3/4 |
# | 2 | ca, at | 2/2 | 2/3 |
#
# $P$ is the ordinary mean of the six precisions, and $R$ that of the six recalls. A short output has a low recall, so no
# brevity penalty is needed. The formula gives more weight to recall, which agrees better with human judges (Popović 2016):
#
# $$\mathrm{chrF} = 100 \cdot \frac{5\,P R}{4P + R}.$$
#
# With only the two rows above, $P = 1$ and $R = 0.71$, which gives 75.
#
# **Exercise 6** (hard, 20 minutes). Write the whole of chrF, from sentences to the score. Recall needs the number of the reference's
# n-grams: a text of $L$ characters has $L - n + 1$, or none if it is shorter than $n$.

# %%
from exercises import corpus_chrf

# %% [markdown]
# We compare your chrF with sacreBLEU too. Then we score four attempts at "The little girl is not eating the green apples."
# One says "doesn't eat", one "is not eats the green apple", one "is not selling the green hats", and one "is now eating".
#
# **Predict:** rank the four attempts as a reader would. Then rank them as BLEU will.

# %%
chrf_fn = lesson.use(corpus_chrf)
model_chrf = chrf_fn(greedy_outputs, english, precision_fn)
standard_chrf = sacrebleu.corpus_chrf(greedy_outputs, [english]).score
print(f"The model's chrF is {model_chrf:.2f}, and sacreBLEU says {standard_chrf:.2f}.")
lesson.claim(abs(model_chrf - standard_chrf) < 1e-3, "this chrF equals sacreBLEU's")

REFERENCE = "The little girl is not eating the green apples."
ATTEMPTS = [
    "The little girl doesn't eat the green apples.",  # correct, in other words
    "The little girl is not eats the green apple.",  # two wrong endings
    "The little girl is not selling the green hats.",  # two wrong words
    "The little girl is now eating the green apples.",  # the opposite meaning
]
attempt_bleu = [bleu_of(counts_of([text], [REFERENCE])) for text in ATTEMPTS]
attempt_chrf = [chrf_fn([text], [REFERENCE], precision_fn) for text in ATTEMPTS]
lesson.claim(
    np.isclose(attempt_bleu[1], attempt_bleu[2]) and attempt_chrf[1] > attempt_chrf[2] + 5,
    "only chrF tells a wrong ending from a wrong word",
    needs_corpus=False,
)
lesson.claim(
    np.argmax(attempt_bleu) == np.argmax(attempt_chrf) == 3,
    "both scores like the opposite meaning best",
    needs_corpus=False,
)
plots.matrix(np.transpose([attempt_bleu, attempt_chrf]), ATTEMPTS, ["BLEU", "chrF"], digits=0)

# %% [markdown]
# chrF sees that a wrong ending is better than a wrong word. That helps for languages with many endings, or without spaces.
# But both scores like the opposite meaning best, because neither knows what a word *means*. They are useful only as an average over
# many sentences, where more overlap usually goes with better translation. Always read some of the output too.
#
# ### Your turn
#
# A correct translation in other words loses points. BLEU's own solution is **several references**: an n-gram matches if any
# of them has it. Add other correct references to the list, and watch the score of the same output.

# %%
MY_OUTPUT = "The little girl doesn't eat the green apples."
MY_REFERENCES = [REFERENCE, "The young girl doesn't eat the green apples."]
print(f"BLEU {sacrebleu.sentence_bleu(MY_OUTPUT, MY_REFERENCES).score:.0f}")

# %% [markdown]
# ## 5. Is a gap more than chance?
#
# Lesson 5 left a question open: does beam search translate better than greedy decoding? We translate the same sentences with
# the library's search, which has a width of 5 and length normalisation. We call greedy decoding system A, and beam search
# system B. The **gap** is B's score minus A's.
#
# A test set is only a sample of all possible sentences. To see how much that matters, imagine 20 students who each test the
# same two systems on 50 different sentences.
#
# **Predict:** will they all agree on the winner?

# %%
greedy_counts = counts_of(greedy_outputs, english)
beam_counts = counts_of(starter.translate(french, beam=5), english)
print(f"On all sentences: greedy {bleu_of(greedy_counts):.1f}, beam {bleu_of(beam_counts):.1f}")

parts = np.array_split(np.arange(len(english)), 20)  # the rows of each student
small_gaps = [bleu_of(beam_counts[rows]) - bleu_of(greedy_counts[rows]) for rows in parts]
lesson.claim(min(small_gaps) < 0 < max(small_gaps), "they disagree on the winner")
lesson.claim(np.ptp(small_gaps) > 3, "their gaps differ by more than 3 BLEU")
figure, axes = plots.figure(xlabel="test set of 50 sentences", ylabel="gap in BLEU")
axes.bar([str(number) for number in range(1, 21)], small_gaps)
figure

# %% [markdown]
# The systems never changed, but some students would report a large gain, and some a loss. Our 1,000 sentences are also only a sample.
# How far could their gap be from the truth?
#
# ### The paired bootstrap
#
# We would like a thousand new test sets, but we have only one. The **bootstrap** makes new ones from it (Koehn 2004). Each **resample**
# has as many sentences as the test set, drawn at random **with replacement**: some come twice, and others not at all.
#
# ![Resampled test sets, each giving one gap](resampling.png)
#
# The test is **paired**, because both systems get the same resample. If it has many hard sentences, both scores fall, and the
# gap hardly changes.
#
# **Exercise 7** (medium, 15 minutes). Write it. A resample is only a choice of rows from the tables of counts, so nothing is translated or
# counted again. `rng.integers(n, size=k)` draws $k$ numbers from 0 to $n - 1$, and `table[rows]` selects those rows.

# %%
from exercises import paired_bootstrap

# %% [markdown]
# Sort 1,000 such gaps, and drop the lowest 25 and the highest 25. The rest span the **95% confidence interval**. If it
# includes zero, then this test set cannot tell which system is better. If not, the gap is called **significant**.
#
# **Exercise 8** (easy, 5 minutes). Find the interval. `np.quantile(gaps, q)` is the value that has the share `q` of the gaps below it.

# %%
from exercises import percentile_interval

# %% [markdown]
# Now we run your test on the first 60 sentences, and on all 1,000. For comparison, we also run it without pairing: we shuffle one system's
# rows, so that a resample gives the two systems different sentences.
#
# **Predict:** 16 times as many sentences make the interval how many times narrower? And how much does pairing help?

# %%
bootstrap_fn, interval_fn = lesson.use(paired_bootstrap), lesson.use(percentile_interval)
generator = np.random.default_rng(seed=0)
comparisons = {"60 sentences": (greedy_counts[:60], beam_counts[:60])}
comparisons["all sentences"] = greedy_counts, beam_counts
comparisons["all, not paired"] = greedy_counts, generator.permutation(beam_counts)

intervals = {}
figure, panels = plots.figure(3, 1, size=(6.4, 4.8), sharex=True)
for axes, (name, tables) in zip(panels, comparisons.items(), strict=True):
    resampled_gaps = np.asarray(bootstrap_fn(*tables, bleu_of, 1000, generator))
    intervals[name] = interval_fn(resampled_gaps, 0.95)
    axes.hist(resampled_gaps, bins=25)
    axes.axvline(0, color="black")
    axes.set_title("{}: from {:+.1f} to {:+.1f}, significant: {}".format(name, *intervals[name]))
panels[-1].set_xlabel("gap in BLEU, in 1,000 resamples")
lesson.claim(intervals["all sentences"][0] > 0, "on all sentences, the beam's gain is significant")
lesson.claim(
    2.5 < np.ptp(intervals["60 sentences"][:2]) / np.ptp(intervals["all sentences"][:2]) < 6,
    "with 16 times the sentences, the interval is 2.5 to 6 times narrower",
)
lesson.claim(
    np.ptp(intervals["all, not paired"][:2]) > 1.5 * np.ptp(intervals["all sentences"][:2]),
    "without pairing, it is over 1.5 times as wide",
)
figure

# %% [markdown]
# On 1,000 sentences, the beam's gain is more than chance. The interval's width falls as $1/\sqrt{\text{sentences}}$, so you need
# four times the sentences to halve it. Pairing helps because the two outputs are similar, and what they share cancels. So
# no fixed gap is always significant. Run the test for each comparison.
#
# ### What the bootstrap does not cover
#
# The bootstrap compares two *trained models*. It knows nothing about the chance in training. Here are stored runs of three
# architectures that you will build later, on Multi30k English→German. In each row, only the random seed differs.

# %%
lesson.claim(
    np.ptp(
        [run["bleu"] for run in evidence.size_matched_runs.chosen("rnmt-plus", evidence.stored())]
    )
    > 0.8,
    "the seeds of rnmt-plus differ by over 0.8 BLEU",
    needs_corpus=False,
)
evidence.tuned_scores("convs2s", "transformer", "rnmt-plus")

# %% [markdown]
# Seeds alone can change a score by the 0.8 BLEU from the start of this lesson. To compare two *methods*, train each with several seeds, as you will in
# lesson 16.
#
# From here on, `seq2seq compare RUN_A RUN_B` does the work of this lesson for you: BLEU, chrF, the paired bootstrap and the signature.
#
# ## 6. At full scale
#
# Post (2018) scored the same outputs with several settings that were in common use, and found them up to **1.8 BLEU** apart.
# The main cause was how the reference was split into words. sacreBLEU is the tool that came with that paper.
#
# Compare that 1.8 BLEU with the gaps that the rest of this course is about. On WMT'14 English→French, Chen et al. (2018) report:
#
# | Model | BLEU |
# |:---|---:|
# | ConvS2S | 39.49 ± 0.11 |
# | Transformer Base | 39.43 ± 0.17 |
# | Transformer Big | 40.73 ± 0.19 |
# | RNMT+ | 41.00 ± 0.05 |
#
# The whole table spans less than 1.8. It means something only because all its rows were scored in the same way. When you
# see a ±, look up what was varied to get it: test sentences, seeds, or **checkpoints** (the weights, saved at different steps of one run).
# They answer different questions.
#
# ## 7. Questions
#
# **1.** BLEU has a penalty for output that is too short. Why does it have none for output that is too long?
#
# <details><summary>Answer</summary>
#
# Precision is that penalty. Clipping limits the matches to what the reference holds, so extra words only add to the totals.
#
# </details>
#
# **2.** Each sentence of a test set has several correct translations, but only one reference. Does a perfect system get 100?
# What follows for comparing BLEU across test sets?
#
# <details><summary>Answer</summary>
#
# No. It loses points wherever it chose other correct words. How many depends on the language, the text, and how freely the
# reference was translated. So 30 on one test set may be better work than 40 on another.
#
# </details>
#
# **3.** A change makes perplexity worse and BLEU better. Must there be a bug?
#
# <details><summary>Answer</summary>
#
# No. Perplexity rewards the *probability* of the reference. BLEU depends only on which translation wins the search.
# Label smoothing (lesson 11) makes a model less certain of everything, and can have exactly this effect.
#
# </details>
#
# **4.** You try twenty useless ideas, and test each against the baseline at 95%. What do you expect to find?
#
# <details><summary>Answer</summary>
#
# About one significant gap, by the chance of the test set alone. The chance in training adds more. So choose among ideas on
# the validation data, and score only the winner on the test data.
#
# </details>
#
# **5.** Would 100,000 resamples give a narrower interval than 1,000?
#
# <details><summary>Answer</summary>
#
# No. Its ends would only vary less from run to run. Its width comes from the number of test *sentences*, and resampling makes no new ones.
#
# </details>
#
# ## Read next
#
# - Papineni, Roukos, Ward and Zhu (2002), [BLEU: a Method for Automatic Evaluation of Machine Translation](https://aclanthology.org/P02-1040/): section 2.
# - Koehn (2004), [Statistical Significance Tests for Machine Translation Evaluation](https://aclanthology.org/W04-3250/).
# - Popović (2015), [chrF: character n-gram F-score for automatic MT evaluation](https://aclanthology.org/W15-3049/).
# - Popović (2016), [chrF deconstructed: β parameters and n-gram weights](https://aclanthology.org/W16-2341/).
# - Post (2018), [A Call for Clarity in Reporting BLEU Scores](https://arxiv.org/abs/1804.08771).
#
# We always score sentences that the model has not seen. Lesson 7 shows how much better it can be on those that it has seen,
# and what to do about that.

# %%
lesson.progress()
