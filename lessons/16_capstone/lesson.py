# %% [markdown]
# # Lesson 16: Capstone
#
# So far, the questions were ours. Now you choose a language pair, ask a question about it, and find the answer. This lesson practises each
# stage of such a project on a small scale. It ends with the instructions and the marking scheme for your own.
#
# **Goals.** By the end you can
#
# - split your own data so that its test score means something;
# - add a language to a model, without changing its architecture;
# - run an ablation with several seeds, and analyse what a model gets wrong;
# - clean a file of pairs, fine-tune a translator on it, and compare that with a published model.
#
# **Before you start.** You need evaluation (lesson 6), but none of the code that you wrote there. The exercises are plain Python and NumPy.
# The lesson takes about two hours. The project takes one or two weeks.
#
# **Run time.** 2 to 3 minutes on two cores, for eight short runs. The first run downloads Multi30k and Tatoeba (6 MB), and T5-small (243 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import random
import re
from collections import Counter
from pathlib import Path

import keras
import numpy as np

from seq2seq import plots
from seq2seq.course import start, toolkit
from seq2seq.data.tokenizers import train_tokenizer

DATA = "multi30k-fr-en"  # keep it: we need its German too. Section 9 shows how to use your own data
lesson = start("16_capstone", DATA, edition=2)

# %% [markdown]
# ## 1. A good score for a model that cannot translate
#
# Collected text repeats itself. Tatoeba is a collection of everyday sentences, and it often lists one English sentence with several French translations.
# Suppose that we do the obvious thing: we shuffle its rows, and hold out 500 as a test set.
#
# Our "model" is a lookup table. If it has seen the English sentence, it repeats the translation that it saw. Otherwise it gives an unrelated sentence.
#
# **Predict** its BLEU on the held-out rows.

