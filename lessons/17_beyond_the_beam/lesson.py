# %% [markdown]
# # Lesson 17: Beyond the beam
#
# Until now, a better translation meant training a better model. In this lesson we take a finished model, and ask
# what else we can do with it. We choose its words in new ways, combine it with a second model, and make it smaller.
#
# **Goals.** By the end you can
#
# - write a sampling loop, and trade variety against quality with the temperature and top-p;
# - choose among samples by minimum Bayes risk, and say how that differs from finding the most likely one;
# - run several models as an ensemble, and say when that helps;
# - store weights in 8 bits or fewer, and measure what it costs.
#
# **Before you start.** You need the attention model (lesson 4), beam search (5) and chrF (6), but none of the code that
# you wrote there. Most exercises use NumPy. The lesson takes about two hours, without its two optional sections.
#
# **Run time.** About 1.5 minutes, with one small training. The first run downloads the corpus (1 MB). The last experiment
# is off until you set `ENCODER`, because it downloads 480 MB.

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

from collections import Counter
from functools import partial

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start, toolkit

DATA = "multi30k-fr-en"  # or your own file of French–English pairs
lesson = start("17_beyond_the_beam", DATA, edition=2)

# %% [markdown]
# ## 1. The most likely translation is not likely
#
# Our model is `starter-fr-en`, or `starter` for short, which comes with the course. It is lesson 10's Transformer with 1.9 million weights, trained
# on everyday sentences from Tatoeba. It has never been trained on Multi30k, so the captions are hard for it. We score it on 200
# validation captions, whose references people wrote.
#
# Beam search looks for the single most likely translation, which is called the **mode**.
#
# **Predict:** how much of the model's probability does the best translation in the beam have? 10%, 1%, or less?

# %%
corpus = lesson.corpus()
french, english = zip(*corpus.validation[:200], strict=True)
starter = seq2seq.load_run("starter-fr-en")

n_best = starter.n_best(french, 5, alpha=0)  # without a length penalty, the most likely is first
print(f"   source  {french[1]}\nreference  {english[1]}")
for found in n_best[1]:
    print(f"{np.exp(found.log_prob):9.3%}  {found.text}")
median = np.median([np.exp(beam[0].log_prob) for beam in n_best])
print(f"\nThe median over {len(french)} captions is {median:.3%}.")
lesson.claim(median < 0.02, "the best translation typically has under 2% of the probability")

# %% [markdown]
# Each token multiplies the probability by a number below 1. There are many correct ways to say a thing, and the model is
# often unsure. Label smoothing (lesson 11) also taught it never to give a token much more than 0.9. Even if it were sure of all
# the 20 tokens of a sentence, that would leave only $0.9^{20} = 12\%$.
#
# So beam search shows us very little of what the model believes. Where is the rest of the probability, and can we use it?
#
# ## 2. Sampling
#
# To see a distribution, draw from it. At each step, pick the next token at random, with the probability that the model gives
# it. This is **sampling**. Two settings change the probabilities before we draw.
#
# ### Temperature
#
# Divide the logits $z$ by a **temperature** $T$ before the softmax:
#
# $$p_i = \frac{\exp(z_i / T)}{\sum_j \exp(z_j / T)}$$
#
# | $T$ | $z / T$ | $p$ |
# |--:|:--|:--|
# | 1 | [2, 1, 0] | [0.67, 0.24, 0.09] |
# | 0.5 | [4, 2, 0] | [0.87, 0.12, 0.02] |
# | 2 | [1, 0.5, 0] | [0.51, 0.31, 0.19] |
#
# A temperature below 1 moves probability to the most likely token. As $T$ approaches 0, sampling becomes greedy decoding.
#
# A low temperature makes $z / T$ huge, and then $\exp$ overflows. But subtracting one number from a whole row does not change
# its softmax. After you subtract the row's maximum, no exponential is above 1.
#
# **Exercise 1** (easy, 5 minutes). Write the softmax with a temperature. If you are stuck, run `lesson.hint(tempered_softmax)`
# in a new cell.

