# %% [markdown]
# # Lesson 18: More data
#
# Someone needs photo captions translated from French. You have a model that knows everyday conversation, a few
# translated captions of doubtful quality, and many captions in English only. Most translation work begins like
# this, and a new architecture seldom helps. In this lesson the models stay as they are, and you improve their data.
#
# **Goals.** By the end you can
#
# - clean collected pairs with rules and with a model, and say what each filter catches;
# - fine-tune a trained model, measure what it forgets, and reduce that;
# - learn from text in one language by back-translation, and say what its gain depends on.
#
# **Before you start.** You need the attention model (lesson 4), and BLEU and chrF (lesson 6), but none of the code
# that you wrote there. The exercises are plain Python. The lesson takes about two hours, without its optional section.
#
# **Run time.** About 3 minutes, for seven short trainings. The first run downloads Multi30k (1 MB) and Tatoeba (3 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import re
from collections import Counter

import keras
import numpy as np

from seq2seq import plots
from seq2seq.course import start, toolkit
from seq2seq.data.tokenizers import train_tokenizer

DATA = "multi30k-fr-en"  # or your own file, with 4,500 or more French–English pairs
lesson = start("18_more_data", DATA, edition=2)

# %% [markdown]
# ## 1. A new domain
#
# `starter-fr-en` comes with the course. It is a Transformer with 1.9 million weights, trained on 164,000 everyday
# sentences from Tatoeba. Half of them have six words or fewer. A kind of text is called a **domain**. We score the
# model in its own domain, and on Multi30k's captions. People wrote all the references. Every score in this lesson
# is for greedy decoding, on validation data.
#
# In this lesson, a model is a function: it takes a list of sentences, and returns their translations.
#
# **Predict:** the languages are the same, and captions are simple. How much BLEU will the model lose?

# %%
corpus = lesson.corpus()
tatoeba = lesson.fetch("tatoeba-en-fr", offline="primer-mini")  # its pairs are (English, French)
everyday = [(fr, en) for en, fr in tatoeba.validation[::3]]
captions = corpus.validation[:400]
original = seq2seq.load_run("starter-fr-en")


def evaluate(model, pairs, metric=toolkit.bleu):
    sources, references = zip(*pairs, strict=True)
    return metric(model(sources), references)


models = {"original": toolkit.greedy_translator(original.model, original.tokenizer)}
bleu = {"original": [evaluate(models["original"], pairs) for pairs in (everyday, captions)]}
toolkit.show_outputs(models, captions[:3])
lesson.claim(bleu["original"][1] < bleu["original"][0] - 15, "captions score over 15 BLEU lower")
plots.bars(dict(zip(["everyday", "captions"], bleu["original"], strict=True)), label="BLEU")

# %% [markdown]
# The model has seldom seen these words, or sentences of this length. It needs examples from the new domain.
#
# ## 2. Clean the data
#
# Pairs are usually collected by a program. It finds two versions of a web page, and guesses which sentences belong
# together. It often guesses wrongly. We imitate this: we take 800 captions and damage four in ten of them. So we know
# the truth about each pair. Here is one of each kind. *Boilerplate* is text that a website repeats on every page.

# %%
shuffled = [corpus.train[i] for i in np.random.default_rng(seed=0).permutation(len(corpus.train))]
collected, kinds = toolkit.add_noise(shuffled[: lesson.scaled(800, 20)])
for pair in collected[5:10]:
    print(f"{kinds[pair]:>12}  {pair.source}\n{'':>12}  {pair.target}\n")