# %%
tatoeba = lesson.fetch("tatoeba-en-fr", offline="primer-mini").train
HELD_OUT = min(500, len(tatoeba) // 10)


def sentence_key(source):
    """The same for sentences that differ only in case, spaces and punctuation."""
    return re.sub(r"\W", "", source.casefold())


def lookup_bleu(train, test):
    table = {sentence_key(source): target for source, target in train}
    outputs = [table.get(sentence_key(source), train[-1][1]) for source, _ in test]
    return toolkit.bleu(outputs, [target for _, target in test])


keras.utils.set_random_seed(0)  # of Python's `random` too
shuffled = random.sample(tatoeba, len(tatoeba))
by_split = {"split by row": lookup_bleu(shuffled[HELD_OUT:], shuffled[:HELD_OUT])}
print(f"The lookup table scores {by_split['split by row']:.1f} BLEU")
lesson.claim(by_split["split by row"] > 10, "the lookup table scores over 10 BLEU")

# %% [markdown]
# A table that cannot translate should score about 0. The rows were held out, but many of the *sentences* were not: the test set has **leaked** into the training set. No error
# message and no curve shows this. A leak also rewards memorising, so it leads you to wrong choices, such as too little dropout.
#
# ## 2. Split first, and split by sentence
#
# ![What each of the three splits is for](three_splits.png)
#
# Decide what counts as the same sentence, and keep all its copies in one split. For example, "Go." and "Go!" both have the key `go`, so all their rows stay together. Split before
# anything learns from the data, even the tokenizer. And make the split repeatable. If it changes when you restart Python, then yesterday's training sentences are in today's test set.
#
# **Exercise 1** (medium, 20 minutes). Write the split. If you are stuck, run `lesson.hint(leak_free_split)` in a new cell.

# %%
from exercises import leak_free_split

# %%
splits = lesson.use(leak_free_split, eager=True)(tatoeba, sentence_key, HELD_OUT, 0)
by_split["split by sentence"] = lookup_bleu(splits[0], splits[1])
lesson.claim(by_split["split by sentence"] < 2, "without the leak, it scores under 2")
plots.bars(by_split, label="BLEU of the lookup table")

# %% [markdown]
# Try the lookup table on every new corpus. It takes a second, and shows what score can be had without translating.
#
# ## 3. Two languages from one model
#
# A model maps one sequence of tokens to another, whatever they stand for. So a new ability often needs no new architecture, only new *text*. Let us teach our
# French→English model to write German too.
#
# We have no French–German file. But Multi30k also has an English–German one, with the same English captions. We can join the two through English, which is then called the **pivot** language:
#
# | File | Source | Target |
# |:--|:--|:--|
# | French–English | Le chat chante. | **The cat sings.** |
# | English–German | **The cat sings.** | Die Katze singt. |
# | Joined | Le chat chante. | Die Katze singt. |
#
# **Exercise 2** (easy, 10 minutes). Join two corpora in this way.

# %%
from exercises import pivot_pairs

# %% [markdown]
# Now each French sentence has two correct translations, and the model must be told which one we want. So we start each source with a **tag** that names the target language (Johnson et al. 2017).
# `<2de>` means "to German". The tag is ordinary text. The model learns its meaning because nothing else predicts the target's language.
#
# ![One encoder and one decoder serve both languages](one_model.png)
#
# **Exercise 3** (easy, 5 minutes). Add the tags.

# %%
from exercises import add_target_tags

# %% [markdown]
# We train lesson 10's Transformer, with one block on each side, on both languages. One vocabulary serves French, English and German. We join and tag each split separately, so that nothing leaks.
#
# **Predict:** the two requests for a sentence differ only in the tag. Will the model keep the languages apart, or mix them?

# %%
pivot_fn, tag_fn = lesson.use(pivot_pairs, eager=True), lesson.use(add_target_tags, eager=True)
corpus = lesson.corpus()
german = lesson.fetch("multi30k-en-de", offline="primer-mini")  # English → German
tagged = tag_fn({"en": corpus.train, "de": pivot_fn(corpus.train, german.train)})
tokenizer = train_tokenizer([text for pair in tagged for text in pair], vocab_size=2000)


def new_model(seed):
    keras.utils.set_random_seed(seed)
    return toolkit.Transformer(tokenizer.vocab_size, d_model=64, depth=1)


model = new_model(0)
batches = toolkit.training_batches(tokenizer, tagged)
lesson.train_once(toolkit.train_again, model, batches, steps=700, learning_rate=0.01)

french, english = zip(*corpus.validation[:200], strict=True)
french_to_german = dict(pivot_fn(corpus.validation, german.validation))
references = {"en": english, "de": [french_to_german[source] for source in french]}
outputs = {}
for code in references:
    outputs[code] = toolkit.translate(model, tokenizer, [f"<2{code}> {each}" for each in french])
    print(*toolkit.translate(model, tokenizer, [f"<2{code}> Un chien noir court sur la plage."]))

table = np.array([[toolkit.bleu(outputs[a], references[b]) for b in references] for a in outputs])
lesson.claim(min(np.diag(table)) > 7, "each tag scores over 7 BLEU in its own language")
lesson.claim(max(table[0, 1], table[1, 0]) < 2, "and under 2 in the other")
plots.matrix(table, ["<2en>", "<2de>"], ["English", "German"], title="Validation BLEU")

# %% [markdown]
# The tag decides the language. (The two printed lines translate "A black dog runs on the beach", and a good German translation is *Ein schwarzer Hund rennt am Strand*.) Do not compare the two scores on
# the diagonal: BLEU is not comparable across languages. The same method can control anything that you can label in the training data, such as politeness or length. `seq2seq train` adds these tags itself if you give `--data` once for each language.
#
# ## 4. An ablation with several seeds
#
# An **ablation** answers a question by changing one thing, and keeping the rest the same. Here is ours. Suppose that we need German→English, but have only 300 pairs. Does it help to add
# French→English pairs? We must decide three things before we train:
#
# 1. **What stays equal?** Equal steps, equal time and equal size are different budgets, and can give different winners. We use the same model, tokenizer and number of steps.
# 2. **What do we measure?** The validation loss on German→English. (A loss per token is comparable only if the tokenizer is the same. Otherwise use BLEU or chrF.)
# 3. **How much is chance?** Two runs that differ only in their seed get different scores. So we train each version $n$ times.
#
# The **baseline** is the version without the change, and a **variant** is one with it. Let the baseline's scores have the mean $\bar{a}$, and the variant's $\bar{b}$. Their variances are $s_a^2$ and $s_b^2$, where $s^2 = \frac{1}{n-1}\sum_i (x_i - \bar{x})^2$. The gap and its 95% **confidence interval** are
#
# $$
# \bar{b} - \bar{a} \ \pm\ t \, \sqrt{\frac{s_a^2}{n} + \frac{s_b^2}{n}}.
# $$
#
# The square root is the gap's **standard error**. With many seeds, $t$ is 1.96. With few, the variances are uncertain too, and $t$ is larger (Student's $t$, with $2n - 2$ degrees of freedom):
#
# | Seeds for each version | 2 | 3 | 4 | 5 | 10 |
# |:---|---:|---:|---:|---:|---:|
# | $t$ | 4.30 | 2.78 | 2.45 | 2.31 | 2.10 |
#
# For example, the baseline scores 30, 31 and 32, and the variant 31, 33 and 35. The means are 31 and 33, and the variances 1 and 4. So the gap is $2 \pm 2.78 \sqrt{5/3} = 2 \pm 3.6$.
# That interval includes 0: these runs cannot tell which is better.
#
# **Exercise 4** (easy, 10 minutes). Compute the gap, and the half-width of its interval (the number after ±).

# %%
from exercises import ablation_gap

# %% [markdown]
# **Exercise 5** (medium, 15 minutes). Write the whole procedure. You can use it unchanged in your project.

# %%
from exercises import run_ablation

# %% [markdown]
# Our two versions are two training sets. The second has each German pair twice, and 1,300 French pairs of other captions.
#
# **Predict:** the second model spends over half of its steps on the wrong source language. Will its loss on German→English be higher or lower?

# %%
gap_fn, ablation_fn = lesson.use(ablation_gap, eager=True), lesson.use(run_ablation, eager=True)
few_pairs = [(de, en) for en, de in german.train[:300]]
validation = toolkit.training_batches(tokenizer, [(de, en) for en, de in german.validation[:200]])
variants = {"German only": few_pairs, "with French": 2 * few_pairs + corpus.train[-1300:]}


def train_and_score(pairs, seed):
    model.set_weights(new_model(seed).get_weights())  # one model for all runs, traced only once
    batches = toolkit.training_batches(tokenizer, pairs, batch_size=16)
    lesson.train_once(toolkit.train_again, model, batches, steps=120, learning_rate=0.01)
    return toolkit.validation_loss(model, validation)


scores, results = ablation_fn(
    variants, [0, 10, 20], train_and_score, lambda a, b: gap_fn(a, b, 2.78)
)
for name in scores:
    print(f"{name}: the validation loss of each seed is {np.round(scores[name], 2)}")
print("With French, the gap is {:+.2f} ± {:.2f}. Verdict: {}".format(*results["with French"]))
lesson.claim(results["with French"][2] == "lower", "French pairs lower the loss, beyond chance")

# %% [markdown]
# The French pairs help. A likely reason is that both directions share the decoder, which now sees five times as many English sentences.
#
# Now say no more than you have shown. We have *not* shown that "French helps German". We have shown this: "After 120 steps with 300 German pairs, one small Transformer had a lower validation loss when we
# added French pairs." An interval protects you from chance. It does not protect you from too short a budget, or from settings that suit only one version. Here, dropout might have helped the baseline.
#
# ## 5. Read the errors
#
# A score says how much is wrong, but not what. So sort the errors into kinds, count them, and read the largest group. A program can do the first, rough sorting. With the reference "a black dog runs":
#
# | Translation | Missing | Extra | Kind |
# |:--|:--|:--|:--|
# | a dog black runs | | | order |
# | a dog runs | black | | omission |
# | a black black dog runs | | black | addition |
# | a brown dog runs | black | brown | substitution |
#
# **Exercise 6** (easy, 10 minutes). Name the kind. `Counter(words)` counts each word of a list, and you can subtract one `Counter` from another.

# %%
from exercises import error_kind

# %% [markdown]
# **Exercise 7** (easy, 10 minutes). Do this for a whole set of translations, and count which words are most often wrong.

# %%
from exercises import error_summary

# %% [markdown]
# We analyse the English that section 3's model wrote. Reading errors leads to changes, so we use the validation set and not the test set.
#
# **Predict** the most frequent kind of error. Will the words that are most often missing be rare words, or frequent ones?

# %%
kind_fn, summary_fn = lesson.use(error_kind, eager=True), lesson.use(error_summary, eager=True)
words = [
    [re.findall(r"\w+", text.lower()) for text in side["en"]] for side in (outputs, references)
]
rows, missing, extra = summary_fn(*words, kind_fn)

print("\nMost often missing:", missing.most_common(6), "\nMost often extra:", extra.most_common(6))
for row in rows.get("substitution", [])[:5]:
    print(f"\nreference  {references['en'][row]}\n    model  {outputs['en'][row]}")
lesson.claim(
    len(rows.get("substitution", [])) > 120, "over 60% of the sentences have a substitution"
)
plots.bars({kind: len(rows[kind]) for kind in rows}, digits=0, label="validation sentences")

# %% [markdown]
# The words that are most often wrong are simply the most frequent words, and nearly all sentences fall into one group. So the program's work ends here and yours begins. Read fifty of them, and give each a more exact label: wrong meaning, wrong grammar, invented content, or **not an error**,
# only another correct translation. Then let the largest count choose your next experiment. Omissions suggest a change to the search (lessons 5 and 8). Errors in rare words suggest a change to the vocabulary (lesson 1), or more data (18).
#
# ## 6. From a file to a report
#
# In your project, you need not write the training yourself. The `seq2seq` package has a command for each stage, and a Python function that does the same.
#
# ![The stages of a project, and the command of each](project_path.png)
#
# Suppose that you have collected 2,000 captions, and want to translate more of them from English into French. We use that direction because both of our ready-made models translate from English.
#
# ### Clean
#
# Collected files have faults. We write such a file, and add three common ones: a row that was never translated, one in the wrong encoding, and one that holds ten translations.

# %%
folder = Path("runs/16_capstone/project")
folder.mkdir(parents=True, exist_ok=True)
collected = [[en, fr] for fr, en in corpus.train[:2000]]
collected[10][1] = collected[10][0]
collected[20][1] = f"{collected[20][1]} Voilà l'été.".encode().decode("latin-1")
collected[30][1] = " ".join(fr for _, fr in collected[30:40])
(folder / "dirty.tsv").write_text("\n".join(["en\tfr", *map("\t".join, collected)]), "utf-8")

cleaned = seq2seq.clean_corpus(folder / "dirty.tsv", folder / "clean.tsv", drop_duplicates=True)
for line, reason, pair in cleaned.dropped:
    print(f"line {line}: {reason}\n    {' → '.join(pair or [])[:160]}")
lesson.claim({12, 22, 32} <= {each.line for each in cleaned.dropped}, "all three faults are found")

# %% [markdown]
# Always read what was dropped. A filter that is too strict also removes your hardest sentences.
#
# ### A baseline, and your own model
#
# First find out how well the problem is already solved. Here our baseline is [T5-small](https://huggingface.co/google-t5/t5-small) (Raffel et al. 2020), a published model with 60 million parameters.
# It translates English into French, German and Romanian.
#
# 2,000 pairs are too few to train a translator from nothing. So we **fine-tune** `starter`: we start from its weights, and train briefly on our file. `starter` comes with the course. It has 1.9 million parameters, and has
# learned only Tatoeba's short sentences. Loading the file holds out 5% of it for validation, and 5% for the test.

# %%
project = lesson.fetch(folder / "clean.tsv")
tuned = lesson.train(
    None, project, start_from="starter", steps=50, exact=True, settings={"batch_size": 32}
)

# %% [markdown]
# ### Report once
#
# When you have made every choice, score the test split, once, for all the systems together. `seq2seq.compare` takes runs, or translations from anywhere. It tests each system against the first,
# with lesson 6's paired bootstrap. To save time, we decode greedily. Without a network, the lesson continues without T5.
#
# **Predict** the order of the three systems. Can 50 steps of fine-tuning beat a model that is 30 times as large?

# %%
sources = [pair.source for pair in project.test]
systems = {}
t5_folder = lesson.pretrained(
    "google-t5/t5-small", ["config.json", "spiece.model", "model.safetensors"]
)
if t5_folder:
    systems["T5-small"] = seq2seq.load_run(t5_folder).translate(sources, language="fr", beam=1)
systems["starter"] = seq2seq.load_run("starter").translate(sources, beam=1)
systems["fine-tuned"] = tuned.translate(sources, beam=1)

report = seq2seq.compare(systems, project)
test_bleu = {row["name"]: row["bleu"] for row in report.runs}
lesson.claim(test_bleu["fine-tuned"] > test_bleu["starter"] + 3, "fine-tuning gains over 3 BLEU")
if t5_folder:
    lesson.claim(test_bleu["T5-small"] > test_bleu["starter"] + 3, "T5 is ahead of `starter`")
    lesson.claim(
        abs(test_bleu["fine-tuned"] - test_bleu["T5-small"]) < 5,
        "the fine-tuned model is within 5 BLEU of T5",
    )
report

# %% [markdown]
# T5 beats `starter`, although we trained neither on captions. After fine-tuning, the small model is about level with T5 in BLEU, although chrF may still prefer T5. A hundred test sentences give wide intervals, so read them before you name a winner.
# And remember what differs: only one of the two has seen our file. T5 could be fine-tuned too, and that may be your project.
#
# Scroll through the report. Below the table, it shows *where* the systems differ: in short sentences or long ones, in rare words or frequent ones. Then it shows the sentences on which they differ most.
# `report.save("report.html")` keeps the page.
#
# ## 7. Optional: more than one sentence
#
# The French *Il est petit* means "He is small" or "It is small". Which one is right depends on the sentence before it. No amount of training helps a model whose input lacks the answer.
#
# The simplest solution is again in the text. Put the previous sentence in front, with a separator, and still ask only for the translation of the last sentence (Tiedemann and Scherrer 2017).
#
# **Exercise 8** (optional, easy, 10 minutes). Make such pairs from whole documents.

# %%
from exercises import add_previous_sentence

# %%
documents = [
    [("Voici mon frère.", "This is my brother."), ("Il est petit.", "He is small.")],
    [("Voici mon jardin.", "This is my garden."), ("Il est petit.", "It is small.")],
]
lesson.use(add_previous_sentence, eager=True)(documents)

# %% [markdown]
# Now each source has only one correct translation. Multi30k's captions are unrelated to each other, so to train on such pairs you need other data, such as subtitles. Hold out whole documents then.
#
# In ordinary text, few words need the previous sentence. A model could get all of them right, and its BLEU would hardly change. If your idea aims at one kind of error, **build a test set for that kind**.
#
# ## 8. At full scale
#
# - **Tags.** Johnson et al. (2017) put up to twelve language pairs into one model. It could even translate between two languages that it had never seen as a pair, which is called **zero-shot** translation.
# - **Ablations.** Chen et al. (2018) removed one technique at a time from two architectures. Without label smoothing, RNMT+ lost 0.67 BLEU on WMT'14 English→French. The gap between RNMT+ and the big
#   Transformer was only 0.27. How a model is trained can matter more than which model it is, so give your baseline as much care as your idea.
#
# ## 9. Your project
#
# **Choose a domain and a language pair.** You must be able to read the target language, or you cannot analyse the errors. `seq2seq data list` shows the corpora that you can download. Your own file may be a table, or two
# files with one sentence on each line. Check its licence. If you fine-tune, a few thousand pairs are enough. To train from nothing, find ten thousand or more.
#
# **Choose a baseline to beat or to fine-tune.** From English into French, German or Romanian, use T5-small. For other pairs, `seq2seq compare` also takes a file with any other system's translations.
#
# **Choose one question**, small enough to answer with six to ten runs. For example:
#
# | Question | What changes | What to look at, besides BLEU |
# |:---|:---|:---|
# | How many pairs does a small model need to beat T5 in one domain? | the size of the file after `--from starter --data` | the domain's own terms; what is forgotten, with `--test everyday-en-fr` |
# | How much does T5 itself gain from your pairs? | `--from hf://google-t5/t5-small` | training time; translation speed |
# | Can text without translations help? | back-translated pairs (lesson 18), as `--extra` | rare words; the same number of steps without them |
# | Do characters help a language with many word endings? | `--set tokenizer=character` | chrF; equal time as well as equal steps |
# | Does a related language help a small corpus? | a second `--data` | each language separately; output in the wrong language |
# | Does the previous sentence fix pronouns? | section 7, on subtitles or talks | a test set of pronouns |
#
# **Write down your prediction.** Move a few hundred pairs, chosen at random, from `pairs.tsv` to a new file, `test.tsv`. Then follow section 6 in a terminal:
#
# ```sh
# seq2seq data inspect pairs.tsv       # read it before you train on it
# seq2seq data clean pairs.tsv --test test.tsv --out clean.tsv
#
# seq2seq train --from starter --data clean.tsv --seed 0 --out runs/small-0
# seq2seq train --from hf://google-t5/t5-small --data clean.tsv --seed 0 --out runs/t5-0    # slow without a GPU
#
# seq2seq compare runs/small-0 runs/t5-0 --split validation       # while you are still choosing
# seq2seq compare hf://google-t5/t5-small runs/small-0 runs/t5-0 --language fr --test test.tsv --out report.html    # once
# seq2seq export runs/small-0 --out translator                    # runs without this package
# ```
#
# Repeat the two `train` lines with seeds 1 and 2, and give `compare` all six runs. It groups the runs that differ only in their seed, and shows their spread. To train from nothing, write
# `--model speedrun` in place of `--from starter`.
#
# Given one file, the package keeps identical sources in one split. For a stricter key, such as section 1's, write three files yourself and pass `--validation` and `--test`.
#
# **Hand in** a report of about four pages, with `report.html`, the commands or the notebook that reproduce it, and the exported model or its run folder.
#
# ### The marking scheme
#
# The exercises are marked automatically. The project is marked by a reader, out of 100. No
# marks depend on how high the BLEU is, or on whether the idea worked: a careful "it made no
# difference" can earn them all.
#
# | Part | Marks | Full marks | Half marks | None |
# |:---|---:|:---|:---|:---|
# | Question | 10 | One testable question, with a reasoned prediction made beforehand | A question, but no prediction | "I tried some models" |
# | Data | 15 | Origin, licence, sizes and cleaning stated; the split shown to be free of leaks | Described, but leaks not checked | Test sentences in training |
# | Baseline | 15 | A published model where one exists, and your own model without the change, tuned as much as with it; curves shown | Plausible, but untuned or stopped early | None |
# | Comparison | 25 | One change, a stated budget, three or more seeds, an interval; choices made on validation; sacreBLEU's signature given | One seed with a bootstrap interval, or several changes at once | Settings chosen on the test split |
# | Error analysis | 20 | Fifty or more outputs read, labelled and counted, with examples, and a next step that follows | Examples without counts, or counts without reading | Scores only |
# | Conclusion | 10 | Says what the evidence shows, and what it does not | True, but stated too broadly | Contradicts the results |
# | Reproducibility | 5 | The commands rerun, and the model handed in translates | One of the two | Neither |
#
# ## 10. Questions
#
# **1.** You train English→French and French→English in one model, by adding every pair reversed,
# and then split by source. What leaks?
#
# <details><summary>Answer</summary>
#
# Nearly everything. A test pair's reversed copy has a different source, so it is probably in
# training, with both sentences in it. Split first, and reverse within each split.
#
# </details>
#
# **2.** In that two-way model, would you expect the tag to be obeyed if you asked for English from
# English?
#
# <details><summary>Answer</summary>
#
# There is no reason to. In training the source's language always told it the target's, so the
# model never needed the tag. That is why section 3 gave the *same* sources two targets, and it is
# one reason why zero-shot translation often comes out in the wrong language.
#
# </details>
#
# **3.** Your interval is +0.4 ± 1.1 BLEU. May you write that the change has no effect?
#
# <details><summary>Answer</summary>
#
# No. The data fit both a loss of 0.7 and a gain of 1.5. Write that you could not detect an effect,
# and give the interval, which says how large a one you might have missed.
#
# </details>
#
# **4.** You give your model the previous sentence too, and its BLEU improves. How would you check that the model
# really uses that sentence?
#
# <details><summary>Answer</summary>
#
# Translate again with a random sentence as the context. If the score stays the same, the gain came from
# something else. For example, the extra words may have reduced overfitting.
#
# </details>
#
# **5.** Lesson 6's bootstrap and this lesson's interval both give a ±. Which do you need?
#
# <details><summary>Answer</summary>
#
# The bootstrap holds the models fixed and varies the sentences. This lesson's interval holds the sentences fixed
# and varies the training. A claim about a *method* must pass both tests.
#
# </details>
#
# ## Read next
#
# - Johnson et al. (2017), [Google's Multilingual Neural Machine Translation System: Enabling Zero-Shot Translation](https://arxiv.org/abs/1611.04558).
# - Tiedemann and Scherrer (2017), [Neural Machine Translation with Extended Context](https://arxiv.org/abs/1708.05943).
# - Raffel et al. (2020), [Exploring the Limits of Transfer Learning](https://arxiv.org/abs/1910.10683): T5. Its section 3 is a long series of ablations.
# - Chen et al. (2018), [The Best of Both Worlds](https://arxiv.org/abs/1804.09849): read it once more, this time as an example of how to report an ablation.
#
# You began with two LSTMs and one vector between them. You can now build the models that came
# after, train them, and tell whether a change has helped. Now ask a question to which we do not know
# the answer.

# %%
lesson.progress()