# %%
from exercises import tempered_softmax

# %% [markdown]
# ### Top-p
#
# Each of the thousands of wrong tokens is unlikely, but together they are not. **Top-p** sampling, also called *nucleus*
# sampling, removes them (Holtzman et al. 2020). Let $S$ be the smallest set of tokens whose probabilities add up to at least $P$:
#
# $$
# p'_i = \frac{p_i}{\sum_{j \in S} p_j} \ \text{ if } i \in S, \qquad p'_i = 0 \ \text{ otherwise.}
# $$
#
# ![Invented probabilities for the translation of "voiture", with each setting](reshaping.png)
#
# In the picture, $P = 0.8$. "Car" and "vehicle" add up to only 0.74, so "auto" stays too. The three are then divided by their
# sum, 0.86. Where the model is sure, only one token stays. Where it is not, dozens may.
#
# **Exercise 2** (medium, 15 minutes). Write the filter. `np.sort` sorts each row, and `np.cumsum` gives its running total.

# %%
from exercises import top_p_filter

# %% [markdown]
# ### Drawing a token
#
# Lay a row's probabilities end to end, between 0 and 1. For $[0.5, 0.3, 0.2]$, the three intervals end at 0.5, 0.8 and 1. Draw a
# uniform random number, and see which interval it falls in. The number 0.65 is past one of the ends, so it gives token 1 (we count from 0).
#
# **Exercise 3** (medium, 10 minutes). Do this for every row. `rng.random(shape)` gives uniform numbers between 0 and 1.

# %%
from exercises import draw_tokens

# %% [markdown]
# ### The loop
#
# As in lesson 5, the model is a function `step` with a state. We translate many sentences at once, one in each row. A function
# `choose` turns the logits into the next tokens, so the same loop can do both greedy decoding and sampling.
#
# ![The model's step, and then the three parts of choosing a token](one_step.png)
#
# The rows end at different times. Suppose that `choose` gives these tokens for two rows, where 3 is the end marker:
#
# ```
#          step 1   step 2   step 3      result
# row 0      17        3       52        [17]
# row 1      40       21        3        [40, 21]
# ```
#
# Row 0 has ended at step 2, so its 52 is ignored. After step 3 both rows have ended, and the loop stops.
#
# **Exercise 4** (hard, 20 minutes). Write the loop.

# %%
from exercises import sampling_loop

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution. `toolkit.start_decoding` gives a model's
# `step` function and its first state. Your four functions do the rest.
#
# **Predict:** will plain samples, with $T = 1$ and no filter, be as good as the greedy translation?

# %%
softmax_fn = lesson.use(tempered_softmax, eager=True)
top_p_fn = lesson.use(top_p_filter, eager=True)
draw_fn = lesson.use(draw_tokens, eager=True)
loop_fn = lesson.use(sampling_loop, eager=True)
begin_starter = partial(toolkit.start_decoding, starter.model)


def translate(begin, sentences, choose=lambda logits: np.argmax(logits, axis=1)):
    """By default, this is greedy decoding."""

    def decode(source, max_length):  # source: [rows, time], ids
        step, state = begin(source)
        return loop_fn(step, state, choose, len(source), max_length)

    return toolkit.translate_in_batches(decode, starter.tokenizer, sentences)


def sample(sentences, count, temperature=1.0, top_p=1.0):
    """For each sentence, a list of `count` samples."""
    rng = np.random.default_rng(seed=0)

    def choose(logits):
        probs = np.asarray(softmax_fn(logits, temperature))
        if top_p < 1:
            probs = np.asarray(top_p_fn(probs, top_p))
        return np.asarray(draw_fn(probs, rng))

    texts = translate(begin_starter, np.repeat(sentences, count).tolist(), choose)
    return np.reshape(texts, (-1, count)).tolist()


print("greedy", *translate(begin_starter, french[1:2]), sep="\n    ")
print("plain samples", *sample(french[1:2], 4)[0], sep="\n    ")
print("temperature 0.5", *sample(french[1:2], 4, temperature=0.5)[0], sep="\n    ")

