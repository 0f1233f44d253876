# %% [markdown]
# # Lesson 8: GNMT, a deep recurrent translator
#
# In 2016 Google began to replace its phrase-based translator with a neural one. It was made of parts
# that you know, LSTMs and attention, but sixteen layers of them. This lesson is about what breaks when
# you build that big, and about the repairs, most of which are still in use.
#
# **Goals.** By the end you can
#
# - explain why a deep stack learns worse than a shallow one, and mend it with residual connections;
# - wire GNMT's decoder, and say how the hardware decided its shape;
# - explain why beam search stops too soon, and correct it with length and coverage penalties.
#
# **Before you start.** You need the LSTM (lesson 2), vanishing gradients (3), attention (4) and beam
# search (5), but none of the code you wrote there.
#
# **Run time.** Under 3 minutes on two cores, for three toy stacks and a translator. A real corpus gets
# ten times the training steps, on longer sentences: allow half an hour.

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start

DATA = "primer"  # synthetic English → French; or a real corpus, such as "multi30k-en-fr"
lesson = start("08_gnmt", DATA)

# %% [markdown]
# ## 1. Deeper is worse
#
# To stack LSTMs, let each layer read the outputs of the one below. More layers mean more weights and
# more steps of computation for each word, so a deeper model ought to do at least as well.
#
# Deep translators are slow to train, so we try this on the easiest job that an encoder could have. It
# reads three random words out of 50, and at each position must name the word that it has just read. One
# stack has 2 layers. The other has 8, like GNMT's encoder.
#
# **Predict:** which will learn it sooner?

# %%
DEPTH = lesson.scaled(8, 3)


def plain_stack(x, layers):
    for layer in layers:
        x = layer(x)
    return x


def learn_to_copy(depth, run_stack):
    """The loss at each step of training, on new words every time."""
    keras.utils.set_random_seed(0)
    embed, read_out = keras.layers.Embedding(50, 32), keras.layers.Dense(50)
    layers = [keras.layers.LSTM(32, return_sequences=True, unroll=True) for _ in range(depth)]

    def loss_of(words):
        logits = read_out(run_stack(embed(words), layers))
        return ops.mean(ops.sparse_categorical_crossentropy(words, logits, from_logits=True))

    batches = keras.random.randint((lesson.scaled(100, 3), 64, 3), 0, 50)
    loss_of(batches[0])  # the first call makes the weights
    weights = [weight for layer in [embed, *layers, read_out] for weight in layer.trainable_weights]
    optimizer = keras.optimizers.Adam(0.01)
    optimizer.build(weights)

    @tf.function(autograph=False)
    def step(words):
        with tf.GradientTape() as tape:
            loss = loss_of(words)
        optimizer.apply(tape.gradient(loss, weights), weights)
        return loss

    return [float(step(words)) for words in batches]


def plot_losses(curves):
    figure, ax = plots.figure(xlabel="step", ylabel="loss (guessing scores ln 50 = 3.9)")
    for name, losses in curves.items():
        plots.line(ax, range(1, len(losses) + 1), losses, name)
    return figure


shallow = lesson.remember(learn_to_copy, 2, plain_stack)
deep = lesson.remember(learn_to_copy, DEPTH, plain_stack)
lesson.claim(deep[-1] > shallow[-1] + 1, "the deep stack ends with a far higher loss")
curves = {"2 layers": shallow, f"{DEPTH} layers": deep}
plot_losses(curves)