# %% [markdown]
# Bad pairs do more than waste time. An untranslated pair teaches the model to copy its input, which is much easier to
# learn than translating (section 7). We remove them with two filters.
#
# ![Rules first, then a model](two_filters.png)
#
# ### Rules
#
# A translation is about as long as its source, and most of its words are different. Some may be the same, because
# names and numbers are copied. Suppose that we allow a length ratio of 2, and a copied share of 0.5:
#
# | Source | Target | Length ratio | Copied share | Result |
# |:--|:--|--:|--:|:--|
# | Paul lit un livre | Paul reads a book | 4 / 4 = 1 | 1 / 4 | kept |
# | Paul lit un livre | Paul lit un book | 4 / 4 = 1 | 3 / 4 | dropped |
# | Paul lit un livre | Book | 4 / 1 = 4 | 0 / 1 | dropped |
#
# **Exercise 1** (medium, 15 minutes). Write the rules. If you are stuck, run `lesson.hint(plausible_pairs)` in a new cell.

# %%
from exercises import plausible_pairs

# %% [markdown]
# ### A model as a filter
#
# In a **misaligned** pair, both sides are good sentences, but they mean different things. Rules cannot see that.
# A translator may. Let it translate the source $x$, and compare its translation $\hat{y}(x)$ with the
# pair's target $y$:
#
# $$\text{keep } (x, y) \quad\text{if}\quad \operatorname{chrF}\big(\hat{y}(x),\, y\big) > \text{threshold}$$
#
# **Exercise 2** (easy, 5 minutes). Compute this score for each pair.

# %%
from exercises import agreement_scores

# %% [markdown]
# Which threshold should we use? In real work, you do not know which pairs are bad. But you can always *make* misaligned
# pairs, by giving each source its neighbour's target. We call them **decoys**. Put the threshold where it drops most of them.
#
# Suppose that five decoys score 10, 12, 15, 18 and 30, and we want to drop three quarters of the decoys. Then
# `np.quantile(scores, 0.75)` gives the threshold 18. A pair that scores 41 is kept, and one that scores 16 is dropped.
#
# **Exercise 3** (medium, 10 minutes). Write this filter.

# %%
from exercises import drop_misaligned

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution. We apply one filter after the other.
#
# **Predict:** `starter-fr-en` translates captions badly. Can it still tell a correct pair from a misaligned one?

# %%
rules_fn = lesson.use(plausible_pairs, eager=True)
agreement_fn = lesson.use(agreement_scores, eager=True)
filter_fn = lesson.use(drop_misaligned, eager=True)


def agreement(pairs):
    return agreement_fn(pairs, models["original"], toolkit.sentence_chrf)


stages = {"collected": collected, "after the rules": rules_fn(collected, 2.0, 0.5)}
stages["after the model"] = filter_fn(stages["after the rules"], agreement, 0.95)
left = {name: toolkit.count_kinds(pairs, kinds) for name, pairs in stages.items()}
lesson.claim(left["after the rules"]["untranslated"] == 0, "the rules drop every untranslated pair")
lesson.claim(left["after the rules"]["misaligned"] > 55, "they keep most misaligned pairs")
lesson.claim(left["after the model"]["misaligned"] < 20, "the model drops most of those")
lesson.claim(left["after the model"]["correct"] > 400, "and keeps most correct pairs")
toolkit.plot_kinds(left)

# %% [markdown]
# Recognising a translation is much easier than writing one. But the filter has a cost. If it drops a correct pair, that
# is a pair which the model translates badly, and so one that it could have learned from. `seq2seq data clean` applies
# simple rules to any file.
#
# ## 3. Fine-tuning, and what it costs
#
# Five hundred pairs are far too few to learn French from. But they may be enough to learn *captions*, for a model that
# already knows French. **Fine-tuning** is ordinary training that starts from trained weights, and not from random ones.
# We keep the model's tokenizer too, because each embedding belongs to one of its subwords.
#
# In the next cell, `toolkit.trainer` returns a function that takes pairs, trains on them with Adam, and returns the new model. Each call starts
# from the same weights. We take only 60 steps of 32 pairs. So the learning rate is high for fine-tuning: 0.002.
#
# **Predict:** how much will 60 steps gain on captions? What will happen to the everyday sentences?