# %% [markdown]
# Look for words that make no sense in the plain samples. Suppose that unlikely tokens have a tenth of the probability at each step.
# Then only 12% of all samples of 20 tokens avoid them. And after one wrong token, the model must continue from its own mistake.
#
# Now we measure each setting, on 50 other validation captions with four samples each. **Variety** is how many of the four are
# different. **Quality** is their chrF against the references.
#
# **Predict:** can we have much variety without losing much quality?


# %%
def variety_and_quality(**setting):
    sources, references = zip(*corpus.validation[-50:], strict=True)
    samples = sample(sources, 4, **setting)
    variety = np.mean([len(set(texts)) for texts in samples])
    return variety, toolkit.chrf(np.ravel(samples), np.repeat(references, 4))


settings = {f"T = {t}": variety_and_quality(temperature=t) for t in [0.01, 0.2, 0.5, 1.0, 1.3]}
settings |= {f"top-p {p}": variety_and_quality(top_p=p) for p in [0.3, 0.8]}
lesson.claim(settings["T = 1.0"][1] < settings["T = 0.01"][1] - 4, "plain samples lose over 4 chrF")
lesson.claim(
    settings["T = 0.5"][0] > 3 and settings["T = 0.5"][1] > settings["T = 1.0"][1] + 3,
    "T = 0.5 wins back over 3 chrF, and over 3 of 4 samples are still different",
)
lesson.claim(settings["top-p 0.8"][1] > settings["T = 1.0"][1] + 1, "top-p also improves them")
toolkit.plot_points(settings, "different translations among four", "chrF")

# %% [markdown]
# $T = 0.01$ is practically greedy decoding. Some variety is cheap, but the quality falls quickly above $T = 0.5$. If you want
# only *one* translation, a sample is a poor way to get it. But many samples together tell us more than any one of them does.
#
# ## 3. Minimum Bayes risk
#
# What we really want is the translation that scores best against the reference. We do not have the reference. But each sample
# is the model's guess at it. So we draw $N$ samples $y_1, \ldots, y_N$, and score each of them against all of them. The score is
# called the **utility** $u$. **Minimum Bayes risk** (MBR) decoding chooses the candidate $h$ with the highest mean utility:
#
# $$
# \hat{y} = \underset{h \in \{y_1, \ldots, y_N\}}{\arg\max} \; \frac{1}{N} \sum_{j=1}^{N} u(h, y_j)
# $$
#
# ![Six invented samples, each scored against all six](agreement.png)
#
# In the picture, the most frequent sample is "it rains", with a mean utility of 0.51. But four of the six samples say that it is
# sunny, in different words. The utility adds up their support, and "it is sunny" wins with 0.68. A sample with a nonsense word
# agrees with no other sample about that word, so it loses.
#
# The formula has no $p(y_j)$, because a likely translation is *drawn* more often. The mean estimates the expected utility under the
# distribution that we sample from. We will use $T = 0.5$, so that distribution is sharper than the model's own.
#
# **Exercise 5** (medium, 10 minutes). Write the choice.

# %%
from exercises import mbr_choice

# %% [markdown]
# Our utility is chrF. We draw 16 samples for each of the 200 captions, and choose among the first 1, 4 and 16.
#
# **Predict:** every candidate is a sample, and a sample is usually worse than the greedy translation. Can the choice be better?

# %%
mbr_fn = lesson.use(mbr_choice, eager=True)
outputs = {"greedy": translate(begin_starter, french), "beam of 5": starter.translate(french)}
outputs |= {"MBR of 1": [], "MBR of 4": [], "MBR of 16": []}
for samples in sample(french, 16, temperature=0.5):
    utility = toolkit.chrf_among(samples)
    for count in [1, 4, 16]:
        outputs[f"MBR of {count}"].append(mbr_fn(samples[:count], utility))

