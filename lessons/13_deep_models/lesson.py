# %% [markdown]
# # Lesson 13: Deep models
#
# A deeper network can compute more. But will gradient descent ever *find* what it can compute? In this lesson you make a
# Transformer worse by making it bigger. Then you find out why, and fix it.
#
# **Goals.** By the end you can
#
# - tell a model that is too weak from one that cannot be trained, and from one that overfits;
# - measure how much gradient reaches each layer;
# - write transparent attention, and read the weights that it learns;
# - explain why pre-norm keeps the gradient's path open, and post-norm does not.
#
# **Before you start.** You need vanishing gradients (lesson 3) and the Transformer (10), but none of the code that you wrote
# there. The lesson takes about two hours, without its two optional sections.
#
# **Run time.** 2 to 3 minutes on two cores, for three small models. The first run downloads the corpus (1 MB).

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
lesson = start("13_deep_models", DATA, edition=2)

# %% [markdown]
# ## 1. A deep Transformer
#
# Bapna et al. (2018) took a Transformer with 6 encoder layers, which scored 27.3 BLEU on WMT'14 English→German. They gave it 12
# layers, and it failed to train at all. We will make a small model fail in a similar way.
#
# In lesson 10, each sublayer $f$ normalised its *input*. The original Transformer normalised the *sum* instead:
#
# $$
# \text{post-norm: } \operatorname{norm}\big(x + f(x)\big) \qquad\qquad \text{pre-norm: } x + f\big(\operatorname{norm}(x)\big)
# $$
#
# ![Post-norm and pre-norm sublayers](two_orders.png)
#
# **Exercise 1** (easy, 10 minutes). Write an encoder block that can use either order. We leave out dropout in this lesson. If you are
# stuck, run `lesson.hint(DeepEncoderLayer)` in a new cell.

# %%
from exercises import DeepEncoderLayer

# %% [markdown]
# The whole model is lesson 10's, with two changes. It keeps the output of *every* encoder layer, so that we can look inside. And a
# separate layer, `to_memories`, decides what each decoder layer reads from those outputs.
#
# ![The encoder's outputs go to a layer that makes the memories](deep_model.png)
#
# **Exercise 2** (hard, 20 minutes). Write the model. `toolkit` has two parts that you wrote in lesson 10. The layer
# `toolkit.PositionalEmbedding` turns ids into scaled embeddings plus positions, and `toolkit.causal_mask(length)` makes the mask. In
# training, get a length with `ops.shape(ids)[1]`.

# %%
from exercises import DeepTransformer

# %% [markdown]
# For now, `to_memories` does what lesson 10 did: it gives the decoder the top layer's output, normalised. Our decoder always has one
# pre-norm layer. `lesson.use` returns your class if it passes its check, and otherwise our solution.

# %%
layer_class, model_class = lesson.use(DeepEncoderLayer), lesson.use(DeepTransformer)
D_MODEL, DEPTH, STEPS = 64, lesson.scaled(8, 1), 250


class TopLayer(keras.Layer):
    def __init__(self):
        super().__init__()
        self.norm = layers.LayerNormalization()

    def call(self, outputs):
        return [self.norm(outputs[-1])]


def encoder_layer(pre_norm):
    feed_forward = keras.Sequential([layers.Dense(2 * D_MODEL, "relu"), layers.Dense(D_MODEL)])
    return layer_class(toolkit.MultiHeadAttentionLayer(D_MODEL), feed_forward, pre_norm)


def new_model(depth, to_memories, pre_norm=False):
    keras.utils.set_random_seed(0)
    encoder = [encoder_layer(pre_norm) for _ in range(depth)]
    decoder = [toolkit.DecoderLayer(D_MODEL)]
    return model_class(tokenizer.vocab_size, D_MODEL, encoder, decoder, to_memories)


def train_model(name, model, rate=0.01):
    models[name] = model
    losses[name] = lesson.train_once(toolkit.train, model, batches, steps=STEPS, learning_rate=rate)


# %% [markdown]
# ## 2. More layers, a worse model
#
# We train two post-norm models. They differ in one number: the encoder has 1 layer, or 8. As in lesson 12, we save time by using only the
# 10,000 shortest captions. The learning rate is high on purpose, so that the problem appears at a depth that a laptop can train.
#
# **Predict:** which model will have the lower loss on the *training* data?

