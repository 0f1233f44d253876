# %% [markdown]
# # Lesson 8: GNMT, a deep recurrent translator
#
# In 2016, Google Translate began to use a neural model, called GNMT. It had the parts of lesson 4, LSTMs and
# attention, but with eight layers on each side. In this lesson you make lesson 4's model deep. You will see what
# goes wrong, and fix it with a method that almost every large model still uses.
#
# **Goals.** By the end you can
#
# - explain why a deep stack of layers learns badly, and fix it with residual connections;
# - build GNMT's encoder and decoder as a Keras model, and say how the hardware decided their design;
# - explain why beam search stops too soon, and correct it with length and coverage penalties.
#
# **Before you start.** You need vanishing gradients (lesson 3), the attention model (4) and beam search (5), but
# none of the code that you wrote there. The lesson takes about two hours, without its optional section.
#
# **Run time.** 2 to 3 minutes on two cores, for three toy models and a translator. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from seq2seq import plots
from seq2seq.course import evidence, start, toolkit
from seq2seq.data.tokenizers import train_tokenizer

DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
lesson = start("08_gnmt", DATA, edition=2)

# %% [markdown]
# ## 1. Deeper is worse
#
# To **stack** LSTMs, let each layer read the outputs of the layer below. The number of layers is the **depth**.
# A deeper model has more weights, so we might expect it to learn at least as well.
#
# Deep translators are slow to train, so we test this on the easiest possible task. The model reads three random
# ids. At each position, it must output the id that it has just read. One model has 2 layers. The other has 8, like
# GNMT's encoder.
#
# **Predict:** guessing gives a loss of 3.9. What loss will each model reach in 120 steps?


# %%
class CopyModel(keras.Model):
    def __init__(self, depth, run_stack):
        super().__init__()
        self.embedding = layers.Embedding(50, 32)
        self.lstms = [layers.LSTM(32, return_sequences=True) for _ in range(depth)]
        self.run_stack = run_stack
        self.to_logits = layers.Dense(50)

    def call(self, inputs):
        x = self.embedding(inputs[0])  # [batch, time, units]
        return self.to_logits(self.run_stack(x, self.lstms))


def plain_stack(x, lstms):
    for lstm in lstms:
        x = lstm(x)
    return x


def learn_to_copy(depth, run_stack):
    keras.utils.set_random_seed(0)
    random_ids = np.random.randint(1, 50, size=(120, 64, 3))  # [step, batch, time]
    copy_batches = [((ids, ids), ids) for ids in random_ids]
    return lesson.train_once(toolkit.train, CopyModel(depth, run_stack), copy_batches, steps=120)


copy_losses = {"2 layers": learn_to_copy(2, plain_stack)}
copy_losses["8 layers"] = learn_to_copy(lesson.scaled(8, 1), plain_stack)
copy_steps = 12 * np.arange(1, len(copy_losses["2 layers"]) + 1)
lesson.claim(
    copy_losses["8 layers"][-1] > copy_losses["2 layers"][-1] + 1,
    "the deep stack ends with a much higher loss",
    needs_corpus=False,
)
plots.lines(copy_steps, copy_losses, xlabel="step", ylabel="loss (guessing gives 3.9)")

# %% [markdown]
# The deep model learns little or nothing. This is not overfitting, because the plot shows the *training* loss. The model is
# not too small either: its upper layers would only have to pass their input on. Good weights exist, but gradient
# descent is slow to find them.
#
# ## 2. Residual connections
#
# An untrained LSTM layer does not pass its input on. It multiplies the input by a random matrix, and then by
# gates that are half closed. After a few such layers, little is left of the word. The gradient has the same problem
# on its way back.
#
# Take one number instead of a vector, and let each layer's derivative be 0.3. By the chain rule, six layers
# multiply the gradient by $0.3^6 = 0.0007$. This is the vanishing gradient of lesson 3, but through *depth*
# instead of time. The LSTM solves it in time by adding to its cell state, instead of replacing it. We can do the same
# in depth. With $x^\ell$ for the output of layer $\ell$:
#
# $$
# \text{plain: } x^{\ell} = \operatorname{LSTM}_\ell(x^{\ell-1})
# \qquad\qquad
# \text{residual: } x^{\ell} = x^{\ell-1} + \operatorname{LSTM}_\ell(x^{\ell-1})
# $$
#
# ![A plain stack beside one with residual connections](plain_and_residual.png)
#
# In the diagram, the arrow around the layer is a **residual connection**. It adds 1 to the layer's derivative:
#
# | Each LSTM's derivative | Six plain layers | Six residual layers |
# |--:|--:|--:|
# | 0.3 | $0.3^6 = 0.0007$ | $1.3^6 = 4.8$ |
# | 0.1 | $0.1^6 = 0.000001$ | $1.1^6 = 1.8$ |
# | 0 | $0$ | $1$ |
#
# So the gradient has a path that passes through no weights. A layer that has learned nothing does little harm, and
# each layer only has to learn a correction (a *residual*) to its input.
#
# To be added, a layer's input and output must have the same size. In the paper, the first two encoder layers
# change the size, so residual connections start at layer 3.
#
# **Exercise 1** (easy, 10 minutes). Write the stack. The argument `layers` is a list of functions, not Keras's module of that name.
# If you are stuck, run `lesson.hint(residual_stack)` in a new cell.