chrf = {name: toolkit.chrf(translations, english) for name, translations in outputs.items()}
lesson.claim(chrf["MBR of 16"] > chrf["MBR of 1"] + 2, "choosing gains over 2 chrF on one sample")
lesson.claim(chrf["MBR of 16"] > chrf["greedy"], "MBR of 16 scores higher than greedy decoding")
lesson.claim(abs(chrf["MBR of 16"] - chrf["beam of 5"]) < 3, "it is within 3 chrF of beam search")
plots.bars(chrf, label="validation chrF")

# %% [markdown]
# "MBR of 1" is just one sample. With 16, the choice passes greedy decoding and comes close to beam search, although it never compares two probabilities.
# It costs 16 translations and $16^2 = 256$ utilities for each sentence.
#
# Its advantage is that the utility can be any metric, including a much better one than chrF (sections 7 and 8). But be careful when
# you evaluate it. We chose by chrF and then scored by chrF, which may favour MBR. A paper should report a second metric too.
#
# ## 4. Ensembles
#
# All the samples of one model share its weaknesses. Models that were trained separately make different mistakes. An **ensemble**
# runs all $K$ models at every step, and averages their probabilities:
#
# $$p(y_t \mid y_{<t}, x) = \frac{1}{K} \sum_{k=1}^{K} p_k(y_t \mid y_{<t}, x)$$
#
# ![Two models, each with its own state, choose each token together](two_members.png)
#
# | | dog | cat | fox |
# |:--|--:|--:|--:|
# | model 1 | **0.5** | 0.4 | 0.1 |
# | model 2 | 0.1 | 0.4 | **0.5** |
# | ensemble | 0.3 | **0.4** | 0.3 |
#
# The ensemble chooses the word that both models find likely. The members must share a vocabulary, but nothing else. To your loop,
# an ensemble is just another `step` function, whose state is a list.
#
# A search needs the *logarithm* of the mean. A tiny $p_k$ would be rounded to 0, so we stay in logarithms all the time. Let
# $\ell_k = \log p_k$, which is `ops.log_softmax` of member $k$'s logits. Then
#
# $$\log p = \log \sum_k \exp \ell_k \;-\; \log K$$
#
# The first term is called **log-sum-exp**, and `ops.logsumexp` computes it safely.
#
# **Exercise 6** (medium, 15 minutes). Write the ensemble's step.

# %%
from exercises import ensemble_step

# %% [markdown]
# We need a second model. So we train an LSTM like lesson 4's on Multi30k for a short time, with the starter's vocabulary. The two are very
# different: the Transformer knows much French but few captions, and the LSTM has seen only captions.
#
# **Predict:** will the ensemble score between its members, or above both? What about an ensemble of the starter with itself?

# %%
ensemble_fn = lesson.use(ensemble_step, eager=True)
keras.utils.set_random_seed(0)
lstm = toolkit.SmallTranslator(starter.tokenizer.vocab_size)
batches = toolkit.training_batches(starter.tokenizer, corpus.train[:16000])
lesson.train_once(toolkit.train_again, lstm, batches, steps=500, learning_rate=0.015)


def begin_ensemble(members, source):
    steps, states = zip(*(toolkit.start_decoding(each, source) for each in members), strict=True)
    return partial(ensemble_fn, list(steps)), list(states)


ensembles = {"starter": [starter.model], "starter + starter": [starter.model] * 2}
ensembles |= {"LSTM": [lstm], "starter + LSTM": [starter.model, lstm]}
together = {
    name: toolkit.chrf(translate(partial(begin_ensemble, members), french), english)
    for name, members in ensembles.items()
}
lesson.claim(
    together["starter + LSTM"] > max(together["starter"], together["LSTM"]) + 2,
    "the ensemble is over 2 chrF above its better member",
)
lesson.claim(abs(together["starter + starter"] - together["starter"]) < 0.3, "a copy adds nothing")
plots.bars(together, label="validation chrF")