# %%
corpus = lesson.corpus()
tokenizer = train_tokenizer(corpus, vocab_size=2000)
short_pairs = sorted(corpus.train, key=lambda pair: len(pair.source))[:10000]
validation = sorted(corpus.validation, key=lambda pair: len(pair.source))[:300]
batches = toolkit.training_batches(tokenizer, short_pairs)
models, losses = {}, {}

train_model("shallow", new_model(1, TopLayer()))
train_model("deep", new_model(DEPTH, TopLayer()))
toolkit.show_translations(models, tokenizer, validation[::100])
lesson.claim(losses["deep"][-1] > losses["shallow"][-1] + 0.15, "the deep model's loss is higher")
toolkit.plot_losses(losses, STEPS)

# %% [markdown]
# The deep model writes English, but it ignores its source. (The curves rise and fall together because both models get the same batches.)
# When a bigger model does worse, we usually suspect overfitting. But an
# overfitted model has a *low* training loss, and this one cannot even fit its training data.
#
# Nor is it too weak. If seven of its layers had output matrices of zero, they would only normalise again, and we would have the shallow
# model. So a good solution exists, and training did not find it. We need two terms:
#
# - **Expressivity**: which functions the network computes for *some* values of its weights.
# - **Trainability**: which of those functions gradient descent reaches from a random start, in the time that we have.
#
# Depth raises the first, and can destroy the second. In lesson 11's terms, the model is a clever student, and training is a poor teacher.
#
# ## 3. Two measurements
#
# ### Where does the gradient go?
#
# The decoder reads only the top output $h_N$. So the gradient for layer 1 must come down through every layer above it:
#
# $$
# \frac{\partial L}{\partial h_1} = \frac{\partial L}{\partial h_N}\;
# \frac{\partial h_N}{\partial h_{N-1}} \cdots \frac{\partial h_2}{\partial h_1}
# $$
#
# This is the product of lesson 3, over depth instead of time. Bapna et al. watch it with one number, the **grad-norm ratio**:
#
# $$r = \frac{\lVert \partial L / \partial h_1 \rVert}{\lVert \partial L / \partial h_N \rVert}$$
#
# For example, if each of seven layers halves the gradient, then $r = 1/128 \approx 0.008$. Dividing by the top layer's norm cancels
# whatever affects all layers equally, such as a hard batch. These are gradients for the layers' *outputs*, not for their weights.
#
# **Exercise 3** (medium, 15 minutes). Measure the ratio for every layer. Run the model inside `with tf.GradientTape() as tape:`. After that,
# `tape.gradient(loss, tensors)` gives a list of gradients, for any tensors that were computed on the way.

# %%
from exercises import grad_norm_ratios

# %% [markdown]
# ### Where does the sentence go?
#
# The second measurement follows the signal upwards. Attention can choose between source positions only if their vectors differ. We compare two
# vectors by their **cosine**, $a \cdot b \,/\, (\lVert a \rVert\,\lVert b \rVert)$, which is 1 if they point the same way.
#
# For example, take the three vectors $[1, 0]$, $[0, 2]$ and $[3, 3]$. The three pairs have the cosines 0, 0.71 and 0.71. Their mean is 0.47.
#
# **Exercise 4** (easy, 10 minutes). Compute this mean for one sentence, in NumPy. `h[mask]` selects the real positions.

# %%
from exercises import position_similarity

# %% [markdown]
# We measure the deep model twice: as it was before training, and as it is now.
#
# **Predict:** was the gradient's path blocked from the start, or did training block it?

# %%
ratios_fn = lesson.use(grad_norm_ratios, eager=True)
similarity_fn = lesson.use(position_similarity, eager=True)
(toy_source, toy_input), toy_target = toolkit.training_batches(tokenizer, validation)[0]
cross_entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=0)


def measure(model):
    def forward():
        logits, outputs = model.logits_and_outputs(ops.array(toy_source), ops.array(toy_input))
        return cross_entropy(toy_target, logits), list(outputs[1:])

    similarities = [similarity_fn(np.array(h[0]), toy_source[0] != 0) for h in forward()[1]]
    return {"grad-norm ratio": np.array(ratios_fn(forward)), "position similarity": similarities}