# %% [markdown]
# The deep stack is worse, and it is not overfitting: this is the *training* loss. Nor does it lack
# capacity, since its upper layers would only have to pass on what they are given. A good setting of the
# weights exists, and gradient descent is slow to find it.
#
# ## 2. Residual connections
#
# Passing on what it is given is the very thing that an untrained layer does not do. It multiplies its
# input by a random matrix, squashes it, and lets part of it through half-closed gates. After a few such
# layers little is left of the word. On the way back, the gradient meets the same losses:
#
# $$
# x^{\ell} = \operatorname{LSTM}_\ell(x^{\ell-1})
# \qquad\Rightarrow\qquad
# \frac{\partial x^{L}}{\partial x^{1}} = J_L \, J_{L-1} \cdots J_2,
# $$
#
# where $x^\ell$ is the output of layer $\ell$. $J_\ell$ is that layer's *Jacobian*, the matrix of the
# derivatives of each of its outputs with respect to each of its inputs. This is the long product of lesson 3,
# turned on its side. The LSTM's cell protects the path along *time*, by adding to its memory instead of
# replacing it. Nothing yet protects the path through *depth*. So use the same cure:
#
# $$
# x^{\ell} = x^{\ell-1} + \operatorname{LSTM}_\ell(x^{\ell-1})
# \qquad\Rightarrow\qquad
# \frac{\partial x^{\ell}}{\partial x^{\ell-1}} = I + J_\ell.
# $$
#
# ![A plain stack beside one with residual connections](plain_and_residual.png)
#
# Two such layers give $(I + J_4)(I + J_3) = I + J_4 + J_3 + J_4 J_3$. However many layers there are, and
# however small their $J$, the first term is $I$: the gradient has a route that passes through no weights at
# all. Each layer now only has to learn a *correction* (a residual) to what it receives. A layer that has
# learned nothing does little harm.
#
# To be added, input and output must have the same width. In GNMT's encoder the first two layers change the
# width, so residuals start at layer 3, and the decoder follows suit.
#
# **Exercise 1.** Write the stack. The layers are given to you as functions. Then run the check below it;
# if you are stuck, run `lesson.hint(residual_stack)` in a new cell.

# %%
from exercises import residual_stack

# %% [markdown]
# We can see the effect without training. Put your stack in an untrained GNMT encoder, send a gradient of size
# 1 into its top layer, and measure how much arrives at each layer below.
#
# **Predict:** on a logarithmic axis, what shape is a gradient that shrinks by the same factor at each layer?

# %%
from seq2seq.models.translator import build_model

stack = lesson.use(residual_stack)
PLAIN = {"width": 64, "init_gain": 1.0, "embedding_gain": 1.0}  # none of the recipe's head start


def gradient_by_layer(residuals):
    keras.utils.set_random_seed(0)
    settings = PLAIN | {"encoder_layers": DEPTH, "residuals": residuals}
    model = build_model("gnmt", "tiny", settings=settings, pieces={"residual_stack": stack})
    with tf.GradientTape() as tape:
        layers = model.encoder(keras.random.randint((8, 6), 4, 100)).layers
    push = keras.random.normal(layers[-1].shape)
    gradients = tape.gradient(layers[-1], layers, output_gradients=push / tf.norm(push))
    return [float(tf.norm(gradient)) for gradient in gradients]


arrived = {"plain": gradient_by_layer(False), "residual": gradient_by_layer(True)}
lesson.claim(arrived["plain"][0] < 0.05, "in the plain stack, under a twentieth reaches layer 1")
lesson.claim(arrived["residual"][1] > 0.5, "the gradient does not fade across the residual layers")

figure, ax = plots.figure(xlabel="layer (the gradient travels leftwards)", ylabel="gradient norm")
for name, norms in arrived.items():
    plots.line(ax, range(1, DEPTH + 1), norms, name)
ax.set_yscale("log")
figure

# %% [markdown]
# The plain stack loses a share at every layer. The residual stack carries the gradient all the way down
# to layer 2, and loses some only in the last step, which has no shortcut.
#
# Now the copying task again. The new stack has exactly as many weights as the one that failed.
#
# **Predict:** will it stay with the deep plain stack, or catch up with the shallow one?


# %%
def your_stack(x, layers):
    return stack(x, layers, 3)[-1]


curves[f"{DEPTH} layers, residual"] = mended = lesson.remember(learn_to_copy, DEPTH, your_stack)
lesson.claim(mended[-1] < (shallow[-1] + deep[-1]) / 2, "it ends nearer the shallow stack's loss")
plot_losses(curves)