# %%
fine_tune = toolkit.trainer(
    lesson.train_once, original.model, original.tokenizer, steps=60, learning_rate=0.002
)
keras.utils.set_random_seed(0)
models["fine-tuned"] = fine_tune(stages["after the model"])
bleu["fine-tuned"] = [evaluate(models["fine-tuned"], pairs) for pairs in (everyday, captions)]
toolkit.show_outputs(models, captions[:2] + everyday[100::150])
lesson.claim(bleu["fine-tuned"][1] > bleu["original"][1] + 4, "captions gain over 4 BLEU")
lesson.claim(bleu["fine-tuned"][0] < bleu["original"][0] - 4, "everyday sentences lose over 4 BLEU")
toolkit.plot_points(bleu, "BLEU on everyday sentences", "BLEU on captions")

# %% [markdown]
# A few hundred pairs gain a lot. But the model has become worse in its old domain. This is called **catastrophic
# forgetting**. Captions hardly ever ask a question, or say "I" or "you". Nothing in the new loss rewards the model for
# remembering those, and the same weights serve both domains. So whenever you fine-tune, score the old domain too.
#
# ## 4. Mix the old data with the new
#
# To keep the old domain, put it back into the loss:
#
# $$\mathcal{L} = \lambda \, \mathcal{L}_\text{new} + (1 - \lambda) \, \mathcal{L}_\text{old}$$
#
# The training code does not change. If a share $\lambda$ of the batches are new, then this is already the mean loss. But
# if we simply joined the two corpora, we would have 500 captions among 164,000 pairs, and $\lambda = 0.003$. So we
# repeat the small corpus, which is called **upsampling**, and take only a sample of the large one.
#
# ![The small corpus is repeated, and the large one is sampled](mixture.png)
#
# For example, 1,920 pairs from a corpus of 500 are three whole copies, and a random 420 of them once more.
#
# **Exercise 4** (medium, 15 minutes). Write the mixture.

# %%
from exercises import mix_corpora

# %% [markdown]
# We set $\lambda = 0.5$, and fine-tune for 120 steps. So the model sees as many captions as before, and as many old pairs too.
#
# **Predict:** where will the new model be on the plot of section 3? Must it give up captions to keep the everyday sentences?

# %%
mix_fn = lesson.use(mix_corpora, eager=True)


def mix(corpora, counts):
    return mix_fn(corpora, counts, np.random.default_rng(seed=0))


old_pairs = [(fr, en) for en, fr in tatoeba.train]
fine_tune_longer = toolkit.trainer(
    lesson.train_once, original.model, original.tokenizer, steps=120, learning_rate=0.002
)
models["mixed"] = fine_tune_longer(mix([stages["after the model"], old_pairs], [1920, 1920]))
bleu["mixed"] = [evaluate(models["mixed"], pairs) for pairs in (everyday, captions)]
lesson.claim(bleu["mixed"][0] > bleu["fine-tuned"][0], "the mixture forgets less")
lesson.claim(bleu["mixed"][1] > bleu["original"][1] + 2, "it still gains over 2 BLEU on captions")
toolkit.plot_points(bleu, "BLEU on everyday sentences", "BLEU on captions")

# %% [markdown]
# The mixture forgets less, and still gains on captions. But it is a compromise: this small model must now serve two
# domains, and $\lambda$ sets the balance. The method is called **mixed fine-tuning** (Chu et al. 2017).
#
# ## 5. Back-translation
#
# For most pairs of languages there is no trained model to start from, and there are few translated sentences. We imitate
# that now. We train from random weights, on only 500 **real pairs**. The vocabulary comes from those pairs too. The
# model is lesson 4's, with dropout and a residual connection around its encoder.
#
# **Predict:** lesson 4's model scored over 30 BLEU with 29,000 pairs. What will this one score?

# %%
REAL, MONOLINGUAL = lesson.scaled(500, 64), lesson.scaled(4000, 32)
real = shuffled[:REAL]
tokenizer = train_tokenizer([text for pair in real for text in pair], vocab_size=1200)