measured = {"untrained": measure(new_model(DEPTH, TopLayer())), "deep": measure(models["deep"])}
lesson.claim(
    measured["untrained"]["grad-norm ratio"][0] > 0.3,
    "before training, the gradient reaches layer 1",
)
lesson.claim(measured["deep"]["grad-norm ratio"][0] < 0.05, "after training, under 5% of it does")
lesson.claim(
    measured["deep"]["position similarity"][-1] > 0.99,
    "at the top of the trained encoder, all positions hold nearly the same vector",
)
lesson.claim(
    np.diff(measured["untrained"]["position similarity"]).sum() > 0.15,
    "even before training, the positions become more alike with depth",
)
toolkit.plot_by_layer(measured, logarithmic=["grad-norm ratio"])

# %% [markdown]
# Read the left panel from right to left, as the gradient travels. The path was open at first, and *training* closed it. The untrained model's
# gradient would have shown nothing wrong.
#
# The right panel of the plot does give a warning. Untrained attention is close to a plain average, so each layer makes the positions more alike. Training
# completes this, until every position holds the same vector. That is called **representation collapse**. The output then hardly depends on $h_1$,
# and so the gradient for $h_1$ is tiny.
#
# Why would training make every position hold the same vector? Here is a likely explanation, although our plots do not prove it.
#
# 1. At first, the encoder's output is mostly noise to the decoder, because eight random layers have mixed up the source.
# 2. The decoder can lower its loss without the source, by learning which English word follows which. The noise disturbs that.
# 3. So the upper layers learn to add a large vector that is the same at every position. After the norm, little else is left.
# 4. Now the lower layers get almost no useful gradient. They never improve, so the upper layers have no reason to pass their output on.
#
# ## 4. Transparent attention
#
# Give every layer its own path to the decoder. In **transparent attention**, each decoder layer $j$ reads a weighted average of *all* the
# encoder's outputs, including the embeddings $h_0$:
#
# ![Each decoder layer reads its own mixture of all encoder layers](transparent.png)
#
# $$
# s_{ij} = \frac{\exp w_{ij}}{\sum_{k=0}^{N} \exp w_{kj}} \qquad\qquad z_j = \sum_{i=0}^{N} s_{ij}\, h_i
# $$
#
# For example, the logits $w = [0, 0, 0.69]$ give the shares $s = [0.25, 0.25, 0.5]$. If one word has $h_0 = [4, 0]$, $h_1 = [0, 4]$ and
# $h_2 = [2, 0]$, then its memory is $z = [2, 1]$.
#
# The $w_{ij}$ in the first formula of this section are ordinary weights. They start at zero, so at first all layers count equally. Despite the name, there is no query: every word of
# every sentence gets the same mixture. For our model it costs only 9 weights. The gradient becomes
#
# $$
# \frac{\partial L}{\partial h_i} = \underbrace{\sum_j s_{ij} \frac{\partial L}{\partial z_j}}_{\text{direct}}
# \;+\; \underbrace{\frac{\partial L}{\partial h_{i+1}} \frac{\partial h_{i+1}}{\partial h_i}}_{\text{through the layers above}}
# $$
#
# The first term passes through no encoder layer, however deep the encoder is.
#
# **Exercise 5** (medium, 10 minutes). Write the mixture, as in the first formula of this section. Here `layers` is the tensor of all the outputs, not Keras's module.

# %%
from exercises import transparent_mixture

# %% [markdown]
# **Exercise 6** (easy, 10 minutes). Write the layer that holds the $w_{ij}$. It replaces `TopLayer`. You need `self.add_weight(shape, initializer)`,
# `ops.stack` and `ops.unstack`.

# %%
from exercises import TransparentAttention

# %% [markdown]
# We train the deep model again, with your layer and no other change.
#
# **Predict:** each output starts with a share of 1/9, or 11%. Will the shares move to the lower layers, or to the upper ones?

# %%
mix_fn, transparent_class = lesson.use(transparent_mixture), lesson.use(TransparentAttention)
transparent = transparent_class(DEPTH, 1, mix_fn)
train_model("deep, transparent", new_model(DEPTH, transparent))