# %% [markdown]
# A few additions, and the deep stack learns. A task this easy has no use for the extra layers: residuals
# make depth *trainable*, and whether depth *pays* depends on the data.
#
# ## 3. A model shaped by its hardware
#
# Here is the whole of GNMT (Wu et al. 2016).
#
# ![GNMT's encoder, attention and decoder](gnmt.png)
#
# Two things in it look like oversights. Only the first encoder layer reads both ways. And attention is
# asked by the *bottom* decoder layer, the one that knows least. Both have one cause: the model was spread
# over eight GPUs, a layer on each, and a GPU that waits is wasted.
#
# A forward layer can start on word 1 as soon as the layer below has finished word 1. So the layers work
# like an assembly line, each one word behind the last. Two things would stop the line:
#
# - **A backward layer** must wait until the layer below has finished the whole sentence. So GNMT has just
#   one, at the bottom, where the whole sentence is there from the start.
# - **A query from the top layer** would make the bottom layer wait for the whole stack at every word.
#
# Here is the tick of the clock at which each cell can be computed, in training, for four layers and six
# words. Equal numbers are work done at the same time.
#
# ![Nine ticks when the bottom layer asks, 24 when the top layer asks](pipeline.png)
#
# So one step of the decoder is as follows. We write the context as $a_t$, since $c$ is the LSTM's cell.
#
# $$
# a_t = \operatorname{attend}(h^1_{t-1}) \qquad
# (h^\ell_t, c^\ell_t) = \operatorname{LSTM}_\ell\big([x^{\ell-1}_t; a_t],\ (h^\ell_{t-1}, c^\ell_{t-1})\big)
# \qquad
# x^\ell_t = \begin{cases} h^\ell_t & \ell < 3 \\ x^{\ell-1}_t + h^\ell_t & \ell \ge 3 \end{cases}
# $$
#
# $x^0_t$ is the embedding of the previous word, and the softmax reads the top $x$. Every layer gets the
# context directly, which is another shortcut: the source does not have to climb the decoder.
#
# **Exercise 2.** Wire one step. Attention and the LSTMs are given; you decide what goes where.

# %%
from exercises import gnmt_decoder_step

# %% [markdown]
# ## 4. Your decoder translates
#
# The class below keeps the weights of the library's decoder and replaces its wiring with yours. `scan` is
# the loop over time. You need not follow every line: find the one that calls `decoder_step`.

# %%
from seq2seq.decoders.base import Decoded
from seq2seq.decoders.gnmt import GNMTDecoder
from seq2seq.decoders.recurrent import as_attention, no_weights
from seq2seq.layers.scan import last, scan

decoder_step = lesson.use(gnmt_decoder_step)


def reading_both(cell):
    return lambda x, context, state: cell.advance(cell(ops.concatenate([x, context], -1)), state)


class MyDecoder(GNMTDecoder):
    def decode(self, tokens, state, seed=None):
        bottom, looks = self.bottom.cell, []
        layers = [lambda x, context, state: bottom.advance(bottom(x), state, fed=context)]
        layers += [reading_both(layer.cell) for layer in self.upper.recurrent]

        def attend(query):
            context, weights = self.bottom.attention(query, state["memory"])
            looks.append(weights)  # kept for the coverage penalty
            return context

        def one_word(carried, embedded):
            top, states = decoder_step(embedded, list(carried[1]), attend, layers)
            return top, tuple(map(tuple, states)), looks[-1]

        x = self.embed(tokens, seed)
        states = (state["bottom"], *state["upper"])
        before = (x[:, 0], states, no_weights(state["memory"], 1, x.dtype))
        tops, history, weights = scan(one_word, before, x)
        after = state | {"bottom": last(history[0]), "upper": last(history[1:])}
        return Decoded(self.logits(tops), after, as_attention(weights))