keras.utils.set_random_seed(0)
network = toolkit.SmallTranslator(tokenizer.vocab_size, units=64, dropout=0.1)
train = toolkit.trainer(lesson.train_once, network, tokenizer, steps=450, learning_rate=0.02)
forward = {"real pairs only": train(real)}
baseline = evaluate(forward["real pairs only"], captions)
print(f"BLEU: {baseline:.1f}\n")
lesson.claim(baseline < 16, "it scores under 16 BLEU")
toolkit.show_outputs(forward, captions[:3])

# %% [markdown]
# Translated captions are expensive, but English captions are easy to find. Text in one language is called
# **monolingual**. The decoder could learn much from it: the words, the style, and what usually follows what. But training
# needs a source for each target. So we *make* one, with a **reverse model** that translates from English into French.
# This is **back-translation** (Sennrich et al. 2016). The model that we want, French→English, is the **forward model**.
#
# ![A reverse model makes a French source for each English caption](back_translation.png)
#
# With $\hat{x}(y)$ for the reverse model's translation of $y$, the **synthetic pairs** add this to the loss:
#
# $$\mathcal{L}_\text{synthetic} = -\sum_{y \,\in\, \text{English text}} \log p\big(y \mid \hat{x}(y)\big)$$
#
# The direction matters. Suppose that the reverse model translates "A brown dog swims" as *Un chien noir nage* ("A black dog
# swims"). The error is in the source, which the forward model only *reads*. All that it learns to *write* is real English.
# But the pair also teaches it that *noir* may mean "brown", so errors still have a cost.
#
# There are two more details. Monolingual text may contain the references of your validation or test set. Remove them, or
# your scores will be too high. And a **tag** before each synthetic source, such as `<bt>`, lets the model tell it from a real
# one (Caswell et al. 2019).
#
# **Exercise 5** (medium, 15 minutes). Make the synthetic pairs.

# %%
from exercises import back_translated_pairs

# %% [markdown]
# Now put the parts together. There are many more synthetic pairs than real ones, so we upsample the real ones. With
# 500 real pairs, 4,000 synthetic pairs and `repeats = 2`, the forward model trains on 5,000 pairs.
#
# **Exercise 6** (hard, 20 minutes). Write the whole procedure of the diagram. Correct versions of your earlier functions are
# passed in as arguments. Remember that `mix` counts pairs, and not copies of a corpus.

# %%
from exercises import train_with_back_translation

# %% [markdown]
# ### How good must the reverse model be?
#
# We take 4,000 more captions, and keep only their English. Then we run your procedure three times. The real pairs, the
# English captions, the first weights and the number of steps stay the same. Only the reverse model changes:
#
# | Reverse model | What it has learned from |
# |:--|:--|
# | small | The same 500 real pairs. It brings no other data |
# | `starter`, the reverse of `starter-fr-en` | The 164,000 Tatoeba pairs, from English to French. It was never trained on Multi30k |
# | people | This is not a model. It looks up the true French, as a perfect reverse model would |
#
# **Predict:** write down a BLEU score for each of the three forward models. Can the small reverse model help at all, when it
# knows only the pairs that the forward model already has?

# %%
pairs_fn = lesson.use(back_translated_pairs, eager=True)
procedure_fn = lesson.use(train_with_back_translation, eager=True)
more = shuffled[REAL : REAL + MONOLINGUAL]
monolingual = [en for _, en in more]
true_french = {en: fr for fr, en in more + captions}
english_to_french = seq2seq.load_run("starter")
reverse_models = {
    "small": lesson.scaled(
        None, lambda sentences: ["oui"] * len(sentences)
    ),  # the procedure trains it
    "starter": toolkit.greedy_translator(english_to_french.model, english_to_french.tokenizer),
    "people": lambda sentences: [true_french[en] for en in sentences],
}


def make_pairs(sentences, reverse):
    return pairs_fn(sentences, reverse, corpus.validation + corpus.test, tag="")


results = {}  # for each reverse model: its own chrF, and the forward model's BLEU
for name, given in reverse_models.items():
    forward[name], reverse = procedure_fn(real, monolingual, train, make_pairs, mix, 2, given)
    quality = evaluate(reverse, [(en, fr) for fr, en in captions], toolkit.chrf)
    results[name] = quality, evaluate(forward[name], captions)
    print(f"{name}: reverse chrF {quality:.1f}, forward BLEU {results[name][1]:.1f}\n")