# %% [markdown]
# Where one model is unsure, its probability is spread thinly, and the other model decides. The gain comes only from the members'
# *differences*, so a second copy adds nothing. Our members learned from different data. More often, they differ only in their random
# seeds (section 8). An ensemble of $K$ equal-sized models takes $K$ times the work and memory. Next we make a model cheaper.
#
# ## 5. Quantisation
#
# A weight is stored in 32 bits, which gives about seven digits. A model does not need so many. **Quantisation** stores small
# integers $Q$ in place of the weights $W$, with one **scale** $s_i$ for each row. The largest integer is
# $L = 2^{\text{bits} - 1} - 1$, which is 127 for 8 bits:
#
# $$
# s_i = \frac{\max_j |W_{ij}|}{L} \qquad
# Q_{ij} = \operatorname{round}(W_{ij} / s_i) \qquad
# W_{ij} \approx s_i \, Q_{ij}
# $$
#
# With 3 bits, $L = 3$. The row $[-0.9, -0.38, 0.07]$ then has the scale $0.9 / 3 = 0.3$, and the integers $[-3, -1, 0]$. They stand for
# $[-0.9, -0.3, 0]$. No weight moves by more than half of its scale. So one large weight increases the error of all the weights that
# share its scale. That is why each row has its own.
#
# ![Invented weights, rounded to the nearest of seven values](rounding.png)
#
# **Exercise 7** (medium, 15 minutes). Quantise a matrix.

# %%
from exercises import quantise_rows

# %% [markdown]
# The weights that share a scale should be those of one *output*. Then that output is $s_i \sum_j Q_{ij} x_j$, with only one
# multiplication by the scale. A Keras kernel is `[inputs, outputs]`, so one output is a *column*, and you must transpose the kernel.
# The embedding table is `[vocab_size, width]`, and each token's row gets a scale. Biases and other vectors are few, so we leave them.
#
# **Exercise 8** (medium, 10 minutes). Round a whole model. We turn the integers back into floats to run it. That measures the loss
# of quality, but does not make the model faster.

# %%
from exercises import round_model_weights

# %% [markdown]
# The starter's weights take 7.7 MB in 32 bits. In 8 bits they take about a quarter of that, and in 4 bits an eighth.
#
# **Predict:** at how many bits does the translator break? Does the quality fall slowly, or suddenly?

# %%
quantise_fn = lesson.use(quantise_rows, eager=True)
round_fn = lesson.use(round_model_weights, eager=True)


def chrf_with(bits):
    def quantise(matrix):
        return [np.asarray(each) for each in quantise_fn(matrix, bits)]

    weights = round_fn(starter.model.get_weights(), starter.tokenizer.vocab_size, quantise)
    with toolkit.using_weights(starter.model, weights):
        return toolkit.chrf(translate(begin_starter, french), english)


by_bits = {"32 bits": chrf["greedy"]} | {f"{bits} bits": chrf_with(bits) for bits in [8, 4, 3, 2]}
lesson.claim(by_bits["8 bits"] > by_bits["32 bits"] - 1, "8 bits lose under 1 chrF")
lesson.claim(by_bits["4 bits"] > by_bits["32 bits"] - 4, "4 bits lose under 4 chrF")
lesson.claim(by_bits["2 bits"] < by_bits["32 bits"] / 2, "2 bits lose over half of the score")
plots.bars(by_bits, label="validation chrF")