shares = 100 * np.array(ops.softmax(transparent.logits, axis=0))[:, 0]
lesson.claim(
    losses["deep, transparent"][-1] < losses["deep"][-1] - 0.2,
    "with transparent attention, the deep model learns",
)
lesson.claim(np.argmax(shares) == 0, "the embeddings get the largest share")
plots.bars({f"h{i}": share for i, share in enumerate(shares)}, label="share of the memory (%)")

# %%
for name, model in models.items():
    accuracy = toolkit.next_token_accuracy(model, tokenizer, validation)
    print(f"{name:>17}: {accuracy:.0f}% of the next tokens are correct on the validation set")
toolkit.plot_losses(losses, STEPS)

# %% [markdown]
# The loss is now well below the plain deep model's, and the largest share has gone to the embeddings. Compare step 3 of the explanation above. The plain model could escape the noise
# of its upper layers only by switching off the whole encoder. This one can simply read from below them.
#
# So be careful about what we have shown. The deep model now *trains*, but partly by avoiding its upper layers. It takes much more data and time
# before the extra layers help (section 6).
#
# ## 5. Pre-norm
#
# Every sublayer already had a residual connection. Why did that not keep the path open, as it did in lesson 8? Look again at the first diagram of section 1.
#
# In post-norm, the residual connection passes *through* the norm, which divides by the size of $x + f(x)$. Suppose that $f(x)$ is as large as $x$, and
# unrelated to it. Then the sum is $\sqrt{2}$ times as large, so only $0.71\,x$ is left. Eight layers have 16 sublayers, and $0.71^{16} \approx 0.004$.
#
# In pre-norm, nothing changes $x$ on that path. The top of the stack is a plain sum of the embeddings and of what each sublayer added.
#
# We can test this without training. We take the weights of the model that failed, and only switch its blocks to the pre-norm order. We measure
# the transparent model too.
#
# **Predict:** these weights blocked the gradient. Can they still block it in the other order?

# %%
switched = new_model(DEPTH, TopLayer(), pre_norm=True)
switched.logits_and_outputs(ops.array(toy_source), ops.array(toy_input))  # makes its weights
switched.set_weights(models["deep"].get_weights())

compared = {"deep": measured["deep"], "the same weights, pre-norm": measure(switched)}
compared["deep, transparent"] = measure(models["deep, transparent"])
lesson.claim(
    all(each["grad-norm ratio"][0] > 0.3 for each in list(compared.values())[1:]),
    "with pre-norm or with transparent attention, the gradient reaches layer 1",
)
toolkit.plot_by_layer(compared, logarithmic=["grad-norm ratio"])

# %% [markdown]
# They cannot. Both methods follow one rule: **give every layer a short path to the loss.** Pre-norm needs no extra weights, and most Transformers
# use it today. Xiong et al. (2020) found that it trains even without the warm-up (a low learning rate at the start) that post-norm needs.
#
# An open path does not yet make a good model. The switched model has not been trained in its new order, and the right panel shows that positions can
# still be much alike. So watch both measurements.
#
# ### Your turn
#
# Train a pre-norm model from the start: `train_model("pre-norm", new_model(DEPTH, TopLayer(), pre_norm=True))`. In one run of ours, at this high
# learning rate, its loss was only a little below the post-norm model's. Try both orders with `rate=0.003`, or with 4 layers, and predict the result first.
# Is the failure a property of the architecture alone? Lesson 14 continues from there.
#
# ## 6. At full scale
#
# Bapna et al. (2018) made the encoder of the base Transformer deeper, on WMT'14 English→German (test BLEU):
#
# | Encoder layers | 6 | 12 | 16 | 20 |
# |:---|---:|---:|---:|---:|
# | Plain | 27.26 | fails | fails | fails |
# | Plain, without residual connections | fails | 6.00 | fails | fails |
# | Transparent attention | 27.52 | 27.79 | **28.04** | 27.96 |
#
# The first row is the failure that you saw. The second shows that even the post-norm residual connections are far better than none. The third shows what
# our run is too small for: once they can be trained, more layers do help, up to a point. Sixteen layers match the big Transformer (27.94 in Chen et al.
# 2018), which has about four times as many weights as the base one.
#
# To judge by their code, in the Lingvo toolkit, their plain model was between our two orders. Its attention sublayer computes
# $\operatorname{norm}(x) + f(\operatorname{norm}(x))$, so the residual connection passes through one norm in each layer. The first row is therefore no evidence
# against true pre-norm.
#
# ### The stored runs
#
# Twenty layers take too long for a lesson. Here are stored post-norm runs with the paper's smallest and largest depth. They used the synthetic primer, and
# one seed.