# %% [markdown]
# To fit in a lesson, our GNMT has only its bidirectional encoder layer, and three decoder layers: the
# fewest with a residual connection. The data is the *noisy* primer. As in text gathered from the web, some
# of its training translations are wrong or cut short. We decode greedily for now.

# %%
from seq2seq.evaluation.scores import corpus_scores

corpus = lesson.corpus("primer-noisy")
settings = {"encoder_layers": 1, "decoder_layers": 3, "batch_size": 64}
settings |= PLAIN | {"tie_embeddings": True, "unigram_bias": False, "learning_rate": 0.01}
pieces = {"residual_stack": stack, "decoder": MyDecoder}
yours = lesson.train("gnmt", corpus, steps=450, settings=settings, pieces=pieces)

held_out = corpus.validation[:100]
sources, references = [pair.source for pair in held_out], [pair.target for pair in held_out]
greedy = yours.translate(sources, beam=1)
for row in range(3):
    print(f"   source  {sources[row]}\nreference  {references[row]}\n   greedy  {greedy[row]}\n")
print(f"BLEU: {corpus_scores(greedy, references)['bleu']:.1f}")

# %% [markdown]
# ## 5. The search stops too soon
#
# Greedy decoding can miss the likeliest translation, so let us search for it as lesson 5 did, with a beam
# of 10. We print the three results that are shortest beside their references.
#
# **Predict:** a wider search finds translations of higher probability. Will they be better?


# %%
def words(sentences):
    return sum(len(sentence.split()) for sentence in sentences)


likeliest = yours.translate(sources, beam=10, alpha=0.0)
shortest = np.argsort([words([y]) / words([r]) for y, r in zip(likeliest, references, strict=True)])
for row in shortest[:3]:
    print(f"   source  {sources[row]}\nreference  {references[row]}\nlikeliest  {likeliest[row]}\n")

ratio = words(likeliest) / words(references)
print(f"In all, the output has {ratio:.0%} as many words as the references.")
print(f"BLEU: {corpus_scores(likeliest, references)['bleu']:.1f}")
lesson.claim(ratio < 0.95, "the likeliest translations are too short")

# %% [markdown]
# Compare that BLEU with greedy decoding's. The fault is not in the search: the model really does give these
# short outputs a higher probability than the complete ones that it also found.
#
# Here is why. A sentence's probability is a product with a factor below 1 for every token. Suppose that the
# truncated pairs in our data have taught the model to stop after the first word 1% of the time. A full
# translation of 12 tokens, each with a respectable 60%, has a probability of only $0.6^{12} = 0.2\%$. So
# giving up wins. Clean data makes this rarer, but a softmax never gives the end marker a probability of
# exactly zero.
#
# GNMT therefore ranks finished hypotheses $Y$ by a corrected score:
#
# $$
# \operatorname{score}(Y) = \frac{\log P(Y \mid X)}{\operatorname{lp}(Y)} + \operatorname{cp}(X, Y)
# $$
#
# ### The length penalty
#
# $$
# \operatorname{lp}(Y) = \left(\frac{5 + |Y|}{6}\right)^{\alpha}
# $$
#
# A log-probability is negative, so dividing it by a larger number *raises* it: despite its name, this
# helps long translations. With $\alpha = 0$ nothing changes, and with $\alpha = 1$ the score is roughly
# proportional to the log-probability per token. The 5 softens the effect among very short sentences, and
# the 6 makes $\operatorname{lp} = 1$ for a single token. The formula was found by experiment, not derived.
#
# **Exercise 3.** Write it.

# %%
from exercises import length_penalty