# %%
from exercises import residual_stack

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution. We can see its effect without
# training. We send a gradient of size 1 into the top of eight untrained LSTMs, and measure how much arrives at each layer.
#
# **Predict:** the vertical axis is logarithmic. What does the line look like if the gradient shrinks by the same factor in every layer?

# %%
stack_fn = lesson.use(residual_stack)


def gradient_by_layer(first_residual):
    keras.utils.set_random_seed(0)
    lstms = [layers.LSTM(32, return_sequences=True) for _ in range(8)]
    with tf.GradientTape() as tape:
        outputs = stack_fn(keras.random.normal((8, 3, 32)), lstms, first_residual)
    at_the_top = keras.random.normal((8, 3, 32))
    gradients = tape.gradient(outputs[-1], outputs, at_the_top / tf.norm(at_the_top))
    return [float(tf.norm(gradient)) for gradient in gradients]


gradient_norms = {"plain": gradient_by_layer(9), "residual from layer 3": gradient_by_layer(3)}
lesson.claim(
    gradient_norms["plain"][1] < 0.05 and gradient_norms["residual from layer 3"][1] > 0.5,
    "under 5% reaches layer 2 of the plain stack, and over half in the residual one",
    needs_corpus=False,
)
plots.lines(range(1, 9), gradient_norms, xlabel="layer", ylabel="gradient norm", yscale="log")

# %% [markdown]
# Read the plot from right to left. The plain stack loses a share of the gradient in every layer. The residual stack
# carries it down to layer 2. It loses some only in layer 2 itself, which has no residual connection.
#
# Now we repeat the copying task. The new model has exactly as many weights as the one that failed.
#
# **Predict:** will its curve be closer to that of 2 layers, or to that of 8 plain layers?

# %%
copy_losses["8 layers, residual"] = learn_to_copy(
    lesson.scaled(8, 3), lambda x, lstms: stack_fn(x, lstms, 3)[-1]
)
lesson.claim(
    copy_losses["8 layers, residual"][-1] < copy_losses["8 layers"][-1] - 1,
    "with residual connections, the deep stack ends with a much lower loss",
    needs_corpus=False,
)
plots.lines(copy_steps, copy_losses, xlabel="step", ylabel="loss (guessing gives 3.9)")

# %% [markdown]
# With six residual connections, the deep stack learns. Such an easy task does not need the extra layers. Residual connections
# make it *possible* to train a deep model. Whether depth *helps* depends on the data.
#
# ## 3. A model designed for its hardware
#
# Here is the whole of GNMT (Wu et al. 2016).
#
# ![GNMT's encoder, attention and decoder](gnmt.png)
#
# Two things may surprise you. Only the first encoder layer is bidirectional. And the query for attention comes from
# the *bottom* decoder layer, which knows the least. Both have the same reason. Each layer ran on its own GPU, and
# the designers did not want a GPU to wait.
#
# A forward layer can start on word 1 as soon as the layer below has finished word 1. So all the layers can work at
# once, each one word behind the layer below. This is called a **pipeline**. Two things would stop it:
#
# - **A backward layer** must wait until the layer below has finished the whole sentence. So GNMT has only
#   one, at the bottom, where the whole sentence is known from the start.
# - **A query from the top layer** would make the bottom layer wait for the whole stack, at every word.
#
# The picture shows when each LSTM step can run in training, for four layers and six words. Equal numbers mean
# work that is done at the same time.
#
# ![Nine time steps with a query from the bottom layer, and 24 with one from the top](pipeline.png)
#
# ## 4. Build it
#
# ### The encoder
#
# **Exercise 2** (medium, 15 minutes). Write the encoder. Its first layer is lesson 4's:
# `layers.Bidirectional(layers.LSTM(units // 2, return_sequences=True))`, called with `mask=source_mask`. But `stack` calls each
# layer with `x` alone, so wrap the first one in a small function or a `lambda` that adds the mask. The forward layers
# need no mask, because padding comes after the real words. GNMT's decoder does not use the encoder's final
# state, so return only the memory.