# %% [markdown]
# Each bit that we remove at least doubles the rounding error. So removing the first bits costs almost nothing, and removing the last ones ruins the model.
#
# We rounded each weight separately, which is the simplest method. There are two ways to do better with few bits. **Quantisation-aware
# training** trains the model with the rounding in place. **GPTQ** (Frantar et al. 2023) needs no retraining. It rounds a layer's weights
# a few at a time, and adjusts the remaining ones to cancel the error on some example text. With it, very large language models lose
# little at 3 or 4 bits.
#
# ## 6. Optional: training with a sequence-level signal
#
# All our models were trained to predict the next token of a reference. But we judge them on whole translations that they write
# themselves. **Minimum risk training** (Shen et al. 2016) puts the metric into the loss. It continues from a trained model:
#
# 1. Let the model write several candidates $y_1, \ldots, y_N$ for a training sentence.
# 2. Give each a **cost** $c_j$ against the reference, such as $1 - \text{chrF} / 100$.
# 3. Compute each candidate's $\log p(y_j \mid x)$ with teacher forcing, and take a gradient step on the expected cost, or **risk**:
#
# $$
# R = \sum_j q_j \, c_j \qquad q_j = \frac{p(y_j \mid x)^\alpha}{\sum_k p(y_k \mid x)^\alpha}
# $$
#
# The metric needs no gradient, because the costs are constants. The gradient passes through $q$:
# $\partial R / \partial \log p(y_j \mid x) = \alpha \, q_j (c_j - R)$. An $\alpha$ below 1 spreads the weight over more candidates.
# Here is an example with $\alpha = 1$, where $R = 0.45$:
#
# | Candidate | $p$ | $q_j$ | $c_j$ | $q_j (c_j - R)$ | Training makes it |
# |--:|--:|--:|--:|--:|:--|
# | 1 | 0.04 | 0.50 | 0.6 | 0.075 | less likely |
# | 2 | 0.02 | 0.25 | 0.2 | −0.0625 | more likely |
# | 3 | 0.02 | 0.25 | 0.4 | −0.0125 | more likely |
#
# **Exercise 9** (optional, easy, 10 minutes). Write this loss, with `ops`.

# %%
from exercises import expected_risk

# %% [markdown]
# We do not train here. We only look at the gradient, for the five candidates that beam search found in section 1.
#
# **Predict:** how often would this loss make the model's own favourite *less* likely?

# %%
risk_fn = lesson.use(expected_risk)
log_probs = tf.Variable([[found.log_prob for found in beam] for beam in n_best])  # [sentences, 5]
costs = [
    [1 - toolkit.sentence_chrf(found.text, reference) / 100 for found in beam]
    for beam, reference in zip(n_best, english, strict=True)
]
with tf.GradientTape() as tape:
    risk = risk_fn(log_probs, tf.constant(costs), 1.0)
is_lowered = tape.gradient(risk, log_probs).numpy()[:, 0] > 0
print(f"The risk is {risk:.2f}. The favourite is lowered in {is_lowered.mean():.0%} of the beams.")
lesson.claim(is_lowered.mean() > 0.25, "the favourite is lowered in over a quarter of them")

# %% [markdown]
# In those beams, the model already has better translations, but it ranks them wrongly. The usual loss never looks at the model's own
# translations, so it has no direct way to correct that. Minimum risk training is a form of **reinforcement learning**: make the outputs
# that score above the average more likely. It is slow, because every step must first translate.
#
# ## 7. Optional: a metric that compares meanings
#
# Every score so far has counted the letters that a translation shares with one reference. We try six cases. Each has a reference, a correct
# translation in other words, and a wrong one with almost the same words. A language model wrote them, to be hard for chrF.
#
# **Predict:** in how many of the six cases does chrF prefer the correct translation?

# %%
CASES = {  # the error: (reference, correct, wrong)
    "car → cow": ("I bought a car.", "I purchased an automobile.", "I bought a cow."),
    "doctor → lawyer": ("We must call a doctor.", "We need to phone a physician.", "We must call a lawyer."),
    "bicycle → piano": ("Someone stole my bicycle.", "My bike was taken by a thief.", "Someone stole my piano."),
    "15 → 50": ("The ticket costs 15 euros.", "The fare is fifteen euros.", "The ticket costs 50 euros."),
    "who bit whom": ("The dog bit the postman.", "The mailman was bitten by the dog.", "The postman bit the dog."),
    "who owes whom": ("Paul owes Mary money.", "Paul is in debt to Mary.", "Mary owes Paul money."),
}  # fmt: skip
chrf_leads = {
    name: toolkit.sentence_chrf(correct, reference) - toolkit.sentence_chrf(wrong, reference)
    for name, (reference, correct, wrong) in CASES.items()
}
lesson.claim(max(chrf_leads.values()) < 0, "chrF always prefers the wrong one", needs_corpus=False)
plots.bars(chrf_leads, label="chrF of the correct translation − chrF of the wrong one")