# %% [markdown]
# ### The coverage penalty
#
# The length penalty rewards *any* extra words. What we really want is that no source word is left out, and
# attention gives us evidence of that. Let $p_{tj}$ be the weight on source position $j$ at step $t$. Sum a
# column of the heatmap, and you have that word's **coverage**:
#
# $$
# \operatorname{cp}(X, Y) = \beta \sum_{j} \log \min\Big(\underbrace{\textstyle\sum_t p_{tj}}_{\text{coverage of } j},\ 1\Big)
# $$
#
# A word that has had a full share of attention costs $\log 1 = 0$. One that was barely glanced at costs a
# lot. The $\min$ stops a hypothesis from earning credit by staring at one word.
#
# **Exercise 4.** Write it. The search has already summed over $t$ for you.

# %%
from exercises import coverage_penalty

# %% [markdown]
# ### Your penalties steer the search
#
# Nothing is retrained: the same model is searched with each pair of $\alpha$ and $\beta$.
#
# **Predict:** what happens to the length of the output as $\alpha$ grows? As $\beta$ grows? Can there be
# too much of either?

# %%
penalties = {
    "length_penalty": lesson.use(length_penalty, eager=True),
    "coverage_penalty": lesson.use(coverage_penalty),
}
alphas, betas = [0.0, 1.0, 4.0], [0.0, 0.2, 1.0]
found = [
    [yours.translate(sources, beam=10, alpha=alpha, beta=beta, **penalties) for alpha in alphas]
    for beta in betas
]
length = np.array([[words(output) / words(references) for output in row] for row in found])
bleu = np.array([[corpus_scores(output, references)["bleu"] for output in row] for row in found])

lesson.claim(length[0, -1] > length[0, 0] + 0.03, "the length penalty alone lengthens the output")
lesson.claim(length[-1, 0] > length[0, 0] + 0.03, "so does the coverage penalty alone")
lesson.claim(bleu.max() > bleu[0, 0] + 1, "the best setting gains over 1 BLEU")

figure, (left, right) = plots.figure(1, 2, size=(9, 2.8))
grid = {"rows": [f"β = {b:g}" for b in betas], "columns": [f"α = {a:g}" for a in alphas]}
plots.matrix(length, **grid, digits=2, title="Output length ÷ reference length", ax=left)
plots.matrix(bleu, **grid, title="BLEU", ax=right)
figure

# %% [markdown]
# Start from the top left corner, which is the uncorrected search. Either penalty brings back missing
# words, and BLEU rises with them. Now look at the opposite corner. Both penalties push the same way, and
# nothing tells them to stop at the right length: what happens to BLEU once the ratio passes 1?
#
# We chose among these settings on *validation* sentences; a score to report must come from the test set.
#
# ### Your turn
#
# Here are the same three sentences again. Change `alpha` and `beta`. How large must `alpha` be before
# a translation says more than its source? Does anything change with `beam=1`, and why?

# %%
chosen = [sources[row] for row in shortest[:3]]
corrected = yours.translate(chosen, beam=10, alpha=1.0, beta=0.2, **penalties)
for row, translation in zip(shortest[:3], corrected, strict=True):
    print(f"reference  {references[row]}\nlikeliest  {likeliest[row]}\ncorrected  {translation}\n")

# %% [markdown]
# ## 6. At full scale
#
# GNMT has 8 encoder and 8 decoder layers of 1,024 units. On WMT'14 one model scored 38.95 BLEU for
# English→French and 24.67 for English→German. Its authors report that plain stacks of LSTMs worked well up
# to 4 layers, barely with 6, and very poorly beyond 8 (section 3.1).
#
# Their table 2 is your grid, on the English→French development set:
#
# | BLEU | $\alpha = 0$ | $\alpha = 0.2$ | $\alpha = 0.6$ | $\alpha = 1$ |
# |:---|---:|---:|---:|---:|
# | $\beta = 0$ | 30.3 | 30.7 | 31.1 | 31.1 |
# | $\beta = 0.2$ | 31.4 | 31.4 | 31.3 | 30.3 |
# | $\beta = 1$ | 31.4 | 31.3 | 30.6 | 27.2 |
#
# The gain is about one point; our data was spoiled on purpose, to make the problem easy to see. Both
# penalties at full strength are worse than none. They settled on $\alpha = \beta = 0.2$.
#
# GNMT also used subwords (lesson 1), and clipped the LSTM's cell so that the model could run
# in 8- and 16-bit integers. Lesson 15 returns to how it was spread over many GPUs.
#
# ### On real text
#
# Between the primer and WMT'14 lies a size that a laptop can reach. The chart shows stored runs of a GNMT with 2.3M parameters, after four
# epochs of Multi30k English→German (29,000 image captions). Its learning rate is the best of three on the validation set. Nothing is trained
# here; `docs/results.md` has the commands.
#
# **Predict:** the three runs differ only in their seed. How far apart are their scores?