# %%
from exercises import StackedEncoder

# %% [markdown]
# ### The decoder's bottom layer
#
# In lesson 4, the decoder LSTM ran first, and attention came afterwards. So the LSTM never knew what attention had
# read. GNMT attends *inside* the loop over time, as Bahdanau's model does. The query is the previous output $h_{t-1}$.
# The context is then joined to $x_t$, the embedding of the previous word, and the LSTM reads both. We write the context as $a_t$,
# because $c$ is the cell state.
#
# $$
# a_t = \operatorname{attention}(h_{t-1}, \text{memory}) \qquad
# h_t, c_t = \operatorname{LSTM}\big([x_t; a_t],\ h_{t-1},\ c_{t-1}\big)
# $$
#
# Here are lesson 4's three steps in a layer, with the additive score. It handles one query for each sentence. The keys
# are `attention.U(memory)`. They are the same at every step, so the caller computes them once.


# %%
class AdditiveAttention(keras.Layer):
    def __init__(self, units):
        super().__init__()
        self.W = layers.Dense(units, use_bias=False)
        self.U = layers.Dense(units)
        self.v = self.add_weight(shape=(units,), initializer="glorot_uniform")

    def call(self, query, keys, memory, source_mask):
        hidden = ops.tanh(self.W(query)[:, None, :] + keys)  # [batch, source, units]
        scores = ops.einsum("bsu,u->bs", hidden, self.v)  # [batch, source]
        weights = ops.softmax(ops.where(source_mask, scores, -1e9))  # [batch, source]
        context = ops.matmul(weights[:, None, :], memory)[:, 0]  # [batch, units]
        return context, weights


# %% [markdown]
# `layers.LSTM` cannot run this loop, because each input depends on the step before. So we use `layers.LSTMCell`, which
# does one step: `output, (h, c) = cell(x, [h, c])`. Its output is the new `h`. The next helper is the loop. It is like
# lesson 4's `at_each_position`, but it also passes `h` and `c` from each step to the next.

# %% tags=["setup"]
from exercises import over_time  # given

# %% [markdown]
# **Exercise 3** (hard, 20 minutes). Write the bottom layer. Inside `call`, write a function `step(word, h, c)` with the two
# equations above. It returns `h, c, context, weights`. Give it to `over_time`, and return three of the four results. For a state of zeros, use `ops.zeros_like(y[:, 0])`.

# %%
from exercises import AttendingLSTM

# %% [markdown]
# ### The whole model
#
# When the bottom layer has finished, all the contexts are known. So the upper layers can be ordinary `layers.LSTM`. Each one
# reads the output $x$ of the layer below, joined with the context. The source thus reaches every layer directly.
#
# ![The bottom decoder layer attends, and every layer above reads its contexts](translator.png)
#
# Our model is tiny and trains for a minute, so we help it in two ways. All our layers have the same size, so residual
# connections can start at layer 2, as in the diagram. And the output layers are those of lesson 4, which also read the
# context. In the paper, they read only the top $x$.
#
# **Exercise 4** (hard, 20 minutes). Write the model. As in lesson 4, it needs two embeddings, a `layers.Dense(units)` that reads the
# top $x$ joined to the context, and a `layers.Dense(vocab_size)`. The last two methods need one line each. The check tests how your model behaves.

# %%
from exercises import GNMTTranslator

# %% [markdown]
# We train it with three layers on each side. The corpus, the size of a layer and the number of steps are those of lesson 4.
#
# **Predict:** lesson 4's model had one layer on each side, and scored about 34 BLEU. Will three layers score more?

# %%
encoder_class, bottom_class = lesson.use(StackedEncoder), lesson.use(AttendingLSTM)
translator_class = lesson.use(GNMTTranslator)
corpus = lesson.corpus()
tokenizer = train_tokenizer(corpus, vocab_size=2000)
batches = toolkit.training_batches(tokenizer, corpus.train)
UNITS, DEPTH, FIRST_RESIDUAL = 64, lesson.scaled(3, 2), 2

