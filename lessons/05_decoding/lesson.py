# %% [markdown]
# # Lesson 5: Decoding
#
# A trained model does not produce translations. It produces the probabilities of the next token. Something
# else must turn those into a sentence. That step is called **decoding**. It is a search, and in this lesson you write it.
#
# **Goals.** By the end you can
#
# - show that the most likely next word need not lead to the most likely sentence;
# - write greedy decoding and beam search, and run them on a real translator;
# - choose a beam width, and tell an error of the search from an error of the model;
# - explain why a search prefers translations that are too short, and correct that.
#
# **Before you start.** You need the encoder–decoder and teacher forcing (lesson 2), but none of the code that
# you wrote there. Nothing here needs a gradient, so the exercises use Python and NumPy. The lesson takes about two hours.
#
# **Run time.** 1 to 2 minutes, with no training. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start, toolkit
from seq2seq.data.tokenizers import BOS_ID, EOS_ID

DATA = "multi30k-fr-en"  # or your own file of French and English sentences
lesson = start("05_decoding", DATA, edition=2)

# %% [markdown]
# ## 1. One bad choice
#
# We use `starter-fr-en`, a trained French→English model that comes with the course. It learned from the everyday
# sentences of the [Tatoeba](https://tatoeba.org) project. It is a Transformer (lesson 10), but you need not know
# what is inside. Like your models of lessons 2 and 4, it maps `(source, decoder_input)` to logits.
#
# So far we have always written the most likely next token. This is called **greedy decoding**. We chose the
# sentence below because greedy decoding gets it wrong.

# %%
starter = seq2seq.load_run("starter-fr-en")
SENTENCE = "Combien coûte cette chemise bleue ?"
REFERENCE = "How much does this blue shirt cost?"
lesson.claim(
    toolkit.translate(starter.model, starter.tokenizer, [SENTENCE])[0].startswith("How much is"),
    "greedy decoding starts with 'How much is'",
    needs_corpus=False,
)
toolkit.show_translations({"greedy": starter.model}, starter.tokenizer, [(SENTENCE, REFERENCE)])

# %% [markdown]
# "How much is" is a good start: it could continue with "this blue shirt?". But this model then also writes "cost", which needed
# "does". By then it is too late. Greedy decoding cannot go back and change the third word.
#
# In training, one choice cannot spoil the next. With teacher forcing, the decoder's next input is always the correct token,
# whatever it predicted. When it translates, it reads its own choice, and must continue from there.
#
# ![With teacher forcing a mistake is corrected; in translation the decoder builds on it](teacher_and_alone.png)
#
# In this made-up example, the correct output is "a red apple", and both decoders start with "an" by mistake. The one on the
# right now needs a word that starts with a vowel. So it changes the meaning, to keep its English correct.
#
# Could the decoder look ahead, as the bidirectional encoder of lesson 4 did? Follow the backward arrows:
#
# ![A backward network carries each answer to the place where it is predicted](peeking.png)
#
# The word to predict at one step is the *input* of the next step. A backward network would carry it one step to
# the left, and the model would learn to copy it. In translation there would then be nothing to copy, because the
# target does not exist until we write it.
#
# So a decoder cannot see the future. But a search can **try several futures** before it chooses one.
#
# ## 2. What are we looking for?
#
# The probability of a whole translation $y$ of a source $x$ is the product of its tokens' probabilities. A product
# of many small numbers soon rounds to zero, so we add their logarithms instead:
#
# $$
# \log p(y \mid x) = \sum_{t=1}^{T} \log p(y_t \mid y_1, \ldots, y_{t-1}, x),
# \qquad y_T = \text{the end marker.}
# $$
#
# We want the $y$ with the highest log-probability. With 1,000 tokens to choose from, there are $10^{30}$
# sentences of ten tokens, so we cannot try them all.
#
# A search needs only one thing from a model: a function that takes one step.
#
# ```python
# log_probs, state = step(tokens, state)  # [rows], [rows, ...] -> [rows, vocabulary], [rows, ...]
# ```
#
# Each **row** is one unfinished translation, called a **hypothesis**. `tokens` holds the last token of each. At
# first that is the start marker, `BOS_ID`. `state` holds what the decoder remembers from before that token,
# such as an LSTM's $h$ and $c$.
#
# Here is a made-up model that is small enough to follow on paper. It translates *Il me manque*, which means
# "I miss him". Word for word it is "he to-me is-missing", so the model wants to start with "He".