lesson.claim(results["starter"][0] > results["small"][0] + 5, "starter is the better reverse model")
lesson.claim(results["starter"][1] > baseline + 3, "with starter, the gain is over 3 BLEU")
lesson.claim(
    results["small"][1] < min(results["starter"][1], results["people"][1]),
    "both better reverse models give a better forward model",
)
toolkit.plot_points(
    results, "the reverse model's chrF", "the forward model's BLEU", {"real pairs only": baseline}
)

# %%
toolkit.show_outputs(forward, captions[:3])

# %% [markdown]
# The three forward models learned to write the same English captions. They differ only in the French that they read. So
# **the gain of back-translation depends on the quality of the reverse model**. The true French may add only a little more here.
# One likely reason is that 450 steps are too few to learn all that is in it.
#
# Be careful about what caused the gain with `starter`. The English captions were necessary, but they did not do it alone.
# `starter` also passed on French that it had learned from 164,000 other pairs. Only the small reverse model shows what
# monolingual text gains without any other data.
#
# ### Your turn
#
# Models that have not changed are only loaded. Write down a prediction, change one of these things, and run the cells again:
#
# - Make a better reverse model: fine-tune `starter` on the swapped real pairs, with `toolkit.trainer`. Where is its point?
# - Set `tag="<bt>"`, or change `repeats`. Does it matter more with the small reverse model?
# - In section 3, fine-tune on `collected`, without the filters. Or lower the learning rate: does it forget less?
#
# Before you trust a small difference, change the seed, and see how much the score moves by chance. For files of your own,
# `seq2seq train --from RUN` fine-tunes, and `--extra FILE` adds synthetic pairs.
#
# ## 6. Optional: distillation
#
# Now let a model write the *targets*. That moves its knowledge from a large **teacher** model into a small **student**
# model, which is cheaper to run.
#
# ![A teacher makes a target for each real source](distillation.png)
#
# Ideally, the student $p$ would match the teacher $q$ on every possible translation $y$. There are too many of them, so
# Kim and Rush (2016) keep only the teacher's best, $\hat{y}$:
#
# $$-\sum_{y} q(y \mid x) \log p(y \mid x) \;\approx\; -\log p(\hat{y} \mid x)$$
#
# This is ordinary training, on a corpus that the teacher has translated. It is called **sequence-level distillation**. If you
# also have references, you can take the teacher's $n$ best translations, and choose the one that is closest to the reference.
#
# **Exercise 7** (optional, medium, 15 minutes). Make the distilled pairs, in both ways.

# %%
from exercises import distilled_pairs

# %% [markdown]
# Why should a student learn better from a teacher, which makes mistakes, than from people? We do not train a student here,
# but we can look at its data. Tatoeba has several translations of some French sentences. We distil those sentences, with
# `starter-fr-en` as the teacher.
#
# **Predict:** what happens to the variety of the targets?

# %%
distil_fn = lesson.use(distilled_pairs, eager=True)
times = Counter(fr for fr, _ in old_pairs)
by_people = [(fr, en) for fr, en in old_pairs if times[fr] >= 5] or old_pairs[:8]
by_teacher = distil_fn(by_people, lambda sources: [[en] for en in models["original"](sources)])
words = {}
for name, pairs in [("people", by_people), ("teacher", by_teacher)]:
    words[name] = {word for _, en in pairs for word in re.findall(r"\w+", en.lower())}
    print(f"{name}: {len(words[name])} different words. For {pairs[-1][0]!r}:")
    print(*(f"    {en}" for fr, en in pairs if fr == pairs[-1][0]), sep="\n")
lesson.claim(len(words["teacher"]) < len(words["people"]), "the teacher uses fewer words")