# %%
from seq2seq.course import evidence

evidence.tuned_scores("gnmt")

# %% [markdown]
# Two seeds score 29 and 30, and the third 19. In that run, attention settled on a few source tokens and stayed
# there, whichever word was being written. The wiring is the same in all three, so one run would have told you
# either that it works or that it does not.
#
# A model that is hard to train shows it first in this way, as a dependence on luck. Lesson 11 builds a stack
# of LSTMs whose three seeds land within about one point of each other.
#
# ## 7. Questions
#
# **1.** Set all the weights of one layer to zero, so that it outputs zeros. What does the stack compute if
# that layer is residual? If it is plain?
#
# <details><summary>Answer</summary>
#
# A residual layer becomes the identity, and the stack is simply one layer shallower. A plain layer erases
# the sentence, and nothing above it can recover it. Untrained layers have small outputs, so a residual stack
# starts close to a shallow model.
#
# </details>
#
# **2.** Seven of the eight encoder layers read only forwards. Can the top layer's state at word 2 depend on
# word 9?
#
# <details><summary>Answer</summary>
#
# Yes. The backward half of layer 1 has carried word 9 to position 2, and every layer above builds on that.
# But word 9 comes through only that one shallow pass. Lesson 11 makes every layer bidirectional.
#
# </details>
#
# **3.** With $L$ layers and $T$ words, how many ticks does each design in section 3 need? Does the assembly
# line help as much when *translating*?
#
# <details><summary>Answer</summary>
#
# $T + L - 1$ against $T \times L$. When translating, the bottom layer needs the previous word, which comes
# out of the softmax at the top. So the decoder waits for the whole stack anyway. Only teacher forcing, which
# knows the words in advance, lets it run ahead.
#
# </details>
#
# **4.** One hypothesis has 3 tokens and a log-probability of −4. Another has 11 tokens and −6. Above what
# $\alpha$ does the longer one win?
#
# <details><summary>Answer</summary>
#
# Their penalties are in the ratio $(16/8)^\alpha = 2^\alpha$. The longer wins when $6 / 2^\alpha < 4$, that
# is, $\alpha > \log_2 1.5 \approx 0.58$.
#
# </details>
#
# **5.** Does the coverage penalty punish a translation that says the same thing twice?
#
# <details><summary>Answer</summary>
#
# No. Coverage above 1 is free, and more steps can only add coverage. Both penalties push towards longer
# output, and only the log-probability pushes back. That is why too much of both does harm.
#
# </details>
#
# ## Read next
#
# - Wu et al. (2016), [Google's Neural Machine Translation System](https://arxiv.org/abs/1609.08144): section 3 for the model, 7 for the search.
# - He et al. (2016), [Deep Residual Learning for Image Recognition](https://arxiv.org/abs/1512.03385): figure 1 is the failure of our section 1.
# - Murray and Chiang (2018), [Correcting Length Bias in Neural Machine Translation](https://arxiv.org/abs/1808.10006).
# - The whole model in one file of plain Keras: [papers/gnmt.py](papers/gnmt.py).
# - In this library: `seq2seq/encoders/gnmt.py`, `decoders/gnmt.py` and `decoding/penalties.py`.
#
# GNMT went to great lengths to keep its GPUs busy, yet each layer still reads one word at a time. Lesson 9
# removes the recurrence.

# %%
lesson.progress()