# %% [markdown]
# To do better, a metric must know that a car is an automobile. A Transformer encoder that was pretrained on much text gives the two
# words similar vectors. So we encode both sentences, average each one's vectors $h_j$ over its $n$ real tokens, and take the cosine:
#
# $$\bar{h} = \frac{1}{n} \sum_{j=1}^{n} h_j \qquad
# \operatorname{similarity} = \frac{\bar{h} \cdot \bar{h}'}{\lVert \bar{h} \rVert \, \lVert \bar{h}' \rVert}$$
#
# For example, $\bar{h} = [3, 4]$ and $\bar{h}' = [4, 3]$ have the similarity $24 / (5 \times 5) = 0.96$.
#
# ![Embedding similarity beside COMET](two_metrics.png)
#
# This score is an **embedding similarity**. It is *not* COMET (Rei et al. 2020), the learned metric that you will meet in papers.
# COMET starts from such vectors, but it also reads the source. Most importantly, it is *trained to predict people's ratings* of
# translations. Our encoder was trained only to give paraphrases similar vectors.
#
# **Exercise 10** (optional, medium, 10 minutes). Write the similarity. Its check needs no download.

# %%
from exercises import embedding_similarity

# %% [markdown]
# The encoder is `paraphrase-multilingual-MiniLM-L12-v2` (Reimers and Gurevych 2020), with 118 million weights. To download it
# (480 MB), remove the `#` from the second line of the next cell. Without it, the cell shows no result.
#
# **Predict:** which of the six errors will it see, and which will it miss?

# %%
ENCODER = None
# ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

similarity_fn = lesson.use(embedding_similarity, eager=True)
folder = lesson.pretrained(ENCODER) if ENCODER else None
if folder:
    encode = toolkit.sentence_encoder(folder)  # sentences → (vectors, mask)
    meant, correct, wrong = (encode(column) for column in zip(*CASES.values(), strict=True))
    leads = np.subtract(similarity_fn(*correct, *meant), similarity_fn(*wrong, *meant))
    for name, lead in zip(CASES, leads, strict=True):
        print(f"{name:16} correct − wrong = {lead:+.2f}")
if folder:
    lesson.claim(all(leads[:3] > 0), "it sees all three wrong nouns", needs_corpus=False)
    lesson.claim(all(leads[-2:] < 0), "it misses both swapped roles", needs_corpus=False)