# %% [markdown]
# People translate one sentence in many ways. The teacher always gives the same translation. Kim and Rush suggest that
# a small student learns more from such data, because it need not spread its probability over all the alternatives.
#
# ## 7. At full scale
#
# - **Noise.** Khayrallah and Koehn (2018, table 1) doubled a clean German→English corpus with unfiltered web pairs. A
# phrase-based system (the older, statistical kind) gained 1.2 BLEU, but the neural one fell from 27.2 to 17.3. The worst kind of noise taught it to copy
#   its input.
# - **Back-translation.** Sennrich et al. (2016) gained 2.8 to 3.7 BLEU on WMT'15 English→German, and 2.1 to 3.4 on
#   Turkish→English, which had far fewer real pairs. Edunov et al. (2018) back-translated hundreds of millions of sentences.
#   They found that sampled sources (lesson 17) teach more than those from beam search, except when there are few real pairs.
# - **Distillation.** The best student of Kim and Rush (2016) ran ten times as fast as its teacher. Compared with the same small
#   model trained on references, it gained 4.2 BLEU with greedy decoding, and 1.7 with beam search.
#
# ## 8. Questions
#
# **1.** Why not make the filter strict, and keep only the pairs that score above 80?
#
# <details><summary>Answer</summary>
#
# The model already translates those pairs almost as the reference does. They are certainly clean, but they have little to teach
# it. Choose a threshold by its effect on the validation score, and not by how clean the result looks.
#
# </details>
#
# **2.** The rule about lengths would ruin an English–Chinese corpus. Why, and what would you do instead?
#
# <details><summary>Answer</summary>
#
# Chinese has no spaces, so every sentence is one "word". Count characters, and compare each pair's ratio with the usual ratio of
# the corpus, and not with 1. That is what `seq2seq data clean` does.
#
# </details>
#
# **3.** You are given a model, but not the pairs that it was trained on. How can you still keep it from forgetting?
#
# <details><summary>Answer</summary>
#
# Before fine-tuning, let it translate any everyday French, and mix those pairs in as the old corpus. Or keep the original model,
# and use an ensemble of it and the fine-tuned one (lesson 17). Or change fewer weights, as lesson 19 does.
#
# </details>
#
# **4.** You have captions in the source language, and none in the target language. Why is translating them with your own model,
# and training on the result, less promising than back-translation?
#
# <details><summary>Answer</summary>
#
# The errors are now on the side that the model learns to write, and they are its own errors. It sees no target text that it
# could not already write. This can still help a little, by making the model more consistent, but it also confirms its mistakes.
#
# </details>
#
# **5.** What goes wrong if the sources of back-translation are nonsense, with no relation to their targets?
#
# <details><summary>Answer</summary>
#
# They are then like the misaligned pairs of section 2. The decoder still learns what captions sound like. But it also learns to
# ignore its source, and to write fluent sentences that nobody said. A tag helps to limit that habit to tagged input.
#
# </details>
#
# ## Read next
#
# - Sennrich, Haddow and Birch (2016), [Improving Neural Machine Translation Models with Monolingual Data](https://arxiv.org/abs/1511.06709).
# - Edunov et al. (2018), [Understanding Back-Translation at Scale](https://arxiv.org/abs/1808.09381), and Caswell et al. (2019), [Tagged Back-Translation](https://arxiv.org/abs/1906.06442).
# - Khayrallah and Koehn (2018), [On the Impact of Various Types of Noise on Neural Machine Translation](https://arxiv.org/abs/1805.12282).
# - Chu, Dabre and Kurohashi (2017), [An Empirical Comparison of Simple Domain Adaptation Methods for Neural Machine Translation](https://arxiv.org/abs/1701.03214): mixed fine-tuning.
# - Kim and Rush (2016), [Sequence-Level Knowledge Distillation](https://arxiv.org/abs/1606.07947): section 3.
#
# Back-translation needs pairs before it can use text in one language. Next, lesson 22 runs a published model that learned from both.
# Then lesson 19 tries one that was trained on almost nothing but text in one language.

# %%
lesson.progress()