# %%
evidence.depth()

# %% [markdown]
# With twenty plain layers, the grad-norm ratio falls to about $10^{-9}$, and the loss stops improving. Transparent attention makes that encoder train. In so
# short a run, it does not overtake six layers.
#
# ## 7. Optional: other kinds of normalisation
#
# | | Controls | Computed over | Depends on other sentences? |
# |:---|:---|:---|:---|
# | Layer norm | each token's mean and variance | its features | no |
# | Batch norm | each feature's mean and variance | all tokens of the batch | yes |
# | Spectral norm | the most that a matrix can stretch a vector | the weights alone | no |
#
# **Batch normalisation** works well for images, but it has three problems with text. Padding must be kept out of the mean and the variance. In a decoder, they
# would include later positions, and so reveal the words to be predicted. And a sentence that is translated alone has no batch, so averages from training must be
# stored and used instead. Layer normalisation has none of these problems.
#
# **Spectral normalisation** changes the weights. The **spectral norm** of a matrix is the largest factor by which it stretches any vector:
#
# $$\sigma(W) = \max_{\lVert v \rVert = 1} \lVert W v \rVert$$
#
# It is the same for $W^\top$, which carries the gradient back. So $W / \sigma(W)$ can make nothing larger, in either direction.
#
# Computing $\sigma$ exactly at every training step would be slow. But multiply any vector by $W^\top W$. Its part along the most stretched direction grows by
# $\sigma^2$, and all other parts grow less. If you repeat this, only that direction is left. For example, let $W$ stretch the first axis by 3 and the second by 1.
# Then $v = [1, 1]$ becomes $[9, 1]$, or $[0.99, 0.11]$ at length 1. Now $\lVert Wv \rVert = 2.98$, which is already close to 3.
#
# **Exercise 7** (optional, medium, 15 minutes). Write this method, which is called **power iteration**.

# %%
from exercises import largest_stretch

# %% [markdown]
# We pass a vector through eight random matrices, with no residual connections and no layer norm. We follow its length, with and without spectral normalisation.
#
# **Predict:** does spectral normalisation keep the length constant?

# %%
stretch_fn, rng = lesson.use(largest_stretch, eager=True), np.random.default_rng(seed=0)
vectors = {"plain": [np.ones(64) / 8], "spectrally normalised": [np.ones(64) / 8]}  # of length 1
for W in rng.normal(size=(8, 64, 64)) / 4:
    sigma = float(stretch_fn(W, rng.normal(size=64), 50))
    vectors["plain"].append(W @ vectors["plain"][-1])
    vectors["spectrally normalised"].append(W @ vectors["spectrally normalised"][-1] / sigma)

lengths = {name: np.linalg.norm(each, axis=1) for name, each in vectors.items()}
lesson.claim(
    lengths["plain"][-1] > 10 and np.all(np.diff(lengths["spectrally normalised"]) < 0),
    "the plain vector explodes, and the normalised one shrinks at every layer",
    needs_corpus=False,
)
plots.lines(range(9), lengths, xlabel="layer", ylabel="length", yscale="log")

# %% [markdown]
# No, the vector shrinks at every layer. Only the most stretched direction keeps its length, and all others become shorter. So spectral normalisation prevents
# explosion, but not vanishing. A deep network still needs its residual connections.
#
# ## 8. Optional: depth without more weights
#
# One weight can be used in several places, and it then collects gradient from all of them. The most common case is **tied embeddings**: one table $E$ embeds the
# source, embeds the target, and gives the logits as $h E^\top$. With 32,000 subwords and $d_\text{model} = 1024$, that saves two tables of 33 million weights each.
#
# The **Universal Transformer** shares the *layers*. It has one block, and applies it again and again. So it is a recurrent network over depth.
#
# ![One block applied three times](universal.png)
#
# $$h^{(t+1)} = \operatorname{block}\big(h^{(t)} + \text{position signal} + \text{step signal}_t\big)$$
#
# Separate layers know their depth, because each has its own weights. A shared block must be told. So before each step, we add the sinusoids of the step's number
# as well as those of the position.
#
# **Exercise 8** (optional, easy, 10 minutes). Write the shared stack.