# %%
TABLE = {  # what has been written → the probability of each next word
    "": {"He": 0.55, "I": 0.40, "It": 0.05},
    "He": {"misses": 0.40, "is": 0.35, "lacks": 0.25},
    "I": {"miss": 0.90, "lack": 0.10},
    "He misses": {"me": 0.60, "it": 0.40},
    "I miss": {"him": 0.95, "it": 0.05},
}  # after anything else, the sentence ends
WORDS = ["<pad>", "<unk>", "<s>", "</s>", *sorted({word for row in TABLE.values() for word in row})]
EMPTY_STATE = np.zeros((1, 0), int)  # this model's state is the tokens so far: [rows, time]


def toy_words(tokens):
    return [WORDS[token] for token in tokens]


def toy_step(tokens, state):
    state = np.column_stack([state, tokens])  # [rows, time + 1]
    rows = [TABLE.get(" ".join(toy_words(read[1:])), {"</s>": 1.0}) for read in state]
    return np.log([[row.get(word, 1e-30) for word in WORDS] for row in rows]), state


# %% [markdown]
# For example, $p(\text{He misses it}) = 0.55 \times 0.40 \times 0.40 \times 1 = 0.088$, where the 1 is for the end
# marker. In logarithms, that is $-0.60 - 0.92 - 0.92 + 0 \approx -2.43$. (Our logarithms are natural ones, `np.log`.
# We add before we round, here and in the diagram of section 4, so the last digit can look wrong.)
#
# **Exercise 1** (easy, 10 minutes). Compute $\log p(y \mid x)$ for a given translation, by giving it to `step` one
# token at a time. You have only one row, so the first call is `step(np.array([bos_id]), state)`.
# If you are stuck, run `lesson.hint(translation_log_prob)` in a new cell.

# %%
from exercises import translation_log_prob

# %% [markdown]
# ## 3. Greedy decoding
#
# Greedy decoding takes the most likely token, gives it back to the model, and never changes an earlier choice. It stops
# when the model writes the end marker. That might never happen, so there is also a limit on the length.
#
# **Exercise 2** (easy, 10 minutes). Write it. `np.argmax` gives the position of the largest number.

# %%
from exercises import greedy_decode

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution.
#
# **Predict** from the made-up model of section 2: what will greedy decoding write? Is there a more likely sentence?

# %%
log_prob_fn, greedy_fn = lesson.use(translation_log_prob), lesson.use(greedy_decode)
MAX_LENGTH = 60

greedy_tokens = greedy_fn(toy_step, EMPTY_STATE, BOS_ID, EOS_ID, MAX_LENGTH)
correct_tokens = [WORDS.index(word) for word in ["I", "miss", "him", "</s>"]]
for name, written in {"greedy": greedy_tokens, "correct": correct_tokens}.items():
    probability = np.exp(log_prob_fn(toy_step, EMPTY_STATE, written, BOS_ID))
    print(f"{name:>8}  p = {probability:.3f} ", *toy_words(written))
lesson.claim(
    toy_words(greedy_tokens) == ["He", "misses", "me", "</s>"],
    "greedy decoding writes 'He misses me'",
    needs_corpus=False,
)

# %% [markdown]
# The model preferred the correct sentence, but the search threw it away at the first step. "He" leads because
# its 0.55 is the total of several poor sentences. Most of the 0.40 of "I" belongs to one good sentence.
#
# ## 4. Beam search
#
# **Beam search** delays the decision. It keeps the $k$ most likely hypotheses, the **beam**. The number $k$ is the
# beam's **width**. At each step it extends every hypothesis with every token of the vocabulary, and keeps the best
# $k$ of all these candidates. The others are **pruned** (dropped). A candidate's score is its log-probability:
#
# $$
# \operatorname{score}(\text{hypothesis } i \text{, then token } w)
# = \operatorname{score}_i + \log p(w \mid \text{hypothesis } i).
# $$
#
# Here is the second step for the table, with $k = 2$. The first step kept "He" and "I".
#
# ![Two hypotheses give five candidates, of which the best two are kept](one_round.png)
#
# All the candidates compete in **one** ranking. A strong hypothesis may have several children in the next beam, and a
# weak one none. The rows can also change places: the new row 0 continues the old row 1, which is its **parent**.
#
# **Exercise 3** (medium, 15 minutes). Write this choice. In the diagram, the result is the parents `[1, 0]`, the ids of
# "miss" and "misses", and the scores `[-1.02, -1.51]`. `np.argsort` gives the positions that would sort an array,
# smallest first. `table.ravel()` joins a table's rows into one array. With 10 columns, its position 23 is
# row `23 // 10` and column `23 % 10`.