keras.utils.set_random_seed(0)
model = translator_class(
    tokenizer.vocab_size,
    UNITS,
    encoder_class(UNITS, DEPTH, FIRST_RESIDUAL, stack_fn),
    bottom_class(UNITS, AdditiveAttention(UNITS)),
    [layers.LSTM(UNITS, return_sequences=True) for _ in range(DEPTH - 1)],
    FIRST_RESIDUAL,
)
lesson.train_once(toolkit.train, model, batches, steps=800)

french, english = zip(*corpus.validation[:200], strict=True)
bleu = toolkit.bleu(toolkit.translate(model, tokenizer, french), english)
print(f"Validation BLEU: {bleu:.1f}\n")
toolkit.show_translations({"GNMT": model}, tokenizer, toolkit.example_pairs(corpus))
lesson.claim(22 < bleu < 37, "it scores over 22 BLEU, but not clearly more than lesson 4's model")

# %% [markdown]
# The deep model translates, but it is no better than lesson 4's, and each step takes longer. It has seen each
# pair less than once. More layers need more data and more training: GNMT had 36 million pairs for French.
#
# Here is its attention. The French is, word for word, "A dog black runs on the beach." Look at the *columns*. The sum of a column is the total
# attention that one source word has received. We will use it in the next section.

# %%
plots.heatmap(toolkit.attention_map(model, tokenizer, *toolkit.example_pairs(corpus)[0]).words())

# %% [markdown]
# ### Your turn
#
# Set `FIRST_RESIDUAL = 9`, which removes all the residual connections. Predict the score, and train again. Then try
# `DEPTH = 6`, with and without them. Before you trust a small difference, change the seed.
#
# ## 5. The search stops too soon
#
# GNMT's other lasting idea is about beam search, and works with any attention model. To study it, we use
# `starter-fr-en`, the trained French→English model that comes with the course. It learned from short everyday sentences, so
# our captions are long for it, and have words that it does not know. We search for its most likely translations with a beam of 10, as in lesson 5.
#
# **Predict:** for every 100 words of the references, how many words will the translations have?

# %%
starter = seq2seq.load_run("starter-fr-en")
sources, references = french[:100], english[:100]


def length_ratio(translations):
    return len(" ".join(translations).split()) / len(" ".join(references).split())


likeliest = starter.translate(sources, beam=10, alpha=0.0)
shortest = np.argsort([len(y) / len(x) for x, y in zip(sources, likeliest, strict=True)])[:3]
for row in shortest:
    print(f"reference  {references[row]}\nlikeliest  {likeliest[row]}\n")
print(f"The translations have {length_ratio(likeliest):.0%} as many words as the references.")
lesson.claim(length_ratio(likeliest) < 0.95, "the most likely translations are too short")

# %% [markdown]
# Those three translations are the shortest, relative to their sources. Parts of the sentence are missing. The search chose
# them because no other hypothesis that it found was more likely. A sentence's probability is a product, with a factor below 1 for every token.
# Suppose that each token has a probability of 0.6. Then 8 tokens have $0.6^8 = 0.017$, and 16 tokens have $0.0003$.
# The short translation wins even if its end marker is 50 times less likely.
#
# So GNMT ranks the finished hypotheses $Y$ for a source $X$ by a corrected score:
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
# $|Y|$ is the number of tokens. A log-probability is negative, so dividing it by a larger number *raises* it. In spite of its
# name, this penalty helps long translations. With $\alpha = 0$ it changes nothing. With $\alpha = 1$, the long hypothesis wins here:
#
# | Tokens | $\log P$ | lp | $\log P\,/\operatorname{lp}$ |
# |--:|--:|--:|--:|
# | 7 | −6 | 12 / 6 = 2 | −3 |
# | 19 | −10 | 24 / 6 = 4 | **−2.5** |
#
# The 6 makes $\operatorname{lp} = 1$ for one token. The formula was found by experiment.
#
# **Exercise 5** (easy, 5 minutes). Write it.

# %%
from exercises import length_penalty