# %% [markdown]
# In the output above, a positive number means that the correct translation wins. The encoder accepts other wordings, and notices a change of topic. But a
# sentence with swapped roles is still about the same things, so its vector is close. Every metric has such gaps, and a method that
# maximises a metric may find them. In the end, ask people.
#
# ### Your turn
#
# French often leaves open what English must decide. *Son chien* is "his dog" or "her dog". Run `sample` on a sentence such as
# *L'enfant joue avec son chien.* ("The child plays with his or her dog"), and count the results with `Counter`. Which choice does greedy
# decoding make, without telling you? Then try MBR with another temperature, or with samples from the ensemble.
#
# The command line has these methods too, for any run:
#
# ```
# seq2seq translate starter-fr-en --sample --temperature 0.5 --top-p 0.9
# seq2seq translate starter-fr-en --mbr 16 --temperature 0.5
# seq2seq translate runs/seed-0 runs/seed-1       # an ensemble
# ```
#
# ## 8. At full scale
#
# - **The mode.** Stahlberg and Byrne (2019) searched a Transformer exactly, on WMT'15 English→German. For more than half of the
#   sentences, the most likely translation was the *empty* one. Beam search works partly because it fails to find the mode.
# - **Minimum Bayes risk.** Freitag, Grangier et al. (2022) used a learned metric, BLEURT, as the utility. People rated the result
#   significantly above beam search, although it was much less likely under the model, and had a lower BLEU.
# - **Ensembles.** On WMT'14 English→French, one LSTM of Sutskever et al. (2014, table 1) scored 30.6 BLEU. Two together scored 33.3,
#   and five scored 34.8. They differed only in their first weights and the order of their batches.
# - **Quantisation.** GNMT (Wu et al. 2016, section 6) multiplied in 8 bits, and summed in 16. It clipped its LSTMs' states during
#   training, so that they would fit.
# - **Sequence-level training.** Reinforcement learning raised GNMT from 38.95 to 39.92 BLEU on English→French. It gained nothing on
#   English→German, and people's ratings hardly changed (Wu et al. 2016, section 8).
# - **Metrics.** The WMT22 metrics task (Freitag, Rei et al. 2022) compared metrics with experts' ratings. Learned metrics agreed with the
#   experts far better than BLEU or chrF did.
#
# ## 9. Questions
#
# **1.** Does the temperature change the output of greedy decoding? Does it change which tokens top-p keeps?
#
# <details><summary>Answer</summary>
#
# It does not change greedy decoding, because dividing by a positive number keeps the order of the logits. It does change top-p. A lower
# temperature gives the first few tokens more of the total, so fewer are needed to reach $P$.
#
# </details>
#
# **2.** Top-*k* keeps a fixed number of tokens. Where would $k = 10$ keep too many, and where too few?
#
# <details><summary>Answer</summary>
#
# Too many in the middle of a word, where one subword is right and nine are nonsense. Too few where the choice is really open, as at the
# start of a story. With top-p, the model's own uncertainty sets the number.
#
# </details>
#
# **3.** Let the utility be 1 if two translations are identical, and 0 if not. What does minimum Bayes risk become?
#
# <details><summary>Answer</summary>
#
# It chooses the most frequent sample. The expected utility of $h$ is then the probability of drawing $h$, so it looks for the mode. To
# search for the most likely translation is to say that an almost correct one is worth nothing.
#
# </details>
#
# **4.** Why can minimum Bayes risk do little with only two samples?
#
# <details><summary>Answer</summary>
#
# Each has only the other to agree with. Both score 100 against themselves, so with a symmetric utility they would tie. chrF gives more
# weight to recall than to precision, so it tends to choose the longer one. Only a third sample can show which of the two is unusual.
#
# </details>
#
# **5.** One member gives a token 0.9, and another gives it 0.0001. What does the ensemble give? What if it averaged the
# *log*-probabilities?
#
# <details><summary>Answer</summary>
#
# 0.45: the support of one member is enough. The mean of the logarithms gives a geometric mean, which is about 0.01 before rescaling. Then
# one member can reject a token by itself. Both methods are used.
#
# </details>
#
# **6.** Averaging *weights* (lesson 14) costs nothing at translation time. Why would it work for four slightly different copies of one
# model, and not for four models trained from different seeds?
#
# <details><summary>Answer</summary>
#
# In the copies, each unit has the same job, so the small differences average out. Models that were trained separately give the same jobs
# to different units, so the mean of their weights is useless. Their *predictions* can always be averaged, because a token means the same
# to each of them.
#
# </details>
#
# ## Read next
#
# - Holtzman et al. (2020), [The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751): top-p.
# - Stahlberg and Byrne (2019), [On NMT Search Errors and Model Errors: Cat Got Your Tongue?](https://arxiv.org/abs/1908.10090)
# - Eikema and Aziz (2020), [Is MAP Decoding All You Need?](https://arxiv.org/abs/2005.10283), and Freitag, Grangier et al. (2022), [High Quality Rather than High Model Probability](https://arxiv.org/abs/2111.09388): minimum Bayes risk.
# - Frantar et al. (2023), [GPTQ: Accurate Post-Training Quantization for Generative Pre-trained Transformers](https://arxiv.org/abs/2210.17323).
# - Shen et al. (2016), [Minimum Risk Training for Neural Machine Translation](https://arxiv.org/abs/1512.02433).
# - Rei et al. (2020), [COMET: A Neural Framework for MT Evaluation](https://arxiv.org/abs/2009.09025).
#
# No decoding method can find a word that the model never learned. Lesson 18 gives it more data to learn from.

# %%
lesson.progress()