# %%
from exercises import beam_step

# %% [markdown]
# Now the loop around this step. Three things need care.
#
# - **The start.** There is only one empty sentence, so the first step has one row, whatever the width.
# - **The state.** When the rows change places, everything that belongs to a hypothesis must move with it: its
#   tokens, its score and its state. `state[parents]` does that for the state.
# - **The end.** A hypothesis is **open** until it writes the end marker. Then it is **finished**. We put it aside, but it
#   still counts towards the width. With a width of 4 and one finished, the next step keeps only 3 candidates.
#
# **Exercise 4** (hard, 30 minutes). Write beam search. A correct `beam_step` is passed in as `extend`.

# %%
from exercises import beam_decode

# %% [markdown]
# `toolkit.plot_beam` runs your search, and draws the hypotheses of each step.
#
# **Predict:** with a width of 2, will the search find "I miss him"? What will the second result be?

# %%
beam_step_fn, beam_fn = lesson.use(beam_step), lesson.use(beam_decode)


def extend_fn(scores, log_probs, width):
    """`beam_step`, with NumPy arrays going in and coming out."""
    chosen = beam_step_fn(np.asarray(scores), np.asarray(log_probs), width)
    return tuple(np.asarray(part) for part in chosen)


def run_search(step, width):
    return beam_fn(step, EMPTY_STATE, extend_fn, width, BOS_ID, EOS_ID, MAX_LENGTH)


lesson.claim(
    list(run_search(toy_step, 2)[0][0]) == correct_tokens,
    "a beam of 2 finds 'I miss him'",
    needs_corpus=False,
)
toolkit.plot_beam(run_search, toy_step, 2, toy_words)

# %% [markdown]
# Each column is one step, sorted by score, so the lines cross where the lead changes. Notice that scores never rise
# from left to right, because every token multiplies the probability by at most 1. That will matter in section 7.
#
# ## 5. Your search translates
#
# To search with a real model, we need its `step` function. A fast one would keep the decoder's inner state, which is
# different for each kind of model. There is a slower way that works for all of them. As in `toy_step`, let the state be
# the tokens so far. At each step, run the whole model on these tokens, and use only its prediction at the last position.
#
# ![The new tokens join the state, the model reads all of it, and only the last position is used](model_as_step.png)
#
# **Exercise 5** (medium, 15 minutes). Write a function that makes such a `step` function. Define `step` inside
# `make_step`, where it can use `model` and `source`, and return it. `ops.log_softmax` turns logits into log-probabilities.

# %%
from exercises import make_step

# %% [markdown]
# Now we return to the sentence of section 1. Your search returns all its finished hypotheses, which is called an
# **n-best list**. (`toolkit.as_graph` puts the model in `tf.function`, which makes it several times faster.)
#
# **Predict:** will a beam of 4 correct the translation? How different will the four results be?

# %%
make_step_fn = lesson.use(make_step)
fast_model = toolkit.as_graph(starter.model)


def step_for(sentence):
    return make_step_fn(fast_model, toolkit.to_ids(starter.tokenizer, [sentence]))


n_best = run_search(step_for(SENTENCE), 4)
for written, log_prob in n_best:
    print(f"{log_prob:6.2f}  {starter.tokenizer.decode(written)}")
lesson.claim(
    starter.tokenizer.decode(n_best[0][0]) == REFERENCE,
    "the beam's best translation is the reference",
    needs_corpus=False,
)
toolkit.plot_beam(run_search, step_for(SENTENCE), 2, starter.tokenizer.subwords)

# %% [markdown]
# The picture shows a beam of 2. Find the first step at which the thick line is not at the top: greedy decoding lost the
# best translation there. It takes the lead only when the model reaches "cost". Notice also how similar the four results are. A beam explores small variations of one
# sentence. (Lesson 17 draws more varied ones.)
#
# ### Your turn
#
# The explorer runs the same kind of search. Press **Beam**, choose a width, and go through the steps with ← and →. A
# hypothesis is struck out if the next step drops it. Compare the last step's "log P" with your n-best list. (The final
# "score" also depends on the length, as in section 7.) **Force** makes the translation start with a hypothesis that you choose.
# Then type *Il me manque.* Does the real model do better than the made-up one?

# %%
starter.explore(SENTENCE)

# %% [markdown]
# ## 6. How wide should the beam be?
#
# One chosen sentence proves little. So we translate the first 50 validation sentences of Multi30k, with four widths. They
# are captions, which this model was not trained on. It is often uncertain about them, and that is when a search matters.
# A width of 1 is greedy decoding.
#
# **Predict:** a width of 8 does about 8 times the work of greedy decoding. How much of its gain will a width of 2 or 4 already have?