# %% [markdown]
# ### The coverage penalty
#
# The length penalty rewards *any* extra words. What we really want is that no source word is left out. Attention gives us
# evidence of that. Let $p_{tj}$ be the weight on source position $j$ at step $t$. The sum of a column of the heatmap is
# that word's **coverage**:
#
# $$
# \operatorname{cp}(X, Y) = \beta \sum_{j} \log \min\Big(\underbrace{\textstyle\sum_t p_{tj}}_{\text{coverage of } j},\ 1\Big)
# $$
#
# Take three words with the coverages 1.6, 1.0 and 0.05, and $\beta = 0.2$. The penalty is
# $0.2 \times (0 + 0 + \log 0.05) = -0.6$. Only the word that was left out costs anything. Because of the $\min$, too much
# attention on the first word cannot make up for it.
#
# **Exercise 6** (medium, 10 minutes). Write it. The search has already summed over $t$. `ops.clip(x, low, high)` limits a
# value on both sides.

# %%
from exercises import coverage_penalty

# %% [markdown]
# We give both functions to the search, and try several values of $\alpha$ and $\beta$. Nothing is trained again.
#
# **Predict:** what happens to the length of the output as $\alpha$ grows? And as $\beta$ grows?

# %%
penalties = {"length_penalty": lesson.use(length_penalty, eager=True)}
penalties["coverage_penalty"] = lesson.use(coverage_penalty)
ALPHAS, BETAS = [0.0, 1.0, 2.0], [0.0, 0.2]
searched = [
    [starter.translate(sources, beam=10, alpha=alpha, beta=beta, **penalties) for alpha in ALPHAS]
    for beta in BETAS
]
ratios = np.array([[length_ratio(each) for each in row] for row in searched])
bleus = np.array([[toolkit.bleu(each, references) for each in row] for row in searched])
lesson.claim(ratios[0, -1] > ratios[0, 0] + 0.05, "the length penalty makes the output longer")
lesson.claim(ratios[-1].mean() > ratios[0].mean() + 0.02, "so does the coverage penalty")
lesson.claim(bleus.max() > bleus[0, 0] + 1, "the best setting gains over 1 BLEU")

figure, axes = plots.figure(1, 2, size=(9, 2.4))
axis_names = {"row_label": "β", "column_label": "α"}
plots.matrix(ratios, BETAS, ALPHAS, digits=2, title="Length ratio", ax=axes[0], **axis_names)
plots.matrix(bleus, BETAS, ALPHAS, title="Validation BLEU", ax=axes[1], **axis_names)

# %% [markdown]
# The top left corner is the search without penalties. Each penalty makes the output longer, and the best setting raises BLEU.
# We choose $\alpha$ and $\beta$ on *validation* sentences. A score that you report must come from the test set.
#
# Here are the same three sentences again. A penalty can make the model translate the missing parts, but it cannot make the model
# translate them *well*. Change `alpha` and `beta`. When does a translation start to repeat itself? Does anything change with `beam=1`, and why?

# %%
for row in shortest:
    [corrected] = starter.translate([sources[row]], beam=10, alpha=1.0, beta=0.2, **penalties)
    print(f"reference  {references[row]}\nlikeliest  {likeliest[row]}\ncorrected  {corrected}\n")

# %% [markdown]
# ## 6. Optional: one word at a time
#
# In training, your decoder runs one *layer* at a time, over the whole sentence. A fast translator runs one *word* at a time,
# through all the layers, and keeps each layer's state for the next word. Here is one such step, with the paper's residual
# connections from layer 3. $x^0_t$ is the embedding of the previous word.
#
# $$
# a_t = \operatorname{attention}(h^1_{t-1}) \qquad
# h^\ell_t, c^\ell_t = \operatorname{LSTM}_\ell\big([x^{\ell-1}_t; a_t],\ h^\ell_{t-1},\ c^\ell_{t-1}\big)
# \qquad
# x^\ell_t = \begin{cases} h^\ell_t & \ell < 3 \\ x^{\ell-1}_t + h^\ell_t & \ell \ge 3 \end{cases}
# $$
#
# **Exercise 7** (optional, medium, 15 minutes). Write the step. Attention and the LSTMs are given as functions.

# %%
from exercises import gnmt_decoder_step

# %% [markdown]
# The pipeline of section 3 works only if no layer waits for a higher one. To test that, we use toy layers that add up their
# inputs. We start one layer's state at 1, and all the others at 0. Then we run three steps, and see which states are not 0.
#
# **Predict:** which layers does the state of layer 3 reach?

# %%
decoder_step_fn = lesson.use(gnmt_decoder_step, eager=True)