# %%
from exercises import shared_layer_stack

# %% [markdown]
# We run one untrained block for eight steps.
#
# **Predict:** compared with our eight separate layers, how many weights does it need? And how many operations?

# %%
stack_fn, shared_block = lesson.use(shared_layer_stack, eager=True), encoder_layer(pre_norm=True)
toy_x, toy_mask = keras.random.normal((1, 5, D_MODEL)), ops.ones((1, 5), "bool")
signals = [toolkit.sinusoids(5, D_MODEL) + step for step in toolkit.sinusoids(DEPTH, D_MODEL)]
states = stack_fn(toy_x, lambda x, step: shared_block(x, toy_mask), signals)

separate = DEPTH * shared_block.count_params()
print(f"{len(states)} steps with {shared_block.count_params():,} weights, instead of {separate:,}")

# %% [markdown]
# Sharing saves memory, but not time: eight steps of one block cost as much as eight blocks. However, the number of steps can now vary. The full Universal
# Transformer lets each position decide when to stop, which is called **adaptive computation time**.
#
# We have stored one run of each of three default recipes, after four epochs of Multi30k English→German. They are a pre-norm Transformer with three encoder layers, a
# transparent one with six, and a Universal Transformer.

# %%
evidence.scores("transformer", "transparent", "universal")

# %% [markdown]
# All three train, and their intervals overlap. Single runs of different sizes cannot show more than that.
#
# ## 9. Questions
#
# **1.** A colleague's bigger model has a worse validation loss. Which one curve tells you whether to add dropout, or to look at the gradients?
#
# <details><summary>Answer</summary>
#
# The training loss. If it is lower than the small model's, the big model is overfitting. If it is higher, the optimisation has failed, and dropout will not fix that.
#
# </details>
#
# **2.** Adam divides each gradient by its own recent size. Why does that not solve a grad-norm ratio of 0.001?
#
# <details><summary>Answer</summary>
#
# Adam does make the lower layers' steps as large as any others. But their gradient was small because the output hardly depends on them. So even a step of normal size
# there hardly changes the output, or the loss.
#
# </details>
#
# **3.** In training, the paper's transparent attention applies dropout to the $w_{ij}$. What might go wrong without it?
#
# <details><summary>Answer</summary>
#
# The softmax can settle early on the few layers that are useful first. The others then get almost no direct gradient, stay useless, and lose even more of their share. Dropout
# sets a logit to zero for one step, which gives some of the share back to those layers.
#
# </details>
#
# **4.** (For section 7.) Miyato et al. run just *one* power iteration in each training step. How can that be enough?
#
# <details><summary>Answer</summary>
#
# They keep the vector from step to step. The matrix changes only a little in each update, so the last vector is an excellent start, and the iterations add up during training.
#
# </details>
#
# **5.** Why does a pre-norm stack need one more layer norm at its top, when a post-norm stack does not?
#
# <details><summary>Answer</summary>
#
# Its output is a sum that nothing has rescaled, so its size tends to grow with the number of layers. A post-norm stack already ends in a norm.
#
# </details>
#
# ## Read next
#
# - Bapna et al. (2018), [Training Deeper Neural Machine Translation Models with Transparent Attention](https://arxiv.org/abs/1808.07561).
# - Xiong et al. (2020), [On Layer Normalization in the Transformer Architecture](https://arxiv.org/abs/2002.04745): pre-norm, post-norm and warm-up.
# - Miyato et al. (2018), [Spectral Normalization for Generative Adversarial Networks](https://arxiv.org/abs/1802.05957).
# - Dehghani et al. (2019), [Universal Transformers](https://arxiv.org/abs/1807.03819), and Press and Wolf (2017), [Using the Output Embedding to Improve Language Models](https://arxiv.org/abs/1608.05859).
# - The model that we made deeper, in one file of plain Keras: [papers/transformer.py](papers/transformer.py).
#
# Here we changed the model to suit the optimiser. Lesson 14 changes the optimiser.

# %%
lesson.progress()