# %%
french, english = zip(*lesson.corpus().validation[: lesson.scaled(50, 3)], strict=True)
WIDTHS = [1, 2, 4, 8]

n_best_lists, best_scores = {}, {}
for beam_width in WIDTHS:
    n_best_lists[beam_width] = [run_search(step_for(source), beam_width) for source in french]
    best_scores[beam_width] = np.array([found[0][1] for found in n_best_lists[beam_width]])

improved = np.mean(best_scores[8] > best_scores[1] + 0.001)
print(f"A width of 8 beats greedy decoding's log-probability for {improved:.0%} of the sentences.")
gains = [np.mean(best_scores[width] - best_scores[1]) for width in WIDTHS]
lesson.claim(improved > 0.5, "greedy decoding misses a more likely translation of most of them")
lesson.claim(gains[2] > 0.6 * gains[3], "a width of 4 has most of the gain of a width of 8")
plots.lines(WIDTHS, {"log-probability gained, mean": gains}, xlabel="beam width", xticks=WIDTHS)

# %% [markdown]
# The first extra hypotheses gain the most, while the work keeps growing. That is why real systems use small widths.
#
# ### Is it the search's fault, or the model's?
#
# When the output differs from the reference, exercise 1 tells us which part to improve. Score both of them.
#
# - If the reference is more likely, it is a **search error**. The model knew better, and a wider beam might help.
# - If the output is more likely, it is a **model error**. Even a perfect search would not return the reference.
#   (Sometimes the output is simply another correct translation.)
#
# The sentence of section 1 was a search error: greedy decoding's output scored −3.61, and the reference −2.81.
#
# **Predict:** on the captions, which kind of error is more common with greedy decoding?


# %%
def log_prob_of(source, translation):
    tokens = starter.tokenizer.encode(translation) + [EOS_ID]
    return log_prob_fn(step_for(source), EMPTY_STATE, tokens, BOS_ID)


reference_scores = np.array(list(map(log_prob_of, french, english)))
lead = best_scores[1] - reference_scores  # about 0 if the output is the reference
print(f"Search errors: {np.sum(lead < -0.001)}. Model errors: {np.sum(lead > 0.001)}.")
lesson.claim(np.mean(lead > 0.001) > 0.9, "over 90% of the sentences have a model error")

# %% [markdown]
# On captions, the errors are the model's. A beam does find more likely translations, but it cannot find the references, because the model
# gives them a lower probability than it gives the greedy output. Run this test before you work on a better search. Here, it would help
# more to train the model on captions.
#
# ## 7. Can a search be too good?
#
# Every token lowers the score, so a short hypothesis has an advantage. The shortest of all is the **empty translation**: only
# the end marker. The model gives it a tiny probability. But a long translation is a product of many probabilities, so it
# gets a tiny one too. We compare the two for each of our sentences.
#
# **Predict:** sketch both log-probabilities against the length of the source. Can the empty translation ever win?

# %%
empty_scores = np.array([log_prob_of(source, "") for source in french])
source_lengths = [len(starter.tokenizer.encode(source)) for source in french]

figure, axes = plots.figure(xlabel="tokens in the source", ylabel="log-probability")
plots.line(axes, source_lengths, best_scores[8], "best of a beam of 8", ls="", markevery=1)
plots.line(axes, source_lengths, empty_scores, "empty translation", ls="", markevery=1)
axes.legend(loc="lower left")
lesson.claim(
    np.mean(empty_scores > best_scores[8]) > 0.25,
    "for over a quarter of the sentences, the empty translation is more likely",
)
figure

# %% [markdown]
# For many long sources, the model thinks that writing nothing is more likely than its own best translation. The empty
# translation loses score for one very unlikely token, while a real one loses a little for every token. A small beam
# avoids the empty translation only because it prunes the end marker at the first step.
#
# So the most likely translation is not always the best. The usual correction is **length normalisation**. After the search,
# rank the hypotheses by
#
# $$\frac{\log p(y \mid x)}{T^\alpha},$$
#
# where $T$ is the number of tokens. With $\alpha = 0$ nothing changes. With $\alpha = 1$ it is the mean log-probability of a token:
#
# | Hypothesis | $T$ | $\log p$ | $\log p / T$ |
# |:--|--:|--:|--:|
# | A dog runs `</s>` | 4 | **−3.0** | −0.75 |
# | A black dog runs fast `</s>` | 6 | −3.6 | **−0.60** |
#
# **Exercise 6** (easy, 5 minutes). Write this ranking.