def layers_reached_from(number):
    toy_layers = [lambda x, context, state: (x + context + state[0], state[1])] * 4
    states = [(ops.full((1, 1), float(n == number)),) * 2 for n in range(1, 5)]
    for _ in range(3):
        _, states = decoder_step_fn(ops.zeros((1, 1)), states, lambda query: query, toy_layers)
    return [bool(h[0, 0] != 0) for h, _ in states]


reached = [layers_reached_from(number) for number in range(1, 5)]
lesson.claim(
    np.array_equal(reached, np.tri(4).T), "no layer reaches a lower one", needs_corpus=False
)
plots.matrix(reached, "1234", "1234", digits=0, row_label="from layer", column_label="to layer")

# %% [markdown]
# Information flows only upwards. With a query from the top layer, every layer would reach every other.
#
# ## 7. At full scale
#
# GNMT has 8 encoder and 8 decoder layers of 1,024 units. On WMT'14, one model scored 38.95 BLEU for
# English→French, and 24.67 for English→German (as quoted by Chen et al. 2018). Its authors report that plain stacks of LSTMs
# worked well up to 4 layers, barely with 6, and very poorly beyond 8 (section 3.1).
#
# The paper's table 2 is like your grid of section 5, on an English→French validation set:
#
# | BLEU | $\alpha = 0$ | $\alpha = 0.2$ | $\alpha = 0.6$ | $\alpha = 1$ |
# |:---|---:|---:|---:|---:|
# | $\beta = 0$ | 30.3 | 30.7 | 31.1 | 31.1 |
# | $\beta = 0.2$ | 31.4 | 31.4 | 31.3 | 30.3 |
# | $\beta = 1$ | 31.4 | 31.3 | 30.6 | 27.2 |
#
# The gain is about one point. Both penalties at full strength are worse than none. They chose $\alpha = \beta = 0.2$.
#
# GNMT also used subwords (lesson 1). It limited the values of the cell state, so that the model could run
# with 8-bit and 16-bit integers. Lesson 15 explains how it was trained on many GPUs.
#
# ### The stored runs
#
# We have stored three runs of a GNMT with the paper's wiring and 2.3M **parameters** (2.3 million weights).
# Each trained for four epochs on Multi30k
# English→German, with the best of three learning rates on the validation set. `docs/results.md` has the method.
#
# **Predict:** the three runs differ only in their seed. How far apart are their scores?

# %%
evidence.tuned_scores("gnmt")

# %% [markdown]
# Two seeds score about 30, and the third scores 19. In that run, attention stayed on a few source tokens, whichever word was
# being written. So a single run could have told you that the model works, or that it does not. A large difference between
# seeds is a sign that a model is hard to train. Lesson 11 builds a stack of LSTMs whose three seeds differ by about one point.
#
# ## 8. Questions
#
# **1.** Set all the weights of one layer to zero, so that it outputs zeros. What does the stack compute if
# that layer is residual? If it is plain?
#
# <details><summary>Answer</summary>
#
# A residual layer passes its input on unchanged, as if the stack had one layer less. A plain layer erases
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
# But only that one layer reads in this direction. Lesson 11 makes every layer bidirectional.
#
# </details>
#
# **3.** With $L$ layers and $T$ words, how many time steps does each design in section 3 need? Does the pipeline
# help as much when *translating*?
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
# **5.** Does the coverage penalty lower the score of a translation that says the same thing twice?
#
# <details><summary>Answer</summary>
#
# No. Coverage above 1 costs nothing, and more steps can only add coverage. Both penalties favour longer
# output, and only the log-probability favours shorter output. That is why too much of both does harm.
#
# </details>
#
# ## Read next
#
# - Wu et al. (2016), [Google's Neural Machine Translation System](https://arxiv.org/abs/1609.08144): section 3 for the model, 7 for the search.
# - He et al. (2016), [Deep Residual Learning for Image Recognition](https://arxiv.org/abs/1512.03385): figure 1 is the failure of our section 1.
# - Murray and Chiang (2018), [Correcting Length Bias in Neural Machine Translation](https://arxiv.org/abs/1808.10006).
# - The whole model in one file of plain Keras: [papers/gnmt.py](papers/gnmt.py).
#
# GNMT was designed to keep its GPUs busy, but each layer still reads one word at a time. Lesson 9
# removes the recurrence.

# %%
lesson.progress()