# %%
from exercises import rerank_by_length

# %% [markdown]
# We rank the n-best lists of section 6 again, so no new search is needed.
#
# **Predict:** with $\alpha = 0$, will a wider beam give shorter or longer translations? And with $\alpha = 1$?

# %%
rerank_fn = lesson.use(rerank_by_length)


def mean_length(width, alpha):
    return np.mean([len(rerank_fn(found, alpha)[0][0]) for found in n_best_lists[width]])


lengths = {f"α = {alpha}": [mean_length(width, alpha) for width in WIDTHS] for alpha in [0, 1]}
lesson.claim(lengths["α = 0"][-1] < lengths["α = 0"][0] - 0.5, "a wide beam shortens the output")
lesson.claim(lengths["α = 1"][-1] > lengths["α = 0"][-1] + 0.3, "normalisation makes it longer")
plots.lines(WIDTHS, lengths, xlabel="beam width", ylabel="tokens in a translation", xticks=WIDTHS)

# %% [markdown]
# Without normalisation, a better search gives shorter translations. Normalisation recovers the length, but it can only choose among the
# hypotheses that the search found. In practice, $\alpha$ is chosen on validation data. Lesson 8 has GNMT's version, called a **length penalty**.
#
# ## 8. At full scale
#
# Sutskever et al. (2014, table 1) decoded with five LSTM models together, on WMT'14 English→French:
#
# | Beam width | 1 | 2 | 12 |
# |:---|---:|---:|---:|
# | BLEU | 33.00 | 34.50 | 34.81 |
#
# The second hypothesis brought most of the gain. Widths have stayed small since then: 8 to 12 in GNMT, 5 in ConvS2S, and 4 in
# the Transformer.
#
# Stahlberg and Byrne (2019) built an *exact* search, and ran it on a Transformer for WMT'15 English→German. For more than half of
# the sentences, the most likely translation of all was the empty one. So what you saw in section 7 is not only a fault of small models.
#
# ## 9. Questions
#
# **1.** A shortest-path algorithm keeps only the best way to reach each place, and is still exact. Why can we not keep only
# the best hypothesis that ends in each word?
#
# <details><summary>Answer</summary>
#
# That works only if the future depends on the last word alone. A decoder's state depends on all the earlier words, so two
# hypotheses are never in the same place. "The dog that" and "I think that" end in the same word, but continue differently.
#
# </details>
#
# **2.** Can a wider beam return a *less* likely translation than a narrower one?
#
# <details><summary>Answer</summary>
#
# Yes, sometimes. The extra hypotheses have children, which can push out the narrow beam's path and then all end badly. Only a
# search that prunes nothing has a guarantee.
#
# </details>
#
# **3.** A finished hypothesis scores −2.0, and the best open one −2.5. May you stop, if you want only the best translation?
# What if the scores will be divided by the length?
#
# <details><summary>Answer</summary>
#
# Yes: scores never rise, so −2.5 can never overtake −2.0. After dividing by the length, it can. Then you must compare with the best
# result that it could reach at the length limit.
#
# </details>
#
# **4.** A friend's decoder reaches a training loss near zero within a minute, and its translations are nonsense. What do you look for?
#
# <details><summary>Answer</summary>
#
# A path from a target token to its own prediction: a bidirectional layer, an input that was not shifted, or (from lesson 10) a
# missing causal mask. To test for it, change the last input token, and see whether any earlier prediction changes.
#
# </details>
#
# **5.** Could a decoder write from right to left?
#
# <details><summary>Answer</summary>
#
# Yes. The probability of a sentence can be split into a product in any fixed order, so you can train on reversed targets. You
# only cannot use both directions in *one* prediction. A right-to-left model can still score the n-best list of a left-to-right
# model, because by then the sentences exist.
#
# </details>
#
# ## Read next
#
# - Sutskever, Vinyals and Le (2014), [Sequence to Sequence Learning with Neural Networks](https://arxiv.org/abs/1409.3215): section 3.2 and table 1.
# - Koehn and Knowles (2017), [Six Challenges for Neural Machine Translation](https://arxiv.org/abs/1706.03872): on beams that are too wide.
# - Stahlberg and Byrne (2019), [On NMT Search Errors and Model Errors: Cat Got Your Tongue?](https://arxiv.org/abs/1908.10090)
# - Beam search on one page: [papers/beam_search.py](papers/beam_search.py).
#
# A more likely translation is not always a better one. Does the beam really translate better than greedy decoding? Lesson 6 measures that.

# %%
lesson.progress()
